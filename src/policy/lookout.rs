//! Looks inside the folders that an action searches, copies or removes whole, for what a deny or
//! ask rule names.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::part::Part;
use super::path_index::{folded, stems};
use super::path_pattern::{Access, Anchor};
use super::search::{Ignores, Met};
use super::site::Ground;

use super::sweep::{Obstacle, Sweep};
use super::{List, Rule, Rules, Workspace};
use crate::wildcard::matches_wildcard;

/// A message names no more exclusions than this.
const MAX_OBSTACLES: usize = 8;

pub(super) fn look_inside(parts: &mut [Part], rules: &Rules, ground: Ground<'_>) {
    let workspace = ground.workspace;
    let mut writes = parts.iter().flat_map(|part| &part.writes);
    let changes_ignores = writes.any(|place| {
        place
            .last_name()
            .is_none_or(|name| name.ends_with("ignore"))
    });
    let guarded = LazyCell::new(|| {
        let of_rules = tightening(rules, Access::Edit).flat_map(|rule| stems(rule, workspace));
        of_rules.map(|(stem, _)| stem).collect::<Vec<_>>()
    });
    for part in parts {
        for sweep in &mut part.sweeps {
            if changes_ignores {
                sweep.search.filter.ignores = Ignores::None;
            }
            if may_meet(sweep, rules, workspace) {
                walk(sweep, rules, ground);
            }
        }
        // A name that matches at any depth moves along with its folder, and is not looked for.
        let folders = part
            .removes
            .iter()
            .chain(&part.may_hold)
            .filter_map(|place| place.real.as_deref());
        for folder in folders {
            let inside = guarded
                .iter()
                .filter(|stem| stem.starts_with(folder) && *stem != folder);
            part.may_write
                .extend(inside.flat_map(|stem| ground.locate(stem)));
        }
    }
}

fn tightening(rules: &Rules, access: Access) -> impl Iterator<Item = &Rule> {
    [List::Deny, List::Ask]
        .into_iter()
        .flat_map(move |list| rules.restricting(list, access))
}

/// Most rules are about the home folder, and then a search of the workspace needs no walk.
fn may_meet(sweep: &Sweep, rules: &Rules, workspace: &Workspace) -> bool {
    let folder = folded(&sweep.search.folder);
    let is_near = |path: &PathBuf| {
        let path = folded(path);
        folder.starts_with(&path) || path.starts_with(&folder)
    };
    let is_near_checkout = workspace.checkouts.iter().any(is_near);
    let is_loose = |(anchor, _): &(Anchor, String)| {
        *anchor == Anchor::Anywhere || (*anchor == Anchor::Start && is_near_checkout)
    };
    tightening(rules, sweep.access).any(|rule| {
        sweep.search.filter.follows_links
            || rule
                .path()
                .is_some_and(|path| path.stems.iter().any(is_loose))
            || stems(rule, workspace).iter().any(|(stem, _)| is_near(stem))
    })
}

fn walk(sweep: &mut Sweep, rules: &Rules, ground: Ground<'_>) {
    let mut obstacles: Vec<(Obstacle, Rule)> = Vec::new();
    let rule_for = |path: &Path| {
        [List::Deny, List::Ask]
            .into_iter()
            .find_map(|list| rules.stopping(list, sweep.access, path, ground.workspace))
    };
    let mut wanted = |met: &Met| {
        let Some(rule) = rule_for(&met.path).or_else(|| rule_for(met.real.as_ref()?)) else {
            return false;
        };
        let obstacle = obstacle(&met.path, &sweep.search.folder, rule, |folder| {
            rule_for(folder).is_some()
        });
        let has_room = obstacles
            .iter()
            .filter(|(_, other)| other.list == rule.list)
            .count()
            < MAX_OBSTACLES;
        let is_new = has_room && obstacles.iter().all(|(known, _)| *known != obstacle);
        if is_new {
            obstacles.push((obstacle, rule.clone()));
        }
        is_new
    };
    let found = ground.disk.search(&sweep.search, &mut wanted);
    sweep.unchecked = found
        .visited
        .is_none()
        .then(|| tightening(rules, sweep.access).next().cloned())
        .flatten();
    let met = found.files.into_iter().zip(obstacles);
    sweep.meets = met
        .map(|(met, (obstacle, rule))| (met.path, obstacle, rule))
        .collect();
}

/// The name to leave out so that a walk of `folder` misses `path`, and others like it.
fn obstacle(
    path: &Path,
    folder: &Path,
    rule: &Rule,
    is_stopped: impl Fn(&Path) -> bool,
) -> Obstacle {
    let above = path
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(folder) && *above != folder);
    let top = above
        .filter(|above| is_stopped(above))
        .last()
        .unwrap_or(path);
    let name = top.file_name().unwrap_or_default().to_string_lossy();
    let wildcard = rule
        .text
        .trim_end_matches(')')
        .rsplit(['/', '('])
        .next()
        .filter(|last| !last.trim_matches('*').is_empty() && matches_wildcard(last, &name));
    (
        wildcard.map_or_else(|| globset::escape(&name), str::to_owned),
        top != path,
    )
}
