//! `explain`: what would be decided for an action in the current folder, and why.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::judge::Judge;
use super::live::consult;
use super::outcome::{BAD_USAGE, DONE, FAILED, Outcome, block_on, current_folder};
use super::score::score;
use super::{live, out};
use crate::checker::Review;
use crate::config::{Config, Options, Use};
use crate::policy::{Action, Boundary, Mode, Opinion, Row, Verdict};
use crate::shell::{self, Word};
use crate::{disk, text};

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// A command, or an action such as 'Edit(src/a.rs)'; `-` reads one a line
    #[arg(required_unless_present = "score")]
    action: Vec<String>,

    /// Print one JSON object a line, with `decision`, `reason` and `always`
    #[arg(long)]
    json: bool,

    /// Exit 1 if any action gets another decision
    #[arg(
        long,
        value_name = "DECISION",
        ignore_case = true,
        conflicts_with = "score"
    )]
    expect: Option<Verdict>,

    /// Put what the table leaves open to the real checker, as auto would
    #[arg(long)]
    check: bool,

    /// With --check: what the person has asked for; repeatable
    #[arg(long, value_name = "TEXT", requires = "check")]
    prompt: Vec<String>,

    /// Count the checker's false allows and needless asks on a labelled set [default: the bundled
    /// one]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["action", "check"])]
    score: Option<Option<PathBuf>>,

    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Explained {
    decision: Verdict,
    reason: String,
    row: Row,
    mode: Mode,
    action: String,
    always: Option<Vec<String>>,
    boundary: Boundary,
}

pub(super) fn explain(args: &ExplainArgs) -> Outcome {
    let mut options = args.options.clone();
    let uses_checker = args.check || args.score.is_some();
    if uses_checker {
        options.permission_mode = options.mode().or(Some(Mode::Auto));
    }
    let config = Config::resolve(&options, &[], Use::Chat)?;
    for warning in &config.warnings {
        out::warn(warning);
    }
    config
        .settings
        .admission
        .admit(config.settings.start_mode, None)
        .map_err(|why| why.to_string())?;
    block_on(async {
        let review = if uses_checker {
            live::review(&config)?
        } else {
            None
        };
        let outcome = match (&args.score, review.as_deref()) {
            (_, None) if uses_checker => {
                Err("only a model can be asked from here; pass `--checker`"
                    .to_owned()
                    .into())
            }
            (Some(file), Some(review)) => score(file.as_deref(), review, args.json).await,
            (_, review) => explain_each(args, &config, review).await,
        };
        if let Some(review) = review {
            review.close().await;
        }
        outcome
    })
}

async fn explain_each(args: &ExplainArgs, config: &Config, review: Option<&Review>) -> Outcome {
    let judge = Judge::new(config, config.sources.clone(), &current_folder()?)?;
    let settings = &config.settings;
    let mode = settings
        .admission
        .lower(settings.start_mode, judge.project.ceiling.as_ref());
    out::warn_of_ignored(&judge.project);
    for warning in &judge.project.warnings {
        out::warn(warning);
    }
    let mut lines = actions(&args.action).peekable();
    if args.expect.is_some() && lines.peek().is_none() {
        return Err("standard input holds no action, so nothing was tested"
            .to_owned()
            .into());
    }
    let mut status = DONE;
    for line in lines {
        let action = match Action::parse_typed(&line) {
            Ok(action) => action,
            Err(why) => {
                out::warn(&format!("bad action {}: {why}", text::code(&line)));
                // One line out for each line in, so that a script can pair them.
                if args.json {
                    out::line(json!({"action": line, "error": why}));
                }
                status = BAD_USAGE;
                continue;
            }
        };
        let hearing = judge.hear(&action, &line, judge.case(mode));
        let ruling = &hearing.ruling;
        let (decision, reason) = match review {
            Some(review) if ruling.verdict == Verdict::Checker => {
                checked(consult(review, &action, &args.prompt, &judge.workspace, &judge.host).await)
            }
            _ => (ruling.verdict, ruling.reason()),
        };
        let offers_always =
            matches!(decision, Verdict::Ask | Verdict::Checker) && !settings.no_always;
        let explained = Explained {
            decision,
            reason: format!("{reason} (row {})", ruling.row()),
            row: ruling.row(),
            mode,
            action: action.to_string(),
            always: offers_always.then(|| hearing.always()).flatten(),
            boundary: hearing.boundary(),
        };
        let is_read = out::line(if args.json {
            json!(explained).to_string()
        } else {
            explained.line()
        });
        match args.expect {
            Some(expected) if expected != decision => {
                out::warn(&format!(
                    "expected {expected} for {}, but it is {decision}",
                    text::code(&line)
                ));
                status = status.max(FAILED);
            }
            None if !is_read => break,
            _ => {}
        }
    }
    Ok(status)
}

fn actions(words: &[String]) -> Box<dyn Iterator<Item = String>> {
    match words {
        [dash] if dash == "-" => {
            let lines = BufReader::new(disk::decoded(std::io::stdin()))
                .lines()
                .map_while(Result::ok);
            Box::new(lines.filter(|line| !line.trim().is_empty()))
        }
        [action] => Box::new([action.clone()].into_iter()),
        words => {
            let words: Vec<Word> = words.iter().map(|word| Word::literal(word)).collect();
            Box::new([shell::spell(&words)].into_iter())
        }
    }
}

impl Explained {
    fn line(&self) -> String {
        let place = match self.boundary {
            Boundary::ReadOnly => ", read-only",
            Boundary::Workspace => ", confined to the workspace",
            Boundary::None => "",
        };
        let stored = self
            .always
            .as_ref()
            .map(|rules| format!("; \"always\" would store {}", text::list(rules)));
        format!(
            "{} in {}{place}: {}",
            out::styled(out::colour(self.decision), self.decision),
            self.mode,
            text::one_line(&(self.reason.clone() + &stored.unwrap_or_default()))
        )
    }
}

fn checked(opinion: Opinion) -> (Verdict, String) {
    match opinion {
        Opinion::Allow(reason) => (Verdict::Allow, format!("the checker allows it: {reason}")),
        Opinion::Ask(reason) => (Verdict::Ask, format!("the checker holds it: {reason}")),
        Opinion::Failed(why) => (Verdict::Ask, format!("the checker gave no verdict: {why}")),
    }
}
