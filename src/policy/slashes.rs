//! Paths as rules spell them on every system: with slashes, and with `C:\` as `/c/`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub(crate) fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        from_windows(&text).into()
    } else {
        text
    }
}

/// The absolute path that a rule spells as `/` and then `stem`.
pub(super) fn from_root(stem: &str) -> PathBuf {
    match to_windows(stem).filter(|_| cfg!(windows)) {
        Some(path) => path.into(),
        None => Path::new("/").join(stem),
    }
}

/// Whether it starts with a drive, as `C:/Users` does.
pub(super) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

pub(super) fn from_windows(path: &str) -> String {
    let path = path.trim_start_matches(r"\\?\").replace('\\', "/");
    if has_drive(&path) {
        format!("/{}{}", path[..1].to_lowercase(), &path[2..])
    } else {
        path
    }
}

fn to_windows(stem: &str) -> Option<String> {
    let (drive, rest) = stem.split_once('/').unwrap_or((stem, ""));
    (drive.len() == 1).then(|| format!(r"{drive}:\{}", rest.replace('/', r"\")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_and_a_rules_spelling_of_it_lead_to_each_other() {
        for (path, spelt) in [(r"c:\Users\me\.ssh", "/c/Users/me/.ssh"), (r"d:\", "/d/")] {
            assert_eq!(from_windows(path), spelt);
            assert_eq!(to_windows(&spelt[1..]).as_deref(), Some(path));
        }
        assert_eq!(from_windows(r"\\?\C:\a/b"), "/c/a/b");
        assert_eq!(from_windows(r"src\a.rs"), "src/a.rs");
        assert_eq!(to_windows("etc/hosts"), None);
    }
}
