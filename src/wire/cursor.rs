//! Steps through JSON text, and hands out its values as they are spelt.
//!
//! Only punctuation and ordinary strings are read here, and serde_json checks all else. Its
//! `RawValue` would do the same job, but scans each value twice.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::plain_string;

/// A value that lies deeper goes to serde_json whole, which needs no stack for it.
const MAX_DEPTH: usize = 8;

/// Each step gives `None` where the text is not what it asks for.
pub(crate) struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// What `read` makes of `json`, if it takes all of it.
    pub(crate) fn whole<T>(json: &'a str, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut cursor = Self { rest: json };
        let found = read(&mut cursor)?;
        cursor.skip_space();
        cursor.rest.is_empty().then_some(found)
    }

    pub(crate) fn value(&mut self) -> Option<&'a str> {
        self.skip_space();
        let start = self.rest;
        self.pass(MAX_DEPTH)?;
        Some(&start[..start.len() - self.rest.len()])
    }

    /// `member` gets each key, and must take its value.
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(Cow<'a, str>, &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.list(b'{', b'}', &mut |cursor| {
            let key = cursor.key()?;
            cursor.skip(b':')?;
            member(key, cursor)
        })
    }

    pub(super) fn array(&mut self) -> Option<Vec<&'a str>> {
        let mut elements = Vec::new();
        self.list(b'[', b']', &mut |cursor| {
            cursor.value().map(|element| elements.push(element))
        })?;
        Some(elements)
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        self.skip_space();
        let Some((word, rest)) = plain_string::word(self.rest) else {
            return self.take().map(Cow::Owned);
        };
        self.rest = rest;
        Some(word.into())
    }

    fn plain_string(&mut self) -> Option<&'a str> {
        let (string, rest) = self
            .rest
            .split_at(plain_string::length(self.rest.as_bytes())?);
        self.rest = rest;
        Some(string)
    }

    /// Steps over one value.
    fn pass(&mut self, depth: usize) -> Option<()> {
        self.skip_space();
        match self.rest.as_bytes().first()? {
            b'{' if depth > 0 => self.list(b'{', b'}', &mut |cursor| {
                cursor.skip_space();
                cursor.rest.starts_with('"').then(|| cursor.pass(0))??;
                cursor.skip(b':')?;
                cursor.pass(depth - 1)
            }),
            b'[' if depth > 0 => self.list(b'[', b']', &mut |cursor| cursor.pass(depth - 1)),
            b'"' if self.plain_string().is_some() => Some(()),
            _ => self.take::<IgnoredAny>().map(drop),
        }
    }

    fn list(
        &mut self,
        open: u8,
        close: u8,
        item: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(open)?;
        if self.skip(close).is_some() {
            return Some(());
        }
        item(self)?;
        while self.skip(b',').is_some() {
            item(self)?;
        }
        self.skip(close)
    }

    fn take<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.rest = &self.rest[values.byte_offset()..];
        Some(value)
    }

    #[inline(always)]
    fn skip(&mut self, mark: u8) -> Option<()> {
        self.skip_space();
        (self.rest.as_bytes().first() == Some(&mark)).then(|| self.rest = &self.rest[1..])
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        while let [b' ' | b'\t' | b'\r' | b'\n', ..] = self.rest.as_bytes() {
            self.rest = &self.rest[1..];
        }
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;
    use serde_json::value::RawValue;

    use crate::wire::{Members, elements};

    #[test]
    fn it_takes_just_what_serde_json_takes() {
        let marks = [
            "{", "}", "[", "]", ",", ":", " ", "\r", "\u{c}", "\"", "\\", "0", "-", "x", "é",
            "null", "\"a\":", "",
        ];
        let samples = [
            r#" { "a" : 1.0e3 , "\u0062":[ true,{"c":"\"\n"} ],"a":null } "#,
            r#"[1,"two",[],{},-0]"#,
            r#"{"\"\t":{"\ud83d":"\/","b":[[[[[[[[{"c":1}]]]]]]]]}}"#,
            "{}",
        ];
        for sample in samples {
            for at in 0..sample.len() {
                for (mark, cut) in marks.iter().flat_map(|mark| [(mark, 0), (mark, 1)]) {
                    let changed = [&sample[..at], mark, &sample[at + cut..]].concat();
                    let members = Members::parse(&changed).map(|members| {
                        let owned = members
                            .0
                            .iter()
                            .map(|(key, value)| (key.to_string(), *value));
                        owned.collect::<IndexMap<_, _>>()
                    });
                    let expected = serde_json::from_str::<IndexMap<String, &RawValue>>(&changed)
                        .ok()
                        .map(|raw| {
                            raw.into_iter()
                                .map(|(key, value)| (key, value.get()))
                                .collect()
                        });
                    assert_eq!(members, expected, "{changed}");
                    let expected = serde_json::from_str::<Vec<&RawValue>>(&changed)
                        .ok()
                        .map(|raw| raw.into_iter().map(RawValue::get).collect());
                    assert_eq!(elements(&changed), expected, "{changed}");
                }
            }
        }
    }
}
