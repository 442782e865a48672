//! Puts what `lint` found into a record when no sandbox starts here: on its own, or beside a remote run.

use std::path::Path;
use std::time::SystemTime;

use sandproof_conformance::Corpus;
use sandproof_input::Problem;
use sandproof_reports::{RunRecord, Sandbox};

use super::Report;
use crate::config::adapter::AdapterText;
use crate::config::known_failures::WIDENING_RULE;
use crate::config::{Adapter, KnownFailures, Registry};
use crate::judge;
use crate::record::{self, ProvenanceDraft, RecordRedactor};

impl Report {
    /// The repository stays on this machine, so a remote run's `record` lacks the comparison with the base.
    pub(crate) fn add_comparison(mut self, record: &mut RunRecord, registry: &Registry) {
        let redactor = RecordRedactor::new(Some(registry), None, &[]);
        self.results.retain(|result| result.rule() == Some(WIDENING_RULE));
        self.results.iter_mut().for_each(|result| redactor.clear_result(result));
        record
            .provenance
            .shard
            .iter_mut()
            .for_each(|shard| shard.planned.extend(self.results.iter().map(|it| it.id.clone())));
        record.results.extend(self.results);
        record.registry_diff = self.diff;
        redactor.clear_record(record);
        let accepted: Vec<_> =
            record.gaps.iter().filter(|it| it.accepted).filter_map(|it| it.name.parse().ok()).collect();
        let (scope, claims) = judge::scope_and_claims(record.promises.iter());
        judge::summarise(record, &scope, &claims, &accepted);
        record.exit_code = if record.complete { record.due_exit_code() } else { record.exit_code };
    }

    /// The registry's known failures apply, as they do in `gate`.
    pub(crate) fn into_record(mut self, registry: &Registry, started: SystemTime) -> Result<RunRecord, Problem> {
        let written = registry.gate.sandbox_name();
        let unknown = |why, help| registry.place.key("gate").key("sandbox").problem(why, help);
        // Lint must work on a machine that lacks the sandbox, and so its programs, or an adapter at an absolute path.
        let adapter = match AdapterText::find(written, &registry.folder, unknown) {
            Ok(text) => Adapter::parse(&text).ok(),
            Err(_) if Path::new(written).is_absolute() => None,
            Err(problem) => return Err(problem),
        };
        let name = adapter.as_ref().map_or(written, |found| &found.name).to_owned();
        let known = registry.gate.known_failures.as_deref().map(KnownFailures::load).transpose()?.unwrap_or_default();
        let origin = ProvenanceDraft::of_files(Some(registry), adapter.as_ref(), &known);
        let redactor = RecordRedactor::new(Some(registry), adapter.as_ref(), &[]);
        for result in &mut self.results {
            known.mark(result, &name);
            redactor.clear_result(result);
        }
        let corpus = record::corpus(&Corpus::load(&registry.gate.cases)?);
        let mut record = RunRecord {
            complete: true,
            sandbox: Sandbox { name, ..Sandbox::default() },
            provenance: origin.finish(),
            budget: Some(self.budget),
            registry_diff: self.diff,
            results: self.results,
            ..record::blank("lint", started, corpus)
        };
        judge::summarise(&mut record, &[], &[], &[]);
        redactor.clear_record(&mut record);
        Ok(RunRecord { exit_code: record.due_exit_code(), ..record })
    }
}
