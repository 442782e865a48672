//! What GitHub Actions shows of a run: annotations, the job summary and a step's outputs.

mod annotation;
mod findings;
mod summary;

pub use annotation::{Annotation, Level};
pub use findings::annotations;
pub use summary::{MOST_SUMMARY_BYTES, job_summary};

use crate::RunRecord;
use crate::outline::Conclusion;

/// Lines for the file that `GITHUB_OUTPUT` names. They hold no text from a tool or sandbox.
pub fn outputs(record: &RunRecord) -> String {
    let verdict = Conclusion::of(record).word.to_lowercase().replace(' ', "-");
    format!("verdict={verdict}\nexit-code={}\n", record.exit_code)
}
