//! Any agent without a flavor of its own. It is started and spoken to as it is.

use super::{Flavor, Profile, Subagents, Telling, TrustReach};

pub(super) const PROFILE: Profile = Profile {
    name: "generic",
    new: || Box::new(Generic),
    command: &[],
    package: "",
    tested_version: "",
    identify: |_| None,
    home: None,
    plan_file: None,
    trust_files: &[],
    config_files: &[],
    skill_folders: &[".agents/skills"],
    trust: TrustReach::None,
    project_files: &[],
    rule_files: &[],
    dials: &[],
    mode_echo: None,
    refused_commands: &[],
    editor_methods: None,
    unadvertised: &[],
    decided_methods: &[],
    subagent_notice: None,
    subagents: Subagents::Gated,
    terminal_env: &[],
    relay: None,
    has_classifier: false,
    runs_batches_together: false,
    rejection_voids_batch: false,
    telling: Telling::WithNextPrompt,
    resume_key: None,
    reads_missing_files_as_empty: false,
};

struct Generic;

impl Flavor for Generic {}
