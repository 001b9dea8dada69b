//! One end of a pair of pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use super::{PATIENCE, Screen, Value, json};

pub(crate) struct Peer {
    output: Option<Box<dyn Write + Send>>,
    input: Receiver<String>,
    /// Every short line that it has sent.
    pub(super) sent: Vec<String>,
    /// An editor has one, which sees every line.
    pub(super) screen: Option<Screen>,
}

impl Peer {
    /// It reads only as far as the test takes lines, so a test can stall it.
    pub(crate) fn new<R: Read>(
        output: impl Write + Send + 'static,
        open: impl FnOnce() -> R + Send + 'static,
    ) -> Self {
        let (sender, input) = mpsc::sync_channel(64);
        let read = move || {
            BufReader::new(open())
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(String::from_utf8(line).unwrap()))
        };
        std::thread::spawn(read);
        Self {
            output: Some(Box::new(output)),
            input,
            sent: Vec::new(),
            screen: None,
        }
    }

    pub(crate) fn with_screen(self) -> Self {
        Self {
            screen: Some(Screen::default()),
            ..self
        }
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.output.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn raw(&mut self, line: &str) {
        self.sent
            .extend((line.len() < 1 << 20).then(|| line.to_owned()));
        if let Some((screen, frame)) = self.screen.as_mut().zip(parse_short(line)) {
            screen.send(&frame);
        }
        self.bytes(format!("{line}\n").as_bytes());
    }

    pub(crate) fn send(&mut self, mut frame: Value) {
        frame["jsonrpc"] = json!("2.0");
        self.raw(&frame.to_string());
    }

    pub(crate) fn answer(&mut self, request: &Value, result: Value) {
        self.send(json!({"id": request["id"], "result": result}));
    }

    pub(crate) fn take_output(&mut self) -> Box<dyn Write + Send> {
        self.output.take().unwrap()
    }

    /// `None` at the end of input.
    #[track_caller]
    pub(crate) fn line(&mut self) -> Option<String> {
        let line = match self.input.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Timeout) => panic!("nothing came"),
            line => line.ok()?,
        };
        if let Some((screen, frame)) = self.screen.as_mut().zip(parse_short(&line)) {
            screen
                .receive(&frame)
                .unwrap_or_else(|why| panic!("{why}: {line}"));
        }
        Some(line)
    }

    /// Skips to the first frame that fits.
    #[track_caller]
    pub(crate) fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            let frame = serde_json::from_str(&self.line().expect("the input ended")).unwrap();
            if fits(&frame) {
                return frame;
            }
        }
    }

    pub(crate) fn rest(&mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.line())
            .map(|line| serde_json::from_str(&line).unwrap())
            .collect()
    }
}

fn parse_short(line: &str) -> Option<Value> {
    (line.len() < 1 << 20).then(|| serde_json::from_str(line).ok())?
}
