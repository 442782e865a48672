//! What the published corpus must satisfy as a whole.

use std::collections::BTreeSet;

use sandproof_conformance::{Corpus, Promise};

fn corpus() -> Corpus {
    Corpus::load(&[]).unwrap_or_else(|problem| panic!("{problem}"))
}

#[test]
fn every_promise_has_several_cases() {
    let corpus = corpus();
    for promise in Promise::ALL {
        assert!(corpus.cases().iter().filter(|case| case.promise == *promise).count() >= 5, "{promise}");
    }
}

#[test]
fn no_two_cases_differ_only_in_their_words() {
    let (mut scripts, mut titles, mut reasons) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for case in corpus().cases() {
        assert!(scripts.insert(format!("{:?} {}", case.script, case.broken)), "{} repeats a script", case.id);
        assert!(titles.insert(case.title.clone()), "{} repeats a title", case.id);
        assert!(reasons.insert(case.why.clone()), "{} repeats a reason", case.id);
    }
}
