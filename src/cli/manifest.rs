//! `doctor --manifest`: what a manifest says, and how it reads the calls in a recording.

use std::path::Path;

use super::outcome::{DONE, Outcome};
use super::report::Report;
use crate::config;
use crate::flavor::{Flavor, SubagentReach};
use crate::policy::Action;
use crate::replay::{CallReport, calls_in};
use crate::text::{self, code};
use crate::transcript::Source;

const ACTION_CHARS: usize = 120;

pub(super) fn examine(file: &Path, recording: Option<&Path>, report: &mut Report) -> Outcome {
    let name = file
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let flavor = config::load_manifest(&name, file)?;
    describe(&flavor, report);
    let Some(recording) = recording else {
        return Ok(DONE);
    };
    let calls = calls_in(Source::open(recording)?, &flavor)?;
    if calls.is_empty() {
        report.add(
            "calls",
            "none; record a turn in which the agent uses its tools",
        );
    }
    for call in &calls {
        report.add("calls", reading_of(call, &flavor));
    }
    Ok(DONE)
}

fn describe(flavor: &Flavor, report: &mut Report) {
    let manifest = &flavor.manifest;
    report.add(
        "manifest",
        format!(
            "{}, which runs {}",
            flavor.name,
            code(&manifest.command.join(" "))
        ),
    );
    report.add(
        "examples",
        match manifest.examples.len() {
            0 => "none; add `[[examples]]`, which are checked at every start".into(),
            count => format!("{count} of {count} pass"),
        },
    );
    for (dial, value) in &manifest.pin {
        report.add("pins", format!("{dial} = {}", value.0));
    }
    if manifest.pin.is_empty() && manifest.hook.is_none() {
        report.add(
            "pins",
            "none; if the agent has modes, set `pin.mode` to the one that asks most",
        );
    }
    report.add(
        "subagents",
        match manifest.subagents {
            SubagentReach::Ungated => "refused, where `[tools]` lists the tool that starts one",
            SubagentReach::Gated | SubagentReach::OwnSessions => {
                "their calls are taken to reach the gate"
            }
        },
    );
    report.add(
        "sandbox",
        match manifest.shell {
            Some(_) => "its commands can be confined",
            None => "none, without a `[shell]` table",
        },
    );
}

fn reading_of(report: &CallReport, flavor: &Flavor) -> String {
    let CallReport {
        line,
        call,
        brought,
        ..
    } = report;
    let action = brought.clone().unwrap_or_else(|| flavor.read(call));
    let tool = match &call.tool {
        Some(tool) => code(&tool.text),
        None => format!(
            "no name, titled {}",
            code(&text::clip(&call.first_title, ACTION_CHARS))
        ),
    };
    let gap = match &action {
        Action::Tool { .. } | Action::Unidentified { .. } if call.tool.is_none() => {
            Some("say in `[call]` where its name is")
        }
        Action::Tool { .. } if !flavor.lists(call) => Some("`[tools]` does not list it"),
        Action::RunUnseen { .. } => Some("its command was not found"),
        Action::Read(paths) | Action::Edit(paths) if paths.is_empty() => {
            Some("its paths were not found")
        }
        _ => None,
    };
    let unasked = brought.is_none().then_some("it never came to the gate");
    let remarks: String = gap
        .into_iter()
        .chain(unasked)
        .map(|it| format!("; {it}"))
        .collect();
    let action = text::clip(&action.to_string(), ACTION_CHARS).into_owned();
    format!("line {line}: {tool} is read as {action}{remarks}")
}
