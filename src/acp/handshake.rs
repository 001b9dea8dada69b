//! `initialize`: protocol version 1, the flavor's edits, and a check that the agent is who it was
//! taken for.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{ClientCapabilities, Implementation};
use serde::Deserialize;
use serde_json::{Value, json};

use super::method::META;
use crate::core::{Layer, Settings};
use crate::flavor::{self, Flavor, Manifest, Requirements, SubagentReach};
use crate::message::Editor;
use crate::text::{self, code};
use crate::wire::object_at;

/// Set when an editor reruns the gate's command to log in.
pub(crate) const LOGIN_VARIABLE: &str = "ACP_GATE_LOGIN";

/// What the handshake has shown of the editor.
#[derive(Clone, Copy, Default)]
pub(crate) struct EditorTraits {
    pub(crate) name: Editor,
    /// It does not show subagent sessions, though the agent was told that it does.
    pub(crate) folds_subagents: bool,
}

/// Why the gate cannot stand in front of an agent.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfit {
    #[error("the agent insists on protocol version {0}, and only 1 can be gated")]
    Version(Value),
    #[error(
        "the agent says that it is {is}, but it was started as {started_as}; pass `--flavor {is}`"
    )]
    Another { is: String, started_as: String },
    #[error(
        "{agent} would act without asking, since {missing}{}",
        install.as_ref().map(|hint| format!(". The tested version: `{hint}`")).unwrap_or_default()
    )]
    Recipe {
        agent: String,
        missing: String,
        install: Option<String>,
    },
}

/// Makes the editor's params those for the agent.
pub(crate) fn edit(params: &mut Value, manifest: &Manifest, settings: &Settings) -> EditorTraits {
    // Version 2 has no modes, and calls that the table does not know.
    if params["protocolVersion"]
        .as_u64()
        .is_some_and(|version| version > 1)
    {
        downgrade(params);
    }
    params["protocolVersion"] = 1.into();
    let name = Editor::named(params["clientInfo"]["name"].as_str().unwrap_or_default());
    if settings.without != Some(Layer::InitializeMeta) {
        manifest
            .initialize
            .params
            .apply(params, settings.launched_trusted);
    }
    let shell = manifest.shell.as_ref().zip(settings.sandbox.shell());
    if shell.is_some_and(|(shell, _)| shell.withholds_terminal) {
        object_at(params, "clientCapabilities")["terminal"] = false.into();
    }
    let shows_subagents = params["clientCapabilities"]["subagents"].is_object();
    let folds_subagents = manifest.subagents == SubagentReach::OwnSessions && !shows_subagents;
    if folds_subagents {
        object_at(object_at(params, "clientCapabilities"), "subagents");
    }
    EditorTraits {
        name,
        folds_subagents,
    }
}

/// Checks the agent's result. Returns a notice for the person, if it is not the one that was tested.
pub(crate) fn check(
    result: &Value,
    flavor: &Flavor,
    settings: &Settings,
) -> Result<Option<String>, Unfit> {
    if result["protocolVersion"] != 1 {
        return Err(Unfit::Version(result["protocolVersion"].clone()));
    }
    let version = version(result, &flavor.manifest);
    let is_generic_by_choice = flavor.is_generic() && settings.flavor_given;
    if version.is_none()
        && !is_generic_by_choice
        && let Some(other) = identify(result)
    {
        let mismatch = Unfit::Another {
            is: other.name.clone(),
            started_as: flavor.name.clone(),
        };
        return match other.owns_name() || !(flavor.is_generic() || flavor.is_users()) {
            true => Err(mismatch),
            false => {
                Ok(Some(text::sentence(&mismatch.to_string())).filter(|_| flavor.is_generic()))
            }
        };
    }
    require(&flavor.manifest.initialize.requires, result, flavor)?;
    Ok(match (version, &flavor.manifest.tested) {
        (Some(version), Some(tested)) if version != *tested => Some(format!(
            "{} {} was not tested behind this gate; {tested} was. If it acts without asking, that \
             will be reported.",
            flavor.name,
            code(&version),
        )),
        _ => None,
    })
}

/// The built-in agent that the result shows this one to be.
pub(crate) fn identify(result: &Value) -> Option<&'static Arc<Flavor>> {
    flavor::built_in()
        .iter()
        .find(|flavor| version(result, &flavor.manifest).is_some())
}

pub(crate) fn name(result: &Value) -> Option<String> {
    Some(result["agentInfo"]["name"].as_str()?.to_owned())
}

/// The agent's version, if the result shows that it is the agent of this manifest.
pub(crate) fn version(result: &Value, manifest: &Manifest) -> Option<String> {
    if let Some(identity) = &manifest.identity
        && identity.when.holds(result)
    {
        return identity
            .version
            .find(result)
            .pop()?
            .as_str()
            .map(str::to_owned);
    }
    let info = &result["agentInfo"];
    let is_it = info["name"]
        .as_str()?
        .eq_ignore_ascii_case(manifest.agent_name.as_ref()?);
    is_it.then(|| info["version"].as_str().unwrap_or("unknown").to_owned())
}

pub(crate) fn require(
    requirements: &Requirements,
    result: &Value,
    flavor: &Flavor,
) -> Result<(), Unfit> {
    match requirements
        .iter()
        .find(|(_, condition)| !condition.holds(result))
    {
        Some((missing, _)) => Err(Unfit::Recipe {
            agent: flavor.name.clone(),
            missing: missing.clone(),
            install: flavor.install_hint(),
        }),
        None => Ok(()),
    }
}

/// Makes the agent's result the one for the editor.
pub(crate) fn edit_result(result: &mut Value, flavor: &Flavor, settings: &Settings) {
    let edits = &flavor.manifest.initialize;
    edits.result.apply(result, settings.launched_trusted);
    if let Some(place) = &edits.commands {
        let is_refused = |command: &Value| {
            command["name"]
                .as_str()
                .is_some_and(|name| flavor.refuses_command(name))
        };
        place.visit(result, &mut |commands| {
            if let Value::Array(commands) = commands {
                commands.retain(|command| !is_refused(command));
            }
        });
    }
    let meta = object_at(object_at(result, "agentCapabilities"), "_meta");
    meta[META] = json!({"features": ["session_permission_modes", "refused_mode_recovery"]});
    if let Some(Value::Array(methods)) = result.get_mut("authMethods") {
        for method in methods
            .iter_mut()
            .filter(|method| method["type"] == "terminal")
        {
            object_at(method, "env")[LOGIN_VARIABLE] = "1".into();
        }
    }
}

/// Moves what a later version says in `info` and `capabilities` to where version 1 has it, as the
/// SDK does for an agent of that version. T3 Code sends the fields of both, and then those of
/// version 1 stand.
fn downgrade(params: &mut Value) {
    let Value::Object(params) = params else {
        return;
    };
    let info = params.shift_remove("info");
    let capabilities = params.shift_remove("capabilities");
    if info.is_none() && capabilities.is_none() {
        return;
    }
    if let Some(info) = info.and_then(|info| Implementation::deserialize(info).ok()) {
        params.entry("clientInfo").or_insert(json!(info));
    }
    // Only these mean the same in both versions. Nothing in a later one may turn on `fs` or
    // `terminal`.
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
