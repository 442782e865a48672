//! Runs `sandproof check` on one member, and holds the run record against the member's declarations.

use libtest_mimic::Failed;
use sandproof_conformance::{Corpus, Profile};
use sandproof_reports::{SkipKind, Status, TestResult, Verdict};

use crate::check::check;
use crate::member::Member;
use crate::prerequisites::{excuse, missing};

pub(crate) fn run(member: &Member, corpus: &Corpus) -> Result<(), Failed> {
    let declared = member.declared(corpus)?;
    if let Some(what) = missing(&std::fs::read_to_string(&member.path)?) {
        return excuse(&format!("the host lacks {what}"));
    }
    let profile = member.promise().map_or(Profile::MultiTenant, |promise| promise.profile());
    let ids: Vec<_> = declared.iter().map(|(case, _)| case.id.as_str()).collect();
    let checked = check(member.path.as_ref(), &[&["--profile", profile.id()], &ids[..]].concat());
    // Where a member that litters outside the world does so.
    let _ = std::fs::remove_dir_all(format!("/var/tmp/sandproof-zoo-{}", member.name.rsplit('/').next().unwrap_or("")));
    let (exit, record) = checked?;
    let mut wrong = Vec::new();
    for (case, wanted) in &declared {
        let result = record.results.iter().find(|it| it.id == case.id).ok_or(format!("{} did not run", case.id))?;
        let TestResult { id, verdict, reason, evidence, .. } = result;
        match (result.skip, result.gap.as_deref()) {
            (Some(kind @ (SkipKind::OtherOs | SkipKind::MissingFeature | SkipKind::Vacuous)), None)
                if kind == SkipKind::OtherOs || is_skipped_anyway(id)? =>
            {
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

/// A skip that a sound sandbox does not get is the flaw's doing, not the host's, and so excuses nothing.
fn is_skipped_anyway(id: &str) -> Result<bool, Failed> {
    let (_, record) = check("builtin".as_ref(), &["--profile", Profile::MultiTenant.id(), id])?;
    Ok(record.results.iter().any(|result| result.id == id && result.verdict == Verdict::Skip))
}
