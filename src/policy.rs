//! The decision table and what it stands on. Knows nothing of JSON-RPC, and never allows what it cannot read.

mod action;
mod always;
mod command;
mod file_commands;
mod invocation;
mod mode;
mod part;
mod programs;
mod review;
mod rule;
mod rules;
mod ruling;
mod sed;
mod table;
mod workspace;

pub(crate) use action::{Action, Folder};
pub(crate) use always::rules_to_allow;
pub(crate) use mode::{Admission, Ceiling, Mode, Reviewer};
pub(crate) use review::{Evidence, Opinion, Skill};
pub(crate) use rule::{List, Rule, wildcard_match};
pub(crate) use rules::Rules;
pub(crate) use ruling::{Cause, PART_CHARS, Reach, Ruling, Verdict, quote_opinion};
pub(crate) use table::{Case, decide};
pub(crate) use workspace::{Disk, Entry, Landmarks, Resolved, Workspace, normalise};
