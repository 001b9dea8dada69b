//! What is the same for the sandbox of every system.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::flavor::ShellRecipe;
use crate::policy::Fence;

/// What a sandbox is set up from.
pub(crate) struct Premises {
    /// The launch's, inside `state`.
    pub(crate) folder: PathBuf,
    /// The gate's, which no confined command sees.
    pub(crate) state: PathBuf,
    pub(crate) recipe: ShellRecipe,
    /// For a command that no session has announced.
    pub(crate) fence: Fence,
    /// The agent's `PATH`, on which its shell is found.
    pub(crate) path: Option<String>,
    /// No confined server may take the checker's place.
    pub(crate) reserved_port: Option<u16>,
}

/// The parts that the gate's program plays for its sandbox.
#[derive(clap::Subcommand)]
pub(crate) enum Helper {
    /// Stands in for an agent's shell, and asks the gate how far the command may reach.
    #[command(hide = true)]
    Confine {
        folder: PathBuf,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, required = true)]
        command: Vec<OsString>,
    },

    /// Checks a boundary from inside, closes what mounts cannot, and runs the command.
    #[command(hide = true)]
    Seal {
        mounts: String,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, required = true)]
        command: Vec<OsString>,
    },

    /// Keeps a session's network and processes alive between its commands.
    #[command(hide = true)]
    Hold { door: PathBuf },
}
