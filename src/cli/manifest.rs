//! `doctor --manifest`: what a manifest says, and how it reads the calls in a recording.

use std::path::Path;

use super::outcome::{DONE, Outcome};
use super::report::Report;
use crate::config;
use crate::flavor::{Flavor, MODE_DIAL, SubagentReach};
use crate::message::ToolCall;
use crate::policy::Action;
use crate::replay::{CallReport, Portrait, portray};
use crate::text::{self, code};
use crate::transcript::Source;

const ACTION_CHARS: usize = 120;

type IsOfKind = fn(&Action) -> bool;

/// What most agents have a tool for.
const KINDS: [(&str, IsOfKind); 6] = [
    ("a command", |action| matches!(action, Action::Run { .. })),
    ("a read or a search", |action| {
        matches!(action, Action::Read(_))
    }),
    ("an edit", |action| matches!(action, Action::Edit(_))),
    ("a fetch", |action| matches!(action, Action::Fetch(_))),
    ("an MCP tool", |action| matches!(action, Action::Mcp { .. })),
    ("a subagent", |action| {
        matches!(action, Action::Delegate { .. })
    }),
];

pub(super) fn examine(file: &Path, recording: Option<&Path>, report: &mut Report) -> Outcome {
    let name = file
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let flavor = config::load_manifest(&name, file)?;
    describe(&flavor, report);
    if flavor.owns_name() {
        report.add(
            "manifest",
            "no manifest of yours can have this name; rename the file before you use it",
        );
    }
    let Some(recording) = recording else {
        return Ok(DONE);
    };
    if recording.is_dir() {
        return Err(format!(
            "{} is a folder; name one recording in it",
            recording.display()
        )
        .into());
    }
    let portrait = portray(Source::open(recording)?, &flavor)?;
    compare_dials(&portrait, &flavor, report);
    for call in &portrait.calls {
        report.add("calls", reading_of(call, &flavor));
    }
    let is_missing = |(_, is_it): &&(&str, IsOfKind)| {
        !portrait
            .calls
            .iter()
            .any(|it| is_it(&flavor.read(&it.call)))
    };
    let missing: Vec<&str> = KINDS
        .iter()
        .filter(is_missing)
        .map(|(kind, _)| *kind)
        .collect();
    if !missing.is_empty() {
        report.add(
            "not_seen",
            format!(
                "{}; record those that the agent has too",
                missing.join(", ")
            ),
        );
    }
    if let Some(line) = portrait.cut_off {
        report.add("not_seen", format!("line {line}, which is cut off"));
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

fn compare_dials(portrait: &Portrait, flavor: &Flavor, report: &mut Report) {
    let manifest = &flavor.manifest;
    if let Some(name) = &portrait.agent_name
        && !manifest
            .agent_name
            .as_ref()
            .is_some_and(|it| it.eq_ignore_ascii_case(name))
    {
        report.add(
            "recording",
            format!(
                "the agent calls itself {}, and `agent_name` does not",
                code(name)
            ),
        );
    }
    let Some(modes) = &portrait.modes else {
        return;
    };
    let pinned = manifest.pin.get(MODE_DIAL);
    if !modes.mode_ids.is_empty() && !pinned.is_some_and(|it| modes.mode_ids.contains(&it.0)) {
        report.add(
            "recording",
            format!(
                "set `pin.mode` to the one that asks most of {}",
                text::list(&modes.mode_ids)
            ),
        );
    }
    for (dial, _) in modes
        .dials
        .iter()
        .filter(|(dial, _)| dial != MODE_DIAL && !manifest.pin.contains_key(dial))
    {
        report.add(
            "recording",
            format!(
                "the option {} looks like a second approval switch; pin it",
                code(dial)
            ),
        );
    }
    for dial in manifest
        .pin
        .keys()
        .filter(|dial| !modes.dials.iter().any(|(listed, _)| listed == *dial))
    {
        report.add(
            "recording",
            format!(
                "{} is pinned, and the agent has no such setting",
                code(dial)
            ),
        );
    }
}

fn reading_of(report: &CallReport, flavor: &Flavor) -> String {
    let CallReport {
        line,
        call,
        brought,
        ..
    } = report;
    let action = brought.clone().unwrap_or_else(|| flavor.read(call));
    let short = |text: &str| text::clip(text, ACTION_CHARS).into_owned();
    let tool = match &call.tool {
        Some(tool) => code(&short(&tool.text)),
        None => "a call with no name".into(),
    };
    let mut remarks = Vec::from_iter(gap_in(call, &action, flavor));
    if report.is_updated_early && !flavor.manifest.call.announces_late {
        remarks.push("it is updated before it is announced, so set `call.announces_late`".into());
    }
    if brought.is_none() {
        remarks.push("it never came to the gate".into());
    }
    let remarks: String = remarks.iter().map(|remark| format!("; {remark}")).collect();
    format!(
        "line {line}: {tool} is read as {}{remarks}",
        short(&action.to_string())
    )
}

/// What the manifest lacks to read this call.
fn gap_in(call: &ToolCall, action: &Action, flavor: &Flavor) -> Option<String> {
    let arguments = match call.input.as_object().filter(|it| !it.is_empty()) {
        Some(input) => format!("its arguments are {}", text::list(input.keys())),
        None => "it has no arguments".into(),
    };
    let is_unread = matches!(action, Action::Tool { .. } | Action::Unidentified { .. });
    Some(match (&call.tool, flavor.dead_pointers(call)) {
        (None, _) if is_unread => "say in `call.name` where its name is".into(),
        (Some(tool), None) if is_unread && tool.text.contains(' ') => {
            "if the name ends earlier, set `call.name_until`".into()
        }
        (Some(_), None) if is_unread => {
            format!("add it to `[tools]`, or set `call.mcp` if it is an MCP tool; {arguments}")
        }
        (_, Some(dead)) if !dead.is_empty() => {
            format!("there is nothing at {}; {arguments}", text::list(dead))
        }
        _ => match action {
            Action::RunUnseen { .. } => format!(
                "its command is not one text, or with `/*` a list of whole ones; {arguments}"
            ),
            Action::Read(paths) | Action::Edit(paths) if paths.is_empty() => {
                format!("its paths were not found; {arguments}")
            }
            _ => return None,
        },
    })
}
