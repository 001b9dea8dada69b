//! Shortens a long line for a person to read, leaving out nothing but text that goes into a file.

use std::path::Path;

use rable::{Node, NodeKind};

use super::bodies::{self, HereBody, PLACEHOLDER, placeholder, replace};
use super::parser::{parse, with_stack_for};
use super::walk;
use super::word::may_run_commands;
use crate::text;

/// A body is kept whole unless it has more lines or bytes than this.
const LONG_LINES: usize = 20;
const LONG_BYTES: usize = 2000;

/// What is kept of a shortened body.
const HEAD_LINES: usize = 5;
const HEAD_CHARS: usize = 400;

/// `line` with the long here-documents that it writes to files cut short, each with a line that
/// says so.
/// `None` if there is none that can safely be cut.
pub(crate) fn abridge(line: &str) -> Option<String> {
    let bodies = long_bodies(line);
    if bodies.is_empty() || line.contains(PLACEHOLDER) {
        return None;
    }
    let skeleton = replace(line, &bodies, |index, _| placeholder(index));
    // In a line that is not fully understood, `cat` may be anything.
    if walk::script(&skeleton, None).doubt.is_some() {
        return None;
    }
    let mut documents = Vec::new();
    with_stack_for(&skeleton, || {
        for node in parse(&skeleton).unwrap_or_default().iter() {
            gather(node, &mut documents);
        }
    });
    let mut files = Vec::new();
    for (index, body) in bodies.iter().enumerate() {
        let document = documents
            .iter()
            .find(|found| found.content == placeholder(index))?;
        let body = &line[body.range.clone()];
        let ends_sooner = body.lines().any(|text| text.trim() == document.delimiter);
        if ends_sooner || (!document.is_quoted && may_run_commands(body)) {
            return None;
        }
        // A file that the line names again may be a script that it goes on to run.
        files.push(
            document
                .file
                .as_deref()
                .filter(|file| !is_named_again(file, &skeleton)),
        );
    }
    files.iter().any(Option::is_some).then(|| {
        replace(line, &bodies, |index, body| {
            files[index].map_or(body.to_owned(), |file| head(body, file))
        })
    })
}

/// The long bodies after `cat` and `tee`.
fn long_bodies(line: &str) -> Vec<HereBody<'_>> {
    let mut found = bodies::find(line);
    found.retain(|body| {
        let mut words = body.opener.split(|c: char| !c.is_ascii_alphanumeric());
        let text = &line[body.range.clone()];
        words.any(|word| word == "cat" || word == "tee")
            && (text.len() > LONG_BYTES || text.lines().count() > LONG_LINES)
    });
    found
}

fn head(body: &str, file: &str) -> String {
    let lines: Vec<&str> = body.lines().take(HEAD_LINES).collect();
    format!(
        "{}\n[… shortened by acp-gate: {} lines in all, {} bytes, are written to {file}]\n",
        text::clip(&lines.join("\n"), HEAD_CHARS),
        body.lines().count(),
        body.len(),
    )
}

fn is_named_again(file: &str, skeleton: &str) -> bool {
    let name = Path::new(file)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let words = skeleton.split(|c: char| c.is_whitespace() || "/'\"=;&|<>()".contains(c));
    let may_name = |word: &&str| {
        word.contains(['*', '?'])
            || Path::new(word)
                .file_stem()
                .is_some_and(|stem| *stem == *name)
    };
    words.filter(may_name).count() != 1
}

struct Document {
    delimiter: String,
    content: String,
    is_quoted: bool,
    /// The file that it is copied to, if that is all that happens to it.
    file: Option<String>,
}

/// Looks at plain lists alone. In a pipe or a substitution, another command may get the text.
fn gather(node: &Node, documents: &mut Vec<Document>) {
    match &node.kind {
        NodeKind::List { items } => {
            for item in items {
                gather(&item.command, documents);
            }
        }
        NodeKind::Command {
            words, redirects, ..
        } => {
            for redirect in redirects {
                if let NodeKind::HereDoc {
                    delimiter,
                    content,
                    quoted,
                    ..
                } = &redirect.kind
                {
                    let file = destination(words, redirects);
                    documents.push(Document {
                        delimiter: delimiter.clone(),
                        content: content.clone(),
                        is_quoted: *quoted,
                        file,
                    });
                }
            }
        }
        _ => {}
    }
}

fn destination(words: &[Node], redirects: &[Node]) -> Option<String> {
    let literal = |node: &Node| match &node.kind {
        NodeKind::Word { value, .. } if !value.contains(['$', '`', '(', '*', '?', '[', '{']) => {
            shlex::split(value)?.pop()
        }
        _ => None,
    };
    let words: Vec<String> = words.iter().map(literal).collect::<Option<_>>()?;
    let mut files = match words.split_first()? {
        (program, []) if program == "cat" => Vec::new(),
        (program, operands) if program == "tee" => operands
            .iter()
            .filter(|word| *word != "-a")
            .cloned()
            .collect(),
        _ => return None,
    };
    for redirect in redirects {
        match &redirect.kind {
            NodeKind::HereDoc { .. } => {}
            NodeKind::Redirect { op, target, .. } if op == ">" || op == ">>" => {
                files.push(literal(target)?)
            }
            _ => return None,
        }
    }
    files.retain(|file| file != "/dev/null");
    let is_plain = |file: &String| !file.split('/').any(|name| name == "dev" || name == "proc");
    files
        .pop()
        .filter(|file| files.is_empty() && is_plain(file))
}
