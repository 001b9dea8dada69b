//! Row 11 in auto: the agent's own classifier, or a model. Every failure is a question.

use serde_json::{Value, json};

use super::held::{Held, Stage};
use super::{Decider, Decision, Effect, Gate, Ticket, World};
use crate::flavor::{Answer, Form, ToolCall};
use crate::policy::{
    Action, Cause, Evidence, Folder, Mode, NoEvidence, NoReview, Opinion, Reviewer, Ruling,
    Verdict, Workspace, quote_opinion,
};

/// An action is shown to the checker whole or not at all.
const MAX_ACTION_BYTES: usize = 32 << 10;
const MAX_ADVISING: usize = 8;

/// What the checker may know of an action, or why it cannot judge it.
pub(crate) fn evidence(
    action: &Action,
    call: &ToolCall,
    workspace: &Workspace,
    world: &dyn World,
) -> Result<Evidence, NoEvidence> {
    let details = match action {
        // The rest of a command's input is the agent's own description of it.
        Action::Run {
            folder: Folder::At(folder),
            ..
        } => {
            json!({"folder": crate::policy::normalise(&workspace.absolute(folder))})
        }
        Action::Run {
            folder: Folder::Unknown,
            ..
        } => json!({"folder": "unknown"}),
        Action::Read(paths) | Action::Edit(paths) if paths.is_empty() => {
            return Err(NoEvidence::UnnamedFile);
        }
        Action::Read(paths) | Action::Edit(paths) => {
            let real = paths.iter().map(|path| {
                world
                    .resolve(&workspace.absolute(path))
                    .map(|resolved| resolved.path)
            });
            let diffs: Vec<&Value> = call
                .content
                .iter()
                .filter(|item| item["type"] == "diff")
                .collect();
            json!({"real_paths": real.collect::<Vec<_>>(), "change": if diffs.is_empty() { call.input.clone() } else { json!(diffs) }})
        }
        _ if call.input.is_null() && !call.title.is_empty() => json!({"title": call.title}),
        _ => call.input.clone(),
    };
    let skill = match action {
        Action::Skill(name) => Some(
            world
                .skill(&workspace.cwd, name)
                .ok_or(NoEvidence::UnknownSkill(name.clone()))?,
        ),
        _ => None,
    };
    let action = action.to_string();
    if action.len() + details.to_string().len() > MAX_ACTION_BYTES || crate::wire::was_cut(&details)
    {
        return Err(NoEvidence::LargeAction);
    }
    if crate::redact::text(&action).matches(['/', '*']).count() < action.matches(['/', '*']).count()
    {
        return Err(NoEvidence::SecretInPath);
    }
    Ok(Evidence {
        prompts: Vec::new(),
        action,
        details,
        skill,
        workspace: workspace.roots.clone(),
        mode: Mode::Auto,
    })
}

impl Gate {
    pub(super) fn review(&mut self, ticket: Ticket, ruling: Ruling) {
        let Some(held) = self.held.get(&ticket) else {
            return;
        };
        let why_not = match self.settings.admission.reviewer {
            Reviewer::Native
                if held.request.form == Form::Hook
                    && held.is_classifying
                    && self.mode_in(&held.root, false) == Mode::Auto =>
            {
                self.log(
                    ticket,
                    Verdict::Checker,
                    &ruling.reason(),
                    Decider::Classifier,
                );
                return self.let_through(ticket, &Answer::Allow, Decider::Classifier);
            }
            Reviewer::Native if held.request.form == Form::Hook => NoReview::ClassifierIsOff,
            Reviewer::Native => NoReview::ClassifierIsBlind,
            Reviewer::Model => match self.evidence(held) {
                Ok(evidence) => {
                    self.held
                        .entry(ticket)
                        .and_modify(|held| held.stage = Stage::Checking);
                    return self.effects.push(Effect::Check(ticket, Box::new(evidence)));
                }
                Err(why) => why.into(),
            },
            Reviewer::Missing | Reviewer::Off | Reviewer::Advisory => NoReview::NoChecker,
        };
        self.ask(ticket, &ruling.unchecked(why_not));
    }

    fn evidence(&self, held: &Held) -> Result<Evidence, NoEvidence> {
        let session = &self.sessions[&held.root];
        let found = evidence(&held.action, &held.tool, &session.workspace, &*self.world)?;
        let prompts = session.wishes.all().ok_or(NoEvidence::LongPrompt)?;
        Ok(Evidence {
            prompts,
            mode: session.mode,
            ..found
        })
    }

    /// In yolo the checker hears of what auto would not have run by itself. Nothing waits for it.
    pub(super) fn seek_advice(&mut self, ticket: Ticket) {
        let advises = matches!(
            self.settings.admission.reviewer,
            Reviewer::Model | Reviewer::Advisory
        );
        let Some(held) = self
            .held
            .get(&ticket)
            .filter(|_| advises && self.advising.len() < MAX_ADVISING)
        else {
            return;
        };
        let Some(mut case) = self.case_of(held).filter(|case| case.mode == Mode::Yolo) else {
            return;
        };
        case.mode = Mode::Auto;
        if self.decide(&held.action, &case).verdict != Verdict::Allow
            && let Ok(evidence) = self.evidence(held)
        {
            let decision = self.decision(held, Verdict::Ask, "", Decider::Advice);
            self.advising.insert(ticket, (decision, self.label(held)));
            self.effects.push(Effect::Check(ticket, Box::new(evidence)));
        }
    }

    pub(super) fn on_opinion(&mut self, ticket: Ticket, opinion: &Opinion) {
        if let (Some((decision, label)), Opinion::Ask(reason)) =
            (self.advising.remove(&ticket), opinion)
        {
            let reason = quote_opinion(reason);
            let notice = format!(
                "Yolo went ahead with {label}, which the checker would have held: {reason}"
            );
            self.tell(&decision.session, &notice);
            return self
                .effects
                .push(Effect::Decided(Decision { reason, ..decision }));
        }
        let Some(held) = self
            .held
            .get_mut(&ticket)
            .filter(|held| matches!(held.stage, Stage::Checking))
        else {
            return;
        };
        held.stage = Stage::Parked {
            wait: super::held::Wait::Over,
        };
        let action = held.action.to_string();
        // The disk or the rules may have changed while the checker thought.
        let Some(ruling) = self.rule_on(ticket) else {
            return;
        };
        let cause = match (ruling.verdict, opinion) {
            (Verdict::Deny, _) => return self.deny(ticket, &ruling),
            (Verdict::Ask, _) => return self.ask(ticket, &ruling),
            (_, Opinion::Allow(reason)) => {
                self.log(
                    ticket,
                    Verdict::Allow,
                    &quote_opinion(reason),
                    Decider::Checker,
                );
                return self.let_through(ticket, &Answer::Allow, Decider::Checker);
            }
            (_, Opinion::Ask(reason)) => Cause::HeldByChecker(reason.clone()),
            (_, Opinion::Failed(why)) => Cause::NoVerdict(why.clone()),
        };
        self.ask_as(
            ticket,
            &Ruling::new(Verdict::Ask, action, cause),
            Decider::Checker,
        );
    }
}
