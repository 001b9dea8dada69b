//! Arithmetic and `[[ … ]]`. Both can evaluate a variable's value, and so run commands.

use rable::{Node, NodeKind};

use super::Walk;
use crate::shell::Sight;
use crate::shell::state::{ShellState, Variable, is_number};
use crate::shell::word::may_run_commands;

impl Walk<'_> {
    pub(super) fn evaluated(&mut self) {
        let may_run = may_run_commands(&self.source.text.replace("$((", ""));
        let sight = if may_run { Sight::Blind } else { Sight::Listed };
        self.doubt(sight, "holds an expression that the shell evaluates");
    }

    pub(super) fn condition(&mut self, node: &Node, state: &ShellState) {
        let is_numeric = |term: &str| {
            let bare = term.trim_matches('"');
            let name = bare
                .strip_prefix('$')
                .map(|name| name.trim_matches(['{', '}']));
            name.map_or(is_number(bare), |name| holds_number(name, state))
        };
        match &node.kind {
            NodeKind::CondAnd { left, right } | NodeKind::CondOr { left, right } => {
                self.condition(left, state);
                self.condition(right, state);
            }
            NodeKind::CondNot { operand: inner } | NodeKind::CondParen { inner } => {
                self.condition(inner, state);
            }
            NodeKind::UnaryTest { op, operand } => match (op.as_str(), plain_term(operand)) {
                ("-n" | "-z", Some(_)) => {}
                ("-e" | "-f" | "-d" | "-s" | "-r" | "-w" | "-x" | "-L" | "-h", Some(path)) => {
                    self.line(&format!("test {op} {path}"), state);
                }
                _ => self.evaluated(),
            },
            NodeKind::BinaryTest { op, left, right } => {
                match (op.as_str(), plain_term(left).zip(plain_term(right))) {
                    ("=" | "==" | "!=" | "=~" | "<" | ">", Some(_)) => {}
                    ("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge", Some((left, right)))
                        if is_numeric(left) && is_numeric(right) => {}
                    _ => self.evaluated(),
                }
            }
            _ => self.evaluated(),
        }
    }
}

fn plain_term(node: &Node) -> Option<&str> {
    match &node.kind {
        NodeKind::CondTerm { value, .. } if !may_run_commands(value) => Some(value),
        _ => None,
    }
}

fn holds_number(name: &str, state: &ShellState) -> bool {
    matches!(name, "?" | "#")
        || matches!(state.variable(name), Variable::Known(value) if is_number(value))
}

/// Whether it calculates with numbers alone, and assigns nothing.
pub(super) fn is_plain_arithmetic(node: &Node, state: &ShellState) -> bool {
    match &node.kind {
        NodeKind::ArithNumber { value } => is_number(value),
        NodeKind::ArithVar { name }
        | NodeKind::ParamExpansion {
            param: name,
            op: None,
            ..
        } => holds_number(name, state),
        NodeKind::ArithUnaryOp { operand, .. } => is_plain_arithmetic(operand, state),
        NodeKind::ArithBinaryOp { left, right, .. } => {
            is_plain_arithmetic(left, state) && is_plain_arithmetic(right, state)
        }
        _ => false,
    }
}
