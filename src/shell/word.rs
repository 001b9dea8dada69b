//! What a word becomes once the shell has removed its quotes.

use std::sync::LazyLock;

use regex::Regex;

const MAX_BRACE_WORDS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Word {
    /// Without quotes. An expansion stays as `$NAME`, or shrinks to `$…`.
    pub(crate) text: String,
    pub(crate) kind: WordKind,
    /// It starts with a `~` that stands for the home folder.
    pub(crate) from_home: bool,
    /// It holds an expansion outside quotes, and so may become any number of words.
    pub(crate) splits: bool,
    /// All that is not known of it is of a known kind, which is never an option or a separator.
    pub(crate) is_tame: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WordKind {
    Literal,
    /// Every `*`, `?` and `[…]` in it is a wildcard, and nothing else is.
    Pattern,
    /// Known only when it runs.
    Dynamic,
}

impl Word {
    /// Stands for the name of a branch, a tag or a commit. It is one word, and no option.
    pub(crate) const GIT_NAME: &str = "$(a name in git)";
    pub(crate) const COMMIT: &str = "$(a commit)";
    pub(crate) const NUMBER: &str = "$(a number)";
    pub(crate) const STAND_INS: [&str; 3] = [Self::GIT_NAME, Self::COMMIT, Self::NUMBER];
    /// What a process substitution becomes.
    pub(crate) const STREAM: &str = "<(…)";

    pub(crate) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            kind: WordKind::Literal,
            from_home: false,
            splits: false,
            is_tame: false,
        }
    }

    pub(super) fn home() -> Self {
        Self {
            from_home: true,
            ..Self::literal("~")
        }
    }

    pub(crate) fn unknown(text: &str) -> Self {
        Self {
            kind: WordKind::Dynamic,
            splits: true,
            ..Self::literal(text)
        }
    }

    /// A piece of it, such as an option's value. Many programs read a leading `~` there themselves.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        let from_home = text.starts_with("~/");
        let is_literal = self.kind == WordKind::Pattern
            || (from_home && !text.contains(['$', '*', '?', '[', '{']));
        Self {
            text: text.to_owned(),
            kind: if is_literal {
                WordKind::Literal
            } else {
                self.kind
            },
            from_home,
            splits: self.splits,
            is_tame: self.is_tame,
        }
    }

    /// The line that `eval` would make of them.
    pub(super) fn joined(words: &[Self]) -> Self {
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let kinds = words.iter().map(|word| word.kind);
        Self {
            kind: kinds.max().unwrap_or(WordKind::Literal),
            ..Self::literal(&texts.join(" "))
        }
    }

    /// As a person would type it.
    pub(crate) fn spelling(&self) -> String {
        let is_plain = |c: char| {
            c.is_alphanumeric()
                || "_-+=:,./@%^".contains(c)
                || (c == '~' && (self.from_home || !self.text.starts_with(c)))
        };
        if self.kind != WordKind::Literal
            || (!self.text.is_empty() && self.text.chars().all(is_plain))
        {
            return self.text.clone();
        }
        format!("'{}'", self.text.replace('\'', r"'\''"))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Quote {
    #[default]
    None,
    Single,
    Double,
}

/// Builds a [`Word`] from the parser's pieces, whose literal text still has its quotes.
#[derive(Default)]
pub(super) struct Builder {
    text: String,
    /// The characters that stood outside quotes, with `_` in place of the others.
    bare: String,
    quote: Quote,
    dynamic: bool,
    has_stand_in: bool,
    splits: bool,
    /// A substitution that the parser left as text.
    pub(super) hides_command: bool,
}

impl Builder {
    pub(super) fn in_double_quotes(&self) -> bool {
        self.quote == Quote::Double
    }

    pub(super) fn source(&mut self, source: &str) {
        let mut chars = source.chars().peekable();
        while let Some(c) = chars.next() {
            match (self.quote, c) {
                (Quote::Single, '\'') | (Quote::Double, '"') => self.quote = Quote::None,
                (Quote::Single, _) => self.quoted(c),
                (Quote::None, '\'' | '"') => {
                    self.quote = if c == '"' {
                        Quote::Double
                    } else {
                        Quote::Single
                    };
                    self.bare.push('_');
                }
                (quote, '\\') => {
                    match chars.next_if(|next| quote == Quote::None || "$`\"\\\n".contains(*next)) {
                        Some('\n') => {}
                        escaped => self.quoted(escaped.unwrap_or(c)),
                    }
                }
                (quote, '$' | '`') => {
                    let next = chars.peek().copied();
                    let ends_quote = quote == Quote::Double && next == Some('"');
                    let expands =
                        |next: char| next.is_alphanumeric() || "_({[@*#?$!-'\"\\".contains(next);
                    self.dynamic |= c == '`' || (!ends_quote && next.is_some_and(expands));
                    self.splits |= self.dynamic && quote == Quote::None;
                    self.hides_command |= c == '`'
                        || matches!(next, Some('(' | '{' | '['))
                        || source.contains("$\\\n");
                    self.quoted(c);
                }
                (Quote::Double, _) => self.quoted(c),
                (Quote::None, _) => {
                    self.hides_command |=
                        matches!(c, '(' | ')' | '<' | '>' | ';' | '&' | '|' | '\n');
                    self.text.push(c);
                    self.bare.push(c);
                }
            }
        }
    }

    /// Text that the shell takes as it is.
    pub(super) fn verbatim(&mut self, text: &str) {
        for c in text.chars() {
            self.quoted(c);
        }
    }

    pub(super) fn expansion(&mut self, spelling: &str) {
        self.dynamic = true;
        self.splits |= !self.in_double_quotes() || spelling == "$@";
        self.verbatim(spelling);
    }

    /// Puts in one of [`Word::STAND_INS`].
    pub(super) fn stand_in(&mut self, kind: &str) {
        // A repository can have a branch whose name starts with a dash.
        self.dynamic |= kind == Word::GIT_NAME && !self.text.starts_with(char::is_alphanumeric);
        self.has_stand_in = true;
        self.verbatim(kind);
    }

    /// Puts a wildcard in the place of a number or a date inside a file's name.
    pub(super) fn stamp(&mut self) -> Option<()> {
        self.text
            .chars()
            .last()
            .filter(|last| last.is_alphanumeric() || "._-".contains(*last))?;
        self.text.push('*');
        self.bare.push('*');
        Some(())
    }

    /// Puts in a variable's value outside quotes, unless the shell would split it or drop it.
    pub(super) fn value(&mut self, value: &str) -> Option<()> {
        if value.is_empty() || value.contains([' ', '\t', '\n', '\\']) {
            return None;
        }
        for c in value.chars() {
            self.text.push(c);
            self.bare.push(if "*?[]".contains(c) { c } else { '_' });
        }
        Some(())
    }

    /// As the word of an assignment, in which no wildcard or brace counts.
    pub(super) fn finish_assignment(self) -> Word {
        let is_known = !self.dynamic && !self.has_stand_in && !self.bare.contains('~');
        let word = self.finish();
        Word {
            kind: if is_known {
                WordKind::Literal
            } else {
                WordKind::Dynamic
            },
            ..word
        }
    }

    fn quoted(&mut self, c: char) {
        self.text.push(c);
        self.bare.push('_');
    }

    pub(super) fn is_unbalanced(&self) -> bool {
        self.quote != Quote::None
    }

    pub(super) fn finish(self) -> Word {
        let Self {
            text,
            bare,
            dynamic,
            has_stand_in,
            splits,
            ..
        } = self;
        let after = |open: char| bare.split_once(open).map_or("", |(_, rest)| rest);
        let in_braces = after('{').rsplit_once('}').map_or("", |(inside, _)| inside);
        let braces = in_braces.contains(',') || in_braces.contains("..");
        let from_home = bare == "~" || bare.starts_with("~/");
        let other_home =
            (bare.starts_with('~') && !from_home) || bare.contains("=~") || bare.contains(":~");
        let wildcards = |word: &str| word.matches(['*', '?', '[']).count();
        let has_class = after('[').contains(']');
        let is_pattern = bare.contains(['*', '?']) || has_class;
        // zsh follows links for `***`.
        let is_odd_pattern = wildcards(&bare) != wildcards(&text)
            || text.contains("***")
            || PLAIN_CLASS.replace_all(&bare, "").contains('[');
        let is_unknown = dynamic || braces || other_home || (is_pattern && is_odd_pattern);
        let kind = if is_unknown || has_stand_in {
            WordKind::Dynamic
        } else if is_pattern {
            WordKind::Pattern
        } else {
            WordKind::Literal
        };
        Word {
            text,
            kind,
            from_home,
            splits: splits || (!dynamic && (is_unknown || (has_stand_in && is_pattern))),
            is_tame: has_stand_in && !is_unknown && !is_pattern,
        }
    }
}

/// One that means the same in every locale. `_` stands for a quoted character.
static PLAIN_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(?:[0-9]-[0-9]|[A-Za-z0-9.])+\]").expect("the pattern is a constant")
});

/// The sources of the words that `src/{a,b}` stands for, where nothing but plain characters and
/// wildcards is in it.
pub(super) fn expand_braces(source: &str) -> Option<Vec<String>> {
    static ONE_LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^((?:~/)?[\w./=*-]*)\{([\w./*-]*(?:,[\w./*-]*)+)\}([\w./*-]*)$")
            .expect("the pattern is a constant")
    });
    let (_, [before, list, after]) = source
        .contains('{')
        .then(|| ONE_LIST.captures(source))??
        .extract();
    let texts = list.split(',').map(|item| [before, item, after].concat());
    Some(texts.filter(|text| !text.is_empty()).collect::<Vec<_>>())
        .filter(|words| words.len() <= MAX_BRACE_WORDS)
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

/// The words of `line`, if it is one command of literal words and nothing else. It takes no parser,
/// so it knows no limit on length.
pub(crate) fn literal_words(line: &str) -> Option<Vec<String>> {
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"\A(?:'[^']*'|"(?:[^"\\$`]|\\[^\n])*"|\\[^\n]|[A-Za-z0-9_@%+=:,./ \t-])*\n*\z"#,
        )
        .expect("the pattern is a constant")
    });
    let first = line.split_whitespace().next()?;
    let is_assignment = first.split(['\'', '"']).next()?.contains('=');
    (!is_assignment && LITERAL.is_match(line)).then(|| shlex::split(line))?
}
