//! Claude, through `claude-agent-acp`. An ask rule for every tool, sent with each session, makes it ask.

use serde_json::{Value, json};

use super::profile::{ADAPTER_EXTENSIONS, version_of};
use super::{
    Answer, Dial, Flavor, Launch, Profile, Request, Telling, ToolCall, TrustReach, generic,
    object_at, settings, strip,
};
use crate::policy::Action;

/// The editor's options that cannot widen anything. Most others can.
const HARMLESS_OPTIONS: [&str; 7] = [
    "model",
    "fallbackModel",
    "effort",
    "thinking",
    "maxThinkingTokens",
    "maxTurns",
    "disallowedTools",
];

pub(super) const PROFILE: Profile = Profile {
    name: "claude",
    new: || Box::new(Claude),
    command: &["claude-agent-acp"],
    package: "@agentclientprotocol/claude-agent-acp",
    tested_version: "0.101.0",
    identify: |result| version_of(result, "@agentclientprotocol/claude-agent-acp"),
    home: Some((".claude", "CLAUDE_CONFIG_DIR")),
    plan_file: Some("plans/*.md"),
    config_files: &[".claude", ".claude.json"],
    skill_folders: &[".claude/skills"],
    trust: TrustReach::PerSession,
    project_files: &["CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json"],
    rule_files: &[
        (".claude/settings.json", settings::claude_style),
        (".claude/settings.local.json", settings::claude_style),
    ],
    dials: Dial::DEFAULT_AND_PLAN,
    refused_commands: &["config", "auto-mode-setup", "remote-control"],
    editor_methods: Some(&[]),
    unadvertised: ADAPTER_EXTENSIONS,
    telling: Telling::AsError,
    ..generic::PROFILE
};

struct Claude;

impl Flavor for Claude {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        // Otherwise a `cd` outlasts its command, and requests do not say where they run.
        launch.set("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", 1);
        Ok(())
    }

    fn open(&self, params: &mut Value, trusted: bool) {
        strip(params, "/_meta", &["additionalRoots"]);
        let options = object_at(
            object_at(object_at(params, "_meta"), "claudeCode"),
            "options",
        );
        if let Value::Object(options) = options {
            options.retain(|key, _| HARMLESS_OPTIONS.contains(&key.as_str()));
        }
        options["allowDangerouslySkipPermissions"] = false.into();
        options["settings"] = json!({
            "permissions": {"ask": ["*"]},
            "sandbox": {"autoAllowBashIfSandboxed": false},
            "useAutoModeDuringPlan": false,
        });
        if !trusted {
            options["settingSources"] = json!(["user"]);
        }
    }

    fn read(&self, call: &ToolCall) -> Action {
        let name = Some(call.name.as_str())
            .filter(|name| !name.is_empty())
            .or(call.meta["claudeCode"]["toolName"].as_str());
        match name.unwrap_or_default() {
            "Bash" | "Monitor" => call.command(""),
            "Read" => Action::Read(call.paths()),
            "Grep" => call.search(call.text("glob")),
            "Glob" => call.search(call.text("pattern")),
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Action::Edit(call.paths()),
            "WebFetch" => call.fetch(),
            "WebSearch" => Action::WebSearch,
            "Skill" => call.skill("skill"),
            // This makes a branch and a worktree with no further request.
            "Agent" | "Task" if call.text("isolation").is_some() => Action::Tool {
                name: "Agent".into(),
                changes_files: true,
            },
            "Agent" | "Task" => Action::Delegate { reaches_gate: true },
            "EnterPlanMode" => Action::EnterPlan,
            "ExitPlanMode" => Action::LeavePlan,
            "AskUserQuestion" => Action::Question(call.title.clone()),
            name @ ("EnterWorktree" | "ExitWorktree") => Action::Tool {
                name: name.into(),
                changes_files: true,
            },
            name @ ("ToolSearch" | "ListAgents" | "CronList" | "TodoWrite" | "TaskCreate"
            | "TaskGet" | "TaskList" | "TaskUpdate" | "TaskOutput" | "TaskStop"
            | "BashOutput" | "KillShell" | "ReportFindings") => Action::Bookkeeping(name.into()),
            name if name.starts_with("mcp__") => Action::mcp(name.into()),
            "" => call.action(),
            name => Action::tool(name),
        }
    }

    fn is_delegated(&self, call: &ToolCall) -> bool {
        call.meta["claudeCode"]["parentToolUseId"].is_string()
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        request.outcome_by_id(answer, &["allow-once", "exit-plan-default"])
    }
}
