//! `xargs` and `find -exec` with a program that only reads.

use std::path::Path;

use super::arguments::{Operands, listed};
use super::effects::Feed;
use super::search::{Ignores, Met, Search};
use super::{FileKind, is_within, programs};
use crate::shell::{Argv, Word, WordKind};

/// Stands for each path that is handed on.
const PATH: &str = "./a-path-that-is-handed-on";

/// What the command reads by its own words, if it only reads whatever it is handed.
pub(super) fn prove(words: &[Word], feed: Option<&Feed<'_>>) -> Option<Operands> {
    let (own, reader, is_split) = match words.first()?.text.as_str() {
        "xargs" => xargs(&words[1..])?,
        "find" => find(words)?,
        _ => return None,
    };
    let mut found =
        programs::prove(&reader).filter(|it| it.writes.is_empty() && it.remote.is_none())?;
    // With no path, or with a folder, such a reader goes where no walk was checked.
    let argv = Argv::of(&reader);
    let follows_links = argv.program == "diff" || (argv.program == "grep" && argv.has("-R"));
    (!follows_links).then_some(())?;
    // These take nothing for a file, nor for an option that acts.
    let only_prints = ["echo", "basename", "dirname"].contains(&&*reader[0].text);
    (only_prints || hands_on_plain_paths(feed?, is_split)).then_some(())?;
    found.reads.retain(|path| path.text != PATH);
    found
        .reads
        .iter()
        .all(|path| !path.text.contains(PATH))
        .then_some(())?;
    found.reads.extend(own.reads);
    Some(found)
}

/// The proof for the feeder itself, the command that it runs, and whether it splits at blanks.
type Feeding = (Operands, Vec<Word>, bool);

fn xargs(mut words: &[Word]) -> Option<Feeding> {
    let (mut placeholder, mut is_split) = (None, true);
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        (option.kind == WordKind::Literal).then_some(())?;
        let (name, attached) = option.text.split_at_checked(2)?;
        let takes_next = attached.is_empty() && listed("-I -n -L -P", name);
        let value = if takes_next {
            &*words
                .get(1)
                .filter(|word| word.kind == WordKind::Literal)?
                .text
        } else {
            attached
        };
        match (name, value) {
            ("-0", "") => is_split = false,
            ("-r", "") | ("--", "no-run-if-empty") => {}
            ("-I", "{}" | "%" | "@" | "_") => placeholder = Some(value),
            ("-n" | "-L" | "-P", count) if count.parse::<u32>().is_ok() => {}
            _ => return None,
        }
        words = &words[1 + usize::from(takes_next)..];
    }
    let echo = [Word::literal("echo")];
    let command = if words.is_empty() { &echo } else { words };
    Some((
        Operands::default(),
        handed_paths(command, placeholder)?,
        is_split,
    ))
}

fn find(words: &[Word]) -> Option<Feeding> {
    let start = words.iter().position(|word| word.text == "-exec")?;
    let ends = |at: &usize| {
        words[*at].text == ";" || (words[*at].text == "+" && words[at - 1].text == "{}")
    };
    let end = (start + 2..words.len()).find(ends)?;
    let command = &words[start + 1..end];
    // A word that is not known could end the command early.
    command
        .iter()
        .all(|word| word.kind == WordKind::Literal)
        .then_some(())?;
    let without = [
        &words[..start],
        &[Word::literal("-print")],
        &words[end + 1..],
    ]
    .concat();
    Some((
        programs::prove(&without)?,
        handed_paths(command, Some("{}"))?,
        false,
    ))
}

/// With several paths, since a program such as `uniq` writes its second operand.
fn handed_paths(command: &[Word], placeholder: Option<&str>) -> Option<Vec<Word>> {
    let paths = || vec![Word::literal(PATH); 3];
    let Some(placeholder) = placeholder else {
        return Some([command.to_vec(), paths()].concat());
    };
    let mut words = Vec::new();
    for (at, word) in command.iter().enumerate() {
        match word.text.contains(placeholder) {
            false => words.push(word.clone()),
            true if at == 0 => return None,
            true if word.text == placeholder => words.extend(paths()),
            true => (command[0].text == "echo").then_some(())?,
        }
    }
    Some(words)
}

/// Whether none of the files of that walk is a link out of the workspace, and no name could be
/// taken for an option or for several paths.
fn hands_on_plain_paths(feed: &Feed<'_>, is_split: bool) -> bool {
    let Feed { walker, site, .. } = feed;
    let workspace = site.ground.workspace;
    let is_odd = |path: &Path| {
        let text = path.to_string_lossy();
        let splits =
            |c: char| c == '\n' || (is_split && (c.is_whitespace() || "'\"\\".contains(c)));
        text.starts_with('-') || text.contains("/-") || text.contains(splits)
    };
    let places = site.files(&walker.folders);
    let are_named_plainly = walker
        .folders
        .iter()
        .all(|word| !is_odd(word.text.as_ref()));
    are_named_plainly
        && places.iter().all(|place| match &place.real {
            Some(folder) if place.entry == FileKind::Folder => {
                let mut filter = walker.filter.clone();
                filter.lists_links = true;
                // git lists a tracked file even if it is ignored.
                if filter.ignores == Ignores::Git {
                    filter.ignores = Ignores::None;
                    filter.globs.push("!.git/".into());
                }
                let mut is_suspect = |met: &Met| {
                    let leads_out = |real: &Path| !is_within(real, &workspace.roots);
                    met.real.as_deref().is_some_and(leads_out)
                        || met.path.strip_prefix(folder).is_ok_and(is_odd)
                };
                let search = Search {
                    folder: folder.clone(),
                    filter,
                };
                let found = site.ground.disk.search(&search, &mut is_suspect);
                found.visited.is_some() && found.files.is_empty()
            }
            real => real.is_some(),
        })
}
