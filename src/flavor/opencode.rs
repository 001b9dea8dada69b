//! opencode. A plugin turns each allow of its merged config into an ask. Its requests leave out the arguments.

use serde_json::{Value, json};

use super::profile::version_of;
use super::{
    Answer, Dial, EXPLANATIONS_FILE, Flavor, Imported, Launch, Profile, Request, Subagents,
    Telling, ToolCall, TrustReach, generic, object_at, settings,
};
use crate::policy::{Action, List};
use crate::wire::items;

pub(super) const PROFILE: Profile = Profile {
    name: "opencode",
    new: || Box::new(Opencode),
    command: &["opencode", "acp"],
    package: "opencode-ai",
    tested_version: "1.19.5",
    identify: |result| version_of(result, "OpenCode"),
    home: Some((".config/opencode", "OPENCODE_CONFIG_DIR")),
    config_files: &[
        ".opencode",
        ".config/opencode",
        "opencode.json",
        "opencode.jsonc",
    ],
    skill_folders: &[
        ".opencode/skills",
        ".config/opencode/skills",
        ".claude/skills",
        ".agents/skills",
    ],
    trust: TrustReach::AtLaunch,
    project_files: &["AGENTS.md", "opencode.json", "opencode.jsonc", ".opencode"],
    rule_files: &[
        ("opencode.json", permissions),
        ("opencode.jsonc", permissions),
        (".opencode/opencode.json", permissions),
    ],
    // Its modes are personas, and its plan persona still runs commands.
    dials: &[Dial {
        option: "mode",
        working: "build",
        plan: None,
    }],
    // It runs a subagent, whose first request would hang the turn.
    refused_commands: &["review"],
    editor_methods: Some(&[]),
    subagents: Subagents::Removed,
    telling: Telling::ByFile,
    rejection_voids_batch: true,
    ..generic::PROFILE
};

struct Opencode;

impl Flavor for Opencode {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), String> {
        let mut config = launch.json_variable("OPENCODE_CONFIG_CONTENT")?;
        // The plugin finds this beside itself.
        launch.file(EXPLANATIONS_FILE, "");
        let plugin = launch.file("plugin.js", include_str!("opencode/plugin.js"));
        let plugin = url::Url::from_file_path(&plugin)
            .map_err(|()| format!("{plugin} is not an absolute path"))?;
        config["plugin"] = [items(&config["plugin"]), &[json!(plugin.as_str())]]
            .concat()
            .into();
        object_at(&mut config, "experimental")["continue_loop_on_deny"] = true.into();
        launch.set("OPENCODE_CONFIG_CONTENT", config);
        // Either would skip the plugin.
        launch.unset("OPENCODE_PURE");
        launch.drop_flags(&["--pure"], &[]);
        // Its HTTP API can answer permission requests.
        launch.set("OPENCODE_SERVER_PASSWORD", uuid::Uuid::new_v4());
        if !launch.trusted {
            launch.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
        }
        Ok(())
    }

    fn opened(&mut self, _session: &str, _params: &Value, result: &Value) -> Result<(), String> {
        let mut personas = items(&result["configOptions"])
            .iter()
            .flat_map(|option| items(&option["options"]));
        match personas
            .any(|persona| persona["value"] == "build" && persona["description"] == "acp-gate")
        {
            true => Ok(()),
            false => Err("it did not load the gate's plugin".into()),
        }
    }

    fn request(&self, _method: &str, params: &Value) -> Request {
        let request = Request::permission(params);
        let input = &request.call["rawInput"];
        Request {
            action: (request.call["title"] == "doom_loop").then(|| {
                Action::Question("The agent keeps repeating the same call. Let it go on?".into())
            }),
            // A path outside the project asks once for the folder, and once more for the tool.
            is_prelude: input["parentDir"].is_string() || input["directories"].is_array(),
            ..request
        }
    }

    fn is_complete(&self, call: &ToolCall) -> bool {
        // Paths, arguments and a command's folder come in this update, which races with the request.
        call.in_progress
    }

    fn read(&self, call: &ToolCall) -> Action {
        let at = |key: &str| {
            call.text(key)
                .map_or_else(|| call.paths(), |path| vec![path.into()])
        };
        match call.first_title.as_str() {
            // Without the update, a command's folder is not known.
            _ if !call.in_progress => match call.action() {
                Action::Run { line, env, .. } => Action::Run {
                    line,
                    folder: crate::policy::Folder::Unknown,
                    env,
                },
                action => action,
            },
            "bash" => match call.text("command") {
                Some(line) => Action::run(
                    line.strip_prefix("true; ").unwrap_or(line),
                    call.text("workdir"),
                ),
                None => call.unseen(),
            },
            "read" => Action::Read(at("filePath")),
            "edit" | "write" => Action::Edit(at("filePath")),
            "apply_patch" | "patch" | "multiedit" => Action::Edit(call.paths()),
            "grep" | "list" => Action::Read(vec![call.text("path").unwrap_or(".").into()]),
            "glob" => call.search(call.text("pattern")),
            "webfetch" => call.fetch(),
            "websearch" | "codesearch" => Action::WebSearch,
            "skill" => call.skill("name"),
            "task" => Action::Delegate {
                reaches_gate: false,
            },
            name @ ("todowrite" | "todoread") => Action::Bookkeeping(name.into()),
            name if name.contains('_') && !name.contains(' ') => mcp(name),
            _ => call.action(),
        }
    }

    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        request.outcome_by_id(answer, &["once"])
    }
}

/// `server_tool`, in which either name may hold underscores of its own.
fn mcp(name: &str) -> Action {
    let mut readings = name
        .match_indices('_')
        .map(|(at, _)| format!("mcp__{}__{}", &name[..at], &name[at + 1..]));
    Action::Mcp {
        name: readings.next().unwrap_or_default(),
        aliases: readings.collect(),
    }
}

fn permissions(text: &str) -> Result<Imported, String> {
    let tools = [
        ("bash", "Bash"),
        ("edit", "Edit"),
        ("read", "Read"),
        ("webfetch", "WebFetch"),
        ("websearch", "WebSearch"),
        ("skill", "Skill"),
    ];
    let list = |word: &Value| {
        [List::Deny, List::Ask]
            .into_iter()
            .find(|list| *word == list.to_string())
    };
    let settings = settings::json(text)?;
    let mut rules = Imported::new();
    for (key, tool) in tools {
        let setting = &settings["permission"][key];
        rules.extend(list(setting).map(|list| (list, tool.to_owned())));
        // A catch-all in a table is there to be overruled by later entries, which deny and ask rules never are.
        let patterns = setting
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(pattern, _)| *pattern != "*");
        rules.extend(
            patterns
                .filter_map(|(pattern, word)| Some((list(word)?, format!("{tool}({pattern})")))),
        );
    }
    Ok(rules)
}
