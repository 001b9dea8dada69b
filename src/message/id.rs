//! Ids, each with a type of its own.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Each frame looks its ids up several times, so the hash is a quick one.
pub(crate) type ById<Id, T> = IndexMap<Id, T, foldhash::fast::RandomState>;

/// The gate's number for a request of the agent's that it has to decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Ticket(pub(crate) u64);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SessionId(pub(crate) Arc<str>);

/// The id of a tool call, and of the card on which the editor shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CallId(pub(crate) Arc<str>);

impl CallId {
    const OWN_PREFIX: &str = "acp-gate-call-";

    /// For a request that has no call, or whose call's card is in use.
    pub(crate) fn own(ticket: Ticket) -> Self {
        Self(format!("{}{}", Self::OWN_PREFIX, ticket.0).into())
    }

    pub(crate) fn is_own(&self) -> bool {
        self.0.starts_with(Self::OWN_PREFIX)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
