//! One rule, and where it was written.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Resolved;
use super::notation;
use super::path_pattern::{PathPattern, split_at_wildcard};
use super::pattern::{Pattern, Patterns};
use super::slashes::{from_root, slashed};
use crate::text;

/// A project's message reaches the model whatever the trust, so it has room for a hint alone.
pub(super) const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum List {
    Deny,
    Ask,
    Allow,
    /// The user vouches that it only reads.
    ReadOnly,
    /// Where an agent lets a later or higher rule overrule a deny or ask rule. It allows nothing.
    Exception,
    /// It is allowed, and runs outside any sandbox.
    Unconfined,
}

impl List {
    pub(crate) fn tightens(self) -> bool {
        self <= Self::Ask
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::ReadOnly => "read_only",
            Self::Exception => "exception",
            Self::Unconfined => "unconfined",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Rule {
    pub(crate) list: List,
    pub(crate) text: String,
    /// The flag, or the file and line.
    pub(crate) source: String,
    /// An exception holds only for the rules of its own file.
    pub(crate) file: Option<PathBuf>,
    /// Where its relative paths start, if not in the workspace. A project's rules have one.
    pub(crate) base: Option<PathBuf>,
    /// Its place among the rules of its `file`, where one may overrule another.
    pub(crate) rank: Option<u32>,
    /// An allow rule that was saved in the agent.
    pub(crate) is_adopted: bool,
    /// What its author says to the person and the model that it stops.
    pub(crate) message: Option<String>,
    patterns: Patterns,
}

#[derive(Serialize, Deserialize)]
struct Written {
    list: List,
    rule: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    adopted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl Rule {
    /// The source of a rule that an answer of "always" stored.
    pub(crate) const GRANTED: &str = "an earlier \"always\"";

    /// An allow rule that a person has typed to have it stored.
    pub(crate) fn to_store(text: &str) -> Result<Self, String> {
        let rule = Self::new(List::Allow, text.trim().trim_matches('`'), Self::GRANTED)?;
        if crate::redact::may_hold_secret(&rule.text) {
            return Err("that rule seems to hold a secret, and none is stored; put `*` in its place, or write the rule in the config".into());
        }
        Ok(rule)
    }

    pub(crate) fn new(list: List, text: &str, source: &str) -> Result<Self, String> {
        let bad = |why: &str| format!("bad rule {}: {why}", text::code(text));
        let (tool, argument) = notation::split(text).map_err(|why| bad(&why))?;
        if list == List::ReadOnly
            && !(tool.starts_with("mcp__") || (tool == "Bash" && argument.is_some()))
        {
            return Err(bad("`read_only` takes `Bash(COMMAND)` or an MCP tool"));
        }
        if list == List::Unconfined && tool != "Bash" {
            return Err(bad("`unconfined` takes `Bash(COMMAND)`"));
        }
        Ok(Self {
            list,
            text: text.trim().to_owned(),
            source: source.to_owned(),
            file: None,
            base: None,
            rank: None,
            is_adopted: false,
            message: None,
            patterns: Patterns::read(text, list.tightens()).map_err(|why| bad(&why))?,
        })
    }

    pub(crate) fn saying(self, message: Option<&str>) -> Result<Self, String> {
        let words: Vec<&str> = message.unwrap_or_default().split_whitespace().collect();
        let message = Some(words.join(" ")).filter(|message| !message.is_empty());
        match &message {
            Some(_) if !self.list.tightens() => {
                Err("only deny and ask rules take a message".into())
            }
            Some(long) if long.chars().count() > MAX_MESSAGE_CHARS => Err(format!(
                "the message is longer than {MAX_MESSAGE_CHARS} characters; shorten it"
            )),
            _ => Ok(Self { message, ..self }),
        }
    }

    pub(crate) fn in_file(self, file: &Path) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    pub(crate) fn starting_at(self, base: &Path) -> Self {
        Self {
            base: Some(base.to_owned()),
            ..self
        }
    }

    pub(crate) fn ranked(self, rank: Option<u32>) -> Self {
        Self { rank, ..self }
    }

    pub(crate) fn adopted(self) -> Self {
        Self {
            is_adopted: true,
            ..self
        }
    }

    /// Whether it ranks above a deny or ask rule of its own file.
    pub(crate) fn outranks(&self, other: &Self) -> bool {
        other.list.tightens()
            && other.rank.is_some()
            && self.rank > other.rank
            && self.file == other.file
    }

    /// The tool that a rule is about, even if the rest of it cannot be read.
    pub(crate) fn tool_of(text: &str) -> Option<&str> {
        notation::tool(text.split('(').next()?.trim(), text.contains('(')).ok()
    }

    pub(crate) fn is_about_paths(&self) -> bool {
        self.path().is_some()
    }

    pub(crate) fn is_exception(&self) -> bool {
        self.path().is_some_and(|path| path.is_exception)
    }

    /// Whether this is an exception that can take paths out of `other`.
    pub(crate) fn narrows(&self, other: &Self) -> bool {
        self.path().zip(other.path()).is_some_and(|(own, others)| {
            own.is_exception && !others.is_exception && own.access == others.access
        }) && (self.list, &self.file) == (other.list, &other.file)
    }

    /// Why it may not do what its author thinks, as in "matches nothing".
    pub(super) fn flaw(&self) -> Option<&'static str> {
        self.patterns.flaw
    }

    pub(super) fn patterns(&self) -> &[Pattern] {
        &self.patterns.all
    }

    pub(super) fn path(&self) -> Option<&PathPattern> {
        match self.patterns().first()? {
            Pattern::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The same deny or ask rule for where its folder really is, if a link leads there.
    pub(crate) fn through_links(
        &self,
        home: &Path,
        resolve: impl Fn(&Path) -> Option<Resolved>,
    ) -> Option<Self> {
        if !self.list.tightens() || !self.is_about_paths() {
            return None;
        }
        let (tool, argument) = notation::split(&self.text).ok()?;
        let (mark, path) = argument?.split_at(usize::from(self.is_exception()));
        let path = slashed(Path::new(path));
        let (fixed, wild) = split_at_wildcard(path.strip_prefix("~/").unwrap_or(&path));
        let named = if path.starts_with("~/") {
            home.join(fixed)
        } else if path.starts_with('/') {
            from_root(&fixed)
        } else {
            self.base.as_deref()?.join(fixed)
        };
        let named: PathBuf = named.components().collect();
        let real = resolve(&named).filter(|real| real.path != named)?.path;
        let text = format!("{tool}({mark}/{}/{wild})", globset::escape(&slashed(&real)));
        let linked = Self::new(
            self.list,
            &text,
            &format!("{}, through a link", self.source),
        )
        .ok()?;
        Some(Self {
            file: self.file.clone(),
            base: self.base.clone(),
            rank: self.rank,
            message: self.message.clone(),
            ..linked
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the {} rule {} from {}",
            self.list,
            text::code(&self.text),
            text::one_line(&self.source)
        )
    }
}

impl TryFrom<Written> for Rule {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let rule = Self::new(written.list, &written.rule, &written.source)?;
        Ok(Self {
            file: written.file,
            base: written.base,
            rank: written.rank,
            is_adopted: written.adopted,
            message: written.message,
            ..rule
        })
    }
}

impl From<Rule> for Written {
    fn from(rule: Rule) -> Self {
        Self {
            list: rule.list,
            rule: rule.text,
            source: rule.source,
            file: rule.file,
            base: rule.base,
            rank: rule.rank,
            adopted: rule.is_adopted,
            message: rule.message,
        }
    }
}
