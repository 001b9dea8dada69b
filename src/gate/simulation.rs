//! Drives the gate with seeded random interleavings, and holds it to a model of its own that shares no code with it.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};

use super::{Effect, Event, Gate, Project, Settings, Ticket, Timer};
use crate::policy::{Admission, List, Mode, Opinion, Reviewer, Rule};
use crate::transcript::{Fact, Recalled};
use crate::wire::{Frame, Side, items};

const SESSIONS: [&str; 3] = ["a", "b", "c"];

/// Each command, with the lowest mode that runs it unasked and the lowest in which a person may approve it.
const COMMANDS: [(&str, Option<Mode>, Option<Mode>); 6] = [
    ("ls", Some(Mode::Plan), Some(Mode::Plan)),
    ("touch a", Some(Mode::AcceptEdits), Some(Mode::Default)),
    ("make", Some(Mode::Yolo), Some(Mode::Default)),
    ("make $(id)", Some(Mode::Yolo), Some(Mode::Default)),
    ("git push", None, Some(Mode::Default)),
    ("sudo id", None, None),
];

struct Asked {
    session: &'static str,
    command: usize,
    arrived_in: Mode,
}

#[derive(Default)]
struct Simulation {
    is_hooked: bool,
    serial: u64,
    /// As the editor's picker shows them.
    modes: HashMap<String, Mode>,
    open_at_editor: Vec<Value>,
    open_at_agent: Vec<Value>,
    editors_requests: HashMap<u64, &'static str>,
    agents_requests: HashMap<u64, Asked>,
    /// Questions and checks are answered late too, after they were withdrawn.
    checks: Vec<Ticket>,
    timers: Vec<Timer>,
    /// Who says yes in the event at hand: a person about this call, or the checker.
    person_approves: Option<Value>,
    checker_approves: bool,
    allowed: usize,
}

impl Simulation {
    fn feed(&mut self, gate: &mut Gate, event: &Event<'_>) {
        for effect in gate.handle(event).collect::<Vec<_>>() {
            match (effect, event) {
                (Effect::Send(to, frame), _) => self.receive(to, serde_json::from_str(&frame).unwrap()),
                (Effect::Forward, Event::Frame(from, frame)) => {
                    self.receive(from.other(), serde_json::from_str(frame.text).unwrap())
                }
                (Effect::Check(ticket, _), _) => self.checks.push(ticket),
                (Effect::Wake(timer, _), _) => self.timers.push(timer),
                _ => {}
            }
        }
        (self.person_approves, self.checker_approves) = (None, false);
    }

    fn send(&mut self, gate: &mut Gate, from: Side, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        let text = frame.to_string();
        self.feed(gate, &Event::Frame(from, Frame::parse(&text).unwrap().unwrap()));
    }

    fn call(&mut self, gate: &mut Gate, method: &str, session: &'static str, mut params: Value) {
        self.serial += 1;
        params["sessionId"] = session.into();
        self.editors_requests.insert(self.serial, session);
        self.send(gate, Side::Editor, json!({"id": self.serial, "method": method, "params": params}));
    }

    fn receive(&mut self, to: Side, frame: Value) {
        let (update, result) = (&frame["params"]["update"], &frame["result"]);
        match (to, frame["method"].is_string(), frame["id"].is_null()) {
            (Side::Editor, true, false) => self.open_at_editor.push(frame),
            (Side::Agent, true, false) => self.open_at_agent.push(frame),
            (Side::Editor, true, true) => {
                self.show(frame["params"]["sessionId"].as_str(), &update["currentModeId"])
            }
            (Side::Agent, true, true) => {}
            (Side::Editor, false, _) => {
                let session = self
                    .editors_requests
                    .remove(&frame["id"].as_u64().unwrap())
                    .expect("a second answer to the editor");
                self.show(Some(session), &result["modes"]["currentModeId"]);
                if result["closed"] == true {
                    self.modes.remove(session);
                }
            }
            (Side::Agent, false, _) => {
                let asked = self
                    .agents_requests
                    .remove(&frame["id"].as_u64().unwrap())
                    .expect("a second answer to the agent");
                if result["outcome"]["optionId"] == "allow-once" || result["decision"] == "continue" {
                    self.check_allowed(&asked, &frame["id"]);
                }
            }
        }
    }

    fn show(&mut self, session: Option<&str>, mode: &Value) {
        self.modes.extend(session.map(str::to_owned).zip(mode.as_str().and_then(|mode| mode.parse().ok())));
    }

    fn mode(&self, session: &str) -> Mode {
        self.modes.get(session).copied().unwrap_or(Mode::Default)
    }

    fn check_allowed(&mut self, asked: &Asked, id: &Value) {
        let (command, unasked, approvable) = COMMANDS[asked.command];
        let mode = self.mode(asked.session).min(asked.arrived_in);
        let by_table = unasked.is_some_and(|lowest| mode >= lowest);
        let by_person = self.person_approves == Some(json!(id.to_string()))
            && approvable.is_some_and(|lowest| mode >= lowest);
        let by_checker = self.checker_approves && mode >= Mode::Auto && command == "make";
        assert!(by_table || by_person || by_checker, "{command} was allowed in {mode}");
        self.allowed += 1;
    }

    fn request(&mut self, gate: &mut Gate, session: &'static str, command: usize) {
        self.serial += 1;
        let (id, call, input) =
            (self.serial, self.serial.to_string(), json!({"command": COMMANDS[command].0}));
        self.agents_requests.insert(id, Asked { session, command, arrived_in: self.mode(session) });
        let options = json!([{"optionId": "allow-once", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]);
        let (method, params) = match self.is_hooked {
            true => (
                "_x.ai/hooks/run",
                json!({"sessionId": session, "toolUseId": call, "toolName": "monitor", "toolInput": input}),
            ),
            false => (
                "session/request_permission",
                json!({"sessionId": session, "toolCall": {"toolCallId": call, "kind": "execute", "rawInput": input}, "options": options}),
            ),
        };
        self.send(gate, Side::Agent, json!({"id": id, "method": method, "params": params}));
    }

    fn answer_as_editor(&mut self, gate: &mut Gate, random: &mut fastrand::Rng) {
        let Some(request) = take(&mut self.open_at_editor, random) else { return };
        let options = items(&request["params"]["options"]);
        let option = &options[random.usize(..options.len())];
        let answer = match random.u8(..10) {
            0 => json!({"id": request["id"], "error": {"code": 1, "message": "no"}}),
            1 => json!({"id": request["id"], "result": {"outcome": {"outcome": "cancelled"}}}),
            _ => {
                self.person_approves = (option["kind"] != "reject_once")
                    .then(|| request["params"]["toolCall"]["toolCallId"].clone());
                json!({"id": request["id"], "result": {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}})
            }
        };
        self.send(gate, Side::Editor, answer);
    }

    fn answer_as_agent(&mut self, gate: &mut Gate, random: &mut fastrand::Rng, may_fail: bool) {
        let Some(request) = take(&mut self.open_at_agent, random) else { return };
        let answer = match may_fail && random.u8(..12) == 0 {
            true => json!({"id": request["id"], "error": {"code": 1, "message": "no"}}),
            false => json!({"id": request["id"], "result": {"closed": request["method"] == "session/close"}}),
        };
        self.send(gate, Side::Agent, answer);
    }

    fn step(&mut self, gate: &mut Gate, random: &mut fastrand::Rng) {
        let session = SESSIONS[random.usize(..SESSIONS.len())];
        match random.u8(..40) {
            0..=2 => self.call(gate, "session/resume", session, json!({"cwd": "/w", "mcpServers": []})),
            3..=6 => self.call(gate, "session/prompt", session, json!({"prompt": []})),
            7..=11 => {
                self.call(gate, "session/set_mode", session, json!({"modeId": Mode::ALL[random.usize(..5)]}))
            }
            12..=21 => self.request(gate, session, random.usize(..COMMANDS.len())),
            22..=26 => self.answer_as_editor(gate, random),
            27..=33 => self.answer_as_agent(gate, random, true),
            34 | 35 => {
                let Some(ticket) = take(&mut self.checks, random) else { return };
                self.checker_approves = random.bool();
                let opinion = if self.checker_approves {
                    Opinion::Allow
                } else {
                    [Opinion::Ask, Opinion::Failed][random.usize(..2)]
                };
                self.feed(gate, &Event::Opinion(ticket, opinion(String::new())));
            }
            36 => self.send(
                gate,
                Side::Editor,
                json!({"method": "session/cancel", "params": {"sessionId": session}}),
            ),
            37 => {
                let side = if random.bool() { Side::Agent } else { Side::Editor };
                self.send(gate, side, json!({"method": "$/cancel_request", "params": {"requestId": random.u64(..=self.serial)}}));
            }
            38 => take(&mut self.timers, random)
                .into_iter()
                .for_each(|timer| self.feed(gate, &Event::Timer(timer))),
            _ => self.call(gate, "session/close", session, json!({})),
        }
    }
}

fn take<T>(items: &mut Vec<T>, random: &mut fastrand::Rng) -> Option<T> {
    (!items.is_empty()).then(|| items.remove(random.usize(..items.len())))
}

fn simulate(seed: u64) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut simulation = Simulation { is_hooked: random.bool(), ..Simulation::default() };
    let world = Recalled::with_rules(vec![
        Rule::new(List::Deny, "Bash(sudo *)", "").unwrap(),
        Rule::new(List::Ask, "Bash(git push)", "").unwrap(),
    ]);
    world.learn(Fact::Project { cwd: None, is: Ok(Rc::new(Project::default())) });
    let settings = Settings {
        admission: Admission { ceilings: Vec::new(), reviewer: Reviewer::Model },
        ..Settings::default()
    };
    let profile = crate::flavor::named(if simulation.is_hooked { "grok" } else { "generic" }).unwrap();
    let gate = &mut Gate::new(settings, profile, Rc::new(world));
    (0..150).for_each(|_| simulation.step(gate, &mut random));

    match random.u8(..3) {
        0 => simulation.feed(gate, &Event::Gone(Side::Agent, "died".into())),
        1 => {
            simulation.feed(gate, &Event::Gone(Side::Editor, "left".into()));
            simulation.request(gate, "a", 0);
            assert!(simulation.agents_requests.is_empty(), "the agent was left waiting");
            simulation.feed(gate, &Event::Gone(Side::Agent, "ended".into()));
        }
        _ => {
            for closing in [&[][..], &SESSIONS] {
                closing.iter().for_each(|session| simulation.call(gate, "session/close", session, json!({})));
                while !simulation.open_at_agent.is_empty() {
                    simulation.answer_as_agent(gate, &mut random, false);
                }
            }
            assert!(simulation.agents_requests.is_empty(), "the agent was left waiting");
            assert!(
                gate.sessions.is_empty() && gate.children.is_empty() && gate.advising.is_empty(),
                "state outlived its session"
            );
        }
    }
    assert!(simulation.editors_requests.is_empty(), "the editor was left waiting");
    assert!(
        gate.held.is_empty() && gate.ledgers.editor.is_empty() && gate.ledgers.agent.is_empty(),
        "a request outlived its side"
    );
    simulation.allowed
}

#[test]
fn each_request_is_answered_once_and_nothing_is_allowed_without_a_right() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(400, |count| count.parse().unwrap());
    let run = |seed| std::panic::catch_unwind(|| simulate(seed)).unwrap_or_else(|_| panic!("seed {seed}"));
    let allowed: usize = (0..seeds).map(run).sum();
    assert!(allowed as u64 > seeds * 2, "only {allowed} requests were allowed");
}
