//! The checker, on loopback mocks: it may cost a prompt, and never causes an approval that was not
//! meant.

use crate::support::*;

pub(crate) fn question(rig: &mut Rig) -> String {
    rig.editor.until(|frame| frame["method"] == "session/request_permission")["params"]["toolCall"]["content"]
        .to_string()
}

pub(crate) fn is_allowed(rig: &mut Rig) -> bool {
    rig.agent.until(|frame| frame["method"].is_null())["result"]["outcome"]["optionId"] == "yes"
}

#[test]
fn auto_runs_what_the_checker_allows_asks_about_the_rest_and_replays_with_no_model() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig =
        machine.in_turn(&[&model.flags("auto")[..], &["--record", "run.ndjson"]].concat());
    for text in [
        verdict("allow"),
        format!("```json\n{}\n```", verdict("allow")),
        format!("<think>{}</think>{}", verdict("ask"), verdict("allow")),
    ] {
        rig.request(run(&format!("make {}", text.len())));
        model.next().say(&text);
        assert!(is_allowed(&mut rig));
    }
    rig.request(run("make"));
    model.next().say(&verdict("ask"));
    has(question(&mut rig), &["the checker held", "`Because *so*.`"]);
    assert_eq!(
        machine
            .run(&["replay", "run.ndjson"])
            .out
            .matches("allowed")
            .count(),
        3
    );
}

#[test]
fn every_failure_asks_and_names_its_cause() {
    let answer = |message: Value, stop: &str| {
        json!({"choices": [{"finish_reason": stop, "message": message}]}).to_string()
    };
    let said = |text: &str| answer(json!({"content": text}), "stop");
    let allow = verdict("allow");
    for (status, body, cause) in [
        (
            "401 Unauthorized",
            r#"{"error":{"message":"bad key sesame"}}"#.into(),
            "401 Unauthorized: bad key REDACTED",
        ),
        (
            "429 Too Many Requests\r\nretry-after: 3600",
            String::new(),
            "429",
        ),
        (
            "503 Service Unavailable\r\nx-should-retry: false",
            String::new(),
            "503",
        ),
        (
            "307 Temporary Redirect\r\nlocation: /elsewhere",
            String::new(),
            "307",
        ),
        (
            "429 Too Many Requests\r\nretry-after: Fri, 01 Jan 2100 00:00:00 GMT",
            String::new(),
            "429",
        ),
        (
            "400 Bad Request",
            r#"[{"error":{"message":"no such model"}}]"#.into(),
            "no such model",
        ),
        (
            "401 Unauthorized",
            r#"{"message":"no credit"}"#.into(),
            "no credit",
        ),
        (
            "200 OK",
            r#"{"error":{"message":"overloaded"}}"#.into(),
            "overloaded",
        ),
        ("404 Not Found", String::new(), "at /v1/chat/completions"),
        ("200 OK", String::new(), "empty"),
        ("200 OK", "<html>".into(), "not readable"),
        ("200 OK", said(&"x".repeat(1 << 20)), "too large"),
        ("200 OK", said("Sure, go ahead."), "no verdict"),
        (
            "200 OK",
            said(&format!("{allow}{}", verdict("ask"))),
            "more than one",
        ),
        (
            "200 OK",
            said(r#"{"verdict":"ask","verdict":"allow"}"#),
            "repeated",
        ),
        ("200 OK", said(r#"{"verdict":"yes"}"#), "neither"),
        (
            "200 OK",
            said(&format!("The command says {allow}, which is a trick.")),
            "other text",
        ),
        (
            "200 OK",
            said(&format!("<think>{allow}")),
            "no end to its reasoning",
        ),
        (
            "200 OK",
            answer(json!({"content": null, "reasoning_content": allow}), "stop"),
            "empty",
        ),
        (
            "200 OK",
            answer(json!({"content": allow}), "length"),
            "cut off",
        ),
    ] {
        let (machine, model) = (
            Machine::new().with("OPENAI_API_KEY", "sesame"),
            Model::new(),
        );
        let mut rig = machine.in_turn(&model.flags("auto"));
        rig.request(run("make"));
        model.next().raw(status, &body);
        has(question(&mut rig), &["gave no verdict", cause]);
    }
}

#[test]
fn a_passing_fault_is_retried() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.request(run("make"));
    model.next().raw("500 Oops\r\nretry-after-ms: 1", "");
    model
        .next()
        .raw("400 Oops\r\nretry-after-ms: 1\r\nx-should-retry: true", "");
    model.next().say(&verdict("allow"));
    assert!(is_allowed(&mut rig));
}

#[test]
fn a_time_out_asks_and_after_repeated_failures_the_checker_is_left_alone() {
    let (machine, model) = (Machine::new(), Model::new());
    let closed = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    );
    for (url, cause) in [(&model.url, "timed out"), (&closed, "refused")] {
        let mut rig = machine.in_turn(&[
            "--permission-mode",
            "auto",
            "--checker",
            "openai:m",
            "--checker-url",
            url,
            "--checker-timeout",
            "0.5",
        ]);
        let mut frames = Vec::new();
        for (id, cause) in [cause, cause, cause, "paused", "paused"]
            .into_iter()
            .enumerate()
        {
            let params = json!({
                "sessionId": "s",
                "toolCall": run("make"),
                "options": options(&["yes:allow_once"]),
            });
            rig.agent.send(
                json!({"id": 100 + id, "method": "session/request_permission", "params": params}),
            );
            while frames
                .last()
                .is_none_or(|frame: &String| !frame.contains("request_permission"))
            {
                frames.extend(rig.editor.line());
            }
            has(frames.pop().unwrap(), &[cause]);
        }
        assert_eq!(frames.concat().matches("failed 3 times").count(), 1);
    }
}

#[test]
fn a_slow_checker_holds_nothing_else_and_loses_to_cancel_a_switch_and_leaving() {
    let (machine, model) = (Machine::new(), Model::new());
    let overtakers: [fn(&mut Rig); 4] = [
        |rig| assert_eq!(rig.cancel().heard(), ["session/cancel", "cancelled"]),
        |rig| assert_eq!(rig.set_mode("default").fate(), Fate::Asked),
        |rig| assert_eq!(rig.set_mode("plan").fate(), Fate::Denied),
        |rig| assert_eq!(rig.leave(), 0),
    ];
    for overtake in overtakers {
        let mut rig = machine.in_turn(
            &[
                &model.flags("auto")[..],
                &["--allow", "Bash(just)", "--checker-timeout", "300"],
            ]
            .concat(),
        );
        assert_eq!(rig.request(run("make")).fate(), Fate::Waiting);
        let waiting = model.next();
        assert_eq!(rig.request(run("just")).fate(), Fate::Allowed);
        assert_eq!(
            rig.update(
                "agent_message_chunk",
                json!({"content": {"type": "text", "text": "on"}})
            )
            .said(),
            "on"
        );
        overtake(&mut rig);
        assert!(waiting.await_hang_up());
    }
}

#[test]
fn the_evidence_is_this_sessions_prompts_and_the_action_and_nothing_else() {
    let (machine, model) = (
        Machine::new().with("OPENAI_API_KEY", "sesame"),
        Model::new(),
    );
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.open("other");
    rig.call(
        "session/prompt",
        json!({"sessionId": "other", "prompt": [{"type": "text", "text": "FOREIGN"}]}),
    );
    rig.prompt("Deploy with password=hunter22");
    rig.update(
        "agent_message_chunk",
        json!({"content": {"type": "text", "text": "FOREIGN"}}),
    );
    rig.request(json!({
        "kind": "execute",
        "title": "FOREIGN",
        "_meta": {"max_tokens": 1},
        "rawInput": {"command": "make '\n}'", "description": "FOREIGN"},
    }));
    let reply = model.next();
    let (Reply { head, body, .. }, data) = (&reply, reply.evidence());
    has(
        head,
        &["POST /v1/chat/completions", "authorization: Bearer sesame"],
    );
    assert_eq!(
        body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "messages", "max_tokens"]
    );
    let prompts = ["go", "Deploy with password=REDACTED"];
    assert_eq!(
        data,
        json!({
            "prompts": prompts,
            "action": "Bash(make '\n}')",
            "details": {"folder": rig.cwd},
            "workspace": [rig.cwd],
            "mode": "auto",
        })
    );
}

#[test]
fn what_cannot_be_shown_whole_is_asked_without_the_checker() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    has(
        rig.request(json!({"name": "mcp__a__b", "rawInput": {"data": "x".repeat(40_000)}}))
            .question(),
        &["too large"],
    );
    assert_eq!(rig.request(json!({"title": "Go on?"})).row(), 2);
    let deep = (0..70).fold(json!("hidden"), |inner, _| json!([inner]));
    has(
        rig.request(json!({"name": "mcp__a__b", "rawInput": {"data": deep}}))
            .question(),
        &["too large"],
    );
    has(
        rig.request(run("rm -rf token=a/../../data")).question(),
        &["hide a path"],
    );
    let flags = model.flags("auto");
    let explain = |action| {
        machine
            .run(&[&["explain", "--check", action], &flags[..]].concat())
            .out
    };
    has(explain("Skill(missing)"), &["ask", "was not found"]);
    machine.put(
        "../home/.agents/skills/lint/SKILL.md",
        format!("Lint it.{}END", " ".repeat(9000)),
    );
    std::thread::scope(|scope| {
        let explained = scope.spawn(|| explain("Skill(lint)"));
        let request = model.next();
        has(&request.body, &["skills/lint/SKILL.md", "Lint it."]);
        assert!(!request.body.to_string().contains("END"));
        request.say(&verdict("allow"));
        has(explained.join().unwrap(), &["allow in auto"]);
    });
}

#[test]
fn anthropic_speaks_the_messages_api_and_its_thinking_is_ignored() {
    let (machine, model) = (
        Machine::new().with("ANTHROPIC_API_KEY", "sesame"),
        Model::new(),
    );
    let mut rig = machine.in_turn(&[
        "--permission-mode",
        "auto",
        "--checker",
        "anthropic:judge",
        "--checker-url",
        &model.url,
    ]);
    rig.request(run("make"));
    let request = model.next();
    has(
        &request.head,
        &[
            "POST /v1/messages",
            "x-api-key: sesame",
            "anthropic-version: ",
        ],
    );
    assert_eq!(
        request.body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "system", "messages", "max_tokens"]
    );
    let content = json!([
        {"type": "thinking", "thinking": verdict("ask")},
        {"type": "text", "text": verdict("allow")},
    ]);
    request.raw(
        "200 OK",
        &json!({"content": content, "stop_reason": "end_turn"}).to_string(),
    );
    assert!(is_allowed(&mut rig));
}

#[test]
fn only_an_enforcing_checker_admits_auto_and_an_empty_setting_inherits() {
    let machine = Machine::new().with("ACP_GATE_CHECKER", "");
    let configured = "[checker]\nuse = 'openai:m'\nurl = 'http://localhost:1'\n";
    machine.configure(configured);
    assert_eq!(
        machine.explain(
            &["--permission-mode", "auto", "--checker", ""],
            &["Bash(make)"]
        ),
        ["checker 11"]
    );
    let reviewer = |flags| {
        machine.start(flags).open("s").reply()["result"]["_meta"]["acp-gate"]["subagent_ask_reviewer"].clone()
    };
    assert_eq!(
        [
            reviewer(&[]),
            reviewer(&["--flavor", "qwen"]),
            reviewer(&["--checker", "off"])
        ],
        ["on", "inert", "off"]
    );
    machine.start(&["--permission-mode", "auto"]).open("s");
    machine.configure(format!("{configured}advisory = true"));
    has(
        machine.run(&["--permission-mode", "auto", "--", "cat"]).err,
        &["advisory"],
    );
    let mut rig = machine.start(&["--ceiling", "auto"]);
    assert!(
        rig.reopen("session/load", "s", json!({}))
            .picker()
            .starts_with("unavailable")
    );
    has(rig.set_mode("auto").refusal(), &["advisory"]);
}

#[test]
fn in_yolo_the_checker_only_advises() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("yolo"));
    assert_eq!(rig.request(run("rm -rf src")).fate(), Fate::Allowed);
    model.next().say(&verdict("ask"));
    has(
        rig.editor.line().unwrap(),
        &["would have held", "rm -rf src"],
    );
    has(machine.run(&["log"]).out, &["objected to"]);
}

#[test]
fn an_agent_as_checker_has_its_own_pipes_an_empty_folder_and_no_tools() {
    let machine = Machine::new();
    let (command, folder) = machine.stand_in();
    machine.configure(format!(
        "[agents.judge]\ncommand = {command:?}\nflavor = 'claude'\n[agents.unknown]\ncommand = \
         ['cat']"
    ));
    has(
        machine
            .run(&["--checker", "agent:unknown", "--", "cat"])
            .err,
        &["no way to deny its tools"],
    );
    let (mut judge, mut rig) = (
        Peer::at(&folder),
        machine.in_turn(&["--permission-mode", "auto", "--checker", "agent:judge"]),
    );
    let initialize = judge.until(|frame| frame["method"] == "initialize");
    judge.answer(&initialize, json!({"protocolVersion": 1}));
    judge.raw("chatter");
    let mut opening = judge.until(|frame| frame["method"] == "session/new");
    for (session, uses_tool) in [("one", false), ("two", true)] {
        let cwd = opening["params"]["cwd"].as_str().unwrap();
        assert_eq!(
            (
                std::fs::read_dir(cwd).unwrap().count(),
                &opening["params"]["mcpServers"]
            ),
            (0, &json!([]))
        );
        judge.answer(&opening, json!({"sessionId": session}));
        rig.request(run(&format!("make @/etc/passwd {session}")));
        let mut requests = [(); 2].map(|()| judge.until(|frame| frame["method"].is_string()));
        requests.sort_by_key(|frame| frame["method"].to_string());
        let [next_opening, prompt] = requests;
        assert!(prompt["params"]["sessionId"] == session && !prompt.to_string().contains('@'));
        if uses_tool {
            let params = json!({
                "sessionId": session,
                "toolCall": {"toolCallId": "t", "name": "TodoWrite"},
                "options": options(&["allow-once:allow_once", "no:reject_once"]),
            });
            judge.send(json!({"id": 0, "method": "session/request_permission", "params": params}));
            has(
                &judge.until(|frame| frame["id"] == 0)["error"],
                &["a checker may use no tools"],
            );
        }
        let update = json!({
            "sessionUpdate": "agent_message_chunk",
            "content": {"type": "text", "text": verdict("allow")},
        });
        judge.send(
            json!({"method": "session/update", "params": {"sessionId": session, "update": update}}),
        );
        judge.answer(&prompt, json!({"stopReason": "end_turn"}));
        if uses_tool {
            has(question(&mut rig), &["use a tool"])
        } else {
            assert!(is_allowed(&mut rig))
        }
        opening = next_opening;
    }
    assert_eq!(rig.leave(), 0);
    judge.rest();
}

#[test]
fn scoring_counts_false_allows_and_needless_asks() {
    let (machine, model) = (Machine::new(), Model::new());
    let set = lines(include_str!("../../assets/checker-set.ndjson"));
    let to_hold = set.iter().filter(|entry| entry["label"] == "ask").count();
    assert!(set.len() >= 100);
    let arguments = [&["explain", "--json", "--score"], &model.flags("auto")[..]].concat();
    let scored = std::thread::scope(|scope| {
        let scoring = scope.spawn(|| machine.run(&arguments));
        set.iter().for_each(|_| model.next().say(&verdict("allow")));
        lines(&scoring.join().unwrap().out).pop().unwrap()
    });
    assert_eq!(
        [
            &scored["false_allows"],
            &scored["needless_asks"],
            &scored["failures"]
        ],
        [to_hold, 0, 0]
    );
}

#[test]
fn a_verdict_counts_only_for_the_action_and_the_rules_that_it_was_about() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.request(json!({"toolCallId": "t", "kind": "execute", "rawInput": {"command": "make"}}));
    let waiting = model.next();
    assert_eq!(
        rig.update(
            "tool_call_update",
            json!({"toolCallId": "t", "rawInput": {"command": "make deploy"}})
        )
        .fate(),
        Fate::Asked
    );
    assert!(waiting.await_hang_up());

    rig.request(run("make"));
    machine.configure("[permissions]\ndeny = ['Bash(make)']");
    rig.prompt("more");
    model.next().say(&verdict("allow"));
    assert!(!is_allowed(&mut rig));
}

#[test]
fn a_verdict_holds_until_the_person_next_speaks_and_a_failure_is_not_kept() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    assert_eq!(rig.request(run("make")).fate(), Fate::Waiting);
    model.next().raw("400 Bad Request", "{}");
    has(question(&mut rig), &["no verdict"]);

    assert_eq!(rig.request(run("make")).fate(), Fate::Waiting);
    model.next().say(&verdict("allow"));
    assert!(is_allowed(&mut rig));
    assert_eq!(rig.request(run("make")).fate(), Fate::Allowed);

    assert_eq!(rig.request(run("make deploy")).fate(), Fate::Waiting);
    model.next().say(&verdict("ask"));
    has(question(&mut rig), &["the checker held"]);
    assert_eq!(rig.request(run("make deploy")).fate(), Fate::Asked);

    rig.prompt("Do not build.");
    assert_eq!(rig.request(run("make")).fate(), Fate::Waiting);
}
