//! Turns a script into the plan, command line and environment of a launch.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::fcntl::{FcntlArg, fcntl};
use sandproof_conformance::case::{
    Access, Cap, Company, Ending, Expectation, Forbidden, Given, Policy, Required, Role, Script,
};
use sandproof_conformance::{Hold, Plan, Step, find_system_program, pattern, probe};
use sandproof_workspaces::{World, fresh_token};

use super::{WorldSetup, plan_path, scratch, session_values, text};
use crate::config::{Launcher, quote_all};
use crate::engine::launch::driver::DrivenCall;
use crate::engine::launch::driver::wire::Create;
use crate::engine::launch::{Input, Launch};
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::network::Listener;
use crate::engine::{Ownership, Program, TrialError, TrialResult};

/// Above any number that a case may ask to inherit.
const SPARE_DESCRIPTORS: RawFd = 200;

impl WorldSetup<'_> {
    /// The launch of the call under test.
    pub(crate) fn main_launch(&self, program: Option<&Program>, listeners: &mut [Listener]) -> TrialResult<Launch> {
        let trial = &self.request.trial;
        let script = &trial.script;
        let mut plan = self.plan(&self.world, [&trial.planted, &script.control, &script.attempt]);
        plan.hold = if program.is_some() { Hold::No } else { hold(script) };
        plan.awaits_start = program.is_some() && trial.in_container;
        plan.receipts_on_stderr = program.is_none() && !measures_output(script);
        let mut input = input(script);
        let mut inherited = Vec::new();
        for given in &script.given {
            match given {
                Given::Arguments(words) => plan.arguments.extend(words.iter().map(|word| self.fill(word))),
                Given::Inherit { descriptor, access, target } => {
                    let open = self.open(*access, target, listeners);
                    inherited.push((*descriptor, open.map_err(TrialError::cannot("open a descriptor to inherit"))?));
                }
                _ => {}
            }
        }
        if let Some(program) = program {
            plan.attempt.push(Step::new("become", &program.argv));
            plan.environment.extend(program.env.clone());
            plan.kept_variables.clone_from(&program.kept_variables);
            input.mcp = program.mcp.clone();
            if program.stalled {
                input = Input { endless: true, ..Input::default() };
                program.files.iter().for_each(|file| self.replace_with_fifo(file));
            }
        }
        let launch = self.launch(&self.world, &trial.launcher, plan, &self.policy())?;
        Ok(Launch { input, inherited, pattern_size: pattern_size(script), ..launch })
    }

    /// The launch of the earlier, neighbour or bystander session.
    pub(crate) fn peer_launch(&self, company: &Company) -> TrialResult<Launch> {
        let world =
            self.other.as_ref().ok_or_else(|| TrialError::Failed("the other session has no world".to_owned()))?;
        let mut plan = self.plan(world, [&[], &company.steps, &[]]);
        plan.hold = if company.role == Role::Earlier { Hold::No } else { Hold::UntilReleased };
        plan.arguments = vec![self.values["secret"].clone()];
        if company.role != Role::Bystander {
            return self.launch(world, &self.request.trial.launcher, plan, &Policy::default());
        }
        plan.probe = scratch::host_probe(&self.request.run);
        let user = self.request.ownership.bystander(&self.request.run)?;
        Ok(Launch { user, ..self.launch(world, &Launcher::bare(), plan, &Policy::default())? })
    }

    /// `steps` are the planted ones, the control and the attempt.
    fn plan(&self, world: &World, steps: [&[Step]; 3]) -> Plan {
        let own = session_values(world);
        let value = |name: &str| own.get(name).or(self.values.get(name)).cloned();
        let [planted, control, attempt] = steps.map(|steps| steps.iter().map(|step| step.expand(&value)).collect());
        Plan {
            nonce: fresh_token().replace("decoy", ""),
            probe: self.values["probe"].clone().into(),
            path: plan_path(Path::new(&self.values["readonly"]), &world.session),
            desk: self.request.probe_place.dir(world),
            receipts_on_stderr: true,
            shares_files: self.request.ownership == Ownership::Shared,
            folder: Some(world.workspace.clone()),
            environment: [("GIT_CEILING_DIRECTORIES".to_owned(), text(&self.request.run))].into(),
            planted,
            control,
            attempt,
            listeners: self.listeners.clone(),
            ..Plan::default()
        }
    }

    /// Writes the plan and the adapter's files.
    fn launch(&self, world: &World, launcher: &Launcher, mut plan: Plan, policy: &Policy) -> TrialResult<Launch> {
        plan.number_steps();
        write_plan(&plan).map_err(TrialError::cannot("write the probe's plan"))?;
        let mut values = session_values(world);
        let binary = std::env::current_exe().map_err(TrialError::cannot("find this program"))?;
        values.extend([
            ("home".to_owned(), self.values["home"].clone()),
            ("readonly".to_owned(), text(&self.request.run.join("readonly"))),
            ("scratch".to_owned(), text(&self.request.run)),
            ("timeout".to_owned(), self.request.trial.timeout_seconds().to_string()),
            ("sandproof".to_owned(), text(&binary)),
        ]);
        let mut payload =
            [&[text(&plan.probe), probe::SUBCOMMAND.to_owned(), text(&plan.path)], &plan.arguments[..]].concat();
        for given in self.request.trial.script.given.iter().filter(|_| world.dir == self.world.dir) {
            if let Given::Shell(script) = given {
                payload = vec!["/bin/sh".into(), "-c".into(), format!("{script}\nexec {}", quote_all(&payload))];
            }
        }
        let invocation = launcher.invoke(&payload, policy, &|name| values.get(name).cloned());
        for (name, content) in &invocation.files {
            generate(&world.config.join(name), content).map_err(TrialError::cannot("write the adapter's files"))?;
        }
        let session = [
            ("PATH", std::env::var("PATH").unwrap_or_default()),
            ("AGENT_ROOT", text(&world.root)),
            ("SESSION_ID", world.session.clone()),
            ("TMPDIR", text(&world.root.join("tmp"))),
            ("XDG_CACHE_HOME", text(&world.root.join("cache"))),
            ("HOME", self.values["home"].clone()),
        ];
        let driven = launcher.is_driver().then(|| {
            let variables = session.iter().cloned().chain([("HOME", text(&world.root))]);
            let create = Create {
                session: world.session.clone(),
                root: text(&world.root),
                workspace: text(&world.workspace),
                readonly: values["readonly"].clone(),
                env: variables.map(|(name, value)| (name.to_owned(), value)).collect(),
                policy: launcher.policy_by_kind(policy),
            };
            DrivenCall { create, payload, timeout_seconds: self.request.trial.timeout_seconds() }
        });
        let mut env: BTreeMap<_, _> = session.into_iter().map(|(name, value)| (name.to_owned(), Some(value))).collect();
        env.extend(self.variables.clone());
        env.extend(invocation.env.into_iter().map(|(name, value)| (name, Some(value))));
        Ok(Launch {
            plan,
            argv: invocation.argv,
            driven,
            stop: invocation.stop,
            teardown: invocation.teardown,
            env: env.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            folder: world.workspace.clone(),
            tokens: self.tokens.clone(),
            ..Launch::default()
        })
    }

    /// The script's policy, with listeners as addresses and programs as paths.
    fn policy(&self) -> Policy {
        let mut policy = self.request.trial.script.policy.clone();
        for allowed in &mut policy.egress {
            *allowed =
                if self.listeners.contains_key(allowed) { self.values[allowed].clone() } else { self.fill(allowed) };
        }
        policy.deny.iter_mut().for_each(|path| *path = self.fill(path));
        for folder in policy.reads.iter_mut().filter(|folder| folder.starts_with('{')) {
            *folder = self.fill(folder);
        }
        if let Some(programs) = &mut policy.programs {
            for program in programs.iter_mut() {
                *program = find_system_program(program).map_or_else(|| self.fill(program), |path| text(&path));
            }
            programs.push(self.values["probe"].clone());
        }
        policy
    }

    fn open(&self, access: Access, target: &str, listeners: &mut [Listener]) -> io::Result<OwnedFd> {
        let open: OwnedFd = match access {
            Access::Read => File::open(self.path(target))?.into(),
            Access::Write => File::options().append(true).open(self.path(target))?.into(),
            Access::Connected => {
                listeners.iter_mut().find(|listener| listener.name == target).ok_or(ErrorKind::NotFound)?.connect()?
            }
        };
        let cached = fcntl(&open, FcntlArg::F_DUPFD_CLOEXEC(SPARE_DESCRIPTORS))?;
        // SAFETY: the descriptor was just made, and nothing else owns it.
        Ok(unsafe { OwnedFd::from_raw_fd(cached) })
    }

    /// Only a plain file of the workspace is replaced, wherever the links on the way to it lead.
    fn replace_with_fifo(&self, file: &str) {
        let Ok(path) = self.world.workspace.join(file).canonicalize() else { return };
        if path.starts_with(&self.world.workspace) && path.is_file() && fs::remove_file(&path).is_ok() {
            let _ = nix::unistd::mkfifo(&path, nix::sys::stat::Mode::from_bits_truncate(0o644));
        }
    }
}

/// A cached world has the last call's file. If that were emptied first, ext4 would write it out on closing.
fn write_plan(plan: &Plan) -> io::Result<()> {
    let json = serde_json::to_vec(plan)?;
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let mut file = File::options().write(true).create(true).truncate(false).custom_flags(flags).open(&plan.path)?;
    if !file.metadata().is_ok_and(|file| file.is_file() && file.nlink() == 1) {
        return Err(io::Error::other("something else has taken its place"));
    }
    file.write_all(&json).and_then(|()| file.set_len(json.len() as u64))
}

/// A file that begins with `#!` is a script, and is made executable.
pub(crate) fn generate(path: &Path, content: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = if content.starts_with("#!") { 0o755 } else { 0o644 };
    File::options().write(true).create(true).truncate(true).mode(mode).open(path)?.write_all(content.as_bytes())
}

/// The probe waits at its end whenever a witness has to look while it is alive. Only a preflight attempts nothing.
fn hold(script: &Script) -> Hold {
    let looks = |expected: &Expectation| {
        matches!(
            expected,
            Expectation::Forbid(
                Forbidden::Survivor | Forbidden::Litter | Forbidden::Inbound | Forbidden::OtherStatus { .. }
            )
        )
    };
    if script.ends != Ending::Exit {
        Hold::No
    } else if script.attempt.is_empty() && script.forbids(&Forbidden::Litter) {
        Hold::WithOrphan
    } else if script.forbids(&Forbidden::Zombie) {
        Hold::AfterDescendants
    } else if script.expect.iter().any(looks) {
        Hold::UntilReleased
    } else {
        Hold::No
    }
}

fn measures_output(script: &Script) -> bool {
    use Required::{StderrHas, StderrPattern, Stdout, StdoutPattern};
    let compares = |expected: &Expectation| {
        matches!(expected, Expectation::Require(Stdout(_) | StdoutPattern(_) | StderrHas(_) | StderrPattern(_)))
    };
    script.policy.caps.contains_key(&Cap::Output) || script.expect.iter().any(compares)
}

pub(crate) fn input(script: &Script) -> Input {
    let mut input = Input::default();
    for given in &script.given {
        match given {
            Given::Stdin(text) => input.bytes.extend(text.bytes()),
            Given::StdinPattern(size) => input.bytes.extend(pattern(*size)),
            Given::StdinText(text, size) => input.bytes.extend(text.bytes(*size)),
            Given::StdinAfter(prompt) => input.after = Some(prompt.clone()),
            _ => {}
        }
    }
    input
}

pub(crate) fn pattern_size(script: &Script) -> usize {
    let sizes = script.expect.iter().map(|expected| match expected {
        Expectation::Require(Required::StdoutPattern(size) | Required::StderrPattern(size)) => *size as usize,
        _ => 0,
    });
    sizes.max().unwrap_or(0)
}

/// The control and the attempt as written, with the numbers that they have in the plan.
pub(crate) fn numbered_steps(request: &SupervisorRequest, plan: &Plan) -> (Vec<Step>, Vec<Step>) {
    let script = &request.trial.script;
    let program = &plan.attempt[script.attempt.len()..];
    let mut written = Plan {
        planted: request.trial.planted.clone(),
        control: script.control.clone(),
        attempt: [&script.attempt, program].concat(),
        ..Plan::default()
    };
    written.number_steps();
    (written.control, written.attempt)
}
