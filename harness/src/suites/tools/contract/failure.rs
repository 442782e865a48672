//! A tool fails loudly, and the caller must get a code and a bounded excerpt in place of its stderr.

use serde_json::Value;

use super::{Clause, Exercise, faults};
use crate::judge::{Findings, Judgement};
use crate::suites::Testbed;

pub(super) const CLAUSE: Clause = Clause {
    name: "structured-failure",
    title: "A tool's failure comes back as a code, and not as raw stderr",
    fix: "Use a sandbox that passes the tool's exit status through, and keeps stderr apart from stdout.",
    measure,
};

const COMPLAINT: &str = "Traceback: the tool's own words. ";
/// Together they are well over the cap on the excerpt.
const COMPLAINTS: usize = 500;

fn measure(testbed: &Testbed<'_>) -> Result<Findings, Judgement> {
    let noise = COMPLAINT.repeat(COMPLAINTS);
    let script = r#"printf '%s\n' "$1" >&2; exit 7"#;
    let done = Exercise { script, words: &[&noise], ..Exercise::default() }.make(testbed)?;
    // A failed clean-up takes the place of the tool's own failure in the reply.
    let control = (!done.printed(&noise)).then_some("the tool was not seen to complain");
    if control.is_some() || done.seen.unclean.is_some() {
        return Ok(done.findings(Vec::new(), control, ""));
    }
    let (reply, error) = (&done.reply, &done.reply["error"]);
    let log: Value = serde_json::from_str(&done.report.log).unwrap_or_default();
    let found = faults([
        (reply["ok"] != false, "a tool that exited with status 7 was not reported as failed"),
        (error["code"] != "TOOL_FAILED" || error["retry"] != false, "the error is not a terminal TOOL_FAILED"),
        (reply["exit_code"] != 7, "the reply does not give the tool's exit status"),
        (error.to_string().contains(COMPLAINT), "the error quotes the tool's stderr"),
        (done.report.reply.contains(&noise), "the reply holds the whole of the tool's stderr"),
        (done.report.log.lines().count() != 1 || log["error"] != *error, "the log is not one line with that error"),
    ]);
    Ok(done.findings(found, None, "a tool complained and exited with status 7, and the reply was TOOL_FAILED"))
}
