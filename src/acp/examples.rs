//! Runs a manifest's examples through the reading that a live call gets.

use std::path::{Path, PathBuf};

use super::call;
use crate::flavor::{Example, Flavor, HookedCall};
use crate::message::ToolCall;
use crate::policy::{
    Action, Analysis, Case, Disk, Folder, Found, Met, Mode, Resolved, Reviewer, Rules, Search,
    Verdict, Workspace, decide,
};
use crate::text::code;
use crate::wire::Members;

#[derive(Debug, thiserror::Error)]
#[error("the example's {what} is {}, not {}", code(actual), code(expected))]
pub(crate) struct FailedExample {
    /// Where in the manifest's text it is.
    pub(crate) offset: usize,
    what: &'static str,
    actual: String,
    expected: String,
}

pub(crate) fn check_examples(flavor: &Flavor) -> Result<(), FailedExample> {
    flavor
        .manifest
        .examples
        .iter()
        .try_for_each(|example| check(example, flavor))
}

fn check(example: &Example, flavor: &Flavor) -> Result<(), FailedExample> {
    let compare = |what, actual: String, expected: Option<String>| match expected {
        Some(expected) if expected != actual => Err(FailedExample {
            offset: example.action.span().start,
            what,
            actual,
            expected,
        }),
        _ => Ok(()),
    };
    let action = flavor.read(&read(example, flavor).unwrap_or_default());
    let folder = match &action {
        Action::Run {
            folder: Folder::At(folder),
            ..
        } => folder.display().to_string(),
        _ => "unknown".into(),
    };
    compare(
        "action",
        action.to_string(),
        Some(example.action.get_ref().clone()),
    )?;
    compare("folder", folder, example.folder.clone())?;
    let expected = example.in_plan.map(|verdict| verdict.to_string());
    compare(
        "verdict in plan",
        verdict_in_plan(action).to_string(),
        expected,
    )
}

fn read(example: &Example, flavor: &Flavor) -> Option<ToolCall> {
    let text = example.call.to_string();
    let members = Members::parse(&text).unwrap_or_default();
    let mut call = ToolCall::new(call::id(&members).ok()?.unwrap_or_default());
    call.merge(&call::patch(&members, &flavor.manifest).ok()?);
    if let Some(says) = &example.hook
        && let HookedCall::Undecided { request, .. } = flavor.manifest.hook.as_ref()?.read(says)
    {
        call.merge(&request.patch);
    }
    Some(call)
}

fn verdict_in_plan(action: Action) -> Verdict {
    let cwd = PathBuf::from("/w");
    let workspace = Workspace {
        roots: vec![cwd.clone()],
        cwd,
        ..Workspace::default()
    };
    let rules = Rules::default();
    let case = Case {
        mode: Mode::Plan,
        rules: &rules,
        workspace: &workspace,
        reviewer: Reviewer::Missing,
        is_held: false,
        sandbox: crate::policy::Sandboxing::Off,
        explains_denials: false,
    };
    decide(&Analysis::new(action).footprint(&case, &NoLinks), &case).verdict
}

/// A disk on which every path leads where it seems to.
struct NoLinks;

impl Disk for NoLinks {
    fn resolve(&self, path: &Path) -> Option<Resolved> {
        Some(Resolved::lexically(path))
    }

    fn expand(&self, _folder: &Path, _pattern: &str) -> Option<Vec<String>> {
        Some(Vec::new())
    }

    fn search(&self, _: &Search, _: usize, _: &mut dyn FnMut(&Met) -> bool) -> Found {
        Found::NOTHING
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flavor;

    #[test]
    fn every_built_in_manifest_has_examples_and_passes_them() {
        for flavor in flavor::built_in().iter().chain([&flavor::generic()]) {
            assert!(!flavor.manifest.examples.is_empty(), "{}", flavor.name);
            check_examples(flavor).unwrap_or_else(|failure| panic!("{}: {failure}", flavor.name));
        }
    }
}
