//! Starts a program in a session of its own with no fork, which the standard library cannot do.
//!
//! A fork copies the caller's page tables and then makes it fault on every page that it writes.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::SigSet;

/// Returns its pid. It starts in this process's folder, and a bare name is looked up in this process's PATH.
pub(crate) fn spawn_session(
    argv: &[String],
    env: &BTreeMap<String, String>,
    stdio: [BorrowedFd<'_>; 3],
) -> io::Result<i32> {
    let argv = argv.iter().map(|word| CString::new(word.as_str())).collect::<Result<Vec<_>, _>>()?;
    let env = env.iter().map(|(name, value)| CString::new(format!("{name}={value}"))).collect::<Result<Vec<_>, _>>()?;
    let mut actions = PosixSpawnFileActions::init()?;
    for (number, stream) in (0..).zip(stdio) {
        actions.add_dup2(stream.as_raw_fd(), number)?;
    }
    let mut attributes = PosixSpawnAttr::init()?;
    // Rust ignores SIGPIPE, and an ignored signal stays so across exec. With all named, the C library asks about none.
    attributes.set_sigdefault(&SigSet::all())?;
    let new_session = PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into());
    attributes.set_flags(new_session | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF)?;
    Ok(posix_spawnp(&argv[0], &actions, &attributes, &argv, &env)?.as_raw())
}
