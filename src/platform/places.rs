//! Where the gate's files are.

use std::path::{Path, PathBuf};

/// Where an administrator keeps settings, for the gate and for agents.
pub(crate) const SYSTEM_CONFIG: &str = if cfg!(windows) {
    r"C:\ProgramData"
} else {
    "/etc"
};

/// The file that is always empty.
pub(crate) const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

#[derive(Clone, Debug)]
pub(crate) struct Places {
    pub(crate) home: PathBuf,
    pub(crate) managed_config: PathBuf,
    pub(crate) config_folder: PathBuf,
    pub(crate) user_config: PathBuf,
    pub(crate) state: PathBuf,
    /// Where `setup` keeps a copy of a program that would not last.
    pub(crate) data: PathBuf,
}

impl Places {
    pub(crate) fn find(user_config: Option<&Path>) -> Result<Self, String> {
        // Without HOME, as under avante, this asks the system's list of users.
        let home = std::env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or("there is no home folder; set HOME")?;
        let base = |name, default| {
            variable(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
                .unwrap_or(home.join(default))
        };
        let config_folder = base("XDG_CONFIG_HOME", ".config").join("acp-gate");
        let named = user_config
            .map(std::path::absolute)
            .transpose()
            .map_err(|error| format!("--config: {error}"))?;
        let managed = Path::new(SYSTEM_CONFIG)
            .join("acp-gate")
            .join("config.toml");
        // For trying a managed file out. It cannot displace a real one.
        let managed_config = match variable("ACP_GATE_MANAGED_CONFIG") {
            Some(stand_in) if matches!(managed.try_exists(), Ok(false)) => stand_in.into(),
            _ => managed,
        };
        Ok(Self {
            managed_config,
            user_config: named.unwrap_or(config_folder.join("config.toml")),
            state: base("XDG_STATE_HOME", ".local/state").join("acp-gate"),
            data: base("XDG_DATA_HOME", ".local/share").join("acp-gate"),
            config_folder,
            home,
        })
    }
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}
