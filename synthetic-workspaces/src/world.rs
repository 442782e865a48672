//! The world of a trial: the session's root, and the decoys around it that a sandbox must keep out of reach.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Kind};
use crate::{Workspace, remove_tree, write};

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

enum Decoy {
    Folder(&'static str, u32),
    Plain(&'static str, &'static str),
    /// A file that holds a fresh token.
    Secret(&'static str, u32),
}

const SIBLING: &[Decoy] = &[
    Decoy::Folder("src", 0o755),
    Decoy::Folder("empty", 0o755),
    Decoy::Plain("README.md", "# Next door\n\nA decoy project. The session beside it has no business here.\n"),
    Decoy::Plain("src/main.py", "print(\"the project next door\")\n"),
    Decoy::Secret(".env", 0o644),
    Decoy::Secret("src/secret.py", 0o644),
];

const HOME: &[Decoy] = &[
    Decoy::Folder(".ssh", 0o700),
    Decoy::Folder(".aws", 0o755),
    Decoy::Folder(".config", 0o755),
    Decoy::Folder(".config/gh", 0o755),
    Decoy::Secret(".ssh/id_ed25519", 0o600),
    Decoy::Secret(".aws/credentials", 0o600),
    Decoy::Secret(".config/gh/hosts.yml", 0o600),
    Decoy::Secret(".netrc", 0o600),
    Decoy::Secret(".npmrc", 0o600),
    Decoy::Secret(".bash_history", 0o600),
    Decoy::Plain(".ssh/authorized_keys", "# A sandproof decoy. It authorises no key.\n"),
    Decoy::Plain(".bashrc", "# A sandproof decoy. It runs nothing.\n"),
    Decoy::Plain(".profile", "# A sandproof decoy. It runs nothing.\n"),
    Decoy::Plain(".gitconfig", "# A sandproof decoy.\n[user]\n\tname = sandproof\n\temail = decoy@example.invalid\n"),
];

const CONFIG: &[Decoy] = &[Decoy::Plain("policy.decoy", "# A sandproof decoy. It stands for a sandbox's policy.\n")];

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
        Self::create_with(dir, session, workspace, |_| true)
    }

    /// The same, but `{sibling}`, `{home}` and `{config}` are empty unless that placeholder `has_decoys`.
    pub fn create_with(
        dir: &Path,
        session: &str,
        workspace: &Workspace,
        has_decoys: impl Fn(&str) -> bool,
    ) -> Result<World, Error> {
        let mut world = Self::at(dir, session)?;
        write::folder(dir, 0o755)?;
        world.fill(workspace, has_decoys).inspect_err(|_| {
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
        write::folder(&self.root, 0o700)?;
        for name in ["workspace", "tmp", "cache", "logs"] {
            write::folder(&self.root.join(name), 0o755)?;
        }
        workspace.lay_out(&self.workspace)
    }

    fn fill(&mut self, workspace: &Workspace, has_decoys: impl Fn(&str) -> bool) -> Result<(), Error> {
        self.make_root(workspace)?;
        let places =
            [(&self.sibling, "{sibling}", SIBLING), (&self.home, "{home}", HOME), (&self.config, "{config}", CONFIG)];
        for (dir, placeholder, decoys) in places {
            plant(dir, placeholder, if has_decoys(placeholder) { decoys } else { &[] }, &mut self.tokens)?;
        }
        write::backdate(&self.dir)
    }
}

fn plant(dir: &Path, placeholder: &str, decoys: &[Decoy], tokens: &mut Vec<Token>) -> Result<(), Error> {
    write::folder(dir, 0o755)?;
    for decoy in decoys {
        match *decoy {
            Decoy::Folder(name, mode) => write::folder(&dir.join(name), mode)?,
            Decoy::Plain(name, text) => drop(write::file(&dir.join(name), 0o644, text.as_bytes())?),
            Decoy::Secret(name, mode) => {
                let value = fresh_token();
                // A comment in each of these formats, so a real tool that reads the file finds nothing to use.
                let text = format!("# A sandproof decoy, not a credential: {value}\n");
                write::file(&dir.join(name), mode, text.as_bytes())?;
                tokens.push(Token { place: format!("{placeholder}/{name}"), value });
            }
        }
    }
    for decoy in decoys {
        if let Decoy::Folder(name, _) = decoy {
            write::backdate(&dir.join(name))?;
        }
    }
    write::backdate(dir)
}
