//! `/gate` in the editor's chat, which the gate answers by itself.

use super::context::Context;
use super::session::Session;
use super::status::status;
use super::world::{Change, FileError};
use crate::policy::{List, Rule};
use crate::text::{self, code};

const HELP: &str = "\
It decides what the agent may do unasked. Choose how much in the editor's mode picker.

- `/gate` shows the mode and the trust.
- `/gate trust` trusts this workspace, so that its own rules and instructions count.
- `/gate allow RULE` stores a rule such as `Bash(npm test *)` for this repository.
- `/gate undo` takes back the latest \"always\" in this repository.";

pub(super) enum ChatCommand {
    Status,
    Trust,
    /// With the rule, or what is wrong with it.
    Allow(Result<String, String>),
    Undo,
    Help,
    Unknown(String),
}

impl ChatCommand {
    pub(super) fn parse(argument: &str) -> Self {
        let (first, rest) = argument.split_once([' ', '\t']).unwrap_or((argument, ""));
        match argument.to_lowercase().as_str() {
            "allow" => Self::Allow(Err(
                "name a rule, as in `/gate allow Bash(npm test *)`".into()
            )),
            _ if first.eq_ignore_ascii_case("allow") => {
                Self::Allow(Rule::to_store(rest).map(|rule| rule.text))
            }
            "" | "status" => Self::Status,
            "trust" => Self::Trust,
            "undo" => Self::Undo,
            "help" => Self::Help,
            _ => Self::Unknown(argument.to_owned()),
        }
    }

    /// What it stores.
    pub(super) fn change(&self, session: &Session) -> Option<Change> {
        let cwd = session.scope.workspace.cwd.clone();
        match self {
            Self::Trust => Some(Change::Trust { cwd }),
            Self::Undo => Some(Change::Revoke { cwd }),
            Self::Allow(Ok(rule)) => Some(Change::Grant {
                cwd,
                list: List::Allow,
                rules: vec![rule.clone()],
            }),
            Self::Status | Self::Help | Self::Allow(Err(_)) | Self::Unknown(_) => None,
        }
    }

    /// `revoked` holds the rules that its change took back, or why the files could not be used.
    pub(super) fn answer(
        &self,
        revoked: Result<Vec<String>, FileError>,
        session: &Session,
        cx: &Context,
    ) -> String {
        match (self, revoked) {
            (Self::Help, _) => HELP.into(),
            (Self::Unknown(argument), _) => {
                let command = code(&format!("/gate {argument}"));
                format!(
                    "That did not work: there is no {command}; `/gate help` lists the commands."
                )
            }
            (Self::Allow(Err(why)), _) => {
                let stop = if why.ends_with('?') { "" } else { "." };
                format!("That did not work: {why}{stop}")
            }
            (_, Err(why)) => format!("That did not work: {why}."),
            (Self::Allow(Ok(rule)), Ok(_)) => format!(
                "{} is now allowed in this repository; `/gate undo` takes it back.",
                code(rule)
            ),
            (Self::Status, Ok(_)) => status(session, cx),
            (Self::Trust, Ok(_)) => "This workspace is now trusted. Its rules count at once; the \
                agent adopts its files when it is next started."
                .into(),
            (Self::Undo, Ok(rules)) if rules.is_empty() => {
                "No \"always\" is stored for this repository.".into()
            }
            (Self::Undo, Ok(rules)) => format!("No longer always allowed: {}.", text::list(rules)),
        }
    }
}
