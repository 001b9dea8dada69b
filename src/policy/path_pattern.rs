//! What stands in the brackets of a `Read` or `Edit` rule.

use std::borrow::Cow;

use globset::{Glob, GlobBuilder};
use icu_normalizer::ComposingNormalizerBorrowed;

use super::slashes::{from_windows, has_drive};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    Read,
    Edit,
}

/// Where a pattern starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    /// The folder of the rule's file, or else the workspace.
    Start,
    Home,
    Root,
    /// As [`Self::Start`] for a path below it, so that the workspace's own name does not count.
    /// For any other path, the root.
    Anywhere,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PathPattern {
    pub(super) access: Access,
    /// It takes its paths out of the other rules of its list and file.
    pub(super) is_exception: bool,
    pub(super) globs: Vec<(Anchor, Glob)>,
    /// For each reading, the names ahead of its first wildcard, as they are written.
    pub(super) stems: Vec<(Anchor, String)>,
    /// Its last name, where that is plainly a file's.
    file_name: Option<Glob>,
}

/// One spelling for each name. Deny and ask rules ignore letter case too, as many disks do.
pub(super) fn fold(text: &str, tightens: bool) -> Cow<'_, str> {
    let composed = if text.is_ascii() {
        text.into()
    } else {
        ComposingNormalizerBorrowed::new_nfc().normalize(text)
    };
    if tightens && composed.contains(char::is_uppercase) {
        return composed.to_lowercase().into();
    }
    composed
}

impl PathPattern {
    pub(super) fn new(access: Access, argument: &str, tightens: bool) -> Result<Self, String> {
        // Where a backslash parts folders, it escapes nothing.
        let with_slashes = cfg!(windows).then(|| argument.replace('\\', "/"));
        let argument = with_slashes.as_deref().unwrap_or(argument);
        let path = argument.strip_prefix('!');
        let is_exception = path.is_some();
        let written = path.unwrap_or(argument);
        let path = fold(written, tightens);
        if path.split('/').any(|name| name == "..") {
            return Err("`..` cannot be matched; start from `~/` or `//`".into());
        }
        if path.is_empty() {
            return Err("say what `!` makes an exception of".into());
        }
        let last = path.rsplit('/').next().unwrap_or_default();
        let is_file = last.starts_with(".env")
            || last
                .rfind('.')
                .is_some_and(|dot| dot > 0 && !last.ends_with('*'));
        let mut pattern = Self {
            access,
            is_exception,
            globs: Vec::new(),
            stems: readings(written, tightens)
                .into_iter()
                .map(|(anchor, source)| (anchor, stem(&source)))
                .collect(),
            file_name: glob(last).ok().filter(|_| is_file),
        };
        for (anchor, source) in readings(&path, tightens) {
            pattern.add(anchor, &source)?;
            // Web frameworks name folders `[slug]`.
            if tightens && source.contains('[') && !source.contains('\\') {
                pattern.add(anchor, &source.replace('[', r"\[").replace(']', r"\]"))?;
            }
        }
        Ok(pattern)
    }

    /// A folder stands for itself and for all that is in it.
    fn add(&mut self, anchor: Anchor, source: &str) -> Result<(), String> {
        let source = source.trim_end_matches('/').trim_end_matches("/**");
        if ["", ".", "**"].contains(&source) {
            self.globs.push((anchor, glob("**")?));

            return Ok(());
        }
        self.globs.extend([
            (anchor, glob(source)?),
            (anchor, glob(&format!("{source}/**"))?),
        ]);

        Ok(())
    }

    /// Whether it could match a file of this name, in a folder that is not known.
    pub(super) fn could_match_name(&self, name: &str) -> bool {
        self.file_name
            .as_ref()
            .is_none_or(|glob| glob.compile_matcher().is_match(&*fold(name, true)))
    }
}

fn stem(source: &str) -> String {
    Some(split_at_wildcard(source).0)
        .filter(|stem| stem != ".")
        .unwrap_or_default()
}

/// The names ahead of the first wildcard, and the rest.
pub(super) fn split_at_wildcard(path: &str) -> (String, String) {
    let names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
    let fixed = names
        .iter()
        .take_while(|name| !name.contains(WILDCARDS))
        .count();
    (names[..fixed].join("/"), names[fixed..].join("/"))
}

fn glob(source: &str) -> Result<Glob, String> {
    let built = GlobBuilder::new(source)
        .literal_separator(true)
        .backslash_escape(true)
        .build();
    built.map_err(|error| error.kind().to_string())
}

/// Deny and ask rules take every reading that people mean, and allow rules the narrowest.
fn readings(path: &str, tightens: bool) -> Vec<(Anchor, String)> {
    let anywhere = if tightens {
        Anchor::Anywhere
    } else {
        Anchor::Start
    };
    let is_one_name = |path: &str| !path.contains('/') && !["", ".", "**"].contains(&path);
    if let Some(rest) = path.strip_prefix("//") {
        return vec![(Anchor::Root, rest.into())];
    }
    if let Some(rest) = path.strip_prefix("~/").or((path == "~").then_some("")) {
        return vec![(Anchor::Home, rest.into())];
    }
    if let Some(rest) = path.strip_prefix('/') {
        let from_root = tightens.then(|| (Anchor::Root, rest.into()));
        return [(Anchor::Start, rest.into())]
            .into_iter()
            .chain(from_root)
            .collect();
    }
    if has_drive(path) {
        // Off Windows, it is where WSL mounts it.
        let mount = if cfg!(windows) { "" } else { "/mnt" };
        let absolute = format!("{mount}{}", from_windows(path));
        return vec![(Anchor::Root, absolute[1..].to_owned())];
    }
    if path.starts_with("**/") {
        return vec![(anywhere, path.into())];
    }
    let bare = path.trim_end_matches('/');
    let relative = bare.trim_start_matches("./");
    let mut readings = vec![(Anchor::Start, relative.to_owned())];
    if is_one_name(bare) {
        readings.push((anywhere, format!("**/{bare}")));
    } else if tightens && is_one_name(relative.trim_end_matches("/**")) {
        // Claude finds `secrets/**` and `./.env` at any depth.
        readings.push((Anchor::Start, format!("**/{relative}")));
    }
    readings
}
