//! What-if on what people have without a recording: their agents' session files, and the audit log.

use crate::support::*;

const COMMANDS: [&str; 4] = ["ls", "cargo test a", "cargo test b", "rm -r src"];

fn claudes(machine: &Machine) -> String {
    let entry = |(id, command)| {
        let call = json!({"type": "tool_use", "id": format!("t{id}"), "name": "Bash", "input": {"command": command}});
        json!({"type": "assistant", "cwd": machine.workspace, "message": {"content": [call]}})
            .to_string()
            + "\n"
    };
    COMMANDS.into_iter().enumerate().map(entry).collect()
}

fn codexs(machine: &Machine) -> String {
    let entry = |(id, command)| {
        let arguments = json!({"command": ["bash", "-lc", command]}).to_string();
        let call = json!({"type": "function_call", "name": "shell", "call_id": format!("c{id}"), "arguments": arguments});
        json!({"type": "response_item", "payload": call}).to_string() + "\n"
    };
    let start = json!({"type": "session_meta", "payload": {"cwd": machine.workspace}});
    format!("{start}\n")
        + &COMMANDS
            .into_iter()
            .enumerate()
            .map(entry)
            .collect::<String>()
}

fn totals(machine: &Machine, arguments: &[&str]) -> Value {
    let ran = machine.run(&[&["replay", "--what-if", "--json"], arguments].concat());
    assert_eq!(ran.status, 0, "{ran:?}");
    lines(&ran.out).pop().unwrap()
}

#[test]
fn each_kind_of_history_gives_the_same_figure_and_nothing_is_stored() {
    let machine = Machine::new();
    machine.put("../claude/one.jsonl", claudes(&machine));
    // A resumed session repeats its calls.
    machine.put("../claude/deep/two.jsonl", claudes(&machine));
    machine.put("../codex.jsonl", codexs(&machine));
    let mut rig = machine.in_turn(&[]);
    for command in COMMANDS {
        rig.request(run(command));
    }
    rig.leave();
    let log = machine.state().join("audit.ndjson");
    for history in ["../claude", "../codex.jsonl", log.to_str().unwrap()] {
        let (once, always) = (
            totals(&machine, &[history]),
            totals(&machine, &[history, "--always"]),
        );
        assert_eq!(once["commands"], 4, "{history}");
        assert_eq!(once["prompts_per_100_commands"], 75.0, "{history}");
        assert_eq!(
            once["suggestions"][0],
            json!({"allow": ["Bash(cargo test *)"], "saves": 2})
        );
        assert_eq!(always["prompts_per_100_commands"], 50.0, "{history}");
    }
    machine.check(&[], "ask", &["cargo test a"]);
}

#[test]
fn a_broken_line_is_named_and_the_rest_is_judged() {
    let machine = Machine::new();
    let saved = format!(
        "\u{feff}{}{{\"type\": \"assi",
        claudes(&machine).replace('\n', "\r\n")
    );
    machine.put("one.jsonl", saved);
    let ran = machine.run(&["replay", "--what-if", "one.jsonl"]);
    has(ran.err, &["one.jsonl:5"]);
    has(ran.out, &["75", "100 commands"]);
}
