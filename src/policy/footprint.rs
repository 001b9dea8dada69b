//! What an action touches. Its text is analysed once; its paths are looked up for each decision.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use super::disk::Remembering;
use super::part::{Nature, Part, Subject};
use super::path_pattern::Access;
use super::place::Place;
use super::search::{Filter, Search};
use super::site::{Ground, Start};
use super::sweep::{Dialect, Sweep};
use super::{Action, Browsing, Case, Disk, FileKind, Folder, ToolUse, command, lookout};
use crate::shell::{Doubt, Script, Sight};

/// An action with its command lines parsed. Clones share the work, which is done on first use.
#[derive(Clone, Debug)]
pub(crate) struct Analysis {
    parsed: Rc<Parsed>,
    tool_use: Rc<ToolUse>,
}

#[derive(Debug)]
struct Parsed {
    action: Action,
    scripts: OnceCell<Vec<(String, Script)>>,
}

/// An action's parts, with their paths as the disk had them at one moment.
#[derive(Debug)]
pub(crate) struct Footprint {
    pub(super) analysis: Analysis,
    pub(super) parts: Vec<Part>,
    pub(super) doubt: Option<Doubt>,
}

impl Analysis {
    pub(crate) fn new(action: Action) -> Self {
        Self {
            parsed: Rc::new(Parsed {
                action,
                scripts: OnceCell::new(),
            }),
            tool_use: Rc::default(),
        }
    }

    /// The same action, as this use of a tool comes to it.
    pub(crate) fn by(&self, tool_use: ToolUse) -> Self {
        Self {
            parsed: self.parsed.clone(),
            tool_use: Rc::new(tool_use),
        }
    }

    pub(crate) fn action(&self) -> &Action {
        &self.parsed.action
    }

    pub(crate) fn tool_use(&self) -> &ToolUse {
        &self.tool_use
    }

    /// It holds for the deny and ask rules of `case`, which decide what a walk looks for.
    pub(crate) fn footprint(&self, case: &Case<'_>, disk: &dyn Disk) -> Footprint {
        let ground = Ground {
            workspace: case.workspace,
            disk: &Remembering::new(disk),
        };
        let (mut parts, doubt) = match self.action() {
            Action::Run { folder, env, .. } if self.is_for_bash(case) => {
                self.commands(folder, env, ground)
            }
            Action::Run { folder, env, .. } => {
                let (as_bash, _) = self.commands(folder, env, ground);
                self.guess(as_bash, Vec::new(), Doubt::NOT_BASH)
            }
            Action::RunUnseen { title } | Action::Unidentified { title } => {
                let doubt = Doubt {
                    why: "is not given in full by the agent",
                    sight: Sight::Blind,
                };
                let (as_bash, _) = self.commands(&Folder::At(PathBuf::new()), &[], ground);
                self.guess(as_bash, self.aliases(title), doubt)
            }
            _ => (self.parts(ground), None),
        };
        lookout::look_inside(&mut parts, case.rules, ground);
        Footprint {
            analysis: self.clone(),
            parts,
            doubt,
        }
    }

    fn is_for_bash(&self, case: &Case<'_>) -> bool {
        let tool = self.tool_use.name.as_deref().unwrap_or_default();
        !case.workspace.landmarks.lacks_bash && !tool.eq_ignore_ascii_case("powershell")
    }

    /// Of an action that is not understood. What its text would do in bash is kept for deny and ask
    /// rules to find.
    fn guess(
        &self,
        as_bash: Vec<Part>,
        aliases: Vec<String>,
        doubt: Doubt,
    ) -> (Vec<Part>, Option<Doubt>) {
        let mut parts = vec![Part {
            aliases,
            ..Part::new(self.action(), Subject::Files, Nature::Unproved)
        }];
        parts.extend(as_bash);
        for part in &mut parts {
            part.is_guessed = true;
        }
        (parts, Some(doubt))
    }

    /// Each line that the action runs, or may be read as running.
    fn scripts(&self) -> &[(String, Script)] {
        self.parsed.scripts.get_or_init(|| match self.action() {
            Action::Run { line, env, .. } => vec![(line.clone(), command::parse(line, env, None))],
            Action::RunUnseen { title } | Action::Unidentified { title } => commands_in(title)
                .map(|line| (line.to_owned(), command::parse(line, &[], None)))
                .collect(),
            _ => Vec::new(),
        })
    }

    fn commands(
        &self,
        folder: &Folder,
        env: &[String],
        ground: Ground<'_>,
    ) -> (Vec<Part>, Option<Doubt>) {
        let folder = match folder {
            Folder::At(path) => Some(ground.workspace.absolute(path)),
            Folder::Unknown => None,
        };
        let start = Start {
            folder: folder.as_deref(),
            ground,
        };
        let (mut parts, mut doubt) = (Vec::new(), None);
        for (line, script) in self.scripts() {
            let sets_home = env.iter().any(|assignment| assignment.starts_with("HOME="));
            let followed = (script.wants_environment && !sets_home)
                .then(|| command::parse(line, env, Some(&start)));
            let script = followed.as_ref().unwrap_or(script);
            let (of_line, remaining) = command::parts(line, script, start);
            parts.extend(of_line);
            doubt = doubt.or(remaining);
        }
        (parts, doubt)
    }

    /// Of an action that is no command.
    fn parts(&self, ground: Ground<'_>) -> Vec<Part> {
        let action = self.action();
        let named = |name: &str, nature| Part::new(action, Subject::Name(name.to_owned()), nature);
        let unnamed = |nature| Part::new(action, Subject::Files, nature);
        vec![match action {
            Action::Read(paths) => {
                let reads = places(paths, ground);
                Part {
                    sweeps: self.sweeps(&reads),
                    reads,
                    ..unnamed(Nature::Reads)
                }
            }
            Action::Edit(paths) => Part {
                writes: places(paths, ground),
                ..unnamed(Nature::Edits)
            },
            Action::Fetch(urls) if urls.is_empty() => {
                Part::new(action, Subject::Host(String::new()), Nature::Fetches)
            }
            Action::Fetch(urls) => return urls.iter().map(|url| fetch(url, ground)).collect(),
            Action::WebSearch => named("WebSearch", Nature::Fetches),
            Action::Mcp {
                name,
                aliases,
                reads,
            } => Part {
                aliases: aliases.clone(),
                reads: reads.iter().flat_map(|path| ground.locate(path)).collect(),
                ..named(name, Nature::Other)
            },
            Action::Skill(name) => named(
                &format!("Skill({})", name.trim_start_matches('/')),
                Nature::Other,
            ),
            Action::Delegate { name, reaches_gate } => named(
                &name
                    .as_ref()
                    .map_or("Agent".into(), |name| format!("Agent({name})")),
                if *reaches_gate {
                    Nature::Reads
                } else {
                    Nature::Unproved
                },
            ),
            Action::Bookkeeping(_) | Action::EnterPlan => unnamed(Nature::Reads),
            Action::Tool {
                name,
                changes_files,
            } => {
                let nature = if *changes_files {
                    Nature::Unproved
                } else {
                    Nature::Other
                };
                // The name may be only a title, which must not match an allow rule.
                if self.tool_use.name.as_ref() == Some(name) {
                    Part {
                        aliases: self.aliases(name),
                        ..named(name, nature)
                    }
                } else {
                    Part {
                        aliases: self.aliases(name),
                        ..unnamed(nature)
                    }
                }
            }
            Action::Run { .. }
            | Action::RunUnseen { .. }
            | Action::Unidentified { .. }
            | Action::LeavePlan
            | Action::Question(_) => return Vec::new(),
        }]
    }

    fn aliases(&self, title: &str) -> Vec<String> {
        [&[title.to_owned()], &self.tool_use.lookalikes[..]].concat()
    }

    fn sweeps(&self, reads: &[Place]) -> Vec<Sweep> {
        let (filter, dialect) = match &self.tool_use.browsing {
            Some(Browsing::Content(filter)) => (filter.clone(), Some(Dialect::Tool)),
            Some(Browsing::Somewhere) => (Filter::default(), None),
            Some(Browsing::Names) | None => return Vec::new(),
        };
        let sweep = |folder: PathBuf| {
            let filter = filter.clone();
            Sweep::new(Search { folder, filter }, Access::Read, dialect)
        };
        let folders = reads.iter().filter(|place| place.entry == FileKind::Folder);
        folders
            .filter_map(|place| place.real.clone())
            .map(sweep)
            .collect()
    }
}

impl Footprint {
    pub(crate) fn only_reads(&self) -> bool {
        self.doubt.is_none() && self.parts.iter().all(|part| part.nature == Nature::Reads)
    }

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

fn places(paths: &[PathBuf], ground: Ground<'_>) -> Vec<Place> {
    if paths.is_empty() {
        return vec![Place::any("a path that the agent does not name")];
    }
    paths
        .iter()
        .flat_map(|path| ground.locate(&ground.workspace.absolute(path)))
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
        Subject::Host(host.to_owned()),
        Nature::Fetches,
    );
    if let Some(path) = parsed
        .filter(|url| url.scheme() == "file")
        .and_then(|url| url.to_file_path().ok())
    {
        part.reads = ground.locate(&path);
    }
    part
}
