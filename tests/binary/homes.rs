//! What the gate makes of the files in which an agent keeps its settings, and leaves of them.

use std::path::PathBuf;

use crate::support::*;

fn variable(rig: &Rig, name: &str) -> String {
    let env = text(&rig.folder.join("env"));
    let value = env
        .lines()
        .find_map(|line| line.strip_prefix(&format!("{name}=")));
    value.unwrap().to_owned()
}

#[test]
fn a_moved_home_has_an_edited_copy_among_links_and_the_users_own_stays_whole() {
    let machine = Machine::new();
    let own = "\u{feff}# Mine\r\n[[hooks]]\r\nevent = \"Stop\"\r\ncommand = \"beep\"\r\n";
    let config = machine.put("../home/.kimi-code/config.toml", own);
    machine.put("../home/.kimi-code/mcp.json", "{}");
    let mut rig = machine.in_turn(&[
        "--flavor",
        "kimi",
        "--deny",
        "Read(~/.kimi-code/config.toml)",
    ]);
    let moved = PathBuf::from(variable(&rig, "KIMI_CODE_HOME"));
    has(
        text(&moved.join("config.toml")),
        &["beep", "PreToolUse", "|| exit 2"],
    );
    assert_eq!(text(&moved.join("mcp.json")), "{}");
    std::fs::write(moved.join("credentials/login"), "mine").unwrap();
    // As an agent saves a new file, and replaces an old one.
    std::fs::remove_file(moved.join("mcp.json")).unwrap();
    for name in ["token", "mcp.json"] {
        std::fs::write(moved.join(name), "saved").unwrap();
    }
    let copy = moved.join("config.toml");
    assert_eq!(
        rig.request(read(copy.to_str().unwrap())).fate(),
        Fate::Denied
    );
    rig.leave();
    eventually("the launch's folder goes", || !moved.exists());
    assert_eq!(text(&config), own);
    for name in ["token", "mcp.json"] {
        assert_eq!(text(&config.with_file_name(name)), "saved");
    }
    assert_eq!(text(&config.with_file_name("credentials/login")), "mine");
}

#[test]
fn a_settings_file_that_cannot_be_copied_is_named() {
    let machine = Machine::new();
    machine.put("../home/.kimi-code/config.toml", "hooks = [");
    let ran = machine.run(&["doctor", "--flavor", "kimi", "--", "true"]);
    has(ran.err, &[".kimi-code/config.toml cannot be read"]);
}

#[test]
fn saved_allow_lists_are_emptied_and_count_only_if_adopted() {
    let machine = Machine::new();
    let saved = "user:\n  always_allow: [shell, notes__save]\n  ask_before: [notes__search]\n  never_allow: [write]\n";
    machine.put("../home/.config/goose/permission.yaml", saved);
    let rig = machine.in_turn(&["--flavor", "goose"]);
    let copy = PathBuf::from(variable(&rig, "GOOSE_PATH_ROOT")).join("config/permission.yaml");
    has(
        text(&copy),
        &[r#""always_allow":[]"#, r#""never_allow":["write"]"#],
    );

    let actions = ["Bash(make)", "mcp__notes__save"];
    machine.check(&["--agent", "goose"], "ask", &["make"]);
    for verdict in machine.explain(&["--agent", "goose", "--adopt-rules"], &actions) {
        assert!(verdict.starts_with("allow"), "{verdict}");
    }
    let in_yolo = machine.explain(
        &["--agent", "goose", "--permission-mode", "yolo"],
        &["mcp__notes__search"],
    );
    assert!(in_yolo[0].starts_with("ask"), "{in_yolo:?}");
}

#[test]
fn a_never_that_the_recipe_hides_is_kept_by_the_gate() {
    let machine = Machine::new();
    let tools = "[tools]\nwrite_file.permission = \"never\"\nnotes_wipe.permission = \"never\"\nnotes_save.permission = \"always\"\n\
                 bash = { allowlist = [\"cat\", \"make\"], denylist = [\"ln\"] }\n";
    machine.put("../home/.vibe/config.toml", tools);
    let mut rig = machine.in_turn(&["--flavor", "vibe", "--permission-mode", "yolo"]);
    let overrides: Value = serde_json::from_str(&variable(&rig, "VIBE_TOOLS")).unwrap();
    assert_eq!(
        overrides["notes_save"],
        json!({"permission": "ask", "allowlist": []})
    );
    for (tool, input, fate) in [
        ("write_file", json!({"filePath": "a"}), Fate::Denied),
        ("edit", json!({"filePath": "a"}), Fate::Allowed),
        ("mcp_notes.wipe", json!({}), Fate::Denied),
        ("mcp_notes.save", json!({}), Fate::Allowed),
        ("bash", json!({"command": "ln a b"}), Fate::Denied),
    ] {
        let call =
            json!({"_meta": {"tool_name": tool}, "status": "in_progress", "rawInput": input});
        assert_eq!(rig.request(call).fate(), fate, "{tool}");
    }
    let adopting = ["--agent", "vibe", "--adopt-rules"];
    machine.check(&adopting, "allow", &["make all"]);
    machine.check(&adopting, "ask", &["cat ../outside/secret"]);
}

#[test]
fn a_workspace_with_code_that_the_agent_would_run_needs_trust() {
    let opens = |machine: &Machine, more: &[&str]| {
        let mut rig = machine.start(&[&["--flavor", "copilot"], more].concat());
        rig.initialize(json!({}));
        let opening = rig.opening("s");
        let seen = rig.call("session/new", opening);
        if seen.agent.is_empty() {
            has(seen.refusal(), &["would run", "acp-gate trust"]);
        }
        !seen.agent.is_empty()
    };
    for (file, content, is_harmless) in [
        (".github/hooks/start.json", "{}", false),
        (
            ".claude/settings.json",
            r#"{"\u0068ooks": {"SessionStart": []}}"#,
            false,
        ),
        (".claude/settings.json", "{", false),
        (".claude/settings.json", r#"{"model": "x"}"#, true),
    ] {
        let machine = Machine::new();
        machine.put(file, content);
        assert_eq!(opens(&machine, &[]), is_harmless, "{content}");
        assert!(opens(&machine, &["--trust-project"]));
    }
}
