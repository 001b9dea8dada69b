//! `mcp/message`: the agent's traffic with an MCP server that the editor itself serves.

use serde_json::Value;

use super::method::session_in;
use crate::message::{CallPatch, Channel, Request, SessionId, ToolKind};
use crate::policy::Action;
use crate::wire::{Frame, Refusal, items};

#[derive(Clone)]
pub(crate) struct McpServer {
    id: String,
    name: String,
}

/// Those in the params that open a session.
pub(crate) fn served_by_editor(params: &Value) -> Vec<McpServer> {
    let server = |entry: &Value| {
        Some(McpServer {
            id: entry["serverId"].as_str().or(entry["id"].as_str())?.into(),
            name: entry["name"].as_str()?.into(),
        })
    };
    items(&params["mcpServers"])
        .iter()
        .filter_map(server)
        .collect()
}

/// A message that has the server do or hand over something. The rest only sets up and lists.
pub(crate) struct McpCall {
    params: Value,
}

impl McpCall {
    pub(crate) fn read(frame: &Frame<'_>) -> Result<Option<Self>, Refusal> {
        if frame.payload.is_empty() {
            return Ok(None);
        }
        let params = frame.read()?;
        let acts = matches!(
            params["method"].as_str(),
            Some("tools/call" | "resources/read" | "prompts/get")
        );
        Ok(acts.then_some(Self { params }))
    }

    /// The protocol does not make it name one.
    pub(crate) fn session(&self) -> Option<SessionId> {
        Some(session_in(&self.params)).filter(|session| !session.0.is_empty())
    }

    pub(crate) fn is_for(&self, server: &McpServer) -> bool {
        self.params["serverId"] == server.id
    }

    /// If it names none of `servers`, the deny and ask rules on each of them count.
    pub(crate) fn request(&self, session: SessionId, servers: &[McpServer]) -> Request {
        let (named, candidates) = match servers.iter().find(|server| self.is_for(server)) {
            Some(server) => (server.name.as_str(), std::slice::from_ref(server)),
            None => ("", servers),
        };
        let mut action = self.action(named);
        if let Action::Mcp { aliases, .. } = &mut action {
            // Agents make a server's name fit into that of a tool.
            let is_unfit = |c: char| !c.is_ascii_alphanumeric() && c != '-';
            for McpServer { name, .. } in candidates {
                let spellings = [name.clone(), name.replace(is_unfit, "_")];
                aliases.extend(spellings.map(|name| self.action(&name).to_string()));
            }
        }
        let inner = &self.params["params"];
        Request {
            session,
            channel: Channel::EditorCall,
            patch: CallPatch {
                kind: Some(ToolKind::Other),
                input: inner.get("arguments").unwrap_or(inner).clone(),
                ..CallPatch::default()
            },
            action: Some(action),
            can_allow: true,
            ..Request::default()
        }
    }

    fn action(&self, server: &str) -> Action {
        let text = |key: &str| self.params["params"][key].as_str().unwrap_or_default();
        match self.params["method"].as_str() {
            Some("resources/read") => Action::mcp_resource(server, text("uri")),
            Some("prompts/get") => Action::mcp(format!("mcp__{server}__get_mcp_prompt")),
            _ => Action::mcp(format!("mcp__{server}__{}", text("name"))),
        }
    }
}
