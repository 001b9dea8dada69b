//! `fs/*` and `terminal/*` obey the table, and ask nobody twice.

use crate::support::*;

fn write(rig: &mut Rig, path: &str) -> Seen {
    rig.agent_call("fs/write_text_file", json!({"path": path, "content": "x"}))
}

fn terminal(rig: &mut Rig, params: Value) -> Fate {
    rig.agent_call("terminal/create", params).fate()
}

#[test]
fn plan_refuses_writes_and_judges_commands_whatever_the_agent_does() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.set_mode("plan");
    assert_eq!(
        [
            rig.request(edit("a")).fate(),
            write(&mut rig, &machine.path("a")).fate()
        ],
        [Fate::Denied, Fate::Denied]
    );
    assert_eq!(
        terminal(&mut rig, json!({"command": "touch", "args": ["a"]})),
        Fate::Denied
    );
    assert_eq!(
        terminal(&mut rig, json!({"command": "ls; touch", "args": ["a"]})),
        Fate::Denied
    );
    assert_eq!(
        terminal(
            &mut rig,
            json!({"command": "ls", "env": [{"name": "LD_PRELOAD", "value": "x"}]})
        ),
        Fate::Denied
    );
    assert_eq!(
        terminal(&mut rig, json!({"command": "ls", "cwd": "/"})),
        Fate::Asked
    );
    assert_eq!(
        terminal(&mut rig, json!({"command": "ls", "args": ["a; touch b"]})),
        Fate::Allowed
    );
}

#[test]
fn an_approved_escape_covers_one_write_until_it_ends() {
    let (machine, call) = (Machine::new(), |id: &str, path: &str| {
        json!({
            "toolCallId": id,
            "kind": "edit",
            "locations": [{"path": path}],
        })
    });
    let (mut rig, path) = (machine.in_turn(&[]), machine.path("../outside/secret"));
    for id in ["used", "ended"] {
        let asked = rig.request(call(id, &path));
        rig.choose(&asked, "allow_once");
        assert_eq!(
            rig.agent_call("fs/read_text_file", json!({"path": path}))
                .fate(),
            Fate::Allowed
        );
        assert_eq!(
            write(&mut rig, &machine.path("../outside/other")).fate(),
            Fate::Asked
        );
        if id == "used" {
            assert_eq!(write(&mut rig, &path).fate(), Fate::Allowed);
        } else {
            rig.update(
                "tool_call_update",
                json!({"toolCallId": id, "status": "completed"}),
            );
        }
        assert_eq!(write(&mut rig, &path).fate(), Fate::Asked, "{id}");
    }
}

#[test]
fn an_approved_command_covers_itself_unwrapped_and_nothing_else() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let asked = rig.request(run("make 'a b'"));
    rig.choose(&asked, "allow_once");
    let wrapped = json!({"command": "/bin/bash -lc \"make 'a b'\"", "cwd": machine.workspace});
    assert_eq!(
        terminal(&mut rig, json!({"command": "make 'a b'; make"})),
        Fate::Asked
    );
    assert_eq!(
        terminal(&mut rig, json!({"command": "make 'a b'", "cwd": "/"})),
        Fate::Asked
    );
    assert_eq!(
        [
            terminal(&mut rig, wrapped.clone()),
            terminal(&mut rig, wrapped)
        ],
        [Fate::Allowed, Fate::Asked]
    );
}

#[test]
fn a_switch_to_plan_takes_the_cover_away() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "accept-edits"]);
    assert_eq!(rig.request(edit("a")).fate(), Fate::Allowed);
    rig.set_mode("plan");
    assert_eq!(write(&mut rig, &machine.path("a")).fate(), Fate::Denied);
}

#[test]
fn a_call_that_was_asked_by_itself_passes_whole_and_raises_no_alarm() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let asked = write(&mut rig, &machine.path("a"));
    assert_eq!(
        rig.choose(&asked, "allow_once").editor.last().unwrap()["params"]["content"],
        "x"
    );
    let done = json!({
        "toolCallId": "t",
        "title": "Write",
        "kind": "edit",
        "status": "completed",
        "locations": [{"path": machine.path("a")}],
    });
    assert_eq!(rig.update("tool_call", done).said(), "");
}

#[test]
fn reading_a_file_that_does_not_exist_needs_no_prompt_unless_it_is_denied() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Read(.env)"]);
    let fates = ["missing", "secret", ".env"].map(|name| {
        rig.agent_call(
            "fs/read_text_file",
            json!({"path": machine.path(&format!("../outside/{name}"))}),
        )
        .fate()
    });
    assert_eq!(fates, [Fate::Allowed, Fate::Asked, Fate::Denied]);
}

#[test]
fn cover_is_spent_even_without_a_call_id_and_ends_with_its_turn() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.open("s");
    for command in ["make one", "make two"] {
        let asked = rig.agent_call(
            "session/request_permission",
            json!({"toolCall": run(command), "options": options(&["yes:allow_once"])}),
        );
        rig.choose(&asked, "allow_once");
    }
    assert_eq!(
        [(); 2].map(|()| terminal(&mut rig, json!({"command": "make one"}))),
        [Fate::Allowed, Fate::Asked]
    );
    rig.prompt("next");
    assert_eq!(
        terminal(&mut rig, json!({"command": "make two"})),
        Fate::Asked
    );
    assert_eq!(
        rig.agent_call(
            "terminal/create",
            json!({"command": "find", "Args": ["-delete"]})
        )
        .heard(),
        ["-32600"]
    );
}
