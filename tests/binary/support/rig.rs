//! The gate between two peers.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::{Machine, Peer, Screen, Value, exit_status, json, schema};

/// The agent only copies its standard streams to two named pipes, and notes how it was started.
const AGENT: &str =
    r#"printf '%s\n' "$@" >"$0/argv"; env >"$0/env"; (cat "$0/from"; kill $$) & exec cat >"$0/to""#;

pub(crate) struct Rig {
    pub(crate) editor: Peer,
    pub(crate) agent: Peer,
    pub(crate) child: Child,
    /// Holds `argv`, `env` and the gate's `stderr`.
    pub(crate) folder: PathBuf,
    pub(crate) cwd: String,
    serial: u64,
}

/// What each side has received.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub(crate) editor: Vec<Value>,
    pub(crate) agent: Vec<Value>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Fate {
    Allowed,
    Asked,
    Denied,
    Cancelled,
    Waiting,
}

pub(crate) fn run(command: &str) -> Value {
    json!({"kind": "execute", "title": "Run", "rawInput": {"command": command}})
}

pub(crate) fn edit(path: &str) -> Value {
    json!({"kind": "edit", "title": "Edit", "locations": [{"path": path}]})
}

pub(crate) fn read(path: &str) -> Value {
    json!({"kind": "read", "title": "Read", "locations": [{"path": path}]})
}

/// From `ID:KIND`.
pub(crate) fn options(options: &[&str]) -> Value {
    options
        .iter()
        .filter_map(|option| option.split_once(':'))
        .map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}))
        .collect()
}

impl Machine {
    /// The arguments that make the gate start the stand-in, and the folder of its pipes.
    pub(crate) fn stand_in(&self) -> ([String; 4], PathBuf) {
        let folder = tempfile::tempdir_in(&self.root).unwrap().keep();
        assert!(
            Command::new("mkfifo")
                .args(["from", "to"])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        (
            ["sh", "-c", AGENT, folder.to_str().unwrap()].map(str::to_owned),
            folder,
        )
    }

    pub(crate) fn start(&self, flags: &[&str]) -> Rig {
        let (agent, folder) = self.stand_in();
        let mut command = self.command(flags);
        command
            .arg("--")
            .args(agent)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.join("stderr")).unwrap());
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Rig {
            editor: Peer::new(input, || output).with_screen(),
            agent: Peer::at(&folder),
            child,
            folder,
            cwd: self.workspace.to_str().unwrap().into(),
            serial: 0,
        }
    }

    /// A generic agent, with the session `s` open and a turn running in it.
    pub(crate) fn in_turn(&self, flags: &[&str]) -> Rig {
        self.in_editor("test", flags)
    }

    /// The same, in an editor of this name.
    pub(crate) fn in_editor(&self, name: &str, flags: &[&str]) -> Rig {
        let mut rig = self.start(flags);
        let client = json!({"protocolVersion": 1, "clientInfo": {"name": name, "version": "1"}});
        let hooks = json!({"_meta": {"x.ai/hooks": {"blockingEvents": ["pre_tool_use"]}}});
        let is_grok = flags.contains(&"grok");
        rig.exchange(
            "initialize",
            client,
            json!({
                "protocolVersion": 1,
                "agentCapabilities": if is_grok { hooks } else { json!({}) },
            }),
        );
        rig.open("s");
        rig.prompt("go");
        rig
    }
}

impl Peer {
    /// The stand-in's side.
    pub(crate) fn at(folder: &std::path::Path) -> Self {
        let to_agent = folder.join("to");
        Self::new(
            File::options()
                .read(true)
                .write(true)
                .open(folder.join("from"))
                .unwrap(),
            move || File::open(to_agent).unwrap(),
        )
    }
}

impl Rig {
    /// Everything that the gate has sent since last time, for all that it has been sent so far.
    pub(crate) fn settle(&mut self) -> Seen {
        let mut seen = Seen::default();
        for to_editor in [false, true, false] {
            let (from, to, frames) = match to_editor {
                true => (&mut self.agent, &mut self.editor, &mut seen.editor),
                false => (&mut self.editor, &mut self.agent, &mut seen.agent),
            };
            let marker = r#"{"jsonrpc":"2.0","method":"mcp/message"}"#;
            from.bytes(format!("{marker}\n").as_bytes());
            while let Some(line) =
                Some(to.line().expect("the gate has gone")).filter(|line| line != marker)
            {
                let frame = serde_json::from_str(&line).unwrap();
                if !from.sent.contains(&line) {
                    schema::validate(&frame, &to.sent);
                }
                frames.push(frame);
            }
        }
        self.editor
            .screen
            .iter()
            .try_for_each(Screen::rest)
            .unwrap_or_else(|why| panic!("{why}: {seen:#?}"));
        seen
    }

    /// Without the rules of presentation, whose check is slow on thousands of cards.
    pub(crate) fn unwatched(mut self) -> Self {
        self.editor.screen = None;
        self
    }

    pub(crate) fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// A request of the editor's.
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Seen {
        let id = self.next_id();
        self.editor
            .send(json!({"id": id, "method": method, "params": params}));
        self.settle()
    }

    /// A request of the editor's that the agent answers with `result`.
    pub(crate) fn exchange(&mut self, method: &str, params: Value, result: Value) -> Seen {
        let asked = self.call(method, params);
        self.agent.answer(asked.to_agent(method), result);
        let answered = self.settle();
        Seen {
            editor: [asked.editor, answered.editor].concat(),
            agent: [asked.agent, answered.agent].concat(),
        }
    }

    pub(crate) fn initialize(&mut self, mut result: Value) -> Seen {
        result["protocolVersion"] = json!(1);
        self.exchange("initialize", json!({"protocolVersion": 1}), result)
    }

    pub(crate) fn open(&mut self, session: &str) -> Seen {
        self.reopen("session/new", session, json!({"sessionId": session}))
    }

    /// Opens `s` as opencode or Kilo does once the gate's plugin has marked `persona`.
    pub(crate) fn open_with_plugin(&mut self, persona: &str) -> Seen {
        let option = json!({
            "id": "mode",
            "name": "Mode",
            "type": "select",
            "currentValue": persona,
            "options": [{"value": persona, "name": persona, "description": "acp-gate"}],
        });
        let result = json!({"sessionId": "s", "configOptions": [option]});
        self.reopen("session/new", "s", result)
    }

    pub(crate) fn reopen(&mut self, method: &str, session: &str, result: Value) -> Seen {
        self.exchange(method, self.opening(session), result)
    }

    pub(crate) fn opening(&self, session: &str) -> Value {
        json!({"sessionId": session, "cwd": self.cwd, "mcpServers": []})
    }

    pub(crate) fn prompt(&mut self, text: &str) -> Seen {
        self.call(
            "session/prompt",
            json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]}),
        )
    }

    pub(crate) fn set_mode(&mut self, mode: &str) -> Seen {
        self.call(
            "session/set_mode",
            json!({"sessionId": "s", "modeId": mode}),
        )
    }

    pub(crate) fn cancel(&mut self) -> Seen {
        self.editor
            .send(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
        self.settle()
    }

    /// A request of the agent's, in `s` unless `params` names a session.
    pub(crate) fn agent_call(&mut self, method: &str, mut params: Value) -> Seen {
        let id = self.next_id();
        params
            .as_object_mut()
            .unwrap()
            .entry("sessionId")
            .or_insert(json!("s"));
        self.agent
            .send(json!({"id": id, "method": method, "params": params}));
        self.settle()
    }

    pub(crate) fn request(&mut self, call: Value) -> Seen {
        self.request_in(
            "s",
            call,
            &[
                "always:allow_always",
                "yes:allow_once",
                "never:reject_always",
                "no:reject_once",
            ],
        )
    }

    pub(crate) fn request_in(&mut self, session: &str, mut call: Value, offered: &[&str]) -> Seen {
        call.as_object_mut()
            .unwrap()
            .entry("toolCallId")
            .or_insert(json!(format!("call-{}", self.serial)));
        self.agent_call(
            "session/request_permission",
            json!({"sessionId": session, "toolCall": call, "options": options(offered)}),
        )
    }

    pub(crate) fn update(&mut self, kind: &str, mut update: Value) -> Seen {
        update["sessionUpdate"] = json!(kind);
        self.agent.send(
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
        );
        self.settle()
    }

    /// The person picks an option of the question in `asked`.
    pub(crate) fn choose(&mut self, asked: &Seen, option: &str) -> Seen {
        self.editor.answer(
            asked.question(),
            json!({"outcome": {"outcome": "selected", "optionId": option}}),
        );
        self.settle()
    }

    /// The editor leaves. Returns the gate's exit status.
    pub(crate) fn leave(&mut self) -> i32 {
        drop(self.editor.take_output());
        exit_status(&mut self.child)
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Seen {
    #[track_caller]
    pub(crate) fn to_agent(&self, method: &str) -> &Value {
        self.agent
            .iter()
            .find(|frame| frame["method"] == method)
            .unwrap_or_else(|| panic!("no {method} in {self:#?}"))
    }

    #[track_caller]
    pub(crate) fn question(&self) -> &Value {
        let found = self
            .editor
            .iter()
            .find(|frame| frame["method"] == "session/request_permission");
        found.unwrap_or_else(|| panic!("no question in {self:#?}"))
    }

    pub(crate) fn asked_call(&self) -> &Value {
        &self.question()["params"]["toolCall"]
    }

    pub(crate) fn title(&self) -> &str {
        self.asked_call()["title"].as_str().unwrap()
    }

    /// The row of the table that asks.
    pub(crate) fn row(&self) -> &Value {
        &self.question()["params"]["_meta"]["acp-gate"]["row"]
    }

    /// The names of the question's options.
    pub(crate) fn offered(&self) -> Vec<&str> {
        self.question()["params"]["options"]
            .as_array()
            .unwrap()
            .iter()
            .map(|option| option["name"].as_str().unwrap())
            .collect()
    }

    /// The answer that the editor got.
    #[track_caller]
    pub(crate) fn reply(&self) -> &Value {
        self.editor
            .iter()
            .find(|frame| frame["method"].is_null())
            .unwrap_or_else(|| panic!("no reply in {self:#?}"))
    }

    #[track_caller]
    pub(crate) fn refusal(&self) -> &str {
        let error = &self.reply()["error"];
        assert_eq!(error["message"], error["data"]["details"]);
        error["message"]
            .as_str()
            .unwrap_or_else(|| panic!("no error in {self:#?}"))
    }

    /// The current mode, then the modes on offer.
    pub(crate) fn picker(&self) -> String {
        let (modes, option) = (
            &self.reply()["result"]["modes"],
            &self.reply()["result"]["configOptions"][0],
        );
        let ids = |list: &Value, key: &str| {
            list.as_array()
                .unwrap()
                .iter()
                .map(|entry| entry[key].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            (ids(&option["options"], "value"), &option["currentValue"]),
            (ids(&modes["availableModes"], "id"), &modes["currentModeId"])
        );
        assert_eq!(
            (&option["id"], &option["category"]),
            (&json!("mode"), &json!("mode"))
        );
        format!(
            "{}: {}",
            modes["currentModeId"].as_str().unwrap(),
            ids(&modes["availableModes"], "id").join(" ")
        )
    }

    pub(crate) fn updates(&self, kind: &str) -> Vec<&Value> {
        self.editor
            .iter()
            .map(|frame| &frame["params"]["update"])
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }

    /// The text that appeared in the chat.
    pub(crate) fn said(&self) -> String {
        self.updates("agent_message_chunk")
            .iter()
            .filter_map(|update| update["content"]["text"].as_str())
            .collect()
    }

    /// What the agent heard, in short: each method, or each answer's option, decision or error
    /// code.
    pub(crate) fn heard(&self) -> Vec<String> {
        let gist = |frame: &Value| {
            let (result, outcome) = (&frame["result"], &frame["result"]["outcome"]);
            let parts = [
                &frame["method"],
                &outcome["optionId"],
                &outcome["outcome"],
                outcome,
                &result["decision"],
                &frame["error"]["code"],
                result,
            ];
            parts
                .into_iter()
                .find(|part| !part.is_null())
                .unwrap()
                .to_string()
                .trim_matches('"')
                .to_owned()
        };
        self.agent.iter().map(gist).collect()
    }

    /// What became of the agent's request.
    pub(crate) fn fate(&self) -> Fate {
        let sent = |start: &str| {
            self.editor.iter().any(|frame| {
                frame["method"]
                    .as_str()
                    .is_some_and(|method| method.starts_with(start))
            })
        };
        match self.heard().last().map(String::as_str) {
            Some("yes" | "allow-once" | "continue") => Fate::Allowed,
            Some("no" | "reject-once" | "deny" | "-32602") => Fate::Denied,
            Some("cancelled" | "-32800") => Fate::Cancelled,
            Some(other) => panic!("the agent heard {other}"),
            None if sent("session/request_permission") => Fate::Asked,
            None if sent("fs/") || sent("terminal/") || sent("mcp/") => Fate::Allowed,
            None => Fate::Waiting,
        }
    }
}
