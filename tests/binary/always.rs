//! What "always" stores, and the other ways to store a rule.

use crate::support::*;

const EDITS: &[&str] = &["--permission-mode", "accept-edits"];

#[test]
fn always_covers_the_same_job_and_no_destructive_sibling() {
    let machine = Machine::new();
    // The command that is answered, one that then runs, and those that still ask.
    let cases: &[(&str, &str, &[&str])] = &[
        (
            "python -m pytest one",
            "python -m pytest two",
            &["python -m pip install x", "python x.py"],
        ),
        (
            "pnpm --filter web test one",
            "pnpm --filter web test two",
            &["pnpm --filter web publish"],
        ),
        (
            "uv run pytest -k one",
            "uv run pytest two",
            &["uv run rm -r src"],
        ),
        (
            "git checkout -b one",
            "git checkout -b two",
            &["git checkout -- .", "git checkout -b two -f"],
        ),
        (
            "gofmt -w one",
            "gofmt -w two",
            &["gofmt -w ../outside/secret"],
        ),
        (
            "docker compose logs one",
            "docker compose logs -f two",
            &["docker compose down -v"],
        ),
        (
            "bd show one",
            "bd show two",
            &["bd delete x", "bd show two --force"],
        ),
        ("bd frob one", "bd frob one", &["bd frob two"]),
        (
            "pnpm prisma generate",
            "pnpm prisma generate",
            &["pnpm prisma migrate reset --force"],
        ),
        (
            "git push origin topic",
            "git push -u origin other",
            &[
                "git push --force origin topic",
                "git push origin topic --force",
                "git push origin +topic",
                "git push origin :topic",
                "git push origin main",
                "git push origin topic main",
            ],
        ),
        (
            "make test",
            "make test -j4",
            &["make test deploy", "make test clean"],
        ),
        (
            "./gradlew test",
            "./gradlew test --info",
            &["./gradlew test publish"],
        ),
        (
            "git stash",
            "git stash pop",
            &["git stash drop", "git stash clear"],
        ),
        (
            "gh api repos/o/r",
            "gh api repos/o/r/pulls --paginate",
            &["gh api repos/o/r -X DELETE"],
        ),
        (
            "gh pr view 1",
            "gh pr view 2 --json title",
            &["gh pr merge 1"],
        ),
        (
            "curl -s localhost:3000/a",
            "curl localhost:3000/b",
            &["curl example.com", "curl -X POST localhost:3000/a"],
        ),
        (
            "kubectl get pods",
            "kubectl -n a get jobs",
            &["kubectl delete pods"],
        ),
        (
            "CI=1 timeout 60 cargo test a",
            "cargo test b",
            &["cargo publish"],
        ),
        (
            "aws logs tail a",
            "aws logs tail b",
            &["aws logs delete-log-group a"],
        ),
        (
            "bin/rails db:create",
            "bin/rails db:create --trace",
            &["bin/rails db:create db:drop"],
        ),
        (
            "tool docs list",
            "tool docs list a",
            &["tool docs purge-all", "tool docs list --rm"],
        ),
        (
            "docker build -f a.docker .",
            "docker build -t b .",
            &["docker build --push ."],
        ),
        ("gh pr close 1", "gh pr close 2", &["gh pr close 2 -d"]),
        (
            "npm run dev:db",
            "npm run dev:db -- -v",
            &["npm run dev:db -- drop"],
        ),
        (
            "cargo run -- list",
            "cargo run -- show a",
            &["cargo run -- delete --all"],
        ),
        (
            "go test ./a",
            "go test -run B ./...",
            &["go test -exec 'rm -r' ./..."],
        ),
        ("pytest a", "pytest -x b", &["pytest --basetemp=src"]),
        (
            "mvn -B clean test -Dtest=A",
            "mvn -B clean test -Dtest=B",
            &["mvn -B clean test deploy"],
        ),
        (
            "docker compose exec web pytest a",
            "docker compose exec web pytest b",
            &["docker compose exec web sh"],
        ),
        (
            "npm install left-pad",
            "npm install left-pad",
            &["npm install other"],
        ),
    ];
    for (answered, alike, others) in cases {
        let explained = machine.run(&[&["explain", "--json", answered], EDITS].concat());
        let always = lines(&explained.out)[0]["always"].clone();
        let rules = always.as_array().unwrap_or_else(|| panic!("{answered}"));
        let flags = rules
            .iter()
            .flat_map(|rule| ["--allow", rule.as_str().unwrap()]);
        let flags: Vec<_> = flags.chain(EDITS.iter().copied()).collect();
        machine.check(&flags, "allow", &[answered, alike]);
        machine.check(&flags, "ask", others);
    }
}

#[test]
fn no_secret_is_stored() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    for command in [
        "API_KEY=sk-abcdefghijklmnopqrstuv npm test",
        "DB_PASS=x1 npm test",
        "STRIPE_SK=abcdef12345 npm test",
        "tool --pass hunter2",
        "tool login hunter2",
        "deploy --token abcd1234",
        "psql postgres://me:hunter2@db/app -c 'select 1'",
        "mysql -phunter2 -e 'select 1'",
    ] {
        assert_eq!(
            rig.request(run(command)).offered(),
            ["Allow once", "Reject"],
            "{command}"
        );
    }
    has(
        rig.prompt("/gate allow Bash(TOKEN=abcd1234 make)").said(),
        &["secret"],
    );
    has(
        rig.prompt("/gate allow Bash(TOKEN=* make)").said(),
        &["now allowed"],
    );
}

#[test]
fn one_always_is_offered_and_its_label_fits_a_line() {
    let mut rig = Machine::new().in_turn(&[]);
    let long = format!("frob '{}'", "word ".repeat(60));
    let many: Vec<_> = (0..12).map(|step| format!("frob step{step}")).collect();
    for (command, shown) in [
        (format!("{long} && cargo test"), "Bash(cargo test *)"),
        (many.join("; "), "12"),
    ] {
        let asked = rig.request(run(&command));
        let offered = asked.offered();
        assert_eq!(offered.len(), 3);
        assert!(offered[1].chars().count() <= 80, "{offered:?}");
        has(offered[1], &[shown]);
    }
}

#[test]
fn for_a_temporary_file_it_names_the_folder() {
    let machine = Machine::new();
    machine.put("../scratch/keep", "");
    let temporary = machine.path("../scratch");
    let machine = machine.with("TMPDIR", &temporary);
    let mut rig = machine.in_turn(EDITS);
    let asked = rig.request(edit("../scratch/one.py"));
    rig.choose(&asked, "allow_always");
    for (call, fate) in [
        (edit("../scratch/other.py"), Fate::Allowed),
        (
            run("ls > ../scratch/list; cat ../scratch/list"),
            Fate::Allowed,
        ),
        (edit("../outside/other.py"), Fate::Asked),
        (edit("../scratch/.git/hooks/pre-commit"), Fate::Asked),
    ] {
        assert_eq!(rig.request(call.clone()).fate(), fate, "{call}");
    }
    has(
        machine.run(&["explain", "Edit(/tmp/scratch.py)"]).out,
        &["Edit(//tmp/**)"],
    );
}

#[test]
fn a_rule_can_be_added_in_the_chat_and_on_the_command_line() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&[]);
    assert_eq!(rig.request(run("Frob a")).fate(), Fate::Asked);
    has(
        rig.prompt("/gate Allow `Bash(Frob *)`").said(),
        &["`Bash(Frob *)` is now allowed"],
    );
    assert_eq!(rig.request(run("Frob a")).fate(), Fate::Allowed);
    has(
        rig.prompt("/gate allow make all").said(),
        &["did you mean `Bash(make all)`?"],
    );
    has(rig.prompt("/gate allow").said(), &["name a rule"]);

    let add = |rule| machine.run(&["rules", "--add", "Bash(make *)", "--add", rule]);
    assert_eq!(add("Bsh(x)").status, 2);
    machine.check(&[], "ask", &["make all"]);
    assert_eq!(add("Bash(just *)").status, 0);
    machine.check(&[], "allow 8", &["make all", "just a", "Frob b"]);
    has(
        rig.prompt("/gate undo").said(),
        &["Bash(make *)", "Bash(just *)"],
    );
}
