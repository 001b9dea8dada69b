//! Whether one session can rely on the sandbox, and which of its commands have failed inside.

use std::collections::VecDeque;

use crate::policy::{Action, Sandboxing};

const REMEMBERED_FAILURES: usize = 32;

#[derive(Default)]
pub(super) struct Proof {
    pub(super) stage: ProofStage,
    failed: VecDeque<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum ProofStage {
    /// No command has come through the shim yet.
    #[default]
    Awaited,
    Given,
    /// For good, and why.
    Lost(String),
}

impl Proof {
    pub(super) fn sandboxing(&self, action: &Action) -> Sandboxing {
        match (&self.stage, action) {
            (ProofStage::Lost(_), _) => Sandboxing::Off,
            (ProofStage::Awaited, _) => Sandboxing::Unproved,
            (_, Action::Run { line, .. }) if self.failed.iter().any(|it| it == line.trim()) => {
                Sandboxing::Tried
            }
            _ => Sandboxing::Holds,
        }
    }

    pub(super) fn note_failure(&mut self, line: &str) {
        self.failed.truncate(REMEMBERED_FAILURES - 1);
        self.failed.push_front(line.trim().to_owned());
    }

    /// After an edit or in another mode, the same command is new work, and may well pass inside.
    pub(super) fn forget_failures(&mut self) {
        self.failed.clear();
    }

    pub(super) fn note_leaving(&mut self, line: &str) {
        self.failed.retain(|it| it != line.trim());
    }
}
