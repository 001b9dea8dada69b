//! Reads a notification and its params in one pass, where [`Frame`](super::Frame) takes two.

use super::Cursor;

/// What `read` makes of the params, if `text` is plainly a notification of `method`: it has the
/// envelope's three keys, once each and in any order, and no other. `None` is no refusal, since it
/// may still be a frame.
pub(crate) fn params_of_notification<'a, P>(
    text: &'a str,
    method: &str,
    read: impl Fn(&mut Cursor<'a>) -> Option<P>,
) -> Option<P> {
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        return None;
    }
    let (mut version, mut name, mut params) = (None, None, None);
    Cursor::whole(text, |cursor| {
        cursor.object(|key, cursor| {
            match &*key {
                "jsonrpc" if version.is_none() => version = Some(cursor.value()?),
                "method" if name.is_none() => {
                    name = Some(super::text(cursor.value()?).filter(|name| name == method)?);
                }
                "params" if params.is_none() => params = Some(read(cursor)?),
                _ => return None,
            }
            Some(())
        })
    })?;
    version.and(name).and(params)
}
