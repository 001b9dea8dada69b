//! The rules that the running agent has of its own. Its deny and ask rules only tighten, so they
//! count whether or not it reads them. Its allow rules count only if they are adopted.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::agent::Agent;
use super::repository::Repository;
use crate::core::Project;
use crate::disk::{read_text, real};
use crate::flavor::{Installation, OwnRule, RuleFiles, RuleFormat, RuleTier};
use crate::policy::{Foreign, List, Rule};
use crate::text::{self, code};

pub(super) struct AgentRules<'a> {
    agent: &'a Agent,
    home: &'a Path,
    adopts: bool,
    rules: Vec<Rule>,
    /// Each counts if there turns out to be a rule that it outranks.
    exceptions: Vec<Rule>,
    /// Stand for rules that cannot be read. A deny rule below one is left to the agent.
    unread_exceptions: Vec<Rule>,
    /// The allow rules that would count, were their workspace trusted.
    has_untrusted_allows: bool,
    warnings: Vec<String>,
    open_doors: Vec<String>,
    watched: IndexSet<PathBuf>,
}

/// One file, and what its rules mean where it lies.
struct RuleFile<'a> {
    path: PathBuf,
    format: RuleFormat,
    tier: RuleTier,
    is_trusted: bool,
    /// Agents start a project's paths from the file's folder or from the session's.
    bases: &'a [&'a Path],
}

impl<'a> AgentRules<'a> {
    pub(super) fn new(agent: &'a Agent, home: &'a Path, adopts: bool) -> Self {
        Self {
            agent,
            home,
            adopts,
            rules: Vec::new(),
            exceptions: Vec::new(),
            unread_exceptions: Vec::new(),
            has_untrusted_allows: false,
            warnings: Vec::new(),
            open_doors: Vec::new(),
            watched: IndexSet::new(),
        }
    }

    /// The administrator's and the user's.
    pub(super) fn read_machines(&mut self) {
        let installed = self.agent.installed_for(self.home);
        for path in self.agent.flavor.manifest.files.outranking(&installed) {
            self.name_open_door(&path, "an allow rule");
        }
        for RuleFiles {
            pattern,
            format,
            tier,
        } in self.agent.flavor.rule_files(&installed)
        {
            for path in self.find(&pattern) {
                self.read(&RuleFile {
                    path,
                    format,
                    tier,
                    is_trusted: true,
                    bases: &[],
                });
            }
        }
    }

    pub(super) fn read_projects(
        &mut self,
        repository: &Repository,
        is_trusted: impl Fn(&Path) -> bool,
    ) {
        let home = self.home;
        let launch_folder = real(&std::env::current_dir().unwrap_or_default());
        for folder in repository.descent() {
            for (pattern, format) in &self.agent.flavor.manifest.files.rules {
                let mut names = IndexSet::new();
                // A file that git ignores is missing from a worktree.
                let sources = [folder.to_owned(), repository.in_main(folder)];
                for source in sources.iter().filter(|source| *source != home) {
                    for path in self.find(&source.join(pattern)) {
                        if names.insert(path.file_name().map(ToOwned::to_owned)) {
                            self.read(&RuleFile {
                                path,
                                format: *format,
                                tier: if folder == launch_folder {
                                    RuleTier::LaunchFolder
                                } else {
                                    RuleTier::Project
                                },
                                is_trusted: is_trusted(folder),
                                bases: &[folder, &repository.folder],
                            });
                        }
                    }
                }
            }
        }
    }

    /// Returns the rules.
    pub(super) fn report(mut self, project: &mut Project, watched: &mut Vec<PathBuf>) -> Vec<Rule> {
        project.warnings.extend(self.warnings);
        project.open_doors = self.open_doors;
        if self.has_untrusted_allows {
            project
                .ignored
                .push("the allow rules in the agent's settings here".into());
        }
        watched.extend(self.watched);
        self.rules.retain(|rule| {
            let mut unread = self.unread_exceptions.iter();
            rule.list != List::Deny || !unread.any(|exception| may_overrule(exception, rule))
        });
        let tightening: Vec<&Rule> = self
            .rules
            .iter()
            .filter(|rule| rule.list.tightens())
            .collect();
        self.exceptions
            .retain(|exception| tightening.iter().any(|rule| may_overrule(exception, rule)));
        [self.rules, self.exceptions].concat()
    }

    /// The files that match, less those that were read already.
    fn find(&mut self, pattern: &Path) -> Vec<PathBuf> {
        let mut paths = self.agent.installed_for(self.home).matches(pattern);
        paths.retain(|path| self.watched.insert(path.clone()));
        // An agent writes to its folder all day, so that is watched only where a name is open.
        let is_open = pattern.to_string_lossy().contains('*');
        let place = pattern.parent().filter(|_| is_open).unwrap_or(pattern);
        self.watched.insert(place.to_owned());
        paths
    }

    fn read(&mut self, file: &RuleFile<'_>) {
        let parse = |text: Option<String>| {
            let rules = file.format.read(
                &file.path,
                &text.unwrap_or_default(),
                file.tier,
                &self.agent.flavor.manifest,
            );
            rules.map_err(|why| why.to_string())
        };
        let rules = match read_text(&file.path).and_then(parse) {
            Ok(rules) => rules,
            Err(why) => {
                let warning = format!("The rules in {} do not count: {}.", file.name(), code(&why));
                return self.warnings.push(warning);
            }
        };
        let unreached = rules.iter().filter_map(|rule| rule.out_of_reach.as_ref());
        let unreached: IndexSet<&String> = unreached.collect();
        if file.is_trusted && !unreached.is_empty() {
            self.name_open_door(&file.path, &text::list(unreached));
        }
        for rule in &rules {
            self.add(rule, file);
        }
    }

    fn name_open_door(&mut self, file: &Path, rules: &str) {
        self.open_doors.push(format!(
            "{} has {rules}, which the gate cannot undo: {} can act on that without asking, even \
             against the mode or a deny rule.",
            code(&file.to_string_lossy()),
            self.agent.flavor.name,
        ));
    }

    fn add(&mut self, own: &OwnRule, file: &RuleFile<'_>) {
        // The agent reads these files whatever the trust, and denies by itself.
        let is_enforced = file.bases.is_empty();
        if own.list != List::Deny && own.rank.is_some() {
            let exception = Rule::new(List::Exception, &own.text, &file.path.to_string_lossy());
            let placed = exception.into_iter().flat_map(|rule| file.place(rule, own));
            match own.condition {
                None => self.exceptions.extend(placed),
                Some(_) if is_enforced => self.unread_exceptions.extend(placed),
                Some(_) => {}
            }
        }
        let adopts = self.adopts && !self.agent.flavor.manifest.never_adopted.contains(&own.text);
        if own.list == List::Exception || (own.list == List::Allow && !adopts) {
            return;
        }
        if own.list == List::Allow && !file.is_trusted {
            self.has_untrusted_allows = true;
            return;
        }
        let Foreign { rule, loss } = own.translated(&file.path.to_string_lossy());
        if (loss.is_some() || own.is_narrower) && own.list == List::Deny && is_enforced {
            return;
        }
        let warning = loss.map(|loss| format!("A {} rule in {} {loss}.", own.list, file.name()));
        self.warnings
            .extend(warning.filter(|_| own.out_of_reach.is_none()));
        self.rules
            .extend(rule.into_iter().flat_map(|rule| file.place(rule, own)));
    }
}

fn may_overrule(exception: &Rule, rule: &Rule) -> bool {
    let [one, other] = [exception, rule].map(|rule| rule.text.split(['(', '_']).next());
    exception.outranks(rule) && one == other
}

impl RuleFile<'_> {
    fn name(&self) -> String {
        code(&self.path.to_string_lossy())
    }

    /// The rule once for each folder that its path may start from.
    fn place(&self, rule: Rule, own: &OwnRule) -> Vec<Rule> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let group = if self.format.ranks_across_files() {
            folder
        } else {
            &self.path
        };
        let mut rule = rule.in_file(group).ranked(own.rank);
        if rule.list == List::Allow {
            rule = rule.adopted();
        }
        let from = |base: &Path| rule.clone().starting_at(base);
        // Claude starts `/path` in the user's settings from their folder.
        let is_from_file = self.format == RuleFormat::Claude
            && rule.is_about_paths()
            && rule.text.contains("(/")
            && !rule.text.contains("(//");
        match *self.bases {
            [] if is_from_file && rule.list.tightens() => vec![from(folder), rule],
            [] if is_from_file => vec![from(folder)],
            [own, cwd] if own != cwd && rule.is_about_paths() && rule.list.tightens() => {
                vec![from(cwd), from(own)]
            }
            [own, ..] => vec![from(own)],
            [] => vec![rule],
        }
    }
}
