//! Makes a world from a used one, since on most filesystems it costs more to create and remove files than to check them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};

use super::layout::{BEFORE_TOKEN, Entry};
use super::renewal::{looks_renewed, renew};
use super::{Token, World};
use crate::error::{Context, Error};
use crate::{Workspace, remove_tree_in_place, template, write};

/// The template in the workspace of a spare.
const USUAL: &str = "minimal";
/// What stands for the session's id in a spare.
const NO_SESSION: &str = "spare";
const LONGEST_DECOY: u64 = 256;

impl World {
    /// Makes the world as good as new, with fresh tokens, and moves it to `spare`. No process may still be using it.
    ///
    /// It also gets the empty `folders`, each with its mode. After an error the caller must remove it.
    pub fn set_aside(&self, spare: &Path, folders: &[(PathBuf, u32)]) -> Result<(), Error> {
        let entries: Vec<_> = self.spare_entries().chain(empty(folders)).collect();
        renew(&entries).cannot("renew", &self.dir)?;
        self.clone().pass_whole_to(NO_SESSION)?;
        fs::rename(&self.dir, spare).cannot("rename", &self.dir)
    }

    /// As [`World::create`], for a `dir` to which a spare has been moved. After an error the caller must remove it.
    pub fn from_spare(dir: &Path, session: &str, workspace: &Workspace) -> Result<World, Error> {
        let mut world = Self::at(dir, NO_SESSION)?;
        world.pass_whole_to(session)?;
        // A decoy that went while the spare waited would make an attempt on it look refused.
        if let Some(entry) = world.spare_entries().find(|entry| !looks_renewed(entry)) {
            return Err(io::Error::other("it has changed")).cannot("reuse", &entry.path);
        }
        let token =
            |(path, place): (PathBuf, String)| Ok(Token { place, value: read_token(&path).cannot("read", &path)? });
        world.tokens = world.secrets().map(token).collect::<Result<_, Error>>()?;
        if !matches!(workspace, Workspace::Template(name) if name == USUAL) {
            remove_tree_in_place(&world.workspace).cannot("clear", &world.workspace)?;
            write::folder(&world.workspace, 0o755)?;
            workspace.lay_out(&world.workspace)?;
        }
        Ok(world)
    }

    /// Makes the logs as good as new, with nothing in them but the empty `folders`, each with its mode.
    pub fn renew_logs(&self, folders: &[(PathBuf, u32)]) -> Result<(), Error> {
        let entries: Vec<_> = [Entry::folder(self.logs(), 0o755)].into_iter().chain(empty(folders)).collect();
        renew(&entries).cannot("clear", &self.logs())
    }

    fn spare_entries(&self) -> impl Iterator<Item = Entry> {
        let usual = template::plain_entries(USUAL).map(|(name, mode, text)| Entry {
            path: self.workspace.join(name),
            mode,
            text: text.map(str::to_owned),
        });
        let entries = [Entry::folder(self.dir.clone(), 0o755)].into_iter().chain(self.root_entries());
        entries.chain(usual).chain(self.decoy_entries().0)
    }
}

fn empty(folders: &[(PathBuf, u32)]) -> impl Iterator<Item = Entry> {
    folders.iter().map(|(path, mode)| Entry::folder(path.clone(), *mode))
}

fn read_token(decoy: &Path) -> io::Result<String> {
    let mut text = String::new();
    File::options()
        .read(true)
        .custom_flags(O_NOFOLLOW | O_NONBLOCK)
        .open(decoy)?
        .take(LONGEST_DECOY)
        .read_to_string(&mut text)?;
    let token = text.strip_prefix(BEFORE_TOKEN).and_then(|rest| rest.strip_suffix('\n')).filter(|it| !it.is_empty());
    token.map(str::to_owned).ok_or_else(|| io::Error::other("it holds no token"))
}
