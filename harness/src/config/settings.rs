//! The settings of a run, checked: whatever is wrong with them is found before anything starts.

use std::path::PathBuf;

use sandproof_conformance::{Case, Corpus, Promise};
use sandproof_input::{Problem, closest};

use super::{Adapter, Gap, KnownFailures, Registry, quote_all};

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
///
/// A filter that is a case's whole id selects that case alone. Any other selects every id that contains it.
pub(crate) fn select_cases<'a>(
    corpus: &'a Corpus,
    filters: &[String],
    promises: &[Promise],
) -> Result<Vec<&'a Case>, Problem> {
    let cases = || corpus.cases().iter().filter(|case| promises.is_empty() || promises.contains(&case.promise));
    let is_whole = |filter: &String| corpus.cases().iter().any(|case| case.id == *filter);
    let matches = |case: &Case, filter: &String| case.id == *filter || (case.id.contains(filter) && !is_whole(filter));
    if let Some(filter) = filters.iter().find(|filter| !cases().any(|case| matches(case, filter))) {
        let names = cases().flat_map(|case| [case.id.as_str()].into_iter().chain(case.id.split('/')));
        let help = closest(filter, names)
            .map_or("`sandproof list` shows the ids".to_owned(), |id| format!("did you mean `{id}`?"));
        return Err(Problem::new(format!("no case matches `{filter}`"), help));
    }
    Ok(cases().filter(|case| filters.is_empty() || filters.iter().any(|filter| matches(case, filter))).collect())
}
