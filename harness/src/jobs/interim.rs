//! The record of a run that is still going, for the case that it never gets to write its last one.

use sandproof_reports::{RunRecord, Soak, TestResult};

use super::Run;
use super::provenance::Origin;
use super::record::{self, Particulars};
use crate::verdict::UNMEASURED;

/// The run as it stood when its soak began.
pub(super) struct Interim<'a> {
    run: &'a Run<'a>,
    before: RunRecord,
}

impl<'a> Interim<'a> {
    pub(super) fn of(run: &'a Run<'a>, command: &'static str) -> Self {
        let particulars = Particulars { command, ..Particulars::default() };
        let record = record::assemble(run, particulars, Origin::of(run.settings).finish(), None);
        Self { run, before: RunRecord { complete: false, exit_code: UNMEASURED, ..record } }
    }

    /// With the soak so far. It is incomplete, and so never reads as a pass.
    pub(super) fn with(&self, soak: Soak, results: Vec<TestResult>) -> RunRecord {
        let (mut record, settings) = (self.before.clone(), self.run.settings);
        record.results.extend(results.into_iter().map(|result| self.run.finished(result)));
        record::summarise(&mut record, &[], &settings.claims, &settings.accepted_gaps);
        let duration_ms = self.run.started.elapsed().unwrap_or_default().as_millis() as u64;
        RunRecord { soak: Some(soak), duration_ms, ..record }
    }
}
