//! Calls the core, and turns its outputs into frames.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::commands::CommandLists;
use super::event::{Effect, HookId, Timer};
use super::peers::{Awaited, Peers};
use super::purpose::Purpose;
use crate::acp::handshake::EditorTraits;
use crate::acp::mcp::McpServer;
use crate::acp::options::AgentOptions;
use crate::acp::permission::Terms;
use crate::acp::{self, Cards};
use crate::core::{Output, PromptId, PromptKind, Question, Router, Settings, Step, Unsent, World};
use crate::flavor::{Extension, Flavor, Order};
use crate::message::{AgentQuestion, Answer, ById, Channel, No, Request, SessionId, Ticket};
use crate::wire::{self, Fault, Frame, Id, Side};

pub(super) const STEERING_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Translator {
    pub(super) settings: Rc<Settings>,
    pub(super) flavor: Arc<Flavor>,
    pub(super) world: Rc<dyn World>,
    pub(super) editor: EditorTraits,
    pub(super) peers: Peers,
    /// The agent's requests that the core has yet to decide.
    pub(super) undecided: BTreeMap<Ticket, Undecided>,
    /// Of those, by the agent's ids.
    tickets: HashMap<Id, Ticket>,
    pub(super) parked: BTreeMap<PromptId, EditorsPrompt<'static>>,
    pub(super) views: ById<SessionId, View>,
    pub(super) command_lists: CommandLists,
    /// Private, so that no call of it can leave its outputs lying.
    router: Router,
    prompts: u64,
}

/// What the editor has been shown of one session.
#[derive(Default)]
pub(super) struct View {
    pub(super) cards: Cards,
    pub(super) options: AgentOptions,
    /// The params that it was opened with, if steering may have to open it again.
    pub(super) opened_with: Value,
    pub(super) mcp_servers: Vec<McpServer>,
}

pub(super) struct Undecided {
    pub(super) reply: Reply,
    /// The id of its latest question.
    pub(super) asked_as: Option<Id>,
    /// The frame, if the editor answered that question with an error.
    pub(super) editor_error: Option<String>,
}

/// How a decision reaches the agent.
pub(super) enum Reply {
    /// With the agent's id for its request.
    Frame(Id, Answerer),
    Hook(HookId),
}

/// What makes the frame that answers a request.
pub(super) enum Answerer {
    Permission(Terms),
    Extension(&'static dyn Extension, Channel, Vec<AgentQuestion>),
    /// If it is allowed, this frame goes on to the editor, which answers it.
    EditorCall(String, Box<Purpose>),
}

/// A prompt as it is to go to the agent.
pub(super) struct EditorsPrompt<'f> {
    pub(super) id: Id,
    pub(super) session: SessionId,
    pub(super) kind: PromptKind,
    pub(super) frame: Cow<'f, str>,
}

impl Translator {
    pub(super) fn new(settings: Settings, flavor: Arc<Flavor>, world: Rc<dyn World>) -> Self {
        let settings = Rc::new(settings);
        Self {
            router: Router::new(settings.clone(), flavor.clone(), world.clone()),
            settings,
            flavor,
            world,
            editor: EditorTraits::default(),
            peers: Peers::default(),
            undecided: BTreeMap::new(),
            tickets: HashMap::new(),
            parked: BTreeMap::new(),
            views: ById::default(),
            command_lists: CommandLists::default(),
            prompts: 0,
        }
    }

    /// Calls the core, and carries out all that it wants done.
    pub(super) fn core<T>(&mut self, call: impl FnOnce(&mut Router) -> T) -> T {
        let returned = call(&mut self.router);
        for output in self.router.take_outputs() {
            self.carry_out(output);
        }
        returned
    }

    /// The core, to look at.
    pub(super) fn router(&self) -> &Router {
        &self.router
    }

    pub(super) fn view(&mut self, session: &SessionId) -> &mut View {
        self.views.entry(session.clone()).or_default()
    }

    pub(super) fn next_prompt_id(&mut self) -> PromptId {
        self.prompts += 1;
        PromptId(self.prompts)
    }

    pub(super) fn decide(&mut self, request: Request, reply: Reply) {
        let ticket = Ticket(self.peers.next_serial());
        if let Reply::Frame(id, _) = &reply {
            self.tickets.insert(id.clone(), ticket);
        }
        let undecided = Undecided {
            reply,
            asked_as: None,
            editor_error: None,
        };
        self.undecided.insert(ticket, undecided);
        self.core(|core| core.on_request(ticket, request));
    }

    pub(super) fn ticket_of(&self, id: &Id) -> Option<Ticket> {
        self.tickets.get(id).copied()
    }

    fn take_undecided(&mut self, ticket: Ticket) -> Option<Undecided> {
        let undecided = self.undecided.remove(&ticket)?;
        if let Reply::Frame(id, _) = &undecided.reply {
            self.tickets.remove(id);
        }
        Some(undecided)
    }

    /// The session in which the prompt `id` is parked.
    pub(super) fn parked_in(&self, id: &Id) -> Option<SessionId> {
        self.parked
            .values()
            .find(|prompt| prompt.id == *id)
            .map(|prompt| prompt.session.clone())
    }

    pub(super) fn send_prompt(
        &mut self,
        EditorsPrompt {
            id,
            session,
            kind,
            frame,
        }: EditorsPrompt<'_>,
    ) {
        let purpose = match kind {
            PromptKind::Turn => Purpose::Turn(session),
            PromptKind::Interjection => Purpose::Interjection(session),
        };
        self.peers.pass_request(Side::Agent, &id, frame, purpose);
    }

    /// Takes the agent's list of options in `holder`, and puts the editor's in its place. Returns
    /// whether the session is known.
    pub(super) fn exchange_options(&mut self, session: &SessionId, holder: &mut Value) -> bool {
        let Some(view) = self.views.get_mut(session) else {
            return false;
        };
        let modes = view.options.replace(holder, &self.flavor.manifest);
        self.core(|core| core.on_dials_listed(session, &modes.dials));
        let Ok(picker) = self.router.picker(session) else {
            return false;
        };
        self.view(session).options.list_in(holder, &picker);
        true
    }

    fn carry_out(&mut self, output: Output) {
        let editor = self.editor.name;
        match output {
            Output::Allow(ticket, yes) => self.answer(ticket, Answer::Yes(yes)),
            Output::Refuse(ticket, no) => self.answer(ticket, Answer::No(no)),
            Output::PassEditorError(ticket) => {
                if let Some(Undecided {
                    reply: Reply::Frame(id, _),
                    editor_error: Some(error),
                    ..
                }) = self.take_undecided(ticket)
                {
                    self.peers.send(Side::Agent, Frame::renamed(&error, &id));
                }
            }
            Output::Abandon(ticket) => _ = self.take_undecided(ticket),
            Output::CancelTurn(session) => self
                .peers
                .send(Side::Agent, acp::control::cancel_turn(&session)),
            Output::Steer(session, step) => self.steer(session, step),
            Output::Release(prompt, released) => self.release(prompt, released),

            Output::Ask(ticket, question) => self.ask(ticket, question),
            Output::Unask(ticket) => self.unask(ticket),
            Output::Card(card, change) => {
                let frames = self.view(&card.session).cards.change(&card, change, editor);
                self.peers.show(frames);
            }
            Output::Say(session, notice) => {
                self.peers.show([acp::update::notice(&session, &notice)])
            }
            Output::ShowPicker(session, picker) => {
                let frames = self.view(&session).options.updates(&session, &picker);
                self.peers.show(frames);
            }
            Output::TurnEnded(session) => {
                let frames = self.view(&session).cards.complete_orphans();
                self.peers.show(frames);
            }
            Output::Forget(session) => _ = self.views.swap_remove(&session),

            Output::Explain(explanation) => self.effect(Effect::Explain(explanation)),
            Output::Confine(confinement) => self.effect(Effect::Confine(confinement)),
            Output::Sandbox(errand) => self.effect(Effect::Sandbox(errand)),
            Output::Check(ticket, evidence) => self.effect(Effect::Check(ticket, evidence)),
            Output::DropCheck(ticket) => self.effect(Effect::DropCheck(ticket)),
            Output::AwaitDetails(ticket, wait) => {
                self.effect(Effect::Wake(Timer::Details(ticket), wait))
            }
            Output::AwaitDeadline(ticket, wait) => {
                self.effect(Effect::Wake(Timer::Deadline(ticket), wait))
            }
            Output::Decided(decision) => self.effect(Effect::Decided(decision)),
        }
    }

    pub(super) fn effect(&mut self, effect: Effect) {
        self.peers.effects.push(effect);
    }

    fn answer(&mut self, ticket: Ticket, answer: Answer) {
        match self.take_undecided(ticket).map(|it| it.reply) {
            Some(Reply::Frame(id, answerer)) => self.answer_frame(&id, answerer, answer),
            Some(Reply::Hook(id)) => self.answer_hook(id, answer.refusal()),
            None => {}
        }
    }

    /// With no words of `refusal`, the call goes on.
    pub(super) fn answer_hook(&mut self, id: HookId, refusal: Option<&str>) {
        if let Some(hook) = &self.flavor.manifest.hook {
            self.effect(Effect::AnswerHook(id, hook.answer(refusal)));
        }
    }

    fn answer_frame(&mut self, id: &Id, answerer: Answerer, answer: Answer) {
        let peers = &mut self.peers;
        match (answerer, answer) {
            (Answerer::Permission(terms), answer) => {
                peers.send(
                    Side::Agent,
                    terms.answer(id, &answer, &self.flavor.manifest),
                );
            }
            (Answerer::Extension(extension, channel, questions), answer) => {
                peers.reply(
                    Side::Agent,
                    id,
                    &extension.result(channel, &questions, &answer),
                );
            }
            (Answerer::EditorCall(frame, purpose), Answer::Yes(_)) => {
                peers.pass_request(Side::Editor, id, frame.into(), *purpose);
            }
            (Answerer::EditorCall(..), Answer::No(No::Withdrawn { words })) => {
                peers.fail(Side::Agent, id, Fault::Cancelled, &words);
            }
            (
                Answerer::EditorCall(..),
                Answer::No(No::Rejected { words, .. } | No::Denied { words }),
            ) => {
                peers.fail(Side::Agent, id, Fault::Refused, &words);
            }
        }
    }

    fn ask(&mut self, ticket: Ticket, question: Rc<Question>) {
        let editor = self.editor.name;
        self.peers.show(acp::question::preface(&question, editor));
        let announcement = self.view(&question.card.session).cards.ask(&question);
        self.peers.show(announcement);

        let Some(undecided) = self.undecided.get_mut(&ticket) else {
            return;
        };
        let terms = match &undecided.reply {
            Reply::Frame(_, Answerer::Permission(terms)) => Some(terms),
            _ => None,
        };
        let request = acp::question::request(&question, terms, editor);
        let awaited = Awaited {
            origin: None,
            purpose: Purpose::Ask(ticket, question),
        };
        undecided.asked_as = Some(Id::own(self.peers.request(Side::Editor, &request, awaited)));
    }

    fn unask(&mut self, ticket: Ticket) {
        if let Some(Undecided {
            asked_as: Some(id), ..
        }) = self.undecided.get(&ticket)
            && self.peers.close(Side::Editor, id).is_some()
        {
            self.peers.show([acp::control::cancel_request(id)]);
        }
    }

    fn steer(&mut self, session: SessionId, step: Step) {
        let span = tracing::debug_span!("steering", %session, ?step);
        span.in_scope(|| tracing::debug!("sent"));
        let view = self.view(&session);
        let request = match &step {
            Step::Dial { dial, value, .. } => view.options.turn(&session, dial, value),
            Step::Classifier(Order::Reopen { flag }) => {
                acp::opening::reopen(&session, &view.opened_with, flag)
            }
            Step::Classifier(Order::Notify { method, params }) => {
                return self
                    .peers
                    .send(Side::Agent, wire::notification(method, params));
            }
        };
        let awaited = Awaited {
            origin: None,
            purpose: Purpose::Steer {
                session,
                step,
                span,
            },
        };
        let serial = self.peers.request(Side::Agent, &request, awaited);
        self.effect(Effect::Wake(Timer::Steering(serial), STEERING_PATIENCE));
    }

    fn release(&mut self, id: PromptId, released: Result<(), Unsent>) {
        let Some(prompt) = self.parked.remove(&id) else {
            return;
        };
        let (fault, why) = match released {
            Ok(()) => return self.send_prompt(prompt),
            Err(Unsent::Cancelled(_)) if prompt.kind == PromptKind::Turn => {
                return self
                    .peers
                    .reply(Side::Editor, &prompt.id, &acp::prompt::cancelled());
            }
            Err(Unsent::Cancelled(why)) => (Fault::Cancelled, why.to_string()),
            Err(Unsent::Refused(why)) => (Fault::Broken, why.to_string()),
            Err(Unsent::AgentGone) => (
                Fault::Broken,
                self.peers
                    .gone
                    .clone()
                    .map(|(_, cause)| cause)
                    .unwrap_or_default(),
            ),
        };
        self.peers.fail(Side::Editor, &prompt.id, fault, &why);
    }
}
