//! A prompt: admitted again, cleared of side doors, and parked until the agent is in the right
//! mode of its own.

use super::context::Context;
use super::errors::SessionError;
use super::output::{Output, PromptId, PromptKind, Unsent};
use super::request::Pending;
use super::session::Session;
use super::status;
use super::turn::{MAX_RESUMPTIONS, Notes, Resumption};
use super::world::FileError;
use crate::message::SessionId;
use crate::policy::Mode;

const PLAN_NOTE: &str = "The session is in plan mode. You may read and search, but any edit and \
    any command that is not plainly read-only will be refused. Work out a plan and present it; \
    the user will switch modes to have it carried out.";

pub(crate) struct Prompt {
    pub(crate) id: PromptId,
    pub(crate) session: SessionId,
    pub(crate) kind: PromptKind,
    /// What the person typed, without what the editor added.
    pub(crate) own_words: String,
    /// What follows `/gate`, if that is all of the person's message.
    pub(crate) gate_command: Option<String>,
    /// Every slash command that an agent could read in it.
    pub(crate) slash_commands: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Dispatch {
    /// It was meant for the gate, which has answered in the chat.
    Answered,
    Send(Notes),
    /// Keep it until an [`Output::Release`].
    Park(Notes),
}

/// `refreshed` says whether the session's rules could be read again.
pub(super) fn submit(
    session: &mut Session,
    prompt: Prompt,
    refreshed: Result<(), FileError>,
    cx: &mut Context,
) -> Result<Dispatch, SessionError> {
    if let Err(why) = check(session, &prompt, refreshed, cx) {
        // An editor need not show an error, so the reason is said in the chat too.
        session.chat.say(format!("Not sent: {why}."), cx);
        return Err(why);
    }
    session.wishes.add(prompt.own_words);
    let notes = match prompt.kind {
        PromptKind::Turn => begin_turn(session, cx),
        PromptKind::Interjection => Notes::default(),
    };
    if session.steering.is_busy() {
        session.turn.park(prompt.id, prompt.kind);
        return Ok(Dispatch::Park(notes));
    }
    let_go(session, prompt.kind, cx)?;
    Ok(Dispatch::Send(notes))
}

fn check(
    session: &Session,
    prompt: &Prompt,
    refreshed: Result<(), FileError>,
    cx: &Context,
) -> Result<(), SessionError> {
    refreshed?;
    session
        .scope
        .admitted
        .clone()
        .map_err(SessionError::NoMode)?;
    match prompt
        .slash_commands
        .iter()
        .find(|name| cx.flavor.refuses_command(name))
    {
        Some(name) => Err(SessionError::RefusedCommand(name.clone())),
        None => Ok(()),
    }
}

fn begin_turn(session: &mut Session, cx: &mut Context) -> Notes {
    wake(session);
    let denials = session.turn.begin();
    if !session.history.is_greeted {
        session.history.is_greeted = true;
        for notice in status::greeting(session, cx) {
            session.chat.say(notice, cx);
        }
    }
    session.chat.catch_up(cx);
    session.chat.end_refusals(cx);
    let needs_plan_note = session.scope.mode() == Mode::Plan && !session.steering.has_plan();
    Notes {
        denials,
        plan: needs_plan_note.then_some(PLAN_NOTE),
    }
}

/// A turn starts, so a stop is over.
pub(super) fn wake(session: &mut Session) {
    if !session.turn.is_open() {
        session.calls.begin_turn();
    }
    session.turn.wake();
}

/// The last check before a prompt goes to the agent.
fn let_go(session: &mut Session, kind: PromptKind, cx: &mut Context) -> Result<(), SessionError> {
    if kind == PromptKind::Turn {
        session.steering.forget_echoes();
    }
    let Some(obstacle) = session.steering.obstacle() else {
        return Ok(());
    };
    if kind == PromptKind::Turn {
        session.end_turn(cx);
    }
    Err(SessionError::Stuck(obstacle))
}

/// Steering is done, so the prompts and the hooks that waited for it go on.
pub(super) fn release(session: &mut Session, cx: &mut Context) {
    for (id, kind) in session.turn.take_parked() {
        let released = let_go(session, kind, cx).map_err(Unsent::Refused);
        cx.emit(Output::Release(id, released));
    }
    for ticket in session.tickets() {
        session.drive(ticket, cx, Pending::advance);
    }
}

/// Whether a turn that the agent has ended is to be resumed, since it ended over a denial.
pub(super) fn resumes(session: &mut Session, has_ended_normally: bool, cx: &mut Context) -> bool {
    let resumption = session.turn.resume(has_ended_normally && !cx.is_cut_off);
    if resumption == Resumption::TooMany {
        let notice = format!(
            "The turn ends here, since the agent was denied more than {MAX_RESUMPTIONS} times."
        );
        session.chat.say(notice, cx);
    }
    resumption == Resumption::Resume
}
