//! One item of a list under `[permissions]`: a rule, or a table with a rule and its message.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

pub(super) struct ListedRule {
    pub(super) rule: String,
    pub(super) message: Option<String>,
}

/// By hand, since an untagged enum would hide which key of the table is wrong.
impl<'de> Deserialize<'de> for ListedRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTable)
    }
}

struct TextOrTable;

impl<'de> Visitor<'de> for TextOrTable {
    type Value = ListedRule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a rule in quotes, or { rule = "…", message = "…" }"#)
    }

    fn visit_str<E: de::Error>(self, rule: &str) -> Result<ListedRule, E> {
        Ok(ListedRule {
            rule: rule.to_owned(),
            message: None,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ListedRule, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct RuleTable {
            rule: String,
            message: Option<String>,
        }

        let RuleTable { rule, message } = RuleTable::deserialize(MapAccessDeserializer::new(map))?;
        Ok(ListedRule { rule, message })
    }
}
