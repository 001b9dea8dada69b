//! The editor's requests and notifications. What the gate has no reason to read passes untouched.

use serde_json::{Value, json};

use super::event::Effect;
use super::peers::Awaited;
use super::purpose::Purpose;
use super::translator::{EditorsPrompt, Translator};
use crate::acp::options::{AgentOptions, OptionChange};
use crate::acp::{self, Method};
use crate::core::{Dispatch, OpenKind, PromptKind, SessionError};
use crate::message::Editor;
use crate::text::code;
use crate::wire::{Fault, Frame, Id, Refusal, Side};

/// A request that the gate reads.
struct EditorsRequest<'f> {
    id: &'f Id,
    frame: &'f Frame<'f>,
    params: Value,
}

pub(super) fn on_notification(
    gate: &mut Translator,
    method: Method,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    // An agent might carry these out all the same.
    if method.is_read_from_editor()
        || (method != Method::Cancel && is_side_door(gate, method, frame))
    {
        let name = code(frame.method().unwrap_or_default());
        return Err(frame.refusal(format!("{name} is not passed on as a notification")));
    }
    if method == Method::Cancel {
        let session = acp::session_in(&frame.read()?);
        gate.effect(Effect::Forward);
        gate.core(|core| core.on_cancelled(&session));
    } else {
        gate.effect(Effect::Forward);
    }
    Ok(())
}

pub(super) fn on_request(
    gate: &mut Translator,
    id: &Id,
    method: Method,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    if method.is_read_from_editor() {
        let params = frame.read()?;
        if !params.is_object() {
            return Err(frame.refusal("its params are not an object"));
        }
        if let Err(why) = on_read_request(gate, method, EditorsRequest { id, frame, params }) {
            let fault = if matches!(why, SessionError::Stuck(_)) {
                Fault::Broken
            } else {
                Fault::Refused
            };
            gate.peers.fail(Side::Editor, id, fault, &why);
        }
    } else if is_side_door(gate, method, frame) {
        let name = code(frame.method().unwrap_or_default());
        let why = format!("{name} is not passed on, since it could act or raise the mode unasked");
        gate.peers.fail(Side::Editor, id, Fault::NoSuchMethod, &why);
    } else {
        let purpose = match method {
            Method::Login => Purpose::Login,
            _ => Purpose::Relay,
        };
        gate.peers
            .pass_request(Side::Agent, id, frame.text.into(), purpose);
    }
    Ok(())
}

fn is_side_door(gate: &Translator, method: Method, frame: &Frame<'_>) -> bool {
    let mut listed = gate.flavor.manifest.editor_methods.iter();
    !matches!(
        method,
        Method::Login | Method::Harmless | Method::McpMessage
    ) && !listed.any(|name| name == "*" || frame.method() == Some(name))
}

fn on_read_request(
    gate: &mut Translator,
    method: Method,
    request: EditorsRequest<'_>,
) -> Result<(), SessionError> {
    let EditorsRequest { id, frame, params } = &request;
    let session = acp::session_in(params);
    let purpose = match method {
        Method::Initialize => {
            on_initialize(gate, request);
            return Ok(());
        }
        Method::Open(kind) => return on_open(gate, kind, request),
        Method::Prompt(kind) => return on_prompt(gate, kind, request),
        Method::SetOption => return on_set_option(gate, &request),
        Method::SetMode => {
            gate.core(|core| core.on_pick(&session, acp::options::picked_mode(params)))?;
            gate.peers.reply(Side::Editor, id, &json!({}));
            return Ok(());
        }
        Method::SetModel => Purpose::SetModel {
            session,
            model: acp::options::picked_model(params),
            as_option: false,
        },
        Method::Preview => Purpose::Preview(acp::opening::read(OpenKind::Load, params)),
        Method::Close | Method::Delete => {
            gate.core(|core| core.stop_if_busy(&session));
            Purpose::Close {
                session,
                is_deleted: method == Method::Delete,
            }
        }
        _ => Purpose::Relay,
    };
    gate.peers
        .pass_request(Side::Agent, id, frame.text.into(), purpose);
    Ok(())
}

fn on_initialize(gate: &mut Translator, request: EditorsRequest<'_>) {
    let EditorsRequest {
        id,
        frame,
        mut params,
    } = request;
    gate.editor = acp::handshake::edit(&mut params, &gate.flavor.manifest, &gate.settings);
    let editor = gate.editor.name;
    gate.core(|core| core.set_editor(editor));
    gate.peers
        .pass_request(Side::Agent, id, frame.with(&params), Purpose::Initialize);
}

fn on_open(
    gate: &mut Translator,
    kind: OpenKind,
    request: EditorsRequest<'_>,
) -> Result<(), SessionError> {
    let EditorsRequest {
        id,
        frame,
        mut params,
    } = request;
    let opening = gate.core(|core| core.begin_opening(acp::opening::read(kind, &params)))?;
    acp::opening::edit(
        &mut params,
        &gate.flavor.manifest,
        opening.is_trusted(),
        gate.settings.sandbox.shell(),
    );
    let text = frame.with(&params);
    gate.peers.pass_request(
        Side::Agent,
        id,
        text,
        Purpose::Open(Box::new(opening), params),
    );
    Ok(())
}

fn on_prompt(
    gate: &mut Translator,
    kind: PromptKind,
    request: EditorsRequest<'_>,
) -> Result<(), SessionError> {
    let EditorsRequest {
        id,
        frame,
        mut params,
    } = request;
    if gate.editor.name == Editor::Unknown && acp::prompt::is_avantes(&params) {
        gate.editor.name = Editor::Avante;
        gate.core(|core| core.set_editor(Editor::Avante));
    }
    let prompt_id = gate.next_prompt_id();
    let prompt = acp::prompt::read(prompt_id, kind, &params, gate.editor.name, &gate.flavor);
    let session = prompt.session.clone();
    let (notes, is_parked) = match gate.core(|core| core.on_prompt(prompt))? {
        Dispatch::Answered => {
            gate.peers
                .reply(Side::Editor, id, &acp::prompt::answered(kind));
            return Ok(());
        }
        Dispatch::Send(notes) => (notes, false),
        Dispatch::Park(notes) => (notes, true),
    };
    gate.flavor
        .manifest
        .prompt
        .params
        .apply(&mut params, gate.router().is_trusted(&session));
    acp::prompt::add_notes(&mut params, notes, &gate.flavor);
    let id = id.clone();
    let frame = frame.with(&params);
    if is_parked {
        let frame = frame.into_owned().into();
        gate.parked.insert(
            prompt_id,
            EditorsPrompt {
                id,
                session,
                kind,
                frame,
            },
        );
    } else {
        gate.send_prompt(EditorsPrompt {
            id,
            session,
            kind,
            frame,
        });
    }
    Ok(())
}

fn on_set_option(gate: &mut Translator, request: &EditorsRequest<'_>) -> Result<(), SessionError> {
    let EditorsRequest { id, frame, params } = request;
    let session = acp::session_in(params);
    gate.router().picker(&session)?;
    let none = AgentOptions::default();
    let options = gate.views.get(&session).map_or(&none, |view| &view.options);
    match options.classify(params, &gate.flavor.manifest) {
        OptionChange::Picker(mode) => {
            let picker = gate.core(|core| core.on_pick(&session, mode))?;
            let result = gate.view(&session).options.listing(&picker);
            gate.peers.reply(Side::Editor, id, &result);
        }
        OptionChange::Dial(option) => return Err(SessionError::AgentsDial(option.to_owned())),
        OptionChange::Model(model) => {
            let request = acp::options::set_model(&session, model);
            let purpose = Purpose::SetModel {
                session,
                model: model.clone(),
                as_option: true,
            };
            gate.peers.request(
                Side::Agent,
                &request,
                Awaited {
                    origin: Some((*id).clone()),
                    purpose,
                },
            );
        }
        OptionChange::Other => {
            gate.peers.pass_request(
                Side::Agent,
                id,
                frame.text.into(),
                Purpose::SetOption(session),
            );
        }
    }
    Ok(())
}
