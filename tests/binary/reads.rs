//! Commands that only read run unasked, each beside a twin that must not.

use std::os::unix::fs::symlink;

use crate::support::*;

const PLAN: &[&str] = &["--permission-mode", "plan"];

fn machine() -> Machine {
    let machine = Machine::new();
    machine.put("docs/one.md", "x\n");
    machine
}

#[track_caller]
fn check_twins(machine: &Machine, flags: &[&str], twins: &[(&str, &str)]) {
    let (passing, stopped): (Vec<&str>, Vec<&str>) = twins.iter().copied().unzip();
    machine.check(flags, "allow", &passing);
    let decided = stopped.iter().zip(machine.explain(flags, &stopped));
    let allowed: Vec<_> = decided
        .filter(|(_, got)| got.starts_with("allow"))
        .collect();
    assert!(allowed.is_empty(), "{allowed:#?}");
}

#[test]
fn plan_runs_what_is_proved_and_not_its_twin() {
    check_twins(
        &machine(),
        PLAN,
        &[
            (
                r#"for f in docs/*.md; do head "$f"; done"#,
                r#"for f in /etc/*; do head "$f"; done"#,
            ),
            ("D=docs; ls $D", "D=/etc; ls $D"),
            ("D=docs; ls $D", "PATH=docs; ls"),
            ("(cd docs && ls)", "(cd .. && ls)"),
            ("wc -l **/*.md", "wc -l ../**/secret"),
            (
                "git diff $(git merge-base main HEAD)",
                "git diff $(cat notes.txt)",
            ),
            (
                r#"cat "$(git rev-parse --show-toplevel)/notes.txt""#,
                r#"cat "$(git rev-parse --show-toplevel)/../outside/secret""#,
            ),
            (
                r#"echo "on $(git branch --show-current)""#,
                r#"echo "on $(git branch new)""#,
            ),
            ("echo $(cat notes.txt)", "echo $(cat ../outside/secret)"),
            (
                "diff <(sort notes.txt) <(sort docs/one.md)",
                "diff <(sort -o x notes.txt) notes.txt",
            ),
            ("find . -name '*.md' | xargs wc -l", "ls | xargs rm"),
            (
                "git ls-files | xargs grep -l x",
                "cat notes.txt | xargs cat",
            ),
            (
                r"find docs -type f -exec head -1 {} \;",
                r"find docs -type f -exec tee {} \;",
            ),
            (
                "find docs -type f -exec wc -l {} +",
                "find docs -type f -exec uniq {} +",
            ),
            (
                "awk '{print $1}' notes.txt",
                r#"awk '{system("id")}' notes.txt"#,
            ),
            (
                "awk -F: 'NR > 1 {print $2}' notes.txt",
                r#"awk '{print > "x"}' notes.txt"#,
            ),
            ("node --version", "./gradlew --version"),
            ("python3 --version", "yarn --version"),
            ("git stash list", "git stash"),
            (
                "git log -1 $(git rev-parse HEAD)",
                "git log -1 $(git rev-parse --verify no)--output=x",
            ),
            (
                "for i in $(seq 3); do echo $i; done",
                "git branch --format $(seq 7 8)",
            ),
            (
                "find docs | sort | xargs cat",
                "find docs | sort < notes.txt | xargs cat",
            ),
            ("find docs | xargs cat", "find docs | xargs cat < notes.txt"),
            ("git worktree list", "git worktree prune"),
            ("[[ -f notes.txt ]] && cat notes.txt", "[[ $X -eq 1 ]]"),
            ("echo $((1 + 2))", "echo $((X + 2))"),
            ("timeout 5 cat notes.txt", "timeout 5 touch notes.txt"),
            ("LC_ALL=C sort notes.txt", "LD_PRELOAD=x sort notes.txt"),
        ],
    );
}

#[test]
fn paths_that_are_handed_on_must_be_plain_and_stay_inside() {
    let line = ["find docs -name '*.md' | xargs cat"];
    for trap in ["docs/a ../x.md", "docs/link.md"] {
        let machine = machine();
        machine.check(PLAN, "allow", &line);
        match trap.contains(' ') {
            true => drop(machine.put(trap, "")),
            false => symlink("../../outside/secret", machine.path(trap)).unwrap(),
        }
        machine.check(PLAN, "deny", &line);
    }
}

#[test]
fn git_lists_a_tracked_link_even_if_it_is_ignored() {
    let machine = machine();
    machine.put(".gitignore", "link\n");
    symlink("../outside/secret", machine.path("link")).unwrap();
    machine.check(PLAN, "deny", &["git ls-files | xargs cat"]);
}

#[test]
fn a_wildcard_or_a_link_shows_nothing_outside() {
    let machine = machine();
    let lines = [
        "echo docs/*/*",
        "for f in docs/*/*; do echo $f; done",
        "grep -R x docs",
        "diff -r docs src",
        "diff docs src",
    ];
    machine.check(PLAN, "allow", &lines);
    symlink("../../outside", machine.path("docs/up")).unwrap();
    symlink("../../outside/secret", machine.path("docs/file")).unwrap();
    machine.check(PLAN, "ask", &lines);
}

#[test]
fn a_version_is_no_read_where_a_file_of_the_project_can_choose_the_program() {
    let machine = machine();
    machine.check(PLAN, "allow", &["cargo --version"]);
    machine.put("rust-toolchain.toml", "");
    machine.check(PLAN, "deny", &["cargo --version"]);
}

#[test]
fn any_other_substitution_asks_a_person_in_auto_too() {
    let model = Model::new();
    let flags = [&model.flags("auto")[..], &["--allow", "Bash(make *)"]].concat();
    machine().check(
        &flags,
        "ask 6",
        &[
            "make $(cat notes.txt)",
            "echo $(make)",
            "touch $(basename a)",
        ],
    );
    machine().check(&flags, "allow", &["make -j$(nproc)"]);
}

#[test]
fn a_read_of_somewhere_else_is_like_a_fetch() {
    let machine = machine();
    let reads = [
        "gh pr view 42",
        "gh -R o/r pr list",
        "gh api repos/o/r/pulls",
        "kubectl get pods",
        "docker ps",
        "curl -s https://example.com/a",
    ];
    let writes = [
        "gh pr merge 42",
        "gh api -X DELETE repos/o/r",
        "gh api repos/o/r/issues -f title=x",
        "gh api graphql -f query='mutation { x }'",
        "kubectl delete pod a",
        "kubectl get pods --kubeconfig x",
        "docker rm a",
        "kubectl get pods -o go-template-file=../outside/secret",
        "curl -d a https://example.com/a",
        "curl -o a https://example.com/a",
    ];
    machine.check(PLAN, "ask", &reads);
    let rules = [
        "Bash(gh *)",
        "Bash(kubectl *)",
        "Bash(docker *)",
        "Bash(curl *)",
    ];
    let flags: Vec<_> = rules
        .iter()
        .flat_map(|rule| ["--allow", rule])
        .chain(PLAN.iter().copied())
        .collect();
    machine.check(&flags, "allow 8", &reads);
    machine.check(&flags, "deny 3", &writes);
}

#[test]
fn allow_rules_see_through_what_is_harmless() {
    let flags = ["--allow", "Bash(npm test *)", "--allow", "Bash(git add *)"];
    check_twins(
        &machine(),
        &flags,
        &[
            ("timeout 60 npm test", "sudo npm test"),
            ("time nice -n 5 npm test", "time -o log npm test"),
            ("CI=1 npm test", "NODE_OPTIONS='-r ./x' npm test"),
            ("env NO_COLOR=1 npm test", "PATH=. npm test"),
            (
                "export CI=true; npm test",
                "export NODE_OPTIONS=x; npm test",
            ),
            ("set -euo pipefail; npm test", "set -a; npm test"),
            ("(cd docs && npm test)", "(npm test; touch a)"),
            ("git -C docs add .", "git -C ../outside add ."),
        ],
    );
}

#[test]
fn explain_takes_a_bare_command_and_names_the_true_cause() {
    let machine = machine();
    let explain = |words: &[&str]| {
        machine.run(&[&["explain", "--allow", "Bash(npm test *)"], words].concat())
    };
    has(explain(&["ls"]).out, &["allow"]);
    has(explain(&["--", "git", "log", "--oneline"]).out, &["allow"]);
    has(
        explain(&["NODE_OPTIONS=x npm test"]).out,
        &["ask", "the variable `NODE_OPTIONS`"],
    );
    has(
        explain(&["sort --compress-program=x notes.txt"]).out,
        &["its option `--compress-program=x`"],
    );
    has(
        explain(&["cargo test a"]).out,
        &["\"always\" would store `Bash(cargo test *)`"],
    );
    assert_eq!(
        lines(&explain(&["--json", "ls"]).out)[0]["always"],
        Value::Null
    );
    for mistyped in ["Bsh(ls)", "Bash(ls", "Edit"] {
        assert_eq!(explain(&[mistyped]).status, 2, "{mistyped}");
    }
}
