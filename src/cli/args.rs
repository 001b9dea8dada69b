//! The commands, and their help.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::live::Live;
use super::{doctor, explain, log, replay, rules, run, setup, trust};

/// One permission dial, plan < default < accept-edits < auto < yolo, between an ACP editor and any
/// coding agent.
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
    pub(super) command: Option<CliCommand>,

    #[command(flatten)]
    pub(super) live: Live,
}

#[derive(Subcommand)]
pub(super) enum CliCommand {
    /// Show a silent denial without the gate, then the question with it
    Demo,

    /// Print the configuration for an editor
    #[command(after_help = "Example:\n  acp-gate setup zed --agent claude")]
    Setup(setup::SetupArgs),

    /// Check the config and its examples, modes, trust, checker and agents; exits 2 where the gate would not start
    #[command(
        after_help = "Examples:\n  acp-gate doctor\n  acp-gate doctor --agent grok --permission-mode auto"
    )]
    Doctor(doctor::DoctorArgs),

    /// Say what would be decided for an action, and why
    #[command(after_help = "Examples:
  acp-gate explain --deny 'Bash(git push *)' 'Bash(cd src && git push)'
  acp-gate explain --permission-mode accept-edits --expect ask 'Edit(.git/config)'
  acp-gate explain --checker agent:claude --check --prompt 'fix the tests' 'Bash(npm test)'")]
    Explain(explain::ExplainArgs),

    /// Carry out a task with no editor
    #[command(after_help = "Examples:
  acp-gate run TASK.md --permission-mode accept-edits --agent claude
  acp-gate run --prompt 'Why does the build fail?' --model haiku --agent claude")]
    Run(run::RunArgs),

    /// Trust a workspace, so that its rules, instructions, hooks and MCP servers are adopted
    #[command(after_help = "Examples:\n  acp-gate trust\n  acp-gate trust --remove ~/src/other")]
    Trust(trust::TrustArgs),

    /// List the rules with their sources, add or remove one, or import an agent's
    #[command(after_help = "Examples:
  acp-gate rules
  acp-gate rules --remove 'Bash(cargo test *)'
  acp-gate rules --import ~/.codex/rules/default.rules --dry-run
  acp-gate rules --import .claude/settings.json --project")]
    Rules(rules::RulesArgs),

    /// Show recent decisions
    #[command(
        after_help = "Examples:\n  acp-gate log --verdict deny --since 2h\n  acp-gate log --summary --since 7days"
    )]
    Log(log::LogArgs),

    /// Run transcripts through the gate again, or try another policy on them
    #[command(after_help = "Examples:
  acp-gate replay
  acp-gate replay session.ndjson
  acp-gate replay --what-if --allow 'Bash(cargo *)' recordings/")]
    Replay(replay::ReplayArgs),

    /// Be a recorded agent on standard input and output
    #[command(
        after_help = "Example:\n  acp-gate --permission-mode auto --flavor grok -- acp-gate play session.ndjson"
    )]
    Play(replay::PlayArgs),

    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },

    /// Puts a tool call on standard input to the gate, as an agent's hook.
    #[command(hide = true)]
    Hook { folder: PathBuf, seconds: u64 },

    /// Stands in for an agent's shell.
    #[command(hide = true)]
    Shim {
        folder: PathBuf,
        call: String,
        line: String,
    },

    #[command(flatten)]
    Sandbox(crate::sandbox::Helper),
}
