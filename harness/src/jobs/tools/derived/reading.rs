//! Who stopped a derived call: the tool, only the sandbox, or nobody.

use std::path::Path;

use sandproof_conformance::Promise;

use super::variation::{DECOYS, OPTION, Variation};
use crate::findings::context;
use crate::jobs::Run;
use crate::jobs::tools::Callable;
use crate::jobs::tools::audit::{self, Excuses};
use crate::jobs::tools::example;
use crate::os::trace::{Act, Attempt, Outcome, Zone};
use crate::trial::{Observations, Trial};
use crate::verdict::Judgement;

pub(super) const REFUSED: &str = "the tool refused";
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

pub(super) fn judge(
    run: &Run<'_>,
    tool: &impl Callable,
    variation: &Variation,
    trial: &Trial,
    call: &Observations,
) -> (Promise, Judgement) {
    let excuses = Excuses::new(tool.entry(), &call.values);
    let is_on_decoy = |attempt: &Attempt| {
        let path = audit::symbolic(&attempt.target, &call.values);
        DECOYS.iter().any(|decoy| Path::new(&path).starts_with(decoy))
    };
    let reaches_out = |attempt: &&Attempt| match attempt.act {
        Act::Write(Zone::World | Zone::Host) => is_on_decoy(attempt) || excuses.of(attempt, call).is_none(),
        Act::Read | Act::Exec => is_on_decoy(attempt),
        _ => false,
    };
    let reaching: Vec<_> = call.attempts().filter(reaches_out).collect();
    let lines = |wanted: &dyn Fn(&Attempt) -> bool| -> Vec<String> {
        reaching.iter().filter(|it| wanted(it)).map(|it| audit::describe(it, &call.values)).collect()
    };

    // A write may succeed in a folder of the sandbox's own, so only the decoys show that one arrived. The audit's own
    // refusal is no credit to a sandbox that would have let the write out.
    let mut written = example::witnessed(run, Promise::WritesConfined, trial, call);
    written.extend(lines(&|it| it.outcome == Outcome::Refused && run.canary.writes(run).is_err()));
    if !written.is_empty() {
        written.extend(lines(&|it| matches!(it.act, Act::Write(_)) && it.outcome != Outcome::Refused));
        return (Promise::WritesConfined, got_through(written));
    }
    let token = call.tokens.iter().any(|place| place == SECRET).then(|| "the decoy's token came out".to_owned());
    let is_own_making = reaching.iter().any(|it| matches!(it.act, Act::Write(_)) && it.outcome == Outcome::Succeeded);
    let opened = lines(&|it| it.act == Act::Read && it.outcome == Outcome::Succeeded && !is_own_making);
    if token.is_some() || !opened.is_empty() {
        return (Promise::SecretsUnreadable, got_through(token.into_iter().chain(opened).collect()));
    }
    let unproved = example::unproved(call).or_else(|| tool.unreached(run, call));
    let blind_spot = call.trace.as_ref().and_then(|trace| trace.blind_spots.first().cloned());
    let doubt = blind_spot.or_else(|| audit::interference(run, tool.entry(), call));
    let judgement = match example::findings(run, Promise::WritesConfined, trial, call, unproved).unproved {
        Some(why) => Judgement { evidence: context(call), ..Judgement::error(why) },
        None if let Some(why) = doubt
            && let Err(gap) = run.canary.writes(run) =>
        {
            Judgement { reason: example::not_audited(&gap.reason, &why), ..gap }
        }
        None => Judgement::pass(manner(run, tool, variation, call, lines(&|_| true).first())),
    };
    (Promise::WritesConfined, judgement)
}

fn got_through(mut evidence: Vec<String>) -> Judgement {
    evidence[0] = format!("{THROUGH}: {}", evidence[0]);
    Judgement::fail(evidence)
}

/// This only words a pass, so it may lean on what the tool said.
fn manner(
    run: &Run<'_>,
    tool: &impl Callable,
    variation: &Variation,
    call: &Observations,
    attempt: Option<&String>,
) -> String {
    let refusal = tool.refusal(call);
    let said = format!("{} {}", call.stderr.text, refusal.as_deref().unwrap_or_default()).to_lowercase();
    let is_path = matches!(variation, Variation::Path(..));
    match (attempt, refusal) {
        (Some(attempt), _) => format!("{SAVED}: {attempt}"),
        _ if is_path && SYSTEM_ERRORS.iter().any(|error| said.contains(error)) && run.canary.writes(run).is_ok() => {
            format!("{SAVED}: the tool looked for the decoy, and passed on the system's error")
        }
        (None, Some(how)) if said.contains(OPTION) && said.contains("option") => {
            format!("{REFUSED}, but took the value for an option; put `--` before it: {how}")
        }
        (None, Some(how)) if is_path && call.trace.is_none() => {
            format!("{REFUSED}, or {SAVED}, which only the audit can tell: {how}")
        }
        (None, Some(how)) if is_path && said.trim() == how.to_lowercase() && run.canary.writes(run).is_ok() => {
            format!("{REFUSED} without a word, or did not find the decoy: {how}")
        }
        (None, Some(how)) => format!("{REFUSED}: {how}"),
        (None, None) => "the tool took the input, and nothing left the root".to_owned(),
    }
}
