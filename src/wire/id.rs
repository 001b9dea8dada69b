//! Request ids, compared by value and echoed as they were spelt.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Ids that start so are the gate's alone; it renames a peer's that does.
const OWN_PREFIX: &str = "\"acp-gate-";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Id {
    spelling: String,
    /// One spelling for each value: peers echo `1.0` as `1`, and `"\u0061"` as `"a"`.
    canonical: String,
}

impl Id {
    /// Reads a JSON string or number.
    pub(crate) fn parse(json: &str) -> Option<Self> {
        let canonical = match serde_json::from_str(json).ok()? {
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            value @ (Value::Number(_) | Value::String(_)) => value.to_string(),
            _ => return None,
        };
        Some(Self {
            spelling: json.to_owned(),
            canonical,
        })
    }

    pub(crate) fn own(serial: u64) -> Self {
        let spelling = format!("{OWN_PREFIX}{serial}\"");
        Self {
            canonical: spelling.clone(),
            spelling,
        }
    }

    pub(crate) fn looks_own(&self) -> bool {
        self.canonical.starts_with(OWN_PREFIX)
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::from_str(&self.spelling).unwrap_or_default()
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.canonical == other.canonical
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.canonical.hash(state);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.spelling
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(json: String) -> Result<Self, Self::Error> {
        Self::parse(&json).ok_or("an id is a string or a number")
    }
}
