//! The real file system: where paths lead, what wildcards match, and what small files say.

mod search;
mod text;

use std::fs;

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

pub(crate) use search::search;
pub(crate) use text::{decoded, read_all, read_text};

use crate::platform;
use crate::policy::{FileKind, Resolved, normalise};

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
const MAX_MATCHES: usize = 1000;
const MAX_VISITED: usize = 20_000;

/// A file can change again within one tick of the clock that stamps it, so a fresher stamp proves
/// nothing.
pub(crate) const SETTLED_AFTER: Duration = Duration::from_millis(50);

/// What these lead to depends on which process looks.
const PER_PROCESS: [&str; 2] = ["/proc", "/dev/fd"];

/// Like `canonicalize`, but the path need not exist and a dangling link is followed too.
pub(crate) fn resolve(path: &Path) -> Option<Resolved> {
    resolve_at_once(path).or_else(|| resolve_name_by_name(path))
}

/// Most paths hold no link, which the system can tell in one look.
fn resolve_at_once(path: &Path) -> Option<Resolved> {
    let is_plain = path.is_absolute()
        && path.as_os_str().len() <= MAX_PATH_BYTES
        && !path
            .components()
            .any(|component| component == Component::ParentDir)
        && !PER_PROCESS.iter().any(|folder| path.starts_with(folder));
    let path = is_plain.then(|| normalise(path))?;
    Some(Resolved {
        entry: platform::entry_without_links(&path)?,
        path,
        link: None,
    })
}

fn resolve_name_by_name(path: &Path) -> Option<Resolved> {
    let mut real = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = 0;
    let mut link = None;
    'again: while rest.as_os_str().len() <= MAX_PATH_BYTES {
        let mut components = rest.components();
        let mut entry = FileKind::Folder;
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => continue,
                Component::Prefix(_) | Component::RootDir => {
                    real.push(component);
                    continue;
                }
                Component::ParentDir => _ = real.pop(),
                _ => real.push(component),
            }
            if PER_PROCESS.iter().any(|folder| real.as_os_str() == *folder) {
                return None;
            }
            entry = match fs::symlink_metadata(&real) {
                Ok(found) if found.is_symlink() => {
                    links += 1;
                    if links > MAX_LINKS {
                        return None;
                    }
                    // With a slash after it, the name is that of the folder behind the link.
                    if components.as_path().as_os_str().is_empty()
                        && !path.to_string_lossy().ends_with('/')
                    {
                        link.get_or_insert(real.clone());
                    }
                    rest = fs::read_link(&real).ok()?.join(components.as_path());
                    real.pop();
                    continue 'again;
                }
                Ok(found) if found.is_dir() => FileKind::Folder,
                Ok(_) => FileKind::File,
                Err(_) => FileKind::Missing,
            };
        }
        return Some(Resolved {
            path: platform::usual_name(real)?,
            entry,
            link,
        });
    }
    None
}

/// Goes one name at a time, so that the work is bounded too: links can make a walk endless.
pub(crate) fn expand(folder: &Path, pattern: &str) -> Option<Vec<String>> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let mut found = vec![PathBuf::new()];
    let mut visited = 0;
    for component in Path::new(pattern).components() {
        let name = component.as_os_str().to_str()?;
        if name == "**" {
            // bash takes it for `*`, and zsh for any number of folders.
            found = [with_all_below(folder, &found, &mut visited)?, found].concat();
            continue;
        }
        if !name.contains(['*', '?', '[']) {
            for path in found.iter_mut() {
                path.push(component);
            }
            continue;
        }
        let wanted = glob::Pattern::new(&name.replace("**", "*")).ok()?;
        for parent in std::mem::take(&mut found) {
            let entries = fs::read_dir(folder.join(&parent))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name());
            // Older shells let `.*` match the folder above.
            for entry in entries.chain(["..".into()]) {
                visited += 1;
                if wanted.matches_with(entry.to_str()?, options) {
                    found.push(parent.join(entry));
                }
                if visited > MAX_VISITED || found.len() > MAX_MATCHES {
                    return None;
                }
            }
        }
    }
    found.retain(|path| {
        !path.as_os_str().is_empty() && folder.join(path).symlink_metadata().is_ok()
    });
    found.sort();
    found.dedup();
    let names = found.iter().map(|path| path.to_str().map(str::to_owned));
    (found.len() <= MAX_MATCHES).then(|| names.collect())?
}

/// Everything below `starts` that is not hidden. A link is listed, and not entered.
fn with_all_below(folder: &Path, starts: &[PathBuf], visited: &mut usize) -> Option<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut open = starts.to_vec();
    while let Some(parent) = open.pop() {
        for entry in fs::read_dir(folder.join(&parent))
            .into_iter()
            .flatten()
            .flatten()
        {
            *visited += 1;
            (*visited <= MAX_VISITED).then_some(())?;
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                found.push(parent.join(entry.file_name()));
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    open.push(parent.join(entry.file_name()));
                }
            }
        }
    }
    Some(found)
}

/// Replaces a file all at once with one that `fill` has written, since others may be using it.
pub(crate) fn replace(
    path: &Path,
    fill: impl FnOnce(&Path) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let new = scratch.path().join("new");
    fill(&new)?;
    if let Ok(before) = fs::metadata(path) {
        fs::set_permissions(&new, before.permissions())?;
    }
    fs::rename(new, path)
}

/// Where `path` leads, or `path` itself if that cannot be told.
pub(crate) fn real(path: &Path) -> PathBuf {
    resolve(path).map_or_else(|| path.to_owned(), |resolved| resolved.path)
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    #[test]
    fn one_look_finds_what_going_name_by_name_finds() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("folder")).unwrap();
        for parent in [top.clone(), top.join("folder")] {
            fs::write(parent.join("file"), "").unwrap();
            for (link, target) in [("up", ".."), ("dangling", "nowhere"), ("proc", "/proc")] {
                platform::link(Path::new(target), &parent.join(link)).unwrap();
            }
        }
        let names = [
            "folder", "file", "missing", "up", "dangling", "proc", ".", "..", "",
        ];
        let pairs = names
            .iter()
            .flat_map(|a| names.map(|b| top.join(a).join(b)));
        let elsewhere = ["/", "/proc/version", "/dev/fd/0", "/dev/null"].map(PathBuf::from);
        for path in pairs
            .flat_map(|path| names.map(|name| path.join(name)))
            .chain(elsewhere)
        {
            assert_eq!(resolve(&path), resolve_name_by_name(&path), "{path:?}");
        }
        assert!(resolve_at_once(&top.join("folder/file")).is_some());
    }
}
