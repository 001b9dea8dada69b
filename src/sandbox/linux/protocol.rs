//! What the shim and the desk say to each other, and the files that both know.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// In the sandbox's folder, that of the shim.
pub(super) const BIN: &str = "bin";

/// There once the gate has relied on the sandbox.
pub(super) const RELIED_ON: &str = "relied-on";

/// Files to mount over others: one that nobody may read, and an empty one.
pub(super) const SEALED: &str = "sealed";
pub(super) const BLANK: &str = "blank";

/// Where each shim mounts what it throws away.
pub(super) const SCRATCH: &str = "scratch";

#[derive(Serialize, Deserialize)]
pub(super) struct Knock {
    pub(super) last_argument: String,
    pub(super) folder: PathBuf,
    pub(super) env: BTreeMap<String, String>,
    pub(super) namespaces: Namespaces,
}

pub(super) type Namespaces = [Option<PathBuf>; 3];

/// Those of this process. They differ from the gate's where an agent has confined it already.
pub(super) fn namespaces() -> Namespaces {
    ["user", "pid", "mnt"].map(|name| std::fs::read_link(format!("/proc/self/ns/{name}")).ok())
}

/// The command's exit status, or why it could not be confined.
pub(super) type Exit = Result<i32, String>;

#[derive(Serialize, Deserialize)]
pub(super) enum Directive {
    Run,
    /// The shim then sends an [`Exit`], and gets the lines to print.
    Confine(Cell),
    Refuse(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Cell {
    pub(super) bwrap: PathBuf,
    /// The process whose namespaces it joins.
    pub(super) holder: i32,
    /// Over a read-only view of everything. A folder comes before what is in it.
    pub(super) mounts: Vec<(PathBuf, Mount)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Mount {
    Writable,
    ReadOnly,
    /// What is written there is thrown away. Where the system cannot do that, it is read-only.
    Throwaway,
    /// The same, but then it is empty.
    Temporary,
    Blank,
    Sealed,
}
