//! The places that one program reads, writes, removes and walks through.

use std::path::{Path, PathBuf};

use super::part::Part;
use super::path_pattern::Access;
use super::place::Place;
use super::search::Search;
use super::searchers::{self, Walker};
use super::site::Site;
use super::sweep::Sweep;
use super::touches::Touches;
use super::{FileKind, normalise};
use crate::shell::{Argv, Form, Relation, Role, Word, WordKind};

/// Stands for the operands that a program such as `xargs` adds.
const FED: &str = "$(the paths that it is handed)";

/// The walk that supplies those operands, and where it starts.
pub(super) struct Feed<'a> {
    pub(super) walker: Walker,
    pub(super) site: Site<'a>,
    /// It takes all that is in its folders.
    pub(super) is_everything: bool,
    /// Nothing but those paths is handed on.
    pub(super) is_exact: bool,
}

/// Adds to `part` what `form` does, which starts at `site`.
pub(super) fn add(
    part: &mut Part,
    form: &Form<'_>,
    placeholder: &str,
    feed: Option<&Feed<'_>>,
    site: &Site<'_>,
) {
    if form.relation != Relation::Fed {
        return add_own(part, &form.argv, Touches::of(&form.argv), site);
    }
    let words = with_fed_operands(form.argv.words, placeholder);
    let argv = Argv::of(&words);
    let mut touches = Touches::of(&argv);
    if let Some(feed) = feed {
        let goes_inside = wipes(&argv)
            || argv.is_recursive()
            || matches!(argv.program.as_str(), "rg" | "mv")
            || argv.has("-r -R");
        if let Some(access) = touches.take(FED) {
            add_sweeps(
                part,
                &feed.walker.for_another(goes_inside),
                access,
                &feed.site,
            );
        }
        if feed.is_everything && argv.role() == Role::Removed {
            part.removes
                .extend(feed.site.all_places(&feed.walker.folders));
        }
    }
    add_own(part, &argv, touches, site);
}

fn with_fed_operands(words: &[Word], placeholder: &str) -> Vec<Word> {
    let is_slot = |word: &Word| word.text.contains(placeholder);
    let fed = || Word::unknown(FED);
    let mut filled: Vec<Word> = words[1..]
        .iter()
        .map(|word| if is_slot(word) { fed() } else { word.clone() })
        .collect();
    filled.insert(0, words[0].clone());
    filled.extend((!words.iter().any(is_slot)).then(fed));
    filled
}

fn add_own(part: &mut Part, argv: &Argv<'_>, touches: Touches, site: &Site<'_>) {
    let mut reads = site.files(&touches.reads);
    // To go somewhere unknown reads nothing; what is done there is judged by itself.
    if matches!(argv.program.as_str(), "cd" | "pushd") {
        reads.retain(|place| place.real.is_some());
    }
    part.reads.extend(reads);
    part.writes.extend(with_links(site.files(&touches.writes)));
    part.may_read.extend(guesses(argv, &touches.may_read, site));
    part.may_write
        .extend(guesses(argv, &touches.may_write, site));
    part.reads_in_history.extend(
        touches
            .in_repository
            .iter()
            .flat_map(|path| in_repository(path, site)),
    );

    let removed = with_links(site.files(&touches.removes));
    part.removes.extend(
        removed
            .iter()
            .filter(|place| place.real.is_some() || wipes(argv))
            .cloned(),
    );
    part.writes.extend(removed);

    if let Some(mut walker) = searchers::reader(argv) {
        walker.folders.retain(|folder| folder.text != FED);
        add_sweeps(part, &walker, Access::Read, site);
    }
    if let Some(walker) = searchers::changer(argv) {
        add_sweeps(part, &walker, Access::Edit, site);
        if searchers::finds_everything(argv) {
            part.removes.extend(site.all_places(&walker.folders));
        }
    }
    if argv.role() == Role::Written && argv.has("-R") {
        part.may_hold.extend(site.files(&touches.writes));
    }
}

/// `rm -r DIR/*` is as good as `rm -r DIR`. `argv` has its wildcards still.
pub(super) fn emptied(argv: &Argv<'_>, site: &Site<'_>) -> Vec<Place> {
    let folder = |word: &Word| {
        let folder = word
            .text
            .trim_end_matches('/')
            .strip_suffix('*')
            .filter(|_| word.kind == WordKind::Pattern)?;
        (folder.is_empty() || folder.ends_with('/')).then(|| Word {
            kind: WordKind::Literal,
            text: format!("{folder}."),
            ..word.clone()
        })
    };
    let folders: Vec<Word> = argv
        .own_operands()
        .filter(|_| wipes(argv))
        .filter_map(|operand| folder(&operand.word))
        .collect();
    site.all_places(&folders)
}

/// Whether it removes folders with all that is in them.
pub(super) fn wipes(argv: &Argv<'_>) -> bool {
    let needs_option = matches!(
        argv.program.as_str(),
        "rm" | "git" | "rmdir" | "unlink" | "shred"
    );
    argv.role() == Role::Removed && (!needs_option || argv.has("-r") || argv.may_abbreviate("-r"))
}

/// A program that removes or replaces a symlink acts where the link lies.
pub(super) fn with_links(mut places: Vec<Place>) -> Vec<Place> {
    let links: Vec<Place> = places
        .iter()
        .filter_map(|place| place.link.clone())
        .map(Place::at)
        .collect();
    places.extend(links);
    places
}

/// Of a known program's words that cannot be located, only those count that look like a path.
fn guesses(argv: &Argv<'_>, words: &[Word], site: &Site<'_>) -> Vec<Place> {
    let counts = |word: &&Word| {
        word.kind == WordKind::Literal
            || !argv.is_known()
            || word.text.contains(['/', '.', '*'])
            || word.text == FED
    };
    let words: Vec<Word> = words
        .iter()
        .filter(counts)
        .filter(|word| !(word.text.is_empty() || word.is_tame && argv.program == "git"))
        .cloned()
        .collect();
    site.files(&words)
}

/// The repository's top is not known, so every folder that could be it is tried.
fn in_repository(path: &Word, site: &Site<'_>) -> Vec<Place> {
    if path.kind != WordKind::Literal {
        return site.places(path);
    }
    let tops = site
        .folders
        .iter()
        .map(PathBuf::as_path)
        .chain(site.ground.workspace.tops());
    let below = Path::new(path.text.trim_start_matches('/'));
    tops.map(|top| Place::at(normalise(&top.join(below))))
        .collect()
}

fn add_sweeps(part: &mut Part, walker: &Walker, access: Access, site: &Site<'_>) {
    let mut places = site.files(&walker.folders);
    if walker.takes_revisions && !places.iter().any(Place::exists) {
        places.extend(site.places(&Word::literal(".")));
    }
    for place in places {
        let Some(folder) = place.real.clone() else {
            part.may_read.push(Place {
                is_any: true,
                ..place
            });
            continue;
        };
        if place.entry != FileKind::Folder {
            continue;
        }
        let mut filter = walker.filter.clone();
        if walker.globs_start_here && !filter.globs.is_empty() {
            let here = site
                .folders
                .first()
                .and_then(|here| site.ground.disk.resolve(here));
            filter.globs_from = here.map(|here| here.path);
        }
        part.sweeps.push(Sweep::new(
            Search { folder, filter },
            access,
            walker.dialect,
        ));
    }
}
