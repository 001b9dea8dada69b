//! One config file. Every error names its file and line.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use crate::policy::{Ceiling, List, Mode, Rule};
use crate::text;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub(super) permission_mode: Option<Spanned<Mode>>,
    pub(super) ceiling: Option<Spanned<Mode>>,
    pub(super) no_always: bool,
    pub(super) trusted_workspaces: Vec<Spanned<String>>,
    pub(super) additional_directories: Vec<Spanned<String>>,
    permissions: Permissions,
    pub(super) checker: CheckerTable,
    pub(super) agents: BTreeMap<String, AgentTable>,
    pub(super) run: RunTable,

    #[serde(skip)]
    pub(super) path: PathBuf,
    /// The offset of each newline.
    #[serde(skip)]
    line_ends: Vec<usize>,
    /// Its top-level keys, with their offsets.
    #[serde(skip)]
    keys: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Permissions {
    allow: Vec<Spanned<String>>,
    ask: Vec<Spanned<String>>,
    deny: Vec<Spanned<String>>,
    read_only: Vec<Spanned<String>>,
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

/// Reads a small text file however an editor saved it. `Ok(None)` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, String> {
    let problem = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
    let mut bytes = Vec::new();
    // Opening a pipe or a device, which a repository can link to, might never return.
    match std::fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(_) if path == Path::new("/dev/null") => return Ok(Some(String::new())),
        Ok(found) if !found.is_file() => return Err(problem(&"it is not a regular file")),
        _ => std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|e| problem(&e))?,
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(problem(&"it is larger than the limit of 1 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(Some(text.into_owned())),
        _ => Err(problem(
            &"it is not UTF-8, nor UTF-16 with a BOM; save it as UTF-8",
        )),
    }
}

impl File {
    pub(super) fn load(path: &Path) -> Result<Option<Self>, String> {
        let Some(text) = read_text(path)? else {
            return Ok(None);
        };
        let located = Self {
            path: path.to_owned(),
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
            ..Self::default()
        };
        let explain = |error: toml::de::Error| {
            format!(
                "{}: {}",
                located.at(error.span().map_or(0, |span| span.start)),
                with_suggestion(error.message())
            )
        };
        let file: Self = toml::from_str(&text).map_err(explain)?;
        let keys: BTreeMap<Spanned<String>, serde::de::IgnoredAny> =
            toml::from_str(&text).map_err(explain)?;
        Ok(Some(Self {
            keys: keys.into_keys().collect(),
            path: located.path,
            line_ends: located.line_ends,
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
            .find(|key| !["ceiling", "permissions"].contains(&key.get_ref().as_str()))
        {
            Some(key) => Err(format!(
                "{}: a project file may set only `ceiling` and `[permissions]`; move `{key}` to the user's config",
                file.place(key)
            )),
            None => Ok(Some(file)),
        }
    }

    fn at(&self, offset: usize) -> String {
        format!(
            "{}:{}",
            self.path.display(),
            self.line_ends.partition_point(|end| *end < offset) + 1
        )
    }

    /// `FILE:LINE`.
    pub(super) fn place<T>(&self, value: &Spanned<T>) -> String {
        self.at(value.span().start)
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
        } = &self.permissions;
        let rule = |list, text: &Spanned<String>| {
            let place = self.place(text);
            Rule::new(list, text.get_ref(), &place).map_err(|why| format!("{place}: {why}"))
        };
        let lists = [
            (List::Deny, deny),
            (List::Ask, ask),
            (List::Allow, allow),
            (List::ReadOnly, read_only),
        ];
        lists
            .into_iter()
            .flat_map(|(list, texts)| texts.iter().map(move |text| rule(list, text)))
            .collect()
    }

    pub(super) fn folders(
        &self,
        named: &[Spanned<String>],
        home: &Path,
    ) -> Result<Vec<PathBuf>, String> {
        let folder = |text: &Spanned<String>| match Path::new(text.get_ref()) {
            path if path.is_absolute() => Ok(path.to_owned()),
            path => path
                .strip_prefix("~")
                .map(|rest| home.join(rest))
                .map_err(|_| {
                    format!(
                        "{}: {} must be an absolute path, or start with `~/`",
                        self.place(text),
                        text::code(text.get_ref())
                    )
                }),
        };
        named.iter().map(folder).collect()
    }
}

/// Puts serde's "unknown field `x`, expected one of `a`, `b`" and its like in a user's words.
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(given) = names
        .next()
        .filter(|_| message.starts_with("unknown field"))
    else {
        let (cause, wanted) = message.split_once(", expected ").unwrap_or((message, ""));
        let wanted = match wanted {
            "a sequence" => ", expected a list, as in [\"…\"]".into(),
            table if table.starts_with("struct ") => {
                ", expected a table, under a heading in [brackets]".into()
            }
            _ => message[cause.len()..].to_owned(),
        };
        return text::one_line(&format!("{cause}{wanted}")).into_owned();
    };
    let known: Vec<&str> = names.collect();
    let hint = match given {
        "allow" | "ask" | "deny" | "read_only" => "; put it under `[permissions]`".into(),
        "permission_mode"
        | "ceiling"
        | "no_always"
        | "trusted_workspaces"
        | "additional_directories" => "; move it above the first table".into(),
        _ => text::suggestion(given, known.iter().copied()),
    };
    format!(
        "unknown key {}{hint} (the keys here are {})",
        text::code(given),
        known.join(", ")
    )
}
