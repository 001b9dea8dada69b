//! `rules`.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use toml_edit::{Array, DocumentMut, Item};

use super::out;
use super::outcome::{DONE, Error, Outcome, current_folder};
use crate::config::{Config, Options, Repository, Use};
use crate::disk::read_text;
use crate::flavor::{Manifest, RuleFormat, RuleTier};
use crate::policy::{Foreign, List, Rule};
use crate::{disk, text};

#[derive(clap::Args)]
pub(super) struct RulesArgs {
    /// Store an allow rule for this repository, as "always" does; repeatable
    #[arg(long, value_name = "RULE", conflicts_with_all = ["import", "remove"])]
    add: Vec<String>,

    /// Remove a rule that "always" stored for this repository
    #[arg(long, value_name = "RULE", conflicts_with = "import")]
    remove: Option<String>,

    /// Add the rules of Claude Code's settings to the user's config [default:
    /// ~/.claude/settings.json]
    #[arg(long, value_name = "FILE")]
    import: Option<Option<PathBuf>>,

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
        return import(
            &file
                .clone()
                .unwrap_or(sources.places.home.join(".claude/settings.json")),
            &sources.places.user_config,
        );
    }
    if !args.add.is_empty() {
        let text = |typed: &String| Rule::to_store(typed).map(|rule| rule.text);
        let rules: Vec<String> = args.add.iter().map(text).collect::<Result<_, _>>()?;
        sources
            .store
            .grant(&Repository::of(&cwd).main, List::Allow, &rules)
            .map_err(Error::failed)?;
        out::line(format!(
            "Now allowed in this repository: {}.",
            text::list(rules)
        ));
        return Ok(DONE);
    }
    let project = sources.survey(Some(&cwd))?.project;
    if let Some(text) = args.remove.as_deref().map(str::trim) {
        if sources
            .store
            .revoke(&Repository::of(&cwd).main, text)
            .map_err(Error::failed)?
        {
            out::line(format!("Removed {}.", text::code(text)));
            return Ok(DONE);
        }
        return Err(
            match project.rules.all().iter().find(|rule| rule.text == text) {
                Some(rule) => format!("{rule} is not a stored one; remove it there").into(),
                None => format!(
                    "{} is not stored for this repository; `acp-gate rules` lists what is",
                    text::code(text)
                )
                .into(),
            },
        );
    }
    let mut rules = project.rules.all().to_vec();
    rules.sort_by_key(|rule| rule.list);
    for rule in &rules {
        let line = text::one_line(&format!(
            "{:<9} {:<40} {}",
            rule.list, rule.text, rule.source
        ))
        .into_owned();
        out::line(if args.json {
            json!(rule).to_string()
        } else {
            line
        });
    }
    if rules.is_empty() && !args.json {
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

fn import(settings: &Path, config: &Path) -> Outcome {
    let text = read_text(settings)?.ok_or(format!("{} does not exist", settings.display()))?;
    let found = RuleFormat::Claude
        .read(settings, &text, RuleTier::User, &Manifest::default())
        .map_err(|why| format!("{}: {why}", settings.display()))?;
    let found: Vec<_> = found
        .into_iter()
        .map(|rule| (rule.list, rule.text))
        .collect();
    let mut document: DocumentMut = read_text(config)?
        .unwrap_or_default()
        .parse()
        .map_err(|error| format!("{}: {error}", config.display()))?;
    if found.is_empty() {
        return Err(format!(
            "{} has no rules under `permissions.allow`, `ask` or `deny`",
            settings.display()
        )
        .into());
    }
    for key in ["defaultMode", "additionalDirectories"]
        .into_iter()
        .filter(|key| text.contains(&format!("\"{key}\"")))
    {
        out::line(format!(
            "Not carried over: `{key}` is no rule; see `permission_mode` and \
             `additional_directories` in the config."
        ));
    }
    let mut added = 0;
    let mut own = tightening_rules(&document);
    own.retain(|rule| !found.contains(&(rule.list, rule.text.clone())));
    for (list, text) in found {
        let Some(Rule { list, text, .. }) = carried_over(list, &text, &own) else {
            continue;
        };
        let rules =
            &mut document.entry("permissions").or_insert(toml_edit::table())[&list.to_string()];
        let Some(rules) = rules.or_insert(Item::from(Array::new())).as_array_mut() else {
            continue;
        };
        if !rules.iter().any(|known| known.as_str() == Some(&text)) {
            rules.push_formatted(toml_edit::Value::from(text).decorated("\n  ", ""));
            rules.set_trailing_comma(true);
            if rules
                .trailing()
                .as_str()
                .is_none_or(|rest| !rest.contains('\n'))
            {
                rules.set_trailing("\n");
            }
            added += 1;
        }
    }
    if added > 0 {
        replace(config, &document.to_string()).map_err(|error| {
            Error::failed(format!("cannot write {}: {error}", config.display()))
        })?;
    }
    out::line(format!(
        "Added {added} to the rules in {}.",
        config.display()
    ));
    Ok(DONE)
}

fn tightening_rules(config: &DocumentMut) -> Vec<Rule> {
    let of_list = |list: List| {
        let texts = config
            .get("permissions")
            .and_then(|lists| lists.get(list.to_string())?.as_array());
        texts
            .into_iter()
            .flatten()
            .filter_map(move |text| Rule::new(list, text.as_str()?, "").ok())
    };
    [List::Deny, List::Ask]
        .into_iter()
        .flat_map(of_list)
        .collect()
}

/// What stands for a rule in a config that has the rules `own`. Says so if that is not the rule.
fn carried_over(list: List, text: &str, own: &[Rule]) -> Option<Rule> {
    let Foreign { rule, loss } = Foreign::read(list, text, "");
    if let Some(loss) = loss {
        out::line(format!("Not carried over as it is: a {list} rule {loss}."));
    }
    let rule = rule?;
    if let Some(cut) = own.iter().find(|other| rule.narrows(other)) {
        out::line(format!(
            "Not carried over: {} would also make an exception to your {}.",
            text::code(text),
            text::code(&cut.text)
        ));
        return None;
    }
    Some(rule)
}

/// All at once, and through a link if the file is one.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = disk::resolve(path).map_or(path.to_owned(), |resolved| resolved.path);
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)
        .map(drop)
        .map_err(|failure| failure.error)
}
