//! A session's state, which session an id belongs to, and how the gate speaks in its chat.

use std::rc::Rc;

use agent_client_protocol::v1::schema::{ContentChunk, SessionUpdate};
use serde_json::{Value, json};

use super::calls::Calls;
use super::cards::Cards;
use super::picker::AgentOptions;
use super::prompt::Parked;
use super::steering::Steering;
use super::streak::Streak;
use super::telling::Untold;
use super::typed::Wishes;
use super::{Gate, Project};
use crate::policy::{Action, Analysis, Case, Mode, Ruling, Workspace, decide};
use crate::wire::Side;

const MAX_STRAYS: usize = 64;
const MAX_CHILDREN: usize = 4096;
const MAX_NOTICES: usize = 16;

#[derive(Default)]
pub(super) struct Session {
    pub(super) mode: Mode,
    /// Why it has no mode until a person picks one. Meanwhile `mode` is plan.
    pub(super) unavailable: Option<String>,
    pub(super) workspace: Workspace,
    pub(super) project: Rc<Project>,
    pub(super) phase: Phase,
    /// The mode that was stored when it opened.
    pub(super) stored: Option<Mode>,
    pub(super) greeted: bool,
    /// Its mode has changed since the latest request to open it.
    pub(super) is_picked: bool,

    pub(super) options: AgentOptions,
    pub(super) steering: Steering,
    pub(super) calls: Calls,
    pub(super) cards: Cards,
    pub(super) refusals: Streak,
    pub(super) untold: Untold,
    pub(super) wishes: Wishes,
    /// Prompts that wait until the agent is in the right mode of its own.
    pub(super) parked: Vec<Parked>,
    pub(super) open_turns: usize,
    /// Since the last prompt, the turn was cancelled. Nothing more is let through.
    pub(super) stopped: bool,
    /// Editors hide text between turns, so it waits for the next.
    notices: Vec<String>,
}

impl Session {
    pub(super) fn move_to(&mut self, workspace: Workspace, project: Rc<Project>) {
        // What was let through was judged in the old folder, and would mean something else in the new one.
        if workspace.cwd != self.workspace.cwd {
            self.calls.revoke();
        }
        self.workspace = workspace;
        self.project = project;
    }

    /// Takes an admitted mode, or the reason why there is none.
    pub(super) fn stand(&mut self, mode: Result<Mode, String>) {
        (self.mode, self.unavailable) = (*mode.as_ref().unwrap_or(&Mode::Plan), mode.err());
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    /// Nobody announced it.
    #[default]
    Stray,
    /// The agent is replaying its history.
    Loading,
    Open,
}

/// A subagent's session.
pub(super) struct Child {
    pub(super) root: String,
    pub(super) cwd: Option<String>,
    /// The editor was told of it, and can show a request in it.
    pub(super) is_shown: bool,
}

impl Gate {
    /// The session whose mode and workspace govern `id`. One that nobody announced is made on the spot.
    pub(super) fn root_of(&mut self, id: &str) -> String {
        let root = self
            .children
            .get(id)
            .map_or(id, |child| &child.root)
            .to_owned();
        if !self.sessions.contains_key(&root) {
            self.evict_stray();
            let everywhere = self.world.project(None).unwrap_or_default();
            // It may belong to any open workspace, so whatever one of them forbids holds.
            let projects = self
                .sessions
                .values()
                .filter(|open| open.phase != Phase::Stray)
                .map(|open| &open.project);
            let forbidden = projects
                .flat_map(|project| project.rules.all())
                .filter(|rule| rule.list.tightens());
            let mut rules = everywhere.rules.all().to_vec();
            forbidden.for_each(|rule| rules.extend((!rules.contains(rule)).then(|| rule.clone())));
            let project = Rc::new(Project {
                rules: rules.into(),
                ..Project::default()
            });
            let workspace = Workspace {
                landmarks: self.settings.landmarks.clone(),
                ..Workspace::default()
            };
            self.sessions.insert(
                root.clone(),
                Session {
                    project,
                    workspace,
                    ..Session::default()
                },
            );
        }
        root
    }

    fn evict_stray(&mut self) {
        let strays = || {
            self.sessions
                .iter()
                .filter(|(_, session)| session.phase == Phase::Stray)
                .map(|(id, _)| id)
        };
        let idle = strays().find(|id| !self.held.values().any(|held| held.root == **id));
        if let Some(id) = idle.filter(|_| strays().count() >= MAX_STRAYS).cloned() {
            self.sessions.shift_remove(&id);
        }
    }

    pub(super) fn adopt(&mut self, parent: &str, child: String, cwd: Option<&str>, is_shown: bool) {
        // An agent cannot move one of the editor's own sessions under another's mode.
        if self
            .sessions
            .get(&child)
            .is_some_and(|session| session.phase != Phase::Stray)
            || self.children.len() >= MAX_CHILDREN
        {
            return;
        }
        let inherited = self
            .children
            .get(parent)
            .and_then(|parent| parent.cwd.clone());
        let root = self.root_of(parent);
        let known = self.children.entry(child).or_insert(Child {
            root,
            cwd: inherited,
            is_shown,
        });
        known.cwd = cwd.map(str::to_owned).or(known.cwd.take());
    }

    /// An open session of the editor's.
    pub(super) fn open_session(&mut self, id: &str) -> Result<&mut Session, String> {
        let session = self
            .sessions
            .get_mut(id)
            .filter(|session| session.phase != Phase::Stray);
        session.ok_or_else(|| {
            format!(
                "no session {} is open; start or load it first",
                crate::text::code(id)
            )
        })
    }

    /// The mode that an action in `root` is judged in.
    pub(super) fn mode_in(&self, root: &str, is_delegated: bool) -> Mode {
        let open = self
            .sessions
            .values()
            .filter(|session| session.phase != Phase::Stray);
        let own = self
            .sessions
            .get(root)
            .filter(|session| session.phase != Phase::Stray)
            .map(|session| session.mode);
        let lowest = || {
            open.map(|session| session.mode)
                .fold(Mode::Default.min(self.settings.start_mode), Mode::min)
        };
        let ceiling = self
            .settings
            .subagent_ceiling
            .filter(|_| is_delegated || own.is_none());
        own.unwrap_or_else(lowest)
            .min(ceiling.unwrap_or(Mode::Yolo))
    }

    pub(super) fn case<'a>(&'a self, session: &'a Session, mode: Mode) -> Case<'a> {
        Case {
            mode,
            rules: &session.project.rules,
            workspace: &session.workspace,
            reviewer: self.settings.admission.reviewer,
            is_held: false,
        }
    }

    pub(super) fn decide(&self, action: &Action, case: &Case<'_>) -> Ruling {
        decide(
            &Analysis::new(action.clone()).footprint(case.workspace, &*self.world),
            case,
        )
    }

    pub(super) fn update(&mut self, session: &str, update: Value) {
        self.notify(
            Side::Editor,
            "session/update",
            &json!({"sessionId": session, "update": update}),
        );
    }

    /// Tells the person something in the chat: now if a turn is open, else in the next.
    pub(super) fn tell(&mut self, id: &str, notice: &str) {
        match self.sessions.get_mut(id) {
            Some(session) if session.open_turns > 0 => self.say(id, notice),
            Some(session)
                if session.notices.len() < MAX_NOTICES
                    && !session.notices.iter().any(|known| known == notice) =>
            {
                session.notices.push(notice.to_owned());
            }
            _ => {}
        }
    }

    /// As [`Self::tell`], for something that concerns no one session.
    pub(super) fn announce(&mut self, notice: &str) {
        match self
            .sessions
            .iter()
            .find(|(_, session)| session.open_turns > 0)
            .map(|(id, _)| id.clone())
        {
            Some(id) => self.say(&id, notice),
            None if self.notices.len() < MAX_NOTICES => self.notices.push(notice.to_owned()),
            None => {}
        }
    }

    pub(super) fn say_waiting_notices(&mut self, id: &str) {
        let own = self
            .sessions
            .get_mut(id)
            .map(|session| std::mem::take(&mut session.notices))
            .unwrap_or_default();
        for notice in std::mem::take(&mut self.notices).into_iter().chain(own) {
            self.say(id, &notice);
        }
    }

    pub(super) fn say(&mut self, id: &str, notice: &str) {
        let chunk = ContentChunk::new(format!("\n\n**acp-gate:** {notice}\n\n").into());
        let mut update = json!(SessionUpdate::AgentMessageChunk(chunk));
        update["_meta"] = json!({super::META: {"notice": true}});
        self.update(id, update);
    }
}
