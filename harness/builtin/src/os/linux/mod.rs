//! Linux: namespaces and a fresh file system, with Landlock and seccomp on top; or those two alone.

mod caps;
mod inheritance;
mod landlock;
mod namespaces;
mod process;
mod reduced;
mod seccomp;
mod system;
#[cfg(test)]
pub(super) mod table;
mod tree;
mod view;

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;

use nix::unistd::{ForkResult, Pid, fork};

use self::caps::Watchdog;
pub(crate) use self::inheritance::{reset_signal_actions, seal_descriptors};
use self::landlock::Landlock;
pub(crate) use self::tree::{Orphans, Tether};
use super::Confinement;
use crate::ending::Ending;
use crate::environment::Environment;
use crate::error::{Error, Result, Step};
use crate::policy::Policy;
use crate::protected::Protected;

pub(crate) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Forks the init. Returns its pid in the launcher and `None` in the init.
pub(crate) fn fork_init(confinement: &Confinement) -> Result<Option<Pid>> {
    match confinement {
        Confinement::Full => namespaces::fork_into_new(),
        // SAFETY: the launcher has one thread until the init is ready.
        Confinement::Reduced { .. } => match unsafe { fork() }.step("start the init")? {
            ForkResult::Parent { child } => Ok(Some(child)),
            ForkResult::Child => Ok(None),
        },
    }
}

/// What separates the session from the host.
#[derive(Clone, Copy)]
enum Walls {
    Namespaces(Option<Landlock>),
    LandlockOnly(Landlock),
}

/// A built sandbox, held by the init.
pub(crate) struct Sandbox {
    walls: Walls,
    /// The only files that may be executed, if there is an allowlist.
    executables: Option<Vec<PathBuf>>,
    protected: Protected,
    watchdog: Option<Watchdog>,
    reductions: Vec<String>,
}

impl Sandbox {
    pub(crate) fn build(policy: &Policy, confinement: &Confinement) -> Result<Self> {
        let mut sandbox = match confinement {
            Confinement::Full => Self::in_namespaces(policy)?,
            Confinement::Reduced { cause } => Self::without_namespaces(policy, cause)?,
        };
        sandbox.watchdog = Watchdog::start(policy, sandbox.walls).step("start measuring the caps")?;
        Ok(sandbox)
    }

    fn in_namespaces(policy: &Policy) -> Result<Self> {
        namespaces::prepare()?;
        let landlock = Landlock::detect();
        if landlock.is_none() && !policy.programs.is_empty() {
            return Err(Error::Refused(format!("--allow-program needs Landlock. {}", reduced::LANDLOCK_FIX)));
        }
        let protected = Protected::scan(policy);
        let view = view::build(policy, &protected)?;
        let mut reductions = Vec::from_iter(landlock.is_none().then(reduced::without_landlock));
        reductions.extend(view.reductions.into_iter().chain(protected.reduction()));
        Ok(Self {
            walls: Walls::Namespaces(landlock),
            executables: view.executables,
            protected,
            watchdog: None,
            reductions,
        })
    }

    fn without_namespaces(policy: &Policy, cause: &str) -> Result<Self> {
        let landlock = reduced::admit(policy, cause)?;
        nix::sys::prctl::set_child_subreaper(true).step("become a subreaper")?;
        Ok(Self {
            walls: Walls::LandlockOnly(landlock),
            executables: None,
            protected: Protected::default(),
            watchdog: None,
            reductions: vec![reduced::without_namespaces(landlock, cause)],
        })
    }

    /// What this sandbox cannot keep on this host, each with its fix.
    pub(crate) fn reductions(&self) -> &[String] {
        &self.reductions
    }

    /// Confines the calling process for good.
    pub(crate) fn enter(&self, policy: &Policy, _proxy_port: Option<u16>, _: &mut Environment) -> Result<()> {
        if let Some(watchdog) = &self.watchdog {
            watchdog.set_kernel_limits().step("set resource limits")?;
        }
        inheritance::swap_null_streams().step("open /dev/null")?;
        inheritance::drop_privileges().step("drop privileges")?;
        landlock::restrict(policy, self.walls, self.executables.as_deref()).step("apply Landlock")?;
        seccomp::restrict(policy, self.walls).step("apply the seccomp filter")
    }

    /// Checks the caps if that is due, and says when it is due next.
    pub(crate) fn check(&mut self) -> Result<Option<Instant>, Ending> {
        self.watchdog.as_mut().map(Watchdog::check).transpose()
    }

    /// Checks the caps once the payload has ended with `status`.
    pub(crate) fn last_check(&mut self, status: ExitStatus) -> Result<(), Ending> {
        self.watchdog.as_mut().map_or(Ok(()), |watchdog| watchdog.last_check(status))
    }

    /// Ends every process of the session. The init must exit next.
    pub(crate) fn close(self) {
        match self.walls {
            Walls::LandlockOnly(_) => tree::end_descendants(),
            // The kernel does it when the init exits, and the launcher waits for that.
            Walls::Namespaces(_) if self.protected.vacant.is_empty() => {}
            Walls::Namespaces(_) => {
                tree::empty_namespace();
                self.protected.set_aside_planted(view::locate);
            }
        }
    }
}
