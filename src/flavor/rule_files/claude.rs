//! Claude Code's `settings.json`, whose notation is the gate's.

use serde_json::Value;

use super::own_rule::{OwnRule, lists};
use crate::flavor::rule_format::RuleTier;
use crate::policy::List;

const ONLY_MANAGED: &str = "allowManagedPermissionRulesOnly";

pub(super) fn settings(settings: &Value, tier: RuleTier) -> Vec<OwnRule> {
    let rules = without_idle_exceptions(lists(&settings["permissions"]));
    // Claude then drops the gate's ask rule along with the user's rules.
    if tier != RuleTier::System || settings[ONLY_MANAGED] != true {
        return rules;
    }
    let switch = OwnRule::new(List::Allow, ONLY_MANAGED).only_if("it is a setting");
    let all = [switch].into_iter().chain(rules);
    all.map(|rule| rule.out_of_reach_if(true)).collect()
}

/// Claude ignores an exception that comes ahead of every rule of its list.
fn without_idle_exceptions(rules: Vec<OwnRule>) -> Vec<OwnRule> {
    let mut kept: Vec<OwnRule> = Vec::new();
    for rule in rules {
        let follows_rule = |tool| {
            kept.iter().any(|earlier| {
                earlier.list == rule.list && earlier.text.split('(').next() == Some(tool)
            })
        };
        if rule.text.split_once("(!").is_none_or(|(tool, _)| {
            !matches!(tool, "Read" | "Edit") || !rule.list.tightens() || follows_rule(tool)
        }) {
            kept.push(rule);
        }
    }
    kept
}
