//! What `--verbose` and `--keep` need of the engine: word of each launch, and worlds that outlive their trials.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Runner;
use crate::engine::{Observations, TrialResult};

/// What trials are run for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The result with this id.
    Result(String),
    /// Every result of the tool or server with this name.
    Tool(String),
}

/// One trial that is over.
pub(crate) struct FinishedTrial<'a> {
    /// Absent for a preflight.
    pub(crate) subject: Option<Subject>,
    pub(crate) sandboxed: bool,
    pub(crate) result: &'a TrialResult<Observations>,
}

pub(crate) type TrialWatcher = Box<dyn Fn(FinishedTrial<'_>) + Send + Sync>;

/// Neither part applies to the calls of a soak, which are too many.
#[derive(Default)]
pub(crate) struct Debugging {
    pub(crate) watcher: Option<TrialWatcher>,
    /// Present if sandboxed trials leave their worlds in the scratch folder.
    pub(crate) worlds: Option<Mutex<Vec<(Subject, PathBuf)>>>,
}

thread_local! {
    static SUBJECT: RefCell<Option<Subject>> = const { RefCell::new(None) };
}

pub(super) fn subject() -> Option<Subject> {
    SUBJECT.with_borrow(Clone::clone)
}

pub(super) fn with_subject<T>(subject: Option<Subject>, work: impl FnOnce() -> T) -> T {
    let outer = SUBJECT.replace(subject);
    (work(), SUBJECT.set(outer)).0
}

impl Runner {
    /// Every trial of `work` is one of `subject`, also on the threads of [`Runner::map`].
    pub(crate) fn about<T>(&self, subject: Subject, work: impl FnOnce() -> T) -> T {
        with_subject(Some(subject), work)
    }
}

impl Debugging {
    /// Whether the trial that this thread is about to run must leave its `world`.
    pub(super) fn keeps(&self, world: PathBuf) -> bool {
        let Some((worlds, subject)) = self.worlds.as_ref().zip(subject()) else { return false };
        worlds.lock().unwrap_or_else(PoisonError::into_inner).push((subject, world));
        true
    }

    /// The worlds that trials have left, in the order of their starts.
    pub(crate) fn left_worlds(&self) -> Vec<(Subject, PathBuf)> {
        self.worlds.iter().flat_map(|worlds| worlds.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }
}
