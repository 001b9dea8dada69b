//! The main job: the bridge, on standard input and output.

use std::ffi::OsString;
use std::io::{BufRead, IsTerminal, Read};
use std::process::Command;
use std::sync::mpsc;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use super::args::Cli;
use super::live::Live;
use super::outcome::{BAD_USAGE, DONE, Error, Outcome, block_on};
use super::{live, out};
use crate::acp::handshake::LOGIN_VARIABLE;
use crate::bridge::{self, Chatter, Ending, FIRST_REQUEST};
use crate::config::{Config, Use};
use crate::platform;
use crate::text;
use crate::wire::{self, Fault, Frame, MAX_FRAME_BYTES};

pub(super) fn serve(args: &Live) -> Outcome {
    block_on(async {
        let config =
            Config::resolve(&args.options, &args.command_line, Use::Chat).map_err(Error::from);
        let started = match config.and_then(|config| {
            live::start(&config, args.record.as_deref(), Chatter::new(true), |_| {})
        }) {
            Ok(live) => live,
            Err(Error { status, message }) => {
                out::warn(&message);
                tell_editor(&message);
                return Ok(status);
            }
        };
        let leave = platform::signals().map_err(Error::failed)?;
        let (editor, _restore) = platform::standard_pipes().map_err(Error::failed)?;
        let ending = bridge::run(started.pump, editor, started.process, leave).await;
        match ending {
            Ending::EditorLeft => Ok(DONE),
            // Its last words have been on standard error already.
            Ending::AgentDied(cause) => Err(Error::failed(
                cause.split(". Its last words").next().unwrap_or_default(),
            )),
            Ending::Refused(why) => Err(why.into()),
        }
    })
}

/// Editors show a failed `initialize`, but few show standard error.
fn tell_editor(message: &str) {
    if std::io::stdin().is_terminal() {
        return;
    }
    let (found, first) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin()
            .lock()
            .take(MAX_FRAME_BYTES as u64)
            .lines()
            .map_while(Result::ok);
        found.send(
            lines
                .into_iter()
                .find_map(|line| Frame::parse(&line)?.ok()?.id),
        )
    });
    if let Ok(Some(id)) = first.recv_timeout(FIRST_REQUEST) {
        out::line(wire::failure(Some(&id), Fault::Broken, message));
    }
}

/// Prints help, or what is wrong with the arguments.
pub(super) fn bad_arguments(error: &clap::Error, words: &[OsString]) -> u8 {
    let _ = error.print();
    if !error.use_stderr() {
        return DONE;
    }
    let names: Vec<String> = Cli::command()
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(|command| command.get_name().into())
        .collect();
    let stray = error
        .get(ContextKind::InvalidArg)
        .map(ToString::to_string)
        .filter(|word| !word.starts_with('-') && error.kind() == ErrorKind::UnknownArgument);
    let starts_with_command = words
        .get(1)
        .is_some_and(|first| names.iter().any(|name| first == name.as_str()));
    if let Some(word) = stray
        && !starts_with_command
    {
        out::warn(
            &match text::suggestion(&word, names.iter().map(String::as_str)) {
                _ if names.contains(&word) => format!("put `{word}` first, ahead of the options"),
                hint => format!("an agent's command goes after `--`{hint}"),
            },
        );
    }
    let is_bridge = words.get(1).is_some_and(|first| {
        Cli::command().find_subcommand(first).is_none() && first.to_string_lossy().starts_with('-')
    });
    if is_bridge {
        tell_editor(
            error
                .to_string()
                .trim_start_matches("error: ")
                .split("\n\nUsage")
                .next()
                .unwrap_or_default(),
        );
    }
    BAD_USAGE
}

/// An editor has rerun the gate's command with the agent's login arguments added.
pub(super) fn log_in(words: &[OsString]) -> Outcome {
    let own = |length: usize| {
        Cli::try_parse_from(&words[..length])
            .ok()
            .filter(|cli| cli.command.is_none())
            .map(|cli| (cli.live, length))
    };
    let (live, length) = (2..=words.len())
        .rev()
        .find_map(own)
        .ok_or(format!("{LOGIN_VARIABLE} is set, but no agent is named"))?;
    let agent = Config::resolve(&live.options, &live.command_line, Use::Chat)?.agent;
    let (program, arguments) = agent
        .command
        .split_first()
        .ok_or(format!("{LOGIN_VARIABLE} is set, but no agent is named"))?;
    let mut command = Command::new(platform::find_program(program));
    command
        .args(arguments)
        .args(&words[length..])
        .envs(&agent.env)
        .env_remove(LOGIN_VARIABLE);
    platform::become_program(&mut command).map_err(|error| {
        Error::failed(format!(
            "cannot start the agent {}: {error}",
            text::code(program)
        ))
    })
}
