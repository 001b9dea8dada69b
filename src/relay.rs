//! Stands between an agent's adapter and the program behind it, and lets the flavor rewrite what goes there.

use std::io::{self, BufRead, Write};
use std::process::{Command, Stdio};

use crate::flavor::{self, RELAY_VARIABLE, Relay};
use crate::wire;

/// Returns the program's exit status.
pub(crate) fn run(description: &str) -> Result<u8, String> {
    let Relay { flavor, argv, unset, trusted } =
        serde_json::from_str(description).map_err(|error| format!("{RELAY_VARIABLE}: {error}"))?;
    let rewrite = flavor::named(&flavor)?.relay.ok_or(format!("{flavor} has no relay"))?;
    let (program, arguments) = argv.split_first().ok_or(format!("{RELAY_VARIABLE} names no program"))?;
    let mut command = Command::new(program);
    command.args(arguments).args(std::env::args_os().skip(1)).env_remove(RELAY_VARIABLE).env_remove(unset);
    let mut child =
        command.stdin(Stdio::piped()).spawn().map_err(|error| format!("cannot start {program}: {error}"))?;
    let mut input = child.stdin.take().ok_or("the program has no input")?;
    std::thread::spawn(move || -> io::Result<()> {
        for line in io::stdin().lock().lines() {
            let line = line?;
            // What cannot be read cannot be made to ask.
            let Ok(mut message) = wire::read(&line) else { continue };
            let first = rewrite(&mut message, trusted).map(|first| format!("{first}\n")).unwrap_or_default();
            input.write_all(format!("{first}{}\n", wire::patch(&line, &message)).as_bytes())?;
        }
        Ok(())
    });
    let status = child.wait().map_err(|error| error.to_string())?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
