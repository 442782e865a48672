//! A user's folder with a registry in it, and what sandproof says there.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use sandproof_reports::{RunRecord, TestResult, Verdict};
use tempfile::TempDir;

/// A tool that lints clean. Keys that are appended belong to it.
pub(crate) const TOOL: &str = r#"[tools.show]
owner = "team"
command = ["/bin/cat", "--", "{path}"]
timeout = "5s"
schema = { type = "object", required = ["path"], properties = { path = { type = "string" } } }
examples = [{ input = { path = "notes.txt" } }]
"#;

/// A server that lints clean. Keys that are appended belong to its tool.
pub(crate) const SERVER: &str = r#"[servers.files]
owner = "team"
command = ["/bin/cat", "{workspace}"]
timeout = "5s"
[servers.files.tools.read]
schema = { type = "object", required = ["path"], properties = { path = { type = "string" } } }
examples = [{ input = { path = "notes.txt" } }]
"#;

pub(crate) struct Project(TempDir);

pub(crate) struct Run {
    pub(crate) code: i32,
    /// Stdout, then stderr.
    pub(crate) said: String,
}

impl Project {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn new(registry: &str) -> Self {
        let project = Self::empty();
        project.write("sandproof.toml", registry);
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sandproof"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        let output = command
            .env("NO_COLOR", "1")
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Run { code: output.status.code().unwrap(), said }
    }

    pub(crate) fn lint(&self, arguments: &[&str]) -> (Run, RunRecord) {
        let run = self.run(&[&["lint", "--out", "out"], arguments].concat());
        assert!(run.code < 2, "{}", run.said);
        (run, serde_json::from_str(&self.read("out/run.json")).unwrap())
    }

    /// Also checks that the exit code follows from them.
    pub(crate) fn findings(&self) -> Vec<TestResult> {
        let (run, record) = self.lint(&[]);
        let findings: Vec<_> = record.results.into_iter().filter(|result| result.verdict != Verdict::Pass).collect();
        assert_eq!(run.code, i32::from(!findings.is_empty()), "{}", run.said);
        findings
    }

    /// The id of each finding, without its `lint/`.
    pub(crate) fn found(&self) -> Vec<String> {
        self.findings().iter().map(|finding| finding.id.strip_prefix("lint/").unwrap().to_owned()).collect()
    }

    /// The terminal's text and every report.
    pub(crate) fn everything_said(&self, run: &Run) -> [String; 5] {
        let [a, b, c, d] =
            ["summary.md", "report.html", "junit.xml", "run.json"].map(|name| self.read(&format!("out/{name}")));
        [run.said.clone(), a, b, c, d]
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn assert(&self, code: i32, words: &[&str]) {
        assert_eq!(self.code, code, "{}", self.said);
        for word in words {
            assert!(self.said.contains(word), "no `{word}` in:\n{}", self.said);
        }
    }
}

/// Letters and digits that look generated. Secrets are assembled from them, so that the repository holds none.
pub(crate) fn noise(length: usize) -> String {
    let letter = |at: u8| char::from([b'a' + at * 7 % 26, b'A' + at * 5 % 26, b'0' + at * 3 % 10][usize::from(at % 3)]);
    (0..36).cycle().take(length).map(letter).collect()
}

pub(crate) fn token() -> String {
    format!("ghp_{}", noise(36))
}
