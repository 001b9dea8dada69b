//! `rules`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::import::Import;
use super::out;
use super::outcome::{DONE, Error, Outcome, current_folder};
use super::rule_list::RuleLists;
use crate::config::{Config, Options, PROJECT_FILE, Repository, Sources, Use};
use crate::policy::{List, Rule};
use crate::text::{self, code};

/// Of a rule that stands in several lists, the one that allows most is removed first.
const LAXEST_FIRST: [List; 5] = [
    List::Unconfined,
    List::Allow,
    List::ReadOnly,
    List::Ask,
    List::Deny,
];

#[derive(clap::Args)]
pub(super) struct RulesArgs {
    /// Store an allow rule for this repository, as "always" does; repeatable
    #[arg(long, value_name = "RULE", conflicts_with = "edit")]
    add: Vec<String>,

    /// Remove a rule that "always" stored here, or else one of your config
    #[arg(long, value_name = "RULE", group = "edit")]
    remove: Option<String>,

    /// Copy the rules of Claude Code, Codex, Gemini, Grok or opencode into your config [default:
    /// ~/.claude/settings.json]
    #[arg(long, value_name = "FILE", group = "edit")]
    import: Option<Option<PathBuf>>,

    /// With --import or --remove: change the project's .acp-gate.toml, and not your own rules
    #[arg(long, requires = "edit")]
    project: bool,

    /// With --import or --remove: say what would change, and change nothing
    #[arg(long, requires = "edit")]
    dry_run: bool,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    options: Options,
}

pub(super) fn rules(args: &RulesArgs) -> Outcome {
    let sources = Config::resolve(&args.options, &[], Use::Chat)?.sources;
    let cwd = current_folder()?;
    if let Some(file) = &args.import {
        let import = Import {
            file: file.as_deref(),
            is_for_project: args.project,
            is_dry: args.dry_run,
        };
        import.run(&sources, &Repository::of(&cwd))
    } else if let Some(rule) = &args.remove {
        remove(rule.trim(), args, &sources, &cwd)
    } else if args.add.is_empty() {
        list(&sources, &cwd, args.json)
    } else {
        add(&args.add, &sources, &cwd)
    }
}

fn add(typed: &[String], sources: &Sources, cwd: &Path) -> Outcome {
    let text = |typed: &String| Rule::to_store(typed).map(|rule| rule.text);
    let rules: Vec<String> = typed.iter().map(text).collect::<Result<_, _>>()?;
    sources
        .grant(cwd, List::Allow, &rules)
        .map_err(Error::failed)?;
    out::line(format!(
        "Now allowed in this repository: {}.",
        text::list(rules)
    ));
    Ok(DONE)
}

fn remove(rule: &str, args: &RulesArgs, sources: &Sources, cwd: &Path) -> Outcome {
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let repository = Repository::of(cwd);
    let (grants, _) = sources.store.grants(&repository.main);
    if !args.project && grants.iter().any(|grant| grant.rule == rule) {
        if !args.dry_run {
            sources
                .store
                .revoke(&repository.main, rule)
                .map_err(Error::failed)?;
        }
        out::line(format!("{verb} {}.", code(rule)));
        return Ok(DONE);
    }
    let projects = repository
        .descent()
        .into_iter()
        .rev()
        .map(|folder| folder.join(PROJECT_FILE));
    let files = if args.project {
        projects.collect()
    } else {
        vec![sources.places.user_config.clone()]
    };
    for file in files {
        let mut lists = RuleLists::open(&file)?;
        let holds = |list: &List| lists.texts(*list).any(|text| text == rule);
        if let Some(list) = LAXEST_FIRST.into_iter().find(holds) {
            if !args.dry_run {
                lists.remove(list, rule);
                lists.save()?;
            }
            out::line(format!(
                "{verb} the {list} rule {} from {}.",
                code(rule),
                file.display()
            ));
            return Ok(DONE);
        }
    }
    let rules = sources.survey(Some(cwd))?.project.rules;
    Err(match rules.all().iter().find(|other| other.text == rule) {
        Some(other)
            if other
                .file
                .as_ref()
                .is_some_and(|file| file.ends_with(PROJECT_FILE)) =>
        {
            format!("{other} is the project's; pass `--project` to remove it")
        }
        Some(other) => format!("{other} cannot be removed from here; remove it there"),
        None => format!(
            "there is no rule {} here; `acp-gate rules` lists what there is",
            code(rule)
        ),
    }
    .into())
}

fn list(sources: &Sources, cwd: &Path, as_json: bool) -> Outcome {
    let project = sources.survey(Some(cwd))?.project;
    let mut rules = project.rules.all().to_vec();
    rules.sort_by_key(|rule| rule.list);
    for rule in &rules {
        let message = rule
            .message
            .as_ref()
            .map(|message| format!("  \"{message}\""));
        let line = format!(
            "{:<9} {:<40} {}{}",
            rule.list,
            rule.text,
            rule.source,
            message.unwrap_or_default()
        );
        out::line(if as_json {
            json!(rule).to_string()
        } else {
            text::one_line(&line).into_owned()
        });
    }
    if rules.is_empty() && !as_json {
        out::line(format!(
            "No rules. Add some under [permissions] in {}.",
            sources.places.user_config.display()
        ));
    }
    out::warn_of_ignored(&project);
    for warning in project.open_doors.iter().chain(&project.warnings) {
        out::warn(warning);
    }
    Ok(DONE)
}
