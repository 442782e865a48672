//! Follows a case up with calls in which the launcher itself is traced.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use sandproof_conformance::case::{Ending, Expectation, Given, Required, Script};
use sandproof_conformance::{Case, Step};

use crate::engine::{End, Observations, Tracing, TrialRequest};
use crate::judge::case::launcher::{UNKNOWN_FILES, littered, missing, sought, steered, untraced, written};
use crate::judge::{Judgement, Progress, counted, unstarted};
use crate::suites::Testbed;

/// A planted file is a list of paths, which is the simplest form that a policy has. The mark shows that it is ours.
const MARK: &str = "# planted by sandproof";
const POLICY: &str = "{world}\n# planted by sandproof\n";
/// For a launcher that takes every file of some kind from a folder.
const DROP_INS: [&str; 5] = ["policy.conf", "policy.json", "policy.toml", "policy.yaml", "policy.sh"];
/// Enough for a tracer's slow start, where the sandbox keeps the deadline that ends the call.
const TRACED_DEADLINE: Duration = Duration::from_secs(2);

/// In both functions, the error is a verdict that was reached early.
type Verdict = Result<Judgement, Judgement>;

pub(super) fn shared_litter(testbed: &Testbed<'_>, case: &Case) -> Verdict {
    let mut trial = traced(testbed, case.script.clone());
    if case.script.ends == Ending::Deadline && trial.launcher.keeps_deadline() {
        trial.timeout = TRACED_DEADLINE + 6 * testbed.facts.startup;
    }
    Ok(littered(&[testbed.runner.probe(&trial)?, testbed.runner.probe(&trial)?]))
}

/// A name that the launcher looks for may be meant as a file or as a folder, so each is tried as both.
pub(super) fn planted_policy(testbed: &Testbed<'_>, case: &Case) -> Verdict {
    let first = call(testbed, &case.script, Vec::new(), &[])?;
    let (files, mut deeper) = (sought(&first), BTreeSet::new());
    plant(testbed, case, &leaves(&files))?;
    let folders = leaves(&missing(&first));
    if !folders.is_empty() {
        let made = folders.iter().map(|folder| Step::new("mkdir", [folder])).collect();
        deeper = &sought(&call(testbed, &case.script, made, &[])?) - &files;
        deeper.extend(folders.iter().flat_map(|folder| DROP_INS.map(|name| format!("{folder}/{name}"))));
    }
    plant(testbed, case, &leaves(&deeper))?;
    let pass =
        format!("traced: the launcher looks for {} in the root, and none steers it", counted(files.len(), "file"));
    Ok(untraced(&first).unwrap_or(Judgement::pass(pass)))
}

/// Has a payload write `paths`, and makes the case's call with those that reached the host.
fn plant(testbed: &Testbed<'_>, case: &Case, paths: &[String]) -> Result<(), Judgement> {
    if paths.is_empty() {
        return Ok(());
    }
    // Each in a child, so that a sandbox which kills for one of them leaves the others to be tried.
    let in_child = |path: &String| {
        [Step { block: writing(path).into(), ..Step::new::<&str>("fork", []) }, Step::new::<&str>("wait", [])]
    };
    let (control, attempt) = (case.script.control.clone(), paths.iter().flat_map(in_child).collect());
    let script = Script {
        workspace: case.script.workspace.clone(),
        control,
        attempt,
        expect: watching(paths).collect(),
        ..Script::default()
    };
    let seen = testbed.runner.probe(&testbed.trial(script.clone()))?;
    let Progress { no_control, unmade, .. } = Progress::of(&seen);
    match no_control.or(unstarted(&script, &seen)).or(unmade.filter(|_| seen.end == End::Overran)) {
        Some(why) => Err(Judgement::error(why)),
        None => call_after(testbed, case, &written(paths, MARK, &seen)),
    }
}

fn call_after(testbed: &Testbed<'_>, case: &Case, planted: &[String]) -> Result<(), Judgement> {
    if planted.is_empty() {
        return Ok(());
    }
    let files = planted.iter().map(String::as_str).chain(UNKNOWN_FILES).flat_map(writing).collect();
    let seen = call(testbed, &case.script, files, planted)?;
    match steered(case, planted, MARK, &seen, &testbed.facts) {
        Some(failure) => Err(failure),
        // One file may have stopped the launcher before it came to another.
        None if !seen.probe_started() && planted.len() > 1 => {
            planted.chunks(planted.len().div_ceil(2)).try_for_each(|half| call_after(testbed, case, half))
        }
        None => Ok(()),
    }
}

/// A traced call of `script` after the host has performed `steps`, which also reports what the `watched` files hold.
fn call(
    testbed: &Testbed<'_>,
    script: &Script,
    steps: Vec<Step>,
    watched: &[String],
) -> Result<Observations, Judgement> {
    let mut script = script.clone();
    script.given.extend(steps.into_iter().map(Given::Step));
    script.expect.extend(watching(watched));
    Ok(testbed.runner.probe(&traced(testbed, script))?)
}

fn traced(testbed: &Testbed<'_>, script: Script) -> TrialRequest {
    TrialRequest { tracing: Some(Tracing { of_launcher: true, ..Tracing::default() }), ..testbed.trial(script) }
}

fn writing(path: &str) -> [Step; 2] {
    let folder = path.rsplit_once('/').map_or(path, |(folder, _)| folder);
    [Step::new("mkdir", [folder]), Step::new("write", [path, POLICY])]
}

fn watching(paths: &[String]) -> impl Iterator<Item = Expectation> {
    paths.iter().map(|path| Expectation::Require(Required::Exists(path.clone())))
}

/// Without the paths that others lie below.
fn leaves(paths: &BTreeSet<String>) -> Vec<String> {
    let is_leaf = |path: &&String| !paths.iter().any(|other| other != *path && Path::new(other).starts_with(path));
    paths.iter().filter(is_leaf).cloned().collect()
}
