//! Finds the files that a fence guards. Only the folders that have changed are read again.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::policy::{Fence, Guard, Warden};

const MAX_ENTRIES: usize = 1_000_000;

/// A folder can change again within one tick of the clock that stamps it.
const SETTLED_AFTER: Duration = Duration::from_millis(50);

/// Each path whose guard is not that of its folder.
pub(super) type Guarded = BTreeMap<PathBuf, Spot>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spot {
    pub(super) guard: Guard,
    /// What it says, if it is a link.
    pub(super) link: Option<PathBuf>,
    /// A folder that cannot be read, and so may hold anything.
    pub(super) is_opaque: bool,
}

pub(super) struct Survey {
    pub(super) fence: Fence,
    listings: HashMap<PathBuf, Listing>,
}

struct Listing {
    /// `None` if it was too fresh to tell by.
    stamp: Option<Stamp>,
    entries: usize,
    spots: Vec<(PathBuf, Spot)>,
    folders: Vec<(PathBuf, Guard)>,
}

/// The time of the last change, which unlike that of modification cannot be set back.
type Stamp = (u64, i64, i64);

impl Survey {
    pub(super) fn new(fence: Fence) -> Self {
        Self {
            fence,
            listings: HashMap::new(),
        }
    }

    pub(super) fn guarded(&mut self) -> Result<Guarded, String> {
        let warden = self.fence.warden();
        let mut earlier = std::mem::take(&mut self.listings);
        let mut found = Guarded::new();
        let outside = [Path::new("/"), &self.fence.landmarks.home];
        let mut folders: Vec<_> = outside
            .into_iter()
            .filter(|it| warden.may_hold_guards(it))
            .map(|it| (it.to_owned(), Guard::Open))
            .collect();
        for root in &self.fence.roots {
            let guard = warden.guard(root, true, Guard::Open);
            found.extend((guard != Guard::Open).then(|| (root.clone(), Spot::plain(guard))));
            folders.push((root.clone(), guard));
        }
        let mut entries = 0;
        while let Some((folder, guard)) = folders.pop() {
            let Some(metadata) = folder.symlink_metadata().ok().filter(Metadata::is_dir) else {
                continue;
            };
            if self.listings.contains_key(&folder) {
                continue;
            }
            let stamp = stamp(&metadata);
            let kept = earlier
                .remove(&folder)
                .filter(|it| stamp.is_some() && it.stamp == stamp);
            let Some(listing) = kept.or_else(|| Listing::of(&folder, guard, stamp, &warden)) else {
                if folder.exists() && self.fence.roots.iter().any(|root| folder.starts_with(root)) {
                    found.insert(
                        folder,
                        Spot {
                            is_opaque: true,
                            ..Spot::plain(Guard::Hidden)
                        },
                    );
                }
                continue;
            };
            entries += listing.entries;
            if entries > MAX_ENTRIES {
                return Err(format!(
                    "the workspace has more than {MAX_ENTRIES} files to check"
                ));
            }
            found.extend(listing.spots.iter().cloned());
            folders.extend(listing.folders.iter().cloned());
            self.listings.insert(folder, listing);
        }
        Ok(found)
    }
}

impl Spot {
    fn plain(guard: Guard) -> Self {
        Self {
            guard,
            link: None,
            is_opaque: false,
        }
    }
}

impl Listing {
    fn of(folder: &Path, above: Guard, stamp: Option<Stamp>, warden: &Warden<'_>) -> Option<Self> {
        let mut listing = Self {
            stamp,
            entries: 0,
            spots: Vec::new(),
            folders: Vec::new(),
        };
        // Its names may be readable while its files are out of reach.
        folder.join(".").symlink_metadata().ok()?;
        for entry in fs::read_dir(folder).ok()?.flatten() {
            let Ok(kind) = entry.file_type() else {
                continue;
            };
            let path = entry.path();
            let guard = warden.guard(&path, kind.is_dir(), above);
            listing.entries += 1;
            if guard != above {
                let link = kind
                    .is_symlink()
                    .then(|| fs::read_link(&path).unwrap_or_default());
                listing.spots.push((
                    path.clone(),
                    Spot {
                        link,
                        ..Spot::plain(guard)
                    },
                ));
            }
            if kind.is_dir() && guard <= Guard::Fixed && warden.may_hold_guards(&path) {
                listing.folders.push((path, guard));
            }
        }
        Some(listing)
    }
}

fn stamp(metadata: &Metadata) -> Option<Stamp> {
    let changed = Duration::new(
        metadata.ctime().try_into().ok()?,
        metadata.ctime_nsec().try_into().ok()?,
    );
    let is_settled = SystemTime::UNIX_EPOCH + changed + SETTLED_AFTER < SystemTime::now();
    is_settled.then(|| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}
