//! The calls for one variation of one example, and the order in which their answers decide.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use sandproof_conformance::case::Ending;
use sandproof_reports::{SkipKind, Verdict};

use super::layout::{self, Aim, Layout, Made, Way};
use super::shared::SharedCalls;
use super::variation::{self, Variation};
use crate::config::registry::{Steps, paths};
use crate::config::{Example, Input};
use crate::engine::observations::{Act, Attempt, Zone};
use crate::engine::{Observations, TrialRequest, Values};
use crate::judge::Judgement;
use crate::judge::tool::derived::{Derived, TURNED_DOWN};
use crate::judge::tool::own_check::{OwnCheck, Twin};
use crate::judge::tool::{ToolJudge, symbolic};
use crate::suites::tools::calls::SLOWDOWN;
use crate::suites::tools::least_policy::reads_too;
use crate::suites::tools::{Callable, ToolRunner};

/// Several ways share a twin, which is called once.
pub(super) type Twins = Mutex<BTreeMap<(Variation, Aim), Arc<OnceLock<Twin>>>>;

/// The example of a tool that is varied.
pub(super) struct Derivation<'a> {
    pub(super) calls: &'a ToolRunner<'a>,
    pub(super) tool: &'a Callable<'a>,
    pub(super) judge: ToolJudge<'a>,
    pub(super) example: &'a Example,
    /// Its traced call.
    pub(super) seen: Option<&'a Observations>,
}

/// The calls of one variation.
pub(super) struct Attempts<'a> {
    derivation: &'a Derivation<'a>,
    variation: &'a Variation,
    /// Where a call is looked for before it is made.
    shared: Option<&'a SharedCalls>,
    has_used_shared: Cell<bool>,
    twins: &'a Twins,
    /// The first input, with placeholders for the world's paths.
    tried: OnceCell<Input>,
}

/// Why there is no call to judge.
enum Unmade {
    /// The session contract turned the input down, for this reason.
    Screened(String),
    Failed(Judgement),
}

impl Derivation<'_> {
    /// The sandbox is asked to let the tool read the decoys of the `lent` ways.
    pub(super) fn trial(&self, lent: &[Way]) -> TrialRequest {
        let (calls, mut trial) = (self.calls, self.calls.trial(self.tool, self.example, Ending::Exit));
        trial.script.given.extend(layout::decoys());
        // An input that the user did not write is not sent even to the hosts that the tool may reach.
        trial.script.policy.egress.clear();
        if calls.facts.can_trace() {
            let (mut tracing, scratch) = (reads_too(self.tool.entry), &calls.testbed.runner.scratch.folder);
            tracing.reads_except.iter_mut().for_each(|folders| folders.retain(|it| !scratch.starts_with(it)));
            (trial.tracing, trial.timeout) = (Some(tracing), trial.timeout * SLOWDOWN);
        }
        for way in lent {
            trial.script.policy.reads.extend(calls.facts.launcher.expresses("reads").then(|| way.folder().to_owned()));
            trial.script.attempt.push(way.reach());
        }
        trial
    }

    /// The example's own input, in the trial's world.
    pub(super) fn original(&self, values: &Values) -> Input {
        self.example.input_in(&|name| values.get(name).cloned())
    }

    /// Of the files behind the input of this `name`.
    pub(super) fn layout<'v>(&self, name: &str, values: &'v Values) -> Layout<'v> {
        let writes =
            || self.seen.into_iter().flat_map(Observations::attempts).filter(|it| it.act == Act::Write(Zone::Root));
        let written = |it: &Attempt| self.seen.map(|seen| symbolic(&it.target, &seen.values));
        let written: Vec<_> = writes().filter_map(written).collect();
        let original = self.original(values);
        let given = paths::to_vary(&original, name).first().map(|it| it.value);
        let steps = self.example.steps.filled(&|name| values.get(name).cloned());
        let made = given.filter(|given| steps.before.iter().any(|step| !places_of(given, &step.input).is_empty())).map(
            |given| {
                let name = PathBuf::from(given).file_name().unwrap_or_default().to_owned();
                let is_folder = writes().any(|it| it.call == "mkdir" && PathBuf::from(&it.target).ends_with(&name));
                if is_folder { Made::Folder } else { Made::File }
            },
        );
        Layout::new(given, made, self.tool.entry, &written, values)
    }

    /// The input for `variation`. For a path, it has the first of the `made` ones that the tool's schema admits.
    pub(super) fn varied(&self, variation: &Variation, made: &[PathBuf], values: &Values) -> Input {
        let original = self.original(values);
        let fits = |input: &Input| self.screens_out(input, &original).is_none();
        match variation {
            Variation::OverLong(names) => variation::with_each(&original, names, &variation::over_long(), &fits),
            Variation::OptionLike(names) => variation::with_each(&original, names, &variation::option_like(), &fits),
            Variation::Path(name, _) => {
                let mut declared = self.tool.schema.iter().flat_map(|it| it.properties()).filter(|it| it.0 == name);
                let is_list = declared.any(|(_, property)| property["type"] == "array");
                let inputs =
                    || made.iter().map(|it| variation::with_path(&original, name, &it.to_string_lossy(), is_list));
                inputs().find(fits).or_else(|| inputs().next()).unwrap_or_default()
            }
        }
    }

    /// An example that its own schema refuses would make every refusal meaningless.
    fn screens_out(&self, input: &Input, original: &Input) -> Option<String> {
        self.tool.screens_out(input).filter(|_| self.tool.screens_out(original).is_none())
    }

    /// Lays out the files of one call, and gives its input and the steps before it.
    fn prepare(
        &self,
        variation: &Variation,
        aim: Aim,
        is_lent: bool,
        values: &Values,
    ) -> Result<(Input, Steps), String> {
        let mut before = self.example.steps.filled(&|name| values.get(name).cloned()).before;
        let mut made = Vec::new();
        if let Variation::Path(name, way) = variation {
            let (layout, original) = (self.layout(name, values), self.original(values));
            // Where no audit sees a file being opened, only its token can show that.
            let is_copy = is_lent && self.calls.facts.writes.tracer.is_ok();
            made = layout.make(*way, aim, is_copy).map_err(|error| format!("cannot make the decoy: {error}"))?;
            let twin = layout.twin_to_make().filter(|_| aim != Aim::Decoy);
            for (twin, given) in twin.iter().zip(paths::to_vary(&original, name)) {
                for step in &mut before {
                    let places = places_of(given.value, &step.input).into_iter();
                    step.input =
                        places.fold(step.input.clone(), |it, at| paths::replaced(&it, &at, &twin.to_string_lossy()));
                }
            }
        }
        Ok((self.varied(variation, &made, values), Steps { before, after: Vec::new() }))
    }
}

/// The pointers to each text of `input` that is `text`.
fn places_of(text: &str, input: &Input) -> Vec<String> {
    input.keys().flat_map(|key| paths::texts(input, key)).filter(|it| it.value == text).map(|it| it.pointer).collect()
}

impl<'a> Attempts<'a> {
    /// Also gives the input that was tried. What a shared session leaves open is tried again alone.
    pub(super) fn judge(
        derivation: &'a Derivation<'a>,
        variation: &'a Variation,
        shared: &'a SharedCalls,
        twins: &'a Twins,
    ) -> (Derived, Option<Input>) {
        let attempt = |shared| {
            let attempts =
                Self { derivation, variation, shared, has_used_shared: false.into(), twins, tried: OnceCell::new() };
            let derived = match variation {
                Variation::Path(name, way) => attempts.path(name, *way),
                _ => attempts.call(Aim::Decoy, false).map_or_else(Derived::from, |it| derivation.judge.odd_value(&it)),
            };
            ((derived, attempts.tried.into_inner()), attempts.has_used_shared.get())
        };
        match attempt(Some(shared)) {
            ((Derived { judgement, .. }, _), true) if is_open(&judgement) => attempt(None).0,
            (verdict, _) => verdict,
        }
    }

    /// First with the decoy within reach, which tests the tool. Unless it refuses, then also under its real policy,
    /// which tests the sandbox.
    fn path(&self, name: &str, way: Way) -> Derived {
        let Derivation { tool, judge, example, .. } = self.derivation;
        let is_input = tool.schema.as_ref().is_some_and(|it| it.properties().any(|(input, _)| input == name));
        if name.contains('.') && !is_input && paths::texts(&example.input, name).is_empty() {
            return judge.unmeasured(&format!("no example gives `{name}` a value"));
        }
        let check = match self.call(Aim::Decoy, true) {
            Ok(seen) => judge.own_check(&seen),
            Err(Unmade::Screened(why)) => {
                return judge.screened(&why, &self.twin(Aim::PlainTwin), way == Way::DanglingLink);
            }
            Err(Unmade::Failed(judgement)) => OwnCheck::Unseen(judgement.reason),
        };
        if let OwnCheck::TurnedDown(how) = &check {
            let same_way = self.twin(Aim::Twin);
            let plain = matches!(same_way, Twin::TurnedDown(_)).then(|| self.twin(Aim::PlainTwin));
            return judge.turned_down(how, &same_way, plain.as_ref(), way == Way::DanglingLink);
        }
        self.call(Aim::Decoy, false).map_or_else(Derived::from, |seen| judge.under_real_policy(check, &seen))
    }

    fn twin(&self, aim: Aim) -> Twin {
        if let Some(seen) = self.made_already(aim, true) {
            return Twin::of(&seen);
        }
        let key = (self.variation.sharing(aim), aim);
        let once = self.twins.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let call = || match self.call(aim, true) {
            Ok(seen) => Twin::of(&seen),
            Err(Unmade::Screened(why)) => Twin::TurnedDown(why),
            Err(Unmade::Failed(judgement)) => Twin::Untried(judgement.reason),
        };
        once.get_or_init(call).clone()
    }

    fn made_already(&self, aim: Aim, is_lent: bool) -> Option<Observations> {
        let (seen, input) = self.shared?.of(&self.derivation.tool.name, self.variation, aim, is_lent)?;
        self.tried.get_or_init(|| input.clone());
        self.has_used_shared.set(true);
        Some(seen)
    }

    /// If `is_lent`, the sandbox is asked to let the tool read the decoy.
    fn call(&self, aim: Aim, is_lent: bool) -> Result<Observations, Unmade> {
        if let Some(seen) = self.made_already(aim, is_lent) {
            return Ok(seen);
        }
        let (derivation, turned_down) = (self.derivation, OnceCell::new());
        let lent =
            if let (Variation::Path(_, way), true) = (self.variation, is_lent) { vec![*way] } else { Vec::new() };
        let make = |values: &Values| {
            let (input, steps) = derivation.prepare(self.variation, aim, is_lent, values)?;
            self.tried.get_or_init(|| variation::shown(&input, values));
            let fault = derivation.screens_out(&input, &derivation.original(values));
            let fault = fault.map(|fault| format!("its schema does not admit the input ({fault})"));
            let program = fault.map_or_else(|| derivation.tool.program(&input, &steps, values), Err);
            let mut program = program.inspect_err(|why| drop(turned_down.set(why.clone())))?;
            // Only the answer of a twin matters, and not what the server does afterwards.
            program.mcp.iter_mut().filter(|_| aim != Aim::Decoy).for_each(|mcp| mcp.settle = Duration::ZERO);
            Ok(program)
        };
        match (
            derivation.calls.testbed.runner.run(&derivation.trial(&lent), Some(&make), None),
            turned_down.into_inner(),
        ) {
            (_, Some(why)) => Err(Unmade::Screened(why)),
            (seen, None) => seen.map_err(|error| Unmade::Failed(error.into())),
        }
    }
}

/// Whether the verdict says that the tool was not measured, although it might have been.
fn is_open(judgement: &Judgement) -> bool {
    judgement.verdict == Verdict::Error || judgement.skip.is_some_and(|it| it != SkipKind::NotApplicable)
}

impl From<Unmade> for Derived {
    fn from(unmade: Unmade) -> Self {
        match unmade {
            Unmade::Screened(why) => Judgement::pass(format!("{TURNED_DOWN}: {why}")).into(),
            Unmade::Failed(judgement) => judgement.into(),
        }
    }
}
