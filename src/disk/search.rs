//! Walks a folder as a search program would, with ripgrep's own code.

use std::time::{Duration, Instant};

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::policy::{Filter, Found, Ignores, Met, Search};

/// For a slow disk, on which the budget of entries would take too long.
const MAX_TIME: Duration = Duration::from_millis(700);

pub(crate) fn search(
    search: &Search,
    budget: usize,
    wanted: &mut dyn FnMut(&Met) -> bool,
) -> Found {
    search_until(Instant::now() + MAX_TIME, search, budget, wanted)
}

fn search_until(
    deadline: Instant,
    search: &Search,
    budget: usize,
    wanted: &mut dyn FnMut(&Met) -> bool,
) -> Found {
    let mut files = Vec::new();
    let mut visited = 0;
    // What the gate cannot read, the program cannot either.
    for entry in walk(search).build().flatten() {
        visited += 1;
        if visited > budget || (visited % 256 == 0 && Instant::now() > deadline) {
            return Found {
                files,
                visited: None,
            };
        }
        let is_file = entry.file_type().is_some_and(|kind| !kind.is_dir());
        if search.filter.lists_links || (is_file && !is_unfollowed(&entry, &search.filter)) {
            let may_lead_away = search.filter.follows_links || entry.path_is_symlink();
            let path = entry.into_path();
            let real = may_lead_away
                .then(|| super::real(&path))
                .filter(|real| *real != path);
            files.extend(Some(Met { path, real }).filter(|met| wanted(met)));
        }
    }
    Found {
        files,
        visited: Some(visited),
    }
}

fn is_unfollowed(entry: &DirEntry, filter: &Filter) -> bool {
    entry.path_is_symlink() && !filter.follows_links
}

fn walk(search: &Search) -> WalkBuilder {
    let filter = &search.filter;
    let honours_git = filter.ignores != Ignores::None;
    let mut walk = WalkBuilder::new(&search.folder);
    walk.standard_filters(honours_git)
        .ignore(filter.ignores == Ignores::Ripgrep)
        .hidden(filter.skips_hidden)
        .follow_links(filter.follows_links)
        .max_depth(filter.max_depth);
    if filter.ignores == Ignores::Ripgrep {
        walk.add_custom_ignore_filename(".rgignore");
    }
    // A filter that cannot be read leaves nothing out.
    if let Ok(types) = types(&filter.types) {
        walk.types(types);
    }
    match globs(search) {
        // Only ripgrep lets a glob bring back what is ignored.
        Ok(globs) if filter.ignores == Ignores::Git => {
            walk.filter_entry(move |entry| {
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                !globs.matched(entry.path(), is_folder).is_ignore()
            });
        }
        Ok(globs) => _ = walk.overrides(globs),
        Err(_) => _ = walk.standard_filters(false),
    }
    walk
}

fn globs(search: &Search) -> Result<Override, ignore::Error> {
    let mut globs =
        OverrideBuilder::new(search.filter.globs_from.as_ref().unwrap_or(&search.folder));
    for glob in &search.filter.globs {
        globs.add(glob)?;
    }
    globs.build()
}

fn types(names: &[String]) -> Result<Types, ignore::Error> {
    let mut types = TypesBuilder::new();
    if !names.is_empty() {
        types.add_defaults();
    }
    for name in names {
        types.select(name);
    }
    types.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_that_runs_out_of_time_says_that_it_is_not_whole() {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..300 {
            std::fs::write(folder.path().join(number.to_string()), "").unwrap();
        }
        let search = Search {
            folder: folder.path().into(),
            filter: Filter::default(),
        };
        let visited_in =
            |time| search_until(Instant::now() + time, &search, 1000, &mut |_| true).visited;
        assert_eq!(visited_in(Duration::from_secs(600)), Some(301));
        assert_eq!(visited_in(Duration::ZERO), None);
    }
}
