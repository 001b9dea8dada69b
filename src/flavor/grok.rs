//! Grok. Its client hook brings every action to the gate, and its own classifier can be the checker.
//!
//! The hook fails open: on an error, a time-out or an unknown word the tool runs. So Grok's own asking stays on
//! beneath it in every mode, and nothing but `continue` or `deny` is ever said to it.

mod classifier;
mod tools;

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Answer, Dial, Disposition, Flavor, Form, Imported, Involvement, Launch, Level, Order, Profile,
    Request, Telling, ToolCall, generic, object_at, settings, strip,
};
use crate::policy::Action;
use crate::wire::items;
use classifier::Classifier;

const HOOK: &str = "_x.ai/hooks/run";
const EXIT_PLAN: &str = "_x.ai/exit_plan_mode";
const QUESTION: &str = "_x.ai/ask_user_question";

/// The longest that Grok waits for its hook. The gate gives up ten seconds sooner.
const HOOK_SECONDS: u64 = 600;

pub(super) const PROFILE: Profile = Profile {
    name: "grok",
    new: || Box::new(Grok::default()),
    command: &["grok", "agent", "stdio"],
    package: "@xai-official/grok",
    tested_version: "1.0.41",
    identify: |result| {
        result["_meta"]["agentVersion"]
            .as_str()
            .filter(|_| result["_meta"]["grokShell"] == true)
    },
    home: Some((".grok", "GROK_HOME")),
    plan_file: Some("sessions/*/SESSION/plan.md"),
    trust_files: &["trusted_folders.toml", "config.toml", "hooks"],
    config_files: &[".grok"],
    project_files: &[
        ".grok",
        ".claude",
        ".mcp.json",
        ".envrc",
        "AGENTS.md",
        "CLAUDE.md",
    ],
    rule_files: &[
        (".grok/config.toml", config_rules),
        (".claude/settings.json", settings::claude_style),
        (".claude/settings.local.json", settings::claude_style),
    ],
    dials: Dial::DEFAULT_AND_PLAN,
    refused_commands: &["always-approve", "yolo"],
    editor_methods: Some(&[
        "_x.ai/models/list",
        "_x.ai/session/info",
        "_x.ai/session/list",
        "_x.ai/session/rename",
        "_x.ai/session/usage",
        "_x.ai/sessions/list",
        "_x.ai/skills/list",
        "_x.ai/subagent/cancel",
        "_x.ai/task/kill",
    ]),
    unadvertised: &[
        "/agentCapabilities/_meta/x.ai~1hooks",
        "/_meta/x.ai~1pluginDirs",
        "/_meta/feedbackTraceOffer",
        "/_meta/mcpApps",
        "/_meta/sessionRecap",
        "/_meta/voiceMode",
    ],
    decided_methods: &[HOOK, EXIT_PLAN, QUESTION],
    subagent_notice: Some(("_x.ai/session_notification", "subagent_spawned")),
    terminal_env: &[
        "CARGO_TERM_PROGRESS_WHEN",
        "CARGO_TERM_PROGRESS_WIDTH",
        "CI",
        "CLICOLOR",
        "CLICOLOR_FORCE",
        "COLORTERM",
        "FORCE_COLOR",
        "GRADLE_OPTS",
        "GROK_SESSION_ID",
        "MAVEN_OPTS",
        "NPM_CONFIG_PROGRESS",
        "PIP_PROGRESS_BAR",
        "TERM",
    ],
    has_classifier: true,
    runs_batches_together: true,
    telling: Telling::InResult,
    ..generic::PROFILE
};

#[derive(Default)]
struct Grok {
    classifier: Classifier,
}

impl Flavor for Grok {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        launch.drop_flags(
            &["--always-approve", "--yolo", "--leader"],
            &["--permission-mode"],
        );
        // A leader process would outlive the gate, and be shared with clients that it does not see.
        let has = |word: &str| launch.argv.iter().position(|given| given == word);
        if let (Some(subcommand), None) = (has("agent"), has("--no-leader")) {
            launch.argv.insert(subcommand + 1, "--no-leader".into());
        }
        if !launch.trusted {
            launch.unset("GROK_FOLDER_TRUST");
        }
        Ok(())
    }

    fn initialize(&self, params: &mut Value) {
        // Unless the client is of a type that it knows, Grok denies in silence what its classifier holds.
        object_at(params, "_meta")["clientType"] = "extension".into();
        strip(params, "/clientCapabilities/_meta", &["x.ai/folderTrust"]);
    }

    fn initialized(&self, result: &mut Value) -> Result<(), String> {
        if let Some(Value::Array(commands)) = result.pointer_mut("/_meta/availableCommands") {
            commands.retain(|command| {
                !PROFILE
                    .refused_commands
                    .iter()
                    .any(|name| command["name"] == *name)
            });
        }
        match items(&result["agentCapabilities"]["_meta"]["x.ai/hooks"]["blockingEvents"])
            .contains(&json!("pre_tool_use"))
        {
            true => Ok(()),
            false => Err("it does not advertise the `pre_tool_use` hook".into()),
        }
    }

    fn open(&self, params: &mut Value, _trusted: bool) {
        strip(params, "/_meta", &["auto_mode", "yolo_mode", "pluginDirs"]);
        let meta = object_at(params, "_meta");
        meta["yoloMode"] = false.into();
        meta["autoMode"] = false.into();
        meta["x.ai/hooks"] =
            json!({"PreToolUse": [{"hookCallbackIds": ["gate"], "timeout": HOOK_SECONDS}]});
    }

    fn opened(&mut self, session: &str, params: &Value, _result: &Value) -> Result<(), String> {
        self.classifier.opened(session, params);
        Ok(())
    }

    fn closed(&mut self, session: &str) {
        self.classifier.closed(session);
    }

    fn prompt(&self, params: &mut Value) {
        // `mode` leaves plan; `bash_command` runs with no hook and no request.
        strip(params, "/_meta", &["mode"]);
        for block in 0..items(&params["prompt"]).len() {
            strip(params, &format!("/prompt/{block}/_meta"), &["bash_command"]);
        }
    }

    fn request(&self, method: &str, params: &Value) -> Request {
        let id = &params["toolCallId"];
        match method {
            HOOK => Request {
                folder: params["cwd"].as_str().map(str::to_owned),
                is_prelude: true,
                deadline: Some(Duration::from_secs(HOOK_SECONDS - 10)),
                level: params["permissionMode"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned(),
                ..Request::about(params, Form::Hook, tools::hooked_call(params))
            },
            EXIT_PLAN => {
                let text = params["planContent"]
                    .as_str()
                    .unwrap_or("The agent wrote no plan.");
                let plan = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
                let call = json!({"toolCallId": id, "kind": "switch_mode", "title": "Leave plan?", "content": plan});
                Request {
                    action: Some(Action::LeavePlan),
                    ..Request::about(params, Form::Dialog, call)
                }
            }
            QUESTION => Request::about(params, Form::Dialog, json!({"toolCallId": id}))
                .asking(&params["questions"]),
            _ => Request::permission(params),
        }
    }

    fn is_complete(&self, call: &ToolCall) -> bool {
        // Above 128 KiB the hook's input is cut off, and only the tool call's update has all of it.
        call.input.is_object() || call.meta["truncated"] != true
    }

    fn read(&self, call: &ToolCall) -> Action {
        tools::read(call)
    }

    fn disposition(&self, request: &Request, classifier: Involvement) -> Disposition {
        // With its classifier on, Grok asks only about what that held, and the request does not say so.
        match (request.form, classifier) {
            (Form::Permission, Involvement::Watching | Involvement::Handed) => Disposition::Held,
            _ => Disposition::Ordinary,
        }
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        Some(match (request.form, answer) {
            (Form::Hook, Answer::Allow) => json!({"decision": "continue"}),
            (Form::Hook, Answer::Reject(why) | Answer::Deny(why)) => {
                json!({"decision": "deny", "systemMessage": why})
            }
            (Form::Hook, _) => {
                json!({"decision": "deny", "systemMessage": "The turn was cancelled."})
            }
            (Form::Dialog, Answer::Allow) => json!({"outcome": "approved"}),
            (Form::Dialog, Answer::Answers(answers)) => {
                let pairs = request
                    .questions
                    .iter()
                    .zip(answers)
                    .map(|(question, answer)| (question.text.clone(), json!([answer])));
                json!({"outcome": "accepted", "answers": pairs.collect::<serde_json::Map<_, _>>()})
            }
            (Form::Dialog, _) => json!({"outcome": "cancelled"}),
            // Without a follow-up message a rejection ends the turn.
            (_, Answer::Reject(why) | Answer::Deny(why)) => {
                let mut result = request.outcome(answer)?;
                result["_meta"] = json!({"followup_message": why});
                result
            }
            // Some client types are offered "always approve" as the first `allow_once`.
            _ => request.outcome_by_id(answer, &["allow-once"])?,
        })
    }

    fn subagent(&self, params: &Value) -> Option<(String, String)> {
        let update = Some(&params["update"])
            .filter(|update| update["sessionUpdate"] == "subagent_spawned")?;
        Some((
            update["parent_session_id"].as_str()?.to_owned(),
            update["child_session_id"].as_str()?.to_owned(),
        ))
    }

    fn steer_classifier(&mut self, session: &str, on: bool) -> Option<Order> {
        self.classifier.steer(session, on)
    }

    fn steered(&mut self, session: &str) {
        self.classifier.raised(session);
    }

    fn observe(&mut self, session: &str, request: &Request) -> Level {
        self.classifier.observe(session, &request.level)
    }
}

fn config_rules(text: &str) -> Result<Imported, String> {
    let config: Value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
    Ok(settings::lists(&config["permission"]))
}
