//! Flags, environment and the three tiers of files, resolved to checked values. An error never
//! falls back to a default.

mod agent;
mod agent_rules;
mod checker;
mod file;
mod listed_rule;
mod manifests;
mod modes;
mod options;
mod oversight;
mod project;
mod repository;
mod syntax;
mod task;
mod tiers;

use std::path::Path;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexSet;

pub(crate) use agent::Agent;
pub(crate) use checker::{CheckerChoice, Spec};
pub(crate) use file::Expectation;
pub(crate) use manifests::load_manifest;
pub(crate) use options::{Options, Use};
pub(crate) use oversight::Oversight;
pub(crate) use project::{PROJECT_FILE, Sources};
pub(crate) use repository::Repository;
pub(crate) use task::Task;

use crate::core::{SandboxState, Settings};
use crate::disk::real;
use crate::flavor;
use crate::platform::Places;
use crate::policy::{Admission, Landmarks, Mode};
use crate::store::AuditLog;
use manifests::Manifests;
use tiers::Tiers;

pub(crate) struct Config {
    pub(crate) settings: Settings,
    /// The start mode, if anything named one.
    pub(crate) given_mode: Option<Mode>,
    pub(crate) agent: Agent,
    pub(crate) manifests: Manifests,
    pub(crate) checker: CheckerChoice,
    pub(crate) sources: Sources,
    pub(crate) oversight: Oversight,
    pub(crate) warnings: Vec<String>,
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
        let manifests = Manifests::find(&places, &tiers)?;
        let agent = Agent::resolve(options, command, &tiers, &manifests)?;
        let checker = CheckerChoice::resolve(options, &tiers, &agent, &mut warnings)?;
        let given_mode = modes::given(options, &tiers, purpose)?;
        let mut ceilings = modes::ceilings(options, &tiers, given_mode);
        let start_mode = modes::start(given_mode, &ceilings, agent.ceiling.as_ref());
        ceilings.extend(agent.ceiling.clone());

        let mut additional_directories = tiers
            .managed
            .folders(&tiers.managed.additional_directories, &places.home)?;
        let users = tiers
            .user
            .folders(&tiers.user.additional_directories, &places.home)?;
        if tiers.managed_rules_only().is_none() {
            additional_directories.extend(users);
        }
        let oversight = Oversight::resolve(&tiers, &places)?;
        let settings = Settings {
            start_mode,
            admission: Admission {
                ceilings,
                reviewer: checker.reviewer(),
            },
            subagent_ceiling: agent.subagent_ceiling,
            native_mode: agent.native_mode.clone(),
            flavor_given: agent.flavor_given,
            no_always: options.no_always || tiers.both().iter().any(|file| file.no_always),
            unattended: purpose == Use::Run,
            sandbox: if options.sandbox || tiers.both().iter().any(|file| file.sandbox) {
                SandboxState::Assumed
            } else {
                SandboxState::Off
            },
            explains_denials: agent.flavor.explains_denials(),
            withdraws_late_requests: true,
            additional_directories,
            landmarks: landmarks(&places, &agent, &manifests, &oversight.log),
            ..Settings::default()
        };
        let sources = Sources::new(places, options, agent.clone(), purpose)?;
        sources.survey(None)?;
        Ok(Self {
            settings,
            given_mode,
            agent,
            manifests,
            checker,
            sources,
            oversight,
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
        let Settings {
            admission,
            start_mode,
            ..
        } = &self.settings;
        admission
            .admit(*start_mode, None)
            .map_err(|why| format!("cannot start: {why}"))?;
        Ok(())
    }

    /// The set-up of an agent that serves as the checker.
    pub(crate) fn for_checker(&self, name: &str) -> Result<(Agent, Settings), String> {
        let places = &self.sources.places;
        let options = Options {
            agent: Some(name.to_owned()),
            ..Options::default()
        };
        let agent = Agent::resolve(&options, &[], &Tiers::load(places, false)?, &self.manifests)?;
        if agent.flavor.is_generic() {
            return Err(format!(
                "`{name}` cannot be the checker: the gate knows no way to deny its tools"
            ));
        }
        let landmarks = landmarks(places, &agent, &self.manifests, &self.oversight.log);
        Ok((
            agent,
            Settings {
                denies_all: true,
                withdraws_late_requests: true,
                unattended: true,
                landmarks,
                ..Settings::default()
            },
        ))
    }
}

fn landmarks(
    places: &Places,
    agent: &Agent,
    manifests: &Manifests,
    log: &AuditLog,
) -> Rc<Landmarks> {
    let files = &agent.flavor.manifest.files;
    let installed = agent.installed_for(&places.home);
    let agent_home = files.home(&installed).map(|home| real(&home));
    let mut housekeeping = files.housekeeping(&installed);
    for pattern in housekeeping
        .output
        .iter_mut()
        .chain(&mut housekeeping.memory)
    {
        *pattern = real(pattern);
    }
    let mut own = vec![
        places.config_folder.clone(),
        places.user_config.clone(),
        places.managed_config.clone(),
        places.state.clone(),
        manifests.folder.clone(),
    ];
    own.extend(manifests.paths().cloned());
    if !log.current.starts_with(&places.state) {
        own.extend([log.current.clone(), log.previous.clone()]);
    }
    if let Some(home) = &agent_home {
        own.extend(files.trust.iter().map(|name| home.join(name)));
    }
    // A dotfile manager may have made any of them a link.
    let own: IndexSet<PathBuf> = own
        .into_iter()
        .flat_map(|path| [real(&path), path])
        .collect();
    // One agent's files are protected from the others too.
    let flavors = flavor::built_in().iter().chain([&agent.flavor]);
    let agent_files: IndexSet<&String> = flavors
        .flat_map(|flavor| &flavor.manifest.files.config)
        .collect();
    let home = real(&places.home);
    let temporary = Some(real(&std::env::temp_dir()))
        .filter(|folder| !home.starts_with(folder) && folder != Path::new("/tmp"));
    Rc::new(Landmarks {
        home,
        copies: Vec::new(),
        lacks_bash: cfg!(windows)
            && !agent.flavor.manifest.bash_on_windows
            && !agent.is_recording(),
        temporary,
        own: own.into_iter().collect(),
        agent_home,
        housekeeping,
        agent_files: agent_files.into_iter().cloned().collect(),
    })
}
