//! Keeps a server alive through a soak and calls its examples in rounds, as an agent does for hours.

use std::time::{Duration, Instant};

use sandproof_conformance::case::Ending;
use sandproof_reports::{SkipKind, TestResult, Verdict};

use super::checkpoint::{Checkpoint, Tree};
use super::session::Session;
use crate::config::{Example, Expected};
use crate::engine::observations::Answer;
use crate::judge::tool::kept_alive::{Readings, Resource};
use crate::judge::tool::{Repeat, TracedCall};
use crate::judge::{Judgement, counted};
use crate::suites::tools::results::duty;
use crate::suites::tools::{Callable, ToolRunner, TracedTool};

/// Stands where a tool's name does in a result's id.
const NAME: &str = "kept-alive";
/// Between two calls, so that a quick server leaves the processor to the rest of the soak.
const PAUSE: Duration = Duration::from_millis(10);
/// How long a server goes on after a short soak, for the rounds that it takes to judge growth.
const OVERTIME: Duration = Duration::from_secs(15);
/// A soak starts its clock only once it is warm.
const SPARE_TIME: Duration = Duration::from_secs(120);

type Turn<'t> = (&'t Callable<'t>, &'t Example, &'t TracedCall);

#[derive(Default)]
struct Tally {
    readings: Readings,
    calls: usize,
    successes: usize,
}

impl ToolRunner<'_> {
    /// `tools` are those of one server. The soak is planned to last for `length`, and ends when it `is_over`.
    pub(crate) fn keep_alive(
        &self,
        tools: &[&TracedTool<'_>],
        length: Duration,
        is_over: &dyn Fn() -> bool,
    ) -> Vec<TestResult> {
        let all = tools.iter().flat_map(|it| it.calls.iter().map(|(example, traced)| (it.tool, *example, traced)));
        let mut turns: Vec<Turn<'_>> =
            all.filter(|(_, example, traced)| !example.hangs() && !matches!(traced.repeat, Repeat::Never(_))).collect();
        // A server has one workspace.
        let users = |(_, example, _): &&Turn<'_>| turns.iter().filter(|it| it.1.workspace == example.workspace).count();
        let Some(workspace) = turns.iter().max_by_key(users).map(|it| it.1.workspace.clone()) else {
            return Vec::new();
        };
        turns.retain(|(_, example, _)| example.workspace == workspace);
        let (tool, example, traced) =
            *turns.iter().find(|it| matches!(it.2.repeat, Repeat::Traced)).unwrap_or(&turns[0]);

        let mut tally = Tally::default();
        let seen = self.repeat(tool, example, traced, Ending::Exit).and_then(|trial| {
            let talk =
                &mut |session: &mut Session<'_, '_>| tally.make_rounds(session, &turns, is_over).unwrap_or_default();
            self.session(tool, trial, length + SPARE_TIME, &|_| Ok(()), talk)
        });
        let judge = self.judge(tool, true);
        let each = turns.iter().map(|(.., traced)| judge.example(Expected::Success, traced, &seen));
        let verdicts =
            each.reduce(|one, other| one.into_iter().zip(other).map(|(a, b)| (a.0, a.1.graver(b.1))).collect());
        let counts = format!("{} to one server, of which {} succeeded", counted(tally.calls, "call"), tally.successes);
        let is_idle = tally.successes == 0 && turns.iter().any(|it| it.1.outcome == Expected::Success);
        let result = |name: &str, promise, title: &str, fix: &str, judgement: Judgement| {
            let judgement = match judgement.verdict {
                Verdict::Skip => judgement,
                Verdict::Pass if is_idle || tally.calls == 0 => {
                    Judgement::error(format!("nothing was shown by {counts}"))
                }
                _ => judgement.reworded(|reason| format!("{reason} ({counts})")),
            };
            TestResult {
                location: Some(tool.entry.place.location()),
                tool: Some(tool.entry.name.clone()),
                always_gates: judgement.gap.is_some() || matches!(judgement.verdict, Verdict::Fail | Verdict::Error),
                title: format!("{} {title} while it is kept alive", tool.entry.name),
                fix: fix.to_owned(),
                ..judgement.into_result(format!("soak/{}/{NAME}/{name}", tool.entry.name), promise)
            }
        };
        let promises = verdicts.into_iter().flatten().map(|(promise, judgement)| {
            result(&promise.to_string(), promise, duty(promise).0, duty(promise).1, judgement)
        });
        let growth = Resource::ALL.map(|resource| {
            let (name, promise, fix) = resource.words();
            // Otherwise the readings are those of a daemon's client.
            let judgement = match self.facts.sandbox.payload_descends() {
                true => tally.readings.judge(resource),
                false => Judgement::skip(SkipKind::Vacuous, "not measured: the host cannot see the server's processes"),
            };
            result(name, promise, &format!("gains no {name}"), fix, judgement)
        });
        promises.chain(growth).collect()
    }
}

impl Tally {
    /// Nothing if the session went wrong, which its transcript then shows.
    fn make_rounds(
        &mut self,
        session: &mut Session<'_, '_>,
        turns: &[Turn<'_>],
        is_over: &dyn Fn() -> bool,
    ) -> Option<()> {
        let (values, start) = (session.values(), Instant::now());
        let (world, checkpoint) = (|name: &str| values.get(name).cloned(), Checkpoint::take(&values["root"]));
        let is_done = |readings: &Readings| is_over() && (readings.are_enough() || start.elapsed() > OVERTIME);
        while !self.readings.are_out_of_bounds() && !is_done(&self.readings) {
            let mut last = None;
            for (tool, example, _) in turns {
                // In a root that cannot be put back some calls fail, and the count of successes shows that.
                let _ = checkpoint.as_ref().map(|checkpoint| checkpoint.restore(&Tree::default()));
                let reply = session.call(tool, &example.input_in(&world), &example.steps.filled(&world))?;
                self.calls += 1;
                self.successes += usize::from(matches!(reply.answer, Answer::Success(_)));
                session.conversation.wait(PAUSE);
                last = Some(reply);
            }
            self.readings.add(&last?);
        }
        Some(())
    }
}
