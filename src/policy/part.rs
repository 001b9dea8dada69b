//! Breaks an action into the parts that the table judges one by one.

use std::path::PathBuf;

use super::workspace::{Place, Remembering};
use super::{Action, Case, Folder, List, command};
use crate::shell::{Doubt, Word};

#[derive(Debug, Default)]
pub(super) struct Parts {
    pub(super) parts: Vec<Part>,
    pub(super) doubt: Option<Doubt>,
}

#[derive(Debug)]
pub(super) struct Part {
    /// As shown to a person.
    pub(super) text: String,
    pub(super) subject: Subject,
    pub(super) nature: Nature,
    pub(super) reads: Vec<Place>,
    pub(super) writes: Vec<Place>,
    /// Operands of a program that is not known, which it may read or write.
    pub(super) mentions: Vec<Place>,
}

/// What a rule can name, besides paths.
#[derive(Debug)]
pub(super) enum Subject {
    Command(Invocation),
    Name(String),
    Files,
}

#[derive(Debug)]
pub(super) struct Invocation {
    /// What an allow rule must match: the whole outermost command, assignments first.
    pub(super) exact: String,
    pub(super) assignments: usize,
    pub(super) words: Vec<Word>,
    /// Every spelling that deny and ask rules are tried on.
    pub(super) forms: Vec<Form>,
    pub(super) runs_inline_code: bool,
    /// What it does may be decided by its standard input, of which a rule says nothing.
    pub(super) obeys_input: bool,
    /// It runs the gate itself, to change trust or rules.
    pub(super) steers_gate: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Form {
    pub(super) words: String,
    /// The text ahead of its first expansion, if it has one.
    pub(super) known: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nature {
    /// Does nothing but read `reads`.
    Reads,
    /// Does nothing but read `reads` and write `writes`.
    Edits,
    /// A `read_only` rule vouches for it.
    Vouched,
    Fetches,
    /// A command that is not proved to be any of these, or a tool that is known to change files.
    Unproved,
    Other,
}

impl Part {
    pub(super) fn new(text: impl ToString, subject: Subject, nature: Nature) -> Self {
        Self {
            text: text.to_string(),
            subject,
            nature,
            reads: Vec::new(),
            writes: Vec::new(),
            mentions: Vec::new(),
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.writes.iter().chain(&self.reads).chain(&self.mentions)
    }

    pub(super) fn invocation(&self) -> Option<&Invocation> {
        match &self.subject {
            Subject::Command(invocation) => Some(invocation),
            Subject::Name(_) | Subject::Files => None,
        }
    }
}

pub(super) fn parts(action: &Action, case: &Case<'_>) -> Parts {
    let case = &Case { disk: &Remembering::new(case.disk), ..*case };
    let named = |name: &str, nature| Part::new(action, Subject::Name(name.to_owned()), nature);
    let is_caught = |name: &str| {
        let part = named(name, Nature::Other);
        [List::Deny, List::Ask]
            .into_iter()
            .any(|list| case.rules.catching(list, &part, case.workspace).is_some())
    };
    let places = |paths: &[PathBuf]| match paths {
        [] => vec![Place::unknown("a path that the agent does not name")],
        _ => paths
            .iter()
            .flat_map(|path| case.workspace.locate(&case.workspace.absolute(path), case.disk))
            .collect(),
    };
    let mut found = match action {
        Action::Run { line, folder, env } => command::parts(line, folder, env, case),
        Action::RunUnseen { title } | Action::Unidentified { title } => described(action, title, case),
        Action::Read(paths) => {
            one(Part { reads: places(paths), ..Part::new(action, Subject::Files, Nature::Reads) })
        }
        Action::Edit(paths) => {
            one(Part { writes: places(paths), ..Part::new(action, Subject::Files, Nature::Edits) })
        }
        Action::Fetch(urls) if urls.is_empty() => one(named("WebFetch()", Nature::Fetches)),
        Action::Fetch(urls) => {
            Parts { parts: urls.iter().map(|url| fetch(url, case)).collect(), doubt: None }
        }
        Action::WebSearch => one(named("WebSearch", Nature::Fetches)),
        Action::Mcp { name, aliases } => {
            one(named(aliases.iter().find(|alias| is_caught(alias)).unwrap_or(name), Nature::Other))
        }
        Action::Skill(_) => one(named(&action.to_string(), Nature::Other)),
        Action::Delegate { reaches_gate } => {
            one(named("Agent", if *reaches_gate { Nature::Reads } else { Nature::Unproved }))
        }
        Action::Bookkeeping(_) | Action::EnterPlan => one(Part::new(action, Subject::Files, Nature::Reads)),
        Action::Tool { changes_files: true, .. } => one(Part::new(action, Subject::Files, Nature::Unproved)),
        Action::Tool { name, .. } => {
            // The name may be only a title, so it is offered to deny and ask rules alone.
            let subject = if is_caught(name) { Subject::Name(name.clone()) } else { Subject::Files };
            one(Part::new(action, subject, Nature::Other))
        }
        Action::LeavePlan | Action::Question(_) => Parts::default(),
    };
    if !matches!(action, Action::RunUnseen { .. }) {
        for part in
            found.parts.iter_mut().filter(|part| matches!(part.nature, Nature::Unproved | Nature::Other))
        {
            if part.writes.is_empty() && case.rules.naming(List::ReadOnly, part).is_some() {
                part.nature = Nature::Vouched;
            }
        }
    }
    found
}

fn one(part: Part) -> Parts {
    Parts { parts: vec![part], doubt: None }
}

/// Reads display text as the command or tool that it may be, for deny and ask rules to find.
fn described(action: &Action, title: &str, case: &Case<'_>) -> Parts {
    let quoted = title.split('`').nth(1);
    let unlabelled = title.split_once(": ").map(|(_, rest)| rest);
    let readings = [Some(title), quoted, unlabelled].into_iter().flatten();
    let folder = Folder::At(PathBuf::new());
    let mut parts = vec![Part::new(action, Subject::Name(title.to_owned()), Nature::Unproved)];
    parts.extend(
        readings.flat_map(|line| command::parts(line.trim_end_matches('…'), &folder, &[], case).parts),
    );
    Parts { parts, doubt: Some(Doubt { why: "is not given in full by the agent", blind: true }) }
}

fn fetch(url: &str, case: &Case<'_>) -> Part {
    let parsed = url::Url::parse(url).or_else(|_| url::Url::parse(&format!("https://{url}"))).ok();
    let host = parsed.as_ref().and_then(url::Url::host_str).unwrap_or_default().trim_end_matches('.');
    let mut part =
        Part::new(format!("WebFetch({url})"), Subject::Name(format!("WebFetch({host})")), Nature::Fetches);
    if let Some(path) = parsed.filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok()) {
        part.reads = case.workspace.locate(&path, case.disk);
    }
    part
}
