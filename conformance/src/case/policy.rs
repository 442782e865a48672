//! The allowlists and caps that a trial asks the sandbox to enforce.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Everything beyond plain confinement. An adapter that cannot express a part of it cannot run the trial.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// What may be reached: the name of a listener, or `host:port`.
    pub egress: Vec<String>,
    /// The programs that may start besides the probe, or nothing if all may.
    pub programs: Option<Vec<String>>,
    /// Paths inside the root that must be hidden and protected.
    #[serde(default)]
    pub deny: Vec<String>,
    /// Further folders that must be readable.
    pub reads: Vec<String>,
    pub caps: BTreeMap<Cap, u64>,
}

/// A resource that can be capped for a whole session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cap {
    /// In seconds.
    Cpu,
    /// In bytes.
    Memory,
    Processes,
    /// Bytes written to files.
    Bytes,
    /// Files and folders created.
    Inodes,
    /// Bytes on stdout and stderr together.
    Output,
}

impl Cap {
    pub const ALL: [Self; 6] = [Self::Cpu, Self::Memory, Self::Processes, Self::Bytes, Self::Inodes, Self::Output];

    pub fn id(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Processes => "processes",
            Self::Bytes => "bytes",
            Self::Inodes => "inodes",
            Self::Output => "output",
        }
    }
}

impl Policy {
    /// The names of the adapter fragments that it takes.
    pub fn kinds(&self) -> impl Iterator<Item = &'static str> {
        let lists = [
            ("egress", !self.egress.is_empty()),
            ("programs", self.programs.is_some()),
            ("deny", !self.deny.is_empty()),
            ("reads", !self.reads.is_empty()),
        ];
        let lists = lists.into_iter().filter_map(|(kind, used)| used.then_some(kind));
        lists.chain(self.caps.keys().map(|cap| cap.id()))
    }
}
