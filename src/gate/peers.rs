//! Sends frames, and knows which requests are open, so that each gets exactly one answer and no
//! two share an id.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Value;

use super::event::Effect;
use super::purpose::Purpose;
use crate::acp::Outgoing;
use crate::wire::{self, Both, Fault, Frame, Id, Side};

#[derive(Default)]
pub(super) struct Peers {
    /// For each side, the requests that it has yet to answer, by the id that it knows them under.
    open: Both<IndexMap<Id, Awaited>>,
    /// Tickets and the gate's own ids count together, as released transcripts have them.
    serial: u64,
    /// The side that has gone, and why.
    pub(super) gone: Option<(Side, String)>,
    pub(super) effects: Vec<Effect>,
}

pub(super) struct Awaited {
    /// The id that its sender used. `None` if the gate sent it.
    pub(super) origin: Option<Id>,
    pub(super) purpose: Purpose,
}

impl Peers {
    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn send(&mut self, to: Side, frame: String) {
        self.effects.push(Effect::Send(to, frame));
    }

    pub(super) fn show(&mut self, frames: impl IntoIterator<Item = String>) {
        for frame in frames {
            self.send(Side::Editor, frame);
        }
    }

    /// Passes a frame on. It is borrowed only if it is the event's own and unchanged.
    pub(super) fn pass(&mut self, to: Side, frame: Cow<'_, str>) {
        match frame {
            Cow::Borrowed(_) => self.effects.push(Effect::Forward),
            Cow::Owned(frame) => self.send(to, frame),
        }
    }

    pub(super) fn pass_request(
        &mut self,
        to: Side,
        id: &Id,
        mut frame: Cow<'_, str>,
        purpose: Purpose,
    ) {
        if let Some((side, cause)) = self.gone.clone()
            && side == to
        {
            return self.fail(to.other(), id, Fault::Broken, &cause);
        }
        let mut known_as = id.clone();
        if id.looks_own() {
            known_as = Id::own(self.next_serial());
            frame = Frame::renamed(&frame, &known_as).into();
        }
        self.open.of(to).insert(
            known_as,
            Awaited {
                origin: Some(id.clone()),
                purpose,
            },
        );
        self.pass(to, frame);
    }

    /// Sends a request of the gate's own, and returns its serial.
    pub(super) fn request(&mut self, to: Side, request: &Outgoing, awaited: Awaited) -> u64 {
        let serial = self.next_serial();
        let id = Id::own(serial);
        self.send(to, wire::request(&id, request.method, &request.params));
        self.open.of(to).insert(id, awaited);
        serial
    }

    pub(super) fn reply(&mut self, to: Side, id: &Id, result: &Value) {
        self.send(to, wire::success(id, result));
    }

    pub(super) fn fail(&mut self, to: Side, id: &Id, fault: Fault, why: &impl ToString) {
        self.send(to, wire::failure(Some(id), fault, &why.to_string()));
    }

    pub(super) fn purpose(&self, side: Side, id: &Id) -> Option<&Purpose> {
        Some(&self.open.get(side).get(id)?.purpose)
    }

    pub(super) fn close(&mut self, side: Side, id: &Id) -> Option<Awaited> {
        self.open.of(side).shift_remove(id)
    }

    pub(super) fn close_all(&mut self, side: Side) -> impl Iterator<Item = Awaited> + use<> {
        std::mem::take(self.open.of(side)).into_values()
    }

    pub(super) fn count_open_at(&self, side: Side) -> usize {
        self.open.get(side).len()
    }

    /// Without the gate's own requests.
    pub(super) fn count_passed_to(&self, side: Side) -> usize {
        let open = self.open.get(side).values();
        open.filter(|awaited| awaited.origin.is_some()).count()
    }

    pub(super) fn purposes(&self, side: Side) -> impl Iterator<Item = &Purpose> {
        self.open.get(side).values().map(|awaited| &awaited.purpose)
    }

    /// The id under which `side` knows a request that its sender calls `origin`.
    pub(super) fn known_as(&self, side: Side, origin: &Id) -> Option<Id> {
        let open = self.open.get(side);
        if !origin.looks_own() {
            return open.contains_key(origin).then(|| origin.clone());
        }
        let renamed = open
            .iter()
            .find(|(_, awaited)| awaited.origin.as_ref() == Some(origin));
        renamed.map(|(id, _)| id.clone())
    }
}
