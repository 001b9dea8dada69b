//! Acts as a recorded agent. Where the editor goes another way than every recording, it says so
//! and stops.

use std::collections::HashMap;
use std::io::{BufRead, Write};

use serde_json::Value;

use crate::acp::{Method, prompt, recorded};
use crate::core::PromptKind;
use crate::transcript::{Exchange, Item, Source};
use crate::wire::{self, Fault, Id, Side};

/// One frame of a recording.
struct Cue {
    from: Side,
    frame: Value,
    line: usize,
    /// Of an answer to a permission request, the options that it was given.
    options: Value,
    is_done: bool,
}

struct Recording {
    name: String,
    cues: Vec<Cue>,
}

struct Actor<W> {
    /// Those that the editor has kept to so far. The first is followed.
    recordings: Vec<Recording>,
    /// The editor's id for each recorded request that is still open.
    ids: HashMap<String, Id>,
    /// The recorded workspace and the editor's, as they are spelt inside JSON strings.
    folders: Option<(String, String)>,
    output: W,
}

/// Further recordings are other endings of the first.
pub(crate) fn play(
    sources: Vec<Source>,
    input: impl BufRead,
    output: impl Write,
) -> Result<(), String> {
    let recordings = sources
        .into_iter()
        .map(Recording::load)
        .collect::<Result<_, _>>()?;
    let mut actor = Actor {
        recordings,
        ids: HashMap::new(),
        folders: None,
        output,
    };
    for line in input.split(b'\n').map_while(Result::ok) {
        if let Ok(heard @ Value::Object(_)) = wire::read(&String::from_utf8_lossy(&line)) {
            actor.hear(&heard)?;
        }
    }
    Ok(())
}

impl<W: Write> Actor<W> {
    fn hear(&mut self, heard: &Value) -> Result<(), String> {
        let found: Vec<_> = self
            .recordings
            .iter()
            .map(|recording| recording.find(heard))
            .collect();
        if found.iter().all(Result::is_err) {
            let why = found.into_iter().find_map(Result::err).unwrap_or_default();
            return self.on_departure(heard, why);
        }
        let mut due = None;
        for (mut recording, found) in std::mem::take(&mut self.recordings).into_iter().zip(found) {
            let Ok(at) = found else { continue };
            recording.cues[at].is_done = true;
            if due.is_none() {
                self.match_up(&recording.cues[at].frame, heard);
            }
            due.get_or_insert(recording.take_due());
            self.recordings.push(recording);
        }
        for frame in due.unwrap_or_default() {
            self.speak(frame)?;
        }
        Ok(())
    }

    /// No recording has `heard` at this point.
    fn on_departure(&mut self, heard: &Value, why: String) -> Result<(), String> {
        match (Method::of(heard), Id::parse(&heard["id"].to_string())) {
            (Some(Method::Cancel), _) => {
                for recording in &mut self.recordings {
                    recording.cues.clear();
                }
                for id in std::mem::take(&mut self.ids).into_values() {
                    self.write(&wire::success(&id, &prompt::cancelled()))?;
                }
                Ok(())
            }
            (Some(_), None) => Ok(()),
            // The recorded agent has nothing to add to its turn.
            (Some(_), Some(id)) if recorded::is_resumption(heard) => {
                self.write(&wire::success(&id, &prompt::answered(PromptKind::Turn)))
            }
            (Some(Method::Initialize), id) => self.give_up(id, why),
            (Some(_), Some(id)) => self.write(&wire::failure(Some(&id), Fault::NoSuchMethod, &why)),
            (None, _) => self.give_up(None, why),
        }
    }

    fn give_up(&mut self, request: Option<Id>, why: String) -> Result<(), String> {
        for id in std::mem::take(&mut self.ids).into_values().chain(request) {
            self.write(&wire::failure(Some(&id), Fault::Refused, &why))?;
        }
        Err(why)
    }

    fn match_up(&mut self, cue: &Value, heard: &Value) {
        if is_request(heard)
            && let Some(id) = Id::parse(&heard["id"].to_string())
        {
            self.ids.insert(cue["id"].to_string(), id);
        }

        if self.folders.is_none()
            && let (Some(then), Some(now)) = (recorded::cwd(cue), recorded::cwd(heard))
            && then.len() > 1
        {
            self.folders = Some((wire::escaped(then), wire::escaped(now)));
        }
    }

    fn speak(&mut self, mut frame: Value) -> Result<(), String> {
        if Method::of(&frame).is_none()
            && let Some(id) = self.ids.remove(&frame["id"].to_string())
        {
            frame["id"] = id.to_value();
        }
        let mut text = frame.to_string();
        if let Some((then, now)) = &self.folders {
            text = text.replace(&format!("\"{then}"), &format!("\"{now}"));
        }
        self.write(&text)
    }

    fn write(&mut self, frame: &str) -> Result<(), String> {
        writeln!(self.output, "{frame}")
            .and_then(|()| self.output.flush())
            .map_err(|error| error.to_string())
    }
}

impl Recording {
    fn load(source: Source) -> Result<Self, String> {
        let mut exchange = Exchange::new(source)?;
        let mut cues = Vec::new();
        let mut offered = HashMap::new();
        while let Some(item) = exchange.next()? {
            let Item::Frame(from, frame) = item else {
                continue;
            };
            let mut options = Value::Null;
            if let Some(options) = recorded::offered_options(&frame) {
                offered.insert(frame["id"].to_string(), options);
            } else if from == Side::Editor && Method::of(&frame).is_none() {
                options = offered.remove(&frame["id"].to_string()).unwrap_or_default();
            }
            cues.push(Cue {
                from,
                frame,
                line: exchange.source.line,
                options,
                is_done: false,
            });
        }
        Ok(Self {
            name: exchange.source.name,
            cues,
        })
    }

    /// The index of the cue that `heard` is. Answers may come in another order than they did.
    fn find(&self, heard: &Value) -> Result<usize, String> {
        let is_answer = |frame: &Value| Method::of(frame).is_none();
        let mut awaited = self
            .cues
            .iter()
            .enumerate()
            .filter(|(_, cue)| cue.is_awaited());
        let found = if is_answer(heard) {
            awaited.find(|(_, cue)| is_answer(&cue.frame) && cue.frame["id"] == heard["id"])
        } else if is_request(heard) {
            awaited.find(|(_, cue)| is_request(&cue.frame))
        } else {
            awaited.next().filter(|(_, cue)| !is_answer(&cue.frame))
        };
        let Some((
            at,
            Cue {
                frame,
                line,
                options,
                ..
            },
        )) = found
        else {
            return Err(format!("{} has come to its end", self.name));
        };
        let expected = recorded::essence(frame, options);
        let actual = recorded::essence(heard, options);
        // As text, two `_meta`s differ in the order of their keys too.
        let meta = recorded::initialize_meta(frame);
        if expected == actual || (meta.is_some() && meta == recorded::initialize_meta(heard)) {
            return Ok(at);
        }
        Err(format!(
            "{}:{line}: the recording has {expected} here, not {actual}",
            self.name
        ))
    }

    /// Takes what the agent said before it next had to wait for the editor.
    fn take_due(&mut self) -> Vec<Value> {
        let end = self
            .cues
            .iter()
            .position(Cue::is_awaited)
            .unwrap_or(self.cues.len());
        self.cues
            .drain(..end)
            .filter(|cue| cue.from == Side::Agent)
            .map(|cue| cue.frame)
            .collect()
    }
}

impl Cue {
    fn is_awaited(&self) -> bool {
        self.from == Side::Editor && !self.is_done
    }
}

fn is_request(frame: &Value) -> bool {
    Method::of(frame).is_some() && !frame["id"].is_null()
}
