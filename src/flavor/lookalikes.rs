//! The MCP tools that an unknown agent may mean by a name. Each spells them in its own way, so
//! these serve deny and ask rules, and never an allow rule.

use indexmap::IndexSet;

use crate::message::ToolCall;

const SEPARATORS: [char; 6] = ['_', '-', '.', '/', ':', ' '];

/// Longer text is prose.
const MAX_NAME_BYTES: usize = 200;

/// Each as `mcp__server__tool`.
pub(super) fn of(call: &ToolCall) -> Vec<String> {
    let tool = call.tool.as_ref().map(|tool| &tool.text);
    let spelt = [&call.name, &call.first_title, &call.title]
        .into_iter()
        .chain(tool);
    let mut found = IndexSet::new();
    for text in spelt.filter(|text| text.contains(SEPARATORS)) {
        found.extend(with_server_behind(text));
        // A title may go on with the arguments.
        let heads = [": ", " · ", "(", " {"].map(|end| text.split(end).next().unwrap_or(text));
        let ahead_of_arguments = text.split(['·', '(', '{']).next().unwrap_or(text);
        for name in heads.into_iter().chain([ahead_of_arguments]) {
            found.extend(splits(name));
            found.extend(without_mcp_ahead(name).into_iter().flat_map(splits));
        }
    }
    found.into_iter().collect()
}

/// `tool (server MCP Server)`, or `tool (server)`.
fn with_server_behind(text: &str) -> Option<String> {
    let (tool, rest) = text.split_once(" (")?;
    let server = rest.split_once(')')?.0.trim_end_matches(" MCP Server");
    Some(format!("mcp__{server}__{tool}"))
}

fn without_mcp_ahead(name: &str) -> Option<&str> {
    let (first, rest) = name.split_once(SEPARATORS)?;
    ["mcp", "tool"]
        .contains(&first.to_lowercase().as_str())
        .then_some(rest)
}

/// Either name may hold a separator, so every way to split them is kept.
fn splits(name: &str) -> Vec<String> {
    let name = name.trim_matches(SEPARATORS);
    if name.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let split = |(at, _)| {
        let (server, tool) = name.split_at(at);
        let [server, tool] = [server, tool].map(|it| it.trim_matches(SEPARATORS).replace(' ', "_"));
        format!("mcp__{server}__{tool}")
    };
    name.match_indices(SEPARATORS).map(split).collect()
}
