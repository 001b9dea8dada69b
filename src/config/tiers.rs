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
        if let Some(user) = &user
            && let Some(key) = &user.managed_rules_only
            && places.user_config != places.managed_config
        {
            return Err(format!(
                "{}: `managed_rules_only` counts only in the managed file, {}; to try one out, name it in ACP_GATE_MANAGED_CONFIG",
                user.place(key),
                places.managed_config.display()
            ));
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

    /// Where the administrator says that nobody else may allow anything, if they do.
    pub(super) fn managed_rules_only(&self) -> Option<String> {
        let key = self.managed.managed_rules_only.as_ref()?;
        key.get_ref().then(|| self.managed.place(key))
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
