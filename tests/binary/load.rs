//! Large, deep and many: each gets a verdict or a named refusal, in bounded memory.

use std::io::Write;

use crate::support::*;

/// The gate's arguments under `ulimit`, and all that it prints, with its status last.
fn limited(machine: &Machine, limit: &str, arguments: &str) -> String {
    let managed = machine.root.join("managed.toml");
    machine.bash(&format!(
        "ulimit {limit}; ACP_GATE_MANAGED_CONFIG={} {GATE} {arguments} 2>&1 | cut -c-300; echo status ${{PIPESTATUS[0]}}",
        managed.display()
    ))
}

const SMALL: &str = if cfg!(target_os = "linux") {
    "-v 250000"
} else {
    "-c 0"
};

#[test]
fn the_longest_and_the_deepest_commands_get_a_verdict_in_little_memory() {
    let machine = Machine::new();
    // What is repeated ahead of the middle, the middle, and what is repeated after it.
    for (before, middle, after) in [
        ("", "echo", " a"),
        ("", "xargs", " -x"),
        ("", "xargs", " --odd"),
        ("env ", "a", ""),
        ("eval ", "a", ""),
        ("a;", "a", ""),
        ("a&&", "a", ""),
        ("a|", "a", ""),
        ("! ", "a", ""),
        ("time ", "a", ""),
        ("coproc ", "a", ""),
        ("(", "a", ")"),
        ("( ", "a", ")"),
        ("{ ", "a", ";}"),
        ("f()", "{ a;}", ""),
        ("if ", "a", ";then a;fi"),
        ("while ", "a", ";do a;done"),
        ("for a in b c;do ", "a", ";done"),
        ("${a:-", "a", "}"),
        ("\"${a:-", "a", "}\""),
        ("$[", "1", "]"),
        ("{a,", "a", "}"),
        ("a=(", "a", ")"),
    ] {
        let times = 16_000 / (before.len() + after.len());
        let line = [&before.repeat(times), middle, &after.repeat(times)].concat();
        gets_a_verdict(&machine, &line);
    }
    for (start, repeated, end) in [
        ("[[ ", "! ", "a ]]"),
        ("[[ ", "( ", "a ]]"),
        ("[[ ", "( ! ! ! ", "a ]]"),
        ("[[ ", "a && ", "a ]]"),
        ("(( ", "1+", "1 ))"),
        ("(( ", "-", "1 ))"),
        ("(( ", "a=", "1 ))"),
        ("echo $(( ", "1?1:", "1 ))"),
        ("if a;then a;", "elif a;then a;", "fi"),
        ("find . ", "\\( ", ""),
    ] {
        gets_a_verdict(
            &machine,
            &[start, &repeated.repeat(16_000 / repeated.len()), end].concat(),
        );
    }
}

#[track_caller]
fn gets_a_verdict(machine: &Machine, line: &str) {
    machine.put("line", format!("Bash({line})"));
    let printed = limited(machine, SMALL, "explain --json - <line");
    assert!(
        printed.ends_with("status 0\n"),
        "{}: {printed}",
        &line[..40]
    );
}

#[test]
fn a_file_that_is_nested_too_deeply_gets_a_named_error() {
    let deep = |start: &str, opener: &str| format!("{start}{}", opener.repeat(20_000));
    let explain = "explain --adopt-rules ls --agent";
    for (file, text, arguments) in [
        (
            ".claude/settings.json",
            deep("{\"a\":", "["),
            format!("{explain} claude"),
        ),
        (
            "opencode.json",
            deep("", "{a:"),
            format!("{explain} opencode"),
        ),
        (".acp-gate.toml", deep("a=", "["), "explain ls".into()),
        (
            ".acp-gate.toml",
            deep("", "a.") + "a=1",
            "explain ls".into(),
        ),
        (
            "mine.toml",
            deep("a=", "{a="),
            "doctor --manifest mine.toml".into(),
        ),
        (
            "task.md",
            deep("---\napproval: ", "[") + "\n---\ngo",
            "run task.md -- cat".into(),
        ),
        (
            "import.json",
            deep("{\"a\":", "["),
            "rules --import import.json".into(),
        ),
    ] {
        let machine = Machine::new();
        machine.put(file, text);
        let printed = limited(&machine, SMALL, &arguments);
        let has_ended_itself = ["0", "1", "2"]
            .iter()
            .any(|status| printed.ends_with(&format!("status {status}\n")));
        assert!(
            has_ended_itself && printed.contains(file),
            "{file}: {printed}"
        );
    }
}

#[test]
fn an_empty_command_is_an_error_in_setup() {
    let machine = Machine::new();
    machine.configure("[agents.claude]\ncommand = []");
    let ran = machine.run(&["setup", "zed", "--agent", "claude"]);
    assert_eq!(ran.status, 2);
    has(ran.err, &["`command`", "is empty"]);
}

fn requests(calls: impl Iterator<Item = Value>) -> String {
    let frame = |(id, mut call): (usize, Value)| {
        call["toolCallId"] = json!(format!("call-{id}"));
        let params = json!({"sessionId": "s", "toolCall": call, "options": options(&["yes:allow_once", "no:reject_once"])});
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params})
        )
    };
    calls.enumerate().map(frame).collect()
}

#[test]
fn as_many_calls_as_may_be_open_are_asked_and_none_counts_as_run_unasked() {
    const OPEN: usize = 4096;
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]).unwatched();
    let mut output = rig.agent.take_output();
    let batch = requests((0..=OPEN).map(|n| edit(&format!("{n}.txt"))));
    let writer = std::thread::spawn(move || output.write_all(batch.as_bytes()).map(|()| output));
    let questions: Vec<Value> = (0..OPEN)
        .map(|_| {
            rig.editor
                .until(|frame| frame["method"] == "session/request_permission")
        })
        .collect();
    has(rig.agent.line().unwrap(), &["4096 requests are open"]);
    let mut output = writer.join().unwrap().unwrap();
    for question in &questions[..600] {
        let option = &question["params"]["options"][0]["optionId"];
        rig.editor.answer(
            question,
            json!({"outcome": {"outcome": "selected", "optionId": option}}),
        );
        has(rig.agent.line().unwrap(), &["yes"]);
        rig.editor.line();
    }
    for n in 0..600 {
        let mut update = edit(&format!("{n}.txt"));
        update["sessionUpdate"] = json!("tool_call_update");
        update["toolCallId"] = json!(format!("call-{n}"));
        update["status"] = json!("completed");
        let frame = json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}});
        writeln!(output, "{frame}").unwrap();
        assert_eq!(rig.editor.line().unwrap(), frame.to_string());
    }
}

#[test]
fn stop_overtakes_a_batch_of_commands_that_are_slow_to_judge() {
    const BATCH: usize = 200;
    let machine = Machine::new();
    for n in 0..990 {
        machine.put(&format!("many/{n}.png"), "");
    }
    let mut rig = machine.in_turn(&[]).unwatched();
    rig.agent
        .bytes(requests((0..BATCH).map(|_| run("mv many/*.png all/"))).as_bytes());
    rig.editor
        .until(|frame| frame["method"] == "session/request_permission");
    rig.editor
        .send(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
    let seen = std::iter::from_fn(|| rig.editor.line());
    let asked = seen
        .take_while(|line| !line.contains("$/cancel_request"))
        .filter(|line| line.contains("request_permission"));
    assert!(asked.count() < BATCH / 2);
}

#[test]
fn half_a_line_in_the_log_swallows_no_record() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.request(run("ls one"));
    let log = machine.state().join("audit.ndjson");
    std::fs::write(&log, text(&log) + r#"{"version":1,"ti"#).unwrap();
    rig.request(run("ls two"));
    has(machine.run(&["log"]).out, &["ls one", "ls two"]);
}

#[test]
fn a_file_that_a_killed_gate_left_half_written_goes_after_an_hour() {
    let machine = Machine::new();
    let scratch = machine.state().join("tmp");
    std::fs::create_dir_all(&scratch).unwrap();
    for minutes in [50, 70] {
        let file = std::fs::File::create(scratch.join(minutes.to_string())).unwrap();
        let age = std::time::Duration::from_secs(60 * minutes);
        file.set_modified(std::time::SystemTime::now() - age)
            .unwrap();
    }
    machine.run(&["rules", "--add", "Bash(make)"]);
    assert!(scratch.join("50").exists() && !scratch.join("70").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_limit_on_the_size_of_files_ends_the_log_and_not_the_gate() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let limit = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    prlimit(Some(Pid::from_child(&rig.child)), Resource::Fsize, limit).unwrap();
    let seen = rig.request(run("ls"));
    assert_eq!(seen.fate(), Fate::Allowed);
    has(seen.said(), &["not being logged", "too large"]);
}
