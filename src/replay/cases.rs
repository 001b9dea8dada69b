//! What to replay: transcripts, or cases that also list the decisions to expect.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::disk::read_text;
use crate::transcript::Source;

macro_rules! bundle {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../", $name)))),*] };
}

/// The transcripts that `replay/cases.toml` names.
const BUNDLED: &[(&str, &[u8])] = bundle![
    "transcripts/grok/grok_auto_blocked_command.ndjson",
    "transcripts/grok/grok_auto_rejected.ndjson",
    "transcripts/grok/grok_cancel_while_asked.ndjson",
    "transcripts/grok/grok_plan.ndjson",
    "transcripts/grok/grok_subagent.ndjson",
    "transcripts/grok/grok_switch_mid_turn.ndjson"
];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayCase {
    pub(crate) about: Option<String>,
    /// From the folder of the file of cases.
    pub(crate) transcript: PathBuf,
    /// Each as `OUTCOME ACTION`, in order.
    pub(crate) decisions: Option<Vec<String>>,
    /// It was found in a folder, which may hold other files too.
    #[serde(skip)]
    pub(crate) is_found: bool,
    #[serde(skip)]
    is_bundled: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    case: Vec<ReplayCase>,
}

impl ReplayCase {
    pub(crate) fn name(&self) -> String {
        self.transcript
            .to_string_lossy()
            .trim_start_matches("../")
            .to_owned()
    }

    pub(crate) fn open(&self) -> Result<Source, String> {
        if self.is_bundled {
            Ok(Source::new(self.name(), bundled(&self.name())?))
        } else {
            Source::open(&self.transcript)
        }
    }
}

/// A transcript that is built into the program, by its path in the repository.
pub(crate) fn bundled(name: &str) -> Result<&'static [u8], String> {
    BUNDLED
        .iter()
        .find(|(path, _)| *path == name)
        .map(|(_, bytes)| *bytes)
        .ok_or(format!("{name} is not bundled"))
}

pub(crate) fn bundled_cases() -> Result<Vec<ReplayCase>, String> {
    let Cases { case } = toml::from_str(include_str!("../../replay/cases.toml"))
        .map_err(|error| error.to_string())?;
    Ok(case
        .into_iter()
        .map(|case| ReplayCase {
            is_bundled: true,
            ..case
        })
        .collect())
}

/// A transcript, a `.toml` file of cases, or a folder of recordings.
pub(crate) fn cases_at(path: &Path) -> Result<Vec<ReplayCase>, String> {
    if path.is_dir() {
        let pattern =
            Path::new(&glob::Pattern::escape(&path.to_string_lossy())).join("**/*.*json*");
        let found = glob::glob(&pattern.to_string_lossy())
            .map_err(|error| error.to_string())?
            .flatten();
        let cases: Vec<ReplayCase> = found
            .map(|transcript| ReplayCase {
                transcript,
                is_found: true,
                ..ReplayCase::default()
            })
            .collect();
        return if cases.is_empty() {
            Err(format!("{} holds no recordings", path.display()))
        } else {
            Ok(cases)
        };
    }
    if !path.exists() {
        return Err(format!("{} does not exist", path.display()));
    }
    if path.extension().is_none_or(|extension| extension != "toml") {
        return Ok(vec![ReplayCase {
            transcript: path.to_owned(),
            ..ReplayCase::default()
        }]);
    }
    let Cases { case } = toml::from_str(&read_text(path)?.unwrap_or_default())
        .map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(case
        .into_iter()
        .map(|case| ReplayCase {
            transcript: path.with_file_name(&case.transcript),
            ..case
        })
        .collect())
}
