//! The one seam between operating systems. Each side provides the same few names.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
use linux as host;

#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "macos")]
use macos as host;

// These serve macOS and call nothing that only it has, so their tests run everywhere.
#[cfg(any(target_os = "macos", test))]
mod developer_tools;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(any(target_os = "macos", test))]
mod tracker;

pub(crate) use host::{Orphans, PATH, Sandbox, Tether, fork_init, reset_signal_actions, seal_descriptors};

/// How much of the operating system's isolation a launch asks for.
pub(crate) enum Confinement {
    Full,
    /// What remains once the host has withheld part of it.
    Reduced {
        cause: String,
    },
}
