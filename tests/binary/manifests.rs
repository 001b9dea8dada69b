//! A user's own manifests.

use crate::support::*;

const ROBOT: &str = r#"command = ["robot", "acp"]
agent_name = "Robot"
tested = "2.0"
install.pypi = "robot-acp"
pin = { mode = "careful", auto_approve = false }
refused_commands = ["/trust-all"]

[request]
allow = ["yes"]

[call]
name = ["/title"]
name_until = ":"
input = ["/content/0/content/text/@json"]
mcp = "mcp_SERVER.TOOL"

[tools]
sh = { is = "execute", command = "/lines/*", cwd = "/in" }
save = { is = "edit", paths = ["/files/*/at"] }
find = { is = "search", paths = ["/under"] }

[[examples]]
call = { title = "sh: list", rawInput.lines = ["ls"] }
action = "Bash(ls)"
"#;

fn with_robot() -> Machine {
    let machine = Machine::new();
    machine.add_manifest("robot", ROBOT);
    machine
}

fn call(title: &str, input: Value) -> Value {
    json!({"title": title, "rawInput": input})
}

#[test]
fn a_manifest_tells_the_gate_what_an_agents_calls_do() {
    let machine = with_robot();
    let in_text =
        json!([{"type": "content", "content": {"type": "text", "text": r#"{"lines":["ls"]}"#}}]);
    let calls = [
        (call("sh: look", json!({"lines": ["ls"]})), Fate::Allowed),
        (json!({"title": "sh", "content": in_text}), Fate::Allowed),
        (
            call("sh: look", json!({"lines": ["ls"], "in": "/etc"})),
            Fate::Asked,
        ),
        // Joined, the first command would quote the second.
        (
            call("sh", json!({"lines": ["echo '", "touch x #'"]})),
            Fate::Denied,
        ),
        (
            call("save", json!({"files": [{"at": "notes.txt"}]})),
            Fate::Denied,
        ),
        (call("mcp_notes.wipe", json!({"all": true})), Fate::Denied),
    ];
    let flags = [
        "--permission-mode",
        "plan",
        "--deny",
        "mcp__notes__wipe",
        "--flavor",
    ];
    let mut known = machine.in_turn(&[&flags[..], &["robot"]].concat());
    let mut generic = machine.in_turn(&[&flags[..], &["generic"]].concat());
    for (call, fate) in calls {
        assert_eq!(known.request(call.clone()).fate(), fate, "{call}");
        assert_ne!(
            generic.request(call.clone()).fate(),
            Fate::Allowed,
            "{call}"
        );
    }
    has(
        known.prompt("/trust-all").refusal(),
        &["use the mode picker"],
    );
}

#[test]
fn an_argument_that_a_manifest_leaves_out_still_counts() {
    let machine = with_robot();
    let mut rig = machine.in_turn(&["--flavor", "robot"]);
    for (title, input, fate) in [
        ("sh", json!({"lines": ["ls"]}), Fate::Allowed),
        ("sh", json!({"lines": ["ls"], "cwd": "/etc"}), Fate::Asked),
        (
            "sh",
            json!({"lines": ["ls"], "args": ["/etc"]}),
            Fate::Asked,
        ),
        (
            "sh",
            json!({"lines": ["ls"], "env": {"LD_PRELOAD": "x"}}),
            Fate::Asked,
        ),
        ("find", json!({"for": "key"}), Fate::Allowed),
        ("find", json!({"for": "key", "path": "/etc"}), Fate::Asked),
    ] {
        assert_eq!(
            rig.request(call(title, input.clone())).fate(),
            fate,
            "{input}"
        );
    }
}

#[test]
fn a_mistyped_pin_is_named_in_the_first_turn() {
    let machine = Machine::new();
    machine.add_manifest("robot", "command = ['robot']\npin.mdoe = 'careful'");
    let mut rig = machine.start(&["--flavor", "robot"]);
    let modes = json!({"currentModeId": "bold", "availableModes": []});
    rig.reopen(
        "session/new",
        "s",
        json!({"sessionId": "s", "modes": modes}),
    );
    has(
        rig.prompt("hello").said(),
        &["pins `mdoe`", "its own mode `bold`"],
    );
}

#[test]
fn every_pinned_dial_is_hidden_and_kept_in_place() {
    let machine = with_robot();
    let mut rig = machine.start(&["--flavor", "robot"]);
    let switch =
        json!({"id": "auto_approve", "name": "Auto", "type": "boolean", "currentValue": true});
    let modes = json!({"currentModeId": "bold", "availableModes": []});
    let opened = rig.reopen(
        "session/new",
        "s",
        json!({"sessionId": "s", "modes": modes, "configOptions": [switch]}),
    );
    assert!(!opened.reply().to_string().contains("auto_approve"));
    let first = opened.to_agent("session/set_mode");
    assert_eq!(first["params"]["modeId"], "careful");
    rig.agent.answer(first, json!({}));
    assert_eq!(
        rig.settle().to_agent("session/set_config_option")["params"],
        json!({"sessionId": "s", "configId": "auto_approve", "type": "boolean", "value": false})
    );
    let raise =
        json!({"sessionId": "s", "configId": "auto_approve", "type": "boolean", "value": true});
    has(
        rig.call("session/set_config_option", raise).refusal(),
        &["the agent's own modes"],
    );
}

#[test]
fn a_manifests_launch_edits_the_command_and_keeps_the_users_own_settings() {
    let machine = Machine::new()
        .with("ROBOT_CONFIG", r#"{"model":"mine","hooks":["mine"]}"#)
        .with("ROBOT_SHELL", "zsh");
    let launch = r##"
[launch]
args = ["--hook", "{dir}/bin/hook"]
files."bin/hook" = "#!/bin/sh\nexec {env:ROBOT_SHELL:sh} ${dir}"
json.ROBOT_CONFIG = { append."/hooks" = ["gate"], untrusted.set."/project" = false }
"##;
    machine.add_manifest("robot", format!("{ROBOT}{launch}"));
    let mut rig = machine.start(&["--flavor", "robot"]);
    rig.settle();
    has(
        text(&rig.folder.join("env")),
        &[r#"ROBOT_CONFIG={"model":"mine","hooks":["mine","gate"],"project":false}"#],
    );
    let hook = std::path::PathBuf::from(text(&rig.folder.join("argv")).lines().last().unwrap());
    assert_eq!(text(&hook), "#!/bin/sh\nexec zsh ${dir}");
    assert!(which::which(&hook).is_ok(), "a script is executable");
}

#[test]
fn a_manifests_agent_is_found_by_name_and_in_a_command() {
    let machine = with_robot().with("PATH", "/none");
    let start = |arguments: &[&str]| {
        machine
            .feed(
                arguments,
                "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\"}\n",
            )
            .out
    };
    for arguments in [
        &["--agent", "Robot"][..],
        &["--", "/opt/robot", "acp", "-v"],
        &["--", "uvx", "robot-acp"],
    ] {
        has(start(arguments), &["uv tool install robot-acp==2.0"]);
    }
    has(start(&["--", "robot", "dance"]), &["check the command"]);
    has(start(&["--agent", "robto"]), &["did you mean `robot`"]);
    machine.configure("[agents.robot]\nceiling = 'plan'");
    assert_eq!(
        machine.explain(&["--flavor", "robot"], &["Edit(a)"]),
        ["deny 3"]
    );
}

#[test]
fn a_broken_manifest_names_its_file_and_line_and_stops_no_built_in_agent() {
    for (from, to, line, words) in [
        (
            "refused_commands",
            "refused_comands",
            6,
            "did you mean `refused_commands`",
        ),
        ("\"execute\"", "\"exec\"", 18, "did you mean `execute`"),
        ("paths =", "path =", 19, "unknown key `path`"),
        ("[\"/title\"]", "[\"title\"]", 12, "starts with `/`"),
        ("[\"/title\"]", "\"/title\"", 12, "expected a list"),
        ("mcp_SERVER.TOOL", "mcp_(.+)", 15, "SERVER and TOOL"),
        ("/lines/*", "/line", 24, "not `Bash(ls)`"),
        (
            "tested = \"2.0\"",
            "version = 2\nfuture = 1",
            3,
            "upgrade acp-gate",
        ),
        (
            "tested = \"2.0\"",
            "name = \"other\"",
            3,
            "named after its file",
        ),
        (
            "tested = \"2.0\"",
            "pin_in_plan.style = \"a\"",
            3,
            "also needs a value in `pin`",
        ),
        (
            "tested = \"2.0\"",
            "launch.args = [\"{dri}\"]",
            3,
            "unknown placeholder `dri`",
        ),
        (
            "tested = \"2.0\"",
            "launch.files.\"../x\" = \"\"",
            3,
            "no `..`",
        ),
        (
            "allow = [\"yes\"]",
            "denial = \"reason\"",
            1,
            "needs `reason`",
        ),
        (
            "tested = \"2.0\"",
            "launch.json_files.A = \"a\"",
            1,
            "needs edits in `json.A`",
        ),
        (
            "tested = \"2.0\"",
            "open.params.remove = [\"/a/*\"]",
            3,
            "end in `*`",
        ),
        ("tested = \"2.0\"", "shell.own = '('", 3, "unclosed group"),
        (
            "tested = \"2.0\"",
            "shell.line = 'a{9999}{9999}'",
            3,
            "size limit",
        ),
        (
            "command = [\"robot\", \"acp\"]",
            "",
            1,
            "`command` is missing",
        ),
    ] {
        let machine = Machine::new();
        machine.add_manifest("robot", ROBOT.replacen(from, to, 1));
        for command in [&["explain", "--agent", "robot", "Read(a)"][..], &["doctor"]] {
            let ran = machine.run(command);
            assert_eq!(ran.status, 2, "{to}");
            has(ran.err, &[&format!("agents/robot.toml:{line}: "), words]);
        }
        assert_eq!(
            machine
                .run(&["explain", "--agent", "claude", "Read(a)"])
                .status,
            0
        );
    }
    let machine = Machine::new();
    machine.add_manifest("Claude", ROBOT);
    has(
        machine.run(&["doctor"]).err,
        &["Claude.toml", "an agent named `claude` already"],
    );
}

#[test]
fn only_the_user_supplies_manifests_and_no_agent_changes_them_unasked() {
    let machine = Machine::new();
    machine.put("agents/robot.toml", ROBOT);
    machine.put(".acp-gate.toml", "");
    let as_robot = |flags: &[&str]| {
        machine.run(&[&["explain", "--agent", "robot", "Read(a)"], flags].concat())
    };
    has(as_robot(&["--trust-project"]).err, &["unknown agent"]);

    let config = machine.put("../elsewhere/gate.toml", "");
    machine.put("../elsewhere/agents/robot.toml", ROBOT);
    let flags = ["--config", config.to_str().unwrap(), "--yolo"];
    assert_eq!(as_robot(&flags).status, 0);
    let edits = [
        "Edit(../elsewhere/agents/new.toml)",
        "Edit(../elsewhere/other.toml)",
    ];
    assert_eq!(machine.explain(&flags, &edits), ["ask 7", "allow 11"]);

    machine.put("../managed.toml", "\nno_manifests = true");
    has(
        as_robot(&flags).err,
        &["robot.toml is not used", "managed.toml:2"],
    );
    let found = machine.feed(&[&flags[..], &["--", "robot", "acp"]].concat(), "");
    has(found.err, &["check the command"]);
}

#[test]
fn a_recording_replays_where_its_manifest_is_not() {
    let machine = Machine::new();
    machine.add_manifest(
        "robot",
        format!("{ROBOT}\n[launch]\nenv.LICENCE = 'mine alone'"),
    );
    let recording = machine.path("../robot.ndjson");
    let mut rig = machine.in_turn(&["--flavor", "robot", "--record", &recording]);
    assert_eq!(
        rig.request(call("sh", json!({"lines": ["ls"]}))).fate(),
        Fate::Allowed
    );
    rig.leave();
    assert!(!text(recording.as_ref()).contains("mine alone"));
    let elsewhere = Machine::new();
    has(
        elsewhere.run(&["replay", &recording]).out,
        &["allowed       Bash(ls)", "as recorded"],
    );
    has(
        elsewhere
            .run(&["replay", "--what-if", "--deny", "Bash(ls)", &recording])
            .out,
        &["allow -> deny"],
    );
}

#[test]
fn a_manifest_borrows_parts_and_its_own_values_stand() {
    let machine = Machine::new();
    let fork = |part: &str| {
        format!(
            "command = [\"fork\"]\nborrows = [\"opencode/call\", \"{part}\"]\ntools.read = {{ is = \"change\" }}\n"
        )
    };
    machine.add_manifest("fork", fork("opencode/tools"));
    let mut rig = machine.in_turn(&["--flavor", "fork"]);
    for (tool, fate) in [("grep", Fate::Allowed), ("read", Fate::Asked)] {
        let call =
            json!({"title": tool, "status": "in_progress", "rawInput": {"filePath": "notes.txt"}});
        assert_eq!(rig.request(call).fate(), fate, "{tool}");
    }
    machine.add_manifest("fork", fork("opencode/tool"));
    has(
        machine.run(&["doctor"]).err,
        &["fork.toml:2", "`opencode/tool`"],
    );
}

#[test]
fn a_subagent_that_would_act_out_of_sight_is_refused_even_in_yolo() {
    for (reach, fate) in [("ungated", Fate::Denied), ("gated", Fate::Allowed)] {
        let machine = Machine::new();
        let manifest = format!(
            "subagents = \"{reach}\"\n{}",
            ROBOT.replace("[tools]", "[tools]\n\"helper_*\" = { is = \"subagent\" }")
        );
        machine.add_manifest("robot", manifest);
        let mut rig = machine.in_turn(&["--flavor", "robot", "--permission-mode", "yolo"]);
        assert_eq!(
            rig.request(call("helper_one", json!({"task": "x"}))).fate(),
            fate
        );
    }
}

#[test]
fn doctor_checks_one_manifest_and_shows_how_it_reads_a_recording() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--record", "run.ndjson"]);
    rig.initialize(json!({"agentInfo": {"name": "Android", "version": "1"}}));
    let modes = json!({"currentModeId": "bold", "availableModes": [{"id": "bold", "name": "Bold"}, {"id": "shy", "name": "Shy"}]});
    let opening = rig.opening("s");
    rig.exchange(
        "session/new",
        opening,
        json!({"sessionId": "s", "modes": modes}),
    );
    rig.prompt("go");
    rig.request(call("sh: build", json!({"lines": ["make"]})));
    rig.request(call("save", json!({"name": "a"})));
    rig.request(call("paint", json!({"colour": "red"})));
    rig.update(
        "tool_call",
        json!({"toolCallId": "quiet", "title": "find", "rawInput": {"under": "src"}}),
    );
    rig.leave();
    machine.put("robot.toml", ROBOT);
    let ran = machine.run(&["doctor", "--manifest", "robot.toml", "run.ndjson"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    has(
        ran.out,
        &[
            "1 of 1 pass",
            "calls itself `Android`",
            "that asks most of `bold`, `shy`",
            "`auto_approve` is pinned, and the agent has no such setting",
            "`sh` is read as Bash(make)\n",
            "`save` is read as Edit(); there is nothing at `/files/*/at`; its arguments are `name`",
            "`paint` is read as paint; add it to `[tools]`",
            "a fetch, an MCP tool, a subagent; record those",
            "`find` is read as Read(src); it never came to the gate",
        ],
    );

    machine.put("robot.toml", ROBOT.replace("Bash(ls)", "Bash(rm)"));
    let ran = machine.run(&["doctor", "--manifest", "robot.toml"]);
    assert_eq!(ran.status, 2);
    has(ran.err, &["robot.toml:24", "`Bash(ls)`, not `Bash(rm)`"]);
    has(
        machine.run(&["doctor", "--manifest", "none.toml"]).err,
        &["does not exist"],
    );
}

#[test]
fn what_people_set_up_for_an_agent_goes_on_working_once_it_is_built_in() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    let greeted = rig.initialize(json!({"agentInfo": {"name": "goose", "version": "1"}}));
    assert!(greeted.reply()["result"].is_object());
    rig.open("s");
    has(rig.prompt("go").said(), &["pass `--flavor goose`"]);
    machine.in_turn(&["--flavor", "goose", "--native-mode", "approve"]);

    machine.add_manifest("goose", ROBOT);
    let mut rig = machine.in_turn(&["--flavor", "goose"]);
    assert_eq!(
        rig.request(call("sh", json!({"lines": ["ls"]}))).fate(),
        Fate::Allowed
    );
}
