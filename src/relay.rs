//! Stands between an agent's adapter and the program behind it, and lets the flavor rewrite what
//! goes there.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use serde_json::Value;

use crate::flavor::{self, Explanation, RELAY_VARIABLE, Relay, RelayRules};
use crate::wire::{self, Members};

/// How the ids of the relay's own requests start.
const OWN_ID: &str = "acp-gate-relay-";

/// How long the program may take to answer one of those, or to end its output once it has exited.
const PATIENCE: Duration = Duration::from_secs(2);

/// Returns the program's exit status.
pub(crate) fn run(description: &str) -> Result<u8, String> {
    let Relay {
        flavor,
        argv,
        unset,
        explanations,
        trusted,
    } = serde_json::from_str(description).map_err(|error| format!("{RELAY_VARIABLE}: {error}"))?;
    let rules = flavor::named(&flavor)
        .ok()
        .and_then(|flavor| flavor.relay())
        .ok_or(format!("{flavor} has no relay"))?;
    let (program, arguments) = argv
        .split_first()
        .ok_or(format!("{RELAY_VARIABLE} names no program"))?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .args(std::env::args_os().skip(1))
        .env_remove(RELAY_VARIABLE)
        .env_remove(unset);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot start {program}: {error}"))?;
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or("the program's pipes did not open")?;
    let (answer, answers) = mpsc::channel();
    let (end, ended) = mpsc::channel();
    let explanations = explanations
        .and_then(|path| File::open(path).ok())
        .map(BufReader::new);
    let mut program = Backend {
        input,
        answers,
        serial: 0,
    };
    std::thread::spawn(move || program.feed(rules, trusted, explanations));
    std::thread::spawn(move || end.send(pass_output(output, &answer)));
    let status = child.wait().map_err(|error| error.to_string())?;
    let _ = ended.recv_timeout(PATIENCE);
    Ok(status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1))
}

struct Backend {
    input: ChildStdin,
    /// The id of each of the relay's own requests that it has answered.
    answers: Receiver<String>,
    serial: u64,
}

impl Backend {
    fn feed(
        &mut self,
        rules: RelayRules,
        trusted: bool,
        mut explanations: Option<BufReader<File>>,
    ) -> io::Result<()> {
        // An adapter may start its program again, which must not repeat what the last one was told.
        for file in explanations.iter_mut() {
            unread(file);
        }
        for line in io::stdin().lock().lines() {
            let line = line?;
            // What cannot be read cannot be made to ask.
            let Ok(mut message) = wire::read(&line) else {
                continue;
            };
            // The gate writes its reason before it answers, and the model must have it before this
            // answer lets it go on.
            if message["method"].is_null() {
                for explanation in explanations.iter_mut().flat_map(unread) {
                    self.request((rules.explain)(&explanation))?;
                }
            }
            if let Some(first) = (rules.rewrite)(&mut message, trusted) {
                self.request(first)?;
            }
            self.input
                .write_all(format!("{}\n", wire::patch(&line, &message)).as_bytes())?;
        }
        Ok(())
    }

    fn request(&mut self, mut request: Value) -> io::Result<()> {
        self.serial += 1;
        let id = format!("{OWN_ID}{}", self.serial);
        request["id"] = id.as_str().into();
        self.input.write_all(format!("{request}\n").as_bytes())?;
        while self
            .answers
            .recv_timeout(PATIENCE)
            .is_ok_and(|answered| answered != id)
        {}
        Ok(())
    }
}

fn unread(file: &mut BufReader<File>) -> Vec<Explanation> {
    file.lines()
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_str(&line).ok())
        .collect()
}

/// Passes on all but the answers to the relay's own requests.
fn pass_output(output: ChildStdout, answers: &Sender<String>) -> io::Result<()> {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.read_until(b'\n', &mut line)? > 0 {
        match own_answer(&line) {
            Some(id) => _ = answers.send(id),
            None => io::stdout().write_all(&line)?,
        }
        line.clear();
    }
    io::stdout().flush()
}

fn own_answer(line: &[u8]) -> Option<String> {
    memchr::memmem::find(line, OWN_ID.as_bytes())?;
    let members =
        Members::parse(str::from_utf8(line).ok()?).filter(|members| !members.mentions("method"))?;
    serde_json::from_str::<String>(members.only("id")?)
        .ok()
        .filter(|id| id.starts_with(OWN_ID))
}
