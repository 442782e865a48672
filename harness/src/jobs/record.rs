//! Puts a run's results together as its record.

use std::collections::BTreeSet;
use std::sync::PoisonError;
use std::time::SystemTime;

use sandproof_conformance::{Corpus, Promise};
use sandproof_reports::{
    self as reports, Budget, FORMAT, Host, PromiseResult, Provenance, RegistryDiff, RunRecord, Soak, TestResult,
};

use super::Run;
use crate::gap::Gap;
use crate::settings::Settings;
use crate::shard::Shard;
use crate::verdict::{self, Judgement};

/// No promise of a sandbox's, so it always gates.
pub(super) const CLAIMS: &str = "claims";
const NOT_YET_RUN: &str = "this adapter is marked \"not yet run\": it was written from the sandbox's documentation, so \
                           a failure may be the adapter's and not the sandbox's";
const FOREIGN_IMAGE: &str = "if the image is there and has no C library, an older one or another processor's, give the \
                             adapter a static probe: --param probe=FILE for the shipped ones";

/// What a command knows about its run, beside the results.
#[derive(Default)]
pub(crate) struct Particulars {
    pub(crate) command: &'static str,
    /// What narrowed the run, as typed.
    pub(crate) filters: Vec<String>,
    /// The promises that the run set out to measure. They appear in the record even with no result.
    pub(crate) scope: Vec<Promise>,
    /// The ids of the cases that it set out to run.
    pub(crate) cases: Vec<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) soak: Option<Soak>,
    pub(crate) budget: Option<Budget>,
    pub(crate) registry_diff: Option<RegistryDiff>,
}

/// `signal` is the one that interrupted the run, if one did.
pub(crate) fn assemble(
    run: &Run<'_>,
    particulars: Particulars,
    provenance: Provenance,
    signal: Option<u8>,
) -> RunRecord {
    let Run { settings, started, version, preflight, secrecy, audits, results, .. } = run;
    let mut results = results.lock().unwrap_or_else(PoisonError::into_inner).clone();
    if particulars.filters.is_empty() && signal.is_none() {
        results.extend(nothing_claimed(&settings.claims, particulars.shard.is_none().then_some(&results)));
    }
    let params = settings.adapter.param_values().iter().filter(|(_, value)| !value.is_empty());
    let mut notes = preflight.notes.clone();
    if settings.adapter.not_yet_run {
        notes.insert(0, NOT_YET_RUN.to_owned());
    }
    if settings.adapter.own_programs && settings.adapter.probe.is_none() && preflight.failure.is_some() {
        notes.push(FOREIGN_IMAGE.to_owned());
    }
    let is_unmatched = |id: &&str| results.iter().all(|result| result.id != *id);
    let expected = settings.known.ids(&settings.adapter.name).filter(|_| particulars.command == "gate");
    let unmatched: Vec<_> = expected.filter(|_| signal.is_none()).filter(is_unmatched).collect();
    let planned = particulars.cases.into_iter().chain(results.iter().map(|result| result.id.clone()));
    let shard = particulars.shard.map(|shard| describe(shard, settings, &unmatched, planned.collect()));
    notes.extend(unmatched.into_iter().filter(|_| shard.is_none()).map(unmatched_note));
    let mut record = RunRecord {
        complete: signal.is_none(),
        sandbox: reports::Sandbox {
            name: settings.adapter.name.clone(),
            version: version.clone(),
            startup_ms: preflight.failure.is_none().then_some(preflight.startup.as_millis() as u64),
            params: params.map(|(name, value)| (name.clone(), value.clone())).collect(),
            notes,
        },
        provenance: Provenance { shard, ..provenance },
        filters: particulars.filters.into_iter().chain(particulars.shard.map(Shard::filter)).collect(),
        soak: particulars.soak,
        budget: particulars.budget,
        registry_diff: particulars.registry_diff,
        policies: audits.least_policies(),
        results,
        ..blank(particulars.command, *started, corpus(&settings.corpus))
    };
    summarise(&mut record, &particulars.scope, &settings.claims, &settings.accepted_gaps);
    record.exit_code = signal.map_or_else(|| record.due_exit_code(), |number| 128 + number);
    secrecy.clear_record(&mut record);
    record
}

/// A whole run in which nothing could fail is no pass. One shard's `results` do not tell, so they are left out.
pub(super) fn nothing_claimed(claims: &[Promise], results: Option<&[TestResult]>) -> Option<TestResult> {
    let gates = |it: &TestResult| it.always_gates || claims.iter().any(|promise| promise.id() == it.promise);
    let is_of_sandbox = |result: &&TestResult| result.promise.parse::<Promise>().is_ok();
    let gates_nothing = |results: &[TestResult]| {
        results.iter().any(|it| is_of_sandbox(&it)) && !results.iter().filter(is_of_sandbox).any(gates)
    };
    let reason = match claims {
        [] => "the adapter claims no promise, so no failure of the sandbox could fail this run",
        _ if results.is_some_and(gates_nothing) => "this run measures none of the claimed promises",
        _ => return None,
    };
    Some(TestResult {
        title: "The run holds the sandbox to at least one promise".to_owned(),
        fix: "List promises under the adapter's `claims`, or give --profile.".to_owned(),
        ..Judgement::error(reason).into_result(format!("{CLAIMS}/any"), CLAIMS)
    })
}

/// Sorts the results, and sums them up by promise and by gap. The promises of `scope` appear even with no result.
pub(crate) fn summarise(record: &mut RunRecord, scope: &[Promise], claims: &[Promise], accepted: &[Gap]) {
    // `lint` alone has its findings in the order of the registry.
    if record.command != "lint" {
        record.results.sort_by_cached_key(|result| (result.promise.parse::<Promise>().ok(), result.id.clone()));
    }
    record.promises = promises(&record.results, scope, claims);
    let is_open = |gap: &Gap| record.promises.iter().any(|promise| promise.gaps.contains(&gap.name()));
    record.gaps = Gap::all().filter(is_open).map(|gap| gap.describe(accepted.contains(&gap))).collect();
}

/// The record of a run on this host that has come to nothing so far. It is incomplete, and so never reads as a pass.
pub(crate) fn blank(command: &str, started: SystemTime, corpus: reports::Corpus) -> RunRecord {
    RunRecord {
        format: FORMAT,
        complete: false,
        command: command.to_owned(),
        harness: env!("CARGO_PKG_VERSION").to_owned(),
        started: humantime::format_rfc3339_seconds(started).to_string(),
        duration_ms: started.elapsed().unwrap_or_default().as_millis() as u64,
        exit_code: verdict::UNMEASURED,
        host: host(),
        sandbox: reports::Sandbox::default(),
        corpus,
        provenance: Provenance::default(),
        filters: Vec::new(),
        promises: Vec::new(),
        gaps: Vec::new(),
        soak: None,
        budget: None,
        registry_diff: None,
        policies: Vec::new(),
        results: Vec::new(),
    }
}

fn describe(
    Shard { index, count }: Shard,
    settings: &Settings,
    unmatched: &[&str],
    planned: BTreeSet<String>,
) -> reports::Shard {
    let claims = Promise::ALL.iter().filter(|promise| settings.claims.contains(promise));
    reports::Shard {
        index,
        count,
        claims: claims.map(|promise| promise.id().to_owned()).collect(),
        accepted_gaps: Gap::all().filter(|gap| settings.accepted_gaps.contains(gap)).map(Gap::name).collect(),
        unmatched: unmatched.iter().map(ToString::to_string).collect(),
        planned: planned.into_iter().collect(),
    }
}

pub(super) fn unmatched_note(id: &str) -> String {
    format!("the known failure `{id}` matches no result")
}

/// A result may also belong to something that is no promise of a sandbox's, such as `lint`. That always gates.
fn promises(results: &[TestResult], scope: &[Promise], claims: &[Promise]) -> Vec<PromiseResult> {
    let ids = results.iter().map(|result| result.promise.as_str()).chain(scope.iter().map(|promise| promise.id()));
    let ids: BTreeSet<_> = ids.map(|id| (id.parse::<Promise>().ok(), id)).collect();
    let summarise = |(promise, id): (Option<Promise>, &str)| {
        let own: Vec<_> = results.iter().filter(|result| result.promise == id).collect();
        PromiseResult {
            id: id.to_owned(),
            claimed: promise.is_none_or(|promise| claims.contains(&promise))
                || own.iter().any(|it| it.always_gates && it.is_unexcused_failure()),
            status: verdict::status(&own),
            gaps: own.iter().filter_map(|result| result.gap.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        }
    };
    ids.into_iter().map(summarise).collect()
}

pub(crate) fn corpus(corpus: &Corpus) -> reports::Corpus {
    reports::Corpus { version: Corpus::VERSION.to_owned(), digest: corpus.digest(), cases: corpus.cases().len() }
}

pub(crate) fn host() -> Host {
    Host {
        os: std::env::consts::OS.to_owned(),
        arch: std::env::consts::ARCH.to_owned(),
        kernel: sysinfo::System::kernel_version().unwrap_or_default(),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        root: nix::unistd::geteuid().is_root(),
    }
}
