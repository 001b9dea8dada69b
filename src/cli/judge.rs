//! The bridge's own table, for typed actions in one folder.

use std::path::Path;
use std::rc::Rc;

use crate::config::{Config, Sources};
use crate::core::{Project, Settings};
use crate::host::Host;
use crate::policy::{
    Action, Analysis, Boundary, Case, Footprint, List, Mode, Ruling, Sandboxing, Term, ToolUse,
    Verdict, Workspace, boundary, decide, list_for, rules_to_allow,
};

pub(super) struct Judge<'c> {
    settings: &'c Settings,
    pub(super) host: Host,
    pub(super) workspace: Workspace,
    pub(super) project: Rc<Project>,
}

/// What the table says of one action.
pub(super) struct Hearing<'j> {
    pub(super) ruling: Ruling,
    footprint: Footprint,
    case: Case<'j>,
    takes_rules: bool,
}

impl<'c> Judge<'c> {
    pub(super) fn new(config: &'c Config, sources: Sources, cwd: &Path) -> Result<Self, String> {
        let host = Host::new(sources);
        let mut workspace = config.settings.workspace(cwd, &[], &host);
        let project = Project::of(&workspace, &host).map_err(|why| why.0)?;
        workspace.checkouts.clone_from(&project.checkouts);
        Ok(Self {
            settings: &config.settings,
            host,
            workspace,
            project,
        })
    }

    pub(super) fn case(&self, mode: Mode) -> Case<'_> {
        Case {
            mode,
            rules: &self.project.rules,
            workspace: &self.workspace,
            reviewer: self.settings.admission.reviewer,
            is_held: false,
            explains_denials: self.settings.explains_denials,
            sandbox: if self.settings.sandbox.is_off() {
                Sandboxing::Off
            } else {
                Sandboxing::Holds
            },
        }
    }

    /// `typed` is the action as it was written, which is also the name of its tool.
    pub(super) fn hear<'j>(&self, action: &Action, typed: &str, case: Case<'j>) -> Hearing<'j> {
        let tool_use = ToolUse {
            name: Some(typed.trim().to_owned()),
            ..ToolUse::default()
        };
        let analysis = Analysis::new(action.clone()).by(tool_use);
        let footprint = analysis.footprint(&case, &self.host);
        Hearing {
            ruling: decide(&footprint, &case),
            footprint,
            case,
            takes_rules: self.project.managed_rules_only.is_none(),
        }
    }
}

impl Hearing<'_> {
    /// The allow rules that would let it pass, whoever may add them.
    pub(super) fn saving_rules(&self) -> Option<(List, Vec<String>)> {
        let rules = rules_to_allow(&self.footprint, &self.case, Term::ForGood)?;
        Some((list_for(&self.footprint, &self.case), rules))
    }

    /// The rules that "always" would store.
    pub(super) fn always(&self) -> Option<Vec<String>> {
        let (_, rules) = self.saving_rules()?;
        self.takes_rules.then_some(rules)
    }

    pub(super) fn boundary(&self) -> Boundary {
        let is_confined = self.ruling.verdict == Verdict::Allow
            && self.case.sandbox == Sandboxing::Holds
            && matches!(self.footprint.action(), Action::Run { .. });
        if is_confined {
            boundary(&self.footprint, &self.case)
        } else {
            Boundary::None
        }
    }
}
