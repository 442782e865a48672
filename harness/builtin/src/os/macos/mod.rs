//! macOS: a Seatbelt profile applied by `sandbox-exec`. This side is compiled, not yet run.

mod tree;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, Pid, fork};

use self::tree::Tree;
use super::Confinement;
use super::seatbelt::Profile;
use crate::ending::Ending;
use crate::error::{Error, Result, Step};
use crate::policy::Policy;
use crate::protected::Protected;

pub(crate) const PATH: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// How often the process table is searched for new descendants.
const INTERVAL: Duration = Duration::from_millis(20);

/// Forks the init. Returns its pid in the launcher and `None` in the init.
pub(crate) fn fork_init(confinement: &Confinement) -> Result<Option<Pid>> {
    if let Confinement::Reduced { cause } = confinement {
        return Err(Error::Refused(format!("refusing to run unconfined: {cause}")));
    }
    // SAFETY: the launcher has one thread until the init is ready.
    match unsafe { fork() }.step("start the init")? {
        ForkResult::Parent { child } => Ok(Some(child)),
        ForkResult::Child => Ok(None),
    }
}

/// macOS has no parent-death signal. The init learns of the launcher's death from the channel alone.
pub(crate) struct Tether(());

impl Tether {
    pub(crate) fn to_parent() -> Self {
        Self(())
    }
}

/// Nor has it a subreaper. What a killed init leaves behind is known only by the session that the init began.
pub(crate) struct Orphans(());

impl Orphans {
    pub(crate) fn adopt(_: &Confinement) -> Self {
        Self(())
    }

    pub(crate) fn end(self, init: Pid) {
        Tree::of_session(init).end();
    }
}

/// A sandbox ready to be entered, held by the init.
pub(crate) struct Sandbox {
    protected: Protected,
    tree: Tree,
    reductions: Vec<String>,
}

impl Sandbox {
    pub(crate) fn build(policy: &Policy, _: &Confinement) -> Result<Self> {
        if !Path::new(SANDBOX_EXEC).exists() {
            return Err(Error::Withheld(format!("{SANDBOX_EXEC} is missing")));
        }
        let caps = policy.caps;
        let unenforceable = [
            ("--max-cpu", caps.cpu.is_some()),
            ("--max-memory", caps.memory.is_some()),
            ("--max-processes", caps.processes.is_some()),
            ("--max-bytes", caps.bytes.is_some()),
            ("--max-inodes", caps.inodes.is_some()),
        ];
        if let Some((flag, _)) = unenforceable.iter().find(|(_, is_asked)| *is_asked) {
            return Err(Error::Refused(format!("cannot enforce {flag} on macOS, where a process can leave unseen")));
        }
        let protected = Protected::scan(policy);
        Ok(Self { reductions: Vec::from_iter(protected.reduction()), tree: Tree::of_session(Pid::this()), protected })
    }

    /// What this sandbox cannot keep on this host, each with its fix.
    pub(crate) fn reductions(&self) -> &[String] {
        &self.reductions
    }

    /// Returns the command that confines itself and starts the payload's program.
    pub(crate) fn enter(&self, policy: &Policy, proxy_port: Option<u16>) -> Result<Command, Ending> {
        // sandbox-exec would report these with a status of its own.
        if policy.locate_program().is_none() {
            let exists = policy.workdir.join(&policy.program).exists();
            let kind = if exists { ErrorKind::PermissionDenied } else { ErrorKind::NotFound };
            return Err(Ending::not_started(&policy.program, &kind.into()));
        }
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(Profile::new(policy, &self.protected, proxy_port).arguments()).arg(&policy.program);
        Ok(command)
    }

    /// Looks for new descendants, and says when to look again.
    pub(crate) fn check(&mut self) -> Result<Option<Instant>, Ending> {
        self.tree.refresh();
        Ok(Some(Instant::now() + INTERVAL))
    }

    /// The init enforces no cap here, so the payload's status stands.
    pub(crate) fn last_check(&mut self, _: ExitStatus) -> Result<(), Ending> {
        Ok(())
    }

    /// Ends every process of the session that can be found.
    pub(crate) fn close(self) {
        self.tree.end();
    }
}

/// Marks every descriptor above 2 to be closed when the program starts.
pub(crate) fn seal_descriptors() -> io::Result<()> {
    for entry in fs::read_dir("/dev/fd")? {
        if let Some(fd @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse::<libc::c_int>().ok()) {
            // SAFETY: this sets a flag and closes nothing.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Gives every signal its default action.
pub(crate) fn reset_signal_actions() {
    for each in Signal::iterator() {
        // SAFETY: no handler is installed. SIGKILL and SIGSTOP just fail.
        let _ = unsafe { signal(each, SigHandler::SigDfl) };
    }
}
