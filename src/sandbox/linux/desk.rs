//! The gate's end of the sandbox. It answers each shim on a thread of its own, so that no look at a
//! large workspace holds up the bridge.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use tokio::sync::mpsc::UnboundedSender;

use super::holder::Holder;
use super::layout::{self, Fixtures};
use super::passes::Passes;
use super::protocol::{
    BIN, BLANK, Cell, Directive, Exit, Knock, RELIED_ON, SCRATCH, SEALED, SOCKET, Wire, at_socket,
    namespaces,
};
use super::room::{Alibis, Moved, Room};
use super::survey::Surveyor;
use crate::core::{Errand, Finding, Pass, ShellReport};
use crate::flavor::{PROFILES_FOLDER, SANDBOX_FOLDER, ShellCall};
use crate::message::{CallId, SessionId};
use crate::policy::Boundary;
use crate::sandbox::interface::Premises;
use crate::shell::quote;
use crate::{platform, text};

/// How long after its call has ended a command may still come.
const LATE_START: Duration = Duration::from_secs(2);

const SEND_AGAIN: &str = "Send it again, and it is judged without the sandbox.";

const REMEMBERED_EDITS: usize = 256;

/// The exit statuses of a command that succeeded, or that somebody stopped.
const NO_FAILURES: [i32; 5] = [0, 129, 130, 137, 143];

/// The session of the canary's pass, and the variable by which its shim says so.
pub(super) const CANARY: &str = "ACP_GATE_CANARY";

pub(super) struct Desk {
    pub(super) premises: Premises,
    pub(super) shim: PathBuf,
    folder: PathBuf,
    bwrap: PathBuf,
    gate: PathBuf,
    script: String,
    fixtures: Fixtures,
    listener: UnixListener,
    reports: UnboundedSender<ShellReport>,
    passes: Mutex<Passes>,
    rooms: Mutex<HashMap<SessionId, Arc<Mutex<Room>>>>,
    alibis: Mutex<Alibis>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desk {
    pub(super) fn open(
        premises: Premises,
        reports: UnboundedSender<ShellReport>,
    ) -> Result<Arc<Self>, String> {
        let find = |name: &str| {
            let mut found = which::which_in_global(name, premises.path.as_ref()).ok()?;
            found.find(|path| path.is_absolute())
        };
        let bwrap =
            find("bwrap").ok_or("`bwrap` is not on the PATH; install the package `bubblewrap`")?;
        let has_zsh = platform::variable("SHELL").is_some_and(|shell| shell.ends_with("/zsh"));
        let name = if premises.recipe.takes_zsh && has_zsh {
            "zsh"
        } else {
            "bash"
        };
        let shell = find(name).ok_or(format!("`{name}` is not on the PATH"))?;
        let folder = premises.folder.join(SANDBOX_FOLDER);
        let furnish = || -> io::Result<Self> {
            let gate = std::env::current_exe()?;
            let words = [&gate, Path::new("confine"), &folder, &shell].map(Path::to_string_lossy);
            platform::create_private_folder(&folder.join(SCRATCH))?;
            for (name, mode) in [(BLANK, 0o444), (SEALED, 0)] {
                fs::File::create(folder.join(name))?
                    .set_permissions(fs::Permissions::from_mode(mode))?;
            }
            let desk = Self {
                shim: folder.join(BIN).join(name),
                script: format!("#!/bin/sh\nexec {} \"$@\"\n", quote(&words)),
                fixtures: Fixtures {
                    state: premises.state.canonicalize()?,
                    programs: vec![gate.clone(), bwrap.clone(), shell.clone()],
                    shown: premises.folder.join(PROFILES_FOLDER),
                    temporary_variable: premises.recipe.temporary.clone(),
                },
                listener: at_socket(&folder.join(SOCKET), UnixListener::bind)?,
                folder,
                bwrap,
                gate,
                premises,
                reports,
                passes: Mutex::default(),
                rooms: Mutex::default(),
                alibis: Mutex::default(),
            };
            platform::write_private(&desk.shim, &desk.script)?;
            Ok(desk)
        };
        let desk =
            Arc::new(furnish().map_err(|error| format!("its files cannot be written: {error}"))?);
        desk.in_background(|desk| {
            for stream in desk.listener.incoming().map_while(Result::ok) {
                desk.in_background(|desk| {
                    if let Err(error) = desk.serve(stream) {
                        tracing::debug!("a shim has gone: {error}");
                    }
                });
            }
        });
        Ok(desk)
    }

    /// Ends all that is confined, and then looks once more at what it has left.
    pub(super) fn close(&self) {
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
        let sessions: Vec<SessionId> = locked(&self.rooms).keys().cloned().collect();
        for session in sessions {
            for (path, place) in self.vacate(&session) {
                let fate = place.map_or("left in place".into(), |it| {
                    format!("moved to {}", it.display())
                });
                let notice = format!(
                    "the protected file {} appeared, and was {fate}",
                    path.display()
                );
                platform::stderr::write(&format!("acp-gate: {}\n", text::one_line(&notice)));
            }
        }
        let _ = fs::remove_dir_all(&self.folder);
        let _ = fs::remove_dir(&self.premises.folder);
    }

    pub(super) fn carry_out(self: &Arc<Self>, errand: Errand) {
        match errand {
            Errand::Admit(pass) => self.admit(*pass),
            Errand::Spare(paths) => {
                let spared = &mut locked(&self.alibis).spared;
                spared.splice(0..0, paths);
                spared.truncate(REMEMBERED_EDITS);
            }
            Errand::Restrain(session) => locked(&self.passes).restrain(&session),
            Errand::EndCall {
                session,
                call,
                has_succeeded,
            } => {
                let mut passes = locked(&self.passes);
                if let Some(serial) = passes.end_call(&session, &call) {
                    self.report(&session, Finding::Overdue);
                    self.in_background(move |desk| desk.miss(serial, has_succeeded));
                } else if locked(&self.alibis)
                    .unconfined
                    .contains(&(session.clone(), call.clone()))
                {
                    self.in_background(move |desk| desk.end_unconfined(&session, Some(&call)));
                }
            }
            Errand::EndTurn(session) => {
                self.in_background(move |desk| desk.end_unconfined(&session, None))
            }
            Errand::Close(session) => self.in_background(move |desk| drop(desk.vacate(&session))),
        }
    }

    fn admit(&self, pass: Pass) {
        // Without it, an agent that finds its shell on the PATH would run the real one.
        let restored = match fs::read_to_string(&self.shim) {
            Ok(script) if script == self.script => Ok(()),
            _ => platform::write_private(&self.shim, &self.script),
        };
        let marked = || match pass.needs_sandbox {
            true => platform::write_private(&self.folder.join(RELIED_ON), ""),
            false => Ok(()),
        };
        if let Err(error) = restored.and_then(|()| marked()) {
            self.report(
                &pass.session,
                Finding::Broken(format!("its files cannot be written: {error}")),
            );
        }
        locked(&self.passes).admit(pass);
    }

    fn miss(&self, serial: u64, has_succeeded: bool) {
        thread::sleep(LATE_START);
        if let Some(pass) = locked(&self.passes).withdraw(serial) {
            let missed = Finding::Missed {
                line: pass.line,
                needed_sandbox: pass.needs_sandbox,
                has_succeeded,
            };
            self.report(&pass.session, missed);
        }
    }

    /// Without a `call`, all of the session's are over.
    fn end_unconfined(&self, session: &SessionId, call: Option<&CallId>) {
        self.look_everywhere();
        let is_over =
            |(of, id): &(SessionId, CallId)| of == session && call.is_none_or(|call| call == id);
        locked(&self.alibis)
            .unconfined
            .retain(|entry| !is_over(entry));
    }

    /// Sessions may share a workspace.
    fn look_everywhere(&self) {
        let rooms = locked(&self.rooms).clone();
        for (session, room) in rooms {
            let mut room = locked(&room);
            if room.is_watched {
                let _ = self.look(&session, &mut room);
            }
        }
    }

    pub(super) fn vacate(&self, session: &SessionId) -> Moved {
        let Some(room) = locked(&self.rooms).remove(session) else {
            return Vec::new();
        };
        let mut room = locked(&room);
        room.holder = None;
        match room.is_watched {
            true => self.look(session, &mut room).unwrap_or_default(),
            false => Vec::new(),
        }
    }

    fn serve(&self, stream: UnixStream) -> io::Result<()> {
        let mut shim = Wire::new(stream);
        let knock: Knock = shim.receive()?;
        let call = self.read(&knock);
        let taken = locked(&self.passes).take(&call, &knock.folder);
        if knock.namespaces != namespaces() {
            return shim.send(&self.stand_aside(taken));
        } else if let Some(pass) = &taken {
            self.report(&pass.session, Finding::Arrived(pass.line.clone()));
        } else if call.is_own {
            return shim.send(&Directive::Run);
        }
        let pass = taken.unwrap_or_else(|| self.pass_for_unannounced(call, &knock.folder));
        if pass.boundary == Boundary::None {
            // It may well run what is there, so what was planted goes first.
            self.look_everywhere();
            locked(&self.alibis)
                .unconfined
                .push((pass.session, pass.call));
            return shim.send(&Directive::Run);
        }
        let new_room = || Arc::new(Mutex::new(Room::new(pass.fence.clone())));
        let room = locked(&self.rooms)
            .entry(pass.session.clone())
            .or_insert_with(new_room)
            .clone();
        let directive = self.direct(&pass, &knock, &mut locked(&room));
        let directive = directive.unwrap_or_else(|why| {
            self.report(&pass.session, Finding::Broken(why.clone()));
            Directive::Refuse(format!("{why}\nacp-gate: {SEND_AGAIN}"))
        });
        if !matches!(directive, Directive::Confine(_)) {
            return shim.send(&directive);
        }
        // The command may have killed its shim, and the room is looked at all the same.
        let status = shim.send(&directive).and_then(|()| shim.receive::<Exit>());
        let mut lines = Vec::new();
        if pass.boundary == Boundary::Workspace {
            let mut room = locked(&room);
            room.writers -= 1;
            let moved = self.look(&pass.session, &mut room).unwrap_or_default();
            lines.extend(moved.iter().filter(|(_, place)| place.is_some()).map(|(path, _)| {
                format!("{path:?} is protected and was put aside. Write it with your edit tool, which asks.")
            }));
        }
        match (status?, pass.hint) {
            (Ok(status), Some(hint)) if !NO_FAILURES.contains(&status) => {
                self.report(&pass.session, Finding::Failed(pass.line));
                lines.push(hint);
            }
            (Err(why), _) => {
                self.report(
                    &pass.session,
                    Finding::Broken(format!(
                        "a command could not be confined: {}",
                        text::code(&why)
                    )),
                );
                lines.push(SEND_AGAIN.into());
            }
            _ => {}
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
        self.report(&pass.session, Finding::Broken(why.into()));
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
            None => self.premises.recipe.read(&knock.last_argument, &knock.env),
        }
    }

    /// A command that the gate never heard of runs read-only, under the rules of the nearest session.
    fn pass_for_unannounced(&self, call: ShellCall, folder: &Path) -> Pass {
        let rooms: Vec<_> = locked(&self.rooms).clone().into_iter().collect();
        let fences = rooms
            .into_iter()
            .map(|(session, room)| (session, locked(&room).survey.fence.clone()));
        let nearest = fences.max_by_key(|(session, fence)| {
            (
                call.session.as_ref() == Some(&session.0),
                fence.roots.iter().any(|root| folder.starts_with(root)),
            )
        });
        let (session, fence) =
            nearest.unwrap_or_else(|| (SessionId::default(), self.premises.fence.clone()));
        Pass {
            asked_in: session.clone(),
            session,
            call: CallId::default(),
            line: call.line,
            boundary: Boundary::ReadOnly,
            needs_sandbox: false,
            hint: None,
            fence,
        }
    }

    fn direct(&self, pass: &Pass, knock: &Knock, room: &mut Room) -> Result<Directive, String> {
        let has_fence_moved = room.survey.fence != pass.fence;
        if room.is_watched || !has_fence_moved {
            self.look(&pass.session, room)?;
        }
        if has_fence_moved {
            room.survey = Surveyor::new(pass.fence.clone());
            room.accept()?;
        }
        let mounts = layout::mounts(
            pass.boundary,
            &pass.fence,
            &room.guarded,
            &self.fixtures,
            &knock.env,
        )?;
        room.holder.take_if(|holder| !holder.is_alive());
        let holder = match &mut room.holder {
            Some(holder) => holder,
            none => {
                let door = self.folder.join(uuid::Uuid::new_v4().simple().to_string());
                let started =
                    Holder::start(&self.bwrap, &self.gate, &door, self.premises.reserved_port);
                none.insert(started.map_err(|error| error.to_string())?)
            }
        };
        if pass.boundary == Boundary::Workspace {
            room.writers += 1;
            room.is_watched = true;
        }
        Ok(Directive::Confine(Cell {
            bwrap: self.bwrap.clone(),
            holder: holder.id,
            mounts,
        }))
    }

    fn look(&self, session: &SessionId, room: &mut Room) -> Result<Moved, String> {
        let alibis = locked(&self.alibis).clone();
        let moved = room.look(&alibis, &self.fixtures.state);
        match &moved {
            Ok(moved) if moved.is_empty() => {}
            Ok(moved) => self.report(session, Finding::PutAside(moved.clone())),
            Err(why) => self.report(session, Finding::Broken(why.clone())),
        }
        moved
    }

    fn report(&self, session: &SessionId, finding: Finding) {
        let _ = self.reports.send(ShellReport {
            session: session.clone(),
            finding,
        });
    }

    fn in_background(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let desk = self.clone();
        thread::spawn(move || work(&desk));
    }
}
