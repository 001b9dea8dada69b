//! How each agent is found and started. What each does after that is in the recordings, which
//! `replay` runs.

use crate::support::*;

fn launched(machine: &Machine, flags: &[&str]) -> (String, String, Rig) {
    let mut rig = machine.start(flags);
    rig.settle();
    (
        text(&rig.folder.join("argv")).replace('\n', " "),
        text(&rig.folder.join("env")),
        rig,
    )
}

#[test]
fn an_agent_is_found_behind_its_launcher_and_a_missing_one_says_how_to_install_it() {
    for (command, package) in [
        ("/opt/none/grok agent stdio", "@xai-official/grok@"),
        (
            "npx -y @agentclientprotocol/claude-agent-acp@latest",
            "claude-agent-acp@",
        ),
        (
            "/none/node /x/node_modules/@agentclientprotocol/codex-acp/dist/index.js",
            "codex-acp@",
        ),
        ("/none/env A=1 gemini --acp", "gemini-cli@"),
        ("bunx opencode-ai acp", "opencode-ai@"),
        ("qwen --acp", "qwen-code@"),
        ("my-agent --model grok", "check the command"),
    ] {
        let arguments: Vec<&str> = ["--"].into_iter().chain(command.split(' ')).collect();
        let ran = Machine::new().with("PATH", "/none").feed(
            &arguments,
            "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\"}\n",
        );
        assert_eq!(ran.status, 1);
        has(ran.out, &["cannot start the agent", package]);
    }
}

#[test]
fn an_agent_that_names_itself_as_another_is_refused_unless_generic_was_asked_for() {
    let (machine, claim) = (
        Machine::new(),
        json!({"protocolVersion": 1, "agentInfo": {"name": "qwen-code", "version": "9"}}),
    );
    let mut rig = machine.start(&[]);
    let asked = rig.call("initialize", json!({"protocolVersion": 1}));
    rig.agent.answer(&asked.agent[0], claim.clone());
    has(rig.editor.line().unwrap(), &["--flavor qwen"]);
    assert_eq!(exit_status(&mut rig.child), 2);
    assert!(
        machine
            .start(&["--flavor", "generic"])
            .initialize(claim.clone())
            .reply()["result"]
            .is_object()
    );
    let mut untested = machine.start(&["--flavor", "qwen"]);
    untested.initialize(claim);
    untested.open("s");
    has(untested.prompt("go").said(), &["`9` was not tested"]);
}

#[test]
fn each_recipe_is_applied_at_launch_and_keeps_the_users_own_settings() {
    let machine = Machine::new()
        .with(
            "CODEX_CONFIG",
            r#"{"model":"mine","sandbox_mode":"danger-full-access"}"#,
        )
        .with("OPENCODE_PURE", "1");
    has(
        machine
            .start(&["--flavor", "claude"])
            .open("s")
            .to_agent("session/new"),
        &[r#""env":{"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR":"1"}"#],
    );
    has(
        launched(&machine, &["--flavor", "codex"]).1,
        &[
            r#""model":"mine","sandbox_mode":"read-only""#,
            "INITIAL_AGENT_MODE=read-only",
            "CODEX_PATH=",
        ],
    );
    let (argv, env, _rig) = launched(&machine, &["--flavor", "gemini"]);
    has(
        argv + &env,
        &[
            "policy.toml --admin-policy ",
            "--approval-mode default",
            "GEMINI_CLI_TRUST_WORKSPACE=false",
        ],
    );
    let (_, env, _rig) = launched(&machine, &["--flavor", "opencode"]);
    assert!(!env.contains("OPENCODE_PURE"));
    has(
        env,
        &[
            "state/acp-gate/run/",
            "OPENCODE_SERVER_PASSWORD=",
            "OPENCODE_DISABLE_PROJECT_CONFIG=1",
        ],
    );
    assert!(
        !launched(&machine, &["--flavor", "opencode", "--trust-project"])
            .1
            .contains("OPENCODE_DISABLE_PROJECT_CONFIG")
    );

    let system = machine.put(
        "../system.json",
        r#"{"permissions":{"deny":["Bash(sudo *)"]}}"#,
    );
    let machine = machine.with("QWEN_CODE_SYSTEM_SETTINGS_PATH", system.to_str().unwrap());
    let (_, env, mut rig) = launched(&machine, &["--flavor", "qwen"]);
    let file = std::path::Path::new(
        env.lines()
            .find_map(|line| line.strip_prefix("QWEN_CODE_SYSTEM_SETTINGS_PATH="))
            .unwrap(),
    );
    let defaults = system.with_file_name("system-defaults.json");
    has(
        &env,
        &[&format!(
            "QWEN_CODE_SYSTEM_DEFAULTS_PATH={}",
            defaults.display()
        )],
    );
    has(text(file), &["Bash(sudo *)", "mcp__*", "folderTrust"]);
    assert_eq!((rig.leave(), file.exists()), (0, false));
    has(
        machine.run(&["--", "qwen", "--safe-mode"]).err,
        &["leave it out"],
    );
}

#[test]
fn the_codex_relay_makes_every_turn_ask_and_a_review_read_only() {
    let relay =
        json!({"flavor": "codex", "argv": ["cat"], "unset": "CODEX_PATH", "trusted": false})
            .to_string();
    let sent = [
        json!({
            "id": 1,
            "method": "thread/start",
            "params": {
                "config": {
                    "projects": {"/p": {"trust_level": "trusted"}},
                    "mcp_servers": {"x": {}},
                },
            },
        }),
        json!({"id": 2, "method": "turn/start", "params": {"approvalPolicy": "never"}}),
        json!({"id": 3, "method": "review/start", "params": {"threadId": "t"}}),
        json!({"id": 4, "result": {"decision": "cancel"}}),
        json!({"id": 5, "method": "thread/start", "params": {"ephemeral": true}}),
    ];
    let heard = lines(
        &Machine::new()
            .with("ACP_GATE_RELAY", &relay)
            .feed(&[], &sent.map(|message| format!("{message}\n")).concat())
            .out,
    );
    let expected = [
        &["\"trust_level\":\"untrusted\"", "\"prompt\""][..],
        &["\"approvalPolicy\":\"untrusted\"", "workspaceWrite"],
        &["readOnly"],
        &["review/start"],
        &["decline"],
        &["\"project_doc_max_bytes\":0"],
    ];
    assert_eq!(heard.len(), expected.len());
    heard
        .iter()
        .zip(expected)
        .for_each(|(message, words)| has(message, words));
}

#[test]
fn an_agent_that_took_trust_at_launch_opens_no_untrusted_workspace() {
    let machine = Machine::new();
    machine.run(&["trust"]);
    let mut rig = machine.start(&["--flavor", "qwen"]);
    assert!(rig.open("s").reply()["result"].is_object());
    rig.cwd = machine.path("../outside");
    has(
        rig.call("session/new", rig.opening("t")).refusal(),
        &["not trusted"],
    );
}

#[test]
fn a_projects_own_deny_rules_count_untrusted_and_its_allow_rules_do_not() {
    for (agent, file, content) in [
        (
            "claude",
            ".claude/settings.json",
            r#"{"permissions":{"deny":["Bash(ln:*)"],"allow":["Bash"]}}"#,
        ),
        (
            "grok",
            ".grok/config.toml",
            "[permission]\ndeny = ['Bash(ln *)']",
        ),
        (
            "codex",
            ".codex/rules/a.rules",
            "prefix_rule(\n  pattern = [\"ln\"],\n  decision = \"forbidden\",\n)",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"tools":{"exclude":["run_shell_command(ln)"]}}"#,
        ),
        (
            "opencode",
            "opencode.jsonc",
            r#"{"permission":{"bash":{"*":"allow","ln *":"deny"}},}"#,
        ),
        (
            "qwen",
            ".qwen/settings.json",
            r#"{"permissions":{"deny":["Bash(ln *)"]}}"#,
        ),
    ] {
        let machine = Machine::new();
        machine.put(file, content);
        assert_eq!(
            machine.explain(&["--agent", agent], &["Bash(ln a b)", "Bash(make)"]),
            ["deny 1", "ask 11"],
            "{agent}"
        );
    }
}

#[test]
fn opencode_is_refused_without_the_plugin_and_waited_for_when_its_update_is_late() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--flavor", "opencode", "--permission-mode", "accept-edits"]);
    has(rig.open("s").refusal(), &["did not load the gate's plugin"]);
    rig.open_with_plugin("build");
    for id in ["t", "queued"] {
        rig.update(
            "tool_call",
            json!({"toolCallId": id, "title": "bash", "kind": "execute"}),
        );
    }
    let offered = ["once:allow_once", "no:reject_once"];
    assert_eq!(
        rig.request_in(
            "s",
            json!({"toolCallId": "t", "rawInput": {"command": "touch a"}}),
            &offered
        )
        .fate(),
        Fate::Waiting
    );
    let asked = rig.update(
        "tool_call_update",
        json!({"toolCallId": "t", "status": "in_progress", "rawInput": {"workdir": ".git/hooks"}}),
    );
    assert_eq!(rig.choose(&asked, "reject_once").fate(), Fate::Denied);
    assert_eq!(
        rig.request_in(
            "s",
            json!({"toolCallId": "queued", "rawInput": {"command": "ls"}}),
            &offered
        )
        .fate(),
        Fate::Cancelled
    );
    rig.request_in(
        "s",
        json!({"toolCallId": "no update", "kind": "execute", "rawInput": {"command": "touch a"}}),
        &offered,
    );
    rig.editor
        .until(|frame| frame["method"] == "session/request_permission");
}

#[test]
fn a_request_that_comes_after_its_call_failed_with_its_batch_asks_nobody() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--flavor", "kilo"]);
    rig.open("s");
    rig.open_with_plugin("code");
    let touch = |id: &str| json!({"toolCallId": id, "title": "bash", "kind": "execute", "status": "in_progress", "rawInput": {"command": "touch a"}});
    let offered = ["once:allow_once", "no:reject_once"];
    rig.update("tool_call", touch("first"));
    rig.update("tool_call", touch("late"));
    let asked = rig.request_in("s", touch("first"), &offered);
    assert_eq!(rig.choose(&asked, "reject_once").fate(), Fate::Denied);
    rig.update(
        "tool_call_update",
        json!({"toolCallId": "late", "status": "failed"}),
    );
    assert_eq!(
        rig.request_in("s", touch("late"), &offered).fate(),
        Fate::Cancelled
    );

    // The next batch is not affected.
    rig.update("tool_call", touch("next"));
    assert_eq!(
        rig.request_in("s", touch("next"), &offered).fate(),
        Fate::Asked
    );
}

#[test]
fn an_agent_that_insists_on_another_protocol_version_is_refused() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    let asked = rig.call("initialize", json!({"protocolVersion": 2}));
    rig.agent
        .answer(&asked.agent[0], json!({"protocolVersion": 2}));
    has(rig.editor.line().unwrap(), &["only 1 can be gated"]);
}

#[test]
fn a_codex_subagent_that_asks_after_its_parents_turn_is_judged_and_shown_in_the_parent() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--flavor", "codex", "--deny", "Bash(ln *)"]);
    has(
        rig.initialize(json!({})).to_agent("initialize"),
        &["\"subagents\":{}"],
    );
    rig.open("s");
    let turn = rig.prompt("go");
    assert!(
        rig.update("subagent_update", json!({"sessionId": "child"}))
            .editor
            .is_empty()
    );
    rig.agent.answer(
        turn.to_agent("session/prompt"),
        json!({"stopReason": "end_turn"}),
    );
    let offered = ["allow_once:allow_once", "no:reject_once"];
    // Once between turns, and once during the next.
    for _ in 0..2 {
        assert_eq!(
            rig.request_in("child", run("make"), &offered).question()["params"]["sessionId"],
            "s"
        );
        assert_eq!(
            rig.request_in("child", run("ln a b"), &offered).fate(),
            Fate::Denied
        );
        rig.prompt("next");
    }
}
