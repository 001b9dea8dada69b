//! Keeps the agent's own modes where the gate needs them.
//!
//! Each session has at most one request under way. Its answer leads to the next step, so however fast a person
//! cycles through modes, the agent ends where the picker is.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::json;

use super::ledger::{Open, Purpose};
use super::routing::Outcome;
use super::session::Phase;
use super::{Effect, Gate, Timer};
use crate::flavor::Order;
use crate::policy::{Mode, Reviewer};
use crate::text::code;
use crate::wire::{Id, Side, items};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ECHOES: usize = 32;

#[derive(Default)]
pub(super) struct Steering {
    dials: Option<Vec<Setting>>,
    pub(super) is_busy: bool,
    /// Values that the gate set, which the agent may still report as news.
    echoes: VecDeque<String>,
    failure: Option<String>,
}

struct Setting {
    dial: String,
    working: String,
    plan: Option<&'static str>,
    current: Option<String>,
}

pub(super) enum Step {
    Dial {
        dial: String,
        value: String,
        before: Option<String>,
    },
    Classifier,
}

impl Setting {
    /// It is at a value that the gate never asks for.
    fn is_foreign(&self) -> bool {
        self.current
            .as_deref()
            .is_some_and(|current| current != self.working && Some(current) != self.plan)
    }

    fn wanted(&self, mode: Mode) -> &str {
        self.plan
            .filter(|_| mode == Mode::Plan)
            .unwrap_or(&self.working)
    }
}

impl Steering {
    pub(super) fn is_set_up(&self) -> bool {
        self.dials.is_some()
    }

    fn dials(&self) -> &[Setting] {
        self.dials.as_deref().unwrap_or_default()
    }

    fn dial(&mut self, name: &str) -> Option<&mut Setting> {
        self.dials
            .iter_mut()
            .flatten()
            .find(|setting| setting.dial == name)
    }

    /// Whether the agent has a plan mode of its own, and is in it or on its way.
    pub(super) fn has_plan(&self) -> bool {
        self.failure.is_none() && self.dials().iter().any(|setting| setting.plan.is_some())
    }

    pub(super) fn working_mode(&self) -> Option<&str> {
        self.dials().first().map(|setting| setting.working.as_str())
    }

    pub(super) fn try_again(&mut self) {
        self.failure = None;
    }

    /// The agent leaves or enters its own plan mode by itself, since its request was approved.
    pub(super) fn follow(&mut self, mode: Mode) {
        for setting in self
            .dials
            .iter_mut()
            .flatten()
            .filter(|setting| setting.plan.is_some())
        {
            setting.current = Some(setting.wanted(mode).to_owned());
        }
    }

    pub(super) fn forget_echoes(&mut self) {
        self.echoes.clear();
    }

    /// Why no prompt may go out: the agent is stuck in a mode in which it may not ask.
    pub(super) fn obstacle(&self) -> Option<&str> {
        self.failure
            .as_deref()
            .filter(|_| self.dials().iter().any(Setting::is_foreign))
    }
}

impl Gate {
    pub(super) fn set_up_steering(&mut self, id: &str, is_new: bool) {
        let Some(session) = self.sessions.get_mut(id) else {
            return;
        };
        let setting = |dial: &str, working: &str, plan, starts_working: bool| Setting {
            dial: dial.to_owned(),
            working: working.to_owned(),
            plan,
            current: session
                .options
                .reported
                .get(dial)
                .cloned()
                .or(starts_working.then(|| working.to_owned())),
        };
        let own = self
            .profile
            .dials
            .iter()
            .map(|dial| setting(dial.option, dial.working, dial.plan, is_new));
        let named = self
            .settings
            .native_mode
            .iter()
            .filter(|_| self.profile.dials.is_empty());
        session.steering.dials = Some(
            own.chain(named.map(|mode| setting("mode", mode, None, false)))
                .collect(),
        );
        session.steering.try_again();
    }

    /// Takes the next step in every session that needs one, and lets go of what waited for those that do not.
    pub(super) fn steer(&mut self) {
        let open = self
            .sessions
            .iter()
            .filter(|(_, session)| session.phase == Phase::Open && self.gone.is_none());
        let ids: Vec<String> = open.map(|(id, _)| id.clone()).collect();
        // One session's step can undo another's, so this goes round until nothing moves.
        while ids.iter().filter(|id| self.step(id)).count() > 0 {}
        for id in ids {
            if self
                .sessions
                .get(&id)
                .is_some_and(|session| !session.steering.is_busy)
            {
                self.release_prompts(&id);
                self.release_requests(&id);
            }
        }
    }

    fn step(&mut self, id: &str) -> bool {
        let Some(session) = self
            .sessions
            .get_mut(id)
            .filter(|session| !session.steering.is_busy)
        else {
            return false;
        };
        let mode = session.mode;
        let is_off = |setting: &&Setting| setting.current.as_deref() != Some(setting.wanted(mode));
        let (method, params, step) = match session
            .steering
            .dials()
            .iter()
            .find(is_off)
            .filter(|_| session.steering.failure.is_none())
        {
            Some(setting) => {
                let (dial, value, before) = (
                    setting.dial.clone(),
                    setting.wanted(mode).to_owned(),
                    setting.current.clone(),
                );
                session.steering.echoes.push_front(value.clone());
                session.steering.echoes.truncate(MAX_ECHOES);
                let option = session
                    .options
                    .hidden
                    .get(&dial)
                    .or((dial != "mode").then_some(&dial));
                let (method, params) =
                    match option.filter(|_| dial != "mode" || !session.options.has_modes) {
                        Some(option) => (
                            "session/set_config_option",
                            json!({"sessionId": id, "configId": option, "value": value}),
                        ),
                        None => (
                            "session/set_mode",
                            json!({"sessionId": id, "modeId": value}),
                        ),
                    };
                (
                    method,
                    params,
                    Step::Dial {
                        dial,
                        value,
                        before,
                    },
                )
            }
            None => match self.flavor.steer_classifier(
                id,
                mode == Mode::Auto && self.settings.admission.reviewer == Reviewer::Native,
            ) {
                Some(Order::Request(method, params)) => (method, params, Step::Classifier),
                Some(Order::Notify(method, params)) => {
                    self.notify(Side::Agent, method, &params);
                    return true;
                }
                None => return false,
            },
        };
        session.steering.is_busy = true;
        let serial = self.request(
            Side::Agent,
            method,
            &params,
            Open {
                origin: None,
                purpose: Purpose::Steer(id.to_owned(), step),
            },
        );
        self.effects
            .push(Effect::Wake(Timer::Steering(serial), PATIENCE));
        true
    }

    pub(super) fn on_steered(&mut self, id: &str, step: Step, outcome: Outcome) {
        let Some(session) = self.sessions.get_mut(id) else {
            return;
        };
        session.steering.is_busy = false;
        let outcome = outcome.and_then(|result| {
            let Step::Dial { dial, value, .. } = &step else {
                return Ok(result);
            };
            let option = items(&result["configOptions"]).iter().find(|option| {
                session
                    .options
                    .hidden
                    .get(dial)
                    .is_some_and(|id| option["id"] == **id)
            });
            match option.and_then(|option| option["currentValue"].as_str()) {
                Some(current) if current != value => Err(format!("it stayed in {current}")),
                _ => Ok(result),
            }
        });
        match (step, outcome) {
            // If it failed, the next hook call shows it.
            (Step::Classifier, _) => self.flavor.steered(id),
            (
                Step::Dial {
                    dial,
                    value,
                    before,
                },
                Ok(_),
            ) => {
                session.options.reported.insert(dial.clone(), value.clone());
                // If it has raised itself again meanwhile, that takes another step.
                if let Some(setting) = session
                    .steering
                    .dial(&dial)
                    .filter(|setting| setting.current == before || !setting.is_foreign())
                {
                    setting.current = Some(value);
                }
            }
            (Step::Dial { value, .. }, Err(why)) => {
                let failure = format!(
                    "the agent did not take its own mode {}: {}",
                    code(&value),
                    code(&why)
                );
                session.steering.failure = Some(failure.clone());
                if self.gone.is_none() {
                    self.tell(id, &format!("Warning: {failure}."));
                }
            }
        }
        self.steer();
    }

    pub(super) fn on_steering_overdue(&mut self, serial: u64) {
        if let Some(open) = self.ledgers.agent.shift_remove(&Id::own(serial)) {
            self.conclude(
                Side::Agent,
                open,
                Err(format!("no answer in {} s", PATIENCE.as_secs())),
                None,
            );
        }
    }

    /// The agent says that one of its own modes is now `value`.
    pub(super) fn on_dial_reported(&mut self, id: &str, dial: &str, value: &str) {
        let Some(session) = self
            .sessions
            .get_mut(id)
            .filter(|session| session.phase == Phase::Open)
        else {
            return;
        };
        let before = session
            .options
            .reported
            .insert(dial.to_owned(), value.to_owned());
        if let Some(echo) = session.steering.echoes.iter().rposition(|set| set == value) {
            return session.steering.echoes.truncate(echo);
        }
        let (mode, is_busy) = (session.mode, session.steering.is_busy);
        let Some(setting) = session.steering.dial(dial) else {
            if before.is_some_and(|before| before != value) {
                self.tell(id, &format!("The agent changed its own mode to {}, in which it may act without asking. Pass `--native-mode ID` to pin it.", code(value)));
            }
            return;
        };
        // While a step is under way, a report of one of the gate's own values is from before it.
        let is_plan = setting.plan == Some(value);
        if setting.current.as_deref() == Some(value)
            || (is_busy && (is_plan || value == setting.working))
        {
            return;
        }
        setting.current = Some(value.to_owned());
        if is_plan && !self.settings.unattended {
            self.switch(id, Mode::Plan);
        } else if value != setting.wanted(mode) {
            self.tell(
                id,
                &format!(
                    "The agent changed its own mode to {}, and was put back. The mode is still {mode}.",
                    code(value)
                ),
            );
        }
        self.steer();
    }
}
