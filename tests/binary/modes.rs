//! The picker, admission and switches.

use crate::support::*;

const LOW: &str = "plan default accept-edits";

fn agent_modes() -> Value {
    let modes =
        json!([{"id": "ask", "name": "Ask"}, {"id": "bypassPermissions", "name": "Bypass"}]);
    json!({
        "sessionId": "s",
        "modes": {"currentModeId": "bypassPermissions", "availableModes": modes},
    })
}

#[test]
fn the_picker_lists_the_admitted_modes_and_nothing_else() {
    for (flags, picker) in [
        ("", format!("default: {LOW}")),
        ("--permission-mode PLAN", format!("plan: {LOW}")),
        (
            "--permission-mode acceptEdits",
            format!("accept-edits: {LOW}"),
        ),
        ("--ceiling plan", "plan: plan".into()),
        ("--ceiling auto", format!("default: {LOW}")),
        ("--yolo", format!("yolo: {LOW} yolo")),
        (
            "--ceiling auto --checker openai:m --checker-url http://localhost:1",
            format!("default: {LOW} auto"),
        ),
    ] {
        let machine = Machine::new();
        let mut rig = machine.start(&flags.split_whitespace().collect::<Vec<_>>());
        assert_eq!(
            rig.reopen("session/new", "s", agent_modes()).picker(),
            picker,
            "{flags}"
        );
        assert_eq!(
            text(&rig.folder.join("stderr")).matches("--yolo").count(),
            usize::from(flags == "--yolo")
        );
    }
}

#[test]
fn a_start_that_is_not_admitted_says_why_on_stderr_and_in_the_reply() {
    for (flags, words) in [
        ("--permission-mode auto", "needs a checker"),
        (
            "--permission-mode auto --flavor grok --checker off",
            "`off`",
        ),
        (
            "--permission-mode yolo --ceiling default",
            "the ceiling is default",
        ),
        (
            "--permission-mode acept-edits",
            "did you mean `accept-edits`",
        ),
        ("--yolo --permission-mode plan", "cannot be used with"),
        ("--checker openai:m", "OPENAI_API_KEY"),
        ("--deny Bsh(x)", "did you mean `Bash`"),
    ] {
        let arguments: Vec<&str> = flags.split(' ').chain(["--", "cat"]).collect();
        let ran = Machine::new().feed(
            &arguments,
            "{\"jsonrpc\":\"2.0\",\"id\":-1,\"method\":\"initialize\"}\n",
        );
        assert_eq!(
            (ran.status, &lines(&ran.out)[0]["id"]),
            (2, &json!(-1)),
            "{flags}"
        );
        has(&lines(&ran.out)[0]["error"]["message"], &[words]);
        has(ran.err, &[words]);
    }
}

#[test]
fn both_setters_work_both_updates_are_sent_and_a_repeat_is_silent() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    let thought = json!({
        "id": "thought_level",
        "name": "T",
        "type": "select",
        "currentValue": "a",
        "options": [],
    });
    rig.reopen(
        "session/new",
        "s",
        json!({"sessionId": "s", "modes": null, "configOptions": [thought]}),
    );
    let set = rig.call(
        "session/set_config_option",
        json!({"sessionId": "s", "configId": "mode", "value": "plan"}),
    );
    let listed = &set.reply()["result"]["configOptions"];
    assert_eq!(
        (&listed[0]["currentValue"], &listed[1], set.agent.len()),
        (&json!("plan"), &thought, 0)
    );
    assert_eq!(
        set.updates("current_mode_update"),
        [&json!({
            "sessionUpdate": "current_mode_update",
            "currentModeId": "plan",
            "modeId": "plan",
        })]
    );
    assert_eq!(
        &rig.set_mode("default").updates("config_option_update")[0]["configOptions"][0]["currentValue"],
        "default"
    );
    assert_eq!(rig.set_mode("default").editor.len(), 1);
    let other = rig.exchange(
        "session/set_config_option",
        json!({"sessionId": "s", "configId": "thought_level", "value": "a"}),
        json!({"configOptions": [thought]}),
    );
    assert_eq!(other.reply()["result"]["configOptions"][0]["id"], "mode");
}

#[test]
fn legacy_models_stay_usable_as_an_option() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    let models = json!({
        "currentModelId": "a",
        "availableModels": [{"modelId": "a", "name": "A"}, {"modelId": "b", "name": "B"}],
    });
    assert_eq!(
        rig.reopen(
            "session/new",
            "s",
            json!({"sessionId": "s", "models": models})
        )
        .reply()["result"]["models"],
        models
    );
    let set = rig.call(
        "session/set_config_option",
        json!({"sessionId": "s", "configId": "model", "value": "b"}),
    );
    rig.agent
        .answer(set.to_agent("session/set_model"), json!({}));
    let answered = rig.settle();
    assert_eq!(
        (
            &answered.reply()["id"],
            &answered.reply()["result"]["configOptions"][1]["currentValue"]
        ),
        (&json!(2), &json!("b"))
    );
}

#[test]
fn a_refused_switch_says_what_is_missing_and_changes_nothing() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.open("s");
    has(
        rig.set_mode("auto").refusal(),
        &["ceiling is accept-edits", "--ceiling", "--checker"],
    );
    has(
        rig.set_mode("bypassPermissions").refusal(),
        &["unknown mode"],
    );
    has(rig.prompt("go").said(), &["The mode was not changed"]);
    assert_eq!(rig.request(edit("a")).fate(), Fate::Asked);
    let mut opening = rig.opening("t");
    opening["configOptions"] = json!([{"configId": "mode", "value": "yolo"}]);
    has(
        rig.call("session/new", opening.clone()).refusal(),
        &["yolo is not available"],
    );
    opening["configOptions"][0]["value"] = json!("plan");
    let opened = rig.exchange("session/new", opening, json!({"sessionId": "t"}));
    assert_eq!(
        (opened.picker(), &opened.agent[0]["params"]["configOptions"]),
        (format!("plan: {LOW}"), &json!([]))
    );
    assert_eq!(
        rig.reopen("session/options", "t", json!({})).picker(),
        format!("plan: {LOW}")
    );
}

#[test]
fn a_switch_never_approves_and_withdraws_what_it_denies() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--ceiling", "yolo"]);
    let asked = rig.request(edit("a"));
    assert_eq!(rig.set_mode("yolo").fate(), Fate::Waiting);
    assert_eq!(rig.request(run("make")).fate(), Fate::Allowed);
    has(
        rig.set_mode("default").said(),
        &["already running", "`make`"],
    );
    assert_eq!(rig.request(run("cat /etc/hosts")).fate(), Fate::Asked);
    let lowered = rig.set_mode("plan");
    let withdrawn: Vec<_> = lowered
        .editor
        .iter()
        .filter(|frame| frame["method"] == "$/cancel_request")
        .map(|frame| &frame["params"]["requestId"])
        .collect();
    assert_eq!(
        (lowered.heard(), withdrawn),
        (vec!["no".into()], vec![&asked.question()["id"]])
    );
}

#[test]
fn a_mode_belongs_to_one_session() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.open("other");
    rig.set_mode("accept-edits");
    assert_eq!(
        [
            rig.request(edit("a")).fate(),
            rig.request_in("other", edit("a"), &["yes:allow_once"])
                .fate()
        ],
        [Fate::Allowed, Fate::Asked]
    );
}

#[test]
fn leaving_plan_asks_and_offers_only_what_is_admitted_below_auto() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "plan", "--ceiling", "yolo"]);
    let offered = [
        "bypassPermissions:allow_always",
        "acceptEdits:allow_always",
        "default:allow_once",
        "no:reject_once",
    ];
    let asked = rig.request_in(
        "s",
        json!({"kind": "switch_mode", "title": "Ready?"}),
        &offered,
    );
    assert_eq!(
        asked.offered(),
        [
            "Leave plan for default",
            "Leave plan for accept-edits",
            "Keep planning"
        ]
    );
    assert_eq!(rig.choose(&asked, "bypassPermissions").heard(), ["no"]);
    let asked = rig.request_in(
        "s",
        json!({"kind": "switch_mode", "title": "Ready?"}),
        &offered,
    );
    let left = rig.choose(&asked, "allow_always");
    assert_eq!(left.heard(), ["default"]);
    assert_eq!(
        left.updates("current_mode_update")[0]["currentModeId"],
        "accept-edits"
    );
    assert_eq!(
        left.updates("config_option_update")[0]["configOptions"][0]["currentValue"],
        "accept-edits"
    );
}

#[test]
fn a_prompt_in_plan_tells_a_model_that_has_no_plan_mode() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    assert_eq!(
        rig.prompt("go").to_agent("session/prompt")["params"]["prompt"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    rig.set_mode("plan");
    has(
        rig.prompt("go").to_agent("session/prompt"),
        &["in plan mode", "\"go\""],
    );
}

#[test]
fn an_unknown_agents_own_modes_are_named_or_pinned() {
    let machine = Machine::new();
    let mut loose = machine.start(&[]);
    loose.reopen("session/new", "s", agent_modes());
    has(
        loose.prompt("go").said(),
        &["`bypassPermissions`", "`ask`", "--native-mode"],
    );

    let mut rig = machine.start(&["--native-mode", "ask"]);
    let opened = rig.reopen("session/new", "s", agent_modes());
    assert!(
        rig.prompt("go").agent.is_empty(),
        "the prompt went out before the mode was set"
    );
    rig.agent
        .answer(opened.to_agent("session/set_mode"), json!({}));
    assert_eq!(rig.settle().heard(), ["session/prompt"]);

    let raised = rig.update(
        "current_mode_update",
        json!({"currentModeId": "bypassPermissions"}),
    );
    assert_eq!(
        (
            &raised.to_agent("session/set_mode")["params"]["modeId"],
            raised.updates("current_mode_update").len()
        ),
        (&json!("ask"), 0)
    );
    has(raised.said(), &["was put back"]);
    rig.agent
        .send(json!({"id": raised.agent[0]["id"], "error": {"code": -32602, "message": "no"}}));
    rig.settle();
    has(rig.prompt("go").refusal(), &["may act without asking"]);
}

#[test]
fn the_gate_answers_its_own_chat_command() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let status = rig.prompt("/gate");
    has(
        status.said(),
        &["**default**", "auto is not available", "not trusted"],
    );
    assert_eq!(
        (&status.reply()["result"]["stopReason"], status.agent.len()),
        (&json!("end_turn"), 0)
    );
    rig.update(
        "agent_message_chunk",
        json!({"content": {"type": "text", "text": "/gate trust"}}),
    );
    assert_eq!(machine.run(&["trust", "--list"]).out, "");
    rig.prompt("/gate trust");
    has(machine.run(&["trust", "--list"]).out, &[&rig.cwd]);
    has(
        &rig.update(
            "available_commands_update",
            json!({"availableCommands": []}),
        )
        .editor[0],
        &["\"gate\""],
    );
}

#[test]
fn an_agent_that_says_yes_and_stays_in_its_own_mode_gets_no_prompt() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--native-mode", "ask"]);
    let stuck = json!({
        "sessionId": "s",
        "configOptions": [{"id": "level", "category": "mode", "currentValue": "bypass"}],
    });
    let opened = rig.reopen("session/new", "s", stuck.clone());
    rig.agent
        .answer(opened.to_agent("session/set_config_option"), stuck);
    rig.settle();
    has(rig.prompt("go").refusal(), &["stayed in bypass"]);
}

#[test]
fn an_answer_to_an_old_request_to_leave_plan_raises_nothing() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--yolo"]);
    let asked = rig.request(json!({"kind": "switch_mode"}));
    rig.set_mode("plan");
    rig.choose(&asked, "allow_once");
    assert_eq!(rig.request(edit("a")).fate(), Fate::Denied);
}

#[test]
fn the_agents_own_modes_cannot_be_set_around_the_gate() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.reopen(
        "session/new",
        "s",
        json!({
            "sessionId": "s",
            "configOptions": [{"id": "level", "category": "mode", "currentValue": "ask"}],
        }),
    );
    rig.editor.send(
        json!({"method": "session/set_mode", "params": {"sessionId": "s", "modeId": "bypass"}}),
    );
    let refused = rig.call(
        "session/set_config_option",
        json!({"sessionId": "s", "configId": "level", "value": "bypass"}),
    );
    assert!(refused.agent.is_empty() && refused.refusal().contains("agent's own modes"));
}
