//! The shipped adapters against the real sandboxes, and the parts of the adapter format that they need.

#[cfg(target_os = "linux")]
mod daemon;
#[cfg(target_os = "linux")]
mod docker;
#[path = "../driver/mod.rs"]
mod driver;
#[cfg(target_os = "linux")]
mod drivers;
mod format;
#[cfg(target_os = "linux")]
mod installed;
mod neighbour;
#[cfg(target_os = "linux")]
mod other_user;
mod published;
#[cfg(target_os = "linux")]
mod shipped_drivers;
#[cfg(target_os = "linux")]
mod witness_address;
