//! The command line: the only place that builds the parts and prints errors.

mod args;
mod demo;
mod doctor;
mod explain;
mod live;
mod log;
mod out;
mod person;
mod replay;
mod rules;
mod run;
mod serve;
mod setup;
mod trust;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use crate::acp::handshake::LOGIN_VARIABLE;
use crate::flavor::RELAY_VARIABLE;
use crate::platform::{self, stderr, variable};
use crate::{launch, relay};
use args::{Cli, Command};

const DONE: u8 = 0;
const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const NEEDS_PERSON: u8 = 3;

/// Why a command ended early. Plain text converts to bad usage or config.
struct Error {
    status: u8,
    message: String,
}

/// An exit status, or an error that is yet to be printed.
type Outcome = Result<u8, Error>;

impl Error {
    fn failed(message: impl ToString) -> Self {
        Self {
            status: FAILED,
            message: message.to_string(),
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self {
            status: BAD_USAGE,
            message,
        }
    }
}

impl From<launch::Failure> for Error {
    fn from(failure: launch::Failure) -> Self {
        match failure {
            launch::Failure::Setting(why) => why.into(),
            launch::Failure::Agent(why) => Self::failed(why),
        }
    }
}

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
        Command::Demo => demo::demo(),
        Command::Doctor(args) => doctor::doctor(&args),
        Command::Explain(args) => explain::explain(&args),
        Command::Log(args) => log::log(&args),
        Command::Play(args) => replay::play(&args),
        Command::Replay(args) => replay::replay(&args),
        Command::Rules(args) => rules::rules(&args),
        Command::Run(args) => run::run(&args),
        Command::Setup(args) => setup::setup(&args),
        Command::Trust(args) => trust::trust(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "acp-gate", &mut script);
            out::line(String::from_utf8_lossy(&script).trim_end());
            Ok(DONE)
        }
        Command::Sweep {
            group,
            mark,
            folder,
        } => {
            platform::sweep(group, mark, folder);
            Ok(DONE)
        }
    }
}

fn current_folder() -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|error| format!("cannot tell the current folder: {error}"))
}

fn block_on(task: impl Future<Output = Outcome>) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::failed)?;
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, task);
    // A read of a terminal or a file cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    outcome
}
