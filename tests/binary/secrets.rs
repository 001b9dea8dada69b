//! A secret in a command reaches no file of the gate's, and no checker.

use crate::support::*;

#[test]
fn a_secret_stays_out_of_the_log_the_transcript_the_rules_and_the_checkers_prompt() {
    const SECRET: &str = "hunter2hunter2hunter2";
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig =
        machine.in_turn(&[&model.flags("auto")[..], &["--record", "run.ndjson"]].concat());
    let commands = [
        format!(
            "deploy <<'E'\n-----BEGIN PRIVATE KEY-----\n{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----\nE"
        ),
        format!("python3 -c 'api_key = \"{SECRET}\"'"),
        format!("migrate redis://:{SECRET}@db"),
        format!("STRIPE_KEY={SECRET} deploy"),
    ];
    for command in &commands {
        rig.request(run(command));
        let request = model.next();
        let prompt = request.body.to_string();
        assert!(
            prompt.contains("REDACTED") && !prompt.contains(SECRET),
            "{command}"
        );
        request.say(&verdict("ask"));
        let question = rig
            .editor
            .until(|frame| frame["method"] == "session/request_permission");
        has(&question["params"]["toolCall"], &[SECRET]);
        let options = question["params"]["options"].as_array().unwrap();
        let of_kind = |kind: &str| options.iter().find(|option| option["kind"] == kind);
        let option = of_kind("allow_always").or(of_kind("allow_once")).unwrap();
        rig.editor.answer(
            &question,
            json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        );
        rig.settle();
    }
    has(
        machine.run(&["log"]).out,
        &["PRIVATE KEY", "api_key", "redis", "STRIPE_KEY"],
    );
    let leaks = format!("grep -rl {SECRET} run.ndjson {}", machine.state().display());
    assert_eq!(machine.bash(&leaks), "");
}
