//! `initialize`: protocol version 1, the flavor's `_meta`, and a check that the agent is who it was taken for.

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
        params["protocolVersion"] = 1.into();
        self.editor = Editor::of(&params);
        if self.settings.without != Some(Layer::InitializeMeta) {
            self.flavor.initialize(&mut params);
        }
        let shows_subagents = params["clientCapabilities"]["subagents"].is_object();
        self.folds_subagents = self.profile.subagents == Subagents::GatedInOwnSessions && !shows_subagents;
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
        let meta = object_at(object_at(&mut result, "agentCapabilities"), "_meta");
        meta[META] = json!({"features": ["session_permission_modes", "refused_mode_recovery"]});
        let methods = result.get_mut("authMethods").and_then(Value::as_array_mut).into_iter().flatten();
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
        let Self { profile, settings, .. } = self;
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
        self.flavor.initialized(result).map_err(|why| self.recipe_failed(&why))
    }

    pub(super) fn recipe_failed(&self, why: &str) -> String {
        let install = self
            .profile
            .install_hint()
            .map(|hint| format!(". The tested version: `{hint}`"))
            .unwrap_or_default();
        format!("{} would act without asking, since {why}{install}", self.profile.name)
    }
}
