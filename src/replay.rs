//! The gate's second driver: feeds it a transcript and compares what it does. It never waits.

mod cases;
mod gist;
mod play;
mod story;
mod substance;
mod what_if;

use std::rc::Rc;

pub(crate) use cases::{Case, bundled, bundled_cases, cases_at};
pub(crate) use play::play;
pub(crate) use what_if::WhatIf;

use crate::config::{Options, Spec};
use crate::flavor::{self, Profile};
use crate::gate::{Decision, Gate, Layer, Project, Settings};
use crate::policy::{Ceiling, Reviewer};
use crate::transcript::{Entry, Fact, Header, Reader, Recalled, Source};
use crate::wire::{self, Side};
use gist::Gist;
use substance::Substance;

/// What a replay tells as it goes.
pub(crate) enum Told<'a> {
    Scene(String),
    Decision(&'a Decision),
    Warning(String),
}

/// One event with what was recorded after it. Each entry comes with its line.
struct Step {
    event: (usize, Entry),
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
    let (settings, profile) = overridden(&reader.header, options)?;
    let world = Rc::new(Recalled::with_rules(options.rules()?));
    world.learn(Fact::Project {
        cwd: None,
        is: Ok(Rc::new(Project {
            rules: reader.header.rules.clone(),
            ..Project::default()
        })),
    });
    let mut gate = Gate::new(
        Settings {
            without,
            ..settings
        },
        profile,
        world.clone(),
    );
    let mut step: Option<Step> = None;
    let mut substance = Substance::new(profile);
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
                run(&mut gate, &step).map_err(|why| format!("{name}:{}: {why}", step.event.0))?;
            if cut_off.is_some() {
                effects.truncate(step.effects.len());
            }
            story::of_event(&step.event.1)
                .into_iter()
                .for_each(|scene| tell(Told::Scene(scene)));
            compare(&step, &effects, &mut substance)
                .map_err(|(line, difference)| format!("{name}:{line}: {difference}"))?;
            for effect in &effects {
                match effect {
                    Entry::Decision(decision) => tell(Told::Decision(decision)),
                    _ => story::of_effect(effect)
                        .into_iter()
                        .for_each(|notice| tell(Told::Scene(notice))),
                }
            }
            world.forget();
        }
        match (entry, &mut step) {
            (None, _) => break,
            (Some(Entry::Noise { .. }), _) => {}
            (Some(Entry::Fact(fact)), _) => world.learn(fact),
            (Some(entry), Some(step)) => step.effects.push((*line, entry)),
            (Some(entry), None) if entry.event().is_some() => {
                step = Some(Step {
                    event: (*line, entry),
                    effects: Vec::new(),
                })
            }
            (Some(entry), None) => {
                return Err(format!(
                    "{name}:{line}: {}",
                    gist::difference(Gist::of(&entry, &entry, &substance).as_ref(), None)
                ));
            }
        }
    }
    if let Some(line) = reader.source.cut_off {
        tell(Told::Warning(format!(
            "{}:{line}: the last line is cut off; everything before it was replayed",
            reader.source.name
        )));
    }
    Ok(())
}

fn run(gate: &mut Gate, step: &Step) -> Result<Vec<Entry>, String> {
    let Some(event) = step.event.1.event().transpose()? else {
        return Ok(Vec::new());
    };
    let mut handle = || {
        gate.handle(&event)
            .filter_map(|effect| Entry::of_effect(&effect, &event))
            .collect()
    };
    let effects: Vec<Entry> = handle();
    let resumes = |effect: &Entry| match effect {
        Entry::ToAgent(frame) => {
            wire::read(frame.get()).is_ok_and(|frame| substance::is_resumption(&frame))
        }
        _ => false,
    };
    // The recorded gate let this turn end, so the agent is taken to have nothing to add: it gives the same answer again.
    let was_let_end = matches!(
        &step.effects[..],
        [.., (_, Entry::Forwarded(Side::Editor) | Entry::ToEditor(_))]
    );
    Ok(
        if was_let_end && matches!(&effects[..], [only] if resumes(only)) {
            handle()
        } else {
            effects
        },
    )
}

fn compare(
    step: &Step,
    actual: &[Entry],
    substance: &mut Substance,
) -> Result<(), (usize, String)> {
    let recorded = || step.effects.iter().map(|(_, entry)| entry);
    for entry in [&step.event.1].into_iter().chain(recorded()).chain(actual) {
        substance.learn(entry);
    }
    // Most steps only forward their frame, which then need not be read.
    if let ([(_, Entry::Forwarded(was))], [Entry::Forwarded(is)]) = (&step.effects[..], actual)
        && was == is
    {
        return Ok(());
    }
    compare_gists(step, actual, substance)?;
    recorded().for_each(|effect| substance.forget(effect));
    Ok(())
}

fn compare_gists(
    step: &Step,
    actual: &[Entry],
    substance: &Substance,
) -> Result<(), (usize, String)> {
    let gist = |effect| Gist::of(effect, &step.event.1, substance);
    let mut expected = step
        .effects
        .iter()
        .filter_map(|(line, entry)| Some((*line, gist(entry)?)));
    let mut actual = actual.iter().filter_map(gist);
    loop {
        match (expected.next(), actual.next()) {
            (None, None) => return Ok(()),
            (Some((_, expected)), Some(actual)) if expected == actual => {}
            (expected, actual) => {
                let (line, expected) = expected.unzip();
                return Err((
                    line.unwrap_or(step.event.0),
                    gist::difference(expected.as_ref(), actual.as_ref()),
                ));
            }
        }
    }
}

/// The recorded policy, with whatever the flags say in its place.
fn overridden(header: &Header, options: &Options) -> Result<(Settings, &'static Profile), String> {
    let mut settings = header.settings.clone();
    let profile = flavor::named(options.flavor.as_deref().unwrap_or(&header.flavor))?;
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
    if admission.reviewer == Reviewer::Native && !profile.has_classifier {
        admission.reviewer = Reviewer::Missing;
    }
    settings.start_mode = options.mode().unwrap_or(settings.start_mode);
    Ok((settings, profile))
}
