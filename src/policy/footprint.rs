//! What an action touches. Its text is analysed once; its paths are looked up for each decision.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use super::command::{self, Ground};
use super::part::{Nature, Part, Subject};
use super::workspace::{Place, Remembering};
use super::{Action, Disk, Folder, Workspace};
use crate::shell::{Doubt, Script};

/// An action with its command lines parsed. Clones share the work, which is done on first use.
#[derive(Clone, Debug)]
pub(crate) struct Analysis(Rc<Parsed>);

#[derive(Debug)]
struct Parsed {
    action: Action,
    scripts: OnceCell<Vec<(String, Script)>>,
}

/// An action's parts, with their paths as the disk had them at one moment.
#[derive(Debug)]
pub(crate) struct Footprint {
    analysis: Analysis,
    pub(super) parts: Vec<Part>,
    pub(super) doubt: Option<Doubt>,
}

impl Analysis {
    pub(crate) fn new(action: Action) -> Self {
        Self(Rc::new(Parsed {
            action,
            scripts: OnceCell::new(),
        }))
    }

    pub(crate) fn action(&self) -> &Action {
        &self.0.action
    }

    pub(crate) fn footprint(&self, workspace: &Workspace, disk: &dyn Disk) -> Footprint {
        let ground = Ground {
            workspace,
            disk: &Remembering::new(disk),
        };
        let doubt = match self.action() {
            Action::RunUnseen { .. } | Action::Unidentified { .. } => Some(Doubt {
                why: "is not given in full by the agent",
                blind: true,
            }),
            _ => self.scripts().first().and_then(|(_, script)| script.doubt),
        };
        Footprint {
            analysis: self.clone(),
            parts: self.parts(ground),
            doubt,
        }
    }

    /// Each line that the action runs, or may be read as running.
    fn scripts(&self) -> &[(String, Script)] {
        self.0.scripts.get_or_init(|| match self.action() {
            Action::Run { line, env, .. } => vec![(line.clone(), command::parse(line, env))],
            Action::RunUnseen { title } | Action::Unidentified { title } => commands_in(title)
                .map(|line| (line.to_owned(), command::parse(line, &[])))
                .collect(),
            _ => Vec::new(),
        })
    }

    fn command_parts(&self, folder: &Folder, ground: Ground<'_>) -> Vec<Part> {
        let scripts = self.scripts().iter();
        scripts
            .flat_map(|(line, script)| command::parts(line, script, folder, ground))
            .collect()
    }

    fn parts(&self, ground: Ground<'_>) -> Vec<Part> {
        let action = self.action();
        let named = |name: &str, nature| Part::new(action, Subject::Name(name.to_owned()), nature);
        let unnamed = |nature| Part::new(action, Subject::Files, nature);
        match action {
            Action::Run { folder, .. } => self.command_parts(folder, ground),
            Action::RunUnseen { title } | Action::Unidentified { title } => {
                let mut parts = vec![named(title, Nature::Unproved)];
                parts.extend(self.command_parts(&Folder::At(PathBuf::new()), ground));
                for part in &mut parts {
                    part.is_guessed = true;
                }
                parts
            }
            Action::Read(paths) => vec![Part {
                reads: places(paths, ground),
                ..unnamed(Nature::Reads)
            }],
            Action::Edit(paths) => vec![Part {
                writes: places(paths, ground),
                ..unnamed(Nature::Edits)
            }],
            Action::Fetch(urls) if urls.is_empty() => vec![named("WebFetch()", Nature::Fetches)],
            Action::Fetch(urls) => urls.iter().map(|url| fetch(url, ground)).collect(),
            Action::WebSearch => vec![named("WebSearch", Nature::Fetches)],
            Action::Mcp { name, aliases } => {
                vec![Part {
                    aliases: aliases.clone(),
                    ..named(name, Nature::Other)
                }]
            }
            Action::Skill(_) => vec![named(&action.to_string(), Nature::Other)],
            Action::Delegate { reaches_gate: true } => vec![named("Agent", Nature::Reads)],
            Action::Delegate {
                reaches_gate: false,
            } => vec![named("Agent", Nature::Unproved)],
            Action::Bookkeeping(_) | Action::EnterPlan => vec![unnamed(Nature::Reads)],
            Action::Tool {
                changes_files: true,
                ..
            } => vec![unnamed(Nature::Unproved)],
            // The name may be only a title, which must not match an allow rule.
            Action::Tool { name, .. } => vec![Part {
                aliases: vec![name.clone()],
                ..unnamed(Nature::Other)
            }],
            Action::LeavePlan | Action::Question(_) => Vec::new(),
        }
    }
}

impl Footprint {
    pub(crate) fn action(&self) -> &Action {
        self.analysis.action()
    }
}

/// The command lines that display text may hold, for deny and ask rules to find.
fn commands_in(title: &str) -> impl Iterator<Item = &str> {
    let quoted = title.split('`').nth(1);
    let unlabelled = title.split_once(": ").map(|(_, rest)| rest);
    [Some(title), quoted, unlabelled]
        .into_iter()
        .flatten()
        .map(|line| line.trim_end_matches('…'))
}

fn places(paths: &[PathBuf], Ground { workspace, disk }: Ground<'_>) -> Vec<Place> {
    if paths.is_empty() {
        return vec![Place::unknown("a path that the agent does not name")];
    }
    paths
        .iter()
        .flat_map(|path| workspace.locate(&workspace.absolute(path), disk))
        .collect()
}

fn fetch(url: &str, ground: Ground<'_>) -> Part {
    let parsed = url::Url::parse(url)
        .or_else(|_| url::Url::parse(&format!("https://{url}")))
        .ok();
    let host = parsed
        .as_ref()
        .and_then(url::Url::host_str)
        .unwrap_or_default()
        .trim_end_matches('.');
    let mut part = Part::new(
        format!("WebFetch({url})"),
        Subject::Name(format!("WebFetch({host})")),
        Nature::Fetches,
    );
    if let Some(path) = parsed
        .filter(|url| url.scheme() == "file")
        .and_then(|url| url.to_file_path().ok())
    {
        part.reads = ground.workspace.locate(&path, ground.disk);
    }
    part
}
