//! The everyday commands.

use std::process::Stdio;

use crate::support::*;

#[test]
fn the_demo_shows_the_silent_denial_and_then_the_question() {
    let machine = Machine::new();
    let ran = machine.run(&["demo"]);
    let (without, with) = ran.out.split_once("With the gate").unwrap();
    has(without, &["ran      echo hello", "not run  rm -rf old"]);
    has(
        with,
        &["classifier held", "[1] Allow once", "ran      rm -rf old"],
    );
    assert_eq!(
        (
            ran.status,
            ran.out.contains('\x1b'),
            machine.state().exists()
        ),
        (0, false, false)
    );

    let mut terminal = Terminal::start(machine.command(&["demo"]));
    terminal.until("[2] Reject");
    terminal.type_in("2\n");
    has(
        terminal
            .until("your answer decided")
            .split_once("With the gate")
            .unwrap()
            .1,
        &["not run  rm -rf old"],
    );
}

#[test]
fn colour_is_for_a_terminal_that_has_not_refused_it() {
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let machine = Machine::new()
            .with("TERM", "xterm")
            .with("NO_COLOR", no_color);
        assert_eq!(
            Terminal::start(machine.command(&["explain", "Agent"]))
                .until("row 9")
                .contains('\x1b'),
            is_coloured
        );
    }
}

#[test]
fn a_closed_pipe_is_no_panic() {
    for arguments in [
        &["replay"][..],
        &["completions", "zsh"],
        &["doctor"],
        &["explain", "Agent"],
        &["--help"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            exit_status(
                &mut Machine::new()
                    .command(arguments)
                    .stdout(writer)
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap()
            ),
            0,
            "{arguments:?}"
        );
    }
    has(
        Machine::new().run(&["completions", "fish"]).out,
        &["permission-mode"],
    );
}

#[test]
fn doctor_reports_and_exits_2_where_the_gate_would_not_start() {
    let machine = Machine::new();
    machine.put(".acp-gate.toml", "ceiling = 'default'");
    let ran = machine.run(&["doctor"]);
    assert_eq!(ran.status, 0);
    has(
        ran.out,
        &[
            "admitted: plan, default\n",
            ".acp-gate.toml:1",
            "needs a checker",
            "not trusted",
            "qwen: not found",
        ],
    );
    let refused = machine.run(&["doctor", "--json", "--permission-mode", "auto"]);
    assert_eq!(
        (refused.status, &lines(&refused.out)[0]["ok"]),
        (2, &json!(false))
    );
    let recording = transcript("grok/grok_subagent");
    has(
        machine
            .run(&["doctor", "--flavor", "grok", "--", GATE, "play", &recording])
            .out,
        &["version 1.0.41, tested", "recipe passed"],
    );
    let other = machine.run(&["doctor", "--", GATE, "play", &transcript("qwen/qwen_plan")]);
    assert_eq!(other.status, 2);
    has(other.err, &["--flavor qwen"]);
}

#[test]
fn setup_prints_a_snippet_with_absolute_paths_for_each_editor() {
    let machine = Machine::new();
    machine.put("../home/.claude/settings.json", "{}");
    for editor in [
        "zed",
        "jetbrains",
        "codecompanion",
        "avante",
        "agent-shell",
        "acpx",
        "t3",
        "toad",
    ] {
        let ran = machine.run(&["setup", editor, "--agent", "claude"]);
        has(ran.out, &[GATE, "--agent", "/usr/bin"]);
        has(
            ran.err,
            &["Mind:", "agent:claude", "rules --import", "npm install"],
        );
    }
    let zed: Value =
        serde_json::from_str(&machine.run(&["setup", "zed", "--agent", "grok"]).out).unwrap();
    assert_eq!(
        zed["agent_servers"]["grok-gated"]["args"]
            .as_array()
            .unwrap()[..3],
        ["--agent", "grok", "--adopt-rules"]
    );
}

#[test]
fn rules_lists_removes_and_imports() {
    let machine = Machine::new();
    machine.configure("# mine\n[permissions]\ndeny = ['Bash(sudo *)']\n");
    let settings = json!({
        "permissions": {
            "allow": ["Bash(npm test:*)", "Bsh(ls)"],
            "deny": ["Bash(sudo *)", "Bash(curl * | sh)"],
            "ask": ["Write(*.lock)"],
        },
    });
    machine.put("../home/.claude/settings.json", settings.to_string());
    has(
        machine.run(&["rules", "--import"]).out,
        &["Bsh(ls)", "Added 3"],
    );
    has(machine.run(&["rules", "--import"]).out, &["Added 0"]);
    has(
        text(&machine.home.join(".config/acp-gate/config.toml")),
        &["# mine"],
    );
    assert_eq!(
        machine.explain(&[], &["Bash(npm test x)", "Edit(a.lock)"]),
        ["allow 8", "ask 4"]
    );

    let mut rig = machine.in_turn(&[]);
    let asked = rig.request(run("make all"));
    rig.choose(&asked, "allow_always");
    let listed = || lines(&machine.run(&["rules", "--json"]).out);
    has(
        json!(listed()),
        &["Bash(make all ...)", "always", "config.toml:3"],
    );
    has(
        machine
            .run(&["rules", "--remove", "Bash(ln)", "--deny", "Bash(ln)"])
            .err,
        &["remove it there"],
    );
    assert_eq!(
        (
            machine
                .run(&["rules", "--remove", "Bash(make all ...)"])
                .status,
            listed().len()
        ),
        (0, 4)
    );
}

#[test]
fn a_misplaced_word_gets_a_way_out() {
    for (arguments, words) in [
        (&["doctr"][..], "did you mean `doctor`"),
        (&["grok", "agent"], "after `--`"),
        (&["--yolo", "explain", "Agent"], "put `explain` first"),
    ] {
        has(Machine::new().run(arguments).err, &[words]);
    }
}
