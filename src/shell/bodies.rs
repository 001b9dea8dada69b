//! The bodies of here-documents, found without the parser so that it need not read them.
//!
//! The search is only a guess. Each body is replaced by a placeholder, which the parser must then
//! find as the whole content of just such a here-document.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub(super) const PLACEHOLDER: &str = "acp-gate-here-document-";

pub(super) struct HereBody<'l> {
    /// The line that opens it.
    pub(super) opener: &'l str,
    pub(super) delimiter: &'l str,
    pub(super) is_quoted: bool,
    pub(super) strips_tabs: bool,
    /// With its last line break.
    pub(super) range: Range<usize>,
}

pub(super) fn find(line: &str) -> Vec<HereBody<'_>> {
    static OPENER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|[^<])<<(-?)[ \t]*(['"\\]?)([A-Za-z0-9_.-]+)"#)
            .expect("the pattern is a constant")
    });
    let mut bodies = Vec::new();
    let mut open: Option<HereBody<'_>> = None;
    let mut end = 0;
    for text in line.split_inclusive('\n') {
        let start = end;
        end += text.len();
        if let Some(body) = open.take_if(|body| body.ends_at(text.trim_end_matches('\n'))) {
            bodies.push(HereBody {
                range: body.range.start..start,
                ..body
            });
        } else if open.is_none() && text.contains("<<") {
            open = OPENER.captures(text).map(|found| {
                let (_, [dash, quote, delimiter]) = found.extract();
                HereBody {
                    opener: text,
                    delimiter,
                    is_quoted: !quote.is_empty(),
                    strips_tabs: dash == "-",
                    range: end..end,
                }
            });
        }
    }
    bodies
}

impl HereBody<'_> {
    fn stripped<'t>(&self, text: &'t str) -> &'t str {
        if self.strips_tabs {
            text.trim_start_matches('\t')
        } else {
            text
        }
    }

    fn ends_at(&self, text: &str) -> bool {
        self.stripped(text) == self.delimiter
    }

    /// Whether every shell takes all of it as text. Some drop a few control characters before they
    /// look for the end.
    pub(super) fn is_data(&self, line: &str) -> bool {
        let hides_end = |text: &str| {
            let dropped = ['\0', '\u{1}', '\u{7f}'];
            text.contains(dropped) && self.ends_at(&text.replace(dropped, ""))
        };
        self.is_quoted && !line[self.range.clone()].split('\n').any(hides_end)
    }
}

pub(super) fn placeholder(index: usize) -> String {
    format!("{PLACEHOLDER}{index}\n")
}

/// `line` with each of `bodies` replaced by what `with` makes of its index and its text.
pub(super) fn replace(
    line: &str,
    bodies: &[HereBody<'_>],
    with: impl Fn(usize, &str) -> String,
) -> String {
    let mut replaced = String::new();
    let mut done = 0;
    for (index, body) in bodies.iter().enumerate() {
        replaced += &line[done..body.range.start];
        replaced += &with(index, &line[body.range.clone()]);
        done = body.range.end;
    }
    replaced + &line[done..]
}

/// A line with its quoted bodies set aside.
#[derive(Default)]
pub(super) struct Skeleton {
    pub(super) text: String,
    set_aside: Vec<SetAside>,
}

struct SetAside {
    delimiter: String,
    strips_tabs: bool,
    content: String,
    is_confirmed: bool,
}

impl Skeleton {
    pub(super) fn whole(line: &str) -> Self {
        Self {
            text: line.to_owned(),
            set_aside: Vec::new(),
        }
    }

    pub(super) fn of(line: &str) -> Self {
        if !line.contains("<<") || line.contains(PLACEHOLDER) {
            return Self::whole(line);
        }
        let mut bodies = find(line);
        bodies.retain(|body| body.is_data(line));
        let set_aside = |body: &HereBody<'_>| {
            let lines = line[body.range.clone()].split_inclusive('\n');
            SetAside {
                delimiter: body.delimiter.to_owned(),
                strips_tabs: body.strips_tabs,
                content: lines.map(|text| body.stripped(text)).collect(),
                is_confirmed: false,
            }
        };
        Self {
            text: replace(line, &bodies, |index, _| placeholder(index)),
            set_aside: bodies.iter().map(set_aside).collect(),
        }
    }

    /// The parser has found a quoted here-document. Returns its real content.
    pub(super) fn confirm<'s>(
        &'s mut self,
        delimiter: &str,
        strips_tabs: bool,
        content: &'s str,
    ) -> &'s str {
        let index = content
            .strip_prefix(PLACEHOLDER)
            .and_then(|rest| rest.strip_suffix('\n')?.parse().ok());
        match index.and_then(|index: usize| self.set_aside.get_mut(index)) {
            Some(body) if body.delimiter == delimiter && body.strips_tabs == strips_tabs => {
                body.is_confirmed = true;
                &body.content
            }
            _ => content,
        }
    }

    pub(super) fn is_confirmed(&self) -> bool {
        self.set_aside.iter().all(|body| body.is_confirmed)
    }
}
