//! Knowing what happened: the audit log, its summary, and notice of a question.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn answer(rig: &mut Rig, call: Value, option: &str) {
    let asked = rig.request(call);
    rig.choose(&asked, option);
}

#[test]
fn the_log_says_who_and_where_and_lies_where_the_administrator_puts_it() {
    let machine = Machine::new();
    let old = json!({
        "version": 1, "time": "2026-01-01T00:00:00.000Z", "agent": "grok", "session": "old", "call": "c",
        "mode": "default", "action": "Bash(make old)", "verdict": "ask", "row": 11, "reason": "", "by": "table",
    });
    machine.put(
        "../home/.local/state/acp-gate/audit.ndjson",
        format!("{old}\n"),
    );
    let fleet = machine.root.join("fleet");
    machine.put(
        "../managed.toml",
        format!("audit_log = '{}/{{user}}.log'", fleet.display()),
    );
    machine.configure("audit_log = '~/mine.log'");
    machine.in_turn(&[]).request(run("ls"));

    let [user, host] = ["id -un", "uname -n"].map(|line| machine.bash(line).trim().to_owned());
    let file = fleet.join(format!("{user}.log"));
    let logged = &lines(&text(&file))[0];
    assert_eq!(
        [&logged["user"], &logged["host"], &logged["workspace"]],
        [&json!(user), &json!(host), &json!(machine.workspace)]
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o007, 0);
    assert!(!machine.home.join("mine.log").exists());
    has(machine.run(&["log"]).out, &["Bash(make old)", "Bash(ls)"]);
    has(
        machine.run(&["log", "--summary"]).out,
        &["Bash(make old ...)"],
    );

    let erase = |file: &std::path::Path| format!("rm {}", file.display());
    machine.check(&denying(&[]), "ask 7", &[&erase(&file)]);
    machine.check(&denying(&[]), "allow", &[&erase(&fleet.join("other"))]);
}

#[test]
fn a_place_that_is_no_file_is_an_error_and_the_old_log_still_reads() {
    let machine = Machine::new();
    machine.in_turn(&[]).request(run("ls"));
    for (place, words) in [
        ("/dev/stdout", "regular file"),
        ("~", "regular file"),
        ("~/new/", "regular file"),
        ("a.log", "absolute"),
    ] {
        machine.configure(format!("audit_log = '{place}'"));
        // Standard output is a pipe here, as it is under an editor.
        let ran = machine.command(&["doctor"]).output().unwrap();
        has(
            String::from_utf8_lossy(&ran.stderr),
            &["config.toml:1", words],
        );
    }
    has(machine.run(&["log"]).out, &["Bash(ls)"]);
}

#[test]
fn the_summary_ranks_what_asks_and_its_rules_do_save_it() {
    let machine = Machine::new();
    machine.configure("permissions.ask = ['Bash(git push *)']");
    let mut rig = machine.in_turn(&[]);
    for command in [
        "cargo test a",
        "cargo test b",
        "cargo test b",
        "git push",
        "make \"it's\"",
    ] {
        answer(&mut rig, run(command), "allow_once");
    }
    for file in ["notes.txt", "src/a.rs"] {
        answer(&mut rig, edit(&machine.path(file)), "allow_once");
    }
    answer(&mut rig, run("rm -r src"), "reject_once");
    rig.request(run("ls"));
    let topics = || {
        let gist = |it: Value| {
            format!(
                "{} {} {} {}",
                it["asked"],
                it["approved"],
                it["rejected"],
                it["cure"].as_str().unwrap()
            )
        };
        lines(&machine.run(&["log", "--summary", "--json"]).out)
            .into_iter()
            .map(gist)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        topics(),
        [
            "3 3 0 rules",
            "2 2 0 accept-edits",
            "1 1 0 none",
            "1 1 0 rules",
            "1 0 1 rules"
        ]
    );

    let summary = machine.run(&["log", "--summary"]).out;
    has(
        &summary,
        &["saved 4 of 8", "the ask rule `Bash(git push *)`"],
    );
    machine.configure(&summary[summary.find("[permissions]").unwrap()..]);
    machine.check(&[], "allow", &["cargo test c", "make \"it's\""]);
    machine.check(&[], "ask", &["rm -r src"]);
    assert_eq!(topics()[0], "2 2 0 done");
    has(
        machine.run(&["log", "--summary", "--agent", "other"]).out,
        &["Nothing was asked"],
    );
}

#[test]
fn the_summary_offers_no_rules_that_add_up_to_what_was_rejected() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for command in ["npm run build", "npm run deploy", "cargo test"] {
        answer(&mut rig, run(command), "allow_once");
    }
    answer(
        &mut rig,
        run("npm run build && npm run deploy"),
        "reject_once",
    );
    has(machine.run(&["log", "--summary"]).out, &["saved 1 of 4"]);
}

#[test]
fn notify_hears_of_each_question_and_can_neither_answer_nor_block() {
    let machine = Machine::new();
    let yes =
        r#"{"jsonrpc":"2.0","id":1,"result":{"outcome":{"outcome":"selected","optionId":"yes"}}}"#;
    let script = machine.put(
        "../home/notify",
        format!("echo \"$1\" >word; cat >>heard; echo '{yes}'; sleep 20"),
    );
    machine.configure(format!(
        "notify = ['sh', '{}', '$(touch shell); a']",
        script.display()
    ));
    machine.put("../managed.toml", "notify = ['touch', 'managed']");
    let mut rig = machine.in_turn(&["--deny", "Bash(sudo *)"]);
    assert_eq!(rig.request(run("ls")).fate(), Fate::Allowed);
    assert_eq!(rig.request(run("sudo ls")).fate(), Fate::Denied);
    let asked = rig.request(run("API_KEY=sk-abcdefghijklmnopqrstuvwx make"));

    let heard = || text(&machine.home.join("heard"));
    eventually("both have run", || {
        heard().ends_with('\n') && machine.home.join("managed").exists()
    });
    let seen = rig.settle();
    assert!(seen.agent.is_empty() && seen.editor.is_empty());
    assert_eq!(rig.choose(&asked, "reject_once").fate(), Fate::Denied);
    let [notice] = &lines(&heard())[..] else {
        panic!("{}", heard())
    };
    assert_eq!(
        [&notice["action"], &notice["workspace"]],
        [
            &json!("Bash(API_KEY=REDACTED make)"),
            &json!(machine.workspace)
        ]
    );
    assert_eq!(text(&machine.home.join("word")), "$(touch shell); a\n");
}

#[test]
fn a_notify_command_that_cannot_run_costs_no_question_and_is_no_projects_to_set() {
    let machine = Machine::new();
    machine.configure("notify = ['no-such-program -x']");
    has(
        machine.run(&["doctor"]).out,
        &["not found; give the program"],
    );
    let mut rig = machine.in_turn(&[]);
    assert_eq!(rig.request(run("make")).fate(), Fate::Asked);
    eventually("it is reported", || {
        text(&rig.folder.join("stderr")).contains("`notify` failed")
    });

    for (key, words) in [
        ("notify = ['./notify']", "absolute"),
        ("notify = 'say hi'", "expected a list"),
    ] {
        machine.configure(key);
        has(machine.run(&["doctor"]).err, &["config.toml:1", words]);
    }
    machine.configure("");
    machine.put(".acp-gate.toml", "notify = ['true']");
    has(
        machine.run(&["doctor", "--trust-project"]).err,
        &["move `notify`"],
    );
}
