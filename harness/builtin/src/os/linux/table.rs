//! The process table as `tracker` reads it. Only its tests use that on Linux.

use nix::unistd::Pid;

use super::process::{self, Process};
use crate::os::tracker::Running;

pub(in crate::os) fn pids() -> Vec<Pid> {
    process::pids().unwrap()
}

pub(in crate::os) fn running(pid: Pid) -> Option<Running> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let Process { parent, start, .. } = Process::parse(&stat)?;
    (!String::from_utf8_lossy(&stat).contains(") Z ")).then_some(Running { pid, start, parent })
}
