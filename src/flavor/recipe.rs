//! A manifest's `[launch]`: what is changed at the start, so that every action comes to the gate.

use std::path::{Component, Path};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::edits::Edits;
use super::files::Location;
use super::launch::{Launch, LaunchError, LaunchLink};
use crate::text;
use crate::wire::{Pointer, object_at};

const PLACEHOLDERS: [&str; 13] = [
    "dir",
    "dir_url",
    "cwd",
    "cwd_json",
    "etc",
    "system",
    "home",
    "hook",
    "hook_json",
    "gate",
    "secret",
    "shell",
    "shell_dir",
];

/// `{name}` or `{env:NAME:default}`. With a `$` ahead it belongs to a shell or to JavaScript.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$?)\{(?:([a-z_]+)|env:([A-Za-z0-9_]+)(?::([^}]*))?)\}")
        .expect("the pattern is a constant")
});

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Recipe {
    /// With one of these the agent is not started.
    refused_flags: Vec<String>,
    dropped_flags: Vec<String>,
    args: Vec<Template>,
    unset: Vec<String>,
    env: IndexMap<String, Template>,
    files: IndexMap<FileName, String>,
    /// Folders with a link to each entry of one of the user's, less the launch's own files.
    mirrors: IndexMap<FileName, Location>,
    /// Links to what the agent may yet make. One whose name ends in `/` leads to a folder.
    links: IndexMap<FileName, Location>,
    /// Settings files, each as edits. In a mirror, they are made to a copy of the user's.
    documents: IndexMap<FileName, Edits>,
    /// Edits to the JSON in each of these variables, which keep what the user has there.
    json: IndexMap<String, Edits>,
    /// Of those variables, the ones that name a file, each with the file that is meant by default.
    json_files: IndexMap<String, Template>,
    /// Of those variables, the ones that get an entry for each name in a table of these files.
    json_keys: IndexMap<String, KeySource>,
    /// Variables that, unless they are set, are to name a file beside the original of one of those.
    beside: IndexMap<String, (String, String)>,
    /// Followed as well where the workspace is not trusted.
    untrusted: Option<Box<Recipe>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct KeySource {
    files: Vec<Template>,
    at: Pointer,
}

/// Text in which every placeholder is a known one.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Template(String);

/// A path that stays inside the launch's folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
struct FileName(String);

impl Recipe {
    /// A variable in `json_files` for which `json` has no edits.
    pub(super) fn unedited_file(&self) -> Option<&String> {
        let own = self
            .json_files
            .keys()
            .find(|name| !self.json.contains_key(*name));
        own.or_else(|| self.untrusted.as_ref()?.unedited_file())
    }

    pub(super) fn follow(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        let is_refused =
            |word: &&String| self.refused_flags.iter().any(|flag| word.starts_with(flag));
        if let Some(flag) = launch.argv.iter().find(is_refused) {
            return Err(LaunchError::RefusedFlag(flag.clone()));
        }
        launch.drop_flags(&self.dropped_flags);
        for Template(word) in &self.args {
            launch.argv.push(expand(word, launch));
        }
        // Files come before variables, so that `{env:NAME}` in one is still the user's value.
        for (FileName(name), content) in &self.files {
            launch.add_file(name, expand(content, launch));
        }
        self.lay_out(launch)?;
        for name in &self.unset {
            launch.unset(name);
        }
        for (name, Template(value)) in &self.env {
            launch.set(name, expand(value, launch));
        }
        for (name, edits) in &self.json {
            self.edit_json(name, edits, launch)?;
        }
        match &self.untrusted {
            Some(recipe) if !launch.is_trusted => recipe.follow(launch),
            _ => Ok(()),
        }
    }

    fn lay_out(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        let home = launch.agent_files.home(launch.on);
        for (FileName(name), location) in &self.links {
            let at = launch.folder.join(name);
            let link =
                location
                    .find(home.as_deref(), launch.on)
                    .map(|to| match name.ends_with('/') {
                        true => LaunchLink::Folder { at, to },
                        false => LaunchLink::File { at, to },
                    });
            launch.links.extend(link);
        }
        for (FileName(name), location) in &self.mirrors {
            let at = launch.folder.join(name);
            let of = location.find(home.as_deref(), launch.on);
            launch
                .links
                .extend(of.map(|of| LaunchLink::Mirror { at, of }));
        }
        for (FileName(name), edits) in &self.documents {
            let original = launch.original_of(&launch.folder.join(name));
            let mut tree = original.map_or(Ok(json!({})), |path| launch.document(&path))?;
            edits.apply_with(&mut tree, launch.is_trusted, &|text| expand(text, launch));
            launch.add_document(name, &tree)?;
        }
        Ok(())
    }

    fn edit_json(
        &self,
        name: &str,
        edits: &Edits,
        launch: &mut Launch<'_>,
    ) -> Result<(), LaunchError> {
        let default_file = self.json_files.get(name);
        let mut settings = match default_file {
            Some(Template(default)) => {
                let path = launch
                    .variable(name)
                    .unwrap_or_else(|| expand(default, launch));
                for (other, (anchor, file)) in &self.beside {
                    if anchor == name && launch.variable(other).is_none() {
                        launch.set(other, Path::new(&path).with_file_name(file).display());
                    }
                }
                launch.json_file(Path::new(&path))?
            }
            None => launch.json_variable(name)?,
        };
        if let Some(KeySource { files, at }) = self.json_keys.get(name) {
            for Template(file) in files {
                let tables = at.find(&launch.document(Path::new(&expand(file, launch)))?);
                for (key, _) in tables.iter().filter_map(Value::as_object).flatten() {
                    object_at(&mut settings, key);
                }
            }
        }
        edits.apply_with(&mut settings, launch.is_trusted, &|text| {
            expand(text, launch)
        });
        if default_file.is_some() {
            let copy = format!("{}.json", name.to_lowercase());
            launch.add_file(&copy, settings);
            launch.set(name, launch.path_of(&copy));
        } else {
            launch.set(name, settings);
        }
        Ok(())
    }
}

fn expand(text: &str, launch: &Launch<'_>) -> String {
    let shim = launch.shim.as_deref().unwrap_or(Path::new(""));
    let replace = |found: &Captures<'_>| {
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        match (part(1), part(2)) {
            ("", "") => launch
                .variable(part(3))
                .unwrap_or_else(|| part(4).to_owned()),
            ("", "dir") => launch.folder.display().to_string(),
            ("", "dir_url") => url::Url::from_file_path(&launch.folder)
                .map(String::from)
                .unwrap_or_default(),
            ("", "cwd") => launch.cwd.display().to_string(),
            ("", "cwd_json") => json!(launch.cwd.to_string_lossy()).to_string(),
            ("", "etc") => launch.system_config.to_owned(),
            ("", "system") => {
                let folder = launch.agent_files.system().unwrap_or(Path::new(""));
                folder.display().to_string()
            }
            ("", "home") => launch
                .agent_files
                .home(launch.on)
                .unwrap_or_default()
                .display()
                .to_string(),
            ("", "hook") => launch
                .hook
                .map(|hook| hook.command(&launch.gate_program, &launch.folder))
                .unwrap_or_default(),
            ("", "hook_json") => json!(
                launch
                    .hook
                    .map(|hook| hook.words(&launch.gate_program, &launch.folder))
            )
            .to_string(),
            ("", "gate") => launch.gate_program.display().to_string(),
            ("", "shell") => shim.display().to_string(),
            ("", "shell_dir") => shim.parent().unwrap_or(shim).display().to_string(),
            ("", "secret") => launch.secret.clone(),
            _ => part(0).to_owned(),
        }
    };
    PLACEHOLDER.replace_all(text, replace).into_owned()
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        for found in PLACEHOLDER.captures_iter(&template) {
            if let ("", Some(name)) = (&found[1], found.get(2))
                && !PLACEHOLDERS.contains(&name.as_str())
            {
                return Err(format!(
                    "unknown placeholder {}{} (the placeholders are {})",
                    text::code(name.as_str()),
                    text::suggestion(name.as_str(), PLACEHOLDERS),
                    PLACEHOLDERS.join(", ")
                ));
            }
        }
        Ok(Self(template))
    }
}

impl TryFrom<String> for FileName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = |part| matches!(part, Component::Normal(_));
        if name.is_empty() || !Path::new(&name).components().all(is_plain) {
            return Err("a launch's file lies in `{dir}`; name it with no `..` and no leading `/`");
        }
        Ok(Self(name))
    }
}
