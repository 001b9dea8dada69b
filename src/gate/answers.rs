//! Answers from either side, and the gate's own error where none will come.

use serde_json::Value;

use super::commands::TO_TAKE_IN_SESSION;
use super::event::{Effect, Timer};
use super::peers::Awaited;
use super::purpose::Purpose;
use super::translator::Translator;
use crate::acp;
use crate::acp::editor_call::{FileAccess, FileAccessKind};
use crate::acp::handshake::Unfit;
use crate::acp::options::AgentOptions;
use crate::core::{Choice, OpenRequest, Opening, Question, Router, SessionError, Step, Unanswered};
use crate::message::{Editor, SessionId, Ticket};
use crate::wire::{self, Body, Fault, Frame, Id, Refusal, Side};

/// How a request has ended.
enum Response<'f> {
    /// The value is null if the request's purpose does not read it.
    Result(Value, &'f Frame<'f>),
    /// With the error's message.
    Error(String, &'f Frame<'f>),
    /// No answer will come, for this reason.
    Missing(&'f str),
}

/// What the request's sender gets.
enum Treatment {
    Unchanged,
    Edited(Value),
    /// An error in place of a result.
    Refused(String),
}

pub(super) fn on_answer(
    gate: &mut Translator,
    from: Side,
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    let Some(id) = &frame.id else { return Ok(()) };
    let Some(purpose) = gate.peers.purpose(from, id) else {
        // A late answer to something withdrawn, or one that nobody asked for.
        tracing::debug!(%from, "dropped an answer to no open request");
        return Ok(());
    };
    let response = if frame.body == Body::Error {
        Response::Error(
            frame.read()?["message"]
                .as_str()
                .unwrap_or("an error")
                .to_owned(),
            frame,
        )
    } else {
        Response::Result(
            if purpose.reads_result() {
                frame.read()?
            } else {
                Value::Null
            },
            frame,
        )
    };
    if let Purpose::Turn(session) = purpose
        && resume_turn(gate, &session.clone(), id, frame)
    {
        return Ok(());
    }
    if let Some(awaited) = gate.peers.close(from, id) {
        conclude(gate, from, awaited, response);
    }
    Ok(())
}

pub(super) fn give_up(gate: &mut Translator, side: Side, id: &Id, why: &str) {
    if let Some(awaited) = gate.peers.close(side, id) {
        conclude(gate, side, awaited, Response::Missing(why));
    }
}

pub(super) fn give_up_all(gate: &mut Translator, side: Side, why: &str) {
    for awaited in gate.peers.close_all(side) {
        conclude(gate, side, awaited, Response::Missing(why));
    }
}

/// Resumes a turn that the agent has ended over a denial. The editor's prompt stays open, and the
/// agent gets the new one under the same id.
fn resume_turn(gate: &mut Translator, session: &SessionId, id: &Id, answer: &Frame<'_>) -> bool {
    let Some(key) = &gate.flavor.manifest.request.resume_key else {
        return false;
    };
    let request = acp::prompt::resumption(session, key);
    let has_ended_normally = answer
        .read()
        .is_ok_and(|result| acp::prompt::has_ended_normally(&result));
    let resumes = gate.core(|core| core.resumes_turn(session, has_ended_normally));
    if resumes {
        gate.peers.send(
            Side::Agent,
            wire::request(id, request.method, &request.params),
        );
    }
    resumes
}

fn conclude(gate: &mut Translator, from: Side, awaited: Awaited, mut response: Response<'_>) {
    let Awaited { origin, purpose } = awaited;
    let to = from.other();
    let opens_session = matches!(purpose, Purpose::Open(..));
    let treatment = match (purpose, &mut response) {
        (Purpose::Ask(ticket, question), response) => {
            return on_asked(gate, ticket, &question, response);
        }
        (
            Purpose::Steer {
                session,
                step,
                span,
            },
            response,
        ) => {
            return span.in_scope(|| on_steered(gate, &session, step, response));
        }
        (Purpose::PlanFile(access), Response::Error(..)) => {
            if let (Some(origin), Some(result)) = (&origin, serve_plan_file(gate, &access)) {
                return gate.peers.reply(to, origin, &result);
            }
            Treatment::Unchanged
        }
        (Purpose::Turn(session), _) => {
            gate.core(|core| core.on_turn_ended(&session));
            Treatment::Unchanged
        }
        (purpose, Response::Result(result, _)) => on_result(gate, purpose, result.take()),
        (Purpose::Open(opening, _), _) => {
            gate.core(|core| core.fail_opening(*opening));
            Treatment::Unchanged
        }
        _ => Treatment::Unchanged,
    };
    if let Some(origin) = origin {
        pass_back(gate, to, &origin, &response, treatment);
    }
    // The editor must know a session before it hears anything in it.
    if opens_session {
        gate.core(Router::steer);
    }
}

fn pass_back(
    gate: &mut Translator,
    to: Side,
    origin: &Id,
    response: &Response<'_>,
    treatment: Treatment,
) {
    let frame = match response {
        Response::Result(_, frame) | Response::Error(_, frame) => frame,
        Response::Missing(why) => return gate.peers.fail(to, origin, Fault::Broken, why),
    };
    let text = match treatment {
        Treatment::Unchanged => frame.text.into(),
        Treatment::Edited(result) => frame.with(&result),
        Treatment::Refused(why) => return gate.peers.fail(to, origin, Fault::Broken, &why),
    };
    if frame.id.as_ref() == Some(origin) {
        gate.peers.pass(to, text);
    } else {
        // The request went out under an id of the gate's own.
        gate.peers.send(to, Frame::renamed(&text, origin));
    }
}

fn on_result(gate: &mut Translator, purpose: Purpose, mut result: Value) -> Treatment {
    match purpose {
        Purpose::Initialize => return on_initialized(gate, result).into(),
        Purpose::Open(opening, params) => return on_opened(gate, *opening, params, result),
        Purpose::Preview(request) => return on_preview(gate, &request, result).into(),
        Purpose::Interjection(session) if acp::prompt::has_started_turn(&result) => {
            gate.core(|core| core.on_turn_started(&session));
        }
        Purpose::SetOption(session)
            if result.is_object() && gate.exchange_options(&session, &mut result) =>
        {
            return Treatment::Edited(result);
        }
        Purpose::SetModel {
            session,
            model,
            as_option,
        } => {
            if let Ok(picker) = gate.router().picker(&session) {
                let options = &mut gate.view(&session).options;
                if options.set_model(model) && as_option {
                    return Treatment::Edited(options.listing(&picker));
                }
            }
        }
        Purpose::Close {
            session,
            is_deleted,
        } => gate.core(|core| core.on_closed(&session, is_deleted)),
        _ => {}
    }
    Treatment::Unchanged
}

fn on_initialized(gate: &mut Translator, mut result: Value) -> Result<Value, Unfit> {
    match acp::handshake::check(&result, &gate.flavor, &gate.settings) {
        Ok(None) => {}
        Ok(Some(notice)) => gate.core(|core| core.announce(notice)),
        Err(why) => {
            gate.effect(Effect::Abort(why.to_string()));
            return Err(why);
        }
    }
    acp::handshake::edit_result(&mut result, &gate.flavor, &gate.settings);
    Ok(result)
}

fn on_opened(
    gate: &mut Translator,
    opening: Opening,
    params: Value,
    mut result: Value,
) -> Treatment {
    let manifest = &gate.flavor.manifest;
    if let Err(why) = acp::handshake::require(&manifest.open.requires, &result, &gate.flavor) {
        gate.core(|core| core.refuse_opening(opening));
        return Treatment::Refused(why.to_string());
    }
    let (options, modes) = AgentOptions::read(&result, manifest);
    let named = acp::opening::named(&result);
    let opened = match gate.core(|core| core.complete_opening(opening, named, modes)) {
        Ok(opened) => opened,
        Err(why) => return Treatment::Refused(why.to_string()),
    };
    acp::opening::edit_result(&mut result, &opened, &options);
    gate.view(&opened.id).options = options;
    gate.view(&opened.id).mcp_servers = acp::mcp::served_by_editor(&params);
    if gate.editor.name == Editor::Zed {
        let timer = Timer::Commands(gate.command_lists.on_opened(opened.id.clone()));
        gate.effect(Effect::Wake(timer, TO_TAKE_IN_SESSION));
    }
    if gate.flavor.has_classifier() {
        gate.view(&opened.id).opened_with = params;
    }
    Treatment::Edited(result)
}

fn on_preview(
    gate: &Translator,
    request: &OpenRequest,
    mut result: Value,
) -> Result<Value, SessionError> {
    let picker = gate.router().preview(request)?;
    let (options, _) = AgentOptions::read(&result, &gate.flavor.manifest);
    options.add_picker(&mut result, &picker);
    Ok(result)
}

fn on_asked(gate: &mut Translator, ticket: Ticket, question: &Question, response: &Response<'_>) {
    let choice = match response {
        Response::Result(result, _) => acp::question::choice(question, result),
        Response::Error(message, frame) => {
            if let Some(undecided) = gate.undecided.get_mut(&ticket) {
                undecided.editor_error = Some(frame.text.to_owned());
            }
            Choice::Unanswered(Unanswered::EditorError(message.clone()))
        }
        Response::Missing(why) => Choice::Unanswered(Unanswered::Lost((*why).to_owned())),
    };
    gate.core(|core| core.on_choice(ticket, choice));
}

fn on_steered(gate: &mut Translator, session: &SessionId, step: Step, response: &Response<'_>) {
    let taken = match (response, &step) {
        (Response::Result(result, _), Step::Dial { dial, value, .. }) => {
            match gate
                .views
                .get(session)
                .and_then(|view| view.options.position_in(result, dial))
            {
                Some(position) if position != *value => Err(format!("it stayed in {position}")),
                _ => Ok(()),
            }
        }
        (Response::Result(..), Step::Classifier(_)) => Ok(()),
        (Response::Error(why, _), _) => Err(why.clone()),
        (Response::Missing(why), _) => Err((*why).to_owned()),
    };
    tracing::debug!(?taken, "answered");
    gate.core(|core| core.on_steered(session, step, taken));
}

/// The result for the agent, if the gate could do what the editor would not.
fn serve_plan_file(gate: &Translator, access: &FileAccess) -> Option<Value> {
    // The path may have become a link while the editor had the call.
    let path = gate.router().plan_file(&access.session, &access.path)?;
    match &access.kind {
        FileAccessKind::Write(plan) => gate
            .world
            .write_plan(&path, plan)
            .then(acp::editor_call::write_result),
        FileAccessKind::Read {
            skipped_lines,
            most_lines,
        } => {
            let plan = gate.world.read_plan(&path)?;
            let lines = plan
                .split_inclusive('\n')
                .skip(*skipped_lines)
                .take(*most_lines);
            Some(acp::editor_call::read_result(&lines.collect::<String>()))
        }
    }
}

impl<E: std::error::Error> From<Result<Value, E>> for Treatment {
    fn from(edited: Result<Value, E>) -> Self {
        match edited {
            Ok(result) => Self::Edited(result),
            Err(why) => Self::Refused(why.to_string()),
        }
    }
}
