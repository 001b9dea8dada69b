//! One session's part of the sandbox. A file that is not there cannot be mounted, so this watches
//! for protected ones that appear while a confined command can write.

use std::path::{Path, PathBuf};

use super::aside::put_aside;
use super::holder::Holder;
use super::survey::{Guarded, Spot, Survey};
use crate::message::CallId;
use crate::policy::{Fence, Guard};

/// Each with where it is now.
pub(super) type Moved = Vec<(PathBuf, Option<PathBuf>)>;

pub(super) struct Room {
    pub(super) holder: Option<Holder>,
    pub(super) survey: Survey,
    /// What was there at the last look.
    pub(super) guarded: Guarded,
    /// The commands under way that can write.
    pub(super) writers: usize,
    /// One of those has run, and may have left a process behind.
    pub(super) is_watched: bool,
    /// The unconfined commands under way. What they make, they may.
    pub(super) unconfined: Vec<CallId>,
}

impl Room {
    pub(super) fn new(fence: Fence) -> Self {
        Self {
            holder: None,
            survey: Survey::new(fence),
            guarded: Guarded::new(),
            writers: 0,
            is_watched: false,
            unconfined: Vec::new(),
        }
    }

    /// Puts aside what has appeared since the last look, unless a file in `spared` is or lies in it.
    pub(super) fn look(&mut self, spared: &[PathBuf], state: &Path) -> Result<Moved, String> {
        let was_watched = self.is_watched;
        // First, or a process could write between the survey and its own end.
        self.is_watched &=
            self.writers > 0 || self.holder.as_ref().is_some_and(Holder::has_company);
        let mut found = self.survey.guarded()?;
        let roots = &self.survey.fence.roots;
        let is_planted = |(path, spot): &(&PathBuf, &Spot)| {
            was_watched
                && (spot.is_opaque || self.survey.fence.warden().is_fixed(path))
                && spot.guard != Guard::Open
                && self.guarded.get(*path) != Some(spot)
                && roots
                    .iter()
                    .any(|root| path.starts_with(root) && *path != root)
                && !spared.iter().any(|spared| spared.starts_with(path))
        };
        let planted: Vec<PathBuf> = found
            .iter()
            .filter(is_planted)
            .map(|(path, _)| path.clone())
            .collect();
        let mut moved = Moved::new();
        for path in planted {
            if !moved.iter().any(|(above, _)| path.starts_with(above)) {
                let place = put_aside(&path, state).ok();
                found.retain(|other, _| place.is_none() || !other.starts_with(&path));
                moved.push((path, place));
            }
        }
        self.guarded = found;
        Ok(moved)
    }

    /// Takes all that is there now for rightly there.
    pub(super) fn accept(&mut self) -> Result<(), String> {
        self.guarded = self.survey.guarded()?;
        Ok(())
    }
}
