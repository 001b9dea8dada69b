//! The state machine between editor and agent: an [`Event`] goes in and [`Effect`]s come out.
//!
//! It has no clock, file or socket. The bridge drives it from pipes, and replay from a transcript.

mod asking;
mod calls;
mod cards;
mod chat_command;
mod editor;
mod editor_calls;
mod event;
mod handshake;
mod held;
mod judging;
mod layout;
mod ledger;
mod offers;
mod opening;
mod picker;
mod plan_file;
mod prompt;
mod refusing;
mod review;
mod routing;
mod session;
mod steering;
mod stopping;
mod streak;
mod switching;
mod telling;
mod typed;
mod updates;
mod wording;
mod world;

#[cfg(test)]
mod simulation;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;

pub(crate) use cards::OWN_CARD;
pub(crate) use event::{Decider, Decision, Effect, Event, Ticket, Timer};
pub(crate) use handshake::LOGIN_VARIABLE;
pub(crate) use review::evidence;
pub(crate) use world::{Change, Layer, Project, Settings, World};

use crate::flavor::{Flavor, Profile};
use crate::wire::{self, Both, Side};
use editor::Editor;
use held::Held;
use ledger::Ledger;
use session::{Child, Session};

/// The key of the gate's own entries in any `_meta`.
pub(crate) const META: &str = "acp-gate";

pub(crate) struct Gate {
    settings: Settings,
    profile: &'static Profile,
    flavor: Box<dyn Flavor>,
    world: Rc<dyn World>,

    sessions: IndexMap<String, Session>,
    children: HashMap<String, Child>,
    /// The agent's requests that the gate has yet to answer or pass on.
    held: BTreeMap<Ticket, Held>,
    /// Actions that already ran in yolo, on which the checker's advice is still to come, each with its label.
    advising: HashMap<Ticket, (Decision, String)>,
    /// For each side, the requests that it has yet to answer.
    ledgers: Both<Ledger>,
    serial: u64,

    editor: Editor,
    /// The editor does not show subagent sessions, though the agent was told so.
    folds_subagents: bool,
    /// Said in the next turn of whichever session comes first.
    notices: Vec<String>,
    warned_of_store: bool,
    /// The side that has gone, and why. After that no action is let through.
    gone: Option<(Side, String)>,
    effects: Vec<Effect>,
}

impl Gate {
    pub(crate) fn new(settings: Settings, profile: &'static Profile, world: Rc<dyn World>) -> Self {
        Self {
            settings,
            profile,
            flavor: (profile.new)(),
            world,
            sessions: IndexMap::new(),
            children: HashMap::new(),
            held: BTreeMap::new(),
            advising: HashMap::new(),
            ledgers: Both::default(),
            serial: 0,
            editor: Editor::default(),
            folds_subagents: false,
            notices: Vec::new(),
            warned_of_store: false,
            gone: None,
            effects: Vec::new(),
        }
    }

    /// The effects must be carried out in order.
    pub(crate) fn handle(&mut self, event: &Event<'_>) -> std::vec::Drain<'_, Effect> {
        match event {
            Event::Frame(from, frame) => self.on_frame(*from, frame),
            Event::Refused(from, refusal) => self.on_refusal(*from, refusal),
            Event::Opinion(ticket, opinion) => self.on_opinion(*ticket, opinion),
            Event::Timer(timer) => self.on_timer(*timer),
            Event::Trouble(notice) => self.announce(notice),
            Event::Gone(side, cause) => self.on_gone(*side, cause),
        }
        self.effects.drain(..)
    }

    /// Whether the agent has answered everything that was put to it.
    pub(crate) fn is_idle(&self) -> bool {
        self.ledgers.agent.is_empty()
    }

    fn on_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Details(ticket) => self.on_details_overdue(ticket),
            Timer::Deadline(ticket) => self.on_deadline(ticket),
            Timer::Steering(serial) => self.on_steering_overdue(serial),
            Timer::Stalled => self.on_stalled(),
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn send(&mut self, to: Side, frame: String) {
        self.effects.push(Effect::Send(to, frame));
    }

    fn show(&mut self, frames: impl IntoIterator<Item = String>) {
        self.effects.extend(
            frames
                .into_iter()
                .map(|frame| Effect::Send(Side::Editor, frame)),
        );
    }

    fn notify(&mut self, to: Side, method: &str, params: &serde_json::Value) {
        self.send(to, wire::notification(method, params));
    }
}
