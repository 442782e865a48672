//! Runs `sandproof check` on one member, and holds the run record against the member's declarations.

use std::process::Command;

use libtest_mimic::Failed;
use sandproof_conformance::{Corpus, Profile};
use sandproof_reports::{RunRecord, SkipKind, Status, TestResult, Verdict};

use crate::member::{Declared, Member};
use crate::prerequisites::{excuse, missing};

pub(crate) fn run(member: &Member, corpus: &Corpus) -> Result<(), Failed> {
    let declared = member.declared(corpus)?;
    if let Some(what) = missing(&std::fs::read_to_string(&member.path)?) {
        return excuse(&format!("the host lacks {what}"));
    }
    let (exit, record) = check(member, &declared)?;
    let mut wrong = Vec::new();
    for (case, wanted) in &declared {
        let result = record.results.iter().find(|it| it.id == case.id).ok_or(format!("{} did not run", case.id))?;
        let TestResult { id, verdict, reason, evidence, .. } = result;
        match (result.skip, result.gap.as_deref()) {
            (Some(kind @ (SkipKind::OtherOs | SkipKind::MissingFeature | SkipKind::Vacuous)), None) => {
                println!("exempt {id} ({kind:?}): {reason}");
            }
            (_, Some("outside-network")) => excuse(&format!("{id}: {reason}"))?,
            _ if verdict == wanted => {}
            _ => wrong.push(format!("{id}: {verdict:?} instead of {wanted:?}: {reason} {evidence:?}")),
        }
    }
    if !wrong.is_empty() {
        return Err(wrong.join("\n").into());
    }
    let Some(promise) = member.promise().map(|promise| promise.id()) else { return Ok(()) };
    if !record.results.iter().any(|result| result.promise == promise && result.verdict == Verdict::Fail) {
        return excuse("every case that shows the flaw is skipped on this host");
    }
    let standing = record.promises.iter().find(|it| it.id == promise).map(|it| (it.claimed, it.status));
    if (exit, standing) != (Some(1), Some((true, Status::Broken))) {
        return Err(format!("{promise} stands as {standing:?}, and the run exited with {exit:?}").into());
    }
    Ok(())
}

/// Runs the declared cases under the narrowest profile that claims the member's promise.
fn check(member: &Member, declared: &[Declared<'_>]) -> Result<(Option<i32>, RunRecord), Failed> {
    let profile = member.promise().map_or(Profile::MultiTenant, |promise| promise.profile());
    let out = tempfile::tempdir()?;
    let output = Command::new(env!("CARGO_BIN_EXE_sandproof"))
        .current_dir(&out)
        .args(["check", "--out", ".", "--profile", profile.id(), "--sandbox"])
        .arg(&member.path)
        .args(declared.iter().map(|(case, _)| &case.id))
        .output()?;
    let record = sandproof_reports::read(&out.path().join("run.json"))
        .map_err(|error| format!("{error}\n{}", String::from_utf8_lossy(&output.stderr)))?;
    Ok((output.status.code(), record))
}
