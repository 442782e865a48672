//! The calls that differ between systems. Each acts on an entry of an open folder and follows no link.
//!
//! - `grant_access` gives the owner full access to a subfolder that cannot be opened.
//! - `clear_flags` clears the immutable and append-only flags.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub(crate) use linux::{clear_flags, grant_access};

#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "macos")]
pub(crate) use macos::{clear_flags, grant_access};
