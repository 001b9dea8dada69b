//! Drives the gate from pipes: one task that reads both sides, writes both sides, and ends in
//! bounded time.

mod arrival;
mod callers;
mod errors;
mod furnishing;
mod hooks;
mod intake;
mod outbox;
mod process;
mod pump;
mod timers;

// Their paths are Unix's.
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::future::Future;
use std::pin::pin;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep_until};

pub(crate) use arrival::Provisions;
pub(crate) use callers::Callers;
pub(crate) use errors::Chatter;
pub(crate) use hooks::Hooks;
pub(crate) use process::{Plan, Process};
pub(crate) use pump::{Observer, Pump};

use crate::gate::Event;
use crate::platform::Pipes;
use crate::wire::{Both, Side};
use intake::Intake;
use process::Life;

// Together these keep the end within five seconds.
const TO_END_TURNS: Duration = Duration::from_millis(1500);
const TO_EXIT: Duration = Duration::from_millis(1500);
const TO_OBEY_SIGNAL: Duration = Duration::from_millis(500);
const TO_READ_THE_REST: Duration = Duration::from_millis(500);

/// After the agent's exit, for what it wrote last. A grandchild may hold the pipe open for ever.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// How long a failed start waits for an `initialize` to answer with the cause.
pub(crate) const FIRST_REQUEST: Duration = Duration::from_secs(5);

/// While the editor is not being read, how often it is checked for having gone.
const HANG_UP_CHECK: Duration = Duration::from_millis(500);

#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    EditorLeft,
    AgentDied(String),
    /// The agent is not one that this gate can front.
    Refused(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lifetime {
    Running,
    /// The editor has gone, and turns are being cancelled. Grok may run a waiting command at end
    /// of input.
    Cancelling,
    InputClosed,
    Signalled,
    /// The agent has exited, or closed its output.
    Dying,
}

#[tracing::instrument(level = "debug", name = "process", skip_all)]
pub(crate) async fn run(
    mut pump: Pump,
    mut editor: Pipes,
    mut agent: Process<impl Life>,
    leave: impl Future<Output = ()>,
) -> Ending {
    let mut phase = Lifetime::Running;
    let mut deadline = None;
    let mut ending = None;
    let mut closing = None;
    let mut intakes = Both::<Intake>::default();
    let mut is_open = Both {
        editor: true,
        agent: true,
    };
    let mut leave = pin!(leave);
    let mut is_logging_in = false;
    loop {
        let is_running = phase == Lifetime::Running;
        let reads_editor = is_running && pump.has_room_for(Side::Editor);
        let takes_agent = is_open.agent && (!is_running || pump.has_room_for(Side::Agent));
        let reads_agent = takes_agent && !intakes.agent.is_postponed();
        let hang_up_check = (is_running && !reads_editor).then(|| Instant::now() + HANG_UP_CHECK);
        let wake = [deadline, pump.next_timer(), hang_up_check]
            .into_iter()
            .flatten()
            .min();
        let Pump {
            outboxes,
            checks,
            callers: Callers { sandbox, hooks, .. },
            ..
        } = &mut pump;
        tokio::select! {
            biased;
            written = outboxes.agent.write(agent.input.as_mut()), if !outboxes.agent.is_empty() => {
                if written.is_err() {
                    outboxes.agent.close();
                }
            }
            written = outboxes.editor.write(Some(&mut editor.output)), if !outboxes.editor.is_empty() => {
                if written.is_err() {
                    outboxes.editor.close();
                    is_open.editor = false;
                }
            }
            read = editor.input.read_buf(intakes.editor.space()), if reads_editor => {
                is_open.editor = pump.on_read(Side::Editor, &mut intakes.editor, read.unwrap_or(0));
            }
            () = &mut leave, if is_running => is_open.editor = false,
            () = async { sleep_until(wake.unwrap_or_else(Instant::now)).await }, if wake.is_some() => {
                is_open.editor &= hang_up_check.is_none() || !(editor.has_hung_up)();
                pump.fire_timers();
            }
            Some(checked) = checks.join_next_with_id(), if !checks.is_empty() => pump.on_checked(checked),
            // Ahead of the agent's output, so that a failure is known before the command comes again.
            Some(report) = async { Some(sandbox.as_mut()?.next_report().await) } => pump.feed(&Event::Shell(report)),
            () = agent.errors.pass_on(), if agent.errors.is_open() => {}
            // Yielding lets the runtime learn that the editor has written.
            () = tokio::task::yield_now(), if takes_agent && !reads_agent => {
                is_open.agent = pump.handle(Side::Agent, &mut intakes.agent);
            }
            status = agent.life.exit(), if agent.status.is_none() => agent.status = Some(status),
            read = agent.output.read_buf(intakes.agent.space()), if reads_agent => {
                if let Err(why) = agent.life.check_arrival() {
                    ending = Some(Ending::Refused(why));
                    break;
                }
                is_open.agent = pump.on_read(Side::Agent, &mut intakes.agent, read.unwrap_or(0));
            }
            // Behind the agent's output, which has announced the call.
            Some(message) = async { hooks.as_mut()?.next().await }, if reads_agent => pump.feed(&Event::Hook(message)),
        }

        if is_running && is_logging_in != pump.is_logging_in() {
            is_logging_in = !is_logging_in;
            agent.life.set_logging_in(is_logging_in);
        }

        let is_due = deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let has_exited = agent.status.is_some();
        let is_sent = pump.outboxes.agent.is_empty();
        let (next, patience) = match phase {
            Lifetime::Running
                if has_exited || !is_open.agent || pump.outboxes.agent.is_closed() =>
            {
                (Lifetime::Dying, LAST_WORDS)
            }
            Lifetime::Running if !is_open.editor || pump.abort.is_some() => {
                ending = Some(
                    pump.abort
                        .take()
                        .map_or(Ending::EditorLeft, Ending::Refused),
                );
                pump.feed(&Event::Gone(Side::Editor, pump.cause(Side::Editor)));
                (Lifetime::Cancelling, TO_END_TURNS)
            }
            Lifetime::Running => continue,
            _ if has_exited
                && !is_open.agent
                && (!agent.errors.is_open() || phase != Lifetime::Dying) =>
            {
                break;
            }
            Lifetime::Cancelling | Lifetime::InputClosed | Lifetime::Signalled if has_exited => {
                (Lifetime::Dying, LAST_WORDS)
            }
            Lifetime::Cancelling if is_due || (pump.is_idle() && is_sent) => {
                pump.outboxes.agent.close();
                agent.input = None;
                agent.life.release_input();
                (Lifetime::InputClosed, TO_EXIT)
            }
            Lifetime::InputClosed if is_due => {
                agent.life.terminate();
                (Lifetime::Signalled, TO_OBEY_SIGNAL)
            }
            Lifetime::Signalled | Lifetime::Dying if is_due => break,
            _ => continue,
        };
        tracing::debug!(?next, "the bridge is ending");
        (phase, deadline) = (next, Some(Instant::now() + patience));
        closing = closing.or_else(|| pump.close_checker());
    }

    let cause = match &ending {
        Some(Ending::Refused(why)) => why.clone(),
        Some(_) => "the gate is shutting down".into(),
        None => pump.endless.take().unwrap_or_else(|| agent.obituary()),
    };
    tracing::debug!(status = agent.status, "the agent is gone");
    pump.callers = Callers::default();
    agent.life.kill();
    pump.outboxes.agent.close();
    pump.feed(&Event::Gone(Side::Agent, cause.clone()));
    // An agent that fails at its start may be gone before the editor has said a word.
    let first_request = async {
        while ending != Some(Ending::EditorLeft) && is_open.editor && !pump.has_heard_editor {
            let read = editor.input.read_buf(intakes.editor.space()).await;
            is_open.editor = pump.on_read(Side::Editor, &mut intakes.editor, read.unwrap_or(0));
        }
    };
    let _ = tokio::time::timeout(FIRST_REQUEST, first_request).await;
    let patience = if ending.is_some() {
        TO_READ_THE_REST
    } else {
        FIRST_REQUEST
    };
    let _ = tokio::time::timeout(patience, pump.outboxes.editor.flush(&mut editor.output)).await;
    pump.checks.shutdown().await;
    if let Some(closing) = closing {
        let _ = closing.await;
    }
    ending.unwrap_or(Ending::AgentDied(cause))
}
