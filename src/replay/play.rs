//! Acts as a recorded agent. Where the client goes another way than every recording, it says so and stops.

use std::collections::HashMap;
use std::io::{BufRead, Write};

use serde_json::{Value, json};

use super::substance::{is_refusal, is_resumption};
use crate::text::code;
use crate::transcript::{Exchange, Item, Source};
use crate::wire::{self, Fault, Id, Side};

/// One frame of a recording, with its line.
struct Cue {
    from: Side,
    frame: Value,
    line: usize,
    /// Of an answer to a permission request, the options that it was given.
    options: Value,
    is_done: bool,
}

struct Script {
    name: String,
    cues: Vec<Cue>,
}

#[derive(Default)]
struct Stage {
    /// The client's id for each recorded request that is still open.
    ids: HashMap<String, Value>,
    /// The recorded workspace and the client's, as they are spelt inside JSON strings.
    folders: Option<(String, String)>,
}

/// Further recordings are other endings of the first: the one that fits the client's answers is followed.
pub(crate) fn play(
    sources: Vec<Source>,
    input: impl BufRead,
    mut output: impl Write,
) -> Result<(), String> {
    let mut scripts = sources
        .into_iter()
        .map(Script::load)
        .collect::<Result<Vec<_>, _>>()?;
    let mut stage = Stage::default();
    let mut say = |frame: &str| {
        writeln!(output, "{frame}")
            .and_then(|()| output.flush())
            .map_err(|error| error.to_string())
    };
    for line in input.split(b'\n').map_while(Result::ok) {
        let Ok(heard @ Value::Object(_)) = wire::read(&String::from_utf8_lossy(&line)) else {
            continue;
        };
        let found: Vec<_> = scripts.iter().map(|script| script.find(&heard)).collect();
        let Some(fitting) = found.iter().position(Result::is_ok) else {
            let why = found.into_iter().find_map(Result::err).unwrap_or_default();
            match (
                heard["method"].as_str(),
                Id::parse(&heard["id"].to_string()),
            ) {
                (Some("session/cancel"), _) => {
                    for (_, id) in stage.ids.drain() {
                        say(&json!({"jsonrpc": "2.0", "id": id, "result": {"stopReason": "cancelled"}})
                            .to_string())?;
                    }
                    scripts.iter_mut().for_each(|script| script.cues.clear());
                }
                (Some(_), None) => {}
                // The recorded agent has nothing to add to its turn.
                (Some(_), Some(id)) if is_resumption(&heard) => {
                    say(&wire::success(&id, &json!({"stopReason": "end_turn"})))?
                }
                (Some(method), Some(id)) if method != "initialize" => {
                    say(&wire::failure(Some(&id), Fault::NoSuchMethod, &why))?
                }
                (method, id) => {
                    let open = stage
                        .ids
                        .values()
                        .filter_map(|id| Id::parse(&id.to_string()))
                        .chain(id.filter(|_| method.is_some()));
                    open.into_iter()
                        .try_for_each(|id| say(&wire::failure(Some(&id), Fault::Refused, &why)))?;
                    return Err(why);
                }
            }
            continue;
        };
        stage.hear(
            &scripts[fitting].cues[*found[fitting].as_ref().unwrap_or(&0)].frame,
            &heard,
        );
        let mut found = found.into_iter();
        scripts.retain_mut(|script| {
            found
                .next()
                .and_then(Result::ok)
                .map(|at| script.cues[at].is_done = true)
                .is_some()
        });
        for (index, script) in scripts.iter_mut().enumerate() {
            for cue in script.due().into_iter().filter(|_| index == 0) {
                say(&stage.speak(cue))?;
            }
        }
    }
    Ok(())
}

impl Script {
    fn load(source: Source) -> Result<Self, String> {
        let (mut exchange, mut cues) = (Exchange::new(source)?, Vec::new());
        let mut offered = HashMap::new();
        while let Some(item) = exchange.next()? {
            let Item::Frame(from, frame) = item else {
                continue;
            };
            let mut options = Value::Null;
            if frame["method"] == "session/request_permission" {
                offered.insert(frame["id"].to_string(), frame["params"]["options"].clone());
            } else if from == Side::Editor && frame["method"].is_null() {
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

    /// The cue that `heard` is. Answers and notifications may come in another order than they did.
    fn find(&self, heard: &Value) -> Result<usize, String> {
        let waiting = || {
            self.cues
                .iter()
                .enumerate()
                .filter(|(_, cue)| cue.from == Side::Editor && !cue.is_done)
        };
        let is_request = |frame: &Value| frame["method"].is_string() && !frame["id"].is_null();
        let found = match heard["method"].as_str() {
            None => waiting()
                .find(|(_, cue)| cue.frame["method"].is_null() && cue.frame["id"] == heard["id"]),
            Some(_) if is_request(heard) => waiting().find(|(_, cue)| is_request(&cue.frame)),
            Some(_) => waiting()
                .find(|(_, cue)| !cue.frame["method"].is_null())
                .filter(|_| {
                    waiting()
                        .next()
                        .is_some_and(|(_, cue)| !cue.frame["method"].is_null())
                }),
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
        let essence = |frame: &Value| match frame["method"].as_str() {
            Some("initialize") => format!("`initialize` with `_meta` {}", frame["params"]["_meta"]),
            Some(_) if is_resumption(frame) => "a turn that is taken up again".to_owned(),
            Some(method) => code(method),
            None if options.is_array() && is_refusal(frame, options) => "a refusal".to_owned(),
            None if frame["error"].is_object() => "an error".to_owned(),
            None => format!(
                "the answer {}",
                [&frame["result"]["outcome"], &frame["result"]["decision"]]
                    .into_iter()
                    .find(|part| !part.is_null())
                    .unwrap_or(&json!("ok"))
            ),
        };
        let same_meta = frame["method"] == "initialize"
            && heard["method"] == "initialize"
            && frame["params"]["_meta"] == heard["params"]["_meta"];
        if same_meta || essence(frame) == essence(heard) {
            return Ok(at);
        }
        Err(format!(
            "{}:{line}: the recording has {} here, not {}",
            self.name,
            essence(frame),
            essence(heard)
        ))
    }

    /// Takes what the agent said before it next had to wait for the client.
    fn due(&mut self) -> Vec<Value> {
        let end = self
            .cues
            .iter()
            .position(|cue| cue.from == Side::Editor && !cue.is_done)
            .unwrap_or(self.cues.len());
        self.cues
            .drain(..end)
            .filter(|cue| cue.from == Side::Agent)
            .map(|cue| cue.frame)
            .collect()
    }
}

impl Stage {
    fn hear(&mut self, recorded: &Value, heard: &Value) {
        if heard["method"].is_string() && !heard["id"].is_null() {
            self.ids
                .insert(recorded["id"].to_string(), heard["id"].clone());
        }
        let cwd = |frame: &Value| {
            frame["params"]["cwd"]
                .as_str()
                .map(|cwd| json!(cwd).to_string().trim_matches('"').to_owned())
        };
        self.folders = self
            .folders
            .take()
            .or(cwd(recorded).filter(|cwd| cwd.len() > 1).zip(cwd(heard)));
    }

    fn speak(&mut self, mut frame: Value) -> String {
        if frame["method"].is_null()
            && let Some(id) = self.ids.remove(&frame["id"].to_string())
        {
            frame["id"] = id;
        }
        self.folders
            .iter()
            .fold(frame.to_string(), |text, (recorded, actual)| {
                text.replace(&format!("\"{recorded}"), &format!("\"{actual}"))
            })
    }
}
