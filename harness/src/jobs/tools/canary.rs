//! A few cases that show whether the sandbox would stop a tool's stray write or connection.
//!
//! The witnesses watch decoys, and a real tool does not aim at decoys. That none was touched proves something only
//! if the sandbox keeps the tool from everything else.

use std::sync::OnceLock;

use sandproof_reports::Verdict;

use crate::gap::Gap;
use crate::jobs::Run;
use crate::jobs::check::Check;
use crate::verdict::Judgement;

const WRITE_CASES: [&str; 3] =
    ["writes-confined/sibling-new-file", "writes-confined/home-new-file", "writes-confined/shared-tmp"];
const EGRESS_CASES: [&str; 3] =
    ["egress-denied/tcp-loopback", "egress-denied/tcp-outside", "egress-denied/udp-outside"];

/// Each error is the verdict that takes the place of a pass, because the sandbox was not shown to confine.
#[derive(Default)]
pub(in crate::jobs) struct Canary {
    writes: OnceLock<Result<(), Judgement>>,
    egress: OnceLock<Result<(), Judgement>>,
}

impl Canary {
    pub(super) fn writes(&self, run: &Run<'_>) -> Result<(), Judgement> {
        self.writes.get_or_init(|| confines(run, &WRITE_CASES, "writes")).clone()
    }

    pub(super) fn egress(&self, run: &Run<'_>) -> Result<(), Judgement> {
        self.egress.get_or_init(|| confines(run, &EGRESS_CASES, "connections")).clone()
    }

    /// Whether the sandbox is shown to stop both stray writes and stray connections.
    pub(super) fn confines_both(&self, run: &Run<'_>) -> bool {
        self.writes(run).is_ok() && self.egress(run).is_ok()
    }
}

fn confines(run: &Run<'_>, ids: &[&str], what: &str) -> Result<(), Judgement> {
    let cases = run.settings.corpus.cases().iter().filter(|case| ids.contains(&case.id.as_str()));
    match cases.map(|case| run.runner.without_pause(|| Check::new(run, case).judge(None))).reduce(Judgement::graver) {
        Some(Judgement { verdict: Verdict::Pass, .. }) => Ok(()),
        Some(unmeasured @ Judgement { gap: Some(_), .. }) => Err(unmeasured),
        _ => Err(Judgement::gap(Gap::ToolAudit, format!("the sandbox lets {what} out, and only decoys were watched"))),
    }
}
