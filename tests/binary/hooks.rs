//! An agent whose hook calls the gate. The test runs the hook as the agent would.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use crate::support::*;

const HOOKED: &str = r#"command = ["hooked"]
subagents = "gated"
launch.files.hook = "{hook}"
request.asks_again = [{}]
tools.sh = { is = "execute", command = "/line" }
tools.save = { is = "edit", paths = ["/at"], new = "/text" }

[hook]
session = "/session"
parent = "/parent"
call_ending = "/id"
name = "/tool"
input = "/input"
timeout = 600
deny.verdict = "no"
reason = "/why"
"#;

struct Hook(Child);

fn launch_file(machine: &Machine, name: &str) -> std::path::PathBuf {
    let pattern = machine.state().join("run/*").join(name);
    glob::glob(pattern.to_str().unwrap())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
}

impl Hook {
    fn start(machine: &Machine, mut says: Value) -> Self {
        says.as_object_mut()
            .unwrap()
            .entry("session")
            .or_insert("s".into());
        Self::with_input(machine, &says.to_string())
    }

    fn with_input(machine: &Machine, input: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", &text(&launch_file(machine, "hook"))]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        Self(child)
    }

    /// Its exit status, and what it printed.
    fn end(mut self) -> (i32, String) {
        let status = exit_status(&mut self.0);
        let mut printed = String::new();
        self.0
            .stdout
            .take()
            .unwrap()
            .read_to_string(&mut printed)
            .unwrap();
        (status, printed.trim().to_owned())
    }

    fn lets_go_on(self) -> bool {
        self.end() == (0, "{}".into())
    }

    fn signal_gates_program(&self, signal: &str) {
        let sent = Command::new("pkill")
            .args([signal, "-P", &self.0.id().to_string()])
            .status();
        assert!(sent.unwrap().success());
    }
}

fn hooked(manifest: &str, flags: &[&str]) -> (Machine, Rig) {
    let machine = Machine::new();
    machine.add_manifest("hooked", manifest);
    let rig = machine.in_turn(&[&["--flavor", "hooked"], flags].concat());
    (machine, rig)
}

fn sh(line: &str) -> Value {
    json!({"tool": "sh", "input": {"line": line}})
}

fn question(rig: &mut Rig) -> Value {
    rig.editor
        .until(|frame| frame["method"] == "session/request_permission")
}

fn approve(rig: &mut Rig, question: &Value) {
    let options = question["params"]["options"].as_array().unwrap();
    let once = options
        .iter()
        .find(|option| option["kind"] == "allow_once")
        .unwrap();
    rig.editor.answer(
        question,
        json!({"outcome": {"outcome": "selected", "optionId": once["optionId"]}}),
    );
}

#[test]
fn the_table_decides_a_hooks_call_tells_the_model_why_and_replays() {
    let (machine, mut rig) = hooked(HOOKED, &["--deny", "Bash(ln *)", "--record", "run.ndjson"]);
    assert!(Hook::start(&machine, sh("ls")).lets_go_on());
    let (status, answer) = Hook::start(&machine, sh("ln a b")).end();
    assert_eq!(status, 0);
    has(answer, &[r#""verdict":"no""#, "the deny rule `Bash(ln *)`"]);
    rig.leave();
    has(
        machine.run(&["replay", "run.ndjson"]).out,
        &["allowed", "Bash(ls)", "denied", "Bash(ln a b)"],
    );
    has(
        machine
            .run(&["replay", "--what-if", "--deny", "Bash(ls)", "run.ndjson"])
            .out,
        &["Bash(ls)", "Bash(ln a b)"],
    );

    let recording = text(&machine.workspace.join("run.ndjson"));
    machine.put(
        "changed.ndjson",
        recording.replace(r#""says":{}"#, r#""says":{"verdict":"no"}"#),
    );
    has(
        machine.run(&["replay", "changed.ndjson"]).err,
        &["a no to the hook", "a yes to the hook"],
    );
}

#[test]
fn one_approval_settles_the_hook_and_the_agents_own_requests_about_that_call_alone() {
    let (machine, mut rig) = hooked(HOOKED, &[]);
    for (id, line) in [("first", "make a"), ("second", "make b")] {
        rig.update(
            "tool_call",
            json!({"toolCallId": id, "title": "Build", "rawInput": {"line": line}}),
        );
    }
    let hook = Hook::start(&machine, sh("make b"));
    let asked = question(&mut rig);
    assert_eq!(asked["params"]["toolCall"]["toolCallId"], "second");
    approve(&mut rig, &asked);
    assert!(hook.lets_go_on());
    for (id, fate) in [
        ("second", Fate::Allowed),
        ("second", Fate::Allowed),
        ("first", Fate::Asked),
    ] {
        assert_eq!(rig.request(json!({"toolCallId": id})).fate(), fate, "{id}");
    }
}

#[test]
fn a_call_that_nobody_announced_is_shown_with_its_diff_and_known_again_by_its_id() {
    let (machine, mut rig) = hooked(HOOKED, &[]);
    let hook = Hook::start(
        &machine,
        json!({"id": "c1", "tool": "save", "input": {"at": "a.txt", "text": "new"}}),
    );
    let asked = question(&mut rig);
    let diff = &asked["params"]["toolCall"]["content"][0];
    assert_eq!(
        (&diff["path"], &diff["newText"]),
        (&json!(machine.path("a.txt")), &json!("new"))
    );
    approve(&mut rig, &asked);
    assert!(hook.lets_go_on());
    assert_eq!(
        rig.request(json!({"toolCallId": "0:c2"})).fate(),
        Fate::Asked
    );
    assert_eq!(
        rig.request(json!({"toolCallId": "0:c1"})).fate(),
        Fate::Allowed
    );
}

#[test]
fn a_subagents_hook_counts_under_the_session_that_started_it() {
    let (machine, mut rig) = hooked(HOOKED, &["--permission-mode", "yolo"]);
    let by_child =
        json!({"session": "child", "parent": "s", "tool": "sh", "input": {"line": "make"}});
    assert!(Hook::start(&machine, by_child.clone()).lets_go_on());
    rig.set_mode("plan");
    has(Hook::start(&machine, by_child).end().1, &["plan mode"]);
}

#[test]
fn the_gate_denies_before_the_agent_would_stop_waiting() {
    let (machine, mut rig) = hooked(&HOOKED.replace("600", "11"), &[]);
    has(
        Hook::start(&machine, sh("make")).end().1,
        &[r#""verdict":"no""#],
    );
    assert_eq!(rig.settle().heard(), ["session/cancel"]);
}

#[test]
fn a_hook_refuses_by_itself_when_the_gate_is_frozen() {
    let (machine, rig) = hooked(&HOOKED.replace("600", "11"), &[]);
    let signal = |name: &str| {
        Command::new("kill")
            .args([name, &rig.child.id().to_string()])
            .status()
            .unwrap()
    };
    signal("-STOP");
    let ended = Hook::start(&machine, sh("ls")).end();
    signal("-CONT");
    assert_eq!(ended, (2, String::new()));
}

#[test]
fn every_failure_of_a_hook_refuses_the_call() {
    let (machine, mut rig) = hooked(HOOKED, &[]);
    for input in ["", "{", r#"{"tool": "sh", "tool": "save"}"#] {
        assert_eq!(Hook::with_input(&machine, input).end().0, 2, "{input}");
    }
    let killed = Hook::start(&machine, sh("make a"));
    question(&mut rig);
    killed.signal_gates_program("-KILL");
    assert_eq!(killed.end().0, 2);
    rig.editor
        .until(|frame| frame["method"] == "$/cancel_request");

    assert!(Hook::start(&machine, sh("ls")).lets_go_on());
    let orphaned = Hook::start(&machine, sh("make b"));
    question(&mut rig);
    rig.child.kill().unwrap();
    assert_eq!(orphaned.end().0, 2);
}

#[test]
fn stop_answers_a_waiting_hook_with_a_no() {
    let (machine, mut rig) = hooked(HOOKED, &[]);
    let hook = Hook::start(&machine, sh("make"));
    question(&mut rig);
    rig.cancel();
    has(hook.end().1, &[r#""verdict":"no""#]);
}
