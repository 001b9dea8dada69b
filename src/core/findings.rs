//! What a session makes of the sandbox's reports.

use super::context::Context;
use super::errands::Finding;
use super::proof::ProofStage;
use super::refusal::Withdrawal;
use super::session::Session;
use crate::policy::PART_CHARS;
use crate::text::{clip, code};

pub(super) fn follow(session: &mut Session, finding: &Finding, cx: &mut Context) {
    let proof = &mut session.scope.proof;
    match finding {
        Finding::Arrived(_) if proof.stage == ProofStage::Awaited => {
            proof.stage = ProofStage::Given
        }
        Finding::Overdue if proof.stage == ProofStage::Given => proof.stage = ProofStage::Awaited,
        Finding::Arrived(_) | Finding::Overdue => {}
        Finding::Failed(line) => proof.note_failure(line),
        // The agent may have refused it by itself. The next command must prove the sandbox anew.
        Finding::Missed {
            has_succeeded: false,
            ..
        } => {}
        Finding::Missed {
            line,
            needed_sandbox,
            ..
        } => {
            let line = code(&clip(line, PART_CHARS));
            let why = format!(
                "{line} did not come through the gate's shell; the agent may have a sandbox or a shell of its own"
            );
            give_up(session, why, cx);
            if *needed_sandbox {
                let notice =
                    format!("{line} **ran unconfined and unasked**. The turn was cancelled.");
                session.notify(notice, cx);
                if session.turn.is_open() {
                    session.stop(Withdrawal::TurnCancelled, cx);
                }
            }
        }
        Finding::Broken(why) => give_up(session, why.clone(), cx),
        Finding::PutAside(files) => {
            for (path, place) in files {
                let fate = match place {
                    Some(place) => format!("It was moved to {}", code(&place.to_string_lossy())),
                    None => "It may not be that command's, so it was left in place; **look at it**"
                        .into(),
                };
                let path = code(&session.scope.workspace.shown(path));
                let notice = format!(
                    "The protected file {path} appeared while a confined command ran. {fate}."
                );
                session.notify(notice, cx);
            }
        }
    }
}

fn give_up(session: &mut Session, why: String, cx: &mut Context) {
    if !matches!(session.scope.proof.stage, ProofStage::Lost(_)) {
        let notice =
            format!("The sandbox is off for this session, so the gate asks as without it: {why}.");
        session.scope.proof.stage = ProofStage::Lost(why);
        session.notify(notice, cx);
    }
}
