//! The three tiers of config, and trust.

use crate::support::*;

#[test]
fn an_error_names_the_file_the_line_and_the_nearest_spelling() {
    for (toml, words) in [
        (
            "\npermision_mode = 'plan'",
            "config.toml:2: unknown key `permision_mode`; did you mean `permission_mode`",
        ),
        (
            "ceiling = 'atuo'",
            "config.toml:1: unknown mode `atuo`; did you mean `auto`",
        ),
        (
            "[permissions]\ndeny = [\n'Raed(x)']",
            "config.toml:3: bad rule `Raed(x)`: unknown tool `Raed`; did you mean `Read`",
        ),
        (
            "[permissions]\nallow = ['git push']",
            "did you mean `Bash(git push)`",
        ),
        (
            "[permissions]\nask = ['WebFetch(https://a.test/x)']",
            "WebFetch(domain:a.test)",
        ),
        (
            "[checker]\nuse = 'opnai:x'",
            "config.toml:2: unknown checker `opnai:x`; did you mean `openai:MODEL`",
        ),
        (
            "[permissions]\ndeny = ['Read(.env), Edit(.env)']",
            "one rule for each",
        ),
        (
            "[permissions]\ndeny = ['Bash(\"git push *\")']",
            "leave out the quotes",
        ),
        (
            "[permissions]\ndeny = ['Read($HOME/.ssh)']",
            "start from `~/`",
        ),
        (
            "[permissions]\ndeny = ['Bash(git\u{a0}push)']",
            "not a plain one",
        ),
        ("[permissions]\ndeny = 'Bash'", "expected a list"),
        ("deny = []", "put it under `[permissions]`"),
        ("mode = 'plan'", "did you mean `permission_mode`"),
        ("ceiling = 'none'", "unknown mode `none` (the modes are"),
        (
            "[agents.claud]\nceiling = 'plan'",
            "needs a `command`; did you mean `claude`",
        ),
        (
            "trusted_workspaces = ['src']",
            "config.toml:1: `src` must be an absolute path",
        ),
        (&"#".repeat((1 << 20) + 1), "larger than the limit of 1 MiB"),
    ] {
        let machine = Machine::new();
        machine.configure(toml);
        let ran = machine.run(&["explain", "Bash(ls)"]);
        assert_eq!((ran.status, ran.out.as_str()), (2, ""));
        has(ran.err, &[words]);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text =
        "\u{feff}permission_mode = 'Accept_Edits'\r\n\r\n[permissions]\r\ndeny = ['bash(é *)']";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in [
        text.as_bytes().to_vec(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let machine = Machine::new();
        machine.configure(bytes);
        assert_eq!(
            machine.explain(&[], &["Bash(é x)", "Edit(a)"]),
            ["deny 1", "allow 10"]
        );
    }
}

#[test]
fn flags_beat_the_environment_which_beats_the_file_and_rules_add_up() {
    let machine = Machine::new();
    machine.configure("permission_mode = 'plan'\n[permissions]\ndeny = ['Bash(id)']");
    assert_eq!(machine.explain(&[], &["Edit(a)"]), ["deny 3"]);
    let machine = machine.with("ACP_GATE_PERMISSION_MODE", "default");
    assert_eq!(machine.explain(&[], &["Edit(a)"]), ["ask 10"]);
    assert_eq!(
        machine.explain(
            &["--yolo", "--deny", "Bash(ls)"],
            &["Edit(a)", "Bash(id)", "Bash(ls)"]
        ),
        ["allow 10", "deny 1", "deny 1"]
    );
}

#[test]
fn nothing_lifts_the_managed_ceiling_or_drops_its_rules_or_checker() {
    let machine = Machine::new();
    machine.put("../managed.toml", "ceiling = 'auto'\n[permissions]\ndeny = ['Bash(id)']\n[checker]\nuse = 'openai:m'\nurl = 'http://localhost:1'");
    machine.configure(
        "ceiling = 'yolo'\n[permissions]\nallow = ['Bash']\n[checker]\nuse = 'off'\nadvisory = \
         true",
    );
    has(
        machine.run(&["explain", "--yolo", "Bash(ls)"]).err,
        &["the ceiling is auto", "managed.toml:1"],
    );
    assert_eq!(
        machine.explain(
            &["--permission-mode", "auto", "--checker", "off"],
            &["Bash(id)", "WebSearch"]
        ),
        ["deny 1", "checker 11"]
    );
}

#[test]
fn an_agents_ceiling_lowers_even_a_given_mode() {
    let machine = Machine::new();
    machine.configure("[agents.reviewer]\ncommand = ['cat']\nceiling = 'plan'");
    assert_eq!(
        machine.explain(&["--agent", "reviewer", "--yolo"], &["Edit(a)"]),
        ["deny 3"]
    );
    has(
        machine
            .run(&["explain", "--agent", "reveiwer", "Agent"])
            .err,
        &["did you mean `reviewer`"],
    );
}

#[test]
fn an_untrusted_project_can_only_tighten_and_no_mode_implies_trust() {
    let machine = Machine::new();
    machine.put(
        ".acp-gate.toml",
        "ceiling = 'default'\n[permissions]\nallow = ['Bash(make)']\nask = ['Bash(pwd)']",
    );
    let actions = ["Bash(make)", "Bash(pwd)", "Read(notes.txt)"];
    let (untrusted, trusted) = (
        ["ask 11", "ask 4", "allow 9"],
        ["allow 8", "ask 4", "allow 9"],
    );
    assert_eq!(machine.explain(&["--yolo"], &actions), untrusted);
    assert_eq!(machine.explain(&["--trust-project"], &actions), trusted);
    machine.run(&["trust", ".."]);
    assert_eq!(machine.explain(&[], &actions), trusted);
    has(machine.run(&["trust", "--remove"]).err, &["still trusted"]);
    has(
        machine.run(&["trust", "--remove", ".."]).out,
        &["Start a new session"],
    );
    assert_eq!(machine.explain(&[], &actions), untrusted);
    machine.configure(format!("trusted_workspaces = [{:?}]", machine.workspace));
    let mut rig = machine.start(&["--yolo"]);
    rig.cwd = machine.path("src");
    let opened = rig.open("s");
    assert_eq!(opened.picker(), "default: plan default");
    assert_eq!(
        opened.reply()["result"]["_meta"]["acp-gate"],
        json!({"project_trusted": true, "subagent_ask_reviewer": "off"})
    );
}

#[test]
fn a_project_file_that_tries_to_raise_refuses_the_session() {
    for toml in [
        "permission_mode = 'yolo'",
        "trusted_workspaces = ['/']",
        "[checker]\nuse = 'off'",
        "additional_directories = ['/']",
        "[",
    ] {
        let machine = Machine::new();
        machine.put(".acp-gate.toml", toml);
        let mut rig = machine.start(&["--trust-project"]);
        has(
            rig.call("session/new", rig.opening("s")).refusal(),
            &[".acp-gate.toml:1"],
        );
    }
}

#[test]
fn files_are_read_again_at_each_prompt() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "accept-edits"]);
    assert_eq!(rig.request(run("ls")).fate(), Fate::Allowed);
    machine.configure("[permissions]\ndeny = ['Bash(ls)']");
    rig.prompt("go");
    assert_eq!(rig.request(run("ls")).fate(), Fate::Denied);
    machine.configure("[permissions");
    has(rig.prompt("go").refusal(), &["config.toml:1"]);
    machine.configure("");
    machine.put(".acp-gate.toml", "ceiling = 'plan'");
    has(
        rig.prompt("go").refusal(),
        &["accept-edits is not available"],
    );
}

#[test]
fn additional_directories_are_part_of_the_workspace() {
    let machine = Machine::new();
    machine.configure("additional_directories = ['~/scratch']");
    let mut rig = machine.start(&["--permission-mode", "accept-edits"]);
    let mut opening = rig.opening("s");
    opening["additionalDirectories"] = json!([machine.path("../outside")]);
    rig.exchange("session/new", opening, json!({"sessionId": "s"}));
    assert_eq!(
        ["~/scratch/a", "../outside/a", "~/a"].map(|path| rig.request(edit(path)).fate()),
        [Fate::Allowed, Fate::Allowed, Fate::Asked]
    );
}
