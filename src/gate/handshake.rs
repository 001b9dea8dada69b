//! `initialize`: protocol version 1, the flavor's `_meta`, and a check that the agent is who it was taken for.

use agent_client_protocol::v1::schema::{ClientCapabilities, Implementation};
use serde::Deserialize;
use serde_json::{Value, json};

use super::editor::Editor;
use super::ledger::Purpose;
use super::{Effect, Gate, Layer, META};
use crate::flavor::{self, Subagents, object_at};
use crate::text::code;
use crate::wire::{Frame, Id, Side};

/// Set when an editor reruns the gate's command to log in.
pub(crate) const LOGIN_VARIABLE: &str = "ACP_GATE_LOGIN";

impl Gate {
    pub(super) fn on_initialize(&mut self, id: &Id, frame: &Frame<'_>, mut params: Value) {
        // Version 2 has no modes, and calls that the table does not know.
        if params["protocolVersion"]
            .as_u64()
            .is_some_and(|version| version > 1)
        {
            downgrade(&mut params);
        }
        params["protocolVersion"] = 1.into();
        self.editor = Editor::of(&params);
        if self.settings.without != Some(Layer::InitializeMeta) {
            self.flavor.initialize(&mut params);
        }
        let shows_subagents = params["clientCapabilities"]["subagents"].is_object();
        self.folds_subagents =
            self.profile.subagents == Subagents::GatedInOwnSessions && !shows_subagents;
        if self.folds_subagents {
            object_at(object_at(&mut params, "clientCapabilities"), "subagents");
        }
        self.pass_request(Side::Agent, id, frame.with(&params), Purpose::Initialize);
    }

    pub(super) fn on_initialized(&mut self, mut result: Value) -> Result<Value, String> {
        if let Err(why) = self.vet(&mut result) {
            self.effects.push(Effect::Abort(why.clone()));
            return Err(why);
        }
        for pointer in self.profile.unadvertised {
            unadvertise(&mut result, pointer);
        }
        let meta = object_at(object_at(&mut result, "agentCapabilities"), "_meta");
        meta[META] = json!({"features": ["session_permission_modes", "refused_mode_recovery"]});
        let methods = result
            .get_mut("authMethods")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for method in methods.filter(|method| method["type"] == "terminal") {
            object_at(method, "env")[LOGIN_VARIABLE] = "1".into();
        }
        Ok(result)
    }

    fn vet(&mut self, result: &mut Value) -> Result<(), String> {
        if result["protocolVersion"] != 1 {
            return Err(format!(
                "the agent insists on protocol version {}, and only 1 can be gated",
                result["protocolVersion"]
            ));
        }
        let Self {
            profile, settings, ..
        } = self;
        match flavor::KNOWN.iter().find_map(|known| Some((known.name, (known.identify)(result)?))) {
            Some((name, version)) if name == profile.name && version != profile.tested_version => self.notices.push(format!(
                "{name} {} was not tested behind this gate; {} was. If it acts without asking, that will be reported.",
                code(version),
                profile.tested_version
            )),
            Some((name, _)) if name != profile.name && !(profile.is_generic() && settings.flavor_given) => {
                return Err(format!("the agent says that it is {name}, but it was started as {}; pass `--flavor {name}`", profile.name));
            }
            _ => {}
        }
        self.flavor
            .initialized(result)
            .map_err(|why| self.recipe_failed(&why))
    }

    pub(super) fn recipe_failed(&self, why: &str) -> String {
        let install = self
            .profile
            .install_hint()
            .map(|hint| format!(". The tested version: `{hint}`"))
            .unwrap_or_default();
        format!(
            "{} would act without asking, since {why}{install}",
            self.profile.name
        )
    }
}

/// Moves what a later version says in `info` and `capabilities` to where version 1 has it, as the SDK does for an agent
/// of that version. T3 Code sends the fields of both, and then those of version 1 stand.
fn downgrade(params: &mut Value) {
    let Value::Object(params) = params else {
        return;
    };
    let (info, capabilities) = (
        params.shift_remove("info"),
        params.shift_remove("capabilities"),
    );
    if info.is_none() && capabilities.is_none() {
        return;
    }
    if let Some(info) = info.and_then(|info| Implementation::deserialize(info).ok()) {
        params.entry("clientInfo").or_insert(json!(info));
    }
    // Only these mean the same in both versions. Nothing in a later one may turn on `fs` or `terminal`.
    let mut shared = json!({"session": {"configOptions": {"boolean": {}}}});
    for key in ["auth", "elicitation", "_meta"] {
        if let Some(value) = capabilities
            .as_ref()
            .and_then(|all| all.get(key))
            .filter(|value| value.is_object())
        {
            shared[key] = value.clone();
        }
    }
    if let Some(auth) = shared.get_mut("auth") {
        auth["terminal"] = auth["terminal"].is_object().into();
    }
    let mut translated = json!(ClientCapabilities::deserialize(shared).unwrap_or_default());
    if let Some((translated, Value::Object(stated))) = translated
        .as_object_mut()
        .zip(params.get("clientCapabilities"))
    {
        translated.extend(stated.clone());
    }
    params.insert("clientCapabilities".into(), translated);
}

/// Removes the member at `pointer`, or from a list the text that the pointer ends in.
fn unadvertise(result: &mut Value, pointer: &str) {
    let Some((parent, name)) = pointer.rsplit_once('/') else {
        return;
    };
    let name = name.replace("~1", "/");
    match result.pointer_mut(parent) {
        Some(Value::Object(members)) => _ = members.shift_remove(&name),
        Some(Value::Array(names)) => names.retain(|listed| *listed != name),
        _ => {}
    }
}
