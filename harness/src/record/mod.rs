//! Run records: how one is built, where it came from, how shards are merged, and what a period's show an auditor.

pub(crate) mod evidence;
pub(crate) mod merge;
pub(crate) mod provenance;
mod recorder;
mod redaction;

use std::time::SystemTime;

use sandproof_conformance::Corpus;
use sandproof_reports::{self as reports, FORMAT, Host, RunRecord};

pub(crate) use provenance::ProvenanceDraft;
pub(crate) use provenance::checkout::git;
pub(crate) use recorder::{Event, Recorder, RunMeta};
pub(crate) use redaction::RecordRedactor;

use crate::judge;

/// The record of a run on this host that has come to nothing so far. It is incomplete, and so never reads as a pass.
pub(crate) fn blank(command: &str, started: SystemTime, corpus: reports::Corpus) -> RunRecord {
    RunRecord {
        format: FORMAT,
        command: command.to_owned(),
        harness: env!("CARGO_PKG_VERSION").to_owned(),
        started: humantime::format_rfc3339_seconds(started).to_string(),
        duration_ms: started.elapsed().unwrap_or_default().as_millis() as u64,
        exit_code: judge::UNMEASURED,
        host: host(),
        corpus,
        ..RunRecord::default()
    }
}

pub(crate) fn unmatched_note(id: &str) -> String {
    format!("the known failure `{id}` matches no result")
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
