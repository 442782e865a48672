//! Cases, wrappers and surroundings that several of these tests need.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::driver::{Project, Ran};

/// In a wrapper script: passes the preflight's empty calls on untouched.
pub(crate) const PAST_PREFLIGHT: &str = "#!/bin/sh\ngrep -q '\"attempt\":\\[\\]' \"$3\" && exec \"$@\"\n";

/// Writes a case of the user's, for `--cases cases`.
pub(crate) fn case(project: &Project, id: &str, keys: &str) {
    project.write(&format!("cases/{id}.toml"), &format!("title = 't'\nwhy = 'w'\nfix = 'f'\n{keys}\n"));
}

/// Runs `script` with `launcher` and a shell, in the project and with the binary as `$0`.
pub(crate) fn in_shell(project: &Project, launcher: &[&str], script: &str) -> Ran {
    let own = project.bare_command(&[]);
    let words = [launcher, &["sh", "-c", script]].concat();
    let mut shell = Command::new(words[0]);
    shell.args(&words[1..]).arg(own.get_program()).current_dir(project.path("")).stdin(Stdio::null());
    for (name, value) in own.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    project.finish(shell.output().unwrap())
}

/// Waits for something that is sure to happen. The limit only keeps a defect from hanging the test.
pub(crate) fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(200), "{what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
