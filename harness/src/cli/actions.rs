//! Inside GitHub Actions: annotations in the log, the job summary and the step's outputs.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sandproof_input::Problem;
use sandproof_reports::actions::{self, Annotation, Level, MOST_SUMMARY_BYTES};
use sandproof_reports::{Location, RunRecord};

use super::print;

/// Does nothing elsewhere. What cannot be written is a warning, since the exit code is what gates.
pub(super) fn publish(record: &RunRecord) {
    let summary = file("GITHUB_STEP_SUMMARY").and_then(|path| summarise(record, &path).err());
    if !is_inside() {
        return;
    }
    let outputs = file("GITHUB_OUTPUT").and_then(|path| append(&path, &actions::outputs(record)).err());
    let warnings = [("job summary", summary), ("step's outputs", outputs)].into_iter().filter_map(|(what, error)| {
        let lines = vec![format!("cannot write the {what}: {}", error?)];
        Some(Annotation { level: Level::Warning, title: "sandproof".to_owned(), lines, location: None })
    });
    print(&warnings.chain(actions::annotations(record)).map(line).collect::<String>());
}

/// Points at the line of the registry, adapter or case that kept the command from starting.
pub(super) fn point_at(problem: &Problem) {
    let Some((file, row, column)) = problem.place().filter(|_| is_inside()) else { return };
    let annotation = Annotation {
        level: Level::Error,
        title: "sandproof: nothing ran".to_owned(),
        lines: vec![problem.message().to_owned(), format!("help: {}", problem.help())],
        location: Some(Location { file: file.to_owned(), line: row, column }),
    };
    // The runner reads stderr too, and stdout may lead to one of the user's files.
    let _ = io::stderr().write_all(line(annotation).as_bytes());
}

fn is_inside() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

fn file(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn summarise(record: &RunRecord, path: &Path) -> io::Result<()> {
    let used = fs::metadata(path).map_or(0, |file| file.len().try_into().unwrap_or(usize::MAX));
    let text = actions::job_summary(record, MOST_SUMMARY_BYTES.saturating_sub(used));
    append(path, &text.ok_or_else(|| io::Error::other("this step has used its 1 MiB; give sandproof its own step"))?)
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
}

fn line(mut annotation: Annotation) -> String {
    if let Some(at) = annotation.location.take() {
        match in_workspace(Path::new(&at.file)) {
            Some(file) => annotation.location = Some(Location { file, ..at }),
            None => annotation.lines.insert(0, format!("at: {}:{}:{}", at.file, at.line, at.column)),
        }
    }
    format!("{annotation}\n")
}

/// The path from the top of the workspace, unless the file lies outside it.
fn in_workspace(path: &Path) -> Option<String> {
    let workspace = file("GITHUB_WORKSPACE").unwrap_or_else(|| ".".into()).canonicalize().ok()?;
    Some(path.canonicalize().ok()?.strip_prefix(workspace).ok()?.to_str()?.to_owned())
}
