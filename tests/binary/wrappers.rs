//! A recipe that a wrapper keeps from the agent is noticed.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::*;

const AGENT: &str =
    r#"read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'; read -r _"#;

/// The answer to `initialize`, from an agent that is started behind `wrapper`.
fn greeting(machine: &Machine, flavor: &str, wrapper: &[&str]) -> Value {
    let words = [&["--flavor", flavor, "--"], wrapper, &["sh", "-c", AGENT]].concat();
    let mut command = machine.command(&words);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let output = child.stdout.take().unwrap();
    let mut editor = Peer::new(child.stdin.take().unwrap(), || output);
    editor.send(json!({"id": 1, "method": "initialize", "params": {"protocolVersion": 1}}));
    let answer = editor.until(|frame| frame["id"] == 1);
    drop(editor.take_output());
    exit_status(&mut child);
    answer
}

fn script(machine: &Machine, name: &str, body: &str) -> String {
    let path = machine.put(&format!("../bin/{name}"), format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn an_agent_that_lost_its_variables_is_refused_and_one_that_needs_none_is_not() {
    let machine = Machine::new();
    let [keeping, dropping] = [("keep", r#""$@""#), ("drop", r#"env -i "$@""#)]
        .map(|(name, body)| script(&machine, name, body));
    let mut wrappers = vec![vec!["env", "-i"]];
    if cfg!(target_os = "linux") {
        wrappers.push(vec![&dropping]);
    }
    for (flavor, variable) in [
        ("codex", "CODEX_PATH"),
        ("gemini", "GEMINI_CLI_TRUST_WORKSPACE"),
        ("opencode", "OPENCODE_CONFIG_CONTENT"),
        ("qwen", "QWEN_CODE_SYSTEM_SETTINGS_PATH"),
    ] {
        assert!(
            greeting(&machine, flavor, &[&keeping])["result"].is_object(),
            "{flavor}"
        );
        for wrapper in &wrappers {
            has(
                &greeting(&machine, flavor, wrapper)["error"],
                &["does not pass on", variable],
            );
        }
    }
    assert!(greeting(&machine, "claude", &["env", "-i"])["result"].is_object());
}

#[test]
fn a_container_must_be_given_the_variables_and_the_gates_files() {
    let machine = Machine::new();
    let docker = script(
        &machine,
        "docker",
        r#"while [ "$1" != box ]; do shift; done; shift; "$@""#,
    );
    let state = machine.state();
    let mount = format!("{0}:{0}", state.display());
    let variable = "GEMINI_CLI_TRUST_WORKSPACE";
    let answer = |options: &[&str]| {
        greeting(
            &machine,
            "gemini",
            &[&[&docker, "run"], options, &["box"]].concat(),
        )
    };
    has(
        &answer(&[])["error"],
        &["`docker` does not pass on", variable, "behind the wrapper"],
    );
    has(
        &answer(&["-e", variable])["error"],
        &["hides the gate's files"],
    );
    assert!(answer(&["-e", variable, "-v", &mount])["result"].is_object());
}

#[cfg(target_os = "linux")]
#[test]
fn a_wrapper_that_moves_the_agents_own_rules_is_refused_unless_the_gate_knows() {
    let machine = Machine::new();
    let moving = script(&machine, "work", r#"CLAUDE_CONFIG_DIR=/work exec "$@""#);
    has(
        &greeting(&machine, "claude", &[&moving])["error"],
        &["sets `CLAUDE_CONFIG_DIR`"],
    );
    let machine = machine.with("CLAUDE_CONFIG_DIR", "/work");
    assert!(greeting(&machine, "claude", &[&moving])["result"].is_object());
}

#[test]
fn powershell_is_not_taken_for_bash() {
    let machine = Machine::new();
    let push = "Start-Process git -ArgumentList push";
    let guarded = denying(&["Bash(git push *)"]);
    machine.check(
        &guarded,
        "ask 6",
        &[
            "pwsh -c 'saps $a'",
            "powershell -EncodedCommand AAAA",
            "cat a | pwsh",
            "cmd /c 'git pu^sh'",
        ],
    );
    machine.check(
        &guarded,
        "allow",
        &[
            "pwsh -NoProfile -File build.ps1",
            "pwsh ./build.ps1",
            "cmd /c dir",
        ],
    );
    machine.check(&guarded, "deny", &["pwsh -c 'git push'"]);
    machine.check(&denying(&[]), "allow", &[&format!("pwsh -c '{push}'")]);

    let by_tool = |flags: &[&str], tool: &str, command: &str| {
        machine.add_manifest("robot", "command = ['robot']\ncall.name = ['/title']\n[tools]\n'*' = { is = 'execute', command = '/command' }");
        let mut rig = machine.in_turn(&[&["--flavor", "robot"], flags].concat());
        rig.request(json!({"title": tool, "rawInput": {"command": command}}))
            .fate()
    };
    assert_eq!(by_tool(&[], "Bash", "ls"), Fate::Allowed);
    assert_eq!(
        by_tool(&["--allow", "Bash(ls)"], "PowerShell", "ls"),
        Fate::Asked
    );
    assert_eq!(by_tool(&guarded, "PowerShell", push), Fate::Asked);
    assert_eq!(by_tool(&guarded, "PowerShell", "git push"), Fate::Denied);
}
