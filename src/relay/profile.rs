//! What the user's start-up files add to a shell. Codex would note that once for each thread, but
//! only for a login shell, whose profile could displace the hook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::flavor::RELAY_VARIABLE;
use crate::platform::variable;

const PATIENCE: Duration = Duration::from_secs(10);

/// Each writes the functions to `$0`, and the variables beside it.
const BASH: &str = r#"[ -r ~/.bashrc ] && . ~/.bashrc
{ echo 'shopt -s extglob'; declare -f; echo 'shopt -u extglob'; } >|"$0"; command env -0 >|"$0.env""#;
const ZSH: &str = r#"file=$0; [ -r "${ZDOTDIR:-$HOME}/.zshrc" ] && . "${ZDOTDIR:-$HOME}/.zshrc"
functions >|"$file"; command env -0 >|"$file.env""#;

/// The shell gives these values of its own.
const OWN: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

#[derive(Clone)]
pub(super) struct Profile {
    /// A script that defines them.
    pub(super) functions: PathBuf,
    /// Those that it sets or changes.
    pub(super) variables: BTreeMap<String, String>,
}

impl Profile {
    /// `None` for another shell than bash or zsh, or if its start-up fails or hangs.
    pub(super) fn of(shell: &str, folder: &Path) -> Option<Self> {
        Self::within(PATIENCE, shell, folder)
    }

    fn within(patience: Duration, shell: &str, folder: &Path) -> Option<Self> {
        let script = match Path::new(shell).file_name()?.to_str()? {
            "bash" => BASH,
            "zsh" => ZSH,
            _ => return None,
        };
        crate::platform::create_private_folder(folder).ok()?;
        let functions = folder.join(format!("profile-{}", uuid::Uuid::new_v4().simple()));
        let mut child = Command::new(shell)
            .args(["-lc", script])
            .arg(&functions)
            .env_remove(RELAY_VARIABLE)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let deadline = Instant::now() + patience;
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = child.kill().and_then(|()| child.wait());

        let listing = functions.with_extension("env");
        let listed = std::fs::read(&listing).ok()?;
        let _ = std::fs::remove_file(listing);
        let listed = String::from_utf8_lossy(&listed);
        let variables = listed
            .split('\0')
            .filter_map(|entry| entry.split_once('='))
            .filter(|(name, value)| !OWN.contains(name) && variable(name).as_deref() != Some(value))
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Some(Self {
            functions,
            variables: variables.collect(),
        })
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_start_up_that_hangs_is_given_up() {
        let folder = tempfile::tempdir().unwrap();
        let profile = |start_up: &str, patience| {
            let home = tempfile::tempdir_in(&folder).unwrap();
            let shell = home.path().join("bash");
            // Written by another process, or a parallel test's fork could hold it open for writing.
            let script = format!("#!/bin/sh\n{start_up}\nprintf MINE=1 >\"$3.env\"");
            let write = r#"printf %s "$1" >"$0"; chmod +x "$0""#;
            let mut sh = Command::new("sh");
            sh.args(["-c", write]).arg(&shell).arg(script);
            assert!(sh.status().unwrap().success());
            Profile::within(patience, shell.to_str().unwrap(), folder.path())
        };
        assert_eq!(profile("", PATIENCE).unwrap().variables["MINE"], "1");
        assert!(profile("sleep 5", Duration::ZERO).is_none());
    }
}
