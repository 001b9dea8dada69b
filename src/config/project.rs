//! What holds in one workspace: the rules of every tier, its ceiling and its trust.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::ConfigFile;
use super::options::{Options, Use};
use super::repository::Repository;
use super::tiers::Tiers;
use crate::core::Project;
use crate::disk::{self, read_text, real};
use crate::flavor::{Flavor, RuleFormat};
use crate::platform::Places;
use crate::policy::{List, Rule};
use crate::store::Store;
use crate::text;

const PROJECT_FILE: &str = ".acp-gate.toml";

type TrustedFolders = (Vec<(PathBuf, String)>, Vec<String>);

/// Where rules and trust come from.
#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) places: Places,
    pub(crate) store: Store,
    pub(crate) purpose: Use,
    pub(crate) flavor: Arc<Flavor>,
    flags: Vec<Rule>,
    trusts_all: bool,
    user_file_was_named: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) project: Project,
    pub(crate) project_file: Option<PathBuf>,
    /// What makes the workspace trusted.
    pub(crate) trusted_by: Option<String>,
    /// The survey stands as long as none of these changes, appears or goes.
    pub(crate) watched: Vec<PathBuf>,
    rules: Vec<Rule>,
}

impl Sources {
    pub(super) fn new(
        places: Places,
        options: &Options,
        flavor: Arc<Flavor>,
        purpose: Use,
    ) -> Result<Self, String> {
        let store = Store {
            root: places.state.clone(),
        };
        let flags = options.rules()?;
        Ok(Self {
            places,
            store,
            purpose,
            flavor,
            flags,
            trusts_all: options.trust_project,
            user_file_was_named: options.config.is_some(),
        })
    }

    pub(crate) fn survey(&self, cwd: Option<&Path>) -> Result<Survey, String> {
        let tiers = Tiers::load(&self.places, self.user_file_was_named)?;
        let mut survey = Survey {
            rules: [
                tiers.managed.rules()?,
                tiers.user.rules()?,
                self.flags.clone(),
            ]
            .concat(),
            watched: vec![
                self.places.managed_config.clone(),
                self.places.user_config.clone(),
            ],
            ..Survey::default()
        };
        let trusted = self.trusted_in(&tiers)?;
        if let Some(cwd) = cwd {
            let repository = Repository::of(cwd);
            let folders: Vec<&Path> = repository
                .folder
                .ancestors()
                .take_while(|above| above.starts_with(&repository.top))
                .collect();
            self.find_trust(&repository, trusted, &mut survey);
            survey.read_project_file(&folders)?;
            self.read_agent_files(&folders, &mut survey);
            if self.purpose == Use::Chat {
                self.read_grants(&repository.main, &mut survey);
            }
        }
        let linked: Vec<Rule> = survey
            .rules
            .iter()
            .filter_map(|rule| rule.through_links(&self.places.home, disk::resolve))
            .collect();
        survey.project.rules = [std::mem::take(&mut survey.rules), linked].concat().into();
        Ok(survey)
    }

    /// Each trusted folder with what makes it so, and what could not be read.
    pub(crate) fn trusted(&self) -> Result<TrustedFolders, String> {
        self.trusted_in(&Tiers::load(&self.places, self.user_file_was_named)?)
    }

    fn trusted_in(&self, tiers: &Tiers) -> Result<TrustedFolders, String> {
        let (stored, problems) = self.store.trusted();
        let mut trusted: Vec<_> = stored
            .into_iter()
            .map(|folder| {
                (
                    folder.clone(),
                    format!("`acp-gate trust {}`", folder.display()),
                )
            })
            .collect();
        trusted.sort();
        for file in tiers.both() {
            let folders = file.folders(&file.trusted_workspaces, &self.places.home)?;
            trusted.extend(folders.iter().map(|folder| {
                (
                    real(folder),
                    format!("`trusted_workspaces` in {}", file.origin.path.display()),
                )
            }));
        }
        Ok((trusted, problems))
    }

    fn find_trust(
        &self,
        repository: &Repository,
        (trusted, problems): TrustedFolders,
        survey: &mut Survey,
    ) {
        let covers = |(folder, _): &(PathBuf, String)| {
            repository
                .spellings()
                .iter()
                .any(|path| path.starts_with(folder))
        };
        let by_flag = self.trusts_all.then(|| "`--trust-project`".to_owned());
        survey.trusted_by = by_flag.or(trusted.into_iter().find(covers).map(|(_, source)| source));
        survey.project.trusted = survey.trusted_by.is_some();
        survey.project.warnings.extend(
            problems
                .iter()
                .map(|why| format!("A trusted folder is not counted: {why}.")),
        );
        survey.watched.push(self.store.trust_folder());
    }

    /// An agent's own deny and ask rules only tighten, so they count whether or not the agent reads
    /// them.
    fn read_agent_files(&self, folders: &[&Path], survey: &mut Survey) {
        let files = &self.flavor.manifest.files;
        for folder in folders.iter().filter(|folder| **folder != self.places.home) {
            let present = files
                .project
                .iter()
                .filter(|name| folder.join(name).exists());
            survey.project.agent_files.extend(present.cloned());
            if !files.project.is_empty() {
                survey.watched.push(folder.to_path_buf());
            }
            for (pattern, format) in &files.rules {
                survey
                    .watched
                    .extend(folder.join(pattern).parent().map(Path::to_owned));
                for name in disk::expand(folder, pattern).unwrap_or_default() {
                    survey.read_rule_file(folder.join(name), *format);
                }
            }
        }
        survey.project.agent_files.sort();
        survey.project.agent_files.dedup();
    }

    fn read_grants(&self, repository: &Path, survey: &mut Survey) {
        let (grants, mut problems) = self.store.grants(repository);
        for grant in grants {
            match Rule::new(List::Allow, &grant.rule, Rule::GRANTED) {
                Ok(rule) => survey.rules.push(rule),
                Err(why) => problems.push(why),
            }
        }
        survey.project.warnings.extend(
            problems
                .iter()
                .map(|why| format!("An earlier \"always\" is not counted: {why}.")),
        );
        survey.watched.push(self.store.grants_folder(repository));
    }
}

impl Survey {
    fn read_project_file(&mut self, folders: &[&Path]) -> Result<(), String> {
        for path in folders.iter().map(|folder| folder.join(PROJECT_FILE)) {
            self.watched.push(path.clone());
            let Some(file) = ConfigFile::load_project(&path)? else {
                continue;
            };
            let (counted, ignored): (Vec<_>, Vec<_>) = file
                .rules()?
                .into_iter()
                .partition(|rule| self.project.trusted || rule.list.tightens());
            self.rules.extend(counted);
            if !ignored.is_empty() {
                self.project
                    .ignored
                    .push(format!("the allow and read_only rules in `{PROJECT_FILE}`"));
            }
            self.project.ceiling = file.ceiling_at(file.ceiling.as_ref());
            self.project_file = Some(path);
            break;
        }
        Ok(())
    }

    fn read_rule_file(&mut self, path: PathBuf, format: RuleFormat) {
        let read = |text: Option<String>| {
            format
                .read(&text.unwrap_or_default())
                .map_err(|why| why.to_string())
        };
        match read_text(&path).and_then(read) {
            Ok(rules) => {
                for (list, rule) in rules.iter().filter(|(list, _)| list.tightens()) {
                    self.adopt(*list, rule, &path);
                }
            }
            Err(why) => {
                let warning = format!(
                    "The rules in {} do not count: {}.",
                    quoted(&path),
                    text::code(&why)
                );
                self.project.warnings.push(warning);
            }
        }
        self.watched.push(path);
    }

    fn adopt(&mut self, list: List, rule: &str, file: &Path) {
        match Rule::new(list, rule, &file.to_string_lossy()) {
            Ok(rule) => self.rules.push(rule),
            Err(why) => self.project.warnings.push(format!(
                "A {list} rule in {} does not count at the gate: {why}.",
                quoted(file)
            )),
        }
    }
}

fn quoted(path: &Path) -> String {
    text::code(&path.to_string_lossy())
}
