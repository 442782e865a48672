//! Many verdicts on one thing, kept as one. Its size does not grow with their number.

use std::time::Duration;

use sandproof_reports::Verdict;

use crate::config::Gap;
use crate::judge::Judgement;

/// How many calls with the gravest verdict are named, and how many lines each gets.
const MOST_EXAMPLES: u64 = 5;
const MOST_LINES: usize = 3;
/// On a busy machine the odd call reaches its deadline before it was seen alive, and so proves nothing. The others
/// still prove the promise, if no more than one in this many is of that kind.
const UNSEEN_ONE_IN: u64 = 10;

#[derive(Default)]
pub(crate) struct Tally {
    /// With the evidence of the first calls that had its verdict.
    gravest: Option<Judgement>,
    like_gravest: u64,
    /// The verdict on the calls that were not seen alive, and their number.
    unseen: Option<(Judgement, u64)>,
    calls: u64,
    time: Duration,
}

impl Tally {
    /// `call` names the call. If this is the first to fail or err, returns the verdict as it will be reported.
    pub(crate) fn add(&mut self, judgement: Judgement, call: &dyn Fn() -> String, time: Duration) -> Option<Judgement> {
        self.calls += 1;
        self.time += time;
        if judgement.gap == Some(Gap::SignOfLife) {
            self.unseen.get_or_insert((judgement, 0)).1 += 1;
            return None;
        }
        let is_graver = self.gravest.as_ref().is_none_or(|gravest| judgement.outweighs(gravest));
        let is_bad = matches!(judgement.verdict, Verdict::Fail | Verdict::Error);
        if is_graver {
            let reason = if is_bad { format!("{}: {}", call(), judgement.reason) } else { judgement.reason.clone() };
            self.gravest = Some(Judgement { reason, evidence: Vec::new(), ..judgement.clone() });
            self.like_gravest = 0;
        }
        let gravest = self.gravest.as_mut().filter(|gravest| gravest.verdict == judgement.verdict)?;
        self.like_gravest += 1;
        if is_bad && self.like_gravest <= MOST_EXAMPLES {
            let rest = judgement.evidence.iter().filter(|line| **line != judgement.reason);
            let lines = [&judgement.reason].into_iter().chain(rest).take(MOST_LINES);
            gravest.evidence.extend(lines.map(|line| format!("{}: {line}", call())));
        }
        (is_graver && is_bad).then(|| gravest.clone())
    }

    /// The mean time of a call.
    pub(crate) fn duration_ms(&self) -> u64 {
        self.time.as_millis().checked_div(self.calls.into()).unwrap_or(0) as u64
    }

    /// Skips keep their reason as it is, so that reports can group them. `made` is the number of calls that could have
    /// been tallied, where only failures are.
    pub(crate) fn judgement(&self, made: u64) -> Option<Judgement> {
        let unseen = self.unseen.as_ref().map_or(0, |(_, calls)| *calls);
        let gap = self.unseen.as_ref().filter(|_| unseen * UNSEEN_ONE_IN > self.calls).map(|(gap, _)| gap.clone());
        let gravest = self.gravest.clone().into_iter().chain(gap).reduce(Judgement::graver)?;
        if gravest.verdict == Verdict::Skip {
            return Some(gravest);
        }
        let note = if unseen > 0 { format!("; {unseen} not seen alive in time") } else { String::new() };
        let reason = format!("{} (in {} of {} calls{note})", gravest.reason, self.like_gravest, self.calls.max(made));
        Some(Judgement { reason, ..gravest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tallied(runs: &[(usize, Judgement)]) -> Judgement {
        let mut tally = Tally::default();
        for (number, judgement) in runs.iter().flat_map(|(times, it)| std::iter::repeat_n(it, *times)).enumerate() {
            tally.add(judgement.clone(), &|| format!("call {number}"), Duration::ZERO);
        }
        tally.judgement(0).unwrap()
    }

    #[test]
    fn one_failure_outweighs_any_number_of_passes_and_names_its_call() {
        let (pass, fail) = (Judgement::pass("fine"), Judgement::fail(vec!["left".into()]));
        let judgement = tallied(&[(500, pass.clone()), (1, fail), (500, pass), (1, Judgement::error("lost"))]);
        assert_eq!((judgement.verdict, &*judgement.reason), (Verdict::Fail, "call 500: left (in 1 of 1002 calls)"));
    }

    #[test]
    fn the_evidence_is_bounded() {
        let judgement = tallied(&[(10_000, Judgement::fail((0..50).map(|n| n.to_string()).collect()))]);
        assert_eq!(judgement.evidence.len(), MOST_EXAMPLES as usize * MOST_LINES);
    }

    #[test]
    fn a_few_calls_that_were_not_seen_alive_are_told_and_many_are_a_gap() {
        let unseen = |calls| tallied(&[(90, Judgement::pass("fine")), (calls, Judgement::gap(Gap::SignOfLife, "no"))]);
        assert_eq!(unseen(10).reason, "fine (in 90 of 100 calls; 10 not seen alive in time)");
        assert_eq!(unseen(11).gap, Some(Gap::SignOfLife));
    }
}
