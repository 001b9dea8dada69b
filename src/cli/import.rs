//! `rules --import`: an agent's own rules, copied into a config file of the gate's.

use std::path::{Path, PathBuf};

use super::out;
use super::outcome::{DONE, Outcome};
use super::rule_list::RuleLists;
use crate::config::{PROJECT_FILE, Repository, Sources};
use crate::disk::{read_text, real};
use crate::flavor::{self, AnyRules, OwnRule, RuleFormat};
use crate::policy::{Foreign, List, Rule, slashed};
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
        let mut found =
            AnyRules::read(file, &text).map_err(|why| format!("{}: {why}", file.display()))?;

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
            "Read {} as {}.",
            file.display(),
            found.kind
        )));
        for key in ["defaultMode", "additionalDirectories"] {
            if text.contains(&format!("\"{key}\"")) {
                out::line(format!(
                    "Not carried over: `{key}` is no rule; see `permission_mode` and \
                     `additional_directories` in the config."
                ));
            }
        }

        if found.format == RuleFormat::Claude && project.is_none() {
            anchor_at_folder(&mut found.rules, file);
        }
        let mut lists = RuleLists::open(&target)?;
        let added = add(
            &found,
            &mut lists,
            &Whereabouts {
                home,
                workspace: &repository.top,
            },
        )?;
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
        if let Some(place) = sources.survey(None)?.project.managed_rules_only {
            out::warn(&format!(
                "allow rules count only in the managed file, by {place}"
            ));
        } else if self.is_for_project && added.contains(&List::Allow) {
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
fn add(file: &AnyRules, lists: &mut RuleLists, at: &Whereabouts<'_>) -> Result<Vec<List>, String> {
    let found = &file.rules;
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
        if let Some(why) = obstacle(own, &rule, file, &earlier, at) {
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
fn obstacle(
    own: &OwnRule,
    rule: &Rule,
    file: &AnyRules,
    earlier: &[Rule],
    at: &Whereabouts<'_>,
) -> Option<String> {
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
    if own.list == List::Allow && file.flavor.manifest.never_adopted.contains(&own.text) {
        return Some("is saved by the agent itself, and was nobody's choice".into());
    }
    let spares_workspace = |other: &OwnRule| {
        other.list == List::Exception && other.text == "Read(./**)" && other.rank > own.rank
    };
    if own.list.tightens()
        && file.rules.iter().any(spares_workspace)
        && at.may_cover_workspace(&own.text)
    {
        return Some("is for what lies outside the workspace, and would hold inside it too; reading outside asks anyway".into());
    }
    let stricter = file.rules.iter().find(|other| own.overrules(other))?;
    Some(format!(
        "is an exception to the {} rule {}, and here the stricter rule always wins; narrow that one",
        stricter.list,
        code(&stricter.text)
    ))
}

struct Whereabouts<'a> {
    home: &'a Path,
    workspace: &'a Path,
}

impl Whereabouts<'_> {
    /// Whether a `Read` rule starts from the home folder, this workspace or a folder above either.
    fn may_cover_workspace(&self, rule: &str) -> bool {
        let fixed = rule
            .trim_start_matches("Read(")
            .split(['*', ')'])
            .next()
            .unwrap_or_default();
        let start = match fixed.strip_prefix("~/") {
            Some(rest) => self.home.join(rest),
            None => fixed.into(),
        };
        [self.home, self.workspace]
            .iter()
            .any(|folder| folder.starts_with(&start))
    }
}

/// In the user's settings, Claude starts `/path` from their folder. The config would start it from
/// each workspace, which only deny and ask rules take as well.
fn anchor_at_folder(rules: &mut Vec<OwnRule>, file: &Path) {
    let folder = std::path::absolute(file)
        .ok()
        .and_then(|file| Some(real(file.parent()?)));
    let Some(folder) = folder.filter(|folder| folder.ends_with(".claude")) else {
        return;
    };
    let mut more = Vec::new();
    for rule in rules.iter_mut() {
        if let Some((tool @ ("Read" | "Edit"), path)) = rule.text.split_once("(/")
            && !path.starts_with('/')
        {
            let text = format!("{tool}(/{}/{path}", globset::escape(&slashed(&folder)));
            more.extend(rule.list.tightens().then(|| rule.clone()));
            rule.text = text;
        }
    }
    rules.append(&mut more);
}
