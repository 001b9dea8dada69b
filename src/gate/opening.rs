//! Opening a session by new, load, resume or fork, and closing it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Value, json};

use super::ledger::Purpose;
use super::routing::Outcome;
use super::session::{Phase, Session};
use super::{Change, Gate, META, Project};
use crate::flavor::{TrustReach, object_at};
use crate::policy::{Mode, Workspace};
use crate::text::code;
use crate::wire::{Frame, Id, Side, items};

/// A request to open a session, while the agent works on it.
pub(super) struct Opening {
    /// Known beforehand on load and resume.
    id: Option<String>,
    is_new: bool,
    params: Value,
    workspace: Workspace,
    project: Rc<Project>,
    /// A mode that came with the request, which counts as a person's pick.
    picked: Option<Mode>,
    /// The mode to start in otherwise, or why there is none.
    restored: Result<Mode, String>,
    stored: Option<Mode>,
}

impl Gate {
    pub(super) fn on_open(
        &mut self,
        id: &Id,
        method: &str,
        frame: &Frame<'_>,
        mut params: Value,
    ) -> Result<(), String> {
        let (workspace, project) = self.survey(&params)?;
        if self.profile.trust == TrustReach::AtLaunch
            && self.settings.launched_trusted
            && !project.trusted
        {
            let (name, cwd) = (self.profile.name, code(&workspace.cwd.to_string_lossy()));
            return Err(format!(
                "{name} was started in a trusted folder and would adopt {cwd}, which is not trusted; start it there, or run `acp-gate trust` there"
            ));
        }
        let picked = self.take_mode_option(&mut params, &project)?;
        let source = params["sessionId"]
            .as_str()
            .filter(|_| method != "session/new")
            .map(str::to_owned);
        let (stored, restored) = self.restore(source.as_deref(), &project);
        if let (Err(why), "session/fork", None) = (&restored, method, picked) {
            return Err(format!("{why}. Pick a mode before forking"));
        }
        self.flavor.open(&mut params, project.trusted);
        let text = frame.with(&params);
        let known_id = source.filter(|_| method != "session/fork");
        if let Some(known_id) = &known_id {
            let session = self.sessions.entry(known_id.clone()).or_default();
            session.is_picked = false;
            if session.phase == Phase::Stray {
                session.mode = Mode::Plan;
                session.move_to(workspace.clone(), project.clone());
            }
            if method == "session/load" || session.phase == Phase::Stray {
                session.phase = Phase::Loading;
            }
        }
        let opening = Opening {
            id: known_id,
            is_new: method == "session/new",
            params,
            workspace,
            project,
            picked,
            restored,
            stored,
        };
        self.pass_request(Side::Agent, id, text, Purpose::Open(Box::new(opening)));
        Ok(())
    }

    fn survey(&self, params: &Value) -> Result<(Workspace, Rc<Project>), String> {
        let cwd = params["cwd"]
            .as_str()
            .map(Path::new)
            .filter(|cwd| cwd.is_absolute())
            .ok_or("`cwd` must be an absolute path")?;
        let more: Vec<PathBuf> = items(&params["additionalDirectories"])
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect();
        Ok((
            self.settings.workspace(cwd, &more, &*self.world),
            self.world.project(Some(cwd))?,
        ))
    }

    /// Takes every mode setting out of the `configOptions` that came with the request, and admits the gate's.
    fn take_mode_option(
        &self,
        params: &mut Value,
        project: &Project,
    ) -> Result<Option<Mode>, String> {
        let Some(Value::Array(options)) = params.get_mut("configOptions") else {
            return Ok(None);
        };
        let picked = options
            .iter()
            .rfind(|option| option["configId"] == "mode")
            .map(|option| self.admit(&option["value"], project));
        options.retain(|option| {
            option["configId"] != "mode"
                && !self
                    .profile
                    .dials
                    .iter()
                    .any(|dial| option["configId"] == dial.option)
        });
        picked.transpose()
    }

    /// The stored mode of `session`, and the mode that it may therefore open in.
    fn restore(
        &self,
        session: Option<&str>,
        project: &Project,
    ) -> (Option<Mode>, Result<Mode, String>) {
        let admission = &self.settings.admission;
        let live = session
            .and_then(|id| self.sessions.get(id))
            .filter(|live| live.phase == Phase::Open);
        let stored = match (live, session) {
            (Some(live), _) => live.unavailable.clone().map_or(Ok(Some(live.mode)), Err),
            (None, Some(id)) => self
                .world
                .stored_mode(id)
                .map_err(|why| format!("this session's mode is not known: {why}")),
            (None, None) => Ok(None),
        };
        let restored = stored.clone().and_then(|stored| match stored {
            Some(mode) => project.admit(&self.settings, mode),
            None => Ok(admission.lower(self.settings.start_mode, project.ceiling.as_ref())),
        });
        (stored.unwrap_or_default(), restored)
    }

    pub(super) fn on_opened(
        &mut self,
        opening: Opening,
        outcome: Outcome,
    ) -> Result<Option<Value>, String> {
        let known_id = opening.id.clone();
        let opened = outcome
            .ok()
            .map(|result| self.establish(opening, result))
            .transpose();
        if let Some(id) = known_id.filter(|_| !matches!(opened, Ok(Some(_)))) {
            match self.sessions.get_mut(&id) {
                // It was open before, and still is.
                Some(session) if session.steering.is_set_up() && opened.is_ok() => {
                    session.phase = Phase::Open
                }
                _ => self.forget(&id),
            }
        }
        opened
    }

    fn establish(&mut self, opening: Opening, mut result: Value) -> Result<Value, String> {
        let Opening {
            id,
            is_new,
            params,
            mut workspace,
            project,
            picked,
            restored,
            stored,
        } = opening;
        let id = id
            .or_else(|| result["sessionId"].as_str().map(str::to_owned))
            .ok_or("the agent named no session")?;
        self.flavor
            .opened(&id, &params, &result)
            .map_err(|why| self.recipe_failed(&why))?;
        workspace.plan_file = self
            .profile
            .plan_file
            .map(|pattern| pattern.replace("SESSION", &id.replace('*', "")));
        self.children.remove(&id);
        let session = self.sessions.entry(id.clone()).or_default();
        // A person may have picked a mode while the agent was at work.
        let standing = picked
            .or(session.is_picked.then_some(session.mode))
            .map_or(restored, Ok);
        let standing = standing.and_then(|mode| project.admit(&self.settings, mode));
        session.stand(standing.clone());
        session.move_to(workspace, project.clone());
        session.phase = Phase::Open;
        (session.stored, session.greeted) = (stored, false);
        session.options.learn(&result, self.profile.dials);
        self.set_up_steering(&id, is_new);
        self.reconsider(&id);
        if let Ok(mode) = standing {
            self.store_mode(&id, Some(mode));
        }
        let reviewer = self.settings.subagent_reviewer(self.profile);
        object_at(&mut result, "_meta")[META] =
            json!({"project_trusted": project.trusted, "subagent_ask_reviewer": reviewer});
        self.add_picker(&self.sessions[&id], &mut result);
        Ok(result)
    }

    /// `session/options`: the picker that a session there would have.
    pub(super) fn on_options(
        &mut self,
        params: &Value,
        mut result: Value,
    ) -> Result<Value, String> {
        let (_, project) = self.survey(params)?;
        let (_, restored) = self.restore(params["sessionId"].as_str(), &project);
        let mut preview = Session::default();
        preview.project = project;
        preview.stand(restored);
        preview.options.learn(&result, self.profile.dials);
        if !result.is_object() {
            result = json!({});
        }
        self.add_picker(&preview, &mut result);
        Ok(result)
    }

    pub(super) fn store_mode(&mut self, id: &str, mode: Option<Mode>) {
        if let Err(why) = self.world.store(&Change::Mode {
            session: id.to_owned(),
            mode,
        }) && !std::mem::replace(&mut self.warned_of_store, true)
        {
            self.announce(&format!("Modes are not being remembered for later: {why}"));
        }
    }

    pub(super) fn on_closed(&mut self, id: &str, delete: bool) {
        self.forget(id);
        if delete {
            self.store_mode(id, None);
        }
    }

    fn forget(&mut self, id: &str) {
        self.stop_if_busy(id);
        self.sessions.shift_remove(id);
        self.children.retain(|_, child| child.root != id);
        self.advising
            .retain(|_, (decision, _)| decision.session != id);
        self.flavor.closed(id);
    }
}
