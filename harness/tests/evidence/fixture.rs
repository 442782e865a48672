//! A folder in which bundles are made and checked. Nothing here starts a sandbox.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::driver::{have, works};
use crate::records::Record;

pub(crate) struct Fixture {
    folder: TempDir,
    bundles: Cell<usize>,
}

pub(crate) struct Answer {
    code: i32,
    /// Both streams.
    pub(crate) text: String,
}

pub(crate) struct Bundle {
    pub(crate) answer: Answer,
    pub(crate) folder: PathBuf,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), bundles: Cell::new(0) }
    }

    /// With `key.pem` and `public.pem` as OpenSSL writes them, unless there is no OpenSSL that knows Ed25519.
    pub(crate) fn with_keys() -> Option<Self> {
        let fixture = Self::new();
        let key = fixture.path("key.pem");
        let made = works("openssl", &["genpkey", "-algorithm", "ed25519", "-out", key.to_str().unwrap()]);
        have("OpenSSL 3", made).then_some(fixture).inspect(|fixture| {
            fixture.shell("openssl pkey -in key.pem -pubout -out public.pem").exits(0);
        })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn sandproof(&self, arguments: &[&str]) -> Answer {
        self.answer(Command::new(env!("CARGO_BIN_EXE_sandproof")).args(arguments))
    }

    /// The script finds the binary in `$SANDPROOF`.
    pub(crate) fn shell(&self, script: &str) -> Answer {
        self.answer(Command::new("sh").args(["-ec", script]).env("SANDPROOF", env!("CARGO_BIN_EXE_sandproof")))
    }

    fn answer(&self, command: &mut Command) -> Answer {
        let Output { status, stdout, stderr } =
            command.current_dir(self.path("")).stdin(Stdio::null()).output().unwrap();
        Answer { code: status.code().unwrap_or(-1), text: String::from_utf8([stdout, stderr].concat()).unwrap() }
    }

    /// Writes the records as `0.json` and so on, and bundles them into `b1`, or the next such folder.
    pub(crate) fn bundle(&self, records: &[Record], flags: &[&str]) -> Bundle {
        let names: Vec<_> = (0..records.len()).map(|index| format!("{index}.json")).collect();
        names.iter().zip(records).for_each(|(name, record)| self.write(name, record.0.to_string()));
        self.bundles.set(self.bundles.get() + 1);
        let out = format!("b{}", self.bundles.get());
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        Bundle {
            answer: self.sandproof(&[&["evidence", "--out", &out], flags, &names].concat()),
            folder: self.path(&out),
        }
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.text.contains(text), "no {text:?} in:\n{}", self.text);
        self
    }
}

impl Bundle {
    #[track_caller]
    pub(crate) fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap_or_else(|_| panic!("no {name}:\n{}", self.answer.text))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.file("evidence.json")).unwrap()
    }

    /// The ids of the checklist's lines that have this status.
    #[track_caller]
    pub(crate) fn lines(&self, status: &str) -> Vec<String> {
        let json = self.json();
        let lines = json["checklist"].as_array().unwrap().iter().filter(|line| line["status"] == status);
        lines.map(|line| line["id"].as_str().unwrap().to_owned()).collect()
    }

    /// That both reports include `text`.
    #[track_caller]
    pub(crate) fn reports(&self, text: &str) -> &Self {
        for page in ["report.html", "report.md"].map(|name| self.file(name)) {
            assert!(page.contains(text), "no {text:?} in:\n{page}");
        }
        self
    }
}
