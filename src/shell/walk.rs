//! Walks the parser's tree. A node kind that is not named here makes the script blind.

mod commands;
mod expressions;
mod loops;
mod results;
mod words;

use std::ops::Range;

use rable::{ListItem, ListOperator, Node, NodeKind};

use super::bodies::Skeleton;
use super::state::ShellState;
use super::{Dirs, Doubt, Environment, Script, Sight, parser};

/// Of a whole line, with its here-documents.
const MAX_LINE_BYTES: usize = 1 << 20;

pub(super) fn script(line: &str, environment: Option<&dyn Environment>) -> Script {
    let mut walk = Walk {
        environment,
        ..Walk::default()
    };
    parser::with_stack_for(line, || walk.line(line, &ShellState::at(Dirs::start())));
    walk.script
}

#[derive(Default)]
struct Walk<'e> {
    script: Script,
    environment: Option<&'e dyn Environment>,
    /// The line that is being walked.
    source: Skeleton,
    outer: Option<usize>,
    piped_from: Range<usize>,
    /// The line runs in a container or on another machine.
    is_elsewhere: bool,
    inner_lines: usize,
    /// The bytes of all words so far. Loops are followed only while it is small.
    work: usize,
    /// The state at each `break` and `continue`.
    jumps: Vec<ShellState>,
    /// How many substitutions the node lies in.
    substitutions: usize,
}

/// The shell's state after a node has succeeded, and after it has failed.
struct Exits {
    success: ShellState,
    failure: ShellState,
}

impl Exits {
    fn at(state: ShellState) -> Self {
        Self {
            success: state.clone(),
            failure: state,
        }
    }

    fn any(self) -> ShellState {
        self.success.or(&self.failure)
    }
}

/// How much had been found at some point of the walk.
struct Checkpoint {
    commands: usize,
    redirections: usize,
}

impl Walk<'_> {
    fn doubt(&mut self, sight: Sight, why: &'static str) {
        if self.script.doubt.is_none_or(|doubt| doubt.sight < sight) {
            self.script.doubt = Some(Doubt { why, sight });
        }
    }

    fn blind(&mut self, why: &'static str) {
        self.doubt(Sight::Blind, why);
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            commands: self.script.commands.len(),
            redirections: self.script.redirections.len(),
        }
    }

    fn go_back_to(&mut self, checkpoint: &Checkpoint) {
        self.script.commands.truncate(checkpoint.commands);
        self.script.redirections.truncate(checkpoint.redirections);
    }

    fn line(&mut self, line: &str, state: &ShellState) {
        if line.len() > MAX_LINE_BYTES {
            return self.doubt(Sight::Unparsed, "is longer than 1 MiB");
        }
        if line.len() > parser::MAX_BYTES && self.long_shell_line(line, state) {
            return;
        }
        let checkpoint = self.checkpoint();
        let doubt = self.script.doubt;
        if !self.skeleton(Skeleton::of(line), state) {
            // What looked like a here-document was none.
            self.go_back_to(&checkpoint);
            self.script.doubt = doubt;
            self.skeleton(Skeleton::whole(line), state);
        }
    }

    /// Returns whether the parser confirmed every body that was set aside.
    fn skeleton(&mut self, skeleton: Skeleton, state: &ShellState) -> bool {
        let parsed = parser::parse(&skeleton.text);
        let enclosing = std::mem::replace(&mut self.source, skeleton);
        match parsed {
            Ok(nodes) => _ = self.sequence(&nodes, state),
            Err(why) => self.doubt(Sight::Unparsed, why),
        }
        std::mem::replace(&mut self.source, enclosing).is_confirmed()
    }

    fn sequence<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
        state: &ShellState,
    ) -> ShellState {
        nodes
            .into_iter()
            .fold(state.clone(), |state, node| self.node(node, &state).any())
    }

    fn node(&mut self, node: &Node, state: &ShellState) -> Exits {
        parser::with_stack_for_step(|| self.node_by_kind(node, state))
    }

    fn node_by_kind(&mut self, node: &Node, state: &ShellState) -> Exits {
        let (after, redirects): (ShellState, &[Node]) = match &node.kind {
            NodeKind::Command {
                assignments,
                words,
                redirects,
            } => {
                return self.command(assignments, words, redirects, state);
            }
            NodeKind::List { items } => return self.list(items, state),
            NodeKind::Pipeline { commands, .. } => (self.pipeline(commands, state), &[]),
            NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => {
                (self.node(pipeline, state).any(), &[])
            }
            NodeKind::BraceGroup { body, redirects } => (self.node(body, state).any(), redirects),
            NodeKind::Subshell { body, redirects } => {
                self.node(body, state);
                (state.clone(), redirects)
            }
            NodeKind::If {
                condition,
                then_body,
                else_body,
                redirects,
            } => {
                let tested = self.node(condition, state);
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
            } => (self.repeated(&[condition, body], state), redirects),
            NodeKind::For {
                var,
                words,
                body,
                redirects,
            } => (self.for_each(var, words.as_deref(), body, state), redirects),
            NodeKind::Case {
                word,
                patterns,
                redirects,
            } => {
                self.word(word, state);
                for arm in patterns.iter() {
                    self.words(&arm.patterns, state);
                }
                let bodies = patterns.iter().filter_map(|arm| arm.body.as_ref());
                (
                    bodies.fold(state.clone(), |all, body| {
                        self.node(body, &all).any().or(&all)
                    }),
                    redirects,
                )
            }
            NodeKind::Function { body, .. } => {
                self.doubt(Sight::Listed, "defines a function");
                self.node(body, &ShellState::lost());
                (ShellState::lost(), &[])
            }
            NodeKind::ConditionalExpr { body, redirects } => {
                self.condition(body, state);
                (state.clone(), redirects)
            }
            NodeKind::ArithmeticCommand { redirects, .. } => {
                self.evaluated();
                (state.clone(), redirects)
            }
            NodeKind::Empty | NodeKind::Comment { .. } => (state.clone(), &[]),
            _ => {
                self.blind("uses shell syntax that is not understood");
                (ShellState::lost(), &[])
            }
        };
        if redirects.is_empty() {
            return Exits::at(after);
        }
        for redirect in redirects.iter() {
            self.redirect(redirect, state);
        }
        // If a redirection fails, nothing inside has run.
        Exits {
            failure: after.clone().or(state),
            success: after,
        }
    }

    fn list(&mut self, items: &[ListItem], state: &ShellState) -> Exits {
        let mut exits = Exits::at(state.clone());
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
                exits = Exits::at(exits.any().or(state));
            }
        }
        exits
    }

    /// Shells differ in whether the last stage can change their state.
    fn pipeline(&mut self, stages: &[Node], state: &ShellState) -> ShellState {
        self.script.merges_errors |= self.source.text.contains("|&");
        let enclosing = self.piped_from.clone();
        let first = self.script.commands.len();
        let mut after = state.clone();
        for stage in stages {
            after = after.or(&self.node(stage, state).any());
            self.piped_from = first..self.script.commands.len();
        }
        self.piped_from = enclosing;
        after
    }
}
