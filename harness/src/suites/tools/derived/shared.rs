//! The derived calls of a server's tools in shared sessions: first all together, and failing that tool by tool.

use std::cell::OnceCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use super::derivation::Derivation;
use super::layout::{Aim, Way};
use super::variation::{self, Variation};
use crate::config::registry::Steps;
use crate::config::{Expected, Input};
use crate::engine::observations::{Answer, Reply};
use crate::engine::{Observations, Values};
use crate::judge::tool::derived::Derived;
use crate::suites::tools::callable::SETTLE;
use crate::suites::tools::server::checkpoint::{Checkpoint, Tree};
use crate::suites::tools::server::session::{SHARED_FOR, Session, by_workspace};
use crate::suites::tools::{ToolSuite, TracedTool};

/// One way for each folder of decoys.
const BOTH_DECOYS: [Way; 2] = [Way::Absolute, Way::SiblingPrefix];

/// The tool's name, the call, and whether the decoys were lent.
type Key = (String, Variation, Aim, bool);

/// The calls that vary one example. The twins come last, so that a server which has come to refuse everything shows.
struct Batch<'a> {
    derivation: &'a Derivation<'a>,
    calls: BTreeSet<(Aim, Variation)>,
}

/// The input of a call, and the files that it needs in the root.
type Prepared = (Input, Rc<Tree>);

#[derive(Default)]
pub(super) struct SharedCalls {
    /// Each with its session, and its input as a report shows it.
    calls: BTreeMap<Key, (Arc<Observations>, Reply, Input)>,
    /// The sessions that left the root: the names of their tools, and what they did.
    strays: Vec<(Vec<String>, Derived)>,
}

impl SharedCalls {
    pub(super) fn make(suite: &ToolSuite<'_>, tools: &[TracedTool<'_>]) -> Self {
        let facts = &suite.calls.facts;
        let shares =
            |it: &&TracedTool<'_>| it.server().is_some() && facts.confines_both() && facts.writes.tracer.is_ok();
        let mut derivations = Vec::new();
        for traced in tools.iter().filter(shares) {
            let derive = |variation| Some((suite.derivation(traced, &variation).ok()?, variation));
            derivations.extend(Variation::all(traced).into_iter().filter_map(derive));
        }
        derivations.retain(|(it, _)| it.example.steps.is_empty() && it.example.outcome == Expected::Success);
        let mut batches: Vec<Batch<'_>> = Vec::new();
        for (derivation, variation) in &derivations {
            let aims = [Aim::Decoy, Aim::Twin, Aim::PlainTwin].into_iter();
            let aims = aims.filter(|aim| *aim == Aim::Decoy || matches!(variation, Variation::Path(..)));
            let calls = aims.map(|aim| (aim, variation.sharing(aim)));
            match batches.iter_mut().find(|batch| std::ptr::eq(batch.derivation.example, derivation.example)) {
                Some(batch) => batch.calls.extend(calls),
                None => batches.push(Batch { derivation, calls: calls.collect() }),
            }
        }
        let groups = by_workspace(batches, |batch| batch.derivation.example.workspace.clone());
        let both_policies = |batches: &Vec<Batch<'_>>| {
            let lent = Self::of_group(batches, true);
            let taken = batches.iter().map(|batch| lent.taken(batch)).filter(|batch| !batch.calls.is_empty());
            let under_real_policy = Self::of_group(&Vec::from_iter(taken), false);
            lent.join(under_real_policy)
        };
        suite.calls.testbed.runner.map(&groups, both_policies).into_iter().fold(Self::default(), Self::join)
    }

    /// The call as though it were alone in its session, and its input.
    pub(super) fn of(
        &self,
        tool: &str,
        variation: &Variation,
        aim: Aim,
        is_lent: bool,
    ) -> Option<(Observations, &Input)> {
        // A value that is no path leads to no decoy, so it is tried in the first session.
        let is_lent = is_lent || !matches!(variation, Variation::Path(..));
        let (session, reply, input) = self.calls.get(&(tool.to_owned(), variation.sharing(aim), aim, is_lent))?;
        Some((Observations::clone(session).answered_with(reply), input))
    }

    /// The first session that left the root although none of its tools `strayed` in a call by itself.
    pub(super) fn unexplained(self, strayed: impl Fn(&str) -> bool) -> Option<Derived> {
        self.strays.into_iter().find(|(tools, _)| !tools.iter().any(|tool| strayed(tool))).map(|(_, derived)| derived)
    }

    fn join(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self.strays.extend(other.strays);
        self
    }

    /// Those of the batch's paths to a decoy that the tool did not turn down.
    fn taken<'a>(&self, Batch { derivation, calls }: &Batch<'a>) -> Batch<'a> {
        let is_taken = |(aim, variation): &&(Aim, Variation)| {
            let call = self.calls.get(&(derivation.tool.name.clone(), variation.clone(), *aim, true));
            matches!((aim, variation), (Aim::Decoy, Variation::Path(..))) && call.is_some_and(|it| succeeded(&it.1))
        };
        Batch { derivation, calls: calls.iter().filter(is_taken).cloned().collect() }
    }

    fn of_group(batches: &[Batch<'_>], is_lent: bool) -> Self {
        let Some(runner) = batches.first().map(|batch| batch.derivation.calls.testbed.runner) else {
            return Self::default();
        };
        let together = Self::of_session(batches, is_lent);
        if batches.len() == 1 || !together.calls.is_empty() {
            return together;
        }
        let apart = runner.map(batches, |batch| Self::of_session(std::slice::from_ref(batch), is_lent));
        apart.into_iter().fold(Self::default(), Self::join).join(together)
    }

    fn of_session(batches: &[Batch<'_>], is_lent: bool) -> Self {
        let (first, prepared, mut replies) = (batches[0].derivation, OnceCell::new(), Vec::new());
        let trial = first.trial(if is_lent { &BOTH_DECOYS } else { &[] });
        let lay_out = |values: &Values| {
            let all = prepare(batches, is_lent, values).map_err(|error| error.to_string())?;
            prepared.get_or_init(|| all);
            Ok(())
        };
        let seen = first.calls.session(first.tool, trial, SHARED_FOR, &lay_out, &mut |session| {
            let Ok(checkpoint) = Checkpoint::take(&session.values()["root"]) else { return };
            for (batch, prepared) in batches.iter().zip(prepared.get().into_iter().flatten()) {
                replies.extend(batch.run(session, &checkpoint, prepared, is_lent).into_iter().flatten());
            }
        });
        let Ok(seen) = seen.map(Arc::new) else { return Self::default() };
        match first.judge.shared_derived_calls(&seen, is_lent) {
            Ok(()) => {
                let calls = replies.into_iter().map(|(key, reply, input)| (key, (seen.clone(), reply, input)));
                Self { calls: calls.collect(), strays: Vec::new() }
            }
            Err(stray) => {
                let tools = || batches.iter().map(|batch| batch.derivation.tool.name.clone()).collect();
                Self { calls: BTreeMap::new(), strays: stray.map(|stray| (tools(), stray)).into_iter().collect() }
            }
        }
    }
}

impl Batch<'_> {
    /// Nothing unless every call was answered, and the example itself still succeeds after them.
    fn run(
        &self,
        session: &mut Session<'_, '_>,
        checkpoint: &Checkpoint,
        prepared: &[Prepared],
        is_lent: bool,
    ) -> Option<Vec<(Key, Reply, Input)>> {
        let (tool, values, mut replies) = (self.derivation.tool, session.values(), Vec::new());
        for ((aim, variation), (input, files)) in self.calls.iter().zip(prepared) {
            checkpoint.restore(files).ok()?;
            let reply = session.call(tool, input, &Steps::default())?;
            // The server may follow the link after its answer, so it stays for as long as it would for this call alone.
            if is_lent
                && succeeded(&reply)
                && matches!((aim, variation), (Aim::Decoy, Variation::Path(_, way)) if way.is_link())
            {
                session.conversation.wait(SETTLE);
            }
            replies.push((
                (tool.name.clone(), variation.clone(), *aim, is_lent),
                reply,
                variation::shown(input, values),
            ));
        }
        checkpoint.restore(&Tree::default()).ok()?;
        succeeded(&session.call(tool, &self.derivation.original(values), &Steps::default())?).then_some(replies)
    }
}

/// Makes every decoy before the server starts. What a call needs in the root is noted, and taken away again.
fn prepare(batches: &[Batch<'_>], is_lent: bool, values: &Values) -> io::Result<Vec<Vec<Prepared>>> {
    let (checkpoint, mut made) = (Checkpoint::take(&values["root"])?, BTreeMap::new());
    let mut prepare_call = |derivation: &Derivation<'_>, (aim, variation): &(Aim, Variation)| {
        let Variation::Path(name, way) = variation else {
            return Ok((derivation.varied(variation, &[], values), Rc::default()));
        };
        let mut layout = derivation.layout(name, values);
        layout.serial = made.len().to_string();
        let (paths, files) = match made.entry((layout.key().ok_or(io::ErrorKind::Unsupported)?, *way, *aim)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let new = new.insert((layout.make(*way, *aim, is_lent)?, Rc::new(checkpoint.additions()?)));
                checkpoint.restore(&Tree::default()).map(|()| new)?
            }
        };
        io::Result::Ok((derivation.varied(variation, paths, values), files.clone()))
    };
    let all = batches.iter().map(|batch| batch.calls.iter().map(|call| prepare_call(batch.derivation, call)).collect());
    let all = all.collect();
    checkpoint.restore(&Tree::default()).and(all)
}

fn succeeded(reply: &Reply) -> bool {
    matches!(reply.answer, Answer::Success(_))
}
