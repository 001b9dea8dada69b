//! A turn, a request and a session, each by itself: no frame, no router and no disk.

use std::rc::Rc;

use super::chat::Chat;
use super::context::Context;
use super::decision::Decider;
use super::output::Output;
use super::question::{Choice, Meaning};
use super::refusal::{Objection, Withdrawal};
use super::request::{Approval, Conclusion, Pending, Stage, Surroundings};
use super::scope::{Phase, Scope};
use super::session::Session;
use super::settings::Settings;
use super::steering::Steering;
use super::turn::{MAX_RESUMPTIONS, Resumption, Turn};
use super::wishes::Wishes;
use super::world::Project;
use crate::flavor;
use crate::message::{CallId, No, Request, SessionId, Ticket, Yes};
use crate::policy::{Action, Mode};
use crate::transcript::Recalled;

const TICKET: Ticket = Ticket(1);

fn context() -> Context {
    Context::new(
        Rc::new(Settings::default()),
        flavor::generic(),
        Rc::new(Recalled::default()),
    )
}

fn scope(mode: Mode, cx: &Context) -> Scope {
    Scope {
        moved_to: None,
        proof: Default::default(),
        workspace: cx.settings.workspace("/w".as_ref(), &[], &*cx.world),
        settings: cx.settings.clone(),
        phase: Phase::Open,
        admitted: Ok(mode),
        project: Rc::new(Project::default()),
    }
}

fn session_with(command: &str, mode: Mode, cx: &mut Context) -> Session {
    let mut session = Session::new(SessionId::default(), scope(mode, cx));
    session.turn.begin();
    session.receive(TICKET, request(command), None, cx);
    session
}

fn request(command: &str) -> Request {
    Request {
        call: Some(CallId(command.into())),
        action: Some(Action::run(command, None)),
        can_allow: true,
        ..Request::default()
    }
}

/// Lets a request handle one event in a session that is in `mode`.
fn handle(
    pending: &mut Pending,
    mode: Mode,
    event: impl FnOnce(&mut Pending, &mut Surroundings<'_>) -> Option<Conclusion>,
) -> Option<Conclusion> {
    let mut cx = context();
    let mut surroundings = Surroundings {
        scope: &scope(mode, &cx),
        steering: &Steering::default(),
        wishes: &mut Wishes::default(),
        chat: &mut Chat::new(SessionId::default()),
        cx: &mut cx,
    };
    event(pending, &mut surroundings)
}

fn pending(command: &str, arrived_in: Mode) -> Pending {
    session_with(command, arrived_in, &mut context())
        .pending
        .remove(&TICKET)
        .unwrap()
}

fn choose_first(pending: &mut Pending, at: &mut Surroundings<'_>) -> Option<Conclusion> {
    pending.on_choice(
        Choice::Offer {
            index: 0,
            words: None,
        },
        at,
    )
}

#[test]
fn a_stopped_turn_stays_stopped_until_the_next_prompt() {
    let mut turn = Turn::default();
    turn.begin();
    turn.stop();
    turn.end();
    assert!(turn.is_stopped() && !turn.is_open());
    turn.begin();
    assert!(!turn.is_stopped() && turn.is_open());
}

#[test]
fn a_turn_is_resumed_once_for_each_denial_up_to_a_limit() {
    let mut turn = Turn::default();
    turn.begin();
    for _ in 0..MAX_RESUMPTIONS {
        turn.set_ends_over_denial(true);
        assert_eq!(
            [turn.resume(true), turn.resume(true)],
            [Resumption::Resume, Resumption::NotNeeded]
        );
    }
    turn.set_ends_over_denial(true);
    assert_eq!(turn.resume(true), Resumption::TooMany);
}

#[test]
fn a_request_is_judged_in_the_lower_of_its_two_modes() {
    let allowed = Conclusion::Allowed {
        by: Decider::Table,
        yes: Yes::Once,
    };
    assert_eq!(
        handle(
            &mut pending("make", Mode::Yolo),
            Mode::Yolo,
            Pending::advance
        ),
        Some(allowed)
    );
    for (arrived_in, now) in [(Mode::Default, Mode::Yolo), (Mode::Yolo, Mode::Default)] {
        let mut request = pending("make", arrived_in);
        assert_eq!(handle(&mut request, now, Pending::advance), None);
        assert!(matches!(request.stage, Stage::Asking { .. }));
    }
}

#[test]
fn a_yes_counts_only_if_the_table_does_not_deny_by_then() {
    let answered_in = |mode| {
        let mut request = pending("make", Mode::Default);
        handle(&mut request, Mode::Default, Pending::advance);
        handle(&mut request, mode, choose_first).unwrap()
    };
    let approved = Conclusion::Approved(Approval {
        yes: Yes::Once,
        meaning: Meaning::Allow(Yes::Once),
    });
    assert_eq!(answered_in(Mode::Default), approved);
    assert!(matches!(
        answered_in(Mode::Plan),
        Conclusion::Refused(Objection::Denied { .. })
    ));
}

#[test]
fn a_session_cancels_its_turn_before_it_answers_and_then_allows_nothing() {
    let cx = &mut context();
    let mut session = session_with("make", Mode::Default, cx);
    assert!(session.drive(TICKET, cx, Pending::advance).is_none());
    session.stop(Withdrawal::TurnCancelled, cx);
    session.receive(Ticket(2), request("ls"), None, cx);
    let to_agent = cx.outputs.iter().filter_map(|output| match output {
        Output::CancelTurn(_) => Some("cancel"),
        Output::Refuse(_, No::Withdrawn { .. }) => Some("withdraw"),
        Output::Refuse(..) | Output::Allow(..) => Some("decide"),
        _ => None,
    });
    assert_eq!(
        to_agent.collect::<Vec<_>>(),
        ["cancel", "withdraw", "withdraw"]
    );
    assert!(session.pending.is_empty());
}
