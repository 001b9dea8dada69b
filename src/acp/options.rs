//! Modes and config options. The editor gets the gate's picker in place of the agent's own dials,
//! beside the agent's other options.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode,
    SessionModeState,
};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::method::{Method, Outgoing};
use super::update;
use crate::core::{NativeModes, Picker};
use crate::flavor::{MODE_DIAL, Manifest};
use crate::message::SessionId;
use crate::wire::items;

/// The id of the gate's own option.
pub(super) const PICKER: &str = "mode";
const MODEL: &str = "model";

/// What the id of an option holds that lets an agent act unasked, in lower case with letters alone.
const APPROVAL_SWITCHES: [&str; 11] = [
    "allowall",
    "alwaysallow",
    "alwaysapprove",
    "approveall",
    "autoaccept",
    "autoallow",
    "autoapprov",
    "bypass",
    "dangerously",
    "skippermission",
    "yolo",
];

/// The categories of such options.
const APPROVAL_CATEGORIES: [&str; 4] = ["permission", "permissions", "approval", "approvals"];

/// What the agent itself offers in a session.
#[derive(Default)]
pub(crate) struct AgentOptions {
    /// Those that the editor sees.
    others: Vec<Value>,
    /// Those that are kept from the editor, by their dial.
    hidden: IndexMap<String, HiddenOption>,
    /// Its older list of models, which avante ignores once there are config options.
    legacy_models: Option<Value>,
    /// It has the protocol's older `modes`.
    has_modes: bool,
}

struct HiddenOption {
    id: String,
    is_switch: bool,
}

/// What a `session/set_config_option` of the editor's is about.
pub(crate) enum OptionChange<'p> {
    /// The id of the entry, if that is text.
    Picker(Option<&'p str>),
    /// One of the agent's own dials, by its id.
    Dial(&'p str),
    /// The option that the gate made of the agent's older list of models.
    Model(&'p Value),
    Other,
}

impl AgentOptions {
    /// Reads the result that opened a session.
    pub(crate) fn read(result: &Value, manifest: &Manifest) -> (Self, NativeModes) {
        let mut options = Self::default();
        let mut modes = options.replace(result, manifest);
        if let Some(current) = result["modes"]["currentModeId"].as_str()
            && !manifest.modes_are_harmless
        {
            options.has_modes = true;
            modes.dials.push((MODE_DIAL.into(), current.to_owned()));
            modes.mode_ids = texts(&result["modes"]["availableModes"], "id");
        }
        if result["models"]["currentModelId"].is_string() {
            options.legacy_models = Some(result["models"].clone());
        }
        (options, modes)
    }

    /// Takes the list of options in `holder`, if it has one, and returns the dials in it.
    pub(crate) fn replace(&mut self, holder: &Value, manifest: &Manifest) -> NativeModes {
        let mut modes = NativeModes::default();
        let Some(listed) = holder["configOptions"].as_array() else {
            return modes;
        };
        self.others.clear();
        for option in listed {
            let id = option["id"].as_str().unwrap_or_default();
            let Some(dial) = self.dial_of(id, option, manifest) else {
                self.others.push(option.clone());
                continue;
            };
            let value = position(option).unwrap_or_default();
            if dial == MODE_DIAL {
                modes.mode_ids = texts(&option["options"], "value");
            }
            if dial != MODE_DIAL && is_approval_switch(id) {
                modes
                    .switches
                    .extend(off_position(option).map(|off| (dial.to_owned(), off)));
            }
            modes.dials.push((dial.to_owned(), value));
            self.hidden.insert(
                dial.to_owned(),
                HiddenOption {
                    id: id.to_owned(),
                    is_switch: option["currentValue"].is_boolean(),
                },
            );
        }
        modes
    }

    fn dial_of<'o>(&self, id: &'o str, option: &Value, manifest: &Manifest) -> Option<&'o str> {
        if is_dial(id, manifest) {
            return Some(id);
        }
        if id != MODE_DIAL && option["category"] != "mode" {
            let category = option["category"].as_str().unwrap_or_default();
            return APPROVAL_CATEGORIES
                .contains(&category.trim_start_matches('_'))
                .then_some(id);
        }
        // A second option of the category is hidden too, but is not the main dial.
        let is_second = self
            .hidden
            .get(MODE_DIAL)
            .is_some_and(|first| first.id != id);
        Some(if is_second { id } else { MODE_DIAL })
    }

    pub(crate) fn classify<'p>(&self, params: &'p Value, manifest: &Manifest) -> OptionChange<'p> {
        match params["configId"].as_str().unwrap_or_default() {
            PICKER => OptionChange::Picker(params["value"].as_str()),
            id if is_dial(id, manifest) || self.hidden.values().any(|hidden| hidden.id == id) => {
                OptionChange::Dial(id)
            }
            MODEL if self.model_option().is_some() => OptionChange::Model(&params["value"]),
            _ => OptionChange::Other,
        }
    }

    /// The request that turns one of the agent's dials.
    pub(crate) fn turn(&self, session: &SessionId, dial: &str, value: &str) -> Outgoing {
        let option = self.hidden.get(dial);
        if dial == MODE_DIAL && (self.has_modes || option.is_none()) {
            return Method::SetMode.with(json!({"sessionId": session, "modeId": value}));
        }
        let id = option.map_or(dial, |option| &option.id);
        let mut params = json!({"sessionId": session, "configId": id, "value": value});
        if option.is_some_and(|option| option.is_switch) {
            params["type"] = "boolean".into();
            params["value"] = (value == "true").into();
        }
        Method::SetOption.with(params)
    }

    /// Where the answer to such a request says that the dial is, if it says so.
    pub(crate) fn position_in(&self, result: &Value, dial: &str) -> Option<String> {
        let id = &self.hidden.get(dial)?.id;
        let option = items(&result["configOptions"])
            .iter()
            .find(|option| option["id"] == *id)?;
        position(option)
    }

    /// Returns whether the agent has the older list of models.
    pub(crate) fn set_model(&mut self, model: Value) -> bool {
        let Some(models) = &mut self.legacy_models else {
            return false;
        };
        models["currentModelId"] = model;
        true
    }

    /// Puts the editor's list of options in `holder`.
    pub(crate) fn list_in(&self, holder: &mut Value, picker: &Picker) {
        let entry = |(id, description): (&'static str, String)| {
            SessionConfigSelectOption::new(id, id).description(description)
        };
        let entries: Vec<_> = entries(picker).into_iter().map(entry).collect();
        let own = SessionConfigOption::select(PICKER, "Permissions", current(picker), entries);
        let mut listed = vec![json!(own.category(SessionConfigOptionCategory::Mode))];
        listed.extend(self.model_option());
        listed.extend(self.others.iter().cloned());
        holder["configOptions"] = listed.into();
    }

    /// A result that holds nothing but the list.
    pub(crate) fn listing(&self, picker: &Picker) -> Value {
        let mut holder = json!({});
        self.list_in(&mut holder, picker);
        holder
    }

    /// Puts the picker in a result, in both forms: Toad reads only `modes`, and CodeCompanion only
    /// `configOptions`.
    pub(crate) fn add_picker(&self, result: &mut Value, picker: &Picker) {
        let mode = |(id, description): (&'static str, String)| {
            SessionMode::new(id, id).description(description)
        };
        let modes = entries(picker).into_iter().map(mode).collect();
        if !result.is_object() {
            *result = json!({});
        }
        result["modes"] = json!(SessionModeState::new(current(picker), modes));
        self.list_in(result, picker);
    }

    /// The frames that show a picker which has changed, in both forms.
    pub(crate) fn updates(&self, session: &SessionId, picker: &Picker) -> [String; 2] {
        let mode = current(picker);
        // avante reads `modeId`, the name in the specification's prose.
        let as_mode =
            json!({"sessionUpdate": "current_mode_update", "currentModeId": mode, "modeId": mode});
        let mut as_option = json!({"sessionUpdate": "config_option_update"});
        self.list_in(&mut as_option, picker);
        [
            update::frame(session, as_mode),
            update::frame(session, as_option),
        ]
    }

    fn model_option(&self) -> Option<Value> {
        if self.others.iter().any(is_for_model) {
            return None;
        }
        let models = self.legacy_models.as_ref()?;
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
        let current = models["currentModelId"].as_str()?.to_owned();
        let option = SessionConfigOption::select(MODEL, "Model", current, entries);
        Some(json!(option.category(SessionConfigOptionCategory::Model)))
    }
}

/// Whether the option is a second approval switch beside the agent's mode.
pub(super) fn is_approval_switch(id: &str) -> bool {
    let letters = id.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    APPROVAL_SWITCHES.iter().any(|name| letters.contains(name))
}

fn off_position(switch: &Value) -> Option<String> {
    if switch["currentValue"].is_boolean() {
        return Some(false.to_string());
    }
    let is_off = |value: &String| {
        ["off", "false", "no", "disabled"].contains(&value.to_lowercase().as_str())
    };
    texts(&switch["options"], "value").into_iter().find(is_off)
}

/// The id in a `session/set_mode`, if that is text.
pub(crate) fn picked_mode(params: &Value) -> Option<&str> {
    params["modeId"].as_str()
}

pub(crate) fn picked_model(params: &Value) -> Value {
    params["modelId"].clone()
}

pub(crate) fn set_model(session: &SessionId, model: &Value) -> Outgoing {
    Method::SetModel.with(json!({"sessionId": session, "modelId": model}))
}

/// Each entry's id, which is also its label, and its description.
fn entries(picker: &Picker) -> Vec<(&'static str, String)> {
    let mut entries = Vec::new();
    if let Err(why) = &picker.current {
        entries.push((Picker::UNAVAILABLE, format!("Pick a mode: {why}")));
    }
    entries.extend(
        picker
            .modes
            .iter()
            .map(|mode| (mode.id(), mode.description().to_owned())),
    );
    entries
}

fn current(picker: &Picker) -> &'static str {
    picker
        .current
        .as_ref()
        .map_or(Picker::UNAVAILABLE, |mode| mode.id())
}

fn texts(list: &Value, key: &str) -> Vec<String> {
    items(list)
        .iter()
        .filter_map(|entry| entry[key].as_str())
        .map(str::to_owned)
        .collect()
}

/// Whether its id alone makes an option the gate's to set.
pub(super) fn is_dial(id: &str, manifest: &Manifest) -> bool {
    manifest.pin.contains_key(id) || is_approval_switch(id)
}

fn position(option: &Value) -> Option<String> {
    match &option["currentValue"] {
        Value::Bool(switch) => Some(switch.to_string()),
        current => current.as_str().map(str::to_owned),
    }
}

pub(super) fn is_for_model(option: &Value) -> bool {
    option["id"] == MODEL || option["category"] == "model"
}
