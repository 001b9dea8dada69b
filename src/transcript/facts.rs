//! What the gate learnt from the world, written down and recalled.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::core::{Change, FileError, Project, World};
use crate::message::SessionId;
use crate::policy::{Disk, Found, Met, Mode, Resolved, Rule, Search, Skill};

pub(super) type ProjectFact = Result<Rc<Project>, FileError>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    /// Left out where the path is a file and leads where it seems to.
    Resolved {
        path: PathBuf,
        to: Option<Resolved>,
    },
    Expanded {
        folder: PathBuf,
        pattern: String,
        to: Option<Vec<String>>,
    },
    /// Left out where it met nothing.
    Searched {
        search: Search,
        found: Found,
    },
    /// Holds until the next for the same folder.
    Project {
        cwd: Option<PathBuf>,
        is: ProjectFact,
    },
    StoredMode(Result<Option<Mode>, FileError>),
    Skill(Skill),
    PlanRead(String),
    PlanWritten(PathBuf),
    Stored(Result<Vec<String>, FileError>),
}

/// A world made of recorded facts. With none, it is empty: paths resolve lexically, and no rule
/// holds.
#[derive(Default)]
pub(crate) struct Recalled {
    facts: RefCell<Vec<Fact>>,
    projects: RefCell<HashMap<Option<PathBuf>, ProjectFact>>,
    /// Added to every project's rules.
    pub(crate) more_rules: Vec<Rule>,
}

impl Recalled {
    pub(crate) fn with_rules(more_rules: Vec<Rule>) -> Self {
        Self {
            more_rules,
            ..Self::default()
        }
    }

    pub(crate) fn learn(&self, fact: Fact) {
        let Fact::Project { cwd, is } = fact else {
            return self.facts.borrow_mut().push(fact);
        };
        let extend = |project: Rc<Project>| {
            Rc::new(Project {
                rules: project.rules.with(self.more_rules.clone()),
                ..(*project).clone()
            })
        };
        self.projects.borrow_mut().insert(cwd, is.map(extend));
    }

    /// Facts other than projects hold for one event.
    pub(crate) fn forget(&self) {
        self.facts.borrow_mut().clear();
    }

    fn recall<T>(&self, pick: impl Fn(&Fact) -> Option<T>) -> Option<T> {
        self.facts.borrow().iter().rev().find_map(pick)
    }
}

impl Disk for Recalled {
    fn resolve(&self, asked: &Path) -> Option<Resolved> {
        let known = self.recall(|fact| match fact {
            Fact::Resolved { path, to } if path == asked => Some(to.clone()),
            _ => None,
        });
        known.unwrap_or_else(|| Some(Resolved::lexically(asked)))
    }

    fn expand(&self, within: &Path, asked: &str) -> Option<Vec<String>> {
        let known = self.recall(|fact| match fact {
            Fact::Expanded {
                folder,
                pattern,
                to,
            } if folder == within && pattern == asked => Some(to.clone()),
            _ => None,
        });
        known.unwrap_or(Some(Vec::new()))
    }

    fn search(
        &self,
        asked: &Search,
        _budget: usize,
        wanted: &mut dyn FnMut(&Met) -> bool,
    ) -> Found {
        let known = self.recall(|fact| match fact {
            Fact::Searched { search, found } if search == asked => Some(found.clone()),
            _ => None,
        });
        let mut found = known.unwrap_or(Found::NOTHING);
        found.files.retain(wanted);
        found
    }
}

impl World for Recalled {
    fn project(&self, cwd: Option<&Path>) -> ProjectFact {
        let projects = self.projects.borrow();
        projects
            .get(&cwd.map(Path::to_owned))
            .or(projects.get(&None))
            .cloned()
            .unwrap_or_else(|| Ok(Rc::default()))
    }

    fn stored_mode(&self, _session: &SessionId) -> Result<Option<Mode>, FileError> {
        self.recall(|fact| {
            if let Fact::StoredMode(mode) = fact {
                Some(mode.clone())
            } else {
                None
            }
        })
        .unwrap_or(Ok(None))
    }

    fn skill(&self, _cwd: &Path, _name: &str) -> Option<Skill> {
        self.recall(|fact| {
            if let Fact::Skill(skill) = fact {
                Some(skill.clone())
            } else {
                None
            }
        })
    }

    fn read_plan(&self, _path: &Path) -> Option<String> {
        self.recall(|fact| {
            if let Fact::PlanRead(plan) = fact {
                Some(plan.clone())
            } else {
                None
            }
        })
    }

    fn write_plan(&self, path: &Path, _plan: &str) -> bool {
        self.facts
            .borrow()
            .contains(&Fact::PlanWritten(path.to_owned()))
    }

    fn store(&self, _change: &Change) -> Result<Vec<String>, FileError> {
        self.recall(|fact| {
            if let Fact::Stored(outcome) = fact {
                Some(outcome.clone())
            } else {
                None
            }
        })
        .unwrap_or(Ok(Vec::new()))
    }
}
