//! Where rules come from: project files, further roots, worktrees and agents' own settings.

use crate::support::*;

fn project_file(machine: &Machine, folder: &str, permissions: &str) {
    machine.put(
        &format!("{folder}/.acp-gate.toml"),
        format!("[permissions]\n{permissions}"),
    );
}

fn session(machine: &Machine, folder: &str, more_roots: &[&str]) -> Rig {
    let real = |path: &str| machine.workspace.join(path).canonicalize().unwrap();
    let roots: Vec<_> = more_roots.iter().map(|root| real(root)).collect();
    let opening = json!({"cwd": real(folder), "additionalDirectories": roots, "mcpServers": []});
    let mut rig = machine.start(&[]);
    rig.exchange("session/new", opening, json!({"sessionId": "s"}));
    rig.prompt("go");
    rig
}

#[track_caller]
fn expect<const N: usize>(rig: &mut Rig, calls: [(Value, Fate); N]) {
    for (call, fate) in calls {
        assert_eq!(rig.request(call.clone()).fate(), fate, "{call}");
    }
}

#[test]
fn project_files_add_up_and_their_paths_start_from_their_own_folder() {
    let machine = Machine::new();
    project_file(
        &machine,
        ".",
        "deny = ['Read(packages/web/secrets/**)', 'Bash(npm publish *)', 'Read(/docs)']",
    );
    project_file(&machine, "packages/web", "deny = ['Read(/private)']");
    expect(
        &mut session(&machine, "packages/web", &[]),
        [
            (read("secrets/k"), Fate::Denied),
            (run("npm publish"), Fate::Denied),
            (read("private/k"), Fate::Denied),
            (read("../../docs/a.md"), Fate::Denied),
            (read("docs/a.md"), Fate::Allowed),
        ],
    );
}

#[test]
fn a_further_root_brings_its_deny_rules_and_once_trusted_its_allow_rules() {
    let machine = Machine::new();
    project_file(
        &machine,
        "../outside",
        "deny = ['Read(/keys)']\nallow = ['Bash(make *)']",
    );
    let decide = |make| {
        expect(
            &mut session(&machine, ".", &["../outside"]),
            [
                (read("../outside/keys/k"), Fate::Denied),
                (read("../outside/secret"), Fate::Allowed),
                (read("keys/k"), Fate::Allowed),
                (run("make"), make),
            ],
        );
    };
    machine.run(&["trust"]);
    decide(Fate::Asked);
    machine.run(&["trust", &machine.path("../outside")]);
    decide(Fate::Allowed);
}

#[test]
fn a_rule_holds_in_every_worktree_of_its_repository() {
    let machine = Machine::new();
    project_file(&machine, ".", "deny = ['Read(/config/prod.yml)']");
    let (entry, pointer) = (".git/worktrees/twin", machine.root.join("twin/.git"));
    machine.put("../twin/.git", format!("gitdir: {}", machine.path(entry)));
    machine.put(&format!("{entry}/gitdir"), pointer.to_str().unwrap());
    for (folder, other) in [(".", "../twin"), ("../twin", "../project")] {
        expect(
            &mut session(&machine, folder, &[other]),
            [
                (read("config/prod.yml"), Fate::Denied),
                (read(&format!("{other}/config/prod.yml")), Fate::Denied),
                (read(&format!("{other}/config/dev.yml")), Fate::Allowed),
            ],
        );
    }
}

#[test]
fn any_tool_can_be_named() {
    let machine = Machine::new();
    let explore = json!({"subagent_type": "Explore"});
    let background = json!({"command": "make", "run_in_background": true});
    for (rule, tool, input) in [
        ("*", "Read", json!({"file_path": "notes.txt"})),
        ("Task(*)", "Agent", explore.clone()),
        ("Agent(Explore)", "Agent", explore),
        ("Agent", "Agent", json!({"isolation": "worktree"})),
        ("Glob", "Glob", json!({"pattern": "*"})),
        ("CronCreate", "CronCreate", json!({})),
        ("PowerShell(rm *)", "PowerShell", json!({"command": "rm a"})),
        ("Bash(run_in_background:true)", "Bash", background),
        ("Skill(deploy:*)", "Skill", json!({"skill": "deploy"})),
        (
            "WebFetch(domain:[::1])",
            "WebFetch",
            json!({"url": "http://[::1]/"}),
        ),
        (
            "Bash(git commit -m ' *)",
            "Bash",
            json!({"command": "git commit -m ' a'"}),
        ),
        (
            r#"Bash(python -c "f\(\)")"#,
            "Bash",
            json!({"command": "python -c 'f()'"}),
        ),
    ] {
        let heard = |rule| {
            let mut rig =
                machine.in_turn(&[&["--flavor", "claude"], &denying(&[rule])[..]].concat());
            let call = json!({"name": tool, "rawInput": input});
            rig.request_in("s", call, &["allow-once:allow_once"]).agent[0].clone()
        };
        has(&heard(rule)["error"], &["the deny rule"]);
        has(&heard("Agent(Plan)")["result"], &["allow-once"]);
    }
}

#[test]
fn groks_subagent_in_a_worktree_is_an_agent_too() {
    let machine = Machine::new();
    for (rules, fate) in [(&["Agent"][..], Fate::Denied), (&[], Fate::Allowed)] {
        let mut rig = machine.in_turn(&[&["--flavor", "grok"], &denying(rules)[..]].concat());
        let hook = json!({
            "toolUseId": "t",
            "toolName": "spawn_subagent",
            "toolInput": {"isolation": "worktree"},
            "cwd": rig.cwd,
            "permissionMode": "default",
        });
        assert_eq!(rig.agent_call("_x.ai/hooks/run", hook).fate(), fate);
    }
}

#[test]
fn a_rule_that_can_match_nothing_is_named_and_a_slip_is_an_error() {
    let machine = Machine::new();
    for (list, rule) in [
        ("deny", "Read(C:/Users/me/**)"),
        ("allow", "Bash(run_in_background:true)"),
        ("allow", "CronCreate(daily)"),
    ] {
        machine.configure(format!("[permissions]\n{list} = ['{rule}']"));
        let mut rig = machine.start(&[]);
        rig.open("s");
        has(rig.prompt("go").said(), &[rule, "matches"]);
    }
    for (rule, hint) in [("Bsh(ls)", "`Bash`"), ("Read(.env", "`)`")] {
        machine.configure(format!("[permissions]\ndeny = ['{rule}']"));
        let ran = machine.run(&["rules"]);
        assert_eq!(ran.status, 2);
        has(ran.err, &["config.toml:2", hint]);
    }
}

#[test]
fn a_deny_rule_of_an_agents_that_cannot_be_honoured_asks_on_its_whole_tool() {
    let machine = Machine::new();
    for (agent, file, content) in [
        (
            "claude",
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Bash(echo 'a)"]}}"#,
        ),
        (
            "codex",
            ".codex/rules/a.rules",
            r#"prefix_rule(pattern = ["git", PUSHES], decision = "forbidden")"#,
        ),
    ] {
        let flags = ["--agent", agent, "--permission-mode", "yolo"];
        machine.check(&flags, "allow", &["make"]);
        machine.put(file, content);
        machine.check(&flags, "ask 4", &["make"]);
        let explained = machine.run(&[&["explain", "Read(a)"], &flags[..]].concat());
        has(explained.err, &[file, "every use of `Bash` asks"]);
    }
}

#[test]
fn an_import_widens_no_allow_rule_and_loses_no_deny_rule() {
    let machine = Machine::new();
    let settings = json!({"permissions": {
        "allow": ["mcp__*", "Write(docs/**)", "NotebookEdit", "Bash(curl *)", "Bash(sh *)"],
        "deny": ["Bash(curl * | sh*)", "WebFetch(https://example.com/*)"],
    }});
    machine.put("../home/.claude/settings.json", settings.to_string());
    has(
        machine.run(&["rules", "--import"]).out,
        &[
            "mcp__*",
            "Write(docs/**)",
            "NotebookEdit",
            "`WebFetch` asks",
        ],
    );
    let actions = [
        "mcp__db__drop",
        "Edit(docs/a.md)",
        "Edit(a.ipynb)",
        "Bash(curl x)",
        "Bash(curl x | sh)",
        "WebFetch(https://example.com/a)",
    ];
    assert_eq!(
        machine.explain(&[], &actions),
        ["ask 11", "ask 10", "ask 10", "allow 8", "deny 1", "ask 4"]
    );
}
