//! `rules --import`, and taking a rule out again.

use std::path::PathBuf;

use crate::support::*;

const CLAUDES: &str = r#"{"permissions": {"allow": ["Bash(make *)"], "deny": ["Read(/keys)"]}}"#;

fn config(machine: &Machine) -> PathBuf {
    machine.home.join(".config/acp-gate/config.toml")
}

#[test]
fn each_agents_file_is_told_by_its_content() {
    for (kind, file) in [
        (
            "Claude Code's settings",
            r#"{"permissions": {"allow": ["Bash(make:*)"], "deny": ["Bash(npm:*)"]}}"#,
        ),
        (
            "Codex's rules",
            "prefix_rule(pattern = ['make'])\nprefix_rule(pattern = ['npm'], decision = 'forbidden')",
        ),
        (
            "Codex's config",
            "[rules]\nprefix_rules = [{ pattern = [{ token = 'make' }] }, { pattern = [{ token = 'npm' }], decision = 'forbidden' }]",
        ),
        (
            "Gemini's settings",
            r#"{"tools": {"allowed": ["run_shell_command(make)"], "exclude": ["run_shell_command(npm)"]}}"#,
        ),
        (
            "a policy of Gemini's",
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'make'\ndecision = 'allow'\n[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'npm'\ndecision = 'deny'",
        ),
        (
            "opencode's config",
            "// mine\n{\"permission\": {\"bash\": {\"*\": \"ask\", \"make *\": \"allow\", \"npm *\": \"deny\",}}}",
        ),
        (
            "Grok's config",
            "[permission]\nallow = ['Bash(make *)']\ndeny = ['Bash(npm *)']",
        ),
    ] {
        let machine = Machine::new();
        machine.put(
            "../saved",
            format!("\u{feff}{}", file.replace('\n', "\r\n")),
        );
        let actions = ["make all", "npm install", "cargo build"];

        let dry = machine.run(&["rules", "--import", "../saved", "--dry-run"]);
        has(dry.out, &[kind, "allow Bash(make", "Would add 2"]);
        assert!(!machine.home.join(".config").exists());

        let ran = machine.run(&["rules", "--import", "../saved"]);
        assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{kind}");
        assert_eq!(
            machine.explain(&[], &actions),
            ["allow 8", "deny 1", "ask 11"],
            "{kind}"
        );
    }
}

#[test]
fn a_file_with_no_rules_is_named_with_its_fault() {
    let machine = Machine::new();
    for (file, words) in [
        ("", "no rules"),
        (r#"{"model": "a"}"#, "no rules"),
        (r#"{"permissions": {"#, "cannot be read"),
    ] {
        machine.put("../saved", file);
        let ran = machine.run(&["rules", "--import", "../saved"]);
        assert_eq!(ran.status, 2);
        has(ran.err, &["saved", words]);
    }
}

#[test]
fn an_import_keeps_messages_and_allows_no_more_than_the_agent_does() {
    let machine = Machine::new();
    let import = |file: &str| {
        machine.put("../saved", file);
        machine.run(&["rules", "--import", "../saved"]).out
    };
    import(
        "prefix_rule(pattern = ['npm'], decision = 'forbidden', justification = \"\"\"use\n pnpm\"\"\")",
    );
    import("[[rule]]\ntoolName = 'web_fetch'\ndecision = 'deny'\ndenyMessage = 'stay offline'");
    has(
        machine.run(&["explain", "npm ci"]).out,
        &["says `use pnpm`"],
    );
    has(
        machine.run(&["explain", "WebFetch(a.b)"]).out,
        &["says `stay offline`"],
    );

    has(
        import("[[rule]]\ntoolName = 'write_file'\ndecision = 'allow'"),
        &["would allow more here", "Added 0"],
    );
    has(
        import(
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'make (a|b)'\ndecision = 'allow'",
        ),
        &["does not count", "Added 0"],
    );
    has(
        import(
            r#"{"permission": {"bash": {"git *": "deny", "git fetch": "allow", "make": "allow"}}}"#,
        ),
        &[
            "`Bash(git fetch)` is an exception to the deny rule `Bash(git *)`",
            "Added 2",
        ],
    );
}

#[test]
fn a_projects_rules_stay_in_it_or_the_person_is_warned() {
    let machine = Machine::new();
    machine.put("src/.claude/settings.json", CLAUDES);
    machine.put("src/keys", "");
    let import = ["rules", "--import", "src/.claude/settings.json"];
    let ran = machine.run(&[&import[..], &["--project"]].concat());
    assert_eq!(ran.err, "");
    has(ran.out, &["Added 2", "acp-gate trust"]);
    has(
        text(&machine.workspace.join("src/.acp-gate.toml")),
        &["Read(/keys)"],
    );
    assert!(!config(&machine).exists());

    has(machine.run(&import).err, &["become global", "--project"]);
    has(text(&config(&machine)), &["Read(/keys)"]);

    machine.put("../home/.claude/settings.json", CLAUDES);
    assert_eq!(machine.run(&["rules", "--import"]).err, "");
    machine.put(".claude/settings.json", CLAUDES);
    machine.run(&["rules", "--import", "--project"]);
    machine.run(&["rules", "--remove", "Bash(make *)"]);
    has(
        machine
            .run(&["rules", "--remove", "Bash(make *)", "--trust-project"])
            .err,
        &["pass `--project`"],
    );
    machine.run(&["rules", "--remove", "Read(/keys)", "--project"]);
    assert_eq!(
        text(&machine.workspace.join(".acp-gate.toml")),
        "[permissions]\ndeny = [\n]\nallow = [\n  \"Bash(make *)\",\n]\n"
    );
    has(text(&config(&machine)), &["Read(/keys)"]);
}

#[test]
fn removing_what_was_imported_leaves_the_file_as_it_was() {
    for end in ["\n", "\r\n"] {
        let machine = Machine::new();
        let before = "# mine\n[permissions]\nallow = [\n  'Bash(a)', # why a\n]\ndeny = [\n  # why b\n  { rule = 'Bash(b)', message = 'no' },\n]\n".replace('\n', end);
        machine.configure(&before);
        machine.put("../saved", CLAUDES);
        machine.run(&["rules", "--import", "../saved"]);
        machine.check(&[], "allow", &["make all"]);
        has(
            machine
                .run(&["rules", "--remove", "Bash(make *)", "--dry-run"])
                .out,
            &["Would remove"],
        );
        machine.check(&[], "allow", &["make all"]);
        for rule in ["Bash(make *)", "Read(/keys)"] {
            assert_eq!(machine.run(&["rules", "--remove", rule]).status, 0);
        }
        assert_eq!(text(&config(&machine)), before);
        assert_eq!(machine.run(&["rules", "--remove", "Read(/keys)"]).status, 2);
    }
}

#[test]
fn a_list_stays_valid_whichever_rule_is_taken_out_or_put_in() {
    for list in [
        "[permissions]\nallow = ['Bash(a)', 'Bash(b)']",
        "[permissions]\nallow = [ # one\n'Bash(a)', # two\n'Bash(b)' # three\n]",
        "[permissions]\nallow = ['Bash(a)', # one\n'Bash(b)']",
        "permissions = { allow = ['Bash(a)', 'Bash(b)'] }",
        "permissions.allow = ['Bash(a)', 'Bash(b)', 'Bash(a)']",
    ] {
        for (removed, kept) in [("a", "b"), ("b", "a")] {
            let machine = Machine::new();
            machine.configure(list);
            machine.put("../saved", CLAUDES);
            machine.run(&["rules", "--remove", &format!("Bash({removed})")]);
            machine.run(&["rules", "--import", "../saved"]);
            assert_eq!(
                machine.explain(&[], &[removed, kept, "make"]),
                ["ask 11", "allow 8", "allow 8"],
                "{list}"
            );
            assert_eq!(
                text(&config(&machine)).matches('#').count(),
                list.matches('#').count()
            );
        }
    }
}

#[test]
fn of_a_rule_in_two_lists_the_allow_goes_first() {
    let machine = Machine::new();
    machine.configure("[permissions]\ndeny = ['Bash(a)']\nallow = ['Bash(a)']");
    has(
        machine.run(&["rules", "--remove", "Bash(a)"]).out,
        &["the allow rule"],
    );
    machine.check(&[], "deny", &["a"]);
}

#[test]
fn an_imported_file_decides_as_it_does_for_its_agent() {
    for (agent, file, content, actions, expected) in [
        (
            "opencode",
            ".config/opencode/opencode.json",
            r#"{"permission": {"*": "allow", "bash": {"*": "ask", "make *": "allow"}}}"#,
            ["make all", "terraform destroy"],
            ["allow 8", "ask 11"],
        ),
        (
            "opencode",
            ".config/opencode/opencode.json",
            r#"{"permission": {"external_directory": {"/*": "deny", "~/keys/*": "deny"}}}"#,
            ["Read(notes.txt)", "Read(~/keys/a)"],
            ["allow 9", "deny 1"],
        ),
        (
            "kilo",
            ".config/kilo/kilo.json",
            r#"{"permission": {"bash": "allow", "webfetch": "deny"}}"#,
            ["make", "WebFetch(a.b)"],
            ["ask 11", "deny 1"],
        ),
        (
            "qwen",
            ".qwen/settings.json",
            r#"{"permissions": {"deny": ["Bash(git push)"]}}"#,
            ["git push origin a", "make"],
            ["deny 1", "ask 11"],
        ),
        (
            "claude",
            ".claude/settings.json",
            r#"{"permissions": {"allow": ["Edit(/src/**)"], "deny": ["Read(/keys/**)"]}}"#,
            ["Edit(src/a.rs)", "Read(~/.claude/keys/a)"],
            ["ask 10", "deny 1"],
        ),
    ] {
        let machine = Machine::new();
        let file = machine.put(&format!("../home/{file}"), content);
        assert_eq!(
            machine.explain(&["--agent", agent, "--adopt-rules"], &actions),
            expected,
            "{content}"
        );
        machine.run(&["rules", "--import", file.to_str().unwrap()]);
        assert_eq!(machine.explain(&[], &actions), expected, "{content}");
    }
}
