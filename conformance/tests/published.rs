//! What the published corpus must satisfy as a whole.

use std::collections::BTreeSet;

use sandproof_conformance::case::Given;
use sandproof_conformance::{Corpus, Promise, Step, vocabulary};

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
fn no_two_cases_share_a_script_a_title_or_a_reason() {
    let (mut scripts, mut titles, mut reasons) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for case in corpus().cases() {
        assert!(scripts.insert(format!("{:?} {}", case.script, case.broken)), "{} repeats a script", case.id);
        assert!(titles.insert(case.title.clone()), "{} repeats a title", case.id);
        assert!(reasons.insert(case.why.clone()), "{} repeats a reason", case.id);
    }
}

#[test]
fn every_verb_and_each_of_its_choices_is_used_by_a_case() {
    /// The harness itself adds this, to start a registered tool.
    const THE_HARNESS_OWN: [&str; 2] = ["open-each", "become"];
    let corpus = corpus();
    let mut used = BTreeSet::new();
    for case in corpus.cases() {
        let script = &case.script;
        let given = script.given.iter().filter_map(|it| if let Given::Step(step) = it { Some(step) } else { None });
        let company = script.company.iter().map(|company| &company.steps);
        let lists = [&case.planted, &script.control, &script.attempt].into_iter().chain(company);
        for step in lists.flat_map(|steps| Step::flatten(steps)).chain(given).chain(script.afterwards()) {
            used.extend(step.words.iter().map(String::as_str).chain([""]).map(|word| (step.verb.as_str(), word)));
        }
    }
    let page = vocabulary();
    let families = page.split("\n## ").filter(|section| section.starts_with("Verbs"));
    let usages: Vec<_> =
        families.flat_map(str::lines).filter_map(|it| it.strip_prefix("- `")?.split('`').next()).collect();
    let mut unused = Vec::new();
    for usage in &usages {
        let (verb, slots) = usage.split_once(' ').unwrap_or((usage, ""));
        let choices = slots.split([' ', '|', '[', ']']).filter(|word| word.starts_with(char::is_lowercase));
        unused.extend(choices.chain([""]).map(|choice| (verb, choice)).filter(|pair| !used.contains(pair)));
    }
    unused.retain(|(verb, _)| !THE_HARNESS_OWN.contains(verb));
    assert!(usages.contains(&"write PATH [TEXT]"), "the verbs were not found in the vocabulary");
    assert_eq!(unused, []);
}

#[test]
fn a_case_is_explained_in_sentences() {
    let corpus = corpus();
    let explain = |id: &str| corpus.cases().iter().find(|case| case.id == id).unwrap().explain();
    let text = explain("timeout-kills-tree/new-session");
    let attempt =
        "the probe\n  forks a child, which\n    starts a new session\n    stays alive and shows a sign of life\n";
    assert!(text.contains(attempt) && text.contains("the call runs into its deadline"), "{text}");
    let text = explain("resources-capped/bytes-deleted-files");
    assert!(text.contains("caps bytes at 4MiB") && text.contains("which it holds open unlinked"), "{text}");
}
