//! Hands Gemini copies of the user's policies in which every allow is a question.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::flavor::document::read_json5;
use crate::flavor::files::{AgentFiles, Installation, RuleFiles, locate};
use crate::flavor::launch::{Launch, LaunchError};
use crate::flavor::rule_files::gemini::{Target, allowed_by, trusted_servers};
use crate::flavor::rule_format::{RuleFormat, RuleTier};
use crate::wire::items;

/// One of Gemini's two lists of policies. The flag replaces the setting.
struct PolicyList {
    flag: &'static str,
    setting: &'static str,
    /// The gate's own file, without which the flag might not be given at all.
    last: &'static str,
}

const USERS: PolicyList = PolicyList {
    flag: "--policy",
    setting: "policyPaths",
    last: "policy.toml",
};
const ADMINS: PolicyList = PolicyList {
    flag: "--admin-policy",
    setting: "adminPolicyPaths",
    last: "empty.toml",
};

pub(super) fn replace(launch: &mut Launch<'_>) -> Result<(), LaunchError> {
    let (files, on) = (launch.agent_files, launch.on);
    let mut settings = Vec::new();
    for path in settings_files(files, on) {
        settings.push(launch.json_file(&path)?);
    }
    let warned = launch.dropped.len();
    launch.drop_flags(&[USERS, ADMINS].map(|list| format!("{} PATHS", list.flag)));
    launch.dropped.truncate(warned);

    for list in [USERS, ADMINS] {
        let patterns = list.patterns(&settings, files, on);
        for path in patterns.iter().flat_map(|pattern| on.matches(pattern)) {
            // Gemini skips a file that it cannot read, too. The first turn names it.
            let text = on.read(&path).ok().flatten();
            if let Some(policy) = text.and_then(|text| toml::from_str(&text).ok()) {
                pass(launch, &list, &asking(policy));
            }
        }
        launch
            .argv
            .extend([list.flag.into(), launch.path_of(list.last)]);
    }

    settings.push(json!({"mcp": {"allowed": values_of("--allowed-mcp-server-names", on)}}));
    if launch.is_trusted {
        let project = launch.cwd.join(".gemini/settings.json");
        settings.push(launch.json_file(&project)?);
    }
    let mut rules: Vec<Value> = settings
        .iter()
        .flat_map(allowed_by)
        .map(overruling)
        .collect();
    // These cannot be made to ask, but plan at least can hold.
    rules.extend(settings.iter().flat_map(trusted_servers).map(|name| {
        json!({"mcpName": name, "toolName": "*", "decision": "deny", "modes": ["plan"], "priority": 999})
    }));

    if !rules.is_empty() {
        pass(launch, &USERS, &json!({"rule": rules}));
    }
    Ok(())
}

pub(super) fn rule_files(files: &AgentFiles, on: &dyn Installation) -> Vec<RuleFiles> {
    let read = |path: PathBuf| read_json5(&on.read(&path).ok()??).ok();
    let settings: Vec<Value> = settings_files(files, on).filter_map(read).collect();
    let patterns = [USERS, ADMINS].map(|list| list.patterns(&settings, files, on));
    let of_pattern = |pattern| RuleFiles {
        pattern,
        format: RuleFormat::GeminiPolicy,
        tier: RuleTier::User,
    };
    patterns.into_iter().flatten().map(of_pattern).collect()
}

impl PolicyList {
    fn patterns(
        &self,
        settings: &[Value],
        files: &AgentFiles,
        on: &dyn Installation,
    ) -> Vec<PathBuf> {
        let listed = settings.iter().flat_map(|file| items(&file[self.setting]));
        let named = listed
            .filter_map(Value::as_str)
            .chain(values_of(self.flag, on));
        let usual = files.home(on).filter(|_| self.flag == USERS.flag);
        usual
            .map(|home| home.join("policies"))
            .into_iter()
            .chain(named.filter_map(|path| locate(path, Some(Path::new(".")), on)))
            .map(|path| match path.extension() {
                Some(extension) if extension == "toml" => path,
                _ => path.join("*.toml"),
            })
            .collect()
    }
}

fn settings_files(files: &AgentFiles, on: &dyn Installation) -> impl Iterator<Item = PathBuf> {
    let all = files.rule_files(on).into_iter();
    all.filter(|files| files.format == RuleFormat::Gemini)
        .map(|files| files.pattern)
}

/// From `--flag A,B` and `--flag=A`.
fn values_of<'i>(flag: &str, on: &'i dyn Installation) -> Vec<&'i str> {
    let words = on.command();
    let apart = words
        .windows(2)
        .filter(|pair| pair[0] == flag)
        .map(|pair| &*pair[1]);
    let joined = words
        .iter()
        .filter_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
    apart
        .chain(joined)
        .flat_map(|list| list.split(','))
        .collect()
}

fn pass(launch: &mut Launch<'_>, list: &PolicyList, policy: &Value) {
    let name = format!("policy-{}.toml", launch.files.len());
    launch.add_file(&name, toml::to_string(policy).unwrap_or_default());
    launch
        .argv
        .extend([list.flag.into(), launch.path_of(&name)]);
}

/// Priorities stay, so an allow that made an exception to a deny still does.
fn asking(mut policy: Value) -> Value {
    let rules = policy.get_mut("rule").and_then(Value::as_array_mut);
    for rule in rules.into_iter().flatten() {
        if rule["decision"] == "allow" || rule["decision"] == "ask_user" {
            ask(rule);
        }
    }
    policy
}

/// A rule just above the one that Gemini makes of a setting.
fn overruling((target, priority): (Target<'_>, u32)) -> Value {
    let mut rule = match target {
        Target::Server(name) => json!({"mcpName": name, "toolName": "*"}),
        Target::Tool {
            name: name @ "run_shell_command",
            command: Some(prefix),
        } => json!({"toolName": name, "commandPrefix": prefix}),
        Target::Tool { name, .. } => json!({"toolName": name}),
    };
    rule["priority"] = (priority + 1).into();
    ask(&mut rule);
    rule
}

fn ask(rule: &mut Value) {
    rule["decision"] = "ask_user".into();
    // Having a pattern turns off Gemini's list of safe commands.
    let patterns = ["argsPattern", "commandPrefix", "commandRegex"];
    if patterns.iter().all(|key| rule.get(key).is_none()) {
        rule["argsPattern"] = ".".into();
    }
}
