//! One command, in the spellings that rules are tried on.

use indexmap::IndexSet;

use super::interpreters;
use crate::shell::{self, Argv, Command, Form, Relation, Role, Word, WordKind};

/// Joins the words of a command for matching; no word can contain it.
pub(super) const GAP: &str = "\0";

/// Ends an allow rule that takes further words only if they add no harm.
pub(super) const KIN: &str = "...";

/// Stands for a `*` that is no wildcard of a rule's.
pub(super) const STAR: &str = "\u{1}";

/// No later word of an unknown program is taken for a command.
const MAX_GUESSED_AT: usize = 8;

#[derive(Debug)]
pub(super) struct Invocation {
    /// What an allow rule must match: the whole outermost command as written, assignments first.
    pub(super) exact: String,
    pub(super) assignments: usize,
    pub(super) words: Vec<Word>,
    /// The outermost command with its quotes, and then this one.
    pub(super) sources: [String; 2],
    /// Every spelling that deny and ask rules are tried on, word for word.
    pub(super) spellings: Vec<Spelling>,
    /// The command, and each that it may start.
    pub(super) forms: Vec<Vec<Word>>,
    /// What an unknown program starts, if it is one that starts its operands.
    pub(super) guessed_forms: Vec<Vec<Word>>,
    /// The programs of all of those.
    pub(super) programs: Vec<String>,
    /// The commands that it starts, and that a rule for the outermost program says nothing of.
    pub(super) unvouched: Vec<Vec<Word>>,
    /// Options that an allow rule must spell out.
    pub(super) grave_switches: Vec<String>,
    /// Its program does nothing but work on the files that it is given.
    pub(super) is_file_command: bool,
    pub(super) is_piped_to: bool,
    pub(super) runs_inline_code: bool,
    /// What it does may be decided by its standard input, of which a rule says nothing.
    pub(super) obeys_input: bool,
    /// It runs the gate itself, to change trust or rules.
    pub(super) steers_gate: bool,
    /// The same without harmless wrappers and with known values put in, if that differs.
    pub(super) essence: Option<Box<Invocation>>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Spelling {
    pub(super) words: String,
    /// The text ahead of its first expansion, if it has one.
    pub(super) known: Option<String>,
}

/// For matching with a rule.
pub(super) fn joined<'w>(words: impl IntoIterator<Item = &'w Word>) -> String {
    let texts: Vec<&str> = words.into_iter().map(|word| word.text.as_str()).collect();
    texts.join(GAP).replace('*', STAR)
}

/// `forms` are those of the command with its wildcards expanded, and `unexpanded` those of its words
/// as they are. `is_fed_blindly` says that nothing is known of the operands that a program such as
/// `xargs` adds.
pub(super) fn invocation(
    command: &Command,
    forms: &[Form<'_>],
    unexpanded: &[Form<'_>],
    outermost: &Command,
    is_fed_blindly: bool,
) -> Invocation {
    let as_written = shell::forms(&command.written);
    let mut spellings = vec![spelling(&[&command.prefix[..], &command.words].concat())];
    for form in forms.iter().chain(&as_written).chain(unexpanded) {
        let words = form.argv.words;
        let by_name = [&[Word::literal(&form.argv.program)], &words[1..]].concat();
        spellings.extend([spelling(words), spelling(&by_name)]);
    }
    // A written `$NAME` is open only where its value is not known.
    for written in &mut spellings[1 + 2 * forms.len()..] {
        written.known = None;
    }
    spellings.dedup();

    let first = outermost.written.first().map(shell::program_name);
    let synonyms = forms.iter().flat_map(|form| form.argv.synonyms());
    let sure_forms: Vec<Vec<Word>> = forms
        .iter()
        .map(|form| with_hidden_words(form, is_fed_blindly))
        .chain(synonyms)
        .collect();
    let guessed_forms: Vec<Vec<Word>> = forms.last().map(guessed_forms).unwrap_or_default();
    let programs: IndexSet<String> = sure_forms
        .iter()
        .chain(&guessed_forms)
        .map(|words| shell::program_name(&words[0]))
        .chain(first)
        .collect();
    let steers_gate = |form: &Form<'_>| {
        let mut operands = form
            .argv
            .operands
            .iter()
            .map(|operand| operand.word.text.as_str());
        form.argv.program == "acp-gate"
            && operands
                .any(|word| word == "trust" || (word == "rules" && form.argv.words.len() > 2))
    };
    let here = || {
        forms
            .iter()
            .filter(|form| form.relation != Relation::Elsewhere)
    };
    let mut unvouched: Vec<Vec<Word>> = here()
        .filter(|form| !form.is_vouched)
        .map(|form| form.argv.words.to_vec())
        .collect();
    if command.outer.is_some()
        && !command.words.is_empty()
        && shell::forms(&outermost.words)
            .iter()
            .any(|form| form.argv.carries_unvouched_line())
    {
        unvouched.push(command.words.clone());
    }
    Invocation {
        exact: joined(outermost.prefix.iter().chain(&outermost.written)),
        assignments: outermost.prefix.len(),
        words: [&outermost.prefix[..], &outermost.written].concat(),
        sources: [outermost.source.clone(), command.source.clone()],
        spellings,
        forms: sure_forms,
        guessed_forms,
        programs: programs.into_iter().collect(),
        unvouched,
        grave_switches: here()
            .flat_map(|form| form.argv.grave_switches())
            .map(str::to_owned)
            .collect(),
        is_file_command: here().any(|form| is_file_command(&form.argv)),
        is_piped_to: !command.piped_from.is_empty(),
        runs_inline_code: interpreters::runs_inline_code(&command.words),
        obeys_input: interpreters::obeys_input(&command.words)
            || command.input.is_some()
            || outermost.input.is_some(),
        essence: None,
        steers_gate: forms.iter().any(steers_gate),
    }
}

fn spelling(words: &[Word]) -> Spelling {
    let expansion = words.iter().position(|word| word.kind == WordKind::Dynamic);
    Spelling {
        words: joined(words),
        known: expansion
            .filter(|at| *at > 0)
            .map(|at| joined(&words[..at]) + GAP),
    }
}

/// Its words, with an unknown one wherever it gets more than it shows.
fn with_hidden_words(form: &Form<'_>, is_fed_blindly: bool) -> Vec<Word> {
    let mut words = form.argv.words.to_vec();
    let mut settings = form.argv.values("-c --config-env").flatten();
    if form.argv.program == "git"
        && settings.any(|setting| setting.text.to_lowercase().starts_with("alias."))
    {
        words.insert(1, Word::unknown("$…"));
    }
    if form.relation == Relation::Fed && is_fed_blindly {
        words.retain(|word| word.text != "{}");
        words.push(Word::unknown("$…"));
    }
    words
}

fn guessed_forms(form: &Form<'_>) -> Vec<Vec<Word>> {
    let words = form.argv.words;
    let is_bare_name = |word: &Word| {
        word.kind == WordKind::Literal && !word.text.starts_with('-') && !word.text.contains('/')
    };
    (1..words.len().min(MAX_GUESSED_AT))
        .filter(|at| !form.argv.is_known() && is_bare_name(&words[*at]))
        .map(|at| words[at..].to_vec())
        .collect()
}

fn is_file_command(argv: &Argv<'_>) -> bool {
    let works_on_files = matches!(
        argv.role(),
        Role::Read
            | Role::Written
            | Role::Removed
            | Role::Copied
            | Role::Moved
            | Role::Linked
            | Role::Archived
            | Role::Converted
            | Role::Keyed
    );
    works_on_files && argv.path.len() == 1
}
