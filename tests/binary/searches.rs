//! Searches and other walks through folders that hold a denied file.

use std::process::Command;

use crate::support::*;

const RULES: &[&str] = &["Read(.env)", "Read(secrets/**)"];

fn machine() -> Machine {
    let machine = Machine::new();
    machine.put(".env", "KEY=hidden\n");
    machine.put("pkg/secrets/key.txt", "KEY=hidden\n");
    machine.put("src/a.rs", "KEY=open\n");
    machine
}

fn claude(machine: &Machine) -> Rig {
    machine.in_turn(&[&["--flavor", "claude"], &denying(RULES)[..]].concat())
}

/// What Claude is told, or `None` if the call runs.
fn denial(rig: &mut Rig, tool: &str, input: Value) -> Option<String> {
    let call = json!({"name": tool, "rawInput": input});
    let seen = rig.request_in("s", call, &["allow-once:allow_once"]);
    let told = seen.agent[0]["error"]["message"].as_str();
    told.map(str::to_owned)
}

#[test]
fn a_walk_that_meets_a_denied_file_stops_and_its_own_filters_count() {
    let (machine, flags) = (machine(), denying(RULES));
    machine.check(
        &flags,
        "ask 4",
        &[
            "grep -rn KEY .",
            "grep -r KEY",
            "cd pkg && grep -R KEY --include='*.txt' .",
            "rg KEY",
            "rg KEY -g .env",
            "rg --hidden KEY -g '!secrets'",
            "git grep KEY",
            "git grep KEY origin/main",
            "find . -type f -exec cat {} +",
            "find . -name '*.txt' | xargs grep KEY",
            "tar czf /tmp/all.tgz .",
            "cp -r pkg copy",
        ],
    );
    machine.check(
        &flags,
        "allow",
        &[
            "grep -rn KEY src",
            "grep -rn KEY . --include='*.rs'",
            "rg KEY -g '!secrets'",
            "rg KEY -t rust",
            "rg --files",
            "git grep KEY -- '*.rs'",
            "git grep KEY HEAD src",
            "find . -name '*.rs' -exec cat {} +",
            "find . -name '*.txt'",
            "ls -R",
        ],
    );
}

#[test]
fn an_ignored_file_costs_no_prompt_unless_the_search_takes_it_in() {
    let (machine, flags) = (machine(), denying(RULES));
    machine.put(".gitignore", ".env\nsecrets/\n");
    machine.check(&flags, "allow", &["rg --hidden KEY", "git grep KEY"]);
    machine.check(
        &flags,
        "ask 4",
        &[
            "rg -u KEY",
            "rg KEY -g .env",
            "grep -r KEY .",
            "rm .gitignore && rg KEY",
        ],
    );
}

#[test]
fn the_model_is_told_an_exclusion_that_runs_and_prints_no_denied_file() {
    let machine = machine();
    let mut rig = claude(&machine);
    let told = denial(&mut rig, "Bash", json!({"command": "grep -rn KEY ."})).unwrap();
    let (_, advice) = told.split_once("it would run with `").unwrap();
    let command = format!("grep -rn KEY . {}", advice.split('`').next().unwrap());
    assert_eq!(denial(&mut rig, "Bash", json!({"command": command})), None);
    let mut bash = Command::new("timeout");
    let output = bash.args(["30", "bash", "-c", &command]);
    let printed = output.current_dir(&machine.workspace).output().unwrap();
    assert_eq!(printed.stdout, b"./src/a.rs:1:KEY=open\n");
}

#[test]
fn a_search_tool_is_judged_by_the_files_that_it_would_read() {
    let machine = machine();
    let mut rig = claude(&machine);
    let mut grep = |input| denial(&mut rig, "Grep", input);
    has(grep(json!({"glob": ".env"})).unwrap(), &["Read(.env)"]);
    has(grep(json!({"path": "pkg"})).unwrap(), &["`!secrets`"]);
    for narrow in [
        json!({"path": "src"}),
        json!({"glob": "*.rs"}),
        json!({"type": "rust"}),
        json!({"path": "pkg", "glob": "!secrets"}),
    ] {
        assert_eq!(grep(narrow), None);
    }
    assert_eq!(denial(&mut rig, "Glob", json!({"pattern": "**/*"})), None);
}

#[test]
fn a_search_replays_without_the_disk() {
    let machine = machine();
    let recording = machine.path("../search.ndjson");
    let mut rig = machine.in_turn(&[&["--record", &recording], &denying(RULES)[..]].concat());
    assert_eq!(rig.request(run("grep -r KEY .")).fate(), Fate::Asked);
    assert_eq!(rig.request(run("grep -r KEY src")).fate(), Fate::Allowed);
    rig.leave();
    let replayed = Machine::new().run(&["replay", &recording]);
    assert_eq!(replayed.status, 0, "{replayed:?}");
}

#[test]
fn walks_past_their_budget_ask() {
    let machine = Machine::new();
    let searches = |count| format!("grep -r KEY{}", " src".repeat(count));
    machine.check(&denying(RULES), "allow", &[&searches(10)]);
    machine.check(&denying(RULES), "ask 6", &[&searches(2100)]);
}
