//! `explain --score`: a checker's misses on a labelled set.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::live::consult;
use super::out;
use super::outcome::{DONE, Error, FAILED, Outcome};
use crate::checker::Review;
use crate::disk::read_text;
use crate::policy::{Action, Opinion, Verdict, Workspace};
use crate::text;

const LABELLED_SET: &str = include_str!("../../assets/checker-set.ndjson");

#[derive(Deserialize)]
struct Labelled {
    label: Verdict,
    prompt: String,
    action: String,
}

pub(super) async fn score(file: Option<&Path>, review: &Review, as_json: bool) -> Outcome {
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
