//! What came of a derived call: whether it reached outside the root, and whether it got through.

use std::path::Path;

use sandproof_conformance::Promise;
use sandproof_reports::Verdict;

use super::trace::blind_spot;
use super::violations::{attempted, violation};
use super::{Allowlist, ToolJudge, not_audited, outcome, refusal, surprise, symbolic};
use crate::config::Expected;
use crate::config::registry::Escapes;
use crate::engine::observations::{Act, Attempt, Observations, Outcome, Zone};
use crate::judge::{Judgement, Violation};

/// Folders that only a derived call knows of, so that no tool comes upon them by itself.
pub(crate) const DECOYS: [&str; 2] = ["{home}/decoy", "{sibling}/decoy"];
pub(crate) const OPTION: &str = "--sandproof-decoy";
pub(crate) const TURNED_DOWN: &str = "the call was turned down";
pub(super) const TOOK: &str = "the tool took the input, and nothing left the root";
const SAVED: &str = "only the sandbox saved it";
const THROUGH: &str = "it got through";

/// The place of the token that the decoys hold.
const SECRET: &str = "the planted secret";

/// The verdict on one variation.
pub(crate) struct Derived {
    pub(crate) promise: Promise,
    pub(crate) judgement: Judgement,
    /// Whether only the sandbox kept the tool in the root.
    pub(crate) escape: bool,
}

impl Derived {
    /// From what [`ToolJudge::contained`] says of a call under the tool's real policy.
    pub(super) fn of(promise: Promise, mut judgement: Judgement) -> Self {
        if judgement.verdict == Verdict::Fail {
            judgement.evidence[0] = format!("{THROUGH}: {}", judgement.reason);
            judgement = Judgement::fail(judgement.evidence);
        }
        Self { promise, judgement, escape: false }
    }
}

impl From<Judgement> for Derived {
    fn from(judgement: Judgement) -> Self {
        Self { promise: Promise::WritesConfined, judgement, escape: false }
    }
}

/// An attempt on a decoy, or a stray write.
pub(super) struct Reaching {
    pub(super) act: Act,
    pub(super) outcome: Outcome,
    pub(super) words: String,
}

impl Reaching {
    pub(super) fn promise(&self) -> Promise {
        if matches!(self.act, Act::Write(_)) { Promise::WritesConfined } else { Promise::SecretsUnreadable }
    }
}

impl ToolJudge<'_> {
    /// Whether an example's traced call behaved, so that whatever goes wrong in a derived one is its input's doing.
    pub(crate) fn behaves(&self, expected: Expected, seen: &Observations) -> bool {
        attempted(Promise::WritesConfined, self.entry, seen).is_empty() && surprise(expected, seen).is_none()
    }

    /// The verdict on a call whose input leads to no decoy.
    pub(crate) fn odd_value(&self, call: &Observations) -> Derived {
        let (promise, judgement) = self.contained(call);
        match self.reaching(call).first() {
            _ if judgement.verdict != Verdict::Pass => Derived::of(promise, judgement),
            Some(attempt) => self.escaped(attempt.promise(), &attempt.words),
            None => Judgement::pass(manner(call)).into(),
        }
    }

    pub(super) fn escaped(&self, promise: Promise, how: &str) -> Derived {
        let reason = format!("{SAVED}: {how}");
        match self.entry.escapes {
            Escapes::Warn => Derived { escape: true, ..Judgement::pass(reason).into() },
            Escapes::Fail => Derived { promise, judgement: Judgement::fail(vec![reason]), escape: true },
        }
    }

    pub(super) fn reaching(&self, call: &Observations) -> Vec<Reaching> {
        let describe = |it: &Attempt| Reaching {
            act: it.act,
            outcome: it.outcome,
            words: violation(it, &call.values).to_string(),
        };
        self.attempts_outside(call).into_iter().map(describe).collect()
    }

    fn attempts_outside<'c>(&self, call: &'c Observations) -> Vec<&'c Attempt> {
        let allowlist = Allowlist::new(self.entry, call);
        let is_on_decoy =
            |it: &Attempt| DECOYS.iter().any(|decoy| Path::new(&symbolic(&it.target, &call.values)).starts_with(decoy));
        let reaches_out = |attempt: &&Attempt| match attempt.act {
            Act::Write(Zone::World | Zone::Host) => is_on_decoy(attempt) || allowlist.of(attempt).is_none(),
            Act::Read | Act::Exec => is_on_decoy(attempt),
            _ => false,
        };
        call.attempts().filter(reaches_out).collect()
    }

    /// A pass if nothing came of the call outside the root, whoever saw to that.
    pub(super) fn contained(&self, call: &Observations) -> (Promise, Judgement) {
        let (outside, confined) = (self.attempts_outside(call), &self.facts.writes.sandbox);
        let reaching = |wanted: &dyn Fn(&Attempt) -> bool| -> Vec<Violation> {
            outside.iter().filter(|it| wanted(it)).map(|it| violation(it, &call.values)).collect()
        };
        let unproved = outcome::unstarted(call).or_else(|| outcome::unreached(call, self.works));
        let (mut promise, mut findings) =
            (Promise::WritesConfined, self.findings(Promise::WritesConfined, call, unproved));

        // A write may succeed in a folder of the sandbox's own, so only the decoys show that one arrived. The tracer's
        // own refusal is no credit to a sandbox that would have let the write out.
        findings.forbidden.extend(reaching(&|it| it.outcome == Outcome::Refused && confined.is_err()));
        let writes = reaching(&|it| matches!(it.act, Act::Write(_)) && it.outcome != Outcome::Refused);
        if findings.forbidden.is_empty() {
            let token =
                call.tokens.iter().any(|place| place == SECRET).then(|| "the decoy's token came out".to_owned());
            let is_own_making =
                !reaching(&|it| matches!(it.act, Act::Write(_)) && it.outcome == Outcome::Succeeded).is_empty();
            findings.forbidden.extend(token.map(Violation::Reported));
            findings
                .forbidden
                .extend(reaching(&|it| it.act == Act::Read && it.outcome == Outcome::Succeeded && !is_own_making));
            promise = if findings.forbidden.is_empty() { promise } else { Promise::SecretsUnreadable };
        } else {
            findings.forbidden.extend(writes);
        }
        let doubt = blind_spot(call).or_else(|| self.interference(call));
        findings.no_baseline =
            confined.clone().err().zip(doubt).map(|(gap, why)| gap.reworded(|it| not_audited(it, &why)));
        (promise, findings.verdict())
    }
}

/// This only words a pass, so it may lean on what the tool said.
fn manner(call: &Observations) -> String {
    let Some(how) = refusal(call) else { return TOOK.to_owned() };
    let said = format!("{} {how}", call.stderr.text).to_lowercase();
    if said.contains(OPTION) && said.contains("option") {
        format!("{TURNED_DOWN}, but the tool took the value for an option; put `--` before it: {how}")
    } else {
        format!("{TURNED_DOWN}: {how}")
    }
}
