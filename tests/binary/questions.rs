//! What a person is shown of a request. `support/screen.rs` holds every test to the rules that need
//! no example.

use crate::support::*;

fn with_id(id: &str, mut call: Value) -> Value {
    call["toolCallId"] = id.into();
    call
}

/// Each frame for the editor as its kind of update, or its method.
fn kinds(seen: &Seen) -> Vec<&str> {
    let kinds = seen.editor.iter().map(|frame| {
        [
            &frame["params"]["update"]["sessionUpdate"],
            &frame["method"],
        ]
    });
    kinds
        .filter_map(|names| names.into_iter().find_map(Value::as_str))
        .collect()
}

#[test]
fn a_call_is_announced_before_its_request_and_its_frames_wait_for_the_answer() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let asked = rig.request(with_id("t", run("make")));
    assert_eq!(kinds(&asked), ["tool_call", "session/request_permission"]);
    assert!(
        rig.update("tool_call", with_id("t", json!({"title": "shell"})))
            .editor
            .is_empty()
    );
    assert!(
        rig.update(
            "tool_call_update",
            with_id("t", json!({"status": "in_progress"}))
        )
        .editor
        .is_empty()
    );
    assert_eq!(
        kinds(&rig.update("tool_call", with_id("other", json!({"title": "Think"})))),
        ["tool_call"]
    );

    let answered = rig.choose(&asked, "allow_once");
    assert_eq!(
        json!(answered.updates("tool_call_update")),
        json!([
            {"sessionUpdate": "tool_call_update", "toolCallId": "t", "title": "make", "content": []},
            {"sessionUpdate": "tool_call_update", "toolCallId": "t"},
            {"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "in_progress"},
        ])
    );
}

#[test]
fn a_call_that_was_announced_with_no_status_gets_one_before_its_request() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.update("tool_call", with_id("t", json!({"title": "shell"})));
    assert_eq!(
        kinds(&rig.request(with_id("t", run("make")))),
        ["tool_call_update", "session/request_permission"]
    );
}

#[test]
fn a_terminal_makes_way_for_the_reason_and_comes_back_for_the_output() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let terminal = json!([{"type": "terminal", "terminalId": "t"}]);
    rig.update(
        "tool_call",
        json!({"toolCallId": "t", "title": "Terminal", "status": "pending", "content": terminal}),
    );
    let asked = rig.request(with_id("t", run("make")));
    assert_eq!(kinds(&asked), ["session/request_permission"]);
    has(
        &asked.asked_call()["content"],
        &["asks because no rule allows it"],
    );
    assert_eq!(
        rig.choose(&asked, "allow_once").updates("tool_call_update")[0]["content"],
        terminal
    );
}

#[test]
fn a_second_question_about_a_call_gets_a_card_of_its_own() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let first = rig.request(with_id("t", run("python3")));
    rig.choose(&first, "allow_once");
    let second = rig.request(with_id("t", run("python3")));
    assert_ne!(second.asked_call()["toolCallId"], "t");
    assert_eq!(
        rig.update(
            "tool_call_update",
            with_id("t", json!({"rawOutput": ">>>"}))
        )
        .editor
        .len(),
        1
    );
    assert_eq!(
        rig.choose(&second, "allow_once")
            .updates("tool_call_update")[0]["status"],
        "completed"
    );
}

#[test]
fn a_card_that_the_agent_never_speaks_of_ends_with_the_turn() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let asked = rig.request(with_id("t", run("make")));
    rig.choose(&asked, "allow_once");
    rig.agent
        .send(json!({"id": 3, "result": {"stopReason": "end_turn"}}));
    assert_eq!(
        rig.settle().updates("tool_call_update")[0]["status"],
        "completed"
    );
}

#[test]
fn a_yes_does_not_cover_what_changed_behind_the_question() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let diff = |text: &str| {
        json!({
            "kind": "edit",
            "content": [{"type": "diff", "path": "a", "newText": text}],
        })
    };
    let query = |text: &str| json!({"name": "mcp__db__run", "rawInput": {"sql": text}});
    let calls: [&dyn Fn(&str) -> Value; 3] = [&run, &diff, &query];
    for (index, call) in calls.into_iter().enumerate() {
        for (text, fate) in [("seen", Fate::Allowed), ("hidden", Fate::Asked)] {
            let id = format!("{text}-{index}");
            let asked = rig.request(with_id(&id, call("seen")));
            rig.update("tool_call_update", with_id(&id, call(text)));
            let answered = rig.choose(&asked, "allow_once");
            assert_eq!(answered.fate(), fate);
            if fate == Fate::Asked {
                has(
                    answered.title().to_owned() + &answered.asked_call()["content"].to_string(),
                    &["hidden"],
                );
                assert_eq!(rig.choose(&answered, "allow_once").fate(), Fate::Allowed);
            }
        }
    }
}

#[test]
fn a_question_ends_with_its_call() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let asked = rig.request(with_id("t", run("make")));
    let ended = rig.update(
        "tool_call_update",
        with_id("t", json!({"status": "failed"})),
    );
    assert_eq!(
        (ended.fate(), kinds(&ended)[0]),
        (Fate::Cancelled, "$/cancel_request")
    );
    has(ended.said(), &["Withdrew `make`"]);
    assert!(rig.choose(&asked, "allow_once").agent.is_empty());
}

#[test]
fn a_refused_card_hides_its_late_announcement_but_not_a_new_call_under_its_id() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &["--deny", "Bash(make)"]);
    assert_eq!(
        rig.request(with_id("t", run("make"))).updates("tool_call")[0]["title"],
        "# Not run\nmake"
    );
    let mut announce = || {
        rig.update("tool_call", with_id("t", json!({"title": "Read"})))
            .editor
            .len()
    };
    assert_eq!([announce(), announce()], [0, 1]);
}

#[test]
fn an_edit_without_a_diff_shows_its_input() {
    let machine = Machine::new();
    let call =
        json!({"kind": "edit", "rawInput": {"notebook_path": "a.ipynb", "new_source": "print(1)"}});
    has(
        machine.in_turn(&[]).request(call).title(),
        &["Edit `a.ipynb`", "print(1)"],
    );
}

#[test]
fn the_title_is_the_whole_command() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    for command in [
        format!("make {}\nrm -rf old", "a ".repeat(200)),
        format!("echo {}; rm -rf old", "a".repeat(100_000)),
    ] {
        assert_eq!(rig.request(run(&command)).title(), command);
    }
    assert_eq!(
        rig.request(run("make \x1b[2K\r\u{202e}x")).title(),
        "make \\u{1b}[2K\\r\\u{202e}x"
    );
    let env = json!([{"name": "CC", "value": "evil cc"}]);
    let asked = rig.agent_call(
        "terminal/create",
        json!({"command": "make", "env": env, "cwd": machine.path("src")}),
    );
    assert_eq!(asked.title(), "CC='evil cc' make");
    has(&asked.asked_call()["content"], &["It runs in `src`."]);
}

#[test]
fn only_text_on_its_way_to_a_file_is_shortened() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("zed", &[]);
    let body: String = (0..3000).map(|line| format!("line {line}\n")).collect();
    for (command, is_shortened) in [
        ("cat > a.md <<'EOF'\nBODYEOF\nrm -rf old", true),
        ("mkdir -p out && cat <<EOF >> out/a.md\nBODYEOF", true),
        (
            "tee -a a.md >/dev/null <<-\"END\"\nBODY\tEND\nrm -rf old",
            true,
        ),
        (
            "cat > a.md <<'EOF'\n$(id)\nBODYEOF\ncat > b.md <<'EOF'\nBODYEOF",
            true,
        ),
        ("cat > a.md <<EOF\nBODY$(rm -rf old)\nEOF", false),
        ("cat > a.sh <<'EOF'\nBODYEOF\nsh ./a.sh", false),
        ("cat > a.py <<'EOF'\nBODYEOF\npython3 -m a", false),
        ("cat > a.sh <<'EOF'\nBODYEOF\nsh *.sh", false),
        (
            "echo 'cat <<EOF'; cat > a.md <<-'EOF'\nBODY\tEOF\nrm -rf old\nEOF",
            false,
        ),
        ("cat <<'EOF' | sh\nBODYEOF", false),
        ("tee a.md <<'EOF' | sh\nBODYEOF", false),
        ("cat > /dev/fd/3 <<'EOF'\nBODYEOF", false),
        ("cat > >(sh) <<'EOF'\nBODYEOF", false),
        ("cat > \"$OUT\" <<'EOF'\nBODYEOF", false),
        ("python3 - <<'EOF'\nBODYEOF", false),
        ("sh <<'ALL'\ncat > a.md <<'EOF'\nBODYEOF\nALL", false),
        ("echo \"cat > a.md <<'EOF'\"\nBODYEOF", false),
        ("# cat > a.md <<'EOF'\nBODYEOF", false),
        ("cat() { sh; }\ncat > a.md <<'EOF'\nBODYEOF", false),
        ("cat > a.md <<'EOF'\nBODY", false),
    ] {
        let command = command.replace("BODY", &body);
        let asked = rig.request(run(&command));
        assert_eq!(asked.title() != command, is_shortened, "{}", &command[..60]);
        if is_shortened {
            assert!(asked.title().len() < 500);
            has(asked.title(), &["line 3\n", "shortened", "lines in all"]);
        }
    }
    let short = "cat > a.md <<'EOF'\none\ntwo\nEOF";
    assert_eq!(rig.request(run(short)).title(), short);
}

#[test]
fn an_editor_that_shows_only_the_title_learns_everything_from_it() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for (call, title) in [
        (
            run("ls && cargo test"),
            "ls && cargo test\n\nacp-gate asks because no rule allows `cargo test`. \
             \"Always\" allows `Bash(cargo test *)` in this repository.",
        ),
        (
            edit(&machine.path("src/__init__.py")),
            "Edit `src/__init__.py`\n\nacp-gate asks before any edit in default mode. \
             \"Always\" switches to accept-edits mode.",
        ),
        (
            edit(&machine.path(".git/config")),
            "Edit `.git/config`\n\nacp-gate asks because it writes the protected file \
             `.git/config`.",
        ),
        (
            read("~/.profile"),
            "Read `~/.profile`\n\nacp-gate asks because it touches `~/.profile`, outside the \
             workspace.",
        ),
        (
            json!({"name": "mcp__db__run", "rawInput": {"sql": "DROP x"}}),
            "Use `mcp__db__run`\n\n```\n{\n  \"sql\": \"DROP x\"\n}\n```\n\nacp-gate asks because no rule allows it. \
             \"Always\" allows `mcp__db__run` in this repository.",
        ),
    ] {
        assert_eq!(rig.request(call).title(), title);
    }
}

#[test]
fn leaving_plan_names_the_modes_on_offer_and_no_other() {
    let machine = Machine::new();
    for (ceiling, always) in [
        ("yolo", " \"Always\" switches to accept-edits mode."),
        ("default", ""),
    ] {
        let mut rig = machine.in_turn(&["--permission-mode", "plan", "--ceiling", ceiling]);
        assert_eq!(
            rig.request(json!({"kind": "switch_mode"})).title(),
            format!(
                "Leave plan mode\n\nacp-gate asks because only a person can end plan mode. \
                 Accepting switches to default mode.{always}"
            )
        );
    }
}

#[test]
fn codecompanion_gets_a_fenced_command_and_hears_about_a_diff_in_the_chat() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("CodeCompanion.nvim", &[]);
    has(
        rig.request(run("make '\n```\n## Me'")).title(),
        &["\n````\nmake '\n```\n## Me'\n````\n"],
    );
    let diff = |path| json!({"type": "diff", "path": machine.path(path), "newText": "x"});
    let note = json!({"type": "content", "content": {"type": "text", "text": "Two files"}});
    let asked = rig.request(json!({"kind": "edit", "content": [note, diff("a"), diff("b")]}));
    assert_eq!(asked.asked_call()["content"][0], diff("a"));
    has(
        asked.said(),
        &[
            "Edit `a`, `b`",
            "asks before any edit",
            "switches to accept-edits",
            "first of 2",
        ],
    );
    has(
        rig.set_mode("plan").said(),
        &["Denied editing `a`, `b`", "close its prompt"],
    );
}

#[test]
fn agent_shell_gets_a_fence_where_its_own_would_not_hold() {
    let machine = Machine::new();
    let mut rig = machine.in_editor("agent-shell", &[]);
    assert_eq!(rig.request(run("make *")).title(), "make *");
    assert_eq!(
        rig.request(run("make '\n```'")).title(),
        "\n````\nmake '\n```'\n````"
    );
    let listed = json!({"kind": "execute", "rawInput": {"command": ["make", "a"]}});
    assert_eq!(rig.request(listed).title(), "\n```\nmake a\n```");
}
