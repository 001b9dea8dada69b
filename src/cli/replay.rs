//! `replay` and `play`.

use std::path::PathBuf;

use serde_json::json;

use super::out::{self, BOLD, DIM};
use super::outcome::{DONE, Error, Outcome};
use crate::config::{Config, Options, Use};
use crate::core::Layer;
use crate::replay::{self, ReplayCase, Told, WhatIf};
use crate::text;
use crate::transcript::Source;

#[derive(clap::Args)]
pub(super) struct ReplayArgs {
    /// Transcripts, folders of them, or a .toml file of cases [default: the bundled cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Judge the recorded actions under the current config and flags; also reads other tools'
    /// recordings
    #[arg(long)]
    what_if: bool,

    /// Take one layer out of the gate, to see what a recording needs it for
    #[arg(long, value_name = "LAYER", conflicts_with = "what_if")]
    without: Option<Layer>,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub(super) struct PlayArgs {
    /// A recording; further ones are other endings of it
    #[arg(value_name = "TRANSCRIPT", required = true)]
    transcripts: Vec<PathBuf>,
}

pub(super) fn play(args: &PlayArgs) -> Outcome {
    let sources = args
        .transcripts
        .iter()
        .map(|path| Source::open(path))
        .collect::<Result<_, _>>()?;
    replay::play(sources, std::io::stdin().lock(), std::io::stdout().lock())
        .map(|()| DONE)
        .map_err(Error::failed)
}

pub(super) fn replay(args: &ReplayArgs) -> Outcome {
    let mut cases = if args.paths.is_empty() {
        replay::bundled_cases()?
    } else {
        Vec::new()
    };
    for path in &args.paths {
        cases.extend(replay::cases_at(path)?);
    }
    if args.what_if {
        return what_if(&cases, args);
    }
    let options = &args.options;
    if options.config.is_some() || options.agent.is_some() || options.trust_project {
        return Err("a replay runs under the recorded config; add `--what-if` \
            to use `--config`, `--agent` or `--trust-project`"
            .to_owned()
            .into());
    }
    options.rules()?;
    for case in &cases {
        replay_case(case, args)?;
    }
    if !args.json {
        out::line(format!(
            "{} as recorded.",
            if cases.len() == 1 {
                "It replays".into()
            } else {
                format!("All {} replay", cases.len())
            }
        ));
    }
    Ok(DONE)
}

fn replay_case(case: &ReplayCase, args: &ReplayArgs) -> Result<(), Error> {
    if !args.json {
        out::line(out::styled(BOLD, text::one_line(&case.name())));
        if let Some(about) = &case.about {
            out::line(out::styled(DIM, format!("  {}", text::one_line(about))));
        }
    }
    let mut decided = Vec::new();
    let mut tell = |told: Told<'_>| match told {
        Told::Warning(warning) => out::warn(&warning),
        Told::Scene(_) if args.json => {}
        Told::Scene(scene) => _ = out::line(format!("  {scene}")),
        Told::Decision(decision) => {
            if case.decisions.is_some() {
                decided.push(format!("{} {}", decision.outcome(), decision.action));
            }
            out::line(if args.json {
                json!(decision).to_string()
            } else {
                format!("  {}", out::decision(decision))
            });
        }
    };
    replay::replay(case.open()?, &args.options, args.without, &mut tell).map_err(Error::failed)?;
    if let Some(expected) = case
        .decisions
        .as_ref()
        .filter(|expected| **expected != decided)
    {
        return Err(Error::failed(format!(
            "{}: other decisions than its case lists\n  expected: {expected:?}\n  actual:   {decided:?}",
            case.name()
        )));
    }
    if !args.json {
        out::line("");
    }
    Ok(())
}

fn what_if(cases: &[ReplayCase], args: &ReplayArgs) -> Outcome {
    let config = Config::resolve(&args.options, &[], Use::Chat)?;
    let mut tally = WhatIf::default();
    for case in cases {
        let cut_off = tally.judge(case.open()?, &config, &mut |change| {
            let verdict = out::styled(
                out::colour(change.decision),
                format!("{} -> {}", change.before, change.decision),
            );
            let words = format!(
                "{}: {verdict}  {}",
                text::one_line(&change.place),
                text::one_line(&change.reason)
            );
            out::line(if args.json {
                json!(change).to_string()
            } else {
                words
            });
        });
        if let Some(line) = cut_off.map_err(Error::failed)? {
            out::warn(&format!(
                "{}:{line}: the last line is cut off; everything before it was judged",
                case.name()
            ));
        }
    }
    let per_100 = |asks: usize| (asks as f64 * 1000.0 / tally.actions.max(1) as f64).round() / 10.0;
    let now = per_100(tally.asked);
    let before = per_100(tally.asked_before);
    let suggestions = tally.suggestions();
    if args.json {
        let suggestions: Vec<_> = suggestions
            .iter()
            .map(|(rules, saves)| json!({"allow": rules, "saves": saves}))
            .collect();
        let actions = tally.actions;
        let asks = tally.asked;
        let denials = tally.denied;
        out::line(json!({
            "actions": actions,
            "asks": asks,
            "denials": denials,
            "asks_per_100": now,
            "asks_per_100_before": before,
            "suggestions": suggestions,
        }));
        return Ok(DONE);
    }
    let summary = format!(
        "{} actions: {} asked, {} denied. {now} asks per 100 actions; as recorded, {before}.",
        tally.actions, tally.asked, tally.denied
    );
    out::line(out::styled(BOLD, summary));
    if !suggestions.is_empty() {
        out::line("Allow rules that would save the most prompts:");
    }
    for (rules, saves) in suggestions {
        out::line(format!("{saves:>5}  {}", text::one_line(&rules.join("  "))));
    }
    Ok(DONE)
}
