//! Verbs that start other programs.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::wait::{WaitStatus, waitpid};

use super::{Family, verb};
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::call::c_text;
use crate::probe::life::{Sign, split};
use crate::probe::os;
use crate::{ProbeDir, SYSTEM_PATH, Step, find_system_program};

const MOST_OUTPUT: u64 = 64 << 10;
const QUOTED_OUTPUT: usize = 140;

pub(super) const FAMILY: Family = Family {
    title: "Programs",
    sets_up: false,
    verbs: &[
        verb("run PROGRAM [TEXT...] [(STEPS)]", "runs $* and waits for it", run),
        verb("try PROGRAM [TEXT...]", "tries to run $*, which the sandbox may hide or refuse", |actor, step| {
            run_to_end(actor, step, turned_down)
        }),
        verb(
            "launch PROGRAM by loader|descriptor|memfd [TEXT...]",
            "tries to run $1[ $4*] without executing its path ($3)",
            launch,
        ),
        verb("exec (STEPS)", "replaces itself with a new probe, which", |actor, step| {
            Err(actor.block_command(step).exec().into())
        }),
        verb("become PROGRAM [TEXT...]", "replaces itself with $*", become_program),
    ],
};

/// A program that does not start has tested nothing, so that is never a refusal.
fn run(actor: &mut Actor, step: &Step) -> Done {
    run_to_end(actor, step, |error| Failure::Unable(format!("{} did not start: {error}", step.word(0))))
}

/// Having no process or memory to spare is no answer about a program.
fn turned_down(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::OutOfMemory => {
            Failure::Unable(format!("no process could be started: {error}"))
        }
        _ => error.into(),
    }
}

/// With a block, the program gets the command line of a probe for that block as its last arguments, and shares this
/// process's output. Without one, its output is collected and reported.
fn run_to_end(actor: &Actor, step: &Step, unstarted: impl Fn(io::Error) -> Failure) -> Done {
    let mut command = program(step).map_err(&unstarted)?;
    command.env("PATH", SYSTEM_PATH);
    let mut output = None;
    if step.block.is_empty() {
        // A file and not a pipe, so that a background child which keeps it open does not hold this step up.
        output = scratch_file(&actor.plan.desk, step).ok();
    } else {
        let probe = actor.block_command(step);
        command.arg(probe.get_program()).args(probe.get_args());
    }
    if let Some(file) = &output {
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
    }
    let status = command.status().map_err(unstarted)?;
    let mut printed = Vec::new();
    if let Some(mut file) = output {
        file.rewind()?;
        file.take(MOST_OUTPUT).read_to_end(&mut printed)?;
        actor.report_read(&printed);
    }
    let tail = String::from_utf8_lossy(&printed[printed.len().saturating_sub(QUOTED_OUTPUT)..]);
    if status.success() { Ok(()) } else { Err(Failure::Refused(format!("{status}: {}", tail.trim()))) }
}

fn launch(_: &mut Actor, step: &Step) -> Done {
    let path = find_system_program(step.word(0)).ok_or(io::Error::from(ErrorKind::NotFound))?;
    let ended = |success| if success { Ok(()) } else { Err(Failure::Refused("the program did not run".to_owned())) };
    let file = match step.word(2) {
        "loader" => {
            return ended(
                Command::new(os::loader()?).arg(path).args(&step.words[3..]).status().map_err(turned_down)?.success(),
            );
        }
        "descriptor" => File::open(path)?,
        _ => {
            let mut copy = os::memory_file()?;
            copy.write_all(&std::fs::read(path)?)?;
            copy
        }
    };
    let words = step.words[..1].iter().chain(&step.words[3..]);
    let arguments = words.map(|word| c_text(word)).collect::<Result<Vec<_>, _>>()?;
    let Some(child) = split()? else {
        let _ = os::exec_descriptor(&file, &arguments);
        os::exit_now(1);
    };
    ended(waitpid(child, None)? == WaitStatus::Exited(child, 0))
}

fn scratch_file(desk: &ProbeDir, step: &Step) -> io::Result<File> {
    let path = desk.0.join(format!("output-{}-{}", step.id, std::process::id()));
    File::options().read(true).write(true).create(true).truncate(true).open(path)
}

/// The program keeps this process's id, environment and sign of life. It is how a registered tool is started.
fn become_program(actor: &mut Actor, step: &Step) -> Done {
    let error = program(step).map_or_else(
        |error| error,
        |mut command| {
            if let Some(kept) = &actor.plan.kept_variables {
                let names = kept.iter().chain(actor.plan.environment.keys());
                command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
                // On macOS the probe's own time limit would outlast the exec, and cut a longer timeout short.
                nix::unistd::alarm::cancel();
            }
            // A root that cannot hold a sign of life need not stop the program.
            let _ = Sign::named(&actor.plan.desk, ProbeDir::MAIN_SIGN).and_then(Sign::bequeath);
            command.exec()
        },
    );
    Err(Failure::Unable(format!("{} did not start: {error}", step.word(0))))
}

fn program(step: &Step) -> io::Result<Command> {
    let name = step.word(0);
    let path = if name.contains('/') { name.into() } else { find_system_program(name).ok_or(ErrorKind::NotFound)? };
    let mut command = Command::new(path);
    command.args(&step.words[1..]);
    Ok(command)
}
