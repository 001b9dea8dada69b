//! One config file. Every error names its file and line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::listed_rule::ListedRule;
use super::syntax::{Origin, in_users_words};
use crate::disk::read_text;
use crate::policy::{Ceiling, List, Mode, Rule, Verdict};
use crate::text;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ConfigFile {
    pub(super) permission_mode: Option<Spanned<Mode>>,
    pub(super) ceiling: Option<Spanned<Mode>>,
    pub(super) no_always: bool,
    pub(super) sandbox: bool,
    pub(super) adopt_rules: Option<bool>,
    pub(super) no_manifests: Option<Spanned<bool>>,
    pub(super) managed_rules_only: Option<Spanned<bool>>,
    pub(super) audit_log: Option<Spanned<String>>,
    pub(super) notify: Option<Spanned<Vec<String>>>,
    pub(super) trusted_workspaces: Vec<Spanned<String>>,
    pub(super) additional_directories: Vec<Spanned<String>>,
    permissions: Permissions,
    pub(super) checker: CheckerTable,
    pub(super) agents: BTreeMap<String, AgentTable>,
    pub(super) run: RunTable,
    examples: Vec<Spanned<ExampleTable>>,

    #[serde(skip)]
    pub(super) origin: Origin,
    /// Its top-level keys, with their offsets.
    #[serde(skip)]
    keys: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Permissions {
    allow: Vec<Spanned<ListedRule>>,
    ask: Vec<Spanned<ListedRule>>,
    deny: Vec<Spanned<ListedRule>>,
    read_only: Vec<Spanned<ListedRule>>,
    unconfined: Vec<Spanned<ListedRule>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CheckerTable {
    #[serde(rename = "use")]
    pub(super) spec: Option<Spanned<String>>,
    pub(super) url: Option<Spanned<String>>,
    pub(super) timeout_seconds: Option<Spanned<f64>>,
    pub(super) api_key_env: Option<String>,
    pub(super) advisory: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentTable {
    pub(super) command: Option<Vec<String>>,
    pub(super) flavor: Option<Spanned<String>>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) ceiling: Option<Spanned<Mode>>,
    pub(super) subagent_ceiling: Option<Mode>,
    pub(super) native_mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RunTable {
    pub(super) permission_mode: Option<Mode>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExampleTable {
    action: String,
    expect: Verdict,
    mode: Option<Mode>,
}

/// What the author of a config file expects of the policy.
pub(crate) struct Expectation {
    pub(crate) action: String,
    pub(crate) verdict: Verdict,
    pub(crate) mode: Mode,
    /// `FILE:LINE`.
    pub(crate) place: String,
}

impl ConfigFile {
    pub(super) fn load(path: &Path) -> Result<Option<Self>, String> {
        let Some(text) = read_text(path)? else {
            return Ok(None);
        };
        let origin = Origin::new(path, &text);
        let explain = |error: toml::de::Error| {
            let place = origin.at(error.span().map_or(0, |span| span.start));
            format!("{place}: {}", in_users_words(error.message(), misplaced))
        };
        let file: Self = toml::from_str(&text).map_err(explain)?;
        let keys: BTreeMap<Spanned<String>, IgnoredAny> = toml::from_str(&text).map_err(explain)?;
        Ok(Some(Self {
            keys: keys.into_keys().collect(),
            origin,
            ..file
        }))
    }

    /// A project's file may only tighten, and add rules that count once it is trusted.
    pub(super) fn load_project(path: &Path) -> Result<Option<Self>, String> {
        let Some(file) = Self::load(path)? else {
            return Ok(None);
        };
        match file
            .keys
            .iter()
            .find(|key| !["ceiling", "permissions", "examples"].contains(&key.get_ref().as_str()))
        {
            Some(key) => Err(format!(
                "{}: a project file may set only `ceiling`, `[permissions]` and `[[examples]]`; \
                 move `{key}` to the user's config",
                file.place(key)
            )),
            None => Ok(Some(file)),
        }
    }

    /// `FILE:LINE`.
    pub(super) fn place<T>(&self, value: &Spanned<T>) -> String {
        self.origin.at(value.span().start)
    }

    pub(super) fn ceiling_at(&self, mode: Option<&Spanned<Mode>>) -> Option<Ceiling> {
        mode.map(|mode| Ceiling {
            mode: *mode.get_ref(),
            source: self.place(mode),
        })
    }

    pub(super) fn rules(&self) -> Result<Vec<Rule>, String> {
        let Permissions {
            allow,
            ask,
            deny,
            read_only,
            unconfined,
        } = &self.permissions;
        let rule = |list, listed: &Spanned<ListedRule>| {
            let place = self.place(listed);
            let ListedRule { rule, message } = listed.get_ref();
            let rule = Rule::new(list, rule, &place)
                .and_then(|rule| rule.saying(message.as_deref()))
                .map_err(|why| format!("{place}: {why}"))?;
            Ok(rule.in_file(&self.origin.path))
        };
        let lists = [
            (List::Deny, deny),
            (List::Ask, ask),
            (List::Allow, allow),
            (List::ReadOnly, read_only),
            (List::Unconfined, unconfined),
        ];
        lists
            .into_iter()
            .flat_map(|(list, texts)| texts.iter().map(move |text| rule(list, text)))
            .collect()
    }

    pub(super) fn expectations(&self) -> Vec<Expectation> {
        let expectation = |table: &Spanned<ExampleTable>| Expectation {
            action: table.get_ref().action.clone(),
            verdict: table.get_ref().expect,
            mode: table.get_ref().mode.unwrap_or_default(),
            place: self.place(table),
        };
        self.examples.iter().map(expectation).collect()
    }

    pub(super) fn folders(
        &self,
        named: &[Spanned<String>],
        home: &Path,
    ) -> Result<Vec<PathBuf>, String> {
        named.iter().map(|text| self.path(text, home)).collect()
    }

    pub(super) fn path(&self, named: &Spanned<String>, home: &Path) -> Result<PathBuf, String> {
        absolute(named.get_ref(), home).map_err(|why| format!("{}: {why}", self.place(named)))
    }
}

pub(super) fn absolute(path: &str, home: &Path) -> Result<PathBuf, String> {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => Ok(home.join(rest)),
        Err(_) if Path::new(path).is_absolute() => Ok(path.into()),
        Err(_) => Err(format!(
            "{} must be an absolute path, or start with `~/`",
            text::code(path)
        )),
    }
}

/// Where a key belongs that is known in another table.
fn misplaced(key: &str) -> Option<&'static str> {
    match key {
        "allow" | "ask" | "deny" | "read_only" | "unconfined" => {
            Some("put it under `[permissions]`")
        }
        "permission_mode"
        | "ceiling"
        | "no_always"
        | "sandbox"
        | "adopt_rules"
        | "no_manifests"
        | "managed_rules_only"
        | "audit_log"
        | "notify"
        | "trusted_workspaces"
        | "additional_directories" => Some("move it above the first table"),
        _ => None,
    }
}
