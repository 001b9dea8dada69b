//! The commands, and their help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{doctor, explain, log, replay, rules, run, setup, trust};
use crate::config::Options;

/// One permission dial, plan < default < accept-edits < auto < yolo, between an ACP editor and any coding agent.
#[derive(Parser)]
#[command(
    name = "acp-gate",
    version,
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true,
    override_usage = "acp-gate [OPTIONS] -- AGENT [ARG]...\n       acp-gate [OPTIONS] --agent NAME\n       acp-gate COMMAND ...",
    after_help = "Examples:
  acp-gate demo                                       see what it is for, with no account
  acp-gate setup zed --agent claude                   print an editor's configuration
  acp-gate --permission-mode auto -- grok agent stdio what an editor runs
  acp-gate explain 'Bash(git log && rm -rf x)'        what would be decided, and why

Exit status: 0 done, 1 failed, 2 bad usage or config, 3 `run` needed a person."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,

    #[command(flatten)]
    pub(super) live: Live,
}

/// What starts a real agent.
#[derive(Args)]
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

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show a silent denial without the gate, then the question with it
    Demo,

    /// Print the configuration for an editor
    #[command(after_help = "Example:\n  acp-gate setup zed --agent claude")]
    Setup(setup::Args),

    /// Check the config, modes, trust, checker and agents; exits 2 where the gate would not start
    #[command(
        after_help = "Examples:\n  acp-gate doctor\n  acp-gate doctor --agent grok --permission-mode auto"
    )]
    Doctor(doctor::Args),

    /// Say what would be decided for an action, and why
    #[command(after_help = "Examples:
  acp-gate explain --deny 'Bash(git push *)' 'Bash(cd src && git push)'
  acp-gate explain --permission-mode accept-edits 'Edit(.git/config)'
  acp-gate explain --checker agent:claude --check --prompt 'fix the tests' 'Bash(npm test)'")]
    Explain(explain::Args),

    /// Carry out a task file with no editor
    #[command(
        after_help = "Example:\n  acp-gate run TASK.md --permission-mode accept-edits --agent claude"
    )]
    Run(run::Args),

    /// Trust a workspace, so that its rules, instructions, hooks and MCP servers are adopted
    #[command(after_help = "Examples:\n  acp-gate trust\n  acp-gate trust --remove ~/src/other")]
    Trust(trust::Args),

    /// List the rules with their sources, remove a stored one, or import Claude Code's
    #[command(after_help = "Examples:
  acp-gate rules
  acp-gate rules --remove 'Bash(cargo test *)'
  acp-gate rules --import ~/.claude/settings.json")]
    Rules(rules::Args),

    /// Show recent decisions
    #[command(after_help = "Example:\n  acp-gate log --verdict deny --since 2h")]
    Log(log::Args),

    /// Run transcripts through the gate again, or try another policy on them
    #[command(after_help = "Examples:
  acp-gate replay
  acp-gate replay session.ndjson
  acp-gate replay --what-if --allow 'Bash(cargo *)' recordings/")]
    Replay(replay::Args),

    /// Be a recorded agent on standard input and output
    #[command(
        after_help = "Example:\n  acp-gate --permission-mode auto --flavor grok -- acp-gate play session.ndjson"
    )]
    Play(replay::PlayArgs),

    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },

    /// Ends an agent whose gate was killed.
    #[command(hide = true)]
    Sweep {
        group: i32,
        mark: String,
        folder: PathBuf,
    },
}
