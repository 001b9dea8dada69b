//! Turns bytes into events for the gate, and carries out its effects.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use tokio::task::{self, AbortHandle, JoinError, JoinHandle, JoinSet};
use tokio::time::Instant;
use tracing::Instrument;

use super::callers::Callers;
use super::errors::Chatter;
use super::intake::Intake;
use super::outbox::Outbox;
use super::timers::Timers;
use crate::checker::Review;
use crate::core::Decision;
use crate::flavor::{CONFINEMENTS_FILE, EXPLANATIONS_FILE};
use crate::gate::{Effect, Event, Gate};
use crate::message::Ticket;
use crate::platform::stderr;
use crate::policy::{Evidence, Opinion};
use crate::text;
use crate::transcript::Recorder;
use crate::wire::{self, Batch, Both, Piece, Refusal, Shortcut, Side};

/// The agent is not read while this much waits for the editor.
const TO_EDITOR_BYTES: usize = 64 << 10;

/// Generous, so that a cancel is still read behind a large prompt.
const TO_AGENT_BYTES: usize = 4 << 20;

/// A side that does not read the gate's own answers is not read either.
const OWN_BYTES: usize = 2 << 20;

/// After so long on the agent's frames, the editor is read again, so that Stop gets through.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// Hears of each decision. An error is told to the person, once.
pub(crate) type Observer = Box<dyn FnMut(&Decision) -> Result<(), String>>;

pub(crate) struct Pump {
    gate: Gate,
    review: Option<Rc<Review>>,
    recorder: Option<Rc<Recorder>>,
    /// The launch's, where the gate's own code inside an agent finds what it is told by file.
    folder: PathBuf,
    observer: Observer,
    observer_has_failed: bool,
    chatter: Chatter,
    shortcut: Shortcut,
    timers: Timers,
    running_checks: HashMap<Ticket, AbortHandle>,
    pub(super) checks: JoinSet<Opinion>,
    pub(super) callers: Callers,
    pub(super) outboxes: Both<Outbox>,
    pub(super) abort: Option<String>,
    pub(super) endless: Option<String>,
    pub(super) has_heard_editor: bool,
}

impl Pump {
    pub(crate) fn new(
        gate: Gate,
        review: Option<Rc<Review>>,
        recorder: Option<Rc<Recorder>>,
        folder: PathBuf,
        observer: Observer,
        callers: Callers,
        chatter: Chatter,
    ) -> Self {
        Self {
            chatter,
            gate,
            review,
            recorder,
            folder,
            observer,
            callers,
            observer_has_failed: false,
            shortcut: Shortcut::default(),
            timers: Timers::default(),
            running_checks: HashMap::new(),
            checks: JoinSet::new(),
            outboxes: Both::default(),
            abort: None,
            endless: None,
            has_heard_editor: false,
        }
    }

    /// Back-pressure: whether more may be read from `side`.
    pub(super) fn has_room_for(&mut self, side: Side) -> bool {
        let limit = if side == Side::Agent {
            TO_EDITOR_BYTES
        } else {
            TO_AGENT_BYTES
        };
        let has_room = self.outboxes.of(side.other()).len() < limit
            && self.outboxes.of(side).own_bytes() < OWN_BYTES;
        if side == Side::Agent {
            self.timers.note_room(has_room);
        }
        has_room
    }

    /// Starts to end the checker, so that it and the agent go at the same time.
    pub(super) fn close_checker(&mut self) -> Option<JoinHandle<()>> {
        self.review
            .take()
            .map(|review| task::spawn_local(async move { review.close().await }))
    }

    pub(super) fn is_idle(&self) -> bool {
        self.gate.is_idle()
    }

    pub(super) fn is_logging_in(&self) -> bool {
        self.gate.is_logging_in()
    }

    pub(super) fn cause(&self, side: Side) -> String {
        self.endless
            .clone()
            .unwrap_or_else(|| format!("the {side} has gone"))
    }

    /// Handles what a read of `length` bytes completed. Returns whether `from` is still there.
    pub(super) fn on_read(&mut self, from: Side, intake: &mut Intake, length: usize) -> bool {
        if length == 0 {
            intake.end();
        }
        let is_open = self.handle(from, intake);
        // A read that filled no pipe has caught up.
        if from == Side::Agent && length < wire::READ_BYTES {
            self.timers.note_caught_up();
        }
        is_open
    }

    /// Handles what has been read, or of the agent's frames as many as fit into one slice of time.
    pub(super) fn handle(&mut self, from: Side, intake: &mut Intake) -> bool {
        let started = std::time::Instant::now();
        'batches: while let Some(batch) = intake.next() {
            match batch {
                Batch::Lines(batch) => {
                    let mut start = 0;
                    for end in memchr::memchr_iter(b'\n', &batch) {
                        let was_chunk = self.on_line(from, &batch, &batch[start..end]);
                        start = end + 1;
                        if !was_chunk && from == Side::Agent && started.elapsed() > TIME_SLICE {
                            intake.postpone(batch.slice(start..));
                            break 'batches;
                        }
                    }
                }
                Batch::Oversized(head) => self.refuse(from, Refusal::oversized(&head)),
                Batch::Endless => {
                    self.endless = Some(format!("the {from} sent a line that does not end"));
                    return false;
                }
            }
        }
        self.flush_recording();
        intake.is_open()
    }

    /// Returns whether it was a chunk of streamed text.
    fn on_line(&mut self, from: Side, batch: &Bytes, line: &[u8]) -> bool {
        if from == Side::Agent && self.shortcut.matches(line) {
            self.outboxes.editor.forward(batch, line);
            return true;
        }
        if let Some(update) = simdutf8::basic::from_utf8(line)
            .ok()
            .and_then(|line| Event::update_in(from, line))
        {
            self.step(&update, batch);
            return update.is_chunk();
        }
        wire::pieces(line, |piece| match piece {
            Piece::Frame(frame) => {
                self.has_heard_editor |= from == Side::Editor;
                self.step(&Event::Frame(from, frame), batch);
            }
            Piece::Refused(refusal) => self.refuse(from, refusal),
            Piece::Noise(bytes) => {
                let noise = String::from_utf8_lossy(&bytes[..bytes.len().min(64 << 10)]);
                let line = format!("{}\n", text::printable(noise.trim_end()));
                match from {
                    Side::Agent => self.chatter.hear(&line),
                    Side::Editor => stderr::write(&line),
                }
                if let Some(recorder) = &self.recorder {
                    recorder.noise(from, &noise);
                }
            }
        });
        false
    }

    fn refuse(&mut self, from: Side, refusal: Refusal) {
        stderr::write(&format!(
            "acp-gate: a frame from the {from} was not passed on: {}\n",
            refusal.why
        ));
        self.feed(&Event::Refused(from, refusal));
    }

    /// For an event that is no frame.
    pub(super) fn feed(&mut self, event: &Event<'_>) {
        self.step(event, &Bytes::new());
        self.flush_recording();
    }

    fn flush_recording(&mut self) {
        if let Some(trouble) = self.recorder.as_ref().and_then(|recorder| recorder.flush()) {
            self.feed(&Event::Trouble(trouble));
        }
    }

    fn step(&mut self, event: &Event<'_>, batch: &Bytes) {
        let may_skip_gate = self.recorder.is_none() && self.gate.ignores_streamed_text();
        let effects = self.gate.handle(event);
        if let Some(recorder) = &self.recorder {
            recorder.step(event, effects.as_slice());
        }
        if let ([Effect::Forward], Some((from, frame))) = (effects.as_slice(), event.frame()) {
            match event {
                Event::Update(chunk) if may_skip_gate && event.is_chunk() => {
                    self.shortcut.learn(frame, &chunk.heading());
                }
                _ => self.shortcut.forget(),
            }
            return self
                .outboxes
                .of(from.other())
                .forward(batch, frame.as_bytes());
        }
        self.shortcut.forget();
        let effects: Vec<Effect> = effects.collect();
        let troubles: Vec<String> = effects
            .into_iter()
            .filter_map(|effect| self.carry_out(effect, event, batch).err())
            .collect();
        if !troubles.is_empty() {
            self.feed(&Event::Trouble(troubles.join(" ")));
        }
    }

    /// An error is for the person to hear.
    fn carry_out(
        &mut self,
        effect: Effect,
        event: &Event<'_>,
        batch: &Bytes,
    ) -> Result<(), String> {
        match effect {
            Effect::Forward => {
                if let Some((from, frame)) = event.frame() {
                    self.outboxes
                        .of(from.other())
                        .forward(batch, frame.as_bytes());
                }
            }
            Effect::Send(to, frame) => self.outboxes.of(to).send(frame),
            Effect::Check(ticket, evidence) => self.start_check(ticket, *evidence),
            Effect::DropCheck(ticket) => {
                if let Some(check) = self.running_checks.remove(&ticket) {
                    check.abort();
                }
            }
            Effect::Wake(timer, after) => self.timers.set(timer, after),
            Effect::Explain(explanation) => {
                if let Err(error) = self.append(EXPLANATIONS_FILE, &explanation) {
                    tracing::warn!("the model was not told why a call was denied: {error}");
                }
            }
            // Without it the command does not run.
            Effect::Confine(confinement) => self
                .append(CONFINEMENTS_FILE, &confinement)
                .map_err(|error| format!("An allowed command cannot be cleared: {error}."))?,
            Effect::Sandbox(errand) => {
                if let Some(sandbox) = &self.callers.sandbox {
                    sandbox.carry_out(errand);
                }
            }
            Effect::AnswerHook(id, answer) => {
                if let Some(hooks) = &mut self.callers.hooks {
                    hooks.answer(id, &answer);
                }
            }
            Effect::Abort(why) => self.abort = Some(why),
            Effect::Decided(decision) => {
                if let Err(why) = (self.observer)(&decision)
                    && !std::mem::replace(&mut self.observer_has_failed, true)
                {
                    return Err(why);
                }
            }
        }
        Ok(())
    }

    fn append(&self, file: &str, entry: &impl Serialize) -> io::Result<()> {
        let line = format!("{}\n", serde_json::to_string(entry)?);
        File::options()
            .append(true)
            .open(self.folder.join(file))?
            .write_all(line.as_bytes())
    }

    fn start_check(&mut self, ticket: Ticket, evidence: Evidence) {
        let review = self.review.clone();
        let span = tracing::debug_span!("checker", ?ticket);
        let check = async move {
            match review {
                Some(review) => review.opinion(&evidence).await,
                None => Opinion::Failed("there is no checker to ask".into()),
            }
        };
        self.running_checks
            .insert(ticket, self.checks.spawn_local(check.instrument(span)));
    }

    pub(super) fn on_checked(&mut self, checked: Result<(task::Id, Opinion), JoinError>) {
        if let Some(news) = self.review.as_ref().and_then(|review| review.take_news()) {
            self.feed(&Event::Trouble(news));
        }
        let (task, opinion) =
            checked.unwrap_or_else(|error| (error.id(), Opinion::Failed(error.to_string())));
        // A check that was dropped is no longer listed.
        let ended = self
            .running_checks
            .extract_if(|_, check| check.id() == task)
            .next();
        if let Some((ticket, _)) = ended {
            self.feed(&Event::Opinion(ticket, opinion));
        }
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some(timer) = self.timers.take_due() {
            self.feed(&Event::Timer(timer));
        }
    }
}
