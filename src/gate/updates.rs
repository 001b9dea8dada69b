//! `session/update`: follows tool calls and the agent's own modes, and reports what ran without being brought.

use serde_json::Value;

use super::calls::{Call, Standing};
use super::session::Phase;
use super::{Decider, Decision, Effect, Gate, chat_command, wording};
use crate::policy::{Action, Mode, Verdict};
use crate::wire::{Frame, Members, Refusal, Side};

const STREAMED: [&str; 3] = [
    "\"agent_message_chunk\"",
    "\"agent_thought_chunk\"",
    "\"user_message_chunk\"",
];

impl Gate {
    pub(super) fn on_update(&mut self, frame: &Frame<'_>) -> Result<(), Refusal> {
        let params = Members::parse(frame.payload);
        let update = params
            .as_ref()
            .and_then(|params| Members::parse(params.only("update")?));
        let kind = update.and_then(|update| update.only("sessionUpdate"));
        let Some((session, kind)) = params.and_then(|params| params.only("sessionId")).zip(kind)
        else {
            return Err(frame.refusal("it does not name one session and one kind of update".into()));
        };
        let is_folded =
            |gate: &Self, id: &str| gate.folds_subagents && gate.children.contains_key(id);
        if STREAMED.contains(&kind) {
            if self.folds_subagents
                && serde_json::from_str::<String>(session).is_ok_and(|id| is_folded(self, &id))
            {
                return Ok(());
            }
            match self.profile.mode_echo {
                None => self.effects.push(Effect::Stream),
                Some(echo)
                    if frame.payload.contains(echo)
                        && self.profile.is_mode_echo(&frame.read()?["update"]) => {}
                // An echo differs from other chunks in its text alone, so none of them may skip the gate.
                Some(_) => self.effects.push(Effect::Forward),
            }
            return Ok(());
        }
        let mut params = frame.read()?;
        let id = params["sessionId"].as_str().unwrap_or_default().to_owned();
        let (is_folded, update) = (is_folded(self, &id), &mut params["update"]);
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "tool_call" | "tool_call_update" => {
                self.on_tool_update(&id, frame, params);
                return Ok(());
            }
            "subagent_update" => {
                let child = update["sessionId"].as_str().unwrap_or_default().to_owned();
                self.adopt(&id, child, update["cwd"].as_str(), !self.folds_subagents);
                if self.folds_subagents {
                    return Ok(());
                }
            }
            "session_message" | "session_message_chunk" if self.folds_subagents => return Ok(()),
            _ if is_folded => return Ok(()),
            "current_mode_update" => {
                let mode = update["currentModeId"]
                    .as_str()
                    .or(update["modeId"].as_str());
                self.on_dial_reported(&id, "mode", mode.unwrap_or_default());
                return Ok(());
            }
            "config_option_update" => {
                let is_open = self
                    .sessions
                    .get(&id)
                    .is_some_and(|session| session.phase == Phase::Open);
                // Before the session has opened, its result will bring the options.
                let Some(options) = is_open
                    .then(|| self.on_agent_options(&id, &update["configOptions"]))
                    .flatten()
                else {
                    return Ok(());
                };
                update["configOptions"] = options;
            }
            "available_commands_update" => {
                if let Some(Value::Array(commands)) = update.get_mut("availableCommands") {
                    commands.retain(|command| {
                        command["name"]
                            .as_str()
                            .is_some_and(|name| name != "gate" && !self.is_refused_command(name))
                    });
                    commands.push(chat_command::listing());
                }
            }
            _ => {}
        }
        self.pass(Side::Editor, frame.with(&params));
        Ok(())
    }

    fn on_tool_update(&mut self, id: &str, frame: &Frame<'_>, mut params: Value) {
        let root = self.root_of(id);
        if let (Some(call), Some("completed" | "failed")) = (
            params["update"]["toolCallId"].as_str(),
            params["update"]["status"].as_str(),
        ) {
            self.on_call_ended(&root, call);
        }
        let child = self.children.get(id);
        let (is_folded, is_hidden) = (
            child.is_some() && self.folds_subagents,
            child.is_some_and(|child| !child.is_shown),
        );
        let session = self.sessions.entry(root.clone()).or_default();
        let update = &params["update"];
        let call_id = update["toolCallId"].as_str().unwrap_or_default().to_owned();
        let status = update["status"].as_str().unwrap_or_default().to_owned();
        let is_repeat =
            update["sessionUpdate"] == "tool_call_update" && session.calls.has_ended(&call_id);
        let is_live = session.phase != Phase::Loading;
        let mut ended = None;
        if is_live && !is_repeat {
            let call = session.calls.entry(&call_id);
            call.tool.merge(update);
            call.tool.folder = call.tool.folder.take().or_else(|| child?.cwd.clone());
            call.is_delegated |= child.is_some() || self.flavor.is_delegated(&call.tool);
            if matches!(status.as_str(), "completed" | "failed") {
                ended = session.calls.end(&call_id);
            }
        }
        let mut text = frame.text.into();
        if is_folded {
            params["sessionId"] = root.as_str().into();
            text = frame.with(&params);
        }
        // History that the agent replays while it loads a session opens no card.
        if let Some(text) = session
            .cards
            .relay(text, &params, is_live && (is_folded || !is_hidden))
        {
            self.pass(Side::Editor, text);
        }
        match ended {
            Some(call) if status == "completed" => self.on_completed(&root, &call),
            _ => self.on_described(&root, &call_id, &params["update"]),
        }
    }

    fn on_completed(&mut self, root: &str, call: &Call) {
        match call.standing.passed().map(|pass| &pass.action) {
            Some(Action::Edit(paths)) => self.note_edited(root, paths),
            Some(Action::EnterPlan) => {
                self.sessions[root].steering.follow(Mode::Plan);
                self.switch(root, Mode::Plan);
            }
            Some(_) => {}
            None => self.report_unasked(root, call),
        }
    }

    fn report_unasked(&mut self, root: &str, call: &Call) {
        let (session, action) = (&self.sessions[root], self.flavor.read(&call.tool));
        let mode = self.mode_in(root, call.is_delegated);
        let ruling = self.decide(&action, &self.case(session, mode));
        let is_noteworthy = match &action {
            _ if self.settings.denies_all => true,
            _ if ruling.verdict == Verdict::Deny => true,
            // Too little is known of these to raise an alarm.
            _ if session.phase == Phase::Stray => false,
            Action::Read(paths) if paths.is_empty() => false,
            Action::Tool { .. }
            | Action::Unidentified { .. }
            | Action::Question(_)
            | Action::LeavePlan => false,
            _ => ruling.verdict != Verdict::Allow,
        };
        // An agent that does not ask may still have brought the action, as an `fs/*` or `terminal/*` call.
        let was_carried = |carried: &Action| match (carried, &action) {
            (Action::Run { .. }, Action::RunUnseen { .. }) => true,
            (
                Action::Run { line, .. },
                Action::Run {
                    line: announced, ..
                },
            ) => line == announced,
            (Action::Read(_), Action::Edit(_)) => false,
            (Action::Edit(_), Action::Edit(paths)) if paths.is_empty() => true,
            _ => self.is_part_of(session, carried, &action),
        };
        if !is_noteworthy || session.calls.carried.iter().any(was_carried) {
            return;
        }
        let is_denied = ruling.verdict == Verdict::Deny;
        let what = if matches!(call.standing, Standing::Refused) {
            "although it was refused"
        } else {
            "without asking"
        };
        let then = if is_denied {
            " The turn was cancelled."
        } else {
            ""
        };
        let would = if is_denied {
            "denies it"
        } else {
            "would not have run it unasked"
        };
        let label = wording::label(&action, &session.workspace);
        let why = ruling.in_plain_words(&action, &session.workspace);
        self.tell(
            root,
            &format!(
                "The agent went ahead with {label} {what}. In {mode} mode the gate {would}: {why}.{then}"
            ),
        );
        self.effects.push(Effect::Decided(Decision {
            session: root.to_owned(),
            call: call.tool.id.clone(),
            mode,
            action: action.to_string(),
            verdict: ruling.verdict,
            row: ruling.row(),
            reason: ruling.reason(),
            by: Decider::Nobody,
        }));
        if is_denied {
            self.stop(root);
        }
    }
}
