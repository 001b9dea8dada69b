//! One rule: its syntax, and what it is a pattern for.

use std::fmt;
use std::path::Path;

use globset::{Glob, GlobBuilder};
use serde::{Deserialize, Serialize};

use super::Resolved;
use crate::text;

/// Joins the words of a command for matching; no word can contain it.
pub(super) const GAP: &str = "\0";

const TOOLS: [&str; 7] = [
    "Bash",
    "Read",
    "Edit",
    "WebFetch",
    "WebSearch",
    "Skill",
    "Agent",
];

/// Other names that agents' own settings use for the same tools.
const ALIASES: [(&str, &str); 5] = [
    ("Write", "Edit"),
    ("MultiEdit", "Edit"),
    ("NotebookEdit", "Edit"),
    ("Task", "Agent"),
    ("Shell", "Bash"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum List {
    Deny,
    Ask,
    Allow,
    /// The user vouches that it only reads.
    ReadOnly,
}

impl List {
    pub(crate) fn tightens(self) -> bool {
        self <= Self::Ask
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::ReadOnly => "read_only",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Rule {
    pub(crate) list: List,
    pub(crate) text: String,
    /// The flag, or the file and line.
    pub(crate) source: String,
    pub(super) pattern: Pattern,
}

#[derive(Serialize, Deserialize)]
struct Written {
    list: List,
    rule: String,
    source: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pattern {
    Command(CommandPattern),
    Read(Vec<(Anchor, Glob)>),
    Edit(Vec<(Anchor, Glob)>),
    /// Matches a name such as `WebFetch(docs.rs)`, `Skill(review)` or `mcp__server__tool`.
    Name(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    Workspace,
    Home,
    Root,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CommandPattern {
    /// Words joined by [`GAP`]; `*` stands for anything.
    pub(super) words: String,
    /// How many of them are variable assignments.
    pub(super) assignments: usize,
}

impl CommandPattern {
    pub(super) fn matches(&self, words: &str) -> bool {
        // Most rules part ways with a command within a few bytes.
        if self
            .words
            .bytes()
            .zip(words.bytes())
            .find(|(a, b)| a != b || *a == b'*')
            .is_some_and(|(a, _)| a != b'*')
        {
            return false;
        }
        // `git commit *` matches `git commit` too.
        text::matches_wildcard(&self.words, words)
            || self
                .words
                .strip_suffix("\0*")
                .is_some_and(|stem| text::matches_wildcard(stem, words))
    }

    /// Whether some command that starts with these words would match.
    pub(super) fn could_follow(&self, known: &str) -> bool {
        let (fixed, rest) = self.words.split_once('*').unwrap_or((&self.words, ""));
        fixed.starts_with(known) || (!rest.is_empty() && known.starts_with(fixed))
    }
}

impl Rule {
    /// The source of a rule that an answer of "always" stored.
    pub(crate) const GRANTED: &str = "an earlier \"always\"";

    pub(crate) fn new(list: List, text: &str, source: &str) -> Result<Self, String> {
        let pattern =
            pattern(list, text).map_err(|why| format!("bad rule {}: {why}", text::code(text)))?;
        Ok(Self {
            list,
            text: text.trim().to_owned(),
            source: source.to_owned(),
            pattern,
        })
    }

    /// The same deny or ask rule for where its folder really is, if a link leads there.
    pub(crate) fn through_links(
        &self,
        home: &Path,
        resolve: impl Fn(&Path) -> Option<Resolved>,
    ) -> Option<Self> {
        if !self.list.tightens() {
            return None;
        }
        let (tool @ ("Read" | "Edit"), Some(path)) = split(&self.text).ok()? else {
            return None;
        };
        let (base, rest) = path
            .strip_prefix("~/")
            .map(|rest| (home, rest))
            .or(path.strip_prefix('/').map(|rest| (Path::new("/"), rest)))?;
        let names: Vec<&str> = rest.split('/').filter(|name| !name.is_empty()).collect();
        let (fixed, wild) = names.split_at(
            names
                .iter()
                .take_while(|name| !name.contains(['*', '?', '[', '{', '\\']))
                .count(),
        );
        let named = base.join(fixed.join("/"));
        let real = resolve(&named).filter(|real| real.path != named)?.path;
        let text = format!(
            "{tool}(/{}/{})",
            globset::escape(real.to_str()?),
            wild.join("/")
        );
        Self::new(
            self.list,
            &text,
            &format!("{}, through a link", self.source),
        )
        .ok()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the {} rule {} from {}",
            self.list,
            text::code(&self.text),
            text::one_line(&self.source)
        )
    }
}

impl TryFrom<Written> for Rule {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        Self::new(written.list, &written.rule, &written.source)
    }
}

impl From<Rule> for Written {
    fn from(rule: Rule) -> Self {
        Self {
            list: rule.list,
            rule: rule.text,
            source: rule.source,
        }
    }
}

/// Splits `Tool(argument)`, giving the tool its usual spelling.
pub(super) fn split(text: &str) -> Result<(&str, Option<&str>), String> {
    let (tool, argument) = match text.trim().split_once('(') {
        Some((tool, rest)) => (
            tool.trim(),
            Some(rest.strip_suffix(')').ok_or("it must end with `)`")?.trim()),
        ),
        None => (text.trim(), None),
    };
    let mut names = TOOLS.into_iter().zip(TOOLS).chain(ALIASES);
    match names.find(|(name, _)| name.eq_ignore_ascii_case(tool)) {
        Some((_, tool)) => Ok((tool, argument)),
        None if tool.starts_with("mcp__") && !tool.contains(char::is_whitespace) => {
            Ok((tool, argument))
        }
        None => {
            let hint = match text::suggestion(tool, TOOLS) {
                hint if argument.is_none()
                    && (hint.is_empty() || tool.contains(' '))
                    && !tool.starts_with(char::is_uppercase) =>
                {
                    format!("; did you mean {}?", text::code(&format!("Bash({tool})")))
                }
                hint if hint.is_empty() => {
                    format!(
                        "; the tools are {} and `mcp__SERVER__TOOL`",
                        text::list(TOOLS)
                    )
                }
                hint => hint,
            };
            Err(format!("unknown tool {}{hint}", text::code(tool)))
        }
    }
}

fn pattern(list: List, text: &str) -> Result<Pattern, String> {
    let (tool, argument) = split(text)?;
    if let Some(why) = argument.and_then(|argument| slip(tool, argument)) {
        return Err(why.into());
    }
    if list == List::ReadOnly
        && !(tool.starts_with("mcp__") || (tool == "Bash" && argument.is_some()))
    {
        return Err("`read_only` takes `Bash(COMMAND)` or an MCP tool".into());
    }
    Ok(match (tool, argument) {
        (_, Some("")) => {
            return Err(format!(
                "the brackets are empty; `{tool}` alone matches every use"
            ));
        }
        ("Bash", _) => Pattern::Command(command(argument.unwrap_or("*"))?),
        ("Read", _) => Pattern::Read(paths(list, argument.unwrap_or("//**"))?),
        ("Edit", _) => Pattern::Edit(paths(list, argument.unwrap_or("//**"))?),
        ("WebFetch", _) => Pattern::Name(vec![format!(
            "WebFetch({})",
            host(argument.unwrap_or("domain:*"))?
        )]),
        ("Skill", _) => Pattern::Name(vec![format!(
            "Skill({})",
            argument.unwrap_or("*").trim_end_matches(" *")
        )]),
        (_, Some(_)) => return Err(format!("`{tool}` takes nothing in brackets")),
        // `mcp__server` stands for all of that server's tools.
        _ if tool.matches("__").count() == 1 => {
            Pattern::Name(vec![tool.to_owned(), format!("{tool}__*")])
        }
        _ => Pattern::Name(vec![tool.to_owned()]),
    })
}

/// Ways to mistype a rule that would leave it matching nothing.
fn slip(tool: &str, argument: &str) -> Option<&'static str> {
    let is_list = argument.match_indices(')').any(|(at, _)| {
        let rest = argument[at + 1..].trim_start_matches([',', ' ']);
        TOOLS.iter().any(|tool| {
            rest.strip_prefix(tool)
                .is_some_and(|rest| rest.starts_with('('))
        })
    });
    let is_path = matches!(tool, "Read" | "Edit");
    let is_quoted = ['"', '\''].iter().any(|quote| {
        argument.starts_with(*quote)
            && argument.ends_with(*quote)
            && argument.matches(*quote).count() == 2
    });
    let slips = [
        (
            is_list || (is_path && argument.contains(", ") && !argument.contains('{')),
            "write one rule for each",
        ),
        (
            is_quoted && (is_path || !argument[1..].starts_with(['/', '.'])),
            "leave out the quotes around it",
        ),
        (
            argument.contains(|c: char| c.is_whitespace() && !c.is_ascii()),
            "it holds a space that is not a plain one",
        ),
        (
            is_path
                && ["$HOME", "$PWD", "${"]
                    .iter()
                    .any(|start| argument.starts_with(start)),
            "variables are not expanded; start from `~/` or `./`",
        ),
        (
            is_path && argument.ends_with(":*"),
            "`:*` is for commands; leave it out",
        ),
        (
            tool == "Bash" && argument.ends_with(": *"),
            "write `:*` or ` *`, not both",
        ),
    ];
    slips
        .into_iter()
        .find_map(|(is_made, why)| is_made.then_some(why))
}

fn command(argument: &str) -> Result<CommandPattern, String> {
    let spaced = argument
        .strip_suffix(":*")
        .map_or_else(|| argument.to_owned(), |stem| format!("{stem} *"));
    let words = shlex::split(&spaced)
        .filter(|words| !words.is_empty())
        .ok_or("its quotes are not closed")?;
    let is_operator = |word: &String| ["&&", "||", "|", ">", ">>", "&"].contains(&word.as_str());
    if words.iter().any(is_operator) {
        return Err(
            "each command of a line is judged by itself, so write one rule for each".into(),
        );
    }
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let assignments = words
        .iter()
        .take_while(|word| word.split_once('=').is_some_and(|(name, _)| is_name(name)))
        .count();
    Ok(CommandPattern {
        words: words.join(GAP),
        assignments,
    })
}

fn host(argument: &str) -> Result<String, String> {
    let url = url::Url::parse(argument).ok();
    let host = argument
        .strip_prefix("domain:")
        .map(str::trim)
        .filter(|host| !host.contains(['/', ':', ' ']));
    let hint = || {
        format!(
            "write `WebFetch(domain:{})`",
            url.as_ref().and_then(url::Url::host_str).unwrap_or("HOST")
        )
    };
    let host = url::Host::parse(host.ok_or_else(hint)?).map_err(|error| error.to_string())?;
    Ok(host.to_string().trim_end_matches('.').to_owned())
}

fn paths(list: List, argument: &str) -> Result<Vec<(Anchor, Glob)>, String> {
    let anywhere = if list.tightens() {
        Anchor::Root
    } else {
        Anchor::Workspace
    };
    let bare = argument.trim_end_matches('/');
    let readings = if let Some(rest) = argument.strip_prefix("//") {
        vec![(Anchor::Root, rest.to_owned())]
    } else if let Some(rest) = argument.strip_prefix("~/") {
        vec![(Anchor::Home, rest.to_owned())]
    } else if let Some(rest) = argument.strip_prefix('/') {
        // People mean either by one slash. Deny and ask take both; allow takes the narrower.
        vec![
            (Anchor::Workspace, rest.to_owned()),
            (anywhere, rest.to_owned()),
        ]
    } else if argument.starts_with("**/") {
        vec![(anywhere, argument.to_owned())]
    } else if !bare.contains('/') && bare != "." && bare != "**" {
        vec![(anywhere, format!("**/{bare}"))]
    } else {
        vec![(
            Anchor::Workspace,
            argument.trim_start_matches("./").to_owned(),
        )]
    };
    if argument.split('/').any(|name| name == "..") {
        return Err("`..` cannot be matched; start from `~/` or `//`".into());
    }
    let mut globs = Vec::new();
    for (anchor, path) in readings {
        // A folder stands for itself and for all that is in it.
        let stem = path.trim_end_matches('/').trim_end_matches("/**");
        let sources = if ["", ".", "**"].contains(&stem) {
            vec!["**".into()]
        } else {
            vec![stem.into(), format!("{stem}/**")]
        };
        for source in sources {
            let glob = GlobBuilder::new(&source)
                .literal_separator(true)
                .case_insensitive(list.tightens())
                .build();
            globs.push((anchor, glob.map_err(|error| error.kind().to_string())?));
        }
    }
    Ok(globs)
}
