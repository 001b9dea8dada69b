//! The folders in which a command may run, after the `cd`s before it.

use super::{Word, WordKind};

const MAX_ROUTES: usize = 8;

/// Each route is the operands of the `cd`s that led there. `None` if the folder cannot be known.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dirs(Option<Vec<Vec<Word>>>);

impl Dirs {
    pub(super) const UNKNOWN: Self = Self(None);

    pub(super) fn start() -> Self {
        Self(Some(vec![Vec::new()]))
    }

    pub(crate) fn routes(&self) -> Option<&[Vec<Word>]> {
        self.0.as_deref()
    }

    pub(super) fn or(self, other: &Self) -> Self {
        let (Some(mut routes), Some(others)) = (self.0, &other.0) else {
            return Self::UNKNOWN;
        };
        for route in others {
            if !routes.contains(route) {
                routes.push(route.clone());
            }
        }
        Self((routes.len() <= MAX_ROUTES).then_some(routes))
    }

    /// Where the shell is once `words` has succeeded.
    pub(super) fn after(&self, words: &[Word]) -> Self {
        match (words.first().map(|program| program.text.as_str()), words) {
            (Some("cd"), [_, folder])
                if folder.kind == WordKind::Literal && !folder.text.starts_with('-') =>
            {
                let step =
                    |route: &Vec<Word>| [route.as_slice(), std::slice::from_ref(folder)].concat();
                Self(
                    self.0
                        .as_ref()
                        .map(|routes| routes.iter().map(step).collect()),
                )
            }
            (Some("cd" | "pushd" | "popd" | "eval" | "source" | "." | "builtin"), _) => {
                Self::UNKNOWN
            }
            (Some("command"), _) if words.iter().any(|word| word.text == "cd") => Self::UNKNOWN,
            _ => self.clone(),
        }
    }
}
