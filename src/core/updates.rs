//! Follows a session's tool calls, and reports what ran without being brought to the gate.

use std::path::Path;

use super::calls::{Standing, TrackedCall};
use super::context::Context;
use super::covers::{is_part_of, real_path};
use super::decision::{Decider, Decision};
use super::description::label;
use super::errands::Errand;
use super::output::Output;
use super::refusal::Withdrawal;
use super::request::Stage;
use super::scope::Phase;
use super::session::Session;
use super::subagents::Subagent;
use super::switching;
use crate::message::{CallId, CallUpdate, Channel, Status};
use crate::policy::{Action, Analysis, Mode, Verdict, decide, is_within};

/// A question does not outlive its call. A hook is left alone, since any answer to it can start
/// its batch.
pub(super) fn withdraw_question(session: &mut Session, call: &CallId, cx: &mut Context) {
    let asking = session.pending.values().find(|pending| {
        pending.card.call == *call
            && pending.request.channel != Channel::Hook
            && matches!(pending.stage, Stage::Asking { .. })
    });
    if let Some(ticket) = asking.map(|pending| pending.ticket) {
        session.withdraw(ticket, Withdrawal::TakenBack, cx);
    }
}

pub(super) fn follow(
    session: &mut Session,
    update: &CallUpdate,
    subagent: Option<&Subagent>,
    cx: &mut Context,
) {
    let CallUpdate {
        call: id, patch, ..
    } = update;
    let is_repeat = !update.is_announcement && session.calls.has_ended(id);
    if let Some(folder) = &patch.moves_to
        && subagent.is_none()
        && !patch.is_delegated
        && patch.status != Some(Status::Failed)
    {
        follow_move(session, id, folder, cx);
    }
    if session.scope.phase != Phase::Loading && !is_repeat {
        let tracked = session.calls.entry(id);
        if update.is_announcement {
            tracked.announce(patch);
        }
        let call = &mut tracked.tool;
        let was_under_way = call.is_in_progress && cx.flavor.asks_before_progress();
        call.merge(patch);
        call.is_delegated |= subagent.is_some();
        call.folder = call
            .folder
            .take()
            .or_else(|| session.scope.folder_of(subagent));
        session.calls.claim(id);
        if update.is_end() {
            let used = session.calls.entry(id).in_use();
            cx.tell_sandbox(Errand::EndCall {
                session: session.id.clone(),
                call: used.map_or(id, |used| &used.pass).clone(),
                has_succeeded: patch.status == Some(Status::Completed) && !patch.never_ran,
            });
        }
        if update.is_end()
            && let Some(ended) = session.calls.end(id)
            && !patch.never_ran
        {
            if patch.status == Some(Status::Completed) {
                return on_completed(session, &ended, cx);
            }
            // Claude says "failed" of a command that ran and exited with an error, too.
            if was_under_way && matches!(ended.standing, Standing::Unseen) {
                report_unasked(session, &ended, false, cx);
            }
        }
    }
    for ticket in session.tickets() {
        if session
            .pending
            .get(&ticket)
            .is_some_and(|pending| pending.call.id == *id)
        {
            session.drive(ticket, cx, |pending, at| pending.on_update(patch, at));
        }
    }
}

/// A folder that the agent was allowed to move to belongs to the workspace from then on.
fn follow_move(session: &mut Session, id: &CallId, folder: &str, cx: &Context) {
    let workspace = &mut session.scope.workspace;
    let real = real_path(Path::new(folder), workspace, &*cx.world);
    let is_allowed = session.calls.allowed().any(|(call, _)| call.tool.id == *id);
    if is_allowed && !is_within(&real, &workspace.roots) {
        workspace.roots.push(real);
    }
    session.scope.moved_to = Some(folder.to_owned());
}

fn on_completed(session: &mut Session, call: &TrackedCall, cx: &mut Context) {
    let Some(used) = call.in_use() else {
        return report_unasked(session, call, true, cx);
    };
    match used.action() {
        Action::Edit(paths) => {
            for path in paths {
                session
                    .calls
                    .note_edited(real_path(path, &session.scope.workspace, &*cx.world));
            }
        }
        Action::EnterPlan => {
            session.steering.follow(Mode::Plan);
            switching::switch(session, Mode::Plan, cx);
        }
        _ => {}
    }
}

fn report_unasked(session: &mut Session, call: &TrackedCall, has_run: bool, cx: &mut Context) {
    let workspace = &session.scope.workspace;
    let analysis = Analysis::new(cx.flavor.read(&call.tool)).by(cx.flavor.tool_use(&call.tool));
    let action = analysis.action();
    let case = session.scope.case(call.tool.is_delegated);
    let ruling = decide(&analysis.footprint(&case, &*cx.world), &case);
    let is_denied = ruling.verdict == Verdict::Deny;
    let is_noteworthy = is_denied
        || cx.settings.denies_all
        || (ruling.verdict != Verdict::Allow && !session.scope.is_stray() && is_well_known(action));
    let cancels = is_denied && has_run;
    let may_have_done_harm = has_run || matches!(action, Action::Run { .. } | Action::Mcp { .. });
    if !is_noteworthy || !may_have_done_harm || was_carried(session, action, cx) {
        return;
    }
    let decision = Decision {
        session: session.id.clone(),
        call: call.tool.id.clone(),
        mode: case.mode,
        action: action.to_string(),
        verdict: ruling.verdict,
        row: ruling.row(),
        reason: ruling.reason(),
        by: Decider::Nobody,
        workspace: session.scope.folder(),
        boundary: None,
    };
    let was_refused = matches!(call.standing, Standing::Refused);
    let notice = format!(
        "The agent {} {} {}. In {} mode the gate {}: {}.{}",
        if has_run {
            "went ahead with"
        } else {
            "may have run"
        },
        label(action, workspace),
        if was_refused {
            "although it was refused"
        } else {
            "without asking"
        },
        case.mode,
        if is_denied {
            "denies it"
        } else {
            "would not have run it unasked"
        },
        ruling.in_plain_words(action, workspace),
        if cancels {
            " The turn was cancelled."
        } else {
            ""
        },
    );
    session.notify(notice, cx);
    cx.emit(Output::Decided(decision));
    if cancels {
        session.stop(Withdrawal::TurnCancelled, cx);
    }
}

/// Whether enough is known of an action to raise an alarm over it.
fn is_well_known(action: &Action) -> bool {
    match action {
        Action::Read(paths) => !paths.is_empty(),
        Action::Tool { .. }
        | Action::Unidentified { .. }
        | Action::Question(_)
        | Action::LeavePlan => false,
        _ => true,
    }
}

/// An agent that does not ask may still have brought the action, as an editor call.
fn was_carried(session: &Session, action: &Action, cx: &Context) -> bool {
    session
        .calls
        .carried_out()
        .any(|carried| match (carried, action) {
            (Action::Run { .. }, Action::RunUnseen { .. }) => true,
            (
                Action::Run { line, .. },
                Action::Run {
                    line: announced, ..
                },
            ) => line == announced,
            (Action::Read(_), Action::Edit(_)) => false,
            (Action::Edit(_), Action::Edit(paths)) if paths.is_empty() => true,
            _ => is_part_of(carried, action, &session.scope.workspace, &*cx.world),
        })
}
