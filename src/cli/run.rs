//! `run`: a task file, through the same gate, with the SDK in the editor's place.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{SessionId, StopReason};
use serde::Serialize;
use serde_json::{Value, json};

use super::live;
use super::live::Live;
use super::out::{self, DIM};
use super::outcome::{DONE, Error, FAILED, NEEDS_PERSON, Outcome, block_on, current_folder};
use super::person::Terminal;
use crate::acp::models::ModelPicker;
use crate::acp::question::About;
use crate::bridge::{Chatter, Ending};
use crate::client::{self, Ask, Client, Inbox, Incoming};
use crate::config::{Config, Task, Use};
use crate::core::Decision;
use crate::flavor::Denial;
use crate::message::Status;
use crate::platform;
use crate::policy::{Mode, Verdict};
use crate::shell::Word;
use crate::text;

/// What an agent that a refusal has stopped is told, and how often at most.
const FOLLOW_UP: &str = "Go on with the task.";
const MAX_FOLLOW_UPS: usize = 5;

#[derive(clap::Args)]
pub(super) struct RunArgs {
    /// A Markdown file that says what to do; `-` is standard input
    #[arg(required_unless_present = "prompt")]
    task: Option<PathBuf>,

    /// What to do, in place of a file
    #[arg(
        short,
        long,
        value_name = "TEXT",
        conflicts_with = "task",
        allow_hyphen_values = true
    )]
    prompt: Option<String>,

    /// One of the models that the agent offers, by id or name
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,

    /// Show all that the agent prints, and not just its end after a failure
    #[arg(short, long)]
    verbose: bool,

    /// What to do with a request that needs a person [default: ask on a terminal, else stop]
    #[arg(long, value_name = "WHAT")]
    on_ask: Option<OnAsk>,

    /// Cancel the task after this long, as in 600 or 10m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    live: Live,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum OnAsk {
    /// Reject it and end with status 3
    Stop,
    /// Reject it, tell the model why, and go on
    Deny,
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.map_or_else(
        || humantime::parse_duration(text).map_err(|error| error.to_string()),
        Ok,
    )
}

#[derive(Serialize)]
struct NeededPerson {
    action: String,
    reason: String,
    /// The narrowest flags that would have let it pass.
    remedy: Option<String>,
}

#[derive(Clone)]
struct Printer {
    as_json: bool,
    is_mid_line: Rc<Cell<bool>>,
}

impl Printer {
    /// `record` is what `--json` prints in place of `line`.
    fn line(&self, kind: &str, record: Value, line: &str) {
        let mut tagged = json!({"type": kind});
        for (tagged, record) in tagged.as_object_mut().zip(record.as_object()).into_iter() {
            tagged.extend(record.clone());
        }
        let start = if self.is_mid_line.take() { "\n" } else { "" };
        out::line(if self.as_json {
            tagged.to_string()
        } else {
            format!("{start}{line}")
        });
    }

    fn text(&self, words: &str, is_notice: bool) {
        match (is_notice, self.as_json) {
            (true, _) => {
                let notice = words.trim().replace("**", "");
                self.line(
                    "notice",
                    json!({"text": notice}),
                    &out::styled(DIM, text::printable(&notice)),
                );
            }
            (false, true) => self.line("text", json!({"text": words}), ""),
            (false, false) => {
                self.is_mid_line.set(!words.ends_with('\n'));
                out::print(text::printable(words));
            }
        }
    }
}

struct Runner<'a> {
    args: &'a RunArgs,
    printer: Printer,
    terminal: Option<Terminal>,
    refusals: Vec<NeededPerson>,
    denials: Rc<RefCell<Denials>>,
}

/// What was not allowed, whoever decided so.
#[derive(Default)]
struct Denials {
    count: usize,
    actions: HashSet<String>,
}

/// How the agent's work ended.
enum End {
    Turn(StopReason),
    /// It ended its turn as usual, but over a refusal.
    Refusal,
}

pub(super) fn run(args: &RunArgs) -> Outcome {
    let task = match &args.task {
        Some(file) => Task::load(file)?,
        None => Task::typed(args.prompt.as_deref().unwrap_or_default())?,
    };
    let mut config = Config::resolve(&args.live.options, &args.live.command_line, Use::Run)?;
    let terminal = args.on_ask.is_none().then(Terminal::open).flatten();
    config.settings.has_terminal = terminal.is_some();
    config.check()?;
    let ceiling = config
        .sources
        .survey(Some(&current_folder()?))?
        .project
        .ceiling;
    let mode = config
        .settings
        .admission
        .lower(config.settings.start_mode, ceiling.as_ref());
    let printer = Printer {
        as_json: args.json,
        is_mid_line: Rc::default(),
    };
    if let Some(warning) = &task.warning {
        out::warn(warning);
    }
    let line = introduction(
        task.declared,
        mode,
        config.settings.admission.reviewer.enforces(),
    );
    printer.line(
        "start",
        json!({"mode": mode, "approval": task.declared, "text": line}),
        &line,
    );

    let chatter = Chatter::new(args.verbose);
    let outcome = block_on(async {
        let leave = platform::signals().map_err(Error::failed)?;
        let denials = Rc::<RefCell<Denials>>::default();
        let observe = {
            let (printer, denials) = (printer.clone(), denials.clone());
            move |decision: &Decision| {
                printer.line("decision", json!(decision), &out::decision(decision));
                denials.borrow_mut().note(decision);
            }
        };
        let started = live::start(
            &config,
            args.live.record.as_deref(),
            chatter.clone(),
            observe,
        )?;
        let (client, mut inbox, link) = Client::through(started).await.map_err(Error::failed)?;
        let mut runner = Runner {
            args,
            printer,
            terminal,
            refusals: Vec::new(),
            denials,
        };
        let denial = config.agent.flavor.manifest.request.denial;
        let time_limit = tokio::time::sleep(args.timeout.unwrap_or(Duration::MAX));
        let ended = tokio::select! {
            ended = runner.work(&client, &mut inbox, &task.prompt, denial) => ended,
            () = leave => Err(Error::failed("the task was interrupted")),
            () = time_limit => Err(Error::failed("the task ran out of time")),
        };
        // Leaving makes the gate cancel the turn.
        let ending = link.close().await;
        match ending {
            Some(Ending::Refused(why)) => Err(why.into()),
            _ => runner.conclude(ended),
        }
    });
    // Bad usage is no fault of the agent's, and what it prints as it is ended would mislead.
    if matches!(outcome, Ok(FAILED) | Err(Error { status: FAILED, .. })) {
        live::show_withheld(&chatter, outcome.as_ref().err());
    }
    outcome
}

async fn open_session(client: &Client, args: &RunArgs) -> Result<SessionId, Error> {
    let opening = async {
        client.initialize().await?;
        client.new_session(&current_folder()?).await
    };
    // `--timeout` can give an agent the time to download itself.
    let opened = match args.timeout {
        Some(_) => opening.await,
        None => client::in_time(opening).await,
    };
    let opened = opened.map_err(Error::failed)?;
    if let Some(wanted) = &args.model {
        let picker = ModelPicker::of(&opened).ok_or(
            "this agent offers no choice of model; leave `--model` out, and set it in the agent"
                .to_owned(),
        )?;
        let model = picker.find(wanted)?;
        client
            .set_option(&opened.session_id, &picker.id, model)
            .await
            .map_err(|why| Error::failed(format!("the agent refused the model: {why}")))?;
    }
    Ok(opened.session_id)
}

/// The one line that says "declares", for scripts to look for.
fn introduction(declared: Option<Mode>, mode: Mode, has_checker: bool) -> String {
    let Some(declared) = declared else {
        return format!("The task runs in {mode}.");
    };
    let checker = if declared == Mode::Auto && !has_checker {
        " and a `--checker`"
    } else {
        ""
    };
    match declared.cmp(&mode) {
        Ordering::Greater => format!(
            "The task declares {declared}, which grants nothing: it runs in {mode}. To grant it, \
             pass `--permission-mode {declared}`{checker}."
        ),
        Ordering::Equal => format!(
            "The task declares {declared}, and runs in {mode}: the launcher granted it, as \
             `--permission-mode {mode}` does."
        ),
        Ordering::Less => format!(
            "The task declares {declared}, but it runs in {mode}, which is higher. To hold it to \
             that, pass `--permission-mode {declared}`."
        ),
    }
}

impl Denials {
    fn note(&mut self, decision: &Decision) {
        if decision.verdict == Verdict::Deny {
            self.count += 1;
            self.actions.insert(decision.action.clone());
        }
    }

    /// How many there were, and of how many different actions.
    fn tally(&self) -> (usize, usize) {
        (self.count, self.actions.len())
    }
}

impl Runner<'_> {
    async fn work(
        &mut self,
        client: &Client,
        inbox: &mut Inbox,
        task: &str,
        denial: Denial,
    ) -> Result<End, Error> {
        let session = open_session(client, self.args).await?;
        let prompts = [task].into_iter().chain([FOLLOW_UP; MAX_FOLLOW_UPS]);
        for prompt in prompts {
            let (count, kinds) = self.denials.borrow().tally();
            // Nothing has come of the agent since a call failed or was asked about.
            let mut is_silent = false;
            let mut was_persons_answer = false;
            let handle = async |incoming| match incoming {
                Incoming::Update(update) => {
                    if let Some((words, is_notice)) = update.text() {
                        self.printer.text(words, is_notice);
                        is_silent &= is_notice || words.trim().is_empty();
                    } else if let Some(status) = update.call().and_then(|call| call.status) {
                        is_silent = status == Status::Failed;
                    }
                    was_persons_answer &= is_silent;
                }
                Incoming::Ask(ask) => {
                    was_persons_answer = self.on_ask(*ask, client, &session).await;
                    is_silent = true;
                }
            };
            let stop = client
                .turn(&session, prompt, inbox, handle)
                .await
                .map_err(Error::failed)?;

            let (count_now, kinds_now) = self.denials.borrow().tally();
            let is_cut_short = is_silent && count_now > count;
            // Such a model learns only with the next prompt that it was no person who refused.
            let is_untold =
                denial == Denial::Prompt && kinds_now > kinds && self.terminal.is_none();
            if stop != StopReason::EndTurn || !(is_cut_short || is_untold) {
                return Ok(End::Turn(stop));
            }
            if was_persons_answer || self.needs_person() {
                break;
            }
        }
        Ok(End::Refusal)
    }

    fn needs_person(&self) -> bool {
        !self.refusals.is_empty() && self.args.on_ask != Some(OnAsk::Deny)
    }

    /// Returns whether it was a person who answered.
    async fn on_ask(&mut self, ask: Ask, client: &Client, session: &SessionId) -> bool {
        if let Some(terminal) = &mut self.terminal {
            match terminal.ask(&ask).await {
                Some(option) => ask.choose(option),
                None => ask.reject(None),
            }
            return true;
        }
        let Some(refusal) = ask.about().map(NeededPerson::of) else {
            ask.reject(None);
            return false;
        };
        ask.reject(Some(&refusal.for_model()));
        if !self
            .refusals
            .iter()
            .any(|earlier| earlier.action == refusal.action)
        {
            self.refusals.push(refusal);
        }
        if self.args.on_ask != Some(OnAsk::Deny) {
            client.cancel(session);
        }
        false
    }

    fn conclude(&self, ended: Result<End, Error>) -> Outcome {
        let status = match &ended {
            _ if self.needs_person() => NEEDS_PERSON,
            Ok(End::Turn(StopReason::EndTurn)) => DONE,
            Ok(_) => FAILED,
            Err(error) => error.status,
        };
        let mut lines = vec![match (&ended, status) {
            (_, NEEDS_PERSON) => "Stopped: a request needed a person.".to_owned(),
            (_, DONE) => "Done.".to_owned(),
            (Ok(End::Refusal), _) => "Not finished: the agent stopped at a refusal.".to_owned(),
            (Ok(End::Turn(stop)), _) => {
                format!("Not finished: the turn ended with {}.", json!(stop))
            }
            (Err(_), _) => "Not finished.".to_owned(),
        }];
        for NeededPerson {
            action,
            reason,
            remedy,
        } in &self.refusals
        {
            let remedy = remedy
                .as_ref()
                .map_or("Only a person can answer it.".into(), |flags| {
                    format!("To let it pass: {flags}")
                });
            lines.push(format!(
                "Refused {}: {}. {}",
                text::code(action),
                text::one_line(reason),
                text::one_line(&remedy)
            ));
        }
        let record = json!({
            "status": status,
            "stop_reason": ended.as_ref().ok().map(|end| match end {
                End::Turn(stop) => *stop,
                End::Refusal => StopReason::EndTurn,
            }),
            "error": ended.as_ref().err().map(|error| &error.message),
            "refusals": self.refusals,
        });
        self.printer.line("end", record, &lines.join("\n"));
        ended
            .map(|_| status)
            .map_err(|error| Error { status, ..error })
    }
}

impl NeededPerson {
    fn of(
        About {
            action,
            reason,
            rules,
            mode,
            ..
        }: About,
    ) -> Self {
        let flag = |rule: &String| format!("--allow {}", Word::literal(rule).spelling());
        let by_rule = rules.map(|rules| rules.iter().map(flag).collect::<Vec<_>>().join(" "));
        let by_mode = mode
            .filter(|mode| *mode < Mode::Yolo)
            .map(|mode| format!("--permission-mode {mode}"));
        Self {
            action,
            reason,
            remedy: by_rule.or(by_mode),
        }
    }

    fn for_model(&self) -> String {
        format!(
            "{} was refused: {}, and no person is here to approve it. Do not try it another way; \
             go on with what can be done without it.",
            text::code(&self.action),
            self.reason
        )
    }
}
