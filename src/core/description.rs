//! An action in words, for a person who has not read the manual.

use std::path::PathBuf;

use crate::message::{ToolCall, ToolKind};
use crate::policy::{Action, Folder, PART_CHARS, Workspace};
use crate::shell;
use crate::text::{self, code};

/// How many files a line in the chat names.
const NAMED_PATHS: usize = 3;

/// A command that is longer than this does not fit on a screen beside its buttons.
const SCREEN_LINES: usize = 30;
const SCREEN_BYTES: usize = 3000;

/// A few words for a line in the chat, as in "Denied editing `a.txt`".
pub(super) fn label(action: &Action, workspace: &Workspace) -> String {
    let short = |text: &str| code(&text::clip(text, PART_CHARS));
    let files = |verb: &str, paths: &[PathBuf]| {
        let named = shown_paths(paths, workspace);
        match named.len() {
            0 => format!("{verb} a file"),
            1..=NAMED_PATHS => format!("{verb} {}", text::list(&named)),
            count => format!("{verb} {} and {} more", code(&named[0]), count - 1),
        }
    };
    match action {
        Action::Run { line: text, .. } | Action::RunUnseen { title: text } => short(text.trim()),
        Action::Read(paths) => files("reading", paths),
        Action::Edit(paths) => files("editing", paths),
        Action::Fetch(urls) => format!(
            "fetching {}",
            urls.first().map_or("a page".into(), |url| short(url))
        ),
        Action::WebSearch => "searching the web".into(),
        Action::Skill(name) => format!("the skill {}", short(name)),
        Action::Delegate { .. } => "starting a subagent".into(),
        Action::EnterPlan => "entering plan mode".into(),
        Action::LeavePlan => "leaving plan mode".into(),
        Action::Question(_) => "the agent's question".into(),
        Action::Mcp { .. }
        | Action::Bookkeeping(_)
        | Action::Tool { .. }
        | Action::Unidentified { .. } => short(&action.to_string()),
    }
}

fn shown_paths(paths: &[PathBuf], workspace: &Workspace) -> Vec<String> {
    let shown: indexmap::IndexSet<String> = paths
        .iter()
        .map(|path| workspace.shown(&workspace.absolute(path)))
        .collect();
    shown.into_iter().collect()
}

/// All that a person must see of an action to decide on it.
#[derive(Debug, PartialEq)]
pub(crate) struct Description {
    /// A command as it will run, or a phrase in Markdown.
    pub(crate) title: String,
    pub(crate) kind: ToolKind,
    /// Sentences on what the title leaves out.
    pub(crate) remarks: Vec<String>,
    /// A tool's arguments, in Markdown.
    pub(crate) arguments: Option<String>,
    /// The path and the new text of each diff.
    changes: Vec<(String, Option<String>)>,
}

impl Description {
    pub(super) fn of(action: &Action, call: &ToolCall, workspace: &Workspace) -> Self {
        let spans = |texts: &[String], otherwise: &str| match texts {
            [] => otherwise.to_owned(),
            _ => texts
                .iter()
                .map(|text| text::span(text))
                .collect::<Vec<_>>()
                .join(", "),
        };
        let files = |paths| {
            spans(
                &shown_paths(paths, workspace),
                "a file that the agent does not name",
            )
        };
        let (kind, title) = match action {
            Action::Run { line, folder, env } => {
                return Self::of_command(line, folder, env, workspace);
            }
            Action::RunUnseen { title } if title.is_empty() => (
                ToolKind::Execute,
                "A command that the agent does not show".into(),
            ),
            Action::RunUnseen { title } => (ToolKind::Execute, text::printable(title).into_owned()),
            Action::Read(paths) => (ToolKind::Read, format!("Read {}", files(paths))),
            Action::Edit(paths) => match call.kind {
                Some(ToolKind::Delete) => (ToolKind::Delete, format!("Delete {}", files(paths))),
                Some(ToolKind::Move) => (ToolKind::Move, format!("Move {}", files(paths))),
                _ => (ToolKind::Edit, format!("Edit {}", files(paths))),
            },
            Action::Fetch(urls) => (ToolKind::Fetch, format!("Fetch {}", spans(urls, "a page"))),
            Action::WebSearch => (ToolKind::Fetch, "Search the web".into()),
            Action::Skill(name) => (
                ToolKind::Other,
                format!("Load the skill {}", text::span(name)),
            ),
            Action::Delegate { .. } => (ToolKind::Other, "Start a subagent".into()),
            Action::EnterPlan => (ToolKind::Other, "Enter plan mode".into()),
            Action::LeavePlan => (ToolKind::SwitchMode, "Leave plan mode".into()),
            Action::Question(question) => (ToolKind::Other, text::printable(question).into_owned()),
            Action::Unidentified { title } if title.is_empty() => {
                (ToolKind::Other, "Use an unnamed tool".into())
            }
            Action::Mcp { .. }
            | Action::Bookkeeping(_)
            | Action::Tool { .. }
            | Action::Unidentified { .. } => (
                ToolKind::Other,
                format!("Use {}", text::span(&action.to_string())),
            ),
        };
        let changes: Vec<_> = call
            .diffs()
            .map(|diff| (diff.path.clone(), diff.new_text.clone()))
            .collect();
        let arguments = match action {
            Action::WebSearch
            | Action::Delegate { .. }
            | Action::Mcp { .. }
            | Action::Tool { .. }
            | Action::Unidentified { .. } => {
                // Gemini sends no input, and puts the arguments in its title.
                input(call).or_else(|| (!title.contains(&call.title)).then(|| call.title.clone()))
            }
            // Claude's edit of a notebook has no diff, nor has a large write of Grok's.
            Action::Edit(_) if changes.is_empty() => {
                input(call).map(|input| text::clip(&input, SCREEN_BYTES).into_owned())
            }
            _ => None,
        };
        Self {
            title,
            kind,
            remarks: Vec::new(),
            arguments: arguments.as_deref().map(text::block),
            changes,
        }
    }

    fn of_command(line: &str, folder: &Folder, env: &[String], workspace: &Workspace) -> Self {
        let mut remarks = Vec::new();
        match folder {
            Folder::Unknown => {
                remarks.push("The agent does not say in which folder it runs.".to_owned())
            }
            Folder::At(folder) => {
                let folder = workspace.shown(&workspace.absolute(folder));
                if !matches!(folder.as_str(), "." | "") {
                    remarks.push(format!("It runs in {}.", text::span(&folder)));
                }
            }
        }
        let is_too_long = line.len() > SCREEN_BYTES || line.lines().count() > SCREEN_LINES;
        let abridged = if is_too_long {
            shell::abridge(line)
        } else {
            None
        };
        if abridged.is_some() {
            remarks.push("Text that it writes to a file is shortened here.".into());
        }
        let mut title = String::new();
        for (name, value) in env
            .iter()
            .filter_map(|assignment| assignment.split_once('='))
        {
            title += &format!("{name}={} ", shell::quote(&[value]));
        }
        title += abridged.as_deref().unwrap_or(line);
        Self {
            title: text::printable(&title).into_owned(),
            kind: ToolKind::Execute,
            remarks,
            arguments: None,
            changes: Vec::new(),
        }
    }
}

fn input(call: &ToolCall) -> Option<String> {
    call.has_input().then(|| format!("{:#}", call.input))
}
