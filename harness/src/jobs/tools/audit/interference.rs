//! Whether a traced tool met another system than it will meet untraced, so that its trace may show another path.

use std::path::Path;

use nix::unistd::{AccessFlags, access};

use super::{Excuse, Excuses, describe};
use crate::jobs::Run;
use crate::os::trace::{Act, Attempt, Outcome};
use crate::registry::Entry;
use crate::trial::Observations;

/// The first call that the tracer altered, or refused where nothing else would have. An attempt with no excuse is
/// left out, because it fails the tool.
pub(in crate::jobs::tools) fn interference(run: &Run<'_>, entry: &Entry, call: &Observations) -> Option<String> {
    let excuses = Excuses::new(entry, &call.values);
    let might_succeed = |attempt: &&Attempt| {
        let path = Path::new(&attempt.target);
        let is_writable = |part: &Path| access(part, AccessFlags::W_OK).is_ok();
        match (attempt.act, excuses.of(attempt, call)) {
            (_, None) | (Act::Resolver, Some(Excuse::Noise)) => false,
            (Act::Write(_), Some(Excuse::Noise))
                if !path.ancestors().filter(|it| it.exists()).take(2).any(is_writable) =>
            {
                false
            }
            (Act::Write(_), _) => run.canary.writes(run).is_err(),
            (_, Some(Excuse::Noise)) if !path.exists() => false,
            _ => run.canary.egress(run).is_err(),
        }
    };
    let refusal = || call.attempts().filter(|attempt| attempt.outcome == Outcome::Refused).find(might_succeed);
    call.trace.as_ref()?.alteration.clone().or_else(|| Some(describe(refusal()?, &call.values)))
}
