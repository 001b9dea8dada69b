//! `doctor`: what the gate would do here, and whether it would start at all.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::out::{self, BOLD};
use super::{DONE, Error, Outcome, block_on, current_folder, live};
use crate::bridge::Ending;
use crate::client::Client;
use crate::config::{Config, Options, Use, read_text};
use crate::flavor::{KNOWN, Profile};
use crate::policy::Mode;
use crate::text;

const AGENT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// An agent to start and check, like `--agent`
    #[arg(last = true, value_name = "AGENT")]
    command_line: Vec<String>,

    #[command(flatten)]
    options: Options,
}

/// Findings by topic, in the order that they were made.
#[derive(Default)]
struct Report(indexmap::IndexMap<&'static str, Vec<String>>);

impl Report {
    fn add(&mut self, topic: &'static str, finding: impl ToString) {
        self.0.entry(topic).or_default().push(finding.to_string());
    }
}

pub(super) fn doctor(args: &Args) -> Outcome {
    let mut report = Report::default();
    let outcome = examine(args, &mut report);
    if args.json {
        out::line(
            json!({"ok": outcome.is_ok(), "error": outcome.as_ref().err().map(|error| &error.message), "findings": report.0}),
        );
        return outcome;
    }
    for (topic, findings) in &report.0 {
        for (index, finding) in findings.iter().enumerate() {
            let label = format!(
                "{:<18}",
                if index == 0 {
                    topic.replace('_', " ")
                } else {
                    String::new()
                }
            );
            out::line(format!(
                "{} {}",
                out::styled(BOLD, label),
                text::one_line(finding)
            ));
        }
    }
    outcome
}

fn examine(args: &Args, report: &mut Report) -> Outcome {
    let (config, cwd) = (
        Config::resolve(&args.options, &args.command_line, Use::Chat)?,
        current_folder()?,
    );
    let (places, admission, survey) = (
        &config.sources.places,
        &config.settings.admission,
        config.sources.survey(Some(&cwd))?,
    );
    let (project, ceiling) = (&survey.project, survey.project.ceiling.as_ref());
    for (tier, path) in [
        ("managed", &places.managed_config),
        ("user", &places.user_config),
    ] {
        report.add(
            "config",
            format!(
                "{tier}: {}{}",
                path.display(),
                if path.exists() { "" } else { " (not there)" }
            ),
        );
    }
    report.add(
        "config",
        format!(
            "project: {}",
            survey
                .project_file
                .as_deref()
                .map_or("none".into(), Path::to_string_lossy)
        ),
    );
    report.add("state", places.state.display());
    report.add(
        "rules",
        format!("{}; `acp-gate rules` lists them", project.rules.all().len()),
    );
    let wanted = config.settings.start_mode;
    report.add(
        "start_mode",
        if admission.admit(wanted, None).is_ok() {
            admission.lower(wanted, ceiling)
        } else {
            wanted
        },
    );
    admission
        .ceilings
        .iter()
        .chain(ceiling)
        .for_each(|ceiling| {
            report.add(
                "ceilings",
                format!("{}, set by {}", ceiling.mode, ceiling.source),
            )
        });
    report.add(
        "modes",
        format!(
            "admitted: {}",
            admission
                .admitted(ceiling)
                .iter()
                .map(|mode| mode.id())
                .collect::<Vec<_>>()
                .join(", ")
        ),
    );
    Mode::ALL
        .into_iter()
        .filter_map(|mode| admission.admit(mode, ceiling).err())
        .for_each(|why| report.add("modes", why));
    report.add(
        "trust",
        survey
            .trusted_by
            .as_ref()
            .map_or("not trusted; `acp-gate trust` trusts it".into(), |source| {
                format!("trusted, by {source}")
            }),
    );
    project
        .ignored
        .iter()
        .for_each(|ignored| report.add("trust", format!("ignored: {ignored}")));
    report.add("checker", &config.checker);
    report.add(
        "subagent_reviewer",
        match config.settings.subagent_reviewer(config.agent.profile) {
            "on" => "on: in auto, the checker reviews what subagents do",
            "inert" => "inert: there is a checker, but no subagent's action can reach it",
            _ => "off: a person reviews whatever the table leaves open",
        },
    );
    KNOWN
        .iter()
        .for_each(|profile| report.add("agents", installed(profile)));
    project
        .warnings
        .iter()
        .for_each(|warning| report.add("warnings", warning));
    config.check()?;
    if config.agent.command.is_empty() {
        Ok(DONE)
    } else {
        block_on(try_agent(&config, &cwd, report))
    }
}

fn installed(profile: &Profile) -> String {
    let Ok(program) = which::which(profile.command[0]) else {
        return format!(
            "{}: not found; {}",
            profile.name,
            profile.install_hint().unwrap_or_default()
        );
    };
    // Its package says which version it is, without the seconds that starting it takes.
    let version_in = |manifest: PathBuf| {
        let manifest: Value = serde_json::from_str(&read_text(&manifest).ok()??).ok()?;
        manifest["version"]
            .as_str()
            .filter(|_| manifest["name"] == profile.package)
            .map(str::to_owned)
    };
    let version = program.canonicalize().ok().and_then(|real| {
        real.ancestors()
            .find_map(|above| version_in(above.join("package.json")))
    });
    format!(
        "{}: {}, {}",
        profile.name,
        program.display(),
        tested(version.as_deref(), profile)
    )
}

fn tested(version: Option<&str>, profile: &Profile) -> String {
    match version {
        Some(version) if version == profile.tested_version => format!("version {version}, tested"),
        Some(version) => format!(
            "version {version}, not tested ({} was)",
            profile.tested_version
        ),
        None => format!("version unknown ({} was tested)", profile.tested_version),
    }
}

async fn try_agent(config: &Config, cwd: &Path, report: &mut Report) -> Outcome {
    let started = live::start(config, None, |_| {}).map_err(|error| error.message)?;
    let (client, _inbox, link) = Client::through(started).await.map_err(Error::failed)?;
    let profile = config.agent.profile;
    let attempt = async {
        let greeting = json!(client.initialize().await?);
        client.new_session(cwd).await.map(|_| greeting)
    };
    let greeting = tokio::time::timeout(AGENT_PATIENCE, attempt)
        .await
        .unwrap_or(Err("the agent did not answer in 60 s".into()));
    let ending = link.close().await;
    if let Some(Ending::Refused(why)) = ending {
        return Err(why.into());
    }
    let greeting = greeting.map_err(Error::failed)?;
    report.add(
        "started",
        match profile.is_generic() {
            true => {
                "generic: it opened a session. It has no recipe, so the gate decides only what it asks about"
                    .into()
            }
            false => format!(
                "{}, {}: it opened a session, and every check of its recipe passed",
                profile.name,
                tested((profile.identify)(&greeting), profile)
            ),
        },
    );
    Ok(DONE)
}
