//! One run, as the head of its column describes it.

use crate::RunRecord;
use crate::outline;

pub(super) struct Column<'a> {
    /// The sandbox's name, and its place if another column has the same.
    pub(super) label: String,
    pub(super) record: &'a RunRecord,
}

impl<'a> Column<'a> {
    pub(super) fn all(records: &'a [RunRecord]) -> Vec<Self> {
        let column = |(place, record): (usize, &'a RunRecord)| {
            let name = &record.sandbox.name;
            let shared = records.iter().filter(|other| other.sandbox.name == *name).count() > 1;
            Self { label: if shared { format!("{name} ({})", place + 1) } else { name.clone() }, record }
        };
        records.iter().enumerate().map(column).collect()
    }

    pub(super) fn version(&self) -> String {
        let version = self.record.sandbox.version.trim();
        if version.is_empty() { "unknown" } else { version }.to_owned()
    }

    /// The time of one empty call. It holds no text from the record.
    pub(super) fn startup(&self) -> String {
        self.record.sandbox.startup_ms.map_or("not measured".into(), |ms| format!("{ms} ms"))
    }

    pub(super) fn host(&self) -> String {
        outline::host(&self.record.host)
    }

    pub(super) fn corpus(&self) -> String {
        let corpus = &self.record.corpus;
        format!("{}, {}, {}", corpus.version, outline::count(corpus.cases, "case"), short(&corpus.digest))
    }

    /// The adapter's digest and the values of its parameters.
    pub(super) fn setup(&self) -> String {
        let adapter = self.record.provenance.adapter_digest.as_deref().map_or("unknown".into(), short);
        let params = self.record.sandbox.params.iter().map(|(name, value)| format!(", {name}={value}"));
        format!("adapter {adapter}{}", params.collect::<String>())
    }

    /// An older record does not name its adapter, which is no sign of a change.
    pub(super) fn is_set_up_unlike(&self, other: &Self) -> bool {
        let digests =
            self.record.provenance.adapter_digest.as_ref().zip(other.record.provenance.adapter_digest.as_ref());
        digests.is_some_and(|(own, others)| own != others) || self.record.sandbox.params != other.record.sandbox.params
    }
}

fn short(digest: &str) -> String {
    digest.chars().take("sha256:".len() + 12).collect()
}

/// Whether the run set out to run cases of the corpus, as `tools`, `soak` and `lint` do not.
pub(super) fn runs_corpus(record: &RunRecord) -> bool {
    ["check", "gate"].contains(&record.command.as_str())
}

pub(super) fn is_interrupted(record: &RunRecord) -> bool {
    !record.complete || record.exit_code >= 128
}
