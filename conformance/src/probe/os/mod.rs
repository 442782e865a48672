//! The probe's one seam between Linux and macOS.

/// Stands in for the calls that only the named system has.
macro_rules! only_on {
    ($system:literal: $($name:ident($($argument:ty),*) -> $value:ty;)*) => {
        $(pub(crate) fn $name($(_: $argument),*) -> Result<$value, $crate::probe::actor::Failure> {
            Err($crate::probe::os::only_on($system))
        })*
    };
}

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub(super) use linux::*;
#[cfg(target_os = "macos")]
pub(super) use macos::*;

fn only_on(system: &str) -> super::actor::Failure {
    super::actor::Failure::Unable(format!("only {system} has this call; give the case `os = \"{system}\"`"))
}

/// Ends the process without running destructors or flushing buffers, as a forked child must.
pub(super) fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` is sound in any state of the process.
    unsafe { libc::_exit(status) }
}
