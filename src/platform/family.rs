//! The processes that descend from an agent. Only Linux has `/proc`; elsewhere they are its group.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

const SWEEP_ROUNDS: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Family {
    /// The agent's parent, which adopts every orphan below it.
    keeper: i32,
    /// Also the id of its group.
    agent: i32,
    /// What a login has opened. These and their descendants do not count.
    spared: Vec<ProcessInfo>,
    /// During a login, the members from before it.
    before_login: Option<Vec<ProcessInfo>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ProcessInfo {
    pid: i32,
    /// Ids are used again, but not within one tick of this clock.
    started: u64,
    parent: i32,
    group: i32,
}

impl Family {
    pub(super) fn new(keeper: i32, agent: i32) -> Self {
        Self {
            keeper,
            agent,
            spared: Vec::new(),
            before_login: None,
        }
    }

    pub(super) fn begin_login(&mut self) {
        self.before_login = Some(self.members());
    }

    /// Spares what has started since, such as a browser, but not a helper that the agent talks to.
    pub(super) fn end_login(&mut self) {
        let Some(before) = self.before_login.take() else {
            return;
        };
        let old_inputs: HashSet<PathBuf> =
            before.iter().filter_map(ProcessInfo::piped_input).collect();
        let is_helper = |process: &ProcessInfo| {
            process.group == self.agent
                && process.parent != self.keeper
                && process
                    .piped_input()
                    .is_some_and(|input| !old_inputs.contains(&input))
        };
        let mut opened = self.members();
        opened.retain(|process| !before.iter().any(|old| old.is(process)) && !is_helper(process));
        self.spared.append(&mut opened);
    }

    pub(super) fn terminate(&mut self) {
        self.end_login();
        self.signal(&self.members(), Signal::TERM);
    }

    pub(super) fn kill(&mut self) {
        self.end_login();
        // One that is being killed may just have started another.
        for _ in 0..SWEEP_ROUNDS {
            let members = self.members();
            self.signal(&members, Signal::KILL);
            if members.is_empty() {
                break;
            }
        }
    }

    fn signal(&self, members: &[ProcessInfo], signal: Signal) {
        let takes_group = self.spared.iter().all(|spared| spared.group != self.agent);
        if let Some(group) = Pid::from_raw(self.agent).filter(|_| takes_group) {
            let _ = kill_process_group(group, signal);
        }
        for member in members
            .iter()
            .filter(|member| !takes_group || member.group != self.agent)
        {
            let _ = Pid::from_raw(member.pid).map(|pid| kill_process(pid, signal));
        }
    }

    /// Those that are alive.
    pub(super) fn members(&self) -> Vec<ProcessInfo> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<ProcessInfo> = entries
            .filter_map(|entry| ProcessInfo::read(&entry.path()))
            .filter(|process| !self.spares(process))
            .collect();
        let has_keeper = others.iter().any(|process| process.pid == self.keeper);
        let is_root = |process: &mut ProcessInfo| {
            process.parent == self.keeper || (!has_keeper && process.group == self.agent)
        };
        let mut members: Vec<ProcessInfo> = others.extract_if(.., is_root).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        members
    }

    fn spares(&self, process: &ProcessInfo) -> bool {
        let is_kin =
            |spared: &ProcessInfo| spared.group == process.group && spared.group != self.agent;
        self.spared
            .iter()
            .any(|spared| spared.is(process) || is_kin(spared))
    }
}

impl ProcessInfo {
    /// `None` for a zombie, and for anything in `/proc` that is no process.
    fn read(folder: &Path) -> Option<Self> {
        let pid = folder.file_name()?.to_str()?.parse().ok()?;
        let stat = String::from_utf8_lossy(&fs::read(folder.join("stat")).ok()?).into_owned();
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let parent = fields.get(1)?.parse().ok()?;
        let group = fields.get(2)?.parse().ok()?;
        let started = fields.get(19)?.parse().ok()?;
        (fields[0] != "Z").then_some(Self {
            pid,
            started,
            parent,
            group,
        })
    }

    /// Its entry in `/proc`.
    pub(super) fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.pid).into()
    }

    fn is(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }

    /// The name of its standard input, if that is a pipe or a socket.
    fn piped_input(&self) -> Option<PathBuf> {
        fs::read_link(self.folder().join("fd/0"))
            .ok()
            .filter(|name| name.is_relative())
    }
}
