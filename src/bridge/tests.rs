//! Every timer of the bridge and the gate, on a paused clock.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, LocalSet, spawn_local};
use tokio::time::{Instant, sleep, timeout};

use super::errors::{Chatter, Errors};
use super::process::Life;
use super::{Callers, Ending, Process, Pump, run};
use crate::core::Settings;
use crate::flavor;
use crate::gate::Gate;
use crate::platform::Pipes;
use crate::transcript::Recalled;
use crate::wire::READ_BYTES;

/// Longer than every timer.
const AN_HOUR: Duration = Duration::from_secs(3600);

/// An agent that exits only when the test says so, and notes what is done to it.
#[derive(Clone, Default)]
struct Puppet {
    exits: Rc<Notify>,
    suffered: Rc<RefCell<Vec<(&'static str, Instant)>>>,
}

impl Puppet {
    fn suffer(&self, what: &'static str) {
        self.suffered.borrow_mut().push((what, Instant::now()));
    }
}

impl Life for Puppet {
    async fn exit(&mut self) -> String {
        self.exits.notified().await;
        "a bow".into()
    }

    fn check_arrival(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn set_logging_in(&mut self, _is_logging_in: bool) {}

    fn release_input(&mut self) {
        self.suffer("end of input");
    }

    fn terminate(&mut self) {
        self.suffer("signal");
    }

    fn kill(&mut self) {
        self.suffer("kill");
    }
}

struct TestPeer {
    input: BufReader<DuplexStream>,
    output: DuplexStream,
}

impl TestPeer {
    /// With what the bridge reads of it, and what it writes to it.
    fn new(room: usize) -> (Self, DuplexStream, DuplexStream) {
        let (output, from_it) = duplex(16 << 20);
        let (input, to_it) = duplex(room);
        let input = BufReader::new(input);
        (Self { input, output }, from_it, to_it)
    }

    async fn send(&mut self, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        self.output
            .write_all(format!("{frame}\n").as_bytes())
            .await
            .unwrap();
    }

    /// Skips to the first frame that holds `words`.
    async fn until(&mut self, words: &str) -> Value {
        let mut line = String::new();
        while !line.contains(words) {
            line.clear();
            let read = timeout(AN_HOUR, self.input.read_line(&mut line)).await;
            assert!(matches!(read, Ok(Ok(1..))), "no {words} came");
        }
        serde_json::from_str(&line).unwrap()
    }

    /// In how many seconds such a frame comes.
    async fn seconds_until(&mut self, words: &str) -> f64 {
        let start = Instant::now();
        self.until(words).await;
        start.elapsed().as_secs_f64()
    }
}

struct Stopwatch {
    editor: TestPeer,
    agent: TestPeer,
    puppet: Puppet,
    bridge: JoinHandle<Ending>,
}

impl Stopwatch {
    fn new(flavor: &str, has_hung_up: fn() -> bool) -> Self {
        let flavor = flavor::named(flavor).unwrap();
        let gate = Gate::new(Settings::default(), flavor, Rc::new(Recalled::default()));
        let pump = Pump::new(
            gate,
            None,
            None,
            "/".into(),
            Box::new(|_| Ok(())),
            Callers::default(),
            Chatter::new(false),
        );
        let (editor, from_editor, to_editor) = TestPeer::new(4096);
        let (agent, from_agent, to_agent) = TestPeer::new(4096);
        let puppet = Puppet::default();
        let pipes = Pipes {
            input: Box::new(from_editor),
            output: Box::new(to_editor),
            has_hung_up,
        };
        let process = Process {
            input: Some(Box::new(to_agent)),
            output: Box::new(from_agent),
            errors: Errors::new(tokio::io::empty(), Chatter::new(false)),
            status: None,
            life: puppet.clone(),
        };
        let bridge = spawn_local(run(pump, pipes, process, std::future::pending()));
        Self {
            editor,
            agent,
            puppet,
            bridge,
        }
    }

    /// With the session `s` open.
    async fn opened(flavor: &str, editor: &str, modes: Value) -> Self {
        let mut it = Self::new(flavor, || false);
        let client = json!({"protocolVersion": 1, "clientInfo": {"name": editor, "version": "1"}});
        let hooks = json!({"_meta": {"x.ai/hooks": {"blockingEvents": ["pre_tool_use"]}}});
        let greeting = json!({"protocolVersion": 1, "agentCapabilities": hooks});
        let opening = json!({"cwd": "/w", "mcpServers": []});
        for (method, params, result) in [
            ("initialize", client, greeting),
            (
                "session/new",
                opening,
                json!({"sessionId": "s", "modes": modes}),
            ),
        ] {
            it.editor
                .send(json!({"id": 0, "method": method, "params": params}))
                .await;
            it.agent.until(method).await;
            it.agent.send(json!({"id": 0, "result": result})).await;
            it.editor.until("result").await;
        }
        it
    }

    async fn in_turn(flavor: &str) -> Self {
        let mut it = Self::opened(flavor, "test", Value::Null).await;
        it.prompt().await;
        loop {
            let request = it.agent.until("\"id\"").await;
            if request["method"] == "session/prompt" {
                return it;
            }
            it.agent
                .send(json!({"id": request["id"], "result": {}}))
                .await;
        }
    }

    async fn prompt(&mut self) {
        let params = json!({"sessionId": "s", "prompt": []});
        self.editor
            .send(json!({"id": 1, "method": "session/prompt", "params": params}))
            .await;
    }

    /// More than the editor's pipe and the bridge hold together.
    async fn burst(&mut self) {
        self.agent
            .send(json!({"method": "_burst", "params": "x".repeat(2 * READ_BYTES)}))
            .await;
    }

    async fn hook(&mut self) {
        let params = json!({
            "sessionId": "s",
            "toolUseId": "t",
            "toolName": "run_terminal_command",
            "toolInput": {"command": "make"},
            "permissionMode": "default",
        });
        self.agent
            .send(json!({"id": 2, "method": "_x.ai/hooks/run", "params": params}))
            .await;
    }

    /// What is done to the agent from now on, and last the bridge's end, each with its seconds.
    async fn ending(self) -> Vec<(&'static str, f64)> {
        let start = Instant::now();
        timeout(AN_HOUR, self.bridge).await.unwrap().unwrap();
        self.puppet.suffer("done");
        let suffered = self.puppet.suffered.take().into_iter();
        suffered
            .map(|(what, at)| (what, (at - start).as_secs_f64()))
            .collect()
    }
}

fn paused(test: impl Future<Output = ()>) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, test);
}

#[test]
fn a_turn_is_cancelled_before_an_unanswered_hook_gives_up() {
    paused(async {
        let mut it = Stopwatch::in_turn("grok").await;
        it.hook().await;
        it.editor.until("request_permission").await;
        assert_eq!(it.agent.seconds_until("session/cancel").await, 590.0);
    });
}

#[test]
fn a_burst_that_the_editor_has_read_takes_nothing_from_a_persons_time() {
    paused(async {
        let mut it = Stopwatch::in_turn("grok").await;
        it.burst().await;
        it.editor.until("_burst").await;
        sleep(Duration::from_secs(400)).await;
        it.hook().await;
        it.editor.until("request_permission").await;
        assert_eq!(it.agent.seconds_until("session/cancel").await, 590.0);
    });
}

#[test]
fn a_hook_that_lay_unread_has_that_much_less_time() {
    paused(async {
        let mut it = Stopwatch::in_turn("grok").await;
        it.burst().await;
        sleep(Duration::from_secs(1)).await;
        it.hook().await;
        sleep(Duration::from_secs(199)).await;
        it.editor.until("request_permission").await;
        assert_eq!(it.agent.seconds_until("session/cancel").await, 390.0);
    });
}

#[test]
fn an_editor_that_reads_nothing_costs_a_hooked_agent_its_turn() {
    paused(async {
        let mut it = Stopwatch::in_turn("grok").await;
        it.burst().await;
        assert_eq!(it.agent.seconds_until("session/cancel").await, 300.0);
        it.editor.until("read nothing").await;
    });
}

#[test]
fn a_call_whose_details_never_come_is_asked_as_it_is() {
    paused(async {
        let mut it = Stopwatch::in_turn("pi").await;
        let params = json!({
            "sessionId": "s",
            "toolCall": {"toolCallId": "t", "kind": "execute"},
            "options": [{"optionId": "once", "name": "", "kind": "allow_once"}],
        });
        it.agent
            .send(json!({"id": 2, "method": "session/request_permission", "params": params}))
            .await;
        assert_eq!(it.editor.seconds_until("request_permission").await, 2.0);
    });
}

#[test]
fn a_prompt_fails_where_the_agent_never_takes_its_mode() {
    paused(async {
        let offered = ["default", "bypassPermissions"].map(|id| json!({"id": id, "name": id}));
        let modes = json!({"currentModeId": "bypassPermissions", "availableModes": offered});
        let mut it = Stopwatch::opened("claude", "test", modes).await;
        it.prompt().await;
        assert_eq!(it.editor.seconds_until("no answer in 30 s").await, 30.0);
    });
}

#[test]
fn zed_gets_its_commands_once_it_has_taken_in_the_session() {
    paused(async {
        let mut it = Stopwatch::opened("generic", "zed", Value::Null).await;
        assert_eq!(it.editor.seconds_until("available_commands").await, 0.5);
    });
}

#[test]
fn an_agent_and_an_editor_that_do_nothing_are_left_within_five_seconds() {
    paused(async {
        let mut it = Stopwatch::in_turn("generic").await;
        it.burst().await;
        it.editor.output.shutdown().await.unwrap();
        let expected = [
            ("end of input", 1.5),
            ("signal", 3.0),
            ("kill", 3.5),
            ("done", 4.0),
        ];
        assert_eq!(it.ending().await, expected);
    });
}

#[test]
fn an_editor_that_is_not_being_read_is_seen_to_leave() {
    paused(async {
        let mut it = Stopwatch::new("generic", || true);
        it.editor
            .send(json!({"method": "_big", "params": "x".repeat(5 << 20)}))
            .await;
        assert_eq!(it.ending().await[0], ("end of input", 0.5 + 1.5));
    });
}

#[test]
fn a_dead_agents_pipe_and_a_silent_editor_are_not_waited_for_long() {
    paused(async {
        let it = Stopwatch::new("generic", || false);
        it.puppet.exits.notify_one();
        assert_eq!(it.ending().await, [("kill", 0.25), ("done", 5.25)]);
    });
}
