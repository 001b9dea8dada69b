//! A prompt: admitted again, cleared of side doors, and held until the agent is in the right mode of its own.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::editor::Editor;
use super::ledger::Purpose;
use super::session::{Phase, Session};
use super::{Gate, typed};
use crate::flavor::TrustReach;
use crate::policy::Mode;
use crate::text::{self, code};
use crate::wire::{Fault, Frame, Id, Side, items};

const PLAN_NOTE: &str = "The session is in plan mode. You may read and search, but any edit and any command that \
    is not plainly read-only will be refused. Work out a plan and present it; the user will switch modes to have it \
    carried out.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Message {
    Prompt,
    /// `_session/steering`: more words for the running turn. It is answered at once.
    Interjection,
}

/// A message that waits until the agent is in the right mode of its own.
pub(super) struct Parked {
    pub(super) id: Id,
    pub(super) message: Message,
    text: String,
}

impl Gate {
    pub(super) fn on_prompt(
        &mut self,
        id: &Id,
        message: Message,
        frame: &Frame<'_>,
        mut params: Value,
    ) -> Result<(), String> {
        let session = &params["sessionId"].as_str().unwrap_or_default().to_owned();
        if self.open_session(session)?.phase == Phase::Loading {
            return Err(
                "the session is still loading; send the prompt again when it has loaded".into(),
            );
        }
        let refreshed = self.refresh(session);
        let blocks = items(&params["prompt"]);
        if self.editor == Editor::Unknown && typed::is_avantes(blocks) {
            self.editor = Editor::Avante;
        }
        if !self.settings.unattended
            && let Some(argument) = typed::chat_command(blocks)
        {
            self.on_chat_command(session, argument, refreshed);
            let result = match message {
                Message::Prompt => json!({"stopReason": "end_turn"}),
                Message::Interjection => json!({"outcome": "injected"}),
            };
            self.reply(Side::Editor, id, &result);
            return Ok(());
        }
        let texts: Vec<&str> = blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect();
        // Several editors only log an error, so the reason is said in the chat too.
        refreshed
            .and_then(|()| self.vet_prompt(session, &texts))
            .inspect_err(|why| self.say(session, &format!("Not sent: {why}.")))?;
        let is_command = slash_command(&texts.concat()).is_some();
        self.sessions[session].wishes.add(blocks, self.editor);

        self.flavor.prompt(&mut params);
        if message == Message::Prompt {
            let notes = self.sessions[session].take_notes();
            if let Some(Value::Array(blocks)) = params.get_mut("prompt") {
                // A slash command counts only at the very start.
                let at = if is_command { blocks.len() } else { 0 };
                blocks.splice(at..at, notes);
            }
            self.begin_turn(session);
        }
        let text = frame.with(&params);
        if self.sessions[session].steering.is_busy {
            self.sessions[session].parked.push(Parked {
                id: id.clone(),
                message,
                text: text.into_owned(),
            });
        } else {
            self.send_prompt(id, message, session, text);
        }
        Ok(())
    }

    fn begin_turn(&mut self, id: &str) {
        let session = &mut self.sessions[id];
        session.wake();
        session.open_turns += 1;
        if !std::mem::replace(&mut session.greeted, true) {
            for notice in self.greeting(&self.sessions[id]) {
                self.say(id, &notice);
            }
        }
        self.say_waiting_notices(id);
        self.end_refusals(id);
    }

    /// With no turn running, the agent may have started one, whose end it will not tell.
    pub(super) fn on_interjected(&mut self, id: &str, result: &Value) {
        if result["outcome"] == "startedNewTurn"
            && let Some(session) = self.sessions.get_mut(id)
        {
            session.wake();
        }
    }

    /// Reads rules and trust again.
    pub(super) fn refresh(&mut self, id: &str) -> Result<(), String> {
        let Some(session) = self.sessions.get_mut(id) else {
            return Ok(());
        };
        let project = self.world.project(Some(&session.workspace.cwd))?;
        let ceiling_moved = project.ceiling != session.project.ceiling;
        session.project = project;
        let admitted = session.project.admit(&self.settings, session.mode);
        if ceiling_moved || admitted.is_err() {
            if admitted.is_err() {
                session.stand(admitted);
            }
            self.show_picker(id);
            self.reconsider(id);
            self.steer();
        }
        Ok(())
    }

    fn vet_prompt(&self, id: &str, texts: &[&str]) -> Result<(), String> {
        if let Some(why) = &self.sessions[id].unavailable {
            return Err(format!("{why}. Pick another mode to go on"));
        }
        let whole = if texts.len() > 1 {
            texts.concat()
        } else {
            String::new()
        };
        let mut commands = texts
            .iter()
            .copied()
            .chain([whole.as_str()])
            .filter_map(slash_command);
        match commands.find(|(name, _)| self.is_refused_command(name)) {
            Some((name, _)) => Err(format!(
                "{} would act or change permissions without asking; use the mode picker",
                code(&format!("/{name}"))
            )),
            None => Ok(()),
        }
    }

    pub(super) fn is_refused_command(&self, name: &str) -> bool {
        let first_word = name.split(' ').next().unwrap_or_default();
        self.profile
            .refused_commands
            .iter()
            .any(|refused| refused.eq_ignore_ascii_case(first_word))
    }

    fn send_prompt(&mut self, id: &Id, message: Message, session: &str, text: Cow<'_, str>) {
        let Some(state) = self.sessions.get_mut(session) else {
            return;
        };
        if message == Message::Prompt {
            state.steering.forget_echoes();
        }
        if let Some(why) = state.steering.obstacle() {
            let why = format!("{why}, so it may act without asking; the prompt was not sent");
            if message == Message::Prompt {
                self.on_turn_ended(session);
            }
            return self.fail(Side::Editor, id, Fault::Broken, &why);
        }
        let purpose = match message {
            Message::Prompt => Purpose::Prompt(session.to_owned()),
            Message::Interjection => Purpose::Interjection(session.to_owned()),
        };
        self.pass_request(Side::Agent, id, text, purpose);
    }

    pub(super) fn release_prompts(&mut self, session: &str) {
        for Parked { id, message, text } in self.take_parked(session) {
            self.send_prompt(&id, message, session, text.into());
        }
    }

    pub(super) fn take_parked(&mut self, session: &str) -> Vec<Parked> {
        self.sessions
            .get_mut(session)
            .map(|session| std::mem::take(&mut session.parked))
            .unwrap_or_default()
    }

    /// The session in which the request `id` is parked.
    pub(super) fn parked_in(&self, id: &Id) -> Option<String> {
        let holds = |session: &Session| session.parked.iter().any(|parked| parked.id == *id);
        self.sessions
            .iter()
            .find(|(_, session)| holds(session))
            .map(|(name, _)| name.clone())
    }

    pub(super) fn on_turn_ended(&mut self, id: &str) {
        let Some(session) = self.sessions.get_mut(id) else {
            return;
        };
        session.open_turns = session.open_turns.saturating_sub(1);
        let orphans = session.cards.complete_orphans();
        self.show(orphans);
        self.end_refusals(id);
    }

    /// What a person should know before the first turn.
    fn greeting(&self, session: &Session) -> Vec<String> {
        let Session {
            mode,
            project,
            options,
            ..
        } = session;
        let mut notices = Vec::new();
        // Editors resend their own default, so this may not be what the person expects.
        if *mode >= Mode::Auto || session.stored.is_some_and(|stored| stored != *mode) {
            notices.push(format!(
                "This session is in **{mode}**. {}.",
                mode.description()
            ));
        }
        if let Some(current) = options
            .reported
            .get("mode")
            .filter(|_| session.steering.working_mode().is_none())
        {
            let others = text::list(options.mode_ids.iter().filter(|id| *id != current));
            notices.push(format!(
                "The agent is in its own mode {}{}. The gate decides only what the agent asks about; pass `--native-mode ID` to keep it in the mode that asks most.",
                code(current),
                if others.is_empty() { others } else { format!(" and also has {others}") },
            ));
        }
        notices.extend(self.trust_notice(session));
        notices.extend(project.warnings.iter().cloned());
        notices
    }

    pub(super) fn trust_notice(&self, session: &Session) -> Option<String> {
        let (project, name) = (&session.project, self.profile.name);
        let agent_files = text::list(&project.agent_files);
        if project.trusted {
            let lags = self.profile.trust == TrustReach::AtLaunch
                && !self.settings.launched_trusted
                && !agent_files.is_empty();
            return lags.then(|| format!("{name} was started in a folder that was not trusted, so it ignores {agent_files} until it is started here."));
        }
        let (mut ignored, mut adopted) = (project.ignored.clone(), String::new());
        match self.profile.trust {
            _ if agent_files.is_empty() => {}
            TrustReach::None => {
                adopted = format!(" {name} goes by its own folder trust for {agent_files}.")
            }
            _ => ignored.push(format!(
                "the instructions, hooks and MCP servers in {agent_files}"
            )),
        }
        let ignored = if ignored.is_empty() {
            String::new()
        } else {
            format!(" Ignored: {}.", ignored.join("; "))
        };
        let how = if self.settings.unattended {
            "pass `--trust-project`"
        } else {
            "type `/gate trust`"
        };
        (!ignored.is_empty() || !adopted.is_empty())
            .then(|| format!("This workspace is not trusted.{ignored}{adopted} To trust it, run `acp-gate trust` there or {how}."))
    }
}

impl Session {
    /// A turn starts, so what Stop held back is over.
    fn wake(&mut self) {
        self.stopped = false;
        if self.open_turns == 0 {
            self.calls.begin_turn();
        }
    }

    /// The blocks that the model gets with the next prompt.
    fn take_notes(&mut self) -> Vec<Value> {
        let mut notes: Vec<Value> = self.untold.take_block().into_iter().collect();
        if self.mode == Mode::Plan && !self.steering.has_plan() {
            notes.push(json!({"type": "text", "text": PLAN_NOTE}));
        }
        notes
    }
}

/// The name and argument of a slash command. One agent also takes `$` for the slash.
fn slash_command(text: &str) -> Option<(&str, &str)> {
    let rest = text
        .trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
        .strip_prefix(['/', '$'])?
        .trim();
    Some(
        rest.split_once(char::is_whitespace)
            .map_or((rest, ""), |(name, argument)| (name, argument.trim())),
    )
}
