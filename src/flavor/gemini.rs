//! Gemini: its lists of policies, and its calls, which have titles and no input.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::code::Code;
use super::launch::{Launch, LaunchError};
use crate::message::{ToolCall, ToolKind};
use crate::policy::{Action, Browsing, Filter, Folder};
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
                folder: folder(call),
                env: Vec::new(),
            },
            (Some(Search), _) if title.starts_with("Searching the web") => Action::WebSearch,
            (Some(Fetch), _) => Action::Fetch(urls(title)),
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
            (Some(Read), "list_directory") if call.located.is_empty() => {
                Action::Read(vec![title.into()])
            }
            (Some(Other | Think), _) if call.id.0.contains("__") => Action::tool(name),
            _ => return None,
        })
    }

    fn browsing(&self, call: &ToolCall) -> Option<Browsing> {
        // The text that is looked for may hold anything, so the title is read from its end.
        static TITLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"'(?: in ([\w*./-]*(?:\{[\w*./,-]+\})?[\w*./-]*))?(?: within ([\w./-]+))?$")
                .expect("the pattern is a constant")
        });
        if call.id.0.starts_with("glob__") || call.id.0.starts_with("list_directory__") {
            return Some(Browsing::Names);
        }
        let found = TITLE
            .captures(&call.title)
            .filter(|_| call.kind == Some(ToolKind::Search))?;
        let part = |group| found.get(group).map(|part| part.as_str());
        Some(Browsing::Content {
            within: part(2).unwrap_or_default().into(),
            filter: Filter::of_tool(part(1), None),
        })
    }
}

fn folder(call: &ToolCall) -> Folder {
    let text = call.content.iter().find_map(|item| item.text());
    text.and_then(folder_in)
        .map_or(Folder::Unknown, |folder| Folder::At(folder.into()))
}

/// From `[in DIR] (description)`, in which neither is escaped.
fn folder_in(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix("[current working directory ")
        .or(text.strip_prefix("[in "))?;
    let rest = rest.trim_end_matches(" [background]");
    let Some((folder, description)) = rest.split_once("] (") else {
        return rest.strip_suffix(']');
    };
    let is_clear = !description.contains("] (") && description.ends_with(')');
    is_clear.then_some(folder)
}

fn urls(title: &str) -> Vec<String> {
    let words = title.split_whitespace().filter(|word| word.contains("://"));
    let mut urls: Vec<String> = words
        .map(|word| word.trim_matches('"').to_owned())
        .collect();
    // A long prompt is cut off, and may go on to name any host.
    if title.ends_with("...\"") {
        urls.push(String::new());
    }
    urls
}
