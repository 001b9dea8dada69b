//! The real world behind the gate: the disk, the config files and the store.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use crate::config::{Repository, Sources, Use};
use crate::core::{Change, FileError, Project, World};
use crate::disk::read_text;
use crate::message::SessionId;
use crate::policy::{Disk, Found, Met, Mode, Resolved, Rule, Search, Skill};
use crate::{disk, platform, text};

const MAX_CACHED: usize = 64;
const SKILL_CHARS: usize = 4000;

pub(crate) struct Host {
    sources: Sources,
    agent: String,
    /// Rules are read again at each prompt. Mostly that comes to a few `stat` calls.
    cache: RefCell<HashMap<Option<PathBuf>, Cached>>,
    /// What a person has allowed for the rest of a run. It is never stored.
    for_this_run: RefCell<Vec<Rule>>,
}

struct Cached {
    project: Rc<Project>,
    stamps: Vec<(PathBuf, Stamp)>,
}

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Host {
    pub(crate) fn new(sources: Sources) -> Self {
        Self {
            agent: sources.agent.session_key.clone(),
            sources,
            cache: RefCell::default(),
            for_this_run: RefCell::default(),
        }
    }
}

impl Disk for Host {
    fn resolve(&self, path: &Path) -> Option<Resolved> {
        disk::resolve(path)
    }

    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>> {
        disk::expand(folder, pattern)
    }

    fn search(
        &self,
        search: &Search,
        budget: usize,
        wanted: &mut dyn FnMut(&Met) -> bool,
    ) -> Found {
        disk::search(search, budget, wanted)
    }
}

impl World for Host {
    fn project(&self, cwd: Option<&Path>) -> Result<Rc<Project>, FileError> {
        let key = cwd.map(Path::to_owned);
        let mut cache = self.cache.borrow_mut();
        if let Some(cached) = cache.get(&key).filter(|cached| {
            cached
                .stamps
                .iter()
                .all(|(path, then)| stamp(path) == *then)
        }) {
            return Ok(cached.project.clone());
        }
        let started = SystemTime::now();
        let mut survey = self.sources.survey(cwd).map_err(FileError)?;
        let for_this_run = self.for_this_run.borrow();
        if !for_this_run.is_empty() && survey.project.managed_rules_only.is_none() {
            survey.project.rules = survey.project.rules.with(for_this_run.clone());
        }
        let project = Rc::new(survey.project);
        let stamps: Vec<_> = survey
            .watched
            .into_iter()
            .map(|path| (path.clone(), stamp(&path)))
            .collect();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.remove(&key);
        if stamps
            .iter()
            .filter_map(|(_, stamp)| *stamp)
            .all(|(modified, _)| modified + disk::SETTLED_AFTER < started)
        {
            cache.insert(
                key,
                Cached {
                    project: project.clone(),
                    stamps,
                },
            );
        }
        Ok(project)
    }

    fn stored_mode(&self, session: &SessionId) -> Result<Option<Mode>, FileError> {
        self.sources
            .store
            .mode(&self.agent, &session.0)
            .map_err(FileError)
    }

    fn skill(&self, cwd: &Path, name: &str) -> Option<Skill> {
        let is_plain = !name.starts_with('.') && !name.is_empty() && !name.contains(['/', '\\']);
        let mut bases = vec![self.sources.places.home.clone()];
        if self.project(Some(cwd)).ok()?.trusted {
            bases.extend([cwd.to_owned(), Repository::of(cwd).top]);
        }
        let files = bases.iter().flat_map(|base| {
            self.sources
                .agent
                .flavor
                .manifest
                .files
                .skills
                .iter()
                .map(move |folder| base.join(folder))
        });
        let found: indexmap::IndexSet<PathBuf> = files
            .filter_map(|folder| folder.join(name).join("SKILL.md").canonicalize().ok())
            .collect();
        // If two have the name, there is no telling which the agent means.
        if !is_plain || found.len() != 1 {
            return None;
        }
        let location = found[0].clone();
        Some(Skill {
            excerpt: text::clip(&read_text(&location).ok()??, SKILL_CHARS).into_owned(),
            location,
        })
    }

    fn read_plan(&self, path: &Path) -> Option<String> {
        read_text(path).ok()?
    }

    fn write_plan(&self, path: &Path, plan: &str) -> bool {
        // Opening a named pipe would never return.
        let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
        let folder = path
            .parent()
            .map_or(Ok(()), platform::create_private_folder);
        !is_special && folder.and_then(|()| std::fs::write(path, plan)).is_ok()
    }

    fn store(&self, change: &Change) -> Result<Vec<String>, FileError> {
        let store = &self.sources.store;
        match change {
            Change::Mode { .. } if self.sources.purpose == Use::Run => Ok(()),
            Change::Mode { session, mode } => store.set_mode(&self.agent, &session.0, *mode),
            Change::Grant { list, rules, .. } if self.sources.purpose == Use::Run => {
                self.cache.borrow_mut().clear();
                rules.iter().try_for_each(|text| {
                    let rule = Rule::new(*list, text, Rule::GRANTED)?;
                    self.for_this_run.borrow_mut().push(rule);
                    Ok(())
                })
            }
            Change::Grant { cwd, list, rules } => self.sources.grant(cwd, *list, rules),
            Change::Revoke { cwd } => {
                return store
                    .revoke_latest(&Repository::of(cwd).main)
                    .map_err(FileError);
            }
            Change::Trust { cwd } => store.trust(&Repository::of(cwd).spellings()[1]),
        }
        .map(|()| Vec::new())
        .map_err(FileError)
    }
}
