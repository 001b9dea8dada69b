//! The gate judges what really runs: the folder, the paths and the tool.

use Fate::{Allowed, Asked, Denied};

use crate::support::*;

const ALLOW: [&str; 4] = [
    "allow-once:allow_once",
    "proceed_once:allow_once",
    "once:allow_once",
    "no:reject_once",
];

/// Each agent says yes and no in its own way, so this goes by what the person sees.
fn fate(rig: &mut Rig, call: Value) -> Fate {
    let seen = rig.request_in("s", call, &ALLOW);
    match seen.heard().last().map(String::as_str) {
        None => Asked,
        Some("allow-once" | "proceed_once" | "once") => Allowed,
        Some(_) => Denied,
    }
}

fn with_secrets() -> Machine {
    let machine = Machine::new();
    machine.put("secrets/key", "x");
    machine
}

fn claude(name: &str, input: Value) -> Value {
    json!({"name": name, "rawInput": input})
}

#[test]
fn a_key_that_the_agent_ignores_moves_neither_a_command_nor_a_search() {
    let machine = with_secrets();
    let flags = ["--flavor", "claude", "--permission-mode", "accept-edits"];
    let mut rig = machine.in_turn(&[&flags[..], &["--deny", "Read(secrets/**)"]].concat());
    for key in ["", "cwd", "workdir", "directory"] {
        let write = json!({"command": "echo x > ../outside/w", key: "src"});
        assert_eq!(fate(&mut rig, claude("Bash", write)), Asked, "{key}");
    }
    for (key, expected) in [("path", Allowed), ("file", Denied), ("directory", Denied)] {
        let search = claude("Grep", json!({"pattern": "x", key: "src"}));
        assert_eq!(fate(&mut rig, search), expected, "{key}");
    }
}

#[test]
fn geminis_command_runs_in_the_sessions_folder_whichever_it_names() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--flavor", "gemini", "--permission-mode", "accept-edits"]);
    let text = format!("[current working directory {}]", machine.path("src"));
    let content = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
    let fates = ["rm ../beside.txt", "rm notes.txt", "ls"].map(|title| {
        fate(
            &mut rig,
            json!({"kind": "execute", "title": title, "content": content}),
        )
    });
    assert_eq!(fates, [Asked, Allowed, Allowed]);
}

#[test]
fn geminis_searches_are_judged_in_the_folder_of_their_title() {
    let machine = with_secrets();
    let mut rig = machine.in_turn(&["--flavor", "gemini", "--deny", "Read(secrets/**)"]);
    for (number, (tool, title, expected)) in [
        ("grep_search", "'x' within src", Allowed),
        ("grep_search", "'x' in *.rs within ./", Allowed),
        ("grep_search", "'it's' within src", Allowed),
        ("grep_search", "'x' within secrets", Denied),
        ("grep_search", "'x' within ./", Denied),
        ("grep_search", "'x' within src' within secrets", Denied),
        ("grep_search", "'x' in {**,a within src}", Denied),
        ("grep_search", "'x' within ../outside", Asked),
        ("glob", "'*'", Allowed),
        ("glob", "'*' within secrets", Denied),
        ("list_directory", "src", Allowed),
        ("list_directory", "secrets", Denied),
        ("list_directory", "src/.../deep", Allowed),
        ("list_directory", "secrets/.../deep", Denied),
        ("list_directory", "sec.../.../deep", Asked),
        ("list_directory", "../.../deep", Asked),
    ]
    .into_iter()
    .enumerate()
    {
        let id = format!("{tool}__{number}");
        let call = json!({"toolCallId": id, "kind": "search", "title": title});
        assert_eq!(fate(&mut rig, call), expected, "{tool} {title}");
    }
}

#[test]
fn claude_is_followed_into_a_worktree_and_out_of_it() {
    let machine = Machine::new();
    let worktree = machine.path("../tree");
    machine.put("../tree/notes.txt", "x");
    let mut rig = machine.in_turn(&["--flavor", "claude", "--permission-mode", "accept-edits"]);
    let result = |rig: &mut Rig, tool: &str, response: Value| {
        let meta = json!({"claudeCode": {"toolName": tool, "toolResponse": response}});
        rig.update(
            "tool_call_update",
            json!({"toolCallId": tool, "_meta": meta}),
        );
    };
    let removals = |rig: &mut Rig| {
        [
            "rm ../tree/notes.txt",
            "rm src/../../project/../outside/secret",
        ]
        .map(|command| fate(rig, claude("Bash", json!({"command": command}))))
    };
    let folder = |rig: &mut Rig| {
        let asked = rig.request_in("s", claude("Bash", json!({"command": "make"})), &ALLOW);
        asked.question().to_string().contains("It runs in")
    };
    result(&mut rig, "mcp__x__y", json!({"worktreePath": worktree}));
    assert_eq!(
        (removals(&mut rig), folder(&mut rig)),
        ([Asked, Asked], false)
    );

    let enter = json!({"toolCallId": "EnterWorktree", "name": "EnterWorktree"});
    let asked = rig.request_in("s", enter, &ALLOW);
    rig.choose(&asked, "allow_once");
    result(&mut rig, "EnterWorktree", json!({"worktreePath": worktree}));
    assert_eq!(
        (removals(&mut rig), folder(&mut rig)),
        ([Allowed, Asked], true)
    );

    result(
        &mut rig,
        "ExitWorktree",
        json!({"restoredCwd": machine.workspace}),
    );
    assert!(!folder(&mut rig));
}

#[test]
fn a_call_inherits_nothing_from_an_earlier_one_with_its_id() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "accept-edits"]);
    let call = |input: Value| json!({"toolCallId": "0", "kind": "execute", "rawInput": input});
    let in_src = call(json!({"command": "touch ../a", "cwd": "src"}));
    let in_root = call(json!({"command": "touch ../a"}));

    // The first is never ended: once it was only announced, once it was allowed.
    rig.update("tool_call", call(json!({"command": "ls", "cwd": "/"})));
    rig.update("tool_call", call(json!({"command": "ls"})));
    assert_eq!(rig.request(json!({"toolCallId": "0"})).fate(), Allowed);
    assert_eq!(rig.request(in_src).fate(), Allowed);
    assert_eq!(rig.request(in_root).fate(), Asked);
}

#[test]
fn a_dollar_starts_a_command_for_gemini_alone() {
    let machine = Machine::new();
    let mut claude = machine.in_turn(&["--flavor", "claude"]);
    assert_eq!(
        claude.prompt("$config is null, why?").heard(),
        ["session/prompt"]
    );
    has(claude.prompt("/config").refusal(), &["config"]);
    let mut gemini = machine.in_turn(&["--flavor", "gemini"]);
    has(gemini.prompt("$init").refusal(), &["init"]);
}
