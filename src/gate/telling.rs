//! Tells the model why a call was denied, and keeps its turn going.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::held::Held;
use super::{Effect, Gate, META};
use crate::flavor::{Answer, Explanation, Telling};
use crate::policy::Action;
use crate::wire::{self, Frame, Id, Side};

/// How many denials wait for the next prompt. The latest are kept.
const MAX_UNTOLD: usize = 8;

/// How often one turn is taken up again. A model that keeps trying what is denied would otherwise never stop.
const MAX_RESUMPTIONS: usize = 16;

/// Claude, Gemini and Qwen hand a denial to the model as an error, which invites a retry.
const DO_NOT_RETRY: &str = "This is a permission decision, not a fault. Do not retry it or work around it; go on \
    with what can be done without it.";

/// What a session's model has yet to hear.
#[derive(Default)]
pub(super) struct Untold {
    for_next_prompt: VecDeque<String>,
    /// The agent is about to end its turn over a denial.
    awaits_resumption: bool,
    resumptions: usize,
}

pub(super) fn denial_for_model(label: &str, why: &str) -> String {
    format!("acp-gate denied {label}: {why}. {DO_NOT_RETRY}")
}

/// Codex takes nothing into a subagent's thread, so it is the parent that hears of a subagent's call.
pub(super) fn explanation(held: &Held, text: String) -> Effect {
    Effect::Explain(Explanation {
        session: held.root.clone(),
        call: held.call.clone(),
        text,
    })
}

impl Untold {
    pub(super) fn let_turn_end(&mut self) {
        self.awaits_resumption = false;
    }

    /// A new prompt. Returns the block to add to it, if there is anything to tell.
    pub(super) fn take_block(&mut self) -> Option<Value> {
        let denials = Vec::from(std::mem::take(self).for_next_prompt).join("\n");
        let text = format!("About your last turn:\n{denials}");
        (!denials.is_empty())
            .then(|| json!({"type": "text", "text": text, "_meta": {META: {"notice": true}}}))
    }
}

impl Gate {
    /// Answers a request with no, in the way that brings `words` to the model.
    pub(super) fn answer_denial(&mut self, held: &Held, words: String) {
        let untold = &mut self.sessions[&held.root].untold;
        // To a question or a plan, the agent's own "no" is an answer and no failure.
        if matches!(held.action, Action::LeavePlan | Action::Question(_)) {
            return self.answer(&held.id, &held.request, &Answer::Reject(words));
        }
        match self.profile.telling {
            Telling::InResult => {}
            Telling::AsError => {
                untold.awaits_resumption = !self.settings.denies_all;
                return self.send(Side::Agent, wire::bare_failure(&held.id, &words));
            }
            Telling::ByFile => self.effects.push(explanation(held, words.clone())),
            Telling::WithNextPrompt => {
                if untold.for_next_prompt.len() == MAX_UNTOLD {
                    untold.for_next_prompt.pop_front();
                }
                untold.for_next_prompt.push_back(words.clone());
            }
        }
        self.answer(&held.id, &held.request, &Answer::Deny(words));
    }

    /// Takes up a turn that the agent has ended over a denial. The editor's prompt stays open, under the same id.
    pub(super) fn resume_turn(&mut self, root: &str, id: &Id, answer: &Frame<'_>) -> bool {
        let (Some(key), Some(session)) = (self.profile.resume_key, self.sessions.get_mut(root))
        else {
            return false;
        };
        let untold = &mut session.untold;
        if !std::mem::take(&mut untold.awaits_resumption)
            || session.stopped
            || self.gone.is_some()
            || !answer
                .read()
                .is_ok_and(|result| result["stopReason"] == "end_turn")
        {
            return false;
        }
        if untold.resumptions == MAX_RESUMPTIONS {
            self.say(
                root,
                &format!("The turn ends here, since the agent was denied more than {MAX_RESUMPTIONS} times."),
            );
            return false;
        }
        untold.resumptions += 1;
        let params = json!({"sessionId": root, "prompt": [], "_meta": {key: true}});
        self.send(Side::Agent, wire::request(id, "session/prompt", &params));
        true
    }
}
