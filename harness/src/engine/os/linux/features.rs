//! Attempts to use what a kernel may withhold. Each may change the calling process, which must have one thread.

use std::io;

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork, getegid, geteuid, sethostname};

use super::network::keep_ids;

/// From <linux/landlock.h>.
const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;

/// Under Ubuntu's AppArmor rule the namespace is made, and only the first use of a capability in it fails.
pub(crate) fn try_user_namespace() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER)
        .map_err(|errno| io::Error::other(format!("none can be made: {}", errno.desc())))?;
    let use_it = || -> io::Result<()> {
        keep_ids(user, group)?;
        unshare(CloneFlags::CLONE_NEWUTS)?;
        Ok(sethostname("sandproof")?)
    };
    use_it().map_err(|error| io::Error::other(format!("a new one has no capabilities: {error}")))
}

pub(crate) fn landlock_version() -> io::Result<i64> {
    let no_rules = std::ptr::null::<u8>();
    // SAFETY: with this flag the call reads no memory, and only returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0, LANDLOCK_CREATE_RULESET_VERSION) };
    Ok(Errno::result(version)?)
}

pub(crate) fn try_tracing() -> io::Result<()> {
    // SAFETY: the process has one thread, and the child only sleeps.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        std::thread::sleep(std::time::Duration::from_secs(10));
        std::process::exit(0);
    };
    let seized = ptrace::seize(child, ptrace::Options::empty());
    kill(child, Signal::SIGKILL).and_then(|()| waitpid(child, None))?;
    Ok(seized?)
}
