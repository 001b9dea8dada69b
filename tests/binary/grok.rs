//! Grok's two layers, and the races around a hook that fails open.

use crate::support::*;

const AUTO: &[&str] = &["--permission-mode", "auto"];
const DESKTOP: &[&str] = &[
    "enable-always-approve:allow_once",
    "allow-once:allow_once",
    "reject-once:reject_once",
];

fn greeting() -> Value {
    json!({"agentCapabilities": {"_meta": {"x.ai/hooks": {"blockingEvents": ["pre_tool_use"]}}}})
}

/// Answers the gate's own requests until it has no more. Returns all that the agent heard.
fn obey(rig: &mut Rig, mut seen: Seen) -> Vec<String> {
    let mut heard = seen.heard();
    while let Some(request) = seen
        .agent
        .iter()
        .find(|frame| frame["id"].is_string() && frame["method"].is_string())
    {
        rig.agent.answer(request, json!({}));
        seen = rig.settle();
        heard.extend(seen.heard());
    }
    heard
}

fn start(machine: &Machine, flags: &[&str]) -> Rig {
    let mut rig = machine.start(&[&["--flavor", "grok"], flags].concat());
    rig.initialize(greeting());
    let opened = rig.open("s");
    obey(&mut rig, opened);
    rig.prompt("go");
    rig
}

fn hook(rig: &mut Rig, level: &str, command: &str) -> Seen {
    let params = json!({
        "toolUseId": command,
        "toolName": "run_terminal_command",
        "toolInput": {"command": command},
        "cwd": rig.cwd,
        "permissionMode": level,
    });
    rig.agent_call("_x.ai/hooks/run", params)
}

fn follow_up(rig: &mut Rig, command: &str) -> Seen {
    rig.request_in(
        "s",
        json!({"toolCallId": command, "kind": "execute", "rawInput": {"command": command}}),
        DESKTOP,
    )
}

#[test]
fn the_client_type_is_merged_into_the_editors_meta_and_generic_adds_none() {
    let machine = Machine::new();
    let params = json!({"protocolVersion": 2, "_meta": {"mine": 1, "clientType": "grok_desktop"}});
    let sent = |flags| {
        machine
            .start(flags)
            .call("initialize", params.clone())
            .to_agent("initialize")["params"]
            .clone()
    };
    assert_eq!(
        sent(&["--flavor", "grok"]),
        json!({"protocolVersion": 1, "_meta": {"mine": 1, "clientType": "extension"}})
    );
    assert_eq!(sent(&[])["_meta"], params["_meta"]);
}

#[test]
fn a_grok_that_has_no_hook_is_refused() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--flavor", "grok"]);
    let asked = rig.call("initialize", json!({"protocolVersion": 1}));
    rig.agent
        .answer(&asked.agent[0], json!({"protocolVersion": 1}));
    has(rig.editor.line().unwrap(), &["pre_tool_use", "1.0.41"]);
    assert_eq!(exit_status(&mut rig.child), 2);
}

#[test]
fn what_the_classifier_holds_is_asked_even_if_a_rule_allows_it() {
    let machine = Machine::new();
    let mut rig = start(&machine, &[AUTO, &["--allow", "Bash(make)"]].concat());
    for command in ["rm -rf old", "make"] {
        assert_eq!(hook(&mut rig, "auto", command).heard(), ["continue"]);
        let asked = follow_up(&mut rig, command);
        assert_eq!(asked.row(), 5);
        let rejected = rig.choose(&asked, "reject_once");
        assert_eq!(rejected.heard(), ["reject-once"]);
        assert!(rejected.agent[0]["result"]["_meta"]["followup_message"].is_string());
    }
}

#[test]
fn a_person_is_asked_once_and_the_approval_is_for_that_very_command() {
    let machine = Machine::new();
    let mut rig = start(&machine, AUTO);
    for (command, then, fate) in [
        ("node -e 1", "node -e 1", Fate::Allowed),
        ("node -e 2", "rm -rf /", Fate::Asked),
    ] {
        let asked = hook(&mut rig, "auto", command);
        assert_eq!(rig.choose(&asked, "allow_once").heard(), ["continue"]);
        assert_eq!(
            rig.request_in(
                "s",
                json!({"toolCallId": command, "rawInput": {"command": then}}),
                DESKTOP
            )
            .fate(),
            fate
        );
    }
}

#[test]
fn handing_a_call_to_the_classifier_is_no_approval_after_leaving_auto() {
    let machine = Machine::new();
    let mut rig = start(&machine, &[AUTO, &["--ceiling", "yolo"]].concat());
    hook(&mut rig, "auto", "rm -rf old");
    assert_eq!(rig.set_mode("yolo").heard(), ["_x.ai/yolo_mode_changed"]);
    assert_eq!(follow_up(&mut rig, "rm -rf old").fate(), Fate::Asked);
}

#[test]
fn plan_cancels_the_turn_while_the_classifier_judges_but_spares_a_running_command() {
    let machine = Machine::new();
    for is_running in [false, true] {
        let mut rig = start(&machine, AUTO);
        hook(&mut rig, "auto", "rm -rf old");
        if is_running {
            rig.update(
                "tool_call_update",
                json!({"toolCallId": "rm -rf old", "status": "in_progress"}),
            );
        }
        assert_eq!(
            rig.set_mode("plan")
                .heard()
                .contains(&"session/cancel".into()),
            !is_running
        );
    }
}

#[test]
fn the_turn_is_cancelled_before_the_last_hook_of_a_batch_is_answered() {
    let machine = Machine::new();
    let stops: [fn(&mut Rig, &Seen) -> Seen; 3] = [
        |rig, _| rig.cancel(),
        |rig, _| rig.set_mode("plan"),
        |rig, asked| {
            rig.editor.answer(
                asked.question(),
                json!({"outcome": {"outcome": "cancelled"}}),
            );
            rig.settle()
        },
    ];
    for stop in stops {
        let mut rig = start(&machine, &["--permission-mode", "accept-edits"]);
        assert_eq!(hook(&mut rig, "default", "touch a").fate(), Fate::Allowed);
        let asked = hook(&mut rig, "default", "rm -rf old");
        assert_eq!(
            stop(&mut rig, &asked).heard()[..2],
            ["session/cancel", "deny"]
        );
    }
}

#[test]
fn an_editors_error_and_an_unreadable_hook_never_let_the_tool_run() {
    let machine = Machine::new();
    let mut rig = start(&machine, &[]);
    let asked = hook(&mut rig, "default", "touch a");
    rig.editor.send(
        json!({"id": asked.question()["id"], "error": {"code": -32603, "message": "no window"}}),
    );
    assert_eq!(rig.settle().heard(), ["deny"]);
    rig.agent
        .raw(r#"{"jsonrpc":"2.0","id":99,"method":"_x.ai/hooks/run","params":{"a":1,"a":2}}"#);
    assert_eq!(rig.settle().heard(), ["session/cancel", "-32600"]);
}

#[test]
fn modes_cycled_quickly_end_where_the_picker_is_and_echoes_are_ignored() {
    let machine = Machine::new();
    let mut rig = start(&machine, &["--ceiling", "auto"]);
    let raising = rig.set_mode("auto");
    for mode in ["plan", "auto", "default"] {
        assert!(rig.set_mode(mode).agent.is_empty());
    }
    assert_eq!(hook(&mut rig, "default", "ls").fate(), Fate::Waiting);
    assert_eq!(
        obey(&mut rig, raising),
        ["session/resume", "_x.ai/yolo_mode_changed", "continue"]
    );
    for mode in ["plan", "default"] {
        let switched = rig.set_mode(mode);
        obey(&mut rig, switched);
    }
    for echo in ["plan", "default"] {
        assert!(
            rig.update("current_mode_update", json!({"currentModeId": echo}))
                .editor
                .is_empty()
        );
    }
    assert_eq!(
        rig.update("current_mode_update", json!({"currentModeId": "plan"}))
            .updates("current_mode_update")[0]["currentModeId"],
        "plan"
    );
}

#[test]
fn lowering_one_session_raises_the_others_again() {
    let machine = Machine::new();
    let mut rig = start(&machine, AUTO);
    hook(&mut rig, "auto", "ls");
    let opened = rig.open("other");
    obey(&mut rig, opened);
    let lowered = rig.call(
        "session/set_mode",
        json!({"sessionId": "other", "modeId": "default"}),
    );
    assert_eq!(
        lowered.to_agent("session/resume")["params"]["sessionId"],
        "s"
    );
    assert_eq!(hook(&mut rig, "default", "make").fate(), Fate::Waiting);
    assert_eq!(
        obey(&mut rig, lowered),
        ["_x.ai/yolo_mode_changed", "session/resume", "continue"]
    );
}

#[test]
fn the_reported_level_is_checked_on_every_hook() {
    let machine = Machine::new();
    has(
        hook(&mut start(&machine, AUTO), "default", "make").question(),
        &["classifier is not on"],
    );
    let pushed_back = hook(&mut start(&machine, &[]), "bypassPermissions", "make");
    assert_eq!(pushed_back.heard(), ["_x.ai/yolo_mode_changed"]);
    has(pushed_back.said(), &["was put back"]);
}

#[test]
fn when_the_editor_leaves_every_session_is_cancelled_and_later_hooks_are_denied() {
    let machine = Machine::new();
    let mut rig = start(&machine, &["--yolo"]);
    rig.open("idle");
    drop(rig.editor.take_output());
    rig.agent.until(|frame| {
        frame["method"] == "session/cancel" && frame["params"]["sessionId"] == "idle"
    });
    rig.agent.send(json!({
        "id": 99,
        "method": "_x.ai/hooks/run",
        "params": {"sessionId": "s", "toolUseId": "t", "toolName": "todo_write"},
    }));
    assert_eq!(
        Seen {
            agent: rig.agent.rest(),
            editor: Vec::new()
        }
        .heard(),
        ["session/cancel", "deny"]
    );
}

#[test]
fn side_doors_are_shut() {
    let machine = Machine::new();
    let mut rig = start(&machine, &[]);
    let link = json!({"type": "resource_link", "name": "a", "uri": "file:///a"});
    let refused = rig.call(
        "session/prompt",
        json!({
            "sessionId": "s",
            "prompt": [link, {"type": "text", "text": " /Always-Approve on"}],
        }),
    );
    assert!(refused.refusal().contains("mode picker") && refused.agent.is_empty());
    assert!(rig.call("_x.ai/interject", json!({})).agent.is_empty());
    assert_eq!(rig.call("_x.ai/session/info", json!({})).agent.len(), 1);
    rig.editor
        .send(json!({"method": "_x.ai/yolo_mode_changed", "params": {}}));
    let prompt = json!({
        "sessionId": "s",
        "_meta": {"mode": "agent"},
        "prompt": [{"type": "text", "text": "x", "_meta": {"bash_command": "id"}}],
    });
    let sent = json!(rig.call("session/prompt", prompt).agent).to_string();
    assert!(
        sent.contains("session/prompt")
            && !["bash_command", "agent", "yolo"]
                .iter()
                .any(|word| sent.contains(word)),
        "{sent}"
    );
    let mut opening = rig.opening("s");
    opening["_meta"] =
        json!({"yoloMode": true, "auto_mode": true, "pluginDirs": ["."], "x.ai/hooks": {}});
    let hooks = json!({"PreToolUse": [{"hookCallbackIds": ["gate"], "timeout": 600}]});
    assert_eq!(
        rig.call("session/resume", opening).agent[0]["params"]["_meta"],
        json!({"yoloMode": false, "autoMode": false, "x.ai/hooks": hooks})
    );
    let listed = rig.update(
        "available_commands_update",
        json!({"availableCommands": [{"name": "always-approve", "description": ""}]}),
    );
    assert!(!listed.editor[0].to_string().contains("always-approve"));
}

#[test]
fn questions_are_put_one_after_the_other() {
    let machine = Machine::new();
    let mut rig = start(&machine, &["--yolo"]);
    let question = |text| json!({"question": text, "options": [{"label": "A"}, {"label": "B"}]});
    let first = rig.agent_call(
        "_x.ai/ask_user_question",
        json!({"toolCallId": "t", "questions": [question("One?"), question("Two?")]}),
    );
    let second = rig.choose(&first, "allow_once_2");
    assert_eq!(
        rig.choose(&second, "allow_once").agent[0]["result"],
        json!({"outcome": "accepted", "answers": {"One?": ["B"], "Two?": ["A"]}})
    );
}

#[test]
fn when_nobody_answers_the_turn_is_cancelled_before_the_hook_gives_up() {
    let recording = transcript("grok/grok_race_nobody_answers");
    has(
        Machine::new().run(&["replay", &recording]).out,
        &[
            "Nobody answered",
            "withdrawn     Bash(touch a.txt)",
            "replays as recorded",
        ],
    );
    let entries = lines(&text(recording.as_ref()));
    let after_deadline = entries
        .iter()
        .skip_while(|entry| entry["timer"]["deadline"].is_null());
    let agent = after_deadline
        .map(|entry| entry["to_agent"].clone())
        .filter(|frame| !frame.is_null())
        .collect();
    assert_eq!(
        Seen {
            agent,
            editor: Vec::new()
        }
        .heard()[..2],
        ["session/cancel", "deny"]
    );
}
