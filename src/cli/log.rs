//! `log`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use indexmap::IndexSet;

use super::out::{self, DIM};
use super::outcome::{DONE, Outcome, current_folder};
use super::summary::Summary;
use crate::config::{Config, Options, Oversight, Use};
use crate::core::Decision;
use crate::platform::Places;
use crate::store::{AuditLog, Record};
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

    /// Show what has asked most, and the rules that would save it
    #[arg(long, conflicts_with_all = ["follow", "verdict"])]
    summary: bool,

    /// Print the log's own lines, or the summary's, as JSON
    #[arg(long)]
    json: bool,

    /// A config file to read in place of the user's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// A line of the log, as it was read and as it is spelt.
type Take<'t> = &'t mut dyn FnMut(Record<Decision>, &str);

pub(super) fn log(args: &LogArgs) -> Outcome {
    let places = Places::find(args.config.as_deref())?;
    let usual = AuditLog::in_state(&places.state);
    // A broken config is one of the reasons to look at the log.
    let oversight =
        Oversight::load(&places, args.config.is_some()).inspect_err(|why| out::warn(why));
    let log = oversight.map_or(usual.clone(), |oversight| oversight.log);
    // What was logged before the place was set still counts.
    let files = IndexSet::from([&usual.previous, &usual.current, &log.previous, &log.current]);
    let read_all = |take: Take<'_>| files.iter().fold(0, |_, file| args.read(file, 0, take));

    if args.summary {
        let options = Options {
            config: args.config.clone(),
            ..Options::default()
        };
        let config = Config::resolve(&options, &[], Use::Chat)?;
        let mut summary = Summary::default();
        read_all(&mut |record, _| summary.add(record.decision));
        summary.print(&config, current_folder()?, args.limit, args.json);
        return Ok(DONE);
    }
    let mut latest = VecDeque::new();
    let offset = read_all(&mut |record, line| {
        latest.push_back(args.shown(&record, line));
        latest.drain(..latest.len().saturating_sub(args.limit));
    });
    if latest.is_empty() && !args.json && !args.follow {
        out::warn(&format!("no such decisions in {}", log.current.display()));
    }
    if latest.iter().all(out::line) && args.follow {
        args.follow(&log, offset);
    }
    Ok(DONE)
}

impl LogArgs {
    /// Until nobody reads any more.
    fn follow(&self, log: &AuditLog, mut offset: u64) {
        let mut is_read = true;
        while is_read {
            std::thread::sleep(FOLLOW_PAUSE);
            let show: Take<'_> =
                &mut |record, line| is_read &= out::line(self.shown(&record, line));
            // It has shrunk, so it was rotated.
            if log.current.metadata().map_or(0, |file| file.len()) < offset {
                self.read(&log.previous, std::mem::take(&mut offset), show);
            }
            offset = self.read(&log.current, offset, show);
        }
    }

    fn shown(&self, record: &Record<Decision>, line: &str) -> String {
        if self.json {
            return line.to_owned();
        }
        let Record {
            time,
            agent,
            decision,
            ..
        } = record;
        let head = format!("{time} {agent} {:<12}", decision.mode);
        format!(
            "{} {}",
            out::styled(DIM, text::one_line(&head)),
            out::decision(decision)
        )
    }

    /// Hands over each whole line from `offset` that passes the filters, and returns where it
    /// stopped.
    fn read(&self, path: &Path, mut offset: u64, take: Take<'_>) -> u64 {
        let Ok(mut file) = File::open(path).map(BufReader::new) else {
            return offset;
        };
        let _ = file.seek(SeekFrom::Start(offset));
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            offset += line.len() as u64;
            match serde_json::from_slice::<Record<Decision>>(&line) {
                Ok(record) if !self.admits(&record) => {}
                Ok(record) => take(record, String::from_utf8_lossy(&line).trim_end()),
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
