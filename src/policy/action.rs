//! What a tool call would do, in no agent's own words.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Run {
        line: String,
        folder: Folder,
        /// `NAME=value` for each variable that is set for the whole line.
        env: Vec<String>,
    },
    /// A command that the agent only describes. The text can deny or ask, never allow.
    RunUnseen {
        title: String,
    },
    /// No paths means that they are not known.
    Read(Vec<PathBuf>),
    Edit(Vec<PathBuf>),
    Fetch(Vec<String>),
    WebSearch,
    Mcp {
        /// `mcp__server__tool`.
        name: String,
        /// Other ways to read the agent's name for it, for deny and ask rules.
        aliases: Vec<String>,
        /// The file behind a resource.
        reads: Option<PathBuf>,
    },
    Skill(String),
    /// Starts a subagent.
    Delegate {
        /// Its kind, as in `Agent(Explore)`.
        name: Option<String>,
        reaches_gate: bool,
    },
    /// Touches only the agent's own state.
    Bookkeeping(String),
    EnterPlan,
    LeavePlan,
    /// Any other named tool.
    Tool {
        name: String,
        changes_files: bool,
    },
    /// Only a person can answer it.
    Question(String),
    Unidentified {
        title: String,
    },
}

/// Where a command starts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Folder {
    /// Relative to the session's folder, if it is relative.
    At(PathBuf),
    Unknown,
}

impl Action {
    pub(crate) fn run(line: &str, folder: Option<&str>) -> Self {
        Self::Run {
            line: line.to_owned(),
            folder: Folder::At(folder.unwrap_or_default().into()),
            env: Vec::new(),
        }
    }

    pub(crate) fn mcp(name: String) -> Self {
        Self::Mcp {
            name,
            aliases: Vec::new(),
            reads: None,
        }
    }

    /// Reading a resource counts as one more tool of its server, by the name that Codex gives it.
    pub(crate) fn mcp_resource(server: &str, uri: &str) -> Self {
        let file = url::Url::parse(uri)
            .ok()
            .filter(|url| url.scheme() == "file");
        Self::Mcp {
            name: format!("mcp__{server}__read_mcp_resource"),
            aliases: Vec::new(),
            reads: file.and_then(|url| url.to_file_path().ok()),
        }
    }

    pub(crate) fn tool(name: &str) -> Self {
        Self::Tool {
            name: name.to_owned(),
            changes_files: false,
        }
    }

    /// Also takes a bare command, but not what was meant as the notation and is mistyped.
    pub(crate) fn parse_typed(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let is_tool = text.starts_with(char::is_uppercase) || text.starts_with("mcp");
        let argument = if is_tool { rest.trim_start() } else { rest };
        let is_call = rest != text && argument.starts_with('(') && !argument.starts_with("()");
        let is_meant = text.is_empty() || is_call || (is_tool && rest.is_empty());
        Self::parse(text).or_else(|why| {
            if is_meant {
                Err(why)
            } else {
                Ok(Self::run(text, None))
            }
        })
    }

    /// As the audit log has it, where one action may name several paths.
    pub(crate) fn parse_logged(text: &str) -> Option<Self> {
        let several = |paths: Vec<PathBuf>| {
            let joined = paths.iter().filter_map(|path| path.to_str());
            joined
                .flat_map(|joined| joined.split(", "))
                .map(PathBuf::from)
                .collect()
        };
        Some(match Self::parse(text).ok()? {
            Self::Read(paths) => Self::Read(several(paths)),
            Self::Edit(paths) => Self::Edit(several(paths)),
            Self::Fetch(urls) => Self::Fetch(
                urls.iter()
                    .flat_map(|joined| joined.split(", "))
                    .map(str::to_owned)
                    .collect(),
            ),
            other => other,
        })
    }

    /// Reads the notation of rules, in which [`fmt::Display`] writes.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (tool, argument) = super::notation::split(text)?;
        Ok(match (tool, argument) {
            ("Bash", Some(line)) => Self::run(line, None),
            ("Read", Some(path)) => Self::Read(vec![path.into()]),
            ("Edit", Some(path)) => Self::Edit(vec![path.into()]),
            ("WebFetch", Some(url)) if url.contains("://") => Self::Fetch(vec![url.to_owned()]),
            ("WebFetch", Some(host)) => Self::Fetch(vec![format!(
                "https://{}",
                host.trim_start_matches("domain:")
            )]),
            ("Skill", Some(name)) => Self::Skill(name.to_owned()),
            ("WebSearch", _) => Self::WebSearch,
            ("Agent", name) => Self::Delegate {
                name: name.map(str::to_owned),
                reaches_gate: true,
            },
            (name, None) if name.starts_with("mcp__") => Self::mcp(name.to_owned()),
            (name, None) if !super::notation::TOOLS.contains(&name) && !name.contains('*') => {
                Self::tool(name)
            }
            _ => return Err(format!("say what the action is done to, as in `{tool}(…)`")),
        })
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // In one piece, so that `to_string` need not grow its text. Every judged action is spelt.
        let with_paths = |tool: &str, paths: &[PathBuf]| {
            let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            [tool, "(", &names.join(", "), ")"].concat()
        };
        match self {
            Self::Run { line, env, .. } if env.is_empty() => write!(f, "Bash({line})"),
            Self::Run { line, env, .. } => write!(f, "Bash({} {line})", env.join(" ")),
            Self::RunUnseen { title } => write!(f, "a command described as: {title}"),
            Self::Read(paths) => f.write_str(&with_paths("Read", paths)),
            Self::Edit(paths) => f.write_str(&with_paths("Edit", paths)),
            Self::Fetch(urls) => write!(f, "WebFetch({})", urls.join(", ")),
            Self::WebSearch => f.write_str("WebSearch"),
            Self::Skill(name) => write!(f, "Skill({name})"),
            Self::Delegate { .. } => f.write_str("Agent"),
            Self::EnterPlan => f.write_str("entering plan"),
            Self::LeavePlan => f.write_str("leaving plan"),
            Self::Unidentified { title } if title.is_empty() => f.write_str("an unnamed tool"),
            Self::Mcp { name: text, .. }
            | Self::Bookkeeping(text)
            | Self::Tool { name: text, .. }
            | Self::Question(text)
            | Self::Unidentified { title: text } => f.write_str(text),
        }
    }
}
