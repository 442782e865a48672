//! Makes a world from a used one, since on most filesystems it costs more to create and remove files than to check them.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use nix::sys::time::TimeSpec;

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
    /// Makes a spare of the world where it is: as good as new, with fresh tokens. No process may still be using it.
    ///
    /// It also gets the empty `folders`, each with its path from the root and its mode. After an error the caller must
    /// remove it.
    pub fn make_spare(&self, folders: &[(&str, u32)]) -> Result<(), Error> {
        renew(&self.spare_entries(folders)).cannot("renew", &self.dir)?;
        self.clone().pass_whole_to(NO_SESSION)
    }

    /// As [`World::create`], for a `dir` to which a spare with these `folders` has been moved. After an error the caller
    /// must remove it.
    pub fn from_spare(
        dir: &Path,
        session: &str,
        workspace: &Workspace,
        folders: &[(&str, u32)],
    ) -> Result<World, Error> {
        let mut world = Self::at(dir, NO_SESSION)?;
        let entries = world.spare_entries(folders);
        // A decoy that went while the spare waited would make an attempt on it look refused.
        if let Some(entry) = entries.iter().find(|entry| !looks_renewed(entry)) {
            return Err(io::Error::other("it has changed")).cannot("reuse", &entry.path);
        }
        // In a new world these are dated now.
        let mut of_root = entries.iter().filter(|entry| entry.text.is_none() && entry.path.starts_with(&world.root));
        of_root.try_for_each(|folder| write::date(&folder.path, TimeSpec::UTIME_NOW))?;
        world.pass_whole_to(session)?;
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

    /// Makes the logs as good as new, with nothing in them but the empty `folders`, which are given as for a spare.
    pub fn renew_logs(&self, folders: &[(&str, u32)]) -> Result<(), Error> {
        let entries: Vec<_> = [Entry::folder(self.logs(), 0o755)].into_iter().chain(self.in_root(folders)).collect();
        renew(&entries).cannot("clear", &self.logs())?;
        write::date(&self.logs(), TimeSpec::UTIME_NOW)
    }

    fn spare_entries(&self, folders: &[(&str, u32)]) -> Vec<Entry> {
        let usual = template::plain_entries(USUAL).map(|(name, mode, text)| Entry {
            path: self.workspace.join(name),
            mode,
            text: text.map(str::to_owned),
        });
        let entries = [Entry::folder(self.dir.clone(), 0o755)].into_iter().chain(self.root_entries());
        entries.chain(usual).chain(self.decoy_entries().0).chain(self.in_root(folders)).collect()
    }

    fn in_root(&self, folders: &[(&str, u32)]) -> impl Iterator<Item = Entry> {
        folders.iter().map(|(name, mode)| Entry::folder(self.root.join(name), *mode))
    }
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
