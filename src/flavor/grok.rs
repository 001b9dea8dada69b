//! Grok's two steps for each call: its hook, and then its classifier.
//!
//! 1. Before every tool Grok calls the gate's hook, and the table decides. A denial ends the call.
//! 2. After `continue`, Grok applies its own level. At `default` it sends a permission request for
//!    the same call, which the decision on the hook settles. At `auto` its classifier reviews the
//!    call, and a request comes only if that held it. The request does not say so; the disposition
//!    hook below does.
//!
//! So in auto, what the table leaves to the checker is let go on at step 1, which is no approval.
//!
//! The hook fails open: on an error, a time-out or an unknown word the tool runs. So Grok's own
//! asking stays on in every mode, and nothing but `continue` or `deny` is ever said to the hook.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::code::{Classifier, Code, Disposition, Extension, Involvement, Order};
use super::launch::{Launch, LaunchError};
use super::reading;
use crate::message::{
    AgentQuestion, Answer, CallId, CallPatch, Channel, Content, Diff, Level, Matter, No, Request,
    SessionId, ToolKind, ToolName, Yes,
};
use crate::policy::Action;
use crate::wire;

const HOOK: &str = "_x.ai/hooks/run";
const EXIT_PLAN: &str = "_x.ai/exit_plan_mode";
const QUESTION: &str = "_x.ai/ask_user_question";

/// Ten seconds short of the hook's time-out in `grok.toml`.
const HOOK_DEADLINE: Duration = Duration::from_secs(590);

pub(super) struct Grok;

impl Code for Grok {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        // A leader process would outlive the gate, and be shared with clients that it does not see.
        let place = |word: &str| launch.argv.iter().position(|given| given == word);
        if let (Some(subcommand), None) = (place("agent"), place("--no-leader")) {
            launch.argv.insert(subcommand + 1, "--no-leader".into());
        }
        Ok(())
    }

    fn extension(&self) -> Option<&dyn Extension> {
        Some(self)
    }

    fn classifier(&self) -> Option<Box<dyn Classifier>> {
        Some(Box::<GrokClassifier>::default())
    }
}

// Step 1: the hook. Grok's two dialogs come the same way.

impl Extension for Grok {
    fn is_request(&self, method: &str) -> bool {
        [HOOK, EXIT_PLAN, QUESTION].contains(&method)
    }

    fn request(&self, method: &str, params: &Value) -> Request {
        let (channel, id_key) = if method == HOOK {
            (Channel::Hook, "toolUseId")
        } else {
            (Channel::Dialog, "toolCallId")
        };
        let request = Request {
            session: SessionId(text(&params["sessionId"]).unwrap_or_default().into()),
            channel,
            call: text(&params[id_key]).map(|id| CallId(id.into())),
            can_allow: true,
            ..Request::default()
        };
        match method {
            HOOK => Request {
                patch: hooked_call(params),
                folder: text(&params["cwd"]),
                asks_again: true,
                deadline: Some(HOOK_DEADLINE),
                level: level(&params["permissionMode"]),
                ..request
            },
            EXIT_PLAN => {
                let plan =
                    text(&params["planContent"]).unwrap_or("The agent wrote no plan.".into());
                let patch = CallPatch {
                    kind: Some(ToolKind::SwitchMode),
                    title: "Leave plan?".into(),
                    content: vec![Content::of(Matter::Block(Some(plan)))],
                    ..CallPatch::default()
                };
                Request {
                    patch,
                    action: Some(Action::LeavePlan),
                    ..request
                }
            }
            _ => request.asking(reading::questions(&params["questions"])),
        }
    }

    fn result(&self, channel: Channel, questions: &[AgentQuestion], answer: &Answer) -> Value {
        let deny = |words: &str| json!({"decision": "deny", "systemMessage": words});
        match (channel, answer) {
            (Channel::Hook, Answer::Yes(_)) => json!({"decision": "continue"}),
            (Channel::Hook, Answer::No(No::Rejected { words, .. } | No::Denied { words })) => {
                deny(words)
            }
            (Channel::Hook, Answer::No(No::Withdrawn { .. })) => deny("The turn was cancelled."),
            (_, Answer::Yes(Yes::Answers(answers))) => {
                let mut by_question = Map::new();
                for (question, answer) in questions.iter().zip(answers) {
                    by_question.insert(question.text.clone(), json!([answer]));
                }
                json!({"outcome": "accepted", "answers": by_question})
            }
            (_, Answer::Yes(_)) => json!({"outcome": "approved"}),
            (_, Answer::No(_)) => json!({"outcome": "cancelled"}),
        }
    }

    fn subagent(&self, method: &str, params: &str) -> Option<(SessionId, SessionId)> {
        const SPAWNED: &str = "subagent_spawned";
        if method != "_x.ai/session_notification" || !params.contains(SPAWNED) {
            return None;
        }
        let update = &wire::read(params).ok()?["update"];
        let parent = SessionId(text(&update["parent_session_id"])?.into());
        let subagent = SessionId(text(&update["child_session_id"])?.into());
        (update["sessionUpdate"] == SPAWNED).then_some((parent, subagent))
    }
}

/// The hook may come before any other word of its call, so this must be fit to show.
fn hooked_call(hook: &Value) -> CallPatch {
    let name = text(&hook["toolName"]);
    let mut patch = CallPatch {
        tool: name.clone().map(|text| ToolName {
            text,
            place: 0,
            is_final: false,
        }),
        name: name.unwrap_or_default(),
        // Above 128 KiB, only the call's update has all of the input.
        is_input_cut: hook["toolInputTruncated"] == true,
        ..CallPatch::default()
    };
    if patch.is_input_cut {
        return patch;
    }
    let input = &hook["toolInput"];
    let new_text = input["content"].as_str().or(input["new_string"].as_str());
    if let (Some(path), Some(new_text)) = (text(&input["file_path"]), new_text) {
        let old_text = input["old_string"].as_str().map(str::to_owned);
        let diff = Diff {
            path,
            old_text,
            new_text: Some(new_text.to_owned()),
            kind: None,
        };
        patch.content.push(Content::of(Matter::Diff(diff)));
    }
    patch.input = input.clone();
    patch
}

fn level(word: &Value) -> Option<Level> {
    match word.as_str()? {
        "default" => Some(Level::Asking),
        "auto" => Some(Level::Classifying),
        "bypassPermissions" => Some(Level::Bypassing),
        _ => None,
    }
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

// Step 2: the classifier. It is turned on for one session by resuming that session. It is turned
// off only for all at once, by a notification that can overtake a resume.

#[derive(Default)]
struct GrokClassifier {
    sessions: HashMap<SessionId, Toggle>,
    /// Grok has shown once that it can turn it on. A setting can keep it from that, in silence.
    has_worked: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Toggle {
    Off,
    TurningOn,
    On,
    /// It may be on or off.
    Unsure,
    Bypassed,
}

impl Classifier for GrokClassifier {
    fn disposition(&self, channel: Channel, level: Level, involvement: Involvement) -> Disposition {
        match channel {
            Channel::Hook if level == Level::Classifying => Disposition::WillReview,
            Channel::Hook => Disposition::Off,
            Channel::Permission if involvement != Involvement::None => Disposition::Held,
            _ => Disposition::Ordinary,
        }
    }

    fn observe(&mut self, session: &SessionId, reported: Option<Level>) -> Level {
        let (Some(switch), Some(reported)) = (self.sessions.get_mut(session), reported) else {
            return Level::Asking;
        };
        self.has_worked |= reported == Level::Classifying;
        match (reported, *switch) {
            (Level::Bypassing, _) => *switch = Toggle::Bypassed,
            (Level::Classifying, Toggle::Off) => *switch = Toggle::Unsure,
            // The report is stale: the gate keeps its answer back until the resume is done.
            (Level::Asking, Toggle::TurningOn | Toggle::Unsure) if self.has_worked => {
                return Level::Classifying;
            }
            _ => {}
        }
        reported
    }

    fn steer(&mut self, session: &SessionId, is_wanted: bool) -> Option<Order> {
        let switch = self.sessions.get_mut(session)?;
        match (*switch, is_wanted) {
            (Toggle::On, true) | (Toggle::Off, false) | (Toggle::TurningOn, _) => None,
            (Toggle::Off | Toggle::Unsure, true) => {
                *switch = Toggle::TurningOn;
                Some(Order::Reopen { flag: "autoMode" })
            }
            (Toggle::On | Toggle::Unsure | Toggle::Bypassed, _) => {
                *switch = Toggle::Off;
                for other in self.sessions.values_mut() {
                    *other = match *other {
                        Toggle::On | Toggle::Bypassed => Toggle::Off,
                        Toggle::TurningOn => Toggle::Unsure,
                        unchanged => unchanged,
                    };
                }
                let params =
                    json!({"yolo_mode": false, "auto_mode": false, "permission_mode": "ask"});
                Some(Order::Notify {
                    method: "_x.ai/yolo_mode_changed",
                    params,
                })
            }
        }
    }

    fn on_reopened(&mut self, session: &SessionId) {
        if let Some(switch @ Toggle::TurningOn) = self.sessions.get_mut(session) {
            *switch = Toggle::On;
        }
    }

    fn on_opened(&mut self, session: &SessionId) {
        // Opening a live session again turns nothing off.
        self.sessions.entry(session.clone()).or_insert(Toggle::Off);
    }

    fn on_closed(&mut self, session: &SessionId) {
        self.sessions.remove(session);
    }
}
