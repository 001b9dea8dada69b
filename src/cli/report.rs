//! What `doctor` has found.

use serde::Serialize;

use super::out::{self, BOLD};
use crate::text;

/// Findings by topic, in the order that they were made.
#[derive(Default, Serialize)]
pub(super) struct Report(indexmap::IndexMap<&'static str, Vec<String>>);

impl Report {
    pub(super) fn add(&mut self, topic: &'static str, finding: impl ToString) {
        self.0.entry(topic).or_default().push(finding.to_string());
    }

    pub(super) fn print(&self) {
        for (topic, findings) in &self.0 {
            for (index, finding) in findings.iter().enumerate() {
                let label = format!(
                    "{:<18}",
                    if index == 0 {
                        topic.replace('_', " ")
                    } else {
                        String::new()
                    }
                );
                out::line(format!(
                    "{} {}",
                    out::styled(BOLD, label),
                    text::one_line(finding)
                ));
            }
        }
    }
}
