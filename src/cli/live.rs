//! What the commands that start a real agent or checker share.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::out;
use super::outcome::Error;
use crate::agent_checker::AgentChecker;
use crate::checker::{Checker, Http, Review};
use crate::config::{Config, Options, Spec};
use crate::core::Decision;
use crate::host::Host;
use crate::launch::{Assembly, Started};
use crate::store::AuditLog;

/// What starts a real agent.
#[derive(clap::Args)]
pub(super) struct Live {
    /// Write a transcript to this new file, or to a new file in this folder
    #[arg(long, value_name = "PATH")]
    pub(super) record: Option<PathBuf>,

    /// The agent's command, or further arguments for `--agent`
    #[arg(last = true, value_name = "AGENT")]
    pub(super) command_line: Vec<String>,

    #[command(flatten)]
    pub(super) options: Options,
}

/// The configured model, if there is one. An agent that serves as checker starts now.
pub(super) fn review(config: &Config) -> Result<Option<Rc<Review>>, String> {
    let checker: Box<dyn Checker> = match &config.checker.spec {
        Some(Spec::Model(provider, model)) => {
            Box::new(Http::new(config.checker.endpoint(*provider, model)?))
        }
        Some(Spec::Agent(name)) => {
            let (agent, settings) = config.for_checker(name)?;
            Box::new(AgentChecker::start(
                agent,
                settings,
                config.sources.places.clone(),
            ))
        }
        Some(Spec::Off | Spec::Native) | None => return Ok(None),
    };
    Ok(Some(Rc::new(Review::new(checker, config.checker.timeout))))
}

/// Starts the agent behind a gate that logs each decision and also hands it to `observe`.
pub(super) fn start(
    config: &Config,
    record: Option<&Path>,
    mut observe: impl FnMut(&Decision) + 'static,
) -> Result<Started, Error> {
    for warning in &config.warnings {
        out::warn(warning);
    }
    config.check()?;
    let is_needed = config
        .settings
        .admission
        .ceilings
        .iter()
        .all(|ceiling| ceiling.mode >= crate::policy::Mode::Auto);
    let review = if is_needed { review(config)? } else { None };
    let log = AuditLog::of(&config.sources.store);
    let label = config.agent.label.clone();
    let assembly = Assembly {
        agent: &config.agent,
        settings: config.settings.clone(),
        places: &config.sources.places,
        world: Rc::new(Host::new(config)),
        review,
        observer: Box::new(move |decision| {
            observe(decision);
            log.append(&label, decision)
                .map_err(|why| format!("Decisions are not being logged: {why}."))
        }),
        record,
        cwd: None,
        checker_port: match &config.checker.spec {
            Some(Spec::Model(provider, model)) => config
                .checker
                .endpoint(*provider, model)
                .ok()
                .and_then(|endpoint| endpoint.url.port()),
            _ => None,
        },
    };
    let started = assembly.start()?;
    for warning in &started.warnings {
        out::warn(warning);
    }
    Ok(started)
}
