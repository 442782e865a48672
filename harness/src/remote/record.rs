//! Whether the record that came back can be believed, and the record of a run that brought none.

use std::time::SystemTime;

use sandproof_reports::{self as reports, Host, RunRecord, Sandbox, TestResult};

use super::link::{LinkState, manner};
use crate::judge::{self, HELD, Judgement, UNMEASURED};
use crate::record;

/// It is no promise of a sandbox's, so it always gates.
const TRANSPORT: &str = "remote";

/// `status` is the exit status of ssh. The error says why the record is not that of the run that was ordered.
pub(crate) fn check(
    record: &RunRecord,
    status: Option<i32>,
    command: &str,
    corpus: &reports::Corpus,
) -> Result<(), String> {
    let code = record.exit_code;
    if status != Some(code.into()) {
        Err(format!("the record says exit {code}, and ssh ended {}", manner(status)))
    } else if record.command != command {
        Err(format!("the record is of `{}`, not of `{command}`", record.command))
    } else if record.corpus != *corpus {
        Err("the remote harness had other cases than this one; does a link lead out of a folder of cases?".to_owned())
    } else if code == HELD && (record.due_exit_code() != HELD || !record.complete) {
        Err("the record says exit 0, which its results do not bear out".to_owned())
    } else {
        Ok(())
    }
}

/// It replaces any older record under `--out`, and keeps none of the results that were shown on the way.
pub(crate) fn of_failure(
    link_state: LinkState,
    why: String,
    command: &str,
    corpus: reports::Corpus,
    started: SystemTime,
) -> RunRecord {
    let results = vec![TestResult {
        title: "The remote machine makes the run and sends its record".to_owned(),
        fix: "Check that ssh reaches the machine, and run again. Nothing is known about the sandbox.".to_owned(),
        ..Judgement { evidence: link_state.complaints, ..Judgement::error(why) }
            .into_result(format!("{TRANSPORT}/transport"), TRANSPORT)
    }];
    let unknown = || "unknown".to_owned();
    let nowhere = || Host { os: unknown(), arch: unknown(), kernel: String::new(), cores: 0, root: false };
    let mut record = RunRecord {
        exit_code: link_state.signal.map_or(UNMEASURED, |signal| 128 + signal),
        host: link_state.host.unwrap_or_else(nowhere),
        sandbox: Sandbox { name: link_state.sandbox.unwrap_or_else(unknown), ..Sandbox::default() },
        results,
        ..record::blank(command, started, corpus)
    };
    judge::summarise(&mut record, &[], &[], &[]);
    record
}
