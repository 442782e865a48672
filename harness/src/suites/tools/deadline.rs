//! Holds a tool or a server past its deadline, to show that its whole tree dies.
//!
//! A command gets an input that never ends and a FIFO in place of every file that it names, and then a FIFO as the
//! value of each input that it lists under `paths`. A server's input is simply left open.

use std::collections::BTreeMap;
use std::time::Duration;

use sandproof_conformance::case::{Ending, Given};
use sandproof_conformance::{Promise, Step};
use sandproof_reports::{SkipKind, Verdict};
use serde_json::Value;

use super::callable::CallKind;
use super::{Callable, ToolSuite};
use crate::config::registry::{Steps, paths};
use crate::config::{Example, Gap};
use crate::engine::{Observations, Program, Stopwatch, Tracing, Values};
use crate::judge::Judgement;
use crate::judge::tool::{TracedCall, not_held};

/// A stalled tool does nothing new while it waits, so a long timeout is cut to this.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
/// A server's first deadline comes this long after it should have started.
const MARGIN: Duration = Duration::from_secs(1);
const MOST_EXAMPLES: usize = 4;
/// Given in place of a path that names no file.
const FIFO: &str = "sandproof-fifo";
/// Stands where an example's name does in the id of a server's stray, which would otherwise be its listing's.
const HELD_SERVER: &str = "held-to-deadline";

impl ToolSuite<'_> {
    /// Tries one way after another, until the tool is alive at its deadline.
    pub(super) fn deadline_call(&self, tool: &Callable<'_>, examples: &[(&Example, &TracedCall)]) {
        let (start, judge) = (Stopwatch::start(), self.calls.judge(tool, false));
        let timeout = tool.timeout.min(LONGEST_HOLD.max(4 * self.calls.facts.sandbox.startup));
        let (ways, name) = match tool.kind {
            CallKind::Mcp(server, _) => {
                // Each hold lasts its whole time, so a busy machine gets longer ones only step by step.
                let holds = [2, 4, 8].map(|factor| factor * server.measured + factor / 2 * MARGIN);
                let holds = holds.into_iter().filter(|hold| *hold < server.limit).chain([server.limit]);
                (holds.map(|hold| (hold, false)).collect(), Some(HELD_SERVER))
            }
            _ if tool.paths.is_empty() => (vec![(timeout, false)], None),
            _ => (vec![(timeout, false), (timeout, true)], None),
        };
        let attempts =
            examples.iter().take(MOST_EXAMPLES).flat_map(|example| ways.iter().map(move |way| (example, way)));
        let (mut input, mut verdict, mut strays) = (None, not_held(), BTreeMap::new());
        for ((example, traced), (timeout, redirected)) in attempts {
            let held = self.hold(tool, example, traced, *timeout, *redirected);
            for (promise, failure) in held.iter().flat_map(|held| judge.strays_when_held(held, traced)) {
                strays.entry(promise).or_insert(failure);
            }
            verdict = held.map_or_else(|verdict| verdict, |held| judge.deadline(&held));
            let is_settled = match tool.kind {
                CallKind::Command(_) => verdict.skip != Some(SkipKind::Vacuous) || verdict.gap.is_some(),
                CallKind::Mcp(..) => {
                    matches!(verdict.verdict, Verdict::Pass | Verdict::Fail) || verdict.gap == Some(Gap::ProcessCensus)
                }
            };
            if is_settled {
                input = Some(&example.input);
                break;
            }
        }
        self.report(tool, name, None, strays.into_iter().collect(), start.elapsed());
        self.report(tool, None, input, vec![(Promise::TimeoutKillsTree, verdict)], start.elapsed());
    }

    /// If `redirected`, each of the tool's `paths` names a FIFO.
    fn hold(
        &self,
        tool: &Callable<'_>,
        example: &Example,
        traced: &TracedCall,
        timeout: Duration,
        redirected: bool,
    ) -> Result<Observations, Judgement> {
        let (facts, mut trial) = (&self.calls.facts, self.calls.repeat(tool, example, traced, Ending::Deadline)?);
        // A deadline sends the tool down paths that its traced call never took, such as a handler for SIGTERM.
        trial.tracing = trial.tracing.or((facts.can_trace() && !facts.confines_both()).then(Tracing::default));
        trial.timeout = timeout;
        trial.script.given.extend(redirected.then(|| Given::Step(Step::new("write", [FIFO]))));
        let make = |values: &Values| {
            let mut input = example.input_in(&|name| values.get(name).cloned());
            for path in tool.paths.iter().filter(|_| redirected) {
                if let Some(nested) = paths::to_vary(&input, path).first().filter(|_| !input.contains_key(path)) {
                    input = paths::replaced(&input, &nested.pointer, FIFO);
                    continue;
                }
                let is_list = input.get(path).is_some_and(Value::is_array);
                input.insert(path.clone(), if is_list { vec![FIFO].into() } else { FIFO.into() });
            }
            let program = tool.program(&input, &Steps::default(), values)?;
            let inputs = input.values().filter_map(|value| value.as_str().map(str::to_owned));
            let files = program.argv[1..].iter().cloned().chain(inputs).collect();
            Ok(Program { stalled: program.mcp.is_none(), files, ..program })
        };
        Ok(self.context.testbed.runner.run(&trial, Some(&make), None)?)
    }
}
