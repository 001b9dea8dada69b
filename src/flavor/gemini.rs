//! Gemini CLI. A policy below all of the user's own makes it ask. Its requests have no input, only titles.

use std::path::Path;

use serde_json::Value;

use super::profile::version_of;
use super::request::selected;
use super::{
    Answer, Dial, Flavor, Imported, Launch, Profile, Request, Subagents, Telling, ToolCall,
    TrustReach, generic, settings,
};
use crate::policy::{Action, Folder, List};
use crate::wire::items;

/// Priority 0 ranks above Gemini's built-in allows. Having a pattern turns off its list of safe commands.
const POLICY: &str = r#"[[rule]]
toolName = "*"
argsPattern = "."
decision = "ask_user"
priority = 0
modes = ["default", "plan"]
"#;

pub(super) const PROFILE: Profile = Profile {
    name: "gemini",
    new: || Box::new(Gemini),
    command: &["gemini", "--acp"],
    package: "@google/gemini-cli",
    tested_version: "0.72.0",
    identify: |result| version_of(result, "gemini-cli"),
    home: Some((".gemini", "")),
    plan_file: Some("tmp/*/SESSION/plans/*.md"),
    trust_files: &["trustedFolders.json"],
    config_files: &[".gemini"],
    skill_folders: &[".gemini/skills", ".agents/skills"],
    trust: TrustReach::AtLaunch,
    project_files: &["GEMINI.md", ".gemini"],
    rule_files: &[(".gemini/settings.json", excluded_tools)],
    dials: Dial::DEFAULT_AND_PLAN,
    mode_echo: Some("[MODE_UPDATE] "),
    refused_commands: &["init", "extensions", "restore"],
    editor_methods: Some(&[]),
    subagents: Subagents::Removed,
    telling: Telling::InResult,
    reads_missing_files_as_empty: true,
    ..generic::PROFILE
};

struct Gemini;

impl Flavor for Gemini {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        launch.drop_flags(&["--yolo", "-y"], &["--approval-mode", "--allowed-tools"]);
        if !launch.trusted {
            launch.drop_flags(&["--skip-trust"], &[]);
            launch.set("GEMINI_CLI_TRUST_WORKSPACE", false);
        }
        // Each flag replaces the setting of the same meaning, so what the user and the system set is passed on.
        let system = launch
            .variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            .unwrap_or("/etc/gemini-cli/settings.json".into());
        let settings = [
            launch.json_file(&launch.agent_home.join("settings.json"))?,
            launch.json_file(Path::new(&system))?,
        ];
        let paths = |key| {
            settings
                .iter()
                .flat_map(move |file| items(&file[key]))
                .filter_map(Value::as_str)
        };
        let own_policies = launch
            .agent_home
            .join("policies")
            .to_string_lossy()
            .into_owned();
        let (policy, empty) = (
            launch.file("policy.toml", POLICY),
            launch.file("empty.toml", ""),
        );
        launch.push(&[
            "--approval-mode",
            "default",
            "--allowed-tools",
            "acp_gate_none",
            "--policy",
            &own_policies,
        ]);
        paths("policyPaths")
            .chain([&*policy])
            .for_each(|path| launch.push(&["--policy", path]));
        paths("adminPolicyPaths")
            .chain([&*empty])
            .for_each(|path| launch.push(&["--admin-policy", path]));
        Ok(())
    }

    fn read(&self, call: &ToolCall) -> Action {
        let mcp = &call.meta["gemini-cli"]["mcp"];
        if let Some((server, tool)) = mcp["server_name"].as_str().zip(mcp["tool_name"].as_str()) {
            return Action::mcp(format!("mcp__{server}__{tool}"));
        }
        // The id starts with the tool's name. It is only a hint, so it never overrules the kind.
        match (
            call.kind.as_str(),
            call.id.split("__").next().unwrap_or_default(),
        ) {
            ("execute", _) => Action::Run {
                line: call.title.clone(),
                folder: folder(call),
                env: Vec::new(),
            },
            ("search", _) if call.title.starts_with("Searching the web") => Action::WebSearch,
            ("fetch", _) => Action::Fetch(urls(&call.title)),
            ("other" | "switch_mode", "exit_plan_mode") => Action::LeavePlan,
            ("other" | "switch_mode", "enter_plan_mode") => Action::EnterPlan,
            ("other", "activate_skill") => {
                Action::Skill(call.title.split('"').nth(1).unwrap_or_default().into())
            }
            (_, "invoke_agent") => Action::Delegate {
                reaches_gate: false,
            },
            ("think" | "other", name @ ("update_topic" | "write_todos"))
            | ("read" | "other", name @ ("list_background_processes" | "read_background_output")) => {
                Action::Bookkeeping(name.into())
            }
            ("read", "list_directory") if call.located.is_empty() => {
                Action::Read(vec![call.title.as_str().into()])
            }
            ("other" | "think", name) if call.id.contains("__") => Action::tool(name),
            _ => call.action(),
        }
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        match answer {
            // Gemini fails the call on an id that it does not know, and quotes that id to the model. The first word
            // keeps it from ever being a real one.
            Answer::Deny(why) => Some(selected(&format!("Refused. {why}"))),
            _ => request.outcome_by_id(answer, &["proceed_once"]),
        }
    }
}

/// From `[in DIR] (description)`, in which neither is escaped.
fn folder(call: &ToolCall) -> Folder {
    let text = call
        .content
        .iter()
        .find_map(|item| item["content"]["text"].as_str())
        .unwrap_or_default();
    let rest = text
        .strip_prefix("[current working directory ")
        .or(text.strip_prefix("[in "));
    let named = rest
        .map(|rest| rest.trim_end_matches(" [background]"))
        .and_then(|rest| match rest.split_once("] (") {
            Some((folder, description)) => {
                (!description.contains("] (") && description.ends_with(')')).then_some(folder)
            }
            None => rest.strip_suffix(']'),
        });
    named.map_or(Folder::Unknown, |folder| Folder::At(folder.into()))
}

fn urls(title: &str) -> Vec<String> {
    let found = title
        .split_whitespace()
        .filter(|word| word.contains("://"))
        .map(|word| word.trim_matches('"').to_owned());
    // A long prompt is cut off, and may go on to name any host.
    found
        .chain(title.ends_with("...\"").then(String::new))
        .collect()
}

fn excluded_tools(text: &str) -> Result<Imported, String> {
    let rule = |tool: &str| match tool
        .split_once('(')
        .map_or((tool, None), |(name, rest)| (name, rest.strip_suffix(')')))
    {
        ("run_shell_command" | "ShellTool", Some(prefix)) => format!("Bash({prefix} *)"),
        ("run_shell_command" | "ShellTool", None) => "Bash".into(),
        ("write_file" | "replace", None) => "Edit".into(),
        ("read_file", None) => "Read".into(),
        ("web_fetch", None) => "WebFetch".into(),
        ("google_web_search", None) => "WebSearch".into(),
        _ => tool.to_owned(),
    };
    let settings = settings::json(text)?;
    Ok(items(&settings["tools"]["exclude"])
        .iter()
        .filter_map(Value::as_str)
        .map(|tool| (List::Deny, rule(tool)))
        .collect())
}
