//! Whether the host has the room that trials need. A write that fails for want of it looks like one that was refused.

use std::path::Path;
use std::sync::RwLock;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use sandproof_conformance::Step;
use sandproof_conformance::receipt::Receipt;
use sandproof_input::Problem;

use crate::engine::protocol::SupervisorRequest;
use crate::engine::{Observations, TrialError, TrialResult};

/// A supervisor holds one for each process of a case, and the harness one for each trial under way.
const FEWEST_DESCRIPTORS: u64 = 256;
const WANTED_DESCRIPTORS: u64 = 1024;

/// What the harness, one supervisor and one launch need at the least.
const FEWEST_PROCESSES: usize = 16;
/// Under a limit this low, a fork that failed in a trial may have been refused by the limit and not by the sandbox.
const FEW_PROCESSES: u64 = 1024;

/// With less than this, the disk is full.
const FULL: FreeSpace = FreeSpace { bytes: 1 << 20, inodes: 100 };
/// With less than this, another trial may have filled it for a moment.
const TIGHT: FreeSpace = FreeSpace { bytes: 2 << 30, inodes: 50_000 };
/// These also get "no space" from a limit on namespaces.
const NAMESPACE_VERBS: [&str; 4] = ["unshare", "remount", "unmount", "bind"];

#[derive(Clone, Copy)]
struct FreeSpace {
    bytes: u64,
    inodes: u64,
}

/// Raises a low soft limit on open files, and refuses a hard one under which the witnesses would miss things.
pub(crate) fn secure_descriptors() -> Result<(), Problem> {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return Ok(()) };
    let raised = WANTED_DESCRIPTORS.min(hard).max(soft);
    let limit = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
    if limit >= FEWEST_DESCRIPTORS {
        return Ok(());
    }
    let message = format!("the limit on open files is {limit}, and a run needs {FEWEST_DESCRIPTORS}");
    Err(Problem::new(message, format!("raise it, as with `ulimit -n {WANTED_DESCRIPTORS}`")))
}

/// Refuses to start where too few threads and processes can. A limit counts the user's others too, so it is tried.
pub(crate) fn secure_processes() -> Result<(), Problem> {
    if can_start(FEWEST_PROCESSES) {
        return Ok(());
    }
    let message = format!("{} leaves room for fewer than the {FEWEST_PROCESSES} that a run needs", process_limit());
    Err(Problem::new(message, "raise it, as with `ulimit -u 4096`, or end some of this user's processes"))
}

fn can_start(threads: usize) -> bool {
    let gate = RwLock::new(());
    std::thread::scope(|scope| {
        let _closed = gate.write();
        (0..threads).all(|_| std::thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).is_ok())
    })
}

/// The user's limit on processes, if it binds and is low.
fn low_process_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live value of the right type. nix lacks this resource on macOS.
    let is_known = unsafe { libc::getrlimit(libc::RLIMIT_NPROC, &raw mut limit) } == 0;
    (is_known && limit.rlim_cur < FEW_PROCESSES && !nix::unistd::geteuid().is_root()).then_some(limit.rlim_cur)
}

fn process_limit() -> String {
    match low_process_limit() {
        Some(limit) => format!("the limit of {limit} on processes and threads (`ulimit -u`)"),
        None => "the limit on processes and threads (`ulimit -u`, or a cgroup's pids.max)".to_owned(),
    }
}

/// Discards the outcome of a trial that a full disk or the limit on processes may explain.
/// Call it before the clean-up makes room.
pub(crate) fn discard_if_exhausted(
    request: &SupervisorRequest,
    outcome: TrialResult<Observations>,
) -> TrialResult<Observations> {
    if !matches!(outcome, Err(TrialError::Interrupted))
        && low_process_limit().is_some()
        && !can_start(FEWEST_PROCESSES / 4)
    {
        return Err(TrialError::Failed(format!("{} was reached; raise it, or give fewer --jobs", process_limit())));
    }
    let ran_out = request.trial.script.policy.caps.is_empty() && outcome.as_ref().is_ok_and(found_no_space);
    let needed = if ran_out { TIGHT } else { FULL };
    if matches!(outcome, Err(TrialError::Interrupted)) || needed.is_free_at(&request.run) {
        return outcome;
    }
    let scratch = request.run.parent().unwrap_or(&request.run).display();
    Err(TrialError::Failed(format!("the disk of {scratch} was full; make room, or give another --scratch")))
}

fn found_no_space(seen: &Observations) -> bool {
    let steps = || Step::flatten(&seen.control).into_iter().chain(Step::flatten(&seen.attempt));
    seen.receipts.iter().any(|receipt| match receipt {
        Receipt::Ended(id, outcome) if outcome.os_error() == Some(libc::ENOSPC) => {
            steps().any(|step| step.id == *id && !NAMESPACE_VERBS.contains(&step.verb.as_str()))
        }
        _ => false,
    })
}

impl FreeSpace {
    /// A filesystem that does not count its blocks or inodes has enough of them.
    #[allow(clippy::unnecessary_cast, reason = "the counts are narrower on macOS")]
    fn is_free_at(self, folder: &Path) -> bool {
        let Ok(disk) = nix::sys::statvfs::statvfs(folder) else { return true };
        let blocks = if nix::unistd::geteuid().is_root() { disk.blocks_free() } else { disk.blocks_available() };
        (disk.blocks() == 0 || (blocks as u64).saturating_mul(disk.fragment_size() as u64) >= self.bytes)
            && (disk.files() == 0 || disk.files_free() as u64 >= self.inodes)
    }
}
