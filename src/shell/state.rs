//! What is known of the shell at one point in a line: its folder and its variables.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::dirs::Dirs;
use super::word::{Word, WordKind};

const MAX_VARIABLES: usize = 64;
const MAX_VALUE_BYTES: usize = 4096;
const MAX_STACK: usize = 8;

/// The shell gives these values of its own.
const SPECIAL: &[&str] = &[
    "_",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "EUID",
    "FUNCNAME",
    "GROUPS",
    "HISTCMD",
    "LINENO",
    "OLDPWD",
    "OPTARG",
    "OPTIND",
    "PIPESTATUS",
    "PPID",
    "PWD",
    "RANDOM",
    "REPLY",
    "SECONDS",
    "SHELLOPTS",
    "SRANDOM",
    "UID",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ShellState {
    pub(super) dirs: Dirs,
    /// Where `cd -` leads.
    previous: Dirs,
    /// Where `popd` leads.
    stack: Vec<Dirs>,
    /// Those that the line has set, with their values where they are known.
    variables: BTreeMap<Rc<str>, Option<Rc<str>>>,
    /// Any variable may change at any time, as after a function was defined.
    is_lost: bool,
}

pub(super) enum Variable<'s> {
    /// The line has not touched it.
    Inherited,
    Known(&'s str),
    Unknown,
}

impl ShellState {
    pub(super) fn at(dirs: Dirs) -> Self {
        Self {
            dirs,
            previous: Dirs::UNKNOWN,
            stack: Vec::new(),
            variables: BTreeMap::new(),
            is_lost: false,
        }
    }

    pub(super) fn lost() -> Self {
        Self {
            is_lost: true,
            ..Self::at(Dirs::UNKNOWN)
        }
    }

    /// The state of a shell that this one starts in `dirs`. There is no telling what is exported.
    pub(super) fn child(&self, dirs: Dirs) -> Self {
        let mut child = Self {
            is_lost: self.is_lost,
            ..Self::at(dirs)
        };
        for name in self.variables.keys() {
            child.forget(name);
        }
        child
    }

    pub(super) fn variable(&self, name: &str) -> Variable<'_> {
        match self.variables.get(name) {
            _ if self.is_lost => Variable::Unknown,
            None => Variable::Inherited,
            Some(None) => Variable::Unknown,
            Some(Some(value)) => Variable::Known(value),
        }
    }

    pub(super) fn has_set(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub(super) fn set(&mut self, name: &str, value: Option<&str>) {
        self.set_to_kind(name, value.filter(|value| !Word::STAND_INS.contains(value)));
    }

    /// The value may be one of [`Word::STAND_INS`].
    pub(super) fn set_to_kind(&mut self, name: &str, value: Option<&str>) {
        let value = value.filter(|value| !is_shells_own(name) && value.len() <= MAX_VALUE_BYTES);
        if self.variables.len() < MAX_VARIABLES || self.has_set(name) {
            self.variables.insert(name.into(), value.map(Rc::from));
        } else {
            self.is_lost = true;
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.set(name, None);
    }

    /// What holds whichever of the two it is.
    pub(super) fn or(mut self, other: &Self) -> Self {
        self.dirs = self.dirs.or(&other.dirs);
        self.previous = self.previous.or(&other.previous);
        if self.stack != other.stack {
            self.stack.clear();
        }
        self.is_lost |= other.is_lost;
        for (name, value) in &mut self.variables {
            let others = other.variables.get(name);
            if others != Some(value) {
                let is_numeric = |value: &Option<Rc<str>>| value.as_deref().is_some_and(is_number);
                let are_numbers = is_numeric(value) && others.is_some_and(is_numeric);
                *value = are_numbers.then(|| Word::NUMBER.into());
            }
        }
        for name in other.variables.keys() {
            self.variables.entry(name.clone()).or_insert(None);
        }
        self
    }

    /// As [`Self::or`], for the next round of a loop. One that moves starts each round elsewhere.
    pub(super) fn widened(self, other: &Self) -> Self {
        let has_moved = self.dirs != other.dirs;
        let mut widened = self.or(other);
        widened.previous = Dirs::UNKNOWN;
        if has_moved {
            widened.dirs = Dirs::UNKNOWN;
        }
        widened
    }

    /// The state once `words` has succeeded.
    pub(super) fn after(&self, words: &[Word]) -> Self {
        let mut next = self.clone();
        let Some((program, arguments)) = words.split_first() else {
            return next;
        };
        match program.text.as_str() {
            _ if program.kind != WordKind::Literal => return Self::lost(),
            "eval" | "alias" | "enable" => return Self::lost(),
            "builtin" | "command" | "time" => {
                let is_flag = |word: &&Word| ["-p", "--"].contains(&word.text.as_str());
                return self.after(&arguments[arguments.iter().take_while(is_flag).count()..]);
            }
            "cd" => next.go(self.target(arguments)),
            "pushd" => {
                next.go(if arguments.is_empty() {
                    Dirs::UNKNOWN
                } else {
                    self.target(arguments)
                });
                next.stack.push(self.dirs.clone());
                if next.dirs == Dirs::UNKNOWN || next.stack.len() > MAX_STACK {
                    next.stack.clear();
                }
            }
            "popd" => {
                let top = next.stack.pop().filter(|_| arguments.is_empty());
                next.go(top.unwrap_or(Dirs::UNKNOWN));
            }
            // A sourced script may move too, but it could as well do the deed itself.
            "source" | "." | "trap" => next.variables.values_mut().for_each(|value| *value = None),
            "shopt" | "setopt" => next.forget("GLOBIGNORE"),
            "printf"
                if arguments.first().is_none_or(|first| {
                    first.kind == WordKind::Literal && !first.text.starts_with("-v")
                }) => {}
            "declare" | "export" | "getopts" | "let" | "local" | "mapfile" | "printf" | "read"
            | "readarray" | "readonly" | "typeset" | "unset" | "wait" => {
                next.assigned_by(&program.text, arguments);
            }
            _ => {}
        }
        next
    }

    /// The state if the command that led here from `before` has failed instead.
    pub(super) fn undoing_move(&self, before: &Self) -> Self {
        if self.dirs == Dirs::UNKNOWN {
            return self.clone();
        }
        Self {
            variables: self.variables.clone(),
            is_lost: self.is_lost,
            ..before.clone()
        }
    }

    /// Carries out `NAME=value`.
    pub(super) fn assign(&mut self, assignment: &Word) {
        let (name, rest) = leading_name(&assignment.text);
        match rest.strip_prefix('=') {
            Some(kind @ (Word::NUMBER | Word::COMMIT)) if assignment.is_tame => {
                self.set_to_kind(name, Some(kind))
            }
            value => self.set(name, value.filter(|_| assignment.kind == WordKind::Literal)),
        }
    }

    fn assigned_by(&mut self, builtin: &str, arguments: &[Word]) {
        let declares = matches!(builtin, "declare" | "local" | "readonly" | "typeset");
        for word in arguments {
            let (name, rest) = leading_name(&word.text);
            // A flag can make one variable stand for another, or change what is assigned to it.
            let is_odd = word.text.starts_with(['-', '+']) && (declares || word.text.len() > 2);
            let hides_name = word.kind != WordKind::Literal && !rest.starts_with('=');
            if is_odd || builtin == "readonly" || (hides_name && builtin != "wait") {
                self.is_lost = true;
            } else if builtin == "export" && rest.starts_with('=') {
                self.assign(word);
            } else if !name.is_empty() && (builtin != "export" || !rest.is_empty()) {
                self.forget(name);
            }
        }
    }

    fn go(&mut self, dirs: Dirs) {
        self.previous = std::mem::replace(&mut self.dirs, dirs);
    }

    /// Where `cd` leads.
    fn target(&self, arguments: &[Word]) -> Dirs {
        match arguments {
            _ if self.has_set("CDPATH") => Dirs::UNKNOWN,
            [] if !self.has_set("HOME") => self.dirs.then(&Word::home()),
            [back] if back.text == "-" && !self.has_set("OLDPWD") => self.previous.clone(),
            [folder] if !folder.text.starts_with(['-', '+']) => self.dirs.then(folder),
            [dashes, folder] if dashes.text == "--" && folder.text != "-" => self.dirs.then(folder),
            _ => Dirs::UNKNOWN,
        }
    }
}

pub(super) fn is_shells_own(name: &str) -> bool {
    SPECIAL.contains(&name) || name.starts_with("BASH")
}

pub(super) fn is_number(value: &str) -> bool {
    value == Word::NUMBER || (!value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The name of a variable at the start of `text`, and the rest.
pub(super) fn leading_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}
