//! What the person and the model learn when the gate says no.

use std::process::Stdio;

use crate::support::*;

const DENY: &[&str] = &["--deny", "Bash(ln *)"];

fn in_turn_with(machine: &Machine, flavor: &str) -> Rig {
    let mut rig = machine.start(&[&["--flavor", flavor], DENY].concat());
    if flavor == "opencode" {
        rig.open_with_plugin("build");
    } else {
        rig.reopen(
            "session/new",
            "s",
            json!({"sessionId": "s", "configOptions": []}),
        );
    }
    rig.prompt("go");
    rig
}

/// A command in the shape that every agent's flavor reads.
fn attempt(rig: &mut Rig, id: &str, command: &str) -> Seen {
    let call = json!({
        "toolCallId": id,
        "kind": "execute",
        "title": command,
        "status": "in_progress",
        "rawInput": {"command": command},
    });
    rig.request_in(
        "s",
        call,
        &[
            "proceed_once:allow_once",
            "allow-once:allow_once",
            "allow_once:allow_once",
            "once:allow_once",
            "no:reject_once",
        ],
    )
}

/// The agent answers the prompt of `in_turn_with`.
fn end_turn(rig: &mut Rig) -> Seen {
    rig.agent
        .send(json!({"id": 2, "result": {"stopReason": "end_turn"}}));
    rig.settle()
}

#[track_caller]
fn names_the_rule_and_not_the_person(words: impl ToString) {
    has(
        words.to_string(),
        &[
            "acp-gate denied `ln a b`",
            "the deny rule `Bash(ln *)`",
            "Do not retry",
        ],
    );
    assert!(!words.to_string().contains("user") && !words.to_string().contains("row"));
}

#[test]
fn a_denial_is_one_line_for_the_person_and_a_rejection_is_none() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(DENY);
    assert_eq!(
        rig.request(run("ln a b")).said().trim(),
        "**acp-gate:** Denied `ln a b`: it matches the deny rule `Bash(ln *)` from `--deny`."
    );
    let asked = rig.request(run("make"));
    assert_eq!(rig.choose(&asked, "reject_once").said(), "");
    rig.request(edit(&machine.path("src/a.rs")));
    assert_eq!(
        rig.set_mode("plan").said().trim(),
        "**acp-gate:** Denied editing `src/a.rs`: plan mode changes nothing, and it changes files."
    );
}

#[test]
fn a_withdrawn_question_is_one_line() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.request(run("make"));
    assert_eq!(
        rig.cancel().said().trim(),
        "**acp-gate:** Withdrew `make`: the turn was cancelled."
    );
}

#[test]
fn denials_in_a_row_are_counted_after_the_third() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(DENY);
    for _ in 0..2 {
        let said: String = (0..20)
            .map(|n| rig.request(run(&format!("ln a {}", n / 2))).said())
            .collect();
        assert_eq!(said.matches("Denied").count(), 3);
        has(
            rig.request(run("ls")).said(),
            &["17 more calls were denied"],
        );
    }
}

#[test]
fn claude_and_qwen_get_the_reason_as_an_error_and_gemini_as_an_option() {
    let machine = Machine::new();
    for (flavor, pointer) in [
        ("claude", "/error/message"),
        ("qwen", "/error/message"),
        ("gemini", "/result/outcome/optionId"),
    ] {
        let mut rig = in_turn_with(&machine, flavor);
        names_the_rule_and_not_the_person(
            attempt(&mut rig, "t", "ln a b").agent[0]
                .pointer(pointer)
                .unwrap(),
        );

        let junk = json!([{"type": "content", "content": {"type": "text", "text": "JUNK"}}]);
        let failed = json!({
            "toolCallId": "t",
            "status": "failed",
            "content": junk,
            "rawOutput": "JUNK",
            "_meta": {"terminal_output": {"data": "JUNK"}},
        });
        let shown = rig.update("tool_call_update", failed).editor[0].to_string();
        assert!(
            shown.contains("Bash(ln *)") && !shown.contains("JUNK"),
            "{shown}"
        );

        let asked = attempt(&mut rig, "u", "make");
        assert_eq!(
            rig.choose(&asked, "reject_once").heard(),
            ["no"],
            "the person's own no stays the agent's"
        );
    }
}

#[test]
fn codex_and_opencode_find_the_reason_in_a_file_before_they_are_answered() {
    for flavor in ["codex", "opencode"] {
        let machine = Machine::new();
        let mut rig = in_turn_with(&machine, flavor);
        assert_eq!(attempt(&mut rig, "t", "ln a b").heard(), ["no"]);
        let run = std::fs::read_dir(machine.state().join("run"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let [explanation] = &lines(&text(&run.join("explanations.ndjson")))[..] else {
            panic!()
        };
        assert_eq!([&explanation["session"], &explanation["call"]], ["s", "t"]);
        names_the_rule_and_not_the_person(&explanation["text"]);
    }
}

#[test]
fn the_codex_relay_tells_the_model_once_and_before_it_declines() {
    let machine = Machine::new();
    let (file, (program, folder)) = (machine.put("../explanations", ""), machine.stand_in());
    let relay = json!({
        "flavor": "codex",
        "argv": program,
        "unset": "CODEX_PATH",
        "trusted": false,
        "explanations": file,
    });
    let mut command = machine.command(&[]);
    command
        .env("ACP_GATE_RELAY", relay.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut relay = command.spawn().unwrap();
    let output = relay.stdout.take().unwrap();
    let (mut adapter, mut server) = (
        Peer::new(relay.stdin.take().unwrap(), || output),
        Peer::at(&folder),
    );
    adapter.send(json!({"id": 1, "method": "initialize"}));
    server.until(|message| message["id"] == 1);

    std::fs::write(
        &file,
        format!("{}\n", json!({"session": "s", "call": "t", "text": "WHY"})),
    )
    .unwrap();
    for id in [7, 8] {
        adapter.send(json!({"id": id, "result": {"decision": "cancel"}}));
    }
    let told = server.until(|_| true);
    has(
        &told,
        &[
            "thread/inject_items",
            "\"threadId\":\"s\"",
            "developer",
            "WHY",
        ],
    );
    server.answer(&told, json!({}));
    for id in [7, 8] {
        assert_eq!(
            server.until(|_| true),
            json!({"id": id, "result": {"decision": "decline"}, "jsonrpc": "2.0"})
        );
    }
    server.send(json!({"id": 1, "result": {}}));
    assert_eq!(
        adapter.until(|_| true)["id"],
        1,
        "the adapter hears nothing of it"
    );
    drop(adapter);
    exit_status(&mut relay);
}

#[test]
fn an_unknown_agent_is_told_with_the_next_prompt_and_only_once() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(DENY);
    assert_eq!(rig.request(run("ln a b")).heard(), ["no"]);
    let prompt = rig.prompt("next").to_agent("session/prompt")["params"]["prompt"].clone();
    names_the_rule_and_not_the_person(&prompt[0]["text"]);
    assert_eq!(prompt[1]["text"], "next");
    assert_eq!(
        rig.prompt("last").to_agent("session/prompt")["params"]["prompt"][0]["text"],
        "last"
    );
}

#[test]
fn qwens_turn_is_taken_up_after_a_denial_but_not_for_ever() {
    let machine = Machine::new();
    let mut rig = in_turn_with(&machine, "qwen");
    for round in 0..16 {
        attempt(&mut rig, &round.to_string(), "ln a b");
        let ended = end_turn(&mut rig);
        assert!(ended.editor.is_empty(), "{ended:?}");
        assert_eq!(
            ended.to_agent("session/prompt")["params"],
            json!({"sessionId": "s", "prompt": [], "_meta": {"qwen.daemon.continueLastTurn": true}})
        );
    }
    attempt(&mut rig, "last", "ln a b");
    let ended = end_turn(&mut rig);
    assert_eq!(
        (ended.reply()["id"].as_u64(), ended.agent.len()),
        (Some(2), 0)
    );
    has(ended.said(), &["The turn ends here"]);
}

#[test]
fn a_turn_is_not_taken_up_after_stop_or_the_persons_own_no_or_on_another_agent() {
    let machine = Machine::new();
    type Ending = fn(&mut Rig);
    let endings: [(&str, Ending); 3] = [
        ("qwen", |rig| {
            _ = (attempt(rig, "t", "ln a b"), rig.cancel())
        }),
        ("qwen", |rig| {
            attempt(rig, "first", "ln a b");
            let asked = attempt(rig, "t", "make");
            rig.choose(&asked, "reject_once");
        }),
        ("claude", |rig| _ = attempt(rig, "t", "ln a b")),
    ];
    for (flavor, end) in endings {
        let mut rig = in_turn_with(&machine, flavor);
        end(&mut rig);
        assert_eq!(
            end_turn(&mut rig).reply()["result"]["stopReason"],
            "end_turn"
        );
    }
}
