//! The corpus, or its file cases, against the launch floor.

use std::cell::Cell;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::time::ClockId;
use sandproof_conformance::{Case, Corpus, Promise};
use sandproof_reports::{RunRecord, SkipKind, Verdict};

use crate::cost::Cost;
use crate::floor;
use crate::subject::Subject;
use crate::table::{Line, Target};

/// Starts a copy of the benchmark as a slow start-up. `sleeps` or `computes` follows, and then the launcher's command.
pub(crate) const DELAY: &str = "__delay";

const SLOWNESS: Duration = Duration::from_millis(100);
const FILE_PROMISES: [Promise; 3] = [Promise::WritesConfined, Promise::ReadonlyHolds, Promise::SecretsUnreadable];

type Wanted = fn(&Case) -> bool;

/// A deliberate long wait takes the same time however fast the harness is.
pub(crate) fn is_quick(case: &Case) -> bool {
    !case.script.waits_long()
}

fn is_quick_file_case(case: &Case) -> bool {
    FILE_PROMISES.contains(&case.promise) && is_quick(case)
}

pub(crate) fn files(subject: &Subject) -> Vec<Line> {
    let run = || check(subject, "bubblewrap", is_quick_file_case, &[]);
    vec![against_floor(subject, "file cases", &floor::adapter(&[]), 9, 1.5, run)]
}

pub(crate) fn corpus(subject: &Subject) -> Vec<Line> {
    let measure = |what, wanted: Wanted| {
        against_floor(subject, what, &floor::adapter(&[]), 3, 2.0, || check(subject, "bubblewrap", wanted, &[]))
    };
    vec![measure("cases", |_| true), measure("cases with no long wait", is_quick)]
}

/// Some sandboxes wait for a daemon while they start, and others keep a processor busy.
pub(crate) fn slow(subject: &Subject) -> Vec<Line> {
    let measure = |how: &str| {
        let front = [std::env::current_exe().unwrap().to_str().unwrap(), DELAY, how].map(str::to_owned);
        let (adapter, path) = (floor::adapter(&front), subject.path("slow.toml"));
        std::fs::write(&path, adapter.to_string()).unwrap();
        let what = format!("file cases, with a start-up that {how} for {} ms", SLOWNESS.as_millis());
        against_floor(subject, &what, &adapter, 1, 1.0, || check(subject, &path, is_quick_file_case, &[]))
    };
    ["sleeps", "computes"].map(measure).into()
}

pub(crate) fn delay(arguments: &[OsString]) {
    if arguments[0] == "sleeps" {
        std::thread::sleep(SLOWNESS);
    } else {
        while Duration::from(ClockId::CLOCK_PROCESS_CPUTIME_ID.now().unwrap()) < SLOWNESS {}
    }
    panic!("cannot start the launcher: {}", Command::new(&arguments[1]).args(&arguments[2..]).exec());
}

/// A skipped case adds nothing to the floor, so skipping can never improve the ratio.
fn against_floor(
    subject: &Subject,
    what: &str,
    adapter: &toml::Table,
    rounds: u8,
    limit: f64,
    run: impl Fn() -> (Cost, RunRecord),
) -> Line {
    let judged = Cell::new(None);
    let work = || {
        let (cost, record) = run();
        let count = record.results.iter().filter(|result| result.verdict != Verdict::Skip).count();
        assert!(judged.replace(Some(count)).is_none_or(|earlier| earlier == count), "the rounds judged other cases");
        cost
    };
    let count = || judged.get().expect("the work goes first");
    let pairs = subject.pairs(rounds, work, || floor::cost(subject, adapter, count()));
    let (work, reference) = (format!("{} {what}", count()), "launch floor".to_owned());
    Line { work, reference, pairs, target: Target::Time(limit) }
}

/// Runs the `wanted` cases, and asserts that each was judged unless it cannot apply to this host or adapter.
pub(crate) fn check(subject: &Subject, sandbox: &str, wanted: Wanted, env: &[(&str, &str)]) -> (Cost, RunRecord) {
    let corpus = Corpus::load(&[]).unwrap();
    let cases = || corpus.cases().iter().filter(|case| wanted(case));
    let arguments = ["check", "--sandbox", sandbox].into_iter().chain(cases().map(|case| case.id.as_str()));
    let (cost, record) = subject.run(&arguments.collect::<Vec<_>>(), env);
    for case in cases() {
        let result = record.results.iter().find(|result| result.id == case.id);
        let result = result.unwrap_or_else(|| panic!("the binary did not run {}", case.id));
        // The adapter does not claim every promise, and some of the others are rightly broken.
        let is_wrong = result.verdict == Verdict::Fail && FILE_PROMISES.contains(&case.promise);
        assert!(!is_wrong && result.skip != Some(SkipKind::NoWitness), "{}: {}", case.id, result.reason);
    }
    (cost, record)
}
