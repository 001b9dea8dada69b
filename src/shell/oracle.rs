//! Real bash, running stub programs, as the judge of what a line does.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Doubt, Script, WordKind, analyse};

const PROGRAMS: &[&str] = &[
    "aa", "bb", "cc", "'aa'", "b\\b", "\"c\"c", "X=1 aa", "$'aa'", "{aa,x}", "$P", "cat",
];
const WORDS: &[&str] = &[
    "x",
    "-f",
    "'a b'",
    "\"a;b\"",
    "a\\;b",
    "'$(aa)'",
    "\"\\$(aa)\"",
    "$P",
    "\"${P}\"",
    "'&&'",
    "a#b",
    "''",
    "\\\nx",
    "{1,2}",
    "{}",
    "$'a\\tb'",
    "\"a'b\"",
    "'a\"b'",
    "\"a\\b\"",
    "a=b",
    "\"$\"",
    "$",
    "2>&1",
    ">out",
    "2>>out2",
    "<<<x",
    ">&out",
    "&>out2",
    "</dev/null",
    "é",
    "!",
    "]",
    "\"\\\\\"",
    "$\\\n(bb)",
    "${U:-$(cc)}",
    "$((1+$(cc)))",
    "$\"x\"",
];
const SHAPES: &[&str] = &[
    "@ && @",
    "@ || @",
    "@; @",
    "@ | @",
    "@\n@",
    "@ & @",
    "{ @; }",
    "( @ )",
    "aa $( @ )",
    "aa \"$( @ )\"",
    "aa `@`",
    "aa <( @ )",
    "if @; then @; else @; fi",
    "for i in 1 2; do @; done",
    "case x in x) @;; esac",
    "! @",
    "time @",
    "@ # ; bb\n@",
    "aa <<E\n$( @ )\nE\n@",
    "aa <<'E'\n$( bb )\nE\n@",
    "aa <<E\nE \n@\nE",
    "aa <<-E\n\tx\n\tE\n@",
    "aa \"$(cat <<'E'\nit's ) \"x\nE\n)\"; @",
    "aa \"$(cat <<'E'\nx\nE)\"; @\nE\n)\"",
    "sh -c 'bb 1; cc'; @",
    "eval 'bb 1' && @",
    "f() { @; }; f",
    "[[ -n $( @ ) ]]",
    "while @; do break; done",
];
const SPLINTERS: &[&str] = &[
    "'", "\"", "\\", "\n", "#", " ", ";", ")", "(", "`", "$", "{", "}", "<", "&", "\\\n",
];

fn line(random: &mut fastrand::Rng, depth: usize) -> String {
    let pick = |random: &mut fastrand::Rng, from: &[&'static str]| from[random.usize(..from.len())];
    if depth == 0 || random.u8(..4) == 0 {
        let program = pick(random, PROGRAMS);
        return (0..random.usize(..3)).fold(program.to_owned(), |text, _| {
            text + " " + pick(random, WORDS)
        });
    }
    let mut pieces = pick(random, SHAPES).split('@');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + &line(random, depth - 1) + piece)
}

/// The argument lists that the stubs saw, and the files that appeared.
fn run_bash(line: &str, root: &Path) -> (Vec<Vec<String>>, Vec<String>) {
    let work = tempfile::tempdir_in(root).unwrap();
    let log = tempfile::tempdir_in(root).unwrap();
    // Reading the output to its end also waits for commands that the line left in the background.
    Command::new("timeout")
        .args([
            "10",
            "bash",
            "-c",
            "PATH=$STUBS:$PATH; exec 9>&1; eval \"$0\"",
            line,
        ])
        .envs([("STUBS", root), ("LOG", log.path()), ("P", Path::new("bb"))])
        .current_dir(&work)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(Result::unwrap);
    let argv = |text: String| text.split_terminator('\0').map(str::to_owned).collect();
    let runs = entries(log.path())
        .map(|entry| argv(String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into()));
    (
        runs.collect(),
        entries(work.path())
            .map(|entry| entry.file_name().to_string_lossy().into())
            .collect(),
    )
}

fn saw(script: &Script, argv: &[String]) -> bool {
    script
        .commands
        .iter()
        .flat_map(|command| super::forms(&command.words))
        .any(|form| {
            let words = form.argv.words;
            let known: Vec<&String> = words
                .iter()
                .take_while(|word| word.kind == WordKind::Literal)
                .map(|word| &word.text)
                .collect();
            let ran: Vec<&String> = argv.iter().collect();
            if known.len() == words.len() {
                known == ran
            } else {
                ran.starts_with(&known)
            }
        })
}

#[test]
fn whatever_bash_runs_or_writes_was_seen_or_the_line_was_called_blind() {
    let root = tempfile::tempdir().unwrap();
    for name in ["aa", "bb", "cc"] {
        let stub = root.path().join(name);
        fs::write(
            &stub,
            format!("#!/bin/sh\nprintf '%s\\0' {name} \"$@\" >\"$LOG/$$\"\n"),
        )
        .unwrap();
        fs::set_permissions(stub, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let lines = std::env::var("ORACLE_LINES").map_or(1500, |count| count.parse().unwrap());
    let mut compared = 0;
    let mut missed = Vec::new();
    for seed in 0..lines {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut line = line(&mut random, 2);
        for _ in 0..random.usize(..3) {
            let at = line.floor_char_boundary(random.usize(..=line.len()));
            line.insert_str(at, SPLINTERS[random.usize(..SPLINTERS.len())]);
        }
        let script = analyse(&line);
        if script.doubt.is_some_and(Doubt::hides_commands) {
            continue;
        }
        let (runs, files) = run_bash(&line, root.path());
        compared += runs.len();
        let wrote = |file: &String| {
            script
                .redirections
                .iter()
                .any(|r| r.writes && (r.target.text == *file || r.target.kind != WordKind::Literal))
        };
        if !runs.iter().all(|argv| saw(&script, argv)) || !files.iter().all(wrote) {
            missed.push(format!(
                "seed {seed}: {line:?} ran {runs:?} and wrote {files:?}"
            ));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    assert!(
        compared as u64 > lines / 4,
        "only {compared} commands were compared"
    );
}
