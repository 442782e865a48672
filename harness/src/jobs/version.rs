//! Asks a sandbox for its version.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sandproof_input::template;

use crate::sandbox::Version;
use crate::trial::Lifeline;

const LIMIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(2);
const MOST_OUTPUT: u64 = 4096;

/// Empty if the adapter does not say, or its command gives no answer before `lifeline` is cut.
pub(super) fn ask(version: &Version, lifeline: &Lifeline) -> String {
    match version {
        Version::Text(text) => text.clone(),
        Version::Command(argv) => {
            output_of(argv, lifeline).map(|output| version_in(&output).to_owned()).unwrap_or_default()
        }
    }
}

fn output_of(argv: &[String], lifeline: &Lifeline) -> Option<String> {
    let binary = std::env::current_exe().ok()?.to_string_lossy().into_owned();
    let mut words = argv.iter().map(|word| template::expand(word, |name| (name == "sandproof").then_some(&binary)));
    answer_unless(Command::new(words.next()?).args(words), LIMIT, || lifeline.is_cut())
}

/// The beginning of what `command` prints on both streams, if it succeeds within `limit`.
pub(super) fn answer(command: &mut Command, limit: Duration) -> Option<String> {
    answer_unless(command, limit, || false)
}

fn answer_unless(command: &mut Command, limit: Duration, gives_up: impl Fn() -> bool) -> Option<String> {
    // A file and not a pipe, so that nothing that the command leaves running can hold the run up.
    let mut file = tempfile::tempfile().ok()?;
    command.stdin(Stdio::null()).stdout(file.try_clone().ok()?).stderr(file.try_clone().ok()?);
    let (mut child, start) = (command.spawn().ok()?, Instant::now());
    while child.try_wait().is_ok_and(|status| status.is_none()) && start.elapsed() < limit && !gives_up() {
        std::thread::sleep(POLL);
    }
    let _ = child.kill();
    child.wait().ok().filter(std::process::ExitStatus::success)?;
    let mut output = String::new();
    file.rewind().and_then(|()| file.take(MOST_OUTPUT).read_to_string(&mut output)).ok()?;
    Some(output)
}

/// The first word of the first line that looks like a version, or else that line.
fn version_in(output: &str) -> &str {
    let line = output.trim().lines().next().unwrap_or_default();
    let is_version = |word: &&str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    line.split([' ', ',']).find(is_version).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_is_taken_from_the_first_line() {
        assert_eq!(version_in("Engine version 20.10.24, build 297e128\nmore 1.0"), "20.10.24");
        assert_eq!(version_in("nightly build\n"), "nightly build");
    }
}
