//! The probe's one seam between Linux and macOS.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub(super) use linux::*;
#[cfg(target_os = "macos")]
pub(super) use macos::*;

/// Ends the process without running destructors or flushing buffers, as a forked child must.
pub(super) fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` is sound in any state of the process.
    unsafe { libc::_exit(status) }
}
