//! Tells whoever confines a command how far it may reach, now that it is allowed.

use super::context::Context;
use super::decision::Decider;
use super::errands::{Errand, Pass};
use super::leeway::Leeway;
use super::output::Output;
use super::request::Pending;
use super::scope::Scope;
use crate::flavor::Confinement;
use crate::policy::{Action, Boundary, Fence, Mode};

/// Returns the boundary, if the command would not have been allowed without it.
pub(super) fn issue(
    pending: &Pending,
    by: Decider,
    scope: &mut Scope,
    cx: &mut Context,
) -> Option<Boundary> {
    let has_sandbox = cx.settings.sandbox.shell().is_some();
    let line = match pending.action() {
        Action::Run { line, .. } => line,
        Action::Edit(paths) if has_sandbox => {
            let real = |path| cx.world.resolve(&scope.workspace.absolute(path));
            let paths = paths.iter().filter_map(|path| Some(real(path)?.path));
            cx.tell_sandbox(Errand::Spare(paths.collect()));
            scope.proof.forget_failures();
            return None;
        }
        _ => return None,
    };
    let leeway = pending.reach(by, scope, cx);
    let case = pending.case_in(scope);
    if has_sandbox && pending.request.meets_shim() {
        cx.tell_sandbox(Errand::Admit(Box::new(Pass {
            session: pending.card.session.clone(),
            asked_in: pending.request.session.clone(),
            call: pending.pass_id(),
            line: line.clone(),
            separate_lines: cx.flavor.separate_lines(&pending.call),
            boundary: leeway.in_gates_sandbox(),
            needs_sandbox: leeway.needs_sandbox,
            only_reads: leeway.only_reads,
            hint: Some(hint(leeway, case.mode)),
            fence: Fence::new(case.rules, case.workspace),
        })));
    }
    if cx.flavor.has_relay() {
        let allows_anything = case.mode == Mode::Yolo && !case.rules.restricts_commands();
        cx.emit(Output::Confine(Confinement {
            call: pending.call.id.clone(),
            boundary: if leeway.is_gates {
                Boundary::None
            } else {
                leeway.boundary
            },
            meets_shim: has_sandbox,
            is_confined_by_gate: leeway.in_gates_sandbox() != Boundary::None,
            takes_input: leeway.boundary != Boundary::None || allows_anything,
            roots: scope.workspace.roots.clone(),
        }));
    }
    if by != Decider::Table {
        scope.proof.note_leaving(line);
    }
    leeway.needs_sandbox.then_some(leeway.boundary)
}

fn hint(leeway: Leeway, mode: Mode) -> String {
    let writes = match leeway.boundary {
        Boundary::Workspace => {
            "can write only the workspace and the temporary folder, and no protected file"
        }
        _ => "can write nothing that lasts",
    };
    let way_out = match mode {
        Mode::Plan if !leeway.only_reads => "Plan mode allows no more.",
        _ => {
            "If it failed for that reason, send the very same command again, to ask for it to run outside."
        }
    };
    format!(
        "this ran in a sandbox that has no network, hides denied files and credentials, and \
         {writes}. {way_out}"
    )
}
