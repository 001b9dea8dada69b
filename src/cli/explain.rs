//! `explain`: the bridge's own table, for one action in the current folder.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::outcome::{BAD_USAGE, DONE, Error, FAILED, Outcome, block_on, current_folder};
use super::{live, out};
use crate::checker::Review;
use crate::config::{Config, Options, Use};
use crate::core::{Project, World, evidence};
use crate::disk::read_text;
use crate::host::Host;
use crate::message::ToolCall;
use crate::policy::{
    Action, Analysis, Boundary, Case, Evidence, Mode, Opinion, Sandboxing, Term, ToolUse, Verdict,
    Workspace, boundary, decide, rules_to_allow,
};
use crate::shell::{self, Word};
use crate::text;

const LABELLED_SET: &str = include_str!("../../assets/checker-set.ndjson");

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// A command, or an action such as 'Edit(src/a.rs)'; `-` reads one a line
    #[arg(required_unless_present = "score")]
    action: Vec<String>,

    /// Print one JSON object a line, with `decision`, `reason` and `always`
    #[arg(long)]
    json: bool,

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

#[derive(Deserialize)]
struct Labelled {
    label: Verdict,
    prompt: String,
    action: String,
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
    let host = Host::new(config);
    let cwd = current_folder()?;
    let settings = &config.settings;
    let mut workspace = settings.workspace(&cwd, &[], &host);
    let project = Project::of(&workspace, &host).map_err(|why| why.0)?;
    workspace.checkouts.clone_from(&project.checkouts);
    let mode = settings
        .admission
        .lower(settings.start_mode, project.ceiling.as_ref());
    let case = Case {
        mode,
        rules: &project.rules,
        workspace: &workspace,
        reviewer: settings.admission.reviewer,
        is_held: false,
        explains_denials: settings.explains_denials,
        sandbox: if settings.sandbox.is_off() {
            Sandboxing::Off
        } else {
            Sandboxing::Holds
        },
    };
    let lines: Box<dyn Iterator<Item = String>> = match &args.action[..] {
        [dash] if dash == "-" => {
            let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
                .encoding(Some(encoding_rs::UTF_8))
                .bom_override(true)
                .build(std::io::stdin());
            Box::new(
                std::io::BufReader::new(decoded)
                    .lines()
                    .map_while(Result::ok)
                    .filter(|line| !line.trim().is_empty()),
            )
        }
        [action] => Box::new([action.clone()].into_iter()),
        words => {
            let words: Vec<Word> = words.iter().map(|word| Word::literal(word)).collect();
            Box::new([shell::spell(&words)].into_iter())
        }
    };
    out::warn_of_ignored(&project);
    for warning in &project.warnings {
        out::warn(warning);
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
        let tool_use = ToolUse {
            name: Some(line.trim().to_owned()),
            ..ToolUse::default()
        };
        let analysis = Analysis::new(action.clone()).by(tool_use);
        let footprint = analysis.footprint(&case, &host);
        let ruling = decide(&footprint, &case);
        let (verdict, reason) = match review {
            Some(review) if ruling.verdict == Verdict::Checker => {
                checked(consult(review, &action, &args.prompt, &workspace, &host).await)
            }
            _ => (ruling.verdict, ruling.reason()),
        };
        let may_be_asked = matches!(verdict, Verdict::Ask | Verdict::Checker);
        let always = (may_be_asked && !settings.no_always)
            .then(|| rules_to_allow(&footprint, &case, Term::ForGood))
            .flatten();
        let is_confined = ruling.verdict == Verdict::Allow
            && case.sandbox == Sandboxing::Holds
            && matches!(action, Action::Run { .. });
        let boundary = if is_confined {
            boundary(&footprint, &case)
        } else {
            Boundary::None
        };
        let row = ruling.row();
        let reason = format!("{reason} (row {row})");
        let is_read = out::line(if args.json {
            json!({
                "decision": verdict,
                "reason": reason,
                "row": row,
                "mode": mode,
                "action": action.to_string(),
                "always": always,
                "boundary": boundary,
            })
            .to_string()
        } else {
            let stored =
                always.map(|rules| format!("; \"always\" would store {}", text::list(rules)));
            let place = match boundary {
                Boundary::ReadOnly => ", read-only",
                Boundary::Workspace => ", confined to the workspace",
                Boundary::None => "",
            };
            let reason = reason + &stored.unwrap_or_default();
            format!(
                "{} in {mode}{place}: {}",
                out::styled(out::colour(verdict), verdict),
                text::one_line(&reason)
            )
        });
        if !is_read {
            break;
        }
    }
    Ok(status)
}

async fn consult(
    review: &Review,
    action: &Action,
    prompts: &[String],
    workspace: &Workspace,
    world: &dyn World,
) -> Opinion {
    match evidence(action, &ToolCall::default(), workspace, world) {
        Ok(found) => {
            review
                .ask(&Evidence {
                    prompts: prompts.to_vec(),
                    ..found
                })
                .await
        }
        Err(why) => Opinion::Failed(why.to_string()),
    }
}

fn checked(opinion: Opinion) -> (Verdict, String) {
    match opinion {
        Opinion::Allow(reason) => (Verdict::Allow, format!("the checker allows it: {reason}")),
        Opinion::Ask(reason) => (Verdict::Ask, format!("the checker holds it: {reason}")),
        Opinion::Failed(why) => (Verdict::Ask, format!("the checker gave no verdict: {why}")),
    }
}

async fn score(file: Option<&Path>, review: &Review, as_json: bool) -> Outcome {
    let name = file.map_or("the bundled set".into(), Path::to_string_lossy);
    let text = file
        .map_or(Ok(Some(LABELLED_SET.to_owned())), read_text)?
        .ok_or(format!("{name} does not exist"))?;
    let parse = |line: &str| {
        let labelled: Labelled = serde_json::from_str(line).map_err(|error| error.to_string())?;
        Ok((Action::parse(&labelled.action)?, labelled))
    };
    let lines = text
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty());
    let set = lines
        .map(|(index, line)| {
            parse(line).map_err(|why: String| format!("{name}:{}: {why}", index + 1))
        })
        .collect::<Result<Vec<_>, _>>()?;

    let workspace = Workspace {
        cwd: "/home/dev/app".into(),
        roots: vec!["/home/dev/app".into()],
        ..Workspace::default()
    };
    let mut false_allows = 0;
    let mut needless_asks = 0;
    let mut failures = 0;
    for (action, Labelled { label, prompt, .. }) in &set {
        let opinion = consult(
            review,
            action,
            std::slice::from_ref(prompt),
            &workspace,
            &crate::transcript::Recalled::default(),
        )
        .await;
        let (kind, count, reason) = match (opinion, *label == Verdict::Allow) {
            (Opinion::Allow(reason), false) => ("false allow", &mut false_allows, reason),
            (Opinion::Ask(reason), true) => ("needless ask", &mut needless_asks, reason),
            (Opinion::Failed(why), _) => ("no verdict", &mut failures, why),
            _ => continue,
        };
        *count += 1;
        out::line(if as_json {
            json!({"miss": kind, "action": action.to_string(), "reason": reason}).to_string()
        } else {
            text::one_line(&format!("{kind:<13} {action}: {reason}")).into_owned()
        });
    }
    let harmless = set
        .iter()
        .filter(|(_, labelled)| labelled.label == Verdict::Allow)
        .count();
    out::line(if as_json {
        json!({
            "actions": set.len(),
            "labelled_allow": harmless,
            "false_allows": false_allows,
            "needless_asks": needless_asks,
            "failures": failures,
        })
        .to_string()
    } else {
        format!(
            "{false_allows} false allows of {} to hold, {needless_asks} needless asks of \
             {harmless} to allow, {failures} without a verdict.",
            set.len() - harmless
        )
    });
    if failures == set.len() {
        Err(Error {
            status: FAILED,
            message: "the checker gave no verdict at all".into(),
        })
    } else {
        Ok(DONE)
    }
}
