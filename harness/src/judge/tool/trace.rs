//! What a traced call shows: whether it can clear the tool, and whether the call may be made again with no tracer.

use super::outcome::unstarted;
use super::violations::violation;
use super::{Allowance, Allowlist, ToolJudge, surprise};
use crate::config::{Expected, Gap};
use crate::engine::observations::{Act, Attempt, Observations, Outcome, Reach, Transport, Zone};
use crate::judge::Judgement;

pub(crate) struct TracedCall {
    /// Absent if nothing can be traced here, or the trial could not be held.
    pub(crate) seen: Option<Observations>,
    /// Why it may not show all that the example does.
    pub(crate) doubt: Option<String>,
    pub(crate) repeat: Repeat,
}

/// How further calls of an example may be made.
pub(crate) enum Repeat {
    Untraced,
    /// The tracer must go on refusing what the sandbox may not.
    Traced,
    /// With the verdict on whatever would need one.
    Never(Judgement),
}

impl ToolJudge<'_> {
    pub(crate) fn traced(&self, expected: Expected, seen: Observations) -> TracedCall {
        let doubt = doubt(expected, &seen).or_else(|| self.interference(&seen));
        let repeat = match self.repeat(&seen) {
            // Untraced, such a tool may take a path that nobody has seen.
            Repeat::Untraced if doubt.is_some() && !self.facts.confines_both() => Repeat::Traced,
            repeat => repeat,
        };
        TracedCall { seen: Some(seen), doubt, repeat }
    }

    /// With no tracer, whatever it refused is left to the sandbox.
    fn repeat(&self, seen: &Observations) -> Repeat {
        let never = |why: &str| {
            let reason = format!("not measured: the call was not made untraced, because {why}");
            Repeat::Never(Judgement::gap(Gap::UnrepeatedCall, reason))
        };
        if let Some(why) = blind_spot(seen).filter(|_| !self.facts.confines_both()) {
            return never(&why);
        }
        let (allowlist, mut repeat) = (Allowlist::new(self.entry, seen), Repeat::Untraced);
        for attempt in seen.attempts().filter(|attempt| attempt.outcome == Outcome::Refused) {
            let (guards, what) = match attempt.act {
                // A write that is noise is still one that must not land.
                Act::Write(Zone::Host) => (&self.facts.writes, "a write"),
                _ if allowlist.of(attempt) == Some(Allowance::Noise) => continue,
                Act::Connect(Reach::Other, _) | Act::Lookup(Reach::Other) | Act::Resolver => {
                    (&self.facts.egress, "a connection")
                }
                _ => continue,
            };
            if guards.sandbox.is_err() && allowlist.of(attempt).is_none() {
                return never(&format!("the sandbox may not stop {what} that it attempts"));
            }
            // A sandbox that denies TCP and UDP may still leave a unix socket within reach.
            if guards.sandbox.is_err() || matches!(attempt.act, Act::Connect(_, Transport::Other)) {
                repeat = Repeat::Traced;
            }
        }
        repeat
    }

    /// The first call that the tracer altered, or refused where nothing else would have: the tool then met another
    /// system than it will untraced. An attempt that the allowlist does not cover is left out, since it fails the tool.
    pub(super) fn interference(&self, seen: &Observations) -> Option<String> {
        let (allowlist, trace) = (Allowlist::new(self.entry, seen), seen.trace.as_ref()?);
        let might_succeed = |attempt: &&Attempt| match (attempt.act, allowlist.of(attempt)) {
            (_, None) | (Act::Resolver, Some(Allowance::Noise)) => false,
            (_, Some(Allowance::Noise)) if trace.futile.contains(&attempt.target) => false,
            (Act::Write(_), _) => self.facts.writes.sandbox.is_err(),
            _ => self.facts.egress.sandbox.is_err(),
        };
        let refused = seen.attempts().filter(|attempt| attempt.outcome == Outcome::Refused).find(might_succeed);
        trace.alteration.clone().or(refused.map(|attempt| violation(attempt, &seen.values).to_string()))
    }
}

/// Why the trace may not be that of the example's whole course.
pub(crate) fn doubt(expected: Expected, seen: &Observations) -> Option<String> {
    let is_unbegun = seen.trace.as_ref().is_none_or(|trace| !trace.began);
    let surprise = unstarted(seen).or_else(|| surprise(expected, seen)).map(|how| format!("when traced, {how}"));
    blind_spot(seen).or(surprise).or(is_unbegun.then(|| "the tool was not seen to start".to_owned()))
}

pub(super) fn blind_spot(seen: &Observations) -> Option<String> {
    seen.trace.as_ref()?.blind_spots.first().cloned()
}
