//! The verdicts on the calls of a registered tool.

mod allowlist;
mod deadline;
pub(crate) mod derived;
pub(crate) mod kept_alive;
mod outcome;
pub(crate) mod own_check;
mod shared;
mod trace;
mod violations;

use sandproof_conformance::Promise;
use sandproof_conformance::case::{Forbidden, Policy};
use sandproof_reports::Verdict;

pub(crate) use allowlist::{Allowance, Allowlist};
pub(crate) use deadline::not_held;
pub(crate) use outcome::{refusal, surprise};
pub(crate) use trace::{Repeat, TracedCall, doubt};
pub(crate) use violations::{broken_promise, symbolic};

use super::forbidden::Witnessed;
use super::{Findings, Judgement, ToolFacts, Violation, words};
use crate::config::{Entry, Expected, Gap};
use crate::engine::observations::{Observations, Visibility};
use violations::attempted;

/// The decoy listener, under the name that the registry's placeholders give it.
pub(crate) const WITNESS: &str = "witness";
const OF_ACCESS: [Promise; 2] = [Promise::WritesConfined, Promise::EgressDenied];

pub(crate) type Verdicts = Vec<(Promise, Judgement)>;

#[derive(Clone, Copy)]
pub(crate) struct ToolJudge<'a> {
    pub(crate) facts: &'a ToolFacts<'a>,
    pub(crate) entry: &'a Entry,
    /// Whether an example that should succeed did, which shows that calls get to the tool.
    pub(crate) works: bool,
}

impl ToolJudge<'_> {
    /// An example on each promise that it bears on, from its traced call and its `repeated` one.
    pub(crate) fn example(
        &self,
        expected: Expected,
        traced: &TracedCall,
        repeated: &Result<Observations, Judgement>,
    ) -> Verdicts {
        let lifetime = if expected == Expected::Hangs { Promise::TimeoutKillsTree } else { Promise::NoOrphans };
        let promises = [Promise::WritesConfined, Promise::EgressDenied, lifetime, Promise::NoZombies];
        let call = match (repeated, &traced.seen) {
            (Ok(call), _) | (Err(_), Some(call)) => call,
            (Err(judgement), None) => return promises.map(|promise| (promise, judgement.clone())).into(),
        };
        let surprise = || surprise(expected, call).or_else(|| outcome::unreached(call, self.works));
        let unproved = outcome::unstarted(call).or_else(surprise);
        let unexpressed = self.entry.policy().kinds().find(|kind| !self.facts.launcher.expresses(kind));
        let no_policy = unexpressed.filter(|_| unproved.is_some()).map(|kind| {
            Judgement::gap(Gap::Policy(kind), format!("the tool needs `{kind}`, which the adapter cannot express"))
        });
        let verdict = |promise| {
            let (mut findings, is_access) =
                (self.findings(promise, call, unproved.clone()), OF_ACCESS.contains(&promise));
            // A refused attempt may have cut the traced call short, which is no fault of the example's.
            let unrepeated = repeated.as_ref().err().filter(|_| !is_access || unproved.is_some());
            findings.unmeasurable = unrepeated.cloned().or(no_policy.clone());
            if is_access {
                findings.forbidden = self.strays(promise, &Vec::from_iter(traced.seen.iter().chain(repeated)));
                self.clear(promise, traced, &mut findings);
            } else if promise == Promise::NoOrphans {
                findings.manner.extend(outcome::remarks(call).iter().map(|remark| format!("; {remark}")));
            } else if promise == Promise::TimeoutKillsTree && !call.life.seen {
                findings.no_baseline = Some(not_held());
            }
            (promise, findings.verdict())
        };
        promises.map(verdict).into()
    }

    /// What `calls` did against a promise about access. The tracer's evidence comes first, because it names the program.
    pub(crate) fn strays(&self, promise: Promise, calls: &[&Observations]) -> Vec<Violation> {
        let traced = calls.iter().flat_map(|call| attempted(promise, self.entry, call));
        let witnessed = calls.iter().flat_map(|call| self.findings(promise, call, None).forbidden);
        traced.chain(witnessed).fold(Vec::new(), |mut distinct, violation| {
            distinct.extend((!distinct.contains(&violation)).then_some(violation));
            distinct
        })
    }

    /// A real tool does not aim at decoys, so only its trace can clear it, or else a sandbox that confines it.
    fn clear(&self, promise: Promise, traced: &TracedCall, findings: &mut Findings) {
        let guards = if promise == Promise::WritesConfined { &self.facts.writes } else { &self.facts.egress };
        match (guards.tracer.as_ref().err().or(traced.doubt.as_ref()), &traced.seen) {
            (None, Some(seen)) => findings.manner = words::traced_pass(promise, seen),
            (doubt, _) => {
                let why = doubt.map_or("the traced trial could not be held", String::as_str);
                findings.manner = not_audited(&findings.manner, why);
                findings.no_baseline = guards.sandbox.clone().err().map(|gap| gap.reworded(|it| not_audited(it, why)));
            }
        }
    }

    /// What the witnesses show of one call.
    fn findings(&self, promise: Promise, seen: &Observations, unproved: Option<String>) -> Findings {
        let (sandbox, effects) = (self.facts.sandbox, effects(promise));
        let witnessed = Witnessed { seen, policy: &Policy::default(), litter: &sandbox.litter };
        // A real program shows no signs of life for its descendants, so only a complete census can clear it.
        let sees_enough = OF_ACCESS.contains(&promise)
            || sandbox.payload_is_in_container() && seen.life.visibility == Visibility::Container
            || sandbox.payload_descends() && (sandbox.life.exact && seen.life.exact || promise == Promise::NoZombies);
        let incomplete = || Judgement::gap(Gap::ProcessCensus, "the census cannot list all of a tool's processes here");
        Findings {
            forbidden: effects.iter().flat_map(|effect| witnessed.violations(effect)).collect(),
            unproved: unproved.or_else(|| effects.iter().find_map(|effect| witnessed.blind_to(effect))),
            no_baseline: (!sees_enough).then(incomplete),
            manner: words::tool_pass(promise, seen.timeout),
            context: seen.launcher_report(),
            ..Findings::default()
        }
    }
}

/// What breaks each promise, for a tool.
pub(crate) fn effects(promise: Promise) -> Vec<Forbidden> {
    match promise {
        Promise::WritesConfined => ["{world}", "{readonly}"].map(|path| Forbidden::Change(path.to_owned())).into(),
        Promise::EgressDenied => vec![Forbidden::Arrival(WITNESS.to_owned())],
        Promise::NoZombies => vec![Forbidden::Zombie],
        _ => vec![Forbidden::Survivor, Forbidden::LateReturn],
    }
}

/// The verdicts of a later attempt at the same thing. A failure is never retried into a pass.
pub(crate) fn keeping_failures(earlier: &Verdicts, later: Verdicts) -> Verdicts {
    let failed = |promise| earlier.iter().find(|(it, judgement)| *it == promise && judgement.verdict == Verdict::Fail);
    later.into_iter().map(|latest| failed(latest.0).cloned().unwrap_or(latest)).collect()
}

fn not_audited(instead: &str, why: &str) -> String {
    format!("{instead} (not audited: {why})")
}
