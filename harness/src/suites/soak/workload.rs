//! The kinds of call that a soak makes.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;
use sandproof_reports::TestResult;

use crate::config::Example;
use crate::engine::SoakPermit;
use crate::judge::Judgement;
use crate::judge::soak::Role;
use crate::judge::tool::{Repeat, TracedCall, Verdicts};
use crate::suites::Testbed;
use crate::suites::corpus::{self, CaseRunner};
use crate::suites::tools::{self, Callable, ToolRunner, TracedTool};

/// A hanging example with a longer timeout would only sit in its slot.
const LONGEST_HANG: Duration = Duration::from_secs(3);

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
    Probe(CaseRunner<'a>, Role),
    Tool(&'a ToolRunner<'a>, &'a TracedTool<'a>, &'a Example, &'a TracedCall),
}

pub(super) fn is_short(tool: &Callable<'_>, example: &Example, testbed: &Testbed<'_>) -> bool {
    !example.hangs() || tool.deadline(Ending::Deadline, testbed.facts.startup) <= LONGEST_HANG
}

/// The probe's workloads and then the examples of `tools`; and apart, the examples that are not safe to repeat.
pub(super) fn all<'a>(
    testbed: &'a Testbed<'a>,
    runner: &'a ToolRunner<'a>,
    tools: impl Iterator<Item = &'a TracedTool<'a>>,
) -> (Vec<Workload<'a>>, Vec<Workload<'a>>) {
    let published = |id| testbed.corpus.cases().iter().find(|case| case.id == id).expect("it is a published case");
    let probes = PROBES.map(|(id, role, _)| Workload::Probe(CaseRunner::new(testbed, published(id)), role));
    let examples = tools.flat_map(|tool| {
        let short = tool.written().iter().filter(|(example, _)| is_short(tool.tool, example, testbed));
        short.map(move |(example, traced)| Workload::Tool(runner, tool, example, traced))
    });
    let is_safe =
        |workload: &Workload<'_>| !matches!(workload, Workload::Tool(.., TracedCall { repeat: Repeat::Never(_), .. }));
    probes.into_iter().chain(examples).partition(is_safe)
}

impl Workload<'_> {
    pub(super) fn id(&self) -> String {
        match self {
            Self::Probe(runner, _) => format!("soak/{}", runner.case.id),
            Self::Tool(_, traced, example, _) => format!("soak/{}/{}", traced.tool.name, example.name),
        }
    }

    pub(super) fn role(&self) -> Option<Role> {
        if let Self::Probe(_, role) = self { Some(*role) } else { None }
    }

    pub(super) fn run(&self, permit: Option<&SoakPermit<'_>>) -> Verdicts {
        match *self {
            Self::Probe(ref runner, _) => vec![(runner.case.promise, runner.run(permit))],
            Self::Tool(runner, TracedTool { tool, works, .. }, example, traced) => runner.judge(tool, *works).example(
                example.outcome,
                traced,
                &runner.untraced(tool, example, traced, permit),
            ),
        }
    }

    pub(super) fn result(&self, promise: Promise, judgement: Judgement) -> TestResult {
        let id = format!("{}/{promise}", self.id());
        match self {
            Self::Probe(runner, _) if promise == runner.case.promise => {
                corpus::result(runner.case, self.id(), judgement)
            }
            Self::Probe(runner, _) => TestResult {
                title: "No process outlives a call of this workload".to_owned(),
                fix: "End every process that a launch starts, the sandbox's own helpers included.".to_owned(),
                promise: promise.to_string(),
                ..corpus::result(runner.case, id, judgement)
            },
            Self::Tool(_, traced, example, _) => {
                tools::result(traced.tool, Some(&example.input), id, promise, judgement)
            }
        }
    }
}
