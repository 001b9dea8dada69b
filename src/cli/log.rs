//! `log`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::out::{self, DIM};
use super::outcome::{DONE, Outcome};
use crate::core::Decision;
use crate::platform::Places;
use crate::store::{AuditLog, Record, Store};
use crate::text;

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(super) struct LogArgs {
    /// How many of the latest to show
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    limit: usize,

    /// Only this verdict
    #[arg(long, value_parser = ["allow", "ask", "deny", "checker"])]
    verdict: Option<String>,

    /// Only this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Only sessions whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// Only the last while, as in 30m or 2days
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,

    /// Keep showing decisions as they are made
    #[arg(short, long)]
    follow: bool,

    /// Print the log's own lines
    #[arg(long)]
    json: bool,
}

pub(super) fn log(args: &LogArgs) -> Outcome {
    let log = AuditLog::of(&Store {
        root: Places::find(None)?.state,
    });
    let mut latest = VecDeque::new();
    let mut keep = |line: String| {
        latest.push_back(line);
        latest.drain(..latest.len().saturating_sub(args.limit));
    };
    args.read(&log.previous, 0, &mut keep);
    let mut offset = args.read(&log.current, 0, &mut keep);
    if latest.is_empty() && !args.json && !args.follow {
        out::warn(&format!("no such decisions in {}", log.current.display()));
    }
    let mut is_read = latest.iter().all(out::line);
    while args.follow && is_read {
        std::thread::sleep(FOLLOW_PAUSE);
        let mut show = |line: String| is_read &= out::line(line);
        // It has shrunk, so it was rotated.
        if log.current.metadata().map_or(0, |file| file.len()) < offset {
            args.read(&log.previous, std::mem::take(&mut offset), &mut show);
        }
        offset = args.read(&log.current, offset, &mut show);
    }
    Ok(DONE)
}

impl LogArgs {
    /// Hands over each whole line from `offset` that passes the filters, and returns where it
    /// stopped.
    fn read(&self, path: &Path, mut offset: u64, take: &mut dyn FnMut(String)) -> u64 {
        let Ok(mut file) = File::open(path).map(BufReader::new) else {
            return offset;
        };
        let _ = file.seek(SeekFrom::Start(offset));
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            offset += line.len() as u64;
            match serde_json::from_slice::<Record<Decision>>(&line) {
                Ok(record) if !self.admits(&record) => {}
                Ok(_) if self.json => take(String::from_utf8_lossy(&line).trim_end().to_owned()),
                Ok(Record {
                    time,
                    agent,
                    decision,
                    ..
                }) => {
                    let head = text::one_line(&format!("{time} {agent} {:<12}", decision.mode))
                        .into_owned();
                    take(format!(
                        "{} {}",
                        out::styled(DIM, head),
                        out::decision(&decision)
                    ));
                }
                Err(_) if line == b"\n" => {}
                Err(error) => out::warn(&format!(
                    "{}: skipped a line that cannot be read: {error}",
                    path.display()
                )),
            }
            line.clear();
        }
        offset
    }

    fn admits(&self, record: &Record<Decision>) -> bool {
        let age = humantime::parse_rfc3339(&record.time)
            .ok()
            .and_then(|time| SystemTime::now().duration_since(time).ok());
        self.verdict
            .as_ref()
            .is_none_or(|verdict| *verdict == record.decision.verdict.to_string())
            && self
                .agent
                .as_ref()
                .is_none_or(|agent| agent.eq_ignore_ascii_case(&record.agent))
            && self
                .session
                .as_ref()
                .is_none_or(|start| record.decision.session.0.starts_with(start))
            && self
                .since
                .is_none_or(|since| age.is_none_or(|age| age <= since))
    }
}
