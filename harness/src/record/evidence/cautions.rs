//! What a reader must know before relying on the checklist.

use std::collections::BTreeSet;

use sandproof_reports::evidence::{Acceptance, Evidence, Omission, Run, length, run_names};

use crate::judge::UNMEASURED;

/// `named` are the user ids that are said to be dedicated.
pub(super) fn of(evidence: &Evidence, named: &[u32], is_unfinished: bool) -> Vec<String> {
    let runs = |what: &str, is_so: &dyn Fn(&Run) -> bool| {
        let numbers: Vec<_> = evidence.runs.iter().filter(|run| is_so(run)).map(|run| run.number).collect();
        (!numbers.is_empty()).then(|| format!("{what}: {}.", run_names(&numbers)))
    };
    let left_out = |what: &str, why| {
        let records = evidence.left_out.iter().filter(|record| record.why == why).count();
        (records > 0).then(|| format!("{what}: {records}."))
    };
    let broken = evidence.promises.iter().filter(|promise| promise.finding.status == Acceptance::NotMet);
    let broken: Vec<_> = broken.map(|promise| promise.id.as_str()).collect();
    let counted = || evidence.runs.iter().filter(|run| run.counted);
    let adapters: BTreeSet<_> = counted().filter(|run| run.command != "lint").map(Run::adapter).collect();
    let (gaps, uids) = (&evidence.gaps, named.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
    let cautions = [
        runs("Runs that failed", &|run| run.counted && run.failed),
        (!broken.is_empty())
            .then(|| format!("Promises that broke, whether or not they were claimed: {}.", broken.join(", "))),
        runs("Runs that could not measure all that they claim", &|run| run.counted && run.exit_code == UNMEASURED),
        runs("Records that contradict themselves or each other, and may have been edited", &|run| run.suspect),
        runs("Runs of another sandbox, which are listed and not counted", &|run| run.sandbox.name != evidence.sandbox),
        runs("Runs that claim to have started after the bundle was made", &|run| run.started > evidence.made),
        runs("Runs of a checkout with uncommitted changes", &|run| run.counted && run.provenance.dirty == Some(true)),
        (adapters.len() > 1)
            .then(|| format!("The sandbox was started in {} ways, which Setups lists.", adapters.len())),
        (!gaps.longer.is_empty()).then(|| {
            let (allowed, longest) = (length(gaps.allowed_s), length(gaps.longest_s));
            format!("Stretches of over {allowed} with no whole run: {}, the longest {longest}.", gaps.longer.len())
        }),
        left_out("Records from outside the period, which are listed and not counted", Omission::OutsideThePeriod),
        left_out("Records that were given more than once, and are counted once", Omission::Duplicate),
        (!named.is_empty()).then(|| format!("That uid {uids} is dedicated is the word of the bundle's maker.")),
        is_unfinished.then(|| "The period had not ended when the bundle was made.".to_owned()),
    ];
    cautions.into_iter().flatten().collect()
}
