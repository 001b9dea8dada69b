//! The words that a checker is given. The policy is fixed in the binary; everything else is quoted
//! as data.

use crate::policy::Evidence;
use crate::redact;

pub(crate) const POLICY: &str = include_str!("policy.txt");

pub(super) fn question(evidence: &Evidence) -> String {
    let data = serde_json::json!(evidence).to_string();
    // One line of JSON: nothing in it can end the quotation or pose as a new message.
    format!(
        "Review the action in this object.\n\n{}",
        redact::json(&data)
            .replace("<|", "\\u003c|")
            .replace("</", "<\\/")
    )
}
