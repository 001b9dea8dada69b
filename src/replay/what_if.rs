//! Judges the actions in recorded sessions under another policy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::flavor::{self, Flavor, Profile, ToolCall};
use crate::gate::{Decider, Decision, Project, Settings};
use crate::policy::{
    Action, Analysis, Case, Mode, Reviewer, Row, Verdict, Workspace, decide, rules_to_allow,
};
use crate::transcript::{Exchange, Item, Recalled, Source};
use crate::wire::{Side, items};

const SUGGESTIONS: usize = 5;

#[derive(Default)]
pub(crate) struct WhatIf {
    pub(crate) actions: usize,
    pub(crate) asked_before: usize,
    pub(crate) asked: usize,
    pub(crate) denied: usize,
    /// How many prompts each set of allow rules would save.
    savings: IndexMap<Vec<String>, usize>,
}

#[derive(Serialize)]
pub(crate) struct Changed {
    pub(crate) place: String,
    pub(crate) action: String,
    pub(crate) before: Verdict,
    pub(crate) decision: Verdict,
    pub(crate) reason: String,
}

/// An action as far as the recording has shown it.
#[derive(Default)]
struct Seen {
    tool: ToolCall,
    /// Set where its request, not its tool call, says what it is.
    action: Option<Action>,
    before: Option<Verdict>,
    mode: Option<Mode>,
    was_held: bool,
    line: usize,
}

/// One recording's state.
struct Reading<'a> {
    config: &'a Config,
    settings: Settings,
    profile: &'static Profile,
    flavor: Box<dyn Flavor>,
    facts: Recalled,
    /// By session; the latest one opened is also under the empty id, for sessions that were never announced.
    workspaces: HashMap<String, Rc<(Workspace, Project)>>,
    /// By the id of the request that opened them.
    opening: HashMap<String, Rc<(Workspace, Project)>>,
    loading: Option<Value>,
    open: IndexMap<String, (String, Seen)>,
}

impl WhatIf {
    pub(crate) fn judge(
        &mut self,
        source: Source,
        config: &Config,
        changed: &mut dyn FnMut(Changed),
    ) -> Result<Option<usize>, String> {
        let mut exchange = Exchange::new(source)?;
        let recorded = exchange
            .header
            .as_ref()
            .map(|header| flavor::named(&header.flavor))
            .transpose()?;
        let profile = recorded
            .filter(|_| config.agent.profile.is_generic())
            .unwrap_or(config.agent.profile);
        let mut settings = config.settings.clone();
        settings.landmarks = exchange
            .header
            .as_ref()
            .map_or(settings.landmarks, |header| {
                header.settings.landmarks.clone()
            });
        let (workspaces, opening, open) = Default::default();
        let mut reading = Reading {
            config,
            settings,
            profile,
            flavor: (profile.new)(),
            facts: Recalled::default(),
            workspaces,
            opening,
            loading: None,
            open,
        };
        reading.workspaces.insert(
            String::new(),
            reading.survey(&json!({"cwd": "/workspace"}))?,
        );
        while let Some(item) = exchange.next()? {
            let (name, line) = (&exchange.source.name, exchange.source.line);
            match item {
                Item::Fact(fact) => reading.facts.learn(fact),
                Item::Decision(decision) => reading.on_decision(decision, line),
                Item::Frame(from, frame) => {
                    for (session, seen) in reading.on_frame(from, &frame, line)? {
                        self.tally(&reading, &session, seen, name, changed);
                        if reading.open.is_empty() {
                            reading.facts.forget();
                        }
                    }
                }
            }
        }
        for (session, seen) in std::mem::take(&mut reading.open).into_values() {
            self.tally(&reading, &session, seen, &exchange.source.name, changed);
        }
        Ok(exchange.source.cut_off)
    }

    fn tally(
        &mut self,
        reading: &Reading<'_>,
        session: &str,
        seen: Seen,
        file: &str,
        changed: &mut dyn FnMut(Changed),
    ) {
        let action = seen
            .action
            .unwrap_or_else(|| reading.flavor.read(&seen.tool));
        // A call that never asked and says nothing of itself cannot be judged.
        if seen.before.is_none() && matches!(action, Action::Unidentified { .. }) {
            return;
        }
        let (workspace, project) = &**reading
            .workspaces
            .get(session)
            .unwrap_or(&reading.workspaces[""]);
        let wanted = reading
            .config
            .given_mode
            .or(seen.mode)
            .unwrap_or(reading.settings.start_mode);
        let mode = project
            .ceiling
            .iter()
            .fold(wanted, |mode, ceiling| mode.min(ceiling.mode));
        let is_native = reading.config.checker.spec.is_none() && reading.profile.has_classifier;
        let reviewer = if is_native {
            Reviewer::Native
        } else {
            reading.settings.admission.reviewer
        };
        let held = seen.was_held && mode == Mode::Auto && reviewer == Reviewer::Native;
        let case = Case {
            mode,
            rules: &project.rules,
            workspace,
            reviewer,
            is_held: held,
        };
        let footprint = Analysis::new(action.clone()).footprint(workspace, &reading.facts);
        let (ruling, before) = (
            decide(&footprint, &case),
            seen.before.unwrap_or(Verdict::Allow),
        );
        self.actions += 1;
        self.asked_before += usize::from(before == Verdict::Ask);
        self.denied += usize::from(ruling.verdict == Verdict::Deny);
        if ruling.verdict == Verdict::Ask {
            self.asked += 1;
            rules_to_allow(&footprint, &case)
                .into_iter()
                .for_each(|rules| *self.savings.entry(rules).or_default() += 1);
        }
        if ruling.verdict != before {
            let (place, action) = (format!("{file}:{}", seen.line), action.to_string());
            changed(Changed {
                place,
                action,
                before,
                decision: ruling.verdict,
                reason: ruling.to_string(),
            });
        }
    }

    /// The allow rules that would save the most prompts, with how many.
    pub(crate) fn suggestions(&self) -> Vec<(&[String], usize)> {
        let mut savings: Vec<_> = self
            .savings
            .iter()
            .map(|(rules, saved)| (&rules[..], *saved))
            .collect();
        savings.sort_by_key(|(_, saved)| std::cmp::Reverse(*saved));
        savings.truncate(SUGGESTIONS);
        savings
    }
}

impl Reading<'_> {
    fn survey(&self, params: &Value) -> Result<Rc<(Workspace, Project)>, String> {
        let cwd = Path::new("/").join(params["cwd"].as_str().unwrap_or("workspace"));
        let more: Vec<PathBuf> = items(&params["additionalDirectories"])
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect();
        let plan_file = self
            .profile
            .plan_file
            .map(|pattern| pattern.replace("SESSION", "*"));
        let mut sources = self.config.sources.clone();
        sources.profile = self.profile;
        Ok(Rc::new((
            Workspace {
                plan_file,
                ..self.settings.workspace(&cwd, &more, &self.facts)
            },
            sources.survey(Some(&cwd))?.project,
        )))
    }

    /// Returns the actions that the frame ends.
    fn on_frame(
        &mut self,
        from: Side,
        frame: &Value,
        line: usize,
    ) -> Result<Vec<(String, Seen)>, String> {
        let (params, result, method) = (
            &frame["params"],
            &frame["result"],
            frame["method"].as_str().unwrap_or_default(),
        );
        let session = params["sessionId"].as_str().unwrap_or_default();
        match (from, method) {
            (Side::Editor, "session/new" | "session/load" | "session/resume" | "session/fork") => {
                self.loading = (method == "session/load").then(|| frame["id"].clone());
                let opened = self.survey(params)?;
                self.opening.insert(frame["id"].to_string(), opened.clone());
                self.workspaces.extend([
                    (session.to_owned(), opened.clone()),
                    (String::new(), opened),
                ]);
            }
            (Side::Agent, "") => {
                self.loading.take_if(|id| *id == frame["id"]);
                let opened = self.opening.remove(&frame["id"].to_string());
                self.workspaces
                    .extend(result["sessionId"].as_str().map(str::to_owned).zip(opened));
                if let Some(known) = flavor::KNOWN
                    .iter()
                    .find(|known| self.profile.is_generic() && (known.identify)(result).is_some())
                {
                    (self.profile, self.flavor) = (known, (known.new)());
                }
                if result["stopReason"].is_string() {
                    return Ok(self
                        .open
                        .extract_if(.., |_, (_, seen)| seen.tool.id.is_empty())
                        .map(|(_, entry)| entry)
                        .collect());
                }
            }
            (Side::Agent, "session/update") if self.loading.is_none() => {
                let update = &params["update"];
                let Some(id) = update["toolCallId"].as_str() else {
                    return Ok(Vec::new());
                };
                if update["sessionUpdate"] == "tool_call" || self.open.contains_key(id) {
                    self.seen(id, session, line).tool.merge(update);
                }
                let has_ended = update["status"] == "completed" || update["status"] == "failed";
                return Ok(has_ended
                    .then(|| self.open.shift_remove(id))
                    .flatten()
                    .into_iter()
                    .collect());
            }
            (Side::Agent, _)
                if method == "session/request_permission"
                    || self.profile.decided_methods.contains(&method) =>
            {
                let request = self.flavor.request(method, params);
                let seen = self.seen(
                    request.call["toolCallId"].as_str().unwrap_or_default(),
                    session,
                    line,
                );
                seen.tool.merge(&request.call);
                (seen.tool.folder, seen.action) =
                    (request.folder.or(seen.tool.folder.take()), request.action);
                // In another tool's recording, a request is all that shows that a person was asked.
                if seen.mode.is_none() && request.form != flavor::Form::Hook {
                    seen.before = Some(Verdict::Ask);
                }
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    fn on_decision(&mut self, decision: Decision, line: usize) {
        let is_new = !self.open.contains_key(&decision.call);
        if matches!(
            decision.by,
            Decider::Person | Decider::Gate | Decider::Advice | Decider::Nobody
        ) {
            return;
        }
        let seen = self.seen(&decision.call, &decision.session, line);
        // An `fs/*` or `terminal/*` call that was judged by itself has no tool call.
        seen.action = seen
            .action
            .take()
            .or(Action::parse(&decision.action).ok().filter(|_| is_new));
        seen.before = Some(if decision.by == Decider::Checker {
            Verdict::Checker
        } else {
            decision.verdict
        });
        (seen.mode, seen.was_held) = (Some(decision.mode), decision.row == Row::CLASSIFIER);
    }

    fn seen(&mut self, id: &str, session: &str, line: usize) -> &mut Seen {
        &mut self
            .open
            .entry(id.to_owned())
            .or_insert_with(|| {
                (
                    session.to_owned(),
                    Seen {
                        line,
                        ..Seen::default()
                    },
                )
            })
            .1
    }
}
