//! The picker: the admitted modes, as `modes` and as a config option, beside the agent's other options.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode,
    SessionModeState,
};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Gate;
use super::ledger::{Open, Purpose};
use super::session::Session;
use crate::flavor::Dial;
use crate::text::code;
use crate::wire::{Frame, Id, Side, items};

/// The picker's current entry while a session has no admitted mode.
pub(super) const UNAVAILABLE: &str = "unavailable";

/// What the agent itself offers in a session.
#[derive(Default)]
pub(super) struct AgentOptions {
    /// Those that stay in the picker.
    others: Vec<Value>,
    /// Its older list of models, which some editors ignore once there are config options.
    legacy_models: Option<Value>,
    /// It has `modes`.
    pub(super) has_modes: bool,
    pub(super) mode_ids: Vec<String>,
    /// The real id of each option that is kept from the picker, by its dial.
    pub(super) hidden: IndexMap<String, String>,
    /// The value that each dial was last said to have.
    pub(super) reported: IndexMap<String, String>,
}

impl AgentOptions {
    /// Reads the result that opened a session.
    pub(super) fn learn(&mut self, result: &Value, dials: &[Dial]) {
        *self = Self::default();
        self.replace(&result["configOptions"], dials);
        if let Some(current) = result["modes"]["currentModeId"].as_str() {
            self.has_modes = true;
            self.reported.insert("mode".into(), current.to_owned());
            self.mode_ids = texts(&result["modes"]["availableModes"], "id");
        }
        self.legacy_models =
            Some(result["models"].clone()).filter(|models| models["currentModelId"].is_string());
    }

    /// Takes a new list of options, and returns the dials that it shows at another value.
    pub(super) fn replace(&mut self, options: &Value, dials: &[Dial]) -> Vec<(String, String)> {
        let mut turned = Vec::new();
        self.others.clear();
        for option in items(options) {
            let id = option["id"].as_str().unwrap_or_default();
            let is_mode = id == "mode" || option["category"] == "mode";
            let Some(dial) = dials
                .iter()
                .find(|dial| dial.option == id)
                .map(|_| id)
                .or(is_mode.then_some("mode"))
            else {
                self.others.push(option.clone());
                continue;
            };
            // A second option of the category is hidden too, but is not the dial.
            let dial = if self.hidden.get(dial).is_some_and(|known| known != id) {
                id
            } else {
                dial
            };
            self.hidden.insert(dial.to_owned(), id.to_owned());
            if dial == "mode" && !self.has_modes {
                self.mode_ids = texts(&option["options"], "value");
            }
            let value = option["currentValue"].as_str().unwrap_or_default();
            if self
                .reported
                .insert(dial.to_owned(), value.to_owned())
                .as_deref()
                != Some(value)
            {
                turned.push((dial.to_owned(), value.to_owned()));
            }
        }
        turned
    }

    fn model_option(&self) -> Option<Value> {
        let has_own = self
            .others
            .iter()
            .any(|option| option["id"] == "model" || option["category"] == "model");
        let models = self.legacy_models.as_ref().filter(|_| !has_own)?;
        let entry = |model: &Value| {
            let id = model["modelId"].as_str()?;
            Some(SessionConfigSelectOption::new(
                id.to_owned(),
                model["name"].as_str().unwrap_or(id),
            ))
        };
        let entries: Vec<_> = items(&models["availableModels"])
            .iter()
            .filter_map(entry)
            .collect();
        let option = SessionConfigOption::select(
            "model",
            "Model",
            models["currentModelId"].as_str()?.to_owned(),
            entries,
        );
        Some(json!(option.category(SessionConfigOptionCategory::Model)))
    }
}

fn texts(list: &Value, key: &str) -> Vec<String> {
    items(list)
        .iter()
        .filter_map(|entry| entry[key].as_str())
        .map(str::to_owned)
        .collect()
}

fn current(session: &Session) -> &'static str {
    if session.unavailable.is_some() {
        UNAVAILABLE
    } else {
        session.mode.id()
    }
}

impl Gate {
    /// Each entry's id, which is also its label, and its description.
    fn entries(&self, session: &Session) -> Vec<(&'static str, String)> {
        let placeholder = session
            .unavailable
            .as_ref()
            .map(|why| (UNAVAILABLE, format!("Pick a mode: {why}")));
        let admitted = self
            .settings
            .admission
            .admitted(session.project.ceiling.as_ref());
        placeholder
            .into_iter()
            .chain(
                admitted
                    .into_iter()
                    .map(|mode| (mode.id(), mode.description().to_owned())),
            )
            .collect()
    }

    pub(super) fn config_options(&self, session: &Session) -> Value {
        let entry = |(id, description): (&'static str, String)| {
            SessionConfigSelectOption::new(id, id).description(description)
        };
        let entries: Vec<_> = self.entries(session).into_iter().map(entry).collect();
        let mode = SessionConfigOption::select("mode", "Permissions", current(session), entries);
        let own = [json!(mode.category(SessionConfigOptionCategory::Mode))]
            .into_iter()
            .chain(session.options.model_option());
        own.chain(session.options.others.iter().cloned()).collect()
    }

    pub(super) fn add_picker(&self, session: &Session, result: &mut Value) {
        let modes = self
            .entries(session)
            .into_iter()
            .map(|(id, description)| SessionMode::new(id, id).description(description));
        result["modes"] = json!(SessionModeState::new(current(session), modes.collect()));
        result["configOptions"] = self.config_options(session);
    }

    /// Editors follow one update or the other.
    pub(super) fn show_picker(&mut self, id: &str) {
        let Some(session) = self.sessions.get(id) else {
            return;
        };
        let (mode, options) = (current(session), self.config_options(session));
        // `modeId` is the name in the specification's prose, which some editors went by.
        self.update(
            id,
            json!({"sessionUpdate": "current_mode_update", "currentModeId": mode, "modeId": mode}),
        );
        self.update(
            id,
            json!({"sessionUpdate": "config_option_update", "configOptions": options}),
        );
    }

    pub(super) fn on_set_option(
        &mut self,
        id: &Id,
        session: String,
        frame: &Frame<'_>,
        params: &Value,
    ) -> Result<(), String> {
        let (option, value) = (
            params["configId"].as_str().unwrap_or_default(),
            &params["value"],
        );
        if option == "mode" {
            self.pick(&session, value)?;
            let options = self.config_options(&self.sessions[&session]);
            self.reply(Side::Editor, id, &json!({"configOptions": options}));
            return Ok(());
        }
        let is_dial = self.profile.dials.iter().any(|dial| dial.option == option);
        let options = &self.open_session(&session)?.options;
        if is_dial || options.hidden.values().any(|hidden| hidden == option) {
            return Err(format!(
                "{} is one of the agent's own modes, which the gate sets; use `mode`",
                code(option)
            ));
        }
        if option == "model" && options.model_option().is_some() {
            let params = json!({"sessionId": session, "modelId": value});
            let purpose = Purpose::SetModel {
                session,
                model: value.clone(),
                as_option: true,
            };
            self.request(
                Side::Agent,
                "session/set_model",
                &params,
                Open {
                    origin: Some(id.clone()),
                    purpose,
                },
            );
        } else {
            self.pass_request(
                Side::Agent,
                id,
                frame.text.into(),
                Purpose::SetOption(session),
            );
        }
        Ok(())
    }

    pub(super) fn on_option_set(&mut self, id: &str, mut result: Value) -> Option<Value> {
        result.is_object().then_some(())?;
        result["configOptions"] = self.on_agent_options(id, &result["configOptions"])?;
        Some(result)
    }

    /// Takes the agent's list of options, and returns the one that the editor is to see.
    pub(super) fn on_agent_options(&mut self, id: &str, options: &Value) -> Option<Value> {
        let dials = self.profile.dials;
        let session = self.open_session(id).ok()?;
        for (dial, value) in if options.is_array() {
            session.options.replace(options, dials)
        } else {
            Vec::new()
        } {
            self.on_dial_reported(id, &dial, &value);
        }
        Some(self.config_options(self.sessions.get(id)?))
    }

    pub(super) fn on_model_set(
        &mut self,
        id: &str,
        model: Value,
        as_option: bool,
    ) -> Option<Value> {
        self.sessions.get_mut(id)?.options.legacy_models.as_mut()?["currentModelId"] = model;
        as_option.then(|| json!({"configOptions": self.config_options(&self.sessions[id])}))
    }
}
