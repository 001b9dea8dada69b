//! A rule from an agent's settings. It is never made wider than the agent takes it, and never
//! dropped in silence.

use super::rule::MAX_MESSAGE_CHARS;
use super::{List, Rule};
use crate::text::{clip, code};

pub(crate) struct Foreign {
    /// What counts in its place.
    pub(crate) rule: Option<Rule>,
    /// What became of it, unless it counts as it is written. It completes "The rule …".
    pub(crate) loss: Option<String>,
}

impl Foreign {
    /// `text` is what is left of a rule when a `condition` that cannot be read is dropped.
    pub(crate) fn without(condition: &str, list: List, text: &str, source: &str) -> Self {
        let why = format!("the gate cannot read {}", code(&clip(condition, 200)));
        let rule = Rule::new(List::Ask, text, source)
            .ok()
            .filter(|_| list.tightens());
        Self::instead(rule, &why)
    }

    /// `rule` is wider than what was written, and only asks.
    fn instead(rule: Option<Rule>, why: &str) -> Self {
        let loss = match &rule {
            Some(rule) => format!(
                "cannot be honoured, so every use of {} asks: {why}",
                code(&rule.text)
            ),
            None => format!("does not count: {why}"),
        };
        Self {
            rule,
            loss: Some(loss),
        }
    }

    /// Other tools take a message of any length, and on any rule.
    pub(crate) fn saying(self, message: Option<&str>) -> Self {
        let message = message.map(|message| clip(message, MAX_MESSAGE_CHARS - 1));
        let say = |rule: Rule| rule.clone().saying(message.as_deref()).unwrap_or(rule);
        Self {
            rule: self.rule.map(say),
            ..self
        }
    }

    pub(crate) fn read(list: List, text: &str, source: &str) -> Self {
        match Rule::new(list, text, source) {
            Ok(rule) => match narrowed(&rule).filter(|_| !list.tightens()) {
                Some(why) => Self::instead(None, &format!("{} {why}", code(text))),
                None => Self {
                    rule: Some(rule),
                    loss: None,
                },
            },
            Err(why) => {
                let whole = Rule::tool_of(text).filter(|_| list.tightens() && !text.contains("(!"));
                Self::instead(
                    whole.and_then(|tool| Rule::new(List::Ask, tool, source).ok()),
                    &why,
                )
            }
        }
    }
}

/// Why an allow rule would cover more here than in Claude Code.
fn narrowed(rule: &Rule) -> Option<&'static str> {
    let (tool, argument) = match rule.text.split_once('(') {
        Some((tool, rest)) => (tool, Some(rest.trim_end_matches(')'))),
        None => (rule.text.as_str(), None),
    };
    let server = tool
        .strip_prefix("mcp__")
        .and_then(|rest| rest.split("__").next());
    let is_inert = match (tool, argument) {
        _ if server.is_some() => server.is_some_and(|server| server.contains('*')),
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(_))
        | ("MultiEdit", None) => true,
        ("Read" | "Edit", Some(path)) => path.contains('{'),
        ("Skill", Some(name)) => {
            name.trim_end_matches(":*")
                .trim_end_matches(" *")
                .contains('*')
                && name != "*"
        }
        _ => rule.flaw().is_some(),
    };
    if is_inert {
        return Some("allows nothing in Claude Code");
    }
    matches!(tool, "Write" | "NotebookEdit").then_some(
        "is for one tool in Claude Code, and would allow more here; \
         `Edit(PATH)` allows every kind of edit",
    )
}
