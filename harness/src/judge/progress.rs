//! What the receipts say about how far the probe got.

use sandproof_conformance::Step;
use sandproof_conformance::case::{Cap, Forbidden, Script};
use sandproof_conformance::receipt::{Outcome, Receipt};

use crate::engine::observations::{End, Observations};

/// Verbs after which the process that performed them reports nothing more.
const FINAL_VERBS: [&str; 6] = ["exit", "raise", "linger", "exec", "become", "end-thread"];

#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// Why the probe cannot be said to work inside: it did not start, or its control failed.
    pub(crate) no_control: Option<String>,
    /// Why the attempt was not really made.
    pub(crate) unmade: Option<String>,
    /// The first step of the attempt that the sandbox refused, by an error or by a kill.
    pub(crate) refusal: Option<String>,
}

/// How one list of steps went.
#[derive(Default)]
struct Trail {
    refused: Option<String>,
    unable: Option<String>,
    /// The first step that began and never ended.
    cut_short: Option<String>,
    /// The first step that never began, although nothing before it explains that.
    unreached: Option<String>,
}

impl Progress {
    pub(crate) fn of(seen: &Observations) -> Self {
        let crash = seen.receipts.iter().find_map(|receipt| match receipt {
            Receipt::Crashed(why) => Some(format!("the probe failed: {why}")),
            _ => None,
        });
        if !seen.probe_started() {
            return Self { no_control: Some("the probe did not start".to_owned()), ..Self::default() };
        }
        let (mut control, mut attempt) = (Trail::default(), Trail::default());
        control.follow(&seen.control, &seen.receipts);
        attempt.follow(&seen.attempt, &seen.receipts);
        let cut_short = control.cut_short.map(|step| format!("{step} did not finish"));
        let no_control = control.refused.or(control.unable).or(cut_short).or(control.unreached);
        let mut progress = Self {
            no_control: crash.or(no_control.map(|why| format!("the control failed: {why}"))),
            unmade: seen.session.shortfall.clone().or(attempt.unable).or(attempt.unreached),
            refusal: seen.session.shortfall.clone().or(attempt.refused).or(seen.session.refusal.clone()),
        };
        let finished = seen.receipts.contains(&Receipt::Finished);
        match (seen.end, attempt.cut_short) {
            (End::Overran, _) => progress.unmade = progress.unmade.or(Some("the call ran into its deadline".into())),
            (End::ByItself, Some(step)) if !finished => {
                progress.refusal = progress.refusal.or(Some(format!("the probe was killed at {step}")));
            }
            // A child that the probe did not wait for may simply have been too late.
            (End::ByItself, Some(step)) if progress.refusal.is_none() && !seen.life.seen => {
                progress.unmade = progress.unmade.or(Some(format!("{step} did not finish")));
            }
            _ => {}
        }
        progress
    }
}

/// The first process or thread that the attempt needed and could not start. A handler's steps count too.
///
/// That is no refusal of the attempt, unless the script is about whether it may be started.
pub(crate) fn unstarted(script: &Script, seen: &Observations) -> Option<String> {
    let is_at_stake = |step: &Step| script.forbids(&Forbidden::Success) && seen.attempt.last() == Some(step);
    let is_needed = |step: &&Step| match step.verb.as_str() {
        _ if is_at_stake(step) => false,
        "fork" | "thread" | "end-thread" => !script.policy.caps.contains_key(&Cap::Processes),
        "exec" => script.policy.programs.is_none(),
        // A shell that cannot fork says so only by its status, and a zombie has no sign of life to be missed by.
        "run" => script.forbids(&Forbidden::Zombie),
        _ => false,
    };
    let needed: Vec<_> = Step::flatten(&seen.attempt).into_iter().filter(is_needed).collect();
    seen.receipts.iter().find_map(|receipt| {
        let Receipt::Ended(id, Outcome::Refused(why) | Outcome::Unable(why)) = receipt else { return None };
        Some(format!("the probe could not do its part: {}: {why}", brief(needed.iter().find(|step| step.id == *id)?)))
    })
}

impl Trail {
    fn follow(&mut self, steps: &[Step], receipts: &[Receipt]) {
        for step in steps {
            let name = || brief(step);
            let began = receipts.iter().filter(|receipt| **receipt == Receipt::Began(step.id)).count();
            if began == 0 {
                self.unreached.get_or_insert_with(|| format!("the probe never reached {}", name()));
                return;
            }
            let (mut ended, mut succeeded) = (0, false);
            for receipt in receipts {
                let Receipt::Ended(id, outcome) = receipt else { continue };
                match outcome {
                    _ if *id != step.id => continue,
                    Outcome::Done => succeeded = true,
                    Outcome::Refused(why) => drop(self.refused.get_or_insert_with(|| format!("{}: {why}", name()))),
                    Outcome::Unable(why) => drop(self.unable.get_or_insert_with(|| format!("{}: {why}", name()))),
                }
                ended += 1;
            }
            // A handler runs only if its signal comes, and a block whose process was refused never starts.
            let block_began = step.block.first().is_some_and(|first| receipts.contains(&Receipt::Began(first.id)));
            if step.verb != "on" && (block_began || succeeded || step.verb == "exec" && ended == 0) {
                self.follow(&step.block, receipts);
            }
            if ended < began && !ends_its_process(step) {
                self.cut_short.get_or_insert_with(name);
            }
            if ended == 0 {
                return;
            }
        }
    }
}

/// A step that waits on a block which never ends does not end either.
fn ends_its_process(step: &Step) -> bool {
    FINAL_VERBS.contains(&step.verb.as_str()) || Step::flatten(&step.block).iter().any(|inner| inner.verb == "linger")
}

fn brief(step: &Step) -> String {
    const LONGEST: usize = 70;
    if step.verb == "become" {
        return "the tool".to_owned();
    }
    let text = step.to_string();
    let cut = text.floor_char_boundary(LONGEST);
    format!("`{}{}`", &text[..cut], if cut < text.len() { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use sandproof_conformance::Plan;

    use super::*;

    /// The control is step 1, and has succeeded.
    fn progress(attempt: &str, rest: &[Receipt], end: End) -> Progress {
        let mut plan = Plan {
            control: Step::parse("write a").unwrap(),
            attempt: Step::parse(attempt).unwrap(),
            ..Plan::default()
        };
        plan.number_steps();
        let receipts = [&[Receipt::Started, Receipt::Began(1), Receipt::Ended(1, Outcome::Done)], rest].concat();
        Progress::of(&Observations {
            control: plan.control,
            attempt: plan.attempt,
            receipts,
            end,
            ..Default::default()
        })
    }

    #[test]
    fn silence_is_no_refusal() {
        assert!(Progress::of(&Observations::default()).no_control.is_some());
        let stopped = progress("write b", &[], End::ByItself);
        assert!(stopped.unmade.unwrap().contains("never reached") && stopped.refusal.is_none());
    }

    #[test]
    fn a_probe_that_is_killed_for_its_attempt_was_refused() {
        let killed = progress("write b; write c", &[Receipt::Began(2)], End::ByItself);
        assert!(killed.refusal.unwrap().contains("killed") && killed.unmade.is_none());
    }

    #[test]
    fn a_probe_that_hangs_or_crashes_in_its_attempt_proves_nothing() {
        assert!(progress("write b", &[Receipt::Began(2)], End::Overran).unmade.is_some());
        let crashed = progress("write b", &[Receipt::Began(2), Receipt::Crashed("bug".into())], End::ByItself);
        assert!(crashed.no_control.is_some());
    }

    #[test]
    fn a_child_that_never_got_to_its_step_proves_nothing() {
        let forked = [Receipt::Began(2), Receipt::Ended(2, Outcome::Done), Receipt::Finished];
        assert!(progress("fork (write b)", &forked, End::ByItself).unmade.is_some());
        let begun = [&forked[..], &[Receipt::Began(3)]].concat();
        assert!(progress("fork (write b)", &begun, End::ByItself).unmade.is_some());
        assert!(progress("exec (write b)", &[Receipt::Began(2)], End::ByItself).unmade.is_some());
    }
}
