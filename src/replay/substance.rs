//! Tells the substance of a frame from its presentation.
//!
//! Replay compares the substance alone, so that a recording still replays after a later release has changed its
//! wording, how it shows a request, or how it tells the model of a refusal.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::flavor::{Profile, strip};
use crate::gate::{META, OWN_CARD};
use crate::policy::Verdict;
use crate::transcript::Entry;
use crate::wire::{self, items};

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

/// What it has to remember of a recording.
pub(super) struct Substance {
    profile: &'static Profile,
    /// The calls that were asked about or refused. The gate has a say in how those are shown.
    contested: HashSet<String>,
    /// The open requests whose answers are read in their light, by id.
    permission_requests: HashMap<String, Value>,
    initialize: Option<Value>,
}

impl Substance {
    pub(super) fn new(profile: &'static Profile) -> Self {
        Self {
            profile,
            contested: HashSet::new(),
            permission_requests: HashMap::new(),
            initialize: None,
        }
    }

    /// Takes note of an event or an effect, before anything of its step is compared.
    pub(super) fn learn(&mut self, entry: &Entry) {
        let request = |frame: &str, method: &str| {
            let frame = frame.contains(method).then(|| wire::read(frame).ok())??;
            (frame["method"] == method).then_some(frame)
        };
        match entry {
            Entry::Decision(decision) if decision.verdict >= Verdict::Ask => {
                self.contested.insert(decision.call.clone());
            }
            Entry::FromAgent(frame) => {
                if let Some(request) = request(frame.get(), "session/request_permission") {
                    self.permission_requests.insert(
                        request["id"].to_string(),
                        request["params"]["options"].clone(),
                    );
                }
            }
            Entry::FromEditor(frame) => {
                self.initialize = request(frame.get(), "initialize").or(self.initialize.take());
            }
            _ => {}
        }
    }

    /// Drops what an effect has settled, once its step is compared.
    pub(super) fn forget(&mut self, effect: &Entry) {
        let answered =
            |frame: &str| Some(wire::read(frame).ok()?).filter(|frame| frame["method"].is_null());
        match effect {
            Entry::ToAgent(frame) => {
                if let Some(answer) = answered(frame.get()) {
                    self.permission_requests.remove(&answer["id"].to_string());
                }
            }
            Entry::ToEditor(frame) => {
                self.initialize.take_if(|request| {
                    answered(frame.get()).is_some_and(|answer| answer["id"] == request["id"])
                });
            }
            _ => {}
        }
    }

    /// `None` if the frame is all presentation.
    pub(super) fn for_editor(&self, mut frame: Value) -> Option<Value> {
        let update = &frame["params"]["update"];
        let is_notice =
            update["_meta"][META]["notice"] == true || self.profile.is_mode_echo(update);
        let is_contested = |call: &str| self.contested.contains(call) || call.starts_with(OWN_CARD);
        if is_notice || update["toolCallId"].as_str().is_some_and(is_contested) {
            return None;
        }
        if frame["method"] == "session/request_permission" {
            strip(&mut frame, "/params", &["toolCall"]);
            // If the person took an "always" that is no longer offered, the next decision differs.
            if let Some(Value::Array(options)) = frame.pointer_mut("/params/options") {
                options.retain(|option| option["kind"] != "allow_always");
            }
        } else if frame["method"].is_null()
            && self
                .initialize
                .as_ref()
                .is_some_and(|request| request["id"] == frame["id"])
        {
            // Which of the agent's extensions are advertised.
            strip(&mut frame, "/result", &["_meta"]);
            strip(&mut frame, "/result/agentCapabilities", &["_meta"]);
        }
        Some(without_wording(frame))
    }

    pub(super) fn for_agent(&self, mut frame: Value) -> Value {
        let offered = self.permission_requests.get(&frame["id"].to_string());
        if frame["method"].is_null() && offered.is_some_and(|options| is_refusal(&frame, options)) {
            return json!({"id": frame["id"], "result": "a refusal"});
        }
        let is_downgraded = self
            .initialize
            .as_ref()
            .is_some_and(|request| request["params"]["protocolVersion"] != 1);
        if frame["method"] == "initialize" && is_downgraded {
            strip(
                &mut frame,
                "/params",
                &["info", "capabilities", "clientInfo", "clientCapabilities"],
            );
        }
        if let Some(Value::Array(blocks)) = frame.pointer_mut("/params/prompt") {
            blocks.retain(|block| block["_meta"][META]["notice"] != true);
        }
        without_wording(frame)
    }
}

/// Whether an answer says no to a permission request with these `options`, in any of the ways that agents are told.
pub(super) fn is_refusal(answer: &Value, options: &Value) -> bool {
    let outcome = &answer["result"]["outcome"];
    let allows = |option: &Value| {
        option["optionId"] == outcome["optionId"]
            && option["kind"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("allow"))
    };
    answer["error"].is_object()
        || (outcome["outcome"] == "selected" && !items(options).iter().any(allows))
}

/// Whether it is the prompt with which the gate takes up a turn that the agent ended over a denial.
pub(super) fn is_resumption(frame: &Value) -> bool {
    frame["method"] == "session/prompt"
        && frame["params"]["prompt"] == json!([])
        && frame["params"]["_meta"].is_object()
}

fn without_wording(mut value: Value) -> Value {
    strip_wording(&mut value);
    value
}

fn strip_wording(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip_wording),
        Value::Object(members) => {
            members.retain(|key, member| {
                !(WORDING.contains(&key.as_str()) && member.is_string()) && key != META
            });
            members.values_mut().for_each(strip_wording);
        }
        _ => {}
    }
}
