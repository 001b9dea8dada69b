//! Which requests are open, so that each gets exactly one answer and no two share an id.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Value;

use super::opening::Opening;
use super::plan_file::PlanAccess;
use super::steering::Step;
use super::{Effect, Gate, Ticket};
use crate::wire::{self, Fault, Frame, Id, Side};

/// The requests that one side has yet to answer, by the id that it knows them under.
pub(super) type Ledger = IndexMap<Id, Open>;

/// More open requests than this are refused, so that no peer can make the gate grow without bound.
pub(super) const MAX_OPEN: usize = 4096;

pub(super) struct Open {
    /// The id that its sender used. `None` if the gate sent it.
    pub(super) origin: Option<Id>,
    pub(super) purpose: Purpose,
}

pub(super) enum Purpose {
    Relay,
    Initialize,
    Open(Box<Opening>),
    Options(Value),
    Prompt(String),
    Interjection(String),
    PlanFile(Box<PlanAccess>),
    SetOption(String),
    SetModel {
        session: String,
        model: Value,
        as_option: bool,
    },
    Close {
        session: String,
        delete: bool,
    },
    Steer(String, Step),
    Ask(Ticket),
}

impl Gate {
    /// Passes a frame on. It is borrowed only if it is the event's own and unchanged.
    pub(super) fn pass(&mut self, to: Side, frame: Cow<'_, str>) {
        self.effects.push(match frame {
            Cow::Borrowed(_) => Effect::Forward,
            Cow::Owned(text) => Effect::Send(to, text),
        });
    }

    pub(super) fn pass_request(
        &mut self,
        to: Side,
        id: &Id,
        frame: Cow<'_, str>,
        purpose: Purpose,
    ) {
        if let Some((_, cause)) = self.gone.clone().filter(|(side, _)| *side == to) {
            return self.fail(to.other(), id, Fault::Broken, &cause);
        }
        let (known_as, frame) = if id.looks_own() {
            let fresh = Id::own(self.next_serial());
            let renamed = Frame::renamed(&frame, &fresh);
            (fresh, renamed.into())
        } else {
            (id.clone(), frame)
        };
        self.ledgers.of(to).insert(
            known_as,
            Open {
                origin: Some(id.clone()),
                purpose,
            },
        );
        self.pass(to, frame);
    }

    /// Sends a request of the gate's own, and returns its serial.
    pub(super) fn request(&mut self, to: Side, method: &str, params: &Value, open: Open) -> u64 {
        let serial = self.next_serial();
        self.ledgers.of(to).insert(Id::own(serial), open);
        self.send(to, wire::request(&Id::own(serial), method, params));
        serial
    }

    pub(super) fn reply(&mut self, to: Side, id: &Id, result: &Value) {
        self.send(to, wire::success(id, result));
    }

    pub(super) fn fail(&mut self, to: Side, id: &Id, fault: Fault, message: &str) {
        self.send(to, wire::failure(Some(id), fault, message));
    }

    /// The id under which `to` knows a request that its sender calls `origin`.
    pub(super) fn known_as(&mut self, to: Side, origin: &Id) -> Option<Id> {
        let ledger = self.ledgers.of(to);
        if origin.looks_own() {
            ledger
                .iter()
                .find(|(_, open)| open.origin.as_ref() == Some(origin))
                .map(|(id, _)| id.clone())
        } else {
            ledger.contains_key(origin).then(|| origin.clone())
        }
    }
}
