//! Who runs the gate, and where.

use std::sync::LazyLock;

use super::places::variable;

/// The variable counts only where the system does not know the user, as in many containers.
pub(crate) fn user_name() -> Option<&'static str> {
    static NAME: LazyLock<Option<String>> =
        LazyLock::new(|| whoami::username().ok().or_else(|| variable("USER")));
    NAME.as_deref()
}

pub(crate) fn host_name() -> Option<&'static str> {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| whoami::hostname().ok());
    NAME.as_deref()
}
