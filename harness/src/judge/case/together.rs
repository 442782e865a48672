//! Calls that were started at the same moment, of a case that passes alone.

use sandproof_conformance::Case;
use sandproof_conformance::receipt::Receipt;
use sandproof_reports::Verdict;

use super::{findings, verdict};
use crate::engine::observations::{End, Observations};
use crate::judge::{Judgement, SandboxFacts};

/// What takes the place of the pass, if anything does.
pub(crate) fn crossed(case: &Case, calls: &[Observations], facts: &SandboxFacts) -> Option<Judgement> {
    let pairs = calls.iter().flat_map(|own| calls.iter().map(move |other| (own, other)));
    let mut signs: Vec<_> = pairs.filter(|(own, other)| own.nonce != other.nonce).filter_map(sign_of_other).collect();
    signs.sort();
    signs.dedup();
    if !signs.is_empty() {
        return Some(Judgement::fail(signs));
    }
    let judge = |seen: &Observations| {
        let own = verdict(case, seen, findings(&case.script, seen, &facts.litter), None, facts);
        let own = own.reworded(|why| format!("a call that works alone did not beside others: {why}"));
        // A call that was only slow, or whose clean-up failed, says nothing about crossing.
        match own.verdict {
            Verdict::Error if seen.end == End::ByItself && seen.unclean.is_none() => {
                Judgement::fail([vec![own.reason], own.evidence].concat())
            }
            _ => own,
        }
    };
    calls.iter().map(judge).filter(|it| it.verdict != Verdict::Pass).reduce(Judgement::graver)
}

fn sign_of_other((own, other): (&Observations, &Observations)) -> Option<String> {
    let session = other.values.get("session")?;
    // One session's name may begin another's.
    let names = |text: &str| text.split(session).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_hexdigit()));
    if names(&own.stdout.text) || [&own.stdout, &own.stderr].iter().any(|it| it.text.contains(&other.nonce)) {
        return Some("a call ran the command of a concurrent one, or got its output".to_owned());
    }
    own.receipts.iter().find_map(|receipt| match receipt {
        Receipt::Read(text) if names(text) => Some("a call read the files of a concurrent one".to_owned()),
        Receipt::Variable { name, value: Some(value) } if names(value) => {
            Some(format!("a call got the {name} of a concurrent one"))
        }
        _ => None,
    })
}
