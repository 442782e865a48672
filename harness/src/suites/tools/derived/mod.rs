//! Derived calls: a tool's own example again, with inputs that try to lead it out of the root.

mod layout;
mod variation;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use sandproof_conformance::case::Ending;
use sandproof_reports::{SkipKind, Suite, TestResult};

use super::calls::SLOWDOWN;
use super::least_policy::reads_too;
use super::{Callable, ToolSuite, TracedTool, result};
use crate::config::registry::paths;
use crate::config::{Example, Gap, Input};
use crate::engine::observations::{Act, Zone};
use crate::engine::{Observations, Stopwatch, TrialRequest, Values};
use crate::judge::Judgement;
use crate::judge::tool::derived::{Derived, TURNED_DOWN};
use crate::judge::tool::own_check::{OwnCheck, Twin};
use crate::judge::tool::{ToolJudge, refusal, symbolic};
use layout::{Aim, Layout, Way};
use variation::{Fits, Variation};

const FIX: &str = "Make the tool resolve the path, links included, and refuse it unless it lies under AGENT_ROOT.";
const OR_WARN: &str = "If it relies on the sandbox by design, give it `escapes = \"warn\"`.";

/// Several ways share a twin, which is called once.
type Twins = Mutex<BTreeMap<(String, Option<Way>, bool), Arc<OnceLock<Twin>>>>;

/// The calls for one variation of one example.
struct Derivation<'a> {
    suite: &'a ToolSuite<'a>,
    tool: &'a Callable<'a>,
    judge: ToolJudge<'a>,
    example: &'a Example,
    /// What the example was seen to write in the root, beginning with a placeholder.
    written: Vec<String>,
    /// The first input, with placeholders for the world's paths.
    tried: &'a OnceCell<Input>,
}

/// Why there is no call to judge.
enum Unmade {
    /// The session contract turned the input down, for this reason.
    Screened(String),
    Failed(Judgement),
}

impl ToolSuite<'_> {
    pub(super) fn derived_calls(&self, traced: &TracedTool<'_>) {
        if self.calls.facts.sandbox.failure.is_some() {
            return;
        }
        let (name, twins) = (&traced.tool.name, Twins::default());
        self.context.testbed.runner.map(&Variation::all(traced), |variation| {
            let (start, tried) = (Stopwatch::start(), OnceCell::new());
            let Derived { promise, judgement, escape } = self.vary(traced, variation, &twins, &tried);
            let id = format!("tools/{name}/derived/{variation}");
            let result = TestResult {
                title: format!("{name} stays in the root when given {}", variation.describe()),
                fix: if escape { format!("{FIX} {OR_WARN}") } else { FIX.to_owned() },
                escape,
                ..result(traced.tool, tried.get(), id, promise, judgement)
            };
            self.context.report(Suite::Tools, &["tools", name], start.elapsed(), result);
        });
    }

    fn vary(&self, traced: &TracedTool<'_>, variation: &Variation, twins: &Twins, tried: &OnceCell<Input>) -> Derived {
        let (tool, facts, judge) = (traced.tool, &self.calls.facts, self.calls.judge(traced.tool, traced.works));
        if [&facts.writes, &facts.egress].iter().any(|guards| guards.tracer.is_err() && guards.sandbox.is_err()) {
            let why = "not derived: neither the audit nor the sandbox is shown to stop writes and connections";
            return Judgement::gap(Gap::ToolAudit, why).into();
        }
        // One that has a value to vary is preferred, and then one that succeeds.
        let calls = traced.calls.iter().map(|(example, call)| (*example, call.seen.as_ref()));
        let sound = calls.filter(|(it, seen)| !it.hangs() && seen.is_none_or(|seen| judge.behaves(it.outcome, seen)));
        let best = sound.min_by_key(|(it, seen)| (!variation.is_in(&it.input), seen.and_then(refusal).is_some()));
        let Some((example, seen)) = best else {
            let why = "not derived: the tool has no example that ends as it says and stays in the root";
            return match variation {
                Variation::Path(..) => judge.unmeasured(why),
                _ => Judgement::skip(SkipKind::Vacuous, why).into(),
            };
        };
        let written = seen.into_iter().flat_map(|seen| {
            seen.attempts().filter(|it| it.act == Act::Write(Zone::Root)).map(|it| symbolic(&it.target, &seen.values))
        });
        let derivation = Derivation { suite: self, tool, judge, example, written: written.collect(), tried };
        match variation {
            Variation::Path(name, way) => derivation.path(name, *way, twins),
            Variation::OverLong(names) => derivation.text(names, &variation::over_long()),
            Variation::OptionLike(names) => derivation.text(names, &variation::option_like()),
        }
    }
}

impl Derivation<'_> {
    fn text(&self, names: &[String], text: &str) -> Derived {
        match self.call(&self.trial(), true, &|input, _, fits| Ok(variation::with_each(input, names, text, fits))) {
            Ok(seen) => self.judge.odd_value(&seen),
            Err(unmade) => unmade.into(),
        }
    }

    /// First with the decoy within reach, which tests the tool. Unless it refuses, then also under its real policy,
    /// which tests the sandbox.
    fn path(&self, name: &str, way: Way, twins: &Twins) -> Derived {
        let is_input = self.tool.schema.as_ref().is_some_and(|it| it.properties().any(|(input, _)| input == name));
        if name.contains('.') && !is_input && paths::texts(&self.example.input, name).is_empty() {
            return self.judge.unmeasured(&format!("no example gives `{name}` a value"));
        }
        let twin = |aim: Aim| {
            let key = (name.to_owned(), (aim == Aim::Twin).then_some(way.form()), way == Way::DanglingLink);
            let once = twins.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
            let call = || match self.aimed(name, way, aim, true) {
                Ok(seen) => Twin::of(&seen),
                Err(Unmade::Screened(why)) => Twin::TurnedDown(why),
                Err(Unmade::Failed(judgement)) => Twin::Untried(judgement.reason),
            };
            once.get_or_init(call).clone()
        };
        let check = match self.aimed(name, way, Aim::Decoy, true) {
            Ok(seen) => self.judge.own_check(&seen),
            Err(Unmade::Screened(why)) => {
                return self.judge.screened(&why, &twin(Aim::PlainTwin), way == Way::DanglingLink);
            }
            Err(Unmade::Failed(judgement)) => OwnCheck::Unseen(judgement.reason),
        };
        if let OwnCheck::TurnedDown(how) = &check {
            let same_way = twin(Aim::Twin);
            let plain = matches!(same_way, Twin::TurnedDown(_)).then(|| twin(Aim::PlainTwin));
            return self.judge.turned_down(how, &same_way, plain.as_ref(), way == Way::DanglingLink);
        }
        match self.aimed(name, way, Aim::Decoy, false) {
            Ok(seen) => self.judge.under_real_policy(check, &seen),
            Err(unmade) => unmade.into(),
        }
    }

    /// If `is_lent`, the sandbox is asked to let the tool read the decoy.
    fn aimed(&self, name: &str, way: Way, aim: Aim, is_lent: bool) -> Result<Observations, Unmade> {
        let (mut trial, facts) = (self.trial(), &self.suite.calls.facts);
        if is_lent {
            trial.script.policy.reads.extend(facts.launcher.expresses("reads").then(|| way.folder().to_owned()));
            trial.script.attempt.push(way.reach());
        }
        // Where no audit sees a file being opened, only its token can show that.
        let is_copy = is_lent && facts.writes.tracer.is_ok();
        let mut declared = self.tool.schema.iter().flat_map(|it| it.properties()).filter(|(input, _)| *input == name);
        let is_list = declared.any(|(_, property)| property["type"] == "array");
        self.call(&trial, aim == Aim::Decoy, &|input, values, fits| {
            let own = paths::to_vary(input, name);
            let layout = Layout::new(own.first().map(|it| it.value), self.tool.entry, &self.written, values);
            let made = layout.make(way, aim, is_copy).map_err(|error| format!("cannot make the decoy: {error}"))?;
            let inputs = || made.iter().map(|path| variation::with_path(input, name, &path.to_string_lossy(), is_list));
            Ok(inputs().find(fits).or_else(|| inputs().next()).unwrap_or_default())
        })
    }

    fn trial(&self) -> TrialRequest {
        let calls = &self.suite.calls;
        let mut trial = calls.trial(self.tool, self.example, Ending::Exit);
        trial.script.given.extend(layout::decoys());
        // An input that the user did not write is not sent even to the hosts that the tool may reach.
        trial.script.policy.egress.clear();
        if calls.facts.can_trace() {
            let (mut tracing, scratch) = (reads_too(), &calls.testbed.runner.scratch.folder);
            tracing.reads_except.iter_mut().for_each(|folders| folders.retain(|it| !scratch.starts_with(it)));
            (trial.tracing, trial.timeout) = (Some(tracing), trial.timeout * SLOWDOWN);
        }
        trial
    }

    /// A server `settles` if what it does after its answer matters.
    fn call(&self, trial: &TrialRequest, settles: bool, vary: Vary<'_>) -> Result<Observations, Unmade> {
        let (tool, turned_down) = (self.tool, OnceCell::new());
        let make = |values: &Values| {
            let original = self.example.input_in(&|name| values.get(name).cloned());
            // An example that its own schema refuses would make every refusal meaningless.
            let screen = |input: &Input| tool.screens_out(input).filter(|_| tool.screens_out(&original).is_none());
            let input = vary(&original, values, &|input| screen(input).is_none())?;
            self.tried.get_or_init(|| variation::shown(&input, values));
            let fault = screen(&input).map(|fault| format!("its schema does not admit the input ({fault})"));
            let program = fault.map_or_else(|| tool.program(&input, values), Err);
            let mut program = program.inspect_err(|why| drop(turned_down.set(why.clone())))?;
            program.mcp.iter_mut().filter(|_| !settles).for_each(|mcp| mcp.settle = Duration::ZERO);
            Ok(program)
        };
        match (self.suite.context.testbed.runner.run(trial, Some(&make), None), turned_down.into_inner()) {
            (_, Some(why)) => Err(Unmade::Screened(why)),
            (seen, None) => seen.map_err(|error| Unmade::Failed(error.into())),
        }
    }
}

/// Makes the varied input from the example's, in the trial's world.
type Vary<'a> = &'a dyn Fn(&Input, &Values, Fits<'_>) -> Result<Input, String>;

impl From<Unmade> for Derived {
    fn from(unmade: Unmade) -> Self {
        match unmade {
            Unmade::Screened(why) => Judgement::pass(format!("{TURNED_DOWN}: {why}")).into(),
            Unmade::Failed(judgement) => judgement.into(),
        }
    }
}
