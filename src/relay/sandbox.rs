//! Chooses Codex's sandbox for each command, which Codex itself can do only for a whole turn.
//!
//! With its sandbox on, Codex runs an approved command inside first, and again outside if that fails
//! at once. So it is turned off, and the shim puts each command back into it that is not to leave.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::layer::ConfigLayers;
use super::profile::Profile;
use crate::disk::{read_text, real};
use crate::flavor::{Confinement, PROFILES_FOLDER, Relay, SANDBOX_FOLDER, denied_by_profile};
use crate::platform::variable;
use crate::policy::Boundary;
use crate::shim::{Clearance, Enclosure, ShellHook};
use crate::text::code;
use crate::wire::{items, object_at};

/// Codex sets it for a command that it has confined by itself, as in a review.
pub(super) const SANDBOXED_VARIABLE: &str = "CODEX_SANDBOX_NETWORK_DISABLED";
const CALL_VARIABLE: &str = "CODEX_TOOL_CALL_ID";

const DISPLACED: [&str; 2] = ["BASH_ENV", "ZDOTDIR"];

const HINT: &str = "this ran in a sandbox that has no network and can write only the workspace, \
    less .git. If it failed for that reason, run it again with `require_escalated`.";

pub(super) struct CodexSandbox {
    hook: ShellHook,
    launch_folder: PathBuf,
    program: Vec<String>,
    /// By shell.
    profiles: HashMap<String, Option<Profile>>,
}

/// What the user has set for commands in one workspace.
#[derive(Clone, Default)]
pub(super) struct ShellSettings {
    forbids_login: bool,
    /// Their values of the variables that the hook displaces.
    displaced: BTreeMap<String, Option<String>>,
    /// The other variables that their config sets, which beats their start-up files.
    fixed: Vec<String>,
    /// A permission profile of their own.
    profile: Option<String>,
    /// What that denies.
    denied: Value,
    workspace_write: Value,
}

impl CodexSandbox {
    pub(super) fn new(launch_folder: &Path, relay: &Relay) -> std::io::Result<Self> {
        Ok(Self {
            hook: ShellHook::install(launch_folder, CALL_VARIABLE, SANDBOXED_VARIABLE)?,
            launch_folder: real(launch_folder),
            program: relay.argv.clone(),
            profiles: HashMap::new(),
        })
    }

    /// Makes the shells of a thread with this `config` read the hook.
    pub(super) fn hook_into(&self, config: &mut Value, layers: &ConfigLayers) -> ShellSettings {
        let own = |pointer: &str| {
            config
                .pointer(pointer)
                .unwrap_or(layers.get(pointer))
                .clone()
        };
        let users_value = |name: &str| {
            let set = own(&format!("/shell_environment_policy/set/{name}"));
            (
                name.to_owned(),
                set.as_str().map(str::to_owned).or_else(|| variable(name)),
            )
        };
        let profile = own("/default_permissions");
        let set = own("/shell_environment_policy/set");
        let set = set.as_object().into_iter().flat_map(|set| set.keys());
        let settings = ShellSettings {
            forbids_login: own("/allow_login_shell") == false,
            displaced: DISPLACED.map(users_value).into(),
            fixed: set
                .filter(|name| !DISPLACED.contains(&name.as_str()))
                .cloned()
                .collect(),
            denied: denied_by_profile(profile.as_str().unwrap_or_default(), |name| {
                layers.get(&format!("/permissions/{name}"))
            }),
            profile: profile
                .as_str()
                .filter(|name| !name.starts_with(':'))
                .map(Into::into),
            workspace_write: own("/sandbox_workspace_write"),
        };
        let mut only = items(&own("/shell_environment_policy/include_only")).to_vec();
        let has_filters = own("/shell_environment_policy/filters")
            .as_object()
            .is_some_and(|filters| filters.values().any(|action| action == "include"));

        // See `profile.rs`.
        config["allow_login_shell"] = false.into();
        let policy = object_at(config, "shell_environment_policy");
        object_at(policy, "set")[SANDBOXED_VARIABLE] = "".into();
        for (name, value) in self.hook.variables() {
            policy["set"][name] = value.into();
            if has_filters {
                object_at(policy, "filters")[name] = "include".into();
            } else if !only.is_empty() {
                only.push(name.into());
                policy["include_only"] = only.clone().into();
            }
        }
        settings
    }

    /// Lets the command of an approval `request` run once, or says why it cannot.
    pub(super) fn clear(
        &mut self,
        request: &Value,
        confinement: &Confinement,
        settings: &ShellSettings,
    ) -> Result<(), String> {
        let words = request["command"].as_str().and_then(shlex::split);
        let shell = words
            .and_then(|words| words.into_iter().next())
            .unwrap_or_default();
        let is_confined = confinement.boundary != Boundary::None || confinement.is_confined_by_gate;
        if !is_systems_shell(&shell) || (is_confined && !self.hook.catches(&shell)) {
            return Err(format!(
                "acp-gate did not run this command, since it cannot confine the shell {}. Run it \
                 again in bash or zsh, or without naming a shell.",
                code(&shell)
            ));
        }
        let profile = (!settings.forbids_login).then(|| self.profile_of(&shell));
        let needs_login = matches!(profile, Some(None));
        let (functions, variables) = profile
            .flatten()
            .map(|it| (it.functions, it.variables))
            .unzip();
        let mut env = settings.displaced.clone();
        env.extend(
            variables
                .into_iter()
                .flatten()
                .map(|(name, value)| (name, Some(value))),
        );
        env.retain(|name, _| !settings.fixed.contains(name));
        env.insert(SANDBOXED_VARIABLE.into(), None);
        let clearance = Clearance {
            shell: vec![shell, if needs_login { "-lc" } else { "-c" }.into()],
            functions,
            env,
            through: if confinement.meets_shim {
                self.gates_sandbox()?
            } else {
                Vec::new()
            },
            sandbox: self
                .enclosure(confinement, settings)
                .filter(|_| !confinement.is_confined_by_gate),
            takes_input: confinement.takes_input,
        };
        self.hook
            .clear(&confinement.call.0, &clearance)
            .map_err(|error| format!("acp-gate could not clear this command: {error}."))
    }

    fn gates_sandbox(&self) -> Result<Vec<String>, String> {
        let gate = std::env::current_exe()
            .map_err(|error| format!("acp-gate cannot find itself: {error}."))?;
        let words = [
            gate,
            "confine".into(),
            self.launch_folder.join(SANDBOX_FOLDER),
        ];
        Ok(words.map(|word| word.display().to_string()).into())
    }

    fn profile_of(&mut self, shell: &str) -> Option<Profile> {
        let known = self.profiles.entry(shell.to_owned());
        known
            .or_insert_with(|| Profile::of(shell, &self.launch_folder.join(PROFILES_FOLDER)))
            .clone()
    }

    fn enclosure(&self, confinement: &Confinement, settings: &ShellSettings) -> Option<Enclosure> {
        let writes = confinement.boundary == Boundary::Workspace && !confinement.roots.is_empty();
        let root = confinement
            .roots
            .first()
            .map_or(Path::new("/"), PathBuf::as_path);
        let profile = match (confinement.boundary, settings.denied.as_object()) {
            (Boundary::None, None) => return None,
            (Boundary::None, Some(denied)) if denied.is_empty() => return None,
            // What the user's profile hides stays hidden, as it does when Codex escalates.
            (Boundary::None, Some(denied)) => {
                let mut files = denied.clone();
                files.insert(":root".into(), "write".into());
                json!({"filesystem": files, "network": {"enabled": true}})
            }
            _ => self.permissions(writes.then_some(&confinement.roots), settings),
        };
        let profile = toml::Value::try_from(profile).map(|table| table.to_string());
        let profile = format!("permissions.acp_gate={}", profile.unwrap_or_default());
        let root = root.to_string_lossy();
        let arguments = [
            "sandbox", "-C", &root, "-c", &profile, "-P", "acp_gate", "--",
        ];
        Some(Enclosure {
            program: self.program.clone(),
            parents_name: "codex".into(),
            arguments: arguments.map(str::to_owned).into(),
            hint: writes.then(|| HINT.into()),
        })
    }

    /// With no `roots`, only temporary files can be written.
    fn permissions(&self, roots: Option<&Vec<PathBuf>>, settings: &ShellSettings) -> Value {
        let mut files = json!({});
        let mut set = |path: &Path, access: &str| files[&*path.to_string_lossy()] = access.into();
        let users = items(&settings.workspace_write["writable_roots"]).iter();
        let users = users.filter_map(Value::as_str).map(Path::new);
        match roots {
            Some(roots) => {
                for root in roots.iter().skip(1).map(PathBuf::as_path).chain(users) {
                    set(root, "write");
                    let guarded = [".git", ".codex", ".agents"].map(|name| root.join(name));
                    for path in guarded.iter().filter(|path| path.exists()) {
                        set(path, "read");
                    }
                }
            }
            None => set(&std::env::temp_dir(), "write"),
        }
        // Otherwise a command could clear the next one, were this folder in the workspace.
        set(&self.launch_folder, "read");
        let usual = if roots.is_some() {
            ":workspace"
        } else {
            ":read-only"
        };
        let mut profile = json!({
            "extends": settings.profile.as_deref().unwrap_or(usual),
            "filesystem": files,
        });
        if settings.workspace_write["network_access"] == true {
            profile["network"] = json!({"enabled": true});
        }
        profile
    }
}

/// The model may name any file as the shell, and the person is not shown which.
fn is_systems_shell(shell: &str) -> bool {
    let listed = read_text(Path::new("/etc/shells"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let users = variable("SHELL");
    let usual = ["/bin/sh", "/bin/bash", "/bin/zsh"];
    let mut known = listed.lines().chain(users.as_deref()).chain(usual);
    Path::new(shell).is_absolute()
        && known.any(|known| known.starts_with('/') && real(known.as_ref()) == real(shell.as_ref()))
}
