//! Asking a person on the terminal.

use std::io::{BufRead, IsTerminal};

use tokio::sync::mpsc;

use super::out::{self, BOLD};
use crate::acp::question;
use crate::client::Ask;
use crate::message::Diff;
use crate::policy::Verdict;
use crate::text;

const DIFF_LINES: usize = 200;

pub(super) struct Terminal {
    typed: mpsc::UnboundedReceiver<String>,
}

impl Terminal {
    /// `None` if nobody is there to see a question and answer it.
    pub(super) fn open() -> Option<Self> {
        (std::io::stdin().is_terminal() && std::io::stderr().is_terminal()).then(|| {
            let (sender, typed) = mpsc::unbounded_channel();
            std::thread::spawn(move || {
                std::io::stdin()
                    .lock()
                    .lines()
                    .map_while(Result::ok)
                    .try_for_each(|line| sender.send(line))
            });
            Self { typed }
        })
    }

    /// The option that the person picked. `None` for anything but a clear choice.
    pub(super) async fn ask(&mut self, ask: &Ask) -> Option<usize> {
        // What was typed before the question was seen is no answer to it.
        while self.typed.try_recv().is_ok() {}
        anstream::eprint!("{}  > ", render(ask));
        let typed = self.typed.recv().await?.trim().to_lowercase();
        let is_yes_or_no =
            ask.request.options.len() <= 3 && ask.about().is_some_and(|about| !about.needs_choice);
        let number = if is_yes_or_no && ["y", "yes"].contains(&typed.as_str()) {
            1
        } else {
            typed.parse::<usize>().ok()?
        };
        number
            .checked_sub(1)
            .filter(|index| *index < ask.request.options.len())
    }
}

/// The question with its command or diff, and its options.
pub(super) fn render(ask: &Ask) -> String {
    let call = question::shown_call(&ask.request);
    let title = call.title.split('\n');
    let mut lines: Vec<String> = title
        .map(|line| out::styled(BOLD, text::printable(line)))
        .collect();
    for item in &call.content {
        for line in item.text().unwrap_or_default().lines() {
            lines.push(text::printable(line).into_owned());
        }
        if let Some(Diff {
            path,
            old_text,
            new_text,
            ..
        }) = item.diff()
        {
            lines.push(text::one_line(path).into_owned());
            let old: Vec<&str> = old_text.iter().flat_map(|text| text.lines()).collect();
            let new: Vec<&str> = new_text.iter().flat_map(|text| text.lines()).collect();
            lines.extend(diff(&old, &new));
        }
    }
    let options = ask
        .request
        .options
        .iter()
        .enumerate()
        .map(|(index, option)| format!("[{}] {}", index + 1, text::one_line(&option.name)));
    lines.push(options.collect::<Vec<_>>().join("  "));
    lines.iter().map(|line| format!("  │ {line}\n")).collect()
}

/// The lines between what the two texts share at their start and at their end.
fn diff(old: &[&str], new: &[&str]) -> Vec<String> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let mut lines = Vec::new();
    for (sign, verdict, text) in [('-', Verdict::Deny, old), ('+', Verdict::Allow, new)] {
        let changed = &text[start..text.len() - end];
        lines.extend(changed.iter().take(DIFF_LINES).map(|line| {
            out::styled(
                out::colour(verdict),
                format!("{sign} {}", text::printable(line)),
            )
        }));
        if changed.len() > DIFF_LINES {
            lines.push(format!(
                "{sign} … and {} more lines",
                changed.len() - DIFF_LINES
            ));
        }
    }
    lines
}
