//! Passes on what Codex says, and picks out what the relay must know.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::ChildStdout;
use std::sync::mpsc::{self, Receiver, Sender};

use memchr::memmem;
use serde_json::Value;

/// How the ids of the relay's own requests start.
pub(super) const OWN_ID: &str = "acp-gate-relay-";

const APPROVAL: &str = "item/commandExecution/requestApproval";

/// A message that the relay has a use for. It gets it before the adapter does.
pub(super) enum Notable {
    /// To one of the relay's own requests.
    Answer(Value),
    /// The id of a request, and that of the thread in its answer.
    Thread(Value, String),
    /// The id and the params of a request to approve a command.
    Approval(Value, Value),
}

pub(super) struct Listener {
    news: Sender<Notable>,
    new_aliases: Receiver<(String, String)>,
    /// Each folder that stands in for a workspace, and that workspace, as JSON spells them.
    aliases: Vec<(String, String)>,
}

/// The other end.
pub(super) struct ListenersLine {
    pub(super) news: Receiver<Notable>,
    aliases: Sender<(String, String)>,
}

impl ListenersLine {
    /// From now on the adapter reads `real` wherever Codex says `stand_in`.
    pub(super) fn hide(&self, stand_in: &Path, real: &Path) {
        let inner = |path: &Path| crate::wire::escaped(&path.to_string_lossy());
        let _ = self.aliases.send((inner(stand_in), inner(real)));
    }
}

impl Listener {
    pub(super) fn new() -> (Self, ListenersLine) {
        let (news, heard) = mpsc::channel();
        let (aliases, new_aliases) = mpsc::channel();
        let listener = Self {
            news,
            new_aliases,
            aliases: Vec::new(),
        };
        (
            listener,
            ListenersLine {
                news: heard,
                aliases,
            },
        )
    }

    pub(super) fn pass_on(mut self, output: ChildStdout) -> io::Result<()> {
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line)? > 0 {
            self.hide_stand_ins(&mut line);
            self.overhear(&mut line);
            io::stdout().write_all(&line)?;
            line.clear();
        }
        io::stdout().flush()
    }

    fn hide_stand_ins(&mut self, line: &mut Vec<u8>) {
        self.aliases.extend(self.new_aliases.try_iter());
        for (stand_in, real) in &self.aliases {
            if memmem::find(line, stand_in.as_bytes()).is_some() {
                *line = String::from_utf8_lossy(line).replace(stand_in, real).into();
            }
        }
    }

    /// May change the line, or empty it.
    fn overhear(&self, line: &mut Vec<u8>) {
        let has = |words: &str| memmem::find(line, words.as_bytes()).is_some();
        if ![OWN_ID, APPROVAL, "\"thread\""].into_iter().any(has) {
            return;
        }
        let mut message: Value = serde_json::from_slice(line).unwrap_or_default();
        let id = message["id"].clone();
        let is_own = id.as_str().is_some_and(|id| id.starts_with(OWN_ID));
        let news = if message["method"] == APPROVAL {
            mark_escalation(&mut message["params"]);
            *line = format!("{message}\n").into();
            Notable::Approval(id, message["params"].take())
        } else if is_own && message["method"].is_null() {
            line.clear();
            Notable::Answer(message)
        } else if let Some(thread) = message["result"]["thread"]["id"].as_str() {
            Notable::Thread(id, thread.to_owned())
        } else {
            return;
        };
        let _ = self.news.send(news);
    }
}

/// The model gives a reason when it wants to leave the sandbox. The adapter drops that but passes
/// on the possible answers, so one that the gate never gives serves as the mark.
fn mark_escalation(params: &mut Value) {
    const MARK: &str = "acceptForSession";
    // A rule that prompts gives a reason too.
    let is_rules = |reason: &str| reason.starts_with('`') && reason.contains("` requires approval");
    let is_escalation = params["reason"]
        .as_str()
        .is_some_and(|reason| !is_rules(reason));
    if let Some(Value::Array(decisions)) = params.get_mut("availableDecisions") {
        decisions.retain(|decision| decision != MARK);
        if is_escalation {
            decisions.insert(decisions.len().min(1), MARK.into());
        }
    }
}
