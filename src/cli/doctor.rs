//! `doctor`: what the gate would do here, and whether it would start at all.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::outcome::{DONE, Error, Outcome, block_on, current_folder};
use super::report::Report;
use super::{examples, live, manifest, out};
use crate::acp::handshake;
use crate::bridge::{Chatter, Ending};
use crate::client::{self, Client};
use crate::config::{Config, Options, Use};
use crate::core::{Settings, SubagentReview};
use crate::disk::{read_text, real};
use crate::flavor::{self, Flavor};
use crate::policy::{Ceiling, Mode};
use crate::{launch, shell};

#[derive(clap::Args)]
pub(super) struct DoctorArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Show all that the agent prints, and not just its end after a failure
    #[arg(short, long)]
    verbose: bool,

    /// Check this manifest and run its examples, and nothing else
    #[arg(long, value_name = "FILE", conflicts_with_all = ["agent", "command_line"])]
    manifest: Option<PathBuf>,

    /// With `--manifest`: show how it reads each call in this recording
    #[arg(requires = "manifest")]
    recording: Option<PathBuf>,

    /// An agent to start and check, like `--agent`
    #[arg(last = true, value_name = "AGENT")]
    command_line: Vec<String>,

    #[command(flatten)]
    options: Options,
}

pub(super) fn doctor(args: &DoctorArgs) -> Outcome {
    let mut report = Report::default();
    let outcome = match &args.manifest {
        Some(file) => manifest::examine(file, args.recording.as_deref(), &mut report),
        None => examine(args, &mut report),
    };
    if args.json {
        out::line(json!({
            "ok": outcome.is_ok(),
            "error": outcome.as_ref().err().map(|error| &error.message),
            "findings": report,
        }));
        return outcome;
    }
    report.print();
    outcome
}

fn examine(args: &DoctorArgs, report: &mut Report) -> Outcome {
    let config = Config::resolve(&args.options, &args.command_line, Use::Chat)?;
    let cwd = current_folder()?;
    let survey = config.sources.survey(Some(&cwd))?;
    let project = &survey.project;
    let places = &config.sources.places;
    for (tier, path) in [
        ("managed", &places.managed_config),
        ("user", &places.user_config),
    ] {
        let absence = if path.exists() { "" } else { " (not there)" };
        report.add("config", format!("{tier}: {}{absence}", path.display()));
    }
    for file in &survey.project_files {
        report.add("config", format!("project: {}", file.display()));
    }
    if survey.project_files.is_empty() {
        report.add("config", "project: none");
    }
    let absence = match &config.manifests.forbidden_by {
        Some(place) => format!(" (forbidden by {place})"),
        None if config.manifests.folder.exists() => String::new(),
        None => " (not there)".into(),
    };
    report.add(
        "config",
        format!("manifests: {}{absence}", config.manifests.folder.display()),
    );
    report.add("state", places.state.display());
    report.add("audit_log", config.oversight.log.current.display());
    for command in &config.oversight.notifiers {
        let absence = if which::which(&command[0]).is_ok() {
            ""
        } else {
            " (not found; give the program and each argument as an item of its own)"
        };
        report.add("notify", format!("{}{absence}", shell::quote(command)));
    }
    report.add(
        "rules",
        format!("{}; `acp-gate rules` lists them", project.rules.all().len()),
    );
    if let Some(place) = &project.managed_rules_only {
        report.add(
            "rules",
            format!("only the managed file can allow, by {place}"),
        );
    }
    report_modes(&config.settings, project.ceiling.as_ref(), report);
    match &survey.trusted_by {
        Some(source) => report.add("trust", format!("trusted, by {source}")),
        None => report.add("trust", "not trusted; `acp-gate trust` trusts it"),
    }
    for ignored in &project.ignored {
        report.add("trust", format!("ignored: {ignored}"));
    }
    report.add("checker", &config.checker);
    let tried = launch::try_sandbox(&config.agent, places, &config.settings);
    report.add(
        "sandbox",
        match (config.settings.sandbox.is_off(), tried) {
            (false, Ok(())) => "on: a trial command stayed inside it".into(),
            (true, Ok(())) => "off; `--sandbox` would work here".into(),
            (false, Err(why)) => format!("not available, so the gate asks as without it: {why}"),
            (true, Err(why)) => format!("off, and not available: {why}"),
        },
    );
    let subagents = match config.settings.subagent_review(&config.agent.flavor) {
        SubagentReview::On => "on: in auto, the checker reviews what subagents do",
        SubagentReview::Inert => "inert: there is a checker, but no subagent's action can reach it",
        SubagentReview::Off => "off: a person reviews whatever the table leaves open",
    };
    report.add("subagent_reviewer", subagents);
    let built_in = flavor::built_in()
        .iter()
        .filter(|it| !config.manifests.replaces(it));
    for flavor in built_in.chain(&config.manifests.all()?) {
        report.add("agents", installed(flavor));
    }
    for warning in &project.warnings {
        report.add("warnings", warning);
    }
    for door in &project.open_doors {
        report.add("ungated", door);
    }
    let wrong_examples = examples::check(&config, &cwd, report)?;
    config.check()?;
    let is_tight = project.open_doors.is_empty();
    if !config.agent.command.is_empty() {
        let chatter = Chatter::new(args.verbose);
        block_on(try_agent(&config, &cwd, chatter.clone(), is_tight, report))
            .inspect_err(|error| live::show_withheld(&chatter, Some(error)))?;
    }
    if wrong_examples > 0 {
        Err(Error::failed(
            "the policy does not do what its examples say; they are listed under `examples`",
        ))
    } else if is_tight {
        Ok(DONE)
    } else {
        Err(Error::failed(
            "some of the agent's actions will not reach the gate; ask whoever keeps the files under \
             `ungated` to remove those rules",
        ))
    }
}

fn report_modes(settings: &Settings, ceiling: Option<&Ceiling>, report: &mut Report) {
    let admission = &settings.admission;
    match admission.admit(settings.start_mode, None) {
        Ok(mode) => report.add("start_mode", admission.lower(mode, ceiling)),
        Err(_) => report.add("start_mode", settings.start_mode),
    }
    for Ceiling { mode, source } in admission.ceilings.iter().chain(ceiling) {
        report.add("ceilings", format!("{mode}, set by {source}"));
    }
    let admitted: Vec<&str> = admission
        .admitted(ceiling)
        .into_iter()
        .map(Mode::id)
        .collect();
    report.add("modes", format!("admitted: {}", admitted.join(", ")));
    for mode in Mode::ALL {
        if let Err(why) = admission.admit(mode, ceiling) {
            report.add("modes", why);
        }
    }
}

fn installed(flavor: &Flavor) -> String {
    let name = &flavor.name;
    let Ok(program) = which::which(&flavor.manifest.command[0]) else {
        let hint = flavor.install_hint().map(|hint| format!("; {hint}"));
        return format!("{name}: not found{}", hint.unwrap_or_default());
    };
    // An npm package says which version it is, without the seconds that starting it takes.
    let version_in = |folder: &Path| {
        let text = read_text(&folder.join("package.json")).ok()??;
        let package: Value = serde_json::from_str(&text).ok()?;
        let version = package["version"].as_str()?;
        (package["name"] == flavor.package()?).then(|| version.to_owned())
    };
    let version = real(&program).ancestors().find_map(version_in);
    format!("{name}: {}, {}", program.display(), tested(version, flavor))
}

fn tested(version: Option<String>, flavor: &Flavor) -> String {
    match (version, &flavor.manifest.tested) {
        (Some(version), Some(tested)) if version == *tested => format!("version {version}, tested"),
        (Some(version), Some(tested)) => format!("version {version}, not tested ({tested} was)"),
        (Some(version), None) => format!("version {version}"),
        (None, Some(tested)) => format!("version unknown ({tested} was tested)"),
        (None, None) => "version unknown".into(),
    }
}

async fn try_agent(
    config: &Config,
    cwd: &Path,
    chatter: Chatter,
    is_tight: bool,
    report: &mut Report,
) -> Outcome {
    let started = live::start(config, None, chatter, |_| {}).map_err(|error| error.message)?;
    let (client, _inbox, link) = Client::through(started).await.map_err(Error::failed)?;
    let attempt = async {
        let greeting = json!(client.initialize().await?);
        client.new_session(cwd).await.map(|_| greeting)
    };
    let greeting = client::in_time(attempt).await;
    if let Some(Ending::Refused(why)) = link.close().await {
        return Err(why.into());
    }
    let greeting = greeting.map_err(Error::failed)?;
    let flavor = &config.agent.flavor;
    let finding = if flavor.is_generic() {
        "generic: it opened a session. It has no manifest, so its labels are not proved: the gate \
         decides only what it asks about"
            .into()
    } else {
        let version = tested(handshake::version(&greeting, &flavor.manifest), flavor);
        let verdict = if is_tight {
            "and every check of its recipe passed"
        } else {
            "but its own rules outrank the gate"
        };
        format!("{}, {version}: it opened a session, {verdict}", flavor.name)
    };
    report.add("started", finding);
    Ok(DONE)
}
