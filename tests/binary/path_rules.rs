//! `Read` and `Edit` rules: which words are paths, and what happens where they cannot be told.

use std::os::unix::fs::symlink;

use crate::support::*;

fn machine() -> Machine {
    let machine = Machine::new();
    for file in [".env", ".env.example", "secrets/key", "build/out.js"] {
        machine.put(file, "KEY\n");
    }
    machine
}

#[test]
fn a_folder_is_found_at_any_depth_and_brackets_are_a_name_too() {
    let flags = denying(&["Read(secrets/**)", "Edit(app/[slug]/**)"]);
    let actions = [
        "Read(pkg/api/secrets/k)",
        "Read(.claude/worktrees/one/secrets/k)",
        "Edit(app/[slug]/page.tsx)",
        "Read(pkg/no-secrets/k)",
        "Edit(app/about/page.tsx)",
    ];
    assert_eq!(
        Machine::new().explain(&flags, &actions),
        ["deny 1", "deny 1", "deny 1", "allow 9", "allow 10"]
    );
}

#[test]
fn a_name_matches_however_its_accents_are_encoded() {
    let (composed, decomposed) = ("Read(caf\u{e9}/**)", "Read(cafe\u{301}/**)");
    let reads = ["Read(caf\u{e9}/a)", "Read(cafe\u{301}/a)", "Read(cafe/a)"];
    for rule in [composed, decomposed] {
        assert_eq!(
            Machine::new().explain(&["--deny", rule], &reads),
            ["deny 1", "deny 1", "allow 9"]
        );
    }
}

#[test]
fn a_word_is_a_path_only_where_it_is_one() {
    let machine = machine();
    machine.put("pnpm-lock.yaml", "");
    let flags = denying(&[
        "Read(./build/**)",
        "Edit(pnpm-lock.yaml)",
        "Read(.env)",
        "Read(**/*credential*)",
    ]);
    machine.check(
        &flags,
        "allow",
        &[
            "npm run build",
            "cargo build",
            "docker build -t build .",
            "git add pnpm-lock.yaml",
            "git check-ignore -v .env",
            "git commit -m 'Fix credential refresh'",
            "git checkout -b credential-fix",
            "grep credential src/a.rs",
            "echo .env >> .gitignore",
            "shipit rotate-credentials",
        ],
    );
    machine.check(
        &flags,
        "deny 1",
        &["cat build/out.js", "sed -i s/a/b/ pnpm-lock.yaml"],
    );
    machine.check(&flags, "ask 6", &["bat .env", "shipit --from=.env"]);
}

#[test]
fn values_are_followed_to_a_denied_path_and_away_from_it() {
    let machine = machine();
    let flags = denying(&["Read(secrets/**)", "Read(.env)"]);
    let uses = [
        "source .venv/bin/activate && rm -rf @",
        "cat \"$PWD/@\"",
        "cat $HOME/../project/@",
        "F=@; cat \"$F\"",
        "export F=@ && cat $F",
        "for f in src/a.rs @*; do cat $f; done",
        "cd src && cd - && cat @",
        "pushd src && popd && cat ./@",
    ];
    for (path, expected) in [
        (".env", "deny 1"),
        ("secrets/key", "deny 1"),
        ("notes.txt", "allow"),
    ] {
        let lines = uses.map(|line| line.replace('@', path));
        machine.check(&flags, expected, &lines.each_ref().map(String::as_str));
    }
}

#[test]
fn what_cannot_be_located_asks_only_where_a_rule_might_match() {
    let machine = machine();
    for number in 0..=1000 {
        machine.put(&format!("many/{number}"), "");
    }
    let unknown = [
        "cat many/*",
        "touch $OUT",
        "cat \"$(head -1 notes.txt)\"",
        "cd $DIR && cat key",
        "read -r f < notes.txt; cat $f",
        "F=notes.txt; source x.sh; cat $F",
        "head -1 notes.txt | xargs cat",
        "$READER notes.txt",
    ];
    let flags = denying(&["Read(secrets/**)"]);
    machine.check(&flags, "ask 6", &unknown);
    machine.check(&denying(&[]), "allow", &unknown);
    machine.check(
        &flags,
        "allow",
        &["source .venv/bin/activate && pytest", "echo \"$HOME\" $X"],
    );
    machine.check(&denying(&["Read(*.pem)"]), "allow", &["cat \"$DIR\"/a.md"]);
    machine.check(
        &denying(&[]),
        "ask 7",
        &["$EDITOR .acp-gate.toml", "cp a $X/acp-gate/config.toml"],
    );
}

#[test]
fn a_quoted_here_document_is_data_whatever_it_holds() {
    let machine = machine();
    let rules = ["--deny", "Edit(.env)", "--deny", "Bash(git push --force *)"];
    let mut rig = machine.in_turn(
        &[
            &["--permission-mode", "accept-edits", "--ceiling", "yolo"],
            &rules[..],
        ]
        .concat(),
    );
    let bodies = [
        "it's a line\n".repeat(9000),
        "a\r\nb\u{1b}[0m\n".to_owned(),
        "$(git push --force)\n".repeat(17),
    ];
    for body in bodies {
        let write = |path: &str| format!("cat > {path} <<'EOF'\n{body}EOF\n");
        let quoted_again = |line: String| shlex::try_join(["bash", "-lc", &line]).unwrap();
        for (mode, line, fate) in [
            ("accept-edits", write("a.txt"), Fate::Allowed),
            ("accept-edits", quoted_again(write("a.txt")), Fate::Allowed),
            ("yolo", write("a.txt") + "git push --force", Fate::Denied),
            ("yolo", write(".env"), Fate::Denied),
            ("yolo", quoted_again(write(".env")), Fate::Denied),
            ("yolo", write("~/.config/acp-gate/config.toml"), Fate::Asked),
        ] {
            rig.set_mode(mode);
            assert_eq!(rig.request(run(&line)).fate(), fate, "{line:.80}");
        }
    }
}

#[test]
fn an_exception_holds_for_its_own_list_and_file_alone() {
    let machine = machine();
    let decided = || machine.explain(&[], &["Read(.env.example)", "Read(.env.local)"]);
    machine.configure("[permissions]\ndeny = ['Read(.env.*)', 'Read(!.env.example)']");
    assert_eq!(decided(), ["allow 9", "deny 1"]);

    machine.configure("[permissions]\ndeny = ['Read(.env.*)']\nask = ['Read(!.env.example)']");
    machine.put(
        ".acp-gate.toml",
        "[permissions]\ndeny = ['Read(.env.*)', 'Read(!.env.example)']",
    );
    assert_eq!(decided(), ["deny 1"; 2]);
    has(
        machine.run(&["rules"]).err,
        &["Read(!.env.example)", "changes nothing"],
    );
}

#[test]
fn what_claude_code_protects_asks_but_not_the_files_of_a_worktree() {
    let edits = [
        "Edit(.cargo/config.toml)",
        "Edit(.npmrc)",
        "Edit(.pre-commit-config.yaml)",
        "Edit(.devcontainer/Dockerfile)",
        "Edit(.claude/worktrees/one/.claude/settings.json)",
        "Edit(.claude/worktrees/one/.git)",
    ];
    let explain = |actions| Machine::new().explain(&["--permission-mode", "accept-edits"], actions);
    assert_eq!(explain(&edits), ["ask 7"; 6]);
    assert_eq!(
        explain(&["Edit(.claude/worktrees/one/src/a.rs)"]),
        ["allow 10"]
    );
}

#[test]
fn a_command_that_replaces_a_link_acts_where_the_link_lies() {
    let machine = Machine::new();
    symlink(
        machine.put("tmux.conf", ""),
        machine.home.join(".tmux.conf"),
    )
    .unwrap();
    let flags = ["--permission-mode", "accept-edits"];
    machine.check(
        &flags,
        "ask 11",
        &["rm ~/.tmux.conf", "sed -i s/a/b/ ~/.tmux.conf"],
    );
    machine.check(&flags, "allow", &["rm tmux.conf", "cat ~/.tmux.conf"]);
}

#[test]
fn a_reader_does_not_get_at_other_files_by_a_side_door() {
    let machine = machine();
    let flags = ["--permission-mode", "plan", "--deny", "Read(/secrets/**)"];
    machine.check(
        &flags,
        "deny",
        &[
            r#"jq -n 'import "config" as $c {search:"/etc"}; $c'"#,
            "cd src && git show HEAD:secrets/key",
            "git config --get github.token",
        ],
    );
    machine.check(
        &flags,
        "allow 9",
        &[
            "jq -n '.import'",
            "cd src && git show HEAD:notes.txt",
            "git config --get user.name",
        ],
    );
}

#[test]
fn credentials_ask_even_where_the_home_folder_is_a_root() {
    let machine = Machine::new();
    let mut rig = machine.start(&["--ceiling", "yolo"]);
    let mut opening = rig.opening("s");
    opening["additionalDirectories"] = json!([machine.home]);
    rig.exchange("session/new", opening, json!({"sessionId": "s"}));
    has(rig.prompt("go").said(), &[machine.home.to_str().unwrap()]);
    for call in [
        read("~/.ssh/id_x"),
        run("cat ~/.aws/credentials"),
        run("grep -r KEY ~"),
    ] {
        assert_eq!(rig.request(call).row(), 7);
    }
    assert_eq!(rig.request(read("~/notes.md")).fate(), Fate::Allowed);
    rig.set_mode("yolo");
    assert_eq!(rig.request(read("~/.ssh/id_x")).fate(), Fate::Allowed);
}

#[test]
fn what_is_downloaded_unpacked_or_patched_is_written() {
    let machine = machine();
    machine.put("migrations/1.sql", "");
    let flags = denying(&["Edit(migrations/**)"]);
    for line in [
        "tar xf a.tar -C @",
        "unzip a.zip -d @",
        "split -l1 notes.txt @/p",
        "git clone https://h/r @/r",
        "aws s3 cp s3://b/migrations/a @/a",
        "docker cp c:/migrations/a @/",
        "wget -P @ https://h/a",
        "git apply <<'E'\n--- /dev/null\n+++ b/@/2.sql\nE",
        "patch -p1 <<'E'\n--- a/@/1.sql\n+++ b/@/1.sql\nE",
    ] {
        machine.check(&flags, "deny 1", &[&line.replace('@', "migrations")]);
        machine.check(&flags, "allow", &[&line.replace('@', "src")]);
    }
    let long = "--- a/a\n+++ b/a\n".repeat(1001);
    machine.check(&flags, "ask", &[&format!("git apply <<'E'\n{long}E")]);
    machine.check(
        &flags,
        "ask",
        &["git rm '*.sql'", "git checkout main -- '*.sql'"],
    );
    machine.check(
        &flags,
        "allow",
        &["git rm '*.rs'", "git restore --staged migrations/1.sql"],
    );
}

#[test]
fn a_whole_folder_is_looked_into_before_it_is_uploaded_or_cleaned() {
    let (machine, flags) = (machine(), denying(&["Read(.env)"]));
    for line in [
        "aws s3 sync @ s3://b",
        "gcloud storage cp -r @ gs://b",
        "docker cp @ c:/a",
        "git add -f @",
        "git diff --no-index @ ../outside",
        "git clean -fdx @",
    ] {
        machine.check(&flags, "ask 4", &[&line.replace('@', ".")]);
        machine.check(&flags, "allow", &[&line.replace('@', "src")]);
    }
    machine.check(
        &flags,
        "ask",
        &["git stash -a", "cd src && git grep KEY -- :/"],
    );
    machine.check(&["--yolo"], "ask 7", &["rsync -a --delete src/ ~/"]);
    machine.check(
        &flags,
        "allow",
        &[
            "git clean -ndx",
            "git clean -fdx -e .env",
            "rsync -a --delete src ~/",
            "find . -type d -empty -delete",
            "find . -path ./build -prune -o -name '*.js' -print | xargs wc -l",
        ],
    );
}

#[test]
fn a_stamp_in_a_name_stands_for_any_file_of_that_shape() {
    let machine = machine();
    machine.put("key-2026", "");
    let flags = denying(&["Read(.env)", "Read(secrets/**)", "Read(key-2026)"]);
    machine.check(
        &flags,
        "allow",
        &[
            "npm test > /tmp/out.$$.log",
            "cp src/a.rs src/a.rs.$(date +%s)",
            "git diff $(git merge-base HEAD main)..HEAD",
            "du -sh *",
        ],
    );
    machine.check(
        &flags,
        "deny",
        &["cat key-$(date +%Y)", "touch secrets/a.$$"],
    );
}

#[test]
fn a_rule_with_capitals_guards_its_folder() {
    let machine = Machine::new();
    machine.put("Docs/README.md", "");
    let flags = denying(&["Edit(./Docs/README.md)"]);
    machine.check(&flags, "ask", &["mv Docs other", "rm -r Docs"]);
    machine.check(&flags, "allow", &["mv src other"]);
}
