//! The decision table and what it stands on. Knows nothing of JSON-RPC, and never allows what it
//! cannot read.

mod action;
mod always;
mod arguments;
mod command;
mod file_commands;
mod footprint;
mod invocation;
mod mode;
mod part;
mod programs;
mod review;
mod rule;
mod rules;
mod ruling;
mod sed;
mod stem;
mod table;
mod workspace;

pub(crate) use action::{Action, Folder};
pub(crate) use always::rules_to_allow;
pub(crate) use footprint::{Analysis, Footprint};
pub(crate) use mode::{Admission, Ceiling, Mode, NotAdmitted, Reviewer, UnknownMode};
pub(crate) use review::{Evidence, NoEvidence, NoReview, Opinion, Skill};
pub(crate) use rule::{List, Rule};
pub(crate) use rules::Rules;
pub(crate) use ruling::{Cause, PART_CHARS, Reach, Row, Ruling, Verdict, quote_opinion};
pub(crate) use table::{Case, decide, lowest_mode_to_pass};
pub(crate) use workspace::{Disk, FileKind, Landmarks, Resolved, Workspace, normalise};
