//! An agent with no manifest.

use crate::support::*;

fn tool(title: &str) -> Value {
    json!({"kind": "other", "title": title, "rawInput": {"what": "x"}})
}

#[test]
fn the_first_turn_says_that_its_labels_are_not_proved() {
    let machine = Machine::new();
    for (flags, is_said) in [(&[][..], true), (&["--flavor", "claude"], false)] {
        let mut rig = machine.start(flags);
        rig.initialize(json!({}));
        rig.open("s");
        assert_eq!(
            rig.prompt("go").said().contains("labels are not proved"),
            is_said
        );
    }
}

#[test]
fn a_second_approval_switch_is_hidden_turned_off_and_cannot_be_set() {
    let choice = |id: &str, category: Value, current: &str| {
        let options = ["on", "off"].map(|value| json!({"value": value, "name": value}));
        json!({"id": id, "name": id, "type": "select", "category": category, "currentValue": current, "options": options})
    };
    let listed = json!([
        choice("allow_all", Value::Null, "off"),
        choice("level", json!("permissions"), "off"),
        choice("thinking", Value::Null, "on"),
        {"id": "autoApprove", "name": "Auto", "type": "boolean", "currentValue": true},
    ]);
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.initialize(json!({}));
    let mut opening = rig.opening("s");
    opening["configOptions"] = json!([{"configId": "allow_all", "value": "on"}]);
    let asked = rig.call("session/new", opening);
    let request = asked.to_agent("session/new");
    assert_eq!(request["params"]["configOptions"], json!([]));
    rig.agent
        .answer(request, json!({"sessionId": "s", "configOptions": listed}));
    let opened = rig.settle();
    let shown = opened.reply()["result"]["configOptions"]
        .as_array()
        .unwrap();
    assert_eq!(
        shown.iter().map(|option| &option["id"]).collect::<Vec<_>>(),
        ["mode", "thinking"]
    );
    let turned = &opened.to_agent("session/set_config_option")["params"];
    assert_eq!(
        (&turned["configId"], &turned["value"]),
        (&json!("autoApprove"), &json!(false))
    );

    for (id, passes) in [
        ("allow_all", false),
        ("level", false),
        ("autoApprove", false),
        ("auto_approve", false),
        ("thinking", true),
    ] {
        let set = rig.call(
            "session/set_config_option",
            json!({"sessionId": "s", "configId": id, "value": "on"}),
        );
        assert_eq!(!set.agent.is_empty(), passes, "{id}");
    }
    has(
        rig.prompt("/allow-all on").refusal(),
        &["use the mode picker"],
    );
}

#[test]
fn a_tool_that_cannot_be_read_is_a_change_in_plan_and_never_goes_to_the_checker() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    let asked = rig.request(tool("write · .git/hooks/pre-commit"));
    has(
        asked.asked_call(),
        &["cannot tell what this agent's tool does"],
    );
    assert_eq!(rig.request(run("make")).fate(), Fate::Waiting);
    model.next().say(&verdict("allow"));
    rig.agent.until(|frame| frame["method"].is_null());

    rig.set_mode("plan");
    assert_eq!(rig.request(tool("write · a")).fate(), Fate::Denied);
    assert_eq!(rig.request(read("notes.txt")).fate(), Fate::Allowed);
}

#[test]
fn deny_rules_know_the_usual_spellings_of_an_mcp_tool_and_allow_rules_do_not() {
    let machine = Machine::new();
    let mut denying = machine.in_turn(&[
        "--permission-mode",
        "yolo",
        "--deny",
        "mcp__my_notes__delete_all",
    ]);
    let mut allowing = machine.in_turn(&["--allow", "mcp__my_notes__delete_all"]);
    for title in [
        "my_notes_delete_all",
        "my_notes__delete_all: {}",
        "my-notes-delete_all",
        "my_notes: delete all · everything",
        "my_notes/delete_all",
        "mcp_my_notes.delete_all",
        "mcp__my_notes__delete_all",
        "Tool: my_notes/delete_all",
        "delete_all (my_notes MCP Server)",
    ] {
        assert_eq!(denying.request(tool(title)).fate(), Fate::Denied, "{title}");
        assert_eq!(
            denying
                .request(tool(&title.replace("delete", "list")))
                .fate(),
            Fate::Allowed,
            "{title}"
        );
        assert_eq!(allowing.request(tool(title)).fate(), Fate::Asked, "{title}");
    }
    // The request leaves out the server that the announcement has named.
    denying.update(
        "tool_call",
        json!({"toolCallId": "c", "title": "my_notes-delete_all"}),
    );
    let request = json!({"toolCallId": "c", "title": "delete_all", "rawInput": {}});
    assert_eq!(denying.request(request).fate(), Fate::Denied);
}
