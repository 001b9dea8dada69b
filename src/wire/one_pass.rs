//! Reads a notification and its params in one pass, where [`Frame`](super::Frame) takes two.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

/// The params, if `text` is plainly a notification of `method`: it has the envelope's three keys,
/// once each and in any order, and no other. `None` is no refusal, since it may still be a frame.
pub(crate) fn params_of_notification<'a, P: Deserialize<'a>>(
    text: &'a str,
    method: &str,
) -> Option<P> {
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        return None;
    }
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let envelope = Envelope {
        method,
        params: PhantomData,
    };
    let params = deserializer.deserialize_map(envelope).ok()?;
    deserializer.end().ok().map(|()| params)
}

struct Envelope<'m, P> {
    method: &'m str,
    params: PhantomData<P>,
}

impl<'de, P: Deserialize<'de>> Visitor<'de> for Envelope<'_, P> {
    type Value = P;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a notification")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<P, A::Error> {
        let (mut has_version, mut has_method, mut params) = (false, false, None);
        while let Some(key) = map.next_key::<&str>()? {
            match key {
                "jsonrpc" if !has_version => {
                    map.next_value::<IgnoredAny>()?;
                    has_version = true;
                }
                "method" if !has_method && map.next_value::<&str>()? == self.method => {
                    has_method = true
                }
                "params" if params.is_none() => params = Some(map.next_value()?),
                _ => return Err(de::Error::custom("")),
            }
        }
        params
            .filter(|_| has_version && has_method)
            .ok_or_else(|| de::Error::custom(""))
    }
}
