//! Qwen Code. Ask rules in its system settings make it ask, as long as it stays in its default mode.

use std::path::Path;

use serde_json::{Value, json};

use super::profile::version_of;
use super::{
    Answer, Dial, Flavor, Launch, Profile, Request, Subagents, Telling, ToolCall, TrustReach,
    generic, object_at, settings,
};
use crate::policy::Action;
use crate::wire::items;

const SYSTEM_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";

/// `*` matches none of its built-in tools, so each is named.
const ASKED: &[&str] = &[
    "Bash",
    "Edit",
    "Read",
    "WebFetch",
    "WebSearch",
    "Skill",
    "mcp__*",
    "monitor",
    "notebook_edit",
    "cron_create",
    "enter_worktree",
    "exit_worktree",
    "enter_plan_mode",
];

/// Its subagents write files with no request.
const DENIED: &[&str] = &["Agent", "workflow"];

pub(super) const PROFILE: Profile = Profile {
    name: "qwen",
    new: || Box::new(Qwen),
    command: &["qwen", "--acp"],
    package: "@qwen-code/qwen-code",
    tested_version: "0.24.4",
    identify: |result| version_of(result, "qwen-code"),
    home: Some((".qwen", "QWEN_HOME")),
    trust_files: &["trustedFolders.json"],
    config_files: &[".qwen"],
    skill_folders: &[".qwen/skills", ".agents/skills"],
    trust: TrustReach::AtLaunch,
    project_files: &["QWEN.md", "AGENTS.md", ".qwen"],
    rule_files: &[(".qwen/settings.json", settings::claude_style)],
    dials: Dial::DEFAULT_AND_PLAN,
    refused_commands: &["config", "directory", "import-config", "approval-mode"],
    editor_methods: Some(&[]),
    subagents: Subagents::Removed,
    telling: Telling::AsError,
    resume_key: Some("qwen.daemon.continueLastTurn"),
    ..generic::PROFILE
};

struct Qwen;

impl Flavor for Qwen {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        if let Some(flag) = launch
            .argv
            .iter()
            .find(|word| word.starts_with("--safe-mode") || word.starts_with("--bare"))
        {
            return Err(format!(
                "`{flag}` makes Qwen drop the rules that bring its actions to the gate; leave it out"
            ));
        }
        launch.unset("QWEN_CODE_SAFE_MODE");
        launch.unset("QWEN_CODE_SIMPLE");
        launch.drop_flags(&["--yolo", "-y"], &["--approval-mode"]);
        launch.push(&["--approval-mode", "default"]);

        // The variable hides the machine's own system settings, so the gate's are added to those.
        let system = launch.variable(SYSTEM_SETTINGS).unwrap_or(format!(
            "{}/qwen-code/settings.json",
            crate::platform::SYSTEM_CONFIG
        ));
        let mut settings = launch.json_file(Path::new(&system))?;
        extend(&mut object_at(&mut settings, "permissions")["ask"], ASKED);
        extend(&mut object_at(&mut settings, "permissions")["deny"], DENIED);
        extend(
            &mut object_at(&mut settings, "slashCommands")["disabled"],
            PROFILE.refused_commands,
        );
        if !launch.trusted {
            object_at(object_at(&mut settings, "security"), "folderTrust")["enabled"] = true.into();
            let folders =
                json!({launch.cwd.to_string_lossy(): "DO_NOT_TRUST", "/": "DO_NOT_TRUST"});
            let path = launch.file("trusted-folders.json", folders);
            launch.set("QWEN_CODE_TRUSTED_FOLDERS_PATH", path);
        }
        let path = launch.file("settings.json", settings);
        launch.set(SYSTEM_SETTINGS, path);
        Ok(())
    }

    fn request(&self, _method: &str, params: &Value) -> Request {
        let call = &params["toolCall"];
        match call["_meta"]["toolName"] == "ask_user_question" {
            true => Request::permission(params).asking(&call["rawInput"]["questions"]),
            false => Request::permission(params),
        }
    }

    fn read(&self, call: &ToolCall) -> Action {
        match call.meta["toolName"].as_str().unwrap_or_default() {
            "run_shell_command" | "monitor" => call.command("directory"),
            "read_file" | "read_many_files" | "list_directory" => Action::Read(call.paths()),
            "grep_search" => call.search(call.text("glob")),
            "glob" => call.search(call.text("pattern")),
            "edit" | "write_file" | "notebook_edit" => Action::Edit(call.paths()),
            "web_fetch" => call.fetch(),
            "web_search" => Action::WebSearch,
            "skill" => call.skill("skill"),
            "agent" => Action::Delegate {
                reaches_gate: false,
            },
            "enter_plan_mode" => Action::EnterPlan,
            "exit_plan_mode" => Action::LeavePlan,
            name @ ("enter_worktree" | "exit_worktree") => Action::Tool {
                name: name.into(),
                changes_files: true,
            },
            name @ ("todo_write" | "tool_search" | "get_goal" | "update_goal" | "list_agents"
            | "task_stop") => Action::Bookkeeping(name.into()),
            // Not by its kind, which is `read` whenever the server claims so.
            name if name.starts_with("mcp__") => Action::mcp(name.into()),
            "" => call.action(),
            name => Action::tool(name),
        }
    }

    fn is_delegated(&self, call: &ToolCall) -> bool {
        call.meta["provenance"] == "subagent"
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        // On leaving plan the first `allow_once` restores the mode before, which may be yolo.
        let mut result = request.outcome_by_id(answer, &["proceed_once"])?;
        if let Answer::Answers(answers) = answer {
            result["answers"] = answers
                .iter()
                .enumerate()
                .map(|(index, answer)| (index.to_string(), answer.as_str()))
                .collect();
        }
        Some(result)
    }
}

fn extend(list: &mut Value, more: &[&str]) {
    *list = items(list)
        .iter()
        .cloned()
        .chain(more.iter().map(|item| json!(item)))
        .collect();
}
