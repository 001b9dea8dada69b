//! The parts of a command line: each simple command with the paths it touches, and each
//! redirection.

use std::collections::HashMap;
use std::path::PathBuf;

use super::arguments::Operands;
use super::effects::{self, Feed};
use super::invocation::invocation;
use super::part::{Nature, Part, Subject};
use super::site::{Site, Start, is_device};
use super::{FileKind, programs, searchers, touches};
use crate::shell::{
    self, Argv, Command, Doubt, Environment, Form, Redirection, Relation, Role, Script, Word,
};

/// Between a program that lists paths and `xargs`, these leave the paths as they are.
const SIFTERS: [&str; 6] = ["grep", "head", "rg", "sort", "tail", "uniq"];

/// The script of `line`, with `env` ahead of each command and without harmless redirections.
pub(super) fn parse(line: &str, env: &[String], environment: Option<&dyn Environment>) -> Script {
    let mut script = match environment {
        Some(environment) => shell::analyse_in(line, environment),
        None => shell::analyse(line),
    };
    for command in &mut script.commands {
        command
            .prefix
            .splice(0..0, env.iter().map(|assignment| Word::literal(assignment)));
    }
    // `/dev/stdout` reopens whatever was redirected there, for writing.
    let redirects_input = script
        .redirections
        .iter()
        .any(|redirection| !redirection.writes && !is_device(&redirection.target));
    script
        .redirections
        .retain(|Redirection { target, writes, .. }| {
            !is_device(target)
                || (*writes
                    && target.text != "/dev/null"
                    && (redirects_input || target.text == "/dev/stdin"))
        });
    script
}

pub(super) fn parts(text: &str, script: &Script, start: Start<'_>) -> Vec<Part> {
    let mut line = Line {
        script,
        start,
        files_may_appear: script
            .redirections
            .iter()
            .any(|redirection| redirection.writes),
        arrivals: HashMap::new(),
    };
    let mut parts: Vec<Part> = script
        .commands
        .iter()
        .map(|command| line.command(command))
        .collect();
    parts.extend(
        script
            .redirections
            .iter()
            .map(|redirection| line.redirection(redirection)),
    );
    if script.doubt.is_some_and(Doubt::hides_commands) {
        parts.push(Part::new(text, Subject::Files, Nature::Unproved));
    }
    parts
}

/// A line, as far as its commands have been gone through.
struct Line<'a> {
    script: &'a Script,
    start: Start<'a>,
    /// An earlier part may create a file whose name a wildcard then turns into a flag.
    files_may_appear: bool,
    /// What the line has moved, copied or linked into place, and whether it is a link.
    arrivals: HashMap<PathBuf, bool>,
}

impl<'a> Line<'a> {
    fn command(&mut self, command: &Command) -> Part {
        let outermost = command
            .outer
            .map_or(command, |outer| &self.script.commands[outer]);
        if command.is_elsewhere {
            return elsewhere(command, outermost);
        }
        let site = self.start.site(&command.dirs);
        let expand = |word| site.expand(word, self.files_may_appear);
        let words: Vec<Word> = command.words.iter().flat_map(expand).collect();
        let forms = shell::forms(&words);
        let unexpanded = shell::forms(&command.words);
        let feed = self.feed(command, &forms);

        let text = shell::spell(command.prefix.iter().chain(&command.written));
        let subject = Subject::Command(Box::new(invocation(
            command,
            &forms,
            &unexpanded,
            outermost,
            feed.is_none(),
        )));
        let mut part = Part::new(text, subject, Nature::Unproved);
        let placeholder = placeholder(&forms);
        for form in forms
            .iter()
            .filter(|form| form.relation != Relation::Elsewhere)
        {
            let site = self.site_of(command, form);
            effects::add(&mut part, form, placeholder, feed.as_ref(), &site);
            if let Some(patch) = command.input.as_ref().filter(|_| form.argv.patches()) {
                part.writes
                    .extend(site.all_places(&touches::patched(patch)));
            }
        }
        for form in unexpanded
            .iter()
            .filter(|form| form.relation == Relation::Here)
        {
            part.removes
                .extend(effects::emptied(&form.argv, &self.site_of(command, form)));
        }

        // A loop's list was made before the files that the line adds.
        let is_stale =
            self.script.lists_files && self.files_may_appear && command.words != command.written;
        let is_plain = command.prefix.is_empty()
            && (command.outer.is_none() || outermost.is_plain_shell)
            && !is_stale;
        if is_plain && command.is_plain_shell {
            part.nature = Nature::Reads;
        } else if is_plain && let Some(proof) = programs::prove(&words) {
            adopt(&mut part, &proof, &forms[0].argv, &site);
        } else {
            part.mentions = site.files(&mentioned(&words));
            self.add_folders(&mut part, command, &forms);
        }
        self.blur(&mut part);
        self.note(&part, &forms);
        part
    }

    fn site_of(&self, command: &Command, form: &Form<'_>) -> Site<'a> {
        self.start.site(&command.dirs.along(&form.inner_route()))
    }

    /// Whatever runs in a folder may read it.
    fn add_folders(&self, part: &mut Part, command: &Command, forms: &[Form<'_>]) {
        let workspace = self.start.ground.workspace;
        for form in forms
            .iter()
            .filter(|form| form.relation != Relation::Elsewhere)
        {
            let mut here = self.site_of(command, form).places(&Word::literal("."));
            here.retain(|place| {
                place
                    .real
                    .as_ref()
                    .is_some_and(|real| !workspace.roots.contains(real))
            });
            part.may_read.extend(here);
        }
    }

    /// The walk whose paths `find -exec` or `xargs` hands on.
    fn feed(&self, command: &Command, forms: &[Form<'_>]) -> Option<Feed<'a>> {
        let feeder = &forms[forms
            .iter()
            .position(|form| form.relation == Relation::Fed)?
            - 1];
        let of = |command: &Command, form: &Form<'_>| {
            Some(Feed {
                walker: searchers::lister(&form.argv)?,
                site: self.site_of(command, form),
                is_everything: searchers::finds_everything(&form.argv),
            })
        };
        if let Some(form) = forms
            .iter()
            .find(|form| matches!(&*form.argv.path[0], "find" | "fd"))
        {
            return of(command, form);
        }
        let (first, between) = self
            .script
            .commands
            .get(command.piped_from.clone())?
            .split_first()?;
        let sifts = |stage: &Command| {
            let argv = stage.words.first().map(|_| Argv::of(&stage.words));
            argv.is_some_and(|argv| {
                SIFTERS.contains(&&*argv.program)
                    && argv.own_operands().next().is_none()
                    && !argv.has("-o -r -R")
            })
        };
        let takes_input =
            !feeder.argv.has("-a") && command.input.is_none() && first.dirs == command.dirs;
        let lister = shell::forms(&first.words)
            .into_iter()
            .next()
            .filter(|_| takes_input && between.iter().all(sifts))?;
        let feed =
            of(first, &lister).filter(|_| !lister.argv.has("-printf -exec -execdir -x -X"))?;
        Some(Feed {
            is_everything: feed.is_everything && between.is_empty(),
            ..feed
        })
    }

    fn redirection(&self, redirection: &Redirection) -> Part {
        let site = self.start.site(&redirection.dirs);
        let mut targets = site.expand(&redirection.target, false);
        targets.retain(|target| target.text != "<(…)");
        let places = site.all_places(&targets);
        let target = redirection.target.spelling();
        let mut part = if redirection.writes {
            let subject = Subject::Redirection(redirection.target.text.clone());
            Part {
                writes: places,
                ..Part::new(format!("> {target}"), subject, Nature::Edits)
            }
        } else {
            Part {
                reads: places,
                ..Part::new(format!("< {target}"), Subject::Files, Nature::Reads)
            }
        };
        self.blur(&mut part);
        part
    }

    /// A folder that the line itself puts in place may hold anything, links too.
    fn blur(&self, part: &mut Part) {
        let places = part
            .reads
            .iter_mut()
            .chain(&mut part.writes)
            .chain(&mut part.removes);
        for place in places.chain(&mut part.may_read).chain(&mut part.may_write) {
            let Some(real) = &place.real else { continue };
            let behind = real.ancestors().enumerate().find_map(|(steps, path)| {
                let is_link = *self.arrivals.get(path)?;
                (is_link || steps > 0).then_some(is_link)
            });
            if let Some(is_link) = behind {
                place.real = None;
                place.is_any = is_link;
            }
        }
    }

    fn note(&mut self, part: &Part, forms: &[Form<'_>]) {
        self.files_may_appear |= part.nature != Nature::Reads;
        let Some(role @ (Role::Copied | Role::Moved | Role::Linked)) =
            forms.last().map(|form| form.argv.role())
        else {
            return;
        };
        let is_link = role == Role::Linked;
        let new = part
            .writes
            .iter()
            .filter(|place| place.entry == FileKind::Missing || (is_link && place.link.is_some()));
        self.arrivals
            .extend(new.filter_map(|place| Some((place.real.clone()?, is_link))));
    }
}

/// Its paths are not this machine's.
fn elsewhere(command: &Command, outermost: &Command) -> Part {
    let mut forms = shell::forms(&command.words);
    for form in &mut forms {
        form.relation = Relation::Elsewhere;
    }
    let subject = Subject::Command(Box::new(invocation(
        command, &forms, &forms, outermost, true,
    )));
    Part::new(shell::spell(&command.written), subject, Nature::Unproved)
}

/// Where a command is proved, the proof knows its operands best.
fn adopt(part: &mut Part, proof: &Operands, argv: &Argv<'_>, site: &Site<'_>) {
    part.nature = if proof.writes.is_empty() {
        Nature::Reads
    } else {
        Nature::Edits
    };
    part.writes = effects::with_links(site.all_places(&proof.writes));
    // Most of git's operands are revisions, and `test -f` looks inside nothing.
    if argv.program == "git" || argv.role() == Role::Named {
        part.mentions = site.files(&proof.reads);
    } else {
        part.reads = site.files(&proof.reads);
        part.may_write.retain(|_| argv.is_known());
    }
}

/// The word that `xargs -I` or `find -exec` replaces.
fn placeholder<'f>(forms: &'f [Form<'_>]) -> &'f str {
    let feeders = forms
        .iter()
        .filter(|form| matches!(&*form.argv.program, "xargs" | "parallel"));
    let mut chosen = feeders
        .flat_map(|form| form.argv.values("-I -J --replace"))
        .flatten();
    chosen.next().map_or("{}", |word| &word.text)
}

/// The working folder, and every word or value in one that could be a path.
fn mentioned(words: &[Word]) -> Vec<Word> {
    let mut paths = vec![Word::literal(".")];
    let program = words
        .first()
        .filter(|program| program.text.starts_with('.') || program.from_home);
    for word in words
        .iter()
        .skip(1)
        .chain(program)
        .filter(|word| !word.text.contains('\n') && !word.text.contains("://"))
    {
        if !word.text.starts_with('-') {
            paths.push(word.clone());
        }
        // As in `--file=PATH`, `-d @PATH` and `git show HEAD:PATH`.
        if let Some((_, value)) = word.text.rsplit_once(['=', '@', ':'])
            && !word.text.contains(' ')
        {
            paths.push(word.with_text(value));
        }
    }
    paths
}
