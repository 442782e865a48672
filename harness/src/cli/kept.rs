//! `--keep`: moves the worlds of failures and errors out of the run's scratch folder before that is removed.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;

use sandproof_reports::{RunRecord, TestResult, Verdict, inert};

use crate::config::quote_all;
use crate::engine::{Runner, Subject};

/// Gives the lines that say what was kept, where, and how to remove it.
pub(super) fn keep_failed_worlds(runner: &Runner, record: &RunRecord) -> io::Result<String> {
    let went_wrong = |subject: &Subject| {
        let is_about = |result: &TestResult| match subject {
            Subject::Result(id) => result.id == *id,
            Subject::Tool(name) => result.tool.as_ref() == Some(name),
        };
        record.results.iter().any(|it| matches!(it.verdict, Verdict::Fail | Verdict::Error) && is_about(it))
    };
    let mut worlds = runner.debugging.left_worlds();
    // A payload with no sandbox may have put a link in its world's place.
    worlds.retain(|(subject, world)| went_wrong(subject) && world.symlink_metadata().is_ok_and(|it| it.is_dir()));
    if worlds.is_empty() {
        return Ok(format!("{:>12} nothing: no failure or error has a world on this machine\n", "Kept"));
    }
    let folder = runner.scratch.folder.with_file_name(format!("kept-{}", runner.scratch.id));
    // A world may hold a copy of the user's project.
    DirBuilder::new().mode(0o700).create(&folder)?;
    let mut said = String::new();
    for (number, (Subject::Result(name) | Subject::Tool(name), world)) in (1..).zip(&worlds) {
        let place = folder.join(number.to_string());
        fs::rename(world, &place)?;
        said += &format!("{:>12} {}\n", "Kept", inert(&format!("{name} in {}", place.display())));
    }
    let folder = inert(&quote_all(&[folder.to_string_lossy()]));
    Ok(said + &format!("{:>12} chmod -R u+rwX {folder} && rm -rf {folder}\n", "to remove"))
}
