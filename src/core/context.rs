//! What the sessions of one connection share, and where they leave their outputs.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::decision::Decision;
use super::errands::Errand;
use super::output::Output;
use super::settings::Settings;
use super::world::{Change, World};
use crate::flavor::{Classifier, Flavor};
use crate::message::{Editor, SessionId, Ticket};
use crate::policy::Mode;

const MAX_ANNOUNCEMENTS: usize = 16;

pub(super) struct Context {
    pub(super) settings: Rc<Settings>,
    pub(super) flavor: Arc<Flavor>,
    pub(super) classifier: Option<Box<dyn Classifier>>,
    pub(super) world: Rc<dyn World>,
    pub(super) editor: Editor,
    /// The editor or the agent has gone. After that no action is let through.
    pub(super) is_cut_off: bool,
    /// A step in one session can undo another's, so it is the router that steers them all.
    pub(super) needs_steering: bool,
    /// Actions that have run in yolo, on which the checker's advice is still to come.
    pub(super) advice: HashMap<Ticket, Advice>,
    /// Notices that concern no one session. They are said in whichever turn comes first.
    pub(super) announcements: Vec<String>,
    pub(super) outputs: Vec<Output>,
    has_warned_of_store: bool,
}

pub(super) struct Advice {
    pub(super) decision: Decision,
    pub(super) label: String,
}

impl Context {
    pub(super) fn new(settings: Rc<Settings>, flavor: Arc<Flavor>, world: Rc<dyn World>) -> Self {
        Self {
            settings,
            classifier: flavor.classifier(),
            flavor,
            world,
            editor: Editor::default(),
            is_cut_off: false,
            needs_steering: false,
            advice: HashMap::new(),
            announcements: Vec::new(),
            outputs: Vec::new(),
            has_warned_of_store: false,
        }
    }

    pub(super) fn emit(&mut self, output: Output) {
        self.outputs.push(output);
    }

    pub(super) fn announce(&mut self, notice: String) {
        if self.announcements.len() < MAX_ANNOUNCEMENTS {
            self.announcements.push(notice);
        }
    }

    pub(super) fn store_mode(&mut self, session: &SessionId, mode: Option<Mode>) {
        if let Err(why) = self.world.store(&Change::Mode {
            session: session.clone(),
            mode,
        }) && !self.has_warned_of_store
        {
            self.has_warned_of_store = true;
            self.announce(format!("Modes are not being remembered for later: {why}"));
        }
    }
}

impl Context {
    /// Nothing is sent where there is no sandbox.
    pub(super) fn tell_sandbox(&mut self, errand: Errand) {
        if self.settings.sandbox.shell().is_some() {
            self.emit(Output::Sandbox(errand));
        }
    }
}
