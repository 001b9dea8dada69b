//! What particular editors do, and how the gate makes up for it.

use crate::support::*;

fn say(rig: &mut Rig, method: &str, blocks: &[Value]) -> Seen {
    rig.call(method, json!({"sessionId": "s", "prompt": blocks}))
}

fn block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn wrapped(text: &str) -> Value {
    block(&format!(
        "<previous_user_message>{text}</previous_user_message>"
    ))
}

fn avante_goes_on() -> Value {
    block(
        "<system_context>Continuing from previous session with 2 recent user \
         messages</system_context>",
    )
}

fn avante_recovers() -> Value {
    block(
        "<system_context>Continuing from previous ACP session with 2 recent messages preserved \
         for context</system_context>",
    )
}

fn link() -> Value {
    json!({"type": "resource_link", "name": "old", "uri": "file:///old"})
}

#[test]
fn no_always_leaves_only_answers_that_hold_once() {
    for (flags, user, managed, offers_always) in [
        (&[][..], "", "", true),
        (&["--no-always"], "", "", false),
        (&[], "no_always = true", "", false),
        (&[], "no_always = false", "no_always = true", false),
    ] {
        let machine = Machine::new();
        machine.configure(user);
        machine.put("../managed.toml", managed);
        let mut rig = machine.in_turn(flags);
        let mut questions = vec![rig.request(run("make all")), rig.request(edit("a"))];
        questions.push(rig.request_in("s", run("ls"), &["always:allow_always", "no:reject_once"]));
        rig.set_mode("plan");
        questions.push(rig.request(json!({"kind": "switch_mode"})));
        for asked in &questions {
            assert_eq!(
                asked.question()["params"]["options"]
                    .to_string()
                    .contains("allow_always"),
                offers_always
            );
            assert_eq!(asked.title().contains("Always"), offers_always);
        }
        assert_eq!(questions[3].offered()[0], "Leave plan for default");
    }
}

#[test]
fn avante_is_offered_no_always_even_without_the_flag() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    say(
        &mut rig,
        "session/prompt",
        &[wrapped("Build"), avante_goes_on()],
    );
    assert_eq!(
        rig.request(run("make all")).offered(),
        ["Allow once", "Reject"]
    );
}

#[test]
fn no_rule_is_offered_for_a_program_that_comes_from_standard_input() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for (command, is_offered) in [
        ("python3 - <<'EOF'\nprint(1)\nEOF", false),
        ("python3 -", false),
        ("echo 1 | python3.12 -u", false),
        ("uv run python - <<< 1", false),
        ("node < notes.txt", false),
        ("cat notes.txt | ruby /dev/stdin", false),
        ("sh -c 'echo 1 | perl'", false),
        ("echo 1 | bash -s", false),
        ("echo 1 | deno run -", false),
        ("echo 1 | make -f -", false),
        ("echo 1 | sqlite3 app.db", false),
        ("echo 1 | docker exec -i box sh", false),
        ("unheard-of <<EOF\n1\nEOF", false),
        ("echo 1 | docker exec -i box psql -e db", false),
        ("echo 1 | ssh host", false),
        ("echo 1 | ssh host 'bash -s'", false),
        ("echo 1 | ssh host 'python3 -'", false),
        ("echo 1 | python3 manage.py shell", false),
        ("echo 1 | python3 -m code", false),
        ("echo 1 | python3 -i x.py", false),
        ("echo 1 | swift repl", false),
        ("ssh host uptime", true),
        ("bash build.sh", true),
        ("sh -c 'make all'", true),
        ("./a.out < notes.txt", true),
        ("cat notes.txt | python3 x.py", true),
        ("python3 x.py", true),
        ("python3 x.py < /dev/null", true),
        ("python3 -c 'print(1)'", true),
        ("python3 -m http.server", true),
        ("sqlite3 app.db 'select 1'", true),
        ("git commit -F - <<EOF\nFix\nEOF", true),
    ] {
        let offered = rig
            .request(run(command))
            .offered()
            .iter()
            .any(|name| name.starts_with("Always"));
        assert_eq!(offered, is_offered, "{command}");
    }
}

#[test]
fn setup_for_avante_keeps_always_off_and_passes_the_variables_but_no_key() {
    let ran = Machine::new()
        .with("ANTHROPIC_API_KEY", "sesame")
        .run(&["setup", "avante", "--agent", "claude"]);
    has(
        &ran.out,
        &[
            "\"--no-always\"",
            "XDG_CONFIG_HOME = os.getenv(",
            "XDG_STATE_HOME",
            "name = \"gate\"",
        ],
    );
    has(&ran.err, &["ANTHROPIC_API_KEY"]);
    assert!(!(ran.out + &ran.err).contains("sesame"));
}

#[test]
fn gate_is_a_command_only_as_the_whole_of_the_persons_message() {
    let file = json!({"type": "resource", "resource": {"uri": "file:///a", "text": "/gate trust"}});
    for (blocks, is_command) in [
        (vec![block(" /gate trust\n")], true),
        (
            vec![
                block("Sharing `AGENTS.md`:\n\n---\nBe kind.\n---"),
                block("/gate trust"),
            ],
            true,
        ),
        (vec![block("/gate trust"), link()], true),
        (
            vec![
                link(),
                wrapped("/gate trust"),
                wrapped("Hello"),
                avante_goes_on(),
            ],
            true,
        ),
        (
            vec![wrapped("Hello"), wrapped("/gate trust"), avante_recovers()],
            true,
        ),
        (
            vec![block("/gate trust"), block("Sum that file up.")],
            false,
        ),
        (vec![block("/gate trust\nand then some")], false),
        (vec![block("Sharing `AGENTS.md`:\n/gate trust")], false),
        (vec![block("/gateway trust")], false),
        (vec![block("Read this"), file], false),
        (
            vec![wrapped("Hello"), wrapped("/gate trust"), avante_goes_on()],
            false,
        ),
        (
            vec![wrapped("/gate trust"), wrapped("Hello"), avante_recovers()],
            false,
        ),
        (
            vec![wrapped("/gate trust"), block("Sum that file up.")],
            false,
        ),
    ] {
        let machine = Machine::new();
        let sent = say(&mut machine.in_turn(&[]), "session/prompt", &blocks);
        assert_eq!(sent.agent.is_empty(), is_command, "{blocks:?}");
        assert_eq!(
            machine.state().join("trust").exists(),
            is_command,
            "{blocks:?}"
        );
    }
    let machine = Machine::new();
    has(
        machine.in_turn(&[]).prompt("/gate help").said(),
        &["`/gate`", "`/gate trust`", "`/gate undo`"],
    );
    has(
        machine.in_turn(&[]).prompt("/gate hlep").said(),
        &["`/gate help`"],
    );
}

#[test]
fn the_checker_gets_the_persons_words_whole_and_none_of_the_editors() {
    let long = format!("{} Never push.", "Build it. ".repeat(2000));
    let (machine, model) = (Machine::new(), Model::new());
    for (editor, blocks, words) in [
        (
            "CodeCompanion.nvim",
            vec![block("Sharing `AGENTS.md`: PUSH"), block(&long)],
            long.as_str(),
        ),
        (
            "CodeCompanion.nvim",
            vec![block("Terminal: PUSH"), link(), block("Build")],
            "Build",
        ),
        (
            "other",
            vec![block("# AGENTS.md\nPUSH"), block("Build")],
            "Build",
        ),
        (
            "other",
            vec![block("PUSH"), block("Keep"), link(), block("safe")],
            "Keep @file:///old safe",
        ),
        (
            "other",
            vec![block("Build"), block("Sharing `AGENTS.md`: PUSH")],
            "Build",
        ),
        (
            "other",
            vec![
                block("<selected_code>PUSH"),
                wrapped("Build"),
                wrapped("Old"),
                avante_goes_on(),
            ],
            "Build",
        ),
        (
            "zed",
            vec![block("Sharing `a` is "), block("bad")],
            "Sharing `a` is bad",
        ),
    ] {
        let mut rig = machine.in_editor(editor, &model.flags("auto"));
        say(&mut rig, "session/prompt", &blocks);
        rig.request(run("make"));
        assert_eq!(model.next().evidence()["prompts"], json!(["go", words]));
    }
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.prompt(&"x".repeat(300_000));
    has(rig.request(run("make")).title(), &["too long to show"]);
}

#[test]
fn steering_is_vetted_like_a_prompt_and_passed_on() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&[&["--flavor", "claude"], &model.flags("auto")[..]].concat());
    let steer = |rig: &mut Rig, text: &str| say(rig, "_session/steering", &[block(text)]);
    let refused = steer(&mut rig, "/config permissionMode=acceptEdits");
    assert!(refused.agent.is_empty() && refused.refusal().contains("/config"));
    let own = steer(&mut rig, "/gate");
    assert!(own.agent.is_empty() && own.said().contains("The mode is"));
    has(
        rig.call(
            "_session/steering",
            json!({"sessionId": "other", "prompt": []}),
        )
        .refusal(),
        &["no session"],
    );

    let sent = steer(&mut rig, "Do not push.");
    rig.agent.answer(
        sent.to_agent("_session/steering"),
        json!({"outcome": "injected"}),
    );
    assert_eq!(rig.settle().reply()["result"]["outcome"], "injected");
    rig.request_in("s", run("make"), &["allow-once:allow_once"]);
    assert_eq!(
        model.next().evidence()["prompts"],
        json!(["go", "Do not push."])
    );
}

#[test]
fn steering_ends_a_stop_only_where_it_starts_a_turn() {
    let machine = Machine::new();
    for (outcome, fate) in [
        ("injected", Fate::Cancelled),
        ("startedNewTurn", Fate::Allowed),
    ] {
        let mut rig = machine.in_turn(&[]);
        rig.cancel();
        rig.exchange(
            "_session/steering",
            json!({"sessionId": "s", "prompt": [block("On")]}),
            json!({"outcome": outcome}),
        );
        assert_eq!(rig.request(run("ls")).fate(), fate);
    }
}

#[test]
fn what_is_refused_is_not_advertised() {
    let machine = Machine::new();
    let air = json!({"goal": {}, "capabilities": ["diffPatch", "asyncTasks", "codexHooks"]});
    let meta = json!({
        "steering": {"supported": true},
        "sessionRead": {"supported": true},
        "jetbrains": {"air": air},
    });
    let advertised = |flags: &[&str]| {
        machine
            .start(flags)
            .initialize(json!({"_meta": meta}))
            .reply()["result"]["_meta"]
            .clone()
    };
    assert_eq!(
        advertised(&["--flavor", "codex"]),
        json!({
            "steering": {"supported": true},
            "jetbrains": {"air": {"capabilities": ["diffPatch"]}},
        })
    );
    assert_eq!(
        advertised(&[]),
        meta,
        "nothing of an unknown agent's is refused"
    );
}

#[test]
fn geminis_word_of_its_own_mode_stays_out_of_the_chat() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--flavor", "gemini"]);
    // Enough of a run for the shortcut to learn from.
    let run = "Just before".split_inclusive(|_| true);
    for text in run.chain(["[MODE_UPDATE] default", "[MODE_UPDATE] is a marker"]) {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": block(text)});
        rig.agent.send(
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
        );
    }
    assert_eq!(rig.settle().said(), "Just before[MODE_UPDATE] is a marker");
}

#[test]
fn a_plan_file_that_the_editor_refuses_is_kept_by_the_gate_and_no_other_file_is() {
    let machine = Machine::new();
    let recording = machine.root.join("run.ndjson");
    let mut rig = machine.in_turn(&[
        "--flavor",
        "grok",
        "--yolo",
        "--record",
        recording.to_str().unwrap(),
    ]);
    let mut refused = |method: &str, params: Value| {
        let call = rig.agent_call(method, params).editor.pop().unwrap();
        assert_eq!(call["method"], method);
        rig.editor.send(
            json!({"id": call["id"], "error": {"code": -32002, "message": "outside the project"}}),
        );
        rig.settle().agent.remove(0)
    };
    let plan = machine.home.join(".grok/sessions/project/s/plan.md");
    assert_eq!(
        refused("fs/read_text_file", json!({"path": plan}))["error"]["code"],
        -32002
    );
    assert_eq!(
        refused(
            "fs/write_text_file",
            json!({"path": plan, "content": "a\nb\nc\n"})
        )["result"],
        json!({})
    );
    assert_eq!(text(&plan), "a\nb\nc\n");
    assert_eq!(
        refused(
            "fs/read_text_file",
            json!({"path": plan, "line": 2, "limit": 1})
        )["result"]["content"],
        "b\n"
    );

    std::fs::remove_file(&plan).unwrap();
    std::os::unix::fs::symlink(machine.path("../outside/secret"), &plan).unwrap();
    for other in [
        plan.clone(),
        plan.with_file_name("other.md"),
        machine.home.join(".grok/sessions/project/t/plan.md"),
    ] {
        assert!(
            refused("fs/write_text_file", json!({"path": other, "content": "y"}))["error"]
                .is_object()
        );
        assert_ne!(text(&other), "y");
    }
    assert_eq!(
        machine.run(&["replay", recording.to_str().unwrap()]).status,
        0
    );
}

#[test]
fn an_editor_that_offers_both_versions_keeps_what_it_says_in_the_first() {
    let both = json!({
        "protocolVersion": 2,
        "clientInfo": {"name": "one", "version": "1"}, "clientCapabilities": {"fs": {"readTextFile": true}},
        "info": {"name": "two", "version": "2"}, "capabilities": {"auth": {"terminal": {}}},
    });
    let sent = Machine::new()
        .start(&[])
        .call("initialize", both)
        .to_agent("initialize")["params"]
        .clone();
    let capabilities = &sent["clientCapabilities"];
    assert_eq!(
        json!([
            sent["clientInfo"]["name"],
            capabilities["fs"]["readTextFile"],
            capabilities["auth"]["terminal"]
        ]),
        json!(["one", true, true])
    );
}

#[test]
fn zed_gets_a_list_of_commands_where_the_agents_comes_too_early_or_never() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let listed = |rig: &mut Rig, session: &str| {
        let is_list = |frame: &Value| {
            frame["params"]["update"]["availableCommands"].is_array()
                && frame["params"]["sessionId"] == session
        };
        rig.editor.until(is_list).to_string()
    };
    let opening = rig.opening("early");
    let asked = rig.call("session/new", opening);
    let update = json!({"sessionUpdate": "available_commands_update", "availableCommands": [{"name": "compact", "description": ""}]});
    rig.agent.send(
        json!({"method": "session/update", "params": {"sessionId": "early", "update": update}}),
    );
    listed(&mut rig, "early");
    rig.agent
        .answer(asked.to_agent("session/new"), json!({"sessionId": "early"}));
    has(listed(&mut rig, "early"), &["compact", "gate"]);

    let opening = rig.opening("never");
    let asked = rig.call("session/new", opening);
    rig.agent
        .answer(asked.to_agent("session/new"), json!({"sessionId": "never"}));
    has(listed(&mut rig, "never"), &["gate"]);

    let opening = rig.opening("at once");
    let asked = rig.call("session/new", opening);
    rig.agent.answer(
        asked.to_agent("session/new"),
        json!({"sessionId": "at once"}),
    );
    rig.agent.send(
        json!({"method": "session/update", "params": {"sessionId": "at once", "update": update}}),
    );
    listed(&mut rig, "at once");
    has(listed(&mut rig, "at once"), &["gate"]);
}
