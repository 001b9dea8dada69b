//! The `[[examples]]` of the config files, as `doctor` checks them.

use std::path::Path;

use super::judge::Judge;
use super::report::Report;
use crate::config::{Config, Expectation};
use crate::policy::Action;
use crate::text::code;

/// Returns how many do not hold.
pub(super) fn check(config: &Config, cwd: &Path, report: &mut Report) -> Result<usize, String> {
    let (mut all, mut wrong) = (0, 0);
    for (folder, expectations) in config.sources.expectations(cwd)? {
        let judge = Judge::new(config, config.sources.clone().for_examples(), &folder)?;
        for expectation in &expectations {
            all += 1;
            if let Err(why) = check_one(expectation, &judge) {
                wrong += 1;
                report.add("examples", format!("{}: {why}", expectation.place));
            }
        }
    }
    if all > 0 {
        report.add("examples", format!("{} of {all} hold", all - wrong));
    }
    Ok(wrong)
}

fn check_one(expectation: &Expectation, judge: &Judge<'_>) -> Result<(), String> {
    let Expectation {
        action: typed,
        verdict,
        mode,
        ..
    } = expectation;
    let action =
        Action::parse_typed(typed).map_err(|why| format!("bad action {}: {why}", code(typed)))?;
    let ruling = judge.hear(&action, typed, judge.case(*mode)).ruling;
    if ruling.verdict == *verdict {
        return Ok(());
    }
    Err(format!(
        "expected {verdict} for {} in {mode}, but it is {}: {ruling}",
        code(typed),
        ruling.verdict
    ))
}
