//! The npm package, with this build inside, installed outside the checkout.

use std::path::Path;
use std::process::Command;

use crate::support::*;

/// Runs a line with the real `PATH`, which has Node, and with no network.
fn shell(machine: &Machine, line: &str) -> Ran {
    let mut command = Command::new("sh");
    command
        .args(["-ec", line])
        .env_clear()
        .envs([
            ("npm_config_offline", "true"),
            ("npm_config_update_notifier", "false"),
            ("GATE", GATE),
            ("ROOT", env!("CARGO_MANIFEST_DIR")),
        ])
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", &machine.home)
        .current_dir(&machine.workspace);
    machine.finish(&mut command, "")
}

#[test]
fn the_package_runs_the_gate_and_setup_prints_a_path_that_outlasts_npxs_cache() {
    let machine = Machine::new();
    let pack = r#"system=$(node -p 'process.platform + "-" + process.arch')
        # A stand-in of the real size would take long to compress.
        printf '#!/bin/sh\nexec "${0%%/*}/real" "$@"\n' >stand-in
        PACK_FOLDER=. "$ROOT/npm/pack" "$system=stand-in""#;
    let packed = shell(&machine, pack);
    assert_eq!(packed.status, 0, "{packed:?}");
    has(
        &packed.out,
        &[concat!("acp-gate-", env!("CARGO_PKG_VERSION"), ".tgz")],
    );
    let install = r#"npm install --global --prefix ../global ./*.tgz
        npx --yes --package ./*.tgz true
        for stand_in in $(find .. -path '*/native/*' -name acp-gate); do cp "$GATE" "${stand_in%/*}/real"; done"#;
    let installed = shell(&machine, install);
    assert_eq!(installed.status, 0, "{installed:?}");
    let server = |gate: &str| {
        let ran = shell(&machine, &format!("{gate} setup zed --agent claude"));
        serde_json::from_str::<Value>(&ran.out).unwrap()["agent_servers"]["claude-gated"].take()
    };

    let global = "../global/bin/acp-gate";
    has(
        &server(global)["command"],
        &["global/lib/node_modules/acp-gate/native"],
    );
    assert_eq!(
        shell(&machine, &format!("{global} explain --expect deny ls")).status,
        1
    );
    has(
        shell(&machine, &format!("echo ls | {global} explain -")).out,
        &["allow in default"],
    );

    let lasting = server("npx --yes --package ./*.tgz acp-gate");
    assert!(!lasting.to_string().contains("_npx"), "{lasting}");
    std::fs::remove_dir_all(machine.home.join(".npm")).unwrap();
    let program = Path::new(lasting["command"].as_str().unwrap());
    assert!(program.starts_with(&machine.home));
    has(
        shell(&machine, &format!("{} --version", program.display())).out,
        &["acp-gate"],
    );

    let elsewhere = shell(
        &machine,
        &format!("cd ../global/lib/*/acp-gate/native; mv ./* other-x64; cd - >/dev/null; {global}"),
    );
    has(
        elsewhere.err,
        &["no binary for", "only for other-x64", "cargo install"],
    );
}
