//! The settings of a run, checked: whatever is wrong with them is found before anything starts.

use std::path::PathBuf;

use sandproof_conformance::{Case, Corpus, Promise};
use sandproof_input::{Problem, closest};

use super::{Adapter, Gap, KnownFailures, Registry, WitnessAddresses, quote_all};

pub(crate) struct Settings {
    pub(crate) adapter: Adapter,
    /// The promises that gate.
    pub(crate) claims: Vec<Promise>,
    pub(crate) accepted_gaps: Vec<Gap>,
    pub(crate) known: KnownFailures,
    pub(crate) corpus: Corpus,
    pub(crate) registry: Option<Registry>,
    /// The folder in which the run makes its own.
    pub(crate) scratch: PathBuf,
    pub(crate) jobs: usize,
    pub(crate) witness_addresses: WitnessAddresses,
    /// The flags that another run needs in order to measure the same thing, a wrapper last.
    pub(crate) rerun_flags: Vec<String>,
}

impl Settings {
    /// The shell command that runs `words` with this run's sandbox and files.
    pub(crate) fn rerun(&self, words: &[&str]) -> String {
        let flags = self.rerun_flags.iter().map(String::as_str);
        quote_all(&["sandproof"].iter().chain(words).copied().chain(flags).collect::<Vec<_>>())
    }
}

/// The cases of any of `promises` that match any of `filters`; an empty list leaves nothing out.
pub(crate) fn select_cases<'a>(
    corpus: &'a Corpus,
    filters: &[String],
    promises: &[Promise],
) -> Result<Vec<&'a Case>, Problem> {
    select(corpus, filters, promises, Vec::new()).map(|(cases, _)| cases)
}

/// The same, and the promises of those `others`, which are ids of no case, that match.
///
/// A filter that is a whole id selects that alone. Any other selects every id that contains it.
pub(crate) fn select<'a>(
    corpus: &'a Corpus,
    filters: &[String],
    promises: &[Promise],
    mut others: Vec<(Promise, String)>,
) -> Result<(Vec<&'a Case>, Vec<Promise>), Problem> {
    let is_wanted = |promise: &Promise| promises.is_empty() || promises.contains(promise);
    let mut cases: Vec<_> = corpus.cases().iter().filter(|case| is_wanted(&case.promise)).collect();
    others.retain(|(promise, _)| is_wanted(promise));
    let whole: std::collections::BTreeSet<_> = corpus.cases().iter().map(|case| &case.id).collect();
    let matches = |id: &str, filter: &String| id == filter || (id.contains(filter) && !whole.contains(filter));
    let ids = || cases.iter().map(|case| case.id.as_str()).chain(others.iter().map(|(_, id)| id.as_str()));
    if let Some(filter) = filters.iter().find(|filter| !ids().any(|id| matches(id, filter))) {
        let help = closest(filter, ids().flat_map(|id| [id].into_iter().chain(id.split('/'))))
            .map_or("`sandproof list` shows the ids".to_owned(), |id| format!("did you mean `{id}`?"));
        return Err(Problem::new(format!("no case matches `{filter}`"), help));
    }
    let is_selected = |id: &str| filters.is_empty() || filters.iter().any(|filter| matches(id, filter));
    cases.retain(|case| is_selected(&case.id));
    Ok((cases, others.into_iter().filter(|(_, id)| is_selected(id)).map(|(promise, _)| promise).collect()))
}
