//! Gemini's policy files, in which the highest priority decides, and the rules in its settings.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::own_rule::{EVERY_TOOL, OwnRule, entries, split_call, texts, whole_tool};
use crate::flavor::rule_format::RuleTier;
use crate::policy::List;
use crate::wire::items;

/// What a setting names. Gemini makes a rule of each.
pub(in crate::flavor) enum Target<'s> {
    Tool {
        name: &'s str,
        command: Option<&'s str>,
    },
    Server(&'s str),
}

/// Each thing that these settings allow, with the priority that Gemini gives it. `tools.allowed` is
/// not among them, since a flag replaces that.
pub(in crate::flavor) fn allowed_by(settings: &Value) -> Vec<(Target<'_>, u32)> {
    let core = texts(&settings["tools"]["core"]).into_iter();
    let listed = texts(&settings["mcp"]["allowed"]).into_iter();
    core.map(|tool| (target(tool), 250))
        .chain(listed.map(|name| (Target::Server(name), 100)))
        .collect()
}

/// Gemini asks about none of their tools, whatever a policy says short of a denial.
pub(in crate::flavor) fn trusted_servers(settings: &Value) -> impl Iterator<Item = &String> {
    let servers = entries(&settings["mcpServers"]);
    servers
        .filter(|(_, server)| server["trust"] == true)
        .map(|(name, _)| name)
}

fn target(tool: &str) -> Target<'_> {
    let (name, command) = split_call(tool);
    let name = if name == "ShellTool" {
        "run_shell_command"
    } else {
        name
    };
    Target::Tool { name, command }
}

pub(super) fn settings(settings: &Value, tier: RuleTier) -> Vec<OwnRule> {
    let mut rules = Vec::new();
    for (list, key) in [
        (List::Deny, "exclude"),
        (List::Ask, "confirmationRequired"),
        (List::Allow, "allowed"),
    ] {
        let tools = texts(&settings["tools"][key]).into_iter();
        rules.extend(tools.map(|tool| of_target(list, &target(tool))));
    }
    // These are undone at the start, when a session's folder is not known yet.
    rules.extend(allowed_by(settings).iter().map(|(target, _)| {
        of_target(List::Allow, target).out_of_reach_if(tier == RuleTier::Project)
    }));
    rules.extend(trusted_servers(settings).map(|name| OwnRule {
        out_of_reach: Some(format!("mcpServers.{name}.trust")),
        ..of_target(List::Allow, &Target::Server(name))
    }));
    rules
}

fn of_target(list: List, target: &Target<'_>) -> OwnRule {
    match *target {
        Target::Server(name) => OwnRule::new(list, format!("mcp__{name}__*")),
        Target::Tool {
            name: "run_shell_command",
            command: Some(prefix),
        } => OwnRule::new(list, format!("Bash({prefix} *)")),
        Target::Tool { name, .. } => {
            whole_tool(list, &tool_named(name)).narrower_if(is_one_edit_tool(name))
        }
    }
}

fn is_one_edit_tool(name: &str) -> bool {
    matches!(name, "write_file" | "replace")
}

fn tool_named(name: &str) -> String {
    let usual = match name {
        "run_shell_command" => "Bash",
        "write_file" | "replace" => "Edit",
        "read_file" => "Read",
        "grep_search" | "search_file_content" => "Grep",
        "glob" => "Glob",
        "web_fetch" => "WebFetch",
        "google_web_search" => "WebSearch",
        "activate_skill" => "Skill",
        "invoke_agent" => "Agent",
        _ if name.contains("__") => return format!("mcp__{name}"),
        _ => match name.strip_prefix("mcp_") {
            Some(rest) => return format!("mcp__{}", rest.replacen('_', "__", 1)),
            None => name,
        },
    };
    usual.to_owned()
}

pub(super) fn policy(policy: &Value, tier: RuleTier) -> Vec<OwnRule> {
    let mut rules = Vec::new();
    for rule in items(&policy["rule"]) {
        let Some(list) = list_of(rule) else { continue };
        let priority = rule["priority"].as_u64().and_then(|it| it.try_into().ok());
        let modes = texts(&rule["modes"]);
        let is_narrower = matches!(texts(&rule["toolName"])[..], [only] if is_one_edit_tool(only))
            || !(modes.is_empty() || modes.contains(&"default"));
        for tool in tools_of(rule, list) {
            rules.extend(narrowed(rule, list, &tool).into_iter().map(|own| {
                // No flag replaces the administrator's folder.
                own.ranked(priority.unwrap_or(0))
                    .narrower_if(is_narrower)
                    .saying(&rule["denyMessage"])
                    .out_of_reach_if(tier == RuleTier::System)
            }));
        }
    }
    rules
}

/// `None` for a rule that has no say in a session behind the gate.
fn list_of(rule: &Value) -> Option<List> {
    let list = match rule["decision"].as_str()? {
        "deny" => List::Deny,
        "ask_user" => List::Ask,
        "allow" => List::Allow,
        _ => return None,
    };
    let modes = texts(&rule["modes"]);
    let counts = |mode: &&str| *mode == "default" || (list.tightens() && *mode != "plan");
    let applies = (modes.is_empty() || modes.iter().any(counts))
        && rule["interactive"] != false
        && rule["subagent"].is_null();
    applies.then_some(list)
}

fn tools_of(rule: &Value, list: List) -> Vec<String> {
    let mut names = texts(&rule["toolName"]);
    if names.is_empty() {
        names.push("*");
    }
    if let Some(server) = rule["mcpName"].as_str() {
        let own = format!("mcp_{server}_");
        let tool = |name: &&str| format!("mcp__{server}__{}", name.trim_start_matches(&own));
        return names.iter().map(tool).collect();
    }
    match names[..] {
        // That is the job of the gate's mode.
        ["*"] if list == List::Ask => Vec::new(),
        ["*"] => EVERY_TOOL.map(str::to_owned).to_vec(),
        _ => names.into_iter().map(tool_named).collect(),
    }
}

/// The rule on one tool, with its conditions.
fn narrowed(rule: &Value, list: List, tool: &str) -> Vec<OwnRule> {
    let prefixes = texts(&rule["commandPrefix"]);
    if !prefixes.is_empty() {
        let of_prefix = |prefix: &str| OwnRule::new(list, format!("Bash({} *)", prefix.trim()));
        return prefixes.into_iter().map(of_prefix).collect();
    }
    let on_command = rule["commandRegex"]
        .as_str()
        .map(|it| format!(r#""command":"{it}"#));
    let pattern = on_command.or(rule["argsPattern"].as_str().map(str::to_owned));
    vec![match (pattern, &rule["toolAnnotations"]) {
        (None, Value::Null) => whole_tool(list, tool),
        (None, annotations) => OwnRule::new(list, tool).only_if(annotations),
        (Some(pattern), _) => of_pattern(list, tool, &pattern),
    }]
}

/// `pattern` is a regular expression for the arguments as JSON. Three shapes of it can be read.
fn of_pattern(list: List, tool: &str, pattern: &str) -> OwnRule {
    static SHAPES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            // As Gemini saves one file.
            r#"^(?:\\+0)?\\?"file_path\\?":\\?"((?:[\w/ -]|\\[./ -])+)\\?"(?:\\+0)?$"#,
            // Literal words, then anything but alternatives.
            r#"^"command":"\^?(\w[\w -]*\w)(?:$|[ .(\\$][^|]*$)"#,
            // A piece of a path.
            r"^((?:[\w/-]|\\[./-])+)$",
        ]
        .map(|shape| Regex::new(shape).expect("the pattern is a constant"))
    });
    let [file, command, piece] =
        [0, 1, 2].map(|at| Some(SHAPES[at].captures(pattern)?[1].replace('\\', "")));
    match (tool, file, command, piece) {
        ("Edit" | "Read", Some(path), ..) => {
            let start = if path.starts_with('/') { "/" } else { "./" };
            OwnRule::new(list, format!("{tool}({start}{path})"))
        }
        ("Bash", _, Some(words), _) => {
            OwnRule::new(list, format!("Bash({words}*)")).only_if(pattern)
        }
        ("Edit" | "Read", .., Some(piece)) if list.tightens() => {
            OwnRule::new(list, format!("{tool}(**/*{piece}*)"))
        }
        _ => OwnRule::new(list, tool).only_if(pattern),
    }
}
