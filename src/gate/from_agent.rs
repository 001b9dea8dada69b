//! The agent's requests and notifications. What the gate has no reason to read passes untouched.

use std::borrow::Cow;

use super::event::Effect;
use super::purpose::Purpose;
use super::translator::{Answerer, Reply, Translator};
use crate::acp::mcp::McpCall;
use crate::acp::update::{Update, UpdateKind};
use crate::acp::{self, Method};
use crate::core::Screening;
use crate::flavor::{Extension, MODE_DIAL};
use crate::message::{Request, SessionId};
use crate::wire::{Frame, Id, Refusal, Side};

pub(super) fn on_request(
    gate: &mut Translator,
    id: &Id,
    method: Method,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    if method == Method::RequestPermission {
        let (request, terms) = acp::permission::read(frame, &gate.flavor.manifest)?;
        gate.decide(
            request,
            Reply::Frame(id.clone(), Answerer::Permission(terms)),
        );
    } else if let Some(extension) = extension_for(gate, frame) {
        let request = extension.request(frame.method().unwrap_or_default(), &frame.read()?);
        let answerer = Answerer::Extension(extension, request.channel, request.questions.clone());
        gate.decide(request, Reply::Frame(id.clone(), answerer));
    } else if method.is_editor_call() {
        on_editor_call(gate, id, method, frame)?;
    } else if let Some(call) = mcp_call(method, frame)? {
        let request = mcp_request(gate, &call);
        screen(gate, id, frame, request, Purpose::Relay);
    } else {
        gate.peers
            .pass_request(Side::Editor, id, frame.text.into(), Purpose::Relay);
    }
    Ok(())
}

/// The flavor's extension, if the frame is one of its requests.
fn extension_for(gate: &Translator, frame: &Frame<'_>) -> Option<&'static dyn Extension> {
    let extension = gate.flavor.extension()?;
    extension.is_request(frame.method()?).then_some(extension)
}

fn on_editor_call(
    gate: &mut Translator,
    id: &Id,
    method: Method,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    let (request, access) = acp::editor_call::read(
        method,
        frame,
        &gate.flavor.manifest,
        gate.settings.sandbox.shell(),
    )?;
    let purpose = match access {
        Some(access)
            if gate
                .router()
                .plan_file(&access.session, &access.path)
                .is_some() =>
        {
            Purpose::PlanFile(access)
        }
        _ => Purpose::Relay,
    };
    screen(gate, id, frame, request, purpose);
    Ok(())
}

fn mcp_call(method: Method, frame: &Frame<'_>) -> Result<Option<McpCall>, Refusal> {
    match method {
        Method::McpMessage => McpCall::read(frame),
        _ => Ok(None),
    }
}

fn mcp_request(gate: &Translator, call: &McpCall) -> Request {
    let servers_of = |session: &SessionId| match gate.views.get(session) {
        Some(view) => view.mcp_servers.as_slice(),
        None => &[],
    };
    let has_server = |session: &SessionId| servers_of(session).iter().any(|it| call.is_for(it));
    let owner = gate.router().likeliest_session(call.session(), has_server);
    call.request(call.session().unwrap_or(owner.clone()), servers_of(&owner))
}

fn screen(gate: &mut Translator, id: &Id, frame: &Frame<'_>, request: Request, purpose: Purpose) {
    match gate.core(|core| core.on_editor_call(request)) {
        Screening::Pass => gate
            .peers
            .pass_request(Side::Editor, id, frame.text.into(), purpose),
        Screening::Empty => gate
            .peers
            .reply(Side::Agent, id, &acp::editor_call::read_result("")),
        Screening::Decide(request) => {
            let answerer = Answerer::EditorCall(frame.text.to_owned(), purpose.into());
            gate.decide(*request, Reply::Frame(id.clone(), answerer));
        }
    }
}

pub(super) fn on_notification(
    gate: &mut Translator,
    method: Method,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    if method == Method::Update {
        return on_update(gate, &Update::in_frame(frame)?);
    }
    let name = frame.method().unwrap_or_default();
    // An editor might carry these out all the same.
    if method == Method::RequestPermission
        || method.is_editor_call()
        || mcp_call(method, frame)?.is_some()
        || extension_for(gate, frame).is_some()
    {
        return Err(frame.refusal(format!("`{name}` has no id")));
    }
    if let Some(extension) = gate.flavor.extension()
        && let Some((parent, subagent)) = extension.subagent(name, frame.payload)
    {
        gate.core(|core| core.on_subagent(&parent, subagent, None, false));
    }
    gate.effect(Effect::Forward);
    Ok(())
}

pub(super) fn on_update(gate: &mut Translator, update: &Update<'_>) -> Result<(), Refusal> {
    let folds = gate.editor.folds_subagents;
    // Of a subagent whose session the editor cannot show, it gets the tool calls alone.
    let router = gate.router();
    let is_folded = folds && router.has_subagents() && router.is_subagent(&update.session());
    match update.kind {
        UpdateKind::Call { .. } => on_call_update(gate, update, is_folded)?,
        UpdateKind::Subagent => {
            let (subagent, cwd) = update.subagent()?;
            gate.core(|core| core.on_subagent(&update.session(), subagent, cwd, !folds));
            if !folds {
                gate.effect(Effect::Forward);
            }
        }
        UpdateKind::SubagentMessage if folds => {}
        _ if is_folded => {}
        UpdateKind::Chunk if update.is_mode_echo(&gate.flavor.manifest) => {}
        UpdateKind::Mode if gate.flavor.manifest.modes_are_harmless => {}
        UpdateKind::Mode => {
            let mode = update.mode()?;
            gate.core(|core| core.on_dial_reported(&update.session(), MODE_DIAL, &mode));
        }
        UpdateKind::Options => {
            let session = update.session();
            let mut params = update.params()?;
            // Before the session has opened, its result will bring the options.
            if gate.router().is_open(&session)
                && gate.exchange_options(&session, acp::update::options_holder(&mut params))
            {
                gate.peers.pass(Side::Editor, update.with(&params));
            }
        }
        UpdateKind::Commands => {
            let mut params = update.params()?;
            gate.command_lists.on_listed(&update.session(), &params);
            acp::update::edit_commands(&mut params, &gate.flavor);
            gate.peers.pass(Side::Editor, update.with(&params));
        }
        UpdateKind::Chunk | UpdateKind::SubagentMessage | UpdateKind::Other => {
            gate.effect(Effect::Forward)
        }
    }
    Ok(())
}

fn on_call_update(
    gate: &mut Translator,
    update: &Update<'_>,
    is_folded: bool,
) -> Result<(), Refusal> {
    let call = update.call(&gate.flavor.manifest)?;
    if gate.flavor.manifest.call.announces_late
        && !call.is_announcement
        && gate.router().is_open(&call.session)
        && !gate.view(&call.session).cards.is_announced(&call.call)
    {
        return Ok(());
    }
    let placement = gate.core(|core| core.place_update(&call));
    let (text, shown_in) = if is_folded {
        (
            Cow::Owned(update.moved_to(&placement.root)),
            &placement.root,
        )
    } else {
        (Cow::Borrowed(update.text), &call.session)
    };
    let opens_card = !placement.is_history && (is_folded || !placement.is_hidden);
    if let Some(text) = gate
        .view(&placement.root)
        .cards
        .relay(text, &call, shown_in, opens_card)
    {
        gate.peers.pass(Side::Editor, text);
    }
    gate.core(|core| core.on_update(&placement, &call));
    Ok(())
}
