//! The parts of a command line: each simple command with the paths it touches, and each
//! redirection.

use std::collections::HashMap;
use std::path::PathBuf;

use super::arguments::Operands;
use super::effects::{self, Feed};
use super::essence::Essence;
use super::invocation::{Invocation, invocation};
use super::part::{Nature, Part, Subject};
use super::site::{Site, Start, is_device};
use super::{FileKind, asides, builtins, fed, programs, searchers, substitutions, touches};
use crate::shell::{
    self, Argv, Command, Doubt, Environment, Form, Redirection, Relation, Role, Script, Word,
    WordKind,
};
use crate::text::code;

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

/// With the doubt that remains about the line.
pub(super) fn parts(text: &str, script: &Script, start: Start<'_>) -> (Vec<Part>, Option<Doubt>) {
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
    let doubt = script
        .doubt
        .or_else(|| substitutions::doubt(script, &parts));
    parts.extend(
        script
            .redirections
            .iter()
            .map(|redirection| line.redirection(redirection)),
    );
    for (dirs, pattern) in &script.listings {
        let mentions = asides::listed_folders(std::slice::from_ref(pattern), &start.site(dirs));
        if !mentions.is_empty() {
            parts.push(Part {
                mentions,
                ..Part::new(&pattern.text, Subject::Files, Nature::Reads)
            });
        }
    }
    if script.doubt.is_some_and(Doubt::hides_commands) {
        parts.push(Part::new(text, Subject::Files, Nature::Unproved));
    }
    (parts, doubt)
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
        let mut invocation = invocation(command, &forms, &unexpanded, outermost, feed.is_none());
        if command.outer.is_none() {
            invocation.essence = essential(command, &site, feed.is_none());
        }
        let subject = Subject::Command(Box::new(invocation));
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
        let is_stale = !self.script.listings.is_empty()
            && self.files_may_appear
            && command.words != command.written;
        let is_plain = (command.outer.is_none() || outermost.is_plain_shell) && !is_stale;
        let essence = Essence::of(&command.prefix, &words);
        if is_plain && command.is_plain_shell && command.prefix.is_empty() {
            part.nature = Nature::Reads;
        } else if is_plain && let Some(proof) = self.prove(&essence, feed.as_ref(), &site) {
            adopt(&mut part, &proof, &essence.words, &site);
            if let Some(program) = essence
                .words
                .first()
                .filter(|_| part.nature == Nature::Reads)
            {
                let links = asides::followed_links(&part, &program.text, &site);
                part.mentions.extend(links);
                part.mentions
                    .extend(asides::listed_folders(&command.words, &site));
            }
        } else {
            part.hindrance = hindrance(&essence);
            part.mentions = site.files(&mentioned(&words));
            self.add_folders(&mut part, command, &forms);
        }
        self.blur(&mut part);
        self.note(&part, &forms);
        part
    }

    fn prove(
        &self,
        essence: &Essence,
        feed: Option<&Feed<'_>>,
        site: &Site<'_>,
    ) -> Option<Operands> {
        let Essence { prefix, words } = essence;
        let proof = builtins::prove(prefix, words).or_else(|| {
            prefix.is_empty().then_some(())?;
            // A file that the line adds may be a link, or have any name.
            let feed = feed.filter(|feed| feed.is_exact && !self.files_may_appear);
            programs::prove(words).or_else(|| fed::prove(words, feed))
        })?;
        let is_redirected = proof
            .unless_file
            .split_whitespace()
            .any(|name| site.is_at_or_above(name));
        (!is_redirected).then_some(proof)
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
            let site = self.site_of(command, form);
            let mut walker = searchers::lister(&form.argv)?;
            let is_literal = |word: &Word| word.kind == WordKind::Literal;
            let named = walker
                .folders
                .iter()
                .flat_map(|word| site.expand(word, false))
                .collect::<Vec<_>>();
            // `ls` prints the names in a folder without that folder.
            let lists_elsewhere = form.argv.program == "ls"
                && !walker.folders.iter().all(is_literal)
                && site
                    .files(&named)
                    .iter()
                    .any(|place| place.entry == FileKind::Folder);
            walker.folders = Some(named).filter(|_| !lists_elsewhere)?;
            Some(Feed {
                is_exact: prints_only_paths(&form.argv),
                walker,
                site,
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
                    && (argv.program == "sort" || !argv.has("-o -r -R"))
            })
        };
        let has_other_input = self.script.redirections.iter().any(|it| !it.writes)
            || between
                .iter()
                .chain([command])
                .any(|stage| stage.input.is_some());
        let takes_input = !feeder.argv.has("-a") && !has_other_input && first.dirs == command.dirs;
        let lister = shell::forms(&first.words)
            .into_iter()
            .next()
            .filter(|_| takes_input && between.iter().all(sifts))?;
        let feed =
            of(first, &lister).filter(|_| !lister.argv.has("-printf -exec -execdir -x -X"))?;
        Some(Feed {
            is_everything: feed.is_everything && between.is_empty(),
            is_exact: feed.is_exact
                && between
                    .iter()
                    .all(|stage| keeps_lines(&Argv::of(&stage.words)))
                && !self.script.merges_errors,
            ..feed
        })
    }

    fn redirection(&self, redirection: &Redirection) -> Part {
        let site = self.start.site(&redirection.dirs);
        let mut targets = site.expand(&redirection.target, false);
        targets.retain(|target| target.text != Word::STREAM);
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

/// The command as an allow rule may also know it, if that differs.
fn essential(command: &Command, site: &Site<'_>, is_fed_blindly: bool) -> Option<Box<Invocation>> {
    let is_inside = |folder: &Word| {
        let places = site.places(folder);
        places
            .iter()
            .all(|place| site.ground.workspace.contains(place))
    };
    let Essence { prefix, words } =
        Essence::of(&command.prefix, &command.words).without_gits_options(is_inside);
    if prefix == command.prefix && words == command.written {
        return None;
    }
    let bare = Command {
        source: shell::spell(prefix.iter().chain(&words)),
        prefix,
        written: words.clone(),
        words,
        ..command.clone()
    };
    let forms = shell::forms(&bare.words);
    Some(Box::new(invocation(
        &bare,
        &forms,
        &forms,
        &bare,
        is_fed_blindly,
    )))
}

/// Why a command that looks plain is not proved.
fn hindrance(essence: &Essence) -> Option<String> {
    if let Some(assignment) = essence.prefix.first() {
        let name = assignment.text.split('=').next()?;
        return Some(format!("it sets the variable {}", code(name)));
    }
    let mut arguments = essence.words.iter().skip(1);
    let unknown = arguments.find(|word| word.kind == WordKind::Dynamic && !word.is_tame);
    match (unknown, programs::unknown_option(&essence.words)) {
        (Some(word), _) if programs::is_listed(&essence.words) => {
            Some(format!("{} is known only when it runs", code(&word.text)))
        }
        (_, Some(option)) => Some(format!(
            "its option {} is not known to be harmless",
            code(&option.text)
        )),
        _ => None,
    }
}

fn prints_only_paths(argv: &Argv<'_>) -> bool {
    !argv.has("-ls -printf -s -t -v -c --stage --json --stats --vimgrep --format --cached")
        && argv.path.last().is_some_and(|name| name != "diff")
}

fn keeps_lines(sifter: &Argv<'_>) -> bool {
    let mut switches = sifter.switches.iter().map(|switch| switch.name.as_str());
    switches.all(|name| {
        let is_count = name[1..].bytes().all(|byte| byte.is_ascii_digit());
        is_count
            || ["-v", "-i", "-E", "-F", "-e", "-u"].contains(&name)
            || (["-n", "-r"].contains(&name) && !matches!(&*sifter.program, "grep" | "rg"))
    })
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
fn adopt(part: &mut Part, proof: &Operands, words: &[Word], site: &Site<'_>) {
    part.nature = if proof.remote.is_some() {
        Nature::Fetches
    } else if proof.writes.is_empty() {
        Nature::Reads
    } else {
        Nature::Edits
    };
    part.writes = effects::with_links(site.all_places(&proof.writes));
    let Some(argv) = words.first().map(|_| Argv::of(words)) else {
        return;
    };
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
