//! `trust`.

use std::path::PathBuf;

use serde_json::json;

use super::out;
use super::outcome::{DONE, Error, Outcome, current_folder};
use crate::config::{Config, Options, Repository, Use};
use crate::text;

#[derive(clap::Args)]
pub(super) struct TrustArgs {
    /// The workspace; its subfolders and worktrees are included [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,

    /// List the trusted workspaces
    #[arg(long, conflicts_with_all = ["remove", "folder"])]
    list: bool,

    /// Stop trusting it
    #[arg(long)]
    remove: bool,

    /// With --list: print one JSON object a line
    #[arg(long, requires = "list")]
    json: bool,

    /// A config file to read in place of the user's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(super) fn trust(args: &TrustArgs) -> Outcome {
    let sources = Config::resolve(
        &Options {
            config: args.config.clone(),
            ..Options::default()
        },
        &[],
        Use::Chat,
    )?
    .sources;
    if args.list {
        let (trusted, problems) = sources.trusted()?;
        for problem in problems.iter() {
            out::warn(problem);
        }
        for (folder, source) in &trusted {
            let line = text::one_line(&format!("{}  (by {source})", folder.display())).into_owned();
            out::line(if args.json {
                json!({"path": folder.to_string_lossy(), "source": source}).to_string()
            } else {
                line
            });
        }
        return Ok(DONE);
    }
    let named = current_folder()?.join(args.folder.clone().unwrap_or_default());
    let [folder, in_main_checkout] = Repository::of(&named).spellings();
    let shown = text::one_line(&in_main_checkout.to_string_lossy()).into_owned();
    if !args.remove {
        if !folder.is_dir() {
            return Err(format!("{} is not a folder", named.display()).into());
        }
        sources
            .store
            .trust(&in_main_checkout)
            .map_err(Error::failed)?;
        out::line(format!(
            "Trusted {shown}, with its subfolders and worktrees. New sessions adopt its rules, \
             instructions, hooks and MCP servers."
        ));
        return Ok(DONE);
    }
    let was_stored = sources
        .store
        .distrust(&in_main_checkout)
        .map_err(Error::failed)?;
    if let Some((_, source)) = sources
        .trusted()?
        .0
        .iter()
        .find(|(trusted, _)| in_main_checkout.starts_with(trusted))
    {
        return Err(Error::failed(format!(
            "{shown} is still trusted, by {source}"
        )));
    }
    out::line(if was_stored {
        format!(
            "{shown} is no longer trusted. Start a new session there: a model cannot unread \
             instructions."
        )
    } else {
        format!("{shown} was not trusted.")
    });
    Ok(DONE)
}
