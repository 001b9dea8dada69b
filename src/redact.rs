//! Removes secrets from what is written to disk or sent to a checker.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A plain word, so that a redacted command still parses as it did.
pub(crate) const MARK: &str = "REDACTED";

const SECRET_NAME: &str = r"(?:token|secret|password|passwd|passphrase|api[-_]?key|access[-_]?key|private[-_]?key|secret[-_]?key|credentials?)";

/// What a secret may consist of. No shell syntax, or redaction could hide a command from the
/// checker.
const SECRET_VALUE: &str = r"[\w.~+/=:%!^,#*?-]";

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)(?:{SECRET_NAME}|authorization|cookie|[-_]key)$"
    ))
});

/// Each group is context, and stays.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        format!(r#"((?i:{SECRET_NAME})(?:=|\\?["']\s?:\s?|:\s)\\?["']?){SECRET_VALUE}{{4,}}"#),
        format!(r#"((?i:--[a-z-]*{SECRET_NAME}) ["']?)\w{SECRET_VALUE}{{3,}}"#),
        format!(r"((?i:authorization: (?:bearer|basic|token)) ){SECRET_VALUE}{{6,}}"),
        format!(r"(\s(?:-u|--user) [\w.@-]+:)[a-zA-Z]{SECRET_VALUE}{{3,}}"),
        r"(://[\w.%-]+:)[\w.~+=%!^,-]+(@)".to_owned(),
        r"\b(?:(?:sk|xai|glpat|xox[a-z])-|(?:gh[pousr]|github_pat|npm|hf|[sr]k_live)_|AIza)[\w-]{16,}"
            .to_owned(),
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*".to_owned(),
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:\s*[A-Za-z0-9+/=]{16,})+".to_owned(),
    ];
    pattern(&shapes.join("|"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is a constant")
}

pub(crate) fn text(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, "${1}${2}${3}${4}${5}${7}REDACTED${6}")
}

/// Also true of much that is too short, or too oddly named, to be redacted.
pub(crate) fn may_hold_secret(command: &str) -> bool {
    static LIKELY: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"(?i:{SECRET_NAME}|_key|\bkey|auth|pass|pwd|cookie|bearer)");
        pattern(&format!(
            r"{name}\w{{0,8}}(?:=|: )[!-)+-~]|--(?:pass|pwd|key|auth) \w|\blogin \w|(?:mysql|mariadb|sshpass|login)\b[ -~]* -p|\b[A-Z_]+=[a-zA-Z]+[0-9]\w{{4,}}"
        ))
    });
    SECRET.is_match(command) || LIKELY.is_match(command)
}

/// Returns whether there was anything to remove.
pub(crate) fn json(value: &mut Value) -> bool {
    walk(value, false)
}

fn walk(value: &mut Value, in_mcp_server: bool) -> bool {
    let mut found = false;
    match value {
        Value::String(string) => {
            if let Cow::Owned(redacted) = text(string) {
                (*string, found) = (redacted, true);
            }
        }
        Value::Array(items) => {
            let mut after_secret_flag = false;
            for item in items {
                let is_secret_flag = item
                    .as_str()
                    .is_some_and(|flag| flag.starts_with("--") && KEY.is_match(flag));
                found |= if after_secret_flag {
                    blank(item)
                } else {
                    walk(item, in_mcp_server)
                };
                after_secret_flag = is_secret_flag;
            }
        }
        Value::Object(members) => {
            let names_secret = members
                .get("name")
                .and_then(Value::as_str)
                .is_some_and(|name| KEY.is_match(name));
            for (key, member) in members {
                let is_secret = match key.as_str() {
                    "headers" => true,
                    "env" => in_mcp_server,
                    "value" => names_secret,
                    _ => member.is_string() && KEY.is_match(key),
                };
                found |= if is_secret {
                    blank(member)
                } else {
                    walk(member, in_mcp_server || key == "mcpServers")
                };
            }
        }
        _ => {}
    }
    found
}

/// Blanks every string but the names in `{name, value}` pairs.
fn blank(value: &mut Value) -> bool {
    match value {
        Value::String(string) => MARK.clone_into(string),
        Value::Array(items) => {
            for item in items {
                blank(item);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                if key != "name" {
                    blank(member);
                }
            }
        }
        _ => {}
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_command_around_them_stays() {
        for (given, expected) in [
            ("API_KEY=abcd1234 make", "API_KEY=REDACTED make"),
            (
                "curl -H 'Authorization: Bearer abc.def' x",
                "curl -H 'Authorization: Bearer REDACTED' x",
            ),
            ("gh --token abcd1234;rm x", "gh --token REDACTED;rm x"),
            (
                "psql postgres://me:hunter2@db/x",
                "psql postgres://me:REDACTED@db/x",
            ),
            ("echo sk-0123456789abcdefgh", "echo REDACTED"),
            ("TOKEN=$(rm -rf x)", "TOKEN=$(rm -rf x)"),
            ("curl -u me:hunter22 x", "curl -u me:REDACTED x"),
            ("rm -rf bearer ~/Documents", "rm -rf bearer ~/Documents"),
            ("grep token src", "grep token src"),
        ] {
            assert_eq!(text(given), expected);
        }
    }
}
