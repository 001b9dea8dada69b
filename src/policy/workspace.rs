//! Where a path really leads, and whether that is inside the workspace or protected.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::Remembering;
use super::housekeeping::{Housekeeping, is_among};
use super::place::Place;
use super::slashes::slashed;
use super::{Resolved, is_within, normalise};
use crate::wildcard::matches_wildcard;

/// Files that make other programs run code, wherever they lie. Each agent adds its own.
const PROTECTED: &[&str] = &[
    ".git",
    ".gitconfig",
    ".config/git",
    ".githooks",
    ".husky",
    ".envrc",
    ".direnv",
    ".config/direnv",
    ".mcp.json",
    ".agents",
    ".ssh",
    ".gitmodules",
    ".ripgreprc",
    ".claude.json",
    // Package managers, build tools and hooks.
    ".bazeliskrc",
    ".bazelrc",
    ".bazelversion",
    ".bunfig.toml",
    "bunfig.toml",
    ".cargo",
    ".devcontainer",
    ".devcontainer.json",
    "gradle-wrapper.properties",
    ".lefthook.yaml",
    ".lefthook.yml",
    "lefthook.yaml",
    "lefthook.yml",
    "maven-wrapper.properties",
    ".mvn",
    ".npmrc",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnpmfile.cjs",
    ".pre-commit-config.yaml",
    "pyrightconfig.json",
    ".yarn",
    ".yarnrc",
    ".yarnrc.yml",
    // Editors.
    ".vscode",
    ".zed",
    ".config/zed",
    ".idea",
    ".jetbrains",
    ".cursor",
    ".windsurf",
    ".github/hooks",
    ".acpx",
    ".acpxrc.json",
    ".nvim.lua",
    ".nvimrc",
    ".exrc",
    ".vimrc",
    ".config/nvim",
    ".dir-locals.el",
    ".emacs",
    ".emacs.d",
    ".config/emacs",
    ".config/toad",
    // Shell start-up.
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".zlogout",
    ".config/fish",
    ".config/nushell",
    ".cshrc",
    ".tcshrc",
    ".kshrc",
];

/// Agents put a worktree in `worktrees` in these folders of the checkout that it is made from.
const WORKTREE_HOLDERS: [&str; 3] = [".claude", ".gemini", ".qwen"];

/// The places that matter in every workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Landmarks {
    pub(crate) home: PathBuf,
    /// The gate's own config and state. Writing there asks even in yolo.
    pub(crate) own: Vec<PathBuf>,
    /// Where the running agent keeps its config.
    pub(crate) agent_home: Option<PathBuf>,
    /// Names, or runs of names, that agents read their config from.
    pub(crate) agent_files: Vec<String>,
    /// The running agent's, with placeholders.
    #[serde(skip_serializing_if = "Housekeeping::is_empty")]
    pub(crate) housekeeping: Housekeeping,
    /// The launch's copies of the user's files, each with its original.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) copies: Vec<(PathBuf, PathBuf)>,
    /// The user's own temporary folder, if it is not the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) temporary: Option<PathBuf>,
    /// The agent's commands go to PowerShell or cmd, as on Windows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lacks_bash: bool,
}

impl Landmarks {
    pub(crate) fn is_temporary_folder(&self, path: &Path) -> bool {
        ["/tmp", "/private/tmp"].map(Path::new).contains(&path)
            || self.temporary.as_deref() == Some(path)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Workspace {
    /// As the editor spelt it.
    pub(crate) cwd: PathBuf,
    /// Resolved. None for a session that nobody announced.
    pub(crate) roots: Vec<PathBuf>,
    /// The top of each checkout of its repository, its own first.
    pub(crate) checkouts: Vec<PathBuf>,
    /// A pattern for the agent's plan file, below its home.
    pub(crate) plan_file: Option<String>,
    pub(crate) housekeeping: Housekeeping,
    pub(crate) landmarks: std::rc::Rc<Landmarks>,
}

impl Workspace {
    /// Makes `path` absolute. A leading `~` is the home folder.
    pub(crate) fn absolute(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.landmarks.home.join(rest),
            Err(_) => self.cwd.join(path),
        }
    }

    /// As a person who works here would write it: from the session's folder, or else from the home
    /// folder.
    pub(crate) fn shown(&self, path: &Path) -> String {
        let below = |folder: &Path| folder.parent().and(path.strip_prefix(folder).ok());
        let from_cwd = [&self.cwd]
            .into_iter()
            .chain(self.roots.first())
            .find_map(|folder| below(folder));
        let shown = match (from_cwd, below(&self.landmarks.home)) {
            (Some(rest), _) if rest.as_os_str().is_empty() => ".".into(),
            (Some(rest), _) => rest.to_owned(),
            (None, Some(rest)) => Path::new("~").join(rest),
            (None, None) => path.to_owned(),
        };
        shown.to_string_lossy().into_owned()
    }

    /// Two places if `..` follows a symlink: the kernel and a tool that tidies paths first then
    /// disagree. A launch's copy of a file counts as its original too.
    pub(super) fn locate(&self, absolute: &Path, disk: &Remembering<'_>) -> Vec<Place> {
        let named = normalise(absolute);
        let place = |path: &Path| match disk.resolve(path).filter(|_| path.is_absolute()) {
            Some(Resolved { path, entry, link }) => Place {
                named: named.clone(),
                real: Some(path),
                entry,
                link,
                is_any: false,
            },
            None => Place::unknown(&named),
        };
        let mut places = vec![place(absolute)];
        if absolute
            .components()
            .any(|component| component == Component::ParentDir)
        {
            places.push(place(&named));
            places.dedup();
        }
        let mut copies = self.landmarks.copies.iter();
        let copied =
            copies.find(|(copy, _)| places.iter().any(|it| it.real.as_ref() == Some(copy)));
        places.extend(copied.map(|(_, original)| Place::at(original.clone())));
        places
    }

    /// The roots, and the session's folder as the editor spelt it.
    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        let respelt = (!self.roots.contains(&self.cwd)).then_some(&self.cwd);
        self.roots.iter().chain(respelt).map(PathBuf::as_path)
    }

    /// The folders that may be the top of a repository.
    pub(super) fn tops(&self) -> impl Iterator<Item = &Path> {
        self.folders()
            .chain(self.checkouts.first().map(PathBuf::as_path))
    }

    /// For a path in another worktree, the same file in the session's own checkout.
    pub(super) fn twin(&self, path: &Path) -> Option<PathBuf> {
        let (own, others) = self
            .checkouts
            .split_first()
            .map_or((None, &[][..]), |(own, others)| (Some(own), others));
        let below = others
            .iter()
            .filter_map(|checkout| path.strip_prefix(checkout).ok());
        let in_other = below
            .min_by_key(|rest| rest.as_os_str().len())
            .zip(own)
            .map(|(rest, own)| own.join(rest));
        out_of_worktree(path).or(in_other)
    }

    pub(super) fn contains(&self, place: &Place) -> bool {
        place
            .real
            .as_ref()
            .is_some_and(|real| is_within(real, &self.roots))
    }

    /// Fills in where the agent keeps what belongs to this session.
    pub(crate) fn assign_to(&mut self, session: &str, plan_file: Option<&str>) {
        // The id goes into patterns, of which it must stay one literal name.
        let session = session.replace(['*', '/', '\\'], "");
        self.plan_file = plan_file.map(|plan| plan.replace("SESSION", &session));
        let folders = self.roots.iter().take(1).chain([&self.cwd]);
        let folders: Vec<&Path> = folders
            .chain(&self.checkouts)
            .map(PathBuf::as_path)
            .collect();
        if !session.is_empty() {
            self.housekeeping = self.landmarks.housekeeping.of_session(&session, &folders);
        }
    }

    /// The temporary folder for a file right in it. Deeper files may be another program's, so for
    /// them it is the folder in it that holds them.
    pub(super) fn scratch_folder<'p>(&self, place: &'p Place) -> Option<&'p Path> {
        let parent = place.real.as_ref()?.parent()?;
        let is_temporary = |path: &Path| self.landmarks.is_temporary_folder(path);
        if is_temporary(parent) {
            return Some(parent);
        }
        let folder = parent
            .ancestors()
            .find(|folder| folder.parent().is_some_and(is_temporary))?;
        let mut lasting = self.folders().chain([&*self.landmarks.home]);
        (!lasting.any(|path| path.starts_with(folder))).then_some(folder)
    }

    pub(super) fn is_saved_output(&self, place: &Place) -> bool {
        let real = place.real.as_ref();
        real.is_some_and(|real| is_among(&self.housekeeping.output, real))
    }

    pub(super) fn is_memory(&self, place: &Place) -> bool {
        let real = place.real.as_ref();
        real.is_some_and(|real| is_among(&self.housekeeping.memory, real))
    }

    pub(super) fn is_plan_file(&self, place: &Place) -> bool {
        place
            .real
            .as_ref()
            .is_some_and(|real| self.has_plan_at(real))
    }

    /// Whether this resolved path is the agent's plan file.
    pub(crate) fn has_plan_at(&self, real: &Path) -> bool {
        let path = self
            .landmarks
            .agent_home
            .as_ref()
            .and_then(|home| real.strip_prefix(home).ok().map(slashed));
        path.zip(self.plan_file.as_ref())
            .is_some_and(|(path, pattern)| {
                path.split('/').count() == pattern.split('/').count()
                    && matches_wildcard(pattern, &path)
            })
    }

    pub(super) fn is_gate_file(&self, place: &Place) -> bool {
        let is_own = |path: &Path| {
            self.landmarks
                .own
                .iter()
                .any(|own| lowercase(path).starts_with(lowercase(own)))
        };
        let may_be_own = place.real.is_none()
            && place
                .named
                .parent()
                .is_some_and(|folder| folder.iter().any(|name| name == "acp-gate"));
        may_be_own
            || place
                .spellings()
                .any(|path| is_own(path) || lowercase(path).ends_with(".acp-gate.toml"))
    }

    /// Whether a line names one of the gate's files, wherever in it.
    pub(super) fn has_gate_file_in(&self, line: &str) -> bool {
        let line = slashed(Path::new(line)).to_lowercase();
        let last_names =
            |own: &PathBuf| Some(lowercase(own.strip_prefix(own.ancestors().nth(2)?).ok()?));
        line.contains(".acp-gate.toml")
            || self
                .landmarks
                .own
                .iter()
                .filter_map(last_names)
                .any(|names| line.contains(&*slashed(&names)))
    }

    /// Whether moving or removing this folder would take the gate's files along.
    pub(super) fn holds_gate_file(&self, place: &Place) -> bool {
        let is_below_home = |path: &Path| !self.landmarks.home.starts_with(path);
        let holds = |path: &Path| self.landmarks.own.iter().any(|own| own.starts_with(path));
        place.spellings().any(|path| {
            holds(path) && is_below_home(path) && !self.roots.iter().any(|root| root == path)
        })
    }

    pub(super) fn is_protected(&self, place: &Place) -> bool {
        let names = || {
            PROTECTED
                .iter()
                .copied()
                .chain(self.landmarks.agent_files.iter().map(String::as_str))
        };
        let is_protected = |path: &Path| {
            // Only what lies below a root counts: a workspace may itself be inside, say, an agent's
            // folder.
            let root = self
                .roots
                .iter()
                .take(1)
                .chain([&self.cwd])
                .find(|root| path.starts_with(root));
            let below = root
                .and_then(|root| path.strip_prefix(root).ok())
                .unwrap_or(path);
            let in_checkout = out_of_worktree(below);
            let below = in_checkout.as_deref().unwrap_or(below);
            let below = format!(
                "/{}/",
                lowercase(below).to_string_lossy().replace('\\', "/")
            );
            let starts_with_name = |(slash, _): (usize, &str)| {
                let mut rests = names().filter_map(|name| below[slash + 1..].strip_prefix(name));
                rests.any(|rest| rest.starts_with('/'))
            };
            let in_agent_home = self.landmarks.agent_home.as_ref().is_some_and(|home| {
                path.starts_with(home)
                    && !root.is_some_and(|root| root.starts_with(home) && root != home)
            });
            below.match_indices('/').any(starts_with_name)
                || below.ends_with(".code-workspace/")
                || in_agent_home
                || path == self.landmarks.home.join(".config")
        };
        !self.is_plan_file(place) && !self.is_memory(place) && place.spellings().any(is_protected)
    }
}

/// `A/.claude/worktrees/NAME/B` as `A/B`.
fn out_of_worktree(path: &Path) -> Option<PathBuf> {
    if !path.as_os_str().to_string_lossy().contains("worktrees") {
        return None;
    }
    let names: Vec<_> = path.iter().collect();
    let at = names.windows(4).position(|run| {
        run[1] == "worktrees" && WORKTREE_HOLDERS.iter().any(|holder| run[0] == *holder)
    })?;
    Some(names[..at].iter().chain(&names[at + 3..]).collect())
}

fn lowercase(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
