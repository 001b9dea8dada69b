//! Reads a recorded exchange as an onlooker, with the readers that the gate uses live.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::mcp::{self, McpCall, McpServer};
use super::update::{Update, UpdateKind};
use super::{Method, editor_call, handshake, opening, permission};
use crate::core::{OpenKind, OpenRequest};
use crate::flavor::{Flavor, HookedCall};
use crate::message::{CallUpdate, Request, SessionId};
use crate::wire::{Body, Frame, Id, Side};

pub(crate) struct Onlooker {
    flavor: Arc<Flavor>,
    /// The requests to open a session that the agent has yet to answer.
    opening: HashMap<Id, OpenRequest>,
    /// Those that the editor serves to the latest session.
    servers: Vec<McpServer>,
    latest: SessionId,
}

/// What a frame means for the actions in a recording.
pub(crate) enum Overheard {
    /// The agent has said that it is this built-in one.
    Identity(Arc<Flavor>),
    Opened(SessionId, OpenRequest),
    Subagent {
        parent: SessionId,
        id: SessionId,
        cwd: Option<String>,
    },
    Update(Box<CallUpdate>),
    Request(Box<Request>),
    /// The agent has got the answer to a request of its own.
    Answer,
}

impl Onlooker {
    pub(crate) fn new(flavor: Arc<Flavor>) -> Self {
        Self {
            flavor,
            opening: HashMap::new(),
            servers: Vec::new(),
            latest: SessionId::default(),
        }
    }

    pub(crate) fn hear(&mut self, from: Side, mut frame: Value) -> Option<Overheard> {
        // Some recorders leave the version out.
        frame
            .as_object_mut()?
            .insert("jsonrpc".into(), "2.0".into());
        let text = frame.to_string();
        let frame = Frame::parse(&text)?.ok()?;
        match (from, &frame.body) {
            (Side::Editor, Body::Call(name)) => {
                if let Method::Open(kind) = Method::named(name) {
                    let params = frame.read().ok()?;
                    self.servers = mcp::served_by_editor(&params);
                    self.opening
                        .insert(frame.id.clone()?, opening::read(kind, &params));
                }
                None
            }
            (Side::Editor, _) => Some(Overheard::Answer),
            (Side::Agent, Body::Call(name)) => self.on_agents_call(name, &frame),
            (Side::Agent, _) => self.on_agents_answer(&frame).inspect(|overheard| {
                if let Overheard::Opened(session, _) = overheard {
                    self.latest = session.clone();
                }
            }),
        }
    }

    /// A subagent, if that is who calls, and then the request.
    pub(crate) fn hear_hook(&self, says: &Value) -> Vec<Overheard> {
        let hook = self.flavor.manifest.hook.as_ref();
        let Some(HookedCall::Undecided { request, parent }) = hook.map(|hook| hook.read(says))
        else {
            return Vec::new();
        };
        let subagent = parent.map(|parent| Overheard::Subagent {
            parent,
            id: request.session.clone(),
            cwd: None,
        });
        subagent
            .into_iter()
            .chain([Overheard::Request(request)])
            .collect()
    }

    fn on_agents_answer(&mut self, frame: &Frame<'_>) -> Option<Overheard> {
        let request = self.opening.remove(frame.id.as_ref()?);
        if frame.body == Body::Error {
            return None;
        }
        let result = frame.read().ok()?;
        match request {
            Some(request) if request.kind == OpenKind::Fork => {
                Some(Overheard::Opened(opening::named(&result)?, request))
            }
            Some(request) => Some(Overheard::Opened(
                request.source.clone().or(opening::named(&result))?,
                request,
            )),
            None if self.flavor.is_generic() => {
                self.flavor = handshake::identify(&result)?.clone();
                Some(Overheard::Identity(self.flavor.clone()))
            }
            None => None,
        }
    }

    fn on_agents_call(&self, name: &str, frame: &Frame<'_>) -> Option<Overheard> {
        let manifest = &self.flavor.manifest;
        let request = match (Method::named(name), self.flavor.extension()) {
            (Method::Update, _) => return self.on_update(&Update::in_frame(frame).ok()?),
            (Method::RequestPermission, _) => permission::read(frame, manifest).ok()?.0,
            (method, _) if method.is_editor_call() => {
                editor_call::read(method, frame, manifest, None).ok()?.0
            }
            (Method::McpMessage, _) => {
                let call = McpCall::read(frame).ok()??;
                call.request(call.session().unwrap_or(self.latest.clone()), &self.servers)
            }
            (_, Some(extension)) if extension.is_request(name) => {
                extension.request(name, &frame.read().ok()?)
            }
            (_, extension) => {
                let (parent, id) = extension?.subagent(name, frame.payload)?;
                return Some(Overheard::Subagent {
                    parent,
                    id,
                    cwd: None,
                });
            }
        };
        Some(Overheard::Request(Box::new(request)))
    }

    fn on_update(&self, update: &Update<'_>) -> Option<Overheard> {
        let session = update.session();
        let is_loading = |request: &OpenRequest| {
            request.kind == OpenKind::Load && request.source.as_ref() == Some(&session)
        };
        match update.kind {
            // What the agent replays of its history is no new action.
            UpdateKind::Call { .. } if !self.opening.values().any(is_loading) => Some(
                Overheard::Update(Box::new(update.call(&self.flavor.manifest).ok()?)),
            ),
            UpdateKind::Subagent => {
                let (id, cwd) = update.subagent().ok()?;
                Some(Overheard::Subagent {
                    parent: session,
                    id,
                    cwd,
                })
            }
            _ => None,
        }
    }
}
