//! The models that a session offers, for a program that stands in for an editor.

use agent_client_protocol::v1::schema::NewSessionResponse;
use serde_json::json;

use super::options::is_for_model;
use crate::text;
use crate::wire::items;

/// The config option that picks the model.
pub(crate) struct ModelPicker {
    pub(crate) id: String,
    /// Each model's id and name.
    models: Vec<(String, String)>,
}

impl ModelPicker {
    pub(crate) fn of(opened: &NewSessionResponse) -> Option<Self> {
        let options = json!(opened.config_options);
        let option = items(&options).iter().find(|option| is_for_model(option))?;
        // An entry is a model, or a group of them.
        let entries = items(&option["options"]).iter();
        let models = entries
            .flat_map(|entry| items(&entry["options"]).iter().chain([entry]))
            .filter_map(|it| Some((it["value"].as_str()?.into(), it["name"].as_str()?.into())));
        Some(Self {
            id: option["id"].as_str()?.to_owned(),
            models: models.collect(),
        })
    }

    /// The id of the one model that `wanted` names.
    pub(crate) fn find(&self, wanted: &str) -> Result<&str, String> {
        let ids = || self.models.iter().map(|(id, _)| id.as_str());
        let is_meant = |text: &String| text.eq_ignore_ascii_case(wanted.trim());
        let alike = self
            .models
            .iter()
            .filter(|(id, name)| is_meant(id) || is_meant(name));
        let alike: Vec<&str> = alike.map(|(id, _)| id.as_str()).collect();
        match (ids().find(|id| *id == wanted), &alike[..]) {
            (Some(id), _) | (None, &[id]) => Ok(id),
            (None, []) => Err(format!(
                "the agent has no model {}{} (it offers {})",
                text::code(wanted),
                text::suggestion(wanted, ids()),
                text::list(ids())
            )),
            (None, _) => Err(format!(
                "{} names several models; pass one of {}",
                text::code(wanted),
                text::list(alike)
            )),
        }
    }
}
