//! Each word twice: as it is written, and with the values that are known put in.

use rable::{Node, NodeKind};

use super::Walk;
use super::expressions::is_plain_arithmetic;
use super::results::{is_stamp, kind_of, simple_words, typed};
use crate::shell::state::{ShellState, Variable, is_number, leading_name};
use crate::shell::word::{Builder, expand_braces, may_run_commands};
use crate::shell::{Environment, Sight, Word, WordKind};

/// Stands for whatever `mktemp` makes.
const TEMPORARY: &str = "/tmp/tmp.XXXXXXXXXX";

#[derive(Default)]
pub(super) struct Words {
    pub(super) written: Vec<Word>,
    pub(super) followed: Vec<Word>,
}

#[derive(Default)]
struct Builders {
    written: Builder,
    followed: Builder,
    is_assignment: bool,
}

impl Builders {
    fn both(&mut self, add: impl Fn(&mut Builder)) {
        add(&mut self.written);
        add(&mut self.followed);
    }

    fn expansion(&mut self, spelling: &str, value: Option<String>, state: &ShellState) {
        self.written.expansion(spelling);
        match value {
            Some(kind) if Word::STAND_INS.contains(&kind.as_str()) => self.followed.stand_in(&kind),
            Some(value) if self.is_assignment || self.followed.in_double_quotes() => {
                self.followed.verbatim(&value)
            }
            Some(value) if !state.has_set("IFS") && self.followed.value(&value).is_some() => {}
            _ => self.followed.expansion(spelling),
        }
    }

    /// A number or a date, as in `out.$$.log`. Returns whether a wildcard stands in for it.
    fn stamp(&mut self, spelling: &str, kind: Option<&str>) -> bool {
        self.written.expansion(spelling);
        let is_stamped = !self.is_assignment && self.followed.stamp().is_some();
        match kind {
            _ if is_stamped => {}
            Some(kind) => self.followed.stand_in(kind),
            None => self.followed.expansion(spelling),
        }
        is_stamped
    }
}

impl Walk<'_> {
    pub(super) fn words(&mut self, nodes: &[Node], state: &ShellState) -> Words {
        let mut words = Words::default();
        let exports = nodes.first().and_then(typed) == Some("export");
        for node in nodes {
            if let NodeKind::Word { value, .. } = &node.kind
                && let Some(sources) = expand_braces(value)
            {
                self.work += sources.iter().map(String::len).sum::<usize>();
                for source in sources {
                    let mut builder = Builder::default();
                    builder.source(&source);
                    let word = builder.finish();
                    words.followed.push(settled(word.clone(), state));
                    words.written.push(word);
                }
                continue;
            }
            if exports && typed(node).is_some_and(|text| leading_name(text).1.starts_with('=')) {
                let (written, followed) = self.assignment(node, state);
                words.written.push(written);
                words.followed.push(followed);
                continue;
            }
            let Builders {
                written, followed, ..
            } = self.build(node, false, state);
            words.written.push(written.finish());
            match self.split_value(node, state) {
                Some(pieces) => words.followed.extend(pieces),
                None => words.followed.push(settled(followed.finish(), state)),
            }
        }
        words
    }

    /// With the values that are known.
    pub(super) fn word(&mut self, node: &Node, state: &ShellState) -> Word {
        settled(self.build(node, false, state).followed.finish(), state)
    }

    /// As written, and with the values that are known.
    pub(super) fn assignment(&mut self, node: &Node, state: &ShellState) -> (Word, Word) {
        let Builders {
            written, followed, ..
        } = self.build(node, true, state);
        (written.finish(), followed.finish_assignment())
    }

    /// The words of a lone `$NAME` outside quotes, whose value the shell splits.
    fn split_value(&mut self, node: &Node, state: &ShellState) -> Option<Vec<Word>> {
        let NodeKind::Word { parts, .. } = &node.kind else {
            return None;
        };
        let [
            Node {
                kind:
                    NodeKind::ParamExpansion {
                        param, op: None, ..
                    },
                ..
            },
        ] = &parts[..]
        else {
            return None;
        };
        let value = self
            .value(param, state)
            .filter(|value| !state.has_set("IFS") && !Word::STAND_INS.contains(&value.as_str()))?;
        self.work += value.len();
        let word = |piece: &str| {
            let mut builder = Builder::default();
            builder.value(piece)?;
            Some(settled(builder.finish(), state))
        };
        value
            .split([' ', '\t', '\n'])
            .filter(|piece| !piece.is_empty())
            .map(word)
            .collect()
    }

    fn build(&mut self, node: &Node, is_assignment: bool, state: &ShellState) -> Builders {
        let mut word = Builders {
            is_assignment,
            ..Builders::default()
        };
        if let NodeKind::Word { value, parts, .. } = &node.kind {
            self.work += value.len() + 1;
            if parts.is_empty() {
                self.literal(value, true, &mut word, state);
            }
            for (index, part) in parts.iter().enumerate() {
                match &part.kind {
                    NodeKind::WordLiteral { value }
                    | NodeKind::BraceExpansion { content: value } => {
                        self.literal(value, index == 0, &mut word, state);
                    }
                    _ => self.expansion(part, value, &mut word, state),
                }
            }
        } else {
            word.written.hides_command = true;
        }
        if word.written.hides_command || word.written.is_unbalanced() {
            self.blind("holds a substitution that cannot be read");
        }
        word
    }

    fn literal(&mut self, source: &str, is_first: bool, word: &mut Builders, state: &ShellState) {
        word.written.source(source);
        let (name, rest) = leading_name(source);
        if let Some(path) = rest.strip_prefix("=~").filter(|path| path.starts_with('/'))
            && is_first
            && word.is_assignment
            && let Some(home) = self.home(state)
        {
            word.followed.verbatim(&format!("{name}={home}"));
            return word.followed.source(path);
        }
        word.followed.source(source);
    }

    fn expansion(&mut self, part: &Node, source: &str, word: &mut Builders, state: &ShellState) {
        match &part.kind {
            NodeKind::AnsiCQuote { decoded, .. }
                if !word.written.in_double_quotes() && is_plain_ascii(decoded) =>
            {
                word.both(|builder| builder.verbatim(decoded));
            }
            NodeKind::ParamExpansion {
                param, op: None, ..
            } if param == "$" => {
                if word.stamp("$$", None) {
                    self.doubt(
                        Sight::Listed,
                        "holds a name that is known only when it runs",
                    );
                }
            }
            NodeKind::ParamExpansion { param, op, arg } => {
                let only_reads = matches!(
                    op.as_deref(),
                    None | Some(":-" | "-" | "#" | "##" | "%" | "%%")
                );
                let is_plain = |text: &str| {
                    !text.contains(['[', '$', '`', '(', '\'', '"', '\\', '|', ' ', '\n'])
                };
                let is_status = param.starts_with("PIPESTATUS[")
                    && is_number(param[11..].trim_end_matches(']'));
                if !(only_reads
                    && (is_plain(param) || is_status)
                    && arg.as_deref().is_none_or(is_plain))
                {
                    self.evaluated();
                }
                if op.as_deref().is_some_and(|op| op.ends_with('=')) && state.has_set(param) {
                    self.blind("assigns inside an expansion");
                }
                let value = self.value(param, state).and_then(|value| match op {
                    Some(_) if Word::STAND_INS.contains(&value.as_str()) => None,
                    Some(op) => modified(value, op, arg.as_deref().filter(|arg| is_plain(arg))?),
                    None => Some(value),
                });
                self.work += value.as_ref().map_or(0, String::len);
                word.expansion(
                    &format!("${param}"),
                    value.filter(|_| self.work < MAX_VALUE_WORK),
                    state,
                );
            }
            NodeKind::CommandSubstitution {
                command,
                brace: false,
            } => self.substitution(command, source, word, state),
            NodeKind::ProcessSubstitution { command, .. } => {
                self.inner(command, source, word, state);
                word.both(|builder| builder.expansion(Word::STREAM));
            }
            NodeKind::ArithmeticExpansion {
                expression: Some(sum),
            } if is_plain_arithmetic(sum, state)
                && !may_run_commands(&source.replace("$((", ""))
                && !source.contains(['[', '=']) =>
            {
                word.expansion("$…", Some(Word::NUMBER.into()), state);
            }
            NodeKind::ParamLength { param } if leading_name(param).1.is_empty() => {
                word.expansion("$…", Some(Word::NUMBER.into()), state);
            }
            NodeKind::ArithmeticExpansion { .. } | NodeKind::ParamLength { .. } => {
                self.evaluated();
                word.both(|builder| builder.expansion("$…"));
            }
            _ => {
                word.written.hides_command = true;
                word.both(|builder| builder.expansion("$…"));
            }
        }
    }

    fn substitution(
        &mut self,
        command: &Node,
        source: &str,
        word: &mut Builders,
        state: &ShellState,
    ) {
        let is_quoted = source.contains("\"$(cat <<") && word.written.in_double_quotes();
        if let Some(document) = quoted_document(command).filter(|_| is_quoted) {
            self.substitutions += 1;
            let content = self.here_document(document);
            self.substitutions -= 1;
            return word.both(|builder| builder.verbatim(content.trim_end_matches('\n')));
        }
        self.inner(command, source, word, state);
        let value = match simple_words(command).as_deref() {
            Some(["date", format]) if is_stamp(format) => {
                word.stamp("$(…)", kind_of(command));
                return;
            }
            Some(["git", "rev-parse", "--show-toplevel"]) => {
                self.ask(|environment| environment.repository(&state.dirs))
            }
            Some(["pwd"]) => self.value("PWD", state),
            Some(["mktemp"] | ["mktemp", "-d"]) if !state.has_set("TMPDIR") => {
                Some(TEMPORARY.to_owned())
            }
            _ => kind_of(command).map(str::to_owned),
        };
        word.expansion("$(…)", value, state);
    }

    fn inner(&mut self, command: &Node, source: &str, word: &mut Builders, state: &ShellState) {
        // Backticks have escapes of their own, which the parser does not undo.
        word.written.hides_command |= source.contains('`') && source.contains('\\');
        self.substitutions += 1;
        self.node(command, state);
        self.substitutions -= 1;
    }

    fn value(&mut self, name: &str, state: &ShellState) -> Option<String> {
        match (state.variable(name), name) {
            _ if self.work >= MAX_VALUE_WORK => None,
            (Variable::Known(value), _) => Some(value.to_owned()),
            (_, "?" | "#") => Some(Word::NUMBER.into()),
            (Variable::Inherited, "HOME") => self.ask(|environment| environment.home()),
            (Variable::Inherited, "PWD") => self.ask(|environment| environment.folder(&state.dirs)),
            _ => None,
        }
    }

    pub(super) fn home(&mut self, state: &ShellState) -> Option<String> {
        self.value("HOME", state)
    }

    pub(super) fn ask<T>(
        &mut self,
        question: impl FnOnce(&dyn Environment) -> Option<T>,
    ) -> Option<T> {
        self.script.wants_environment = true;
        question(self.environment?)
    }
}

/// Past this much work no value is put in, since a short line could otherwise grow without bound.
const MAX_VALUE_WORK: usize = (1 << 20) + (64 << 10);

/// A `~` or a wildcard means something else once the line has set what it goes by.
fn settled(word: Word, state: &ShellState) -> Word {
    let is_unsettled = (word.from_home && state.has_set("HOME"))
        || (word.kind == WordKind::Pattern && state.has_set("GLOBIGNORE"));
    if is_unsettled {
        Word::unknown(&word.text)
    } else {
        word
    }
}

/// `${NAME:-default}` and `${NAME%.suffix}`.
fn modified(value: String, operator: &str, argument: &str) -> Option<String> {
    let is_literal = !argument.contains(['*', '?', '~']);
    match operator {
        "-" | ":-" if !value.is_empty() => Some(value),
        "%" | "%%" if is_literal => Some(value.strip_suffix(argument).unwrap_or(&value).to_owned()),
        "#" | "##" if is_literal => Some(value.strip_prefix(argument).unwrap_or(&value).to_owned()),
        _ => None,
    }
}

fn is_plain_ascii(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_graphic() || matches!(c, ' ' | '\t' | '\n'))
}

/// The here-document of `cat <<'EOF' … EOF`, which is how agents quote a commit message.
fn quoted_document(node: &Node) -> Option<&Node> {
    let NodeKind::Command {
        assignments,
        words,
        redirects,
    } = &node.kind
    else {
        return None;
    };
    let ([], [program], [redirect]) = (&assignments[..], &words[..], &redirects[..]) else {
        return None;
    };
    let is_quoted = matches!(
        redirect.kind,
        NodeKind::HereDoc {
            quoted: true,
            fd: -1 | 0,
            ..
        }
    );
    (is_quoted && typed(program) == Some("cat")).then_some(redirect)
}
