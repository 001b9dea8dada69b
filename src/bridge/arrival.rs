//! Notices a wrapper that keeps the recipe from the agent, which would then act without asking.

use std::path::{Path, PathBuf};

use crate::platform::OtherProcess;
use crate::text::{self, code};

/// Programs that start the agent on another machine or in a container.
const GO_BETWEENS: [&str; 19] = [
    "docker",
    "docker-compose",
    "podman",
    "nerdctl",
    "kubectl",
    "oc",
    "lxc",
    "incus",
    "devcontainer",
    "limactl",
    "lima",
    "colima",
    "orb",
    "orbctl",
    "finch",
    "multipass",
    "container",
    "ssh",
    "wsl",
];

/// What an agent must find at its start for its recipe to hold.
#[derive(Clone, Default)]
pub(crate) struct Provisions {
    pub(crate) variables: Vec<String>,
    /// The variables by which the gate found the agent's own rules, with their values.
    pub(crate) assumed: Vec<(String, Option<String>)>,
    /// Set if there are files in it.
    pub(crate) folder: Option<PathBuf>,
}

impl Provisions {
    /// Fails if this command line plainly leaves something behind.
    pub(crate) fn check_command(&self, words: &[String]) -> Result<(), String> {
        let Some((program, arguments)) = words.split_first() else {
            return Ok(());
        };
        let name = Path::new(program)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let has = |options: &[&str]| {
            arguments
                .iter()
                .any(|word| options.contains(&word.as_str()))
        };
        let clears = arguments
            .first()
            .is_some_and(|word| ["-", "-i", "--ignore-environment"].contains(&word.as_str()));
        let is_remote = match &*name {
            "env" if clears => false,
            "sudo" if has(&["-E", "--preserve-env"]) => return Ok(()),
            "sudo" | "doas" => false,
            name if GO_BETWEENS.contains(&name) => true,
            _ => return Ok(()),
        };
        let is_mounted = |folder: &Path| {
            let mut mounts = arguments.iter().filter_map(|word| word.split_once(':'));
            mounts.any(|(outer, inner)| folder.starts_with(outer) && inner.starts_with(outer))
        };
        self.check(
            &code(&name),
            |variable| {
                arguments
                    .iter()
                    .any(|word| word.split([',', '=']).any(|it| it == variable))
            },
            |folder| !is_remote || is_mounted(folder),
        )
    }

    /// The same of the processes that hold the agent's pipes, once it has spoken.
    pub(super) fn check_processes(&self, processes: &[OtherProcess]) -> Result<(), String> {
        for process in processes {
            self.check_command(&process.command)?;
            self.check_assumptions(process)?;
            self.check(
                "its wrapper",
                |variable| process.has_variable(variable),
                |folder| process.can_see(folder),
            )?;
        }
        Ok(())
    }

    fn check_assumptions(&self, process: &OtherProcess) -> Result<(), String> {
        for (name, assumed) in &self.assumed {
            let actual = process.variable(name).filter(|value| !value.is_empty());
            if actual.is_some() && actual != assumed.as_deref() {
                return Err(format!(
                    "the agent's own rules would not hold, since its wrapper sets {0}. Set {0} for \
                     the gate instead, or under `env` in the agent's entry in the config",
                    code(name)
                ));
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.assumed.is_empty() && self.folder.is_none()
    }

    fn check(
        &self,
        wrapper: &str,
        has_variable: impl Fn(&str) -> bool,
        can_see: impl Fn(&Path) -> bool,
    ) -> Result<(), String> {
        let lost: Vec<&String> = self
            .variables
            .iter()
            .filter(|name| !has_variable(name))
            .collect();
        let cause = match &self.folder {
            _ if !lost.is_empty() => format!("does not pass on {}", text::list(lost)),
            Some(folder) if !can_see(folder) => {
                format!(
                    "hides the gate's files in {}",
                    code(&folder.to_string_lossy())
                )
            }
            _ => return Ok(()),
        };
        Err(format!(
            "the agent would act without asking, since {wrapper} {cause}. Put the gate behind the \
             wrapper, as in `docker exec -i BOX acp-gate --agent NAME`"
        ))
    }
}
