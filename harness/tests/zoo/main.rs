//! The mutation proof: each defective sandbox is caught, and each case catches one. See docs/mutation.md.

mod check;
mod coverage;
mod member;
mod prerequisites;
mod repro;
mod trial;

use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Trial};
use sandproof_conformance::Corpus;

use member::Member;

/// Listing the tests does not need it.
static CORPUS: LazyLock<Corpus> = LazyLock::new(|| Corpus::load(&[]).expect("the published corpus loads"));

fn main() {
    let members: Arc<[Member]> = Member::all().into();
    let runs = members.iter().cloned().map(|member| {
        Trial::test(member.name.clone(), move || trial::run(&member, &CORPUS))
            .with_ignored_flag(!cfg!(target_os = "linux"))
    });
    let mut tests: Vec<_> = runs.collect();
    tests.push(Trial::test("every_case_fails_under_some_member", {
        let members = members.clone();
        move || coverage::of_cases(&members, &CORPUS)
    }));
    for promise in repro::COVERED {
        for (name, stride) in [("some", 12), ("all", 1)] {
            let members = members.clone();
            let test = move || repro::of_members(promise, &members, &CORPUS, stride);
            let test = Trial::test(format!("repro/{name}-members/{}", promise.id()), test);
            tests.push(test.with_ignored_flag(stride == 1 || !cfg!(target_os = "linux")));
        }
    }
    for sandbox in ["builtin", "none"] {
        let test = Trial::test(format!("repro/all-cases/{sandbox}"), move || repro::of_sandbox(sandbox));
        tests.push(test.with_ignored_flag(true));
    }
    tests.push(Trial::test("repro/says_why_there_is_no_script", repro::says_why_there_is_none));
    tests.push(Trial::test("repro/shows_when_nothing_was_tested", repro::shows_when_nothing_was_tested));
    tests.push(Trial::test("every_promise_has_a_member_of_its_own", move || coverage::of_promises(&members)));
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}
