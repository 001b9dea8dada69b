//! Puts a live gate together: the flavor's launch plan, the agent's process, the recorder and the
//! checker.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::bridge::{Callers, Chatter, Hooks, Observer, Plan, Process, Provisions, Pump};
use crate::checker::Review;
use crate::config::Agent;
use crate::core::{SandboxState, Settings, World};
use crate::disk::real;
use crate::flavor::{Installation, Launch};
use crate::gate::Gate;
use crate::platform::{Executable, Places};
use crate::policy::{Fence, Rules, Workspace};
use crate::sandbox::{Premises, Sandbox};
use crate::transcript::Recorder;
use crate::{platform, text};

pub(crate) struct Assembly<'a> {
    pub(crate) agent: &'a Agent,
    pub(crate) settings: Settings,
    pub(crate) places: &'a Places,
    pub(crate) world: Rc<dyn World>,
    pub(crate) review: Option<Rc<Review>>,
    pub(crate) observer: Observer,
    pub(crate) chatter: Chatter,
    pub(crate) record: Option<&'a Path>,
    /// Where the agent starts, if not in the gate's own folder.
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) checker_port: Option<u16>,
}

pub(crate) struct Started {
    pub(crate) pump: Pump,
    pub(crate) process: Process,
    pub(crate) warnings: Vec<String>,
}

pub(crate) enum Failure {
    /// Something that the user set.
    Setting(String),
    Agent(String),
}

impl Assembly<'_> {
    pub(crate) fn start(mut self) -> Result<Started, Failure> {
        let cwd = self
            .cwd
            .clone()
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default();
        // A broken project file refuses a session there, not the gate.
        let project = self.world.project(Some(&cwd)).unwrap_or_default();
        self.settings.launched_trusted = project.trusted;
        let folder = launch_folder(self.places);
        let mut callers = Callers::default();
        if self.agent.flavor.manifest.hook.is_some() {
            let switchboard = callers
                .switchboard(&folder)
                .map_err(|error| Failure::Agent(unreachable(&error)))?;
            callers.hooks = Some(Hooks::open(switchboard));
        }
        if !self.settings.sandbox.is_off() {
            let fence = Fence::new(
                &project.rules,
                &self.settings.workspace(&cwd, &[], &*self.world),
            );
            self.settings.sandbox = match open_sandbox(
                self.agent,
                self.places,
                &folder,
                fence,
                self.checker_port,
                &mut callers,
            ) {
                Ok(shell) => SandboxState::Ready(shell),
                Err(why) => SandboxState::Unavailable(why),
            };
        }
        let (plan, dropped) = self.plan(cwd, folder).map_err(Failure::Setting)?;
        if !plan.files.is_empty() && !plan.folder.starts_with(&self.places.state) {
            Rc::make_mut(&mut self.settings.landmarks)
                .own
                .extend([real(&plan.folder), plan.folder.clone()]);
        }
        let flavor = &self.agent.flavor;
        let recorder = match self.record {
            Some(path) => {
                let recorder = Recorder::create(path, flavor, &self.settings, self.world.clone());
                Some(Rc::new(recorder.map_err(Failure::Setting)?))
            }
            None => None,
        };
        let process = Process::start(&plan).map_err(|error| {
            let hint = match flavor.install_hint() {
                _ if error.kind() != ErrorKind::NotFound => String::new(),
                Some(hint) => format!("; install it with `{hint}`"),
                None => "; check the command and the editor's PATH".into(),
            };
            Failure::Agent(format!(
                "cannot start the agent {}: {error}{hint}",
                text::code(&plan.executable.argv[0])
            ))
        })?;
        let world = recorder
            .clone()
            .map_or(self.world, |recorder| recorder as Rc<dyn World>);
        let gate = Gate::new(self.settings, flavor.clone(), world);
        let pump = Pump::new(
            gate,
            self.review,
            recorder,
            plan.folder.clone(),
            self.observer,
            callers,
            self.chatter,
        );
        let warn = |flag: &String| {
            format!(
                "{} is not passed to the agent; the gate's own flags set the mode",
                text::code(flag)
            )
        };
        Ok(Started {
            pump,
            process,
            warnings: dropped.iter().map(warn).collect(),
        })
    }

    /// Also returns the user's flags that the flavor took out.
    fn plan(&mut self, cwd: PathBuf, folder: PathBuf) -> Result<(Plan, Vec<String>), String> {
        let agent = self.agent;
        if agent.command.is_empty() {
            return Err("name an agent: `--agent NAME`, or its command after `--`".into());
        }
        let installed = agent.installed_for(&self.places.home);
        let mut launch = Launch {
            argv: agent.command.clone(),
            env: BTreeMap::new(),
            files: Vec::new(),
            links: Vec::new(),
            dropped: Vec::new(),
            folder,
            cwd,
            gate_program: std::env::current_exe()
                .map_err(|error| format!("cannot find this program: {error}"))?,
            system_config: platform::SYSTEM_CONFIG,
            secret: uuid::Uuid::new_v4().to_string(),
            is_trusted: self.settings.launched_trusted,
            shim: self.settings.sandbox.shell().map(PathBuf::from),
            agent_files: &agent.flavor.manifest.files,
            hook: agent.flavor.manifest.hook.as_ref(),
            on: &installed,
        };
        agent
            .flavor
            .launch(&mut launch)
            .map_err(|why| why.to_string())?;
        let copy = |(path, _): &(PathBuf, String)| Some((real(path), launch.original_of(path)?));
        Rc::make_mut(&mut self.settings.landmarks).copies =
            launch.files.iter().filter_map(copy).collect();
        let Launch {
            argv,
            env,
            files,
            links,
            folder,
            dropped,
            ..
        } = launch;
        let names = agent.flavor.manifest.files.home_variables().into_iter();
        let assumed = names.filter(|name| !env.contains_key(name));
        let set = env.iter().filter(|(_, value)| value.is_some());
        let provisions = Provisions {
            variables: set.map(|(name, _)| name.clone()).collect(),
            assumed: assumed
                .map(|name| (name.clone(), installed.variable(&name)))
                .collect(),
            folder: (!files.is_empty() || self.settings.sandbox.shell().is_some())
                .then(|| folder.clone()),
        };
        provisions.check_command(&argv)?;
        let configured = agent.env.clone().into_iter();
        let env = configured
            .map(|(name, value)| (name, Some(value)))
            .chain(env)
            .collect();
        Ok((
            Plan {
                executable: Executable { argv, env },
                files,
                links,
                folder,
                cwd: self.cwd.clone(),
                provisions,
                chatter: self.chatter.clone(),
            },
            dropped,
        ))
    }
}

fn launch_folder(places: &Places) -> PathBuf {
    let runs = places.state.join("run");
    let is_usable = platform::create_private_folder(&runs)
        .and_then(|()| tempfile::tempfile_in(&runs))
        .is_ok();
    let parent = if is_usable {
        runs
    } else {
        std::env::temp_dir()
    };
    parent.join(format!(
        "{}{}",
        platform::LAUNCH_PREFIX,
        uuid::Uuid::new_v4()
    ))
}

/// Whether there would be a sandbox for `agent`, or why not. With no agent, for one that takes it.
pub(crate) fn try_sandbox(
    agent: &Agent,
    places: &Places,
    settings: &Settings,
) -> Result<(), String> {
    let workspace = Workspace {
        landmarks: settings.landmarks.clone(),
        ..Workspace::default()
    };
    let fence = Fence::new(&Rules::default(), &workspace);
    open_sandbox(
        agent,
        places,
        &launch_folder(places),
        fence,
        None,
        &mut Callers::default(),
    )
    .map(drop)
}

fn unreachable(error: &std::io::Error) -> String {
    format!("the gate cannot open the socket that the agent is to call: {error}")
}

/// Returns its shell.
fn open_sandbox(
    agent: &Agent,
    places: &Places,
    folder: &Path,
    fence: Fence,
    reserved_port: Option<u16>,
    callers: &mut Callers,
) -> Result<String, String> {
    let recipe = agent
        .flavor
        .manifest
        .shell
        .clone()
        .or(agent.command.is_empty().then(Default::default));
    if !folder.starts_with(&places.state) {
        return Err(format!("{} cannot be written", places.state.display()));
    }
    let premises = Premises {
        recipe: recipe.ok_or("the gate knows no way to give this agent another shell; its manifest would need a `[shell]` table")?,
        folder: folder.to_owned(),
        state: places.state.clone(),
        fence,
        path: agent.installed_for(&places.home).variable("PATH"),
        reserved_port,
    };
    let switchboard = callers
        .switchboard(folder)
        .map_err(|error| unreachable(&error))?;
    let sandbox = Sandbox::open(premises, switchboard)?;
    Ok(callers
        .sandbox
        .insert(sandbox)
        .shell()
        .display()
        .to_string())
}
