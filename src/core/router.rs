//! The core's one entrance. It finds the session that a message belongs to, and does what concerns
//! several sessions at once.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::chat_command::ChatCommand;
use super::context::{Advice, Context};
use super::covers::{self, Screening};
use super::decision::{Decider, Decision};
use super::errands::{Errand, ShellReport};
use super::errors::SessionError;
use super::opening::{self, OpenRequest, Opened, Opening};
use super::output::{Output, Step, Unsent};
use super::prompts::{self, Dispatch, Prompt};
use super::question::{Choice, Meaning};
use super::refusal::Withdrawal;
use super::request::{Approval, Pending};
use super::scope::{Phase, Picker, Scope};
use super::session::Session;
use super::settings::Settings;
use super::steering::NativeModes;
use super::subagents::Subagents;
use super::world::{Change, FileError, Project, World};
use super::{findings, switching, updates};
use crate::flavor::Flavor;
use crate::message::{ById, CallUpdate, Editor, Request, SessionId, Ticket};
use crate::policy::{Action, Mode, Opinion, quote_opinion};

const MAX_STRAYS: usize = 64;

/// After any call, [`Self::take_outputs`] says what is to be done.
pub(crate) struct Router {
    sessions: ById<SessionId, Session>,
    subagents: Subagents,
    cx: Context,
}

/// Where an update belongs.
pub(crate) struct Placement {
    /// The session that governs it.
    pub(crate) root: SessionId,
    /// The agent is replaying its history.
    pub(crate) is_history: bool,
    /// It came in the session of a subagent that the editor knows nothing of.
    pub(crate) is_hidden: bool,
}

impl Router {
    pub(crate) fn new(settings: Rc<Settings>, flavor: Arc<Flavor>, world: Rc<dyn World>) -> Self {
        let cx = Context::new(settings, flavor, world);
        Self {
            sessions: ById::default(),
            subagents: Subagents::default(),
            cx,
        }
    }

    pub(crate) fn take_outputs(&mut self) -> Vec<Output> {
        self.steer_if_needed();
        if !self.cx.announcements.is_empty()
            && let Some(session) = self
                .sessions
                .values_mut()
                .find(|session| session.turn.is_open())
        {
            session.chat.catch_up(&mut self.cx);
        }
        std::mem::take(&mut self.cx.outputs)
    }

    // The life of a request.

    pub(crate) fn on_request(&mut self, ticket: Ticket, request: Request) {
        let _span = tracing::debug_span!("request", ticket = ticket.0).entered();
        let root = self.governing_session(&request.session);
        let subagent = self.subagents.get(&request.session);
        let deadline = request.deadline;
        self.sessions[&root].receive(ticket, request, subagent, &mut self.cx);
        self.steer_if_needed();

        let session = &mut self.sessions[&root];
        session.drive(ticket, &mut self.cx, Pending::advance);
        if let Some(deadline) = deadline
            && session.pending.contains_key(&ticket)
        {
            self.cx.emit(Output::AwaitDeadline(ticket, deadline));
        }
    }

    /// The editor has answered a question.
    pub(crate) fn on_choice(&mut self, ticket: Ticket, choice: Choice) {
        let Some((session, cx)) = self.session_of(ticket) else {
            return;
        };
        if let Some(approval) =
            session.drive(ticket, cx, |pending, at| pending.on_choice(choice, at))
        {
            let id = session.id.clone();
            self.on_approval(&id, ticket, approval);
        }
    }

    fn on_approval(&mut self, id: &SessionId, ticket: Ticket, Approval { yes, meaning }: Approval) {
        // The rules are stored before the agent hears, so that its next call counts under them.
        if let Meaning::Always(list, rules) = &meaning {
            let cwd = self.sessions[id].scope.workspace.cwd.clone();
            if let Err(why) = self.store(&Change::Grant {
                cwd,
                list: *list,
                rules: rules.clone(),
            }) {
                let notice =
                    format!("Allowed this once only, since the rule could not be stored: {why}.");
                self.sessions[id].notify(notice, &mut self.cx);
            }
            // Storing reads the config again, which may have lowered the mode.
            self.steer_if_needed();
        }
        let session = &mut self.sessions[id];
        let leaves_plan =
            session.pending.get(&ticket).map(Pending::action) == Some(&Action::LeavePlan);
        session.allow(ticket, Decider::Person, yes, &mut self.cx);
        if let Meaning::Switch(_, mode) = meaning {
            if leaves_plan {
                session.steering.follow(mode);
            }
            if session.scope.mode() < mode && session.scope.admit(mode).is_ok() {
                switching::switch(session, mode, &mut self.cx);
            }
        }
    }

    /// The checker has answered.
    pub(crate) fn on_opinion(&mut self, ticket: Ticket, opinion: &Opinion) {
        if let Some((session, cx)) = self.session_of(ticket) {
            session.drive(ticket, cx, |pending, at| pending.on_opinion(opinion, at));
        } else if let Some(Advice { decision, label }) = self.cx.advice.remove(&ticket)
            && let Opinion::Ask(reason) = opinion
        {
            let reason = quote_opinion(reason);
            if let Some(session) = self.sessions.get_mut(&decision.session) {
                let notice = format!(
                    "Yolo went ahead with {label}, which the checker would have held: {reason}"
                );
                session.notify(notice, &mut self.cx);
            }
            self.cx
                .emit(Output::Decided(Decision { reason, ..decision }));
        }
    }

    pub(crate) fn on_details_overdue(&mut self, ticket: Ticket) {
        if let Some((session, cx)) = self.session_of(ticket) {
            session.drive(ticket, cx, Pending::on_details_overdue);
        }
    }

    pub(crate) fn on_deadline(&mut self, ticket: Ticket) {
        if let Some((session, cx)) = self.session_of(ticket) {
            session.stop(Withdrawal::Deadline, cx);
        }
    }

    pub(crate) fn on_shell_report(&mut self, report: &ShellReport) {
        if let Some(session) = self.sessions.get_mut(&report.session) {
            findings::follow(session, &report.finding, &mut self.cx);
        }
    }

    /// The agent has taken a request back.
    pub(crate) fn on_taken_back(&mut self, ticket: Ticket) {
        if let Some((session, cx)) = self.session_of(ticket) {
            session.withdraw(ticket, Withdrawal::TakenBack, cx);
        }
    }

    // What else the agent does.

    pub(crate) fn on_editor_call(&mut self, request: Request) -> Screening {
        let root = self.governing_session(&request.session);
        let subagent = self.subagents.get(&request.session);
        covers::screen(&mut self.sessions[&root], request, subagent, &self.cx)
    }

    /// The session that governs a call which need not name one: of those that `fit` and are at
    /// work, the one in the lowest mode.
    pub(crate) fn likeliest_session(
        &self,
        named: Option<SessionId>,
        fits: impl Fn(&SessionId) -> bool,
    ) -> SessionId {
        if let Some(named) = named {
            return self.subagents.root_of(&named).clone();
        }
        let open = self.sessions.values().filter(|it| !it.scope.is_stray());
        open.min_by_key(|it| (!fits(&it.id), !it.turn.is_open(), it.scope.mode()))
            .map(|session| session.id.clone())
            .unwrap_or_default()
    }

    /// Where `path` really is, if it is the plan file of that session.
    pub(crate) fn plan_file(&self, session: &SessionId, path: &Path) -> Option<PathBuf> {
        let session = self.sessions.get(self.subagents.root_of(session))?;
        covers::plan_file(path, &session.scope.workspace, &*self.cx.world)
    }

    /// The first half of an update, which is done before the editor gets it.
    pub(crate) fn place_update(&mut self, update: &CallUpdate) -> Placement {
        let root = self.governing_session(&update.session);
        let session = &mut self.sessions[&root];
        if update.is_end() {
            updates::withdraw_question(session, &update.call, &mut self.cx);
        }
        Placement {
            root,
            is_history: session.scope.phase == Phase::Loading,
            is_hidden: self
                .subagents
                .get(&update.session)
                .is_some_and(|subagent| !subagent.is_shown),
        }
    }

    pub(crate) fn on_update(&mut self, placement: &Placement, update: &CallUpdate) {
        if let Some(session) = self.sessions.get_mut(&placement.root) {
            updates::follow(
                session,
                update,
                self.subagents.get(&update.session),
                &mut self.cx,
            );
        }
    }

    pub(crate) fn on_subagent(
        &mut self,
        parent: &SessionId,
        id: SessionId,
        cwd: Option<String>,
        is_shown: bool,
    ) {
        // An agent cannot move one of the editor's own sessions under another's mode.
        if self.open_session(&id).is_err() {
            self.governing_session(parent);
            self.subagents.add(parent, id, cwd, is_shown);
        }
    }

    pub(crate) fn has_subagents(&self) -> bool {
        !self.subagents.is_empty()
    }

    pub(crate) fn is_subagent(&self, id: &SessionId) -> bool {
        self.subagents.get(id).is_some()
    }

    pub(crate) fn on_dial_reported(&mut self, id: &SessionId, dial: &str, value: &str) {
        if let Some(session) = self.sessions.get_mut(id) {
            switching::on_dial_reported(session, dial, value, &mut self.cx);
        }
        self.steer_if_needed();
    }

    /// The agent has listed all of its dials again.
    pub(crate) fn on_dials_listed(&mut self, id: &SessionId, dials: &[(String, String)]) {
        for (dial, value) in dials {
            if self
                .sessions
                .get(id)
                .is_some_and(|session| !session.steering.was_reported(dial, value))
            {
                self.on_dial_reported(id, dial, value);
            }
        }
    }

    /// The agent has answered an [`Output::Steer`], or why it did not take the step.
    pub(crate) fn on_steered(&mut self, id: &SessionId, step: Step, taken: Result<(), String>) {
        if let Some(session) = self.sessions.get_mut(id) {
            switching::on_steered(session, step, taken, &mut self.cx);
        }
    }

    // Opening and closing.

    pub(crate) fn begin_opening(&mut self, request: OpenRequest) -> Result<Opening, SessionError> {
        let live = request.source.as_ref().and_then(|id| self.sessions.get(id));
        let opening = Opening::new(request, live, &self.cx)?;
        if let Some(id) = &opening.id {
            opening.prepare(self.entry(id).0);
        }
        Ok(opening)
    }

    /// `named` is the id in the agent's answer. Call [`Self::steer`] once the editor has it.
    pub(crate) fn complete_opening(
        &mut self,
        opening: Opening,
        named: Option<SessionId>,
        modes: NativeModes,
    ) -> Result<Opened, SessionError> {
        let id = opening.id.clone().or(named).ok_or(SessionError::Unnamed)?;
        self.subagents.remove(&id);
        let (session, cx) = self.entry(&id);
        Ok(opening.complete(session, modes, cx))
    }

    /// The agent did not open the session. One that was open before still is.
    pub(crate) fn fail_opening(&mut self, opening: Opening) {
        match opening.id.as_ref().and_then(|id| self.sessions.get_mut(id)) {
            Some(session) if session.history.has_opened => session.scope.phase = Phase::Open,
            _ => self.refuse_opening(opening),
        }
    }

    /// The agent opened the session in a way that the gate cannot stand behind.
    pub(crate) fn refuse_opening(&mut self, opening: Opening) {
        if let Some(id) = opening.id {
            self.forget(&id);
        }
    }

    /// The picker that such a session would have.
    pub(crate) fn preview(&self, request: &OpenRequest) -> Result<Picker, SessionError> {
        let live = request.source.as_ref().and_then(|id| self.sessions.get(id));
        opening::preview(request, live, &self.cx)
    }

    pub(crate) fn on_closed(&mut self, id: &SessionId, is_deleted: bool) {
        self.forget(id);
        if is_deleted {
            self.cx.store_mode(id, None);
        }
    }

    fn forget(&mut self, id: &SessionId) {
        self.stop_if_busy(id);
        self.sessions.shift_remove(id);
        self.subagents.remove_all_of(id);
        self.cx
            .advice
            .retain(|_, advice| advice.decision.session != *id);
        if let Some(classifier) = &mut self.cx.classifier {
            classifier.on_closed(id);
        }
        self.cx.tell_sandbox(Errand::Close(id.clone()));
        self.cx.emit(Output::Forget(id.clone()));
    }

    // What the person does.

    pub(crate) fn set_editor(&mut self, editor: Editor) {
        self.cx.editor = editor;
    }

    pub(crate) fn on_prompt(&mut self, prompt: Prompt) -> Result<Dispatch, SessionError> {
        let (session, cx) = self.open_session(&prompt.session)?;
        if session.scope.phase == Phase::Loading {
            return Err(SessionError::StillLoading);
        }
        let refreshed = switching::refresh(session, cx);
        self.steer_if_needed();
        match &prompt.gate_command {
            Some(argument) if !self.cx.settings.unattended => {
                self.on_chat_command(&prompt.session, &ChatCommand::parse(argument), refreshed);
                Ok(Dispatch::Answered)
            }
            _ => prompts::submit(
                &mut self.sessions[&prompt.session],
                prompt,
                refreshed,
                &mut self.cx,
            ),
        }
    }

    fn on_chat_command(
        &mut self,
        id: &SessionId,
        command: &ChatCommand,
        refreshed: Result<(), FileError>,
    ) {
        let revoked = match command.change(&self.sessions[id]) {
            Some(change) => self.store(&change),
            None => refreshed.map(|()| Vec::new()),
        };
        let session = &mut self.sessions[id];
        let answer = command.answer(revoked, session, &self.cx);
        session.chat.catch_up(&mut self.cx);
        session.chat.say(answer, &mut self.cx);
    }

    /// `mode` is the id of an entry in the picker, if that is text.
    pub(crate) fn on_pick(
        &mut self,
        id: &SessionId,
        mode: Option<&str>,
    ) -> Result<Picker, SessionError> {
        let (session, cx) = self.open_session(id)?;
        switching::pick(session, mode, cx)?;
        Ok(session.scope.picker())
    }

    pub(crate) fn picker(&self, id: &SessionId) -> Result<Picker, SessionError> {
        match self.sessions.get(id) {
            Some(session) if !session.scope.is_stray() => Ok(session.scope.picker()),
            _ => Err(SessionError::NotOpen(id.clone())),
        }
    }

    pub(crate) fn is_open(&self, id: &SessionId) -> bool {
        self.sessions
            .get(id)
            .is_some_and(|session| session.scope.phase == Phase::Open)
    }

    pub(crate) fn is_trusted(&self, id: &SessionId) -> bool {
        self.sessions
            .get(id)
            .is_some_and(|session| session.scope.project.trusted)
    }

    /// Tells the person of something that concerns no one session.
    pub(crate) fn announce(&mut self, notice: String) {
        self.cx.announce(notice);
    }

    // Turns.

    /// The agent has started a turn for an interjection, and will not say when that ends.
    pub(crate) fn on_turn_started(&mut self, id: &SessionId) {
        if let Some(session) = self.sessions.get_mut(id) {
            prompts::wake(session);
        }
    }

    /// Whether a turn that the agent has ended is to be resumed. If not, it ends.
    pub(crate) fn resumes_turn(&mut self, id: &SessionId, has_ended_normally: bool) -> bool {
        let session = self.sessions.get_mut(id);
        session.is_some_and(|session| prompts::resumes(session, has_ended_normally, &mut self.cx))
    }

    pub(crate) fn on_turn_ended(&mut self, id: &SessionId) {
        if let Some(session) = self.sessions.get_mut(id) {
            session.end_turn(&mut self.cx);
        }
    }

    /// The editor has told the agent to stop, in a session of its own or in a subagent's.
    pub(crate) fn on_cancelled(&mut self, id: &SessionId) {
        for session in self
            .sessions
            .values_mut()
            .filter(|session| session.id != *id)
        {
            for ticket in session.tickets() {
                if session
                    .pending
                    .get(&ticket)
                    .is_some_and(|pending| pending.request.session == *id)
                {
                    session.withdraw(ticket, Withdrawal::TurnCancelled, &mut self.cx);
                }
            }
        }
        if let Some(session) = self.sessions.get_mut(id) {
            session.on_stopped(Withdrawal::TurnCancelled, &mut self.cx);
        }
    }

    pub(crate) fn stop_if_busy(&mut self, id: &SessionId) {
        if let Some(session) = self.sessions.get_mut(id) {
            session.stop_if_busy(&mut self.cx);
        }
    }

    /// Every session, prompting or not: a background command that ends can wake an agent.
    pub(crate) fn stop_all(&mut self) {
        for session in self.sessions.values_mut() {
            if session.scope.is_stray() {
                session.stop_if_busy(&mut self.cx);
            } else {
                session.stop(Withdrawal::TurnCancelled, &mut self.cx);
            }
        }
    }

    pub(crate) fn on_editor_gone(&mut self) {
        self.cx.is_cut_off = true;
        self.stop_all();
    }

    pub(crate) fn on_agent_gone(&mut self) {
        self.cx.is_cut_off = true;
        let mut tickets: Vec<Ticket> = self.sessions.values().flat_map(Session::tickets).collect();
        tickets.sort();
        for ticket in tickets {
            if let Some((session, cx)) = self.session_of(ticket) {
                session.withdraw(ticket, Withdrawal::AgentGone, cx);
            }
        }
        for session in self.sessions.values_mut() {
            for (prompt, _) in session.turn.take_parked() {
                self.cx
                    .emit(Output::Release(prompt, Err(Unsent::AgentGone)));
            }
        }
    }

    // All sessions at once.

    /// Takes the next step in every session that needs one, and lets go of what waited in those
    /// that do not.
    pub(crate) fn steer(&mut self) {
        let cx = &mut self.cx;
        cx.needs_steering = false;
        if cx.is_cut_off {
            return;
        }
        let sessions = self.sessions.values_mut();
        let mut open: Vec<_> = sessions
            .filter(|session| session.scope.phase == Phase::Open)
            .collect();
        // One session's step can undo another's, so this goes round until nothing moves.
        let mut has_moved = true;
        while has_moved {
            has_moved = false;
            for session in &mut open {
                has_moved |= switching::steer(session, cx);
            }
        }
        for session in open {
            if !session.steering.is_busy() {
                prompts::release(session, cx);
            }
        }
    }

    fn steer_if_needed(&mut self) {
        if self.cx.needs_steering {
            self.steer();
        }
    }

    /// Stores a change to rules or trust, and brings every session up to date with it.
    fn store(&mut self, change: &Change) -> Result<Vec<String>, FileError> {
        let revoked = self.cx.world.store(change)?;
        for session in self
            .sessions
            .values_mut()
            .filter(|session| !session.scope.is_stray())
        {
            // A file that is broken now refuses that session's next prompt.
            let _ = switching::refresh(session, &mut self.cx);
        }
        Ok(revoked)
    }

    // Finding a session.

    fn open_session(
        &mut self,
        id: &SessionId,
    ) -> Result<(&mut Session, &mut Context), SessionError> {
        match self.sessions.get_mut(id) {
            Some(session) if !session.scope.is_stray() => Ok((session, &mut self.cx)),
            _ => Err(SessionError::NotOpen(id.clone())),
        }
    }

    fn session_of(&mut self, ticket: Ticket) -> Option<(&mut Session, &mut Context)> {
        let id = self
            .sessions
            .values()
            .find(|session| session.pending.contains_key(&ticket))?
            .id
            .clone();
        self.update_stray(&id);
        Some((&mut self.sessions[&id], &mut self.cx))
    }

    fn entry(&mut self, id: &SessionId) -> (&mut Session, &mut Context) {
        let new = || Session::new(id.clone(), Scope::stray(self.cx.settings.clone()));
        (
            self.sessions.entry(id.clone()).or_insert_with(new),
            &mut self.cx,
        )
    }

    /// The id of the session that governs `id`. One that nobody announced is made on the spot.
    fn governing_session(&mut self, id: &SessionId) -> SessionId {
        let root = self.subagents.root_of(id).clone();
        if !self.sessions.contains_key(&root) {
            self.evict_stray();
            let everywhere = self.cx.world.project(None).unwrap_or_default();
            self.entry(&root).0.scope.project = Rc::new(Project {
                rules: everywhere.rules.clone(),
                managed_rules_only: everywhere.managed_rules_only.clone(),
                ..Project::default()
            });
        }
        self.update_stray(&root);
        root
    }

    fn announced(&self) -> impl Iterator<Item = &Scope> {
        self.sessions
            .values()
            .map(|session| &session.scope)
            .filter(|scope| !scope.is_stray())
    }

    /// A stray session may belong to any open workspace, so whatever one of them forbids holds.
    fn update_stray(&mut self, id: &SessionId) {
        let scope = &self.sessions[id].scope;
        if !scope.is_stray() {
            return;
        }
        let highest = Mode::Default.min(self.cx.settings.start_mode);
        let lowest = self.announced().map(Scope::mode).fold(highest, Mode::min);
        let mut missing = Vec::new();
        for rule in self.announced().flat_map(|open| open.project.rules.all()) {
            if rule.list.tightens()
                && !scope.project.rules.all().contains(rule)
                && !missing.contains(rule)
            {
                missing.push(rule.clone());
            }
        }
        let scope = &mut self.sessions[id].scope;
        scope.phase = Phase::Stray { lowest };
        if !missing.is_empty() {
            Rc::make_mut(&mut scope.project).rules = scope.project.rules.with(missing);
        }
    }

    fn evict_stray(&mut self) {
        let strays = || {
            self.sessions
                .values()
                .filter(|session| session.scope.is_stray())
        };
        if strays().count() >= MAX_STRAYS
            && let Some(idle) = strays().find(|session| session.pending.is_empty())
        {
            let id = idle.id.clone();
            self.sessions.shift_remove(&id);
            self.cx.emit(Output::Forget(id));
        }
    }

    /// The sessions of which anything is kept.
    #[cfg(test)]
    pub(crate) fn remembered(&self) -> impl Iterator<Item = &SessionId> {
        let advised = self
            .cx
            .advice
            .values()
            .map(|advice| &advice.decision.session);
        self.sessions
            .keys()
            .chain(self.subagents.roots())
            .chain(advised)
    }
}
