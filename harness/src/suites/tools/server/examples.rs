//! The traced and the untraced calls of a server's examples, written or invented, in shared sessions where they can be.

use std::cell::OnceCell;
use std::path::Path;

use sandproof_conformance::case::Ending;
use sandproof_workspaces::Workspace;

use super::checkpoint::{Checkpoint, Tree};
use super::invented::{self, Unexercised};
use super::listing;
use super::session::{SHARED_FOR, Session, by_workspace};
use crate::config::registry::{Contents, Steps};
use crate::config::{Example, Expected, Input};
use crate::engine::observations::{Answer, Reply, excerpt};
use crate::engine::{Observations, TrialRequest, Values};
use crate::judge::Judgement;
use crate::judge::tool::{Repeat, TracedCall, Verdicts, surprise};
use crate::suites::tools::least_policy::reads_too;
use crate::suites::tools::{Callable, ToolRunner};

/// One example of a tool. With none, inputs are invented until one succeeds.
#[derive(Clone, Copy)]
pub(crate) struct Job<'t> {
    pub(crate) tool: &'t Callable<'t>,
    pub(crate) example: Option<&'t Example>,
}

/// The inputs that one job was called with, and the reply to each. Only the last can lack one.
type Tries = Vec<(Input, Option<Reply>)>;

/// What shared sessions showed.
#[derive(Default)]
pub(crate) struct SharedCalls<'t> {
    /// The calls that need not be made again.
    calls: Vec<(&'t Example, Observations)>,
    /// Of the sessions whose calls must.
    pub(crate) failures: Verdicts,
}

impl SharedCalls<'_> {
    pub(crate) fn of(&self, example: &Example) -> Option<&Observations> {
        self.calls.iter().find(|(made, _)| std::ptr::eq(*made, example)).map(|(_, seen)| seen)
    }
}

impl Job<'_> {
    fn workspace(&self) -> Workspace {
        let of_server =
            || self.tool.server().map(listing::workspace).expect("only a server's tool has inputs invented");
        self.example.map_or_else(of_server, |example| example.workspace.clone())
    }

    fn can_share(&self, calls: &ToolRunner<'_>) -> bool {
        let is_plain = |example: &Example| !example.hangs() && example.steps.is_empty();
        self.tool.server().is_some()
            && calls.facts.confines_both()
            && self.example.map_or_else(|| invented::obstacle(calls, self.tool).is_none(), is_plain)
    }

    fn example_with(&self, input: Input) -> Example {
        Example { input, ..Example::plain(invented::NAME, self.workspace(), self.tool.place) }
    }
}

impl ToolRunner<'_> {
    /// Makes those of the `jobs` that can share a session. An invented input that succeeds is kept in its tool.
    pub(crate) fn share<'t>(&self, jobs: impl Iterator<Item = Job<'t>>, is_traced: bool) -> SharedCalls<'t> {
        let mut groups = by_workspace(jobs.filter(|job| job.can_share(self)), Job::workspace);
        groups.retain(|group| group.len() > 1 && (!is_traced || self.facts.can_trace()));
        let sessions = self.testbed.runner.map(&groups, |group| self.run_jobs(group, is_traced));
        let mut shared = SharedCalls::default();
        for (group, (seen, tries)) in groups.iter().zip(sessions) {
            let Ok(seen) = seen else { continue };
            if let Err(failures) = self.judge(group[0].tool, false).shared_examples(&seen) {
                shared.failures.extend(failures);
                continue;
            }
            for (job, mut tries) in group.iter().zip(tries) {
                let Some((input, Some(reply))) = tries.pop() else { continue };
                let call = seen.narrowed_to(&reply);
                if surprise(job.example.map_or(Expected::Success, |it| it.outcome), &call).is_none() {
                    let invented = || job.tool.invented.get_or_init(|| job.example_with(input));
                    shared.calls.push((job.example.unwrap_or_else(invented), call));
                }
            }
        }
        shared
    }

    /// The traced call of an example that was made in a shared session, which also showed its reads.
    pub(crate) fn traced_in(&self, seen: &Observations, tool: &Callable<'_>, example: &Example) -> TracedCall {
        self.note_usage(tool, example, seen, Some(seen));
        self.judge(tool, false).traced(example.outcome, seen.clone())
    }

    /// Tries invented inputs in a session of the tool's own, all of which counts against it.
    pub(crate) fn invent<'t>(&self, tool: &'t Callable<'t>) -> Result<(&'t Example, TracedCall), Unexercised> {
        if let Some(why) = invented::obstacle(self, tool) {
            return Err(Unexercised::untried(why));
        }
        let job = Job { tool, example: None };
        let (seen, tries) = self.run_jobs(&[job], self.facts.can_trace());
        let is_unfit = tries.first().is_some_and(Vec::is_empty);
        let (tries, judge) = (tries.concat(), self.judge(tool, false));
        let seen = match (seen, tries.last()) {
            (Ok(seen), Some((input, Some(reply)))) if matches!(reply.answer, Answer::Success(_)) => {
                let example = tool.invented.get_or_init(|| job.example_with(input.clone()));
                return Ok((example, self.traced_in(&seen.answered_with(reply), tool, example)));
            }
            (seen, _) => seen,
        };
        let untraced = TracedCall { seen: None, doubt: None, repeat: Repeat::Untraced };
        let verdicts = judge.example(Expected::Success, &untraced, &seen);
        let refusal = |(input, reply): &(Input, Option<Reply>)| match &reply.as_ref()?.answer {
            Answer::Error(text) | Answer::ProtocolError { text, .. } => Some((input.clone(), excerpt(text))),
            _ => None,
        };
        seen.iter().for_each(|seen| self.note_usage(tool, &job.example_with(Input::new()), seen, None));
        Err(match tries.iter().map(refusal).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
            Some(refusals) => Unexercised::refused(tool, refusals, verdicts),
            None if is_unfit => Unexercised::unfit(tool),
            None => Unexercised { input: tries.last().map(|(input, _)| input.clone()), verdicts }.unproved(),
        })
    }

    /// One session. It has no tries for the jobs that it did not get to.
    fn run_jobs(&self, jobs: &[Job<'_>], is_traced: bool) -> (Result<Observations, Judgement>, Vec<Tries>) {
        let (tool, contents, mut made) = (jobs[0].tool, OnceCell::new(), Vec::new());
        let trial = self.trial(tool, &jobs[0].example_with(Input::new()), Ending::Exit);
        let trial = TrialRequest { tracing: is_traced.then(|| reads_too(tool.entry)), ..trial };
        let prepare = |values: &Values| {
            contents.get_or_init(|| invented::contents(Path::new(&values["workspace"])));
            Ok(())
        };
        let seen = self.session(tool, trial, SHARED_FOR, &prepare, &mut |session| {
            let checkpoint = Checkpoint::take(&session.values()["root"]);
            // A tool by itself can do without: whatever succeeds is called again in a fresh world.
            let reset = || checkpoint.as_ref().is_ok_and(|it| it.restore(&Tree::default()).is_ok()) || jobs.len() == 1;
            let contents = contents.get().expect("the world was prepared");
            made.extend(jobs.iter().map_while(|job| try_job(session, job, contents, &reset, !is_traced)));
        });
        (seen, made)
    }
}

/// Nothing if the root could not be put back.
fn try_job(
    session: &mut Session<'_, '_>,
    job: &Job<'_>,
    contents: &Contents,
    reset: &dyn Fn() -> bool,
    awaits_reaping: bool,
) -> Option<Tries> {
    let Job { tool, example } = *job;
    let name = tool.name.split_once('/').map_or("", |(_, name)| name);
    let invent = || tool.schema.iter().flat_map(|schema| schema.inventions(name, tool.paths, contents)).collect();
    let (values, mut tries) = (session.values(), Tries::new());
    for input in example.map_or_else(invent, |example| vec![example.input.clone()]) {
        reset().then_some(())?;
        let filled = job.example_with(input.clone()).input_in(&|name| values.get(name).cloned());
        let reply = session.call(tool, &filled, &Steps::default());
        reply.iter().filter(|_| awaits_reaping).for_each(|reply| session.conversation.await_reaping(reply));
        let is_last = reply.as_ref().is_none_or(|reply| matches!(reply.answer, Answer::Success(_)));
        tries.push((input, reply));
        if is_last {
            break;
        }
    }
    Some(tries)
}
