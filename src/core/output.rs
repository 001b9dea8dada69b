//! What the core wants done. Outputs must be carried out in order.

use std::rc::Rc;
use std::time::Duration;

use super::decision::Decision;
use super::description::Description;
use super::errands::Errand;
use super::errors::SessionError;
use super::question::{CardId, Question};
use super::refusal::Withdrawal;
use super::scope::Picker;
use crate::flavor::{Confinement, Explanation, Order};
use crate::message::{Content, No, SessionId, Ticket, ToolCall, Yes};
use crate::policy::Evidence;

#[derive(Debug)]
pub(crate) enum Output {
    // To the agent. Each request ends in exactly one of the first four.
    Allow(Ticket, Yes),
    Refuse(Ticket, No),
    /// Answer it with the error that the editor gave to its question.
    PassEditorError(Ticket),
    /// There is nobody left to answer.
    Abandon(Ticket),
    /// Write this where the agent will find it, before the answer that follows.
    Explain(Explanation),
    /// The same.
    Confine(Confinement),
    /// For the gate's own sandbox, before the answer that follows.
    Sandbox(Errand),
    CancelTurn(SessionId),
    Steer(SessionId, Step),
    /// A parked prompt goes on, or why it does not.
    Release(PromptId, Result<(), Unsent>),

    // To the editor.
    Ask(Ticket, Rc<Question>),
    /// Take back its question, if that is still open.
    Unask(Ticket),
    Card(CardId, CardChange),
    Say(SessionId, String),
    ShowPicker(SessionId, Picker),
    TurnEnded(SessionId),
    /// Nothing more needs to be kept of this session.
    Forget(SessionId),

    // To the driver.
    Check(Ticket, Box<Evidence>),
    DropCheck(Ticket),
    /// Say when this long has passed, in case the rest of the call has not come.
    AwaitDetails(Ticket, Duration),
    /// Say when this long has passed, since the agent will then go on without an answer.
    AwaitDeadline(Ticket, Duration),
    Decided(Decision),
}

#[derive(Debug)]
pub(crate) enum CardChange {
    /// A call runs unasked under an id that may have been refused before.
    Reopen,
    /// The question is over, and the card is the agent's again.
    Clear {
        title: String,
        content: Vec<Rc<Content>>,
        is_allowed: bool,
    },
    /// The call is not run.
    Close {
        description: Description,
        call: Box<ToolCall>,
        note: String,
        /// What a known agent says of a refusal is meant for its model, or blames the person.
        keeps_agents_words: bool,
        /// Leave it at that if the editor has no such card.
        is_optional: bool,
    },
}

/// One step in bringing the agent's own modes to where the gate needs them.
#[derive(Debug)]
pub(crate) enum Step {
    Dial {
        dial: String,
        value: String,
        before: Option<String>,
    },
    Classifier(Order),
}

/// The translator's number for a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PromptId(pub(crate) u64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PromptKind {
    /// It starts a turn, and is answered when that ends.
    Turn,
    /// More words for the running turn. It is answered at once.
    Interjection,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Unsent {
    Refused(SessionError),
    Cancelled(Withdrawal),
    AgentGone,
}
