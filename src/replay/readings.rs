//! How a manifest reads each call in a recording.

use std::sync::Arc;

use crate::acp::options::AgentOptions;
use crate::acp::{Onlooker, Overheard, handshake};
use crate::core::NativeModes;
use crate::flavor::Flavor;
use crate::message::{CallId, CallUpdate, Channel, Likeness, Request, ToolCall};
use crate::policy::Action;
use crate::transcript::{Exchange, Item, Source};

pub(crate) struct CallReport {
    /// Where the recording first speaks of it.
    pub(crate) line: usize,
    pub(crate) call: ToolCall,
    /// As it was read when it came to the gate. `None` if it never came.
    pub(crate) brought: Option<Action>,
    /// An update came ahead of its announcement.
    pub(crate) is_updated_early: bool,
    is_announced: bool,
    is_requested: bool,
    is_over: bool,
}

/// What a recording shows of its agent.
#[derive(Default)]
pub(crate) struct Portrait {
    pub(crate) agent_name: Option<String>,
    pub(crate) modes: Option<NativeModes>,
    pub(crate) calls: Vec<CallReport>,
    /// The last line, if a crash cut it off.
    pub(crate) cut_off: Option<usize>,
}

pub(crate) fn portray(recording: Source, flavor: &Arc<Flavor>) -> Result<Portrait, String> {
    let mut exchange = Exchange::new(recording)?;
    let mut onlooker = Onlooker::new(flavor.clone());
    let mut portrait = Portrait::default();
    while let Some(item) = exchange.next()? {
        let heard = match item {
            Item::Frame(from, frame) => {
                portrait.agent_name = portrait
                    .agent_name
                    .take()
                    .or(handshake::name(&frame["result"]));
                let (_, modes) = AgentOptions::read(&frame["result"], &flavor.manifest);
                portrait.modes = portrait
                    .modes
                    .take()
                    .or(Some(modes).filter(|it| !it.dials.is_empty()));
                Vec::from_iter(onlooker.hear(from, frame))
            }
            Item::Hook(says) => onlooker.hear_hook(&says),
            Item::Fact(_) | Item::Decision(_) => Vec::new(),
        };
        for overheard in heard {
            let line = exchange.source.line;
            let report = match overheard {
                Overheard::Update(update) => on_update(&mut portrait.calls, line, &update),
                Overheard::Request(request) if request.channel != Channel::EditorCall => {
                    Some(on_request(&mut portrait.calls, line, *request))
                }
                _ => None,
            };
            if let Some(report) = report.filter(|it| it.is_requested && it.brought.is_none())
                && (report.is_over || flavor.is_complete(&report.call))
            {
                report.brought = Some(flavor.read(&report.call));
            }
        }
    }
    portrait.cut_off = exchange.source.cut_off;
    Ok(portrait)
}

fn on_update<'r>(
    reports: &'r mut Vec<CallReport>,
    line: usize,
    update: &CallUpdate,
) -> Option<&'r mut CallReport> {
    let is_open = |report: &CallReport| {
        report.call.id == update.call && !(report.is_over && report.is_announced)
    };
    if !update.is_announcement && !reports.iter().any(is_open) {
        return None;
    }
    let report = find_or_add(reports, line, update.call.clone(), is_open);
    report.call.merge(&update.patch);
    report.is_updated_early |= !report.is_announced && !update.is_announcement;
    report.is_announced |= update.is_announcement;
    report.is_over = update.is_end();
    Some(report)
}

fn on_request(reports: &mut Vec<CallReport>, line: usize, request: Request) -> &mut CallReport {
    let likeness = Likeness::of(&request);
    let is_it = |report: &CallReport| match &request.call {
        _ if report.is_over => false,
        Some(id) => report.call.id == *id,
        None => !report.is_requested && likeness.fits(&report.call),
    };
    let report = find_or_add(
        reports,
        line,
        request.call.clone().unwrap_or_default(),
        is_it,
    );
    report.call.merge(&request.patch);
    report.is_requested = true;
    report.brought = report.brought.take().or(request.action);
    report
}

fn find_or_add(
    reports: &mut Vec<CallReport>,
    line: usize,
    id: CallId,
    is_it: impl Fn(&CallReport) -> bool,
) -> &mut CallReport {
    let at = reports.iter().position(is_it).unwrap_or_else(|| {
        reports.push(CallReport {
            line,
            call: ToolCall::new(id),
            brought: None,
            is_updated_early: false,
            is_announced: false,
            is_requested: false,
            is_over: false,
        });
        reports.len() - 1
    });
    &mut reports[at]
}
