//! A question for the person: the answers on offer, and what each one means.

use super::description::Description;
use super::refusal::Unanswered;
use super::scope::{Phase, Scope};
use crate::message::{AgentQuestion, CallId, OptionKind, Request, SessionId, ToolCall, Yes};
use crate::policy::{Action, Cause, List, Mode, Reach, Ruling, Term};
use crate::text;

/// One line.
const NAME_CHARS: usize = 80;

/// Less of a rule says nothing.
const MIN_RULE_CHARS: usize = 10;

#[derive(Debug)]
pub(crate) struct Question {
    pub(crate) card: CardId,
    pub(crate) action: String,
    pub(crate) description: Description,
    pub(crate) call: ToolCall,
    pub(crate) ruling: Ruling,
    /// A sentence that says why it is asked. The agent's own questions need none.
    pub(crate) why: Option<String>,
    pub(crate) offers: Vec<Offer>,
    /// The rules that would allow the action for good.
    pub(crate) rules: Option<Vec<String>>,
    /// For how long they would count.
    pub(crate) term: Term,
    /// For a task that nobody attends: the mode in which the action would have passed.
    pub(crate) passing_mode: Option<Mode>,
}

/// Where the editor shows a request.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CardId {
    /// The session that governs it.
    pub(crate) session: SessionId,
    /// That session, or a subagent's that the editor knows.
    pub(crate) shown_in: SessionId,
    pub(crate) call: CallId,
}

#[derive(Debug)]
pub(crate) struct Offer {
    pub(crate) name: String,
    pub(crate) kind: OptionKind,
    pub(crate) meaning: Meaning,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Meaning {
    Allow(Yes),
    /// Allow, and store these rules.
    Always(List, Vec<String>),
    /// Allow, and switch to this mode.
    Switch(Yes, Mode),
    /// An answer to one of the agent's questions.
    Pick(String),
    /// With one of the agent's own options, or in whichever way it offers.
    Reject(Option<String>),
}

/// What came back from the editor.
#[derive(Debug)]
pub(crate) enum Choice {
    /// The offer at this index. An editor with no person behind it may add words for the model.
    Offer {
        index: usize,
        words: Option<String>,
    },
    Cancelled,
    Unanswered(Unanswered),
}

/// All that the offers depend on.
pub(super) struct Occasion<'a> {
    pub(super) request: &'a Request,
    pub(super) action: &'a Action,
    pub(super) ruling: &'a Ruling,
    /// The list that `rules` belong in.
    pub(super) list: List,
    pub(super) rules: Option<&'a [String]>,
    /// The one of the agent's own questions that is next, if it has any.
    pub(super) agents_question: Option<&'a AgentQuestion>,
    pub(super) scope: &'a Scope,
    /// The agent's own mode in which it asks.
    pub(super) working_mode: Option<&'a str>,
    pub(super) is_generic_agent: bool,
    /// It is a command, and there is a sandbox.
    pub(super) leaves_sandbox: bool,
    pub(super) offers_always: bool,
}

impl Question {
    /// Whether it takes more than a yes or a no.
    pub(crate) fn needs_choice(&self) -> bool {
        use Cause::{LeavesPlan, NoSingleYes, Question, Unidentified};
        matches!(
            self.ruling.cause,
            LeavesPlan | Question | Unidentified | NoSingleYes
        )
    }
}

impl Offer {
    fn new(kind: OptionKind, name: &str, meaning: Meaning) -> Self {
        Self {
            name: text::one_line(name).into_owned(),
            kind,
            meaning,
        }
    }

    /// Long rules are cut, the longest first, so that the start of each shows.
    fn always(list: List, before: &str, rules: &[String], after: &str) -> Self {
        let name = |chars: usize| {
            let shown: Vec<_> = rules
                .iter()
                .map(|rule| text::clip(&text::one_line(rule), chars).into_owned())
                .collect();
            format!("{before}{}{after}", shown.join(", "))
        };
        let fitting = (MIN_RULE_CHARS..=NAME_CHARS)
            .rev()
            .map(name)
            .find(|name| name.chars().count() <= NAME_CHARS);
        let name = fitting.unwrap_or_else(|| {
            format!("{before}these {} steps and their like{after}", rules.len())
        });
        Self::new(
            OptionKind::Always,
            &name,
            Meaning::Always(list, rules.to_vec()),
        )
    }

    fn reject(name: &str) -> Self {
        Self::new(OptionKind::Reject, name, Meaning::Reject(None))
    }
}

impl Occasion<'_> {
    pub(super) fn why(&self) -> Option<String> {
        match self.ruling.cause {
            Cause::Question => None,
            Cause::Edits => Some(format!(
                "acp-gate asks before any edit in {} mode.",
                Mode::Default
            )),
            _ => {
                let why = self
                    .ruling
                    .in_plain_words(self.action, &self.scope.workspace);
                let outside = if self.leaves_sandbox {
                    " If you allow it, it runs outside the sandbox."
                } else {
                    ""
                };
                Some(format!("acp-gate asks because {why}.{outside}"))
            }
        }
    }

    pub(super) fn offers(&self) -> Vec<Offer> {
        let can_allow = self.request.can_allow;
        // Outside plan, a generic agent with no plain yes is left to its own options.
        let leaves_plan = *self.action == Action::LeavePlan
            && (self.scope.mode() == Mode::Plan || can_allow || !self.is_generic_agent);
        let mut offers = match self.agents_question {
            Some(question) => answers_to(question),
            None if leaves_plan => self.ways_out_of_plan(),
            None if can_allow => self.ways_to_allow(),
            None => agents_own_offers(self.request),
        };
        // The agent's own "always" would be an allow rule too.
        if self.scope.project.managed_rules_only.is_some() {
            offers.retain(|offer| {
                offer.kind != OptionKind::Always || matches!(offer.meaning, Meaning::Switch(..))
            });
        }
        if !self.offers_always {
            offers.retain(|offer| offer.kind != OptionKind::Always);
        }
        offers
    }

    /// Whether an answer may change the session's mode or its rules.
    fn may_outlast_call(&self) -> bool {
        self.scope.phase == Phase::Open && !self.scope.settings.unattended
    }

    fn ways_to_allow(&self) -> Vec<Offer> {
        let cause = &self.ruling.cause;
        // Toad shows a diff with nothing but the options.
        let name = match (self.action, cause) {
            (Action::Edit(_), Cause::Protected(_) | Cause::GateFiles) => {
                "Allow protected file once"
            }
            (
                Action::Edit(_),
                Cause::Reaches(Reach::Outside(_)) | Cause::Unreviewed(Reach::Outside(_)),
            ) => "Allow outside workspace once",
            _ => "Allow once",
        };
        let mut offers = vec![Offer::new(
            OptionKind::Once,
            name,
            Meaning::Allow(Yes::Once),
        )];
        let list = self.list;
        let place = if list == List::Unconfined {
            " outside the sandbox"
        } else {
            ""
        };
        if let Some(rules) = self.rules.filter(|_| self.scope.settings.has_terminal) {
            offers.push(Offer::always(
                list,
                "Allow ",
                rules,
                &format!("{place} for the rest of this run"),
            ));
        } else if self.may_outlast_call() {
            let can_accept_edits = self.scope.mode() < Mode::AcceptEdits
                && self.scope.admit(Mode::AcceptEdits).is_ok();
            if *cause == Cause::Edits && can_accept_edits {
                let name = "Allow, and switch to accept-edits";
                let meaning = Meaning::Switch(Yes::Once, Mode::AcceptEdits);
                offers.push(Offer::new(OptionKind::Always, name, meaning));
            } else if let Some(rules) = self.rules {
                offers.push(Offer::always(list, "Always allow ", rules, place));
            }
        }
        offers.push(Offer::reject("Reject"));
        offers
    }

    fn ways_out_of_plan(&self) -> Vec<Offer> {
        // The agent's own options are modes of its own. It is only ever put in the one that asks.
        let mut modes = self.working_mode.into_iter().chain(["default"]);
        let yes = match modes.find(|id| self.request.offers(id)) {
            Some(id) => Some(Yes::Option(id.to_owned())),
            None => self.request.can_allow.then_some(Yes::Once),
        };
        let mut offers = Vec::new();
        match yes {
            Some(yes) if self.scope.mode() > Mode::Plan => {
                offers.push(Offer::new(OptionKind::Once, "Go on", Meaning::Allow(yes)));
            }
            Some(yes) if self.may_outlast_call() => {
                for (kind, mode) in [
                    (OptionKind::Once, Mode::Default),
                    (OptionKind::Always, Mode::AcceptEdits),
                ] {
                    if self.scope.admit(mode).is_ok() {
                        let name = format!("Leave plan for {mode}");
                        offers.push(Offer::new(kind, &name, Meaning::Switch(yes.clone(), mode)));
                    }
                }
            }
            _ => {}
        }
        offers.push(Offer::reject("Keep planning"));
        offers
    }
}

fn answers_to(question: &AgentQuestion) -> Vec<Offer> {
    let pick =
        |answer: &String| Offer::new(OptionKind::Once, answer, Meaning::Pick(answer.clone()));
    question
        .answers
        .iter()
        .map(pick)
        .chain([Offer::reject("Do not answer")])
        .collect()
}

/// There is no plain "yes, once", so the person chooses among the agent's own answers.
fn agents_own_offers(request: &Request) -> Vec<Offer> {
    let has_once = request
        .options
        .iter()
        .any(|option| option.kind == Some(OptionKind::Once));
    let mut offers = Vec::new();
    for option in &request.options {
        let Some(kind) = option.kind else { continue };
        let meaning = match kind {
            OptionKind::Always if has_once => continue,
            OptionKind::Once | OptionKind::Always => Meaning::Allow(Yes::Option(option.id.clone())),
            OptionKind::Reject => Meaning::Reject(Some(option.id.clone())),
        };
        offers.push(Offer::new(
            kind,
            &text::clip(&option.name, NAME_CHARS - 1),
            meaning,
        ));
    }
    if offers.iter().all(|offer| offer.kind != OptionKind::Reject) {
        offers.push(Offer::reject("Reject"));
    }
    offers
}
