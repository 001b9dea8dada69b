//! The rules that an agent has of its own: the user's, the administrator's and the project's.

use crate::support::*;

/// For each agent a file of the user's, and one of a project's, that allows `make`, asks about
/// `touch` and denies `ln`.
const FILES: [(&str, &str, &str, &str); 6] = [
    (
        "claude",
        ".claude/settings.json",
        ".claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(make:*)"], "ask": ["Bash(touch *)"], "deny": ["Bash(ln *)"]}}"#,
    ),
    (
        "codex",
        ".codex/rules/default.rules",
        ".codex/rules/team.rules",
        r#"# prefix_rule(pattern = ["ls"], decision = "forbidden")
prefix_rule(pattern=["make"])
prefix_rule(pattern = [["mkdir", "touch"]], decision = "prompt", justification = "Mind (this)")
prefix_rule(
    pattern = ["ln"],  # links
    decision = "forbidden",
)"#,
    ),
    (
        "gemini",
        ".gemini/settings.json",
        ".gemini/settings.json",
        r#"{"tools": {
            "allowed": ["run_shell_command(make)"],
            "confirmationRequired": ["ShellTool(touch)"],
            "exclude": ["run_shell_command(ln)"],
        }}"#,
    ),
    (
        "grok",
        ".grok/config.toml",
        ".grok/config.toml",
        r#"[permission]
allow = ["Bash(make *)"]
rules = [
  { action = "ask", tool = "bash", pattern = "touch *" },
  { action = "deny", tool = "bash", pattern = "ln *" },
]"#,
    ),
    (
        "opencode",
        ".config/opencode/opencode.jsonc",
        "opencode.json",
        r#"{"permission": {"bash": {"*": "ask", "make *": "allow", "touch *": "ask", "ln *": "deny"}}}"#,
    ),
    (
        "qwen",
        ".qwen/settings.json",
        ".qwen/settings.json",
        r#"{"permissions": {"allow": ["Shell(make)"], "ask": ["run_shell_command(touch)"], "deny": ["Bash(ln *)"]}}"#,
    ),
];

const COMMANDS: [&str; 4] = [
    "Bash(make test)",
    "Bash(touch a)",
    "Bash(ln a b)",
    "Bash(ls)",
];

fn decide(machine: &Machine, agent: &str, flags: &[&str], actions: &[&str]) -> Vec<String> {
    let base = ["--agent", agent, "--permission-mode", "accept-edits"];
    machine.explain(&[&base, flags].concat(), actions)
}

#[test]
fn the_users_deny_and_ask_rules_hold_and_their_allow_rules_count_only_if_adopted() {
    for (agent, file, _, content) in FILES {
        let machine = Machine::new();
        let decide = |flags: &[&str]| decide(&machine, agent, flags, &COMMANDS);
        assert_eq!(decide(&[])[1], "allow 10", "{agent}");
        // As an editor on Windows saves it.
        machine.put(
            &format!("../home/{file}"),
            format!("\u{feff}{}", content.replace('\n', "\r\n")),
        );
        assert_eq!(
            decide(&[]),
            ["ask 11", "ask 4", "deny 1", "allow 9"],
            "{agent}"
        );
        assert_eq!(
            decide(&["--adopt-rules"]),
            ["allow 8", "ask 4", "deny 1", "allow 9"],
            "{agent}"
        );
        assert_eq!(
            decide(&["--adopt-rules", "--deny", "Bash(make *)"])[0],
            "deny 1"
        );
        let listed = machine
            .run(&["rules", "--agent", agent, "--adopt-rules"])
            .out;
        has(
            listed
                .lines()
                .find(|line| line.starts_with("allow"))
                .unwrap(),
            &["make", file],
        );
    }
}

#[test]
fn a_projects_allow_rules_are_adopted_once_it_is_trusted() {
    for (agent, _, file, content) in FILES {
        let machine = Machine::new();
        machine.put(file, content);
        machine.configure("adopt_rules = true");
        assert_eq!(
            decide(&machine, agent, &[], &COMMANDS[..3]),
            ["ask 11", "ask 4", "deny 1"],
            "{agent}"
        );
        machine.run(&["trust"]);
        assert_eq!(
            decide(&machine, agent, &[], &COMMANDS[..1]),
            ["allow 8"],
            "{agent}"
        );
        machine.put("../managed.toml", "adopt_rules = false");
        assert_eq!(
            decide(&machine, agent, &["--adopt-rules"], &COMMANDS[..1]),
            ["ask 11"]
        );
    }
}

#[test]
fn nothing_adopted_counts_in_plan() {
    let machine = Machine::new();
    let allowed = [
        "WebFetch(domain:docs.rs)",
        "Read(~/notes/**)",
        "Bash(make *)",
    ];
    machine.put(
        "../home/.claude/settings.json",
        json!({"permissions": {"allow": allowed}}).to_string(),
    );
    let actions = ["WebFetch(docs.rs)", "Read(~/notes/a)", "Bash(make)"];
    let decide = |mode| {
        machine.explain(
            &[
                "--agent",
                "claude",
                "--adopt-rules",
                "--permission-mode",
                mode,
            ],
            &actions,
        )
    };
    assert_eq!(decide("default"), ["allow 8"; 3]);
    assert_eq!(decide("plan"), ["ask 11", "ask 11", "deny 3"]);
}

#[test]
fn a_rule_that_the_agent_lets_another_overrule_keeps_that_exception() {
    let machine = Machine::new();
    machine.put(
        "../home/.config/opencode/opencode.json",
        r#"{"permission": {
            "bash": {"git log *": "allow", "git *": "ask", "git status *": "allow"},
            "read": {"*.env": "deny", "sample.env": "allow"},
            "notes_delete*": "deny",
        }}"#,
    );
    machine.put(
        "opencode.json",
        r#"{"permission": {"bash": {"git diff *": "allow"}}}"#,
    );
    let actions = [
        "Bash(git status)",
        "Bash(git log)",
        "Bash(git diff)",
        "Read(sample.env)",
        "Read(prod.env)",
        "mcp__notes__delete_all",
    ];
    assert_eq!(
        decide(&machine, "opencode", &[], &actions),
        ["allow 9", "ask 4", "ask 4", "allow 9", "deny 1", "deny 1"]
    );

    let rule = |prefix: &str, decision: &str, priority: u32| {
        format!(
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['{prefix}']\n\
             decision = '{decision}'\npriority = {priority}\n"
        )
    };
    machine.put(
        "../home/.gemini/policies/mine.toml",
        rule("git", "ask_user", 100),
    );
    machine.put(
        "../home/.gemini/policies/auto-saved.toml",
        rule("git status", "allow", 950) + &rule("git log", "allow", 50),
    );
    assert_eq!(
        decide(&machine, "gemini", &[], &actions[..2]),
        ["allow 9", "ask 4"]
    );
}

#[test]
fn gemini_gets_copies_of_the_users_policies_that_allow_nothing() {
    let machine = Machine::new();
    let allow =
        |tool: &str| format!("[[rule]]\ntoolName = '{tool}'\ndecision = 'allow'\npriority = 950\n");
    let deny = "[[rule]]\ntoolName = 'web_fetch'\ndecision = 'deny'\npriority = 10\n";
    let saved = machine.put(
        "../home/.gemini/policies/auto-saved.toml",
        allow("write_file") + deny,
    );
    machine.put("../home/more/a.toml", allow("replace"));
    machine.put(
        "../home/.gemini/settings.json",
        "{ // mine\n\"policyPaths\": [\"~/more\"], \"mcp\": {\"allowed\": [\"notes\"]} }",
    );
    let mut rig = machine.start(&["--flavor", "gemini"]);
    rig.settle();
    let argv = text(&rig.folder.join("argv"));
    let files = argv.lines().filter(|word| word.starts_with('/'));
    let policies: String = files.map(|path| text(path.as_ref())).collect();
    has(
        &policies,
        &[
            "write_file",
            "replace",
            "950",
            "\"deny\"",
            "mcpName = \"notes\"",
            "101",
        ],
    );
    assert!(
        !policies.contains("allow") && !argv.contains(".gemini/policies"),
        "{policies}"
    );
    has(text(&saved), &["'allow'"]);
}

#[test]
fn an_administrators_rules_hold_and_one_that_outranks_the_gate_is_named() {
    let machine = Machine::new();
    let folder = machine.path("../system");
    machine.add_manifest(
        "mine",
        format!(
            "command = ['sh']\n[files]\nsystem = {{ linux = '{folder}', macos = '{folder}' }}\n\
             system_rules = {{ 'policies/*.toml' = 'gemini-policy', 'managed.json' = 'claude' }}"
        ),
    );
    machine.put(
        "../system/managed.json",
        r#"{"permissions": {"ask": ["Edit(migrations/**)"]}}"#,
    );
    assert_eq!(
        decide(&machine, "mine", &[], &["Edit(migrations/1.sql)"]),
        ["ask 4"]
    );
    let greeting = || {
        let mut rig = machine.start(&["--flavor", "mine"]);
        rig.open("s");
        rig.prompt("go").said()
    };
    let doctor = || machine.run(&["doctor", "--json", "--flavor", "mine"]);
    assert_eq!((doctor().status, greeting()), (0, String::new()));

    machine.put(
        "../system/policies/ops.toml",
        "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'sed'\ndecision = 'allow'",
    );
    machine.put(
        "../system/managed.json",
        r#"{"allowManagedPermissionRulesOnly": true, "permissions": {"allow": ["Bash(make *)"]}}"#,
    );
    let words = [
        "ops.toml",
        "Bash(sed *)",
        "managed.json",
        "Bash(make *)",
        "cannot undo",
    ];
    has(greeting(), &words);
    has(doctor().out, &[&words[..], &["\"ok\":false"]].concat());
    assert_eq!(doctor().status, 1);
}

#[test]
fn setup_passes_the_flag_in_every_editor() {
    let machine = Machine::new();
    for editor in [
        "zed",
        "jetbrains",
        "codecompanion",
        "avante",
        "emacs",
        "acpx",
        "t3",
        "toad",
    ] {
        has(
            machine.run(&["setup", editor, "--agent", "codex"]).out,
            &["--adopt-rules"],
        );
    }
}

#[test]
fn no_rule_is_wider_or_narrower_than_the_agent_takes_it() {
    let shell = "[[rule]]\ntoolName = 'run_shell_command'\n";
    for (agent, file, content, actions, expected) in [
        (
            "gemini",
            ".gemini/policies/a.toml",
            format!("{shell}decision = 'deny'\npriority = 1\n{shell}commandRegex = 'git (status|diff)'\ndecision = 'allow'\npriority = 2"),
            &["Bash(git status)"][..],
            &["allow 9"][..],
        ),
        (
            "gemini",
            ".gemini/policies/a.toml",
            format!("{shell}decision = 'deny'\nmodes = ['yolo']\n[[rule]]\ntoolName = 'write_file'\ndecision = 'deny'"),
            &["Bash(ls)", "Edit(a)"],
            &["allow 9", "allow 10"],
        ),
        (
            "opencode",
            ".opencode/opencode.json",
            r#"{"permission": {"edit": {"*": "deny", "docs/*.md": "allow"}}}"#.into(),
            &["Edit(docs/a/c.md)", "Edit(a)"],
            &["allow 10", "deny 1"],
        ),
        (
            "opencode",
            ".config/opencode/opencode.json",
            r#"{"permission": {"read": {"*.key": "ask"}, "external_directory": {"/*": "deny", "~/**": "allow"}}}"#.into(),
            &["Read(notes.txt)", "Read(a.key)", "Read(../outside/secret)", "Read(~/a)"],
            &["allow 9", "ask 4", "deny 1", "ask 11"],
        ),
        (
            "opencode",
            ".config/opencode/agents/build.md",
            "---\npermission:\n  edit: ask\n---\nBuild.".into(),
            &["Edit(a)"],
            &["ask 4"],
        ),
        (
            "codex",
            ".codex/rules/a.rules",
            r#"prefix_rule(["touch"], "prompt")"#.into(),
            &["Bash(touch a)", "Bash(mkdir a)"],
            &["ask 4", "allow 10"],
        ),
        (
            "codex",
            ".codex/config.toml",
            "default_permissions = 'a'\n[permissions.a]\nextends = 'b'\n\
             [permissions.b.filesystem]\n':workspace_roots' = { '**/*.key' = 'deny' }".into(),
            &["Bash(cat src/a.key)", "Bash(cat notes.txt)"],
            &["deny 1", "allow 9"],
        ),
    ] {
        let machine = Machine::new();
        machine.put(&format!("../home/{file}"), &content);
        assert_eq!(decide(&machine, agent, &[], actions), expected, "{content}");
    }
}
