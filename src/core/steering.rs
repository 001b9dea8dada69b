//! Keeps the agent's own modes in one session where the gate needs them.
//!
//! At most one step is under way. Its answer leads to the next, so however fast a person cycles
//! through modes, the agent ends where the picker is.

use std::collections::{HashMap, VecDeque};

use super::errors::NotSteered;
use super::output::Step;
use crate::flavor::{MODE_DIAL, Manifest};
use crate::policy::Mode;

const MAX_ECHOES: usize = 32;

#[derive(Default)]
pub(super) struct Steering {
    pins: Vec<Pin>,
    is_busy: bool,
    failure: Option<NotSteered>,
    /// Values that the gate set, which the agent may still report as news.
    echoes: VecDeque<String>,
    /// The value that each dial was last said to have, pinned or not.
    reported: HashMap<String, String>,
    /// The values of its main dial.
    mode_ids: Vec<String>,
}

/// The agent's own modes, as it lists them.
#[derive(Debug, Default)]
pub(crate) struct NativeModes {
    /// Each dial with its value.
    pub(crate) dials: Vec<(String, String)>,
    pub(crate) mode_ids: Vec<String>,
    /// The dials that look like a switch for approving everything, each with its value for "off".
    pub(crate) switches: Vec<(String, String)>,
}

/// One of the agent's dials, which the gate keeps at a known value.
struct Pin {
    dial: String,
    working: String,
    plan: Option<String>,
    current: Option<String>,
}

/// What it means that the agent reports a value.
#[derive(Debug, PartialEq)]
pub(super) enum News {
    None,
    /// A dial that the gate does not keep has moved.
    Unpinned,
    EnteredPlan,
    /// A pinned dial has moved to any other value.
    Moved,
}

impl Pin {
    /// Whether it is at a value that the gate never asks for.
    fn is_foreign(&self) -> bool {
        self.current
            .as_ref()
            .is_some_and(|current| *current != self.working)
            && self.current != self.plan
    }

    fn wanted(&self, mode: Mode) -> &str {
        match &self.plan {
            Some(plan) if mode == Mode::Plan => plan,
            _ => &self.working,
        }
    }
}

impl Steering {
    /// Starts afresh in a session that has just opened. `native_mode` is the user's own pin.
    pub(super) fn set_up(
        &mut self,
        manifest: &Manifest,
        native_mode: Option<&str>,
        modes: NativeModes,
        is_new_session: bool,
    ) {
        self.reported = modes.dials.into_iter().collect();
        self.mode_ids = modes.mode_ids;
        self.failure = None;
        self.pins.clear();
        for (dial, working) in &manifest.pin {
            let plan = manifest
                .pin_in_plan
                .get(dial.as_str())
                .map(|plan| plan.0.clone());
            // A dial that a new session does not list is taken to start where it is pinned.
            let assumed = is_new_session.then(|| working.0.clone());
            let current = self.reported.get(dial).cloned().or(assumed);
            self.pins.push(Pin {
                dial: dial.clone(),
                working: working.0.clone(),
                plan,
                current,
            });
        }
        for (dial, working) in modes.switches {
            if !manifest.pin.contains_key(&dial) {
                let current = self.reported.get(&dial).cloned();
                self.pins.push(Pin {
                    dial,
                    working,
                    plan: None,
                    current,
                });
            }
        }
        if let (Some(working), None) = (native_mode, self.working_mode()) {
            let current = self.reported.get(MODE_DIAL).cloned();
            self.pins.push(Pin {
                dial: MODE_DIAL.into(),
                working: working.into(),
                plan: None,
                current,
            });
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Whether the agent has a plan mode of its own, and is in it or on its way.
    pub(super) fn has_plan(&self) -> bool {
        self.failure.is_none() && self.pins.iter().any(|pin| pin.plan.is_some())
    }

    /// The agent's own mode in which it asks.
    pub(super) fn working_mode(&self) -> Option<&str> {
        let pin = self.pins.iter().find(|pin| pin.dial == MODE_DIAL)?;
        Some(&pin.working)
    }

    /// If it is not pinned: the agent's own mode, and its others.
    pub(super) fn unpinned_modes(&self) -> Option<(&String, Vec<&String>)> {
        if self.working_mode().is_some() {
            return None;
        }
        let current = self.reported.get(MODE_DIAL)?;
        Some((
            current,
            self.mode_ids.iter().filter(|id| *id != current).collect(),
        ))
    }

    /// The pinned dials that the agent does not list.
    pub(super) fn unlisted_pins(&self) -> impl Iterator<Item = &String> {
        let dials = self.pins.iter().map(|pin| &pin.dial);
        dials.filter(|dial| !self.reported.contains_key(*dial))
    }

    /// Why no prompt may go out: the agent is stuck in a mode in which it may not ask.
    pub(super) fn obstacle(&self) -> Option<NotSteered> {
        if self.pins.iter().any(Pin::is_foreign) {
            self.failure.clone()
        } else {
            None
        }
    }

    pub(super) fn try_again(&mut self) {
        self.failure = None;
    }

    pub(super) fn forget_echoes(&mut self) {
        self.echoes.clear();
    }

    /// The agent leaves or enters its own plan mode by itself, since its request was approved.
    pub(super) fn follow(&mut self, mode: Mode) {
        for pin in self.pins.iter_mut().filter(|pin| pin.plan.is_some()) {
            pin.current = Some(pin.wanted(mode).to_owned());
        }
    }

    /// The step that turns the first dial which is not where `mode` needs it.
    pub(super) fn next_step(&mut self, mode: Mode) -> Option<Step> {
        if self.failure.is_some() {
            return None;
        }
        let pin = self
            .pins
            .iter()
            .find(|pin| pin.current.as_deref() != Some(pin.wanted(mode)))?;
        let value = pin.wanted(mode).to_owned();
        self.echoes.push_front(value.clone());
        self.echoes.truncate(MAX_ECHOES);
        Some(Step::Dial {
            dial: pin.dial.clone(),
            value,
            before: pin.current.clone(),
        })
    }

    pub(super) fn await_answer(&mut self) {
        self.is_busy = true;
    }

    /// The agent has answered a step, or why it did not take it.
    pub(super) fn on_answer(
        &mut self,
        step: Step,
        taken: Result<(), String>,
    ) -> Result<(), NotSteered> {
        self.is_busy = false;
        // If a classifier's step failed, the next hook call shows it.
        let Step::Dial {
            dial,
            value,
            before,
        } = step
        else {
            return Ok(());
        };
        if let Err(why) = taken {
            return Err(self
                .failure
                .insert(NotSteered { wanted: value, why })
                .clone());
        }
        self.reported.insert(dial.clone(), value.clone());
        // If it has raised itself again meanwhile, that takes another step.
        if let Some(pin) = self.pins.iter_mut().find(|pin| pin.dial == dial)
            && (pin.current == before || !pin.is_foreign())
        {
            pin.current = Some(value);
        }
        Ok(())
    }

    pub(super) fn was_reported(&self, dial: &str, value: &str) -> bool {
        self.reported
            .get(dial)
            .is_some_and(|reported| reported == value)
    }

    /// The agent says that `dial` is now at `value`.
    pub(super) fn on_report(&mut self, dial: &str, value: &str) -> News {
        let before = self.reported.insert(dial.to_owned(), value.to_owned());
        if let Some(echo) = self.echoes.iter().rposition(|set| set == value) {
            self.echoes.truncate(echo);
            return News::None;
        }
        let Some(pin) = self.pins.iter_mut().find(|pin| pin.dial == dial) else {
            let has_moved = before.is_some_and(|before| before != value);
            return if has_moved {
                News::Unpinned
            } else {
                News::None
            };
        };
        let is_plan = pin.plan.as_deref() == Some(value);
        // While a step is under way, a report of one of the gate's own values is from before it.
        let is_stale = self.is_busy && (is_plan || value == pin.working);
        if is_stale || pin.current.as_deref() == Some(value) {
            return News::None;
        }
        pin.current = Some(value.to_owned());
        if is_plan {
            News::EnteredPlan
        } else {
            News::Moved
        }
    }

    /// Whether `dial` is where `mode` needs it.
    pub(super) fn is_in_place(&self, dial: &str, mode: Mode) -> bool {
        let pin = self.pins.iter().find(|pin| pin.dial == dial);
        pin.is_none_or(|pin| pin.current.as_deref() == Some(pin.wanted(mode)))
    }
}
