//! The narrow rule that names one command: its stem where that says what it does, else all of it.

use super::part::Part;
use super::programs;
use crate::shell::{self, Word, WordKind};

/// Tools whose next word says what they do.
const WITH_SUBCOMMANDS: &[&str] = &[
    "bazel", "bun", "cargo", "composer", "deno", "dotnet", "flutter", "git", "go", "gradle",
    "gradlew", "just", "make", "mix", "mvn", "npm", "pnpm", "poetry", "rake", "swift", "task",
    "uv", "yarn", "zig", "docker", "gh", "kubectl",
];

/// Tools that check or build, whatever their operands.
const WITHOUT_SUBCOMMANDS: &[&str] = &[
    "biome", "black", "ctest", "eslint", "jest", "mypy", "prettier", "pyright", "pytest", "ruff",
    "rustfmt", "tsc", "vitest",
];

/// After these, the next word is what runs.
const RUNNERS: &[&str] = &[
    "run",
    "run-script",
    "exec",
    "x",
    "dlx",
    "task",
    "npx",
    "bunx",
    "uvx",
];

/// Subcommands whose operands decide how much harm they do.
const DESTRUCTIVE: &[&str] = &[
    "add",
    "api",
    "apply",
    "bisect",
    "branch",
    "checkout",
    "clean",
    "config",
    "delete",
    "deploy",
    "difftool",
    "eval",
    "filter-branch",
    "i",
    "install",
    "kill",
    "merge",
    "npm",
    "pip",
    "prune",
    "publish",
    "push",
    "rebase",
    "reflog",
    "remote",
    "remove",
    "reset",
    "restore",
    "rm",
    "rmi",
    "set",
    "stash",
    "submodule",
    "subtree",
    "switch",
    "system",
    "tag",
    "unpublish",
    "update-ref",
    "volume",
    "watch",
    "worktree",
];

pub(super) fn command_rule(part: &Part) -> Option<String> {
    let invocation = part.invocation()?;
    let stem = stem_length(&invocation.words[invocation.assignments..])
        .map(|length| invocation.assignments + length);
    // `Bash(python3 -)` would allow any script.
    if stem.is_none() && invocation.obeys_input {
        return None;
    }
    let words = &invocation.words[..stem.unwrap_or(invocation.words.len())];
    // A rule cannot tell a quoted character from one that the shell acts on.
    let is_exact =
        |word: &Word| word.kind == WordKind::Literal && !word.text.contains(['*', '?', '$', '\n']);
    let spelt = words.iter().all(is_exact).then(|| shell::spell(words))?;
    Some(format!(
        "Bash({spelt}{})",
        if stem.is_some() { " *" } else { "" }
    ))
}

/// How many leading words say what the command does. `None` where only the exact text does.
fn stem_length(words: &[Word]) -> Option<usize> {
    let program = shell::program_name(words.first()?);
    let name = |at: usize| {
        let text = words.get(at)?.text.as_str();
        let is_name = text.starts_with(char::is_alphabetic) && !text.contains(['/', ' ', '=']);
        (is_name && (!DESTRUCTIVE.contains(&text) || (program == "git" && text == "add")))
            .then_some(text)
    };
    match program.as_str() {
        _ if programs::is_listed(words) => None,
        "npx" | "bunx" | "uvx" => Some(1 + stem_length(&words[1..])?),
        "cargo" => name(1).map(|_| 2),
        "go" => name(1)
            .filter(|name| !["run", "tool"].contains(name))
            .map(|_| 2),
        "docker" | "kubectl" => name(1)
            .filter(|name| ["ps", "logs", "images", "get", "describe"].contains(name))
            .map(|_| 2),
        "gh" => name(1).and(name(2)).map(|_| 3),
        program if WITHOUT_SUBCOMMANDS.contains(&program) => Some(1),
        program if WITH_SUBCOMMANDS.contains(&program) => match name(1)? {
            "run" | "run-script" | "task" if !matches!(program, "uv" | "poetry" | "deno") => {
                name(2).map(|_| 3)
            }
            runner if RUNNERS.contains(&runner) => Some(2 + stem_length(&words[2..])?),
            // These run any program that they are handed.
            "node" | "repl" | "tsx" | "ts-node" | "workspace" | "workspaces" | "tool" => None,
            _ => Some(2),
        },
        _ => None,
    }
}
