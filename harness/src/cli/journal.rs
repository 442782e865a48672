//! Keeps the output folder true while a run goes on, so that what a SIGKILL leaves there can be believed.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Once;

use sandproof_input::Problem;
use sandproof_reports::RunRecord;

use super::complain;

const REPORTS: [&str; 4] = ["run.json", "junit.xml", "summary.md", "report.html"];

pub(super) struct Journal<'a> {
    out: Option<&'a Path>,
    complaint: Once,
}

impl<'a> Journal<'a> {
    /// Removes the reports of an earlier run, which would otherwise be taken for this one's.
    pub(super) fn open(out: Option<&'a Path>) -> Result<Self, Problem> {
        for report in out.into_iter().flat_map(|out| REPORTS.map(|name| out.join(name))).filter(|it| !it.is_dir()) {
            if let Some(error) = std::fs::remove_file(&report).err().filter(|it| it.kind() != ErrorKind::NotFound) {
                let message = format!("cannot replace {}: {error}", report.display());
                return Err(Problem::new(message, "remove it, or give --out another folder"));
            }
        }
        Ok(Self { out, complaint: Once::new() })
    }

    /// The run goes on if this fails: the disk may have room again by its end.
    pub(super) fn log(&self, record: &RunRecord) {
        if let Some(Err(error)) = self.out.map(|out| sandproof_reports::write_all(record, out)) {
            self.complaint.call_once(|| complain(&format!("cannot log the run so far: {error}")));
        }
    }
}
