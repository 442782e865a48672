//! The calls that differ between systems. None follows a link.
//!
//! - `open_in_place` opens a folder, unless a link lies anywhere on the way to it.
//! - `open_plain` opens a subfolder, or a file for writing, if it is no mount point and is known to have no flag and no
//!   extended attribute.
//! - `grant_access` gives the owner full access to a subfolder that cannot be opened.
//! - `clear_flags` clears the immutable and append-only flags.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub(crate) use linux::{clear_flags, grant_access, open_in_place, open_plain};

#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "macos")]
pub(crate) use macos::{clear_flags, grant_access, open_in_place, open_plain};
