//! A policy as code: its tests, its messages, and the administrator's last word.

use crate::support::*;

const PNPM: &str = r#"[permissions]
deny = [{ rule = "Bash(npm *)", message = "use pnpm" }, "Bash(sudo *)"]
ask = [{ rule = "Edit(pnpm-lock.yaml)", message = "run `pnpm install` instead" }]
"#;

#[test]
fn expect_fails_on_any_other_decision() {
    let machine = Machine::new();
    let status = |expected, input| {
        machine
            .feed(&["explain", "--expect", expected, "-"], input)
            .status
    };
    assert_eq!(status("allow", "ls\ngit log\n"), 0);
    assert_eq!(status("ASK", "make\n"), 0);
    assert_eq!(status("allow", "make\nls\n"), 1);
    assert_eq!(status("deny", "make\n"), 1);
    assert_eq!(status("deny", "Bash(\nmake\n"), 2);
    assert_eq!(status("deny", "\n"), 2);
    assert_eq!(status("refuse", "make\n"), 2);
    has(
        machine.run(&["explain", "--expect", "deny", "make"]).err,
        &["expected deny for `make`, but it is ask"],
    );
}

#[test]
fn doctor_checks_the_examples_of_every_file_where_it_lies() {
    let machine = Machine::new();
    let example = |action: &str, expect: &str| {
        format!("[[examples]]\naction = '{action}'\nexpect = '{expect}'\n")
    };
    machine.put(
        "../managed.toml",
        example("make", "allow") + "mode = 'yolo'\n",
    );
    machine.configure(example("Edit(notes.txt)", "ask"));
    let project = |rule: &str| {
        let examples = example("Read(keys/a)", "deny") + &example("make test", "allow");
        format!("[permissions]\ndeny = ['{rule}']\nallow = ['Bash(make test)']\n{examples}")
    };
    let doctor = || {
        let mut command = machine.command(&["doctor"]);
        machine.finish(command.current_dir(machine.path("src")), "")
    };
    machine.put(".acp-gate.toml", project("Read(/keys)"));
    let ran = doctor();
    assert_eq!(ran.status, 0, "{ran:?}");
    has(ran.out, &["4 of 4 hold", "not trusted"]);

    machine.put(".acp-gate.toml", project("Read(/key)"));
    let ran = doctor();
    assert_eq!(ran.status, 1);
    has(
        ran.out,
        &[
            ".acp-gate.toml:4: expected deny for `Read(keys/a)` in default, but it is allow",
            "3 of 4 hold",
        ],
    );

    machine.put(".acp-gate.toml", example("make", "allow"));
    machine.run(&["rules", "--add", "Bash(make)"]);
    assert_eq!(
        doctor().status,
        1,
        "a person's own answer counts for nothing"
    );

    machine.configure(example("Bsh(ls)", "allow"));
    has(
        doctor().out,
        &["config.toml:1: bad action", "did you mean `Bash`"],
    );
    machine.configure(example("ls", "alow"));
    has(doctor().err, &["config.toml:3", "did you mean `allow`"]);
}

#[test]
fn a_rules_message_reaches_the_person_and_the_model() {
    let machine = Machine::new();
    machine.put(".acp-gate.toml", PNPM);
    let record = machine.path("../recording.ndjson");
    let mut rig = machine.in_turn(&["--record", &record]);
    let npm = json!({"command": "npm", "args": ["install"]});
    let denied = rig.agent_call("terminal/create", npm);
    has(denied.said(), &["the rule says `use pnpm`"]);
    has(
        json!(denied.agent),
        &["use pnpm", "go by what the rule says"],
    );
    assert!(!rig.request(run("sudo ls")).said().contains("says"));

    let asked = rig.agent_call(
        "fs/write_text_file",
        json!({"path": machine.path("pnpm-lock.yaml"), "content": ""}),
    );
    has(asked.asked_call(), &["run `pnpm install` instead"]);
    has(
        json!(rig.choose(&asked, "reject_once").agent),
        &["rejected", "run `pnpm install` instead"],
    );
    rig.leave();
    assert_eq!(machine.run(&["replay", &record]).status, 0);
    has(machine.run(&["rules"]).out, &["\"use pnpm\""]);
}

#[test]
fn a_message_is_short_plain_text_on_a_rule_that_stops() {
    let machine = Machine::new();
    let long = format!(
        "deny = [{{ rule = 'Bash', message = '{}' }}]",
        "a".repeat(301)
    );
    for (list, words) in [
        (
            "allow = [{ rule = 'Bash', message = 'a' }]",
            "only deny and ask",
        ),
        (
            "deny = [{ rule = 'Bash', mesage = 'a' }]",
            "did you mean `message`",
        ),
        ("deny = [{ message = 'a' }]", "missing key `rule`"),
        ("deny = [7]", "a rule in quotes"),
        (&long, "longer than 300"),
    ] {
        machine.configure(format!("[permissions]\n{list}"));
        has(machine.run(&["rules"]).err, &["config.toml:2", words]);
    }
    machine.configure("[[permissions.deny]]\nrule = 'Bash'\nmessage = \"a\\n b\\u001b[2J\"");
    has(
        machine.run(&["explain", "ls"]).out,
        &[r"says `a b\u{1b}[2J`"],
    );
}

#[test]
fn managed_rules_only_ignores_all_else_that_widens() {
    let machine = Machine::new();
    let outside = machine.root.join("outside");
    machine.configure(format!(
        "additional_directories = ['{}']\n[permissions]\nallow = ['Bash(user)']\n\
         read_only = ['Bash(reader)']\nunconfined = ['Bash(loose)']\ndeny = ['Bash(ls)']",
        outside.display()
    ));
    machine.put(".acp-gate.toml", "permissions.allow = ['Bash(project)']");
    let settings = json!({"permissions": {"allow": ["Bash(adopted)"]}});
    machine.put("../home/.claude/settings.json", settings.to_string());
    assert_eq!(machine.run(&["rules", "--add", "Bash(stored)"]).status, 0);
    let flags = [
        "--allow",
        "Bash(flag)",
        "--trust-project",
        "--agent",
        "claude",
        "--adopt-rules",
    ];
    let widened = [
        "user",
        "reader",
        "loose",
        "project",
        "adopted",
        "stored",
        "flag",
        "cat ../outside/secret",
    ];
    let manage = |only| {
        machine.put(
            "../managed.toml",
            format!("managed_rules_only = {only}\npermissions.allow = ['Bash(managed)']"),
        )
    };

    manage(false);
    machine.check(&flags, "allow", &widened);
    assert_eq!(
        machine
            .in_turn(&[])
            .request(run("make all"))
            .offered()
            .len(),
        3
    );

    manage(true);
    machine.check(&flags, "ask", &widened);
    machine.check(&flags, "allow", &["managed"]);
    machine.check(&flags, "deny", &["ls"]);
    has(
        machine.run(&["rules"]).err,
        &["managed_rules_only", "managed.toml:1"],
    );
    has(
        machine.run(&["rules", "--add", "Bash(make)"]).err,
        &["only the administrator"],
    );
    assert_eq!(
        lines(&machine.run(&["explain", "--json", "make all"]).out)[0]["always"],
        Value::Null
    );
    let mut rig = machine.in_turn(&[]);
    assert_eq!(
        rig.request(run("make all")).offered(),
        ["Allow once", "Reject"]
    );
    assert_eq!(
        rig.request_in("s", run("make"), &["always:allow_always", "no:reject_once"])
            .offered(),
        ["no"]
    );
    let stray = rig.request_in(
        "stray",
        run("make"),
        &["always:allow_always", "no:reject_once"],
    );
    assert_eq!(stray.offered(), ["no"]);
    has(
        rig.prompt("/gate allow Bash(make)").said(),
        &["only the administrator"],
    );

    machine.configure("managed_rules_only = false");
    has(
        machine.run(&["rules"]).err,
        &["config.toml:1", "only in the managed file"],
    );
}
