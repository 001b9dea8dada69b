//! The person's latest prompts, against which the checker judges an action.

use std::collections::VecDeque;

const REMEMBERED_PROMPTS: usize = 5;

/// A prompt is given whole or not at all, and this is too long to keep.
const MAX_PROMPT_BYTES: usize = 256 << 10;

/// Oldest first. `None` stands for one that was too long.
#[derive(Default)]
pub(super) struct Wishes(VecDeque<Option<String>>);

impl Wishes {
    pub(super) fn add(&mut self, words: String) {
        if self.0.len() == REMEMBERED_PROMPTS {
            self.0.pop_front();
        }
        self.0
            .push_back((words.len() <= MAX_PROMPT_BYTES).then_some(words));
    }

    /// `None` while one of them is too long.
    pub(super) fn all(&self) -> Option<Vec<String>> {
        self.0.iter().cloned().collect()
    }
}
