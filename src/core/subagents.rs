//! Which session governs each subagent's own.

use std::collections::HashMap;

use crate::message::SessionId;

const MAX_SUBAGENTS: usize = 4096;

#[derive(Default)]
pub(super) struct Subagents(HashMap<SessionId, Subagent>);

pub(super) struct Subagent {
    /// The editor's session, however deep the subagent is.
    pub(super) root: SessionId,
    pub(super) cwd: Option<String>,
    /// The editor was told of it, and can show a request in it.
    pub(super) is_shown: bool,
}

impl Subagents {
    pub(super) fn get(&self, id: &SessionId) -> Option<&Subagent> {
        self.0.get(id)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The session whose mode and workspace govern `id`.
    pub(super) fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        self.get(id).map_or(id, |subagent| &subagent.root)
    }

    pub(super) fn add(
        &mut self,
        parent: &SessionId,
        id: SessionId,
        cwd: Option<String>,
        is_shown: bool,
    ) {
        if self.0.len() >= MAX_SUBAGENTS {
            return;
        }
        let root = self.root_of(parent).clone();
        let inherited = self.get(parent).and_then(|parent| parent.cwd.clone());
        let subagent = self.0.entry(id).or_insert(Subagent {
            root,
            cwd: inherited,
            is_shown,
        });
        if cwd.is_some() {
            subagent.cwd = cwd;
        }
    }

    pub(super) fn remove(&mut self, id: &SessionId) {
        self.0.remove(id);
    }

    pub(super) fn remove_all_of(&mut self, root: &SessionId) {
        self.0.retain(|_, subagent| subagent.root != *root);
    }

    #[cfg(test)]
    pub(super) fn roots(&self) -> impl Iterator<Item = &SessionId> {
        self.0.values().map(|subagent| &subagent.root)
    }
}
