//! Permission requests: what is known of the call, which answer the agent gets, and what "always"
//! keeps.

use crate::support::*;

const ONCE: &[&str] = &["yes:allow_once", "no:reject_once"];

#[test]
fn a_request_is_merged_with_what_came_before_it() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Bash(git push *)", "--allow", "Bash"]);
    rig.update(
        "tool_call",
        json!({
            "toolCallId": "t1",
            "title": "bash",
            "kind": "execute",
            "rawInput": {"command": "git push"},
        }),
    );
    assert_eq!(
        rig.request(json!({"toolCallId": "t1", "rawInput": {}}))
            .fate(),
        Fate::Denied
    );
    assert_eq!(
        rig.request(json!({"toolCallId": "t2", "kind": "execute", "rawInput": {}}))
            .fate(),
        Fate::Asked
    );
    let failed = json!({
        "toolCallId": "t1",
        "status": "failed",
        "content": [{"type": "content", "content": {"type": "text", "text": "Refused"}}],
    });
    has(
        rig.update("tool_call_update", failed)
            .updates("tool_call_update")[0],
        &["Refused", "Bash(git push *)"],
    );
}

#[test]
fn a_title_can_deny_but_never_allow() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[
        "--allow",
        "Bash(git status *)",
        "--deny",
        "Bash(git push *)",
    ]);
    let titled = |title: &str, command: Value| {
        json!({
            "kind": "execute",
            "title": title,
            "rawInput": {"command": command},
        })
    };
    for command in [json!(""), json!(7), json!(null), json!([1])] {
        assert_eq!(
            rig.request(titled("git status --short…", command.clone()))
                .fate(),
            Fate::Asked
        );
        assert_eq!(
            rig.request(titled("Run `git push --force…`", command))
                .fate(),
            Fate::Denied
        );
    }
    assert_eq!(
        rig.request(titled("anything", json!("git status"))).fate(),
        Fate::Allowed
    );
}

#[test]
fn answers_are_chosen_by_kind_and_a_missing_kind_is_never_made_up() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Bash(id)"]);
    assert_eq!(
        rig.request_in("s", run("id"), &["always:allow_always", "yes:allow_once"])
            .heard(),
        ["cancelled"]
    );
    assert_eq!(
        rig.request_in("s", run("ls"), &["always:allow_always", "yes:allow_once"])
            .heard(),
        ["yes"]
    );
    assert_eq!(
        rig.request_in("s", run("ls"), &["always:allow_always", "no:reject_once"])
            .offered(),
        ["always", "no"]
    );
    let choice = rig.request_in("s", run("ls"), &["a:allow_once", "b:allow_once"]);
    assert_eq!(rig.choose(&choice, "allow_once_2").heard(), ["b"]);
}

#[test]
fn only_an_offered_option_approves() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for result in [
        json!(null),
        json!({}),
        json!({"outcome": {"outcome": "selected", "optionId": "always"}}),
        json!({"outcome": {"optionId": "allow_once"}}),
    ] {
        let asked = rig.request(run("make"));
        rig.editor.answer(asked.question(), result);
        assert_eq!(rig.settle().heard(), ["no"]);
    }
    let asked = rig.request(run("make"));
    assert_eq!(rig.choose(&asked, "allow_once").heard(), ["yes"]);
}

#[test]
fn an_approval_is_not_reused_for_a_second_request_with_the_same_id() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let call = json!({"toolCallId": "t", "kind": "execute", "rawInput": {"command": "make"}});
    let asked = rig.request(call.clone());
    rig.choose(&asked, "allow_once");
    assert_eq!(rig.request(call).fate(), Fate::Asked);
}

#[test]
fn a_session_that_nobody_announced_gets_nothing_from_another() {
    let machine = Machine::new();
    machine.put(".acp-gate.toml", "[permissions]\ndeny = ['Bash(id)']");
    let mut rig = machine.in_turn(&["--permission-mode", "yolo"]);
    assert_eq!(
        rig.request_in("stray", run("id"), ONCE).fate(),
        Fate::Denied
    );
    let asked = rig.request_in("stray", edit(&machine.path("a")), ONCE);
    rig.editor.send(json!({
        "id": asked.question()["id"],
        "error": {"code": -32603, "message": "unknown session"},
    }));
    assert_eq!(rig.settle().heard(), ["-32603"]);
    rig.set_mode("plan");
    assert_eq!(
        rig.request_in("stray", edit(&machine.path("a")), ONCE)
            .fate(),
        Fate::Denied
    );
}

#[test]
fn a_subagent_has_its_parents_mode_or_the_ceiling_for_subagents() {
    for (config, fate) in [
        ("", Fate::Allowed),
        (
            "[agents.generic]\nsubagent_ceiling = 'default'",
            Fate::Asked,
        ),
    ] {
        let machine = Machine::new();
        machine.configure(config);
        let mut rig = machine.in_turn(&["--permission-mode", "accept-edits"]);
        rig.update("subagent_update", json!({"sessionId": "child"}));
        assert_eq!(rig.request_in("child", edit("a"), ONCE).fate(), fate);
        assert_eq!(
            rig.request_in("child", run("touch $(id)"), ONCE).question()["params"]["sessionId"],
            "child"
        );
    }
}

#[test]
fn cancel_close_and_a_withdrawal_each_answer_what_is_held_once() {
    let machine = Machine::new();
    let endings: [fn(&mut Rig) -> Seen; 4] = [
        Rig::cancel,
        |rig| rig.call("session/close", json!({"sessionId": "s"})),
        |rig| {
            rig.agent
                .send(json!({"method": "$/cancel_request", "params": {"requestId": 4}}));
            rig.settle()
        },
        |rig| {
            rig.editor
                .send(json!({"method": "$/cancel_request", "params": {"requestId": 3}}));
            rig.settle()
        },
    ];
    for end in endings {
        let mut rig = machine.in_turn(&[]);
        let asked = rig.request(run("make"));
        let ended = end(&mut rig);
        assert_eq!(
            ended
                .heard()
                .iter()
                .filter(|heard| *heard == "cancelled")
                .count(),
            1,
            "{ended:?}"
        );
        assert_eq!(
            ended.editor[0]["params"]["requestId"],
            asked.question()["id"]
        );
        assert!(rig.choose(&asked, "allow_once").agent.is_empty());
    }
}

#[test]
fn after_stop_nothing_is_let_through_until_the_next_prompt() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let asked = rig.request(run("make"));
    rig.editor.answer(
        asked.question(),
        json!({"outcome": {"outcome": "cancelled"}}),
    );
    assert_eq!(rig.settle().heard(), ["session/cancel", "cancelled"]);
    assert_eq!(rig.request(run("ls")).fate(), Fate::Cancelled);
    rig.prompt("again");
    assert_eq!(rig.request(run("ls")).fate(), Fate::Allowed);
}

#[test]
fn always_is_a_narrow_rule_that_is_shown_beforehand() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--ask", "Bash(just *)"]);
    let outside = format!("Read(/{}/outside/**)", machine.root.display());
    for (call, rule) in [
        (
            run("cd src && cargo test --lib"),
            Some("Bash(cargo test *)"),
        ),
        (run("npm run check -- -v"), Some("Bash(npm run check *)")),
        (
            run("git push origin main"),
            Some("Bash(git push origin main)"),
        ),
        (run("python3 x.py 'a b'"), Some("Bash(python3 x.py 'a b')")),
        (run("uv run python x.py"), Some("Bash(uv run python x.py)")),
        (run("rm -rf build"), Some("Bash(rm -rf build)")),
        (run("uv pip list"), Some("Bash(uv pip list ...)")),
        (run("go run ./x"), Some("Bash(go run ./x ...)")),
        (run("git add -A"), Some("Bash(git add *)")),
        (
            json!({"kind": "fetch", "rawInput": {"url": "https://docs.rs/a"}}),
            Some("WebFetch(domain:docs.rs)"),
        ),
        (json!({"name": "mcp__db__query"}), Some("mcp__db__query")),
        (read("../outside/secret"), Some(&outside)),
        (read("~/.profile"), None),
        (run("rm -rf build/*"), None),
        (run("make $(id)"), None),
        (run("just test"), None),
        (edit("../outside/secret"), None),
    ] {
        let asked = rig.request(call.clone());
        assert_eq!(
            asked
                .offered()
                .iter()
                .find_map(|name| name.strip_prefix("Always allow ")),
            rule,
            "{call}"
        );
    }
}

#[test]
fn always_holds_in_that_repository_and_the_agent_only_hears_once() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let asked = rig.request(run("npm run check"));
    assert_eq!(rig.choose(&asked, "allow_always").heard(), ["yes"]);
    assert_eq!(
        [
            rig.request(run("npm run check -q")).fate(),
            rig.request(run("npm run publish")).fate()
        ],
        [Fate::Allowed, Fate::Asked]
    );
    machine.put(
        "../tree/.git",
        format!("gitdir: {}", machine.path(".git/worktrees/tree")),
    );
    machine.put(
        "../impostor/.git",
        format!("gitdir: {}", machine.path(".git/worktrees/tree")),
    );
    machine.put(".git/worktrees/tree/gitdir", machine.path("../tree/.git"));
    for (folder, fate) in [
        ("src", Fate::Allowed),
        ("../tree", Fate::Allowed),
        ("../impostor", Fate::Asked),
        ("../outside", Fate::Asked),
    ] {
        let mut later = machine.start(&[]);
        later.cwd = machine.path(folder);
        later.open("s");
        assert_eq!(later.request(run("npm run check")).fate(), fate, "{folder}");
    }
    has(rig.prompt("/gate undo").said(), &["Bash(npm run check *)"]);
    assert_eq!(rig.request(run("npm run check")).fate(), Fate::Asked);
}

#[test]
fn an_edit_offers_accept_edits_where_that_is_admitted() {
    let machine = Machine::new();
    assert_eq!(
        machine
            .in_turn(&["--ceiling", "default"])
            .request(edit("a"))
            .offered(),
        ["Allow once", "Reject"]
    );
    let mut rig = machine.in_turn(&[]);
    assert_eq!(
        rig.request(edit(".envrc")).offered(),
        ["Allow protected file once", "Reject"]
    );
    let (asked, waiting) = (rig.request(edit("a")), rig.request(edit("b")));
    let switched = rig.choose(&asked, "allow_always");
    assert_eq!(
        (
            switched.heard(),
            &switched.updates("current_mode_update")[0]["currentModeId"]
        ),
        (vec!["yes".into()], &json!("accept-edits"))
    );
    assert_eq!(rig.choose(&waiting, "reject_once").heard(), ["no"]);
    assert_eq!(rig.request(edit("c")).fate(), Fate::Allowed);
}

#[test]
fn what_ran_unasked_is_reported_and_stops_the_turn_if_it_is_denied() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Bash(sudo *)"]);
    let mut complete = |id: &str, mut call: Value| {
        (call["toolCallId"], call["status"]) = (json!(id), json!("completed"));
        rig.update("tool_call", call)
    };
    for (id, harmless) in [
        ("a", run("ls")),
        ("b", read("notes.txt")),
        ("c", json!({"kind": "think", "title": "Plan"})),
        ("d", json!({"title": "wait"})),
    ] {
        assert_eq!(complete(id, harmless).said(), "");
    }
    let ran = complete("e", run("make"));
    has(ran.said(), &["`make`", "without asking"]);
    assert!(ran.agent.is_empty());
    assert_eq!(complete("f", run("sudo id")).heard(), ["session/cancel"]);
    has(machine.run(&["log"]).out, &["ran unasked   Bash(make)"]);
}

#[test]
fn what_an_update_reveals_during_an_ask_can_still_be_denied() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--deny", "Edit(.env)"]);
    let asked = rig.request(json!({"toolCallId": "t", "kind": "edit"}));
    assert_eq!(
        rig.update(
            "tool_call_update",
            json!({"toolCallId": "t", "locations": [{"path": ".env"}]})
        )
        .fate(),
        Fate::Denied
    );
    assert!(rig.choose(&asked, "allow_once").agent.is_empty());
}

#[test]
fn a_subagents_command_runs_in_the_subagents_folder() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "accept-edits"]);
    rig.update(
        "subagent_update",
        json!({"sessionId": "child", "cwd": machine.path("../outside")}),
    );
    assert_eq!(
        rig.request_in("child", run("rm secret"), ONCE).fate(),
        Fate::Asked
    );
    assert_eq!(
        rig.agent_call(
            "terminal/create",
            json!({"sessionId": "child", "command": "rm secret"})
        )
        .fate(),
        Fate::Asked
    );
}

#[test]
fn a_yes_loses_to_a_deny_rule_that_came_meanwhile_and_never_lowers_the_mode() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--ceiling", "yolo"]);
    let (command, change) = (rig.request(run("make")), rig.request(edit("a")));
    machine.configure("[permissions]\ndeny = ['Bash(make)']");
    rig.prompt("more");
    assert_eq!(rig.choose(&command, "allow_once").fate(), Fate::Denied);
    rig.set_mode("yolo");
    assert!(
        rig.choose(&change, "allow_always")
            .updates("current_mode_update")
            .is_empty()
    );
}

#[test]
fn an_agent_cannot_put_one_session_under_anothers_mode() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--ceiling", "yolo"]);
    rig.open("other");
    rig.set_mode("yolo");
    rig.update("subagent_update", json!({"sessionId": "other"}));
    assert_eq!(
        rig.request_in("other", run("make"), ONCE).fate(),
        Fate::Asked
    );
}
