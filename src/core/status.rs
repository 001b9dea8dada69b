//! What the gate tells a person of a session: before its first turn, and in answer to `/gate`.

use super::context::Context;
use super::proof::ProofStage;
use super::session::Session;
use super::settings::SandboxState;

use crate::flavor::TrustReach;
use crate::policy::Mode;
use crate::text::{self, code};

const UNPROVED: &str = "\
The gate has no manifest for this agent, so **its labels are not proved**. It decides only what the \
agent asks about: anything else runs in every mode, whatever your rules say.";

pub(super) fn status(session: &Session, cx: &Context) -> String {
    let scope = &session.scope;
    let mut lines = vec![match &scope.admitted {
        Ok(mode) => format!("The mode is **{mode}**. {}.\n", mode.description()),
        Err(why) => format!("There is no mode until you pick one: {why}.\n"),
    }];
    for mode in Mode::ALL {
        if let Err(why) = scope.admit(mode) {
            lines.push(format!("- {why}."));
        }
    }
    lines.push(match trust_notice(session, cx) {
        Some(notice) => format!("- {notice}"),
        None if scope.project.trusted => "- This workspace is trusted.".into(),
        None => "- This workspace is not trusted; `/gate trust` trusts it.".into(),
    });
    lines.extend(match (&cx.settings.sandbox, &scope.proof.stage) {
        (SandboxState::Off, _) => None,
        (SandboxState::Unavailable(why), _) | (_, ProofStage::Lost(why)) => {
            Some(format!("- There is no sandbox: {why}."))
        }
        (_, ProofStage::Awaited) => {
            Some("- The sandbox counts once a first command has come through it.".into())
        }
        (_, ProofStage::Given) => Some("- The sandbox holds.".into()),
    });
    lines.extend(
        scope
            .project
            .open_doors
            .iter()
            .map(|door| format!("- {door}")),
    );
    lines.push("- `/gate undo` takes back the latest \"always\" in this repository.".into());
    lines.join("\n")
}

/// What a person should know before the first turn.
pub(super) fn greeting(session: &Session, cx: &Context) -> Vec<String> {
    let mode = session.scope.mode();
    let mut notices = Vec::new();
    // Zed sends its own default for each session, so this may not be what the person expects.
    if mode >= Mode::Auto || session.history.stored.is_some_and(|stored| stored != mode) {
        notices.push(format!(
            "This session is in **{mode}**. {}.",
            mode.description()
        ));
    }
    if cx.flavor.is_generic() {
        notices.push(UNPROVED.into());
    }
    if let Some((current, others)) = session.steering.unpinned_modes() {
        let mut notice = format!("The agent is in its own mode {}", code(current));
        if !others.is_empty() {
            notice += &format!(" and also has {}", text::list(others));
        }
        notice += ". Pass `--native-mode ID` to keep it in the one that asks most.";
        notices.push(notice);
    }
    if cx.flavor.is_users() {
        notices.extend(session.steering.unlisted_pins().map(|dial| {
            format!(
                "The manifest pins {}, but the agent lists no such setting.",
                code(dial)
            )
        }));
    }
    let workspace = &session.scope.workspace;
    if let Some(root) = workspace
        .roots
        .iter()
        .find(|root| workspace.landmarks.home.starts_with(root))
    {
        notices.push(format!(
            "{} is a root of this workspace, so all of your home folder counts as inside it. \
             Well-known credentials still ask, except in yolo.",
            code(&root.to_string_lossy())
        ));
    }
    if let SandboxState::Unavailable(why) = &cx.settings.sandbox {
        notices.push(format!(
            "There is no sandbox, so the gate asks as without one: {why}."
        ));
    }
    notices.extend(trust_notice(session, cx));
    notices.extend(session.scope.project.open_doors.iter().cloned());
    notices.extend(session.scope.project.warnings.iter().cloned());
    notices
}

fn trust_notice(session: &Session, cx: &Context) -> Option<String> {
    let project = &session.scope.project;
    let agent = &cx.flavor.name;
    let reach = cx.flavor.manifest.trust;
    let files = text::list(&project.agent_files);
    if project.trusted {
        let lags =
            reach == TrustReach::AtLaunch && !cx.settings.launched_trusted && !files.is_empty();
        return lags.then(|| {
            format!(
                "{agent} was started in a folder that was not trusted, so it ignores {files} until \
                 it is started here."
            )
        });
    }
    let mut ignored = project.ignored.clone();
    if ignored.is_empty() && files.is_empty() {
        return None;
    }
    if !files.is_empty() && reach != TrustReach::Never {
        ignored.push(format!(
            "the instructions, hooks and MCP servers in {files}"
        ));
    }
    let mut notice = "This workspace is not trusted.".to_owned();
    if !ignored.is_empty() {
        notice += &format!(" Ignored: {}.", ignored.join("; "));
    }
    if !files.is_empty() && reach == TrustReach::Never {
        notice += &format!(" Whether {agent} adopts {files} is up to {agent}.");
    }
    let how = if cx.settings.unattended {
        "pass `--trust-project`"
    } else {
        "type `/gate trust`"
    };
    Some(format!(
        "{notice} To trust it, run `acp-gate trust` there or {how}."
    ))
}
