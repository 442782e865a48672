//! What a line of the checklist can require, and how one record is held against it.

use sandproof_conformance::{Profile, Promise};
use sandproof_reports::evidence::{Basis, length};
use sandproof_reports::{RunRecord, Status, Suite, TestResult, Verdict};

use super::status::{
    Judged, RequirementStatus, all_measured, basis, has_passed, measured_if, none_failed, silent_unless,
};
use super::{account, soak};

#[derive(Clone, Copy)]
pub(super) enum Requirement {
    /// Its cases ran, and none of its results is a failure, an error or a gap.
    Promise {
        id: &'static str,
        /// The cases that are its point. Other passes do not make up for a skip of one.
        needs: &'static [&'static str],
        /// The rules of `lint` whose failure counts against it.
        failed_by: &'static [&'static str],
    },
    /// Each of these passed.
    Results(&'static [&'static str]),
    Deadlines,
    Soak,
    Account,
    MacOs,
}

impl Requirement {
    pub(super) fn whole(promise: &'static str) -> Self {
        Self::Promise { id: promise, needs: &[], failed_by: &[] }
    }

    /// Whether one run that meets it says nothing about the others.
    pub(super) fn is_of_every_run(self) -> bool {
        matches!(self, Self::Account | Self::Deadlines)
    }

    pub(super) fn is_of_timeouts(self) -> bool {
        matches!(self, Self::Promise { id, .. } if id == Promise::TimeoutKillsTree.id())
    }

    /// `accounts` are the user ids that are said to be dedicated.
    pub(super) fn judge(self, record: &RunRecord, accounts: &[u32]) -> RequirementStatus {
        let judged = match self {
            Self::Promise { id, needs, failed_by } => promise(record, id, needs, failed_by),
            Self::Results(ids) => results(record, ids),
            Self::Deadlines => deadlines(record),
            Self::Soak => soak::judge(record),
            Self::Account => account::judge(record, accounts),
            Self::MacOs => macos(record),
        };
        judged.map_or_else(|finding| finding, RequirementStatus::Met)
    }
}

pub(super) fn untimed(record: &RunRecord) -> Option<String> {
    let tools = record.unmeasured_deadlines();
    (!tools.is_empty()).then(|| format!("the deadline of {} was not measured", tools.join(", ")))
}

fn promise(record: &RunRecord, id: &str, needs: &[&str], failed_by: &[&str]) -> Judged<Basis> {
    let own = || record.results.iter().filter(|result| result.promise == id);
    let is_watched = |result: &&TestResult| result.rule().is_some_and(|rule| failed_by.contains(&rule));
    none_failed(own().chain(record.results.iter().filter(is_watched)))?;
    if record.promises.iter().any(|it| it.id == id && it.status == Status::Broken) {
        return Err(RequirementStatus::NotMet(vec![format!("the record calls {id} broken")]));
    }
    // A tool that behaves does not show that the sandbox would have stopped it.
    let is_the_sandboxs = id.parse::<Promise>().is_ok();
    let proofs = || own().filter(|result| !is_the_sandboxs || result.suite() == Some(Suite::Corpus));
    silent_unless(proofs().next().is_some())?;
    all_measured(record, own())?;
    needs.iter().try_for_each(|case| has_passed(record, &format!("{id}/{case}")))?;
    measured_if(proofs().any(|result| result.verdict == Verdict::Pass), || format!("all of {id} was skipped"))?;
    if let Some(why) = untimed(record).filter(|_| id == Promise::TimeoutKillsTree.id()) {
        return Err(RequirementStatus::Unmeasured(why));
    }
    Ok(basis(own()))
}

fn results(record: &RunRecord, ids: &[&str]) -> Judged<Basis> {
    let own = || record.results.iter().filter(|result| ids.contains(&result.id.as_str()));
    none_failed(own())?;
    silent_unless(own().next().is_some())?;
    all_measured(record, own())?;
    ids.iter().try_for_each(|id| has_passed(record, id))?;
    Ok(basis(own()))
}

fn deadlines(record: &RunRecord) -> Judged<Basis> {
    let order = || record.results.iter().filter(|result| result.rule() == Some("timeout-order"));
    let shown = |ms: u64| if ms.is_multiple_of(1000) { length(ms / 1000) } else { format!("{ms}ms") };
    let times = record.provenance.fuse_ms.zip(record.provenance.idle_ms);
    if let Some((fuse, idle)) = times.filter(|(fuse, idle)| fuse >= idle) {
        let (fuse, idle) = (shown(fuse), shown(idle));
        return Err(RequirementStatus::NotMet(vec![format!(
            "the fuse ({fuse}) is not below the idle shutdown ({idle})"
        )]));
    }
    none_failed(order())?;
    silent_unless(order().next().is_some())?;
    // The rule passes when there is nothing to put in order.
    let (fuse, idle) =
        times.ok_or_else(|| RequirementStatus::Unmeasured("the record states no fuse or no idle shutdown".into()))?;
    has_passed(record, "lint/timeout-order/all")?;
    Ok(Basis {
        measured: format!("the fuse is {} and the idle shutdown {}", shown(fuse), shown(idle)),
        ..basis(order())
    })
}

fn macos(record: &RunRecord) -> Judged<Basis> {
    silent_unless(record.host.os == "macos")?;
    let core: Vec<_> = Profile::Core.promises().map(Promise::id).collect();
    let is_claimed =
        |id: &str| id.parse::<Promise>().is_ok() && record.promises.iter().any(|it| it.claimed && it.id == id);
    none_failed(record.results.iter().filter(|it| core.contains(&it.promise.as_str()) || is_claimed(&it.promise)))?;
    silent_unless(record.results.iter().any(|it| it.suite() == Some(Suite::Corpus)))?;
    let mut passed = 0;
    for id in &core {
        passed += match promise(record, id, &[], &[]) {
            Err(RequirementStatus::Silent) => {
                return Err(RequirementStatus::Unmeasured(format!("no case of {id} ran")));
            }
            other => other?.passed.len(),
        };
    }
    Ok(Basis { measured: format!("{passed} results passed, of {}", core.join(", ")), ..Basis::default() })
}
