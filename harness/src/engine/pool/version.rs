//! Asks a sandbox for its version.

use std::process::Command;
use std::time::Duration;

use sandproof_input::template;

use crate::config::adapter::Version;
use crate::engine::CancelPipe;
use crate::engine::subprocess::answer_unless;

const LIMIT: Duration = Duration::from_secs(10);

/// Empty if the adapter does not say, or its command gives no answer before the run is cancelled.
pub(crate) fn ask(version: &Version, cancel_pipe: &CancelPipe) -> String {
    match version {
        Version::Text(text) => text.clone(),
        Version::Command(argv) => {
            output_of(argv, cancel_pipe).map(|output| version_in(&output).to_owned()).unwrap_or_default()
        }
    }
}

fn output_of(argv: &[String], cancel_pipe: &CancelPipe) -> Option<String> {
    let binary = std::env::current_exe().ok()?.to_string_lossy().into_owned();
    let mut words = argv.iter().map(|word| template::expand(word, |name| (name == "sandproof").then_some(&binary)));
    answer_unless(Command::new(words.next()?).args(words), LIMIT, || cancel_pipe.is_cancelled())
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
