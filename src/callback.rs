//! The socket in a launch's folder, by which the gate's own programs call it from inside the agent:
//! the sandbox's shim, and a hook. They say a line of JSON at a time.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::platform::{self, UnixListener, UnixStream, at_socket};
use crate::wire::MAX_FRAME_BYTES;

const SOCKET: &str = "socket";

/// The first thing that is said on a line.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Caller {
    Shim,
    Hook,
}

/// The gate's end. Each call is served on a thread of its own, so that none holds up the bridge.
pub(crate) struct Switchboard {
    folder: PathBuf,
    operators: Arc<Operators>,
}

#[derive(Default)]
struct Operators {
    by_caller: Mutex<HashMap<Caller, Operator>>,
    is_closed: AtomicBool,
}

type Operator = Arc<dyn Fn(Connection) -> io::Result<()> + Send + Sync>;

/// One call, from either end.
pub(crate) struct Connection(BufReader<UnixStream>);

impl Switchboard {
    pub(crate) fn open(launch_folder: &Path) -> io::Result<Self> {
        platform::create_private_folder(launch_folder)?;
        let listener = at_socket(&launch_folder.join(SOCKET), UnixListener::bind)?;
        let operators = Arc::<Operators>::default();
        let switchboard = Self {
            folder: launch_folder.to_owned(),
            operators: operators.clone(),
        };
        thread::spawn(move || {
            let is_open = || !operators.is_closed.load(Ordering::SeqCst);
            for call in listener.incoming().take_while(|_| is_open()) {
                // The descriptors may have run out, until an earlier caller hangs up.
                let Ok(stream) = call else {
                    thread::sleep(std::time::Duration::from_millis(50));
                    continue;
                };
                let operators = operators.clone();
                thread::spawn(move || {
                    if let Err(error) = operators.put_through(Connection(BufReader::new(stream))) {
                        tracing::debug!("a caller has gone: {error}");
                    }
                });
            }
        });
        Ok(switchboard)
    }

    pub(crate) fn serve(
        &self,
        caller: Caller,
        operator: impl Fn(Connection) -> io::Result<()> + Send + Sync + 'static,
    ) {
        let operators = self.operators.by_caller.lock();
        let mut operators = operators.unwrap_or_else(PoisonError::into_inner);
        operators.insert(caller, Arc::new(operator));
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        self.operators.is_closed.store(true, Ordering::SeqCst);
        // Only a call wakes the thread that waits for one.
        let socket = self.folder.join(SOCKET);
        let _ = at_socket(&socket, UnixStream::connect);
        let _ = fs::remove_file(socket);
        let _ = fs::remove_dir(&self.folder);
    }
}

impl Operators {
    fn put_through(&self, mut line: Connection) -> io::Result<()> {
        let caller: Caller = line.receive()?;
        let operators = self.by_caller.lock();
        let operator = operators
            .unwrap_or_else(PoisonError::into_inner)
            .get(&caller)
            .cloned();
        operator.ok_or(io::ErrorKind::Unsupported)?(line)
    }
}

impl Connection {
    pub(crate) fn call(launch_folder: &Path, caller: Caller) -> io::Result<Self> {
        let stream = at_socket(&launch_folder.join(SOCKET), UnixStream::connect)?;
        let mut line = Self(BufReader::new(stream));
        line.send(&caller)?;
        Ok(line)
    }

    /// The same call, for another thread to answer on.
    pub(crate) fn share(&self) -> io::Result<Self> {
        Ok(Self(BufReader::new(self.0.get_ref().try_clone()?)))
    }

    /// From now on, sending fails after this long.
    pub(crate) fn limit_sending(&self, patience: Duration) -> io::Result<()> {
        self.0.get_ref().set_write_timeout(Some(patience))
    }

    pub(crate) fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.0.get_mut().write_all(line.as_bytes())
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        match (&mut self.0)
            .take(MAX_FRAME_BYTES as u64)
            .read_line(&mut line)?
        {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(serde_json::from_str(&line)?),
        }
    }
}
