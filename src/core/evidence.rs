//! What the checker is shown of an action.

use serde_json::{Value, json};

use super::world::World;
use crate::message::ToolCall;
use crate::policy::{Action, Evidence, Folder, Mode, NoEvidence, Workspace, normalise};
use crate::{redact, wire};

/// An action is shown to the checker whole or not at all.
const MAX_ACTION_BYTES: usize = 32 << 10;

pub(crate) fn evidence(
    action: &Action,
    call: &ToolCall,
    workspace: &Workspace,
    world: &dyn World,
) -> Result<Evidence, NoEvidence> {
    let details = details(action, call, workspace, world)?;
    let skill = match action {
        Action::Skill(name) => Some(
            world
                .skill(&workspace.cwd, name)
                .ok_or(NoEvidence::UnknownSkill(name.clone()))?,
        ),
        _ => None,
    };
    let action = action.to_string();
    if action.len() + details.to_string().len() > MAX_ACTION_BYTES || wire::was_cut(&details) {
        return Err(NoEvidence::LargeAction);
    }
    let path_marks = |text: &str| text.matches(['/', '*']).count();
    if path_marks(&redact::text(&action)) < path_marks(&action) {
        return Err(NoEvidence::SecretInPath);
    }
    let workspace = workspace.roots.clone();
    Ok(Evidence {
        prompts: Vec::new(),
        action,
        details,
        skill,
        workspace,
        mode: Mode::Auto,
    })
}

fn details(
    action: &Action,
    call: &ToolCall,
    workspace: &Workspace,
    world: &dyn World,
) -> Result<Value, NoEvidence> {
    Ok(match action {
        // The rest of a command's input is the agent's own description of it.
        Action::Run {
            folder: Folder::At(folder),
            ..
        } => {
            json!({"folder": normalise(&workspace.absolute(folder))})
        }
        Action::Run {
            folder: Folder::Unknown,
            ..
        } => json!({"folder": "unknown"}),
        Action::Read(paths) | Action::Edit(paths) if paths.is_empty() => {
            return Err(NoEvidence::UnnamedFile);
        }
        Action::Read(paths) | Action::Edit(paths) => {
            let resolved = paths
                .iter()
                .map(|path| world.resolve(&workspace.absolute(path)));
            let real: Vec<_> = resolved.map(|resolved| Some(resolved?.path)).collect();
            let diffs: Vec<_> = call.diffs().collect();
            let change = if diffs.is_empty() {
                call.input.clone()
            } else {
                json!(diffs)
            };
            json!({"real_paths": real, "change": change})
        }
        _ if call.input.is_null() && !call.title.is_empty() => json!({"title": call.title}),
        _ => call.input.clone(),
    })
}
