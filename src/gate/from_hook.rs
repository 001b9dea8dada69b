//! The calls of an agent's hook, which come by the gate's socket and not as frames.

use super::event::{HookId, HookMessage};
use super::translator::{Reply, Translator};
use crate::flavor::HookedCall;

pub(super) fn on_message(gate: &mut Translator, message: &HookMessage) {
    let flavor = gate.flavor.clone();
    let Some(hook) = &flavor.manifest.hook else {
        return;
    };
    match message {
        HookMessage::Call { id, says } => match hook.read(says) {
            HookedCall::AsksByItself => gate.answer_hook(*id, None),
            HookedCall::Undecided { request, parent } => {
                if let Some(parent) = parent {
                    let subagent = request.session.clone();
                    gate.core(|core| core.on_subagent(&parent, subagent, None, false));
                }
                gate.decide(*request, Reply::Hook(*id));
            }
        },
        HookMessage::Gone(id) => on_gone(gate, *id),
    }
}

fn on_gone(gate: &mut Translator, id: HookId) {
    let mut undecided = gate.undecided.iter();
    let found = undecided.find(|(_, it)| matches!(it.reply, Reply::Hook(own) if own == id));
    if let Some((&ticket, _)) = found {
        gate.core(|core| core.on_taken_back(ticket));
    }
}
