//! `run`, with the stand-in as its agent.

use std::process::{Child, Command, Stdio};

use crate::support::*;

struct Task {
    agent: Peer,
    prompt: Value,
}

fn command(machine: &Machine, flags: &[&str]) -> (Command, Peer) {
    let (agent, folder) = machine.stand_in();
    let mut command = machine.command(&[&["run", "TASK.md"], flags, &["--"]].concat());
    command.args(agent).stdin(Stdio::null());
    (command, Peer::at(&folder))
}

impl Task {
    fn begin(mut agent: Peer) -> Self {
        for result in [json!({"protocolVersion": 1}), json!({"sessionId": "s"})] {
            let request = agent.until(|_| true);
            agent.answer(&request, result);
        }
        Self {
            prompt: agent.until(|_| true),
            agent,
        }
    }

    fn send(&mut self, call: Value) {
        let params = json!({
            "sessionId": "s",
            "toolCall": call,
            "options": options(&["yes:allow_once", "no:reject_once"]),
        });
        self.agent
            .send(json!({"id": 0, "method": "session/request_permission", "params": params}));
    }

    fn is_allowed(&mut self) -> bool {
        self.agent.until(|frame| frame["id"] == 0)["result"]["outcome"]["optionId"] == "yes"
    }

    fn may(&mut self, call: Value) -> bool {
        self.send(call);
        self.is_allowed()
    }

    fn say(&mut self, text: &str) {
        let content = json!({"type": "text", "text": text});
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
        let params = json!({"sessionId": "s", "update": update});
        self.agent
            .send(json!({"method": "session/update", "params": params}));
    }

    fn end(&mut self) {
        self.agent
            .answer(&self.prompt, json!({"stopReason": "end_turn"}));
    }
}

/// Runs the task file with no terminal, while `act` plays the agent.
fn carry_out(machine: &Machine, flags: &[&str], act: impl FnOnce(&mut Task, &Child)) -> Ran {
    let (mut command, agent) = command(machine, flags);
    let [out, err] = ["../out", "../err"].map(|name| machine.put(name, ""));
    let mut child = command
        .stdout(std::fs::File::create(&out).unwrap())
        .stderr(std::fs::File::create(&err).unwrap())
        .spawn()
        .unwrap();
    let mut task = Task::begin(agent);
    act(&mut task, &child);
    Ran {
        status: exit_status(&mut child),
        out: text(&out),
        err: text(&err),
    }
}

fn with_task(task: &str) -> Machine {
    let machine = Machine::new();
    machine.put("TASK.md", task);
    machine
}

#[test]
fn frontmatter_declares_and_never_grants() {
    let machine = with_task("\u{feff}---\r\napproval: auto\r\n---\r\nBuild it.\r\n");
    let ran = carry_out(&machine, &[], |task, _| {
        assert_eq!(task.prompt["params"]["prompt"][0]["text"], "Build it.");
        assert!(!task.may(run("cargo build")));
        task.agent
            .until(|frame| frame["method"] == "session/cancel");
        task.end();
    });
    assert_eq!((ran.status, ran.out.matches("declares").count()), (3, 1));
    has(
        ran.out.lines().next().unwrap(),
        &["declares auto", "runs in default", "--permission-mode auto"],
    );
    has(ran.out, &["--allow 'Bash(cargo build *)'"]);
}

#[test]
fn a_directive_in_any_other_place_declares_nothing_and_the_run_goes_on() {
    for (task, warns) in [
        ("approval: auto\nGo.", true),
        ("Go.\n---\napproval: auto\n---", true),
        ("---\nmeta:\n  approval: auto\n---\nGo.", true),
        ("---\n  approval: auto\n---\nGo.", true),
        ("---\napproval: auto\nGo.", true),
        ("---\napproval: plan\napproval: auto\n---\nGo.", true),
        ("---\napproval: sure\n---\nGo.", true),
        ("---\nappro<!-- -->val: auto\n---\nGo.", false),
        ("---\ntitle: x\n---\nGo.", false),
    ] {
        let ran = carry_out(&with_task(task), &[], |task, _| task.end());
        assert_eq!(
            (
                ran.status,
                format!("{ran:?}").contains("declares"),
                ran.err.contains("is ignored")
            ),
            (0, false, warns),
            "{task}: {ran:?}"
        );
    }
}

#[test]
fn each_mode_given_is_the_mode_that_runs() {
    let model = Model::new();
    for (mode, expected) in [
        ("plan", [false; 3]),
        ("default", [false; 3]),
        ("accept-edits", [true, false, false]),
        ("auto", [true, true, false]),
        ("yolo", [true; 3]),
    ] {
        let flags = [&model.flags(mode)[..], &["--json", "--on-ask", "deny"]].concat();
        let ran = carry_out(&with_task("Go."), &flags, |task, _| {
            let edits = task.may(edit("a"));
            task.send(run("make"));
            if mode == "auto" {
                model.next().say(&verdict("allow"));
            }
            assert_eq!(
                [edits, task.is_allowed(), task.may(run("make $(id)"))],
                expected,
                "{mode}"
            );
            drop(task.agent.take_output());
        });
        assert!(
            lines(&ran.out)
                .iter()
                .filter(|line| !line["mode"].is_null())
                .all(|line| line["mode"] == mode),
            "{ran:?}"
        );
    }
}

#[test]
fn a_run_inherits_nothing_that_raises_it_from_chats() {
    let machine = with_task("/gate trust").with("ACP_GATE_PERMISSION_MODE", "yolo");
    machine.configure("permission_mode = 'yolo'");
    let mut chat = machine.in_turn(&["--permission-mode", "default"]);
    let asked = chat.request(run("make all"));
    chat.choose(&asked, "allow_always");
    let attempt = |call: Value| {
        carry_out(&machine, &[], |task, _| {
            task.may(call);
            task.end();
        })
    };
    assert_eq!(attempt(run("make all")).status, 3);
    has(attempt(edit("a")).out, &["--permission-mode accept-edits"]);
    assert_eq!(machine.run(&["trust", "--list"]).out, "");
    machine.configure("[run]\npermission_mode = 'accept-edits'\n[permissions]\nask = ['Edit(b)']");
    assert_eq!(
        [attempt(edit("a")).status, attempt(edit("b")).status],
        [0, 3]
    );
}

#[test]
fn on_ask_deny_tells_the_model_goes_on_and_lists_the_refusals() {
    let ran = carry_out(&with_task("Go."), &["--on-ask", "deny"], |task, _| {
        assert!(!task.may(run("make all")));
        task.end();
        task.prompt = task.agent.until(|_| true);
        has(&task.prompt, &["Bash(make all)", "no person"]);
        task.say("Fine\u{1b}[2J");
        task.end();
    });
    assert_eq!(ran.status, 0);
    has(
        ran.out,
        &["Fine\\u{1b}[2J\nDone.\nRefused `Bash(make all)`"],
    );
}

#[test]
fn a_time_limit_and_an_interrupt_cancel_the_turn() {
    for (flags, words) in [
        (&["--timeout", "2"][..], "ran out of time"),
        (&[], "interrupted"),
    ] {
        let ran = carry_out(&with_task("Go."), flags, |task, child| {
            if flags.is_empty() {
                Command::new("kill")
                    .args(["-s", "INT", &child.id().to_string()])
                    .status()
                    .unwrap();
            }
            task.agent
                .until(|frame| frame["method"] == "session/cancel");
        });
        assert_eq!(ran.status, 1);
        has(ran.err, &[words]);
    }
}

#[test]
fn on_a_terminal_the_person_sees_a_harmless_diff_and_decides() {
    let machine = with_task("Go.");
    let (command, agent) = command(&machine, &[]);
    let mut terminal = Terminal::start(command);
    let mut task = Task::begin(agent);
    for (path, key, is_allowed) in [("one", "1\n", true), ("two", "\n", false)] {
        task.send(json!({
            "kind": "edit",
            "content": [
                {"type": "diff", "path": path, "oldText": "old", "newText": format!("\u{1b}[2J{path}")},
            ],
        }));
        assert!(
            !terminal
                .until(&format!("+ \\u{{1b}}[2J{path}"))
                .contains("\u{1b}[2J")
        );
        terminal.type_in(key);
        assert_eq!(task.is_allowed(), is_allowed);
    }
    task.end();
    terminal.until("the agent stopped at a refusal");
    assert_eq!(exit_status(&mut terminal.child), 1);
}

#[test]
fn the_agent_cannot_enter_plan_since_nobody_could_end_it() {
    let ran = carry_out(&with_task("Go."), &["--flavor", "qwen"], |task, _| {
        assert!(!task.may(json!({"_meta": {"toolName": "enter_plan_mode"}})));
        let update = json!({"sessionUpdate": "current_mode_update", "currentModeId": "plan"});
        task.agent.send(
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
        );
        has(task.agent.until(|_| true), &["session/set_mode", "default"]);
        task.end();
        has(task.agent.until(|_| true), &["continueLastTurn"]);
        task.say("Done without it.");
        task.end();
    });
    has(ran.out, &["nobody is there to end plan mode"]);
}

#[test]
fn an_agent_that_stops_at_a_denial_is_sent_on_and_fails_the_run_if_it_always_does() {
    for (stops, status) in [(2, 0), (6, 1)] {
        let ran = carry_out(&with_task("Go."), &["--deny", "Bash(make *)"], |task, _| {
            for turn in 1..=stops {
                assert!(!task.may(run("make all")));
                task.end();
                if turn < 6 {
                    task.prompt = task.agent.until(|_| true);
                    has(&task.prompt, &["Go on with the task"]);
                }
            }
            if status == 0 {
                assert!(task.may(run("ls")));
                task.end();
            }
        });
        assert_eq!(
            (ran.status, ran.out.contains("Done.")),
            (status, status == 0),
            "{ran:?}"
        );
    }
}

#[test]
fn on_a_terminal_a_rule_can_hold_for_the_rest_of_the_run_and_no_longer() {
    let machine = with_task("Go.");
    let (command, agent) = command(&machine, &[]);
    let mut terminal = Terminal::start(command);
    let mut task = Task::begin(agent);
    task.send(run("cargo test a"));
    terminal.until("[2] Allow Bash(cargo test *) for the rest of this run");
    terminal.type_in("2\n");
    assert!(task.is_allowed() && task.may(run("cargo test b")));
    task.end();
    assert_eq!(exit_status(&mut terminal.child), 0);
    machine.check(&[], "ask", &["cargo test b"]);
}

#[test]
fn the_hint_names_the_narrowest_rules_and_never_yolo() {
    let machine = with_task("Go.");
    let ran = carry_out(&machine, &["--on-ask", "deny"], |task, _| {
        for call in [
            run("cargo test > log"),
            edit("../outside/secret"),
            run("make $(cat log)"),
        ] {
            assert!(!task.may(call));
        }
        task.end();
        task.prompt = task.agent.until(|_| true);
        task.say("Fine");
        task.end();
    });
    let root = machine.root.display();
    has(
        &ran.out,
        &[
            &format!("--allow 'Bash(cargo test *)' --allow 'Edit(/{root}/project/log)'"),
            &format!("--allow 'Edit(/{root}/outside/secret)'"),
        ],
    );
    assert!(!ran.out.contains("yolo"), "{ran:?}");
}

#[test]
fn a_refusal_with_nobody_there_is_no_persons_and_gives_no_notice() {
    let machine = with_task("Go.");
    machine.configure("notify = ['touch', 'told']");
    let record = machine.path("../recording.ndjson");
    carry_out(&machine, &["--record", &record], |task, _| {
        assert!(!task.may(run("make")));
        task.end();
    });
    let logged = lines(&machine.run(&["log", "--json", "--verdict", "deny"]).out);
    assert_eq!(logged[0]["by"], "unattended");
    assert!(!machine.home.join("told").exists());

    let as_released = text(record.as_ref()).replace(r#""by":"unattended""#, r#""by":"person""#);
    has(&as_released, &[r#""by":"person""#]);
    machine.put(&record, as_released);
    assert_eq!(machine.run(&["replay", &record]).status, 0);
}

/// Prints a line on each stream, keeps what it is sent, and ends its turn with `$1`.
const CHATTY_AGENT: &str = r#"
    echo debug-on-errors >&2; echo debug-on-output
    models='{"currentModelId":"big","availableModels":[{"modelId":"big","name":"Big"},{"modelId":"s-1","name":"Small"}]}'
    while read -r line; do
        printf '%s\n' "$line" >>sent
        id=$(printf '%s' "$line" | grep -oE '"id":("[^"]*"|[0-9]+)' | head -1)
        [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",$id,\"result\":{\"protocolVersion\":1,\"sessionId\":\"s\",\"models\":$models,\"stopReason\":\"$1\"}}"
    done"#;

/// Also returns the frames that the agent was sent.
fn with_chatty_agent(arguments: &[&str], input: &str, stop: &str) -> (Ran, Vec<Value>) {
    let machine = Machine::new();
    let ran = machine.feed(
        &[arguments, &["--", "sh", "-c", CHATTY_AGENT, "-", stop]].concat(),
        input,
    );
    (ran, lines(&text(&machine.workspace.join("sent"))))
}

#[test]
fn a_task_comes_from_standard_input_or_a_flag() {
    for (arguments, input, prompt) in [
        (
            &["run", "-"][..],
            "\u{feff}---\r\napproval: plan\r\n---\r\nGo.\r\n",
            "Go.",
        ),
        (&["run", "--prompt", "- one\n- two"], "", "- one\n- two"),
    ] {
        let (ran, sent) = with_chatty_agent(arguments, input, "end_turn");
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_eq!(sent[2]["params"]["prompt"][0]["text"], prompt);
    }
    for (arguments, words) in [
        (&["run", "-"][..], "standard input holds no task"),
        (&["run", "--prompt", " "], "holds no task"),
        (&["run", "fix the tests"], "--prompt TEXT"),
        (&["run", "a.md", "--prompt", "a"], "cannot be used with"),
    ] {
        let (ran, sent) = with_chatty_agent(arguments, "", "end_turn");
        assert_eq!((ran.status, sent.len()), (2, 0));
        has(ran.err, &[words]);
    }
}

#[test]
fn the_model_is_set_ahead_of_the_task_or_the_task_does_not_start() {
    let (ran, sent) = with_chatty_agent(&["run", "-p", "Go.", "--model", "small"], "", "end_turn");
    assert_eq!(
        (
            ran.status,
            &sent[2]["params"]["modelId"],
            &sent[3]["method"]
        ),
        (0, &json!("s-1"), &json!("session/prompt"))
    );
    let (ran, sent) = with_chatty_agent(&["run", "-p", "Go.", "--model", "bigg"], "", "end_turn");
    assert_eq!(ran.status, 2);
    assert!(sent.iter().all(|frame| frame["method"] != "session/prompt"));
    has(ran.err, &["did you mean `big`", "`s-1`"]);
}

#[test]
fn the_agents_debug_output_shows_only_on_failure_or_on_request() {
    for (arguments, stop, is_shown) in [
        (&["run", "-p", "Go."][..], "end_turn", false),
        (&["run", "-p", "Go."], "refusal", true),
        (&["run", "-p", "Go.", "--verbose"], "end_turn", true),
        (&["run", "-p", "Go.", "--verbose"], "refusal", true),
        (&["run", "-p", "Go.", "--model", "bigg"], "", false),
        (&["doctor"], "", false),
        (&["doctor", "--verbose"], "", true),
    ] {
        let (ran, _) = with_chatty_agent(arguments, "", stop);
        assert_eq!(
            ran.err.matches("debug-on").count(),
            2 * usize::from(is_shown),
            "{ran:?}"
        );
    }
    let died = Machine::new().run(&["doctor", "--", "sh", "-c", "echo no-key >&2; exit 3"]);
    assert_eq!(died.err.matches("no-key").count(), 1, "{died:?}");
}
