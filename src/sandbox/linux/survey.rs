//! Finds the files that a fence guards. Only the folders that have changed are read again.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::disk::SETTLED_AFTER;
use crate::policy::{Fence, Guard, Warden};

const MAX_ENTRIES: usize = 1_000_000;

/// How far below a link to a folder names are looked at.
const LINKED_DEPTH: usize = 3;

/// Each path whose guard is not that of its folder, and each guarded link.
pub(super) type Guarded = BTreeMap<PathBuf, Spot>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spot {
    pub(super) guard: Guard,
    /// If it is a link: what it says, and whether that exists.
    link: Option<(PathBuf, bool)>,
    /// Set where it is guarded only by the name that a link to a folder gives it.
    pub(super) alias: Option<Alias>,
    /// A folder that cannot be read, and so may hold anything.
    pub(super) is_opaque: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Alias {
    pub(super) link: PathBuf,
    pub(super) name: PathBuf,
}

pub(super) struct Surveyor {
    pub(super) fence: Fence,
    listings: HashMap<PathBuf, Listing>,
}

#[derive(Default)]
struct Listing {
    /// `None` if it was too fresh to tell by.
    stamp: Option<FolderStamp>,
    entries: usize,
    guarded: Vec<(PathBuf, Guard)>,
    folders: Vec<(PathBuf, Guard)>,
    /// Links with no guard of their own. Each may lead to a folder.
    links: Vec<PathBuf>,
}

/// A folder to look into, and the link that it is reached by.
struct Visit {
    folder: PathBuf,
    guard: Guard,
    link: Option<PathBuf>,
}

/// The time of the last change, which unlike that of modification cannot be set back.
type FolderStamp = (u64, i64, i64);

impl Surveyor {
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
        let mut aliased = Vec::new();
        let mut visits = Vec::new();
        for folder in [Path::new("/"), &self.fence.landmarks.home] {
            visits.extend(
                warden
                    .may_hold_guards(folder)
                    .then(|| Visit::of(folder, Guard::Open, None)),
            );
        }
        for root in &self.fence.roots {
            let guard = warden.guard(root, true, Guard::Open);
            found.extend((guard != Guard::Open).then(|| (root.clone(), Spot::at(root, guard))));
            visits.push(Visit::of(root, guard, None));
        }
        let mut entries = 0;
        while let Some(Visit {
            folder,
            guard,
            link,
        }) = visits.pop()
        {
            let metadata = folder.metadata().ok().filter(Metadata::is_dir);
            let Some(metadata) = metadata.filter(|_| !self.listings.contains_key(&folder)) else {
                continue;
            };
            let stamp = stamp(&metadata);
            let kept = earlier
                .remove(&folder)
                .filter(|it| stamp.is_some() && it.stamp == stamp);
            let Some(listing) = kept.or_else(|| Listing::of(&folder, guard, stamp, &warden)) else {
                if link.is_none() && folder.exists() && warden.is_in_workspace(&folder) {
                    let spot = Spot {
                        is_opaque: true,
                        ..Spot::at(&folder, Guard::Hidden)
                    };
                    found.insert(folder, spot);
                }
                continue;
            };
            entries += listing.entries;
            if entries > MAX_ENTRIES {
                return Err(format!(
                    "the workspace has more than {MAX_ENTRIES} files to check"
                ));
            }
            for (path, guard) in &listing.guarded {
                match &link {
                    None => drop(found.insert(path.clone(), Spot::at(path, *guard))),
                    Some(link) => aliased.extend(Spot::behind(link, path, *guard)),
                }
            }
            let depth = link
                .as_ref()
                .and_then(|link| folder.strip_prefix(link).ok());
            if depth.is_none_or(|below| below.iter().count() < LINKED_DEPTH) {
                visits.extend(
                    listing
                        .folders
                        .iter()
                        .map(|(path, guard)| Visit::of(path, *guard, link.as_deref())),
                );
            }
            if link.is_none() {
                visits.extend(
                    listing
                        .links
                        .iter()
                        .map(|path| Visit::of(path, Guard::Open, Some(path))),
                );
            }
            self.listings.insert(folder, listing);
        }
        for (real, spot) in aliased {
            let mut known = real.ancestors().filter_map(|path| found.get(path));
            if known.next().is_none_or(|known| known.guard < spot.guard) {
                found.insert(real, spot);
            }
        }
        Ok(found)
    }
}

impl Visit {
    fn of(folder: &Path, guard: Guard, link: Option<&Path>) -> Self {
        Self {
            folder: folder.to_owned(),
            guard,
            link: link.map(Path::to_owned),
        }
    }
}

impl Spot {
    fn at(path: &Path, guard: Guard) -> Self {
        let link = fs::read_link(path).ok().map(|text| (text, path.exists()));
        Self {
            guard,
            link,
            alias: None,
            is_opaque: false,
        }
    }

    /// With its real path. A link never opens anything.
    fn behind(link: &Path, name: &Path, guard: Guard) -> Option<(PathBuf, Self)> {
        let real = name.parent()?.canonicalize().ok()?.join(name.file_name()?);
        let alias = Some(Alias {
            link: link.to_owned(),
            name: name.to_owned(),
        });
        (guard != Guard::Open).then(|| {
            (
                real,
                Self {
                    alias,
                    ..Self::at(name, guard)
                },
            )
        })
    }
}

impl Listing {
    fn of(
        folder: &Path,
        above: Guard,
        stamp: Option<FolderStamp>,
        warden: &Warden<'_>,
    ) -> Option<Self> {
        let mut listing = Self {
            stamp,
            ..Self::default()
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
            if guard != above || (kind.is_symlink() && guard != Guard::Open) {
                listing.guarded.push((path.clone(), guard));
            } else if kind.is_symlink() && warden.is_projects_own(&path) {
                listing.links.push(path.clone());
            }
            if kind.is_dir() && guard <= Guard::Fixed && warden.may_hold_guards(&path) {
                listing.folders.push((path, guard));
            }
        }
        Some(listing)
    }
}

fn stamp(metadata: &Metadata) -> Option<FolderStamp> {
    let changed = Duration::new(
        metadata.ctime().try_into().ok()?,
        metadata.ctime_nsec().try_into().ok()?,
    );
    let is_settled = SystemTime::UNIX_EPOCH + changed + SETTLED_AFTER < SystemTime::now();
    is_settled.then(|| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}
