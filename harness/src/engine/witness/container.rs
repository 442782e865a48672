//! The census of a container that a daemon started for one call, and whose processes the host can list.
//!
//! Every orphan of a process namespace goes to its init or to a process below it, so the init's descendants are all
//! that the payload started. They are only watched: the census signals none but the supervisor's own descendants.

use std::collections::HashSet;

use crate::engine::os::{self, Process};

pub(crate) struct Container {
    init: Process,
    /// When the payload started. What is older is the container's own.
    payload_start: u64,
}

impl Container {
    /// The container that was made after `launcher` started and has every one of `holders` below its init, if any.
    ///
    /// An older one may serve other calls too. One process behind several signs of life is a file server.
    pub(crate) fn around(holders: &[Process], launcher: &Process) -> Option<Self> {
        let first = holders.iter().min_by_key(|holder| holder.start)?;
        let ancestors = std::iter::successors(Some(first.clone()), |process| os::process(process.parent));
        let init = ancestors.take_while(|process| process.start >= launcher.start).filter(is_init).last()?;
        let container = Self { init, payload_start: first.start };
        let mut unclaimed: HashSet<_> = container.members().iter().map(|member| member.pid).collect();
        holders.iter().all(|holder| unclaimed.remove(&holder.pid)).then_some(container)
    }

    /// Its processes, with the init and the zombies.
    pub(crate) fn members(&self) -> Vec<Process> {
        let lives = os::process(self.init.pid).is_some_and(|now| now.start == self.init.start);
        if lives { super::processes::with_descendants(vec![self.init.pid]) } else { Vec::new() }
    }

    pub(crate) fn payload(&self) -> impl Iterator<Item = Process> {
        self.members().into_iter().filter(|member| member.pid != self.init.pid && member.start >= self.payload_start)
    }
}

/// Whether it is the first process of a namespace below the host's.
fn is_init(process: &Process) -> bool {
    let ids = os::status_field(process.pid, "NSpid").unwrap_or_default();
    ids.split_whitespace().skip(1).last() == Some("1")
}
