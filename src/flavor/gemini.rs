//! Gemini: its lists of policies, and its calls, which have titles and no input.

mod titles;

use std::path::Path;

use serde_json::Value;

use super::code::Code;
use super::launch::{Launch, LaunchError};
use crate::message::{ToolCall, ToolKind};
use crate::policy::{Action, Browsing};
use crate::wire::items;

pub(super) struct Gemini;

impl Code for Gemini {
    /// Each flag replaces the setting of the same meaning, so what the user and the system set is
    /// passed on ahead of the gate's own file.
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        let system = launch
            .variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            .unwrap_or(format!("{}/gemini-cli/settings.json", launch.system_config));
        let settings = [
            launch.json_file(&launch.agent_home.join("settings.json"))?,
            launch.json_file(Path::new(&system))?,
        ];
        let users_own = launch
            .agent_home
            .join("policies")
            .to_string_lossy()
            .into_owned();
        launch.argv.extend(["--policy".into(), users_own]);
        for (flag, key, own_file) in [
            ("--policy", "policyPaths", "policy.toml"),
            ("--admin-policy", "adminPolicyPaths", "empty.toml"),
        ] {
            let listed = settings.iter().flat_map(|file| items(&file[key]));
            for path in listed.filter_map(Value::as_str) {
                launch.argv.extend([flag.into(), path.into()]);
            }
            launch.argv.extend([flag.into(), launch.path_of(own_file)]);
        }
        Ok(())
    }

    fn read(&self, call: &ToolCall) -> Option<Action> {
        use ToolKind::{Execute, Fetch, Other, Read, Search, SwitchMode, Think};
        let title = &call.title;
        // The id starts with the tool's name. It is only a hint, so it never overrules the kind.
        let name = call.id.0.split("__").next().unwrap_or_default();
        Some(match (call.kind, name) {
            (Some(Execute), _) => Action::Run {
                line: title.clone(),
                folder: titles::folder(call),
                env: Vec::new(),
            },
            (Some(Search), _) if title.starts_with("Searching the web") => Action::WebSearch,
            (Some(Fetch), _) => Action::Fetch(titles::urls(title)),
            (Some(Other | SwitchMode), "exit_plan_mode") => Action::LeavePlan,
            (Some(Other | SwitchMode), "enter_plan_mode") => Action::EnterPlan,
            (Some(Other), "activate_skill") => {
                Action::Skill(title.split('"').nth(1).unwrap_or_default().into())
            }
            (_, "invoke_agent") => Action::Delegate {
                name: title
                    .strip_prefix("Delegating to agent '")
                    .and_then(|rest| rest.strip_suffix('\''))
                    .map(str::to_owned),
                reaches_gate: false,
            },
            (Some(Think | Other), "update_topic" | "write_todos")
            | (Some(Read | Other), "list_background_processes" | "read_background_output") => {
                Action::Bookkeeping(name.into())
            }
            (Some(Other | Think), _) if call.id.0.contains("__") => Action::tool(name),
            _ => Action::Read(titles::search(call)?.0),
        })
    }

    fn browsing(&self, call: &ToolCall) -> Option<Browsing> {
        titles::search(call).map(|(_, browsing)| browsing)
    }

    fn command_prefixes(&self) -> &'static [char] {
        &['/', '$']
    }
}
