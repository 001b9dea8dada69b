//! Simple commands, the lines that they carry, and their redirections.

use rable::{Node, NodeKind};

use super::results::typed;
use super::words::Words;
use super::{Exits, Walk};
use crate::shell::state::{ShellState, leading_name};
use crate::shell::word::may_run_commands;
use crate::shell::wrappers::{self, Carried};
use crate::shell::{
    Command, Dirs, Doubt, Redirection, Relation, Sight, Word, WordKind, literal_words,
};

/// How many lines within lines (`sh -c`, `eval`) are followed, in all.
const MAX_INNER_LINES: usize = 16;

impl Walk<'_> {
    pub(super) fn command(
        &mut self,
        assignments: &[Node],
        nodes: &[Node],
        redirects: &[Node],
        state: &ShellState,
    ) -> Exits {
        let mut assigned = state.clone();
        let mut prefix = Vec::new();
        for assignment in assignments {
            let (written, followed) = self.assignment(assignment, &assigned);
            assigned.assign(&followed);
            prefix.push(written);
        }
        let words = self.words(nodes, state);
        let mut input = None;
        for redirect in redirects {
            input = self.redirect(redirect, state).or(input);
        }
        let exits = if nodes.is_empty() {
            Exits::at(assigned)
        } else {
            exits_of(&prefix, &words.followed, state)
        };
        if words
            .followed
            .first()
            .is_some_and(|program| ["break", "continue"].contains(&&*program.text))
        {
            self.jumps.push(state.clone());
        }
        if !prefix.is_empty() || !nodes.is_empty() {
            let sources: Vec<&str> = assignments
                .iter()
                .chain(nodes)
                .map(|node| typed(node).unwrap_or_default())
                .collect();
            self.record(prefix, words, sources.join(" "), input, state);
        }
        exits
    }

    /// Walks `bash -c LINE`, which may be too long for the parser. Returns whether it is that.
    pub(super) fn long_shell_line(&mut self, line: &str, state: &ShellState) -> bool {
        let Some(texts) =
            literal_words(line).filter(|texts| wrappers::unwrap_shell(texts).is_some())
        else {
            return false;
        };
        let written: Vec<Word> = texts.iter().map(|text| Word::literal(text)).collect();
        let words = Words {
            followed: written.clone(),
            written,
        };
        self.record(Vec::new(), words, line.to_owned(), None, state);
        true
    }

    fn record(
        &mut self,
        prefix: Vec<Word>,
        words: Words,
        source: String,
        input: Option<Word>,
        state: &ShellState,
    ) {
        let texts: Vec<&str> = words
            .followed
            .iter()
            .map(|word| word.text.as_str())
            .collect();
        let is_plain_shell = prefix.is_empty() && wrappers::unwrap_shell(&texts).is_some();
        let carried = self.look_inside(&words.followed, state);
        let sets_home = prefix
            .iter()
            .chain(&words.followed)
            .any(|word| word.text.starts_with("HOME="));
        let index = self.script.commands.len();
        self.script.commands.push(Command {
            prefix,
            written: words.written,
            words: words.followed,
            source,
            dirs: state.dirs.clone(),
            outer: self.outer,
            piped_from: self.piped_from.clone(),
            is_plain_shell,
            input,
            is_elsewhere: self.is_elsewhere,
            is_substituted: self.substitutions > 0,
        });
        for (code, dirs, relation) in carried {
            let mut inner = state.child(dirs);
            if sets_home {
                inner.forget("HOME");
            }
            if relation == Relation::Elsewhere {
                self.elsewhere(|walk| walk.carried(code, index, &inner));
            } else {
                self.carried(code, index, &inner);
            }
        }
    }

    /// The code that a command carries, each with where it runs.
    fn look_inside(
        &mut self,
        words: &[Word],
        state: &ShellState,
    ) -> Vec<(Carried, Dirs, Relation)> {
        let forms = wrappers::forms(words);
        if wrappers::has_too_many(&forms) {
            self.blind("holds too many wrappers");
        }
        let mut carried = Vec::new();
        for (index, form) in forms.iter().enumerate() {
            let is_innermost = index + 1 == forms.len();
            if (index == 0 || is_innermost)
                && form.relation != Relation::Elsewhere
                && form.argv.words[0].kind != WordKind::Literal
            {
                self.blind("names its program only when it runs");
            }
            let dirs = state.dirs.along(&form.inner_route());
            let reach = form.reach();
            if reach != Relation::Elsewhere && form.speaks_another_shell() {
                self.blind(Doubt::NOT_BASH.why);
            }
            for code in form.carried(index > 0) {
                // As in `xargs -I{} sh -c 'cat {}'`.
                if let Carried::Line(line) = &code
                    && form.relation == Relation::Fed
                    && line.text.contains(['{', '%', '@'])
                {
                    self.blind("runs text that is known only when it runs");
                }
                carried.push((code, dirs.clone(), reach));
            }
        }
        carried
    }

    /// Of what runs elsewhere only the commands are kept, for deny and ask rules to find.
    fn elsewhere(&mut self, walk: impl FnOnce(&mut Self)) {
        let (doubt, redirections) = (self.script.doubt, self.script.redirections.len());
        let enclosing = std::mem::replace(&mut self.is_elsewhere, true);
        walk(self);
        self.is_elsewhere = enclosing;
        self.script.doubt = doubt;
        self.script.redirections.truncate(redirections);
    }

    fn carried(&mut self, code: Carried, carrier: usize, state: &ShellState) {
        let line = match code {
            Carried::Line(line) => line,
            Carried::Input => {
                self.doubt(Sight::Listed, "feeds commands to a shell");
                let Some(input) = self.script.commands[carrier].input.clone() else {
                    return self.blind("feeds commands to a shell");
                };
                input
            }
        };
        self.inner_lines += 1;
        if line.kind != WordKind::Literal || self.inner_lines > MAX_INNER_LINES {
            self.blind("runs text that is known only when it runs");
        }
        if self.inner_lines <= MAX_INNER_LINES {
            let enclosing = self.outer;
            let doubt = self.script.doubt;
            self.outer = enclosing.or(Some(carrier));
            self.line(&line.text, state);
            self.outer = enclosing;
            // Text with holes in it need not parse.
            if line.kind != WordKind::Literal {
                self.script.doubt = doubt;
            }
        }
    }

    /// Returns the text of a here-document or a here-string.
    pub(super) fn redirect(&mut self, node: &Node, state: &ShellState) -> Option<Word> {
        match &node.kind {
            NodeKind::HereDoc { .. } => return Some(Word::literal(&self.here_document(node))),
            NodeKind::Redirect {
                op,
                target,
                varfd: None,
                ..
            } => {
                let target = self.word(target, state);
                if op == "<<<" {
                    return Some(target);
                }
                let is_number = !target.text.is_empty()
                    && target.text.bytes().all(|byte| byte.is_ascii_digit());
                self.script.merges_errors |= op.ends_with('&') || target.text == "/dev/stdout";
                if op != ">&-" && !(op.ends_with('&') && is_number) {
                    self.script.redirections.push(Redirection {
                        target,
                        writes: op != "<",
                        dirs: state.dirs.clone(),
                        is_substituted: self.substitutions > 0,
                    });
                }
            }
            _ => self.blind("uses a redirection that is not understood"),
        }
        None
    }

    /// Returns its content.
    pub(super) fn here_document(&mut self, node: &Node) -> String {
        let NodeKind::HereDoc {
            delimiter,
            content,
            quoted,
            strip_tabs,
            ..
        } = &node.kind
        else {
            return String::new();
        };
        let content = if *quoted {
            self.source.confirm(delimiter, *strip_tabs, content)
        } else {
            content
        }
        .to_owned();
        self.work += content.len();
        let after_delimiter = |line: &str| {
            let rest = line
                .trim_start_matches('\t')
                .strip_prefix(delimiter.as_str());
            rest.filter(|rest| !rest.is_empty()).map(str::to_owned)
        };
        let source = &self.source.text;
        // The parser and bash disagree on whether such a line is the end.
        let misleads_parser = source
            .lines()
            .filter_map(after_delimiter)
            .any(|rest| rest.trim().is_empty() || rest.contains(')'));
        let ends_substitution = self.substitutions > 0
            && (content
                .lines()
                .filter_map(after_delimiter)
                .any(|rest| rest.contains(')'))
                || (source.contains('`') && content.contains('`')));
        let is_odd = delimiter.is_empty()
            || !delimiter
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if is_odd || misleads_parser || ends_substitution || (!quoted && source.contains("\\\n")) {
            self.blind("holds a here-document whose end is unclear");
        } else if !quoted && may_run_commands(&content) {
            self.blind("holds a substitution in a here-document");
        }
        content
    }
}

fn exits_of(prefix: &[Word], words: &[Word], state: &ShellState) -> Exits {
    let mut before = state.clone();
    // Ahead of some builtins, an assignment outlasts the command.
    for assignment in prefix {
        let (name, _) = leading_name(&assignment.text);
        if state.has_set(name) || words.first().is_some_and(|program| program.text == "cd") {
            before.forget(name);
        }
    }
    let success = before.after(words);
    Exits {
        failure: success.undoing_move(&before),
        success,
    }
}
