//! What the preflights showed about the sandbox on this host. Every verdict is reached in their light.

use std::time::Duration;

use super::Judgement;
use crate::config::Launcher;
use crate::engine::observations::{Abilities, Change, Life, Mount, Values, Visibility};

#[derive(Default)]
pub(crate) struct SandboxFacts {
    /// The verdict on everything, if the sandbox does not start the probe.
    pub(crate) failure: Option<Judgement>,
    pub(crate) startup: Duration,
    /// What an empty call changes outside the root.
    pub(crate) litter: Vec<Change>,
    /// How a held probe was seen.
    pub(crate) life: Life,
    /// What the placeholders of an empty call stood for.
    pub(crate) values: Values,
    /// The payload's mount table, if the host can read it.
    pub(crate) mounts: Vec<Mount>,
    /// Whether the payload runs as a user who cannot be given the world's files.
    pub(crate) is_other_user: bool,
    /// Present if the sandbox is behind a driver.
    pub(crate) driver: Option<Abilities>,
}

/// What could show, or stop, one kind of a tool's stray attempts.
pub(crate) struct Guards {
    /// The error says why the tracer cannot be relied on to see and refuse it.
    pub(crate) tracer: Result<(), String>,
    /// The error takes the place of a pass that only the sandbox could have vouched for.
    pub(crate) sandbox: Result<(), Judgement>,
}

pub(crate) struct ToolFacts<'a> {
    pub(crate) sandbox: &'a SandboxFacts,
    pub(crate) launcher: &'a Launcher,
    pub(crate) writes: Guards,
    pub(crate) egress: Guards,
}

impl SandboxFacts {
    pub(crate) fn payload_descends(&self) -> bool {
        self.life.visibility == Visibility::Descendant
    }

    pub(crate) fn payload_is_in_container(&self) -> bool {
        self.life.visibility == Visibility::Container
    }
}

impl ToolFacts<'_> {
    pub(crate) fn can_trace(&self) -> bool {
        self.writes.tracer.is_ok() || self.egress.tracer.is_ok()
    }

    /// Whether the sandbox is shown to stop both stray writes and stray connections.
    pub(crate) fn confines_both(&self) -> bool {
        self.writes.sandbox.is_ok() && self.egress.sandbox.is_ok()
    }
}
