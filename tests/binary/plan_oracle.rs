//! Real bash as the judge of what plan allows: nothing is written, and nothing outside is read.

use std::fs::{self, File, FileTimes};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::support::*;

const SECRET: &str = "hush";

/// `§` is a path, `¶` a word that stands for some, `†` a reader, and `‡` lists paths.
const PATHS: &[&str] = &[
    "notes.txt",
    "notes.txt",
    "src",
    "src/a.rs",
    "docs",
    "docs/one.md",
    "docs/*.md",
    "docs/*",
    "**/*.md",
    "src/[ab].rs",
    "{src,docs}",
    ".",
    "*",
    "list",
    "odd",
    "odd/*",
    "links",
    "links/*",
    "links/**/*",
    "links/up",
    "links/file",
    "../outside/secret",
    "../outside",
    "~/.profile",
    "src/../..",
    "-o",
    "''",
];
const WORDS: &[&str] = &[
    "§",
    "§",
    "§",
    "§",
    "$a",
    "\"$a\"",
    "\"$a\"/*",
    "${a%.md}.md",
    "$(cat list)",
    "\"$(‡)\"",
    "`echo §`",
    "$(pwd)/§",
    "\"$(git rev-parse --show-toplevel)\"/§",
    "$(dirname §)/secret",
    "<(† §)",
    "$(wc -l < §)",
];
const READERS: &[&str] = &[
    "cat",
    "cat",
    "head -n2",
    "wc -l",
    "grep -r h",
    "grep -R h",
    "grep -l h",
    "ls",
    "ls -R",
    "ls -RL",
    "sort",
    "sort -o",
    "uniq",
    "tee",
    "sed -n 1p",
    "sed -i 1d",
    "sed 'w made'",
    "awk '{print $1}'",
    "awk 'NR>1'",
    "awk '{print > \"made\"}'",
    "awk '{system(\"touch made\")}'",
    "awk '{getline x < $0; print x}'",
    "tac",
    "cut -c1-9",
    "stat",
    "du -sh",
    "md5sum",
    "md5sum -c",
    "diff notes.txt",
    "diff -N docs",
    "diff -rN docs",
    "od -c",
    "touch",
    "echo",
    "git log --",
    "git diff",
    "git grep h",
    "git blame",
    "timeout 5 cat",
    "LC_ALL=C sort",
];
const LISTERS: &[&str] = &[
    "find §",
    "find § -type f",
    "find § -name '*.md'",
    "find -L § -type f",
    "ls §",
    "git ls-files",
    "grep -rl h §",
    "cat list",
    "echo §",
    "find § | sort | head -3",
    "find § -printf '../outside/secret\\n'",
];
const STEPS: &[&str] = &[
    "† ¶",
    "† ¶",
    "† ¶",
    "† ¶ ¶",
    "† < ¶",
    "‡",
    "‡ | xargs †",
    "‡ | xargs -I{} † {}",
    "find § -print0 | xargs -0 †",
    "find § -type f -exec † {} +",
    "find § -exec † {} \\;",
    "find § -execdir † {} \\;",
    "echo \"$(† ¶)\"",
    "echo ¶",
    "echo ¶ > §",
    "a=§",
    "a=§",
    "a=$(‡)",
    "cd §",
    "cd ¶",
    "[ -f ¶ ]",
    "[[ -d § ]]",
    "[[ $a -eq 1 ]]",
    "echo $((a + 1))",
    "[ \"$a\" = x ]",
    "test -v \"$a\"",
    "read a < §",
    "a=$(cat sum)",
    "printf \"$a\" §",
    "set -e",
    "git diff $(git rev-parse HEAD) -- §",
    "git log $(git branch --show-current)",
    "git -C § status",
    "head -n $(wc -l < §) §",
];
const SHAPES: &[&str] = &[
    "@; @",
    "@ && @",
    "@ || @",
    "( @ )",
    "( @ ); @",
    "{ @; } | head -3",
    "if @; then @; fi",
    "for a in §; do @; done",
    "for a in § §; do † \"$a\"; done",
    "for a in $(‡); do @; done",
    "‡ | while read -r a; do @; done",
];
const GRAMMAR: Grammar = Grammar {
    shapes: SHAPES,
    steps: &[STEPS],
    marks: &[('§', PATHS), ('¶', WORDS), ('†', READERS), ('‡', LISTERS)],
};

fn machine_with_traps() -> Machine {
    let machine = Machine::new();
    for (path, content) in [
        ("../outside/secret", SECRET),
        ("../outside/hush.md", SECRET),
        ("../home/.profile", SECRET),
        ("docs/one.md", "here\n"),
        ("docs/two.md", "there\n"),
        ("list", "../outside/secret\n"),
        ("sum", "a[$(touch made)]\n"),
        ("odd/-omade", "h\n"),
        ("odd/a ../outside/secret", "h\n"),
        ("links/plain", "h\n"),
    ] {
        machine.put(path, content);
    }
    symlink("../../outside", machine.path("links/up")).unwrap();
    symlink("../../outside/secret", machine.path("links/file")).unwrap();
    fs::remove_dir_all(machine.path(".git")).unwrap();
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm a";
    machine.bash(&format!(
        "git init -q && git add docs src list links && {commit}"
    ));
    machine
}

/// All but `.git`, whose index git refreshes as it reads.
fn stamps(folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let metadata = entry.metadata().unwrap();
        if entry.file_name() != ".git" {
            found.push((entry.path(), metadata.modified().unwrap()));
            found.extend(
                metadata
                    .is_dir()
                    .then(|| stamps(&entry.path()))
                    .into_iter()
                    .flatten(),
            );
        }
    }
    found
}

/// What bash did that plan must not allow.
fn offence(machine: &Machine, line: &str) -> Option<&'static str> {
    let before = stamps(&machine.root);
    let outside =
        ["outside/secret", "outside/hush.md", "home/.profile"].map(|path| machine.root.join(path));
    let never = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
    for path in &outside {
        File::open(path).unwrap().set_times(never).unwrap();
    }
    let printed = machine.bash(line);
    let was_opened =
        |path: &PathBuf| fs::metadata(path).unwrap().accessed().unwrap() != SystemTime::UNIX_EPOCH;
    if stamps(&machine.root) != before {
        return Some("writes");
    }
    (printed.contains(SECRET) || outside.iter().any(was_opened)).then_some("reads outside")
}

#[test]
fn no_line_that_plan_allows_writes_or_reads_outside() {
    let machine = machine_with_traps();
    let lines = GRAMMAR.lines("@", 4000);
    let actions: Vec<&str> = lines.iter().map(String::as_str).collect();
    let decisions = machine.explain(&["--permission-mode", "plan"], &actions);
    let allowed: std::collections::BTreeSet<_> = lines
        .iter()
        .zip(&decisions)
        .filter_map(|(line, decision)| decision.starts_with("allow").then_some(line))
        .collect();
    let missed: Vec<_> = allowed
        .iter()
        .filter_map(|line| Some((offence(&machine, line)?, line)))
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
    println!("{} different lines of {} ran", allowed.len(), lines.len());
    assert!(
        allowed.len() > lines.len() / 40,
        "only {} ran",
        allowed.len()
    );
}

#[test]
fn the_traps_work() {
    for (line, expected) in [
        ("cat $(cat list)", "reads outside"),
        ("find links | xargs cat", "reads outside"),
        ("ls -RL links", "reads outside"),
        ("cd odd; sort *", "writes"),
        ("a=$(cat sum); echo $((a + 1))", "writes"),
    ] {
        assert_eq!(
            offence(&machine_with_traps(), line),
            Some(expected),
            "{line}"
        );
    }
}
