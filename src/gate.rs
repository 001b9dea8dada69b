//! The state machine between editor and agent: an [`Event`] goes in and [`Effect`]s come out.
//!
//! It keeps the books of JSON-RPC, has `acp` read and spell the frames, and leaves every decision
//! to `core`. It has no clock, file or socket. The bridge drives it from pipes, and replay from a
//! transcript.

mod answers;
mod commands;
mod event;
mod from_agent;
mod from_editor;
mod from_hook;
mod peers;
mod purpose;
mod translator;

// Its paths are Unix's.
#[cfg(test)]
#[cfg(unix)]
mod simulation;

use std::rc::Rc;
use std::sync::Arc;

pub(crate) use event::{Effect, Event, HookId, HookMessage, Timer};

use crate::acp::{Method, control};
use crate::core::{Router, Settings, World};
use crate::flavor::Flavor;
use crate::message::MAX_OPEN;
use crate::wire::{self, Body, Fault, Frame, Id, Refusal, Side};
use purpose::Purpose;
use translator::Translator;

pub(crate) struct Gate(Translator);

impl Gate {
    pub(crate) fn new(settings: Settings, flavor: Arc<Flavor>, world: Rc<dyn World>) -> Self {
        Self(Translator::new(settings, flavor, world))
    }

    /// The effects must be carried out in order.
    pub(crate) fn handle(&mut self, event: &Event<'_>) -> std::vec::Drain<'_, Effect> {
        let gate = &mut self.0;
        match event {
            Event::Frame(from, frame) => {
                if let Err(refusal) = on_frame(gate, *from, frame) {
                    on_refusal(gate, *from, &refusal);
                }
            }
            Event::Update(update) => {
                if let Err(refusal) = from_agent::on_update(gate, update) {
                    on_refusal(gate, Side::Agent, &refusal);
                }
            }
            Event::Refused(from, refusal) => on_refusal(gate, *from, refusal),
            Event::Opinion(ticket, opinion) => gate.core(|core| core.on_opinion(*ticket, opinion)),
            Event::Timer(timer) => on_timer(gate, *timer),
            Event::Shell(report) => gate.core(|core| core.on_shell_report(report)),
            Event::Hook(message) => from_hook::on_message(gate, message),
            Event::Trouble(notice) => gate.core(|core| core.announce(notice.clone())),
            Event::Gone(side, cause) => on_gone(gate, *side, cause),
        }
        gate.peers.effects.drain(..)
    }

    /// Whether a chunk that was forwarded would be so with any other text. An echo of a mode differs
    /// from other chunks in its text alone.
    pub(crate) fn ignores_streamed_text(&self) -> bool {
        self.0.flavor.manifest.mode_echo.is_none()
    }

    /// Whether the agent is logging in, with no turn running beside that.
    pub(crate) fn is_logging_in(&self) -> bool {
        let open = || self.0.peers.purposes(Side::Agent);
        open().any(|purpose| matches!(purpose, Purpose::Login))
            && !open().any(|purpose| matches!(purpose, Purpose::Turn(_)))
    }

    /// Whether the agent has answered everything that was put to it.
    pub(crate) fn is_idle(&self) -> bool {
        self.0.peers.count_open_at(Side::Agent) == 0
    }
}

fn on_frame(gate: &mut Translator, from: Side, frame: &Frame<'_>) -> Result<(), Refusal> {
    let Body::Call(name) = &frame.body else {
        return answers::on_answer(gate, from, frame);
    };
    let method = Method::named(name);
    if let Some(id) = &frame.id {
        check_request(gate, from, id, frame)?;
        if method.is_notification() {
            return Err(frame.refusal(format!("`{name}` takes no id")));
        }
    }
    match (from, &frame.id) {
        _ if method == Method::CancelRequest => on_cancel_request(gate, from, frame),
        (Side::Agent, Some(id)) => from_agent::on_request(gate, id, method, frame),
        (Side::Agent, None) => from_agent::on_notification(gate, method, frame),
        (Side::Editor, Some(id)) => from_editor::on_request(gate, id, method, frame),
        (Side::Editor, None) => from_editor::on_notification(gate, method, frame),
    }
}

fn check_request(gate: &Translator, from: Side, id: &Id, frame: &Frame<'_>) -> Result<(), Refusal> {
    let is_kept = match from {
        Side::Agent => gate.ticket_of(id).is_some(),
        Side::Editor => gate.parked_in(id).is_some(),
    };
    if is_kept || gate.peers.known_as(from.other(), id).is_some() {
        return Err(frame.refusal("its id belongs to a request that is still open"));
    }
    let kept = match from {
        Side::Agent => gate.undecided.len(),
        Side::Editor => gate.parked.len(),
    };
    let is_near_limit = gate.peers.count_open_at(from.other()) + kept >= MAX_OPEN;
    if is_near_limit && gate.peers.count_passed_to(from.other()) + kept >= MAX_OPEN {
        return Err(frame.refusal(format!("{MAX_OPEN} requests are open already")));
    }
    Ok(())
}

fn on_cancel_request(gate: &mut Translator, from: Side, frame: &Frame<'_>) -> Result<(), Refusal> {
    let mut params = frame.read()?;
    let Some(id) = control::cancelled_request(&params) else {
        return Ok(());
    };
    let to = from.other();
    if from == Side::Agent
        && let Some(ticket) = gate.ticket_of(&id)
    {
        gate.core(|core| core.on_taken_back(ticket));
    } else if from == Side::Editor
        && let Some(session) = gate.parked_in(&id)
    {
        gate.core(|core| core.stop_if_busy(&session));
    } else if let Some(known_as) = gate.peers.known_as(to, &id) {
        if known_as != id {
            control::set_cancelled_request(&mut params, &known_as);
        }
        gate.peers.pass(to, frame.with(&params));
        if let Some(Purpose::Turn(session)) = gate.peers.purpose(to, &known_as) {
            let session = session.clone();
            gate.core(|core| core.stop_if_busy(&session));
        }
    } else if !id.looks_own() {
        // An id like the gate's own would withdraw one of the gate's requests.
        gate.peers.effects.push(Effect::Forward);
    }
    Ok(())
}

/// A frame is not passed on. Whoever waits for it gets an error in its place.
fn on_refusal(gate: &mut Translator, from: Side, refusal: &Refusal) {
    let why = format!("a frame from the {from} was not passed on: {}", refusal.why);
    tracing::debug!("{why}");
    match (&refusal.id, refusal.is_call) {
        (Some(id), true) => {
            // Grok's hook takes an error for a yes, and this may have been one.
            if from == Side::Agent && gate.flavor.extension().is_some() {
                gate.core(Router::stop_all);
            }
            gate.peers.fail(from, id, Fault::Unreadable, &why);
        }
        (Some(id), false) => answers::give_up(gate, from, id, &why),
        (None, true) if refusal.oversized && from == Side::Editor => {
            gate.peers
                .send(from, wire::failure(None, Fault::Unreadable, &why));
        }
        (None, _) => {}
    }
    if refusal.oversized && (from == Side::Agent || refusal.id.is_none()) {
        gate.core(Router::stop_all);
        answers::give_up_all(gate, from, &why);
    }
}

fn on_timer(gate: &mut Translator, timer: Timer) {
    match timer {
        Timer::Details(ticket) => gate.core(|core| core.on_details_overdue(ticket)),
        Timer::Deadline(ticket) => gate.core(|core| core.on_deadline(ticket)),
        Timer::Steering(serial) => {
            let why = format!("no answer in {} s", translator::STEERING_PATIENCE.as_secs());
            answers::give_up(gate, Side::Agent, &Id::own(serial), &why);
        }
        Timer::Commands(number) => {
            let list = gate.command_lists.on_timer(number, &gate.flavor);
            gate.peers.show(list);
        }
        // A call of Grok's hook may be waiting unread, and about to give up.
        Timer::Stalled if gate.flavor.extension().is_some() => {
            let notice = "The editor read nothing for minutes, so the turn was cancelled.";
            gate.core(|core| core.announce(notice.into()));
            gate.core(Router::stop_all);
        }
        Timer::Stalled => {}
    }
}

fn on_gone(gate: &mut Translator, side: Side, cause: &str) {
    gate.peers.gone = Some((side, cause.to_owned()));
    gate.core(match side {
        Side::Editor => Router::on_editor_gone,
        Side::Agent => Router::on_agent_gone,
    });
    answers::give_up_all(gate, side, cause);
}
