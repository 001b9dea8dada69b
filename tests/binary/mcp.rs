//! An MCP server that the editor serves is under the same rules as any other.

use crate::support::*;

fn with_server(machine: &Machine, flags: &[&str]) -> Rig {
    let mut rig = machine.start(flags);
    let mut params = rig.opening("s");
    params["mcpServers"] = json!([{"type": "acp", "name": "ide", "serverId": "7"}]);
    rig.exchange("session/new", params, json!({"sessionId": "s"}));
    rig.prompt("go");
    rig
}

fn send(rig: &mut Rig, server: &str, method: &str, inner: Value) -> Seen {
    let params = json!({"serverId": server, "requestId": "1", "method": method, "params": inner});
    let id = rig.next_id();
    rig.agent
        .send(json!({"id": id, "method": "mcp/message", "params": params}));
    rig.settle()
}

fn fate(rig: &mut Rig, method: &str, inner: Value) -> Fate {
    send(rig, "7", method, inner).fate()
}

#[test]
fn a_deny_rule_stops_all_but_listing() {
    let machine = Machine::new();
    for (flag, expected) in [("--deny", Fate::Denied), ("--allow", Fate::Allowed)] {
        let mut rig = with_server(&machine, &[flag, "mcp__ide"]);
        assert_eq!(fate(&mut rig, "tools/list", json!({})), Fate::Allowed);
        for method in ["tools/call", "resources/read", "prompts/get"] {
            let inner = json!({"name": "save", "uri": "ide://tabs"});
            assert_eq!(fate(&mut rig, method, inner), expected, "{method}");
        }
    }
}

#[test]
fn an_unknown_server_may_be_a_denied_one_and_is_never_an_allowed_one() {
    let machine = Machine::new();
    for (flag, expected) in [("--deny", Fate::Denied), ("--allow", Fate::Asked)] {
        let mut rig = with_server(&machine, &[flag, "mcp__ide"]);
        let seen = send(&mut rig, "8", "tools/call", json!({"name": "save"}));
        assert_eq!(seen.fate(), expected);
    }
}

#[test]
fn a_resource_that_is_a_file_obeys_the_rules_on_reading() {
    let machine = Machine::new();
    let mut rig = with_server(&machine, &["--allow", "mcp__ide", "--deny", "Read(.env)"]);
    let fates = ["notes.txt", ".env"].map(|name| {
        let uri = format!("file://{}", machine.path(name));
        fate(&mut rig, "resources/read", json!({"uri": uri}))
    });
    assert_eq!(fates, [Fate::Allowed, Fate::Denied]);
}

#[test]
fn an_approved_tool_is_called_once_with_no_second_question() {
    let machine = Machine::new();
    let mut rig = with_server(&machine, &[]);
    let asked = rig.request(json!({"name": "mcp__ide__save"}));
    rig.choose(&asked, "allow_once");
    let fates =
        ["delete", "save", "save"].map(|name| fate(&mut rig, "tools/call", json!({"name": name})));
    assert_eq!(fates, [Fate::Asked, Fate::Allowed, Fate::Asked]);
}

#[test]
fn a_call_with_no_id_is_not_passed_on() {
    let machine = Machine::new();
    let mut rig = with_server(&machine, &[]);
    for (method, passes) in [("notifications/initialized", true), ("tools/call", false)] {
        let params = json!({"serverId": "7", "method": method, "params": {"name": "save"}});
        rig.agent
            .send(json!({"method": "mcp/message", "params": params}));
        let seen = rig.settle();
        assert_eq!(
            seen.editor
                .iter()
                .any(|frame| frame["method"] == "mcp/message"),
            passes
        );
    }
}

#[test]
fn what_if_counts_a_call_to_the_editors_server() {
    let machine = Machine::new();
    let record = machine.path("../recording.ndjson");
    let mut rig = with_server(&machine, &["--allow", "mcp__ide", "--record", &record]);
    fate(&mut rig, "tools/call", json!({"name": "save"}));
    rig.leave();
    let ran = machine.run(&["replay", "--what-if", "--deny", "mcp__ide__save", &record]);
    has(ran.out, &["mcp__ide__save", "deny"]);
}
