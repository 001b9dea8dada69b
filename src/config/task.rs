//! A task file. Its frontmatter may declare a mode, which never grants it.

use std::path::Path;

use serde::Deserialize;

use crate::disk::{read_all, read_text};
use crate::policy::Mode;

pub(crate) struct Task {
    pub(crate) prompt: String,
    pub(crate) declared: Option<Mode>,
    /// Why something that looks like a declaration is none.
    pub(crate) warning: Option<String>,
}

#[derive(Deserialize)]
struct Frontmatter {
    approval: Option<String>,
}

impl Task {
    /// `-` is standard input.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        if path == Path::new("-") {
            let text =
                read_all(std::io::stdin()).map_err(|why| format!("standard input: {why}"))?;
            return Self::in_file(&text, "standard input");
        }
        let name = path.display().to_string();
        let text = read_text(path)?.ok_or_else(|| {
            format!("{name} does not exist; to give the task itself, use `--prompt TEXT`")
        })?;
        Self::in_file(&text, &name)
    }

    /// It goes to the agent as it is.
    pub(crate) fn typed(prompt: &str) -> Result<Self, String> {
        if prompt.trim().is_empty() {
            return Err("`--prompt` holds no task".into());
        }
        Ok(Self {
            prompt: prompt.to_owned(),
            declared: None,
            warning: None,
        })
    }

    fn in_file(text: &str, name: &str) -> Result<Self, String> {
        let task = Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"));
        if task.prompt.is_empty() {
            return Err(format!("{name} holds no task"));
        }
        Ok(Self {
            warning: task.warning.map(|warning| format!("{name}: {warning}")),
            ..task
        })
    }

    fn parse(text: &str) -> Self {
        let lines: Vec<&str> = text.trim_start_matches('\n').lines().collect();
        let is_fence = |line: &&str| line.trim_end() == "---";
        let end = lines
            .first()
            .filter(|line| is_fence(line))
            .and_then(|_| lines[1..].iter().position(is_fence));
        let (front, body) = end.map_or((&[][..], &lines[..]), |end| {
            (&lines[1..=end], &lines[end + 2..])
        });
        let looks_meant = |line: &&str| {
            line.trim_start()
                .to_lowercase()
                .strip_prefix("approval")
                .is_some_and(|rest| rest.trim_start().starts_with(':'))
        };
        let outcome = if front.iter().any(|line| line.starts_with("approval")) {
            declared(&front.join("\n"))
        } else if front.iter().any(looks_meant) {
            Err("it must be in lower case, and not indented or nested".into())
        } else if front
            .iter()
            .filter_map(|line| line.split_once(':'))
            .any(|(key, _)| key.contains("permission") || strsim::levenshtein(key, "approval") <= 2)
        {
            Err("the key must be spelt just so".into())
        } else if body.iter().any(looks_meant) {
            Err("it counts only between two lines of `---` at the very top".into())
        } else {
            Ok(None)
        };
        Self {
            prompt: body.join("\n").trim().to_owned(),
            declared: outcome.clone().unwrap_or_default(),
            warning: outcome
                .err()
                .map(|why| format!("`approval` is ignored: {why}")),
        }
    }
}

fn declared(yaml: &str) -> Result<Option<Mode>, String> {
    let first_line = |error: serde_saphyr::Error| {
        error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let front: Frontmatter = serde_saphyr::from_str(yaml)
        .map_err(|error| format!("the frontmatter is not valid YAML ({})", first_line(error)))?;
    front
        .approval
        .map(|mode| mode.parse::<Mode>())
        .transpose()
        .map_err(|why| why.to_string())
}
