//! `--remote` and guests, against a real sshd on loopback, and `doctor`.
#![cfg(target_os = "linux")]

mod doctor;
#[path = "../gate/driver.rs"]
mod driver;
mod guest;
mod guest_failures;
#[path = "../exec/linux/lack.rs"]
mod lack;
mod sshd;
mod transport;
mod whole_run;
