//! Stands in for an agent's shell, so that each command runs within its own boundary.
//!
//! bash and zsh read a start-up file that a variable names. Ours hands the line to the shim, which
//! runs it only if a [`Clearance`] waits for its call, and uses that up.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::platform::{self, stderr};
use crate::shell::quote;

/// A shell's status for a command that it cannot run.
pub(crate) const CANNOT_RUN: u8 = 126;

/// The call with which the hook is tried, and how the shim answers that.
const CANARY: (&str, u8) = ("acp-gate-canary", 77);

const NO_INPUT: &str = "acp-gate: this command gets no input, since what is typed would not be \
    judged. If it waits for an answer, stop it and pass that as an option or through a pipe.\n";

/// The hook in a launch's folder.
pub(crate) struct ShellHook {
    folder: PathBuf,
    /// In which the agent tells a command the id of its call.
    call_variable: &'static str,
}

/// How one command is to run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Clearance {
    /// A shell with its options, ready for the line.
    pub(crate) shell: Vec<String>,
    /// A script for the shell to read first.
    pub(crate) functions: Option<PathBuf>,
    /// Changes to the environment. The folders in `PATH` are kept, behind the new ones.
    pub(crate) env: BTreeMap<String, Option<String>>,
    /// The gate's own sandbox, as the words ahead of all others.
    pub(crate) through: Vec<String>,
    pub(crate) sandbox: Option<Enclosure>,
    /// The model may type into it.
    pub(crate) takes_input: bool,
}

/// A program that confines the command which follows its arguments.
#[derive(Serialize, Deserialize)]
pub(crate) struct Enclosure {
    pub(crate) program: Vec<String>,
    /// If the shim's parent has this name it is the same program, and quicker to start.
    pub(crate) parents_name: String,
    pub(crate) arguments: Vec<String>,
    /// For the model, if the command fails.
    pub(crate) hint: Option<String>,
}

impl ShellHook {
    /// With `bypass_variable` set, the agent has confined the shell by itself.
    pub(crate) fn install(
        launch_folder: &Path,
        call_variable: &'static str,
        bypass_variable: &str,
    ) -> io::Result<Self> {
        let folder = launch_folder.join("shell");
        let words = [
            std::env::current_exe()?,
            "shim".into(),
            "--".into(),
            folder.clone(),
        ];
        let shim = quote(&words.each_ref().map(|word| word.to_string_lossy()));
        for (file, line) in [
            ("bash", "BASH_EXECUTION_STRING"),
            (".zshenv", "ZSH_EXECUTION_STRING"),
        ] {
            let script = format!(
                "if [ -z \"${{{bypass_variable}-}}\" ]; then\n  \
                 exec {shim} \"${{{call_variable}-}}\" \"${line}\"\n  exit {CANNOT_RUN}\nfi\n"
            );
            platform::write_private(&folder.join(file), &script)?;
        }
        Ok(Self {
            folder,
            call_variable,
        })
    }

    /// What a shell needs in its environment to read the hook.
    pub(crate) fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("BASH_ENV", self.folder.join("bash").display().to_string()),
            ("ZDOTDIR", self.folder.display().to_string()),
            // At level 1 under ssh, bash reads `.bashrc` instead.
            ("SHLVL", "2".into()),
        ]
    }

    /// Whether `shell` really hands its line to the shim.
    pub(crate) fn catches(&self, shell: &str) -> bool {
        let mut command = Command::new(shell);
        command
            .args(["-c", "exit 0"])
            .env_clear()
            .envs(self.variables())
            .env(self.call_variable, CANARY.0)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
            .status()
            .is_ok_and(|status| status.code() == Some(CANARY.1.into()))
    }

    pub(crate) fn clear(&self, call: &str, clearance: &Clearance) -> io::Result<()> {
        platform::write_private(
            &file_of(&self.folder, call),
            &serde_json::to_string(clearance)?,
        )
    }
}

/// A model may choose the id, so it is never a file's name.
fn file_of(folder: &Path, call: &str) -> PathBuf {
    folder.join(format!("{:x}.json", Sha256::digest(call)))
}

/// Returns the command's exit status.
pub(crate) fn run(folder: &Path, call: &str, line: &str) -> u8 {
    if call == CANARY.0 {
        return CANARY.1;
    }
    take_clearance(&file_of(folder, call))
        .map_err(|error| format!("this command was not cleared by the gate ({error})"))
        .and_then(|clearance| clearance.run(line).map_err(|error| error.to_string()))
        .unwrap_or_else(|why| {
            stderr::write(&format!("acp-gate: not run: {why}\n"));
            CANNOT_RUN
        })
}

fn take_clearance(file: &Path) -> io::Result<Clearance> {
    let text = std::fs::read_to_string(file)?;
    // Of two that have read it, only one can remove it.
    std::fs::remove_file(file)?;
    Ok(serde_json::from_str(&text)?)
}

impl Clearance {
    fn run(self, line: &str) -> io::Result<u8> {
        let mut argv = self.through;
        if let Some(sandbox) = &self.sandbox {
            argv.extend(sandbox.start()?);
        }
        argv.extend(self.shell);
        let mut command = Command::new(&argv[0]);
        let source = self
            .functions
            .map(|file| format!(". {} 2>/dev/null; ", quote(&[file.to_string_lossy()])));
        command
            .args(&argv[1..])
            .arg(source.unwrap_or_default() + line);
        for (name, value) in &self.env {
            match value {
                Some(path) if name == "PATH" => command.env(name, with_own_folders(path)),
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let is_muted = !self.takes_input && io::stdin().is_terminal();
        let hint = self.sandbox.and_then(|sandbox| sandbox.hint);
        if is_muted {
            stderr::write(NO_INPUT);
            command.stdin(Stdio::piped());
        } else if hint.is_none() {
            return platform::become_program(&mut command);
        }
        let mut child = command.spawn()?;
        // Many servers stop at the end of their input, so that stays open.
        let _input = child.stdin.take();
        let status = child.wait()?;
        if let Some(hint) = hint.filter(|_| !status.success()) {
            stderr::write(&format!("acp-gate: {hint}\n"));
        }
        Ok(platform::exit_code(status))
    }
}

/// An agent puts programs of its own on the path, which a profile may have dropped.
fn with_own_folders(path: &str) -> String {
    let own = platform::variable("PATH").unwrap_or_default();
    let folders: IndexSet<&str> = path.split(':').chain(own.split(':')).collect();
    let named: Vec<&str> = folders
        .into_iter()
        .filter(|folder| !folder.is_empty())
        .collect();
    named.join(":")
}

impl Enclosure {
    /// The words ahead of the shell.
    fn start(&self) -> io::Result<Vec<String>> {
        let parent = platform::parent_program().filter(|path| path.ends_with(&self.parents_name));
        let program = parent.map_or(self.program.clone(), |path| {
            vec![path.display().to_string()]
        });
        // The sandbox starts in the workspace's root.
        let here = std::env::current_dir()?.display().to_string();
        let back = ["/bin/sh", "-c", r#"cd "$0" && exec "$@""#, &here].map(str::to_owned);
        Ok([program, self.arguments.clone(), back.into()].concat())
    }
}
