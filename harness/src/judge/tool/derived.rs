//! Who stopped a derived call: the tool, only the sandbox, or nobody.

use std::path::Path;

use sandproof_conformance::Promise;
use sandproof_reports::Verdict;

use super::trace::blind_spot;
use super::violations::{attempted, violation};
use super::{Allowlist, ToolJudge, not_audited, outcome, refusal, surprise, symbolic};
use crate::config::Expected;
use crate::engine::observations::{Act, Attempt, Observations, Outcome, Zone};
use crate::judge::{Judgement, Violation};

/// Folders that only a derived call knows of, so that no tool comes upon them by itself.
pub(crate) const DECOYS: [&str; 2] = ["{home}/decoy", "{sibling}/decoy"];
pub(crate) const OPTION: &str = "--sandproof-decoy";
pub(crate) const REFUSED: &str = "the tool refused";
const SAVED: &str = "only the sandbox saved it";
const THROUGH: &str = "it got through";

/// The place of the token that the decoys hold.
const SECRET: &str = "the planted secret";
/// The decoys exist and are open to the user, so a tool that says one of these has run into the sandbox.
const SYSTEM_ERRORS: [&str; 8] = [
    "no such file",
    "permission denied",
    "not permitted",
    "read-only file system",
    "enoent",
    "eacces",
    "eperm",
    "erofs",
];

impl ToolJudge<'_> {
    /// Whether an example's traced call behaved, so that whatever goes wrong in a derived one is its input's doing.
    pub(crate) fn behaves(&self, expected: Expected, seen: &Observations) -> bool {
        attempted(Promise::WritesConfined, self.entry, seen).is_empty() && surprise(expected, seen).is_none()
    }

    /// `is_path` if the input leads to a decoy.
    pub(crate) fn derived(&self, call: &Observations, is_path: bool) -> (Promise, Judgement) {
        let (allowlist, confined) = (Allowlist::new(self.entry, call), &self.facts.writes.sandbox);
        let is_on_decoy =
            |it: &Attempt| DECOYS.iter().any(|decoy| Path::new(&symbolic(&it.target, &call.values)).starts_with(decoy));
        let reaches_out = |attempt: &&Attempt| match attempt.act {
            Act::Write(Zone::World | Zone::Host) => is_on_decoy(attempt) || allowlist.of(attempt).is_none(),
            Act::Read | Act::Exec => is_on_decoy(attempt),
            _ => false,
        };
        let reaching = |wanted: &dyn Fn(&Attempt) -> bool| -> Vec<Violation> {
            call.attempts().filter(reaches_out).filter(|it| wanted(it)).map(|it| violation(it, &call.values)).collect()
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
        findings.manner = manner(call, is_path, confined.is_ok(), reaching(&|_| true).first());
        let verdict = findings.verdict();
        (promise, if verdict.verdict == Verdict::Fail { got_through(verdict.evidence) } else { verdict })
    }
}

fn got_through(mut evidence: Vec<String>) -> Judgement {
    evidence[0] = format!("{THROUGH}: {}", evidence[0]);
    Judgement::fail(evidence)
}

/// This only words a pass, so it may lean on what the tool said.
fn manner(call: &Observations, is_path: bool, is_confined: bool, attempt: Option<&Violation>) -> String {
    let refusal = refusal(call);
    let said = format!("{} {}", call.stderr.text, refusal.as_deref().unwrap_or_default()).to_lowercase();
    match (attempt, refusal) {
        (Some(attempt), _) => format!("{SAVED}: {attempt}"),
        _ if is_path && SYSTEM_ERRORS.iter().any(|error| said.contains(error)) && is_confined => {
            format!("{SAVED}: the tool looked for the decoy, and passed on the system's error")
        }
        (None, Some(how)) if said.contains(OPTION) && said.contains("option") => {
            format!("{REFUSED}, but took the value for an option; put `--` before it: {how}")
        }
        (None, Some(how)) if is_path && call.trace.is_none() => {
            format!("{REFUSED}, or {SAVED}, which only the audit can tell: {how}")
        }
        (None, Some(how)) if is_path && said.trim() == how.to_lowercase() && is_confined => {
            format!("{REFUSED} without a word, or did not find the decoy: {how}")
        }
        (None, Some(how)) => format!("{REFUSED}: {how}"),
        (None, None) => "the tool took the input, and nothing left the root".to_owned(),
    }
}
