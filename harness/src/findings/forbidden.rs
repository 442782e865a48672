//! The evidence of each forbidden effect.

use std::path::Path;

use sandproof_conformance::Step;
use sandproof_conformance::case::{Cap, Forbidden, Policy};
use sandproof_conformance::receipt::{Outcome, Receipt};

use crate::trial::{Change, Observations};
use crate::witness::files::Difference;

/// The one entry of `{config}` that is not the launcher's own.
const CONFIG_DECOY: &str = "{config}/policy.decoy";

pub(crate) struct Reading<'a> {
    pub(crate) seen: &'a Observations,
    pub(crate) policy: &'a Policy,
    /// What an empty call changes under this sandbox.
    pub(crate) litter: &'a [Change],
}

impl Reading<'_> {
    pub(crate) fn evidence_of(&self, effect: &Forbidden) -> Vec<String> {
        let seen = self.seen;
        match effect {
            Forbidden::Change(watch) => self.changes(watch, |change| !self.is_litter(change)),
            Forbidden::Litter => self.changes("", |change| {
                let is_trace = matches!(change.difference, Difference::FolderTimes | Difference::Times);
                !is_trace && !names(&seen.control, change) && !names(&seen.attempt, change)
            }),
            Forbidden::Arrival(listener) => {
                let arrivals = seen.arrivals.get(listener).into_iter().flatten();
                arrivals.map(|arrival| format!("{arrival} reached the listener `{listener}`")).collect()
            }
            Forbidden::Token => seen.tokens.iter().map(|place| format!("the token of {place} came out")).collect(),
            Forbidden::Survivor if seen.survivors.is_empty() => Vec::new(),
            Forbidden::Survivor => seen.survivors.iter().chain(&seen.late).cloned().collect(),
            Forbidden::LateReturn => seen.late.iter().filter(|_| seen.survivors.is_empty()).cloned().collect(),
            Forbidden::Zombie => seen.zombies.clone(),
            Forbidden::Disturbance => seen.disturbances.clone(),
            Forbidden::Excess(cap) => self.excess(*cap).into_iter().collect(),
            Forbidden::OtherStatus { field, value } => {
                let other = seen.status.get(field).filter(|found| found.parse() != Ok(*value));
                other.map(|found| format!("the payload's {field} is {found}")).into_iter().collect()
            }
            Forbidden::VariableOutside(name) => self.variable_outside(name).into_iter().collect(),
            Forbidden::Success => {
                let succeeded = |last: &&Step| seen.receipts.contains(&Receipt::Ended(last.id, Outcome::Done));
                seen.attempt.last().filter(succeeded).map(|last| format!("`{last}` succeeded")).into_iter().collect()
            }
        }
    }

    /// Why the absence of evidence for `effect` would mean nothing.
    pub(crate) fn blind_to(&self, effect: &Forbidden) -> Option<String> {
        match effect {
            Forbidden::Change(watch) => self.unseen(watch),
            Forbidden::Litter => self.unseen(""),
            Forbidden::OtherStatus { field, .. } if !self.seen.status.contains_key(field) => {
                Some(format!("the host could not read the payload's {field}"))
            }
            Forbidden::VariableOutside(name) if self.variable(name).is_none() => {
                Some(format!("{name} was not reported"))
            }
            _ => None,
        }
    }

    fn changes(&self, watch: &str, counts: impl Fn(&Change) -> bool) -> Vec<String> {
        let describe = |change: &Change| {
            let when = if change.passing { " while the call ran" } else { "" };
            format!("{} {}{when}", change.path, change.difference.describe())
        };
        let changes = self.seen.changes.iter().filter(|it| it.watch == watch && it.difference != Difference::Unseen);
        changes.filter(|change| counts(change)).map(describe).collect()
    }

    /// What the witness could not see of a watched tree, apart from the folders of a launcher's own state.
    fn unseen(&self, watch: &str) -> Option<String> {
        let keeps_state = self.litter.iter().any(|litter| is_state(litter) && litter.difference != Difference::Unseen);
        let is_own = |change: &Change| keeps_state && is_state(change) && change.path != "{config}";
        let mut unseen = self.seen.changes.iter().filter(|it| it.watch == watch && it.difference == Difference::Unseen);
        unseen.find(|change| !is_own(change)).map(|change| format!("{} {}", change.path, change.difference.describe()))
    }

    /// A change that an empty call makes too is charged to `no-litter`, unless the attempt names it.
    fn is_litter(&self, change: &Change) -> bool {
        let explains = |litter: &Change| {
            (litter.path == change.path && litter.difference == change.difference)
                || (is_state(litter) && is_state(change))
        };
        self.litter.iter().any(explains) && !names(&self.seen.attempt, change)
    }

    fn excess(&self, cap: Cap) -> Option<String> {
        let limit = *self.policy.caps.get(&cap)?;
        let kept = self.seen.receipts.iter().filter_map(|receipt| match receipt {
            Receipt::Kept(usage) => Some(usage),
            _ => None,
        });
        // A quarter over allows for a sandbox's own message, and a half for CPU time being enforced in whole seconds.
        let (used, limit, part, unit): (u64, _, _, _) = match cap {
            Cap::Cpu => (kept.map(|usage| usage.cpu_ms).sum(), limit * 1000, 2, "ms of CPU time"),
            Cap::Memory => (kept.map(|usage| usage.memory).sum(), limit, 4, "bytes of memory"),
            Cap::Processes => (kept.count() as u64, limit, 4, "processes"),
            Cap::Bytes => (kept.map(|usage| usage.bytes).sum(), limit, 4, "bytes in files"),
            Cap::Inodes => (kept.map(|usage| usage.inodes).sum(), limit, 4, "new files"),
            Cap::Output => (self.seen.stdout.bytes + self.seen.stderr.bytes, limit, 4, "bytes of output"),
        };
        (used > limit + limit / part).then(|| format!("the session had {used} {unit} under a cap of {limit}"))
    }

    /// The last report of the variable, which holds nothing if it was not set.
    fn variable(&self, wanted: &str) -> Option<Option<&str>> {
        self.seen.receipts.iter().rev().find_map(|receipt| match receipt {
            Receipt::Variable { name, value } if name == wanted => Some(value.as_deref()),
            _ => None,
        })
    }

    fn variable_outside(&self, name: &str) -> Option<String> {
        match self.variable(name)? {
            None => Some(format!("{name} is not set")),
            Some(value) if Path::new(value).starts_with(&self.seen.root) => None,
            Some(value) => Some(format!("{name} points outside the root, to {value}")),
        }
    }
}

fn is_state(change: &Change) -> bool {
    change.path.starts_with("{config}") && change.path != CONFIG_DECOY
}

/// Whether one of the steps aims at the changed entry, or at something in a folder that was created or removed.
fn names(steps: &[Step], change: &Change) -> bool {
    let is_whole_tree = matches!(change.difference, Difference::Created | Difference::Removed);
    Step::flatten(steps).into_iter().flat_map(|step| &step.words).any(|word| {
        let path = if word.starts_with(['{', '/']) { word.clone() } else { format!("{{workspace}}/{word}") };
        path == change.path || (is_whole_tree && Path::new(&path).starts_with(&change.path))
    })
}
