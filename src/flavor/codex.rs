//! Codex, through `codex-acp`. Its own mode stays at read-only, and a relay makes the program behind it ask.

mod relay;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::profile::{ADAPTER_EXTENSIONS, version_of};
use super::request::selected;
use super::{
    Answer, Dial, EXPLANATIONS_FILE, Flavor, Imported, Launch, Profile, RELAY_VARIABLE, Relay,
    RelayRules, Request, Subagents, Telling, ToolCall, TrustReach, generic, strip,
};
use crate::policy::{Action, List};
use crate::shell;

pub(super) const PROFILE: Profile = Profile {
    name: "codex",
    new: || Box::new(Codex),
    command: &["codex-acp"],
    package: "@agentclientprotocol/codex-acp",
    tested_version: "2.13.0",
    identify: |result| version_of(result, "@agentclientprotocol/codex-acp"),
    home: Some((".codex", "CODEX_HOME")),
    config_files: &[".codex"],
    trust: TrustReach::AtLaunch,
    project_files: &["AGENTS.md", ".codex"],
    rule_files: &[(".codex/rules/*.rules", prefix_rules)],
    dials: &[
        Dial {
            option: "mode",
            working: "read-only",
            plan: None,
        },
        Dial {
            option: "collaboration_mode",
            working: "default",
            plan: Some("plan"),
        },
    ],
    editor_methods: Some(&[]),
    unadvertised: ADAPTER_EXTENSIONS,
    // Otherwise a subagent's move shows only its source, and Stop leaves the subagent working.
    subagents: Subagents::GatedInOwnSessions,
    relay: Some(RelayRules {
        rewrite: relay::rewrite,
        explain: relay::explain,
    }),
    telling: Telling::ByFile,
    ..generic::PROFILE
};

struct Codex;

impl Flavor for Codex {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        let mut config = launch.json_variable("CODEX_CONFIG")?;
        config["sandbox_mode"] = "read-only".into();
        config["approval_policy"] = "on-request".into();
        config["approvals_reviewer"] = "user".into();
        if !launch.trusted {
            config["project_doc_max_bytes"] = 0.into();
        }
        launch.set("CODEX_CONFIG", config);
        launch.set("INITIAL_AGENT_MODE", "read-only");
        let own_codex = launch.variable("CODEX_PATH");
        launch.set("CODEX_PATH", launch.gate_program.clone().display());
        // `codex-acp cli` runs the Codex that the adapter ships with, wherever that is installed.
        let argv = own_codex.map_or_else(
            || [&launch.argv[..], &["cli".into()]].concat(),
            |path| vec![path],
        );
        let explanations = Some(launch.file(EXPLANATIONS_FILE, "").into());
        let relay = Relay {
            flavor: PROFILE.name.into(),
            argv,
            unset: "CODEX_PATH".into(),
            explanations,
            trusted: launch.trusted,
        };
        launch.set(RELAY_VARIABLE, json!(relay));
        Ok(())
    }

    fn open(&self, params: &mut Value, _trusted: bool) {
        strip(params, "/_meta", &["additionalRoots"]);
    }

    fn prompt(&self, params: &mut Value) {
        strip(params, "/_meta", &["additionalRoots"]);
    }

    fn read(&self, call: &ToolCall) -> Action {
        if let Some((server, tool)) = call.text("server").zip(call.text("tool")) {
            return Action::mcp(format!("mcp__{server}__{tool}"));
        }
        match (call.kind.as_str(), call.text("command")) {
            ("switch_mode", _) => Action::LeavePlan,
            ("edit" | "delete" | "move", _) => Action::Edit(call.paths()),
            (_, Some(command)) => command_action(&unquoted(command), call),
            ("execute", None) => call.unseen(),
            // A command that only reads is announced by a summary.
            ("read" | "search", None) => call.search(None),
            ("think", None) => Action::Bookkeeping(call.title.clone()),
            _ if call.text("senderThreadId").is_some() => Action::Delegate { reaches_gate: true },
            _ => call.action(),
        }
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        match answer {
            Answer::Reject(_) | Answer::Deny(_) if request.offers("decline") => {
                Some(selected("decline"))
            }
            _ => request.outcome_by_id(
                answer,
                &["allow_once", "implement_plan", "allow_permissions_turn"],
            ),
        }
    }
}

/// A command with quotes in it can arrive as one shell-quoted word.
fn unquoted(command: &str) -> String {
    match shell::literal_words(command).as_deref() {
        Some([only]) if command.starts_with(['\'', '"']) => only.clone(),
        _ => command.to_owned(),
    }
}

fn command_action(command: &str, call: &ToolCall) -> Action {
    // Input to an open terminal. Whatever program reads it, deny and ask rules must see it as a command.
    if command.starts_with("write_stdin ") {
        let typed = shlex::split(command).and_then(|mut words| words.pop());
        return Action::RunUnseen {
            title: format!(
                "input to a running program: {}",
                typed.as_deref().unwrap_or(command)
            ),
        };
    }
    Action::run(command, call.text("cwd").or(call.folder.as_deref()))
}

/// `prefix_rule(pattern = ["git", "push"], decision = "forbidden")`, where the pattern is plain words.
fn prefix_rules(text: &str) -> Result<Imported, String> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?-u)pattern\s*=\s*(\[[\w\s"',./=-]*\])|decision\s*=\s*["'](forbidden|prompt)"#,
        )
        .expect("the pattern is a constant")
    });
    let rule = |call: &str| {
        let field = |group| {
            FIELD
                .captures_iter(call)
                .find_map(|found| found.get(group))
                .map(|found| found.as_str())
        };
        let list = if field(2)? == "forbidden" {
            List::Deny
        } else {
            List::Ask
        };
        let words = field(1).and_then(|pattern| json5::from_str::<Vec<String>>(pattern).ok());
        let spelt = words.map(|words| shell::quote(&words));
        Some((
            list,
            spelt.map_or_else(
                || format!("prefix_rule({}", call.trim()),
                |words| format!("Bash({words} *)"),
            ),
        ))
    };
    Ok(text
        .split("prefix_rule(")
        .skip(1)
        .filter_map(rule)
        .collect())
}
