//! Rules that name an agent's tools, where its manifest says that they are.

use serde_json::Value;

use super::own_rule::{OwnRule, whole_tool};
use crate::flavor::manifest::Manifest;
use crate::flavor::tools::Tool;
use crate::policy::{Action, List};

pub(super) fn rules(file: &Value, manifest: &Manifest) -> Vec<OwnRule> {
    let mut rules = Vec::new();
    for saved in &manifest.saved_rules {
        let list = saved.list.into();
        let mcp = saved.mcp.as_ref().or(manifest.call.mcp.as_ref());
        for (name, argument) in saved.find(file) {
            let is_own =
                manifest.tool(&name).is_some() || manifest.call.bookkeeping.contains(&name);
            match mcp.filter(|_| !is_own).and_then(|mcp| mcp.read(&name)) {
                Some(Action::Mcp { name, aliases, .. }) if argument.is_none() => {
                    let readings = [name].into_iter().chain(aliases);
                    rules.extend(readings.map(|name| OwnRule::new(list, name)));
                }
                _ => rules.extend(of_tool(list, &name, argument, manifest.tool(&name))),
            }
        }
    }
    rules
}

fn of_tool(
    list: List,
    name: &str,
    argument: Option<String>,
    tool: Option<&Tool>,
) -> Option<OwnRule> {
    let usual = match tool {
        Some(Tool::Execute { .. }) => "Bash",
        Some(Tool::Read { .. } | Tool::Search { .. } | Tool::List { .. }) => "Read",
        Some(Tool::Edit { .. } | Tool::Patch { .. }) => "Edit",
        Some(Tool::Fetch { .. }) => "WebFetch",
        Some(Tool::WebSearch {}) => "WebSearch",
        Some(Tool::Skill { .. }) => "Skill",
        // An allow rule can do nothing for what is never asked about, or never run.
        Some(Tool::Subagent { .. }) if list == List::Allow => return None,
        _ => name,
    };
    let text = match (usual, argument) {
        // Another tool of the kind may be allowed where this one is not.
        ("Read" | "Edit", None) if list.tightens() => by_name(name),
        (_, None) if usual == name => by_name(name),
        (_, None) => return Some(whole_tool(list, usual)),
        ("Bash", Some(start)) if !start.contains('*') => format!("Bash({start} *)"),
        ("Read" | "Edit", Some(pattern)) => format!("{usual}({})", super::opencode::path(&pattern)),
        ("WebFetch", Some(address)) => {
            let rest = address
                .split_once("://")
                .map_or(&*address, |(_, rest)| rest);
            let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
            let rule = OwnRule::new(list, format!("WebFetch(domain:{host})"));
            return Some(if path.is_empty() {
                rule
            } else {
                rule.only_if(&address)
            });
        }
        (_, Some(argument)) => format!("{usual}({argument})"),
    };
    Some(OwnRule::new(list, text))
}

/// To the gate a plain word is a command, or a whole kind of tool such as `write`.
fn by_name(tool: &str) -> String {
    let is_plain = tool.chars().all(|letter| letter.is_ascii_lowercase());
    format!("{tool}{}", if is_plain { "*" } else { "" })
}
