//! A change of mode or of rules, and what it means for the agent and for what is under way.

use super::context::Context;
use super::decision::Decider;
use super::description::label;
use super::errands::Errand;
use super::errors::SessionError;
use super::output::{Output, Step};
use super::refusal::Withdrawal;
use super::request::Pending;
use super::scope::{Phase, Picker};
use super::session::Session;
use super::settings::Settings;
use super::steering::News;
use super::world::{FileError, Project};
use crate::flavor::{Batches, Order};
use crate::message::Channel;
use crate::policy::{Action, Boundary, Mode, Verdict, decide};
use crate::text::code;

/// The mode that a person means by `id`, if it is admitted. `None` stands for an id that is no
/// text.
pub(super) fn admit(
    id: Option<&str>,
    project: &Project,
    settings: &Settings,
) -> Result<Mode, SessionError> {
    let mode = id.ok_or(SessionError::ModeIsNoText)?.parse()?;
    Ok(settings.admission.admit(mode, project.ceiling.as_ref())?)
}

/// A person's choice in the picker.
pub(super) fn pick(
    session: &mut Session,
    id: Option<&str>,
    cx: &mut Context,
) -> Result<(), SessionError> {
    if session.scope.admitted.is_err() && id == Some(Picker::UNAVAILABLE) {
        return Ok(());
    }
    match admit(id, &session.scope.project, &cx.settings) {
        Ok(mode) => {
            switch(session, mode, cx);
            Ok(())
        }
        Err(why) => {
            // Zed and CodeCompanion only log the error.
            session.notify(format!("The mode was not changed: {why}."), cx);
            Err(why)
        }
    }
}

/// `mode` must be admitted.
pub(super) fn switch(session: &mut Session, mode: Mode, cx: &mut Context) {
    if session.scope.is_stray() {
        return;
    }
    session.history.is_picked = true;
    if session.scope.admitted == Ok(mode) {
        return;
    }
    let is_down = mode < session.scope.mode();
    session.scope.admitted = Ok(mode);
    session.scope.proof.forget_failures();
    session.steering.try_again();
    cx.store_mode(&session.id, Some(mode));
    cx.emit(Output::ShowPicker(
        session.id.clone(),
        session.scope.picker(),
    ));
    if is_down {
        reconsider(session, cx);
    }
    cx.needs_steering = true;
}

/// Reads rules and trust again.
pub(super) fn refresh(session: &mut Session, cx: &mut Context) -> Result<(), FileError> {
    let scope = &mut session.scope;
    let project = Project::of(&scope.workspace, &*cx.world)?;
    let has_ceiling_moved = project.ceiling != scope.project.ceiling;
    scope.adopt(project);
    match scope.admit(scope.mode()) {
        Ok(_) if !has_ceiling_moved => return Ok(()),
        Ok(_) => {}
        Err(why) => scope.admitted = Err(why.into()),
    }
    cx.emit(Output::ShowPicker(session.id.clone(), scope.picker()));
    reconsider(session, cx);
    cx.needs_steering = true;
    Ok(())
}

/// Judges what is under way by a mode or rules that have become stricter. Approves nothing.
pub(super) fn reconsider(session: &mut Session, cx: &mut Context) {
    let is_batch_open =
        cx.flavor.manifest.batches == Batches::StartTogether && is_deciding(session);
    let scope = &session.scope;
    if scope.mode() == Mode::Plan {
        cx.tell_sandbox(Errand::Restrain(session.id.clone()));
    }
    let mut doomed = Vec::new();
    let mut running = Vec::new();
    for (call, used) in session.calls.allowed() {
        let case = match used.permit.needs {
            Some(boundary) if boundary == Boundary::ReadOnly || scope.mode() > Mode::Plan => {
                scope.case_in_sandbox(used.action(), call.tool.is_delegated)
            }
            _ => scope.case(call.tool.is_delegated),
        };
        let verdict = decide(&used.permit.analysis.footprint(&case, &*cx.world), &case).verdict;
        if is_batch_open && !call.has_started() && verdict == Verdict::Deny {
            doomed.push(label(used.action(), &scope.workspace));
        } else if matches!(used.action(), Action::Run { .. }) && verdict != Verdict::Allow {
            running.push(label(used.action(), &scope.workspace));
        }
    }
    if !doomed.is_empty() {
        let doomed = doomed.join(", ");
        session.notify(
            format!("The turn was cancelled, so that {doomed} does not start."),
            cx,
        );
        return session.stop(Withdrawal::TurnCancelled, cx);
    }
    if !running.is_empty() {
        let running = running.join(", ");
        session.notify(
            format!("The switch does not stop what is already running: {running}."),
            cx,
        );
    }
    for ticket in session.tickets() {
        session.drive(ticket, cx, Pending::reconsider);
    }
}

/// Whether the gate or the agent's classifier has yet to decide a tool call.
fn is_deciding(session: &Session) -> bool {
    let mut allowed = session.calls.allowed();
    session
        .pending
        .values()
        .any(|pending| pending.request.channel != Channel::EditorCall)
        || allowed.any(|(call, used)| used.permit.by == Decider::Classifier && !call.has_started())
}

/// Takes the next step towards the agent's own modes that the session needs. Returns whether
/// there was one.
pub(super) fn steer(session: &mut Session, cx: &mut Context) -> bool {
    if session.steering.is_busy() {
        return false;
    }
    let step = session
        .steering
        .next_step(session.scope.mode())
        .or_else(|| {
            let order = cx
                .classifier
                .as_mut()?
                .steer(&session.id, session.scope.wants_classifier())?;
            Some(Step::Classifier(order))
        });
    let Some(step) = step else { return false };
    if !matches!(step, Step::Classifier(Order::Notify { .. })) {
        session.steering.await_answer();
    }
    cx.emit(Output::Steer(session.id.clone(), step));
    true
}

pub(super) fn on_steered(
    session: &mut Session,
    step: Step,
    taken: Result<(), String>,
    cx: &mut Context,
) {
    if let (Step::Classifier(_), Some(classifier)) = (&step, &mut cx.classifier) {
        classifier.on_reopened(&session.id);
    }
    if let Err(failure) = session.steering.on_answer(step, taken)
        && !cx.is_cut_off
    {
        session.notify(format!("Warning: {failure}."), cx);
    }
    cx.needs_steering = true;
}

/// The agent says that one of its own dials is now at `value`.
pub(super) fn on_dial_reported(session: &mut Session, dial: &str, value: &str, cx: &mut Context) {
    if session.scope.phase != Phase::Open {
        return;
    }
    let mode = session.scope.mode();
    let changed = format!("The agent changed its own mode to {}", code(value));
    match session.steering.on_report(dial, value) {
        News::None => return,
        News::Unpinned => {
            let notice = format!(
                "{changed}, in which it may act without asking. Pass `--native-mode ID` to pin it."
            );
            return session.notify(notice, cx);
        }
        News::EnteredPlan if !cx.settings.unattended => switch(session, Mode::Plan, cx),
        _ if session.steering.is_in_place(dial, mode) => {}
        _ => session.notify(
            format!("{changed}, and was put back. The mode is still {mode}."),
            cx,
        ),
    }
    cx.needs_steering = true;
}
