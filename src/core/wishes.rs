//! The person's latest prompts, against which the checker judges an action, and its verdicts
//! since the last of them.

use std::collections::VecDeque;

use crate::policy::{Evidence, Opinion};

const REMEMBERED_PROMPTS: usize = 5;
const REMEMBERED_VERDICTS: usize = 128;

/// A prompt is given whole or not at all, and this is too long to keep.
const MAX_PROMPT_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Wishes {
    /// Oldest first. `None` stands for one that was too long.
    prompts: VecDeque<Option<String>>,
    /// The evidence is without the prompts, which are the same for all.
    verdicts: VecDeque<(Evidence, Opinion)>,
}

impl Wishes {
    pub(super) fn add(&mut self, words: String) {
        if self.prompts.len() == REMEMBERED_PROMPTS {
            self.prompts.pop_front();
        }
        self.prompts
            .push_back((words.len() <= MAX_PROMPT_BYTES).then_some(words));
        self.verdicts.clear();
    }

    /// `None` while one of them is too long.
    pub(super) fn all(&self) -> Option<Vec<String>> {
        self.prompts.iter().cloned().collect()
    }

    /// Keeps neither a failure, nor a verdict that the person's words have overtaken.
    pub(super) fn keep_verdict(&mut self, mut evidence: Evidence, opinion: &Opinion) {
        let prompts = std::mem::take(&mut evidence.prompts);
        if matches!(opinion, Opinion::Failed(_)) || self.all() != Some(prompts) {
            return;
        }
        if self.verdicts.len() == REMEMBERED_VERDICTS {
            self.verdicts.pop_front();
        }
        self.verdicts.push_back((evidence, opinion.clone()));
    }

    pub(super) fn verdict_on(&self, evidence: &Evidence) -> Option<Opinion> {
        let wanted = Evidence {
            prompts: Vec::new(),
            ..evidence.clone()
        };
        let (_, opinion) = self.verdicts.iter().rfind(|(known, _)| *known == wanted)?;
        Some(opinion.clone())
    }
}
