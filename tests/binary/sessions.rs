//! Stored modes, the store itself and the audit log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn store(machine: &Machine, mode: &str) {
    let mut rig = machine.start(&["--ceiling", "yolo"]);
    rig.open("s");
    rig.set_mode(mode);
}

fn stored_files(machine: &Machine) -> Vec<std::path::PathBuf> {
    fs::read_dir(machine.state().join("sessions"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn a_stored_mode_comes_back_whatever_the_agent_reports() {
    let machine = Machine::new();
    store(&machine, "plan");
    let full_access = json!({"modes": {"currentModeId": "full-access", "availableModes": []}});
    for (method, result) in [
        ("session/load", full_access),
        ("session/load", json!(null)),
        ("session/resume", json!({})),
        ("session/fork", json!({"sessionId": "copy"})),
    ] {
        assert!(
            machine
                .start(&[])
                .reopen(method, "s", result)
                .picker()
                .starts_with("plan:"),
            "{method}"
        );
    }
    assert!(
        machine
            .start(&[])
            .reopen("session/load", "copy", json!({}))
            .picker()
            .starts_with("plan:")
    );
    machine
        .start(&[])
        .exchange("session/delete", json!({"sessionId": "s"}), json!({}));
    assert!(
        machine
            .start(&[])
            .reopen("session/load", "s", json!({}))
            .picker()
            .starts_with("default:")
    );
}

#[test]
fn a_mode_that_is_no_longer_admitted_waits_for_a_person() {
    let machine = Machine::new();
    store(&machine, "yolo");
    let mut rig = machine.start(&[]);
    has(
        rig.initialize(json!({})).reply(),
        &["session_permission_modes", "refused_mode_recovery"],
    );
    assert_eq!(
        rig.reopen("session/load", "s", json!({})).picker(),
        "unavailable: unavailable plan default accept-edits"
    );
    has(rig.prompt("go").refusal(), &["yolo is not available"]);
    has(
        rig.call("session/fork", rig.opening("s")).refusal(),
        &["yolo is not available"],
    );
    has(text(&stored_files(&machine)[0]), &["yolo", "\"version\":1"]);
    rig.set_mode("default");
    let prompted = rig.prompt("go");
    assert_eq!(prompted.heard(), ["session/prompt"]);
    has(prompted.said(), &["This session is in **default**"]);
}

#[test]
fn history_passes_untouched_and_unjudged_ahead_of_the_result() {
    let machine = Machine::new();
    machine.put(
        ".acp-gate.toml",
        "[permissions]\nallow = ['Bash']\ndeny = ['Bash(id)']",
    );
    let mut rig = machine.start(&[]);
    let loading = rig.call("session/load", rig.opening("s"));
    let replayed = rig.update(
        "tool_call",
        json!({
            "toolCallId": "t",
            "title": "id",
            "kind": "execute",
            "status": "completed",
            "rawInput": {"command": "id"},
        }),
    );
    rig.agent
        .answer(loading.to_agent("session/load"), json!({}));
    assert_eq!(
        (
            loading.editor.len(),
            replayed.editor.len(),
            replayed.agent.len(),
            rig.settle().editor.len()
        ),
        (0, 1, 0, 1)
    );
    has(
        rig.prompt("go").said(),
        &["not trusted", ".acp-gate.toml", "acp-gate trust"],
    );
}

#[test]
fn a_store_that_cannot_be_read_or_written_never_raises_a_mode() {
    let damages: [fn(&Machine); 3] = [
        |machine| fs::write(&stored_files(machine)[0], "{").unwrap(),
        |machine| fs::write(&stored_files(machine)[0], r#"{"version":2}"#).unwrap(),
        |machine| {
            fs::remove_dir_all(machine.state().join("tmp"))
                .and_then(|()| fs::write(machine.state().join("tmp"), ""))
                .unwrap()
        },
    ];
    for damage in damages {
        let machine = Machine::new();
        store(&machine, "plan");
        damage(&machine);
        let mut rig = machine.start(&["--yolo"]);
        assert!(
            rig.reopen("session/load", "s", json!({}))
                .picker()
                .starts_with("unavailable")
        );
        has(rig.prompt("go").refusal(), &["mode is not known"]);
    }
}

#[test]
fn files_that_cannot_be_written_cost_one_notice_each_and_no_decision() {
    let machine = Machine::new();
    machine.put("../home/.local/state", "a file in the folder's place");
    let mut rig = machine.start(&["--record", &machine.path("../home/.local/state/run.ndjson")]);
    rig.open("s");
    let mut said = rig.prompt("go").said();
    for _ in 0..3 {
        let decided = rig.request(run("ls"));
        assert_eq!(decided.fate(), Fate::Allowed);
        said += &decided.said();
    }
    assert_eq!(
        [
            "not being remembered",
            "not being logged",
            "Recording has stopped"
        ]
        .map(|notice| said.matches(notice).count()),
        [1; 3],
        "{said}"
    );
}

#[test]
fn gates_that_run_at_once_lose_nothing_and_no_id_names_a_path() {
    let machine = Machine::new();
    std::thread::scope(|scope| {
        for gate in 0..4 {
            let machine = &machine;
            scope.spawn(move || {
                let mut rig = machine.start(&[]);
                for session in (0..10).map(|number| format!("../../../{gate}/{number}")) {
                    rig.open(&session);
                    rig.request_in(&session, run("ls"), &["yes:allow_once"]);
                }
            });
        }
    });
    assert_eq!(
        (
            stored_files(&machine).len(),
            lines(&text(&machine.state().join("audit.ndjson"))).len()
        ),
        (40, 40)
    );
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [
            mode(&machine.state()),
            mode(&stored_files(&machine)[0]),
            mode(&machine.state().join("audit.ndjson"))
        ],
        [0o700, 0o600, 0o600]
    );
}

#[test]
fn a_kill_in_the_middle_of_switches_tears_nothing() {
    let machine = Machine::new();
    for round in 0..5 {
        let mut rig = machine.start(&[]);
        assert!(
            !rig.reopen("session/load", "s", json!({}))
                .picker()
                .starts_with("unavailable")
        );
        for id in 100..200 {
            rig.editor.send(json!({
                "id": id,
                "method": "session/set_mode",
                "params": {"sessionId": "s", "modeId": (["plan", "default"][id % 2])},
            }));
        }
        (0..round).for_each(|_| drop(rig.editor.line()));
    }
}

#[test]
fn the_audit_log_is_redacted_bounded_and_can_be_filtered() {
    let machine = Machine::new();
    let old = json!({
        "version": 1,
        "time": "2020-01-01T00:00:00Z",
        "agent": "old",
        "session": "x",
        "call": "c",
        "mode": "plan",
        "action": "y".repeat(9 << 20),
        "verdict": "deny",
        "row": 1,
        "reason": "",
        "by": "table",
    });
    machine.put(
        "../home/.local/state/acp-gate/audit.ndjson",
        format!("{old}\n"),
    );
    let mut rig = machine.in_turn(&[]);
    rig.request(run("ls"));
    let asked = rig.request(run("API_TOKEN=hunter22 make"));
    rig.choose(&asked, "reject_once");
    assert_eq!(lines(&text(&machine.state().join("audit.ndjson"))).len(), 2);
    let denied = lines(
        &machine
            .run(&["log", "--json", "--verdict", "deny", "--since", "1h"])
            .out,
    );
    let fields =
        ["agent", "session", "mode", "action", "by"].map(|key| denied[0][key].as_str().unwrap());
    assert_eq!(
        (denied.len(), fields),
        (
            1,
            [
                "sh",
                "s",
                "default",
                "Bash(API_TOKEN=REDACTED make)",
                "person"
            ]
        )
    );

    let mut follower = machine
        .command(&["log", "--follow", "--json", "-n", "1"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let output = follower.stdout.take().unwrap();
    let mut followed = Peer::new(std::io::sink(), || output);
    followed.line();
    rig.request(run("pwd"));
    has(followed.line().unwrap(), &["Bash(pwd)"]);
    follower.kill().and_then(|()| follower.wait()).unwrap();
}

#[test]
fn opening_a_live_session_again_admits_its_mode_and_judges_what_waits() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    rig.set_mode("accept-edits");
    rig.request(run("make"));
    machine.put(".acp-gate.toml", "ceiling = 'default'");
    let resumed = rig.reopen("session/resume", "s", json!({}));
    assert_eq!(
        (resumed.picker(), resumed.fate()),
        ("unavailable: unavailable plan default".into(), Fate::Denied)
    );
}

#[test]
fn no_prompt_goes_out_while_a_session_loads() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.call("session/load", rig.opening("s"));
    has(rig.prompt("go").refusal(), &["still loading"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_costs_the_log_and_no_decision() {
    let machine = Machine::new();
    fs::create_dir_all(machine.state()).unwrap();
    std::os::unix::fs::symlink("/dev/full", machine.state().join("audit.ndjson")).unwrap();
    let mut rig = machine.in_turn(&[]);
    let [first, second] = [(); 2].map(|()| rig.request(run("ls")));
    has(first.said(), &["not being logged", "No space left"]);
    assert_eq!(
        (first.fate(), second.fate(), second.said()),
        (Fate::Allowed, Fate::Allowed, String::new())
    );
}

#[test]
fn a_stray_session_comes_under_the_rules_of_a_workspace_that_opens_later() {
    let machine = Machine::new();
    machine.put(".acp-gate.toml", "permissions.deny = ['Bash(make *)']");
    let mut rig = machine.start(&[]);
    let make = |rig: &mut Rig| {
        rig.request_in(
            "stray",
            run("make all"),
            &["yes:allow_once", "no:reject_once"],
        )
    };
    let asked = make(&mut rig);
    rig.choose(&asked, "allow_once");
    rig.open("s");
    assert_eq!(make(&mut rig).fate(), Fate::Denied);
}
