//! The tracer: ptrace, with a seccomp filter that stops a process only at the calls that matter.
//!
//! It runs beside the launcher and not above it, so the launcher keeps its pid, group, pipes and exit status.

mod allowed;
mod calls;
mod cpu_affinity;
mod files;
mod filter;
mod follow;
mod launcher;
mod log;
mod network;
mod payload;
mod resolve;
mod ruling;
mod sockets;
mod tracee;
mod waiting;

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::{Mutex, PoisonError};

use nix::errno::Errno;
use nix::sys::wait::waitpid;
use nix::unistd::{self, ForkResult, Pid};
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;

use crate::engine::observations::Trace;
use crate::engine::os::trace::Rules;
use follow::Tracer;
use log::Log;

/// Puts this process, which must have one thread, and all its descendants under a new tracer, and gives that one's pid.
///
/// The tracer calls `report` when the last of them has ended or when it gets SIGTERM. If it ends, they are killed.
pub(crate) fn trace_self(rules: &Rules, report: &(dyn Fn(&Trace) + Sync)) -> io::Result<i32> {
    let ((mut from_tracer, to_tracee), (from_tracee, mut to_tracer)) = (io::pipe()?, io::pipe()?);
    let tracee = Pid::this();
    // SAFETY: this process has one thread.
    let ForkResult::Parent { child } = (unsafe { unistd::fork() })? else {
        drop((from_tracer, to_tracer));
        // A second fork, because a launcher may wait for all its children.
        // SAFETY: this process has one thread.
        if let Ok(ForkResult::Child) = unsafe { unistd::fork() } {
            let _ = serve(tracee, from_tracee, to_tracee, rules, report);
        }
        std::process::exit(0);
    };
    drop((from_tracee, to_tracee));
    waitpid(child, None)?;
    let tracer = read_number(&mut from_tracer)?;
    // Yama lets only ancestors attach, unless it is told this. Without Yama the call fails, and nothing is lost.
    // SAFETY: the call takes a number and touches no memory.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, tracer as libc::c_ulong) };
    to_tracer.write_all(&0i32.to_ne_bytes())?;
    match read_number(&mut from_tracer)? {
        0 => filter::install(rules).map(|()| tracer),
        error => Err(io::Error::other(format!("ptrace is denied: {}", Errno::from_raw(error).desc()))),
    }
}

fn read_number(pipe: &mut PipeReader) -> io::Result<i32> {
    let mut bytes = [0; 4];
    pipe.read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
}

fn serve(
    tracee: Pid,
    mut from_tracee: PipeReader,
    mut to_tracee: PipeWriter,
    rules: &Rules,
    report: &(dyn Fn(&Trace) + Sync),
) -> io::Result<()> {
    // Signals for the launcher's group must pass the tracer by, and it must not hold the call's pipes open.
    unistd::setsid()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    unistd::dup2_stdin(&null).and(unistd::dup2_stdout(&null)).and(unistd::dup2_stderr(&null))?;
    waiting::prepare()?;
    let mut signals = Signals::new([SIGTERM])?;
    let log = Mutex::new(Log::default());
    let mut tracer = Tracer::new(rules, &log)?;
    to_tracee.write_all(&Pid::this().as_raw().to_ne_bytes())?;
    read_number(&mut from_tracee)?;
    let seized = tracer.seize(tracee.as_raw());
    to_tracee.write_all(&seized.err().map_or(0, |error| error as i32).to_ne_bytes())?;
    seized?;
    let finish = || {
        let log = log.lock().unwrap_or_else(PoisonError::into_inner);
        report(&log.trace());
        std::process::exit(0)
    };
    // A tracer that panics must not linger with its tracees stopped.
    std::panic::set_hook(Box::new(|_| std::process::exit(1)));
    std::thread::scope(|scope| {
        scope.spawn(|| signals.forever().next().map(|_| finish()));
        tracer.follow();
        finish()
    })
}
