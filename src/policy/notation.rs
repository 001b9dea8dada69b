//! The notation `Tool(argument)`, which rules and actions share.

use crate::text;

pub(super) const TOOLS: [&str; 7] = [
    "Bash",
    "Read",
    "Edit",
    "WebFetch",
    "WebSearch",
    "Skill",
    "Agent",
];

/// Other names that agents' own settings use for the same tools.
const ALIASES: [(&str, &str); 3] = [("Write", "Edit"), ("Task", "Agent"), ("Shell", "Bash")];

/// Tools of their own, whose rules are about files once they name a path.
const FILE_TOOLS: [(&str, &str); 4] = [
    ("MultiEdit", "Edit"),
    ("NotebookEdit", "Edit"),
    ("Glob", "Read"),
    ("Grep", "Read"),
];

/// Splits `Tool(argument)`, giving the tool its usual spelling.
pub(super) fn split(text: &str) -> Result<(&str, Option<&str>), String> {
    let Some((tool, rest)) = text.trim().split_once('(') else {
        return Ok((tool(text.trim(), false)?, None));
    };
    let argument = rest.strip_suffix(')').ok_or("it must end with `)`")?;
    Ok((self::tool(tool.trim(), true)?, Some(argument.trim())))
}

pub(super) fn tool(written: &str, has_argument: bool) -> Result<&str, String> {
    let is_written = |(name, _): &(&str, &str)| name.eq_ignore_ascii_case(written);
    if let Some((_, usual)) = TOOLS.into_iter().zip(TOOLS).chain(ALIASES).find(is_written) {
        return Ok(usual);
    }
    match FILE_TOOLS.into_iter().find(is_written) {
        Some((_, usual)) if has_argument => return Ok(usual),
        Some((name, "Edit")) => return Ok(name),
        _ => {}
    }
    if written.starts_with("mcp__") && !written.contains(char::is_whitespace) {
        return Ok(written);
    }
    let hint = match near_miss(written) {
        Some(known) => format!("did you mean `{known}`?"),
        None if is_tools_name(written) => return Ok(written),
        None if !has_argument && !written.starts_with(char::is_uppercase) => {
            format!("did you mean {}?", text::code(&format!("Bash({written})")))
        }
        None => format!(
            "name one of {}, `mcp__SERVER__TOOL`, or a tool of the agent's",
            text::list(TOOLS)
        ),
    };
    Err(format!("unknown tool {}; {hint}", text::code(written)))
}

/// A plain word in lower case is more likely a program.
fn is_tools_name(written: &str) -> bool {
    written
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_*".contains(c))
        && written.contains(|c: char| c.is_ascii_uppercase() || "_*".contains(c))
}

fn near_miss(written: &str) -> Option<&'static str> {
    let written = text::clip(written, 40).to_lowercase();
    if written.contains('*') {
        return None;
    }
    if written.starts_with("mcp") {
        return Some("mcp__SERVER__TOOL");
    }
    let mut names = TOOLS.into_iter().chain(ALIASES.map(|(alias, _)| alias));
    names.find(|name| {
        let name = name.to_lowercase();
        let slips = if name.len() > 5 { 2 } else { 1 };
        strsim::damerau_levenshtein(&written, &name) <= slips
            || name.strip_prefix("web") == Some(&written)
    })
}
