//! The programs and the files that one launch's sandbox is made of.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::protocol::{BIN, BLANK, RELIED_ON, SCRATCH, SEALED};
use crate::flavor::SANDBOX_FOLDER;
use crate::platform;
use crate::sandbox::interface::Premises;
use crate::shell::quote;

pub(super) struct Fittings {
    pub(super) premises: Premises,
    pub(super) folder: PathBuf,
    pub(super) shim: PathBuf,
    pub(super) bwrap: PathBuf,
    pub(super) gate: PathBuf,
    pub(super) real_shell: PathBuf,
}

pub(super) fn unwritable(error: io::Error) -> String {
    format!("its files cannot be written: {error}")
}

impl Fittings {
    pub(super) fn install(mut premises: Premises) -> Result<Self, String> {
        let find = |name: &str| {
            let mut found = which::which_in_global(name, premises.path.as_ref()).ok()?;
            found.find(|path| path.is_absolute())
        };
        let bwrap =
            find("bwrap").ok_or("`bwrap` is not on the PATH; install the package `bubblewrap`")?;
        let has_zsh = platform::variable("SHELL").is_some_and(|shell| shell.ends_with("/zsh"));
        let name = if (premises.recipe.takes_zsh && has_zsh)
            || (premises.recipe.prefers_zsh && find("zsh").is_some())
        {
            "zsh"
        } else {
            "bash"
        };
        let shell = find(name).ok_or(format!("`{name}` is not on the PATH"))?;
        let folder = premises.folder.join(SANDBOX_FOLDER);
        premises.state = premises.state.canonicalize().map_err(unwritable)?;
        let fittings = Self {
            gate: std::env::current_exe()
                .map_err(|error| format!("this program cannot be found: {error}"))?,
            shim: folder.join(BIN).join(name),
            premises,
            folder,
            bwrap,
            real_shell: shell,
        };
        fittings.write().map_err(unwritable)?;
        Ok(fittings)
    }

    fn write(&self) -> io::Result<()> {
        platform::create_private_folder(&self.folder.join(SCRATCH))?;
        for (name, mode) in [(BLANK, 0o444), (SEALED, 0)] {
            fs::File::create(self.folder.join(name))?
                .set_permissions(fs::Permissions::from_mode(mode))?;
        }
        self.restore_shim()
    }

    /// Without it, an agent that finds its shell on the PATH would run the real one.
    pub(super) fn restore_shim(&self) -> io::Result<()> {
        let words = [
            &self.gate,
            Path::new("confine"),
            &self.folder,
            &self.real_shell,
        ];
        let script = format!(
            "#!/bin/sh\nexec {} \"$@\"\n",
            quote(&words.map(Path::to_string_lossy))
        );
        match fs::read_to_string(&self.shim) {
            Ok(present) if present == script => Ok(()),
            _ => platform::write_private(&self.shim, &script),
        }
    }

    pub(super) fn mark_relied_on(&self) -> io::Result<()> {
        platform::write_private(&self.folder.join(RELIED_ON), "")
    }

    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
