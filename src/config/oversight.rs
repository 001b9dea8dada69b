//! Who hears of decisions: where the audit log lies, and what is run when a request waits.

use std::path::{Path, PathBuf};

use super::file::{ConfigFile, absolute};
use super::tiers::Tiers;
use crate::platform::{self, Places};
use crate::store::AuditLog;

pub(crate) struct Oversight {
    pub(crate) log: AuditLog,
    /// The managed file's command and the user's. None of them is empty.
    pub(crate) notifiers: Vec<Vec<String>>,
}

impl Oversight {
    /// For a command that needs nothing else of the config.
    pub(crate) fn load(places: &Places, user_file_was_named: bool) -> Result<Self, String> {
        Self::resolve(&Tiers::load(places, user_file_was_named)?, places)
    }

    pub(super) fn resolve(tiers: &Tiers, places: &Places) -> Result<Self, String> {
        let (mut logs, mut notifiers) = (Vec::new(), Vec::new());
        for file in tiers.both() {
            logs.extend(log_file(file, &places.home)?);
            notifiers.extend(notifier(file, &places.home)?);
        }
        let log = match logs.first() {
            Some(path) => AuditLog::at(path),
            None => AuditLog::in_state(&places.state),
        };
        Ok(Self { log, notifiers })
    }
}

fn log_file(file: &ConfigFile, home: &Path) -> Result<Option<PathBuf>, String> {
    let Some(named) = &file.audit_log else {
        return Ok(None);
    };
    let bad = |why: &str| format!("{}: {why}", file.place(named));
    let user = || platform::user_name().unwrap_or("unknown");
    let text = named.get_ref().replace("{user}", user());
    let path = absolute(&text, home).map_err(|why| bad(&why))?;
    if text.ends_with(std::path::is_separator) || path.metadata().is_ok_and(|it| !it.is_file()) {
        return Err(bad(
            "`audit_log` must name a regular file, as in \"/var/log/acp-gate/{user}.ndjson\"",
        ));
    }
    Ok(Some(path))
}

fn notifier(file: &ConfigFile, home: &Path) -> Result<Option<Vec<String>>, String> {
    let Some(named) = &file.notify else {
        return Ok(None);
    };
    let mut command = named.get_ref().clone();
    let Some(program) = command.first_mut() else {
        return Ok(None);
    };
    // A relative path would start from the workspace, which the agent can write.
    if program.is_empty() || program.contains(std::path::is_separator) {
        let path =
            absolute(program, home).map_err(|why| format!("{}: {why}", file.place(named)))?;
        *program = path.to_string_lossy().into_owned();
    }
    Ok(Some(command))
}
