//! One pending request, from its judgement to its [`Conclusion`].
//!
//! ```text
//! Waiting ── table ──▶ allowed, or denied
//!    │          ├────▶ Checking ──▶ allowed
//!    │          │          ▼
//!    │          └────▶  Asking ───▶ approved, or rejected
//!    └── in any stage the session may withdraw it
//! ```

use std::rc::Rc;
use std::time::Duration;

use super::calls::PermitInUse;
use super::chat::Chat;
use super::context::{Advice, Context};
use super::decision::{Decider, Decision};
use super::description::{self, Description};
use super::evidence::evidence;
use super::leeway::Leeway;
use super::output::Output;
use super::question::{CardId, Choice, Meaning, Occasion, Question};
use super::refusal::{Objection, Unanswered};
use super::scope::Scope;
use super::settings::Layer;
use super::steering::Steering;
use super::wishes::Wishes;
use crate::flavor::{Disposition, Involvement};
use crate::message::{CallId, CallPatch, Channel, Editor, Level, Request, Ticket, ToolCall, Yes};
use crate::policy::{
    Action, Analysis, Boundary, Case, Cause, Evidence, Footprint, Mode, NoEvidence, NoReview,
    Opinion, Reviewer, Row, Ruling, Sandboxing, Term, Verdict, boundary, decide, list_for,
    lowest_mode_to_pass, quote_opinion, rules_to_allow,
};

/// How long an update that races with its request may take.
const DETAILS_WAIT: Duration = Duration::from_secs(2);

/// How many actions in yolo the checker is looking at, at most.
const MAX_ADVICE: usize = 8;

pub(super) struct Pending {
    pub(super) ticket: Ticket,
    pub(super) request: Request,
    pub(super) card: CardId,
    /// Its own copy, since the call may end, or its id be used again, while it is pending.
    pub(super) call: ToolCall,
    pub(super) analysis: Analysis,
    /// What the request before this one was given, if it was about the same call.
    pub(super) earlier: Option<PermitInUse>,
    /// A switch upwards never approves what was already waiting.
    pub(super) arrived_in: Mode,
    /// How the agent will treat the call if it is let go on.
    pub(super) level: Level,
    /// For the log alone.
    pub(super) row: Row,
    pub(super) stage: Stage,
}

pub(super) enum Stage {
    /// Not judged yet: the agent is being steered, or has not said all of the call.
    Waiting(Details),
    Checking(Box<Evidence>),
    /// `answers` are those to the agent's earlier questions in the same request.
    Asking {
        question: Rc<Question>,
        answers: Vec<String>,
    },
}

/// The wait for the rest of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Details {
    NotAwaited,
    Awaited,
    Overdue,
}

/// How a request ends. Its session carries that out.
#[derive(Debug, PartialEq)]
pub(super) enum Conclusion {
    /// With no question to the person.
    Allowed {
        by: Decider,
        yes: Yes,
    },
    Approved(Approval),
    Refused(Objection),
    /// The editor failed to ask, and the agent is to get the editor's error.
    EditorFailed {
        why: String,
    },
    /// The person dismissed the question, which stops the turn.
    Dismissed,
}

/// A person's yes, by an offer that may do more than allow the action.
#[derive(Debug, PartialEq)]
pub(super) struct Approval {
    pub(super) yes: Yes,
    pub(super) meaning: Meaning,
}

/// What a request sees of its session.
pub(super) struct Surroundings<'a> {
    pub(super) scope: &'a Scope,
    pub(super) steering: &'a Steering,
    pub(super) wishes: &'a mut Wishes,
    pub(super) chat: &'a mut Chat,
    pub(super) cx: &'a mut Context,
}

/// What the table says at one moment, with the paths as they were then.
struct Judgement {
    footprint: Footprint,
    ruling: Ruling,
}

impl Pending {
    pub(super) fn action(&self) -> &Action {
        self.analysis.action()
    }

    /// A second request about a call renews its pass, and must not add one.
    pub(super) fn pass_id(&self) -> CallId {
        self.earlier
            .as_ref()
            .map_or(&self.call.id, |used| &used.pass)
            .clone()
    }

    /// Judges it, unless that is done or there is still something to wait for.
    pub(super) fn advance(&mut self, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        let Stage::Waiting(details) = self.stage else {
            return None;
        };
        // The answer to a hook lets the call meet the agent's own mode, which must be right by
        // then.
        if self.request.channel == Channel::Hook && at.steering.is_busy() {
            return None;
        }
        let is_complete = self.request.action.is_some() || at.cx.flavor.is_complete(&self.call);
        if is_complete || details == Details::Overdue {
            return self.follow_table(at);
        }
        if details == Details::NotAwaited {
            self.stage = Stage::Waiting(Details::Awaited);
            at.cx.emit(Output::AwaitDetails(self.ticket, DETAILS_WAIT));
        }
        None
    }

    fn follow_table(&mut self, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        let judgement = self.judge(at);
        let ruling = &judgement.ruling;
        self.row = ruling.row();
        tracing::debug!(action = %self.action(), verdict = %ruling.verdict, "{ruling}");
        if let Some(by) = self.settled_by(ruling.verdict) {
            return Some(Conclusion::Allowed { by, yes: Yes::Once });
        }
        match ruling.verdict {
            Verdict::Deny => self.deny(ruling, at),
            Verdict::Ask => self.ask(judgement, Decider::Table, at),
            _ if !self.request.can_allow => self.ask(
                judgement.ask_because(Cause::NoSingleYes),
                Decider::Table,
                at,
            ),
            Verdict::Checker => self.review(judgement, at),
            Verdict::Allow => {
                self.log(Verdict::Allow, ruling.reason(), Decider::Table, at);
                self.seek_advice(&judgement.footprint, at);
                Some(Conclusion::Allowed {
                    by: Decider::Table,
                    yes: Yes::Once,
                })
            }
        }
    }

    /// Who has decided this very action already, if their word is enough for `verdict`.
    fn settled_by(&self, verdict: Verdict) -> Option<Decider> {
        let earlier = self.earlier.as_ref()?;
        let by = earlier.permit.by;
        let is_enough = match verdict {
            Verdict::Allow => true,
            Verdict::Checker => matches!(by, Decider::Checker | Decider::Person),
            Verdict::Ask => by == Decider::Person,
            Verdict::Deny => false,
        };
        (is_enough && self.request.can_allow && earlier.action() == self.action()).then_some(by)
    }

    fn judge(&self, at: &Surroundings<'_>) -> Judgement {
        let case = self.case(at);
        let footprint = self.analysis.footprint(&case, &*at.cx.world);
        let action = self.action();
        let ruling = if at.cx.settings.denies_all {
            Ruling::new(Verdict::Deny, action, Cause::NoTools)
        } else if at.cx.settings.unattended && *action == Action::EnterPlan {
            Ruling::new(Verdict::Deny, action, Cause::NobodyEndsPlan)
        } else if at.cx.flavor.loses_sight_in(&self.call) {
            Ruling::new(Verdict::Deny, action, Cause::OutOfSight)
        } else {
            decide(&footprint, &case)
        };
        let judgement = Judgement { footprint, ruling };
        if self.request.is_escalation
            && matches!(action, Action::Run { .. })
            && judgement.ruling.verdict <= Verdict::Checker
            && case.mode > Mode::Plan
            && boundary(&judgement.footprint, &case) == Boundary::Workspace
        {
            return judgement.ask_because(Cause::LeavesSandbox);
        }
        judgement
    }

    /// How far its command may reach, if `by` allows it.
    pub(super) fn reach(&self, by: Decider, scope: &Scope, cx: &Context) -> Leeway {
        let case = self.case_in(scope);
        Leeway::of(&self.analysis, &case, by, cx)
    }

    pub(super) fn case_in<'s>(&self, scope: &'s Scope) -> Case<'s> {
        let case = if self.request.meets_shim() {
            scope.case_in_sandbox(self.action(), self.call.is_delegated)
        } else {
            scope.case(self.call.is_delegated)
        };
        Case {
            mode: case.mode.min(self.arrived_in),
            ..case
        }
    }

    fn case<'s>(&self, at: &Surroundings<'s>) -> Case<'s> {
        let has_hook = at.cx.settings.without != Some(Layer::DispositionHook);
        let is_held = has_hook && self.disposition(at) == Disposition::Held;
        Case {
            is_held,
            ..self.case_in(at.scope)
        }
    }

    /// What the request has to do with the agent's own classifier.
    fn disposition(&self, at: &Surroundings<'_>) -> Disposition {
        let Some(classifier) = &at.cx.classifier else {
            return Disposition::Ordinary;
        };
        let involvement = match &self.earlier {
            Some(earlier) if earlier.permit.by == Decider::Classifier => Involvement::Handed,
            _ if at.scope.wants_classifier() => Involvement::Watching,
            _ => Involvement::None,
        };
        classifier.disposition(self.request.channel, self.level, involvement)
    }

    fn deny(&mut self, ruling: &Ruling, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        self.row = ruling.row();
        self.log(Verdict::Deny, ruling.reason(), Decider::Table, at);
        let why = ruling.in_plain_words(self.action(), &at.scope.workspace);
        Some(Conclusion::Refused(Objection::Denied {
            why,
            way_out: ruling.way_out(),
            advice: ruling.advice(),
        }))
    }

    // The person.

    fn ask(
        &mut self,
        judgement: Judgement,
        by: Decider,
        at: &mut Surroundings<'_>,
    ) -> Option<Conclusion> {
        if matches!(self.stage, Stage::Checking(_)) {
            at.cx.emit(Output::DropCheck(self.ticket));
        }
        self.row = judgement.ruling.row();
        self.log(Verdict::Ask, judgement.ruling.reason(), by, at);
        self.show_question(judgement, Vec::new(), at);
        None
    }

    fn show_question(
        &mut self,
        judgement: Judgement,
        answers: Vec<String>,
        at: &mut Surroundings<'_>,
    ) {
        let Judgement { footprint, ruling } = judgement;
        let case = self.case(at);
        let settings = &at.scope.settings;
        let term = if settings.unattended {
            Term::OneRun
        } else {
            Term::ForGood
        };
        let rules = rules_to_allow(&footprint, &case, term)
            .filter(|_| at.scope.project.managed_rules_only.is_none());
        let occasion = Occasion {
            request: &self.request,
            action: self.action(),
            ruling: &ruling,
            list: list_for(&footprint, &case),
            rules: rules.as_deref(),
            agents_question: self.request.questions.get(answers.len()),
            scope: at.scope,
            working_mode: at.steering.working_mode(),
            is_generic_agent: at.cx.flavor.is_generic(),
            leaves_sandbox: case.sandbox != Sandboxing::Off
                && matches!(self.action(), Action::Run { .. }),
            // After one "always", avante gives that answer to every later request, unseen.
            offers_always: !settings.no_always && at.cx.editor != Editor::Avante,
        };
        let question = Rc::new(Question {
            card: self.card.clone(),
            action: self.action().to_string(),
            description: self.describe(answers.len(), at.scope),
            call: self.call.clone(),
            why: occasion.why(),
            offers: occasion.offers(),
            passing_mode: if settings.unattended {
                lowest_mode_to_pass(&footprint, &case)
            } else {
                None
            },
            ruling,
            rules,
            term,
        });
        at.chat.end_refusals(at.cx);
        at.cx.emit(Output::Ask(self.ticket, question.clone()));
        self.stage = Stage::Asking { question, answers };
    }

    pub(super) fn on_choice(
        &mut self,
        choice: Choice,
        at: &mut Surroundings<'_>,
    ) -> Option<Conclusion> {
        let Stage::Asking { question, answers } = &self.stage else {
            return None;
        };
        let (meaning, words) = match choice {
            Choice::Offer { index, words } => (question.offers.get(index)?.meaning.clone(), words),
            Choice::Cancelled => return Some(Conclusion::Dismissed),
            Choice::Unanswered(why) => return Some(self.on_unanswered(&why, at)),
        };
        let mut answers = answers.clone();
        let yes = match &meaning {
            Meaning::Reject(option) => {
                let objection = self.on_rejected(question, option.clone(), words, at);
                return Some(Conclusion::Refused(objection));
            }
            Meaning::Allow(yes) | Meaning::Switch(yes, _) => yes.clone(),
            Meaning::Always(..) => Yes::Once,
            Meaning::Pick(answer) => {
                answers.push(answer.clone());
                Yes::Answers(answers.clone())
            }
        };
        // A rule may have been added, or a symlink turned, while the person thought.
        let judgement = self.judge(at);
        if judgement.ruling.verdict == Verdict::Deny {
            return self.deny(&judgement.ruling, at);
        }
        if self.has_changed_since_asked(at.scope) {
            return self.ask(
                judgement.ask_because(Cause::ChangedWhileAsked),
                Decider::Table,
                at,
            );
        }
        if matches!(meaning, Meaning::Pick(_)) && answers.len() < self.request.questions.len() {
            self.show_question(judgement, answers, at);
            return None;
        }
        self.log(
            Verdict::Allow,
            "the person approved it".into(),
            Decider::Person,
            at,
        );
        Some(Conclusion::Approved(Approval { yes, meaning }))
    }

    /// Only an editor with nobody behind it has `words` of its own.
    fn on_rejected(
        &self,
        question: &Question,
        option: Option<String>,
        words: Option<String>,
        at: &mut Surroundings<'_>,
    ) -> Objection {
        let (reason, by) = if words.is_some() || !at.scope.settings.has_person() {
            ("nobody was there to approve it", Decider::Unattended)
        } else {
            ("the person rejected it", Decider::Person)
        };
        self.log(Verdict::Deny, reason.into(), by, at);
        let message = question.ruling.message().filter(|_| option.is_none());
        let of_rule = message.map(|message| {
            format!("The user rejected this action. The rule that asked about it says {message}.")
        });
        words
            .or(of_rule)
            .map_or(Objection::Rejected { option }, Objection::RejectedWith)
    }

    /// A yes is to what the person saw. They see no update while they are being asked.
    fn has_changed_since_asked(&self, scope: &Scope) -> bool {
        let Stage::Asking { question, answers } = &self.stage else {
            return false;
        };
        self.request.channel == Channel::Permission
            && question.description != self.describe(answers.len(), scope)
    }

    fn on_unanswered(&self, cause: &Unanswered, at: &mut Surroundings<'_>) -> Conclusion {
        let why = cause.to_string();
        self.log(Verdict::Deny, why.clone(), Decider::Gate, at);
        // A generic agent may make sense of the error. The built-in ones run the tool or hang.
        if matches!(cause, Unanswered::EditorError(_))
            && at.cx.flavor.is_generic()
            && self.request.channel == Channel::Permission
        {
            return Conclusion::EditorFailed { why };
        }
        Conclusion::Refused(Objection::Denied {
            why,
            way_out: None,
            advice: None,
        })
    }

    // The checker. Every failure of it is a question for the person.

    fn review(&mut self, judgement: Judgement, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        let why_not = match at.cx.settings.admission.reviewer {
            Reviewer::Native => match self.disposition(at) {
                Disposition::WillReview if at.scope.wants_classifier() => {
                    self.log(
                        Verdict::Checker,
                        judgement.ruling.reason(),
                        Decider::Classifier,
                        at,
                    );
                    return Some(Conclusion::Allowed {
                        by: Decider::Classifier,
                        yes: Yes::Once,
                    });
                }
                Disposition::WillReview | Disposition::Off => NoReview::ClassifierIsOff,
                Disposition::Ordinary | Disposition::Held => NoReview::ClassifierIsBlind,
            },
            Reviewer::Model => match self.evidence(at) {
                Ok(evidence) => {
                    if let Some(opinion) = at.wishes.verdict_on(&evidence) {
                        return self.follow_opinion(judgement, &opinion, at);
                    }
                    self.stage = Stage::Checking(Box::new(evidence.clone()));
                    at.cx.emit(Output::Check(self.ticket, Box::new(evidence)));
                    return None;
                }
                Err(why) => why.into(),
            },
            Reviewer::Missing | Reviewer::Off | Reviewer::Advisory => NoReview::NoChecker,
        };
        let ruling = judgement.ruling.unchecked(why_not);
        self.ask(
            Judgement {
                ruling,
                ..judgement
            },
            Decider::Table,
            at,
        )
    }

    pub(super) fn on_opinion(
        &mut self,
        opinion: &Opinion,
        at: &mut Surroundings<'_>,
    ) -> Option<Conclusion> {
        let Stage::Checking(evidence) = &self.stage else {
            return None;
        };
        at.wishes.keep_verdict((**evidence).clone(), opinion);
        self.stage = Stage::Waiting(Details::Overdue);
        // The disk or the rules may have changed while the checker thought.
        self.follow_opinion(self.judge(at), opinion, at)
    }

    fn follow_opinion(
        &mut self,
        judgement: Judgement,
        opinion: &Opinion,
        at: &mut Surroundings<'_>,
    ) -> Option<Conclusion> {
        let cause = match (judgement.ruling.verdict, opinion) {
            (Verdict::Deny, _) => return self.deny(&judgement.ruling, at),
            (Verdict::Ask, _) => return self.ask(judgement, Decider::Table, at),
            (_, Opinion::Allow(reason)) => {
                self.log(Verdict::Allow, quote_opinion(reason), Decider::Checker, at);
                return Some(Conclusion::Allowed {
                    by: Decider::Checker,
                    yes: Yes::Once,
                });
            }
            (_, Opinion::Ask(reason)) => Cause::HeldByChecker(reason.clone()),
            (_, Opinion::Failed(why)) => Cause::NoVerdict(why.clone()),
        };
        self.ask(judgement.ask_because(cause), Decider::Checker, at)
    }

    /// In yolo the checker hears of what auto would not have run by itself. Nothing waits for it.
    fn seek_advice(&self, footprint: &Footprint, at: &mut Surroundings<'_>) {
        let case = self.case(at);
        if case.mode == Mode::Yolo
            && matches!(case.reviewer, Reviewer::Model | Reviewer::Advisory)
            && at.cx.advice.len() < MAX_ADVICE
            && decide(
                footprint,
                &Case {
                    mode: Mode::Auto,
                    ..case
                },
            )
            .verdict
                != Verdict::Allow
            && let Ok(evidence) = self.evidence(at)
        {
            let decision = self.decision(Verdict::Ask, String::new(), Decider::Advice, at.scope);
            at.cx.advice.insert(
                self.ticket,
                Advice {
                    decision,
                    label: self.label(at.scope),
                },
            );
            at.cx.emit(Output::Check(self.ticket, Box::new(evidence)));
        }
    }

    fn evidence(&self, at: &Surroundings<'_>) -> Result<Evidence, NoEvidence> {
        if at.cx.flavor.is_generic() && matches!(self.action(), Action::Tool { .. }) {
            return Err(NoEvidence::UnreadTool);
        }
        let found = evidence(
            self.action(),
            &self.call,
            &at.scope.workspace,
            &*at.cx.world,
        )?;
        let prompts = at.wishes.all().ok_or(NoEvidence::LongPrompt)?;
        Ok(Evidence {
            prompts,
            mode: at.scope.mode(),
            ..found
        })
    }

    // What can change while it is pending.

    /// An update has said more about its call.
    pub(super) fn on_update(
        &mut self,
        patch: &CallPatch,
        at: &mut Surroundings<'_>,
    ) -> Option<Conclusion> {
        self.call.merge(patch);
        at.cx
            .flavor
            .add_diffs(&mut self.call, |path| at.scope.workspace.absolute(path));
        if matches!(self.stage, Stage::Waiting(_)) {
            self.read_call_again(at.cx);
            return self.advance(at);
        }
        // After a hook, Grok's updates may show the input as it was before another hook rewrote it.
        if self.request.channel != Channel::Permission || !self.read_call_again(at.cx) {
            return None;
        }
        let judgement = self.judge(at);
        match (judgement.ruling.verdict, &self.stage) {
            (Verdict::Deny, _) => self.deny(&judgement.ruling, at),
            (_, Stage::Checking(_)) => self.ask(
                judgement.ask_because(Cause::ChangedUnderReview),
                Decider::Table,
                at,
            ),
            _ => None,
        }
    }

    /// Returns whether the action has changed.
    fn read_call_again(&mut self, cx: &Context) -> bool {
        if self.request.action.is_some() {
            return false;
        }
        let action = cx.flavor.read(&self.call);
        let tool_use = cx.flavor.tool_use(&self.call);
        let has_changed =
            action != *self.action() || tool_use.browsing != self.analysis.tool_use().browsing;
        if action != *self.action() {
            self.analysis = Analysis::new(action);
        }
        self.analysis = self.analysis.by(tool_use);
        has_changed
    }

    pub(super) fn on_details_overdue(&mut self, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        let Stage::Waiting(details) = &mut self.stage else {
            return None;
        };
        *details = Details::Overdue;
        self.advance(at)
    }

    /// The mode or the rules have become stricter. This may deny or ask, and never allows.
    pub(super) fn reconsider(&mut self, at: &mut Surroundings<'_>) -> Option<Conclusion> {
        let judgement = self.judge(at);
        match (&self.stage, judgement.ruling.verdict) {
            (Stage::Checking(_) | Stage::Asking { .. }, Verdict::Deny) => {
                self.deny(&judgement.ruling, at)
            }
            (Stage::Checking(_), Verdict::Ask) => self.ask(judgement, Decider::Table, at),
            _ => None,
        }
    }

    // Its words.

    /// Of a request with several questions, the one after those that are `answered`.
    pub(super) fn describe(&self, answered: usize, scope: &Scope) -> Description {
        match self.request.questions.get(answered) {
            Some(question) => Description::of(
                &Action::Question(question.text.clone()),
                &self.call,
                &scope.workspace,
            ),
            None => Description::of(self.action(), &self.call, &scope.workspace),
        }
    }

    pub(super) fn label(&self, scope: &Scope) -> String {
        description::label(self.action(), &scope.workspace)
    }

    pub(super) fn decision(
        &self,
        verdict: Verdict,
        reason: String,
        by: Decider,
        scope: &Scope,
    ) -> Decision {
        Decision {
            session: self.card.session.clone(),
            call: self.call.id.clone(),
            mode: scope.mode_for(self.call.is_delegated),
            action: self.action().to_string(),
            verdict,
            row: self.row,
            reason,
            by,
            workspace: scope.folder(),
            boundary: (!scope.settings.sandbox.is_off()).then_some(Boundary::None),
        }
    }

    fn log(&self, verdict: Verdict, reason: String, by: Decider, at: &mut Surroundings<'_>) {
        let mut decision = self.decision(verdict, reason, by, at.scope);
        if let Some(boundary) = decision
            .boundary
            .as_mut()
            .filter(|_| verdict == Verdict::Allow)
        {
            *boundary = self.reach(by, at.scope, at.cx).in_gates_sandbox();
        }
        at.cx.emit(Output::Decided(decision));
    }
}

impl Judgement {
    fn ask_because(self, cause: Cause) -> Self {
        Self {
            ruling: Ruling::new(Verdict::Ask, self.footprint.action(), cause),
            ..self
        }
    }
}
