//! What the commands that start a real agent or checker share.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::out;
use super::outcome::Error;
use crate::agent_checker::AgentChecker;
use crate::bridge::{Chatter, Observer};
use crate::checker::{Checker, Http, Review};
use crate::config::{Config, Options, Oversight, Spec};
use crate::core::{Decision, World, evidence};
use crate::host::Host;
use crate::launch::{Assembly, Started};
use crate::message::ToolCall;
use crate::notify::Notifier;
use crate::policy::{Action, Evidence, Mode, Opinion, Workspace};
use crate::store::Record;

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

/// The checker's opinion on a typed action.
pub(super) async fn consult(
    review: &Review,
    action: &Action,
    prompts: &[String],
    workspace: &Workspace,
    world: &dyn World,
) -> Opinion {
    match evidence(action, &ToolCall::default(), workspace, world) {
        Ok(found) => {
            review
                .ask(&Evidence {
                    prompts: prompts.to_vec(),
                    ..found
                })
                .await
        }
        Err(why) => Opinion::Failed(why.to_string()),
    }
}

/// Starts the agent behind a gate that logs each decision and also hands it to `observe`.
pub(super) fn start(
    config: &Config,
    record: Option<&Path>,
    chatter: Chatter,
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
        .all(|ceiling| ceiling.mode >= Mode::Auto);
    let review = if is_needed { review(config)? } else { None };
    let mut oversee = overseer(config);
    let assembly = Assembly {
        agent: &config.agent,
        settings: config.settings.clone(),
        places: &config.sources.places,
        world: Rc::new(Host::new(config.sources.clone())),
        review,
        observer: Box::new(move |decision| {
            observe(decision);
            oversee(decision)
        }),
        record,
        chatter,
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

/// Logs each decision, and gives notice of each question that a person is there for.
fn overseer(config: &Config) -> Observer {
    let Oversight { log, notifiers } = &config.oversight;
    let has_person = config.settings.has_person();
    let notifier =
        |command: &Vec<String>| Notifier::new(command.clone(), config.sources.places.home.clone());
    let notifiers: Vec<_> = notifiers
        .iter()
        .filter(|_| has_person)
        .map(notifier)
        .collect();
    let (log, agent) = (log.clone(), config.agent.label.clone());
    Box::new(move |decision| {
        let line = Record::now(&agent, decision).line();
        for notifier in notifiers.iter().filter(|_| decision.is_question()) {
            notifier.tell(line.clone());
        }
        log.append(&line)
            .map_err(|why| format!("Decisions are not being logged: {why}."))
    })
}

/// Shows the end of what the agent has printed, unless `error` quotes that already.
pub(super) fn show_withheld(chatter: &Chatter, error: Option<&Error>) {
    let is_quoted = |words: &String| error.is_some_and(|error| error.message.contains(words));
    if let Some(words) = chatter.withheld().filter(|words| !is_quoted(words)) {
        out::warn(&format!(
            "the end of the agent's own output (`--verbose` shows all of it):\n{words}"
        ));
    }
}
