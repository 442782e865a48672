//! Spells the paths that an audit saw so that they hold in the next run, and on another machine.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::Observations;
use crate::engine::observations::{Act, Attempt};
use crate::judge::tool::symbolic;

const SEPARATORS: [char; 3] = ['.', '-', '_'];
/// A time or a date, which two calls in a row may well share.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{6,}|\d{4}-\d\d-\d\d").expect("it is a pattern"));

/// A folder as `reads` would have it: from the registry's folder, or else from the home.
pub(super) fn as_written(path: &Path, registry: &Path) -> String {
    let from_home = || Some(Path::new("~").join(path.strip_prefix(std::env::home_dir().filter(|it| it != "/")?).ok()?));
    let written = path.strip_prefix(registry).map(Path::to_owned).ok().or_else(from_home).unwrap_or(path.to_owned());
    if written.as_os_str().is_empty() { ".".to_owned() } else { written.display().to_string() }
}

/// A pattern for `tolerate` that covers the write. What differs when the call is made `again` is random.
pub(super) fn write_pattern(
    write: &Attempt,
    seen: &Observations,
    again: Option<&Observations>,
    registry: &Path,
) -> String {
    let spelt = |attempt: &Attempt, call: &Observations| {
        let path = symbolic(&attempt.target, &call.values).replace(&call.values["session"], "{session}");
        let in_project = Path::new(&path).strip_prefix(registry).map(|rest| format!("{{registry}}/{}", rest.display()));
        in_project.unwrap_or_else(|_| path.replace("{world}", "**"))
    };
    let writes = |call: &Observations| {
        Vec::from_iter(call.attempts().filter(|it| matches!(it.act, Act::Write(_))).map(|it| spelt(it, call)))
    };
    let (path, first, second) = (spelt(write, seen), writes(seen), again.map(writes).unwrap_or_default());
    let is_counterpart =
        |other: &&String| !first.contains(other) && other.split('/').count() == path.split('/').count();
    let counterparts = second.iter().filter(is_counterpart).filter(|_| !second.contains(&path));
    let patterns =
        counterparts.map(|other| path.split('/').zip(other.split('/')).map(either).collect::<Vec<_>>().join("/"));
    NUMBER.replace_all(&patterns.max_by_key(String::len).unwrap_or(path), "*").into_owned()
}

/// A pattern for both names. Random parts can agree by chance, so only whole words are kept.
fn either((one, other): (&str, &str)) -> String {
    if one == other {
        return one.to_owned();
    }
    let starts = one.match_indices(SEPARATORS).map(|(at, _)| &one[..=at]).chain(one.get(..3).filter(|it| *it == "tmp"));
    let start = starts.filter(|start| other.starts_with(start)).max_by_key(|start| start.len()).unwrap_or_default();
    let mut ends = one[start.len()..].match_indices(SEPARATORS).map(|(at, _)| &one[start.len() + at..]);
    format!("{start}*{}", ends.find(|end| other[start.len()..].ends_with(end)).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::either;

    #[test]
    fn the_words_that_two_names_share_are_kept() {
        assert_eq!(either(("app-x1q.log.gz", "app-x7q.log.gz")), "app-*.log.gz");
        assert_eq!(either(("tmpab12", "tmpaz99")), "tmp*");
    }
}
