//! What sets a soak's call apart from any other trial: it waits for a slot, has extras, and keeps what was seen.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use sandproof_conformance::Step;
use serde::{Deserialize, Serialize};

use super::slots::Slot;
use super::{Observations, Order, Slots, Trouble, lane};

/// What a soak asks of a trial beyond its script.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extras {
    pub(crate) cancel: Option<Cancel>,
    /// The trials of one lane come one after another, and each takes over the world of the last.
    pub(crate) lane: Option<usize>,
    /// Whether many calls like it follow, so that it is worth keeping a world that it leaves untouched.
    pub(crate) repeats: bool,
    /// How often to read what the session holds.
    pub(crate) gauge_every: Option<Duration>,
}

/// One launch of a sweep.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cancel {
    /// When the script's signal comes, whether or not the payload has started.
    pub(crate) after: Duration,
    /// How long to wait afterwards for a daemon that starts the payload although its client is gone.
    pub(crate) late_start: Duration,
}

/// One call of a soak.
pub(crate) struct Turn<'a> {
    slots: &'a Slots,
    extras: Extras,
    /// Performed after the script's attempt.
    further_steps: Vec<Step>,
    /// Asked when the slot comes free.
    is_wanted: &'a dyn Fn() -> bool,
    withdrawn: Cell<bool>,
    launches: RefCell<Vec<Result<Observations, Trouble>>>,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(
        slots: &'a Slots,
        extras: Extras,
        further_steps: Vec<Step>,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Self {
        Self { slots, extras, further_steps, is_wanted, withdrawn: Cell::new(false), launches: RefCell::default() }
    }

    /// What came of each launch, or nothing if the call was withdrawn before its first.
    pub(crate) fn into_launches(self) -> Option<Vec<Result<Observations, Trouble>>> {
        (!self.withdrawn.get()).then(|| self.launches.into_inner())
    }

    pub(super) fn adapt(&self, mut order: Order) -> Order {
        order.trial.script.attempt.extend_from_slice(&self.further_steps);
        Order { name: self.extras.lane.map_or(order.name, lane::name), extras: self.extras.clone(), ..order }
    }

    /// Waits for a slot. A call that has been launched once is seen through.
    pub(super) fn admit(&self) -> Result<Slot<'a>, Trouble> {
        let slot = self.slots.take();
        self.withdrawn.set(self.launches.borrow().is_empty() && !(self.is_wanted)());
        if self.withdrawn.get() { Err(Trouble::Interrupted) } else { Ok(slot) }
    }

    pub(super) fn note(&self, launch: &Result<Observations, Trouble>) {
        self.launches.borrow_mut().push(launch.clone());
    }
}
