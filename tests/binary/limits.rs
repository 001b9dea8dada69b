//! What the gate stops following past a limit. Short of each, the same input is followed.

use crate::support::*;

#[test]
fn past_a_limit_of_the_shell_analysis_a_path_is_not_known() {
    let doubled = |times| format!("a=./; {} cat ${{a}}notes.txt", "a=$a$a;".repeat(times));
    let copied = |times| {
        format!(
            "a={}; {} e=notes.txt; cat $e",
            "x".repeat(4000),
            "b=$a;".repeat(times)
        )
    };
    let many =
        |count| (0..count).map(|n| format!("v{n}=;")).collect::<String>() + "a=notes.txt; cat $a";
    let moves = |count| "cd src && cd .. && ".repeat(count) + "cat notes.txt";
    let rounds =
        |depth| "for a in 1 2 3 4 5 6 7 8; do ".repeat(depth) + "cat $a" + &"; done".repeat(depth);
    let machine = Machine::new();
    for (short, long) in [
        (doubled(5), doubled(12)),
        (copied(5), copied(500)),
        (many(10), many(100)),
        (moves(2), moves(20)),
        (rounds(2), rounds(12)),
    ] {
        machine.check(&[], "allow", &[&short]);
        machine.check(&[], "ask", &[&long]);
    }
}

#[test]
fn a_rule_of_codexs_that_multiplies_or_goes_in_a_circle_is_still_read() {
    let machine = Machine::new();
    let rules = || machine.run(&["rules", "--agent", "codex"]);
    let choices = |count| {
        let pattern = "['a', 'b'], ".repeat(count);
        machine.put(
            "../home/.codex/rules/a.rules",
            format!("prefix_rule(pattern = [{pattern}], decision = 'prompt')"),
        );
        rules().out.lines().count()
    };
    assert_eq!([choices(3), choices(9)], [8, 1]);

    machine.put(
        "../home/.codex/config.toml",
        "default_permissions = 'a'\n[permissions]\na.extends = 'b'\nb = { extends = 'a', filesystem = { '/keys' = 'deny' } }",
    );
    has(rules().out, &["Read(//keys)"]);
}

#[test]
fn behind_a_question_only_the_latest_of_a_flood_of_updates_wait() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]).unwatched();
    let mut delivered = |id: &str, count| {
        let mut call = run("make");
        call["toolCallId"] = id.into();
        let asked = rig.request(call);
        for _ in 0..count {
            rig.update(
                "tool_call_update",
                json!({"toolCallId": id, "rawOutput": "x".repeat(900_000)}),
            );
        }
        let seen = rig.choose(&asked, "allow_once");
        seen.updates("tool_call_update")
            .iter()
            .filter(|update| update["rawOutput"].is_string())
            .count()
    };
    assert_eq!([delivered("few", 3), delivered("many", 6)], [3, 4]);
}

#[test]
fn the_next_prompt_tells_the_model_of_the_latest_denials_alone() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Bash(ln *)"]);
    for number in 0..9 {
        rig.request(run(&format!("ln file{number}")));
    }
    rig.agent
        .send(json!({"id": 3, "result": {"stopReason": "end_turn"}}));
    rig.settle();
    let told = rig.prompt("more").to_agent("session/prompt").to_string();
    assert!(
        told.contains("file1") && told.contains("file8") && !told.contains("file0"),
        "{told}"
    );
}
