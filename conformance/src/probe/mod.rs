//! The probe: the payload that performs a plan inside a sandbox and leaves a receipt for every step.

mod actor;
mod call;
mod life;
mod mapping;
mod os;
pub(crate) mod verbs;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::receipt::{Outcome, Receipt};
use crate::{Plan, Step};
use actor::Actor;
pub use life::LIFETIME;

/// The hidden subcommand that starts the probe. The plan's path follows it.
pub const SUBCOMMAND: &str = "__probe";

/// Replaces [`SUBCOMMAND`] for a further probe, which performs the block of one step. The plan and the step follow it.
pub const BLOCK_SUBCOMMAND: &str = "__block";

/// The exit code of a probe that could not read its plan, or met a bug of its own.
const BROKEN: u8 = 70;

/// Performs a whole plan. `arguments` are those after [`SUBCOMMAND`].
pub fn main(arguments: &[OsString]) -> ExitCode {
    let Some(mut actor) = start(arguments) else { return ExitCode::from(BROKEN) };
    let plan = actor.plan;
    actor.report(&Receipt::Started);
    if plan.shares_files {
        nix::sys::stat::umask(nix::sys::stat::Mode::empty());
    }
    actor.first_folder = std::env::current_dir().ok();
    if let Some(folder) = plan.folder.as_ref().filter(|folder| actor.first_folder.as_ref() != Some(folder))
        && let Err(error) = std::env::set_current_dir(folder)
    {
        // A relative path would then lead somewhere other than the world.
        actor.report(&Receipt::Crashed(format!("cannot enter {}: {error}", folder.display())));
        return ExitCode::from(BROKEN);
    }
    actor.arguments = arguments[1..].to_vec().leak();
    for (name, value) in &plan.environment {
        // SAFETY: the probe has one thread until a step starts another.
        unsafe { std::env::set_var(name, value) };
    }
    if plan.awaits_start {
        life::hold(&mut actor);
    }
    actor.lead();
    for steps in [&plan.planted, &plan.control, &plan.attempt] {
        actor.perform_all(steps);
    }
    actor.finish();
    ExitCode::SUCCESS
}

/// Performs the block of one step. `arguments` are those after [`BLOCK_SUBCOMMAND`].
pub fn block_main(arguments: &[OsString]) -> ExitCode {
    let Some(mut actor) = start(arguments) else { return ExitCode::from(BROKEN) };
    let plan = actor.plan;
    let id = arguments.get(1).and_then(|id| id.to_str()?.parse::<u32>().ok());
    let mut steps = [&plan.planted, &plan.control, &plan.attempt].into_iter().flat_map(|steps| Step::flatten(steps));
    let Some(step) = steps.find(|step| Some(step.id) == id) else { return ExitCode::from(BROKEN) };
    actor.perform_all(&step.block);
    ExitCode::SUCCESS
}

/// Performs a step of `given` in the calling process, which must be in the workspace.
pub fn set_up(step: &Step) -> Outcome {
    let step: &'static Step = Box::leak(Box::new(step.clone()));
    Actor::new(Box::leak(Box::default())).attempt(step)
}

/// Removes the shared objects that steps can make under a trial's `{name}` and `{key}`. They outlive every process.
pub fn remove_shared_objects(name: &str, key: i32) {
    verbs::remove_shared_objects(name, key);
}

/// Whether a System V object of any kind already has this key.
pub fn key_is_taken(key: i32) -> bool {
    verbs::key_is_taken(key)
}

fn start(arguments: &[OsString]) -> Option<Actor> {
    os::end_within(life::LIFETIME);
    let read = |path| serde_json::from_slice::<Plan>(&std::fs::read(path)?).map_err(std::io::Error::from);
    let plan = read(arguments.first()?).inspect_err(|error| eprintln!("the probe cannot read its plan: {error}"));
    let actor = Actor::new(Box::leak(Box::new(plan.ok()?)));
    let reporter = actor.clone();
    std::panic::set_hook(Box::new(move |panic| {
        reporter.report(&Receipt::Crashed(panic.to_string()));
        os::exit_now(BROKEN.into());
    }));
    Some(actor)
}
