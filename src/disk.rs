//! The real file system, as policy asks about it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::policy::{Entry, Resolved};

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
const MAX_MATCHES: usize = 1000;

/// Like `canonicalize`, but the path need not exist and a dangling link is followed too.
pub(crate) fn resolve(path: &Path) -> Option<Resolved> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    while let Some(component) = rest.components().next().filter(|_| rest.as_os_str().len() <= MAX_PATH_BYTES)
    {
        let mut after: PathBuf = rest.components().skip(1).collect();
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            _ => real.push(component),
        }
        // What these lead to depends on which process looks.
        if real == Path::new("/proc") || real == Path::new("/dev/fd") {
            return None;
        }
        if let Ok(target) = fs::read_link(&real) {
            links += 1;
            real.pop();
            after = (links <= MAX_LINKS).then(|| target.join(after))?;
        }
        rest = after;
    }
    let entry = fs::metadata(&real)
        .map_or(Entry::Missing, |found| if found.is_dir() { Entry::Folder } else { Entry::File });
    rest.as_os_str().is_empty().then_some(Resolved { path: real, entry })
}

pub(crate) fn expand(folder: &Path, pattern: &str) -> Option<Vec<String>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let whole = Path::new(&glob::Pattern::escape(folder.to_str()?)).join(pattern);
    // The library's own handling of leading dots would also hide names from a pattern that spells the dot.
    let wanted = glob::Pattern::new(whole.components().collect::<PathBuf>().to_str()?).ok()?;
    let found: Vec<PathBuf> = glob::glob(whole.to_str()?).ok()?.flatten().take(MAX_MATCHES + 1).collect();
    let is_hidden = |path: &PathBuf| {
        !pattern.contains("..") && !wanted.matches_path_with(&path.components().collect::<PathBuf>(), options)
    };
    let name = |path: &PathBuf| path.strip_prefix(folder).unwrap_or(path).to_str().map(str::to_owned);
    (found.len() <= MAX_MATCHES).then(|| found.iter().filter(|path| !is_hidden(path)).map(name).collect())?
}
