//! The command line: the only place that builds the parts and prints errors.

mod args;
mod demo;
mod doctor;
mod examples;
mod explain;
mod import;
mod judge;
mod lasting;
mod live;
mod log;
mod manifest;
mod out;
mod outcome;
mod person;
mod replay;
mod report;
mod rule_list;
mod rules;
mod run;
mod score;
mod serve;
mod setup;
mod summary;
mod trust;

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::acp::handshake::LOGIN_VARIABLE;
use crate::flavor::{HOOK_REFUSES, RELAY_VARIABLE};
use crate::platform::{self, stderr, variable};
use crate::{hook, relay, sandbox, shim};
use args::{Cli, CliCommand};
use outcome::{DONE, Error, Outcome};

pub(crate) fn run() -> u8 {
    if let Some(filter) = variable("RUST_LOG")
        .and_then(|filter| filter.parse::<tracing_subscriber::filter::Targets>().ok())
    {
        use tracing_subscriber::prelude::*;
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(|| stderr::Writer))
            .with(filter)
            .init();
    }
    let status = dispatch(std::env::args_os().collect()).unwrap_or_else(|error| {
        out::warn(&error.message);
        error.status
    });
    stderr::flush();
    status
}

fn dispatch(words: Vec<OsString>) -> Outcome {
    // Ahead of the parser of arguments, whose memory a keeper would hold for as long as it runs.
    #[cfg(unix)]
    if let [_, first, folder] = &words[..]
        && first == platform::KEEP
    {
        return platform::keep(folder.as_ref())
            .map(|()| DONE)
            .map_err(Error::failed);
    }
    if let Some(description) = variable(RELAY_VARIABLE) {
        return relay::run(&description).map_err(Error::failed);
    }
    if variable(LOGIN_VARIABLE).as_deref() == Some("1") {
        return serve::log_in(&words);
    }
    let cli = match Cli::try_parse_from(&words) {
        Ok(cli) => cli,
        Err(error) => return Ok(serve::bad_arguments(&error, &words)),
    };
    let Some(command) = cli.command else {
        return serve::serve(&cli.live);
    };
    match command {
        CliCommand::Demo => demo::demo(),
        CliCommand::Doctor(args) => doctor::doctor(&args),
        CliCommand::Explain(args) => explain::explain(&args),
        CliCommand::Log(args) => log::log(&args),
        CliCommand::Play(args) => replay::play(&args),
        CliCommand::Replay(args) => replay::replay(&args),
        CliCommand::Rules(args) => rules::rules(&args),
        CliCommand::Run(args) => run::run(&args),
        CliCommand::Setup(args) => setup::setup(&args),
        CliCommand::Trust(args) => trust::trust(&args),
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "acp-gate", &mut script);
            out::line(String::from_utf8_lossy(&script).trim_end());
            Ok(DONE)
        }
        CliCommand::Hook { folder, seconds } => {
            match hook::ask(folder, Duration::from_secs(seconds)) {
                Ok(answer) => {
                    out::line(answer);
                    Ok(DONE)
                }
                Err(why) => Err(Error {
                    message: format!("not run: {why}"),
                    status: HOOK_REFUSES,
                }),
            }
        }
        CliCommand::Shim { folder, call, line } => Ok(shim::run(&folder, &call, &line)),
        CliCommand::Sandbox(helper) => Ok(sandbox::help(&helper).unwrap_or_else(|why| {
            // `stderr::write` needs a thread, which a shim cannot start.
            let _ = writeln!(std::io::stderr(), "acp-gate: {why}");
            shim::CANNOT_RUN
        })),
    }
}
