//! What must work on each system, through the built binary and with no `sh`.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const GATE: &str = env!("CARGO_BIN_EXE_acp-gate");

/// Its exit status and all that it prints, with `folder` as its workspace and in its `PATH`.
fn gate(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let state = tempfile::tempdir().unwrap();
    let printed = state.path().join("printed");
    let file = fs::File::create(&printed).unwrap();
    let mut child = Command::new(GATE)
        .args(arguments)
        .current_dir(folder)
        .envs(
            ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "HOME", "USERPROFILE"]
                .map(|name| (name, state.path())),
        )
        .env("ACP_GATE_MANAGED_CONFIG", state.path().join("none"))
        .env("PATH", folder)
        .stdin(Stdio::null())
        .stdout(file.try_clone().unwrap())
        .stderr(file)
        .spawn()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = child.kill();
    let status = child.wait().unwrap().code().unwrap_or(-1);
    (status, fs::read_to_string(printed).unwrap())
}

#[track_caller]
fn expect(folder: &Path, decision: &str, arguments: &[&str]) {
    let (status, printed) = gate(
        folder,
        &[&["explain", "--expect", decision], arguments].concat(),
    );
    assert_eq!(status, 0, "{printed}");
}

#[test]
fn path_rules_match_the_systems_own_paths() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let read = format!("Read({})", folder.join("keys").join("a.pem").display());
    expect(folder, "allow", &[&read]);
    for rule in [
        "Read",
        "Read(keys/**)",
        "Read(*.pem)",
        "Read(//**/keys/a.pem)",
    ] {
        expect(folder, "deny", &["--deny", rule, &read]);
    }
    let edit = format!("Edit({})", folder.join(".git").join("config").display());
    expect(folder, "ask", &["--permission-mode", "accept-edits", &edit]);
}

#[test]
fn a_command_is_understood_only_where_it_goes_to_bash() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    expect(folder, "allow", &["--agent", "claude", "ls"]);
    let elsewhere = if cfg!(windows) { "ask" } else { "allow" };
    expect(folder, elsewhere, &["--agent", "codex", "ls"]);
    expect(
        folder,
        "deny",
        &["--agent", "codex", "--deny", "Bash(git push *)", "git push"],
    );
}

#[test]
fn an_agent_is_found_as_npm_installs_it() {
    let folder = tempfile::tempdir().unwrap();
    let (name, script) = match cfg!(windows) {
        true => ("agent.cmd", "@exit /b 7\r\n"),
        false => ("agent", "#!/bin/sh\nexit 7\n"),
    };
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
    options
        .write(true)
        .create_new(true)
        .open(folder.path().join(name))
        .unwrap();
    fs::write(folder.path().join(name), script).unwrap();
    let (status, printed) = gate(folder.path(), &["doctor", "--", "agent"]);
    assert!(
        status == 1 && printed.contains("ended with exit") && printed.contains(": 7"),
        "{printed}"
    );
}

#[test]
fn the_demo_runs() {
    let (status, printed) = gate(tempfile::tempdir().unwrap().path(), &["demo"]);
    assert!(
        status == 0 && printed.contains("acp-gate asks because"),
        "{printed}"
    );
}
