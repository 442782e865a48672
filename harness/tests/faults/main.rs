//! Limits, faults and restricted hosts: none of them hangs a run, harms other files, or turns into a pass.

mod census;
mod clean_up;
#[path = "../driver/mod.rs"]
mod driver;
mod floods;
#[cfg(target_os = "linux")]
mod full_disk;
mod inputs;
#[cfg(target_os = "linux")]
mod like_macos;
#[cfg(target_os = "linux")]
mod no_processes;
mod outputs;
#[cfg(target_os = "linux")]
mod pauses;
#[cfg(target_os = "linux")]
mod process_limit;
#[allow(dead_code, reason = "the audit's tests use the rest")]
#[path = "../audit/registry.rs"]
mod registry;
#[cfg(target_os = "linux")]
mod restricted;
mod set_up;
mod stalls;
