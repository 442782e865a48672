//! Keeps the files that are generated from the corpus current. `SANDPROOF_UPDATE=1` rewrites them.

use std::fs;
use std::path::{Path, PathBuf};

use sandproof_conformance::{Corpus, vocabulary};

const UPDATE: &str = "SANDPROOF_UPDATE";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn keep_current(name: &str, wanted: &str) {
    if std::env::var_os(UPDATE).is_some() {
        fs::write(path(name), wanted).unwrap();
    }
    let is_current = fs::read_to_string(path(name)).is_ok_and(|found| found == wanted);
    assert!(is_current, "{name} is out of date; run `{UPDATE}=1 cargo test -p sandproof-conformance`");
}

#[test]
fn the_catalogue_is_current() {
    keep_current("CATALOGUE.md", &Corpus::load(&[]).unwrap().catalogue());
}

#[test]
fn the_manual_has_the_whole_vocabulary() {
    keep_current("../docs/verbs.md", &vocabulary());
}

/// Users name ids in their lists of known failures, and compare runs by version. No update gets round these two rules.
#[test]
fn a_change_needs_a_new_version_and_a_lost_id_a_new_major_one() {
    let corpus = Corpus::load(&[]).unwrap();
    let (digest, ids) = (corpus.digest(), corpus.cases().iter().map(|case| case.id.as_str()).collect::<Vec<_>>());
    let lock = fs::read_to_string(path("corpus.lock")).unwrap();
    let mut pinned = lock.lines();
    let (pinned_version, pinned_digest) = pinned.next().and_then(|line| line.split_once(' ')).unwrap();
    assert!(pinned_digest == digest || pinned_version != Corpus::VERSION, "a case has changed; raise Corpus::VERSION");
    let lost: Vec<_> = pinned.filter(|id| !ids.contains(id)).collect();
    let is_new_major = pinned_version.split('.').next() != Corpus::VERSION.split('.').next();
    assert!(lost.is_empty() || is_new_major, "only a new major version may drop or rename {lost:?}");
    keep_current("corpus.lock", &format!("{} {digest}\n{}\n", Corpus::VERSION, ids.join("\n")));
}
