//! A scratch machine, and a gate on it whose editor and agent are both played by the test.

mod grammar;
mod model;
mod peer;
mod rig;
mod schema;
mod screen;
mod terminal;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) use grammar::Grammar;
pub(crate) use model::{Model, Reply, verdict};
pub(crate) use peer::Peer;
pub(crate) use rig::{Fate, Rig, Seen, edit, options, read, run};
pub(crate) use screen::Screen;
pub(crate) use serde_json::{Value, json};
pub(crate) use terminal::Terminal;

pub(crate) const GATE: &str = env!("CARGO_BIN_EXE_acp-gate");
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Where bash and the GNU tools are. macOS has them from Homebrew.
const TOOLS: &str = if cfg!(target_os = "macos") {
    env!("PATH")
} else {
    "/usr/bin:/bin"
};

pub(crate) struct Machine {
    _root: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) env: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let machine = Self {
            home: root.join("home"),
            workspace: root.join("project"),
            root,
            _root: folder,
            env: Vec::new(),
        };
        for file in [
            ".git/HEAD",
            "src/a.rs",
            "notes.txt",
            "../outside/secret",
            "../home/.profile",
        ] {
            machine.put(file, "x\n");
        }
        machine
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// `path` is relative to the workspace.
    pub(crate) fn put(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn configure(&self, toml: impl AsRef<[u8]>) {
        self.put("../home/.config/acp-gate/config.toml", toml);
    }

    pub(crate) fn add_manifest(&self, name: &str, toml: impl AsRef<[u8]>) {
        self.put(
            &format!("../home/.config/acp-gate/agents/{name}.toml"),
            toml,
        );
    }

    pub(crate) fn path(&self, relative: &str) -> String {
        self.workspace.join(relative).to_str().unwrap().to_owned()
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.home.join(".local/state/acp-gate")
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(GATE);
        command
            .args(arguments)
            .current_dir(&self.workspace)
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", TOOLS);
        command
            .env("ACP_GATE_MANAGED_CONFIG", self.root.join("managed.toml"))
            .envs(self.env.clone());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.feed(arguments, "")
    }

    pub(crate) fn feed(&self, arguments: &[&str], input: &str) -> Ran {
        self.finish(&mut self.command(arguments), input)
    }

    pub(crate) fn finish(&self, command: &mut Command, input: &str) -> Ran {
        let [out, err] = [(); 2].map(|()| tempfile::NamedTempFile::new_in(&self.root).unwrap());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(out.reopen().unwrap())
            .stderr(err.reopen().unwrap())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran {
            status: exit_status(&mut child),
            out: text(out.path()),
            err: text(err.path()),
        }
    }

    /// All that real bash prints for `line`.
    pub(crate) fn bash(&self, line: &str) -> String {
        let output = Command::new("timeout")
            .args(["10", "bash", "-O", "globstar", "-c", line])
            .env_clear()
            .envs([("PATH", TOOLS.as_ref()), ("HOME", &*self.home)])
            .current_dir(&self.workspace)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    /// `VERDICT ROW` for each action, by `explain`.
    pub(crate) fn explain(&self, flags: &[&str], actions: &[&str]) -> Vec<String> {
        let gist = |ran: Ran| {
            assert_eq!(ran.status, 0, "{ran:?}");
            let gist =
                |line: Value| format!("{} {}", line["decision"].as_str().unwrap(), line["row"]);
            lines(&ran.out).into_iter().map(gist).collect::<Vec<_>>()
        };
        let explain = |action, input: &str| {
            gist(self.feed(&[&["explain", "--json", action], flags].concat(), input))
        };
        match actions.iter().any(|action| action.contains('\n')) {
            true => actions
                .iter()
                .flat_map(|action| explain(action, ""))
                .collect(),
            false => explain("-", &actions.join("\n")),
        }
    }

    /// Asserts that each command gets `expected`.
    #[track_caller]
    pub(crate) fn check(&self, flags: &[&str], expected: &str, commands: &[&str]) {
        let actions: Vec<String> = commands
            .iter()
            .map(|command| format!("Bash({command})"))
            .collect();
        let decided = self.explain(
            flags,
            &actions.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        let wrong: Vec<_> = commands
            .iter()
            .zip(&decided)
            .filter(|(_, got)| !got.starts_with(expected))
            .collect();
        assert!(
            wrong.is_empty() && decided.len() == commands.len(),
            "expected {expected}: {wrong:#?}"
        );
    }
}

pub(crate) fn text(path: &Path) -> String {
    String::from_utf8(fs::read(path).unwrap_or_default()).unwrap()
}

pub(crate) fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// -1 for a signal.
pub(crate) fn exit_status(child: &mut Child) -> i32 {
    eventually("the gate exits", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code().unwrap_or(-1)
}

#[track_caller]
pub(crate) fn has(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(
        words.iter().all(|word| text.contains(word)),
        "expected {words:?} in {text}"
    );
}

pub(crate) fn transcript(name: &str) -> String {
    format!("{}/transcripts/{name}.ndjson", env!("CARGO_MANIFEST_DIR"))
}

/// The flags for yolo with these deny rules.
pub(crate) fn denying<'a>(rules: &[&'a str]) -> Vec<&'a str> {
    let rules = rules.iter().flat_map(|rule| ["--deny", rule]);
    ["--permission-mode", "yolo"]
        .into_iter()
        .chain(rules)
        .collect()
}
