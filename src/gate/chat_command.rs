//! `/gate` in the editor's chat, which the gate answers by itself.

use serde_json::{Value, json};

use super::{Change, Gate};
use crate::policy::Mode;
use crate::text;

const HELP: &str =
    "It decides what the agent may do unasked. Choose how much in the editor's mode picker.

- `/gate` shows the mode and the trust.
- `/gate trust` trusts this workspace, so that its own rules and instructions count.
- `/gate undo` takes back the latest \"always\" in this repository.";

pub(super) fn listing() -> Value {
    json!({"name": "gate", "description": "Show the permission mode and trust", "input": {"hint": "trust | undo | help"}})
}

impl Gate {
    pub(super) fn on_chat_command(
        &mut self,
        id: &str,
        argument: &str,
        refreshed: Result<(), String>,
    ) {
        let cwd = self.sessions[id].workspace.cwd.clone();
        let answer = match argument.to_lowercase().as_str() {
            "" | "status" => refreshed.map(|()| self.status(id)),
            "trust" => self.change(&Change::Trust { cwd }).map(|_| {
                "This workspace is now trusted. Its rules count at once; the agent adopts its files when it is next started.".into()
            }),
            "undo" => self.change(&Change::Revoke { cwd }).map(|rules| match rules[..] {
                [] => "No \"always\" is stored for this repository.".into(),
                _ => format!("No longer always allowed: {}.", text::list(rules)),
            }),
            "help" => Ok(HELP.into()),
            _ => Err(format!("there is no {}; `/gate help` lists the commands", text::code(&format!("/gate {argument}")))),
        };
        self.say_waiting_notices(id);
        self.say(
            id,
            &answer.unwrap_or_else(|why| format!("That did not work: {why}.")),
        );
    }

    /// Stores a change to rules or trust, and brings every session up to date with it.
    pub(super) fn change(&mut self, change: &Change) -> Result<Vec<String>, String> {
        let taken_back = self.world.store(change)?;
        let open = self
            .sessions
            .iter()
            .filter(|(_, session)| session.phase != super::session::Phase::Stray);
        for id in open.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            // A file that is broken now refuses that session's next prompt.
            let _ = self.refresh(&id);
        }
        Ok(taken_back)
    }

    fn status(&self, id: &str) -> String {
        let session = &self.sessions[id];
        let mut lines = vec![match &session.unavailable {
            Some(why) => format!("There is no mode until you pick one: {why}.\n"),
            None => format!(
                "The mode is **{}**. {}.\n",
                session.mode,
                session.mode.description()
            ),
        }];
        let missing = Mode::ALL.into_iter().filter_map(|mode| {
            self.settings
                .admission
                .admit(mode, session.project.ceiling.as_ref())
                .err()
        });
        lines.extend(missing.map(|why| format!("- {why}.")));
        let trust = if session.project.trusted {
            "This workspace is trusted."
        } else {
            "This workspace is not trusted; `/gate trust` trusts it."
        };
        lines.push(format!(
            "- {}",
            self.trust_notice(session).as_deref().unwrap_or(trust)
        ));
        lines.push("- `/gate undo` takes back the latest \"always\" in this repository.".into());
        lines.join("\n")
    }
}
