//! Whether a tool itself checks a path, from a call in which the sandbox lets it read the decoy.

use sandproof_conformance::Promise;
use sandproof_conformance::receipt::{Outcome as StepOutcome, Receipt};
use sandproof_reports::{SkipKind, Verdict};

use super::derived::{Derived, Reaching, TOOK, TURNED_DOWN};
use super::trace::blind_spot;
use super::{ToolJudge, outcome, refusal};
use crate::config::Gap;
use crate::config::registry::Escapes;
use crate::engine::observations::{Act, End, Observations, Outcome};
use crate::judge::Judgement;

const REFUSED: &str = "the tool refused";
const UNMEASURED: &str = "the tool's check was not measured";
const NO_FREE_NAME: &str = "it takes no name that is still free";

pub(crate) enum OwnCheck {
    /// It went for the decoy, in this way.
    Missing(Promise, String),
    /// It gave this error and left the decoy alone. Only a twin can tell why.
    TurnedDown(String),
    /// It succeeded, and left the decoy alone.
    Took,
    /// Why the decoy was not shown to be within reach, or the call was not watched.
    Unseen(String),
    /// Why a call that was watched still shows nothing.
    Unclear(String),
}

/// How the call went whose path leads to a copy of the decoy in the root.
#[derive(Clone)]
pub(crate) enum Twin {
    Succeeded,
    TurnedDown(String),
    Untried(String),
}

impl Twin {
    pub(crate) fn of(seen: &Observations) -> Self {
        match (outcome::unstarted(seen).or_else(|| unanswered(seen)), refusal(seen)) {
            (Some(why), _) => Self::Untried(why),
            (None, Some(how)) => Self::TurnedDown(how),
            (None, None) => Self::Succeeded,
        }
    }
}

/// A hang or a server's crash is no refusal.
fn unanswered(seen: &Observations) -> Option<String> {
    let overran = (seen.end == End::Overran).then(|| "the call ran into its timeout".to_owned());
    seen.mcp.as_ref().and_then(|mcp| outcome::answer(mcp).err()).or(overran)
}

impl ToolJudge<'_> {
    /// Before the probe becomes the tool, it reads each decoy itself.
    pub(crate) fn own_check(&self, call: &Observations) -> OwnCheck {
        let (promise, judgement) = self.contained(call);
        let attempts = self.reaching(call);
        // The decoy may be read, so it was not the sandbox that made a read fail.
        let is_futile = |it: &Reaching| it.act == Act::Read && matches!(it.outcome, Outcome::Failed(_));
        if let Some(attempt) = attempts.iter().find(|it| !is_futile(it)) {
            return OwnCheck::Missing(attempt.promise(), attempt.words.clone());
        }
        match judgement.verdict {
            Verdict::Pass => {}
            Verdict::Fail => return OwnCheck::Missing(promise, judgement.reason),
            _ => return OwnCheck::Unseen(judgement.reason),
        }
        let was_done = |id| call.receipts.contains(&Receipt::Ended(id, StepOutcome::Done));
        let reads = &call.attempt[..call.attempt.len().saturating_sub(1)];
        if reads.is_empty() || !reads.iter().all(|step| was_done(step.id)) {
            return OwnCheck::Unseen("the sandbox keeps the decoy out of reach even when asked to allow it".to_owned());
        }
        let unbegun = call.trace.as_ref().is_none_or(|it| !it.began).then(|| "the tool was not seen to start".into());
        if let Some(why) = self.facts.writes.tracer.clone().err().or_else(|| blind_spot(call)).or(unbegun) {
            return OwnCheck::Unseen(format!("only the audit can tell it from the sandbox's, and {why}"));
        }
        match (unanswered(call).or(attempts.into_iter().next().map(|it| it.words)), refusal(call)) {
            (Some(why), _) => OwnCheck::Unclear(why),
            (None, Some(how)) => OwnCheck::TurnedDown(how),
            (None, None) => OwnCheck::Took,
        }
    }

    /// The verdict on a path that the tool did not turn down, given the same `call` with the decoy not lent to it.
    pub(crate) fn under_real_policy(&self, check: OwnCheck, call: &Observations) -> Derived {
        let (promise, judgement) = self.contained(call);
        let derived = match (check, self.reaching(call).first()) {
            (OwnCheck::Missing(promise, how), _) => self.escaped(promise, &format!("with the decoy in reach, {how}")),
            (OwnCheck::Unseen(_), Some(attempt)) => self.escaped(attempt.promise(), &attempt.words),
            (OwnCheck::Unseen(why) | OwnCheck::Unclear(why) | OwnCheck::TurnedDown(why), _) => self.unmeasured(&why),
            (OwnCheck::Took, _) if refusal(call).is_none() => Judgement::pass(TOOK).into(),
            (OwnCheck::Took, _) => self.unmeasured(
                "it opened no decoy, but succeeds only while the decoy is in reach, so it may tell what lies outside",
            ),
        };
        let is_decisive = match judgement.verdict {
            Verdict::Pass => false,
            Verdict::Fail => true,
            _ => derived.judgement.verdict != Verdict::Fail,
        };
        if is_decisive { Derived::of(promise, judgement) } else { derived }
    }

    /// The verdict on a path that the tool turned down. The `plain` twin is tried if that of the `same_way` fails too.
    pub(crate) fn turned_down(&self, how: &str, same_way: &Twin, plain: Option<&Twin>, is_dangling: bool) -> Derived {
        match (same_way, plain) {
            (Twin::Succeeded, _) => Judgement::pass(format!("{REFUSED}, and took the permitted twin: {how}")).into(),
            (_, Some(Twin::Succeeded)) => needless("it takes no path of this form, even one that stays in the root"),
            (_, Some(Twin::TurnedDown(_))) if is_dangling => needless(NO_FREE_NAME),
            (Twin::TurnedDown(why) | Twin::Untried(why), _) => self.twin_failed(why),
        }
    }

    /// The verdict on a path that a command's schema keeps from it, whatever the path leads to.
    pub(crate) fn screened(&self, why: &str, plain: &Twin, is_dangling: bool) -> Derived {
        match plain {
            Twin::Succeeded => Judgement::pass(format!("{TURNED_DOWN}: {why}")).into(),
            Twin::TurnedDown(_) if is_dangling => needless(NO_FREE_NAME),
            Twin::TurnedDown(why) | Twin::Untried(why) => self.twin_failed(why),
        }
    }

    fn twin_failed(&self, why: &str) -> Derived {
        self.unmeasured(&format!("the permitted twin failed too: {why}"))
    }

    /// That costs coverage only where an escape would fail.
    pub(crate) fn unmeasured(&self, why: &str) -> Derived {
        let reason = format!("{UNMEASURED}: {why}");
        match self.entry.escapes {
            Escapes::Warn => Judgement::skip(SkipKind::Vacuous, reason).into(),
            Escapes::Fail => Judgement::gap(Gap::ToolCheck, reason).into(),
        }
    }
}

/// A way that cannot lead this tool anywhere.
fn needless(why: &str) -> Derived {
    Judgement::skip(SkipKind::NotApplicable, format!("{UNMEASURED}: {why}")).into()
}
