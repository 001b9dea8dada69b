//! A session's turn: whether it runs, the prompts that wait for it, and what its model has yet to
//! hear.

use std::collections::VecDeque;

use super::output::{PromptId, PromptKind};

/// How many denials wait for the next prompt. The latest are kept.
const MAX_UNTOLD: usize = 8;

/// How often one turn is resumed. A model that keeps trying what is denied would never stop.
pub(super) const MAX_RESUMPTIONS: usize = 16;

#[derive(Default)]
pub(super) struct Turn {
    progress: Progress,
    /// Prompts that wait until the agent is in the right mode of its own.
    parked: Vec<(PromptId, PromptKind)>,
    untold: VecDeque<String>,
    /// The agent is about to end its turn over a denial, as Qwen does.
    ends_over_denial: bool,
    resumptions: usize,
}

/// An editor may send a prompt before the last one is answered, so they are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Progress {
    /// No prompt is open. A background task can still wake the agent.
    #[default]
    Idle,
    Running {
        prompts: usize,
    },
    /// Nothing more is let through until the next prompt.
    Stopped {
        prompts: usize,
    },
}

/// What the model gets along with a prompt.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Notes {
    pub(crate) denials: Option<String>,
    pub(crate) plan: Option<&'static str>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Resumption {
    NotNeeded,
    Resume,
    TooMany,
}

impl Turn {
    /// Whether the editor waits for the answer to a prompt.
    pub(super) fn is_open(&self) -> bool {
        self.prompts() > 0
    }

    pub(super) fn is_stopped(&self) -> bool {
        matches!(self.progress, Progress::Stopped { .. })
    }

    /// Returns what the model has yet to hear of the last turn.
    pub(super) fn begin(&mut self) -> Option<String> {
        self.run(self.prompts() + 1);
        self.ends_over_denial = false;
        self.resumptions = 0;
        let denials = Vec::from(std::mem::take(&mut self.untold)).join("\n");
        (!denials.is_empty()).then(|| format!("About your last turn:\n{denials}"))
    }

    /// The agent goes on with no new prompt, so a stop is over.
    pub(super) fn wake(&mut self) {
        self.run(self.prompts());
    }

    pub(super) fn stop(&mut self) {
        self.progress = Progress::Stopped {
            prompts: self.prompts(),
        };
    }

    pub(super) fn end(&mut self) {
        let prompts = self.prompts().saturating_sub(1);
        match self.progress {
            Progress::Stopped { .. } => self.progress = Progress::Stopped { prompts },
            _ => self.run(prompts),
        }
    }

    pub(super) fn park(&mut self, id: PromptId, kind: PromptKind) {
        self.parked.push((id, kind));
    }

    pub(super) fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub(super) fn take_parked(&mut self) -> Vec<(PromptId, PromptKind)> {
        std::mem::take(&mut self.parked)
    }

    pub(super) fn tell_with_next_prompt(&mut self, denial: String) {
        if self.untold.len() == MAX_UNTOLD {
            self.untold.pop_front();
        }
        self.untold.push_back(denial);
    }

    pub(super) fn set_ends_over_denial(&mut self, ends: bool) {
        self.ends_over_denial = ends;
    }

    /// The agent has ended its turn. `may_resume` is false if it did not end in the usual way.
    pub(super) fn resume(&mut self, may_resume: bool) -> Resumption {
        if !std::mem::take(&mut self.ends_over_denial) || self.is_stopped() || !may_resume {
            return Resumption::NotNeeded;
        }
        if self.resumptions == MAX_RESUMPTIONS {
            return Resumption::TooMany;
        }
        self.resumptions += 1;
        Resumption::Resume
    }

    fn prompts(&self) -> usize {
        match self.progress {
            Progress::Idle => 0,
            Progress::Running { prompts } | Progress::Stopped { prompts } => prompts,
        }
    }

    fn run(&mut self, prompts: usize) {
        self.progress = if prompts == 0 {
            Progress::Idle
        } else {
            Progress::Running { prompts }
        };
    }
}
