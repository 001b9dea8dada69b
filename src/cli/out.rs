//! Printing: colour only on a terminal and without `NO_COLOR`, and a closed pipe is no error.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::core::{Decision, Project};
use crate::platform::stderr;
use crate::policy::Verdict;
use crate::text;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();

/// Returns whether anyone is still reading.
pub(super) fn print(text: impl Display) -> bool {
    let mut stdout = anstream::stdout().lock();
    write!(stdout, "{text}")
        .and_then(|()| stdout.flush())
        .is_ok()
}

pub(super) fn line(text: impl Display) -> bool {
    print(format_args!("{text}\n"))
}

pub(super) fn warn(message: &str) {
    stderr::write(&format!("acp-gate: {}\n", text::printable(message)));
    stderr::flush();
}

pub(super) fn warn_of_ignored(project: &Project) {
    for ignored in &project.ignored {
        warn(&format!(
            "this workspace is not trusted, so {ignored} do not count"
        ));
    }
}

pub(super) fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(super) fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Allow => AnsiColor::Green,
        Verdict::Checker => AnsiColor::Cyan,
        Verdict::Ask => AnsiColor::Yellow,
        Verdict::Deny => AnsiColor::Red,
    }
    .on_default()
}

pub(super) fn decision(decision: &Decision) -> String {
    styled(colour(decision.verdict), decision)
}

/// For the person, beside output that a script may read.
pub(super) fn note(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
