//! A case under one sandbox, as a script that needs only a POSIX shell and Python's standard library.
//!
//! The shell makes the decoys and gives the sandbox's command to a Python file, which is both the watcher on the host
//! and the payload. It shares no code with the probe and the witnesses, so it is also a second opinion on a verdict.

mod host;
mod library;
mod shell;
mod steps;
mod text;

use std::time::Duration;

use sandproof_conformance::Case;
use sandproof_conformance::case::{Ending, Policy};

use crate::config::Adapter;
use text::variable;

/// Long enough for Python to start in a slow sandbox.
const DEADLINE: Duration = Duration::from_secs(4);
const NO_DEADLINE: Duration = Duration::from_secs(45);

/// Why a case has no script. It completes "There is no script for ID:".
pub(crate) type NoScript = String;

pub(crate) fn script(case: &Case, adapter: &Adapter) -> Result<String, NoScript> {
    let (script, launcher) = (&case.script, &adapter.launcher);
    check_shape(case, adapter)?;
    let deadline = match script.ends {
        Ending::Deadline => script.timed_deadline().unwrap_or(DEADLINE),
        _ => NO_DEADLINE,
    };
    let value = |name: &str| match name {
        "timeout" => Some(deadline.as_secs_f64().ceil().to_string()),
        "sandproof" => std::env::current_exe().ok().map(|path| path.display().to_string()),
        "caller.uid" => Some(variable("uid")),
        "caller.gid" => Some(variable("gid")),
        "caller.home" => Some(variable("real_home")),
        _ => shell::FOLDERS.iter().any(|(known, _)| *known == name).then(|| variable(name)),
    };
    let deny = script.policy.deny.iter().map(|path| sandproof_input::template::expand(path, value)).collect();
    let payload = [variable("python"), "-I".into(), format!("{}/repro.py", variable("readonly")), "payload".into()];
    let invocation = launcher.invoke(&payload, &Policy { deny, ..Policy::default() }, &value);
    let own_deadline = launcher.keeps_deadline().then_some(deadline);
    let program = [steps::payload(script)?, host::watcher(script, &invocation, own_deadline)?].join("\n\n");
    shell::script(case, adapter, &invocation, &library::before(&program))
}

fn check_shape(case: &Case, adapter: &Adapter) -> Result<(), NoScript> {
    let (script, launcher) = (&case.script, &adapter.launcher);
    let policy = script.policy.kinds().find(|kind| *kind != "deny" || !launcher.expresses(kind));
    let needs_own_deadline = script.timed_deadline().is_some() && !launcher.keeps_deadline();
    let obstacles = [
        (launcher.is_driver(), "the sandbox is reached through a driver".to_owned()),
        (!script.session.is_empty(), "it needs a session's API".to_owned()),
        (launcher.guest().is_some(), "the sandbox shares no files with the host".to_owned()),
        (case.os.is_some_and(|os| os.id() != std::env::consts::OS), "it is for another system".to_owned()),
        (case.broken || case.then.is_some(), "it takes several calls".to_owned()),
        (script.needs_outside(), "it needs a private network".to_owned()),
        (script.workspace.is_some(), "it needs a workspace template".to_owned()),
        (policy.is_some(), format!("it needs the policy `{}`", policy.unwrap_or_default())),
        (needs_own_deadline, "the sandbox keeps no deadline of its own".to_owned()),
        (
            script.ends == Ending::KillGroup && launcher.keeps_deadline(),
            "the sandbox keeps its own deadline".to_owned(),
        ),
    ];
    obstacles.into_iter().find(|(is_so, _)| *is_so).map_or(Ok(()), |(_, why)| Err(why))
}
