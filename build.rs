//! Lays out a release build on Linux so that little of it is resident.
//!
//! The kernel maps a program in pieces of 64 KiB. A session runs a fifth of the code, but that
//! fifth is spread over nearly all the pieces unless the linker puts it side by side.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Written by `bench/order.py`. A name that is out of date costs memory, and nothing else.
const HOT_FUNCTIONS: &str = include_str!("assets/hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = variable("HOST") == variable("TARGET");
    if !(cfg!(target_os = "linux") && is_native && variable("PROFILE") == "release") {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = folder.join("hot.ld");
    fs::write(&script, linker_script())?;
    for argument in [
        format!("-T{}", script.display()),
        "-Wl,-z,pack-relative-relocs".to_owned(),
    ] {
        if is_supported(&argument, &folder)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn linker_script() -> String {
    let names = HOT_FUNCTIONS.lines().filter(|line| !line.starts_with('#'));
    let sections: String = names
        .map(|name| format!("*(.text.{name} .text.unlikely.{name})\n"))
        .collect();
    format!("SECTIONS {{ .text.hot : {{ *crt*.o(.text)\n{sections} }} }} INSERT AFTER .text;\n")
}

/// Whether an empty program that is linked with `argument` runs. Some linkers read no scripts, and
/// a glibc before 2.36 reads no packed relocations.
fn is_supported(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let linked = Command::new(variable("RUSTC"))
        .args(flags.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg={argument}"))
        .arg("--out-dir")
        .args([folder, &folder.join("probe.rs")])
        .status()?;
    let probe = || Command::new(folder.join("probe")).status();
    Ok(linked.success() && probe().is_ok_and(|status| status.success()))
}
