//! Entry points for the fuzz targets in `tests/fuzz`. Built only under `--cfg fuzzing`.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::acp::update::Update;
use crate::config::Options;
use crate::flavor::{self, Flavor, RuleTier};
use crate::gate::Event;
use crate::policy::{
    Action, Analysis, Case, Foreign, List, Mode, Reviewer, Rule, Rules, Term, Verdict, Workspace,
    decide, rules_to_allow,
};
use crate::transcript::{Exchange, PastWork, Recalled, Source};
use crate::wire::{self, Batch, Frame, Lines, Members, Piece, Shortcut, Side};
use crate::{acp, redact};

/// However a stream is cut into reads, exactly its lines within the limit come out.
pub fn framer(data: &[u8]) {
    const LIMIT: usize = 32;
    let Some((step, stream)) = data.split_first() else {
        return;
    };
    let mut lines = Lines::with_limit(LIMIT);
    let mut seen = Vec::new();
    for read in stream.chunks(usize::from(*step) + 1).chain([&b"\n"[..]]) {
        lines.space().extend_from_slice(read);
        while let Some(batch) = lines.next() {
            if let Batch::Lines(batch) = batch {
                seen.extend_from_slice(&batch);
            }
        }
    }
    let fitting = stream
        .split(|byte| *byte == b'\n')
        .filter(|line| line.len() <= LIMIT);
    assert_eq!(
        seen,
        fitting
            .flat_map(|line| [line, b"\n"].concat())
            .collect::<Vec<u8>>()
    );
}

/// A frame reads as an ordinary parser reads it, and an update the same in one pass as in two.
pub fn envelope(data: &[u8]) {
    wire::pieces(data, |piece| {
        let Piece::Frame(frame) = piece else { return };
        if let Ok(plain) = serde_json::from_str::<Value>(frame.text) {
            assert_eq!(plain["method"].as_str(), frame.method());
        }
    });
    let line = str::from_utf8(data).unwrap_or_default();
    let is_object = serde_json::from_str::<HashMap<String, IgnoredAny>>(line).is_ok();
    assert_eq!(Members::parse(line).is_some(), is_object);
    if let Some(Event::Update(at_once)) = Event::update_in(Side::Agent, line) {
        let frame = Frame::parse(line)
            .and_then(Result::ok)
            .expect("it is a frame");
        let update = Update::in_frame(&frame).expect("it is an update");
        assert!(frame.id.is_none());
        assert_eq!(
            (at_once.kind, at_once.session()),
            (update.kind, update.session())
        );
    }
}

/// Whatever two chunks have taught the shortcut, a line that it passes is a chunk like the second.
pub fn shortcut(data: &[u8]) {
    let mut lines = data.split(|byte| *byte == b'\n');
    let mut next_update = || Update::in_line(str::from_utf8(lines.next()?).ok()?);
    let (Some(first), Some(last)) = (next_update(), next_update()) else {
        return;
    };
    let mut shortcut = Shortcut::default();
    for update in std::iter::once(&first).chain([&last; 7]) {
        shortcut.learn(update.text, &update.heading());
    }
    for line in lines.filter(|line| shortcut.matches(line)) {
        let update = str::from_utf8(line).ok().and_then(Update::in_line);
        let update = update.expect("it is an update");
        assert_eq!((update.kind, update.session()), (last.kind, last.session()));
    }
}

/// A patched text reads as the value that it was patched to.
pub fn patch(data: &[u8]) {
    let Some((json, other)) = str::from_utf8(data)
        .ok()
        .and_then(|text| text.split_once('\n'))
    else {
        return;
    };
    let (Ok(_), Ok(edited)) = (wire::read(json), wire::read(other)) else {
        return;
    };
    let patched = wire::read(&wire::patch(json, &edited)).expect("a patch is JSON");
    assert!(is_alike(&patched, &edited));
}

/// Equal, but that writing and reading a float may change its last digits.
fn is_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| is_alike(a, b)))
        }
        _ => match a
            .as_f64()
            .zip(b.as_f64())
            .filter(|_| a.is_f64() && b.is_f64())
        {
            Some((a, b)) => (a - b).abs() <= a.abs() * 1e-12 + f64::MIN_POSITIVE,
            None => a == b,
        },
    }
}

fn judge(action: &Action, rules: &Rules, mode: Mode) -> Verdict {
    let workspace = Workspace {
        cwd: "/w".into(),
        roots: vec!["/w".into()],
        ..Workspace::default()
    };
    let case = Case {
        mode,
        rules,
        workspace: &workspace,
        reviewer: Reviewer::Native,
        is_held: false,
        sandbox: crate::policy::Sandboxing::Holds,
        explains_denials: true,
    };
    let footprint = Analysis::new(action.clone()).footprint(&case, &Recalled::default());
    rules_to_allow(&footprint, &case, Term::OneRun);
    decide(&footprint, &case).verdict
}

/// Whatever a rule allows, the same rule denies.
pub fn rules(data: &[u8]) {
    let Some((text, action)) = str::from_utf8(data)
        .ok()
        .and_then(|text| text.split_once('\n'))
    else {
        return;
    };
    let (Ok(allow), Ok(deny), Ok(action)) = (
        Rule::new(List::Allow, text, ""),
        Rule::new(List::Deny, text, ""),
        Action::parse(action),
    ) else {
        return;
    };
    if judge(&action, &Rules::default(), Mode::Default) == Verdict::Ask
        && judge(&action, &vec![allow].into(), Mode::Default) == Verdict::Allow
    {
        assert_eq!(
            judge(&action, &vec![deny].into(), Mode::Default),
            Verdict::Deny
        );
    }
}

/// No line panics or hangs, and no mode is stricter than the one below it.
pub fn shell(data: &[u8]) {
    let Ok(line) = str::from_utf8(data) else {
        return;
    };
    let verdicts = [Mode::Plan, Mode::AcceptEdits, Mode::Yolo]
        .map(|mode| judge(&Action::run(line, None), &Rules::default(), mode));
    assert!(verdicts.is_sorted_by(|lower, higher| lower >= higher));
}

/// No agent's settings file makes its reader panic, nor does a rule in it.
pub fn settings(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for flavor in flavor::built_in() {
        for (file, format) in flavor.manifest.files.rule_formats() {
            let rules = format.read(file.as_ref(), &text, RuleTier::User, &flavor.manifest);
            for own in rules.unwrap_or_default() {
                Foreign::read(own.list, &own.text, file);
            }
        }
    }
}

/// No manifest panics when it is read, or when it reads the calls of its examples.
pub fn manifest(data: &[u8]) {
    if let Ok(flavor) = Flavor::parse("fuzzed", &String::from_utf8_lossy(data)) {
        let _ = acp::check_examples(&flavor);
    }
}

/// What is redacted is announced by the quick check, and JSON stays JSON.
pub fn secrets(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    assert!(redact::text(&text) == text || redact::may_hold_secret(&text));
    let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    assert!(!is_json(&text) || is_json(&redact::json(&text)));
}

/// No recording or session file makes a reader, or the gate that it drives, panic.
pub fn transcript(data: &[u8]) {
    let source = || Source::new(String::new(), std::io::Cursor::new(data.to_vec()));
    let _ = crate::replay::replay(source(), &Options::default(), None, &mut |_| {});
    let _ = PastWork::read(&mut source());
    if let Ok(mut exchange) = Exchange::new(source()) {
        while let Ok(Some(_)) = exchange.next() {}
    }
}
