//! Standard streams of every kind, login, and ends that leave nothing running.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use crate::support::*;

const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
const GREETER: &str =
    r#"read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'; cat >/dev/null"#;

fn spawn(machine: &Machine, script: &str) -> (Child, Peer) {
    let mut child = machine
        .command(&["--", "sh", "-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    (child, Peer::new(input, || output))
}

fn is_running(pid: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", pid])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}

#[test]
fn standard_streams_may_be_sockets_files_or_a_terminal() {
    let machine = Machine::new();
    let (ours, theirs) = UnixStream::pair().unwrap();
    let end = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut child = machine
        .command(&["--", "sh", "-c", GREETER])
        .stdin(end())
        .stdout(end())
        .spawn()
        .unwrap();
    let reading = ours.try_clone().unwrap();
    let mut editor = Peer::new(ours.try_clone().unwrap(), || reading);
    editor.raw(INITIALIZE);
    has(editor.line().unwrap(), &["session_permission_modes"]);
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(exit_status(&mut child), 0);
    assert!(
        !rustix::fs::fcntl_getfl(&theirs)
            .unwrap()
            .contains(rustix::fs::OFlags::NONBLOCK)
    );

    let (input, output) = (
        std::fs::File::open(machine.put("in", INITIALIZE)).unwrap(),
        machine.put("out", ""),
    );
    let mut child = machine
        .command(&["--", "sh", "-c", GREETER])
        .stdin(input)
        .stdout(std::fs::File::create(&output).unwrap())
        .spawn()
        .unwrap();
    assert_eq!(exit_status(&mut child), 0);
    has(text(&output), &["session_permission_modes"]);

    let mut terminal = Terminal::start(machine.command(&["--", "sh", "-c", GREETER]));
    terminal.type_in(&format!("{INITIALIZE}\n"));
    terminal.until("session_permission_modes");
    terminal.type_in("\x04");
    assert_eq!(exit_status(&mut terminal.child), 0);
}

#[test]
fn terminal_login_reaches_the_agent_with_its_arguments_and_the_terminal() {
    let machine = Machine::new();
    let methods = json!({
        "authMethods": [
            {"id": "t", "name": "T", "type": "terminal", "args": ["--login"]},
            {"id": "k", "name": "K"},
        ],
    });
    let listed = machine.start(&[]).initialize(methods).reply()["result"]["authMethods"].clone();
    assert_eq!(
        [&listed[0]["env"], &listed[1]["env"]],
        [&json!({"ACP_GATE_LOGIN": "1"}), &Value::Null]
    );
    let script = "test -t 0 && echo \"login $*${ACP_GATE_LOGIN}.\"; exit 7";
    machine.configure(format!(
        "[agents.mine]\ncommand = ['sh', '-c', '{script}', 'sh']"
    ));
    let machine = machine.with("ACP_GATE_LOGIN", "1");
    for configured in [
        &["--agent", "mine"][..],
        &["--ceiling", "plan", "--", "sh", "-c", script, "sh"],
    ] {
        let mut terminal =
            Terminal::start(machine.command(&[configured, &["--login", "now"]].concat()));
        terminal.until("login --login now.");
        assert_eq!(exit_status(&mut terminal.child), 7);
    }
}

#[test]
fn a_dead_agent_fails_open_requests_with_the_cause_even_if_a_grandchild_holds_the_pipe() {
    for script in [
        "sleep 1000 & read -r _; echo out of luck >&2; exit 9",
        "echo out of luck >&2; exit 9",
    ] {
        let machine = Machine::new();
        let (mut child, mut editor) = spawn(&machine, script);
        editor.raw(INITIALIZE);
        has(
            editor.line().unwrap(),
            &["\"id\":1", "exit status: 9", "out of luck"],
        );
        assert_eq!(exit_status(&mut child), 1);
    }
}

#[test]
fn an_endless_line_ends_the_gate_with_a_named_error() {
    let machine = Machine::new();
    let (mut child, mut editor) = spawn(&machine, "read -r _; cat /dev/zero");
    editor.raw(INITIALIZE);
    has(editor.line().unwrap(), &["longer than 128 MiB"]);
    assert_eq!(exit_status(&mut child), 1);
}

#[test]
fn an_unread_stderr_blocks_nothing() {
    let machine = Machine::new();
    let (mut child, mut editor) = spawn(
        &machine,
        &format!("head -c 3000000 /dev/zero >&2; {GREETER}"),
    );
    editor.raw(INITIALIZE);
    has(editor.line().unwrap(), &["protocolVersion"]);
    drop(editor.take_output());
    assert_eq!(exit_status(&mut child), 0);
}

#[test]
fn tracing_to_an_unread_stderr_blocks_nothing() {
    let machine = Machine::new().with("RUST_LOG", "debug");
    let (mut child, mut editor) = spawn(&machine, GREETER);
    // Each of these is traced, and together they are more than a pipe holds.
    for _ in 0..2000 {
        editor.raw(r#"{"jsonrpc":"2.0","id":7,"result":{}}"#);
    }
    editor.raw(INITIALIZE);
    has(editor.line().unwrap(), &["protocolVersion"]);
    drop(editor.take_output());
    assert_eq!(exit_status(&mut child), 0);
    let mut traced = String::new();
    child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut traced)
        .unwrap();
    has(
        traced,
        &["started the agent", "process:", "dropped an answer"],
    );
}

#[test]
fn however_the_gate_ends_the_agent_and_its_children_go_too() {
    let escapee = if cfg!(target_os = "linux") {
        "(env -i setsid sleep 1000 & echo $! >>pids); env -i setsid sleep 1000 & echo $! >>pids;"
    } else {
        ""
    };
    let script = format!(
        "trap '' TERM HUP INT; sleep 1000 & echo $$ $! >>pids; {escapee} echo \
         '{{\"jsonrpc\":\"2.0\",\"method\":\"_up\"}}'; while :; do sleep 1; done"
    );
    std::thread::scope(|scope| {
        for signal in ["", "TERM", "HUP", "INT", "KILL"] {
            let script = &script;
            scope.spawn(move || {
                let machine = Machine::new();
                let (mut child, mut editor) = spawn(&machine, script);
                editor.line();
                let pids = text(&machine.workspace.join("pids"));
                assert!(pids.split_whitespace().all(is_running));
                match signal {
                    "" => drop(editor.take_output()),
                    _ => assert!(
                        Command::new("kill")
                            .args(["-s", signal, &child.id().to_string()])
                            .status()
                            .unwrap()
                            .success()
                    ),
                }
                assert_eq!(
                    exit_status(&mut child),
                    if signal == "KILL" { -1 } else { 0 }
                );
                eventually("all are gone", || !pids.split_whitespace().any(is_running));
            });
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn what_the_agent_opens_to_log_in_is_spared_and_nothing_else() {
    let script = r#"
        daemon() { (env -i setsid sleep 1000 >/dev/null 2>&1 & echo $! >>$1); }
        answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":{}}"; }
        read -r _; daemon ended; answer 1
        read -r _; daemon spared; sleep 1000 & echo $! >>spared
        sleep 60 | sh -c 'echo $$ >>ended; exec cat' &
        until [ $(wc -l <ended) = 2 ]; do sleep 0.01; done; answer 2
        read -r _; daemon ended; answer 3
        cat >/dev/null"#;
    for is_killed in [false, true] {
        let machine = Machine::new();
        let (mut child, mut editor) = spawn(&machine, script);
        for (id, method) in [(1, "_before"), (2, "authenticate"), (3, "_after")] {
            editor.send(json!({"id": id, "method": method, "params": {}}));
            editor.line();
        }
        match is_killed {
            true => child.kill().unwrap(),
            false => drop(editor.take_output()),
        }
        exit_status(&mut child);
        let [ended, spared] = ["ended", "spared"].map(|file| text(&machine.workspace.join(file)));
        eventually("the rest is gone", || !ended.lines().any(is_running));
        assert_eq!(spared.lines().filter(|pid| is_running(pid)).count(), 2);
        machine.bash("kill $(cat spared)");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_login_beside_a_turn_spares_nothing() {
    let script = r#"
        answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":{\"sessionId\":\"s\"}}"; }
        read -r _; answer 1
        read -r _; read -r _; (env -i setsid sleep 60 >/dev/null 2>&1 & echo $! >started); answer 3
        cat >/dev/null"#;
    let machine = Machine::new();
    let (mut child, mut editor) = spawn(&machine, script);
    let opening = json!({"cwd": machine.workspace, "mcpServers": []});
    editor.send(json!({"id": 1, "method": "session/new", "params": opening}));
    editor.until(|frame| frame["id"] == 1);
    let prompt = json!({"sessionId": "s", "prompt": [{"type": "text", "text": "go"}]});
    editor.send(json!({"id": 2, "method": "session/prompt", "params": prompt}));
    editor.send(json!({"id": 3, "method": "authenticate", "params": {}}));
    editor.until(|frame| frame["id"] == 3);
    let started = text(&machine.workspace.join("started"));
    assert!(is_running(started.trim()));
    drop(editor.take_output());
    exit_status(&mut child);
    eventually("it is gone", || !is_running(started.trim()));
}

#[test]
fn turns_are_cancelled_before_the_agents_input_ends_and_a_killed_gate_never_ends_it() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.request(run("make"));
    assert_eq!(rig.leave(), 0);
    assert_eq!(
        Seen {
            agent: rig.agent.rest(),
            editor: Vec::new()
        }
        .heard(),
        ["session/cancel", "cancelled"]
    );

    let (mut child, mut editor) = spawn(&machine, &format!("echo $$ >pid; {GREETER}; echo >ran"));
    editor.raw(INITIALIZE);
    editor.line();
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually("the agent is gone", || {
        !is_running(text(&machine.workspace.join("pid")).trim())
    });
    assert!(!machine.workspace.join("ran").exists());
}

#[test]
fn the_editor_is_seen_to_leave_even_while_the_agent_reads_nothing() {
    let machine = Machine::new();
    let (mut child, mut editor) = spawn(&machine, "sleep 1000");
    editor.raw(
        &json!({"jsonrpc": "2.0", "method": "_big", "params": "x".repeat(8 << 20)}).to_string(),
    );
    drop(editor.take_output());
    assert_eq!(exit_status(&mut child), 0);
    let mut errors = String::new();
    child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut errors)
        .unwrap();
    assert_eq!(errors, "");
}
