//! The managed file and the user's.

use super::file::{AgentTable, ConfigFile};
use crate::platform::Places;

/// A missing file is an empty one.
pub(super) struct Tiers {
    pub(super) managed: ConfigFile,
    pub(super) user: ConfigFile,
}

impl Tiers {
    pub(super) fn load(places: &Places, user_file_was_named: bool) -> Result<Self, String> {
        let user = ConfigFile::load(&places.user_config)?;
        if user.is_none() && user_file_was_named {
            return Err(format!("{} does not exist", places.user_config.display()));
        }
        let managed = ConfigFile::load(&places.managed_config)?;
        Ok(Self {
            managed: managed.unwrap_or_default(),
            user: user.unwrap_or_default(),
        })
    }

    pub(super) fn both(&self) -> [&ConfigFile; 2] {
        [&self.managed, &self.user]
    }

    /// The `[agents.NAME]` tables, the managed one first.
    pub(super) fn agent_tables(&self, name: &str) -> Vec<(&ConfigFile, &AgentTable)> {
        let mut tables = Vec::new();
        for file in self.both() {
            for (key, table) in &file.agents {
                if key.eq_ignore_ascii_case(name) {
                    tables.push((file, table));
                }
            }
        }
        tables
    }
}
