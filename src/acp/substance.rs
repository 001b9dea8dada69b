//! Tells the substance of a frame from its presentation.
//!
//! Replay compares the substance alone, so that a recording still replays after a later release
//! has changed its wording, how it shows a request, or how it tells the model of a refusal.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::method::{META, Method};
use super::recorded::{is_refusal, offered_options};
use super::update::{is_mode_echo, is_notice};
use crate::flavor::Flavor;
use crate::message::CallId;
use crate::wire::{self, Side, strip};

const WORDING: [&str; 10] = [
    "message",
    "details",
    "systemMessage",
    "followup_message",
    "description",
    "name",
    "title",
    "reason",
    "text",
    "hint",
];

/// What has to be remembered of a recording.
pub(crate) struct Substance {
    flavor: Arc<Flavor>,
    /// The calls that were asked about or refused. The gate has a say in how those are shown.
    contested: HashSet<CallId>,
    /// The options of each open permission request, by its id.
    offered: HashMap<String, Value>,
    initialize: Option<Value>,
}

impl Substance {
    pub(crate) fn new(flavor: Arc<Flavor>) -> Self {
        Self {
            flavor,
            contested: HashSet::new(),
            offered: HashMap::new(),
            initialize: None,
        }
    }

    pub(crate) fn contest(&mut self, call: CallId) {
        self.contested.insert(call);
    }

    /// Takes note of a frame that reached the gate, before anything of its step is compared.
    pub(crate) fn on_received(&mut self, from: Side, text: &str) {
        let method = if from == Side::Agent {
            Method::RequestPermission
        } else {
            Method::Initialize
        };
        if text.contains(method.name())
            && let Ok(frame) = wire::read(text)
            && Method::of(&frame) == Some(method)
        {
            match offered_options(&frame) {
                Some(options) => _ = self.offered.insert(frame["id"].to_string(), options),
                None => self.initialize = Some(frame),
            }
        }
    }

    /// Drops what a frame of the gate's has settled, once its step is compared.
    pub(crate) fn on_sent(&mut self, to: Side, text: &str) {
        if to == Side::Editor && self.initialize.is_none() {
            return;
        }
        let Ok(frame) = wire::read(text) else { return };
        match to {
            _ if Method::of(&frame).is_some() => {}
            Side::Agent => _ = self.offered.remove(&frame["id"].to_string()),
            Side::Editor => {
                _ = self
                    .initialize
                    .take_if(|request| request["id"] == frame["id"])
            }
        }
    }

    /// `None` if the frame is all presentation.
    pub(crate) fn for_editor(&self, mut frame: Value) -> Option<Value> {
        let update = &frame["params"]["update"];
        let call = update["toolCallId"].as_str().map(|id| CallId(id.into()));
        if is_notice(update)
            || is_mode_echo(update, &self.flavor.manifest)
            || call.is_some_and(|call| call.is_own() || self.contested.contains(&call))
        {
            return None;
        }
        match Method::of(&frame) {
            Some(Method::RequestPermission) => {
                strip(&mut frame, "/params", &["toolCall"]);
                // If the person took an "always" that is no longer offered, the next decision
                // differs.
                if let Some(Value::Array(options)) = frame.pointer_mut("/params/options") {
                    options.retain(|option| option["kind"] != "allow_always");
                }
            }
            None if self
                .initialize
                .as_ref()
                .is_some_and(|request| request["id"] == frame["id"]) =>
            {
                // These say which of the agent's extensions are advertised.
                strip(&mut frame, "/result", &["_meta"]);
                strip(&mut frame, "/result/agentCapabilities", &["_meta"]);
            }
            _ => {}
        }
        strip_wording(&mut frame);
        Some(frame)
    }

    /// Whether the agent says in this frame that it refused a call by itself. An older gate took that
    /// for a call that had run unasked.
    pub(crate) fn is_void_call(&self, frame: &str) -> bool {
        let condition = self.flavor.manifest.call.never_ran.as_ref();
        condition.is_some_and(|condition| {
            wire::read(frame).is_ok_and(|frame| condition.holds(&frame["params"]["update"]))
        })
    }

    pub(crate) fn lets_go_on(&self, hooks_answer: &Value) -> bool {
        let hook = self.flavor.manifest.hook.as_ref();
        hook.is_some_and(|hook| hook.lets_go_on(hooks_answer))
    }

    pub(crate) fn for_agent(&self, mut frame: Value) -> Value {
        let offered = self.offered.get(&frame["id"].to_string());
        let is_downgraded = self
            .initialize
            .as_ref()
            .is_some_and(|request| request["params"]["protocolVersion"] != 1);
        match Method::of(&frame) {
            None if offered.is_some_and(|options| is_refusal(&frame, options)) => {
                return json!({"id": frame["id"], "result": "a refusal"});
            }
            Some(Method::Initialize) if is_downgraded => {
                strip(
                    &mut frame,
                    "/params",
                    &["info", "capabilities", "clientInfo", "clientCapabilities"],
                );
            }
            // A recipe may have grown since the recording was made.
            Some(Method::Open(_)) => {
                let mut recipe = json!({});
                self.flavor.manifest.open.params.apply(&mut recipe, true);
                fill_in(&mut frame["params"], &recipe);
            }
            _ => {}
        }
        if let Some(Value::Array(blocks)) = frame.pointer_mut("/params/prompt") {
            blocks.retain(|block| !is_notice(block));
        }
        strip_wording(&mut frame);
        frame
    }
}

/// Adds the keys that `value` lacks, at any depth.
fn fill_in(value: &mut Value, from: &Value) {
    if let (Value::Object(members), Value::Object(more)) = (value, from) {
        for (key, inner) in more {
            fill_in(members.entry(key).or_insert_with(|| inner.clone()), inner);
        }
    }
}

fn strip_wording(value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                strip_wording(item);
            }
        }
        Value::Object(members) => {
            let is_wording =
                |key: &str, member: &Value| WORDING.contains(&key) && member.is_string();
            members.retain(|key, member| key != META && !is_wording(key, member));
            for member in members.values_mut() {
                strip_wording(member);
            }
        }
        _ => {}
    }
}
