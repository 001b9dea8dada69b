//! `fs/*` and `terminal/*`: passed on if they carry out an action that was let through, else judged by themselves.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Gate;
use super::calls::{Pass, Standing, remember};
use super::session::Session;
use crate::flavor::{Form, GENERIC, Request, ToolCall};
use crate::policy::{Action, Entry, Folder, Verdict};
use crate::wire::{Frame, Id, Refusal, Side};

impl Gate {
    pub(super) fn on_editor_call(
        &mut self,
        id: &Id,
        method: &str,
        frame: &Frame<'_>,
    ) -> Result<(), Refusal> {
        let params = frame.read()?;
        // Some editors ignore case in keys, and would act on what the gate took for an unknown one.
        let is_misspelt = |key: &String| {
            ["args", "cwd", "env"]
                .iter()
                .any(|known| key != known && key.eq_ignore_ascii_case(known))
        };
        if params
            .as_object()
            .is_some_and(|params| params.keys().any(is_misspelt))
        {
            return Err(frame.refusal("it misspells a key of its params".into()));
        }
        self.pass_or_hold(id, method, frame, &params);
        Ok(())
    }

    fn pass_or_hold(&mut self, id: &Id, method: &str, frame: &Frame<'_>, params: &Value) {
        let (call, action) = self.read_editor_call(method, params);
        let root = self.root_of(params["sessionId"].as_str().unwrap_or_default());
        let session = &self.sessions[&root];
        let is_denied = || {
            self.decide(&action, &self.case(session, self.mode_in(&root, false)))
                .verdict
                == Verdict::Deny
        };
        if let Action::Read(paths) = &action
            && let [path] = &paths[..]
            && let Some(resolved) = self.world.resolve(&session.workspace.absolute(path))
            && (resolved.entry == Entry::Missing || session.calls.edited.contains(&resolved.path))
            && !is_denied()
        {
            if resolved.entry == Entry::Missing && self.profile.reads_missing_files_as_empty {
                return self.reply(Side::Agent, id, &json!({"content": ""}));
            }
            return self.pass_editor_call(id, &root, &action, frame.text.into());
        }
        if self.spend_cover(&root, &action) {
            return self.pass_editor_call(id, &root, &action, frame.text.into());
        }
        let request = Request {
            action: Some(action),
            ..Request::about(params, Form::EditorCall, call)
        };
        self.hold(id, request, Some(frame.text.to_owned()));
    }

    pub(super) fn pass_editor_call(
        &mut self,
        id: &Id,
        root: &str,
        action: &Action,
        frame: Cow<'_, str>,
    ) {
        let purpose = self.purpose_of_editor_call(root, action, &frame);
        self.pass_request(Side::Editor, id, frame, purpose);
    }

    /// The call as a tool call that an editor can show, and as an action.
    fn read_editor_call(&self, method: &str, params: &Value) -> (Value, Action) {
        let path = &params["path"];
        let call = match method {
            "fs/read_text_file" => json!({"kind": "read", "locations": [{"path": path}]}),
            "fs/write_text_file" => {
                json!({"kind": "edit", "content": [{"type": "diff", "path": path, "newText": params["content"]}]})
            }
            _ => {
                let mut input = json!({"command": params["command"], "args": params["args"], "cwd": params["cwd"], "env": params["env"]});
                if let Value::Array(variables) = &mut input["env"] {
                    variables.retain(|variable| {
                        !self
                            .profile
                            .terminal_env
                            .iter()
                            .any(|name| variable["name"] == *name)
                    });
                }
                json!({"kind": "execute", "rawInput": input})
            }
        };
        let child = self
            .children
            .get(params["sessionId"].as_str().unwrap_or_default());
        let mut tool = ToolCall {
            folder: child.and_then(|child| child.cwd.clone()),
            ..ToolCall::default()
        };
        tool.merge(&call);
        let action = (GENERIC.new)().read(&tool);
        (call, action)
    }

    /// Finds an action under way that `carried` is part of, and uses that part up.
    fn spend_cover(&mut self, root: &str, carried: &Action) -> bool {
        let session = &self.sessions[root];
        let spending = self.canonical(session, carried);
        let covering = session.calls.iter().find(|call| {
            call.standing.passed().is_some_and(|pass| {
                let still_allowed = || {
                    self.decide(
                        &pass.action,
                        &self.case(session, self.mode_in(root, call.is_delegated)),
                    )
                    .verdict
                        != Verdict::Deny
                };
                !pass.spent.contains(&spending)
                    && self.is_part_of(session, carried, &pass.action)
                    && still_allowed()
            })
        });
        let Some(id) = covering
            .map(|call| call.tool.id.clone())
            .filter(|_| self.gone.is_none())
        else {
            return false;
        };
        let call = self.call_of(root, &id);
        // An edit reads its file before it is even decided, so a read is no sign of a start.
        if let (Standing::Passed(Pass { spent, .. }), false) =
            (&mut call.standing, matches!(carried, Action::Read(_)))
        {
            spent.push(spending);
            call.is_carried_out = true;
        }
        true
    }

    /// Whether carrying out `whole` would involve `part`.
    pub(super) fn is_part_of(&self, session: &Session, part: &Action, whole: &Action) -> bool {
        match (
            self.canonical(session, part),
            self.canonical(session, whole),
        ) {
            (Action::Read(part), Action::Read(whole) | Action::Edit(whole))
            | (Action::Edit(part), Action::Edit(whole)) => {
                !part.is_empty() && part.iter().all(|path| whole.contains(path))
            }
            (part @ Action::Run { .. }, whole) => part == whole,
            _ => false,
        }
    }

    /// One spelling for each action, as far as its paths go.
    fn canonical(&self, session: &Session, action: &Action) -> Action {
        let real = |path: &Path| self.real_path(session, path);
        match action {
            Action::Read(paths) => Action::Read(paths.iter().map(|path| real(path)).collect()),
            Action::Edit(paths) => Action::Edit(paths.iter().map(|path| real(path)).collect()),
            Action::Run {
                line,
                folder: Folder::At(folder),
                env,
            } => Action::Run {
                line: line.trim().to_owned(),
                folder: Folder::At(real(folder)),
                env: env.clone(),
            },
            other => other.clone(),
        }
    }

    fn real_path(&self, session: &Session, path: &Path) -> PathBuf {
        let absolute = session.workspace.absolute(path);
        self.world
            .resolve(&absolute)
            .map_or(absolute, |resolved| resolved.path)
    }

    /// An edit that was let through has ended.
    pub(super) fn note_edited(&mut self, root: &str, paths: &[PathBuf]) {
        for path in paths {
            let real = self.real_path(&self.sessions[root], path);
            remember(&mut self.sessions[root].calls.edited, real);
        }
    }
}
