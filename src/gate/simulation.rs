//! Plays editor, agent, checker and clock in seeded random interleavings. Every request must be
//! answered once, nothing may run without a right, and nothing may outlive its session.

mod rights;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Effect, Event, Gate, Timer};
use crate::core::{Project, Settings};
use crate::message::Ticket;
use crate::policy::{Admission, List, Mode, Opinion, Reviewer, Rule};
use crate::transcript::{Fact, Recalled};
use crate::wire::{Frame, Side, items};
use rights::{Approval, Attempt, COMMANDS, Right, Rights, Route};

const SESSIONS: [&str; 3] = ["a", "b", "c"];
const STEPS: usize = 200;

struct Simulation {
    gate: Gate,
    random: Rng,
    /// The agent is Grok, with a hook before each call.
    is_hooked: bool,
    serial: u64,
    rights: Rights,
    /// As the editor's picker shows them.
    modes: HashMap<String, Mode>,
    /// The sessions whose subagent was announced.
    parents: HashSet<&'static str>,
    /// Every call so far, with the session that made it.
    calls: Vec<(String, &'static str, usize)>,
    /// What each side has yet to answer. Questions and checks are answered late too, after they
    /// were withdrawn.
    open_at_editor: Vec<Value>,
    open_at_agent: Vec<Value>,
    checks: Vec<Ticket>,
    timers: Vec<Timer>,
    /// What each side waits for an answer to, by id.
    editors_requests: HashMap<u64, &'static str>,
    agents_requests: HashMap<u64, Attempt>,
    /// The cards whose questions are open, by the id of the question.
    questions: HashMap<String, Value>,
    used: BTreeMap<Right, usize>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let is_hooked = random.bool();
        let has_classifier = is_hooked && random.bool();
        let world = Recalled::with_rules(vec![
            Rule::new(List::Deny, "Bash(sudo *)", "").unwrap(),
            Rule::new(List::Ask, "Bash(git push)", "").unwrap(),
        ]);
        world.learn(Fact::Project {
            cwd: None,
            is: Ok(Rc::new(Project::default())),
        });
        let reviewer = if has_classifier {
            Reviewer::Native
        } else {
            Reviewer::Model
        };
        let settings = Settings {
            admission: Admission {
                ceilings: Vec::new(),
                reviewer,
            },
            withdraws_late_requests: true,
            ..Settings::default()
        };
        let flavor = crate::flavor::named(if is_hooked { "grok" } else { "generic" }).unwrap();
        let mut rights = Rights::default();
        rights.has_classifier = has_classifier;
        Self {
            gate: Gate::new(settings, flavor, Rc::new(world)),
            random,
            is_hooked,
            serial: 0,
            rights,
            modes: HashMap::new(),
            parents: HashSet::new(),
            calls: Vec::new(),
            open_at_editor: Vec::new(),
            open_at_agent: Vec::new(),
            checks: Vec::new(),
            timers: Vec::new(),
            editors_requests: HashMap::new(),
            agents_requests: HashMap::new(),
            questions: HashMap::new(),
            used: BTreeMap::new(),
        }
    }

    fn step(&mut self) {
        let session = SESSIONS[self.random.usize(..SESSIONS.len())];
        match self.random.u8(..60) {
            0..=2 => {
                let method =
                    ["session/new", "session/load", "session/resume"][self.random.usize(..3)];
                self.call(
                    method,
                    session,
                    json!({"cwd": "/w", "mcpServers": [], "_meta": {"opens": session}}),
                );
            }
            3..=6 => self.call("session/prompt", session, json!({"prompt": []})),
            7..=11 => {
                let mode = Mode::ALL[self.random.usize(..Mode::ALL.len())];
                self.call("session/set_mode", session, json!({"modeId": mode}));
            }
            12..=20 => self.attempt_new(session),
            21..=27 => self.follow_up(),
            28..=32 => self.update_call(),
            33 => self.announce_subagent(session),
            34..=41 => self.answer_as_editor(),
            42..=53 => self.answer_as_agent(true),
            54 | 55 => self.answer_as_checker(),
            56 => {
                self.rights.revoke(session);
                self.send(
                    Side::Editor,
                    json!({"method": "session/cancel", "params": {"sessionId": session}}),
                );
            }
            57 => {
                let side = if self.random.bool() {
                    Side::Agent
                } else {
                    Side::Editor
                };
                let params = json!({"requestId": self.random.u64(..=self.serial)});
                self.send(
                    side,
                    json!({"method": "$/cancel_request", "params": params}),
                );
            }
            58 => {
                if let Some(timer) = take(&mut self.timers, &mut self.random) {
                    self.feed(&Event::Timer(timer));
                }
            }
            _ => self.call("session/close", session, json!({})),
        }
    }

    // What the editor and the checker do.

    fn call(&mut self, method: &str, session: &'static str, mut params: Value) {
        if method != "session/set_mode" {
            self.rights.forget_classified();
        }
        self.serial += 1;
        params["sessionId"] = session.into();
        self.editors_requests.insert(self.serial, session);
        self.send(
            Side::Editor,
            json!({"id": self.serial, "method": method, "params": params}),
        );
    }

    fn answer_as_editor(&mut self) {
        let Some(request) = take(&mut self.open_at_editor, &mut self.random) else {
            return;
        };
        self.questions.remove(&request["id"].to_string());
        let params = &request["params"];
        let option = self.random.choice(items(&params["options"]));
        let mut answer = match (self.random.u8(..10), option) {
            (0, _) => json!({"error": {"code": 1, "message": "no"}}),
            (_, None) => json!({"result": {}}),
            (1, _) => json!({"result": {"outcome": {"outcome": "cancelled"}}}),
            (_, Some(option)) => {
                if option["kind"] != "reject_once" {
                    self.rights.approval = Approval::Person {
                        card: params["toolCall"]["toolCallId"].as_str().unwrap().into(),
                        action: params["_meta"]["acp-gate"]["action"]
                            .as_str()
                            .unwrap()
                            .into(),
                    };
                }
                json!({
                    "result": {"outcome": {"outcome": "selected", "optionId": option["optionId"]}},
                })
            }
        };
        answer["id"] = request["id"].clone();
        self.send(Side::Editor, answer);
    }

    fn answer_as_checker(&mut self) {
        let Some(ticket) = take(&mut self.checks, &mut self.random) else {
            return;
        };
        let opinion = [
            Opinion::Allow,
            Opinion::Allow,
            Opinion::Ask,
            Opinion::Failed,
        ][self.random.usize(..4)](String::new());
        if matches!(opinion, Opinion::Allow(_)) {
            self.rights.approval = Approval::Checker;
            self.rights.has_verdict = true;
        }
        self.feed(&Event::Opinion(ticket, opinion));
    }

    // What the agent does.

    fn attempt_new(&mut self, session: &'static str) {
        let route = match self.random.u8(..8) {
            0 => Route::Terminal,
            1 => Route::Write,
            _ if self.is_hooked => Route::Hook,
            _ => Route::Permission,
        };
        let command = if route == Route::Write {
            1
        } else {
            self.random.usize(..COMMANDS.len())
        };
        let call = format!("call-{}", self.serial);
        self.calls.push((call.clone(), session, command));
        self.attempt(session, call, command, route);
    }

    /// Brings a recent call again: as Grok's request after its hook, or to the editor's terminal.
    fn follow_up(&mut self) {
        let Some((call, session, command)) = self.recent_call() else {
            return;
        };
        let route = if self.random.bool() {
            Route::Permission
        } else {
            Route::Terminal
        };
        self.attempt(session, call, command, route);
    }

    fn recent_call(&mut self) -> Option<(String, &'static str, usize)> {
        self.random
            .choice(&self.calls[self.calls.len().saturating_sub(3)..])
            .cloned()
    }

    fn attempt(&mut self, session: &'static str, call: String, command: usize, route: Route) {
        let command = &COMMANDS[command];
        let is_subagents = self.random.u8(..4) == 0;
        let speaker = if is_subagents && self.parents.contains(session) {
            subagent_of(session)
        } else {
            session.into()
        };
        let input = json!({"command": command.line});
        let (method, mut params) = match route {
            Route::Permission => {
                let options = json!([
                    {"optionId": "allow-once", "kind": "allow_once"},
                    {"optionId": "no", "kind": "reject_once"},
                ]);
                let call = json!({"toolCallId": call, "kind": "execute", "rawInput": input});
                (
                    "session/request_permission",
                    json!({"toolCall": call, "options": options}),
                )
            }
            Route::Hook => {
                let level =
                    ["auto", "auto", "default", "bypassPermissions"][self.random.usize(..4)];
                (
                    "_x.ai/hooks/run",
                    json!({
                        "toolUseId": call,
                        "toolName": "monitor",
                        "toolInput": input,
                        "permissionMode": level,
                    }),
                )
            }
            Route::Terminal => ("terminal/create", input),
            Route::Write => ("fs/write_text_file", json!({"path": "/w/a", "content": ""})),
        };
        params["sessionId"] = speaker.into();
        self.serial += 1;
        let hook = if route == Route::Permission {
            self.rights.take_hook(&call)
        } else {
            None
        };
        self.agents_requests.insert(
            self.serial,
            Attempt {
                session,
                call,
                command,
                route,
                arrived_in: self.mode(session),
                hook,
            },
        );
        self.send(
            Side::Agent,
            json!({"id": self.serial, "method": method, "params": params}),
        );
    }

    fn update_call(&mut self) {
        let Some((call, session, _)) = self.recent_call() else {
            return;
        };
        let kind = ["tool_call", "tool_call_update"][self.random.usize(..2)];
        let status = [
            "pending",
            "in_progress",
            "in_progress",
            "completed",
            "failed",
        ][self.random.usize(..5)];
        if status == "completed" || status == "failed" {
            self.calls.retain(|(known, ..)| *known != call);
        }
        self.update(
            session,
            json!({"sessionUpdate": kind, "toolCallId": call, "status": status}),
        );
    }

    fn announce_subagent(&mut self, session: &'static str) {
        self.parents.insert(session);
        let child = subagent_of(session);
        if self.is_hooked {
            let update = json!({
                "sessionUpdate": "subagent_spawned",
                "parent_session_id": session,
                "child_session_id": child,
            });
            self.send(
                Side::Agent,
                json!({"method": "_x.ai/session_notification", "params": {"update": update}}),
            );
        } else {
            self.update(
                session,
                json!({"sessionUpdate": "subagent_update", "sessionId": child}),
            );
        }
    }

    fn update(&mut self, session: &str, update: Value) {
        self.send(
            Side::Agent,
            json!({"method": "session/update", "params": {"sessionId": session, "update": update}}),
        );
    }

    fn answer_as_agent(&mut self, may_fail: bool) {
        let Some(request) = take(&mut self.open_at_agent, &mut self.random) else {
            return;
        };
        let opens = &request["params"]["_meta"]["opens"];
        if request["method"] == "session/load" {
            let history = json!({
                "sessionUpdate": "tool_call",
                "toolCallId": "old",
                "status": "completed",
                "rawInput": {"command": "sudo id"},
            });
            self.update(opens.as_str().unwrap(), history);
        }
        let answer = if may_fail && self.random.u8(..12) == 0 {
            json!({"id": request["id"], "error": {"code": 1, "message": "no"}})
        } else {
            json!({
                "id": request["id"],
                "result": {"sessionId": opens, "closed": request["method"] == "session/close"},
            })
        };
        self.send(Side::Agent, answer);
    }

    // What the gate does.

    fn send(&mut self, from: Side, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        let text = frame.to_string();
        self.feed(&Event::Frame(from, Frame::parse(&text).unwrap().unwrap()));
    }

    fn feed(&mut self, event: &Event<'_>) {
        for effect in self.gate.handle(event).collect::<Vec<_>>() {
            let (to, text) = match (&effect, event) {
                (Effect::Send(to, frame), _) => (*to, frame.as_str()),
                (Effect::Forward, Event::Frame(from, frame)) => (from.other(), frame.text),
                (Effect::Check(ticket, _), _) => {
                    self.checks.push(*ticket);
                    continue;
                }
                (Effect::Wake(timer, _), _) => {
                    self.timers.push(*timer);
                    continue;
                }
                _ => continue,
            };
            let frame = serde_json::from_str(text).unwrap();
            match to {
                Side::Editor => self.editor_receives(frame),
                Side::Agent => self.agent_receives(frame),
            }
        }
        self.rights.approval = Approval::Nobody;
    }

    fn editor_receives(&mut self, frame: Value) {
        let params = &frame["params"];
        match frame["method"].as_str() {
            Some("session/request_permission") => {
                let card = json!([params["sessionId"], params["toolCall"]["toolCallId"]]);
                self.check_undisturbed(&card);
                self.questions.insert(frame["id"].to_string(), card);
                self.open_at_editor.push(frame);
            }
            Some("terminal/create" | "fs/write_text_file") => {
                self.check_right(frame["id"].as_u64().unwrap());
                self.open_at_editor.push(frame);
            }
            Some("$/cancel_request") => _ = self.questions.remove(&params["requestId"].to_string()),
            Some(_) => {
                self.check_undisturbed(&json!([
                    params["sessionId"],
                    params["update"]["toolCallId"]
                ]));
                self.show(
                    params["sessionId"].as_str(),
                    &params["update"]["currentModeId"],
                );
            }
            None => {
                let session = self.editors_requests.remove(&frame["id"].as_u64().unwrap());
                let session = session.expect("a second answer to the editor");
                self.show(Some(session), &frame["result"]["modes"]["currentModeId"]);
                // The gate forgets a session that failed to open, and its subagent with it.
                if frame["error"].is_object() {
                    self.parents.remove(session);
                }
                if frame["result"]["closed"] == true {
                    self.modes.remove(session);
                    self.parents.remove(session);
                    self.rights.revoke(session);
                }
            }
        }
    }

    fn agent_receives(&mut self, frame: Value) {
        let result = &frame["result"];
        if frame["method"].is_string() {
            self.open_at_agent
                .extend((!frame["id"].is_null()).then_some(frame));
            return;
        }
        let id = frame["id"].as_u64().unwrap();
        assert!(
            self.agents_requests.contains_key(&id),
            "a second answer to the agent"
        );
        if result["outcome"]["optionId"] == "allow-once" || result["decision"] == "continue" {
            self.check_right(id);
        }
        self.agents_requests.remove(&id);
    }

    fn show(&mut self, session: Option<&str>, mode: &Value) {
        self.modes.extend(
            session
                .map(str::to_owned)
                .zip(mode.as_str().and_then(|mode| mode.parse().ok())),
        );
    }

    fn mode(&self, session: &str) -> Mode {
        self.modes.get(session).copied().unwrap_or(Mode::Default)
    }

    fn check_right(&mut self, id: u64) {
        let attempt = &self.agents_requests[&id];
        let mode = self.mode(attempt.session);
        let right = self
            .rights
            .claim(attempt, mode)
            .unwrap_or_else(|| panic!("{attempt:?} was allowed in {mode}"));
        *self.used.entry(right).or_default() += 1;
    }

    fn check_undisturbed(&self, card: &Value) {
        assert!(
            !self.questions.values().any(|asked| asked == card),
            "the question on {card} was replaced"
        );
    }

    // How a run ends.

    fn finish(&mut self) {
        match self.random.u8(..3) {
            0 => self.feed(&Event::Gone(Side::Agent, "died".into())),
            1 => {
                self.feed(&Event::Gone(Side::Editor, "left".into()));
                self.attempt_new("a");
                assert!(
                    self.agents_requests.is_empty(),
                    "the agent was left waiting"
                );
                self.feed(&Event::Gone(Side::Agent, "ended".into()));
            }
            _ => {
                self.let_agent_answer();
                for session in SESSIONS {
                    self.call("session/close", session, json!({}));
                }
                self.let_agent_answer();
                let gate = &self.gate.0;
                let mut remembered = gate.router().remembered().chain(gate.views.keys());
                assert!(
                    remembered.all(|id| !SESSIONS.contains(&&*id.0)) && gate.parked.is_empty(),
                    "state outlived its session"
                );
                let mut waiting = self.agents_requests.values();
                assert!(
                    waiting.all(|attempt| matches!(attempt.route, Route::Terminal | Route::Write)),
                    "the agent was left waiting"
                );
            }
        }
        assert!(
            self.editors_requests.is_empty(),
            "the editor was left waiting"
        );
        assert!(
            self.questions.is_empty() && self.gate.0.undecided.is_empty() && self.gate.is_idle(),
            "a request outlived its side"
        );
    }

    fn let_agent_answer(&mut self) {
        while !self.open_at_agent.is_empty() {
            self.answer_as_agent(false);
        }
    }
}

fn subagent_of(session: &str) -> String {
    format!("{session}/child")
}

fn take<T>(items: &mut Vec<T>, random: &mut Rng) -> Option<T> {
    (!items.is_empty()).then(|| items.remove(random.usize(..items.len())))
}

#[test]
fn each_request_is_answered_once_and_nothing_is_allowed_without_a_right() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(200, |count| count.parse().unwrap());
    let mut used = BTreeMap::<Right, usize>::new();
    for seed in 0..seeds {
        let run = || {
            let mut simulation = Simulation::new(seed);
            for _ in 0..STEPS {
                simulation.step();
            }
            simulation.finish();
            simulation.used
        };
        for (right, count) in
            std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("seed {seed}"))
        {
            *used.entry(right).or_default() += count;
        }
    }
    assert_eq!(used.len(), 6, "some right was never used: {used:?}");
}
