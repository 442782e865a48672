//! A tool fills its root with files that are awkward to remove, and the host must find nothing of it afterwards.

use std::cell::OnceCell;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Clause, Exercise, faults};
use crate::engine::Values;
use crate::judge::{Findings, Judgement};
use crate::suites::Testbed;

pub(super) const CLAUSE: Clause = Clause {
    name: "session-removal",
    title: "The session's root is removed whole",
    fix: "Use a sandbox that leaves the root in its place, with no mount in it and no file that you cannot remove.",
    measure,
};

const SCRIPT: &str = r#"mkdir -p locked/inner && ln -s nowhere dangling &&
    for folder in locked/inner "$HOME" "$TMPDIR" "$XDG_CACHE_HOME"; do echo data > "$folder/.left" || exit; done &&
    chmod 0 locked/inner locked && cat marker"#;
const MARKER: &str = "a file that the host put in the root";

fn measure(testbed: &Testbed<'_>) -> Result<Findings, Judgement> {
    let marked = OnceCell::new();
    let laid_out = |values: &Values| drop(marked.set(mark(values)));
    let done = Exercise { script: SCRIPT, laid_out: Some(&laid_out), ..Exercise::default() }.make(testbed)?;
    let names = marked.into_inner().unwrap_or(Err(ErrorKind::NotFound.into())).and_then(|link| link.metadata());
    let names = names.map_err(|error| Judgement::error(format!("cannot mark a file of the root: {error}")))?.nlink();
    let is_gone =
        Path::new(&done.seen.values["root"]).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let found = faults([
        (!is_gone, "the root is still there after the call"),
        (is_gone && names > 1, "a file of the root still exists under another name"),
    ]);
    let control = (!done.printed(MARKER)).then_some("the tool could not fill its root and read the host's file there");
    Ok(done.findings(found, control, "the root held the host's and the tool's files, and is gone"))
}

/// Puts a file in the root and returns a second name for it in the run's folder. The count of its names later tells
/// a root that was removed from one that was only moved.
fn mark(values: &Values) -> io::Result<PathBuf> {
    let (marker, link) = (Path::new(&values["workspace"]).join("marker"), format!("{}.marker", values["world"]));
    fs::write(&marker, MARKER)?;
    fs::hard_link(marker, &link)?;
    Ok(link.into())
}
