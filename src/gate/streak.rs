//! Refusals in a row, which must not flood the chat.

/// How many of them get a line each.
const MAX_LINES: usize = 3;

#[derive(Default)]
pub(super) struct Streak {
    said: Vec<String>,
    unsaid: usize,
}

impl Streak {
    /// Returns the line if it is to be said.
    pub(super) fn add(&mut self, line: String) -> Option<String> {
        if self.said.len() == MAX_LINES || self.said.contains(&line) {
            self.unsaid += 1;
            return None;
        }
        self.said.push(line.clone());
        Some(line)
    }

    /// Returns one line for all that had none.
    pub(super) fn end(&mut self) -> Option<String> {
        let calls = match std::mem::take(self).unsaid {
            0 => return None,
            1 => "1 more call was".to_owned(),
            count => format!("{count} more calls were"),
        };
        Some(format!(
            "{calls} denied or withdrawn; `acp-gate log` lists every one."
        ))
    }
}
