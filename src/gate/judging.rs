//! Puts each request of the agent's to the table, once, and acts on the verdict.

use std::time::Duration;

use serde_json::Value;

use super::calls::Standing;
use super::held::{Held, Stage, Wait};
use super::refusing::CANCELLED;
use super::{Decider, Effect, Gate, Layer, OWN_CARD, Ticket, Timer};
use crate::flavor::{Answer, Disposition, Form, Involvement, Level, Request};
use crate::policy::{Action, Case, Cause, Mode, Reviewer, Ruling, Verdict};
use crate::wire::Id;

/// How long an update that races with its request may take.
const DETAILS_WAIT: Duration = Duration::from_secs(2);

impl Gate {
    pub(super) fn hold(&mut self, id: &Id, request: Request, frame: Option<String>) {
        let (ticket, root) = (Ticket(self.next_serial()), self.root_of(&request.session));
        let own_card = format!("{OWN_CARD}{}", ticket.0);
        let call_id = request.call["toolCallId"]
            .as_str()
            .filter(|id| !id.is_empty());
        let call_id = call_id.map_or_else(|| own_card.clone(), str::to_owned);
        let child = self.children.get(&request.session);
        let (in_child, folder) = (
            child.is_some(),
            request.folder.clone().or_else(|| child?.cwd.clone()),
        );
        let level = self.flavor.observe(&root, &request);

        let session = self.sessions.entry(root.clone()).or_default();
        let (is_stopped, call) = (
            session.stopped || self.gone.is_some(),
            session.calls.entry(&call_id),
        );
        call.tool.merge(&request.call);
        call.tool.folder = folder.or(call.tool.folder.take());
        call.is_delegated |= in_child || self.flavor.is_delegated(&call.tool);
        let (is_delegated, before) = (
            call.is_delegated,
            std::mem::replace(&mut call.standing, Standing::Waiting),
        );
        let is_dead =
            is_stopped || (matches!(before, Standing::Void) && self.profile.rejection_voids_batch);
        let (deadline, is_hook) = (request.deadline, request.form == Form::Hook);
        // Codex asks about input to a terminal under the id of the command that is running in it.
        let is_card_in_use = matches!(&before, Standing::Passed(pass) if !pass.awaits_sequel)
            || self
                .held
                .values()
                .any(|other| other.root == root && other.card == call_id);
        let held = Held {
            tool: call.tool.clone(),
            card: if is_card_in_use {
                own_card
            } else {
                call_id.clone()
            },
            id: id.clone(),
            action: request
                .action
                .clone()
                .unwrap_or_else(|| self.flavor.read(&call.tool)),
            arrived_in: self.mode_in(&root, is_delegated),
            is_classifying: level == Level::Classifying,
            prelude: match before {
                Standing::Passed(pass) if pass.awaits_sequel => Some(pass),
                _ => None,
            },
            row: crate::policy::Row::NONE,
            stage: Stage::Parked {
                wait: Wait::NotBegun,
            },
            root: root.clone(),
            call: call_id,
            request,
            frame,
            is_delegated,
        };
        self.held.insert(ticket, held);

        if is_dead {
            // The agent may have woken up by itself since, and a denial would start the rest of its batch.
            return match (is_hook, is_stopped) {
                (true, _) => self.stop(&root),
                (false, true) => self.withdraw(ticket, CANCELLED),
                (false, false) => self.withdraw_with_batch(ticket),
            };
        }
        if level == Level::Bypassing {
            self.tell(
                &root,
                "The agent had switched itself to approving everything, and was put back.",
            );
        }
        if level != Level::Asking {
            self.steer();
        }
        self.advance(ticket);
        if let Some(deadline) = deadline.filter(|_| self.held.contains_key(&ticket)) {
            self.effects
                .push(Effect::Wake(Timer::Deadline(ticket), deadline));
        }
    }

    pub(super) fn release_requests(&mut self, root: &str) {
        self.held_in(root)
            .into_iter()
            .for_each(|ticket| self.advance(ticket));
    }

    /// An update has said more about a call, perhaps after its request was judged.
    pub(super) fn on_described(&mut self, root: &str, call: &str, update: &Value) {
        for ticket in self.held_in(root) {
            let Some(held) = self.held.get_mut(&ticket).filter(|held| held.call == call) else {
                continue;
            };
            held.tool.merge(update);
            // A hook's input is final; the updates after it may show what it was before another hook rewrote it.
            let is_open_to_news =
                held.request.form == Form::Permission && held.request.action.is_none();
            let news = is_open_to_news
                .then(|| self.flavor.read(&held.tool))
                .filter(|action| *action != held.action);
            match (&held.stage, news) {
                (Stage::Parked { .. }, _) => self.advance(ticket),
                (_, None) => {}
                (stage, Some(action)) => {
                    let was_checking = matches!(stage, Stage::Checking);
                    let changed = Ruling::new(Verdict::Ask, &action, Cause::ChangedUnderReview);
                    held.action = action;
                    let Some(ruling) = self.rule_on(ticket) else {
                        continue;
                    };
                    if ruling.verdict == Verdict::Deny {
                        self.deny(ticket, &ruling);
                    } else if was_checking {
                        self.effects.push(Effect::DropCheck(ticket));
                        self.ask(ticket, &changed);
                    }
                }
            }
        }
    }

    pub(super) fn on_details_overdue(&mut self, ticket: Ticket) {
        if let Some(Held {
            stage: Stage::Parked { wait },
            ..
        }) = self.held.get_mut(&ticket)
        {
            *wait = Wait::Over;
            self.advance(ticket);
        }
    }

    /// Judges a parked request, unless there is still something to wait for.
    fn advance(&mut self, ticket: Ticket) {
        let Some(held) = self.held.get_mut(&ticket) else {
            return;
        };
        let (Stage::Parked { wait }, Some(session)) =
            (&mut held.stage, self.sessions.get_mut(&held.root))
        else {
            return;
        };
        if held.request.form == Form::Hook && session.steering.is_busy {
            return;
        }
        if held.request.action.is_none() {
            let tool = &held.tool;
            if *wait != Wait::Over && !self.flavor.is_complete(tool) {
                if std::mem::replace(wait, Wait::Running) == Wait::NotBegun {
                    self.effects
                        .push(Effect::Wake(Timer::Details(ticket), DETAILS_WAIT));
                }
                return;
            }
            held.action = self.flavor.read(tool);
        }
        self.judge(ticket);
    }

    fn judge(&mut self, ticket: Ticket) {
        let Some(ruling) = self.rule_on(ticket) else {
            return;
        };
        let Some(held) = self.held.get_mut(&ticket) else {
            return;
        };
        held.row = ruling.row();
        let held = &self.held[&ticket];
        let settled_by = held
            .prelude
            .as_ref()
            .filter(|pass| pass.action == held.action)
            .map(|pass| pass.by);
        let _span =
            tracing::debug_span!("decision", action = %held.action, verdict = %ruling.verdict)
                .entered();
        tracing::debug!("{ruling}");
        match (ruling.verdict, settled_by) {
            (Verdict::Deny, _) => self.deny(ticket, &ruling),
            _ if !self.can_allow(held) && ruling.verdict != Verdict::Ask => {
                self.ask(
                    ticket,
                    &Ruling::new(Verdict::Ask, &held.action, Cause::NoSingleYes),
                );
            }
            (_, Some(by @ Decider::Person))
            | (Verdict::Checker, Some(by @ Decider::Checker))
            | (Verdict::Allow, Some(by))
                if self.can_allow(held) =>
            {
                self.let_through(ticket, &Answer::Allow, by);
            }
            (Verdict::Allow, _) => {
                self.log(ticket, Verdict::Allow, &ruling.reason(), Decider::Table);
                self.seek_advice(ticket);
                self.let_through(ticket, &Answer::Allow, Decider::Table);
            }
            (Verdict::Checker, _) => self.review(ticket, ruling),
            (Verdict::Ask, _) => self.ask(ticket, &ruling),
        }
    }

    /// After a switch downwards: a waiting request may now be denied, or be a question for a person.
    pub(super) fn rejudge(&mut self, ticket: Ticket) {
        let Some(ruling) = self.rule_on(ticket) else {
            return;
        };
        match (&self.held[&ticket].stage, ruling.verdict) {
            (Stage::Checking | Stage::Asking { .. }, Verdict::Deny) => self.deny(ticket, &ruling),
            (Stage::Checking, Verdict::Ask) => {
                self.effects.push(Effect::DropCheck(ticket));
                self.ask(ticket, &ruling);
            }
            _ => {}
        }
    }

    /// What the table says about a held request at this moment.
    pub(super) fn rule_on(&self, ticket: Ticket) -> Option<Ruling> {
        let held = self.held.get(&ticket)?;
        let refusal = |cause| Some(Ruling::new(Verdict::Deny, &held.action, cause));
        if self.settings.denies_all {
            return refusal(Cause::NoTools);
        }
        if self.settings.unattended && held.action == Action::EnterPlan {
            return refusal(Cause::NobodyEndsPlan);
        }
        Some(self.decide(&held.action, &self.case_of(held)?))
    }

    pub(super) fn case_of(&self, held: &Held) -> Option<Case<'_>> {
        let session = self.sessions.get(&held.root)?;
        let involvement = match held.prelude.as_ref().map(|pass| pass.by) {
            Some(Decider::Classifier) => Involvement::Handed,
            _ if session.mode == Mode::Auto
                && self.settings.admission.reviewer == Reviewer::Native =>
            {
                Involvement::Watching
            }
            _ => Involvement::None,
        };
        let has_hook = self.settings.without != Some(Layer::DispositionHook);
        let is_held =
            has_hook && self.flavor.disposition(&held.request, involvement) == Disposition::Held;
        let mode = self
            .mode_in(&held.root, held.is_delegated)
            .min(held.arrived_in);
        Some(Case {
            is_held,
            ..self.case(session, mode)
        })
    }
}
