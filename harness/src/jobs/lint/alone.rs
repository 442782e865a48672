//! The run record of `lint` on its own, when no sandbox starts and no trial runs.

use std::path::Path;
use std::time::SystemTime;

use sandproof_conformance::Corpus;
use sandproof_input::Problem;
use sandproof_reports::{RunRecord, Sandbox};

use super::Report;
use crate::jobs::provenance::Origin;
use crate::jobs::record;
use crate::jobs::secrecy::Secrecy;
use crate::known::KnownFailures;
use crate::registry::Registry;
use crate::sandbox::{Adapter, AdapterText};

impl Report {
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
        let origin = Origin::of_files(Some(registry), adapter.as_ref(), &known);
        let secrecy = Secrecy::new(Some(registry), adapter.as_ref(), &[]);
        for result in &mut self.results {
            known.mark(result, &name);
            secrecy.clear_result(result);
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
        record::summarise(&mut record, &[], &[], &[]);
        secrecy.clear_record(&mut record);
        Ok(RunRecord { exit_code: record.due_exit_code(), ..record })
    }
}
