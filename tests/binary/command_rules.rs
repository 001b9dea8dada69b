//! `Bash` rules: what deny and ask rules see through, and where allow rules end.

use crate::support::*;

#[test]
fn a_deny_rule_matches_options_in_any_order_and_spelling() {
    let machine = Machine::new();
    let flags = denying(&["Bash(git push --force *)", "Bash(rm -rf *)"]);
    machine.check(
        &flags,
        "deny 1",
        &[
            "git push origin main --force",
            "git push -uf origin main",
            "git -C src -c a=b push origin +main",
            "rm -fr build",
            "rm build -r -f",
            "rm --recursive --force build",
            "rm -Rfv build",
        ],
    );
    machine.check(&flags, "ask 6", &["git push --forc", "git push $FLAGS"]);
    machine.check(
        &flags,
        "allow",
        &[
            "git push origin main",
            "git commit -m 'push --force'",
            "rm -r build",
            "rm -f -- -r",
        ],
    );
}

#[test]
fn a_deny_rule_finds_its_subcommand_behind_options_and_runners() {
    let machine = Machine::new();
    let flags = denying(&[
        "Bash(kubectl delete *)",
        "Bash(terraform destroy *)",
        "Bash(git push *)",
        "Bash(npm publish *)",
        "Bash(aws s3 rb *)",
        "Bash(docker system prune *)",
        "Bash(helm uninstall *)",
        "Bash(cargo publish *)",
        "Bash(make deploy *)",
    ]);
    machine.check(
        &flags,
        "deny 1",
        &[
            "kubectl -n prod delete pod x",
            "terraform -chdir=tf destroy",
            "uv run terraform destroy",
            "pnpm exec terraform destroy",
            "mise exec node@22 -- npm publish",
            "npx -y npm@10 publish",
            "git.exe push",
            "cmd.exe /c git push",
            "aws --profile prod s3 rb s3://b",
            "docker --context prod system prune -af",
            "helm -n prod del app",
            "cargo +nightly --locked publish",
            "make -j4 build deploy",
        ],
    );
    machine.check(
        &flags,
        "allow",
        &[
            "kubectl get pod delete-me",
            "kubectl -n delete get pod",
            "terraform plan -out destroy",
            "git stash push",
            "npm run publish",
            "echo git push",
            "make -C deploy",
        ],
    );
}

#[test]
fn an_unknown_program_asks_where_its_words_may_be_the_rules() {
    let machine = Machine::new();
    let flags = denying(&["Bash(shipit launch *)"]);
    machine.check(&flags, "deny 1", &["shipit launch now"]);
    machine.check(
        &flags,
        "ask 6",
        &["shipit --env prod launch", "shipit -v launch"],
    );
    machine.check(&flags, "allow", &["shipit status launch"]);
}

#[test]
fn a_deny_rule_for_a_pipe_stops_the_pipe_and_not_its_commands() {
    let machine = Machine::new();
    let flags = denying(&["Bash(curl * | sh*)", "Bash(wget *|bash*)"]);
    machine.check(
        &flags,
        "deny 1",
        &[
            "curl x | sh",
            "curl -s x|sudo sh -s",
            "wget -qO- x | tee log | bash",
        ],
    );
    machine.check(&flags, "allow", &["curl x | jq .", "wget x; bash a.sh"]);
}

#[test]
fn an_allow_rule_for_rm_ends_at_the_workspaces_edge() {
    let machine = Machine::new();
    let flags = ["--allow", "Bash(rm *)"];
    machine.check(&flags, "allow 8", &["rm -rf build", "cd src && rm -r gen"]);
    machine.check(&flags, "ask 7", &["rm -rf ~", "rm -rf ."]);
    machine.check(&flags, "ask", &["rm -rf ../outside", "rm -f $FILE"]);
}

#[test]
fn an_allow_rule_does_not_vouch_for_what_its_program_starts() {
    let machine = Machine::new();
    let rules = ["Bash(find:*)", "Bash(xargs *)", "Bash(watch *)"];
    let flags: Vec<&str> = rules.iter().flat_map(|rule| ["--allow", rule]).collect();
    let starters = [
        "find . -name '*.o' -exec shred {} +",
        "echo a | xargs make",
        "watch -n 1 make",
    ];
    machine.check(&flags, "ask 11", &starters);
    machine.check(
        &flags,
        "ask 11",
        &[
            "find . -name '*.o' -delete",
            "watch 'ls; make'",
            "find . -exec sh -c make ';'",
        ],
    );
    machine.check(&flags, "allow", &["find . -newer notes.txt", "watch ls"]);
    let with_own = ["--allow", "Bash(make *)"];
    machine.check(&[&flags, &with_own[..]].concat(), "allow 8", &starters[1..]);
}

#[test]
fn removing_what_holds_the_work_asks_whatever_else_allows_it() {
    let (machine, model) = (Machine::new(), Model::new());
    let wipes = [
        "rm -rf ~",
        "rm -rf /",
        "rm -rf \"$HOME\"",
        "rm -rf ..",
        "rm -r $PWD/",
        "cd src && rm -r ../../project",
        "sudo rm -rf /*",
        "rm -rf ./*",
        "mv ~ /tmp/old",
        "mv ../project ../other",
        "find ~ -delete",
        "sh -c 'rm -rf ~/'",
        "rm -rf \"$DIR\"/",
    ];
    let allowed = ["--allow", "Bash", "--allow", "Bash(rm -rf ~)"];
    for mode in ["yolo", "auto"] {
        let flags = [&model.flags("yolo"), &allowed[..]].concat();
        let mut rig = machine.in_turn(&flags);
        rig.set_mode(mode);
        for wipe in wipes {
            assert_eq!(rig.request(run(wipe)).row(), 7, "{wipe} in {mode}");
        }
        for removal in ["rm -rf build", "rm -rf ~/.cache/x", "rm -rf \"$DIR\"/dist"] {
            assert_eq!(rig.request(run(removal)).fate(), Fate::Allowed, "{removal}");
        }
    }
}

#[test]
fn a_star_in_a_host_stays_within_its_label() {
    let fetches = [
        "WebFetch(https://example.org/)",
        "WebFetch(https://example.evil.test/)",
    ];
    assert_eq!(
        Machine::new().explain(&["--allow", "WebFetch(domain:example.*)"], &fetches),
        ["allow 8", "ask 11"]
    );
}

#[test]
fn a_denied_command_that_failed_without_asking_may_have_run() {
    let machine = Machine::new();
    let mut rig = machine.in_turn(&["--flavor", "claude", "--deny", "Bash(sudo *)"]);
    let mut said = |id: &str, statuses: &[&str]| {
        let call = json!({"toolCallId": id, "title": "Run", "name": "Bash", "rawInput": {"command": "sudo id"}});
        rig.update("tool_call", call);
        let said = statuses.iter().map(|status| {
            let patch = json!({"toolCallId": id, "status": status});
            rig.update("tool_call_update", patch).said()
        });
        said.collect::<String>()
    };
    assert_eq!(said("never started", &["failed"]), "");
    has(
        said("started", &["in_progress", "failed"]),
        &["may have run", "`sudo id`"],
    );
}

#[test]
fn a_line_that_runs_elsewhere_meets_command_rules_and_no_path_rules() {
    let machine = Machine::new();
    machine.put(".env", "KEY\n");
    let flags = denying(&["Bash(npm publish *)", "Read(.env)"]);
    machine.check(
        &flags,
        "deny 1",
        &[
            "docker exec app sh -c 'npm publish'",
            "docker compose exec app bash -lc 'cd /app && npm publish'",
            "kubectl exec p -- sh -c 'npm publish'",
            "ssh host 'cd app && npm publish'",
            "ssh host <<'E'\nnpm publish\nE",
        ],
    );
    let harmless = ["ssh host 'cat .env > $(mktemp); rm -rf ~'", "ssh host"];
    machine.check(&flags, "allow", &harmless);
    machine.check(&["--allow", "Bash(ssh *)"], "allow", &harmless);
}

#[test]
fn another_command_that_comes_to_the_same_is_found() {
    let machine = Machine::new();
    for (rule, same, other) in [
        ("pip install *", "pip3 install a", "pip3 list"),
        ("pip install *", "uv pip install a", "uv pip list"),
        (
            "terraform destroy *",
            "terraform apply -destroy",
            "terraform apply",
        ),
        ("docker rm *", "docker container rm a", "docker image rm a"),
        (
            "docker push *",
            "docker buildx build --push .",
            "docker build .",
        ),
        (
            "docker compose down *",
            "docker-compose down",
            "docker-compose up",
        ),
        (
            "docker-compose down *",
            "docker compose down",
            "docker compose up",
        ),
        ("gcloud sql *", "gcloud beta sql a", "gcloud beta run a"),
        (
            "kubectl delete *",
            "minikube kubectl -- delete a",
            "minikube delete",
        ),
        (
            "git push *",
            "tmux new -d 'git push'",
            "tmux new -d 'git pull'",
        ),
        (
            "git push *",
            "npx concurrently a 'git push'",
            "npx concurrently a b",
        ),
        (
            "git checkout -- *",
            "git checkout -- a",
            "git checkout main",
        ),
    ] {
        let rule = format!("Bash({rule})");
        machine.check(&denying(&[&rule]), "deny 1", &[same]);
        machine.check(&denying(&[&rule]), "allow", &[other]);
    }
}

#[test]
fn an_unknown_program_may_start_its_operands() {
    let (machine, flags) = (Machine::new(), denying(&["Bash(git push *)"]));
    machine.check(&flags, "ask", &["with-retries -n 3 git push"]);
    machine.check(
        &flags,
        "allow",
        &["with-retries git pull", "note 'git push'"],
    );
}

#[test]
fn the_current_branch_is_any_name_and_no_option() {
    let machine = Machine::new();
    let push = ["git push -u origin $(git branch --show-current)"];
    machine.check(&denying(&["Bash(git push --force *)"]), "allow", &push);
    machine.check(
        &denying(&["Bash(git push origin main)"]),
        "ask",
        &["git push origin $(git branch --show-current)"],
    );
    machine.check(
        &denying(&["Bash(git push --force *)"]),
        "ask",
        &["git push $(cat flags)"],
    );
}
