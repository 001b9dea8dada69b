//! Puts each action of a recording to the core under another policy, and counts what changes.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::rehearsal::{Forecast, Granted, Rehearsal};
use super::totals::{Changed, Totals};
use crate::acp::{Onlooker, Overheard};
use crate::config::Config;
use crate::core::{Decider, Decision, SessionError};
use crate::flavor;
use crate::message::{CallId, CallUpdate, Channel, Request, SessionId};
use crate::policy::Verdict;
use crate::transcript::{Exchange, Fact, Item, PastCall, PastWork, Source};

pub(crate) struct WhatIf {
    pub(crate) totals: Totals,
    granted: Option<Granted>,
    /// The calls of session files and logs so far.
    seen: HashSet<String>,
}

/// One call of a recording, which counts as one action however often it asks.
struct Tally {
    session: SessionId,
    line: usize,
    /// `None` while nothing shows that it reached the gate or a person.
    before: Option<Verdict>,
    is_requested: bool,
    forecast: Option<Forecast>,
}

/// One recording, as far as it has been read.
struct Reading<'c> {
    config: &'c Config,
    rehearsal: Rehearsal<'c>,
    /// It is a transcript of the gate's, with decisions and modes.
    has_decisions: bool,
    /// What came since a request whose recorded decision, and so its mode, is still to come.
    queue: Vec<(usize, Overheard)>,
    open: IndexMap<CallId, Tally>,
    ended: Vec<Tally>,
}

impl WhatIf {
    pub(crate) fn new(takes_always: bool) -> Self {
        Self {
            totals: Totals::default(),
            granted: takes_always.then(Granted::default),
            seen: HashSet::new(),
        }
    }

    /// Returns a warning, if some of it could not be read.
    pub(crate) fn judge(
        &mut self,
        mut source: Source,
        config: &Config,
        changed: &mut dyn FnMut(Changed),
    ) -> Result<Option<String>, String> {
        if let Some(work) = PastWork::read(&mut source)? {
            let warning = work.skipped.first().map(|line| {
                let count = work.skipped.len();
                format!(
                    "{}:{line}: this line cannot be read ({count} in all); the rest was judged",
                    source.name
                )
            });
            let judged = self.judge_past(work, &source.name, config, changed);
            return judged.map(|()| warning).map_err(|why| why.to_string());
        }
        let mut exchange = Exchange::new(source)?;
        let mut flavor = config.agent.flavor.clone();
        let mut landmarks = config.settings.landmarks.clone();
        if let Some(header) = &exchange.header {
            landmarks = header.settings.landmarks.clone();
            if flavor.is_generic() {
                flavor = header.flavor()?;
            }
        }
        let mut reading = Reading {
            config,
            rehearsal: Rehearsal::new(config, &flavor, landmarks.clone(), self.granted.clone()),
            has_decisions: exchange.header.is_some(),
            queue: Vec::new(),
            open: IndexMap::new(),
            ended: Vec::new(),
        };
        let mut onlooker = Onlooker::new(flavor);
        let mut is_over = false;
        while !is_over {
            let item = exchange.next()?;
            is_over = item.is_none();
            let read = match item {
                Some(Item::Frame(from, frame)) => match onlooker.hear(from, frame) {
                    Some(Overheard::Identity(flavor)) => {
                        reading.rehearsal = Rehearsal::new(
                            config,
                            &flavor,
                            landmarks.clone(),
                            self.granted.clone(),
                        );
                        Ok(())
                    }
                    Some(overheard) => reading.on_overheard(exchange.source.line, overheard),
                    None => Ok(()),
                },
                Some(Item::Hook(says)) => onlooker
                    .hear_hook(&says)
                    .into_iter()
                    .try_for_each(|it| reading.on_overheard(exchange.source.line, it)),
                // The rules are today's, not the recorded ones.
                Some(Item::Fact(Fact::Project { .. })) => Ok(()),
                Some(Item::Fact(fact)) => {
                    reading.rehearsal.facts.learn(fact);
                    Ok(())
                }
                Some(Item::Decision(decision)) => reading.on_decision(&decision),
                None => reading.finish(),
            };
            read.map_err(|why| why.to_string())?;
            for tally in reading.ended.drain(..) {
                self.count(tally, &exchange.source.name, changed);
            }
        }
        let Source { name, cut_off, .. } = exchange.source;
        Ok(cut_off.map(|line| {
            format!("{name}:{line}: the last line is cut off; everything before it was judged")
        }))
    }

    fn judge_past(
        &mut self,
        work: PastWork,
        file: &str,
        config: &Config,
        changed: &mut dyn FnMut(Changed),
    ) -> Result<(), SessionError> {
        let named = work.agent.and_then(|name| flavor::named(name).ok());
        let flavor = named.unwrap_or(config.agent.flavor.clone());
        let landmarks = config.settings.landmarks.clone();
        let mut rehearsal = Rehearsal::new(config, &flavor, landmarks, self.granted.clone());
        let here = std::env::current_dir().unwrap_or_default();
        for past in work.calls {
            if !self.seen.insert(past.id.clone()) {
                continue;
            }
            let session = rehearsal.session_in(past.workspace.as_ref().unwrap_or(&here))?;
            if let (Some((mode, _)), None) = (past.decided, config.given_mode) {
                rehearsal.pick(&session, mode)?;
            }
            let (line, before) = (past.line, past.decided.map(|(_, verdict)| verdict));
            let call = CallId(past.id.as_str().into());
            rehearsal.sequel(request_of(past, session))?;
            rehearsal.stop_waiting_for(&call);
            if let Some(forecast) = rehearsal.take_forecasts().into_iter().next() {
                self.totals
                    .add(forecast, before, format!("{file}:{line}"), changed);
            }
        }
        Ok(())
    }

    fn count(&mut self, tally: Tally, file: &str, changed: &mut dyn FnMut(Changed)) {
        // A call that never asked and says nothing of itself cannot be judged.
        let is_judged = |forecast: &Forecast| !forecast.is_unidentified || tally.before.is_some();
        if let Some(forecast) = tally.forecast.filter(is_judged) {
            let before = tally.before.or(Some(Verdict::Allow));
            self.totals
                .add(forecast, before, format!("{file}:{}", tally.line), changed);
        }
    }
}

fn request_of(past: PastCall, session: SessionId) -> Request {
    Request {
        session,
        call: Some(CallId(past.id.into())),
        patch: past.patch,
        folder: past.folder,
        action: past.action,
        ..Request::default()
    }
}

impl Reading<'_> {
    /// In a transcript, the facts that a frame needs come after it, so each waits for the next.
    fn on_overheard(&mut self, line: usize, overheard: Overheard) -> Result<(), SessionError> {
        let awaits_decision = self.has_decisions
            && !matches!(overheard, Overheard::Answer)
            && self
                .queue
                .iter()
                .any(|(_, queued)| matches!(queued, Overheard::Request(_)));
        if !awaits_decision {
            self.drain(None)?;
        }
        self.queue.push((line, overheard));
        Ok(())
    }

    fn on_decision(&mut self, decision: &Decision) -> Result<(), SessionError> {
        if matches!(
            decision.by,
            Decider::Person | Decider::Unattended | Decider::Advice | Decider::Nobody
        ) {
            return Ok(());
        }
        if self.config.given_mode.is_none() {
            self.rehearsal.pick(&decision.session, decision.mode)?;
        }
        self.drain(Some(decision))?;
        let Some(tally) = self.open.get_mut(&decision.call) else {
            return Ok(());
        };
        // The first decision counts, as it does in the forecast.
        match decision.by {
            _ if decision.is_held_by_classifier() => tally.before = Some(Verdict::Ask),
            _ if tally.before.is_some() => {}
            // It was withdrawn before anything was decided, so there is nothing to compare.
            Decider::Gate => _ = self.open.shift_remove(&decision.call),
            Decider::Checker => tally.before = Some(Verdict::Checker),
            _ => tally.before = Some(decision.verdict),
        }
        // No update will end a call of the gate's own.
        if decision.call.is_own() {
            self.end(&decision.call);
        }
        Ok(())
    }

    fn end(&mut self, call: &CallId) {
        self.collect_forecasts();
        self.ended.extend(self.open.shift_remove(call));
    }

    fn finish(&mut self) -> Result<(), SessionError> {
        self.drain(None)?;
        while let Some(call) = self.open.keys().next().cloned() {
            self.ensure_requested(&call)?;
            self.rehearsal.stop_waiting_for(&call);
            self.end(&call);
        }
        Ok(())
    }

    /// Gives the core all that is queued. `decision` is the recorded one that has just come.
    fn drain(&mut self, decision: Option<&Decision>) -> Result<(), SessionError> {
        let queue = std::mem::take(&mut self.queue);
        let uses_facts = !queue.is_empty();
        for (line, overheard) in queue {
            match overheard {
                Overheard::Opened(session, request) => self.rehearsal.open(&session, request)?,
                Overheard::Subagent { parent, id, cwd } => {
                    self.rehearsal.add_subagent(&parent, id, cwd)?
                }
                Overheard::Update(update) => self.on_update(line, *update)?,
                Overheard::Request(request) => self.on_request(line, *request, decision)?,
                Overheard::Identity(_) | Overheard::Answer => {}
            }
            self.collect_forecasts();
        }
        if uses_facts && self.open.is_empty() {
            self.rehearsal.facts.forget();
        }
        Ok(())
    }

    fn on_request(
        &mut self,
        line: usize,
        mut request: Request,
        decision: Option<&Decision>,
    ) -> Result<(), SessionError> {
        // The gate has found out which call a hook meant.
        let own_call = decision
            .map(|decision| decision.call.clone())
            .filter(|call| call.is_own() || request.channel == Channel::Hook);
        // An editor call counts only where the gate judged it by itself.
        if request.channel == Channel::EditorCall && own_call.is_none() {
            return Ok(());
        }
        let call = request
            .call
            .take()
            .or(own_call)
            .unwrap_or_else(|| CallId(format!("line {line}").into()));
        request.call = Some(call.clone());
        let tally = self
            .open
            .entry(call.clone())
            .or_insert_with(|| Tally::new(&request.session, line));
        // Grok's hook only leads to its dialog, which is the action.
        if request.channel == Channel::Dialog {
            *tally = Tally::new(&request.session, line);
        }
        // In another tool's recording, a request is all that shows that a person was asked.
        if !self.has_decisions && request.channel != Channel::Hook {
            tally.before = Some(Verdict::Ask);
        }
        let is_held = decision
            .is_some_and(|decision| decision.call == call && decision.is_held_by_classifier());
        let is_with_classifier = tally
            .forecast
            .as_ref()
            .is_some_and(|forecast| forecast.is_with_classifier);
        if !tally.is_requested {
            tally.is_requested = true;
            self.rehearsal.request(request)
        } else if is_held && is_with_classifier {
            tally.forecast = None;
            self.rehearsal.sequel(request)
        } else {
            Ok(())
        }
    }

    fn on_update(&mut self, line: usize, update: CallUpdate) -> Result<(), SessionError> {
        let call = update.call.clone();
        if update.is_announcement {
            self.open
                .entry(call.clone())
                .or_insert_with(|| Tally::new(&update.session, line));
        }
        if !self.open.contains_key(&call) {
            return Ok(());
        }
        if !update.is_end() {
            return self.rehearsal.update(update);
        }
        // The last update may be the only one that describes the call.
        let mut described = update.clone();
        described.patch.status = None;
        self.rehearsal.update(described)?;
        self.ensure_requested(&call)?;
        self.rehearsal.update(update)?;
        self.end(&call);
        Ok(())
    }

    /// Behind the gate, a call that never asked would have.
    fn ensure_requested(&mut self, call: &CallId) -> Result<(), SessionError> {
        let Some(Tally {
            session,
            is_requested: false,
            ..
        }) = self.open.get(call)
        else {
            return Ok(());
        };
        self.rehearsal.request(Request {
            session: session.clone(),
            call: Some(call.clone()),
            ..Request::default()
        })
    }

    fn collect_forecasts(&mut self) {
        for forecast in self.rehearsal.take_forecasts() {
            if let Some(tally) = self.open.get_mut(&forecast.call) {
                tally.forecast.get_or_insert(forecast);
            }
        }
    }
}

impl Tally {
    fn new(session: &SessionId, line: usize) -> Self {
        Self {
            session: session.clone(),
            line,
            before: None,
            is_requested: false,
            forecast: None,
        }
    }
}
