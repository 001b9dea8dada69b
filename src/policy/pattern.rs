//! Reads the text of a rule into the patterns that it stands for.

use super::command_pattern::{self, Clause, CommandPattern};
use super::notation::{self, TOOLS};
use super::path_pattern::{Access, PathPattern};
use super::slashes::has_drive;
use crate::wildcard::matches_wildcard;

/// Bash's parameters that could not be a program's name, as `timeout` in `Bash(timeout:*)` is.
const BASH_SWITCHES: [&str; 2] = ["run_in_background", "dangerouslyDisableSandbox"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pattern {
    Command(CommandPattern),
    /// Several commands of one line.
    Clauses(Vec<Clause>),
    /// A command as it is typed, for a rule that ends inside a quote.
    Typed(String),
    Path(PathPattern),
    Host(String),
    /// Matches a name such as `Skill(review)` or `mcp__server__tool`.
    Name(String),
    /// Matches a call by the agent's own name for its tool.
    Tool {
        name: String,
        given: Given,
    },
}

/// What a tool must be given.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Given {
    Anything,
    Parameter {
        key: String,
        value: String,
    },
    /// Brackets whose meaning only that tool knows.
    Unknown(String),
}

/// A rule matches where any of its patterns does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Patterns {
    pub(super) all: Vec<Pattern>,
    /// Why it may not do what its author thinks.
    pub(super) flaw: Option<&'static str>,
}

const ONE_RULE_EACH: &str =
    "each command of a line is judged by itself, so write one rule for each";

impl Patterns {
    pub(super) fn read(text: &str, tightens: bool) -> Result<Self, String> {
        let (tool, argument) = notation::split(text)?;
        let mut patterns = Self::default();
        if tool.contains('*') && !tool.starts_with("mcp__") && !tightens {
            return Err("only deny and ask rules take a wildcard in a tool's name".into());
        }
        match argument {
            Some("") => {
                return Err(format!(
                    "the brackets are empty; `{tool}` alone matches every use"
                ));
            }
            None | Some("*") if !matches!(tool, "Read" | "Edit") || argument.is_none() => {
                patterns.add_whole(tool, tightens)?
            }
            _ => patterns.add(tool, argument.unwrap_or_default(), tightens)?,
        }
        Ok(patterns)
    }

    fn add_whole(&mut self, tool: &str, tightens: bool) -> Result<(), String> {
        match tool {
            "Bash" => self.add_command("*", tightens)?,
            "Read" | "Edit" => self.add(tool, "//**", tightens)?,
            "NotebookEdit" => self.add("Edit", "*.ipynb", tightens)?,
            "WebFetch" => self.all.push(Pattern::Host("*".into())),
            "Skill" | "Agent" => self
                .all
                .extend([tool.to_owned(), format!("{tool}(*)")].map(Pattern::Name)),
            // `mcp__server` stands for all of that server's tools.
            _ if tool.starts_with("mcp__") && tool.matches("__").count() == 1 => {
                self.all
                    .extend([tool.to_owned(), format!("{tool}__*")].map(Pattern::Name));
            }
            _ if tool.starts_with("mcp__") || !tightens => {
                self.all.push(Pattern::Name(tool.to_owned()))
            }
            _ => self.all.push(Pattern::Tool {
                name: tool.to_owned(),
                given: Given::Anything,
            }),
        }
        Ok(())
    }

    fn add(&mut self, tool: &str, argument: &str, tightens: bool) -> Result<(), String> {
        if let Some(why) = slip(tool, argument) {
            return Err(why.into());
        }
        let parameter = parameter(tool, argument);
        let by_tool = |given| Pattern::Tool {
            name: tool.to_owned(),
            given,
        };
        match tool {
            "Bash" if BASH_SWITCHES.iter().any(|key| argument.starts_with(key)) && !tightens => {
                self.flaw =
                    Some("matches nothing, since only deny and ask rules can name a parameter");
            }
            "Bash" => self.add_command(argument, tightens)?,
            "Read" => self.add_path(Access::Read, argument, tightens)?,
            "Edit" => self.add_path(Access::Edit, argument, tightens)?,
            "WebFetch" => self.all.push(Pattern::Host(host(argument)?)),
            "Skill" => {
                let name = argument.trim_start_matches('/');
                let prefix = name.strip_suffix(":*").or(name.strip_suffix(" *"));
                let name = prefix.map_or(name.to_owned(), |prefix| format!("{prefix}*"));
                self.all.push(Pattern::Name(format!("Skill({name})")));
            }
            "Agent" => self.all.push(Pattern::Name(format!("Agent({argument})"))),
            _ if parameter.is_some() && tightens => {}
            _ if tool == "WebSearch" || tool.starts_with("mcp__") => {
                return Err(format!("`{tool}` takes nothing in brackets"));
            }
            _ if tightens => {
                self.all
                    .push(by_tool(Given::Unknown(argument.replace(":*", "*"))));
                self.flaw =
                    Some("has brackets that the gate cannot read, so every use of that tool asks");
            }
            _ => {
                self.flaw =
                    Some("matches nothing, since the gate cannot read the brackets of that tool")
            }
        }
        self.all.extend(parameter.filter(|_| tightens).map(by_tool));
        Ok(())
    }

    fn add_path(&mut self, access: Access, argument: &str, tightens: bool) -> Result<(), String> {
        if has_drive(argument) && !cfg!(windows) {
            self.flaw = Some("names a Windows drive, so here it matches only below `/mnt`");
        }
        self.all
            .push(Pattern::Path(PathPattern::new(access, argument, tightens)?));
        Ok(())
    }

    fn add_command(&mut self, argument: &str, tightens: bool) -> Result<(), String> {
        let argument = match argument.strip_prefix("command:") {
            Some(command) if command != "*" && tightens => command,
            _ => argument,
        };
        let text = argument
            .strip_suffix(":*")
            .map_or_else(|| argument.to_owned(), |stem| format!("{stem} *"));
        // Claude stores every bracket of a command with a backslash.
        let unescaped = text.replace(r"\(", "(").replace(r"\)", ")");
        if unescaped != text && text.matches(r"\(").count() == text.matches('(').count() {
            self.add_line(&unescaped, tightens)?;
        }
        self.add_line(&text, tightens)
    }

    fn add_line(&mut self, text: &str, tightens: bool) -> Result<(), String> {
        let Some(command) = CommandPattern::new(text, tightens) else {
            if !text.ends_with('*') {
                return Err("its quotes are not closed".into());
            }
            self.all.push(Pattern::Typed(text.to_owned()));
            return Ok(());
        };
        self.all.push(Pattern::Command(command));
        let pieces = command_pattern::pieces(text);
        if pieces.len() == 1 {
            return Ok(());
        }
        if tightens {
            self.all
                .extend(command_pattern::clauses(&pieces).map(Pattern::Clauses));
        } else if pieces[1..].iter().any(|(operator, _)| {
            *operator != ";"
                && !operator.starts_with(['1', '2'])
                && text.contains(&format!(" {operator} "))
        }) {
            return Err(ONE_RULE_EACH.into());
        } else {
            self.flaw = Some(
                "matches no such line, since each command and redirection is judged by itself",
            );
        }
        Ok(())
    }
}

/// As in `Agent(model:opus)`.
fn parameter(tool: &str, argument: &str) -> Option<Given> {
    let (key, value) = argument.split_once(':')?;
    let is_key = key.len() > 1 && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_prefix =
        value == "*" && matches!(tool, "Bash" | "Skill") && !BASH_SWITCHES.contains(&key);
    (is_key && !is_prefix && key != "domain").then(|| Given::Parameter {
        key: key.to_owned(),
        value: value.trim().to_owned(),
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

fn host(argument: &str) -> Result<String, String> {
    let is_host =
        |host: &&str| !host.contains(['/', ' ']) && (host.starts_with('[') || !host.contains(':'));
    let Some(host) = argument
        .strip_prefix("domain:")
        .map(str::trim)
        .filter(is_host)
    else {
        let url = url::Url::parse(argument).ok();
        let host = url.as_ref().and_then(url::Url::host_str).unwrap_or("HOST");
        return Err(format!("write `WebFetch(domain:{host})`"));
    };
    let host = url::Host::parse(host).map_err(|error| error.to_string())?;
    Ok(host.to_string().trim_end_matches('.').to_owned())
}

/// A `*` stays within one label, unless it is all of the first.
pub(super) fn matches_host(pattern: &str, host: &str) -> bool {
    let (wanted, labels): (Vec<&str>, Vec<&str>) =
        (pattern.rsplit('.').collect(), host.rsplit('.').collect());
    let is_open = wanted.last() == Some(&"*") && labels.len() > wanted.len();
    (is_open || labels.len() == wanted.len())
        && wanted
            .iter()
            .zip(&labels)
            .all(|(wanted, label)| matches_wildcard(wanted, label))
}
