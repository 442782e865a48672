//! The binary under measurement, and the folder in which it runs.

use std::fs;
use std::path::PathBuf;

use sandproof_reports::{RunRecord, Verdict};
use tempfile::TempDir;

use crate::cost::{Cost, Load};

pub(crate) struct Subject {
    pub(crate) binary: PathBuf,
    folder: TempDir,
    rounds: Option<u8>,
}

impl Subject {
    pub(crate) fn new(binary: PathBuf, scratch: Option<PathBuf>, rounds: Option<u8>) -> Self {
        let binary = binary.canonicalize().unwrap_or_else(|error| panic!("cannot find {}: {error}", binary.display()));
        let cache = || std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let base = scratch.or_else(cache).or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let base = base.expect("there is no home folder; give --scratch");
        let folder = fs::create_dir_all(&base).and_then(|()| tempfile::tempdir_in(base.canonicalize()?));
        let folder = folder.unwrap_or_else(|error| panic!("cannot use {}: {error}", base.display()));
        Self { binary, folder, rounds }
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.folder.path().join(name).into_os_string().into_string().expect("the scratch path is UTF-8")
    }

    /// Measures a piece of work and its reference, each going first in turn, so that other load falls on both alike.
    pub(crate) fn pairs(&self, usual: u8, work: impl Fn() -> Cost, reference: impl Fn() -> Cost) -> Vec<(Cost, Cost)> {
        let pair = |round: u8| {
            if round.is_multiple_of(2) {
                return (work(), reference());
            }
            let first = reference();
            (work(), first)
        };
        (0..self.rounds.unwrap_or(usual)).map(pair).collect()
    }

    pub(crate) fn cost(&self, load: &Load, env: &[(&str, &str)]) -> Cost {
        load.cost(self.folder.path(), env)
    }

    /// One run with its reports. It must exit with 0 and have no error.
    pub(crate) fn run(&self, arguments: &[&str], env: &[(&str, &str)]) -> (Cost, RunRecord) {
        let (out, scratch) = (self.path("out"), self.path("s"));
        let _ = fs::remove_dir_all(&out);
        let argv = [&[self.binary.to_str().unwrap()], arguments, &["--out", &out, "--scratch", &scratch]].concat();
        let cost = self.cost(&Load::once(argv.into_iter().map(str::to_owned).collect()), env);
        let record = sandproof_reports::read(out.as_ref()).unwrap();
        let errors: Vec<_> = record.results.iter().filter(|result| result.verdict == Verdict::Error).collect();
        assert!(record.complete && errors.is_empty(), "{arguments:?} did not do all its work: {errors:#?}");
        (cost, record)
    }
}
