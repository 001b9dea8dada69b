//! Where the checker's requests and keys go, and servers that cut a prompt or refuse a field.

use crate::checker::{is_allowed, question};
use crate::support::*;

#[test]
fn a_verdict_on_a_prompt_that_the_server_cut_is_a_failure() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.prompt(&"Please tidy up the build, and then run it once more. ".repeat(380));
    let answer = |rig: &mut Rig, command: &str, tokens: u32| {
        rig.request(run(command));
        let choice = json!({"finish_reason": "stop", "message": {"content": verdict("allow")}});
        let body = json!({"choices": [choice], "usage": {"prompt_tokens": tokens}});
        model.next().raw("200 OK", &body.to_string());
    };
    for (command, tokens) in [("make whole", 5400), ("make uncounted", 0)] {
        answer(&mut rig, command, tokens);
        assert!(is_allowed(&mut rig));
    }
    answer(&mut rig, "make cut", 2050);
    has(question(&mut rig), &["cut the prompt", "2050"]);
}

#[test]
fn a_token_cap_that_is_refused_is_renamed_and_then_left_out_for_good() {
    let (machine, model) = (Machine::new(), Model::new());
    let mut rig = machine.in_turn(&model.flags("auto"));
    rig.request(run("make"));
    for (status, field) in [
        ("400 Bad Request", "max_tokens"),
        ("422 Unprocessable", "max_completion_tokens"),
    ] {
        let request = model.next();
        assert_eq!(request.body[field], 4096);
        request.raw(
            status,
            &json!({"message": {"detail": [{"loc": ["body", field]}]}}).to_string(),
        );
    }
    for next in ["make more", "ls"] {
        let request = model.next();
        assert_eq!(request.body.as_object().unwrap().len(), 2);
        request.say(&verdict("allow"));
        assert!(is_allowed(&mut rig));
        rig.request(run(next));
    }
}

#[test]
fn the_base_url_variables_are_honoured_in_the_form_that_the_sdks_take() {
    let model = Model::new();
    let origin = model.url.trim_end_matches("/v1");
    for (provider, url, path) in [
        ("OPENAI", &*model.url, "/v1/chat/completions"),
        ("ANTHROPIC", origin, "/v1/messages"),
    ] {
        let machine = Machine::new()
            .with(&format!("{provider}_BASE_URL"), url)
            .with(&format!("{provider}_API_KEY"), "sesame");
        let mut rig = machine.in_turn(&[
            "--permission-mode",
            "auto",
            "--checker",
            &format!("{provider}:m"),
        ]);
        rig.request(run("make"));
        has(&model.next().head, &[&format!("POST {path} "), "sesame"]);
    }
}

#[test]
fn a_variable_does_not_move_the_administrators_checker() {
    let machine = Machine::new().with("OPENAI_BASE_URL", "http://localhost:1/v1");
    let flags = ["--permission-mode", "auto", "--checker", "openai:m"];
    machine.start(&flags).open("s").picker();
    machine.put("../managed.toml", "[checker]\nuse = 'openai:m'");
    has(
        machine.run(&[&flags[..], &["--", "cat"]].concat()).err,
        &["needs a key"],
    );
}

/// No session opens, so nothing is sent to the host.
#[test]
fn a_providers_key_goes_to_another_host_only_where_that_is_said() {
    const URL: &str = "https://gateway.example/v1";
    let start = |machine: &Machine| {
        machine.run(&[
            "--permission-mode",
            "auto",
            "--checker",
            "openai:m",
            "--checker-url",
            URL,
            "--",
            "cat",
        ])
    };
    let keyed = || Machine::new().with("OPENAI_API_KEY", "sesame");
    let machine = keyed();
    has(
        start(&machine).err,
        &[
            "OPENAI_API_KEY is not sent to https://gateway.example",
            "api_key_env",
        ],
    );
    machine.configure("[checker]\napi_key_env = 'OPENAI_API_KEY'");
    assert_eq!(start(&machine).status, 0);
    assert_eq!(start(&keyed().with("OPENAI_BASE_URL", URL)).status, 0);
}
