//! The folders in which a command may run, after the `cd`s before it.

use super::{Word, WordKind};

const MAX_ROUTES: usize = 8;
const MAX_STEPS: usize = 32;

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

    /// Where it is after going to `folder`.
    pub(crate) fn then(&self, folder: &Word) -> Self {
        let step = |route: &Vec<Word>| [route.as_slice(), std::slice::from_ref(folder)].concat();
        let is_short =
            |routes: &&Vec<Vec<Word>>| routes.iter().all(|route| route.len() < MAX_STEPS);
        if folder.kind != WordKind::Literal {
            Self::UNKNOWN
        } else if folder.from_home || folder.text.starts_with('/') {
            Self(Some(vec![vec![folder.clone()]]))
        } else {
            Self(
                self.0
                    .as_ref()
                    .filter(is_short)
                    .map(|routes| routes.iter().map(step).collect()),
            )
        }
    }

    pub(crate) fn along(&self, route: &[Word]) -> Self {
        route
            .iter()
            .fold(self.clone(), |dirs, step| dirs.then(step))
    }
}
