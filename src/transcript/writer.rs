//! Writes a transcript, standing between the gate and its world to note each answer.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use super::facts::{Fact, ProjectFact};
use super::format::{Entry, Header, VERSION, write_frame};
use crate::core::{Change, FileError, Settings, World};
use crate::flavor::Flavor;
use crate::gate::{Effect, Event};
use crate::message::SessionId;
use crate::policy::{Disk, Found, Met, Mode, Resolved, Search, Skill};
use crate::wire::{READ_BYTES, Side};
use crate::{platform, redact, text};

const NOISE_CHARS: usize = 2000;

pub(crate) struct Recorder {
    world: Rc<dyn World>,
    path: PathBuf,
    /// `None` once a write has failed.
    file: RefCell<Option<BufWriter<File>>>,
    facts: RefCell<Vec<Fact>>,
    projects: RefCell<HashMap<Option<PathBuf>, ProjectFact>>,
    trouble: RefCell<Option<String>>,
}

impl Recorder {
    /// A folder gets a new file. Nothing is ever overwritten.
    pub(crate) fn create(
        path: &Path,
        flavor: &Flavor,
        settings: &Settings,
        world: Rc<dyn World>,
    ) -> Result<Self, String> {
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let time = humantime::format_rfc3339_seconds(SystemTime::now())
            .to_string()
            .replace(':', "");
        let path = if is_folder {
            path.join(format!(
                "{time}-{}-{}.ndjson",
                flavor.name,
                std::process::id()
            ))
        } else {
            path.to_owned()
        };
        let folder = match path.parent() {
            Some(folder) if is_folder => platform::create_private_folder(folder),
            _ => Ok(()),
        };
        let rules = world.project(None).map_err(|why| why.0)?.rules.clone();
        let recorder = Self {
            world,
            path,
            file: RefCell::default(),
            facts: RefCell::default(),
            projects: RefCell::default(),
            trouble: RefCell::default(),
        };
        match folder.and_then(|()| {
            platform::private_file()
                .create_new(true)
                .open(&recorder.path)
        }) {
            Ok(file) => {
                _ = recorder
                    .file
                    .replace(Some(BufWriter::with_capacity(2 * READ_BYTES, file)))
            }
            Err(error)
                if matches!(
                    error.kind(),
                    std::io::ErrorKind::AlreadyExists | std::io::ErrorKind::NotFound
                ) =>
            {
                return Err(format!(
                    "--record {}: {error}; name a new file, or a folder to get one for each run",
                    recorder.path.display()
                ));
            }
            Err(error) => recorder.give_up(&error),
        }
        let header = Header {
            acp_gate_transcript: VERSION,
            flavor: flavor.name.clone(),
            manifest: flavor.for_transcript(),
            settings: settings.clone(),
            rules,
        };
        let header = serde_json::to_string(&header).map_err(|error| error.to_string())?;
        recorder.write(|file| writeln!(file, "{}", redact::json(&header)));
        recorder.write(Write::flush);
        Ok(recorder)
    }

    pub(crate) fn step(&self, event: &Event<'_>, effects: &[Effect]) {
        let facts = self.facts.take().into_iter().map(Entry::Fact);
        let effects = effects
            .iter()
            .filter_map(|effect| Entry::of_effect(effect, event));
        self.write(|file| {
            if let Some((from, frame)) = event.frame() {
                write_frame(file, from, frame)?;
            }
            let mut entries = Entry::of_event(event)
                .into_iter()
                .chain(facts)
                .chain(effects);
            entries.try_for_each(|entry| entry.write(file))
        });
    }

    pub(crate) fn noise(&self, from: Side, text: &str) {
        let text = text::clip(&redact::text(text), NOISE_CHARS).into_owned();
        self.write(|file| Entry::Noise { from, text }.write(file));
    }

    /// To be called before the frames of a step go out. If the recording has ended, says why, once.
    pub(crate) fn flush(&self) -> Option<String> {
        self.write(Write::flush);
        self.trouble.take()
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) {
        let written = self.file.borrow_mut().as_mut().map(write);
        if let Some(Err(error)) = written {
            self.give_up(&error);
        }
    }

    fn give_up(&self, error: &std::io::Error) {
        self.file.take();
        self.trouble.replace(Some(format!(
            "Recording has stopped: cannot write {}: {error}.",
            self.path.display()
        )));
    }

    fn note(&self, fact: Fact) {
        let mut facts = self.facts.borrow_mut();
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    }
}

impl Disk for Recorder {
    fn resolve(&self, path: &Path) -> Option<Resolved> {
        let to = self.world.resolve(path);
        if to != Some(Resolved::lexically(path)) {
            self.note(Fact::Resolved {
                path: path.to_owned(),
                to: to.clone(),
            });
        }
        to
    }

    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>> {
        let to = self.world.expand(folder, pattern);
        self.note(Fact::Expanded {
            folder: folder.to_owned(),
            pattern: pattern.to_owned(),
            to: to.clone(),
        });
        to
    }

    fn search(
        &self,
        search: &Search,
        budget: usize,
        wanted: &mut dyn FnMut(&Met) -> bool,
    ) -> Found {
        let found = self.world.search(search, budget, wanted);
        if !found.files.is_empty() || found.visited.is_none() {
            self.note(Fact::Searched {
                search: search.clone(),
                found: found.clone(),
            });
        }
        found
    }
}

impl World for Recorder {
    fn project(&self, cwd: Option<&Path>) -> ProjectFact {
        let is = self.world.project(cwd);
        let cwd = cwd.map(Path::to_owned);
        if self
            .projects
            .borrow_mut()
            .insert(cwd.clone(), is.clone())
            .as_ref()
            != Some(&is)
        {
            self.note(Fact::Project {
                cwd,
                is: is.clone(),
            });
        }
        is
    }

    fn stored_mode(&self, session: &SessionId) -> Result<Option<Mode>, FileError> {
        let mode = self.world.stored_mode(session);
        self.note(Fact::StoredMode(mode.clone()));
        mode
    }

    fn skill(&self, cwd: &Path, name: &str) -> Option<Skill> {
        self.world
            .skill(cwd, name)
            .inspect(|skill| self.note(Fact::Skill(skill.clone())))
    }

    fn read_plan(&self, path: &Path) -> Option<String> {
        self.world
            .read_plan(path)
            .inspect(|plan| self.note(Fact::PlanRead(plan.clone())))
    }

    fn write_plan(&self, path: &Path, plan: &str) -> bool {
        let is_written = self.world.write_plan(path, plan);
        if is_written {
            self.note(Fact::PlanWritten(path.to_owned()));
        }
        is_written
    }

    fn store(&self, change: &Change) -> Result<Vec<String>, FileError> {
        let outcome = self.world.store(change);
        if outcome != Ok(Vec::new()) {
            self.note(Fact::Stored(outcome.clone()));
        }
        outcome
    }
}
