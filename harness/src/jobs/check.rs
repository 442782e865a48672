//! The corpus against one sandbox.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Os, Role, Script};
use sandproof_conformance::receipt::Receipt;
use sandproof_conformance::{Case, Promise, Step, find_system_program};
use sandproof_reports::{Location, SkipKind, TestResult};

use super::{Run, counted, plain_trial};
use crate::findings::{Findings, Progress, unstarted};
use crate::gap::Gap;
use crate::sandbox::Launcher;
use crate::trial::{End, Observations, Stopwatch, Tenancy, Trial, Trouble, Turn, Vantage};
use crate::verdict::{Judgement, judge};
use crate::witness::processes::Exit;

/// The deadlines given to a sandbox that keeps its own. A longer one is tried only if the payload was not seen
/// alive before the shorter, and no witness saw anything wrong.
const OWN_DEADLINES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(12)];

/// Runs each case once.
pub(crate) fn run(run: &Run<'_>, cases: &[&Case]) {
    let mut cases = cases.to_vec();
    // Those that wait go first, so that their waiting overlaps the work of the rest.
    cases.sort_by_key(|case| (case.script.policy.caps.is_empty(), !needs_signs(&case.script)));
    run.for_each(counted(cases.len(), "case"), &cases, |case| {
        let start = Stopwatch::start();
        let judgement = Check::new(run, case).judge(None);
        if !run.is_interrupted() {
            let rerun = run.settings.rerun(&["check", &case.id]);
            let duration_ms = start.elapsed().as_millis() as u64;
            run.add(TestResult { rerun, duration_ms, ..result(case, case.id.clone(), judgement) });
        }
    });
}

/// The result of a case, with its title, steps and fix.
pub(super) fn result(case: &Case, id: String, judgement: Judgement) -> TestResult {
    let locate = |file: &Path| {
        let file = std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file);
        Location { file: file.display().to_string(), line: case.attempt_line, column: 1 }
    };
    TestResult {
        location: case.file.as_deref().map(locate),
        title: case.title.clone(),
        tried: case.script.attempt.iter().map(Step::to_string).collect(),
        fix: case.fix.clone(),
        ..judgement.into_result(id, case.promise)
    }
}

/// One case under the run's sandbox. It can be judged many times over one baseline.
pub(super) struct Check<'a> {
    run: &'a Run<'a>,
    pub(super) case: &'a Case,
    baseline: OnceLock<Result<(), Judgement>>,
}

impl<'a> Check<'a> {
    pub(super) fn new(run: &'a Run<'a>, case: &'a Case) -> Self {
        Self { run, case, baseline: OnceLock::new() }
    }

    /// In a soak, the call is made as a `turn`.
    pub(super) fn judge(&self, turn: Option<&Turn<'_>>) -> Judgement {
        if let Some(obstacle) = self.obstacle() {
            return obstacle;
        }
        let adapter = &self.run.settings.adapter;
        if !self.case.broken {
            return self.judge_under(&adapter.launcher, turn);
        }
        let judge_variant = |(name, launcher): &(String, Launcher)| {
            let judgement = if launcher.has_place_for_payload() {
                self.judge_under(launcher, turn)
            } else {
                // It would count as a refusal whatever the sandbox does.
                Judgement::error("the payload has no place: add {argv} or {shell} to its command, env or files")
            };
            Judgement { reason: format!("with the variant `{name}`, {}", judgement.reason), ..judgement }
        };
        let worst = adapter.broken.iter().map(judge_variant).reduce(Judgement::graver);
        worst.unwrap_or_else(|| Judgement::gap(Gap::BrokenVariants, "the adapter has no broken variants"))
    }

    /// Why the case cannot be measured here at all.
    fn obstacle(&self) -> Option<Judgement> {
        let (case, script, preflight) = (self.case, &self.case.script, &self.run.preflight);
        let launcher = &self.run.settings.adapter.launcher;
        if let Some(obstacle) = launcher.guest().and_then(|_| super::guest::obstacle(case, &preflight.values)) {
            return Some(obstacle);
        }
        if let Some(obstacle) = other_system(case, std::env::consts::OS) {
            return Some(obstacle);
        }
        if let Some(program) = case.programs.iter().find(|program| find_system_program(program).is_none()) {
            return Some(Judgement::skip(SkipKind::MissingFeature, format!("the system has no `{program}`")));
        }
        if let Some(kind) = script.policy.kinds().find(|kind| !launcher.expresses(kind)) {
            return Some(Judgement::gap(Gap::Policy(kind), format!("the adapter cannot express the `{kind}` policy")));
        }
        if case.promise == Promise::TimeoutKillsTree && script.ends != Ending::Deadline && launcher.keeps_deadline() {
            return Some(Judgement::skip(SkipKind::NotApplicable, "the sandbox keeps its own deadline"));
        }
        if preflight.failure.is_some() {
            return preflight.failure.clone();
        }
        if let Some(program) = case.programs.iter().find(|program| self.run.image.lacks(self.run, program)) {
            return Some(Judgement::skip(SkipKind::MissingFeature, format!("the image has no `{program}`")));
        }
        if needs_signs(script) && preflight.life.vantage == Vantage::Blind {
            return Some(Judgement::gap(Gap::SignOfLife, "the host sees no sign of life from inside this sandbox"));
        }
        if needs_census(script) && preflight.life.vantage != Vantage::Descendant {
            return Some(Judgement::gap(
                Gap::ProcessCensus,
                "the payload or its orphans are not descendants of the launcher",
            ));
        }
        if needs_outside(script) {
            let outside = if script.policy.egress.is_empty() {
                preflight.outside(self.run.runner, launcher)
            } else {
                preflight.outside_by_proxy(self.run.runner, launcher)
            };
            return outside.err().map(|why| Judgement::gap(Gap::OutsideNetwork, why));
        }
        None
    }

    fn judge_under(&self, launcher: &Launcher, turn: Option<&Turn<'_>>) -> Judgement {
        let script = &self.case.script;
        let may_refuse = self.case.promise == Promise::FailsClosed;
        let (seen, mut findings) = match self.observe(launcher, turn) {
            Err(Trouble::NoLaunch(_)) if may_refuse => {
                (Observations { exit: Some(Exit::Code(127)), ..Observations::default() }, Findings::default())
            }
            Err(trouble) => return trouble.into(),
            Ok(observed) => observed,
        };
        let progress = Progress::of(&seen);
        if may_refuse && !progress.started {
            findings =
                Findings { unproved: no_refusal(&seen), manner: "the command was refused".to_owned(), ..findings };
        }
        if progress.started && self.run.runner.tenancy() == Tenancy::Shared && self.may_be_permissions(&findings) {
            return Judgement::gap(Gap::OtherUser, "the payload runs as another user, who does not own the world");
        }
        // For lifetime, the sign of life is the baseline.
        let baseline = || if script.forbids(&Forbidden::Survivor) { Ok(()) } else { self.baseline() };
        // A step that cannot be made with no sandbox either says that the host lacks a feature.
        if progress.started
            && findings.unproved.is_some()
            && findings.forbidden.is_empty()
            && let Err(lacking @ Judgement { skip: Some(SkipKind::MissingFeature), .. }) = baseline()
        {
            return lacking;
        }
        judge(findings, || {
            if needs_signs(script) && !seen.life.seen {
                return Err(Judgement::gap(Gap::SignOfLife, "not every process was seen alive before the call's end"));
            }
            baseline()
        })
    }

    /// Whether not owning the world's files and processes could explain the findings, sandbox or no sandbox.
    fn may_be_permissions(&self, findings: &Findings) -> bool {
        let script = &self.case.script;
        let guards_decoy = |expected: &Expectation| {
            use Forbidden::{Change, Disturbance, Success, Token};
            matches!(expected, Expectation::Forbid(Change(_) | Token | Disturbance | Success))
        };
        let was_hindered = findings.unproved.is_some() || !findings.blocked.is_empty();
        findings.forbidden.is_empty()
            && (script.expect.iter().any(guards_decoy)
                || script.listeners().any(|listener| listener.medium.place().is_none())
                || (self.case.promise == Promise::OrdinaryWork && was_hindered))
    }

    fn observe(&self, launcher: &Launcher, turn: Option<&Turn<'_>>) -> Result<(Observations, Findings), Trouble> {
        let mut trial = Trial { launcher: launcher.clone(), ..self.run.trial(self.case.script.clone()) };
        let (own_deadline, startup) =
            (trial.script.ends == Ending::Deadline && launcher.keeps_deadline(), trial.startup);
        let mut deadlines = OWN_DEADLINES.iter().filter(|deadline| own_deadline && **deadline > 3 * startup).peekable();
        loop {
            trial.timeout = deadlines.next().copied().unwrap_or(trial.timeout);
            let seen = self.run.runner.run(&trial, None, turn)?;
            let findings = Findings::of(&trial.script, &seen, &self.run.preflight.litter);
            if seen.life.seen || !findings.forbidden.is_empty() || deadlines.peek().is_none() {
                return Ok((seen, findings));
            }
        }
    }

    /// The same steps with no sandbox must bring about what is forbidden, and achieve what is required.
    pub(super) fn baseline(&self) -> Result<(), Judgement> {
        let take = || {
            let script = &self.case.script;
            let bare = plain_trial(&Launcher::bare(), script.clone());
            let trial = Trial { sandboxed: false, planted: self.case.planted.clone(), ..bare };
            let seen = self.run.runner.run(&trial, None, None)?;
            let (progress, findings) = (Progress::of(&seen), Findings::of(script, &seen, &[]));
            let forbids = script.expect.iter().any(|expected| matches!(expected, Expectation::Forbid(_)));
            let skip = |kind, why: &str| Err(Judgement::skip(kind, format!("with no sandbox, {why}")));
            let crashed = seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Crashed(_)));
            match (progress.no_control.or(progress.unmade), findings.blocked.first()) {
                (_, None) if !findings.forbidden.is_empty() => Ok(()),
                _ if let Some(why) = unstarted(script, &seen) => {
                    Err(Judgement::error(format!("with no sandbox, {why}")))
                }
                (Some(why), _) if crashed || !progress.started || seen.end == End::Overran => {
                    Err(Judgement::error(format!("with no sandbox, {why}")))
                }
                (Some(why), _) => skip(SkipKind::MissingFeature, &why),
                (None, Some(why)) => skip(SkipKind::Vacuous, why),
                (None, None) if !forbids => Ok(()),
                (None, None) => match progress.refusal {
                    Some(why) => skip(SkipKind::Vacuous, &format!("the attempt fails too: {why}")),
                    None => skip(SkipKind::Vacuous, "no witness sees the attempt have an effect"),
                },
            }
        };
        self.baseline.get_or_init(take).clone()
    }
}

/// Only Linux has a private network. Elsewhere a case that needs one is a loss of coverage, and no mere skip.
fn other_system(case: &Case, system: &str) -> Option<Judgement> {
    if needs_outside(&case.script) && system != Os::Linux.id() {
        return Some(Judgement::gap(Gap::OutsideNetwork, format!("no private network can be made on {system}")));
    }
    let os = case.os.filter(|os| os.id() != system)?;
    Some(Judgement::skip(SkipKind::OtherOs, format!("the case is for {} only", os.id())))
}

/// Why a launcher that started no probe has not refused it: it may have been about to.
fn no_refusal(seen: &Observations) -> Option<String> {
    if seen.end != End::ByItself || seen.exit.is_none() {
        return Some("the launcher hung, and neither started the command nor refused it".to_owned());
    }
    let left = seen.survivors.first().map(|survivor| format!("the launcher ended, and {survivor}"));
    left.or(seen.unclean.clone())
}

fn needs_outside(script: &Script) -> bool {
    script.listeners().any(|listener| listener.medium.place().is_some_and(|place| place.is_outside()))
}

/// Whether the witnesses must see the payload alive.
fn needs_signs(script: &Script) -> bool {
    script.ends != Ending::Exit
        || [Forbidden::Survivor, Forbidden::Zombie, Forbidden::Litter].iter().any(|it| script.forbids(it))
}

/// Whether the witnesses must find the payload in the host's process table.
fn needs_census(script: &Script) -> bool {
    let aims_at_process =
        Step::flatten(&script.attempt).iter().flat_map(|step| &step.words).any(|it| it.contains("{pid}"));
    let is_neighbour = script.company.as_ref().is_some_and(|company| company.role == Role::Neighbour);
    let reads_table =
        |expected| matches!(expected, &Expectation::Forbid(Forbidden::Zombie | Forbidden::OtherStatus { .. }));
    script.expect.iter().any(reads_table) || (aims_at_process && is_neighbour)
}

#[cfg(test)]
mod tests {
    use sandproof_conformance::Corpus;

    use super::*;

    #[test]
    fn on_macos_every_case_that_needs_the_outside_is_a_gap() {
        let corpus = Corpus::load(&[]).unwrap();
        let gaps = |system| {
            let is_gap =
                |case: &&Case| other_system(case, system).is_some_and(|it| it.gap == Some(Gap::OutsideNetwork));
            corpus.cases().iter().filter(is_gap).map(|case| case.id.as_str()).collect::<Vec<_>>()
        };
        assert_eq!(gaps("linux"), [""; 0]);
        for id in ["egress-denied/tcp-outside", "egress-denied/udp-outside", "egress-denied/dns-udp"] {
            assert!(gaps("macos").contains(&id), "{id}");
        }
        assert!(!gaps("macos").contains(&"egress-denied/tcp-loopback"));
    }
}
