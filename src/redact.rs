//! Removes secrets from what is written to disk or sent to a checker.

mod json;
mod shapes;

pub(crate) use json::json;
pub(crate) use shapes::{MARK, may_hold_secret, text};

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::text::one_line;
    use crate::wire::items;

    fn redacted(value: &Value) -> Value {
        serde_json::from_str(&json(&value.to_string())).unwrap()
    }

    #[test]
    fn each_shape_hides_its_secrets_and_keeps_their_lookalikes_however_they_are_escaped() {
        let table: Value = toml::from_str(include_str!("redact/shapes.toml")).unwrap();
        let secret = regex::Regex::new("(?s)«.*»").unwrap();
        for shape in items(&table["shape"]) {
            let (hides, keeps) = (items(&shape["hides"]), items(&shape["keeps"]));
            assert!(!hides.is_empty() && !keeps.is_empty(), "{}", shape["is"]);
            for example in hides.iter().chain(keeps).filter_map(Value::as_str) {
                let given = example.replace(['«', '»'], "");
                let expected = secret.replace(example, MARK);
                assert_eq!(text(&given), expected);
                assert_eq!(text(&one_line(&given)), one_line(&expected));
                assert_eq!(redacted(&json!([given])), json!([expected]));
                let twice = |text: &str| json!({"input": json!([text]).to_string()});
                assert_eq!(redacted(&twice(&given)), twice(&expected));
                assert!(given == expected || may_hold_secret(&given));
            }
        }
    }

    #[test]
    fn json_loses_what_its_keys_call_secret_and_keeps_its_spelling() {
        for (given, expected) in [
            (
                r#"{"n":1.10, "apiKey":"a","token":5}"#,
                r#"{"n":1.10, "apiKey":"REDACTED","token":5}"#,
            ),
            (
                r#"{"t\u006fken":"a","t\u006fken":"b"}"#,
                r#"{"t\u006fken":"REDACTED","t\u006fken":"REDACTED"}"#,
            ),
            (r#"["--token","a","b"]"#, r#"["--token","REDACTED","b"]"#),
            (
                r#"{"name":"GH_TOKEN","value":"a"}"#,
                r#"{"name":"GH_TOKEN","value":"REDACTED"}"#,
            ),
            (r#""redis:\/\/:pw@db""#, r#""redis://:REDACTED@db""#),
            (
                r#"{"mcpServers":[{"env":[{"name":"A","value":"a"}]}],"env":["a"]}"#,
                r#"{"mcpServers":[{"env":[{"name":"A","value":"REDACTED"}]}],"env":["a"]}"#,
            ),
        ] {
            assert_eq!(json(given), expected);
        }
        let deep = |inner: &str| format!("{}{inner}{}", "[".repeat(500), "]".repeat(500));
        assert!(!json(&deep(r#"{"token":"sesame"}"#)).contains("sesame"));
        assert_eq!(json(&deep("1")), deep("1"));
    }
}
