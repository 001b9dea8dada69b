//! Which agent to start, and as which flavor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::manifests::Manifests;
use super::options::Options;
use super::tiers::Tiers;
use crate::flavor::{self, Flavor, Installation, MODE_DIAL};
use crate::platform::variable;
use crate::policy::{Ceiling, Mode};
use crate::{disk, text};

#[derive(Clone)]
pub(crate) struct Agent {
    /// Its name in the audit log.
    pub(crate) label: String,
    /// Its name in the session store, which stays the same when a generic agent becomes a built-in one.
    pub(crate) session_key: String,
    /// Empty if no agent was named.
    pub(crate) command: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) flavor: Arc<Flavor>,
    pub(super) flavor_given: bool,
    pub(super) ceiling: Option<Ceiling>,
    pub(super) subagent_ceiling: Option<Mode>,
    pub(super) native_mode: Option<String>,
}

impl Agent {
    /// It is this program's own `play`, as in the demo.
    pub(super) fn is_recording(&self) -> bool {
        let is_own =
            |program: &String| std::env::current_exe().is_ok_and(|own| own == Path::new(program));
        matches!(&self.command[..], [program, word, ..] if word == "play" && is_own(program))
    }
    /// With `--agent`, `arguments` follow that agent's command. Otherwise they are the command.
    pub(super) fn resolve(
        options: &Options,
        arguments: &[String],
        tiers: &Tiers,
        manifests: &Manifests,
    ) -> Result<Self, String> {
        check_tables(tiers, manifests)?;
        let name = options.agent.as_deref();
        let tables = name
            .map(|name| tiers.agent_tables(name))
            .unwrap_or_default();
        let by_name = name
            .map(|name| with_manifest(name, manifests))
            .transpose()?
            .flatten();

        let configured = tables.iter().find_map(|(_, table)| table.command.clone());
        let mut command = match (configured, &by_name, name) {
            (Some(command), ..) => command,
            (None, Some(flavor), _) => flavor.manifest.command.clone(),
            (None, None, Some(name)) => return Err(unknown_agent(name, tiers, manifests)),
            (None, None, None) => Vec::new(),
        };
        command.extend_from_slice(arguments);

        let in_file = tables
            .iter()
            .find_map(|(file, table)| Some((file, table.flavor.as_ref()?)));
        let given = match (&options.flavor, in_file) {
            (Some(name), _) => Some(flavor_named(name, manifests)?),
            (None, Some((file, name))) => {
                let flavor = flavor_named(name.get_ref(), manifests);
                Some(flavor.map_err(|why| format!("{}: {why}", file.place(name)))?)
            }
            (None, None) => None,
        };
        let flavor_given = given.is_some();
        let flavor = given
            .or(by_name)
            .map_or_else(|| detect(&command, manifests), Ok)?;

        let is_newcomer = !flavor.owns_name() && !flavor.is_users();

        let filed_mode = tables
            .iter()
            .find_map(|(_, table)| table.native_mode.clone());
        let native_mode = options.native_mode.clone().or(filed_mode);
        if native_mode.is_some() && flavor.manifest.pin.contains_key(MODE_DIAL) && !is_newcomer {
            return Err(format!(
                "a native mode is for agents with no pinned mode; the gate sets {}'s modes itself",
                flavor.name
            ));
        }
        // A ceiling for a flavor holds however its agent is started.
        let limiting = [tables.clone(), tiers.agent_tables(&flavor.name)].concat();
        let ceilings = limiting
            .iter()
            .filter_map(|(file, table)| file.ceiling_at(table.ceiling.as_ref()));
        Ok(Self {
            label: label(&flavor, flavor.is_generic(), name, &command),
            session_key: label(&flavor, flavor.is_generic() || is_newcomer, name, &command),
            env: tables
                .iter()
                .rev()
                .flat_map(|(_, table)| table.env.clone())
                .collect(),
            ceiling: ceilings.min_by_key(|ceiling| ceiling.mode),
            subagent_ceiling: limiting
                .iter()
                .filter_map(|(_, table)| table.subagent_ceiling)
                .min(),
            flavor_given,
            native_mode,
            command,
            flavor,
        })
    }

    pub(crate) fn installed_for<'a>(&'a self, users_home: &'a Path) -> Installed<'a> {
        Installed {
            agent: self,
            users_home,
        }
    }
}

/// An agent on the real machine.
pub(crate) struct Installed<'a> {
    agent: &'a Agent,
    users_home: &'a Path,
}

impl Installation for Installed<'_> {
    fn command(&self) -> &[String] {
        &self.agent.command
    }

    /// `env NAME=value agent` beats the config, which beats the gate's own environment.
    fn variable(&self, name: &str) -> Option<String> {
        let arguments = match self.command() {
            [program, arguments @ ..] if Path::new(program).ends_with("env") => arguments,
            _ => &[],
        };
        let assignments = arguments.iter().map_while(|word| word.split_once('='));
        let assigned = assignments.filter(|(assigned, _)| *assigned == name).last();
        let value = assigned.map(|(_, value)| value.to_owned());
        value
            .or_else(|| self.agent.env.get(name).cloned())
            .or_else(|| variable(name))
            .filter(|value| !value.is_empty())
    }

    fn users_home(&self) -> &Path {
        self.users_home
    }

    fn read(&self, path: &Path) -> Result<Option<String>, String> {
        disk::read_text(path)
    }

    fn matches(&self, pattern: &Path) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) = (pattern.parent(), pattern.file_name()) else {
            return Vec::new();
        };
        let names = disk::expand(folder, &name.to_string_lossy()).unwrap_or_default();
        names.iter().map(|name| folder.join(name)).collect()
    }
}

/// The flavor of that name that has a command, built in or the user's.
fn with_manifest(name: &str, manifests: &Manifests) -> Result<Option<Arc<Flavor>>, String> {
    match flavor::built_in()
        .iter()
        .find(|flavor| flavor.name.eq_ignore_ascii_case(name))
    {
        Some(flavor) if !manifests.replaces(flavor) => Ok(Some(flavor.clone())),
        _ => manifests.named(name),
    }
}

fn flavor_named(name: &str, manifests: &Manifests) -> Result<Arc<Flavor>, String> {
    if let Some(flavor) = with_manifest(name.trim(), manifests)? {
        return Ok(flavor);
    }
    flavor::named(name).map_err(|mut unknown| {
        unknown.known.extend(manifests.names().map(str::to_owned));
        unknown.to_string()
    })
}

fn detect(command: &[String], manifests: &Manifests) -> Result<Arc<Flavor>, String> {
    match flavor::detect(flavor::built_in(), command) {
        Some(flavor) if flavor.owns_name() => Ok(flavor),
        built_in => {
            let found = flavor::detect(&manifests.all()?, command).or(built_in);
            Ok(found.unwrap_or_else(flavor::generic))
        }
    }
}

fn label(
    flavor: &Flavor,
    goes_by_own_name: bool,
    name: Option<&str>,
    command: &[String],
) -> String {
    let program = command
        .first()
        .and_then(|program| Path::new(program).file_name()?.to_str());
    match name.or(program) {
        Some(own) if goes_by_own_name => own.to_owned(),
        _ => flavor.name.clone(),
    }
}

fn names_with_manifest(manifests: &Manifests) -> Vec<&str> {
    let built_in = flavor::built_in().iter().map(|flavor| flavor.name.as_str());
    built_in.chain(manifests.names()).collect()
}

fn unknown_agent(name: &str, tiers: &Tiers, manifests: &Manifests) -> String {
    let mut names = names_with_manifest(manifests);
    for file in tiers.both() {
        names.extend(file.agents.keys().map(String::as_str));
    }
    let hint = text::suggestion(name, names.clone());
    format!(
        "unknown agent {}{hint} (the agents are {})",
        text::code(name),
        text::list(names)
    )
}

/// A table with neither a manifest nor a command is a misspelling, whose ceiling would never hold.
/// The managed file is not checked, since it may limit an agent that only some users define.
fn check_tables(tiers: &Tiers, manifests: &Manifests) -> Result<(), String> {
    let known = names_with_manifest(manifests);
    for name in tiers.user.agents.keys() {
        let tables = tiers.agent_tables(name);
        let has_command = tables.iter().any(|(_, table)| {
            table
                .command
                .as_ref()
                .is_some_and(|words| !words.is_empty())
        });
        let has_manifest = known.iter().any(|known| known.eq_ignore_ascii_case(name));
        if !has_command && !has_manifest && flavor::named(name).is_err() {
            return Err(format!(
                "{}: `[agents.{}]` needs a `command`{}",
                tiers.user.origin.path.display(),
                text::one_line(name),
                text::suggestion(name, known)
            ));
        }
    }
    Ok(())
}
