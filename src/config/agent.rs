//! Which agent to start, and as which flavor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Options, Tiers, variable};
use crate::flavor::{self, Profile};
use crate::policy::{Ceiling, Mode};
use crate::text;

#[derive(Clone)]
pub(crate) struct Agent {
    /// Its name in the audit log and the session store.
    pub(crate) label: String,
    /// Empty if no agent was named.
    pub(crate) command: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) profile: &'static Profile,
    pub(super) flavor_given: bool,
    pub(super) ceiling: Option<Ceiling>,
    pub(super) subagent_ceiling: Option<Mode>,
    pub(super) native_mode: Option<String>,
}

impl Agent {
    /// With `--agent`, `command` holds further arguments.
    pub(super) fn resolve(
        options: &Options,
        command: &[String],
        tiers: &Tiers,
    ) -> Result<Self, String> {
        check_tables(tiers)?;
        let name = options.agent.as_deref();
        let built_in = flavor::KNOWN
            .iter()
            .find(|profile| name.is_some_and(|name| name.eq_ignore_ascii_case(profile.name)));
        let tables_of = |name: Option<&str>| {
            let named = tiers.both().into_iter().flat_map(|file| {
                file.agents
                    .iter()
                    .map(move |(key, table)| (file, key, table))
            });
            let named =
                named.filter(|(_, key, _)| name.is_some_and(|name| name.eq_ignore_ascii_case(key)));
            named
                .map(|(file, _, table)| (file, table))
                .collect::<Vec<_>>()
        };
        let tables = tables_of(name);
        let configured = tables.iter().find_map(|(_, table)| table.command.clone());
        let base = configured.or(built_in.map(|profile| {
            profile
                .command
                .iter()
                .map(|word| (*word).to_owned())
                .collect()
        }));
        if let Some(name) = name.filter(|_| base.is_none()) {
            let files = tiers
                .both()
                .into_iter()
                .flat_map(|file| file.agents.keys().map(String::as_str));
            let names: Vec<&str> = flavor::KNOWN
                .iter()
                .map(|profile| profile.name)
                .chain(files)
                .collect();
            return Err(format!(
                "unknown agent {}{} (the agents are {})",
                text::code(name),
                text::suggestion(name, names.clone()),
                text::list(names)
            ));
        }
        let command = [base.unwrap_or_default(), command.to_vec()].concat();

        let in_file = tables
            .iter()
            .find_map(|(file, table)| Some((file, table.flavor.as_ref()?)));
        let in_file = in_file.map(|(file, name)| {
            flavor::named(name.get_ref()).map_err(|why| format!("{}: {why}", file.place(name)))
        });
        let given = options
            .flavor
            .as_deref()
            .map(flavor::named)
            .or(in_file)
            .transpose()?;
        let profile = given
            .or(built_in.copied())
            .unwrap_or_else(|| flavor::detect(&command));
        // A ceiling for a built-in agent holds however that agent is started.
        let limiting = [tables.clone(), tables_of(Some(profile.name))].concat();
        let native_mode = options.native_mode.clone().or(tables
            .iter()
            .find_map(|(_, table)| table.native_mode.clone()));
        if native_mode.is_some() && !profile.is_generic() {
            return Err(format!(
                "a native mode is for agents without a flavor; the gate sets {}'s modes itself",
                profile.name
            ));
        }
        let program = command
            .first()
            .and_then(|program| Path::new(program).file_name()?.to_str());
        Ok(Self {
            label: if profile.is_generic() {
                name.or(program).unwrap_or(profile.name)
            } else {
                profile.name
            }
            .to_owned(),
            env: tables
                .iter()
                .rev()
                .flat_map(|(_, table)| table.env.clone())
                .collect(),
            flavor_given: given.is_some(),
            ceiling: limiting
                .iter()
                .filter_map(|(file, table)| file.ceiling_at(table.ceiling.as_ref()))
                .min_by_key(|ceiling| ceiling.mode),
            subagent_ceiling: limiting
                .iter()
                .filter_map(|(_, table)| table.subagent_ceiling)
                .min(),
            native_mode,
            command,
            profile,
        })
    }

    /// Where it keeps its config.
    pub(crate) fn home(&self, home: &Path) -> Option<PathBuf> {
        let (folder, moved_by) = self.profile.home?;
        Some(
            home.join(
                self.env
                    .get(moved_by)
                    .cloned()
                    .or_else(|| variable(moved_by))
                    .unwrap_or(folder.to_owned()),
            ),
        )
    }
}

/// A table that is neither a built-in agent's nor has a command is a misspelling, whose ceiling would never hold.
fn check_tables(tiers: &Tiers) -> Result<(), String> {
    let tables = || {
        tiers.both().into_iter().flat_map(|file| {
            file.agents
                .iter()
                .map(move |(name, table)| (file, name, table))
        })
    };
    let has_command = |name: &str| {
        tables().any(|(_, other, table)| {
            other.eq_ignore_ascii_case(name)
                && table
                    .command
                    .as_ref()
                    .is_some_and(|words| !words.is_empty())
        })
    };
    // A managed file may limit an agent that only some users define.
    match tables().find(|(file, name, _)| {
        file.path != tiers.managed.path && flavor::named(name).is_err() && !has_command(name)
    }) {
        Some((file, name, _)) => {
            let hint = text::suggestion(name, flavor::KNOWN.iter().map(|profile| profile.name));
            Err(format!(
                "{}: `[agents.{}]` needs a `command`{hint}",
                file.path.display(),
                text::one_line(name)
            ))
        }
        None => Ok(()),
    }
}
