//! The modes, and which of them are admitted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub(crate) enum Mode {
    Plan,
    #[default]
    Default,
    AcceptEdits,
    Auto,
    Yolo,
}

impl Mode {
    pub(crate) const ALL: [Self; 5] = [
        Self::Plan,
        Self::Default,
        Self::AcceptEdits,
        Self::Auto,
        Self::Yolo,
    ];

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Default => "default",
            Self::AcceptEdits => "accept-edits",
            Self::Auto => "auto",
            Self::Yolo => "yolo",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Plan => "Reads the workspace and changes nothing",
            Self::Default => "Reads the workspace; asks before anything else",
            Self::AcceptEdits => "Reads and edits the workspace; asks before anything else",
            Self::Auto => "A checker reviews the rest; asks about whatever it holds",
            Self::Yolo => "Runs everything but what a deny or ask rule names",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        let fold = |name: &str| name.trim().to_lowercase().replace(['-', '_'], "");
        let found = Self::ALL
            .into_iter()
            .find(|mode| fold(mode.id()) == fold(name));
        found.ok_or_else(|| UnknownMode(name.to_owned()))
    }
}

impl TryFrom<String> for Mode {
    type Error = UnknownMode;

    fn try_from(name: String) -> Result<Self, UnknownMode> {
        name.parse()
    }
}

impl From<Mode> for &str {
    fn from(mode: Mode) -> Self {
        mode.id()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ceiling {
    pub(crate) mode: Mode,
    /// Where it was set, as in "the ceiling is plan, set by …".
    pub(crate) source: String,
}

impl Ceiling {
    /// The ceiling when none is set.
    pub(crate) fn implied_by(start: Mode) -> Self {
        Self {
            mode: start.max(Mode::AcceptEdits),
            source: "default for this start mode (`--ceiling` raises it)".into(),
        }
    }
}

/// Who reviews what the table leaves to the checker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reviewer {
    #[default]
    Missing,
    Off,
    /// A model that may object but not hold anything.
    Advisory,
    /// The agent's own classifier.
    Native,
    Model,
}

impl Reviewer {
    pub(crate) fn enforces(self) -> bool {
        matches!(self, Self::Native | Self::Model)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub(crate) ceilings: Vec<Ceiling>,
    pub(crate) reviewer: Reviewer,
}

impl Admission {
    /// The one answer to "may a session be in this mode?".
    pub(crate) fn admit(&self, mode: Mode, project: Option<&Ceiling>) -> Result<Mode, NotAdmitted> {
        let exceeded = self
            .ceilings
            .iter()
            .chain(project)
            .filter(|ceiling| mode > ceiling.mode);
        let ceilings: Vec<Ceiling> = exceeded.cloned().collect();
        if ceilings.is_empty() && (mode != Mode::Auto || self.reviewer.enforces()) {
            return Ok(mode);
        }
        Err(NotAdmitted {
            mode,
            ceilings,
            reviewer: self.reviewer,
        })
    }

    pub(crate) fn admitted(&self, project: Option<&Ceiling>) -> Vec<Mode> {
        Mode::ALL
            .into_iter()
            .filter(|mode| self.admit(*mode, project).is_ok())
            .collect()
    }

    /// The highest admitted mode that is not above `wanted`.
    pub(crate) fn lower(&self, wanted: Mode, project: Option<&Ceiling>) -> Mode {
        self.admitted(project)
            .into_iter()
            .rfind(|mode| *mode <= wanted)
            .unwrap_or(Mode::Plan)
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{mode} is not available: {}", self.missing().join("; and "))]
pub(crate) struct NotAdmitted {
    mode: Mode,
    /// Those that it is above.
    ceilings: Vec<Ceiling>,
    reviewer: Reviewer,
}

impl NotAdmitted {
    fn missing(&self) -> Vec<String> {
        const CHECKERS: &str =
            "`--checker agent:NAME`, `--checker openai:MODEL` or `--checker anthropic:MODEL`";
        let mut missing = Vec::new();
        for Ceiling { mode, source } in &self.ceilings {
            missing.push(format!("the ceiling is {mode}, set by {source}"));
        }
        missing.extend(match (self.mode, self.reviewer) {
            (Mode::Auto, Reviewer::Missing) => Some(format!(
                "it needs a checker, and there is none: pass {CHECKERS}"
            )),
            (Mode::Auto, Reviewer::Off) => Some(format!(
                "it needs a checker, and that is `off`: pass {CHECKERS}"
            )),
            (Mode::Auto, Reviewer::Advisory) => Some(
                "it needs a checker that enforces: remove `advisory = true` from `[checker]`"
                    .to_owned(),
            ),
            _ => None,
        });
        missing
    }
}

/// It holds the name as it was given.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "unknown mode {}{} (the modes are {})",
    text::code(.0),
    text::suggestion(.0, Mode::ALL.map(Mode::id)),
    Mode::ALL.map(Mode::id).join(", ")
)]
pub(crate) struct UnknownMode(String);
