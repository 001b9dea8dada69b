//! One session's part of the sandbox. A file that is not there cannot be mounted, so this watches
//! for protected ones that appear while a confined command can write.

use std::path::{Path, PathBuf};

use super::aside::put_aside;
use super::holder::Holder;
use super::survey::{Guarded, Spot, Surveyor};
use crate::message::{CallId, SessionId};
use crate::policy::{Fence, Guard};

/// Each with where it is now, if it was moved.
pub(super) type Moved = Vec<(PathBuf, Option<PathBuf>)>;

/// Who else may be making protected files, and rightly.
#[derive(Clone, Default)]
pub(super) struct Alibis {
    /// The files that were lately written with the gate's leave.
    pub(super) spared: Vec<PathBuf>,
    /// The unconfined commands under way. There is no telling what they make.
    pub(super) unconfined: Vec<(SessionId, CallId)>,
}

pub(super) struct Room {
    pub(super) holder: Option<Holder>,
    pub(super) survey: Surveyor,
    /// What was there at the last look.
    pub(super) guarded: Guarded,
    /// The commands under way that can write.
    pub(super) writers: usize,
    /// One of those has run, and may have left a process behind.
    pub(super) is_watched: bool,
}

impl Room {
    pub(super) fn new(fence: Fence) -> Self {
        Self {
            holder: None,
            survey: Surveyor::new(fence),
            guarded: Guarded::new(),
            writers: 0,
            is_watched: false,
        }
    }

    /// Puts aside what has appeared since the last look. What may be somebody else's is only named.
    pub(super) fn look(&mut self, alibis: &Alibis, state: &Path) -> Result<Moved, String> {
        let was_watched = self.is_watched;
        // First, or a process could write between the survey and its own end.
        self.is_watched &=
            self.writers > 0 || self.holder.as_ref().is_some_and(Holder::has_company);
        let found = self.survey.guarded()?;
        let mut moved = Moved::new();
        for (path, spot) in found
            .iter()
            .filter(|(path, spot)| was_watched && self.is_planted(path, spot, alibis))
        {
            // It is the link that makes such a file count.
            let path = spot.alias.as_ref().map_or(path, |alias| &alias.link);
            if !moved.iter().any(|(above, _)| path.starts_with(above)) {
                let may_move = alibis.unconfined.is_empty() && !spot.is_opaque;
                let place = may_move.then(|| put_aside(path, state).ok()).flatten();
                let as_text = |path: &Path| PathBuf::from(&*path.to_string_lossy());
                moved.push((as_text(path), place.as_deref().map(as_text)));
            }
        }
        self.guarded = found;
        let is_gone = |path: &Path| {
            moved
                .iter()
                .any(|(above, place)| place.is_some() && path.starts_with(above))
        };
        self.guarded
            .retain(|path, spot| !is_gone(spot.alias.as_ref().map_or(path, |alias| &alias.link)));
        Ok(moved)
    }

    fn is_planted(&self, path: &Path, spot: &Spot, alibis: &Alibis) -> bool {
        let name = spot.alias.as_ref().map_or(path, |alias| &alias.name);
        let fence = &self.survey.fence;
        self.guarded.get(path) != Some(spot)
            && spot.guard != Guard::Open
            && fence
                .roots
                .iter()
                .any(|root| name.starts_with(root) && name != root)
            && !alibis.spared.iter().any(|spared| spared.starts_with(path))
            && (spot.is_opaque || fence.warden().is_fixed(name))
    }

    /// Takes all that is there now for rightly there.
    pub(super) fn accept(&mut self) -> Result<(), String> {
        self.guarded = self.survey.guarded()?;
        Ok(())
    }
}
