//! `rules --import`: an agent's own rules, copied into a config file of the gate's.

use std::path::{Path, PathBuf};

use super::out;
use super::outcome::{DONE, Outcome};
use super::rule_list::RuleLists;
use crate::config::{PROJECT_FILE, Repository, Sources};
use crate::disk::{read_text, real};
use crate::flavor::{self, OwnRule, RuleFormat};
use crate::policy::{Foreign, List, Rule};
use crate::text::{self, code};

const CLAUDES_FILE: &str = ".claude/settings.json";

pub(super) struct Import<'a> {
    pub(super) file: Option<&'a Path>,
    pub(super) is_for_project: bool,
    pub(super) is_dry: bool,
}

impl Import<'_> {
    pub(super) fn run(&self, sources: &Sources, repository: &Repository) -> Outcome {
        let home = &sources.places.home;
        let usual = if self.is_for_project {
            &repository.top
        } else {
            home
        }
        .join(CLAUDES_FILE);
        let file = self.file.unwrap_or(&usual);
        let text = read_text(file)?.ok_or(format!("{} does not exist", file.display()))?;
        let (agent, found) =
            RuleFormat::read_any(&text).map_err(|why| format!("{}: {why}", file.display()))?;

        let project = project_of(file, &real(home), repository);
        let target = if self.is_for_project {
            // Its paths start from its own project, which may be a part of the repository.
            let part = project
                .as_ref()
                .filter(|folder| folder.starts_with(&repository.top));
            part.unwrap_or(&repository.top).join(PROJECT_FILE)
        } else {
            sources.places.user_config.clone()
        };
        if project.is_some() && !self.is_for_project {
            out::warn(&format!(
                "{} belongs to one project, but its rules become global: they hold in every \
                 workspace. `--project` keeps them to that project, in {PROJECT_FILE}",
                file.display()
            ));
        }
        out::line(text::one_line(&format!(
            "Read {} as {agent}.",
            file.display()
        )));
        for key in ["defaultMode", "additionalDirectories"] {
            if text.contains(&format!("\"{key}\"")) {
                out::line(format!(
                    "Not carried over: `{key}` is no rule; see `permission_mode` and \
                     `additional_directories` in the config."
                ));
            }
        }

        let mut lists = RuleLists::open(&target)?;
        let added = add(&found, &mut lists)?;
        let (count, target) = (added.len(), target.display());
        if self.is_dry {
            out::line(format!(
                "Would add {count} to the rules in {target}; nothing was changed."
            ));
            return Ok(DONE);
        }
        if count > 0 {
            lists.save()?;
        }
        out::line(format!(
            "Added {count} to the rules in {target}. `acp-gate rules --remove RULE` takes one out."
        ));
        if self.is_for_project && added.contains(&List::Allow) {
            out::line("Its allow rules count for whoever has run `acp-gate trust` there.");
        }
        Ok(DONE)
    }
}

/// The folder of the project that an agent's file belongs to. `None` for a file of the user's.
fn project_of(file: &Path, home: &Path, repository: &Repository) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    let file = real(file.parent()?).join(file.file_name()?);
    let is_in_dot_folder = |below: &Path| below.to_string_lossy().starts_with('.');
    let is_in_repository = file.starts_with(&repository.top) && !home.starts_with(&repository.top);
    if file.strip_prefix(home).is_ok_and(is_in_dot_folder) && !is_in_repository {
        return None;
    }
    let flavors = flavor::built_in().iter();
    let patterns = flavors.flat_map(|flavor| flavor.manifest.files.rules.keys());
    let above = |pattern: &String| {
        let folder = file.ancestors().nth(pattern.split('/').count())?;
        let below = file.strip_prefix(folder).ok()?;
        glob::Pattern::new(pattern)
            .ok()?
            .matches_path(below)
            .then_some(folder)
    };
    let folder = patterns.filter_map(above).min();
    folder
        .or(is_in_repository.then_some(&repository.top))
        .map(Path::to_owned)
}

/// Prints each rule that is added, and what is lost. Returns the list of each.
fn add(found: &[OwnRule], lists: &mut RuleLists) -> Result<Vec<List>, String> {
    let is_found = |rule: &Rule| {
        found
            .iter()
            .any(|own| (own.list, &own.text) == (rule.list, &rule.text))
    };
    let of_list = |list| {
        lists
            .texts(list)
            .filter_map(move |text| Rule::new(list, text, "").ok())
    };
    let mut earlier: Vec<Rule> = of_list(List::Deny).chain(of_list(List::Ask)).collect();
    earlier.retain(|rule| !is_found(rule));

    let mut added = Vec::new();
    for own in found.iter().filter(|own| own.list != List::Exception) {
        let Foreign { rule, loss } = own.translated("");
        if let Some(loss) = loss {
            out::line(format!(
                "Not carried over as it is: one {} rule {loss}.",
                own.list
            ));
        }
        let Some(rule) = rule else { continue };
        if let Some(why) = obstacle(own, &rule, found, &earlier) {
            out::line(format!("Not carried over: {} {why}.", code(&rule.text)));
        } else if !lists.texts(rule.list).any(|text| text == rule.text) {
            lists.add(&rule)?;
            out::line(format!("  {:<6}{}", rule.list, text::one_line(&rule.text)));
            added.push(rule.list);
        }
    }
    Ok(added)
}

/// Why `rule`, which stands for `own`, would not mean in the config what it means to the agent.
fn obstacle(own: &OwnRule, rule: &Rule, found: &[OwnRule], earlier: &[Rule]) -> Option<String> {
    if let Some(cut) = earlier.iter().find(|other| rule.narrows(other)) {
        return Some(format!(
            "would also make an exception to your {}",
            code(&cut.text)
        ));
    }
    if own.is_narrower && own.list == List::Allow {
        return Some(
            "would allow more here, since the agent's rule is for one tool or mode".into(),
        );
    }
    let stricter = found.iter().find(|other| own.overrules(other))?;
    Some(format!(
        "is an exception to the {} rule {}, and here the stricter rule always wins; narrow that one",
        stricter.list,
        code(&stricter.text)
    ))
}
