//! Standard error, written by a thread of its own. An editor need not read it, and that must stop
//! nothing.

use std::io::Write;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// Past this, text is dropped.
const MAX_WAITING_BYTES: usize = 1 << 20;
const FLUSH_PATIENCE: Duration = Duration::from_millis(300);

struct Waiting {
    text: String,
    is_writing: bool,
}

static WAITING: Mutex<Waiting> = Mutex::new(Waiting {
    text: String::new(),
    is_writing: false,
});
static CHANGED: Condvar = Condvar::new();

fn waiting() -> MutexGuard<'static, Waiting> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn write(text: &str) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| _ = std::thread::spawn(write_for_ever));
    let mut waiting = waiting();
    if waiting.text.len() < MAX_WAITING_BYTES {
        waiting.text.push_str(text);
    }
    CHANGED.notify_all();
}

pub(crate) fn flush() {
    drop(
        CHANGED.wait_timeout_while(waiting(), FLUSH_PATIENCE, |waiting| {
            waiting.is_writing || !waiting.text.is_empty()
        }),
    );
}

fn write_for_ever() {
    loop {
        let mut ready = CHANGED
            .wait_while(waiting(), |waiting| waiting.text.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        let text = std::mem::replace(
            &mut *ready,
            Waiting {
                text: String::new(),
                is_writing: true,
            },
        )
        .text;
        drop(ready);
        let _ = std::io::stderr().write_all(text.as_bytes());
        waiting().is_writing = false;
        CHANGED.notify_all();
    }
}

/// For `tracing`, which would otherwise wait for a full pipe.
pub(crate) struct Writer;

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        write(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
