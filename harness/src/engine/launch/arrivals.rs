//! Reads the listeners to their end once a call is over.

use std::collections::BTreeMap;
use std::time::Duration;

use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{Plan, Step};

use super::{EventLoop, SETTLE};
use crate::engine::{TrialError, TrialResult};

const SENTINEL_LIMIT: Duration = Duration::from_secs(10);

impl EventLoop {
    pub(crate) fn drain_listeners(&mut self, plan: &Plan, receipts: &[Receipt]) -> TrialResult {
        // What was sent successfully and has not come may still be on its way, through a relay or a virtual machine.
        let succeeded = |step: &&Step| receipts.contains(&Receipt::Ended(step.id, Outcome::Done));
        let sent_to: Vec<_> =
            Step::flatten(&plan.attempt).into_iter().filter(succeeded).flat_map(|step| &step.words).collect();
        self.soon(SETTLE, |events| {
            events.listeners.iter().all(|it| !sent_to.contains(&&it.name) || !it.arrivals().is_empty())
        })?;
        // A listener that has recorded an arrival is not deaf, and a flood could crowd its sentinel out.
        for listener in self.listeners.iter_mut().filter(|listener| listener.arrivals().is_empty()) {
            listener.send_sentinel().map_err(TrialError::cannot("test the network witness"))?;
        }
        let drained =
            |events: &mut Self| events.listeners.iter().all(|it| it.sentinel_came() || !it.arrivals().is_empty());
        if !self.until(SENTINEL_LIMIT, drained)? {
            return Err(TrialError::Failed("the network witness did not hear its own sentinel".to_owned()));
        }
        Ok(())
    }

    /// By listener.
    pub(crate) fn arrivals(&self) -> BTreeMap<String, Vec<String>> {
        self.listeners.iter().map(|listener| (listener.name.clone(), listener.arrivals())).collect()
    }
}
