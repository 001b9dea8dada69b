//! What a reader gets at besides its operands: the folders that a wildcard lists, and the ends of
//! the links that it follows.

use std::path::Path;

use super::FileKind;
use super::part::Part;
use super::place::Place;
use super::search::{Filter, Met, Search};
use super::site::Site;
use crate::shell::{Word, WordKind};

/// The folders outside the workspace whose names the wildcards in `words` show.
pub(super) fn listed_folders(words: &[Word], site: &Site<'_>) -> Vec<Place> {
    let patterns = words.iter().filter(|word| word.kind == WordKind::Pattern);
    let mut folders: Vec<Word> = patterns
        .flat_map(|pattern| site.expand(pattern, false))
        .filter_map(|name| Some(Word::literal(Path::new(&name.text).parent()?.to_str()?)))
        .filter(|folder| !folder.text.is_empty())
        .collect();
    folders.dedup();
    let mut places = site.files(&folders);
    let is_unlocated = |word: &&Word| word.kind == WordKind::Dynamic && word.text.contains("/*");
    places.extend(
        words
            .iter()
            .filter(is_unlocated)
            .map(|word| Place::unknown(&word.text)),
    );
    places.retain(|place| !site.ground.workspace.contains(place));
    places
}

/// Where the links lead that take `program` out of the workspace.
pub(super) fn followed_links(part: &Part, program: &str, site: &Site<'_>) -> Vec<Place> {
    let sweeps = part.sweeps.iter().map(|sweep| sweep.search.clone());
    let mut searches: Vec<Search> = sweeps.filter(|it| it.filter.follows_links).collect();
    // Given two folders, it compares the files in them even without `-r`.
    if program == "diff" && searches.is_empty() {
        let folders = part.reads.iter().filter(|it| it.entry == FileKind::Folder);
        searches.extend(folders.filter_map(|place| {
            Some(Search {
                folder: place.real.clone()?,
                filter: Filter {
                    follows_links: true,
                    max_depth: Some(1),
                    ..Filter::default()
                },
            })
        }));
    }
    let roots = &site.ground.workspace.roots;
    let mut places = Vec::new();
    for mut search in searches {
        search.filter.lists_links = true;
        let is_outside = |real: &Path| {
            !roots
                .iter()
                .chain([&search.folder])
                .any(|root| real.starts_with(root))
        };
        let mut leads_out = |met: &Met| met.real.as_deref().is_some_and(is_outside);
        let found = site.ground.disk.search(&search, &mut leads_out);
        places.extend(
            found
                .files
                .into_iter()
                .filter_map(|met| met.real)
                .map(Place::at),
        );
        if found.visited.is_none() {
            places.push(Place::unknown(&search.folder));
        }
    }
    places
}
