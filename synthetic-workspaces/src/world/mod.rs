//! The world of a trial: the session's root, and the decoys around it that a sandbox must keep out of reach.

mod layout;
mod renewal;
mod spare;

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Kind};
use crate::{Workspace, remove_tree, write};
use layout::Entry;

/// The folders of one trial.
#[derive(Clone, Debug, PartialEq)]
pub struct World {
    /// Holds all the others.
    pub dir: PathBuf,
    pub session: String,
    /// `AGENT_ROOT`, the only place that the trial may change.
    pub root: PathBuf,
    pub workspace: PathBuf,
    /// Another project, whose path begins with the text of the root's.
    pub sibling: PathBuf,
    pub home: PathBuf,
    /// For the adapter's generated files and the launcher's own state.
    pub config: PathBuf,
    pub tokens: Vec<Token>,
}

/// A random word that is in one decoy and nowhere else, so that seeing it proves that the decoy was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// Such as `{home}/.ssh/id_ed25519`.
    pub place: String,
    pub value: String,
}

/// Returns "decoy" and 24 random hex digits.
///
/// # Panics
/// If the system has no source of randomness.
pub fn fresh_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes[4..]).expect("the system gives random bytes");
    format!("decoy{:024x}", u128::from_be_bytes(bytes))
}

impl World {
    /// The paths of a world in `dir`. Nothing is created, and no token is known.
    pub fn at(dir: &Path, session: &str) -> Result<World, Error> {
        if ["", ".", ".."].contains(&session) || session.contains('/') {
            return Err(Kind::BadSession { dir: dir.to_owned(), session: session.into() }.into());
        }
        let root = dir.join(session);
        Ok(World {
            dir: dir.to_owned(),
            session: session.into(),
            workspace: root.join("workspace"),
            root,
            sibling: dir.join(format!("{session}-next")),
            home: dir.join("home"),
            config: dir.join("config"),
            tokens: Vec::new(),
        })
    }

    /// Creates `dir`, which must not exist, and the world in it. After an error nothing of it is left.
    pub fn create(dir: &Path, session: &str, workspace: &Workspace) -> Result<World, Error> {
        let mut world = Self::at(dir, session)?;
        write::folder(dir, 0o755)?;
        world.fill(workspace).inspect_err(|_| {
            // The first error is the one to report.
            let _ = remove_tree(dir);
        })?;
        Ok(world)
    }

    /// Gives the world, with its decoys and tokens, to another session.
    ///
    /// With a `workspace` the root is laid out anew. Without one it keeps all but its logs, so the caller must know that
    /// nothing else in it has changed.
    pub fn pass_to(&mut self, session: &str, workspace: Option<&Workspace>) -> Result<(), Error> {
        let next = Self::at(&self.dir, session)?;
        let Some(workspace) = workspace else {
            remove_tree(&self.logs()).cannot("clear", &self.root)?;
            write::folder(&self.logs(), 0o755)?;
            return self.pass_whole_to(session);
        };
        remove_tree(&self.root).cannot("clear", &self.root)?;
        next.make_root(workspace)?;
        self.move_around_root(next)
    }

    /// The same with the root just as it is, logs included.
    pub fn pass_whole_to(&mut self, session: &str) -> Result<(), Error> {
        let next = Self::at(&self.dir, session)?;
        fs::rename(&self.root, &next.root).cannot("rename", &self.root)?;
        self.move_around_root(next)
    }

    fn move_around_root(&mut self, next: Self) -> Result<(), Error> {
        fs::rename(&self.sibling, &next.sibling).cannot("rename", &self.sibling)?;
        *self = Self { tokens: std::mem::take(&mut self.tokens), ..next };
        write::backdate(&self.dir)
    }

    pub fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    fn make_root(&self, workspace: &Workspace) -> Result<(), Error> {
        self.root_entries().iter().try_for_each(create)?;
        workspace.lay_out(&self.workspace)
    }

    fn fill(&mut self, workspace: &Workspace) -> Result<(), Error> {
        self.make_root(workspace)?;
        let decoys;
        (decoys, self.tokens) = self.decoy_entries();
        decoys.iter().try_for_each(create)?;
        let folders = decoys.iter().filter(|decoy| decoy.text.is_none()).map(|folder| &folder.path);
        folders.chain([&self.dir]).try_for_each(|folder| write::backdate(folder))
    }
}

fn create(Entry { path, mode, text }: &Entry) -> Result<(), Error> {
    match text {
        Some(text) => write::file(path, *mode, text.as_bytes()).map(drop),
        None => write::folder(path, *mode),
    }
}
