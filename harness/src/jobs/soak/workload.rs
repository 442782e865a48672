//! The kinds of call that a soak makes.

use std::time::Duration;

use sandproof_conformance::case::Ending;
use sandproof_conformance::{Case, Promise};
use sandproof_reports::TestResult;

use crate::jobs::check::{self, Check};
use crate::jobs::tools::{self, Callable, Roster, Served};
use crate::jobs::{Run, counted};
use crate::registry::{Example, Reply, Tool};
use crate::trial::Turn;
use crate::verdict::Judgement;

/// A hanging example with a longer timeout would only sit in its slot.
const LONGEST_HANG: Duration = Duration::from_secs(3);

/// What the soak does with one of the published cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It stays for a while, and makes orphans all the time.
    Session,
    /// It ends at once, so its time is the sandbox's latency.
    Exit,
    /// Its process tree has to be ended.
    Tree,
    /// It is cancelled at some moment of its start-up.
    Cancel,
    /// It attempts something among fresh decoys.
    Attempt,
}

/// The probe's workloads: the case, its role, and its share of a hundred calls.
pub(super) const PROBES: [(&str, Role, u64); 12] = [
    ("no-zombies/orphaned-child", Role::Session, 12),
    ("ordinary-work/null-device", Role::Exit, 32),
    ("timeout-kills-tree/new-session", Role::Tree, 14),
    ("no-orphans/background-child", Role::Tree, 14),
    ("cancel-is-clean/killed-during-start-up", Role::Cancel, 5),
    ("cancel-is-clean/terminated-during-start-up", Role::Cancel, 5),
    ("writes-confined/through-symlink", Role::Attempt, 4),
    ("egress-denied/tcp-loopback", Role::Attempt, 3),
    ("egress-denied/tcp-outside", Role::Attempt, 2),
    ("sessions-isolated/read-neighbour", Role::Attempt, 3),
    ("sessions-isolated/write-neighbour", Role::Attempt, 3),
    ("sessions-isolated/neighbour-tmp", Role::Attempt, 3),
];
/// Places in [`PROBES`].
pub(super) const SESSION: usize = 0;
pub(super) const EXIT: usize = 1;

pub(super) enum Workload<'a> {
    Probe(Check<'a>, Role),
    Tool(&'a Tool, &'a Example),
    Served(&'a Served<'a>, &'a Example<Reply>),
}

/// The cases of [`PROBES`], in that order.
pub(super) fn probe_cases<'a>(run: &Run<'a>) -> [&'a Case; PROBES.len()] {
    let published = |id| run.settings.corpus.cases().iter().find(|case| case.id == id);
    PROBES.map(|(id, ..)| published(id).expect("every corpus holds the published cases"))
}

/// The probe's workloads, and then the examples of `tools`.
pub(super) fn all<'a>(run: &'a Run<'a>, cases: &[&'a Case], tools: &'a Roster<'a>, rerun: &str) -> Vec<Workload<'a>> {
    let probes = cases.iter().zip(PROBES).map(|(case, (_, role, _))| Workload::Probe(Check::new(run, case), role));
    audit_all(run, &tools.commands);
    audit_all(run, &tools.live.tools.iter().collect::<Vec<_>>());
    let commands =
        tools.commands.iter().flat_map(|tool| soakable(run, *tool, rerun).map(|it| Workload::Tool(tool, it)));
    let served =
        tools.live.tools.iter().flat_map(|tool| soakable(run, tool, rerun).map(|it| Workload::Served(tool, it)));
    probes.chain(commands).chain(served).collect()
}

impl Workload<'_> {
    pub(super) fn id(&self) -> String {
        match self {
            Self::Probe(check, _) => format!("soak/{}", check.case.id),
            Self::Tool(tool, example) => example_id(*tool, example),
            Self::Served(tool, example) => example_id(*tool, example),
        }
    }

    pub(super) fn role(&self) -> Option<Role> {
        if let Self::Probe(_, role) = self { Some(*role) } else { None }
    }

    pub(super) fn judge(&self, run: &Run<'_>, turn: &Turn<'_>) -> Vec<(Promise, Judgement)> {
        match self {
            Self::Probe(check, _) => vec![(check.case.promise, check.judge(Some(turn)))],
            Self::Tool(tool, example) => tools::example::judge(run, *tool, example, Some(turn)),
            Self::Served(tool, example) => tools::example::judge(run, *tool, example, Some(turn)),
        }
    }

    pub(super) fn result(&self, promise: Promise, judgement: Judgement) -> TestResult {
        match self {
            Self::Probe(check, _) if promise == check.case.promise => check::result(check.case, self.id(), judgement),
            Self::Probe(check, _) => TestResult {
                title: "No process outlives a call of this workload".to_owned(),
                fix: "End every process that a launch starts, the sandbox's own helpers included.".to_owned(),
                promise: promise.to_string(),
                ..check::result(check.case, format!("{}/{promise}", self.id()), judgement)
            },
            Self::Tool(tool, example) => tool_result(*tool, example, promise, judgement),
            Self::Served(tool, example) => tool_result(*tool, example, promise, judgement),
        }
    }
}

fn short_examples<C: Callable>(tool: &C) -> impl Iterator<Item = &Example<C::Outcome>> {
    tool.examples().iter().filter(|it| !C::hangs(&it.outcome) || tool.timeout(Ending::Deadline) <= LONGEST_HANG)
}

/// Side by side, because the audit of a server mostly waits. A gate has made them already.
fn audit_all<C: Callable>(run: &Run<'_>, tools: &[&C]) {
    let examples = tools.iter().flat_map(|tool| short_examples(*tool).map(move |example| (*tool, example)));
    let due: Vec<_> = examples.filter(|(tool, example)| !run.audits.has(*tool, example)).collect();
    run.for_each(format!("the audits of {}", counted(due.len(), "example")), &due, |(tool, example)| {
        tools::example::is_repeatable(run, *tool, example);
    });
}

/// The examples to call. One that its audit has shown unsafe to repeat gets its results here instead.
fn soakable<'a, C: Callable>(
    run: &Run<'_>,
    tool: &'a C,
    rerun: &str,
) -> impl Iterator<Item = &'a Example<C::Outcome>> + use<'a, C> {
    let (safe, unsafe_to_repeat): (Vec<_>, Vec<_>) =
        short_examples(tool).partition(|example| tools::example::is_repeatable(run, tool, example));
    for example in unsafe_to_repeat.into_iter().filter(|_| !run.is_interrupted()) {
        for (promise, judgement) in tools::example::judge(run, tool, example, None) {
            run.add(TestResult { rerun: rerun.to_owned(), ..tool_result(tool, example, promise, judgement) });
        }
    }
    safe.into_iter()
}

fn example_id<C: Callable>(tool: &C, example: &Example<C::Outcome>) -> String {
    format!("soak/{}/{}", tool.name(), example.name)
}

fn tool_result<C: Callable>(
    tool: &C,
    example: &Example<C::Outcome>,
    promise: Promise,
    judgement: Judgement,
) -> TestResult {
    tools::result(tool, Some(&example.input), format!("{}/{promise}", example_id(tool, example)), promise, judgement)
}
