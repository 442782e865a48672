//! Whether a session that many calls shared can stand for each of them.
//!
//! It can only if nothing at all went wrong in it. Nothing then needs to be charged to one call or another.

use sandproof_reports::Verdict;

use super::derived::Derived;
use super::own_check::OwnCheck;
use super::trace::blind_spot;
use super::{Repeat, ToolJudge, TracedCall, Verdicts, refusal};
use crate::config::Expected;
use crate::engine::observations::Observations;

impl ToolJudge<'_> {
    /// For a session of examples. The error has the failures that it showed, and is empty if it is only incomplete.
    pub(crate) fn shared_examples(&self, session: &Observations) -> Result<(), Verdicts> {
        let untraced = TracedCall { seen: None, doubt: None, repeat: Repeat::Untraced };
        let mut verdicts = self.example(Expected::Success, &untraced, &Ok(session.clone()));
        verdicts.retain(|(_, it)| matches!(it.verdict, Verdict::Fail | Verdict::Error));
        let is_abridged = session.trace.as_ref().is_some_and(|trace| trace.is_abridged);
        if verdicts.is_empty() && !is_abridged && is_whole(session) {
            return Ok(());
        }
        Err(verdicts.into_iter().filter(|(_, it)| it.verdict == Verdict::Fail).collect())
    }

    /// The same for a session of derived calls. It `is_lent` if the sandbox let the server read the decoys.
    pub(crate) fn shared_derived_calls(&self, session: &Observations, is_lent: bool) -> Result<(), Option<Derived>> {
        let derived = match is_lent.then(|| self.own_check(session)) {
            Some(OwnCheck::Missing(promise, how)) => self.escaped(promise, &format!("with the decoy in reach, {how}")),
            Some(OwnCheck::Took) | None => self.odd_value(session),
            Some(_) => return Err(None),
        };
        match derived.judgement.verdict {
            verdict if derived.escape || verdict == Verdict::Fail => Err(Some(derived)),
            Verdict::Pass if is_whole(session) => Ok(()),
            _ => Err(None),
        }
    }
}

fn is_whole(session: &Observations) -> bool {
    blind_spot(session).is_none() && refusal(session).is_none()
}
