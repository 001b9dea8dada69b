//! What an agent keeps for itself outside the workspace costs no prompt, and opens nothing else.

use Fate::{Allowed, Asked, Denied};

use crate::support::*;

const MANIFEST: &str = r#"
command = ["sh"]
files.home = ".mine"
files.output = ["runs/*/{session}"]
files.memory = ["projects/{project}/memory"]
"#;

fn session(machine: &Machine, flags: &[&str]) -> Rig {
    machine.add_manifest("mine", MANIFEST);
    machine.in_turn(&[&["--flavor", "mine"], flags].concat())
}

fn own(machine: &Machine, path: &str) -> String {
    let slug = machine
        .workspace
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_alphanumeric(), "-");
    let path = machine.put(
        &format!("../home/.mine/{}", path.replace("SLUG", &slug)),
        "x",
    );
    path.canonicalize().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn a_sessions_own_output_can_be_read_and_not_changed() {
    let machine = Machine::new();
    let mut rig = session(&machine, &["--permission-mode", "accept-edits"]);
    let [saved, others] = ["runs/a/s/1.txt", "runs/a/t/1.txt"].map(|path| own(&machine, path));
    let link = saved.replace("1.txt", "link");
    std::os::unix::fs::symlink(machine.path("../outside/secret"), &link).unwrap();
    let calls = [
        read(&saved),
        run(&format!("tail -n 5 {saved}")),
        edit(&saved),
        read(&others),
        read(&link),
    ];
    let fates = calls.map(|call| rig.request(call).fate());
    assert_eq!(fates, [Allowed, Allowed, Asked, Asked, Asked]);
}

#[test]
fn the_projects_memory_is_edited_like_the_workspace() {
    let machine = Machine::new();
    let paths = [
        "projects/SLUG/memory/a.md",
        "projects/other/memory/a.md",
        "settings.json",
    ];
    let paths = paths.map(|path| own(&machine, path));
    for (mode, expected) in [
        ("plan", [Denied, Denied, Denied]),
        ("default", [Asked, Asked, Asked]),
        ("accept-edits", [Allowed, Asked, Asked]),
    ] {
        let mut rig = session(&machine, &["--permission-mode", mode]);
        assert_eq!(rig.request(read(&paths[0])).fate(), Allowed, "{mode}");
        let fates = paths.each_ref().map(|path| rig.request(edit(path)).fate());
        assert_eq!(fates, expected, "{mode}");
    }
    let mut rig = session(&machine, &denying(&["Edit(~/.mine/**)"]));
    assert_eq!(rig.request(edit(&paths[0])).fate(), Denied);
}
