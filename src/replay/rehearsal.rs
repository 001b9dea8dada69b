//! The real core under another policy, with every party around it played: each question is
//! approved and each step of steering taken, so that the recording can go on as it did.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::config::{Config, Repository};
use crate::core::{
    Choice, Decider, FileError, Meaning, NativeModes, OpenKind, OpenRequest, Output, Project,
    Question, Router, Screening, SessionError, Settings, World,
};
use crate::flavor::{Batches, Flavor};
use crate::message::{CallId, CallUpdate, Channel, Level, Request, SessionId, Status, Ticket};
use crate::policy::{Cause, Ceiling, Landmarks, List, Mode, Opinion, Reviewer, Rule, Verdict};
use crate::text::code;
use crate::transcript::{Fact, Recalled};

/// The rules that "always" has stored so far, by repository.
pub(super) type Granted = Rc<RefCell<HashMap<PathBuf, Vec<Rule>>>>;

pub(super) struct Rehearsal<'c> {
    config: &'c Config,
    /// Set if "always" is taken wherever it is offered.
    granted: Option<Granted>,
    flavor: Arc<Flavor>,
    router: Router,
    pub(super) facts: Rc<Recalled>,
    /// The folders of the latest session, for one whose opening was not recorded.
    latest: OpenRequest,
    folders: HashMap<SessionId, PathBuf>,
    tickets: u64,
    /// The requests that wait for the rest of their call.
    waiting: Vec<(Ticket, CallId)>,
    forecasts: Vec<Forecast>,
}

/// The core's first word on a request.
pub(super) struct Forecast {
    pub(super) call: CallId,
    pub(super) action: String,
    pub(super) verdict: Verdict,
    pub(super) reason: String,
    /// It was handed to the agent's own classifier.
    pub(super) is_with_classifier: bool,
    /// Of a question: the rules that would have saved it.
    pub(super) rules: Option<Vec<String>>,
    /// The "always" that let it pass.
    pub(super) saved_by: Option<String>,
    /// Of a question: it is not clear what the action is.
    pub(super) is_unidentified: bool,
}

impl<'c> Rehearsal<'c> {
    pub(super) fn new(
        config: &'c Config,
        flavor: &Flavor,
        landmarks: Rc<Landmarks>,
        granted: Option<Granted>,
    ) -> Self {
        // A refusal here must not take along calls that the recording goes on to show.
        let mut flavor = flavor.clone();
        flavor.manifest.batches = Batches::Independent;
        let flavor = Arc::new(flavor);

        let mut settings = Settings {
            landmarks,
            native_mode: None,
            ..config.settings.clone()
        };
        // Only a ceiling that someone has set limits the recorded modes.
        let implied = Ceiling::implied_by(config.given_mode.unwrap_or_default());
        settings
            .admission
            .ceilings
            .retain(|ceiling| *ceiling != implied);
        if config.checker.spec.is_none() && flavor.has_classifier() {
            settings.admission.reviewer = Reviewer::Native;
        }
        let facts = Rc::new(Recalled::default());
        let latest = OpenRequest {
            kind: OpenKind::New,
            source: None,
            cwd: "/workspace".into(),
            more_folders: Vec::new(),
            picked: None,
        };
        Self {
            router: Router::new(Rc::new(settings), flavor.clone(), facts.clone()),
            config,
            granted,
            flavor,
            facts,
            latest,
            folders: HashMap::new(),
            tickets: 0,
            waiting: Vec::new(),
            forecasts: Vec::new(),
        }
    }

    pub(super) fn take_forecasts(&mut self) -> Vec<Forecast> {
        std::mem::take(&mut self.forecasts)
    }

    pub(super) fn open(
        &mut self,
        id: &SessionId,
        request: OpenRequest,
    ) -> Result<(), SessionError> {
        let cwd = Path::new("/").join(request.cwd);
        let mut sources = self.config.sources.clone();
        sources.agent.flavor = self.flavor.clone();
        let project = sources.survey(Some(&cwd)).map_err(FileError)?.project;
        let earlier = self
            .granted
            .as_ref()
            .and_then(|granted| granted.borrow().get(&Repository::of(&cwd).main).cloned());
        self.learn(&cwd, &project, earlier.unwrap_or_default());

        self.folders.insert(id.clone(), cwd.clone());
        self.latest = OpenRequest {
            cwd,
            more_folders: request.more_folders,
            ..self.latest.clone()
        };
        let opening = self.router.begin_opening(self.latest.clone())?;
        self.router
            .complete_opening(opening, Some(id.clone()), NativeModes::default())?;
        self.router.steer();
        self.play_along();
        Ok(())
    }

    fn learn(&self, cwd: &Path, project: &Project, more: Vec<Rule>) {
        let rules = project.rules.with(more);
        self.facts.learn(Fact::Project {
            cwd: Some(cwd.to_owned()),
            is: Ok(Rc::new(Project {
                rules,
                ..project.clone()
            })),
        });
    }

    /// A session that is known by its folder alone, which is also its id.
    pub(super) fn session_in(&mut self, cwd: &Path) -> Result<SessionId, SessionError> {
        let id = SessionId(cwd.to_string_lossy().into());
        if !self.router.is_open(&id) {
            let request = OpenRequest {
                cwd: cwd.to_owned(),
                ..self.latest.clone()
            };
            self.open(&id, request)?;
        }
        Ok(id)
    }

    /// Picks the highest mode on offer that is not above `wanted`.
    pub(super) fn pick(&mut self, session: &SessionId, wanted: Mode) -> Result<(), SessionError> {
        self.ensure_open(session)?;
        let modes = self.router.picker(session)?.modes;
        let mode = modes
            .into_iter()
            .rfind(|mode| *mode <= wanted)
            .unwrap_or(Mode::Plan);
        self.router.on_pick(session, Some(mode.id()))?;
        self.play_along();
        Ok(())
    }

    pub(super) fn add_subagent(
        &mut self,
        parent: &SessionId,
        id: SessionId,
        cwd: Option<String>,
    ) -> Result<(), SessionError> {
        self.ensure_open(parent)?;
        self.router.on_subagent(parent, id, cwd, false);
        Ok(())
    }

    /// The first request about a call.
    pub(super) fn request(&mut self, mut request: Request) -> Result<(), SessionError> {
        if request.channel == Channel::EditorCall {
            let Screening::Decide(screened) = self.router.on_editor_call(request) else {
                return Ok(());
            };
            request = *screened;
        } else if self.flavor.has_classifier() && request.channel != Channel::Dialog {
            // Behind the gate, each of Grok's calls comes by its hook, with its classifier ready.
            request.channel = Channel::Hook;
            request.asks_again = true;
            request.level = Some(Level::Classifying);
        }
        self.sequel(request)
    }

    /// A request by the channel that it came in, such as the one about a call that the classifier
    /// held.
    pub(super) fn sequel(&mut self, mut request: Request) -> Result<(), SessionError> {
        // Another version of the agent may have spelt its options in another way.
        request.can_allow = true;
        self.ensure_open(&request.session)?;
        self.tickets += 1;
        let ticket = Ticket(self.tickets);
        self.waiting
            .push((ticket, request.call.clone().unwrap_or_default()));
        self.router.on_request(ticket, request);
        self.play_along();
        Ok(())
    }

    pub(super) fn update(&mut self, mut update: CallUpdate) -> Result<(), SessionError> {
        self.ensure_open(&update.session)?;
        if update.is_end() {
            self.stop_waiting_for(&update.call);
            // The core would cancel the turn over a denied call that completes.
            update.patch.status = Some(Status::Failed);
        }
        let placement = self.router.place_update(&update);
        self.router.on_update(&placement, &update);
        self.play_along();
        Ok(())
    }

    /// No more will be said of `call`.
    pub(super) fn stop_waiting_for(&mut self, call: &CallId) {
        if let Some((ticket, _)) = self.waiting.iter().find(|(_, waiting)| waiting == call) {
            self.router.on_details_overdue(*ticket);
            self.play_along();
        }
    }

    fn ensure_open(&mut self, session: &SessionId) -> Result<(), SessionError> {
        if self.router.is_open(session) || self.router.is_subagent(session) {
            return Ok(());
        }
        self.open(session, self.latest.clone())
    }

    /// Answers the core until it wants nothing more.
    fn play_along(&mut self) {
        let mut outputs = self.router.take_outputs();
        while !outputs.is_empty() {
            for output in outputs {
                self.on_output(output);
            }
            outputs = self.router.take_outputs();
        }
    }

    fn on_output(&mut self, output: Output) {
        match output {
            Output::Steer(session, step) => self.router.on_steered(&session, step, Ok(())),
            Output::Decided(decision)
                if matches!(decision.by, Decider::Table | Decider::Classifier) =>
            {
                let reason = format!("{} (row {})", decision.reason, decision.row);
                let stored = self
                    .granted
                    .as_ref()
                    .filter(|_| decision.verdict == Verdict::Allow);
                self.forecasts.push(Forecast {
                    saved_by: stored.and_then(|granted| rule_named_in(&reason, granted)),
                    is_with_classifier: decision.by == Decider::Classifier,
                    ..Forecast::new(decision.call, decision.action, decision.verdict, reason)
                });
            }
            Output::Ask(ticket, question) => self.on_question(ticket, &question),
            // A check of a request that has ended is advice in yolo.
            Output::Check(ticket, evidence) => {
                if let Some((_, call)) = self.waiting.iter().find(|(waiting, _)| *waiting == ticket)
                    && !self.forecasts.iter().any(|forecast| forecast.call == *call)
                {
                    let reason = format!("the checker reviews {}", code(&evidence.action));
                    self.forecasts.push(Forecast::new(
                        call.clone(),
                        evidence.action,
                        Verdict::Checker,
                        reason,
                    ));
                }
                self.router
                    .on_opinion(ticket, &Opinion::Allow(String::new()));
            }
            Output::Allow(ticket, _) | Output::Refuse(ticket, _) => {
                self.waiting.retain(|(waiting, _)| *waiting != ticket);
            }
            _ => {}
        }
    }

    fn on_question(&mut self, ticket: Ticket, question: &Question) {
        if let Some(forecast) = self.forecasts.last_mut() {
            forecast.rules.clone_from(&question.rules);
            forecast.is_unidentified = question.ruling.cause == Cause::Unidentified;
        }
        let first = |is_it: fn(&Meaning) -> bool| {
            question
                .offers
                .iter()
                .position(|offer| is_it(&offer.meaning))
        };
        let lasting = first(|meaning| matches!(meaning, Meaning::Always(..) | Meaning::Switch(..)))
            .filter(|_| self.granted.is_some() && !question.needs_choice());
        if let Some(Meaning::Always(_, texts)) = lasting.map(|at| &question.offers[at].meaning) {
            self.grant(texts, question);
        }
        // Every question has a no.
        let index = lasting.or(first(|meaning| {
            matches!(meaning, Meaning::Allow(_) | Meaning::Reject(_))
        }));
        self.router.on_choice(
            ticket,
            Choice::Offer {
                index: index.unwrap_or_default(),
                words: None,
            },
        );
    }

    /// The core reads the rules again once it has stored them, and must then find these.
    fn grant(&self, texts: &[String], question: &Question) {
        let cwd = self
            .folders
            .get(&question.card.session)
            .unwrap_or(&self.latest.cwd);
        let rule = |text: &String| Rule::new(List::Allow, text, Rule::GRANTED).ok();
        let rules: Vec<Rule> = texts.iter().filter_map(rule).collect();
        if let (Some(granted), Ok(project)) = (&self.granted, self.facts.project(Some(cwd))) {
            let mut granted = granted.borrow_mut();
            granted
                .entry(Repository::of(cwd).main)
                .or_default()
                .extend(rules.clone());
            self.learn(cwd, &project, rules);
        }
    }
}

fn rule_named_in(reason: &str, granted: &Granted) -> Option<String> {
    let granted = granted.borrow();
    let mut rules = granted
        .values()
        .flatten()
        .filter(|_| reason.contains(Rule::GRANTED));
    Some(
        rules
            .find(|rule| reason.contains(&rule.to_string()))?
            .text
            .clone(),
    )
}

impl Forecast {
    fn new(call: CallId, action: String, verdict: Verdict, reason: String) -> Self {
        Self {
            call,
            action,
            verdict,
            reason,
            is_with_classifier: false,
            rules: None,
            saved_by: None,
            is_unidentified: false,
        }
    }
}
