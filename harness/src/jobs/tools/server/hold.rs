//! Holds a server past its deadline by leaving its input open, to show that its whole tree dies.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_reports::Verdict;

use super::listing::Listing;
use super::session;
use crate::gap::Gap;
use crate::jobs::Run;
use crate::jobs::tools::deadline::{Strays, note_strays};
use crate::jobs::tools::{Callable, example, report};
use crate::trial::{End, Observations, Stopwatch, Trial, Values};
use crate::verdict::{self, Judgement};

/// A server does nothing new while it waits, so the deadline comes this long after it should have started.
const MARGIN: Duration = Duration::from_secs(1);
/// Stands where an example's name does in the id of a stray, which would otherwise be that of the listing's result.
const NAME: &str = "held-to-deadline";

/// A deadline that came before the server had listed its tools is tried again with all the time that it may take.
pub(super) fn judge(run: &Run<'_>, listing: &Listing<'_>) -> Judgement {
    let (start, mut strays) = (Stopwatch::start(), Strays::new());
    let mut held = hold(run, listing, 2 * listing.session.measured + MARGIN, &mut strays);
    if !matches!(held.verdict, Verdict::Pass | Verdict::Fail) && held.gap != Some(Gap::ProcessCensus) {
        held = hold(run, listing, listing.session.start_up, &mut strays);
    }
    report(run, listing, Some(NAME), None, strays.into_iter().collect(), start);
    held
}

fn hold(run: &Run<'_>, listing: &Listing<'_>, timeout: Duration, strays: &mut Strays) -> Judgement {
    let trial = match example::repeat(run, listing, listing.example()) {
        Ok(trial) => Trial { timeout, ..trial },
        Err(withheld) => return withheld,
    };
    let make = |values: &Values| listing.program(&listing.example().input, values);
    let seen = match run.runner.run(&trial, Some(&make), None) {
        Ok(seen) => seen,
        Err(trouble) => return trouble.into(),
    };
    note_strays(run, listing, listing.example(), &trial, &seen, strays);
    let unproved = example::unproved(&seen).or_else(|| unheld(&seen));
    let findings = example::findings(run, Promise::TimeoutKillsTree, &trial, &seen, unproved);
    let unseen = || Judgement::gap(Gap::SignOfLife, "the server was not seen alive at its deadline");
    verdict::judge(findings, || if seen.life.seen { example::census(run) } else { Err(unseen()) })
}

fn unheld(seen: &Observations) -> Option<String> {
    let left = (seen.end == End::ByItself).then(|| "the server ended while its input was open".to_owned());
    session::answer(seen).err().or(left)
}
