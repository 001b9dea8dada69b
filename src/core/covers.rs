//! Editor calls. One that carries out an allowed action is covered by its permit, once. Any other
//! is judged like a request.

use std::path::{Path, PathBuf};

use super::calls::{PermitInUse, Standing};
use super::context::Context;
use super::scope::Scope;
use super::session::Session;
use super::subagents::Subagent;
use crate::flavor::by_protocol;
use crate::message::{Request, ToolCall};
use crate::policy::{Action, Analysis, Disk, FileKind, Folder, Verdict, Workspace, decide};

pub(crate) enum Screening {
    Pass,
    /// Answer it in the editor's place, with an empty file.
    Empty,
    /// It is a request like any other.
    Decide(Box<Request>),
}

pub(super) fn screen(
    session: &mut Session,
    request: Request,
    subagent: Option<&Subagent>,
    cx: &Context,
) -> Screening {
    let folder = session.scope.folder_of(subagent);
    let mut call = ToolCall {
        folder,
        ..ToolCall::default()
    };
    call.merge(&request.patch);
    let action = request.action.clone().unwrap_or_else(|| by_protocol(&call));

    // Agents read a file before they create it, and after they have edited it.
    if let Action::Read(paths) = &action
        && let [path] = &paths[..]
        && let Some(resolved) = cx.world.resolve(&session.scope.workspace.absolute(path))
        && (resolved.entry == FileKind::Missing || session.calls.was_edited(&resolved.path))
        && !is_denied(&Analysis::new(action.clone()), false, &session.scope, cx)
    {
        let is_empty =
            resolved.entry == FileKind::Missing && cx.flavor.manifest.reads_missing_files_as_empty;
        return if is_empty {
            Screening::Empty
        } else {
            Screening::Pass
        };
    }
    if !cx.is_cut_off && spend_cover(session, &action, request.meets_shim(), cx) {
        return Screening::Pass;
    }
    Screening::Decide(Box::new(Request {
        action: Some(action),
        ..request
    }))
}

/// Finds an allowed action that `part` belongs to, and uses that part up.
fn spend_cover(session: &mut Session, part: &Action, meets_shim: bool, cx: &Context) -> bool {
    let scope = &session.scope;
    let part = canonical(part, &scope.workspace, &*cx.world);
    let covering = session.calls.allowed().find(|(call, used)| {
        !used.spent.contains(&part)
            && (meets_shim || used.permit.needs.is_none())
            && contains(
                &canonical(used.action(), &scope.workspace, &*cx.world),
                &part,
            )
            && !is_denied(&used.permit.analysis, call.tool.is_delegated, scope, cx)
    });
    let Some(id) = covering.map(|(call, _)| call.tool.id.clone()) else {
        return false;
    };
    let call = session.calls.entry(&id);
    // An edit reads its file before it is even decided, so a read is no sign of a start.
    if !matches!(part, Action::Read(_))
        && let Standing::Allowed(PermitInUse { spent, .. }) = &mut call.standing
    {
        spent.push(part);
        call.is_carried_out = true;
    }
    true
}

fn is_denied(analysis: &Analysis, is_delegated: bool, scope: &Scope, cx: &Context) -> bool {
    let case = scope.case_in_sandbox(analysis.action(), is_delegated);
    decide(&analysis.footprint(&case, &*cx.world), &case).verdict == Verdict::Deny
}

/// Whether carrying out `whole` would involve `part`.
pub(super) fn is_part_of(
    part: &Action,
    whole: &Action,
    workspace: &Workspace,
    disk: &dyn Disk,
) -> bool {
    contains(
        &canonical(whole, workspace, disk),
        &canonical(part, workspace, disk),
    )
}

fn contains(whole: &Action, part: &Action) -> bool {
    match (part, whole) {
        (Action::Read(part), Action::Read(whole) | Action::Edit(whole))
        | (Action::Edit(part), Action::Edit(whole)) => {
            !part.is_empty() && part.iter().all(|path| whole.contains(path))
        }
        (Action::Run { .. }, _) => part == whole,
        (Action::Mcp { reads, .. }, Action::Mcp { reads: allowed, .. }) => {
            reads == allowed && mcp_names(part).any(|name| mcp_names(whole).any(|it| it == name))
        }
        _ => false,
    }
}

fn mcp_names(action: &Action) -> impl Iterator<Item = &String> {
    let names = match action {
        Action::Mcp { name, aliases, .. } => Some([name].into_iter().chain(aliases)),
        _ => None,
    };
    names.into_iter().flatten()
}

/// One spelling for each action, as far as its paths go.
fn canonical(action: &Action, workspace: &Workspace, disk: &dyn Disk) -> Action {
    let real = |path: &PathBuf| real_path(path, workspace, disk);
    match action {
        Action::Read(paths) => Action::Read(paths.iter().map(real).collect()),
        Action::Edit(paths) => Action::Edit(paths.iter().map(real).collect()),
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

pub(super) fn real_path(path: &Path, workspace: &Workspace, disk: &dyn Disk) -> PathBuf {
    let absolute = workspace.absolute(path);
    disk.resolve(&absolute)
        .map_or(absolute, |resolved| resolved.path)
}

/// Where `path` really is, if it is the agent's plan file.
pub(super) fn plan_file(path: &Path, workspace: &Workspace, disk: &dyn Disk) -> Option<PathBuf> {
    workspace.plan_file.as_ref()?;
    let real = disk.resolve(&workspace.absolute(path))?.path;
    workspace.has_plan_at(&real).then_some(real)
}
