//! Gemini: its policies, and its calls, which have titles and no input.

mod policies;
mod titles;

use super::code::Code;
use super::files::{AgentFiles, Installation, RuleFiles};
use super::launch::{Launch, LaunchError};
use crate::message::{ToolCall, ToolKind};
use crate::policy::{Action, Browsing};

pub(super) struct Gemini;

impl Code for Gemini {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        policies::replace(launch)
    }

    fn more_rule_files(&self, files: &AgentFiles, on: &dyn Installation) -> Vec<RuleFiles> {
        policies::rule_files(files, on)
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
            // Only a request names the two apart, and a trusted server's tool makes none.
            _ if name.starts_with("mcp_") && title.ends_with(" MCP Server)") => {
                let (tool, server) = title.trim_end_matches(" MCP Server)").split_once(" (")?;
                Action::mcp(format!("mcp__{server}__{tool}"))
            }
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
