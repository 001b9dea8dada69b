//! The built-in flavors, and finding a flavor by its name or in a command.

use std::sync::{Arc, LazyLock};

use super::agent::Flavor;
use super::texts::{self, GENERIC, GENERIC_TEXT};
use crate::text;

/// Programs that only start another.
const LAUNCHERS: [&str; 12] = [
    "npx", "bunx", "node", "env", "bun", "pnpm", "npm", "yarn", "dlx", "exec", "x", "uvx",
];

static BUILT_IN: LazyLock<Vec<Arc<Flavor>>> =
    LazyLock::new(|| texts::all().map(|(name, text)| load(name, text)).collect());

fn load(name: &str, text: &str) -> Arc<Flavor> {
    Arc::new(Flavor::built_in(name, text).expect("the tests load every built-in manifest"))
}

/// The agents that have a manifest of their own.
pub(crate) fn built_in() -> &'static [Arc<Flavor>] {
    &BUILT_IN
}

pub(crate) fn generic() -> Arc<Flavor> {
    load(GENERIC, GENERIC_TEXT)
}

#[derive(Debug, thiserror::Error)]
#[error(
    "unknown flavor {}{} (the flavors are {})",
    text::code(name),
    text::suggestion(name, known.iter().map(String::as_str)),
    text::list(known)
)]
pub(crate) struct UnknownFlavor {
    name: String,
    pub(crate) known: Vec<String>,
}

/// A built-in flavor, or the generic one.
pub(crate) fn named(name: &str) -> Result<Arc<Flavor>, UnknownFlavor> {
    let all = [built_in(), &[generic()]].concat();
    match all
        .iter()
        .find(|flavor| flavor.name.eq_ignore_ascii_case(name.trim()))
    {
        Some(flavor) => Ok(flavor.clone()),
        None => Err(UnknownFlavor {
            name: name.to_owned(),
            known: all.iter().map(|flavor| flavor.name.clone()).collect(),
        }),
    }
}

/// Finds one of `flavors` in a command, also behind `npx`, `node`, `env` or a full path.
pub(crate) fn detect(flavors: &[Arc<Flavor>], argv: &[String]) -> Option<Arc<Flavor>> {
    let mut follows_flag = false;
    for word in argv {
        let is_flag = word.starts_with('-');
        let is_assignment = !is_flag && word.contains('=');
        if !is_assignment
            && let Some(flavor) = flavors
                .iter()
                .find(|flavor| is_started_by(flavor, word, argv))
        {
            return Some(flavor.clone());
        }
        if !(is_flag || follows_flag || is_assignment || LAUNCHERS.contains(&&*program(word))) {
            break;
        }
        follows_flag = is_flag;
    }
    None
}

fn is_started_by(flavor: &Flavor, word: &str, argv: &[String]) -> bool {
    let Some((own_program, arguments)) = flavor.manifest.command.split_first() else {
        return false;
    };
    // A user's command may start with `python3` or `npx`, which says nothing by itself.
    let has_arguments = flavor.owns_name() || arguments.iter().all(|word| argv.contains(word));
    (program(word) == program(own_program) && has_arguments)
        || flavor
            .package()
            .is_some_and(|package| names_package(word, package))
}

fn spelt_alike(path: &str) -> String {
    path.replace('\\', "/").to_lowercase()
}

/// The name of a program, with no folder, extension or version.
fn program(word: &str) -> String {
    let path = spelt_alike(word);
    let file = path.rsplit('/').next().unwrap_or_default();
    file.split(['.', '@']).next().unwrap_or_default().to_owned()
}

fn names_package(word: &str, package: &str) -> bool {
    let path = spelt_alike(word);
    path.match_indices(package).any(|(at, _)| {
        let before = &path[..at];
        let after = &path[at + package.len()..];
        (before.is_empty() || before.ends_with("node_modules/") || before.ends_with('='))
            && (after.is_empty() || after.starts_with(['@', '/']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shell_patterns_that_no_start_compiles_are_sound() {
        for flavor in built_in() {
            let shell = flavor.manifest.shell.as_ref().expect(&flavor.name);
            assert_eq!(shell.broken_pattern(), None, "{}", flavor.name);
        }
    }
}
