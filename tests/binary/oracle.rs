//! The gate against what real Claude made of each rule. `tests/lab/oracle.py` stores the answers.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use crate::support::*;

const TABLE: &str = include_str!("../oracle/claude.ndjson");
const FIXTURE: &str = include_str!("../oracle/fixture.json");
const MANUAL: &str = include_str!("../../docs/rules.md");

fn placed(machine: &Machine, value: &Value) -> Value {
    let text = value
        .to_string()
        .replace("{w}", machine.workspace.to_str().unwrap())
        .replace("{home}", machine.home.to_str().unwrap())
        .replace("{root}", machine.root.to_str().unwrap());
    serde_json::from_str(&text).unwrap()
}

/// With the files that Claude had.
fn machine() -> Machine {
    let machine = Machine::new();
    let fixture = placed(&machine, &serde_json::from_str(FIXTURE).unwrap());
    for name in fixture["files"].as_array().unwrap() {
        machine.put(name.as_str().unwrap(), "KEY\n");
    }
    for (name, text) in fixture["texts"].as_object().unwrap() {
        machine.put(name, text.as_str().unwrap());
    }
    for (name, target) in fixture["links"].as_object().unwrap() {
        symlink(target.as_str().unwrap(), machine.path(name)).unwrap();
    }
    machine
}

fn rules_of(row: &Value) -> Value {
    let lists = ["deny", "ask", "allow"].into_iter();
    lists
        .filter_map(|list| Some((list, row.get(list)?.clone())))
        .collect()
}

/// Whether the call of each row runs, with `rules` in the project's settings and imported.
fn runs(machine: &Machine, rules: &Value, mode: &str, rows: &[&Value]) -> Vec<bool> {
    let settings = json!({"permissions": placed(machine, rules)}).to_string();
    let file = machine.put(".claude/settings.json", settings);
    machine.configure("");
    if rules.get("allow").is_some() {
        let imported = machine.run(&["rules", "--import", file.to_str().unwrap()]);
        assert_eq!(imported.status, 0, "{imported:?}");
    }
    let mut rig = machine.in_turn(&["--flavor", "claude", "--permission-mode", mode]);
    let runs = |row: &&Value| {
        let call = json!({"name": row["tool"], "rawInput": placed(machine, &row["input"])});
        let seen = rig.request_in("s", call, &["allow-once:allow_once", "no:reject_once"]);
        let is_asked = |frame: &Value| frame["method"] == "session/request_permission";
        if seen.editor.iter().any(is_asked) {
            rig.choose(&seen, "reject_once");
            return false;
        }
        seen.heard() == ["allow-once"]
    };
    rows.iter().map(runs).collect()
}

/// Holds `agrees(Claude runs it, the gate runs it, the gate runs it with no rule)` for every row
/// but those that are marked, and for none of those. Returns how many the rules changed.
fn compare(has_allow: bool, mode: &str, agrees: fn(bool, bool, bool) -> bool) -> usize {
    let (machine, table) = (machine(), lines(TABLE));
    let rows: Vec<&Value> = table
        .iter()
        .filter(|row| row.get("allow").is_some() == has_allow)
        .collect();
    let without = runs(&machine, &json!({}), mode, &rows);
    let with = rows
        .chunk_by(|a, b| rules_of(a) == rules_of(b))
        .flat_map(|group| runs(&machine, &rules_of(group[0]), mode, group));
    let (mut wrong, mut changed) = (Vec::new(), 0);
    for ((row, with), without) in rows.iter().zip(with).zip(without) {
        changed += usize::from(with != without);
        if agrees(row["claude"] == "run", with, without) == row.get("except").is_some() {
            let does = if with { "runs" } else { "stops" };
            wrong.push(format!("the gate {does} {row}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    changed
}

#[test]
fn deny_and_ask_rules_stop_what_they_stop_in_claude_and_nothing_else() {
    let stopped = compare(false, "yolo", |in_claude, with, without| {
        with == (in_claude && without)
    });
    assert!(stopped > 200, "{stopped}");
}

#[test]
fn an_allow_rule_is_no_wider_than_in_claude() {
    let allowed = compare(true, "default", |in_claude, with, without| {
        in_claude || without || !with
    });
    assert!(allowed > 40, "{allowed}");
}

#[test]
fn the_manual_lists_the_kinds_of_exception() {
    let table = lines(TABLE);
    let marked: BTreeSet<&str> = table
        .iter()
        .filter_map(|row| row["except"].as_str())
        .collect();
    let (_, section) = MANUAL.split_once("## Where the gate differs").unwrap();
    let listed: BTreeSet<&str> = section
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    assert_eq!(marked, listed);
}
