//! What the gate can answer to a request.

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Yes(Yes),
    No(No),
}

impl Answer {
    /// The words for the model, if it is a no.
    pub(crate) fn refusal(&self) -> Option<&str> {
        match self {
            Self::Yes(_) => None,
            Self::No(
                No::Rejected { words, .. } | No::Denied { words } | No::Withdrawn { words },
            ) => Some(words),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Yes {
    Once,
    /// The agent's own option with this id.
    Option(String),
    /// One for each of the agent's questions.
    Answers(Vec<String>),
}

/// In each, `words` are for the model.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum No {
    /// The agent's own "reject", which says that a person refused. The person may have picked one
    /// `option` of several.
    Rejected {
        words: String,
        option: Option<String>,
    },
    /// A no with words for the model, told in the way that the agent's manifest names.
    Denied { words: String },
    /// There will be no decision.
    Withdrawn { words: String },
}
