//! A walk through a folder, as a search or a recursive copy makes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Search {
    pub(crate) folder: PathBuf,
    #[serde(flatten)]
    pub(crate) filter: Filter,
}

/// Which files a walk leaves out. The default leaves out none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    pub(crate) skips_hidden: bool,
    pub(crate) ignores: Ignores,
    pub(crate) follows_links: bool,
    /// It meets links and folders as well as files, and says where a link leads.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lists_links: bool,
    pub(crate) max_depth: Option<usize>,
    /// As ripgrep reads them: the last that matches decides, and `!` leaves out.
    pub(crate) globs: Vec<String>,
    /// Where the globs start, if not in the folder that is searched.
    pub(crate) globs_from: Option<PathBuf>,
    /// ripgrep's names for kinds of file.
    pub(crate) types: Vec<String>,
}

/// Whose lists of files to ignore are honoured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ignores {
    #[default]
    None,
    Git,
    /// git's, and `.ignore` and `.rgignore`.
    Ripgrep,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Found {
    pub(crate) files: Vec<Met>,
    /// How many entries it looked at. `None` if it gave up.
    pub(crate) visited: Option<usize>,
}

impl Found {
    pub(crate) const NOTHING: Self = Self {
        files: Vec::new(),
        visited: Some(0),
    };
}

/// A file that a walk meets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Met {
    pub(crate) path: PathBuf,
    /// Where it leads, if the walk has followed a link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) real: Option<PathBuf>,
}

impl Filter {
    /// An agent's search tool. All that are known run ripgrep.
    pub(crate) fn of_tool(glob: Option<&str>, file_type: Option<&str>) -> Self {
        let mut globs: Vec<String> = glob.into_iter().map(str::to_owned).collect();
        // Claude reads a list.
        if let Some(list) = glob.filter(|glob| glob.contains([' ', ',']) && !glob.starts_with('!'))
        {
            let pieces = list
                .split_whitespace()
                .flat_map(|piece| piece.split(move |c| c == ',' && !piece.contains('{')));
            globs.extend(
                pieces
                    .filter(|piece| !piece.is_empty() && !piece.starts_with('!'))
                    .map(str::to_owned),
            );
        }
        globs.push("!.git/".into());
        Self {
            ignores: Ignores::Ripgrep,
            globs,
            types: file_type.into_iter().map(str::to_owned).collect(),
            ..Self::default()
        }
    }
}
