//! `replay` and `play`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::out::{self, BOLD, DIM};
use super::outcome::{DONE, Error, Outcome};
use crate::config::{Config, Options, Use};
use crate::core::Layer;
use crate::replay::{self, Changed, ReplayCase, Told, Totals, WhatIf};
use crate::text;
use crate::transcript::{Source, UNKNOWN_FORMAT};

#[derive(clap::Args)]
pub(super) struct ReplayArgs {
    /// Transcripts, folders of them, or a .toml file of cases [default: the bundled cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Judge the recorded actions under the current config and flags; also reads the session
    /// files of Claude Code and Codex, the audit log and other tools' recordings
    #[arg(long)]
    what_if: bool,

    /// With --what-if: take "always" wherever it is offered
    #[arg(long, requires = "what_if")]
    always: bool,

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
    let totals = judge_all(cases, &config, args.always, |line| {
        let verdict = format!("{} -> {}", line.before, line.decision);
        out::line(if args.json {
            json!(line).to_string()
        } else {
            let verdict = out::styled(out::colour(line.decision), verdict);
            format!(
                "{}: {verdict}  {}",
                text::one_line(&line.place),
                text::one_line(&line.reason)
            )
        });
    })?;
    if args.json {
        out::line(figures(&totals));
    } else {
        summarise(&totals);
    }
    Ok(DONE)
}

fn judge_all(
    cases: &[ReplayCase],
    config: &Config,
    takes_always: bool,
    mut changed: impl FnMut(Changed),
) -> Result<Totals, Error> {
    let mut what_if = WhatIf::new(takes_always);
    let mut strangers = Vec::new();
    for case in cases {
        match what_if.judge(case.open()?, config, &mut changed) {
            Ok(warning) => warning.iter().for_each(|warning| out::warn(warning)),
            // An agent keeps indexes and saved output beside its sessions.
            Err(why) if case.is_found && why.contains(UNKNOWN_FORMAT) => strangers.push(why),
            Err(why) => return Err(Error::failed(why)),
        }
    }
    match &strangers[..] {
        [] => {}
        [first, ..] if strangers.len() == cases.len() => return Err(Error::failed(first)),
        [first, ..] => out::warn(&format!(
            "{first}; {} such files were left out",
            strangers.len()
        )),
    }
    Ok(what_if.totals)
}

fn figures(totals: &Totals) -> Value {
    let Totals {
        actions,
        commands,
        recorded,
        ..
    } = totals;
    let suggestion = |(rules, saves): (&[String], usize)| json!({"allow": rules, "saves": saves});
    json!({
        "actions": actions.all,
        "asks": actions.asked,
        "denials": totals.denied,
        "asks_per_100": actions.per_100(),
        "asks_per_100_before": (recorded.all == actions.all).then(|| recorded.per_100()),
        "commands": commands.all,
        "command_asks": commands.asked,
        "prompts_per_100_commands": commands.per_100(),
        "suggestions": totals.suggestions().into_iter().map(suggestion).collect::<Vec<_>>(),
    })
}

fn summarise(totals: &Totals) {
    let Totals {
        actions,
        commands,
        recorded,
        denied,
        ..
    } = totals;
    let mut summary = format!(
        "{} actions: {} asked, {denied} denied. {} asks per 100 actions",
        actions.all,
        actions.asked,
        actions.per_100()
    );
    if recorded.all == actions.all {
        summary += &format!("; as recorded, {}", recorded.per_100());
    }
    summary += &format!(
        ".\n{} commands: {} asked. {} prompts per 100 commands.",
        commands.all,
        commands.asked,
        commands.per_100()
    );
    out::line(out::styled(BOLD, summary));
    let suggestions = totals.suggestions();
    if !suggestions.is_empty() {
        out::line("Allow rules that would save the most prompts:");
    }
    for (rules, saves) in suggestions {
        out::line(format!("{saves:>5}  {}", text::one_line(&rules.join("  "))));
    }
}
