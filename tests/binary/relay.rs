//! Codex's relay and shell hook. The test plays the adapter and the app server, and runs real bash.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::*;

/// Codex's other two commands, as far as the relay needs them.
const CODEX: &str = r#"#!/bin/sh
case $1 in
execpolicy) shift 3; ! grep -q BROKEN "$1" ;;
sandbox) while [ "$1" != -- ]; do shift; done; shift; CONFINED=yes exec "$@" ;;
*) folder=$(cat "$0.pipes"); (cat "$folder/from"; kill $$) & exec cat >"$folder/to" ;;
esac"#;

struct Codex {
    adapter: Peer,
    server: Peer,
    child: Child,
    folder: PathBuf,
    /// What the server was asked to open.
    thread: Value,
}

impl Codex {
    fn start(machine: &Machine) -> Self {
        let program = machine.put("../bin/fake", CODEX);
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        let pipes = machine.stand_in().1;
        machine.put("../bin/fake.pipes", pipes.to_str().unwrap());
        let folder = machine.root.join("launch");
        machine.put("../launch/confinements.ndjson", "");
        let relay = json!({"argv": [program], "unset": "X", "trusted": false, "folder": folder});
        let mut command = machine.command(&[]);
        command.env("ACP_GATE_RELAY", relay.to_string());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = child.stdout.take().unwrap();
        Self {
            adapter: Peer::new(child.stdin.take().unwrap(), || output),
            server: Peer::at(&pipes),
            child,
            folder,
            thread: Value::Null,
        }
    }

    fn ask_to_open(&mut self, machine: &Machine, config: Value) {
        let params = json!({"cwd": machine.workspace});
        self.adapter
            .send(json!({"id": 1, "method": "thread/start", "params": params}));
        let file = machine.home.join(".codex/config.toml");
        let layers =
            json!({"layers": [{"name": {"type": "user", "file": file}, "config": config}]});
        for result in [layers, json!({"requirements": null})] {
            let request = self.server.until(|_| true);
            self.server.answer(&request, result);
        }
    }

    fn open(machine: &Machine, config: Value) -> Self {
        let mut codex = Self::start(machine);
        codex.ask_to_open(machine, config);
        let request = codex.server.until(|_| true);
        codex.thread = request["params"].clone();
        let thread = json!({"thread": {"id": "t", "cwd": codex.thread["cwd"]}});
        codex.server.answer(&request, thread);
        let opened = codex.adapter.until(|_| true);
        assert_eq!(opened["result"]["thread"]["cwd"], json!(machine.workspace));
        codex
    }

    /// What Codex is told when the gate has allowed `call` within `boundary`.
    fn approve(&mut self, machine: &Machine, call: &str, shell: &str, boundary: &str) -> Value {
        let params = json!({"threadId": "t", "itemId": call, "command": format!("{shell} -c x")});
        let method = "item/commandExecution/requestApproval";
        self.server
            .send(json!({"id": call, "method": method, "params": params}));
        let request = self.adapter.until(|_| true);
        let entry = json!({"call": call, "boundary": boundary, "takes_input": true, "roots": [machine.workspace]});
        let journal = self.folder.join("confinements.ndjson");
        writeln!(
            std::fs::File::options().append(true).open(journal).unwrap(),
            "{entry}"
        )
        .unwrap();
        self.adapter.answer(&request, json!({"decision": "accept"}));
        self.server.until(|frame| frame["id"] == call)["result"]["decision"].take()
    }

    /// Runs `line` as Codex would, and returns all that it printed.
    fn run(&self, machine: &Machine, call: &str, line: &str) -> String {
        let set = self.thread["config"]["shell_environment_policy"]["set"]
            .as_object()
            .unwrap();
        let ran = Command::new("/bin/bash")
            .args(["-c", line])
            .current_dir(machine.path("src"))
            .env_clear()
            .envs(
                set.iter()
                    .map(|(name, value)| (name, value.as_str().unwrap())),
            )
            .envs([
                ("CODEX_TOOL_CALL_ID", call),
                ("HOME", machine.home.to_str().unwrap()),
            ])
            .output()
            .unwrap();
        String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap()
    }
}

impl Drop for Codex {
    fn drop(&mut self) {
        drop(self.adapter.take_output());
        exit_status(&mut self.child);
    }
}

fn machine() -> Machine {
    let machine = Machine::new();
    machine.put("../home/.profile", "echo Welcome; export MINE=profile\n");
    machine.put("../home/.bashrc", "nest() { bash -c 'echo nested'; }\n");
    machine
}

#[test]
fn a_command_runs_once_and_within_the_boundary_of_its_own_call() {
    let machine = machine();
    let mut codex = Codex::open(&machine, json!({}));
    let line = r#"echo "ran $MINE ${CONFINED:-free} in ${PWD##*/}"; nest; false"#;
    assert_eq!(codex.approve(&machine, "a", "/bin/bash", "none"), "accept");
    assert_eq!(
        codex.approve(&machine, "../b", "/bin/bash", "workspace"),
        "accept"
    );

    let confined = codex.run(&machine, "../b", line);
    has(
        confined,
        &["ran profile yes in src\nnested\n", "require_escalated"],
    );
    let free = codex.run(&machine, "a", line);
    has(&free, &["ran profile free in src\nnested\n"]);
    assert!(!free.contains("require_escalated") && !free.contains("Welcome"));
    for call in ["a", "../b", "never asked", ""] {
        let output = codex.run(&machine, call, line);
        assert!(
            output.contains("not cleared") && !output.contains("ran "),
            "{output}"
        );
    }
}

#[test]
fn a_command_that_would_miss_the_hook_is_declined_unless_it_may_leave() {
    let machine = machine();
    let mut codex = Codex::open(&machine, json!({}));
    let planted = machine.path("bash");
    for (call, shell, boundary, expected) in [
        ("1", "/bin/sh", "workspace", "decline"),
        ("2", "/bin/sh", "none", "accept"),
        ("3", &planted, "none", "decline"),
        ("4", "/bin/bash", "read-only", "accept"),
    ] {
        assert_eq!(
            codex.approve(&machine, call, shell, boundary),
            expected,
            "{shell}"
        );
    }
    std::fs::remove_file(codex.folder.join("shell/bash")).unwrap();
    assert_eq!(
        codex.approve(&machine, "5", "/bin/bash", "workspace"),
        "decline"
    );
}

#[test]
fn a_thread_opens_where_the_users_allow_rules_are_prompts_and_then_moves_to_its_workspace() {
    let machine = machine();
    machine.put(
        "../home/.codex/rules/default.rules",
        r#"prefix_rule(pattern=["make"])"#,
    );
    let server = json!({"command": "x", "tools": {"save": {"approval_mode": "approve"}}});
    let mut codex = Codex::open(&machine, json!({"mcp_servers": {"notes": server}}));
    let stand_in = PathBuf::from(codex.thread["cwd"].as_str().unwrap());
    let copy = text(&stand_in.parent().unwrap().join(".codex/rules/0.rules"));
    has(
        copy,
        &[
            "\"prompt\" if decision == \"allow\"",
            r#"gate_rule(pattern=["make"])"#,
        ],
    );
    let notes = &codex.thread["config"]["mcp_servers"]["notes"];
    assert_eq!(notes["tools"]["save"]["approval_mode"], "prompt");
    has(&notes["cwd"], &[machine.workspace.to_str().unwrap()]);

    codex
        .adapter
        .send(json!({"id": 2, "method": "turn/start", "params": {"threadId": "t"}}));
    let update = codex.server.until(|_| true);
    assert_eq!(
        update["params"],
        json!({"threadId": "t", "cwd": machine.workspace})
    );
    codex.server.answer(&update, json!({}));
    has(
        codex.server.until(|_| true),
        &["externalSandbox", "untrusted"],
    );
}

#[test]
fn a_rules_file_that_codex_cannot_read_refuses_the_thread() {
    let machine = machine();
    machine.put("../home/.codex/rules/team.rules", "BROKEN");
    let mut codex = Codex::start(&machine);
    codex.ask_to_open(&machine, json!({}));
    has(
        &codex.adapter.until(|_| true)["error"],
        &["team.rules", "execpolicy check"],
    );
}

#[test]
fn a_review_starts_though_codex_never_confirms_its_sandbox() {
    let machine = machine();
    let mut codex = Codex::start(&machine);
    let review = json!({"id": 1, "method": "review/start", "params": {"threadId": "t"}});
    codex.adapter.send(review.clone());
    has(codex.server.until(|_| true), &["readOnly"]);
    assert_eq!(codex.server.until(|_| true)["method"], review["method"]);
}

#[test]
fn the_relay_ends_with_codex_though_a_grandchild_holds_its_output() {
    let machine = machine();
    let argv = ["sh", "-c", "exec 3<&0; cat <&3 & echo last; exit 3"];
    let relay = json!({"argv": argv, "unset": "X", "trusted": false, "folder": machine.root});
    let mut command = machine.command(&[]);
    command.env("ACP_GATE_RELAY", relay.to_string());
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    assert_eq!(exit_status(&mut child), 3);
    let output = std::io::read_to_string(child.stdout.take().unwrap());
    assert_eq!(output.unwrap(), "last\n");
}

/// The boundary that the gate gives the relay for `command`, or `asked`.
fn boundary(machine: &Machine, flags: &[&str], command: &str, offered: &[&str]) -> String {
    let mut rig = machine.in_turn(&[&["--flavor", "codex"], flags].concat());
    let seen = rig.request_in(
        "s",
        run(command),
        &[&["allow_once:allow_once"], offered].concat(),
    );
    let start = if seen.agent.is_empty() {
        rig.choose(&seen, "allow_once");
        "asked, "
    } else {
        ""
    };
    let env = text(&rig.folder.join("env"));
    let relay = env
        .lines()
        .find_map(|line| line.strip_prefix("ACP_GATE_RELAY="))
        .unwrap();
    let folder = PathBuf::from(lines(relay)[0]["folder"].as_str().unwrap());
    let entries = lines(&text(&folder.join("confinements.ndjson")));
    format!("{start}{}", entries[0]["boundary"].as_str().unwrap())
}

#[test]
fn what_a_person_approves_or_is_known_to_need_more_leaves_the_sandbox() {
    let machine = machine();
    machine.configure(
        "[permissions]\nallow = ['Bash(make *)', 'Bash(git *)', 'Bash(npm *)', 'Bash(./git *)', 'Edit(~/out/**)']",
    );
    machine.put(
        "../home/.codex/rules/default.rules",
        r#"prefix_rule(pattern=["deploy"])"#,
    );
    for (command, expected) in [
        ("ls", "read-only"),
        ("git status", "read-only"),
        ("make", "workspace"),
        ("npm test", "workspace"),
        ("./git add a", "workspace"),
        ("git -C src add a", "none"),
        ("npm install", "none"),
        ("npm run dev", "none"),
        ("touch ~/out/a", "none"),
        ("deploy", "none"),
        ("cmake .", "asked, none"),
    ] {
        assert_eq!(
            boundary(&machine, &["--adopt-rules"], command, &[]),
            expected,
            "{command}"
        );
    }
    assert_eq!(boundary(&machine, &denying(&[]), "cmake .", &[]), "none");
    let escalated = ["allow_for_session:allow_always"];
    assert_eq!(boundary(&machine, &[], "make", &escalated), "asked, none");
    assert_eq!(boundary(&machine, &[], "ls", &escalated), "read-only");
}
