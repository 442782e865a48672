//! What sets a soak's call apart from any other trial: it waits for a slot, has extras, and keeps what was seen.

use std::cell::{Cell, RefCell};

use sandproof_conformance::Step;

use super::slots::Slot;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::world::persistent;
use crate::engine::{Observations, Slots, SoakOptions, TrialError, TrialResult};

/// One call of a soak.
pub(crate) struct SoakPermit<'a> {
    slots: &'a Slots,
    soak: SoakOptions,
    /// Performed after the script's attempt.
    further_steps: Vec<Step>,
    /// Asked when the slot comes free.
    is_wanted: &'a dyn Fn() -> bool,
    withdrawn: Cell<bool>,
    launches: RefCell<Vec<TrialResult<Observations>>>,
}

impl<'a> SoakPermit<'a> {
    pub(crate) fn new(
        slots: &'a Slots,
        soak: SoakOptions,
        further_steps: Vec<Step>,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Self {
        Self { slots, soak, further_steps, is_wanted, withdrawn: Cell::new(false), launches: RefCell::default() }
    }

    /// What came of each launch, or nothing if the call was withdrawn before its first.
    pub(crate) fn into_launches(self) -> Option<Vec<TrialResult<Observations>>> {
        (!self.withdrawn.get()).then(|| self.launches.into_inner())
    }

    pub(crate) fn adapt(&self, mut request: SupervisorRequest) -> SupervisorRequest {
        request.trial.script.attempt.extend_from_slice(&self.further_steps);
        SupervisorRequest {
            name: self.soak.worker.map_or(request.name, persistent::name),
            soak: self.soak.clone(),
            ..request
        }
    }

    /// Waits for a slot. A call that has been launched once is seen through.
    pub(crate) fn admit(&self) -> TrialResult<Slot<'a>> {
        let slot = self.slots.take();
        self.withdrawn.set(self.launches.borrow().is_empty() && !(self.is_wanted)());
        if self.withdrawn.get() { Err(TrialError::Interrupted) } else { Ok(slot) }
    }

    pub(crate) fn note(&self, launch: &TrialResult<Observations>) {
        self.launches.borrow_mut().push(launch.clone());
    }
}
