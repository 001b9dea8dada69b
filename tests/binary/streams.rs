//! Bytes, ids, noise, odd spellings, size and back-pressure.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const MARK: &str = r#"{"jsonrpc":"2.0","method":"_mark"}"#;

fn chunk(text: &str, meta: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","_meta":{meta},"update":{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":"{text}"}}}}}}}}"#
    )
}

#[test]
fn odd_frames_pass_byte_for_byte_both_ways() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let deep = "[".repeat(200) + &"]".repeat(200);
    for (id, odd) in [
        "123456789012345678901234567890",
        "[1.10,1e3,-0]",
        r#""\u00e9\/\ud83d""#,
        r#"{"z":1, "a":2}"#,
        &deep,
    ]
    .into_iter()
    .enumerate()
    {
        let tool = format!(
            r#"{{"x":1,"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","update":{{"sessionUpdate":"tool_call","rawInput":{odd}}}}}}} "#
        );
        for line in [
            chunk("a", odd),
            tool.replace("tool_call", "not_invented_yet"),
            tool + "\r",
        ] {
            rig.agent.raw(&line);
            assert_eq!(rig.editor.line().unwrap(), line);
        }
        let prompt = format!(
            r#"{{"id":"p{id}","jsonrpc":"2.0","method":"session/prompt","params":{{"sessionId":"s","prompt":[],"_meta":{odd}}}}}"#
        );
        rig.editor.raw(&prompt);
        assert_eq!(rig.agent.line().unwrap(), prompt);
    }
}

#[test]
fn ids_never_collide_and_each_request_gets_one_answer() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let asked = rig.request(run("make"));
    for id in [
        json!(1),
        json!("1"),
        json!(-1),
        asked.question()["id"].clone(),
    ] {
        rig.agent
            .send(json!({"id": id, "method": "_ping", "params": id}));
    }
    let pings = rig.settle().editor;
    assert_ne!(pings[3]["id"], asked.question()["id"]);
    for ping in pings.iter().rev().chain(&pings) {
        rig.editor.answer(ping, ping["params"].clone());
    }
    // The editor cannot answer in the gate's place either.
    rig.editor
        .send(json!({"id": 4, "result": {"outcome": {"outcome": "selected", "optionId": "yes"}}}));
    let answers = rig.settle().agent;
    assert!(
        answers.len() == 4
            && answers
                .iter()
                .all(|answer| answer["id"] == answer["result"]),
        "{answers:?}"
    );
    assert_eq!(rig.choose(&asked, "reject_once").heard(), ["no"]);
}

#[test]
fn noise_goes_to_stderr_and_costs_no_frame() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.call("_ask", json!({}));
    let answer = r#"{"jsonrpc":"2.0","id":1,"result":"true"}"#;
    rig.agent
        .bytes(b"starting up\n\n42\n{\"id\":1,\"level\":\"info\"}\n\xff\x1b[2J[INFO] {oops ");
    rig.agent.raw(&format!("{answer}{MARK} done"));
    assert_eq!(
        [rig.editor.line().unwrap(), rig.editor.line().unwrap()],
        [answer, MARK]
    );
    assert_eq!((rig.leave(), rig.editor.line()), (0, None));
    has(
        text(&rig.folder.join("stderr")),
        &["starting up\n42\n", "\"level\"", "\\u{1b}[2J[INFO]", "done"],
    );
}

#[test]
fn no_spelling_of_a_frame_escapes_the_table() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--permission-mode", "plan"]);
    let params = r#""params":{"sessionId":"s","path":"/x","content":""}"#;
    let write = |head: &str| format!(r#"{{"jsonrpc":"2.0",{head},{params}}}"#);
    let plain = write(r#""id":7,"method":"fs/write_text_file""#);
    for (line, answers) in [
        (write(r#""id":7,"method":"fs\/write\u005ftext_file""#), 1),
        (write(r#""id":7,"m\u0065thod":"fs/write_text_file""#), 1),
        (write(r#""id":7,"method":"_x","method":"fs/write_text_file""#), 1),
        (write(r#""id":7,"method":"_x","Method":"fs/write_text_file""#), 1),
        (write(r#""id":3,"result":{},"method":"fs/write_text_file""#), 1),
        (write(r#""method":"fs/write_text_file""#), 0),
        (write(r#""id":null,"method":"fs/write_text_file""#), 0),
        (format!("[{plain}]"), 1),
        (format!("{plain}{plain}"), 2),
        (format!("{{\"jsonrpc\":\"2.0\",\"method\":\"_x\",\"params\":\r{plain}\r}}"), 0),
        (r#"{"jsonrpc":"2.0","id":7,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/etc/hosts","path":"notes.txt"}}"#.into(), 1),
    ] {
        rig.agent.raw(&line);
        let seen = rig.settle();
        assert!(seen.editor.iter().all(|frame| frame["method"] == "session/update" && !frame.to_string().contains("fs/")), "{line} gave {seen:?}");
        assert_eq!(seen.agent.iter().filter(|frame| frame["error"].is_object()).count(), answers, "{line}");
    }
}

#[test]
fn the_shortcut_and_the_single_pass_let_through_just_what_two_passes_do() {
    // A line with a key that no envelope has takes neither.
    let pieces = [
        "a",
        "é",
        "\\n",
        "\\\"",
        "\\\\",
        "\\",
        "\"",
        "\\u00",
        "\\ud83d",
        "\t",
        "\r",
        "}",
        "\",\"text\":\"",
        "\"}},\"update\":{\"a\":{\"b\":\"",
        "\"}}},\"method\":\"x\",\"y\":{\"z\":{\"w\":{\"v\":\"",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let mut stream = Vec::new();
    // Chunks that differ in their text, a number and their kind.
    let run: String = (0..8)
        .map(|n| {
            chunk(&n.to_string(), &n.to_string()).replace("message", ["message", "thought"][n % 2])
                + "\n"
        })
        .collect();
    let numbers = [
        "7",
        "70",
        "0",
        "07",
        "-1",
        "1.5",
        "1e",
        "",
        "7\r",
        "null",
        r#"7,"sessionId":"t""#,
    ];
    for _ in 0..3000 {
        let text: String = (0..random.usize(..4))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let number = if random.bool() {
            "7"
        } else {
            numbers[random.usize(..numbers.len())]
        };
        let kind = if random.u8(..8) == 0 {
            "current_mode_update"
        } else {
            "agent_thought_chunk"
        };
        let mut line = chunk(&text, number)
            .replace("agent_message_chunk", kind)
            .into_bytes();
        if random.u8(..8) == 0 {
            let at = random.usize(line.len() - 12..line.len());
            line[at] = random.u8(..);
        } else if random.u8(..8) == 0 {
            line.push(b'x');
        }
        stream.extend(
            [
                b"{\"jsonrpc\":\"2.0\",\"method\":\"_reset\"}\n",
                run.as_bytes(),
                &line,
                b"\n",
            ]
            .concat(),
        );
    }
    for params in [
        r#"{"sessionId":"s","SessionID":"t","update":{"sessionUpdate":"plan"}}"#,
        r#"{"sessionId":"s","update":{"sessionUpdate":"plan"},"upd\u0061te":{}}"#,
        r#"{"sessionId":"s","update":{"sessionUpdate":"plan","sessionUpdate":"x"}}"#,
        r#"{"sessionId":"s","update":{"sessionUpdate":"plan"}},"params":{}"#,
        r#"{"sessionId":"s","update":{"sessionUpdate":"plan"}},"Method":"fs/write_text_file""#,
        r#"["s",{"sessionUpdate":"plan"}]"#,
    ] {
        stream.extend(
            format!("{{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{params}}}\n")
                .bytes(),
        );
    }
    let machine = Machine::new();
    let passed = |start: &str| {
        let lines = stream.split(|byte| *byte == b'\n').map(|line| {
            match line.strip_prefix(b"{\"jsonrpc") {
                Some(rest) => [start.as_bytes(), b"\"jsonrpc", rest, b"\n"].concat(),
                None => [line, b"\n"].concat(),
            }
        });
        let file = machine.put(
            "stream",
            [lines.flatten().collect(), format!("{MARK}\n").into_bytes()].concat(),
        );
        let mut rig = machine.start(&[]);
        let mut output = rig.agent.take_output();
        let writer = std::thread::spawn(move || {
            output
                .write_all(&std::fs::read(file).unwrap())
                .map(|()| output)
        });
        let lines: Vec<String> =
            std::iter::from_fn(|| rig.editor.line().filter(|line| line != MARK)).collect();
        writer.join().unwrap().unwrap();
        lines
            .iter()
            .map(|line| line.replacen(start, "{", 1))
            .collect::<Vec<_>>()
    };
    let (fast, parsed) = (passed("{"), passed(r#"{"odd":1,"#));
    assert!(
        fast == parsed && (27_500..29_500).contains(&fast.len()),
        "{} and {} lines",
        fast.len(),
        parsed.len()
    );
    assert_eq!(fast.iter().find(|line| line.contains("plan")), None);
}

#[test]
fn a_frame_at_the_limit_passes_and_a_longer_one_leaves_no_request_open() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let sized = |bytes: usize| {
        let (head, tail) = (r#"{"jsonrpc":"2.0","method":"_big","params":""#, "\"}");
        format!(
            "{head}é{}{tail}",
            "x".repeat(bytes - head.len() - tail.len() - 2)
        )
    };
    let line = sized(32 << 20);
    let split = line.find('é').unwrap() + 1;
    rig.editor.bytes(&line.as_bytes()[..split]);
    rig.editor
        .bytes(&[&line.as_bytes()[split..], b"\n"].concat());
    assert!(rig.agent.line().unwrap() == line);
    let line = sized(128 << 20);
    rig.agent.raw(&line);
    assert!(rig.editor.line().unwrap() == line);
    rig.agent.raw(&sized((128 << 20) + 1));
    let seen = rig.settle();
    has(seen.refusal(), &["longer than 128 MiB"]);
    assert_eq!(
        (seen.editor.len(), seen.heard()),
        (1, vec!["session/cancel".into()])
    );
    rig.editor.raw(&line.replacen('{', "{\"id\":77,", 1));
    assert_eq!(rig.settle().reply()["id"], 77);
}

#[test]
fn an_editor_that_stops_reading_slows_the_agent_and_can_still_cancel() {
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    const LINES: usize = 20_000;
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    let mut output = rig.agent.take_output();
    let line = chunk(&"x".repeat(1000), "0") + "\n";
    let writer = std::thread::spawn(move || {
        (0..LINES).for_each(|_| {
            _ = output
                .write_all(line.as_bytes())
                .map(|()| WRITTEN.fetch_add(1, Ordering::Relaxed))
        })
    });
    eventually("the pipes fill", || WRITTEN.load(Ordering::Relaxed) > 300);
    for _ in 0..200 {
        rig.editor
            .send(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
        rig.agent.until(|frame| frame["method"] == "session/cancel");
    }
    assert!(
        WRITTEN.load(Ordering::Relaxed) < 2000,
        "the gate buffered without bound"
    );
    assert_eq!((0..LINES).filter_map(|_| rig.editor.line()).count(), LINES);
    writer.join().unwrap();
}

#[test]
fn an_answer_that_is_not_utf8_fails_its_request_wherever_its_id_stands() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    rig.call("_ask", json!({}));
    rig.agent
        .bytes(b"{\"jsonrpc\":\"2.0\",\"result\":{\"a\":\"\xff\"},\"id\":1}\n");
    has(rig.settle().refusal(), &["not valid UTF-8"]);
}

#[test]
fn ids_that_are_still_open_and_requests_past_the_limit_are_refused() {
    let machine = Machine::new();
    let mut rig = machine.start(&[]);
    (0..2).for_each(|_| rig.agent.send(json!({"id": "twice", "method": "_ping"})));
    assert_eq!(rig.settle().heard(), ["-32600"]);
    for batch in 0..16 {
        (0..256).for_each(|id| {
            rig.agent
                .send(json!({"id": batch * 256 + id, "method": "_ping"}))
        });

        assert_eq!(rig.settle().agent.len(), usize::from(batch == 15));
    }
}

#[test]
fn of_an_update_only_what_is_judged_has_to_be_readable() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for (member, is_passed) in [("rawOutput", true), ("_meta", true), ("rawInput", false)] {
        let update = format!(
            r#"{{"sessionUpdate":"tool_call","toolCallId":"t","{member}":{{"a":1,"a":2}}}}"#
        );
        let params = format!(r#"{{"sessionId":"s","update":{update}}}"#);
        rig.agent.raw(&format!(
            "{{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{params}}}"
        ));
        assert_eq!(
            rig.settle().updates("tool_call").len(),
            usize::from(is_passed),
            "{member}"
        );
    }
}
