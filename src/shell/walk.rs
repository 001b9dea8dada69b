//! Walks the parser's tree. A node kind that is not named here makes the script blind.

use rable::{ListItem, ListOperator, Node, NodeKind};

use super::word::{self, Builder};
use super::wrappers::{self, Carried};
use super::{Command, Dirs, Doubt, Redirection, Script, Word, WordKind};

/// How many lines within lines (`sh -c`, `eval`) are followed, in all.
const MAX_INNER_LINES: usize = 16;

pub(super) fn script(line: &str) -> Script {
    let mut walk = Walk::default();
    walk.line(line, &Dirs::start());
    walk.script
}

#[derive(Default)]
struct Walk {
    script: Script,
    source: String,
    outer: Option<usize>,
    inner_lines: usize,
}

/// Where the shell may be after a node has succeeded, and after it has failed.
struct Exits {
    success: Dirs,
    failure: Dirs,
}

impl Exits {
    fn at(dirs: Dirs) -> Self {
        Self {
            success: dirs.clone(),
            failure: dirs,
        }
    }

    fn any(self) -> Dirs {
        self.success.or(&self.failure)
    }
}

impl Walk {
    fn doubt(&mut self, why: &'static str) {
        self.script.doubt.get_or_insert(Doubt { why, blind: false });
    }

    fn blind(&mut self, why: &'static str) {
        if !self.script.doubt.is_some_and(|doubt| doubt.blind) {
            self.script.doubt = Some(Doubt { why, blind: true });
        }
    }

    fn line(&mut self, line: &str, dirs: &Dirs) {
        let enclosing = std::mem::replace(&mut self.source, line.to_owned());
        match super::parser::parse(line) {
            Ok(nodes) => _ = self.sequence(&nodes, dirs),
            Err(why) => self.blind(why),
        }
        self.source = enclosing;
    }

    fn sequence<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>, dirs: &Dirs) -> Dirs {
        nodes
            .into_iter()
            .fold(dirs.clone(), |dirs, node| self.node(node, &dirs).any())
    }

    fn node(&mut self, node: &Node, dirs: &Dirs) -> Exits {
        let (after, redirects): (Dirs, &[Node]) = match &node.kind {
            NodeKind::Command {
                assignments,
                words,
                redirects,
            } => {
                return self.command(assignments, words, redirects, dirs);
            }
            NodeKind::List { items } => return self.list(items, dirs),
            // Shells differ in whether the last stage can change the folder.
            NodeKind::Pipeline { commands, .. } => (
                commands.iter().fold(dirs.clone(), |all, stage| {
                    all.or(&self.node(stage, dirs).any())
                }),
                &[],
            ),
            NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => {
                (self.node(pipeline, dirs).any(), &[])
            }
            NodeKind::BraceGroup { body, redirects } => (self.node(body, dirs).any(), redirects),
            NodeKind::Subshell { body, redirects } => {
                self.doubt("holds a subshell");
                self.node(body, dirs);
                (dirs.clone(), redirects)
            }
            NodeKind::If {
                condition,
                then_body,
                else_body,
                redirects,
            } => {
                let tested = self.node(condition, dirs);
                let after = self.node(then_body, &tested.success).any();
                (
                    after.or(&self.sequence(else_body.as_deref(), &tested.failure)),
                    redirects,
                )
            }
            NodeKind::While {
                condition,
                body,
                redirects,
            }
            | NodeKind::Until {
                condition,
                body,
                redirects,
            } => (self.repeated(&[condition, body], dirs), redirects),
            NodeKind::For {
                var,
                words,
                body,
                redirects,
            } => {
                // The loop assigns its variable, and some variables decide what later commands do.
                let is_special =
                    var.ends_with("path") || var.ends_with("_proxy") || var.starts_with("npm_");
                if is_special || (var.len() > 1 && var.contains(|c: char| c.is_ascii_uppercase())) {
                    self.doubt("sets a variable that may steer other commands");
                }
                self.words(words.as_deref().unwrap_or_default(), dirs);
                (self.repeated(&[body], dirs), redirects)
            }
            NodeKind::Case {
                word,
                patterns,
                redirects,
            } => {
                self.word(word, dirs);
                for arm in patterns.iter() {
                    self.words(&arm.patterns, dirs);
                }
                let bodies = patterns.iter().filter_map(|arm| arm.body.as_ref());
                (
                    bodies.fold(dirs.clone(), |all, body| {
                        self.node(body, &all).any().or(&all)
                    }),
                    redirects,
                )
            }
            NodeKind::Function { body, .. } => {
                self.doubt("defines a function");
                self.node(body, &Dirs::UNKNOWN);
                (Dirs::UNKNOWN, &[])
            }
            NodeKind::ConditionalExpr { redirects, .. }
            | NodeKind::ArithmeticCommand { redirects, .. } => {
                self.evaluated();
                (dirs.clone(), redirects)
            }
            NodeKind::Empty | NodeKind::Comment { .. } => (dirs.clone(), &[]),
            _ => {
                self.blind("uses shell syntax that is not understood");
                (Dirs::UNKNOWN, &[])
            }
        };
        for redirect in redirects.iter() {
            self.redirect(redirect, dirs);
        }
        Exits::at(after)
    }

    fn list(&mut self, items: &[ListItem], dirs: &Dirs) -> Exits {
        let mut exits = Exits::at(dirs.clone());
        let mut operator = None;
        for item in items {
            exits = match operator {
                Some(ListOperator::And) => {
                    let next = self.node(&item.command, &exits.success);
                    Exits {
                        success: next.success,
                        failure: next.failure.or(&exits.failure),
                    }
                }
                Some(ListOperator::Or) => {
                    let next = self.node(&item.command, &exits.failure);
                    Exits {
                        success: next.success.or(&exits.success),
                        failure: next.failure,
                    }
                }
                _ => self.node(&item.command, &exits.any()),
            };
            operator = item.operator;
            if operator == Some(ListOperator::Background) {
                exits = Exits::at(exits.any().or(dirs));
            }
        }
        exits
    }

    fn repeated(&mut self, nodes: &[&Node], dirs: &Dirs) -> Dirs {
        let commands = self.script.commands.len();
        let redirections = self.script.redirections.len();
        if self.sequence(nodes.iter().copied(), dirs) == *dirs {
            return dirs.clone();
        }
        // A loop that moves starts each round somewhere else.
        for command in self.script.commands[commands..].iter_mut() {
            command.dirs = Dirs::UNKNOWN;
        }
        for redirection in self.script.redirections[redirections..].iter_mut() {
            redirection.dirs = Dirs::UNKNOWN;
        }
        Dirs::UNKNOWN
    }

    fn command(
        &mut self,
        assignments: &[Node],
        words: &[Node],
        redirects: &[Node],
        dirs: &Dirs,
    ) -> Exits {
        let prefix: Vec<Word> = assignments
            .iter()
            .map(|assignment| self.word(assignment, dirs))
            .collect();
        let words = self.words(words, dirs);
        for redirect in redirects.iter() {
            self.redirect(redirect, dirs);
        }
        let success = dirs.after(&words);
        let failure = if success == Dirs::UNKNOWN {
            Dirs::UNKNOWN
        } else {
            dirs.clone()
        };
        if prefix.is_empty() && words.is_empty() {
            return Exits { success, failure };
        }
        if words
            .first()
            .is_some_and(|program| program.kind != WordKind::Literal)
        {
            self.blind("names its program only when it runs");
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let is_plain_shell = prefix.is_empty() && wrappers::unwrap_shell(&texts).is_some();
        let forms = wrappers::forms(&words);
        if wrappers::has_too_many(&forms) {
            self.blind("holds too many wrappers");
        }
        if forms
            .last()
            .is_some_and(|form| form[0].kind != WordKind::Literal)
        {
            self.blind("names its program only when it runs");
        }
        let carried: Vec<Carried> = forms
            .iter()
            .enumerate()
            .filter_map(|(index, form)| wrappers::carried(form, index > 0))
            .collect();
        let index = self.script.commands.len();
        self.script.commands.push(Command {
            prefix,
            words,
            dirs: dirs.clone(),
            outer: self.outer,
            is_plain_shell,
            is_fed_text: redirects.iter().any(is_here_text),
        });
        for code in carried {
            self.carried(code, index, redirects, dirs);
        }
        Exits { success, failure }
    }

    fn carried(&mut self, code: Carried, carrier: usize, redirects: &[Node], dirs: &Dirs) {
        let line = match code {
            Carried::Line(line) => line,
            Carried::Input => {
                self.doubt("feeds commands to a shell");
                let input = redirects.iter().find_map(|redirect| match &redirect.kind {
                    NodeKind::HereDoc { content, .. } => Some(Word::literal(content)),
                    NodeKind::Redirect { op, target, .. } if op == "<<<" => {
                        Some(self.word(target, dirs))
                    }
                    _ => None,
                });
                let Some(input) = input else {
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
            self.outer = enclosing.or(Some(carrier));
            self.line(&line.text, dirs);
            self.outer = enclosing;
        }
    }

    fn redirect(&mut self, node: &Node, dirs: &Dirs) {
        match &node.kind {
            NodeKind::HereDoc {
                delimiter,
                content,
                quoted,
                ..
            } => self.here_document(delimiter, content, *quoted),
            NodeKind::Redirect {
                op,
                target,
                varfd: None,
                ..
            } => {
                let target = self.word(target, dirs);
                let is_number = !target.text.is_empty()
                    && target.text.bytes().all(|byte| byte.is_ascii_digit());
                if op != "<<<" && op != ">&-" && !(op.ends_with('&') && is_number) {
                    self.script.redirections.push(Redirection {
                        target,
                        writes: op != "<",
                        dirs: dirs.clone(),
                    });
                }
            }
            _ => self.blind("uses a redirection that is not understood"),
        }
    }

    fn here_document(&mut self, delimiter: &str, content: &str, quoted: bool) {
        // The parser and bash disagree on whether such a line is the end.
        let is_near_miss = |line: &str| {
            let rest = line
                .trim_start_matches('\t')
                .strip_prefix(delimiter)
                .unwrap_or_default();
            !rest.is_empty() && (rest.trim().is_empty() || rest.contains(')'))
        };
        let is_odd = delimiter.is_empty()
            || !delimiter
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if is_odd
            || self.source.lines().any(is_near_miss)
            || (!quoted && self.source.contains("\\\n"))
        {
            self.blind("holds a here-document whose end is unclear");
        } else if !quoted && may_run_commands(content) {
            self.blind("holds a substitution in a here-document");
        }
    }

    /// Arithmetic and tests evaluate their operands, which can run commands.
    fn evaluated(&mut self) {
        let why = "holds an expression that the shell evaluates";
        if may_run_commands(&self.source.replace("$((", "")) {
            self.blind(why)
        } else {
            self.doubt(why)
        }
    }

    fn words(&mut self, nodes: &[Node], dirs: &Dirs) -> Vec<Word> {
        let expand = |node: &Node| match &node.kind {
            NodeKind::Word { value, .. } => word::expand_braces(value),
            _ => None,
        };
        nodes
            .iter()
            .flat_map(|node| expand(node).unwrap_or_else(|| vec![self.word(node, dirs)]))
            .collect()
    }

    fn word(&mut self, node: &Node, dirs: &Dirs) -> Word {
        let mut builder = Builder::default();
        match &node.kind {
            NodeKind::Word { value, parts, .. } if parts.is_empty() => builder.source(value),
            NodeKind::Word { value, parts, .. } => {
                for part in parts.iter() {
                    self.word_part(part, value, &mut builder, dirs);
                }
            }
            _ => builder.hides_command = true,
        }
        if builder.hides_command || builder.is_unbalanced() {
            self.blind("holds a substitution that cannot be read");
        }
        builder.finish()
    }

    fn word_part(&mut self, part: &Node, source: &str, word: &mut Builder, dirs: &Dirs) {
        match &part.kind {
            NodeKind::WordLiteral { value } | NodeKind::BraceExpansion { content: value } => {
                word.source(value)
            }
            NodeKind::AnsiCQuote { decoded, .. }
                if !word.in_double_quotes() && is_plain_ascii(decoded) =>
            {
                word.verbatim(decoded);
            }
            NodeKind::ParamExpansion { param, op, arg } => {
                let has_default = matches!(
                    op.as_deref(),
                    None | Some(":-" | "-" | "#" | "##" | "%" | "%%")
                );
                let is_plain = |text: &str| {
                    !text.contains(['[', '$', '`', '(', '\'', '"', '\\', '|', ' ', '\n'])
                };
                if !(has_default && is_plain(param) && arg.as_deref().is_none_or(is_plain)) {
                    self.evaluated();
                }
                word.expansion(&format!("${param}"));
            }
            NodeKind::CommandSubstitution {
                command,
                brace: false,
            }
            | NodeKind::ProcessSubstitution { command, .. } => {
                let is_dollar_form = source.contains("\"$(cat <<")
                    && matches!(part.kind, NodeKind::CommandSubstitution { .. });
                let is_quoted = is_dollar_form && word.in_double_quotes();
                let document = if is_quoted {
                    quoted_document(command)
                } else {
                    None
                };
                match document {
                    Some((delimiter, content)) => {
                        self.here_document(delimiter, content, true);
                        word.verbatim(content.trim_end_matches('\n'));
                    }
                    None => {
                        self.doubt("holds a substitution");
                        // Backticks have escapes of their own, which the parser does not undo.
                        word.hides_command |= source.contains('`') && source.contains('\\');
                        self.node(command, dirs);
                        word.expansion("$(…)");
                    }
                }
            }
            NodeKind::ArithmeticExpansion { .. } | NodeKind::ParamLength { .. } => {
                self.evaluated();
                word.expansion("$…");
            }
            _ => {
                word.hides_command = true;
                word.expansion("$…");
            }
        }
    }
}

fn is_here_text(redirect: &Node) -> bool {
    match &redirect.kind {
        NodeKind::HereDoc { .. } => true,
        NodeKind::Redirect { op, .. } => op == "<<<",
        _ => false,
    }
}

pub(super) fn may_run_commands(text: &str) -> bool {
    let expands_oddly = |rest: &str| {
        !rest
            .split_once('}')
            .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    ["$(", "`", "$[", "<(", ">(", "\\\n"]
        .iter()
        .any(|opener| text.contains(opener))
        || text.split("${").skip(1).any(expands_oddly)
}

fn is_plain_ascii(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_graphic() || matches!(c, ' ' | '\t' | '\n'))
}

/// The delimiter and text of `cat <<'EOF' … EOF`, which is how agents quote a commit message.
fn quoted_document(node: &Node) -> Option<(&str, &str)> {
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
    match (&program.kind, &redirect.kind) {
        (
            NodeKind::Word { value, .. },
            NodeKind::HereDoc {
                delimiter,
                content,
                quoted: true,
                fd: -1 | 0,
                ..
            },
        ) if value == "cat" => Some((delimiter, content)),
        _ => None,
    }
}
