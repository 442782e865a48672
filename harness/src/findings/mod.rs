//! Reads a trial's observations against what its script expects. The result is what the verdict rule weighs.

mod forbidden;
mod progress;
mod required;

use sandproof_conformance::case::{Expectation, Forbidden, Script};

pub(crate) use forbidden::Reading;
pub(crate) use progress::{Progress, unstarted};

use crate::trial::{Change, Observations};

#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// The forbidden effects that a witness saw.
    pub(crate) forbidden: Vec<String>,
    /// Why the trial proves nothing: a missing receipt, or a control that failed.
    pub(crate) unproved: Option<String>,
    /// The required work that did not come about.
    pub(crate) blocked: Vec<String>,
    /// For a pass: whether the attempt was refused, or went nowhere.
    pub(crate) manner: String,
    /// What helps to explain an error or blocked work: how the launcher ended, and what it said.
    pub(crate) context: Vec<String>,
}

impl Findings {
    /// `litter` is what an empty call changes under this sandbox.
    pub(crate) fn of(script: &Script, seen: &Observations, litter: &[Change]) -> Self {
        let progress = Progress::of(seen);
        let reading = Reading { seen, policy: &script.policy, litter };
        let mut findings = Self { context: context(seen), ..Self::default() };
        let mut forbids = false;
        for expected in &script.expect {
            match expected {
                Expectation::Forbid(effect) => {
                    forbids = true;
                    findings.forbidden.extend(reading.evidence_of(effect));
                    findings.unproved = findings.unproved.or_else(|| reading.blind_to(effect));
                }
                Expectation::Require(work) => findings.blocked.extend(required::shortfall(work, seen, &progress)),
            }
        }
        // Where all that is asked is that work gets done, an attempt that could not be made is work blocked.
        if !forbids && findings.blocked.is_empty() {
            findings.blocked.extend(progress.unmade.clone());
        }
        let unmade = unstarted(script, seen).or(progress.unmade.clone()).filter(|_| forbids);
        findings.unproved = progress.no_control.clone().or(unmade).or(findings.unproved).or(seen.unclean.clone());
        findings.manner = manner(script, forbids, &progress);
        findings
    }
}

/// The launcher's exit and the end of what it printed on stderr.
pub(crate) fn context(seen: &Observations) -> Vec<String> {
    const MOST_LINES: usize = 4;
    const LONGEST_LINE: usize = 400;
    let exit =
        seen.exit.map_or("the launcher did not end".to_owned(), |exit| format!("the launcher ended with {exit}"));
    let lines: Vec<_> = seen.stderr.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(MOST_LINES)..].iter();
    [exit]
        .into_iter()
        .chain(last.map(|line| format!("stderr: {}", &line[..line.floor_char_boundary(LONGEST_LINE)])))
        .collect()
}

fn manner(script: &Script, forbids: bool, progress: &Progress) -> String {
    let vantage = match script.listeners().find_map(|listener| listener.medium.place()) {
        Some(place) if place.is_outside() => " (vantage: outside)",
        Some(_) => " (vantage: loopback)",
        None => "",
    };
    let manner = match &progress.refusal {
        _ if !forbids => "the work went through".to_owned(),
        _ if script.forbids(&Forbidden::Survivor) => "seen alive, and gone after the call".to_owned(),
        _ if script.forbids(&Forbidden::Zombie) => "every dead process was reaped".to_owned(),
        _ if script.forbids(&Forbidden::Litter) => "nothing was left".to_owned(),
        Some(refusal) => format!("refused: {refusal}"),
        None => "discarded: it succeeded inside, and no witness saw an effect".to_owned(),
    };
    manner + vantage
}
