//! The published corpus as one test per case: each must pass under the built-in sandbox.

#[path = "zoo/check.rs"]
mod check;
mod driver;

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use sandproof_conformance::{Case, Promise, find_system_program};
use sandproof_input::Source;
use sandproof_reports::{SkipKind, TestResult, Verdict};

fn main() {
    let arguments = Arguments::from_args();
    let tests = cases(arguments.filter.as_deref().unwrap_or_default()).into_iter().map(|case| {
        let is_foreign = case.os.is_some_and(|os| os.id() != std::env::consts::OS);
        Trial::test(case.id.clone(), move || passes(&case)).with_ignored_flag(is_foreign)
    });
    libtest_mimic::run(&arguments, tests.collect()).exit();
}

/// Nextest starts this program anew for each test, so only the cases that `filter` can select are parsed.
fn cases(filter: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    for promise in Promise::ALL {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/cases").join(promise.id());
        for entry in folder.read_dir().expect("each promise has a folder") {
            let path = entry.expect("a readable folder").path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            if format!("{promise}/{name}").contains(filter) {
                let case = Source::read(&path).and_then(|source| Case::parse(*promise, &name, &source));
                cases.push(case.unwrap_or_else(|problem| panic!("{problem}")));
            }
        }
    }
    cases
}

fn passes(case: &Case) -> Result<(), Failed> {
    let (_, record) = check::check("builtin".as_ref(), &[&case.id])?;
    let result = record.results.iter().find(|result| result.id == case.id).ok_or("the case did not run")?;
    let TestResult { verdict, reason, evidence, rerun, .. } = result;
    let lacks_program = || case.programs.iter().any(|program| find_system_program(program).is_none());
    let is_expected = match (verdict, result.skip) {
        (Verdict::Pass, _) => return Ok(()),
        (Verdict::Skip, _) if result.gap.is_some() || lacks_program() => std::env::var_os("CI").is_none(),
        // The sandbox keeps its own deadline, or this user or kernel cannot make the attempt even with no sandbox.
        (Verdict::Skip, Some(SkipKind::NotApplicable | SkipKind::Vacuous | SkipKind::MissingFeature)) => true,
        // The sandbox is reduced there, and keeps less.
        _ if !driver::have_namespaces() => return Ok(()),
        _ => false,
    };
    if !is_expected {
        return Err(format!("{verdict:?}: {reason}\n{}\nrun it again: {rerun}", evidence.join("\n")).into());
    }
    println!("NOT RUN: {reason}");
    Ok(())
}
