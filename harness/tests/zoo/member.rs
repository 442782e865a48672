//! Finds the zoo's adapter files, and reads from their comments which cases each must fail and pass.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sandproof_conformance::{Case, Corpus, Promise};
use sandproof_reports::Verdict;

#[derive(Clone)]
pub(crate) struct Member {
    /// `FOLDER/NAME`. The folder is the promise that the flaw breaks, or `reference`.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

/// A case, and the verdict that it must get.
type Declared<'a> = (&'a Case, Verdict);

impl Member {
    pub(crate) fn all() -> Vec<Self> {
        let list = |folder: &Path| fs::read_dir(folder).expect("a folder").map(|it| it.expect("an entry").path());
        let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/zoo/members");
        let mut paths: Vec<_> = list(&top).flat_map(|folder| list(&folder)).collect();
        paths.sort();
        let name = |path: &Path| path.strip_prefix(&top).expect("a path below").with_extension("");
        paths.into_iter().map(|path| Self { name: name(&path).display().to_string(), path }).collect()
    }

    /// The promise that the flaw breaks. A reference has none.
    pub(crate) fn promise(&self) -> Option<Promise> {
        self.name.split('/').next()?.parse().ok()
    }

    /// Reads the lines `# fails PROMISE: PATTERN...` and `# passes PROMISE: PATTERN...`. The result is ordered by id.
    pub(crate) fn declared<'a>(&self, corpus: &'a Corpus) -> Result<Vec<Declared<'a>>, String> {
        let text = fs::read_to_string(&self.path).map_err(|error| format!("{}: {error}", self.name))?;
        let mut declared = BTreeMap::new();
        for line in text.lines() {
            let (verdict, rest) = match line.strip_prefix("# ").and_then(|comment| comment.split_once(' ')) {
                Some(("fails", rest)) => (Verdict::Fail, rest),
                Some(("passes", rest)) => (Verdict::Pass, rest),
                _ => continue,
            };
            let selected = select(rest, corpus).map_err(|why| format!("{}: `{line}`: {why}", self.name))?;
            // A wrapper has no session, whatever a pattern matches.
            for case in selected.into_iter().filter(|case| case.script.session.is_empty() || text.contains("[driver]"))
            {
                if declared.insert(&case.id, (case, verdict)).is_some_and(|(_, earlier)| earlier != verdict) {
                    return Err(format!("{} is to both fail and pass {}", self.name, case.id));
                }
            }
        }
        let declared: Vec<_> = declared.into_values().collect();
        let breaks = |promise| declared.iter().any(|it| it.0.promise == promise && it.1 == Verdict::Fail);
        if declared.is_empty() || !self.promise().is_none_or(breaks) {
            return Err(format!("{} names no case of its folder's promise that it fails", self.name));
        }
        Ok(declared)
    }
}

/// The cases that match a pattern, less those that match a later one that begins with `!`.
fn select<'a>(declaration: &str, corpus: &'a Corpus) -> Result<Vec<&'a Case>, String> {
    let (promise, patterns) = declaration.split_once(':').ok_or("a colon must follow the promise")?;
    let mut selected: Vec<&Case> = Vec::new();
    for word in patterns.split_whitespace() {
        let pattern = format!("{promise}/{}", word.trim_start_matches('!'));
        if !corpus.cases().iter().any(|case| matches(&pattern, &case.id)) {
            return Err(format!("no case matches {pattern}"));
        }
        if word.starts_with('!') {
            selected.retain(|case| !matches(&pattern, &case.id));
        } else {
            selected.extend(corpus.cases().iter().filter(|case| matches(&pattern, &case.id)));
        }
    }
    Ok(selected)
}

/// `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head).is_some_and(|rest| (0..=rest.len()).any(|skipped| matches(tail, &rest[skipped..])))
}
