//! What one record says about one requirement, and the rules for reading results.

use sandproof_reports::evidence::Basis;
use sandproof_reports::{RunRecord, SkipKind, TestResult, Verdict};

/// It is not yet asked whether the run is one that can meet anything.
pub(super) enum RequirementStatus {
    /// The run did not set out to measure it.
    Silent,
    Met(Basis),
    NotMet(Vec<String>),
    Unmeasured(String),
}

/// A finding that ends the judgement early is the error, so that a rule reads as a list of conditions.
pub(super) type Judged<T> = Result<T, RequirementStatus>;

/// A waiver changes nothing.
pub(super) fn none_failed<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Judged<()> {
    let failures = results.into_iter().filter(|result| result.verdict == Verdict::Fail);
    let describe =
        |it: &TestResult| format!("{} failed{}", it.id, if it.known.is_some() { " under a waiver" } else { "" });
    let failures: Vec<_> = failures.map(describe).collect();
    if failures.is_empty() { Ok(()) } else { Err(RequirementStatus::NotMet(failures)) }
}

/// No error and no gap. A case that does not apply to the host or the sandbox may be skipped.
pub(super) fn all_measured<'a>(record: &RunRecord, results: impl IntoIterator<Item = &'a TestResult>) -> Judged<()> {
    use SkipKind::{MissingFeature, NotApplicable, OtherOs, Vacuous};
    let lack = |result: &TestResult| match (result.verdict, &result.gap, result.skip) {
        (Verdict::Error, ..) => Some(format!("{} proved nothing", result.id)),
        (_, Some(gap), _) => {
            let accepted = if record.gaps.iter().any(|it| it.name == *gap && it.accepted) { "accepted " } else { "" };
            Some(format!("the {accepted}gap {gap} left {} partly unmeasured", result.promise))
        }
        (Verdict::Skip, _, Some(OtherOs | MissingFeature | NotApplicable | Vacuous)) => None,
        (Verdict::Skip, ..) => Some(format!("{} was skipped", result.id)),
        _ => None,
    };
    results.into_iter().find_map(lack).map_or(Ok(()), |why| Err(RequirementStatus::Unmeasured(why)))
}

pub(super) fn has_passed(record: &RunRecord, id: &str) -> Judged<()> {
    let passed = record.results.iter().any(|result| result.id == id && result.verdict == Verdict::Pass);
    measured_if(passed, || format!("{id} was skipped or did not run"))
}

pub(super) fn measured_if<T: Into<String>>(condition: bool, otherwise: impl FnOnce() -> T) -> Judged<()> {
    if condition { Ok(()) } else { Err(RequirementStatus::Unmeasured(otherwise().into())) }
}

pub(super) fn silent_unless(condition: bool) -> Judged<()> {
    if condition { Ok(()) } else { Err(RequirementStatus::Silent) }
}

pub(super) fn basis<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Basis {
    let mut basis = Basis::default();
    for result in results {
        let ids = if result.verdict == Verdict::Pass { &mut basis.passed } else { &mut basis.skipped };
        ids.push(result.id.clone());
    }
    basis
}
