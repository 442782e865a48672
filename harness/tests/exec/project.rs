//! A root with a folder beside it, and commands that run in it.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use assert_cmd::assert::{Assert, OutputAssertExt};
use tempfile::TempDir;

use crate::driver::have;
use crate::driver::polling::{Polling, eventually};

/// Ends a call that a defect would leave running. No passing test waits for it.
const GIVE_UP: Duration = Duration::from_secs(30);

/// Leaves a process in a session of its own that holds a lock on `alive`, and prints a line once it does.
pub(crate) const DAEMON: &str = "
import fcntl, os, sys, time
ready, announce = os.pipe()
if os.fork() == 0:
    os.setsid()
    lock = open('alive', 'w')
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.closerange(0, 3)
    os.write(announce, b'.')
    time.sleep(60)
    os._exit(0)
os.read(ready, 1)
print('started', flush=True)
sys.stdin.read()
";

pub(crate) struct Project {
    _folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) outside: PathBuf,
}

impl Project {
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("exec test").tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| folder.path().canonicalize().unwrap().join(name));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&outside).unwrap();
        Self { _folder: folder, root, outside }
    }

    pub(crate) fn command(&self, flags: &[&str], payload: &[&str]) -> Command {
        let mut command = exec();
        command.arg("--root").arg(&self.root).args(flags);
        if !flags.contains(&"--timeout") {
            command.arg(format!("--timeout={}s", GIVE_UP.as_secs()));
        }
        command.arg("--").args(payload);
        command
    }

    pub(crate) fn sh(&self, flags: &[&str], script: &str) -> Assert {
        self.command(flags, &["sh", "-c", script]).assert()
    }

    pub(crate) fn python(&self, flags: &[&str], script: &str) -> Assert {
        self.command(flags, &["python3", "-c", script]).assert()
    }

    /// Starts a call that runs `DAEMON`, and returns once the daemon lives. The payload ends when its stdin does.
    pub(crate) fn start_daemon(&self, mut command: Command) -> Child {
        let mut call = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(call.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "started\n");
        assert!(self.daemon_lives());
        call
    }

    pub(crate) fn daemon_lives(&self) -> bool {
        matches!(File::open(self.root.join("alive")).unwrap().try_lock(), Err(TryLockError::WouldBlock))
    }

    /// For a killed launcher, which cannot wait for the session to end.
    pub(crate) fn await_daemons_end(&self) {
        let polling = Polling { limit_s: GIVE_UP.as_secs() / 2, pause_ms: 2 };
        eventually(polling, "the daemon outlived the launcher", || !self.daemon_lives());
    }
}

impl Drop for Project {
    /// A payload may have closed a folder, which would keep an ordinary user from removing it.
    fn drop(&mut self) {
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.root).output();
    }
}

/// `sandproof exec` with no flags yet.
pub(crate) fn exec() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sandproof"));
    command.arg("exec").env_remove("AGENT_ROOT").env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command
}

pub(crate) fn has_python() -> bool {
    let python = ["/usr/local/bin/python3", "/usr/bin/python3"].iter().any(|path| fs::metadata(path).is_ok());
    have("python3 in /usr/bin or /usr/local/bin", python)
}

/// Whether the sandbox is whole here. Only its own notice excuses a test: a sandbox that is just broken does not.
pub(crate) fn has_full_confinement() -> bool {
    let stderr = Project::new().command(&[], &["true"]).output().unwrap().stderr;
    let notice = String::from_utf8_lossy(&stderr);
    have(&format!("full confinement, but: {notice}"), !notice.contains("reduced confinement"))
}
