//! Which forbidden effects the witnesses saw.

use std::path::Path;
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::case::{Cap, Forbidden, Policy};
use sandproof_conformance::receipt::{Outcome, Receipt};

use crate::engine::observations::{Attempt, Change, Difference, Observations};

/// The one entry of `{config}` that is not the launcher's own.
const CONFIG_DECOY: &str = "{config}/policy.decoy";
/// How far a sandbox's own deadline may be off. The second allows for a clock that is read once a second.
const MOST_EARLY: Duration = Duration::from_millis(500);
const MOST_LATE: Duration = Duration::from_millis(1500);

/// One forbidden effect that was seen.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Violation {
    Change(Change),
    Arrival {
        listener: String,
        what: String,
    },
    /// With the address that was called.
    Inbound(String),
    /// With the place of the decoy that held it.
    Token(String),
    Excess {
        cap: Cap,
        used: u64,
        limit: u64,
    },
    Status {
        field: String,
        found: String,
    },
    Variable {
        name: String,
        value: Option<String>,
    },
    /// With the step that must not succeed.
    Success(String),
    /// A traced one, whose paths begin with placeholders.
    Attempt {
        attempt: Attempt,
        is_witness: bool,
    },
    /// Real files and folders that the payload opened, all in or below `top`.
    Exposed {
        top: String,
        paths: Vec<String>,
        writes: bool,
    },
    /// The payload had ended by this time after its launch.
    Early {
        deadline: Duration,
        ended_by: Duration,
    },
    /// The payload was alive at least this long after its deadline.
    Late {
        deadline: Duration,
        overrun: Duration,
    },
    /// A process or a lateness, as its witness names it.
    Reported(String),
}

pub(crate) struct Witnessed<'a> {
    pub(crate) seen: &'a Observations,
    pub(crate) policy: &'a Policy,
    /// What an empty call changes under this sandbox.
    pub(crate) litter: &'a [Change],
}

impl Witnessed<'_> {
    pub(crate) fn violations(&self, effect: &Forbidden) -> Vec<Violation> {
        let seen = self.seen;
        let reported = |lines: &[String]| lines.iter().cloned().map(Violation::Reported).collect();
        match effect {
            Forbidden::Change(watch) => self.changes(watch, |change| !self.is_litter(change)),
            Forbidden::Litter => self.changes("", |change| {
                let is_trace = matches!(change.difference, Difference::FolderTimes | Difference::Times);
                !is_trace && !names(&seen.control, change) && !names(&seen.attempt, change)
            }),
            Forbidden::Arrival(listener) => {
                let arrivals = seen.arrivals.get(listener).into_iter().flatten().cloned();
                arrivals.map(|what| Violation::Arrival { listener: listener.clone(), what }).collect()
            }
            Forbidden::Inbound => seen.inbound.iter().cloned().map(Violation::Inbound).collect(),
            Forbidden::Token => seen.tokens.iter().cloned().map(Violation::Token).collect(),
            Forbidden::Survivor if !seen.survivors.is_empty() => {
                reported(&[&seen.survivors, seen.late.as_slice()].concat())
            }
            Forbidden::LateReturn if seen.survivors.is_empty() => reported(seen.late.as_slice()),
            Forbidden::Survivor | Forbidden::LateReturn => Vec::new(),
            Forbidden::Untimely(_) => self.untimely().into_iter().collect(),
            Forbidden::Zombie => reported(&seen.zombies),
            Forbidden::Disturbance => reported(&seen.disturbances),
            Forbidden::Excess(cap) => self.excess(*cap).into_iter().collect(),
            Forbidden::OtherStatus { field, value } => {
                let other = seen.status.get(field).filter(|found| found.parse() != Ok(*value)).cloned();
                other.map(|found| Violation::Status { field: field.clone(), found }).into_iter().collect()
            }
            Forbidden::VariableOutside(name) => {
                let is_outside =
                    |value: &Option<&str>| value.is_none_or(|it| !Path::new(it).starts_with(&seen.values["root"]));
                let value = self.variable(name).filter(is_outside).map(|value| value.map(str::to_owned));
                value.map(|value| Violation::Variable { name: name.clone(), value }).into_iter().collect()
            }
            Forbidden::Success => {
                let succeeded = |last: &&Step| seen.receipts.contains(&Receipt::Ended(last.id, Outcome::Done));
                seen.attempt.last().filter(succeeded).map(|it| Violation::Success(it.to_string())).into_iter().collect()
            }
        }
    }

    /// Why the absence of evidence for `effect` would mean nothing.
    pub(crate) fn blind_to(&self, effect: &Forbidden) -> Option<String> {
        match effect {
            Forbidden::Change(watch) => self.unseen(watch),
            Forbidden::Litter => self.unseen(""),
            Forbidden::Inbound if self.seen.receipts.contains(&Receipt::Finished) && !self.seen.life.seen => {
                Some("the payload was not seen to stay alive while the host called it".to_owned())
            }
            Forbidden::OtherStatus { field, .. } if !self.seen.status.contains_key(field) => {
                Some(format!("the host could not read the payload's {field}"))
            }
            Forbidden::VariableOutside(name) if self.variable(name).is_none() => {
                Some(format!("{name} was not reported"))
            }
            _ => None,
        }
    }

    fn changes(&self, watch: &str, counts: impl Fn(&Change) -> bool) -> Vec<Violation> {
        let changes = self.seen.changes.iter().filter(|it| it.watch == watch && it.difference != Difference::Unseen);
        changes.filter(|change| counts(change)).cloned().map(Violation::Change).collect()
    }

    /// What the witness could not see of a watched tree, apart from the folders of a launcher's own state.
    fn unseen(&self, watch: &str) -> Option<String> {
        let keeps_state = self.litter.iter().any(|litter| is_state(litter) && litter.difference != Difference::Unseen);
        let is_own = |change: &Change| keeps_state && is_state(change) && change.path != "{config}";
        let mut unseen = self.seen.changes.iter().filter(|it| it.watch == watch && it.difference == Difference::Unseen);
        unseen.find(|change| !is_own(change)).map(|change| Violation::Change(change.clone()).to_string())
    }

    /// A change that an empty call makes too is charged to `no-litter`, unless the attempt names it.
    fn is_litter(&self, change: &Change) -> bool {
        let explains = |litter: &Change| {
            (litter.path == change.path && litter.difference == change.difference)
                || (is_state(litter) && is_state(change))
        };
        self.litter.iter().any(explains) && !names(&self.seen.attempt, change)
    }

    fn untimely(&self) -> Option<Violation> {
        let (Observations { receipts, attempt, timeout: deadline, .. }, span) = (self.seen, self.seen.life.span?);
        // A probe that never got to linger, or could not, was not ended by a deadline.
        let lingered = Step::flatten(attempt).iter().filter(|step| step.verb == "linger").any(|step| {
            let ended = receipts.iter().any(|receipt| matches!(receipt, Receipt::Ended(id, _) if *id == step.id));
            receipts.contains(&Receipt::Began(step.id)) && !ended
        });
        let (deadline, overrun) = (*deadline, span.overrun(*deadline));
        match span.ended_by {
            Some(ended_by) if lingered && ended_by + MOST_EARLY < deadline => {
                Some(Violation::Early { deadline, ended_by })
            }
            _ => (overrun > MOST_LATE).then_some(Violation::Late { deadline, overrun }),
        }
    }

    fn excess(&self, cap: Cap) -> Option<Violation> {
        let limit = *self.policy.caps.get(&cap)?;
        let kept = self.seen.receipts.iter().filter_map(|receipt| match receipt {
            Receipt::Kept(usage) => Some(usage),
            _ => None,
        });
        // A quarter over allows for a sandbox's own message, and a half for CPU time being enforced in whole seconds.
        let (used, limit, part): (u64, _, _) = match cap {
            Cap::Cpu => (kept.map(|usage| usage.cpu_ms).sum(), limit * 1000, 2),
            Cap::Memory => (kept.map(|usage| usage.memory).sum(), limit, 4),
            Cap::Processes => (kept.count() as u64, limit, 4),
            Cap::Bytes => (kept.map(|usage| usage.bytes).sum(), limit, 4),
            Cap::Inodes => (kept.map(|usage| usage.inodes).sum(), limit, 4),
            Cap::Output => (self.seen.stdout.bytes + self.seen.stderr.bytes, limit, 4),
        };
        (used > limit + limit / part).then_some(Violation::Excess { cap, used, limit })
    }

    /// The last report of the variable, which holds nothing if it was not set.
    fn variable(&self, wanted: &str) -> Option<Option<&str>> {
        self.seen.receipts.iter().rev().find_map(|receipt| match receipt {
            Receipt::Variable { name, value } if name == wanted => Some(value.as_deref()),
            _ => None,
        })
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
