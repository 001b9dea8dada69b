//! Turns the words of a command into places, from the folders in which it may run.

use std::path::{Path, PathBuf};

use super::disk::Remembering;
use super::place::Place;
use super::{FileKind, Workspace, normalise};
use crate::shell::{Dirs, Environment, Word, WordKind};

/// Where paths are looked up.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) disk: &'a Remembering<'a>,
}

/// Where a line starts.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    /// `None` if it is not known.
    pub(super) folder: Option<&'a Path>,
    pub(super) ground: Ground<'a>,
}

/// Where one command runs.
pub(super) struct Site<'a> {
    /// None if they cannot be known.
    pub(super) folders: Vec<PathBuf>,
    pub(super) ground: Ground<'a>,
}

impl<'a> Start<'a> {
    pub(super) fn site(&self, dirs: &Dirs) -> Site<'a> {
        let mut folders = Vec::new();
        for route in located(dirs).unwrap_or_default() {
            let Some(start) = self.folder else { break };
            // `cd` tidies its operand before it looks at the disk; the start may be taken either
            // way.
            let real_start = (!route.is_empty())
                .then(|| self.ground.disk.resolve(start))
                .flatten();
            for from in [start]
                .into_iter()
                .chain(real_start.as_ref().map(|real| real.path.as_path()))
            {
                let folder = self.ground.follow(from, route);
                folders.extend([normalise(&folder), folder]);
            }
        }
        folders.sort();
        folders.dedup();
        Site {
            folders,
            ground: self.ground,
        }
    }
}

impl Environment for Start<'_> {
    fn home(&self) -> Option<String> {
        let home = &self.ground.workspace.landmarks.home;
        home.to_str()
            .filter(|_| home.is_absolute())
            .map(str::to_owned)
    }

    fn folder(&self, dirs: &Dirs) -> Option<String> {
        let [route] = located(dirs)? else { return None };
        normalise(&self.ground.follow(self.folder?, route))
            .to_str()
            .map(str::to_owned)
    }

    fn repository(&self, dirs: &Dirs) -> Option<String> {
        let disk = self.ground.disk;
        let here = disk.resolve(Path::new(&self.folder(dirs)?))?.path;
        let is_top = |folder: &&Path| {
            disk.resolve(&folder.join(".git"))
                .is_some_and(|git| git.entry != FileKind::Missing)
        };
        here.ancestors().find(is_top)?.to_str().map(str::to_owned)
    }

    fn expand(&self, dirs: &Dirs, pattern: &Word) -> Option<Vec<String>> {
        self.site(dirs).matches(pattern)
    }
}

impl Ground<'_> {
    pub(super) fn locate(&self, absolute: &Path) -> Vec<Place> {
        self.workspace.locate(absolute, self.disk)
    }

    fn follow(&self, folder: &Path, route: &[Word]) -> PathBuf {
        route
            .iter()
            .fold(folder.to_owned(), |folder, step| self.join(&folder, step))
    }

    fn join(&self, folder: &Path, word: &Word) -> PathBuf {
        if word.from_home {
            self.workspace.absolute(Path::new(&word.text))
        } else {
            folder.join(&word.text)
        }
    }
}

impl Site<'_> {
    pub(super) fn places(&self, word: &Word) -> Vec<Place> {
        let root = [PathBuf::from("/")];
        let is_absolute = word.from_home || Path::new(&word.text).is_absolute();
        let folders = if is_absolute {
            &root[..]
        } else {
            &self.folders
        };
        let unlocated = |path: PathBuf| Place {
            is_any: word.splits,
            ..Place::unknown(path)
        };

        if folders.is_empty()
            || lacks_drive(word)
            || (word.kind != WordKind::Literal
                && word.text.starts_with(['$', '`', '~', '{'])
                && !word.from_home)
        {
            return vec![unlocated(word.text.clone().into())];
        }
        let paths = folders.iter().map(|folder| self.ground.join(folder, word));
        let mut places: Vec<Place> = match word.kind {
            WordKind::Literal => paths.flat_map(|path| self.ground.locate(&path)).collect(),
            _ => paths
                .map(|path| unlocated(path.components().collect()))
                .collect(),
        };
        places.dedup();
        places
    }

    /// Whether a file of this name may lie in its folder, or in one above.
    pub(super) fn is_at_or_above(&self, name: &str) -> bool {
        let mut folders = self.folders.iter().flat_map(|folder| folder.ancestors());
        let holds = |folder: &Path| self.ground.disk.holds(folder, name);
        self.folders.is_empty() || folders.any(holds)
    }

    pub(super) fn all_places(&self, words: &[Word]) -> Vec<Place> {
        words.iter().flat_map(|word| self.places(word)).collect()
    }

    /// Without the words that stand for a stream.
    pub(super) fn files(&self, words: &[Word]) -> Vec<Place> {
        let files = words
            .iter()
            .filter(|word| !is_device(word) && word.text != Word::STREAM);
        files.flat_map(|word| self.places(word)).collect()
    }

    /// Replaces a pattern with the names that it matches now, so that they are judged like any
    /// others.
    pub(super) fn expand(&self, word: &Word, files_may_appear: bool) -> Vec<Word> {
        if word.kind != WordKind::Pattern {
            return vec![word.clone()];
        }
        let may_become_flag = files_may_appear && word.text.starts_with(['*', '?', '[']);
        match (!may_become_flag).then(|| self.matches(word)).flatten() {
            Some(names) => names.iter().map(|name| Word::literal(name)).collect(),
            None => vec![Word {
                kind: WordKind::Dynamic,
                ..word.clone()
            }],
        }
    }

    fn matches(&self, pattern: &Word) -> Option<Vec<String>> {
        let pattern = self
            .ground
            .join(Path::new(""), pattern)
            .to_string_lossy()
            .into_owned();
        let mut names = Vec::new();
        for folder in &self.folders {
            let found = self.ground.disk.expand(folder, &pattern)?;
            names.extend(if found.is_empty() {
                vec![pattern.clone()]
            } else {
                found
            });
        }
        Some(names).filter(|names| !names.is_empty())
    }
}

/// On Windows, only Git's bash knows where `/c/Users` or `/tmp` is.
fn lacks_drive(word: &Word) -> bool {
    let path = Path::new(&word.text);
    path.has_root() && !path.is_absolute()
}

fn located(dirs: &Dirs) -> Option<&[Vec<Word>]> {
    dirs.routes()
        .filter(|routes| !routes.iter().flatten().any(lacks_drive))
}

pub(super) fn is_device(word: &Word) -> bool {
    ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"].contains(&word.text.as_str())
}
