//! `setup`: an editor's configuration, ready to paste.

use std::path::{Path, PathBuf};

use indoc::formatdoc;
use serde_json::{Value, json};

use super::lasting;
use super::out::{self, BOLD};
use super::outcome::{DONE, Error, Outcome};
use crate::config::{Config, Options, Use};
use crate::launch;
use crate::shell::quote;

const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// So that nobody is asked again what they have answered in the agent.
const ADOPT: &str = "--adopt-rules";

/// avante starts an agent with PATH alone. These say where the gate's and the agents' config, state
/// and logins lie.
const AVANTE_VARIABLES: [&str; 5] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
];

/// `/gate`, as an entry in avante's own list of slash commands.
const AVANTE_COMMAND: &str =
    r#"{ name = "gate", description = "Permission mode and trust", details = "/gate help" }"#;

#[derive(clap::Args)]
pub(super) struct SetupArgs {
    editor: KnownEditor,

    /// A built-in agent, such as claude or copilot (`doctor` lists them), or one of your own
    #[arg(long, value_name = "NAME")]
    agent: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum KnownEditor {
    Zed,
    Jetbrains,
    Codecompanion,
    Avante,
    #[value(alias = "emacs")]
    AgentShell,
    Acpx,
    #[value(alias = "t3-code")]
    T3,
    Toad,
}

/// What the editor is to run.
struct AgentServer {
    name: String,
    program: String,
    arguments: Vec<String>,
    path: String,
}

/// The snippet alone goes to standard output, so that it can be piped.
pub(super) fn setup(args: &SetupArgs) -> Outcome {
    let config = Config::resolve(
        &Options {
            agent: Some(args.agent.clone()),
            ..Options::default()
        },
        &[],
        Use::Chat,
    )?;
    let flavor = &config.agent.flavor;
    let agent = &args.agent;
    let command = config.agent.command.first().ok_or(format!(
        "the `command` in `[agents.{agent}]` is empty; name the agent's program there, or take the key out"
    ))?;
    let found = which::which(command).ok();
    // Editors started from a desktop do not have the shell's PATH. The agent's own commands need it
    // too.
    let first = [found.clone(), which::which("node").ok()]
        .into_iter()
        .flatten()
        .filter_map(|program| program.parent().map(Path::to_owned));
    let folders = lasting::path_folders()
        .chain(first)
        .chain(SYSTEM_FOLDERS.map(PathBuf::from))
        .filter(|folder| folder.is_absolute() && folder.is_dir());
    let path =
        std::env::join_paths(folders.collect::<indexmap::IndexSet<_>>()).map_err(Error::failed)?;
    let program = lasting::program(&config.sources.places).map_err(Error::failed)?;
    let sandbox = launch::try_sandbox(&config.agent, &config.sources.places, &config.settings);
    let arguments = ["--agent", agent, ADOPT]
        .into_iter()
        .chain(sandbox.is_ok().then_some("--sandbox"));
    let entry = AgentServer {
        name: format!("{agent}-gated"),
        program: program.to_string_lossy().into_owned(),
        arguments: arguments.map(str::to_owned).collect(),
        path: path.to_string_lossy().into_owned(),
    };

    let (place, snippet, caveat) = entry.for_editor(args.editor);
    out::note(format!("{place}\n"));
    out::line(snippet);
    out::note(format!("\n{} {caveat}", out::styled(BOLD, "Mind:")));
    if found.is_none() {
        let hint = flavor
            .install_hint()
            .map(|hint| format!(" Install it with `{hint}`, then run this again."))
            .unwrap_or_default();
        out::note(format!(
            "{} `{}` is not on the PATH.{hint}",
            out::styled(BOLD, "Missing:"),
            command
        ));
    }
    let checker = if flavor.has_classifier() {
        String::new()
    } else if flavor.is_generic() {
        r#", "--checker", "openai:MODEL""#.into()
    } else {
        format!(r#", "--checker", "agent:{agent}""#)
    };
    out::note(format!(
        r#"{} add "--ceiling", "auto"{checker} to the arguments, and the picker offers it."#,
        out::styled(BOLD, "For auto:")
    ));
    let finding = match sandbox {
        Ok(()) => {
            "with `--sandbox`, commands run confined to what the mode allows, and fewer ask.".into()
        }
        Err(why) => format!("`--sandbox` is left out, since {why}."),
    };
    out::note(format!("{} {finding}", out::styled(BOLD, "Sandbox:")));
    let settings = config.sources.places.home.join(".claude/settings.json");
    out::note(format!(
        "{} with `{ADOPT}`, the allow rules that you have saved in {agent} count, except in plan. \
         `acp-gate rules --agent {agent} {ADOPT}` lists them.",
        out::styled(BOLD, "Rules:")
    ));
    if settings.exists() {
        out::note(format!(
            "`acp-gate rules --import {}` carries those of Claude Code over to every agent.",
            settings.display()
        ));
    }
    Ok(DONE)
}

impl AgentServer {
    /// Where it goes, what goes there, and what to mind.
    fn for_editor(&self, editor: KnownEditor) -> (&'static str, String, &'static str) {
        let Self {
            name,
            program,
            arguments,
            path,
        } = self;
        let server = json!({"command": program, "args": arguments, "env": {"PATH": path}});
        let pretty = |value: Value| format!("{value:#}");
        // A JSON string is also one in Lua and in Emacs Lisp.
        let quoted = |text: &String| json!(text).to_string();
        let [q_name, q_program, q_path] = [name, program, path].map(quoted);
        let q_arguments: Vec<String> = arguments.iter().map(quoted).collect();
        let start = [
            "/usr/bin/env".into(),
            format!("PATH={path}"),
            program.clone(),
        ];
        let through_env = [&start[..], arguments].concat();
        match editor {
            KnownEditor::Zed => {
                let mut server = server;
                server["type"] = "custom".into();
                let caveat = "Zed may save each pick as the default for later sessions, yolo \
                    too. `default_mode` has no effect; use \
                    `\"default_config_options\": {\"mode\": \"plan\"}`.";
                (
                    "Add this to Zed's settings.json:",
                    pretty(json!({"agent_servers": {name: server}})),
                    caveat,
                )
            }
            KnownEditor::Jetbrains => (
                "Add this to ~/.jetbrains/acp.json:",
                pretty(json!({"agent_servers": {name: server}})),
                "JetBrains hides start-up errors. If the agent does not appear, run `acp-gate \
                 doctor` with the same arguments.",
            ),
            KnownEditor::Codecompanion => (
                "Add this to CodeCompanion's setup:",
                formatdoc! {r#"
                    adapters = {{
                      acp = {{
                        [{q_name}] = function()
                          return require("codecompanion.adapters").extend("opencode", {{
                            name = {q_name},
                            formatted_name = {q_name},
                            commands = {{ default = {{ {words} }} }},
                          }})
                        end,
                      }},
                    }},"#,
                    words = through_env.iter().map(quoted).collect::<Vec<_>>().join(", "),
                },
                "CodeCompanion shows its own labels for the options. What \"always\" stands for \
                 is in the request's text.",
            ),
            KnownEditor::Avante => (
                "Add this to avante's setup:",
                formatdoc! {r#"
                    provider = {q_name},
                    behaviour = {{ auto_approve_tool_permissions = false }},
                    slash_commands = {{ {AVANTE_COMMAND} }},
                    acp_providers = {{
                      [{q_name}] = {{
                        command = {q_program},
                        args = {{ "--no-always", {arguments} }},
                        env = {{
                          PATH = {q_path},
                    {variables}    }},
                      }},
                    }},"#,
                    arguments = q_arguments.join(", "),
                    variables = AVANTE_VARIABLES
                        .map(|name| format!("      {name} = os.getenv(\"{name}\"),\n"))
                        .concat(),
                },
                "By default avante approves every request by itself. Keep \
                 `auto_approve_tool_permissions = false`, or only deny rules hold. Keep \
                 `--no-always` too: after one \"always\", avante approves all later requests \
                 unseen.\navante passes on no other variables. If the agent or the checker takes \
                 its key from one, add it to `env`, as in \
                 `ANTHROPIC_API_KEY = os.getenv(\"ANTHROPIC_API_KEY\")`.",
            ),
            KnownEditor::AgentShell => (
                "Add this to your Emacs init file:",
                formatdoc! {r#"
                    (add-to-list 'agent-shell-agent-configs
                      (agent-shell-make-agent-config
                        :identifier (intern {q_name})
                        :mode-line-name {q_name} :buffer-name {q_name}
                        :shell-prompt "> " :shell-prompt-regexp "> "
                        :client-maker
                        (lambda (buffer)
                          (acp-make-client :command {q_program}
                                           :command-params '({arguments})
                                           :environment-variables (list (concat "PATH=" {q_path}))
                                           :context-buffer buffer))))"#,
                    arguments = q_arguments.join(" "),
                },
                "agent-shell shows all of standard error in the chat, so leave RUST_LOG unset.",
            ),
            KnownEditor::Acpx => (
                "Add this to ~/.acpx/config.json:",
                pretty(json!({
                    "agents": {name: {"command": through_env[0], "args": through_env[1..]}},
                })),
                "With `--approve-all`, acpx approves every request by itself, and without a \
                 terminal it denies them. Only deny rules and plan always hold.",
            ),
            KnownEditor::T3 => (
                "In Settings > Providers > Add provider > Show more > Local ACP command, enter:",
                formatdoc! {"
                    Executable:  {program}
                    Arguments:   {arguments}
                    Environment: PATH={path}",
                    arguments = arguments.join("\n             "),
                },
                "T3 Code's own thread mode answers first, and all but Supervised approve by \
                 themselves. Keep the thread on Supervised.",
            ),
            KnownEditor::Toad => (
                "Run:",
                quote(&["toad", "acp", &quote(&through_env)]),
                "Toad shows standard error only after a failure, and cuts off frames above 10 MiB.",
            ),
        }
    }
}
