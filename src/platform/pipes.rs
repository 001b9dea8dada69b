//! The two streams that connect the gate to an editor.

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) struct Pipes {
    pub(crate) input: Box<dyn AsyncRead + Unpin>,
    pub(crate) output: Box<dyn AsyncWrite + Unpin>,
    /// Whether the editor has closed its end, though there is still input to read.
    pub(crate) has_hung_up: fn() -> bool,
}
