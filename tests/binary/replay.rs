//! Recording, replay, what-if and `play`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::*;

fn held() -> String {
    transcript("grok/grok_auto_blocked_command")
}

fn released(name: &str) -> String {
    format!(
        "{}/tests/released/1/{name}.ndjson",
        env!("CARGO_MANIFEST_DIR")
    )
}

fn recorded() -> String {
    text(held().as_ref())
}

#[test]
fn the_bundled_cases_run_from_any_folder_and_show_the_held_command() {
    let ran = Machine::new().run(&["replay"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    has(
        ran.out,
        &[
            "allowed       Bash(echo hello)",
            "asked         Bash(rm -rf old)",
            "approved      Bash(rm -rf old)",
        ],
    );
}

#[test]
fn every_recording_of_every_real_agent_replays() {
    for agent in [
        "grok", "claude", "codex", "gemini", "opencode", "qwen", "copilot", "goose", "cline",
        "kimi", "vibe", "kilo", "pi",
    ] {
        let ran = Machine::new().run(&[
            "replay",
            &format!("{}/transcripts/{agent}", env!("CARGO_MANIFEST_DIR")),
        ]);
        assert_eq!((ran.status, ran.err.as_str()), (0, ""));
        has(
            ran.out,
            &[
                "  allowed ",
                "  approved ",
                "  rejected ",
                "  denied ",
                "  withdrawn ",
                "  refused ",
                "_in_zed.ndjson",
                "_doors.ndjson",
            ],
        );
    }
}

/// Shows a recording to a `Screen`, as its editor saw it.
fn present(recording: &Path) -> Result<(), String> {
    let (mut screen, mut event) = (Screen::default(), Value::Null);
    for (index, mut entry) in lines(&text(recording)).into_iter().enumerate() {
        let shown = if entry["forwarded"] == "editor" {
            &event
        } else {
            &entry["to_editor"]
        };
        let mut checked = screen.receive(shown);
        if entry["from_editor"].is_object() || entry["from_agent"].is_object() {
            checked = screen.rest();
            if entry["from_editor"].is_object() {
                screen.send(&entry["from_editor"]);
            }
            event = entry["from_agent"].take();
        }
        checked.map_err(|why| format!("{}:{}: {why}", recording.display(), index + 1))?;
    }
    Ok(())
}

#[test]
fn every_recording_keeps_the_rules_of_presentation() {
    let recordings: Vec<_> = glob::glob(&transcript("*/*"))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let broken: Vec<String> = recordings
        .iter()
        .filter_map(|path| present(path).err())
        .collect();
    assert!(recordings.len() > 75 && broken.is_empty(), "{broken:#?}");
    has(
        present(released("grok/grok_allow_ask_deny").as_ref()).unwrap_err(),
        &["announced 0 times"],
    );
}

#[test]
fn play_takes_any_refusal_for_the_recorded_one_and_has_nothing_to_add_to_a_turn() {
    let machine = Machine::new();
    machine.put("TASK.md", "Go.");
    let recording = released("qwen/qwen_allow_ask_deny");
    let mut entries = lines(&text(recording.as_ref()));
    // Of its four turns, only the last is kept, in which a command is denied.
    let is_prompt = |entry: &Value| entry["from_editor"]["method"] == "session/prompt";
    entries.drain(
        entries.iter().position(is_prompt).unwrap()..entries.iter().rposition(is_prompt).unwrap(),
    );
    machine.put(
        "t.ndjson",
        entries
            .iter()
            .map(|entry| format!("{entry}\n"))
            .collect::<String>(),
    );
    let player = format!("exec {GATE} play t.ndjson");
    let ran = machine.run(&[
        "run",
        "TASK.md",
        "--flavor",
        "qwen",
        "--deny",
        "Bash(ln *)",
        "--",
        "sh",
        "-c",
        &player,
    ]);
    has(ran.out, &["denied        Bash(ln notes.txt linked.txt)"]);
    // The turn ended at the denial, so `run` sent one more prompt.
    has(ran.err, &["has come to its end"]);
}

#[test]
fn every_recording_of_a_release_still_replays() {
    let ran = Machine::new().run(&[
        "replay",
        &format!("{}/tests/released", env!("CARGO_MANIFEST_DIR")),
    ]);
    assert_eq!((ran.status, ran.err.as_str()), (0, ""));
    has(ran.out, &["All 75 replay as recorded"]);
}

#[test]
fn how_a_refusal_is_worded_is_no_difference_but_a_yes_in_its_place_is() {
    let machine = Machine::new();
    let released = text(released("claude/claude_allow_ask_deny").as_ref());
    let no = r#""result":{"outcome":{"outcome":"selected","optionId":"reject"}}"#;
    let shown = r#""kind":"edit","status":"pending","content":[{"type":"content""#;
    for (before, after, status) in [
        (no, r#""error":{"code":-32603,"message":"Denied."}"#, 0),
        (
            no,
            r#""result":{"outcome":{"outcome":"selected","optionId":"Denied."}}"#,
            0,
        ),
        (shown, r#""kind":"other","content":[{"type":"terminal""#, 0),
        (
            no,
            r#""result":{"outcome":{"outcome":"selected","optionId":"allow-once"}}"#,
            1,
        ),
        (no, r#""result":{"outcome":{"outcome":"cancelled"}}"#, 1),
        ("{\"forwarded\":\"editor\"}\n", "", 1),
    ] {
        assert!(released.contains(before));
        machine.put("t.ndjson", released.replace(before, after));
        assert_eq!(
            machine.run(&["replay", "t.ndjson"]).status,
            status,
            "{after}"
        );
    }
}

#[test]
fn the_recording_fails_without_either_layer_and_names_it() {
    for (flags, words) in [
        (
            ["--without", "initialize-meta"],
            ["missing:  the flavor's `initialize` `_meta`", "clientType"],
        ),
        (
            ["--flavor", "generic"],
            ["missing:  the flavor's `initialize` `_meta`", "clientType"],
        ),
        (
            ["--without", "disposition-hook"],
            [
                "missing:  the flavor's permission disposition hook",
                "row 5",
            ],
        ),
        (
            ["--deny", "Bash(rm *)"],
            ["to classifier by row 11", "denied by row 1"],
        ),
    ] {
        let ran = Machine::new().run(&[&["replay", &held()], &flags[..]].concat());
        assert_eq!(ran.status, 1);
        has(&ran.err, &words);
        has(
            ran.err,
            &["grok_auto_blocked_command.ndjson:", "expected:", "actual:"],
        );
    }
}

#[test]
fn a_decision_about_another_action_is_a_difference() {
    let machine = Machine::new();
    machine.put(
        "t.ndjson",
        recorded().replace(r#""action":"Bash(echo hello)""#, r#""action":"nonsense""#),
    );
    let ran = machine.run(&["replay", "t.ndjson"]);
    assert_eq!(ran.status, 1);
    has(
        ran.err,
        &["expected: `nonsense`", "actual:   `Bash(echo hello)`"],
    );
}

#[test]
fn a_request_that_never_comes_is_a_failure_and_not_a_wait() {
    let machine = Machine::new();
    let request = r#"{"to_editor":{"jsonrpc":"2.0","id":9,"method":"session/request_permission"}}"#;
    machine.put("t.ndjson", format!("{}{request}\n", recorded()));
    has(
        machine.run(&["replay", "t.ndjson"]).err,
        &[
            &format!("t.ndjson:{}:", recorded().lines().count() + 1),
            "does not come",
        ],
    );
}

#[test]
fn a_transcript_reads_the_same_however_it_was_saved_and_a_broken_one_names_its_line() {
    let machine = Machine::new();
    let replay = |content: String| {
        machine.run(&[
            "replay",
            machine
                .put("t.ndjson", content)
                .file_name()
                .unwrap()
                .to_str()
                .unwrap(),
        ])
    };
    let clean = replay(recorded());
    assert_eq!(
        replay(format!(
            "\u{feff}\r\n{}",
            recorded().replace('\n', "\r\n\r\n")
        ))
        .out,
        clean.out
    );
    let cut = replay(recorded()[..recorded().len() - 9].to_owned());
    assert_eq!((cut.status, &cut.out), (0, &clean.out));
    has(
        cut.err,
        &[&format!(
            "t.ndjson:{}: the last line is cut off",
            recorded().lines().count()
        )],
    );
    let line = recorded()
        .lines()
        .position(|line| line.contains("\"text\":"))
        .unwrap()
        + 1;
    let malformed = replay(recorded().replacen("\"text\":", "\"text\"::", 1));
    assert_eq!(malformed.status, 1);
    has(
        malformed.err,
        &[&format!("t.ndjson:{line}: malformed line")],
    );
    has(
        replay(recorded().replacen("transcript\":1", "transcript\":2", 1)).err,
        &["version 2"],
    );
}

#[test]
fn a_recording_is_private_redacted_never_overwritten_and_needs_no_workspace() {
    let machine = Machine::new();
    std::os::unix::fs::symlink("../outside", machine.path("link")).unwrap();
    let file = machine.root.join("run.ndjson");
    let flags = [
        "--permission-mode",
        "accept-edits",
        "--record",
        file.to_str().unwrap(),
    ];
    let mut rig = machine.start(&flags);
    let meta = json!({
        "kept": "VISIBLE",
        "proxyConfig": {"headers": {"X-Auth": "SECRET1"}},
        "apiKey": "SECRET2",
    });
    rig.exchange(
        "initialize",
        json!({"protocolVersion": 1, "_meta": meta}),
        json!({"protocolVersion": 1}),
    );
    let server = json!({
        "name": "db",
        "command": "db",
        "args": ["--api-key", "SECRET3"],
        "env": [{"name": "ANY", "value": "SECRET4"}],
    });
    let opened = rig.exchange(
        "session/new",
        json!({"cwd": rig.cwd, "mcpServers": [server]}),
        json!({"sessionId": "s"}),
    );
    has(&opened.agent[0], &["SECRET4"]);
    let asked = rig.request(run(
        "touch link/a; curl -H 'Authorization: Bearer SECRET5' x",
    ));
    rig.choose(&asked, "allow_once");
    assert_eq!(rig.request(edit("link/a")).fate(), Fate::Asked);
    let env = json!([{"name": "API_KEY", "value": "SECRET6"}, {"name": "CC", "value": "clang"}]);
    assert_eq!(
        rig.agent_call("terminal/create", json!({"command": "make", "env": env}))
            .fate(),
        Fate::Asked
    );
    let recording = text(&file);
    assert!(
        recording.contains("VISIBLE") && !recording.contains("SECRET"),
        "{recording}"
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!((machine.start(&flags).leave(), text(&file)), (2, recording));
    std::fs::remove_file(machine.path("link")).unwrap();
    assert_eq!(machine.run(&["replay", file.to_str().unwrap()]).status, 0);
    for _ in 0..2 {
        machine.start(&["--record", "runs/"]).settle();
    }
    assert_eq!(std::fs::read_dir(machine.path("runs")).unwrap().count(), 2);
}

#[test]
fn play_refuses_an_initialize_with_another_meta() {
    let initialize = |meta: Value| {
        json!({
            "jsonrpc": "2.0",
            "id": "mine",
            "method": "initialize",
            "params": {"protocolVersion": 1, "_meta": meta},
        })
        .to_string()
    };
    let accepted = Machine::new().feed(
        &["play", &held()],
        &initialize(json!({"clientType": "extension"})),
    );
    assert_eq!(
        (
            accepted.status,
            &lines(&accepted.out)[0]["id"],
            &lines(&accepted.out)[0]["result"]["protocolVersion"]
        ),
        (0, &json!("mine"), &json!(1))
    );
    let refused = Machine::new().feed(&["play", &held()], &initialize(Value::Null));
    assert_eq!(refused.status, 1);
    has(
        &lines(&refused.out)[0]["error"]["message"],
        &["_meta", "clientType"],
    );
}

#[test]
fn what_if_lists_what_would_change_and_suggests_rules() {
    let machine = Machine::new();
    let what_if = |flags: &[&str]| {
        lines(
            &machine
                .run(&[&["replay", "--what-if", "--json", &held()], flags].concat())
                .out,
        )
    };
    assert_eq!(
        what_if(&[]).len(),
        1,
        "nothing changes under the recorded mode"
    );
    let summary = what_if(&["--permission-mode", "default"]).pop().unwrap();
    assert_eq!(
        (&summary["asks_per_100"], &summary["suggestions"]),
        (
            &json!(50.0),
            &json!([{"allow": ["Bash(rm -rf old)"], "saves": 1}])
        )
    );
    machine.configure("[permissions]\ndeny = ['Bash(echo *)']");
    let changed = &what_if(&[])[0];
    assert_eq!(
        [&changed["action"], &changed["before"], &changed["decision"]],
        ["Bash(echo hello)", "allow", "deny"]
    );
}

#[test]
fn what_if_tells_other_tools_formats_from_their_content() {
    let request = json!({
        "sessionId": "s",
        "toolCall": {"toolCallId": "t", "kind": "edit", "locations": [{"path": "/p/a"}]},
        "options": [],
    });
    let frames = [
        (
            true,
            json!({"id": 1, "method": "session/new", "params": {"cwd": "/p"}}),
        ),
        (false, json!({"id": 1, "result": {"sessionId": "s"}})),
        (
            false,
            json!({"id": 0, "method": "session/request_permission", "params": request}),
        ),
    ];
    let each = |wrap: &dyn Fn(bool, &Value) -> Value| {
        frames
            .iter()
            .map(|(is_editors, frame)| wrap(*is_editors, frame))
            .collect::<Vec<_>>()
    };
    let ndjson = |entries: Vec<Value>| {
        entries
            .iter()
            .map(|entry| format!("{entry}\n"))
            .collect::<String>()
    };
    let t3 = each(&|is_editors, frame| {
        let (kind, method) = frame["method"]
            .as_str()
            .map_or(("response", "session/new"), |method| ("request", method));
        json!({
            "type": if is_editors { "expect_outbound" } else { "emit_inbound" },
            "frame": {
                "kind": kind,
                "method": method,
                "params": frame["params"],
                "result": frame["result"],
            },
        })
    });
    let devtools = each(&|is_editors, frame| {
        json!({
            "direction": if is_editors { "editor-to-agent" } else { "agent-to-editor" },
            "payload": frame,
        })
    });
    let machine = Machine::new();
    for recording in [
        ndjson(each(&|is_editors, frame| {
            json!({
                "t": 0,
                "from": if is_editors { "client" } else { "agent" },
                "frame": frame,
            })
        })),
        ndjson(each(&|is_editors, frame| {
            json!({
                "seq": 0,
                "direction": if is_editors { "outbound" } else { "inbound" },
                "message": frame,
            })
        })),
        ndjson([vec![json!({"type": "transcript_start"})], t3].concat()),
        format!("{:#}", json!({"version": 1, "messages": devtools})),
    ] {
        machine.put("recording", &recording);
        has(
            machine
                .run(&[
                    "replay",
                    "--what-if",
                    "--permission-mode",
                    "accept-edits",
                    "recording",
                ])
                .out,
            &["ask -> allow", "1 actions: 0 asked"],
        );
    }
    has(
        machine.run(&["replay", "--what-if", "notes.txt"]).err,
        &["known format", "T3 Code", "acpx", "acp-devtools"],
    );
}

#[test]
fn what_if_keeps_to_a_ceiling_and_asks_where_there_is_no_checker() {
    let machine = Machine::new();
    let recording = machine.path("../yolo.ndjson");
    let mut rig = machine.in_turn(&["--permission-mode", "yolo", "--record", &recording]);
    for call in [edit("notes.txt"), run("make")] {
        assert_eq!(rig.request(call).fate(), Fate::Allowed);
    }
    rig.leave();
    let changes = |flags: &[&str]| {
        let mut printed = lines(
            &machine
                .run(&[&["replay", "--what-if", "--json", &recording], flags].concat())
                .out,
        );
        assert_eq!(printed.pop().unwrap()["actions"], 2);
        printed
            .iter()
            .map(|change| change["decision"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(changes(&[]), [""; 0]);
    assert_eq!(changes(&["--ceiling", "accept-edits"]), ["ask"]);
    assert_eq!(changes(&["--ceiling", "plan"]), ["deny", "deny"]);
    assert_eq!(changes(&["--permission-mode", "auto"]), ["ask"]);
    assert_eq!(
        changes(&["--permission-mode", "auto", "--checker", "agent:claude"]),
        ["checker"]
    );
}

#[test]
fn what_if_reads_a_call_as_the_gate_read_it() {
    // Gemini names a command's folder in the very place where it later puts the output.
    let ran = Machine::new().run(&[
        "replay",
        "--what-if",
        "--permission-mode",
        "accept-edits",
        &transcript("gemini/gemini_door_load"),
    ]);
    has(ran.out, &["ask -> allow", "1 actions: 0 asked"]);
}
