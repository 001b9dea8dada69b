//! Rewrites what the adapter sends to Codex, so that every action of every thread asks.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::backend::Backend;
use super::journal::Journal;
use super::layer::ConfigLayers;
use super::listener::Notable;
use super::sandbox::{CodexSandbox, ShellSettings};
use crate::disk::real;
use crate::flavor::{CONFINEMENTS_FILE, Confinement, Explanation, Relay};
use crate::wire::{self, items, object_at};

pub(super) struct Threads {
    relay: Relay,
    backend: Backend,
    /// `None` where there is no shell to hook into.
    sandbox: Option<CodexSandbox>,
    explanations: Journal,
    confinements: Journal,
    /// By the id of the request that opens it, and then by its own.
    opening: HashMap<String, Thread>,
    open: HashMap<String, Thread>,
    /// By workspace.
    settings: HashMap<PathBuf, ShellSettings>,
    /// The params of each open request to approve a command, by its id.
    approvals: HashMap<String, Value>,
    /// By call, from the gate's answer until the adapter has passed that on.
    allowed: HashMap<String, Confinement>,
}

struct Thread {
    /// Its workspace, if it was opened in another folder.
    displaced_from: Option<PathBuf>,
    sandbox_policy: Value,
}

fn read_only() -> Value {
    json!({"type": "readOnly", "networkAccess": false})
}

fn workspace_write() -> Value {
    json!({"type": "workspaceWrite", "writableRoots": [], "networkAccess": false})
}

impl Threads {
    pub(super) fn new(relay: Relay, backend: Backend) -> io::Result<Self> {
        let folder = relay.folder.as_deref();
        let hooked = folder.filter(|_| cfg!(unix));
        Ok(Self {
            sandbox: hooked
                .map(|folder| CodexSandbox::new(folder, &relay))
                .transpose()?,
            explanations: Journal::from_now(relay.explanations.clone()),
            confinements: Journal::from_now(folder.map(|it| it.join(CONFINEMENTS_FILE))),
            relay,
            backend,
            opening: HashMap::new(),
            open: HashMap::new(),
            settings: HashMap::new(),
            approvals: HashMap::new(),
            allowed: HashMap::new(),
        })
    }

    pub(super) fn feed(mut self) -> io::Result<()> {
        for line in io::stdin().lock().lines() {
            let line = line?;
            // What cannot be read cannot be made to ask.
            let Ok(mut message) = wire::read(&line) else {
                continue;
            };
            self.catch_up();
            match self.rewrite(&mut message) {
                Ok(()) => self.backend.send(&wire::patch(&line, &message))?,
                Err(why) => {
                    let error = json!({"code": -32603, "message": format!("acp-gate: {why}")});
                    let refusal = json!({"id": message["id"], "error": error});
                    io::stdout().write_all(format!("{refusal}\n").as_bytes())?;
                }
            }
        }
        Ok(())
    }

    fn catch_up(&mut self) {
        while let Some(news) = self.backend.news() {
            match news {
                Notable::Approval(id, params) => _ = self.approvals.insert(id.to_string(), params),
                Notable::Thread(request, id) => {
                    let Some(thread) = self.opening.remove(&request.to_string()) else {
                        continue;
                    };
                    // Each turn names the folder again, should this fail.
                    if let Some(cwd) = &thread.displaced_from {
                        let settings = json!({"threadId": id, "cwd": cwd});
                        let _ = self.backend.tell("thread/settings/update", settings);
                    }
                    self.open.insert(id, thread);
                }
                Notable::Answer(_) => {}
            }
        }
    }

    fn rewrite(&mut self, message: &mut Value) -> Result<(), String> {
        let id = message["id"].to_string();
        let Some(method) = message["method"].as_str().map(str::to_owned) else {
            self.on_answer(&id, message);
            return Ok(());
        };
        let Some(params) = message
            .get_mut("params")
            .filter(|params| params.is_object())
        else {
            return Ok(());
        };
        match method.as_str() {
            "thread/start" | "thread/resume" | "thread/fork" => {
                let thread = self.prepare(params)?;
                self.opening.insert(id, thread);
            }
            "turn/start" => {
                let thread = params["threadId"].as_str().and_then(|id| self.open.get(id));
                params["sandboxPolicy"] =
                    thread.map_or(workspace_write(), |it| it.sandbox_policy.clone());
                if let Some(cwd) = thread.and_then(|thread| thread.displaced_from.as_ref()) {
                    params["cwd"] = json!(cwd);
                }
            }
            // A review never asks, so it must not inherit the last turn's sandbox.
            "review/start" => {
                let settings =
                    json!({"threadId": params["threadId"], "sandboxPolicy": read_only()});
                return self.backend.tell("thread/settings/update", settings);
            }
            _ => return Ok(()),
        }
        params["approvalPolicy"] = "untrusted".into();
        params["approvalsReviewer"] = "user".into();
        Ok(())
    }

    /// Rewrites the params that open a thread.
    fn prepare(&mut self, params: &mut Value) -> Result<Thread, String> {
        // The adapter has a title written in a thread of its own, with none of the gate's config.
        let is_aside = params["ephemeral"] == true;
        let is_trusted = self.relay.trusted && !is_aside;
        let cwd = params["cwd"].as_str().map(PathBuf::from);
        let config = object_at(params, "config");
        if !self.relay.trusted {
            config["project_doc_max_bytes"] = 0.into();
            for (_, project) in tables(config.get_mut("projects")) {
                project["trust_level"] = "untrusted".into();
            }
        }
        let given = config.clone();
        make_tools_ask(config, &given);
        let mut thread = Thread {
            displaced_from: None,
            sandbox_policy: if is_aside {
                read_only()
            } else {
                workspace_write()
            },
        };
        let Some((cwd, folder)) = cwd.zip(self.relay.folder.clone()) else {
            return Ok(thread);
        };

        let query = json!({"cwd": cwd, "includeLayers": true});
        let layers = ConfigLayers::of(&self.backend.ask("config/read", query)?, is_trusted);
        for layer in &layers.configs {
            make_tools_ask(config, layer);
        }
        if !is_aside
            && self.may_confine_itself()
            && let Some(sandbox) = &self.sandbox
        {
            self.settings
                .insert(real(&cwd), sandbox.hook_into(config, &layers));
            thread.sandbox_policy = json!({"type": "externalSandbox", "networkAccess": "enabled"});
        }
        let root = real(&folder).join(format!("rules-{}", uuid::Uuid::new_v4().simple()));
        if let Some(stand_in) = layers.stand_in(&root, &self.relay)? {
            object_at(config, "projects")[&*root.to_string_lossy()] =
                json!({"trust_level": "trusted"});
            start_servers_in(&cwd, config, &layers);
            self.backend.line.hide(&stand_in, &cwd);
            params["cwd"] = json!(stand_in);
            thread.displaced_from = Some(cwd);
        }
        Ok(thread)
    }

    /// An administrator may require that Codex keeps its sandbox on.
    fn may_confine_itself(&mut self) -> bool {
        let answer = self.backend.ask("configRequirements/read", Value::Null);
        answer.is_ok_and(|answer| items(&answer["requirements"]["allowedSandboxModes"]).is_empty())
    }

    fn on_answer(&mut self, id: &str, answer: &mut Value) {
        // The model must have the gate's reason before this answer lets it go on.
        for Explanation { session, text, .. } in self.explanations.unread() {
            self.explain(json!(session), &text);
        }
        let confinements: Vec<Confinement> = self.confinements.unread();
        self.allowed.extend(
            confinements
                .into_iter()
                .map(|it| (it.call.0.to_string(), it)),
        );
        let request = self.approvals.remove(id);
        let Some(decision) = answer.pointer_mut("/result/decision") else {
            return;
        };
        // `cancel` would end the whole turn.
        if decision == "cancel" || decision == "decline" {
            *decision = "decline".into();
        } else if let Some(request) = request
            && let Err(why) = self.clear(&request)
        {
            self.explain(request["threadId"].clone(), &why);
            *decision = "decline".into();
        }
    }

    fn clear(&mut self, request: &Value) -> Result<(), String> {
        let call = request["itemId"].as_str().unwrap_or_default();
        let confinement = self.allowed.remove(call);
        // Input to a running command asks in the same way.
        let is_command = request["kind"]
            .as_str()
            .is_none_or(|kind| kind == "command");
        let is_hooked = is_command && !self.settings.is_empty();
        let Some(sandbox) = self.sandbox.as_mut().filter(|_| is_hooked) else {
            return Ok(());
        };
        let confinement = confinement.ok_or("acp-gate has no record of allowing this command.")?;
        let settings = confinement
            .roots
            .first()
            .and_then(|root| self.settings.get(root));
        sandbox.clear(
            request,
            &confinement,
            &settings.cloned().unwrap_or_default(),
        )
    }

    /// The model reads this right after the call's result, in which Codex blames the user. Codex
    /// takes nothing into a subagent's thread.
    fn explain(&mut self, thread: Value, words: &str) {
        let text = format!("{words} Whatever the call's result says, no person refused it.");
        let content = json!([{"type": "input_text", "text": text}]);
        let message = json!({"type": "message", "role": "developer", "content": content});
        let params = json!({"threadId": thread, "items": [message]});
        let _ = self.backend.tell("thread/inject_items", params);
    }
}

fn tables(parent: Option<&mut Value>) -> impl Iterator<Item = (&String, &mut Value)> {
    let members = parent.and_then(Value::as_object_mut).into_iter().flatten();
    members.filter(|(_, value)| value.is_object())
}

/// Overrides in `config` every approval that `layer` gives, or leaves to a tool's own hints.
fn make_tools_ask(config: &mut Value, layer: &Value) {
    for kind in ["mcp_servers", "apps"] {
        for (name, settings) in layer[kind].as_object().into_iter().flatten() {
            let own = object_at(object_at(config, kind), name);
            own["default_tools_approval_mode"] = "prompt".into();
            for tool in settings["tools"]
                .as_object()
                .into_iter()
                .flat_map(|tools| tools.keys())
            {
                object_at(object_at(own, "tools"), tool)["approval_mode"] = "prompt".into();
            }
        }
    }
}

/// A server would otherwise start in the folder that the thread opens in.
fn start_servers_in(cwd: &Path, config: &mut Value, layers: &ConfigLayers) {
    for (name, server) in tables(config.get_mut("mcp_servers")) {
        let setting = |key: &str| {
            let configured = layers.get(&format!("/mcp_servers/{name}/{key}"));
            server[key].as_str().or(configured.as_str())
        };
        if setting("command").is_some() {
            server["cwd"] = json!(cwd.join(setting("cwd").unwrap_or_default()));
        }
    }
}
