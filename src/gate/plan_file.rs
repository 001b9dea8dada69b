//! The agent's plan file, which lies in its own folder. Grok reads and writes it through the editor, and Zed refuses
//! any path outside the project. Where the editor refuses, the gate does it instead.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Gate;
use super::ledger::Purpose;
use crate::policy::Action;
use crate::wire;

/// An `fs/*` call for the plan file, while the editor has it.
pub(super) struct PlanAccess {
    root: String,
    path: PathBuf,
    is_write: bool,
    params: Value,
}

impl Gate {
    /// What to do with the editor's answer to `frame`, an `fs/*` or `terminal/*` call that carries out `action`.
    pub(super) fn purpose_of_editor_call(
        &self,
        root: &str,
        action: &Action,
        frame: &str,
    ) -> Purpose {
        let (Action::Read(paths) | Action::Edit(paths)) = action else {
            return Purpose::Relay;
        };
        match &paths[..] {
            [path] if self.real_plan_file(root, path).is_some() => {
                Purpose::PlanFile(Box::new(PlanAccess {
                    root: root.to_owned(),
                    path: path.clone(),
                    is_write: matches!(action, Action::Edit(_)),
                    params: wire::read(frame).unwrap_or_default()["params"].take(),
                }))
            }
            _ => Purpose::Relay,
        }
    }

    /// The result for the agent, if the gate could do what the editor would not.
    pub(super) fn serve_plan_file(&self, access: &PlanAccess) -> Option<Value> {
        // The path may have become a link while the editor had the call.
        let path = self.real_plan_file(&access.root, &access.path)?;
        if access.is_write {
            return self
                .world
                .write_plan(&path, access.params["content"].as_str()?)
                .then(|| json!({}));
        }
        let count = |key: &str| usize::try_from(access.params[key].as_u64()?).ok();
        let plan = self.world.read_plan(&path)?;
        let lines = plan
            .split_inclusive('\n')
            .skip(count("line").unwrap_or(1).saturating_sub(1));
        Some(
            json!({"content": lines.take(count("limit").unwrap_or(usize::MAX)).collect::<String>()}),
        )
    }

    fn real_plan_file(&self, root: &str, path: &Path) -> Option<PathBuf> {
        let workspace = &self.sessions.get(root)?.workspace;
        workspace.plan_file.as_ref()?;
        let real = self.world.resolve(&workspace.absolute(path))?.path;
        workspace.has_plan_at(&real).then_some(real)
    }
}
