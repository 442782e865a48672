//! Suites plan trials, run them on the engine and hand what was seen to the judge. They never print.

pub(crate) mod corpus;
pub(crate) mod lint;
mod preflight;
pub(crate) mod soak;
pub(crate) mod survey;
mod testbed;
pub(crate) mod tools;
mod witness_address;

use std::time::Duration;

use sandproof_reports::{Suite, TestResult};

pub(crate) use testbed::Testbed;

use crate::record::{Event, Recorder};

/// Where a suite runs its trials, and where its results go.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) testbed: &'a Testbed<'a>,
    pub(crate) recorder: &'a Recorder<'a>,
}

impl Context<'_> {
    /// Works through `items` side by side, as one stage of the progress display.
    fn stage<'t, T: Sync, R: Send>(&self, what: String, items: &'t [T], work: impl Fn(&'t T) -> R + Sync) -> Vec<R> {
        if !items.is_empty() && !self.testbed.is_interrupted() {
            (self.recorder.notify)(Event::Starting { what, steps: items.len() as u64 });
        }
        self.testbed.runner.map(items, |item| (work(item), (self.recorder.notify)(Event::Advanced)).0)
    }

    pub(crate) fn side_by_side(&self, parts: &[&(dyn Fn() + Sync)]) {
        self.testbed.runner.map(parts, |part| part());
    }

    /// `rerun` are the words that run it again. What an interruption cut short is dropped.
    fn report(&self, suite: Suite, rerun: &[&str], took: Duration, result: TestResult) {
        if !self.testbed.is_interrupted() {
            let (rerun, duration_ms) = (self.recorder.rerun(rerun), took.as_millis() as u64);
            self.recorder.add(TestResult { suite: Some(suite), rerun, duration_ms, ..result });
        }
    }
}
