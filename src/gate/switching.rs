//! A change of mode, and what it means for the actions that are under way.

use serde_json::{Value, json};

use super::calls::Standing;
use super::picker::UNAVAILABLE;
use super::{Decider, Gate, Project, wording};
use crate::flavor::Form;
use crate::policy::{Action, Mode, NotAdmitted, UnknownMode, Verdict};
use crate::wire::{Id, Side};

impl Gate {
    pub(super) fn on_set_mode(
        &mut self,
        id: &Id,
        session: &str,
        mode: &Value,
    ) -> Result<(), String> {
        self.pick(session, mode)?;
        self.reply(Side::Editor, id, &json!({}));
        Ok(())
    }

    pub(super) fn admit(&self, mode: &Value, project: &Project) -> Result<Mode, String> {
        let mode = mode
            .as_str()
            .ok_or("a mode is given by its id, as text")?
            .parse()
            .map_err(|why: UnknownMode| why.to_string())?;
        self.settings
            .admission
            .admit(mode, project.ceiling.as_ref())
            .map_err(|why: NotAdmitted| why.to_string())
    }

    /// A person's choice in the picker.
    pub(super) fn pick(&mut self, id: &str, mode: &Value) -> Result<(), String> {
        let session = self.open_session(id)?;
        if session.unavailable.is_some() && mode == UNAVAILABLE {
            return Ok(());
        }
        let project = session.project.clone();
        // Several editors only log a refusal.
        let mode = self
            .admit(mode, &project)
            .inspect_err(|why| self.tell(id, &format!("The mode was not changed: {why}.")))?;
        self.switch(id, mode);
        Ok(())
    }

    /// `mode` must be admitted.
    pub(super) fn switch(&mut self, id: &str, mode: Mode) {
        let Ok(session) = self.open_session(id) else {
            return;
        };
        session.is_picked = true;
        if session.unavailable.take().is_none() && session.mode == mode {
            return;
        }
        let is_down = mode < std::mem::replace(&mut session.mode, mode);
        session.steering.try_again();
        self.store_mode(id, Some(mode));
        self.show_picker(id);
        if is_down {
            self.reconsider(id);
        }
        self.steer();
    }

    /// Holds what is under way to a mode or to rules that have become stricter. Approves nothing.
    pub(super) fn reconsider(&mut self, id: &str) {
        let Some(session) = self.sessions.get(id) else {
            return;
        };
        let passed = || {
            session
                .calls
                .iter()
                .filter_map(|call| Some((call, call.standing.passed()?)))
        };
        let with_classifier = |standing: &Standing| matches!(standing, Standing::Passed(pass) if pass.by == Decider::Classifier);
        let batch_is_open = self.profile.runs_batches_together
            && (self
                .held
                .values()
                .any(|held| held.root == id && held.request.form != Form::EditorCall)
                || session
                    .calls
                    .iter()
                    .any(|call| with_classifier(&call.standing) && !call.has_started()));
        let (mut doomed, mut running) = (Vec::new(), Vec::new());
        for (call, pass) in passed() {
            let ruling = self.decide(
                &pass.action,
                &self.case(session, self.mode_in(id, call.is_delegated)),
            );
            if batch_is_open && !call.has_started() && ruling.verdict == Verdict::Deny {
                doomed.push(wording::label(&pass.action, &session.workspace));
            } else if matches!(pass.action, Action::Run { .. }) && ruling.verdict != Verdict::Allow
            {
                running.push(wording::label(&pass.action, &session.workspace));
            }
        }
        if !doomed.is_empty() {
            // Any answer to the batch's last request would start the calls before it.
            self.tell(
                id,
                &format!(
                    "The turn was cancelled, so that {} does not start.",
                    doomed.join(", ")
                ),
            );
            return self.stop(id);
        }
        if !running.is_empty() {
            self.tell(
                id,
                &format!(
                    "The switch does not stop what is already running: {}.",
                    running.join(", ")
                ),
            );
        }
        for ticket in self.held_in(id) {
            self.rejudge(ticket);
        }
    }
}
