//! A model's server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use super::{PATIENCE, Value, json};

pub(crate) struct Model {
    pub(crate) url: String,
    requests: Receiver<Reply>,
}

/// A request that waits for its answer.
pub(crate) struct Reply {
    pub(crate) head: String,
    pub(crate) body: Value,
    stream: TcpStream,
}

pub(crate) fn verdict(verdict: &str) -> String {
    json!({"verdict": verdict, "reason": "Because *so*."}).to_string()
}

impl Model {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (sender, requests)) = (
            format!("http://{}/v1", listener.local_addr().unwrap()),
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            listener
                .incoming()
                .map_while(Result::ok)
                .filter_map(Reply::read)
                .try_for_each(|request| sender.send(request))
        });
        Self { url, requests }
    }

    /// Flags that make it the checker, in `mode`.
    pub(crate) fn flags<'a>(&'a self, mode: &'a str) -> Vec<&'a str> {
        vec![
            "--permission-mode",
            mode,
            "--checker",
            "openai:judge",
            "--checker-url",
            &self.url,
        ]
    }

    #[track_caller]
    pub(crate) fn next(&self) -> Reply {
        self.requests
            .recv_timeout(PATIENCE)
            .expect("the checker was not asked")
    }
}

impl Reply {
    /// The object that the checker is to review.
    pub(crate) fn evidence(&self) -> Value {
        serde_json::from_str(
            self.body["messages"][1]["content"]
                .as_str()
                .unwrap()
                .lines()
                .last()
                .unwrap(),
        )
        .unwrap()
    }

    fn read(stream: TcpStream) -> Option<Self> {
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        let (mut reader, mut head) = (BufReader::new(&stream), String::new());
        while reader.read_line(&mut head).ok()? > 2 {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "))?
            .parse()
            .ok()?;
        let body = serde_json::from_reader(reader.take(length)).ok()?;
        Some(Self { head, body, stream })
    }

    /// `status` may go on with header lines.
    pub(crate) fn raw(mut self, status: &str, body: &str) {
        let _ = write!(
            self.stream,
            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
    }

    pub(crate) fn say(self, text: &str) {
        self.raw(
            "200 OK",
            &json!({"choices": [{"finish_reason": "stop", "message": {"content": text}}]})
                .to_string(),
        );
    }

    /// Waits until the gate has hung up.
    pub(crate) fn await_hang_up(mut self) -> bool {
        matches!(self.stream.read(&mut [0]), Ok(0))
    }
}
