//! Collects the results of a run as they come in, and makes its record.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use sandproof_conformance::{Case, Promise};
use sandproof_reports::{self as reports, Budget, LeastPolicy, Provenance, RegistryDiff, RunRecord, Soak, TestResult};

use super::{ProvenanceDraft, RecordRedactor, blank, corpus, unmatched_note};
use crate::config::{Gap, Settings, Shard};
use crate::judge;

/// What a reporter can show while the run goes on.
pub(crate) enum Event<'a> {
    /// A stage starts, and will advance this many times.
    Starting {
        what: String,
        steps: u64,
    },
    Advanced,
    /// A launch is over. Each line has a label, and none has a secret.
    Launched(Vec<(String, String)>),
    Finished(&'a TestResult),
    /// The figures of a soak so far.
    Soaking(&'a Soak),
    /// A soak's first failure or error of a kind. Its result comes at the end.
    FirstFailure(&'a TestResult),
    /// The record of the run so far.
    Logged(&'a RunRecord),
}

/// What a command knows about its run, beside the results.
#[derive(Default)]
pub(crate) struct RunMeta<'a> {
    /// What narrowed the run, as typed.
    pub(crate) filters: Vec<String>,
    /// Those that the run set out to measure. Their promises appear in the record even with no result.
    pub(crate) cases: &'a [&'a Case],
    pub(crate) shard: Option<Shard>,
    pub(crate) soak: Option<Soak>,
    pub(crate) budget: Option<Budget>,
    pub(crate) registry_diff: Option<RegistryDiff>,
    pub(crate) policies: Vec<LeastPolicy>,
}

pub(crate) struct Recorder<'a> {
    settings: &'a Settings,
    pub(crate) notify: &'a (dyn Fn(Event<'_>) + Sync),
    started: SystemTime,
    redactor: RecordRedactor,
    /// It is incomplete, and so never reads as a pass.
    record: Mutex<RunRecord>,
    provenance: LazyLock<Provenance, Box<dyn FnOnce() -> Provenance + Send>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(settings: &'a Settings, command: &str, notify: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        let (started, provenance) = (SystemTime::now(), ProvenanceDraft::of(settings));
        let redactor = RecordRedactor::of(settings);
        let record = blank(command, started, corpus(&settings.corpus)).into();
        Self {
            settings,
            notify,
            started,
            redactor,
            record,
            provenance: LazyLock::new(Box::new(|| provenance.finish())),
        }
    }

    pub(crate) fn set_sandbox(&self, sandbox: reports::Sandbox) {
        self.record.lock().unwrap_or_else(PoisonError::into_inner).sandbox = sandbox;
    }

    /// The shell command that runs `words` with this run's sandbox and files.
    pub(crate) fn rerun(&self, words: &[&str]) -> String {
        self.settings.rerun(words)
    }

    pub(crate) fn add(&self, result: TestResult) {
        let result = self.as_shown(result);
        (self.notify)(Event::Finished(&result));
        self.record.lock().unwrap_or_else(PoisonError::into_inner).results.push(result);
    }

    /// Without secrets, and marked if it is a known failure.
    pub(crate) fn as_shown(&self, mut result: TestResult) -> TestResult {
        self.settings.known.mark(&mut result, &self.settings.adapter.name);
        self.redactor.clear_result(&mut result);
        result
    }

    /// The record so far and `more` results, for a run that may never get to write its last one.
    pub(crate) fn partial(&self, meta: RunMeta<'_>, more: Vec<TestResult>) -> RunRecord {
        let RunMeta { mut filters, cases, shard, soak, budget, registry_diff, policies } = meta;
        filters.extend(shard.map(Shard::filter));
        let (provenance, duration_ms) =
            (self.provenance.clone(), self.started.elapsed().unwrap_or_default().as_millis() as u64);
        let so_far = self.record.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut record =
            RunRecord { provenance, duration_ms, filters, soak, budget, registry_diff, policies, ..so_far };
        record.results.extend(more.into_iter().map(|result| self.as_shown(result)));
        let scope: Vec<_> = cases.iter().map(|case| case.promise).collect();
        judge::summarise(&mut record, &scope, &self.settings.claims, &self.settings.accepted_gaps);
        self.redactor.clear_record(&mut record);
        record
    }

    /// `signal` is the one that interrupted the run, if one did.
    pub(crate) fn finish(&self, meta: RunMeta<'_>, signal: Option<u8>) -> RunRecord {
        let Settings { claims, accepted_gaps, known, adapter, .. } = self.settings;
        let (shard, cases, is_whole) = (meta.shard, meta.cases, meta.filters.is_empty() && signal.is_none());
        let so_far = self.record.lock().unwrap_or_else(PoisonError::into_inner).results.clone();
        let unclaimed = judge::nothing_claimed(claims, shard.is_none().then_some(&so_far)).filter(|_| is_whole);
        let mut record = self.partial(meta, unclaimed.into_iter().collect());
        let ids: BTreeSet<_> = record.results.iter().map(|result| result.id.as_str()).collect();
        let expected = known.ids(&adapter.name).filter(|_| record.command == "gate" && signal.is_none());
        let unmatched = expected.filter(|id| !ids.contains(id));
        match shard {
            None => record.sandbox.notes.extend(unmatched.map(unmatched_note)),
            Some(Shard { index, count }) => {
                let planned = BTreeSet::from_iter(ids.iter().copied().chain(cases.iter().map(|it| it.id.as_str())));
                record.provenance.shard = Some(reports::Shard {
                    index,
                    count,
                    claims: Promise::ALL.iter().filter(|it| claims.contains(it)).map(Promise::to_string).collect(),
                    accepted_gaps: Gap::all().filter(|gap| accepted_gaps.contains(gap)).map(Gap::name).collect(),
                    unmatched: unmatched.map(str::to_owned).collect(),
                    planned: planned.into_iter().map(str::to_owned).collect(),
                });
            }
        }
        let exit_code = signal.map_or_else(|| record.due_exit_code(), |number| 128 + number);
        RunRecord { complete: signal.is_none(), exit_code, ..record }
    }
}
