//! `log --summary`: what has asked most, and the rules that would save it under today's policy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::json;

use super::judge::Judge;
use super::out::{self, BOLD, DIM};
use crate::config::Config;
use crate::core::{Decider, Decision};
use crate::policy::{Action, Cause, List, Sandboxing, Verdict};
use crate::{redact, text};

const ACTION_CHARS: usize = 100;

/// Each question by its workspace and action, as it was last asked.
#[derive(Default)]
pub(super) struct Summary(IndexMap<(Option<PathBuf>, String), (Decision, Answers)>);

#[derive(Clone, Copy, Default, Serialize)]
struct Answers {
    asked: usize,
    approved: usize,
    rejected: usize,
}

/// The questions that have one cure.
#[derive(Serialize)]
struct Topic {
    #[serde(flatten)]
    answers: Answers,
    /// The first of them.
    action: String,
    #[serde(flatten)]
    cure: Cure,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "cure", rename_all = "kebab-case")]
enum Cure {
    Rules {
        list: List,
        rules: Vec<String>,
    },
    AcceptEdits,
    /// The policy has changed since.
    Done {
        decision: Verdict,
    },
    None {
        reason: String,
    },
}

impl Summary {
    pub(super) fn add(&mut self, decision: Decision) {
        let key = (decision.workspace.clone(), decision.action.clone());
        if decision.is_question() {
            let earlier = self.0.get(&key).map(|(_, answers)| *answers);
            let mut answers = earlier.unwrap_or_default();
            answers.asked += 1;
            self.0.insert(key, (decision, answers));
        } else if let Some((_, answers)) = self.0.get_mut(&key)
            && decision.by == Decider::Person
        {
            answers.approved += usize::from(decision.verdict == Verdict::Allow);
            answers.rejected += usize::from(decision.verdict == Verdict::Deny);
        }
    }

    pub(super) fn print(&self, config: &Config, cwd: PathBuf, limit: usize, as_json: bool) {
        let all = self.topics(config, cwd);
        let topics = &all[..limit.min(all.len())];
        if as_json {
            topics.iter().all(|topic| out::line(json!(topic)));
        } else if all.is_empty() {
            out::line("Nothing was asked.");
        } else {
            out::line(out::styled(BOLD, "Asked  Yes   No  Action"));
            topics.iter().for_each(Topic::print);
            print_rules(topics, &all);
            if let Ok(survey) = config.sources.survey(None)
                && let Some(place) = survey.project.managed_rules_only
            {
                out::warn(&format!(
                    "allow rules count only in the managed file, by {place}"
                ));
            }
        }
    }

    /// The most asked first. A line that names no workspace is judged in `cwd`.
    fn topics(&self, config: &Config, cwd: PathBuf) -> Vec<Topic> {
        let mut judges = BTreeMap::new();
        let mut topics = IndexMap::new();
        for (question, answers) in self.0.values() {
            let workspace = question.workspace.as_ref().unwrap_or(&cwd);
            let judge = judges.entry(workspace).or_insert_with(|| {
                Judge::new(config, config.sources.clone(), workspace)
                    .inspect_err(|why| out::warn(why))
            });
            let cure = judge
                .as_ref()
                .ok()
                .and_then(|judge| Cure::of(question, judge));
            let cure = cure.unwrap_or_else(|| Cure::None {
                reason: question.reason.clone(),
            });
            let is_shared = matches!(cure, Cure::Rules { .. } | Cure::AcceptEdits);
            let key = (cure.clone(), (!is_shared).then_some(&question.action));
            let topic = topics.entry(key).or_insert(Topic {
                answers: Answers::default(),
                action: question.action.clone(),
                cure,
            });
            topic.answers.asked += answers.asked;
            topic.answers.approved += answers.approved;
            topic.answers.rejected += answers.rejected;
        }
        let mut topics: Vec<Topic> = topics.into_values().collect();
        topics.sort_by_key(|topic| std::cmp::Reverse(topic.answers.asked));
        topics
    }
}

impl Cure {
    fn of(question: &Decision, judge: &Judge<'_>) -> Option<Self> {
        let is_for_person = question.row.is_for_person();
        let action = Action::parse_logged(&question.action).filter(|_| !is_for_person)?;
        let mut case = judge.case(question.mode);
        if Cause::is_retry_in(&question.reason) {
            case.sandbox = Sandboxing::Tried;
        }
        let hearing = judge.hear(&action, &question.action, case);
        match (hearing.ruling.verdict, &hearing.ruling.cause) {
            (decision @ (Verdict::Allow | Verdict::Deny), _) => Some(Self::Done { decision }),
            (_, Cause::Edits) => Some(Self::AcceptEdits),
            _ => {
                let (list, rules) = hearing.saving_rules()?;
                let is_whole = !rules.iter().any(|rule| rule.contains(redact::MARK));
                is_whole.then_some(Self::Rules { list, rules })
            }
        }
    }
}

impl Topic {
    fn print(&self) {
        let Answers {
            asked,
            approved,
            rejected,
        } = self.answers;
        let action = text::clip(&self.action, ACTION_CHARS);
        out::line(format!(
            "{asked:>5} {approved:>4} {rejected:>4}  {}",
            text::one_line(&action)
        ));
        let cure = match &self.cure {
            Cure::Rules { list, rules } => format!("{list} {} would save it", text::list(rules)),
            Cure::AcceptEdits => "accept-edits mode would save it".into(),
            Cure::Done { decision } => format!("it no longer asks: the decision is {decision}"),
            Cure::None { reason } => format!("no rule is offered: {}", text::one_line(reason)),
        };
        out::line(format!("{:17}{}", "", out::styled(DIM, cure)));
    }
}

/// Ready to paste. What a person has ever rejected is left out.
fn print_rules(topics: &[Topic], all: &[Topic]) {
    let asked: usize = all.iter().map(|topic| topic.answers.asked).sum();
    let is_rejected = |rule: &String| {
        all.iter().any(|topic| {
            topic.answers.rejected > 0
                && matches!(&topic.cure, Cure::Rules { rules, .. } if rules.contains(rule))
        })
    };
    let mut lists = BTreeMap::<List, IndexSet<&String>>::new();
    let mut saved = 0;
    for topic in topics {
        if let Cure::Rules { list, rules } = &topic.cure
            && !rules.iter().any(is_rejected)
        {
            lists.entry(*list).or_default().extend(rules);
            saved += topic.answers.asked;
        }
    }
    if saved == 0 {
        return;
    }
    out::line(format!(
        "\nThese rules would have saved {saved} of {asked} questions, none of them rejected:\n\n[permissions]"
    ));
    for (list, rules) in lists {
        out::line(format!("{list} = ["));
        for rule in rules {
            // A JSON string is also one in TOML, and stays on one line.
            out::line(format!("  {},", text::one_line(&json!(rule).to_string())));
        }
        out::line("]");
    }
}
