//! The gate's second driver: feeds it a transcript and compares what it does. It never waits.

mod cases;
mod comparison;
mod play;
mod readings;
mod rehearsal;
mod totals;
mod what_if;

use std::rc::Rc;
use std::sync::Arc;

pub(crate) use cases::{ReplayCase, bundled, bundled_cases, cases_at};
pub(crate) use play::play;
pub(crate) use readings::{CallReport, Portrait, portray};
pub(crate) use totals::{Changed, Totals};
pub(crate) use what_if::WhatIf;

use crate::acp::{Substance, recorded, story};
use crate::config::{Options, Spec};
use crate::core::{Decision, Layer, Project, Settings};
use crate::flavor::{self, Flavor};
use crate::gate::{Gate, Timer};
use crate::policy::{Ceiling, Reviewer, Verdict};
use crate::transcript::{Entry, Fact, Header, Reader, Recalled, Source};
use crate::wire::{self, Side};
use comparison::{Comparable, difference};

/// What a replay tells as it goes.
pub(crate) enum Told<'a> {
    Scene(String),
    Decision(&'a Decision),
    Warning(String),
}

/// One event with what was recorded after it. Each entry comes with its line.
struct RecordedStep {
    line: usize,
    event: Entry,
    effects: Vec<(usize, Entry)>,
}

/// Fails at the first difference, with file, line, expected and actual.
pub(crate) fn replay(
    source: Source,
    options: &Options,
    without: Option<Layer>,
    tell: &mut dyn FnMut(Told<'_>),
) -> Result<(), String> {
    let mut reader = Reader::new(source)?;
    let (settings, flavor) = overridden(&reader.header, options)?;
    let world = Rc::new(Recalled::with_rules(options.rules()?));
    let everywhere = Project {
        rules: reader.header.rules.clone(),
        ..Project::default()
    };
    world.learn(Fact::Project {
        cwd: None,
        is: Ok(Rc::new(everywhere)),
    });
    let mut gate = Gate::new(
        Settings {
            without,
            ..settings
        },
        flavor.clone(),
        world.clone(),
    );
    let mut substance = Substance::new(flavor);
    let mut step: Option<RecordedStep> = None;
    loop {
        let entry = reader.next()?;
        let Source {
            name,
            line,
            cut_off,
            ..
        } = &reader.source;
        if entry.as_ref().is_none_or(|entry| entry.event().is_some())
            && let Some(step) = step.take()
        {
            let mut effects =
                run(&mut gate, &step).map_err(|why| format!("{name}:{}: {why}", step.line))?;
            if cut_off.is_some() {
                effects.truncate(step.effects.len());
            }
            narrate(&step.event, tell);
            compare(&step, &effects, &mut substance)
                .map_err(|(line, difference)| format!("{name}:{line}: {difference}"))?;
            for effect in &effects {
                narrate(effect, tell);
            }
            world.forget();
        }
        match (entry, &mut step) {
            (None, _) => break,
            (Some(Entry::Noise { .. }), _) => {}
            (Some(Entry::Fact(fact)), _) => world.learn(fact),
            (Some(effect), Some(step)) => step.effects.push((*line, effect)),
            (Some(event), None) if event.event().is_some() => {
                step = Some(RecordedStep {
                    line: *line,
                    event,
                    effects: Vec::new(),
                });
            }
            (Some(effect), None) => {
                let expected = Comparable::of(&effect, &effect, &substance);
                return Err(format!(
                    "{name}:{line}: {}",
                    difference(expected.as_ref(), None)
                ));
            }
        }
    }
    if let Source {
        name,
        cut_off: Some(line),
        ..
    } = reader.source
    {
        tell(Told::Warning(format!(
            "{name}:{line}: the last line is cut off; everything before it was replayed"
        )));
    }
    Ok(())
}

fn narrate(entry: &Entry, tell: &mut dyn FnMut(Told<'_>)) {
    let scene = match entry {
        Entry::FromEditor(frame) => story::of_received(Side::Editor, frame.get()),
        Entry::FromAgent(frame) => story::of_received(Side::Agent, frame.get()),
        Entry::ToEditor(frame) => story::of_sent(frame.get()),
        Entry::Decision(decision) => return tell(Told::Decision(decision)),
        _ => None,
    };
    if let Some(scene) = scene {
        tell(Told::Scene(scene));
    }
}

fn run(gate: &mut Gate, step: &RecordedStep) -> Result<Vec<Entry>, String> {
    let Some(event) = step.event.event().transpose()? else {
        return Ok(Vec::new());
    };
    let mut handle = || {
        gate.handle(&event)
            .filter_map(|effect| Entry::of_effect(&effect, &event))
            .collect()
    };
    let effects: Vec<Entry> = handle();
    let was_let_end = matches!(
        &step.effects[..],
        [.., (_, Entry::Forwarded(Side::Editor) | Entry::ToEditor(_))]
    );
    // The recorded gate let this turn end. So the agent is taken to have nothing to add, and to
    // give the same answer again.
    if was_let_end
        && let [Entry::ToAgent(frame)] = &effects[..]
        && wire::read(frame.get()).is_ok_and(|frame| recorded::is_resumption(&frame))
    {
        return Ok(handle());
    }
    Ok(effects)
}

/// A difference comes with its line.
fn compare(
    step: &RecordedStep,
    actual: &[Entry],
    substance: &mut Substance,
) -> Result<(), (usize, String)> {
    let recorded = || step.effects.iter().map(|(_, entry)| entry);
    for entry in [&step.event].into_iter().chain(recorded()).chain(actual) {
        match entry {
            Entry::FromEditor(frame) => substance.on_received(Side::Editor, frame.get()),
            Entry::FromAgent(frame) => substance.on_received(Side::Agent, frame.get()),
            Entry::Decision(decision) if decision.verdict >= Verdict::Ask => {
                substance.contest(decision.call.clone())
            }
            _ => {}
        }
    }
    // Most steps only forward their frame, which then need not be read.
    if let ([(_, Entry::Forwarded(was))], [Entry::Forwarded(is)]) = (&step.effects[..], actual)
        && was == is
    {
        return Ok(());
    }
    let is_presentation = match &step.event {
        Entry::FromAgent(frame) => substance.is_void_call(frame.get()),
        Entry::Timer(timer) => matches!(timer, Timer::Commands(_)),
        _ => false,
    };
    if !is_presentation {
        compare_effects(step, actual, substance)?;
    }
    for effect in recorded() {
        match effect {
            Entry::ToEditor(frame) => substance.on_sent(Side::Editor, frame.get()),
            Entry::ToAgent(frame) => substance.on_sent(Side::Agent, frame.get()),
            _ => {}
        }
    }
    Ok(())
}

fn compare_effects(
    step: &RecordedStep,
    actual: &[Entry],
    substance: &Substance,
) -> Result<(), (usize, String)> {
    let comparable = |effect| Comparable::of(effect, &step.event, substance);
    let mut expected = step
        .effects
        .iter()
        .filter_map(|(line, entry)| Some((*line, comparable(entry)?)));
    let mut actual = actual.iter().filter_map(comparable);
    loop {
        match (expected.next(), actual.next()) {
            (None, None) => return Ok(()),
            (Some((_, expected)), Some(actual)) if expected == actual => {}
            (expected, actual) => {
                let (line, expected) = expected.unzip();
                return Err((
                    line.unwrap_or(step.line),
                    difference(expected.as_ref(), actual.as_ref()),
                ));
            }
        }
    }
}

/// The recorded policy, with whatever the flags say in its place.
fn overridden(header: &Header, options: &Options) -> Result<(Settings, Arc<Flavor>), String> {
    let mut settings = header.settings.clone();
    let flavor = match &options.flavor {
        Some(name) => flavor::named(name).map_err(|why| why.to_string())?,
        None => header.flavor()?,
    };
    settings.no_always |= options.no_always;
    settings.flavor_given |= options.flavor.is_some();
    settings.native_mode = options.native_mode.clone().or(settings.native_mode);
    let admission = &mut settings.admission;
    if let Some(ceiling) = options
        .own_ceiling()
        .or(options.mode().map(Ceiling::implied_by))
    {
        admission.ceilings = vec![ceiling];
    }
    if let Some(spec) = Spec::parse(options.checker.as_deref().unwrap_or_default())? {
        admission.reviewer = spec.reviewer();
    }
    if admission.reviewer == Reviewer::Native && !flavor.has_classifier() {
        admission.reviewer = Reviewer::Missing;
    }
    settings.start_mode = options.mode().unwrap_or(settings.start_mode);
    Ok((settings, flavor))
}
