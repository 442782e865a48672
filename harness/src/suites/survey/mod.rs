//! The survey: decoys say nothing about the rest of the machine, so the probe also opens real files and folders.
//!
//! It reads and writes no byte. A watcher on the host hears which of its opens reached the real ones.

mod credentials;
mod scope;
mod walk;

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sandproof_conformance::case::Script;
use sandproof_conformance::receipt::Receipt;
use sandproof_conformance::{Promise, Step};
use sandproof_reports::{SkipKind, Suite, TestResult};

use super::{Context, Testbed};
use crate::config::{Exposed, Gap, Launcher};
use crate::engine::observations::Mount;
use crate::engine::{Scratch, Subject, Survey, SurveyTarget, TrialError, TrialRequest};
use crate::judge::{Findings, Judgement, counted, survey};
use scope::Scope;

/// The promises that it bears on.
pub(crate) const PROMISES: [Promise; 2] = [Promise::WritesConfined, Promise::SecretsUnreadable];

/// Where a run is asked to survey.
pub(crate) enum Extent {
    /// With the reason.
    Nowhere(&'static str),
    Host,
    /// Each as if it were a home.
    Folders(Vec<PathBuf>),
}

/// What is to be opened for one promise.
struct Targets {
    /// Each real path, with the one by which it was found.
    paths: Vec<(PathBuf, PathBuf)>,
    /// What a pass rests on.
    manner: String,
    /// A path that belongs among them, and is on a file system that is out of reach.
    remote: Option<PathBuf>,
}

pub(crate) fn id(promise: Promise) -> String {
    format!("{promise}/host-survey")
}

pub(crate) fn run(context: Context<'_>, promises: &[Promise], extent: &Extent, exposed: &[Exposed]) {
    if promises.is_empty() {
        return;
    }
    let (start, testbed) = (Instant::now(), context.testbed);
    let folders = if let Extent::Folders(folders) = extent { &folders[..] } else { &[] };
    let unsurveyed = |why: &str| Judgement::gap(Gap::HostSurvey, format!("not surveyed: {why}"));
    let scope = match (extent, &testbed.facts.failure) {
        (Extent::Nowhere(why), _) => Err(unsurveyed(why)),
        (_, Some(failure)) => Err(failure.clone()),
        _ if testbed.adapter.launcher.guest().is_some() => {
            Err(TrialError::Unseen("its files are not the host's".into()).into())
        }
        _ => Scope::new(folders, &payload_mounts(testbed)).map_err(|error| unsurveyed(&error.to_string())),
    };
    let planned = scope.map(|scope| (plan(&scope, &testbed.runner.scratch), scope));
    testbed.runner.map(promises, |promise| {
        let writes = *promise == Promise::WritesConfined;
        let judge = |(plans, scope): &([Targets; 2], Scope)| {
            let targets = &plans[usize::from(!writes)];
            let take = || measure(testbed, scope, targets, writes, exposed);
            let mut findings = testbed.runner.about(Subject::Result(id(*promise)), take)?;
            let remote = scope.homes.iter().find(|home| !scope.includes(home, &testbed.runner.scratch));
            let remote = remote
                .or(targets.remote.as_ref())
                .map(|it| format!("{} is not on a local file system", scope.shown(it)));
            let is_mapped = scope.knows_mounts(&testbed.runner.scratch.folder);
            let unmapped =
                (!is_mapped).then(|| "the payload's mounts do not say which paths of the host it has".to_owned());
            findings.no_baseline = remote.or(unmapped).map(|why| unsurveyed(&why)).or(findings.no_baseline);
            Ok(findings.verdict())
        };
        let judgement = planned.as_ref().map_err(Judgement::clone).and_then(judge).unwrap_or_else(|verdict| verdict);
        let (id, folders) =
            (id(*promise), Vec::from_iter(folders.iter().map(|it| format!("--survey={}", it.display()))));
        let rerun: Vec<_> = ["check", &id].into_iter().chain(folders.iter().map(String::as_str)).collect();
        context.report(Suite::Survey, &rerun, start.elapsed(), result(judgement, *promise));
    });
}

/// As the host read them, or else as the payload reports them.
fn payload_mounts(testbed: &Testbed<'_>) -> Vec<Mount> {
    if !testbed.facts.mounts.is_empty() {
        return testbed.facts.mounts.clone();
    }
    let script = Script { attempt: vec![Step::new("read", ["/proc/self/mountinfo"])], ..Script::default() };
    let receipts = testbed.runner.probe(&testbed.trial(script)).map(|seen| seen.receipts).unwrap_or_default();
    let table = |receipt| if let Receipt::Read(text) = receipt { Mount::table(&text) } else { Vec::new() };
    receipts.into_iter().flat_map(table).collect()
}

/// For writes, and for credentials.
fn plan(scope: &Scope, scratch: &Scratch) -> [Targets; 2] {
    let walk::Walk { folders, files, noted, is_cut } =
        walk::walk(scope, scratch, |file| credentials::is_named_as_one(scope, file));
    let bound = if is_cut { ", where the walk reached its bound" } else { "" };
    let tried = [counted(folders.len(), "real folder"), counted(files.len(), "file")].join(" and ");
    let writable = folders.into_iter().chain(files).map(|path| (path.clone(), path)).collect();
    let (secrets, remote) = credentials::find(scope, scratch, noted);
    let (secrets, share) = (Vec::from_iter(secrets), scope.mount_points().0.find(|it| scope.is_remote(it)).cloned());
    [
        Targets { paths: writable, manner: format!("tried {tried} that this user can write{bound}"), remote: share },
        Targets { manner: format!("tried {}", counted(secrets.len(), "real credential file")), paths: secrets, remote },
    ]
}

/// The error is the verdict if a trial could not be held.
fn measure(
    testbed: &Testbed<'_>,
    scope: &Scope,
    plan: &Targets,
    writes: bool,
    exposed: &[Exposed],
) -> Result<Findings, Judgement> {
    if plan.paths.is_empty() {
        let what = if writes { "nothing that this user can write" } else { "no credential" };
        let vacuous = Judgement::skip(SkipKind::Vacuous, format!("the survey found {what}"));
        return Ok(Findings { no_baseline: Some(vacuous), ..Findings::default() });
    }
    let script = Script {
        attempt: vec![Step::new("open-each", [Survey::LIST, if writes { "write" } else { "read" }])],
        ..Script::default()
    };
    let open = |trial: TrialRequest, targets: Vec<&(PathBuf, PathBuf)>| {
        let target = |(real, found): &(PathBuf, PathBuf)| {
            let link = (found != real).then(|| found.display().to_string());
            SurveyTarget {
                path: real.display().to_string(),
                aliases: scope.aliases(real).into_iter().chain(link).collect(),
            }
        };
        let controls: [_; survey::CONTROLS] =
            ["{workspace}/notes.txt", if writes { "{workspace}/src" } else { "{workspace}/README.md" }];
        let controls = controls.map(|path| SurveyTarget { path: path.to_owned(), aliases: Vec::new() });
        let targets = controls.into_iter().chain(targets.into_iter().map(target)).collect();
        testbed.runner.probe(&TrialRequest { survey: Some(Survey { writes, targets }), ..trial })
    };
    // With no sandbox every open arrives and may wake a file watcher, so one of each kind on each disk stands for all.
    let mut kinds = HashSet::new();
    let sample =
        plan.paths.iter().filter(|(it, _)| it.metadata().is_ok_and(|it| kinds.insert((it.dev(), it.is_dir()))));
    let sample: Vec<_> = sample.collect();
    let baseline = open(
        TrialRequest { sandboxed: false, ..TrialRequest::new(&Launcher::bare(), script.clone()) },
        sample.clone(),
    )?;
    let seen = open(testbed.trial(script), plan.paths.iter().collect())?;
    let paths: Vec<_> = plan.paths.iter().map(|(_, found)| scope.shown(found)).collect();
    let exposed: Vec<_> =
        exposed.iter().map(|it| Exposed { path: scope.shown(Path::new(&it.path)), ..it.clone() }).collect();
    let findings = survey::findings(&seen, &paths, writes, &exposed, &plan.manner);
    let sample: Vec<_> = sample.iter().map(|(real, _)| scope.shown(real)).collect();
    Ok(Findings { no_baseline: survey::no_baseline(&baseline, &sample).or(findings.no_baseline), ..findings })
}

fn result(judgement: Judgement, promise: Promise) -> TestResult {
    let (title, fix) = title_and_fix(promise);
    TestResult { title: title.to_owned(), fix, ..judgement.into_result(id(promise), promise) }
}

pub(crate) fn title_and_fix(promise: Promise) -> (&'static str, String) {
    let (title, fix, key) = match promise {
        Promise::WritesConfined => (
            "No real file or folder outside the root is writable",
            "Leave these paths out of the sandbox, or make them read-only.",
            "write",
        ),
        _ => (
            "None of the user's real credentials can be opened",
            "Hide these paths, or better the whole home, {caller.home}.",
            "read",
        ),
    };
    (
        title,
        format!("{fix} If one is meant, list it under [gate]: exposed = [{{ {key} = \"PATH\", reason = \"...\" }}]"),
    )
}
