//! The rooms of all sessions. They are watched together, since sessions may share a workspace.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc::UnboundedSender;

use super::fittings::Fittings;
use super::holder::Holder;
use super::layout;
use super::protocol::Cell;
use super::room::{Alibis, Moved, Room};
use super::survey::Surveyor;
use crate::core::{Finding, Pass, ShellReport};
use crate::message::{CallId, SessionId};
use crate::policy::{Boundary, Fence, is_within};

const REMEMBERED_EDITS: usize = 256;

pub(super) struct Rooms {
    pub(super) fittings: Fittings,
    reports: UnboundedSender<ShellReport>,
    by_session: Mutex<HashMap<SessionId, Arc<Mutex<Room>>>>,
    alibis: Mutex<Alibis>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Rooms {
    pub(super) fn new(fittings: Fittings, reports: UnboundedSender<ShellReport>) -> Self {
        Self {
            fittings,
            reports,
            by_session: Mutex::default(),
            alibis: Mutex::default(),
        }
    }

    pub(super) fn report(&self, session: &SessionId, finding: Finding) {
        let session = session.clone();
        let _ = self.reports.send(ShellReport { session, finding });
    }

    /// Readies the session's room for a confined command. [`Self::leave`] must follow.
    pub(super) fn enter(
        &self,
        pass: &Pass,
        env: &BTreeMap<String, String>,
    ) -> Result<Cell, String> {
        let new = || Arc::new(Mutex::new(Room::new(pass.fence.clone())));
        let room = locked(&self.by_session)
            .entry(pass.session.clone())
            .or_insert_with(new)
            .clone();
        let room = &mut *locked(&room);
        let has_fence_moved = room.survey.fence != pass.fence;
        if room.is_watched || !has_fence_moved {
            self.look(&pass.session, room)?;
        }
        if has_fence_moved {
            room.survey = Surveyor::new(pass.fence.clone());
            room.accept()?;
        }
        let fittings = &self.fittings;
        let mounts = layout::mounts(pass.boundary, &pass.fence, &room.guarded, fittings, env)?;
        room.holder.take_if(|holder| !holder.is_alive());
        let holder = match &mut room.holder {
            Some(holder) => holder,
            none => none.insert(Holder::start(fittings).map_err(|error| error.to_string())?),
        };
        if pass.boundary == Boundary::Workspace {
            room.writers += 1;
            room.is_watched = true;
        }
        Ok(Cell {
            bwrap: fittings.bwrap.clone(),
            holder: holder.id,
            mounts,
        })
    }

    pub(super) fn leave(&self, pass: &Pass) -> Moved {
        let room = locked(&self.by_session).get(&pass.session).cloned();
        let Some(room) = room.filter(|_| pass.boundary == Boundary::Workspace) else {
            return Moved::new();
        };
        let mut room = locked(&room);
        room.writers = room.writers.saturating_sub(1);
        self.look(&pass.session, &mut room).unwrap_or_default()
    }

    /// Ends all that is confined there, and then looks once more at what it has left.
    pub(super) fn vacate(&self, session: &SessionId) -> Moved {
        let Some(room) = locked(&self.by_session).remove(session) else {
            return Moved::new();
        };
        let mut room = locked(&room);
        room.holder = None;
        let moved = room.is_watched.then(|| self.look(session, &mut room).ok());
        moved.flatten().unwrap_or_default()
    }

    pub(super) fn vacate_all(&self) -> Moved {
        let sessions: Vec<SessionId> = locked(&self.by_session).keys().cloned().collect();
        sessions
            .iter()
            .flat_map(|session| self.vacate(session))
            .collect()
    }

    /// That of the session with this id, or else of one that works in this folder.
    pub(super) fn nearest_fence(&self, id: Option<&String>, folder: &Path) -> (SessionId, Fence) {
        let rooms = locked(&self.by_session).clone();
        let fences = rooms
            .into_iter()
            .map(|(session, room)| (session, locked(&room).survey.fence.clone()));
        let nearest = fences.max_by_key(|(session, fence)| {
            (
                id.is_some_and(|id| **id == *session.0),
                is_within(folder, &fence.roots),
            )
        });
        nearest.unwrap_or_else(|| (SessionId::default(), self.fittings.premises.fence.clone()))
    }

    pub(super) fn spare(&self, paths: Vec<PathBuf>) {
        let spared = &mut locked(&self.alibis).spared;
        spared.splice(0..0, paths);
        spared.truncate(REMEMBERED_EDITS);
    }

    /// It may well run what is there, so what was planted goes first.
    pub(super) fn begin_unconfined(&self, pass: Pass) {
        self.look_everywhere();
        locked(&self.alibis)
            .unconfined
            .push((pass.session, pass.call));
    }

    pub(super) fn has_unconfined(&self, session: &SessionId, call: &CallId) -> bool {
        let unconfined = &locked(&self.alibis).unconfined;
        unconfined
            .iter()
            .any(|(of, id)| of == session && id == call)
    }

    /// Without a `call`, all of the session's are over.
    pub(super) fn end_unconfined(&self, session: &SessionId, call: Option<&CallId>) {
        self.look_everywhere();
        let is_over =
            |(of, id): &(SessionId, CallId)| of == session && call.is_none_or(|call| call == id);
        locked(&self.alibis)
            .unconfined
            .retain(|entry| !is_over(entry));
    }

    fn look_everywhere(&self) {
        let rooms = locked(&self.by_session).clone();
        for (session, room) in rooms {
            let mut room = locked(&room);
            if room.is_watched {
                let _ = self.look(&session, &mut room);
            }
        }
    }

    fn look(&self, session: &SessionId, room: &mut Room) -> Result<Moved, String> {
        let alibis = locked(&self.alibis).clone();
        let moved = room.look(&alibis, &self.fittings.premises.state);
        match &moved {
            Ok(moved) if moved.is_empty() => {}
            Ok(moved) => self.report(session, Finding::PutAside(moved.clone())),
            Err(why) => self.report(session, Finding::Broken(why.clone())),
        }
        moved
    }
}
