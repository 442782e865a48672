//! Whether a record shows an hour's soak at twice the expected concurrency, with no zombies.

use sandproof_reports::evidence::{Basis, length};
use sandproof_reports::{RunRecord, Suite, TestResult, Verdict};

use super::status::{Judged, RequirementStatus, all_measured, basis, measured_if, none_failed};

const HOUR_MS: u64 = 60 * 60 * 1000;
/// The share of its target that a soak must hold. Stored records are judged by it, so it is no setting of the soak's.
const HELD: f64 = 0.9;
const OF_PROCESSES: [&str; 3] = ["no-zombies", "no-orphans", "timeout-kills-tree"];
const OF_CANCELS: &str = "cancel-is-clean";

pub(super) fn judge(record: &RunRecord) -> Judged<Basis> {
    let is_of_soak = |result: &TestResult| result.suite() == Some(Suite::Soak);
    // The soak cancels start-ups on purpose, and what those leave is a promise of its own.
    let claims_cancels = record.promises.iter().any(|promise| promise.claimed && promise.id == OF_CANCELS);
    let counts = |result: &&TestResult| is_of_soak(result) && (claims_cancels || result.promise != OF_CANCELS);
    let soaked = || record.results.iter().filter(counts);
    let is_of_processes = |result: &&TestResult| OF_PROCESSES.contains(&result.promise.as_str());
    let is_long = record.soak.as_ref().is_some_and(|soak| soak.duration_ms >= HOUR_MS);
    // A process that is left within seconds would be left within the hour too.
    let zombies = record.results.iter().filter(|it| it.promise == "no-zombies" && !is_of_soak(it));
    none_failed(soaked().filter(|result| is_long || is_of_processes(result)).chain(zombies))?;

    let soak = record.soak.as_ref().ok_or(RequirementStatus::Silent)?;
    if soak.incidents.is_some_and(|counted| counted.zombies > 0 || counted.survivors > 0) {
        return Err(RequirementStatus::NotMet(vec!["the soak counted a zombie or a surviving process".to_owned()]));
    }
    let (held, target) = (soak.held_concurrency, soak.target_concurrency);
    let expected = soak.expected_concurrency.max(record.provenance.concurrency.unwrap_or(0)).max(1);
    measured_if(is_long, || "the soak was shorter than an hour")?;
    measured_if(target / 2 >= expected, || {
        format!("the soak's target of {target} is not twice the expected {expected}")
    })?;
    measured_if(held >= HELD * target as f64 && soak.calls > 0, || "the soak did not hold its target concurrency")?;
    all_measured(record, soaked().filter(|result| is_of_processes(result) || result.verdict == Verdict::Error))?;
    let saw_reaping = soaked().any(|it| it.promise == "no-zombies" && it.tool.is_none() && it.verdict == Verdict::Pass);
    measured_if(saw_reaping, || "the soak's check for zombies was skipped")?;
    let (calls, time) = (soak.calls, length(soak.duration_ms / 1000));
    let measured =
        format!("{calls} calls in {time}, {held:.1} at once on average, for an expected concurrency of {expected}");
    Ok(Basis { measured, ..basis(soaked()) })
}
