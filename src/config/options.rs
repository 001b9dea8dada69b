//! The flags that shape policy, which most commands share.

use std::path::PathBuf;

use crate::policy::{Ceiling, List, Mode, Rule};

/// What the gate is started for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Chat,
    /// A task file, which inherits nothing that raises it.
    Run,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Policy")]
pub(crate) struct Options {
    /// The mode that new sessions start in: plan, default, accept-edits, auto or yolo [env:
    /// ACP_GATE_PERMISSION_MODE]
    #[arg(long, value_name = "MODE")]
    pub(crate) permission_mode: Option<Mode>,

    /// The highest mode that a person may pick [default: accept-edits, or the start mode if that is
    /// higher]
    #[arg(long, value_name = "MODE")]
    pub(crate) ceiling: Option<Mode>,

    /// Another spelling of `--permission-mode yolo`
    #[arg(long, conflicts_with = "permission_mode")]
    pub(crate) yolo: bool,

    /// Run what matches without asking, as in 'Bash(cargo test *)'; repeatable
    #[arg(long, value_name = "RULE")]
    pub(crate) allow: Vec<String>,

    /// Ask about what matches, in every mode; repeatable
    #[arg(long, value_name = "RULE")]
    pub(crate) ask: Vec<String>,

    /// Refuse what matches, in every mode; repeatable
    #[arg(long, value_name = "RULE")]
    pub(crate) deny: Vec<String>,

    /// Offer no "always", nor any answer that switches the mode on the side; for editors that
    /// repeat an answer unseen
    #[arg(long)]
    pub(crate) no_always: bool,

    /// Confine commands to what the mode allows, and so ask about fewer; needs Linux and bubblewrap
    #[arg(long)]
    pub(crate) sandbox: bool,

    /// Who reviews actions in auto: native, off, openai:MODEL, anthropic:MODEL or agent:NAME [env:
    /// ACP_GATE_CHECKER]
    #[arg(long, value_name = "SPEC")]
    pub(crate) checker: Option<String>,

    /// The checker's base URL, as in http://localhost:11434/v1
    #[arg(long, value_name = "URL")]
    pub(crate) checker_url: Option<String>,

    /// How long to wait for a verdict [default: 20]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) checker_timeout: Option<f64>,

    /// Trust this run's workspaces: adopt their allow rules, instructions, hooks and MCP servers
    #[arg(long)]
    pub(crate) trust_project: bool,

    /// Count the allow rules that you have saved in the agent as the gate's, except in plan
    #[arg(long)]
    pub(crate) adopt_rules: bool,

    /// A built-in agent (`doctor` lists them), one with a manifest of your
    /// own, or an [agents.NAME] entry
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,

    /// Which agent the command is, or `generic` [default: found from the command]
    #[arg(long, value_name = "NAME")]
    pub(crate) flavor: Option<String>,

    /// The mode of its own that a generic agent is kept in; pick the one that asks most
    #[arg(long, value_name = "ID")]
    pub(crate) native_mode: Option<String>,

    /// A config file to read in place of the user's
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
}

impl Options {
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.permission_mode.or(self.yolo.then_some(Mode::Yolo))
    }

    pub(crate) fn own_ceiling(&self) -> Option<Ceiling> {
        self.ceiling.map(|mode| Ceiling {
            mode,
            source: "`--ceiling`".into(),
        })
    }

    pub(crate) fn rules(&self) -> Result<Vec<Rule>, String> {
        let lists = [
            (List::Deny, &self.deny),
            (List::Ask, &self.ask),
            (List::Allow, &self.allow),
        ];
        let rule = |list: List, text: &str| {
            Rule::new(list, text, &format!("--{list}")).map_err(|why| format!("--{list}: {why}"))
        };
        lists
            .into_iter()
            .flat_map(|(list, texts)| texts.iter().map(move |text| rule(list, text)))
            .collect()
    }
}
