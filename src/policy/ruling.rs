//! A verdict with its cause, and the two ways to say it: exactly for the log, and plainly for a
//! person.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Action, Boundary, List, NoReview, Rule, Workspace};
use crate::text::{self, code};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Allow,
    Checker,
    Ask,
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Checker => "checker",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A row of the manual's table. Logs and transcripts hold its number, which therefore never
/// changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Row(u8);

impl Row {
    /// The request ended before the table was asked.
    pub(crate) const NONE: Self = Self(0);
    const DENY_RULE: Self = Self(1);
    const QUESTION: Self = Self(2);
    const PLAN: Self = Self(3);
    const ASK_RULE: Self = Self(4);
    pub(crate) const CLASSIFIER: Self = Self(5);
    const DOUBT: Self = Self(6);
    const PROTECTED: Self = Self(7);
    const ALLOW_RULE: Self = Self(8);
    const READS: Self = Self(9);
    const EDITS: Self = Self(10);
    const THE_REST: Self = Self(11);
    const CONFINED: Self = Self(12);

    /// Whether it asks whatever the rules are.
    pub(crate) fn is_for_person(self) -> bool {
        self == Self::QUESTION
    }

    /// Whether a question that `recorded` asked may be this row's today. Old recordings have some
    /// questions of rows 4, 6 and 7 under a later row.
    pub(crate) fn may_take_over_from(self, recorded: Self) -> bool {
        [Self::ASK_RULE, Self::DOUBT, Self::PROTECTED].contains(&self) && self < recorded
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub(crate) struct Ruling {
    pub(crate) verdict: Verdict,
    /// The part of the action that caused it, or the whole action.
    part: String,
    pub(crate) cause: Cause,
    /// What keeps the part from passing, where the cause alone would puzzle.
    hindrance: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    Matches(Rule),
    Meets(Box<Encounter>),
    /// The agent serves as a checker.
    NoTools,
    NobodyEndsPlan,
    OutOfSight,

    LeavesPlan,
    Question,
    Unidentified,
    NoSingleYes,

    ChangesInPlan,
    /// With the `read_only` rule that would vouch for it.
    UnprovedInPlan(Option<String>),

    HeldByClassifier,
    /// What the shell analysis says of it, as in "holds a substitution".
    Doubt(&'static str),
    MayMatch(Rule),
    /// A word that may be this path.
    MayTouch(PathBuf, Rule),
    /// A path that cannot be located.
    MayBe(PathBuf, Rule),
    TooManyFiles(Rule),
    /// The root, the home folder, a workspace or a folder above one.
    Removes(PathBuf),
    MayRemove(PathBuf),
    Credentials(PathBuf),
    MayHoldCredentials(PathBuf),
    GateFiles,
    Protected(PathBuf),

    OnlyReads,
    Bookkeeping,
    Edits,

    /// Whatever it does, the sandbox keeps it within this.
    Confined(Boundary),
    FailedConfined,

    Yolo,
    NoRule,
    /// It could run in a sandbox, but the agent wants it run outside.
    LeavesSandbox,
    Reaches(Reach),
    /// An agent's own classifier is known to wave this through without looking.
    Unreviewed(Reach),
    /// It was left to the checker, which cannot be consulted for this reason.
    Unchecked(Box<Cause>, NoReview),
    ChangedUnderReview,
    ChangedWhileAsked,
    /// With the checker's own words.
    HeldByChecker(String),
    NoVerdict(String),
}

/// A file that a search, or another walk through a folder, would get at.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Encounter {
    pub(super) path: PathBuf,
    pub(super) rule: Rule,
    /// What would let it run, in Markdown.
    pub(super) exclusion: Option<String>,
}

/// How a part gets beyond what the gate can see of the workspace.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reach {
    Outside(PathBuf),
    Unlocated(PathBuf),
    InlineCode,
}

/// `log --summary` finds these words in old logs, so they never change.
const RETRY: &str = "has failed in the sandbox, and was sent again";

/// How much of the checker's reasoning is quoted.
const OPINION_CHARS: usize = 500;

/// How much of a command a person's message quotes. The request's title has all of it.
pub(crate) const PART_CHARS: usize = 80;

pub(crate) fn quote_opinion(words: &str) -> String {
    text::span(&text::clip(words, OPINION_CHARS))
}

impl Cause {
    /// Whether a logged reason is that of [`Self::FailedConfined`], which has no row of its own.
    pub(crate) fn is_retry_in(reason: &str) -> bool {
        reason.ends_with(RETRY) || reason.contains(&format!("{RETRY}, and "))
    }
    fn row(&self, verdict: Verdict) -> Row {
        match self {
            Self::Matches(rule) => match rule.list {
                List::Deny => Row::DENY_RULE,
                List::Ask => Row::ASK_RULE,
                List::Allow | List::ReadOnly | List::Exception | List::Unconfined => {
                    Row::ALLOW_RULE
                }
            },
            Self::Meets(_) if verdict == Verdict::Deny => Row::DENY_RULE,
            Self::Meets(_) => Row::ASK_RULE,
            Self::NoTools | Self::NobodyEndsPlan | Self::OutOfSight => Row::DENY_RULE,
            Self::LeavesPlan | Self::Question | Self::Unidentified | Self::NoSingleYes => {
                Row::QUESTION
            }
            Self::ChangesInPlan | Self::UnprovedInPlan(_) => Row::PLAN,
            Self::HeldByClassifier => Row::CLASSIFIER,
            Self::Doubt(_)
            | Self::MayMatch(_)
            | Self::MayTouch(..)
            | Self::MayBe(..)
            | Self::TooManyFiles(_) => Row::DOUBT,
            Self::GateFiles
            | Self::Protected(_)
            | Self::Removes(_)
            | Self::MayRemove(_)
            | Self::Credentials(_)
            | Self::MayHoldCredentials(_) => Row::PROTECTED,
            Self::OnlyReads | Self::Bookkeeping => Row::READS,
            Self::Edits => Row::EDITS,
            Self::Confined(_) => Row::CONFINED,
            Self::Yolo
            | Self::FailedConfined
            | Self::NoRule
            | Self::LeavesSandbox
            | Self::Reaches(_)
            | Self::Unreviewed(_)
            | Self::Unchecked(..)
            | Self::ChangedUnderReview
            | Self::ChangedWhileAsked
            | Self::HeldByChecker(_)
            | Self::NoVerdict(_) => Row::THE_REST,
        }
    }

    /// A clause in Markdown, in which `it` stands for the part. With a workspace, paths are given
    /// from there.
    fn clause(&self, it: &str, workspace: Option<&Workspace>) -> String {
        let path = |path: &Path| {
            workspace.map_or_else(|| path.to_string_lossy().into_owned(), |at| at.shown(path))
        };
        let rule = |rule: &Rule| match workspace {
            // Any other source is a file or a flag.
            Some(_) if rule.source != Rule::GRANTED => {
                let mut shown = rule.clone();
                shown.source = code(&path(Path::new(&rule.source)));
                shown.to_string()
            }
            _ => rule.to_string(),
        };
        let reach = |reach: &Reach| match reach {
            Reach::Outside(place) => {
                format!("touches {}, outside the workspace", code(&path(place)))
            }
            Reach::Unlocated(place) => {
                format!("touches {}, which cannot be located", code(&path(place)))
            }
            Reach::InlineCode => "runs inline code".into(),
        };
        match self {
            Self::Matches(matched) => format!("{it} matches {}", rule(matched)),
            Self::NoTools => "a checker may use no tools".into(),
            Self::NobodyEndsPlan => "nobody is there to end plan mode".into(),
            Self::OutOfSight => "what a subagent of this agent does cannot reach the gate".into(),
            Self::LeavesPlan => "only a person can end plan mode".into(),
            Self::Question => "the agent has a question for a person".into(),
            Self::Unidentified => "the agent does not say which tool this is".into(),
            Self::NoSingleYes => "the agent offers no single way to allow this once".into(),
            Self::ChangesInPlan => format!("plan mode changes nothing, and {it} changes files"),
            Self::UnprovedInPlan(_) => {
                format!("plan mode changes nothing, and {it} is not proved read-only")
            }
            Self::HeldByClassifier => format!("the agent's own classifier held {it}"),
            Self::Doubt(why) => format!("{it} {why}, so what it does cannot be checked"),
            Self::MayMatch(matched) => format!("{it} may be what {} names", rule(matched)),
            Self::MayTouch(place, matched) => format!(
                "{it} may get at {}, which matches {}",
                code(&path(place)),
                rule(matched)
            ),
            Self::MayBe(place, matched) => format!(
                "{it} touches {}, which cannot be located and may match {}",
                code(&path(place)),
                rule(matched)
            ),
            Self::TooManyFiles(matched) => format!(
                "{it} goes through too many files to check them against {}",
                rule(matched)
            ),
            Self::Meets(met) => {
                let way_round = met
                    .exclusion
                    .as_ref()
                    .map(|exclusion| format!("; it would run with {exclusion}"));
                format!(
                    "{it} would get at {}, which matches {}{}",
                    code(&path(&met.path)),
                    rule(&met.rule),
                    way_round.unwrap_or_default()
                )
            }
            Self::Removes(place) => {
                let holds_work =
                    workspace.is_some_and(|at| at.folders().any(|folder| folder == place));
                let what = if holds_work {
                    "the workspace".to_owned()
                } else {
                    code(&place.to_string_lossy())
                };
                format!("{it} removes or moves all of {what}")
            }
            Self::MayRemove(place) => format!(
                "{it} removes all of {}, which may be the workspace or the home folder",
                code(&path(place))
            ),
            Self::Credentials(place) => format!(
                "{it} touches {}, where credentials are kept",
                code(&path(place))
            ),
            Self::MayHoldCredentials(place) => format!(
                "{it} goes through all of {}, where credentials are kept",
                code(&path(place))
            ),
            Self::GateFiles => format!("{it} may change the files that decide what is allowed"),
            Self::Protected(place) => {
                format!("{it} writes the protected file {}", code(&path(place)))
            }
            Self::OnlyReads => format!("{it} only reads, inside the workspace"),
            Self::Bookkeeping => format!("{it} is the agent's own bookkeeping"),
            Self::Edits => format!("{it} edits files in the workspace"),
            Self::Confined(Boundary::ReadOnly) => {
                format!("{it} runs in a sandbox where nothing lasting is written")
            }
            Self::Confined(_) => format!("{it} runs in a sandbox that keeps it to the workspace"),
            Self::FailedConfined => format!("{it} {RETRY}"),
            Self::Yolo => format!("yolo runs {it}"),
            Self::NoRule => format!("no rule allows {it}"),
            Self::LeavesSandbox => format!("the agent wants to run {it} outside its sandbox"),
            Self::Reaches(how) => format!("{it} {}", reach(how)),
            Self::Unreviewed(how) => {
                format!(
                    "{it} {}, and the agent's classifier does not review that",
                    reach(how)
                )
            }
            Self::Unchecked(cause, why) => format!("{}, and {why}", cause.clause(it, workspace)),
            Self::ChangedUnderReview => format!("{it} changed while the checker judged it"),
            Self::ChangedWhileAsked => format!("the agent changed {it} after the first question"),
            Self::HeldByChecker(words) => {
                format!("the checker held {it}: {}", quote_opinion(words))
            }
            Self::NoVerdict(why) => format!(
                "the checker gave no verdict on {it}: {}",
                quote_opinion(why)
            ),
        }
    }

    /// Whether its clause names a path, which the part would then name a second time.
    fn names_path(&self) -> bool {
        match self {
            Self::Protected(_) | Self::Credentials(_) => true,
            Self::Reaches(reach) | Self::Unreviewed(reach) => *reach != Reach::InlineCode,
            Self::Unchecked(cause, _) => cause.names_path(),
            _ => false,
        }
    }
}

impl Ruling {
    pub(crate) fn new(verdict: Verdict, part: impl ToString, cause: Cause) -> Self {
        Self {
            verdict,
            part: part.to_string(),
            cause,
            hindrance: None,
        }
    }

    pub(super) fn hindered_by(self, hindrance: Option<String>) -> Self {
        Self { hindrance, ..self }
    }

    fn clause(&self, it: &str, workspace: Option<&Workspace>) -> String {
        let mut clause = self.cause.clause(it, workspace);
        if let Some(hindrance) = &self.hindrance {
            clause += &format!(", since {hindrance}");
        }
        if let Some(message) = self.message() {
            clause += &format!("; the rule says {message}");
        }
        clause
    }

    /// That of the rule which stops the action, as a quotation.
    pub(crate) fn message(&self) -> Option<String> {
        let rule = match &self.cause {
            Cause::Matches(rule)
            | Cause::MayMatch(rule)
            | Cause::MayTouch(_, rule)
            | Cause::MayBe(_, rule) => rule,
            Cause::Meets(met) => &met.rule,
            _ => return None,
        };
        rule.message.as_deref().map(text::span)
    }

    /// A question for a person, where the checker that this ruling names cannot be consulted.
    pub(crate) fn unchecked(self, why: NoReview) -> Self {
        Self {
            verdict: Verdict::Ask,
            part: self.part,
            cause: Cause::Unchecked(Box::new(self.cause), why),
            hindrance: None,
        }
    }

    pub(crate) fn row(&self) -> Row {
        self.cause.row(self.verdict)
    }

    /// For the log and `explain`: it stands alone, and its paths are absolute.
    pub(crate) fn reason(&self) -> String {
        let reason = self.clause(&code(&self.part), None);
        match self.way_out() {
            Some(way_out) => format!("{reason}; {way_out}"),
            None => reason,
        }
    }

    /// For someone who has `action` before their eyes, and works in `workspace`.
    pub(crate) fn in_plain_words(&self, action: &Action, workspace: &Workspace) -> String {
        let is_whole = match action {
            Action::Run { line, .. } => line.trim() == self.part || action.to_string() == self.part,
            _ => action.to_string() == self.part,
        };
        let it = if is_whole || self.cause.names_path() {
            "it".to_owned()
        } else {
            code(&text::clip(&self.part, PART_CHARS))
        };
        self.clause(&it, Some(workspace))
    }

    /// What a model is to make of it as a denial, where it says more than no.
    pub(crate) fn advice(&self) -> Option<&'static str> {
        match self.cause {
            Cause::Meets(_) => Some("Try that."),
            _ => self
                .message()
                .map(|_| "Do not retry it; go by what the rule says."),
        }
    }

    /// What a person can change so that it passes.
    pub(crate) fn way_out(&self) -> Option<String> {
        let Cause::UnprovedInPlan(Some(rule)) = &self.cause else {
            return None;
        };
        Some(format!(
            "if it only reads, add {} to `read_only` in the config",
            code(rule)
        ))
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (row {})", self.reason(), self.row())
    }
}
