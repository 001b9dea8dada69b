//! Undoes the allow rules in Codex's own files, without touching those.
//!
//! Codex reads rules when a thread opens, and the strictest that matches wins. So each thread opens
//! in a folder of the gate's whose project rules repeat every allow as a prompt, and is then moved
//! to its workspace.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

use super::backend;
use crate::disk::{self, read_text};
use crate::flavor::Relay;
use crate::platform;
use crate::wire::items;

/// Put ahead of a copy, so that no rule needs parsing.
const PRELUDE: &str = r#"def gate_rule(pattern, decision = "allow", **rest):
    prefix_rule(pattern = pattern, decision = "prompt" if decision == "allow" else decision, **rest)
"#;

/// The layers of Codex's config that count for one thread.
pub(super) struct ConfigLayers {
    /// The lowest first.
    pub(super) configs: Vec<Value>,
    rule_files: Vec<PathBuf>,
    /// The `.codex` folders of a trusted workspace, the outermost first.
    project_folders: Vec<PathBuf>,
}

impl ConfigLayers {
    /// From the answer to `config/read`.
    pub(super) fn of(answer: &Value, is_trusted: bool) -> Self {
        let mut layers = Self {
            configs: Vec::new(),
            rule_files: Vec::new(),
            project_folders: Vec::new(),
        };
        for layer in items(&answer["layers"]).iter().rev() {
            let path = |key: &str| layer["name"][key].as_str().map(Path::new);
            let project = path("dotCodexFolder");
            if project.is_some() && !is_trusted {
                continue;
            }
            layers.configs.push(layer["config"].clone());
            layers.project_folders.extend(project.map(Path::to_owned));
            if let Some(folder) = project.or_else(|| path("file")?.parent()) {
                let names = disk::expand(folder, "rules/*.rules").unwrap_or_default();
                layers
                    .rule_files
                    .extend(names.iter().map(|name| folder.join(name)));
            }
        }
        layers
    }

    /// The value that the highest layer has at `pointer`.
    pub(super) fn get(&self, pointer: &str) -> &Value {
        let mut highest_first = self.configs.iter().rev();
        highest_first
            .find_map(|config| config.pointer(pointer))
            .unwrap_or(&Value::Null)
    }

    /// Fills `root`, and returns the folder to open a thread in. `None` if there are no rules.
    pub(super) fn stand_in(&self, root: &Path, relay: &Relay) -> Result<Option<PathBuf>, String> {
        if self.rule_files.is_empty() {
            return Ok(None);
        }
        let problem = |error| format!("cannot write in {}: {error}", root.display());
        // Codex looks for a project's folders no further up than this.
        platform::write_private(&root.join(".git/HEAD"), "").map_err(problem)?;
        let mut copies = Vec::new();
        for (number, file) in self.rule_files.iter().enumerate() {
            let rules = read_text(file)?
                .unwrap_or_default()
                .replace("prefix_rule", "gate_rule");
            let copy = root.join(format!(".codex/rules/{number}.rules"));
            platform::write_private(&copy, &format!("{PRELUDE}{rules}")).map_err(problem)?;
            copies.push(copy);
        }
        self.check(&copies, relay)?;

        // A trusted workspace's own settings are no longer loaded from where they lie.
        let mut folder = root.join("in");
        for original in &self.project_folders {
            folder.push("project");
            link_settings(original, &folder.join(".codex")).map_err(problem)?;
        }
        platform::create_private_folder(&folder).map_err(problem)?;
        Ok(Some(folder))
    }

    /// One file that does not parse would make Codex drop every rule, and open the thread anyway.
    fn check(&self, copies: &[PathBuf], relay: &Relay) -> Result<(), String> {
        let parses = |copies: &[PathBuf]| {
            let mut command = backend::command(relay);
            command.args(["execpolicy", "check"]);
            for copy in copies {
                command.arg("--rules").arg(copy);
            }
            let ran = command.args(["--", "true"]).stdin(Stdio::null()).output();
            ran.is_ok_and(|ran| ran.status.success())
        };
        if parses(copies) {
            return Ok(());
        }
        let broken = copies.chunks(1).position(|copy| !parses(copy)).unwrap_or(0);
        let file = self.rule_files[broken].display();
        Err(format!(
            "Codex cannot read {file}, and would drop all of your rules over it; \
             `codex execpolicy check --rules {file} -- true` says what to mend"
        ))
    }
}

fn link_settings(from: &Path, to: &Path) -> std::io::Result<()> {
    platform::create_private_folder(to)?;
    for entry in std::fs::read_dir(from)? {
        let name = entry?.file_name();
        if name != "rules" {
            platform::link(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}
