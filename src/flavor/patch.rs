//! The patches that OpenAI's models write: a line that starts with `***` names each file.

use crate::message::Diff;

const HEADERS: [(&str, &str); 4] = [
    ("add file:", "add"),
    ("update file:", "update"),
    ("delete file:", "delete"),
    ("move to:", "move"),
];

/// One for each file that the patch may touch. Agents are lenient about headers, so whatever looks
/// like one counts.
pub(super) fn diffs(patch: &str) -> Vec<Diff> {
    let mut diffs: Vec<Diff> = Vec::new();
    for line in patch.split(['\n', '\r']) {
        if let Some(diff) = header(line) {
            diffs.push(diff);
        } else if let Some(diff) = diffs.last_mut() {
            let (mark, text) = line.split_at_checked(1).unwrap_or_default();
            for (side, marks) in [
                (&mut diff.old_text, [" ", "-"]),
                (&mut diff.new_text, [" ", "+"]),
            ] {
                if marks.contains(&mark) {
                    side.get_or_insert_default().extend([text, "\n"]);
                }
            }
        }
    }
    diffs
}

fn header(line: &str) -> Option<Diff> {
    let rest = line.trim().strip_prefix("***")?.trim_start();
    HEADERS.iter().find_map(|(words, kind)| {
        let (start, path) = rest.split_at_checked(words.len())?;
        start.eq_ignore_ascii_case(words).then(|| Diff {
            path: path.trim().to_owned(),
            old_text: None,
            new_text: Some(String::new()),
            kind: Some((*kind).to_owned()),
        })
    })
}
