//! The words that a checker is given. The policy is fixed in the binary; everything else is quoted
//! as data.

use crate::policy::Evidence;
use crate::redact;

pub(crate) const POLICY: &str = include_str!("policy.txt");

pub(super) fn question(evidence: &Evidence) -> String {
    let mut data = serde_json::json!(evidence);
    redact::json(&mut data);
    // One line of JSON: nothing in it can end the quotation or pose as a new message.
    format!(
        "Review the action in this object.\n\n{}",
        data.to_string()
            .replace("<|", "\\u003c|")
            .replace("</", "<\\/")
    )
}
