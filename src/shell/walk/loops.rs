//! Loops. One over known words is followed round by round.

use rable::Node;

use super::Walk;
use crate::shell::state::ShellState;
use crate::shell::{Sight, Word, WordKind, steers};

/// Past this much [`Walk::work`], a loop gets one more round, in which nothing is known.
const MAX_WORK: usize = 32 << 10;

impl Walk<'_> {
    pub(super) fn for_each(
        &mut self,
        variable: &str,
        list: Option<&[Node]>,
        body: &Node,
        state: &ShellState,
    ) -> ShellState {
        if steers(variable) {
            self.doubt(
                Sight::Listed,
                "sets a variable that may steer other commands",
            );
        }
        let words = self.words(list.unwrap_or_default(), state).followed;
        let values: Vec<Option<String>> = words
            .iter()
            .flat_map(|word| self.values_of(word, state))
            .collect();

        let first_jump = self.jumps.len();
        let mut state = state.clone();
        let mut rest = values.iter().peekable();
        while let Some(Some(value)) = rest.next_if(|value| value.is_some() && self.work < MAX_WORK)
        {
            let jumps = self.jumps.len();
            state.set(variable, Some(value));
            state = self.node(body, &state).any();
            state = self.or_jumps(state, jumps);
        }
        if values.is_empty() || rest.peek().is_some() {
            let are_all = |kind: &&str| {
                let fits = |word: &Word| word.is_tame && word.text == *kind;
                !words.is_empty() && words.iter().all(fits)
            };
            state.set_to_kind(
                variable,
                [Word::NUMBER, Word::COMMIT].into_iter().find(are_all),
            );
            state = self.repeated(&[body], &state);
            state.forget(variable);
        }
        self.or_jumps(state, first_jump)
    }

    /// The values that a word of a loop's list gives its variable. `None` is any number of any.
    fn values_of(&mut self, word: &Word, state: &ShellState) -> Vec<Option<String>> {
        if word.kind != WordKind::Literal && word.text.contains(['*', '?', '[']) {
            self.script
                .listings
                .push((state.dirs.clone(), word.clone()));
        }
        let names = match word.kind {
            WordKind::Literal if word.from_home => {
                self.home(state).map(|home| vec![home + &word.text[1..]])
            }
            WordKind::Literal => Some(vec![word.text.clone()]),
            WordKind::Pattern => self.ask(|environment| environment.expand(&state.dirs, word)),
            WordKind::Dynamic => None,
        };
        names.map_or(vec![None], |names| names.into_iter().map(Some).collect())
    }

    /// Walks `nodes` in a state that holds at the start of every round.
    pub(super) fn repeated(&mut self, nodes: &[&Node], state: &ShellState) -> ShellState {
        let checkpoint = self.checkpoint();
        let mut entry = state.clone().widened(state);
        loop {
            if self.work >= MAX_WORK {
                entry = ShellState::lost();
            }
            let jumps = self.jumps.len();
            let mut next = entry.clone();
            let mut state = entry.clone();
            // A loop may end after its condition, too.
            for node in nodes {
                state = self.node(node, &state).any();
                next = next.widened(&state);
            }
            next = self.jumps[jumps..].iter().fold(next, ShellState::widened);
            if next == entry || entry == ShellState::lost() {
                return next;
            }
            self.go_back_to(&checkpoint);
            entry = next;
        }
    }

    fn or_jumps(&self, state: ShellState, first: usize) -> ShellState {
        self.jumps[first..].iter().fold(state, ShellState::or)
    }
}
