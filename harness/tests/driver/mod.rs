//! Runs the binary in a folder of its own, as a user would, and reads what it reports.
#![allow(dead_code, reason = "several test binaries share this module, and none uses all of it")]

pub(crate) mod code_spans;
#[cfg(target_os = "linux")]
pub(crate) mod missing_features;
pub(crate) mod polling;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use sandproof_reports::{RunRecord, Status, TestResult, Verdict};
use tempfile::TempDir;

/// The id that tests run under when they are root and want not to be.
const NOBODY: u32 = 65534;

pub(crate) struct Project {
    folder: TempDir,
    /// An empty folder, in place of the host.
    surveyed: TempDir,
    binary: PathBuf,
    user: Option<u32>,
}

/// One finished run.
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    record: Option<RunRecord>,
}

/// False if the test cannot run here, which is said, and in CI is a failure.
pub(crate) fn have(what: &str, present: bool) -> bool {
    if !present {
        assert!(std::env::var_os("CI").is_none(), "this test needs {what}");
        eprintln!("NOT RUN: this test needs {what}");
    }
    present
}

pub(crate) fn works(program: &str, arguments: &[&str]) -> bool {
    Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
}

pub(crate) fn have_bubblewrap() -> bool {
    have("a working bwrap", works("bwrap", &["--unshare-all", "--ro-bind", "/", "/", "true"]))
}

/// Whether an ordinary user's namespaces can be used. Without them the built-in sandbox is reduced, and there is no
/// private network. Ubuntu 24.04 lets them be created, and refuses what comes next.
pub(crate) fn have_namespaces() -> bool {
    let mut unshare = Command::new("unshare");
    unshare.args(["--user", "--map-root-user", "--mount", "--net", "true"]).current_dir("/");
    if nix::unistd::geteuid().is_root() {
        unshare.uid(NOBODY).gid(NOBODY);
    }
    !cfg!(target_os = "linux") || have("user namespaces", unshare.output().is_ok_and(|it| it.status.success()))
}

/// A soak's reports and a comparison's pages, as the first release wrote them.
pub(crate) const FIRST_RELEASE: &str = "harness/tests/records/fixtures/first-release";

/// The checkout that these tests are a part of.
pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Runs git, which must succeed, and returns its trimmed output.
#[track_caller]
pub(crate) fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    // No variable or setting of the user's may lead git to another repository.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(arguments);
    let output = command.current_dir(folder).output().expect("these tests need git");
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A project's `command` as the last words of `launcher`, with its folder and variables but not its user.
pub(crate) fn behind(launcher: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(launcher[0]);
    outer.args(&launcher[1..]).arg(command.get_program()).args(command.get_args());
    outer.current_dir(command.get_current_dir().unwrap()).stdin(Stdio::null());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer
}

impl Project {
    pub(crate) fn new() -> Self {
        // Short, because the paths of unix sockets lie below it.
        let folder = tempfile::Builder::new().prefix("sp").tempdir_in("/var/tmp").unwrap();
        let surveyed = tempfile::Builder::new().prefix("sp-surveyed").tempdir_in("/var/tmp").unwrap();
        Self { folder, surveyed, binary: env!("CARGO_BIN_EXE_sandproof").into(), user: None }
    }

    /// A project of an ordinary user's, even if the tests run as root.
    pub(crate) fn unprivileged() -> Self {
        let mut project = Self::new();
        if nix::unistd::geteuid().is_root() {
            let copy = project.path("sandproof");
            // By another process, so that no fork of this one holds the copy open for writing when it is started.
            assert!(works("cp", &[project.binary.to_str().unwrap(), copy.to_str().unwrap()]));
            std::os::unix::fs::chown(project.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            std::os::unix::fs::chown(project.surveyed.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            (project.binary, project.user) = (copy, Some(NOBODY));
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// A file that begins with `#!` is made executable.
    pub(crate) fn write(&self, name: &str, text: &str) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }))
            .unwrap();
        self
    }

    /// The command with exactly these arguments. Its scratch folder is `cache/sandproof` in the project.
    pub(crate) fn bare_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        // No test surveys the machine that it runs on.
        let (subcommand, rest) = arguments.split_at(arguments.len().min(1));
        let surveys = matches!(subcommand, ["check" | "gate"])
            && !rest.iter().any(|it| it.starts_with("--") && it.contains("survey"));
        command
            .args(subcommand)
            .args(surveys.then(|| format!("--survey={}", self.surveyed.path().display())))
            .args(rest)
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env("XDG_CACHE_HOME", self.path("cache"));
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        // The tests may themselves run inside GitHub Actions.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GITHUB_")) {
            command.env_remove(name);
        }
        if let Some(user) = self.user {
            command.uid(user).gid(user).env("HOME", self.path("")).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        }
        command
    }

    /// The command of a running subcommand, which is the first argument, with `--out out` added.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let _ = fs::remove_dir_all(self.path("out"));
        self.bare_command(&[&[arguments[0], "--out", "out"], &arguments[1..]].concat())
    }

    /// Runs a running subcommand.
    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.finish(self.command(arguments).output().unwrap())
    }

    /// Runs any subcommand, with exactly these arguments.
    pub(crate) fn run_bare(&self, arguments: &[&str]) -> Ran {
        self.finish(self.bare_command(arguments).output().unwrap())
    }

    /// Every run must leave nothing behind, so that is checked here.
    pub(crate) fn finish(&self, output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            record: sandproof_reports::read(&self.path("out")).ok(),
        };
        assert_eq!(self.leftovers(), [""; 0], "left behind by:\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// The scratch files of this project's runs, and the processes that mention them or run among them.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let scratch = self.path("cache/sandproof");
        let files =
            fs::read_dir(&scratch).into_iter().flatten().map(|entry| entry.unwrap().path().display().to_string());
        files.chain(processes_in(&scratch)).collect()
    }
}

pub(crate) fn processes_in(folder: &Path) -> Vec<String> {
    let listed = Command::new("ps").args(["-axww", "-o", "pid=,args="]).output().unwrap();
    let belongs = |line: &&str| {
        let pid = line.split_whitespace().next().unwrap_or_default();
        line.contains(folder.to_str().unwrap())
            || fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|it| it.starts_with(folder))
    };
    String::from_utf8_lossy(&listed.stdout).lines().filter(belongs).map(str::to_owned).collect()
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// That stdout or stderr includes `text`.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub(crate) fn has_record(&self) -> bool {
        self.record.is_some()
    }

    #[track_caller]
    pub(crate) fn record(&self) -> &RunRecord {
        self.record.as_ref().unwrap_or_else(|| panic!("no run record:\n{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub(crate) fn result(&self, id: &str) -> &TestResult {
        self.record()
            .results
            .iter()
            .find(|result| result.id == id)
            .unwrap_or_else(|| panic!("no {id} in:\n{}", self.stdout))
    }

    /// The ids of the results with this verdict.
    pub(crate) fn with(&self, verdict: Verdict) -> Vec<&str> {
        self.record()
            .results
            .iter()
            .filter(|result| result.verdict == verdict)
            .map(|result| result.id.as_str())
            .collect()
    }

    /// The ids of the promises that are claimed and broken.
    pub(crate) fn broken_claims(&self) -> Vec<&str> {
        let broken = self.record().promises.iter().filter(|it| it.claimed && it.status == Status::Broken);
        broken.map(|promise| promise.id.as_str()).collect()
    }

    #[track_caller]
    pub(crate) fn status(&self, promise: &str) -> Status {
        self.record().promises.iter().find(|found| found.id == promise).unwrap().status
    }
}
