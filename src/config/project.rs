//! What holds in one workspace: the rules of every tier, its ceiling and its trust.

use std::path::{Path, PathBuf};

use super::agent::Agent;
use super::agent_rules::AgentRules;
use super::file::{ConfigFile, Expectation};
use super::options::{Options, Use};
use super::repository::Repository;
use super::tiers::Tiers;
use crate::core::Project;
use crate::disk::{self, real};
use crate::platform::Places;
use crate::policy::{List, Rule};
use crate::store::Store;
use crate::text;

pub(crate) const PROJECT_FILE: &str = ".acp-gate.toml";

type TrustedFolders = (Vec<(PathBuf, String)>, Vec<String>);

/// Where rules and trust come from.
#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) places: Places,
    pub(crate) store: Store,
    pub(crate) purpose: Use,
    pub(crate) agent: Agent,
    flags: Vec<Rule>,
    trusts_all: bool,
    adopts_by_flag: bool,
    user_file_was_named: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) project: Project,
    pub(crate) project_files: Vec<PathBuf>,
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
        agent: Agent,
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
            agent,
            adopts_by_flag: options.adopt_rules,
            flags,
            trusts_all: options.trust_project,
            user_file_was_named: options.config.is_some(),
        })
    }

    pub(crate) fn survey(&self, cwd: Option<&Path>) -> Result<Survey, String> {
        let tiers = self.tiers()?;
        let managed = tiers.managed.rules()?;
        let mut survey = Survey {
            rules: [tiers.user.rules()?, self.flags.clone()].concat(),
            watched: vec![
                self.places.managed_config.clone(),
                self.places.user_config.clone(),
            ],
            ..Survey::default()
        };
        let trusted = self.trusted_in(&tiers)?;
        let mut own = AgentRules::new(&self.agent, &self.places.home, self.adopts_rules(&tiers));
        own.read_machines();
        if let Some(cwd) = cwd {
            let repository = Repository::of(cwd);
            self.find_trust(&repository, &trusted, &mut survey);
            survey.read_project_files(&repository, |folder| {
                self.trust_of(&repository, folder, &trusted.0).is_some()
            })?;
            self.find_agent_files(&repository, &mut survey);
            own.read_projects(&repository, |folder| {
                self.trust_of(&repository, folder, &trusted.0).is_some()
            });
            survey.project.checkouts = repository.checkouts();
            survey.watched.push(repository.register());
            if self.purpose == Use::Chat {
                self.read_grants(&repository.main, &mut survey);
            }
        }
        survey
            .rules
            .extend(own.report(&mut survey.project, &mut survey.watched));
        if let Some(place) = tiers.managed_rules_only() {
            survey.drop_what_widens(&place, !tiers.user.additional_directories.is_empty());
        }
        survey.rules.splice(..0, managed);
        let linked: Vec<Rule> = survey
            .rules
            .iter()
            .filter_map(|rule| rule.through_links(&self.places.home, disk::resolve))
            .collect();
        survey.project.rules = [std::mem::take(&mut survey.rules), linked].concat().into();
        survey.project.warnings.extend(survey.project.rules.flaws());
        Ok(survey)
    }

    /// Stores what "always" or a person has allowed in the repository of `cwd`.
    pub(crate) fn grant(&self, cwd: &Path, list: List, rules: &[String]) -> Result<(), String> {
        if let Some(place) = self.tiers()?.managed_rules_only() {
            return Err(format!(
                "only the administrator can add allow rules, by `managed_rules_only` at {}",
                text::code(&place)
            ));
        }
        self.store.grant(&Repository::of(cwd).main, list, rules)
    }

    /// The examples in each file, with the folder in which they are meant.
    pub(crate) fn expectations(
        &self,
        cwd: &Path,
    ) -> Result<Vec<(PathBuf, Vec<Expectation>)>, String> {
        let tiers = self.tiers()?;
        let mut all = Vec::from(
            tiers
                .both()
                .map(|file| (cwd.to_owned(), file.expectations())),
        );
        for folder in Repository::of(cwd).descent() {
            let file = ConfigFile::load_project(&folder.join(PROJECT_FILE))?;
            all.extend(file.map(|file| (folder.to_owned(), file.expectations())));
        }
        all.retain(|(_, expectations)| !expectations.is_empty());
        Ok(all)
    }

    /// With every workspace trusted and no stored answers, so that a laptop and CI agree.
    pub(crate) fn for_examples(self) -> Self {
        Self {
            trusts_all: true,
            purpose: Use::Run,
            ..self
        }
    }

    fn tiers(&self) -> Result<Tiers, String> {
        Tiers::load(&self.places, self.user_file_was_named)
    }

    /// Each trusted folder with what makes it so, and what could not be read.
    pub(crate) fn trusted(&self) -> Result<TrustedFolders, String> {
        self.trusted_in(&self.tiers()?)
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

    /// What makes `folder` of `repository` trusted.
    fn trust_of(
        &self,
        repository: &Repository,
        folder: &Path,
        trusted: &[(PathBuf, String)],
    ) -> Option<String> {
        let covers = |(above, _): &&(PathBuf, String)| {
            folder.starts_with(above) || repository.in_main(folder).starts_with(above)
        };
        let by_flag = self.trusts_all.then(|| "`--trust-project`".to_owned());
        by_flag.or(trusted
            .iter()
            .find(covers)
            .map(|(_, source)| source.clone()))
    }

    fn find_trust(
        &self,
        repository: &Repository,
        (trusted, problems): &TrustedFolders,
        survey: &mut Survey,
    ) {
        survey.trusted_by = self.trust_of(repository, &repository.folder, trusted);
        survey.project.trusted = survey.trusted_by.is_some();
        survey.project.warnings.extend(
            problems
                .iter()
                .map(|why| format!("A trusted folder is not counted: {why}.")),
        );
        survey.watched.push(self.store.trust_folder());
    }

    fn adopts_rules(&self, tiers: &Tiers) -> bool {
        // What was saved with "always" in a chat does not raise a task.
        let by_file = tiers.user.adopt_rules.or(tiers.managed.adopt_rules) == Some(true)
            && self.purpose == Use::Chat;
        (self.adopts_by_flag || by_file) && tiers.managed.adopt_rules != Some(false)
    }

    /// What trust would let the agent adopt.
    fn find_agent_files(&self, repository: &Repository, survey: &mut Survey) {
        let files = &self.agent.flavor.manifest.files;
        let names = &files.project;
        let installed = self.agent.installed_for(&self.places.home);
        for folder in repository.descent() {
            if folder != self.places.home && !names.is_empty() {
                survey
                    .project
                    .agent_runs
                    .extend(files.run_from(folder, &installed));
                let present = names.iter().filter(|name| folder.join(name).exists());
                survey.project.agent_files.extend(present.cloned());
                survey.watched.push(folder.to_path_buf());
            }
        }
        survey.project.agent_files.sort();
        survey.project.agent_files.dedup();
    }

    fn read_grants(&self, repository: &Path, survey: &mut Survey) {
        let (grants, mut problems) = self.store.grants(repository);
        for grant in grants {
            let list = if grant.unconfined {
                List::Unconfined
            } else {
                List::Allow
            };
            match Rule::new(list, &grant.rule, Rule::GRANTED) {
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
    /// `place` is that of `managed_rules_only`.
    fn drop_what_widens(&mut self, place: &str, has_more_folders: bool) {
        let before = self.rules.len();
        self.rules
            .retain(|rule| rule.list.tightens() || rule.list == List::Exception);
        if has_more_folders || self.rules.len() < before {
            self.project.warnings.push(format!("Allow rules and `additional_directories` count only from the managed file, by `managed_rules_only` at {}.", text::code(place)));
        }
        // Trust would not make them count.
        self.project.ignored.clear();
        self.project.managed_rules_only = Some(place.to_owned());
    }
    /// The files add up. Allow rules count from the nearest if the workspace is trusted, and from any
    /// other if its own folder is.
    fn read_project_files(
        &mut self,
        repository: &Repository,
        is_trusted: impl Fn(&Path) -> bool,
    ) -> Result<(), String> {
        let mut is_nearest = true;
        for folder in repository.descent().into_iter().rev() {
            let allows = is_trusted(folder) || (is_nearest && self.project.trusted);
            is_nearest &= !self.read_project_file(&folder.join(PROJECT_FILE), folder, allows)?;
            // A worktree's copy may be missing, or older than the main checkout's.
            if repository.main != repository.top
                && let Some(file) = self.load(&repository.in_main(folder).join(PROJECT_FILE))?
            {
                let rules = file
                    .rules()?
                    .into_iter()
                    .filter(|rule| rule.list.tightens());
                self.rules
                    .extend(rules.map(|rule| rule.starting_at(folder)));
            }
        }
        Ok(())
    }

    /// Returns whether it is there.
    fn read_project_file(
        &mut self,
        path: &Path,
        folder: &Path,
        allows: bool,
    ) -> Result<bool, String> {
        let Some(file) = self.load(path)? else {
            return Ok(false);
        };
        let (counted, ignored): (Vec<_>, Vec<_>) = file
            .rules()?
            .into_iter()
            .partition(|rule| allows || rule.list.tightens());
        self.rules
            .extend(counted.into_iter().map(|rule| rule.starting_at(folder)));
        let notice = format!("the allow and read_only rules in `{PROJECT_FILE}`");
        if ignored.is_empty() || self.project.ignored.contains(&notice) {
            return Ok(true);
        }
        if self.project.trusted {
            self.project.warnings.push(format!(
                "The allow and read_only rules in {} do not count, since its folder is not \
                 trusted.",
                quoted(path)
            ));
        } else {
            self.project.ignored.push(notice);
        }
        Ok(true)
    }

    fn load(&mut self, path: &Path) -> Result<Option<ConfigFile>, String> {
        self.watched.push(path.to_owned());
        let file = ConfigFile::load_project(path)?;
        if let Some(file) = &file {
            self.project
                .lower_ceiling(file.ceiling_at(file.ceiling.as_ref()));
            self.project_files.push(path.to_owned());
        }
        Ok(file)
    }
}

fn quoted(path: &Path) -> String {
    text::code(&path.to_string_lossy())
}
