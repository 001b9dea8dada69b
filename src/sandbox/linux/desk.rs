//! The gate's end of the sandbox. It tells each shim how far its command may reach.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::fittings::unwritable;
use super::passes::Passes;
use super::protocol::{Directive, Exit, Knock, namespaces};
use super::rooms::{Rooms, locked};
use crate::callback::{Caller, Connection, Switchboard};
use crate::core::{Errand, Finding, Pass};
use crate::flavor::ShellCall;
use crate::message::CallId;
use crate::policy::Boundary;
use crate::{platform, text};

/// How long after its call has ended a command may still come.
const LATE_START: Duration = Duration::from_secs(2);

const SEND_AGAIN: &str = "Send it again, and it is judged without the sandbox.";

/// The exit statuses of a command that succeeded, or that somebody stopped.
const NO_FAILURES: [i32; 5] = [0, 129, 130, 137, 143];

/// How git fails over a tracked file that is hidden. A reader's other failures are its own.
const FATAL_TO_GIT: i32 = 128;

/// The session of the canary's pass, and the variable by which its shim says so.
pub(super) const CANARY: &str = "ACP_GATE_CANARY";

pub(super) struct Desk {
    pub(super) rooms: Rooms,
    passes: Mutex<Passes>,
}

impl Desk {
    pub(super) fn open(rooms: Rooms, switchboard: &Switchboard) -> Arc<Self> {
        let desk = Arc::new(Self {
            rooms,
            passes: Mutex::default(),
        });
        let operator = desk.clone();
        switchboard.serve(Caller::Shim, move |shim| operator.serve(shim));
        desk
    }

    pub(super) fn close(&self) {
        // There is no chat any more.
        for (path, place) in self.rooms.vacate_all() {
            let fate = place.map_or("left in place".into(), |it| {
                format!("moved to {}", it.display())
            });
            let notice = format!(
                "the protected file {} appeared, and was {fate}",
                path.display()
            );
            platform::stderr::write(&format!("acp-gate: {}\n", text::one_line(&notice)));
        }
        self.rooms.fittings.remove();
    }

    pub(super) fn carry_out(self: &Arc<Self>, errand: Errand) {
        match errand {
            Errand::Admit(pass) => self.admit(*pass),
            Errand::Spare(paths) => self.rooms.spare(paths),
            Errand::Restrain(session) => locked(&self.passes).restrain(&session),
            Errand::EndCall {
                session,
                call,
                has_succeeded,
            } => {
                let mut passes = locked(&self.passes);
                let unused = passes.end_call(&session, &call);
                if !unused.is_empty() {
                    self.rooms.report(&session, Finding::Overdue);
                    self.in_background(move |desk| desk.miss(unused, has_succeeded));
                } else if self.rooms.has_unconfined(&session, &call) {
                    self.in_background(move |desk| {
                        desk.rooms.end_unconfined(&session, Some(&call))
                    });
                }
            }
            Errand::EndTurn(session) => {
                self.in_background(move |desk| desk.rooms.end_unconfined(&session, None));
            }
            Errand::Close(session) => {
                self.in_background(move |desk| drop(desk.rooms.vacate(&session)));
            }
        }
    }

    fn admit(&self, pass: Pass) {
        let fittings = &self.rooms.fittings;
        let marked = if pass.needs_sandbox {
            fittings.mark_relied_on()
        } else {
            Ok(())
        };
        if let Err(error) = fittings.restore_shim().and(marked) {
            self.rooms
                .report(&pass.session, Finding::Broken(unwritable(error)));
        }
        locked(&self.passes).admit(pass);
    }

    fn miss(&self, serials: Vec<u64>, has_succeeded: bool) {
        thread::sleep(LATE_START);
        for pass in serials
            .into_iter()
            .filter_map(|serial| locked(&self.passes).withdraw(serial))
        {
            let missed = Finding::Missed {
                line: pass.line,
                needed_sandbox: pass.needs_sandbox,
                has_succeeded,
            };
            self.rooms.report(&pass.session, missed);
        }
    }

    fn serve(&self, mut shim: Connection) -> io::Result<()> {
        let knock: Knock = shim.receive()?;
        let call = self.read(&knock);
        let taken = locked(&self.passes).take(&call, &knock.folder);
        if knock.namespaces != namespaces() {
            return shim.send(&self.stand_aside(taken));
        }
        let pass = match taken {
            Some(pass) => {
                self.rooms
                    .report(&pass.session, Finding::Arrived(pass.line.clone()));
                pass
            }
            None if call.is_own => return shim.send(&Directive::Run),
            None => self.pass_for_unannounced(call, &knock.folder),
        };
        if pass.boundary == Boundary::None {
            self.rooms.begin_unconfined(pass);
            return shim.send(&Directive::Run);
        }
        self.confine(pass, &knock, shim)
    }

    fn confine(&self, pass: Pass, knock: &Knock, mut shim: Connection) -> io::Result<()> {
        let cell = match self.rooms.enter(&pass, &knock.env) {
            Ok(cell) => cell,
            Err(why) => {
                self.rooms
                    .report(&pass.session, Finding::Broken(why.clone()));
                return shim.send(&Directive::Refuse(format!("{why}\nacp-gate: {SEND_AGAIN}")));
            }
        };
        // The command may have killed its shim, and the room is looked at all the same.
        let exit = shim
            .send(&Directive::Confine(cell))
            .and_then(|()| shim.receive::<Exit>());
        let moved = self
            .rooms
            .leave(&pass)
            .into_iter()
            .filter(|(_, place)| place.is_some());
        let mut lines: Vec<String> = moved
            .map(|(path, _)| format!("{path:?} is protected and was put aside; an edit would ask."))
            .collect();
        let is_failure =
            |status| !NO_FAILURES.contains(&status) && (!pass.only_reads || status == FATAL_TO_GIT);
        match exit? {
            Ok(status) if is_failure(status) => {
                self.rooms.report(&pass.session, Finding::Failed(pass.line));
                lines.extend(pass.hint);
            }
            Ok(_) => {}
            Err(why) => {
                let why = format!("a command could not be confined: {}", text::code(&why));
                self.rooms.report(&pass.session, Finding::Broken(why));
                lines.push(SEND_AGAIN.into());
            }
        }
        shim.send(&lines)
    }

    /// One sandbox cannot be entered from inside another.
    fn stand_aside(&self, pass: Option<Pass>) -> Directive {
        let why =
            "the agent runs its commands in a sandbox of its own; turn that off to use the gate's";
        let Some(pass) = pass else {
            return Directive::Run;
        };
        self.rooms
            .report(&pass.session, Finding::Broken(why.into()));
        match pass.needs_sandbox {
            true => Directive::Refuse(format!("it cannot be confined. {SEND_AGAIN}")),
            false => Directive::Run,
        }
    }

    fn read(&self, knock: &Knock) -> ShellCall {
        match knock.env.get(CANARY) {
            Some(call) => ShellCall {
                is_own: false,
                line: String::new(),
                session: Some(CANARY.into()),
                call: Some(call.clone()),
            },
            None => self
                .rooms
                .fittings
                .premises
                .recipe
                .read(&knock.last_argument, &knock.env),
        }
    }

    /// A command that the gate never heard of runs read-only.
    fn pass_for_unannounced(&self, call: ShellCall, folder: &Path) -> Pass {
        let (session, fence) = self.rooms.nearest_fence(call.session.as_ref(), folder);
        Pass {
            asked_in: session.clone(),
            session,
            call: CallId::default(),
            line: call.line,
            separate_lines: Vec::new(),
            boundary: Boundary::ReadOnly,
            needs_sandbox: false,
            only_reads: true,
            hint: None,
            fence,
        }
    }

    fn in_background(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let desk = self.clone();
        thread::spawn(move || work(&desk));
    }
}
