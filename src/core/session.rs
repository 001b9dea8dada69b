//! One session. It keeps each request until that ends, and then tells agent, editor and model.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::calls::{Calls, PermitInUse, Standing};
use super::chat::Chat;
use super::context::Context;
use super::decision::{Decider, Permit};
use super::errands::Errand;
use super::output::{CardChange, Output, PromptKind, Unsent};
use super::passes;
use super::question::CardId;
use super::refusal::{DO_NOT_RETRY, Objection, REJECTED, Withdrawal};
use super::request::{Approval, Conclusion, Details, Pending, Stage, Surroundings};
use super::scope::{Phase, Scope};
use super::steering::Steering;
use super::subagents::Subagent;
use super::turn::Turn;
use super::wishes::Wishes;
use crate::flavor::{Batches, Denial, Explanation};
use crate::message::{CallId, Channel, Editor, Level, No, Request, SessionId, Ticket, Yes};
use crate::policy::{Action, Analysis, Mode, Row, Verdict};
use crate::text;

pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) scope: Scope,
    pub(super) history: History,
    pub(super) turn: Turn,
    pub(super) calls: Calls,
    pub(super) steering: Steering,
    pub(super) wishes: Wishes,
    pub(super) chat: Chat,
    pub(super) pending: BTreeMap<Ticket, Pending>,
}

/// How the session came to its mode.
#[derive(Default)]
pub(super) struct History {
    pub(super) has_opened: bool,
    /// The mode that was stored when it opened.
    pub(super) stored: Option<Mode>,
    /// A mode was picked since the latest request to open it.
    pub(super) is_picked: bool,
    pub(super) is_greeted: bool,
}

impl Session {
    pub(super) fn new(id: SessionId, scope: Scope) -> Self {
        Self {
            chat: Chat::new(id.clone()),
            id,
            scope,
            history: History::default(),
            turn: Turn::default(),
            calls: Calls::default(),
            steering: Steering::default(),
            wishes: Wishes::default(),
            pending: BTreeMap::new(),
        }
    }

    /// Takes a request in. It is judged by [`Pending::advance`], once the agent has been steered.
    pub(super) fn receive(
        &mut self,
        ticket: Ticket,
        request: Request,
        subagent: Option<&Subagent>,
        cx: &mut Context,
    ) {
        let level = match &mut cx.classifier {
            Some(classifier) => classifier.observe(&self.id, request.level),
            None => Level::Asking,
        };
        let call_id = match (&request.call, request.channel) {
            (Some(id), _) => id.clone(),
            (None, Channel::Hook) => self.calls.meant_by(&request, CallId::own(ticket)),
            (None, _) => CallId::own(ticket),
        };
        let is_late = cx.settings.withdraws_late_requests
            && request.channel == Channel::Permission
            && self.calls.take_late_request(&call_id);
        self.calls.entry(&call_id).describe(&request);
        if request.channel == Channel::Permission {
            self.calls.claim(&call_id);
        }
        let tracked = self.calls.entry(&call_id);
        tracked.tool.is_delegated |= subagent.is_some();
        if let Some(folder) = request
            .folder
            .clone()
            .or_else(|| self.scope.folder_of(subagent))
        {
            tracked.tool.folder = Some(folder);
        }
        let mut call = tracked.tool.clone();
        cx.flavor
            .add_diffs(&mut call, |path| self.scope.workspace.absolute(path));
        let before = std::mem::replace(&mut tracked.standing, Standing::Pending);

        let is_void = is_late || matches!(before, Standing::Void);
        let (earlier, is_running) = match before {
            Standing::Allowed(used) if used.is_asked_again => (Some(used), false),
            // Codex asks about input to a terminal under the id of the command that runs in it.
            Standing::Allowed(_) => (None, true),
            _ => (None, false),
        };
        let is_card_in_use = is_running
            || self
                .pending
                .values()
                .any(|other| other.card.call == call_id);
        let is_shown_apart = subagent.is_some_and(|subagent| subagent.is_shown);
        let card = CardId {
            session: self.id.clone(),
            shown_in: if is_shown_apart {
                request.session.clone()
            } else {
                self.id.clone()
            },
            call: if is_card_in_use {
                CallId::own(ticket)
            } else {
                call_id
            },
        };
        let action = request
            .action
            .clone()
            .unwrap_or_else(|| cx.flavor.read(&call));
        let analysis = match &earlier {
            Some(used) if *used.action() == action => used.permit.analysis.clone(),
            _ => Analysis::new(action),
        };
        let analysis = analysis.by(cx.flavor.tool_use(&call));
        let pending = Pending {
            ticket,
            arrived_in: self.scope.mode_for(call.is_delegated),
            request,
            card,
            call,
            analysis,
            earlier,
            level,
            row: Row::NONE,
            stage: Stage::Waiting(Details::NotAwaited),
        };
        self.keep(pending, is_void, cx);
    }

    /// Keeps a new request, unless it comes too late for its turn or its batch.
    fn keep(&mut self, pending: Pending, is_void: bool, cx: &mut Context) {
        let Pending { ticket, level, .. } = pending;
        let is_hook = pending.request.channel == Channel::Hook;
        self.pending.insert(ticket, pending);

        let is_stopped = self.turn.is_stopped() || cx.is_cut_off;
        let has_batch_failed = is_void && cx.flavor.manifest.batches == Batches::FailTogether;
        if is_hook && (is_stopped || has_batch_failed) {
            // Grok may have woken up since, and a denial would start the rest of its batch.
            self.stop(Withdrawal::TurnCancelled, cx);
        } else if is_stopped {
            self.withdraw(ticket, Withdrawal::TurnCancelled, cx);
        } else if has_batch_failed {
            self.withdraw(ticket, Withdrawal::BatchFailed, cx);
        } else if level != Level::Asking {
            if level == Level::Bypassing {
                let notice =
                    "The agent had switched itself to approving everything, and was put back.";
                self.notify(notice.into(), cx);
            }
            cx.needs_steering = true;
        }
    }

    /// Lets one request handle an event, and ends the request if that concludes it. A person's
    /// approval, which only their choice can bring, is returned instead: what comes with it reaches
    /// beyond this session.
    pub(super) fn drive(
        &mut self,
        ticket: Ticket,
        cx: &mut Context,
        event: impl FnOnce(&mut Pending, &mut Surroundings<'_>) -> Option<Conclusion>,
    ) -> Option<Approval> {
        let Self {
            scope,
            steering,
            wishes,
            chat,
            pending,
            ..
        } = self;
        let mut surroundings = Surroundings {
            scope,
            steering,
            wishes,
            chat,
            cx,
        };
        match event(pending.get_mut(&ticket)?, &mut surroundings)? {
            Conclusion::Approved(approval) => return Some(approval),
            Conclusion::Allowed { by, yes } => self.allow(ticket, by, yes, cx),
            Conclusion::Refused(objection) => self.refuse(ticket, objection, cx),
            Conclusion::EditorFailed { why } => self.pass_editor_error(ticket, &why, cx),
            // Unless the turn is cancelled first, agents go on to the next call of the batch.
            Conclusion::Dismissed => self.stop(Withdrawal::TurnCancelled, cx),
        }
        None
    }

    pub(super) fn tickets(&self) -> Vec<Ticket> {
        self.pending.keys().copied().collect()
    }

    // The ways in which a request ends.

    pub(super) fn allow(&mut self, ticket: Ticket, by: Decider, yes: Yes, cx: &mut Context) {
        let Some(pending) = self.take(ticket, cx) else {
            return;
        };
        let pass = pending.pass_id();
        let needs = passes::issue(&pending, by, &mut self.scope, cx);
        self.chat.end_refusals(cx);
        let change = cleared_card(&pending, true).unwrap_or(CardChange::Reopen);
        cx.emit(Output::Card(pending.card, change));

        tracing::debug!(action = %pending.analysis.action(), ?by, "allowed");
        let permit = Permit {
            analysis: pending.analysis,
            by,
            needs,
        };
        if pending.request.channel == Channel::EditorCall {
            self.calls.end(&pending.call.id);
            self.calls
                .note_carried_out(permit.analysis.action().clone());
        } else {
            self.calls.entry(&pending.call.id).standing = Standing::Allowed(PermitInUse {
                permit,
                pass,
                is_asked_again: pending.request.asks_again,
                spent: pending.earlier.map(|used| used.spent).unwrap_or_default(),
            });
        }
        cx.emit(Output::Allow(ticket, yes));
    }

    fn refuse(&mut self, ticket: Ticket, objection: Objection, cx: &mut Context) {
        let Some(pending) = self.take(ticket, cx) else {
            return;
        };
        self.calls.entry(&pending.call.id).standing = Standing::Refused;
        let is_editor_call = pending.request.channel == Channel::EditorCall;
        let no = match objection {
            Objection::Rejected { option } => {
                self.close_card(&pending, "Rejected.".into(), false, cx);
                if !is_editor_call {
                    self.turn.set_ends_over_denial(false);
                }
                No::Rejected {
                    words: REJECTED.into(),
                    option,
                }
            }
            Objection::RejectedWith(words) => {
                self.close_card(&pending, "Rejected.".into(), false, cx);
                self.tell_model(&pending, words, cx)
            }
            Objection::Denied {
                why,
                way_out,
                advice,
            } => {
                let way_out = way_out.map(|way_out| format!(" {}", text::sentence(&way_out)));
                let note = format!("Denied: {why}.{}", way_out.unwrap_or_default());
                self.close_card(&pending, note, false, cx);
                self.say_refusal(&pending, "Denied", &why, cx);
                // The error that answers an editor call starts with the gate's name already.
                let gate = if is_editor_call { "" } else { "acp-gate " };
                let label = pending.label(&self.scope);
                let advice = advice.unwrap_or(DO_NOT_RETRY);
                self.tell_model(
                    &pending,
                    format!("{gate}denied {label}: {why}. {advice}"),
                    cx,
                )
            }
        };
        cx.emit(Output::Refuse(ticket, no));
        if is_editor_call {
            self.calls.end(&pending.call.id);
            // There is no other way to that server, so the agent's failed call is no alarm.
            if matches!(pending.action(), Action::Mcp { .. }) {
                self.calls.note_carried_out(pending.action().clone());
            }
        } else if cx.flavor.manifest.batches == Batches::FailTogether {
            self.calls.void_unseen();
            for sibling in self.tickets() {
                self.withdraw(sibling, Withdrawal::BatchFailed, cx);
            }
        }
    }

    /// The no that brings `words` to this agent's model.
    fn tell_model(&mut self, pending: &Pending, words: String, cx: &mut Context) -> No {
        // To a question or a plan, the agent's own "no" is an answer and no failure.
        if pending.request.channel == Channel::EditorCall
            || matches!(pending.action(), Action::LeavePlan | Action::Question(_))
        {
            return No::Rejected {
                words,
                option: None,
            };
        }
        match cx.flavor.manifest.request.denial {
            _ if pending.request.channel == Channel::Hook => {}
            Denial::Reason | Denial::Option => {}
            Denial::Error => self.turn.set_ends_over_denial(!cx.settings.denies_all),
            Denial::File => explain(pending, words.clone(), cx),
            Denial::Prompt => self.turn.tell_with_next_prompt(words.clone()),
        }
        No::Denied { words }
    }

    /// Ends a request without a decision. For a hook, the turn must have been cancelled first.
    pub(super) fn withdraw(&mut self, ticket: Ticket, cause: Withdrawal, cx: &mut Context) {
        let Some(pending) = self.pending.get(&ticket) else {
            return;
        };
        let why = cause.to_string();
        if cause == Withdrawal::BatchFailed {
            // opencode would tell its model that the person rejected each call of the batch.
            let text = format!(
                "Not run, since {why}. This call itself was not refused, and may be made again."
            );
            explain(pending, text, cx);
        }
        if cause != Withdrawal::AgentGone {
            cx.emit(Output::Decided(pending.decision(
                Verdict::Deny,
                why.clone(),
                Decider::Gate,
                &self.scope,
            )));
        }
        let Some(pending) = self.take(ticket, cx) else {
            return;
        };
        self.calls.entry(&pending.call.id).standing = Standing::Void;
        cx.emit(match cause {
            Withdrawal::AgentGone => Output::Abandon(ticket),
            _ => Output::Refuse(ticket, No::Withdrawn { words: why.clone() }),
        });
        if cause != Withdrawal::TakenBack {
            self.close_card(&pending, format!("Not run: {why}."), true, cx);
        } else if let Some(change) = cleared_card(&pending, false) {
            // The call may still run: a hook of Claude's can answer in the gate's place.
            cx.emit(Output::Card(pending.card.clone(), change));
        }
        self.say_refusal(&pending, "Withdrew", &why, cx);
    }

    fn pass_editor_error(&mut self, ticket: Ticket, why: &str, cx: &mut Context) {
        let Some(pending) = self.take(ticket, cx) else {
            return;
        };
        self.calls.entry(&pending.call.id).standing = Standing::Void;
        self.close_card(&pending, format!("Not run: {why}."), true, cx);
        self.say_refusal(&pending, "Denied", why, cx);
        cx.emit(Output::PassEditorError(ticket));
    }

    /// Removes a request, and takes back its question or its check.
    fn take(&mut self, ticket: Ticket, cx: &mut Context) -> Option<Pending> {
        let pending = self.pending.remove(&ticket)?;
        match pending.stage {
            Stage::Waiting(_) => {}
            Stage::Checking(_) => cx.emit(Output::DropCheck(ticket)),
            Stage::Asking { .. } => cx.emit(Output::Unask(ticket)),
        }
        Some(pending)
    }

    // Stopping.

    /// Cancels the turn, and only then answers what is pending. In Grok, the last answer in a
    /// batch starts the calls that were allowed before it.
    pub(super) fn stop(&mut self, cause: Withdrawal, cx: &mut Context) {
        let mut sessions = IndexSet::from([self.id.clone()]);
        sessions.extend(
            self.pending
                .values()
                .map(|pending| pending.request.session.clone()),
        );
        for session in sessions {
            cx.emit(Output::CancelTurn(session));
        }
        self.on_stopped(cause, cx);
    }

    /// As [`Self::stop`], but tells the agent only if anything waits.
    pub(super) fn stop_if_busy(&mut self, cx: &mut Context) {
        if self.turn.has_parked() || !self.pending.is_empty() {
            self.stop(Withdrawal::TurnCancelled, cx);
        } else {
            self.on_stopped(Withdrawal::TurnCancelled, cx);
        }
    }

    /// The agent has been told to stop.
    pub(super) fn on_stopped(&mut self, cause: Withdrawal, cx: &mut Context) {
        // Nobody prompts a stray session, so it would stay stopped for ever.
        if !self.scope.is_stray() {
            self.turn.stop();
        }
        self.calls.void_unseen();
        self.calls.revoke();
        cx.tell_sandbox(Errand::Restrain(self.id.clone()));
        for ticket in self.tickets() {
            self.withdraw(ticket, cause.clone(), cx);
        }
        for (id, kind) in self.turn.take_parked() {
            if kind == PromptKind::Turn {
                self.end_turn(cx);
            }
            cx.emit(Output::Release(id, Err(Unsent::Cancelled(cause.clone()))));
        }
    }

    pub(super) fn end_turn(&mut self, cx: &mut Context) {
        self.turn.end();
        cx.tell_sandbox(Errand::EndTurn(self.id.clone()));
        cx.emit(Output::TurnEnded(self.id.clone()));
        self.chat.end_refusals(cx);
    }

    // What the person sees.

    /// Says something in the chat: now if a turn is open, else in the next.
    pub(super) fn notify(&mut self, notice: String, cx: &mut Context) {
        if self.turn.is_open() {
            self.chat.say(notice, cx);
        } else {
            self.chat.defer(notice);
        }
    }

    /// With `is_withdrawal`, no card is made for a call that the editor has never shown.
    fn close_card(&self, pending: &Pending, note: String, is_withdrawal: bool, cx: &mut Context) {
        let change = CardChange::Close {
            description: pending.describe(0, &self.scope),
            call: Box::new(pending.call.clone()),
            note,
            keeps_agents_words: cx.flavor.is_generic()
                && pending.request.channel != Channel::EditorCall,
            is_optional: is_withdrawal && !matches!(pending.stage, Stage::Asking { .. }),
        };
        cx.emit(Output::Card(pending.card.clone(), change));
    }

    /// The reason is on the card too, but Zed and CodeCompanion do not show a failed card's text.
    fn say_refusal(&mut self, pending: &Pending, verb: &str, why: &str, cx: &mut Context) {
        // `run` prints each decision itself.
        if self.scope.phase != Phase::Open || cx.settings.unattended {
            return;
        }
        let mut line = format!("{verb} {}: {why}.", pending.label(&self.scope));
        // CodeCompanion leaves the question open, and shows no other until it is answered.
        if cx.editor == Editor::CodeCompanion && matches!(pending.stage, Stage::Asking { .. }) {
            line += " Give any answer to close its prompt; nothing will run.";
        }
        self.chat.say_refusal(line, cx);
    }
}

/// `None` if its card shows no question.
fn cleared_card(pending: &Pending, is_allowed: bool) -> Option<CardChange> {
    let Stage::Asking { question, .. } = &pending.stage else {
        return None;
    };
    let title = question.description.title.clone();
    Some(CardChange::Clear {
        title,
        content: pending.call.content.clone(),
        is_allowed,
    })
}

/// Codex takes nothing into a subagent's thread, so it is the parent that hears of its call.
fn explain(pending: &Pending, text: String, cx: &mut Context) {
    let session = pending.card.session.clone();
    cx.emit(Output::Explain(Explanation {
        session,
        call: pending.call.id.clone(),
        text,
    }));
}
