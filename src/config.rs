//! Flags, environment and the three tiers of files, resolved to checked values. An error never falls back to a default.

mod agent;
mod checker;
mod file;
mod modes;
mod options;
mod project;
mod repository;
mod task;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(crate) use agent::Agent;
pub(crate) use checker::{CheckerChoice, Spec};
pub(crate) use file::read_text;
pub(crate) use options::Options;
pub(crate) use project::Sources;
pub(crate) use repository::Repository;
pub(crate) use task::Task;

use crate::flavor;
use crate::gate::Settings;
use crate::platform::{Places, variable};
use crate::policy::{Admission, Landmarks, Mode};
use file::File;

/// What the gate is started for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Chat,
    /// A task file, which inherits nothing that raises it.
    Run,
}

pub(crate) struct Config {
    pub(crate) settings: Settings,
    /// The start mode, if anything named one.
    pub(crate) given_mode: Option<Mode>,
    pub(crate) agent: Agent,
    pub(crate) checker: CheckerChoice,
    pub(crate) sources: Sources,
    pub(crate) warnings: Vec<String>,
}

/// The managed file and the user's. A missing one is empty.
struct Tiers {
    managed: File,
    user: File,
}

impl Tiers {
    fn load(places: &Places, user_file_was_named: bool) -> Result<Self, String> {
        let user = File::load(&places.user_config)?;
        if user.is_none() && user_file_was_named {
            return Err(format!("{} does not exist", places.user_config.display()));
        }
        Ok(Self {
            managed: File::load(&places.managed_config)?.unwrap_or_default(),
            user: user.unwrap_or_default(),
        })
    }

    fn both(&self) -> [&File; 2] {
        [&self.managed, &self.user]
    }
}

impl Config {
    /// Does not yet ask whether the start mode is admitted; [`Self::check`] does.
    pub(crate) fn resolve(
        options: &Options,
        command: &[String],
        purpose: Use,
    ) -> Result<Self, String> {
        let places = Places::find(options.config.as_deref())?;
        let tiers = Tiers::load(&places, options.config.is_some())?;
        let mut warnings = Vec::new();
        if options.yolo {
            warnings.push("`--yolo` is another spelling of `--permission-mode yolo`".to_owned());
        }
        let agent = Agent::resolve(options, command, &tiers)?;
        let checker = CheckerChoice::resolve(options, &tiers, &agent, &mut warnings)?;
        let given = modes::given(options, &tiers, purpose)?;
        let mut admission = Admission {
            ceilings: modes::ceilings(options, &tiers, given),
            reviewer: checker.reviewer(),
        };
        let start_mode = modes::start(given, &admission.ceilings, agent.ceiling.as_ref());
        admission.ceilings.extend(agent.ceiling.clone());
        let additional = tiers
            .both()
            .into_iter()
            .map(|file| file.folders(&file.additional_directories, &places.home));
        let settings = Settings {
            start_mode,
            admission,
            subagent_ceiling: agent.subagent_ceiling,
            native_mode: agent.native_mode.clone(),
            flavor_given: agent.flavor_given,
            no_always: options.no_always || tiers.both().iter().any(|file| file.no_always),
            unattended: purpose == Use::Run,
            additional_directories: additional.collect::<Result<Vec<_>, _>>()?.concat(),
            landmarks: Rc::new(landmarks(&places, &agent)),
            ..Settings::default()
        };
        let sources = Sources::new(places, options, agent.profile, purpose)?;
        sources.survey(None)?;
        Ok(Self {
            settings,
            given_mode: given,
            agent,
            checker,
            sources,
            warnings,
        })
    }

    /// Whether the gate would start.
    pub(crate) fn check(&self) -> Result<(), String> {
        self.checker.check()?;
        if let Some(Spec::Agent(name)) = &self.checker.spec {
            self.for_checker(name)
                .map_err(|why| format!("the checker: {why}"))?;
        }
        let admitted = self
            .settings
            .admission
            .admit(self.settings.start_mode, None);
        admitted
            .map(drop)
            .map_err(|why| format!("cannot start: {why}"))
    }

    /// The set-up of an agent that serves as the checker.
    pub(crate) fn for_checker(&self, name: &str) -> Result<(Agent, Settings), String> {
        let places = &self.sources.places;
        let agent = Agent::resolve(
            &Options {
                agent: Some(name.to_owned()),
                ..Options::default()
            },
            &[],
            &Tiers::load(places, false)?,
        )?;
        if agent.profile.is_generic() {
            return Err(format!(
                "`{name}` cannot be the checker: the gate knows no way to deny its tools"
            ));
        }
        let landmarks = Rc::new(landmarks(places, &agent));
        Ok((
            agent,
            Settings {
                denies_all: true,
                unattended: true,
                landmarks,
                ..Settings::default()
            },
        ))
    }
}

fn landmarks(places: &Places, agent: &Agent) -> Landmarks {
    let agent_home = agent.home(&places.home).map(|home| real(&home));
    let trust_files = agent_home.iter().flat_map(|home| {
        agent
            .profile
            .trust_files
            .iter()
            .map(move |name| home.join(name))
    });
    let named = [
        &places.config_folder,
        &places.user_config,
        &places.managed_config,
        &places.state,
    ]
    .map(PathBuf::clone);
    // A dotfile manager may have made any of them a link.
    let spellings = named
        .into_iter()
        .chain(trust_files)
        .flat_map(|path| [real(&path), path]);
    let own: indexmap::IndexSet<PathBuf> = spellings.collect();
    Landmarks {
        home: real(&places.home),
        own: own.into_iter().collect(),
        agent_home,
        agent_files: flavor::config_files(),
    }
}

fn real(path: &Path) -> PathBuf {
    crate::disk::resolve(path).map_or_else(|| path.to_owned(), |resolved| resolved.path)
}
