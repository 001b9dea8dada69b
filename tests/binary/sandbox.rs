//! The real boundary. The test plays an agent that runs each allowed command by the gate's shell.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Command, Stdio};

use landlock::{Compatible, RulesetAttr};

use crate::support::*;

const MANIFEST: &str = r#"command = ["robot"]

[shell]
launch.env.ROBOT_SHELL = "{shell}"
marked_by = "ROBOT_SESSION"
session = "ROBOT_SESSION"
"#;

struct Robot {
    machine: Machine,
    rig: Rig,
    shell: String,
    calls: usize,
}

fn machine() -> Machine {
    let machine = Machine::new().with("PATH", &std::env::var("PATH").unwrap());
    machine.add_manifest("robot", MANIFEST);
    machine
}

/// Says so where there is none. `REQUIRE_SANDBOX` makes that a failure.
fn has_sandbox() -> bool {
    let report = machine().run(&["doctor", "--sandbox", "--json"]).out;
    let finding = lines(&report)[0]["findings"]["sandbox"][0].to_string();
    let works = finding.starts_with("\"on");
    assert!(
        works || std::env::var_os("REQUIRE_SANDBOX").is_none(),
        "{finding}"
    );
    if !works {
        // Unlike `eprintln!`, this shows when the test passes.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped {test}: {finding}\n").as_bytes(),
        )
        .unwrap();
    }
    works
}

impl Robot {
    fn unproved(machine: Machine, flags: &[&str]) -> Option<Self> {
        has_sandbox().then_some(())?;
        let rig = machine.in_turn(&[&["--sandbox", "--flavor", "robot"], flags].concat());
        let env = text(&rig.folder.join("env"));
        let shell = env
            .lines()
            .find_map(|line| line.strip_prefix("ROBOT_SHELL="))
            .unwrap()
            .to_owned();
        Some(Self {
            machine,
            rig,
            shell,
            calls: 0,
        })
    }

    fn in_mode(machine: Machine, mode: &str, flags: &[&str]) -> Option<Self> {
        let mut robot = Self::unproved(machine, &[&["--permission-mode", mode], flags].concat())?;
        robot.carry_out("true");
        Some(robot)
    }

    fn ask(&mut self, line: &str) -> Seen {
        self.calls += 1;
        let mut call = run(line);
        call["toolCallId"] = format!("c{}", self.calls).into();
        self.rig.request(call)
    }

    /// By the gate's shell, whether it was asked about or not.
    fn shell_in(&self, session: &str, line: &str) -> Ran {
        let output = Command::new("timeout")
            .args(["30", &self.shell, "-c", line])
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("ROBOT_SESSION", session)])
            .env("HOME", &self.machine.home)
            .current_dir(&self.machine.workspace)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran {
            status: output.status.code().unwrap(),
            out,
            err,
        }
    }

    fn end_call(&mut self) -> Seen {
        let update = json!({"toolCallId": format!("c{}", self.calls), "status": "completed"});
        self.rig.update("tool_call_update", update)
    }

    /// A command that is allowed unasked.
    #[track_caller]
    fn carry_out(&mut self, line: &str) -> Ran {
        assert_eq!(self.ask(line).fate(), Fate::Allowed, "{line}");
        let ran = self.shell_in("s", line);
        self.end_call();
        ran
    }

    /// As a program that the gate cannot read.
    #[track_caller]
    fn script(&mut self, script: &str) -> Ran {
        let name = format!("script{}", self.calls);
        self.machine.put(&name, script);
        self.carry_out(&format!("bash {name}"))
    }

    fn has(&self, path: &str) -> bool {
        Path::new(&self.machine.path(path))
            .symlink_metadata()
            .is_ok()
    }
}

#[test]
fn each_mode_writes_only_where_it_may() {
    for (mode, wanted) in [
        ("plan", &[][..]),
        ("accept-edits", &["a"]),
        (
            "yolo",
            &[
                "a",
                "../outside/a",
                "../home/a",
                ".git/a",
                "src/.vscode/a",
                "docs/a",
            ],
        ),
    ] {
        let machine = machine();
        machine.put("src/.vscode/keep", "");
        machine.put("docs/keep", "");
        let Some(mut robot) = Robot::in_mode(machine, mode, &["--ask", "Edit(docs/**)"]) else {
            return;
        };
        let paths = [
            "a",
            "../outside/a",
            "../home/a",
            ".git/a",
            "src/.vscode/a",
            "docs/a",
        ];
        has(
            robot
                .script(&format!("touch {}; echo ran", paths.join(" ")))
                .out,
            &["ran"],
        );
        assert_eq!(
            paths
                .into_iter()
                .filter(|path| robot.has(path))
                .collect::<Vec<_>>(),
            wanted,
            "{mode}"
        );
    }
}

#[test]
fn what_is_denied_or_holds_credentials_is_hidden_and_cannot_be_moved_into_view() {
    for mode in ["plan", "accept-edits", "yolo"] {
        let machine = machine();
        let hidden = [
            "src/deep/.env",
            "secrets/key",
            "../home/Private/key",
            "../home/.ssh/id",
            "../home/.netrc",
            "../home/.local/state/acp-gate/note",
        ];
        for path in hidden {
            machine.put(path, "hush\n");
        }
        symlink("secrets/key", machine.path("link")).unwrap();
        let rules = [
            "--deny",
            "Read(.env)",
            "--deny",
            "Read(secrets/**)",
            "--deny",
            "Read(~/Private)",
        ];
        let Some(mut robot) = Robot::in_mode(machine, mode, &rules) else {
            return;
        };
        let ran = robot.script(&format!("cat notes.txt link {}; mv src moved; umount secrets; chmod 700 secrets; cat moved/deep/.env secrets/key", hidden.join(" ")));
        assert!(ran.out.starts_with("x\n"), "{ran:?}");
        assert_eq!(
            ran.out.matches("hush").count(),
            if mode == "yolo" { 9 } else { 0 },
            "{mode}"
        );
    }
}

#[test]
fn neither_the_hosts_ports_nor_its_sockets_nor_the_gate_can_be_reached() {
    for (mode, reaches) in [("accept-edits", false), ("yolo", true)] {
        let Some(mut robot) = Robot::in_mode(machine(), mode, &[]) else {
            return;
        };
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("daemon");
        let _daemon = UnixListener::bind(&path).unwrap();
        let script = format!(
            "echo >/dev/tcp/127.0.0.1/{} && echo port\n\
             perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) and print qq(socket\\n)' {}\n\
             test -e {} && echo gate",
            server.local_addr().unwrap().port(),
            path.display(),
            robot.shell,
        );
        assert_eq!(
            robot.script(&script).out,
            if reaches { "port\nsocket\ngate\n" } else { "" }
        );
    }
}

#[test]
fn the_temporary_folder_is_the_hosts_and_caches_take_writes_that_do_not_last() {
    for (mode, is_kept) in [("plan", false), ("accept-edits", true)] {
        let machine = machine();
        machine.put("../home/.cache/warm", "warm\n");
        let Some(mut robot) = Robot::in_mode(machine, mode, &[]) else {
            return;
        };
        let folder = tempfile::tempdir().unwrap();
        let [script, log] = ["script", "log"].map(|name| folder.path().join(name));
        std::fs::write(
            &script,
            format!(
                "set -e; echo a >{}; echo b >>~/.cache/warm; cat ~/.cache/warm",
                log.display()
            ),
        )
        .unwrap();
        assert_eq!(
            robot.carry_out(&format!("bash {}", script.display())).out,
            "warm\nb\n",
            "{mode}"
        );
        assert_eq!(
            (log.exists(), text(&robot.machine.home.join(".cache/warm"))),
            (is_kept, "warm\n".into())
        );
    }
}

#[test]
fn a_server_is_reached_by_the_next_command_and_by_the_host_and_ends_with_the_gate() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &[]) else {
        return;
    };
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let serve = "$s = IO::Socket::INET->new(LocalPort => shift, Listen => 5); fork and exit; while ($c = $s->accept) { print $c qq(page); close $c }";
    robot.script(&format!(
        "perl -MIO::Socket::INET -e '{serve}' {port} &>/dev/null"
    ));
    assert_eq!(
        robot.script(&format!("cat </dev/tcp/127.0.0.1/{port}")).out,
        "page"
    );
    let page = || {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).ok().map(|_| page)
    };
    eventually("the host gets the page", || {
        page().as_deref() == Some("page")
    });
    robot.rig.leave();
    let processes = Command::new("ps")
        .args(["-eww", "-o", "args"])
        .output()
        .unwrap()
        .stdout;
    assert!(!String::from_utf8_lossy(&processes).contains(&format!("close $c }} {port}")));
}

#[test]
fn a_protected_file_that_appears_is_put_aside_and_an_allowed_one_stays() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &["--deny", "Edit(*.lock)"])
    else {
        return;
    };
    robot.script("sleep 60 &>/dev/null &");
    let asked = robot.rig.request(edit(".zed/settings.json"));
    robot.rig.choose(&asked, "allow_once");
    robot.machine.put(".zed/settings.json", "{}");

    robot.machine.put("plant", "echo planted >.mcp.json; mkdir -p a/.git b/hooks; ln -s b .github; ln -s . self; touch x.lock plain; chmod 500 a; kill -9 0");
    robot.ask("setsid -w bash plant");
    let ran = robot.shell_in("s", "setsid -w bash plant");
    has(&ran.err, &[".mcp.json", "put aside"]);
    has(
        robot.end_call().said(),
        &["`.mcp.json` appeared", "was moved to"],
    );
    let paths = [
        ".mcp.json",
        "a/.git",
        ".github",
        ".git/HEAD",
        "self",
        "x.lock",
        "plain",
        ".zed/settings.json",
    ];
    assert_eq!(
        paths
            .into_iter()
            .filter(|path| robot.has(path))
            .collect::<Vec<_>>(),
        [".git/HEAD", "self", "plain", ".zed/settings.json"]
    );
    let shelves = std::fs::read_dir(robot.machine.state().join("aside")).unwrap();
    assert!(
        shelves
            .map(|shelf| text(&shelf.unwrap().path().join(".mcp.json")))
            .any(|kept| kept == "planted\n")
    );
}

#[test]
fn a_link_leads_to_nothing_that_its_name_guards() {
    for (mode, left) in [("accept-edits", "x\n"), ("yolo", "new\n")] {
        let machine = machine();
        let targets = ["scripts/hook", "real/prod/a", "real/key"];
        for path in targets.into_iter().chain([".git/hooks/keep"]) {
            machine.put(path, "x\n");
        }
        symlink("../../scripts/hook", machine.path(".git/hooks/pre-commit")).unwrap();
        symlink("real", machine.path("conf")).unwrap();
        symlink("servers.json", machine.path(".mcp.json")).unwrap();
        let Some(mut robot) = Robot::in_mode(
            machine,
            mode,
            &["--deny", "Edit(conf/prod/**)", "--deny", "Read(conf/key)"],
        ) else {
            return;
        };
        robot.script(&format!(
            "echo new | tee servers.json {}",
            targets.join(" ")
        ));
        assert_eq!(
            targets.map(|path| text(robot.machine.path(path).as_ref())),
            [left; 3]
        );
        assert_eq!(robot.has(".mcp.json"), mode == "yolo");
    }
}

#[test]
fn what_appears_beside_an_approved_command_is_named_and_not_moved() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &[]) else {
        return;
    };
    robot.script("sleep 60 &>/dev/null &");
    let asked = robot.ask("mkdir src/.git");
    robot.rig.choose(&asked, "allow_once");
    robot.shell_in("s", "mkdir src/.git");
    let mut said = robot.end_call().said();
    eventually("it is named", || {
        said += &robot.rig.settle().said();
        said.contains("`src/.git` appeared")
    });
    robot.script("true");
    assert!(robot.has("src/.git"));
}

#[test]
fn a_named_pipe_outside_takes_no_write() {
    for (mode, is_written) in [("plan", false), ("yolo", true)] {
        let Some(mut robot) = Robot::in_mode(machine(), mode, &[]) else {
            return;
        };
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        let pipe = folder.path().join("pipe");
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        let ruleset =
            landlock::Ruleset::default().set_compatibility(landlock::CompatLevel::HardRequirement);
        let has_landlock = ruleset.handle_access(landlock::AccessFs::Refer).is_ok();
        let ran = robot.script(&format!(
            "echo a 1<>{} && echo b >/dev/stdout",
            pipe.display()
        ));
        assert!(
            (ran.out == "b\n") == is_written || (!is_written && !has_landlock),
            "{ran:?}"
        );
    }
}

#[test]
fn a_failure_says_what_was_closed_and_the_same_command_then_asks_to_leave() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &[]) else {
        return;
    };
    robot
        .machine
        .put("test.sh", "touch ../outside/a || exit 128");
    let line = "bash test.sh";
    has(
        robot.carry_out(line).err,
        &[
            "acp-gate: this ran in a sandbox",
            "no network",
            "send the very same",
        ],
    );
    // A run after an edit is the next round of work.
    robot.rig.request(edit("src/a.rs"));
    robot.carry_out(line);
    assert!(!robot.has("../outside/a"));

    let asked = robot.ask(line);
    has(
        asked.question(),
        &["has failed in the sandbox", "it runs outside the sandbox"],
    );
    robot.rig.choose(&asked, "allow_always");
    assert_eq!(robot.shell_in("s", line).status, 0);
    assert_eq!(robot.carry_out(line).status, 0);
    has(
        robot.machine.run(&["rules"]).out,
        &["unconfined", "Bash(bash test.sh ...)"],
    );

    assert_eq!(robot.carry_out("grep absent notes.txt").err, "");
    robot.carry_out("grep absent notes.txt");
    robot.rig.set_mode("plan");
    has(
        robot.carry_out("bash -e test.sh").err,
        &["Plan mode allows no more"],
    );
    assert_eq!(robot.ask("bash -e test.sh").fate(), Fate::Denied);
    let log = lines(&text(&robot.machine.state().join("audit.ndjson")));
    let boundaries: Vec<_> = log
        .iter()
        .filter(|it| it["action"] == "Bash(bash test.sh)")
        .map(|it| &it["boundary"])
        .collect();
    assert_eq!(
        boundaries,
        ["workspace", "workspace", "none", "none", "none"]
    );
}

#[test]
fn git_has_a_way_out_where_a_tracked_file_is_hidden() {
    let machine = machine();
    machine.put(".env", "old");
    machine.bash("rm -r .git; git init -q; git add .env; echo new >.env");
    let Some(mut robot) = Robot::in_mode(machine, "default", &["--deny", "Read(.env)"]) else {
        return;
    };
    has(robot.carry_out("git diff").err, &["send the very same"]);
    assert_eq!(robot.ask("git diff").fate(), Fate::Asked);
}

#[test]
fn in_auto_it_is_the_checker_that_lets_a_command_leave() {
    let model = Model::new();
    let Some(mut robot) = Robot::unproved(machine(), &model.flags("auto")) else {
        return;
    };
    robot.carry_out("true");
    robot.machine.put("out", "touch ../outside/a");
    robot.carry_out("bash out");
    assert_eq!(robot.ask("bash out").fate(), Fate::Waiting);
    model.next().say(&verdict("allow"));
    robot.rig.agent.until(|frame| frame["method"].is_null());
    assert_eq!(robot.shell_in("s", "bash out").status, 0);
}

#[test]
fn the_table_relaxes_only_while_commands_come_through_the_shim() {
    let Some(mut robot) = Robot::unproved(
        machine(),
        &[
            "--permission-mode",
            "accept-edits",
            "--record",
            "../run.ndjson",
        ],
    ) else {
        return;
    };
    let asked = robot.ask("./run");
    robot.rig.choose(&asked, "reject_once");
    robot.carry_out("ls");
    // The editor would run this one by the real shell.
    let by_editor = robot
        .rig
        .agent_call("terminal/create", json!({"command": "./other"}));
    robot.rig.choose(&by_editor, "reject_once");
    let by_shim = json!({"command": robot.shell, "args": ["-c", "./other"]});
    assert_eq!(
        robot
            .rig
            .agent_call("terminal/create", by_shim)
            .editor
            .iter()
            .filter(|it| it["method"] == "terminal/create")
            .count(),
        1
    );

    std::fs::remove_file(&robot.shell).unwrap();
    assert_eq!(robot.ask("./run").fate(), Fate::Allowed);
    assert!(Path::new(&robot.shell).exists());
    robot.end_call();
    assert_eq!(robot.ask("./next").fate(), Fate::Asked);
    robot
        .rig
        .agent
        .until(|frame| frame["method"] == "session/cancel");
    has(
        robot.rig.settle().said(),
        &["The sandbox is off", "ran unconfined and unasked"],
    );
    robot.rig.prompt("again");
    robot.carry_out("ls");
    assert_eq!(robot.ask("./run").fate(), Fate::Asked);
    assert_eq!(robot.machine.run(&["replay", "../run.ndjson"]).status, 0);
}

#[test]
fn a_pass_is_for_one_command_in_one_session_and_a_switch_to_plan_narrows_it() {
    let Some(mut robot) = Robot::in_mode(machine(), "yolo", &[]) else {
        return;
    };
    robot.rig.open("t");
    robot.rig.call(
        "session/set_mode",
        json!({"sessionId": "t", "modeId": "accept-edits"}),
    );
    let line = "touch a; true";
    robot.ask(line);
    robot.shell_in("stranger", "touch a");
    assert!(!robot.has("a"));

    robot
        .rig
        .request_in("t", run("touch b"), &["yes:allow_once"]);
    robot.shell_in("t", "touch b ../outside/b");
    robot.shell_in("t", line);
    assert!(!robot.has("a"));
    assert!(robot.has("b") && !robot.has("../outside/b"));

    robot.shell_in("s", line);
    std::fs::remove_file(robot.machine.path("a")).unwrap();
    robot.shell_in("s", line);
    robot.ask(line);
    robot.rig.set_mode("plan");
    robot.shell_in("s", line);
    assert!(!robot.has("a"));
}

#[test]
fn a_reworded_command_never_gets_the_wider_of_two_passes() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &[]) else {
        return;
    };
    robot.ask("./confined");
    let asked = robot.ask("git commit");
    robot.rig.choose(&asked, "allow_once");
    for _ in 0..2 {
        robot.shell_in("s", "touch ../outside/a");
    }
    assert!(!robot.has("../outside/a"));
    let asked = robot.ask("git commit");
    robot.rig.choose(&asked, "allow_once");
    robot.shell_in("s", "touch ../outside/a");
    assert!(robot.has("../outside/a"));

    robot.rig.leave();
    assert_ne!(robot.shell_in("s", "true").status, 0);
}

#[test]
fn an_agent_whose_own_sandbox_is_on_keeps_it_and_is_asked_about_as_before() {
    let Some(mut robot) = Robot::unproved(machine(), &["--permission-mode", "accept-edits"]) else {
        return;
    };
    robot.ask("cat notes.txt");
    let mut own = Command::new("bwrap");
    own.args([
        "--unshare-user",
        "--dev-bind",
        "/",
        "/",
        &robot.shell,
        "-c",
        "cat notes.txt",
    ]);
    own.env("ROBOT_SESSION", "s")
        .current_dir(&robot.machine.workspace);
    assert_eq!(own.output().unwrap().stdout, b"x\n");
    has(robot.end_call().said(), &["a sandbox of its own"]);
    assert_eq!(robot.ask("./run").fate(), Fate::Asked);
}

#[test]
fn without_a_working_bwrap_the_gate_asks_as_before_and_says_what_to_do() {
    let refuses = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1";
    for (bwrap, words) in [
        (None, "install the package `bubblewrap`"),
        (Some(refuses), "user namespaces"),
    ] {
        let machine = machine();
        machine.put("../bin/keep", "");
        for program in ["sh", "bash", "cat", "env"] {
            symlink(
                Path::new("/bin").join(program),
                machine.path(&format!("../bin/{program}")),
            )
            .unwrap();
        }
        if let Some(script) = bwrap {
            std::fs::set_permissions(
                machine.put("../bin/bwrap", script),
                std::fs::Permissions::from_mode(0o755),
            )
            .unwrap();
        }
        let bin = machine.path("../bin");
        let machine = machine.with("PATH", &bin);
        has(
            machine.run(&["doctor", "--sandbox"]).out,
            &["not available", words],
        );
        let mut rig = machine.start(&[
            "--sandbox",
            "--flavor",
            "robot",
            "--permission-mode",
            "accept-edits",
        ]);
        rig.initialize(json!({}));
        rig.open("s");
        has(rig.prompt("go").said(), &["There is no sandbox", words]);
        assert_eq!(rig.request(run("./run")).fate(), Fate::Asked);
    }
}

#[test]
fn setup_passes_the_flag_where_it_works() {
    let snippet = machine().run(&["setup", "zed", "--agent", "claude"]).out;
    assert_eq!(snippet.contains("--sandbox"), has_sandbox());
}

#[test]
fn a_command_does_not_run_where_there_is_too_much_to_guard() {
    let Some(mut robot) = Robot::in_mode(machine(), "accept-edits", &["--deny", "Read(*.pem)"])
    else {
        return;
    };
    assert_eq!(robot.script("touch few").status, 0);
    for number in 0..601 {
        robot.machine.put(&format!("keys/{number}.pem"), "");
    }
    has(robot.script("touch many").err, &["more than 600"]);
    assert!(robot.has("few") && !robot.has("many"));
}
