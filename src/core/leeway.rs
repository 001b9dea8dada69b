//! How far an allowed command may reach.

use super::context::Context;
use super::decision::Decider;
use crate::policy::{Action, Analysis, Boundary, Case, Sandboxing, Verdict, boundary, decide};

#[derive(Clone, Copy)]
pub(super) struct Leeway {
    pub(super) boundary: Boundary,
    /// It is the gate's sandbox that keeps it there, and not the agent's.
    pub(super) is_gates: bool,
    pub(super) needs_sandbox: bool,
    pub(super) only_reads: bool,
}

impl Leeway {
    const ANY: Self = Self {
        boundary: Boundary::None,
        is_gates: false,
        needs_sandbox: false,
        only_reads: false,
    };

    pub(super) fn of(analysis: &Analysis, case: &Case<'_>, by: Decider, cx: &Context) -> Self {
        let is_gates = case.sandbox != Sandboxing::Off;
        let is_confined = matches!(analysis.action(), Action::Run { .. })
            && (is_gates || cx.flavor.has_relay())
            && by != Decider::Person
            && (by == Decider::Table || !is_gates);
        if !is_confined {
            return Self::ANY;
        }
        let footprint = analysis.footprint(case, &*cx.world);
        let boundary = boundary(&footprint, case);
        let plain = Case {
            sandbox: Sandboxing::Off,
            ..*case
        };
        Self {
            boundary,
            is_gates,
            needs_sandbox: is_gates && decide(&footprint, &plain).verdict != Verdict::Allow,
            only_reads: footprint.only_reads(),
        }
    }

    pub(super) fn in_gates_sandbox(self) -> Boundary {
        if self.is_gates {
            self.boundary
        } else {
            Boundary::None
        }
    }
}
