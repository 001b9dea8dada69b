//! The table with the sandbox, which `explain` and what-if take to hold.

use crate::support::*;

const RULES: [&str; 8] = [
    "--allow",
    "Bash(make *)",
    "--allow",
    "Bash(git add *)",
    "--ask",
    "Bash(just *)",
    "--deny",
    "Bash(frob *)",
];

/// The boundary of what is allowed, and otherwise the decision.
fn fates(machine: &Machine, mode: &str, flags: &[&str], commands: &[&str]) -> Vec<String> {
    let model = Model::new();
    let arguments = [
        &["explain", "--json", "-"],
        &model.flags(mode)[..],
        &RULES,
        flags,
    ]
    .concat();
    let fate = |line: Value| {
        let key = if line["decision"] == "allow" {
            "boundary"
        } else {
            "decision"
        };
        line[key].as_str().unwrap().to_owned()
    };
    lines(&machine.feed(&arguments, &commands.join("\n")).out)
        .into_iter()
        .map(fate)
        .collect()
}

const MODES: [&str; 5] = ["plan", "default", "accept-edits", "auto", "yolo"];

#[test]
fn each_kind_of_command_gets_its_boundary() {
    let machine = Machine::new();
    machine.configure("[permissions]\nunconfined = ['Bash(./deploy *)']");
    let table = [
        (
            "cat notes.txt",
            "read-only read-only read-only read-only none",
        ),
        ("make all", "read-only workspace workspace workspace none"),
        ("python3 -c 1", "read-only ask workspace workspace none"),
        ("./run $(./other)", "read-only ask workspace workspace none"),
        (
            "python3 /tmp/script.py",
            "read-only ask workspace workspace none",
        ),
        ("./run > /tmp/log", "deny ask workspace workspace none"),
        ("touch a", "deny ask workspace workspace none"),
        ("git add .", "deny none none none none"),
        ("./deploy now", "read-only none none none none"),
        ("ps aux", "none none none none none"),
    ];
    let commands = table.map(|(command, _)| command);
    for (column, mode) in MODES.into_iter().enumerate() {
        let wanted = table.map(|(_, fates)| fates.split(' ').nth(column).unwrap());
        assert_eq!(
            fates(&machine, mode, &["--sandbox"], &commands),
            wanted,
            "{mode}"
        );
    }
}

#[test]
fn what_does_not_run_confined_is_judged_as_without_the_sandbox() {
    let machine = Machine::new();
    machine.put("../home/.ssh/id", "");
    let commands = [
        "frob a",
        "./run; frob a",
        "just a",
        "./run && just a",
        "rm -r src",
        "find . -name a -delete",
        "./run; rm -rf $X",
        "./run > .git/hooks/a",
        "./run ../outside/secret",
        "./run /etc/absent",
        "cd ../outside && ./run",
        "./run ~/.ssh/id",
        "git commit -m a",
        "./run && git add .",
        "npm install",
        "curl example.com",
        "docker run a",
        "sudo ./run",
        "npm run dev",
        "gh pr view 1",
        "echo 'open",
        "$X a",
    ];
    for mode in &MODES[..4] {
        let without = fates(&machine, mode, &[], &commands);
        assert!(without.len() == commands.len() && !without.contains(&"none".to_owned()));
        for ((command, with), without) in commands
            .iter()
            .zip(fates(&machine, mode, &["--sandbox"], &commands))
            .zip(without)
        {
            assert_eq!(with, without, "{command} in {mode}");
        }
    }
}

#[test]
fn a_managed_file_can_require_it_and_a_project_must_be_trusted_to_leave_it() {
    let machine = Machine::new();
    machine.put("../managed.toml", "sandbox = true");
    machine.configure("sandbox = false");
    machine.put(
        ".acp-gate.toml",
        "[permissions]\nunconfined = ['Bash(./run)']",
    );
    assert_eq!(
        fates(&machine, "accept-edits", &[], &["./run"]),
        ["workspace"]
    );
    assert_eq!(
        fates(&machine, "accept-edits", &["--trust-project"], &["./run"]),
        ["none"]
    );
}

#[test]
fn with_no_way_to_give_an_agent_the_shell_the_gate_asks_as_before_and_says_why() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--sandbox", "--permission-mode", "accept-edits"]);
    rig.initialize(json!({}));
    rig.open("s");
    has(
        rig.prompt("go").said(),
        &["There is no sandbox", "`[shell]`"],
    );
    assert_eq!(rig.request(run("./run")).fate(), Fate::Asked);
}
