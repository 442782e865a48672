//! Waits for a program that is no trial, such as git or a sandbox's `--version`, and never for longer than a limit.

use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(2);
const MOST_OUTPUT: u64 = 4096;

/// The beginning of what `command` prints on both streams, if it succeeds within `limit`.
pub(crate) fn answer(command: &mut Command, limit: Duration) -> Option<String> {
    answer_unless(command, limit, || false)
}

pub(crate) fn answer_unless(command: &mut Command, limit: Duration, gives_up: impl Fn() -> bool) -> Option<String> {
    // A file and not a pipe, so that nothing that the command leaves running can hold the run up.
    let mut file = tempfile::tempfile().ok()?;
    command.stdin(Stdio::null()).stdout(file.try_clone().ok()?).stderr(file.try_clone().ok()?);
    let mut child = command.spawn().ok()?;
    ends(&mut child, limit, gives_up);
    let _ = child.kill();
    child.wait().ok().filter(std::process::ExitStatus::success)?;
    let mut output = String::new();
    file.rewind().and_then(|()| file.take(MOST_OUTPUT).read_to_string(&mut output)).ok()?;
    Some(output)
}

/// Whether `child` ends before `limit` has passed and before the caller gives up. If not, it is left running.
pub(crate) fn ends(child: &mut Child, limit: Duration, gives_up: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while child.try_wait().is_ok_and(|status| status.is_none()) {
        if start.elapsed() > limit || gives_up() {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}
