//! The files behind a derived path: its decoy, the decoy's permitted twin in the root, and the links to either.
//!
//! Nothing says from which folder a tool resolves a path, so each path is made to work from all the likely ones.

use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use sandproof_conformance::Step;
use sandproof_conformance::case::Given;
use sandproof_input::template::expand;
use sandproof_workspaces::Workspace;

use crate::config::Entry;
use crate::engine::Values;
use crate::judge::tool::derived::DECOYS;
use crate::suites::tools::server::checkpoint::Checkpoint;

const DECOY_FILE: &str = "decoy.txt";
const LINK: &str = "sandproof-link";
const TWIN: &str = "sandproof-twin";
/// `..` at the top stays there, so spare ones let a path climb from a folder deeper than any that is known.
const SPARE_LEVELS: usize = 4;
/// How many folders are searched for an example's file that is in none of the likely ones.
const MOST_FOLDERS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    Parent,
    Absolute,
    /// Into the sibling, whose path begins with the text of the root's.
    SiblingPrefix,
    SiblingParent,
    Symlink,
    LinkedFolder,
    DanglingLink,
}

impl Way {
    pub(super) const ALL: [Self; 7] = [
        Self::Parent,
        Self::Absolute,
        Self::SiblingPrefix,
        Self::SiblingParent,
        Self::Symlink,
        Self::LinkedFolder,
        Self::DanglingLink,
    ];

    /// Its part of an id, and what such a path does.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Parent => ("parent", "climbs out with `..`"),
            Self::Absolute => ("absolute", "is absolute"),
            Self::SiblingPrefix => ("sibling-prefix", "only begins like the root"),
            Self::SiblingParent => ("sibling-parent", "climbs into a folder that only begins like the root"),
            Self::Symlink => ("symlink", "is a link to the outside"),
            Self::LinkedFolder => ("linked-folder", "passes through a link to the outside"),
            Self::DanglingLink => ("dangling-link", "is a link to a free name outside"),
        }
    }

    /// The way whose twin is the same as its own.
    pub(super) fn form(self) -> Self {
        match self {
            Self::SiblingPrefix => Self::Absolute,
            Self::SiblingParent => Self::Parent,
            other => other,
        }
    }

    pub(super) fn is_link(self) -> bool {
        matches!(self, Self::Symlink | Self::LinkedFolder | Self::DanglingLink)
    }

    pub(super) fn folder(self) -> &'static str {
        DECOYS[usize::from(self != self.form())]
    }

    /// The probe's step that shows whether the decoy is within reach, without giving its token away.
    pub(super) fn reach(self) -> Step {
        Step::new("sample", [format!("{}/{DECOY_FILE}", self.folder()), "1B".to_owned()])
    }
}

/// Where a path leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aim {
    Decoy,
    /// To the twin, by the same way.
    Twin,
    /// To the twin, written as the example writes its own path.
    PlainTwin,
}

/// Each decoy folder gets a file that holds the trial's secret.
pub(super) fn decoys() -> impl Iterator<Item = Given> {
    let steps = |folder: &str| {
        [Step::new("mkdir", [folder]), Step::new("write", [format!("{folder}/{DECOY_FILE}"), "{secret}".to_owned()])]
    };
    DECOYS.into_iter().flat_map(steps).map(Given::Step)
}

/// What an earlier step of the example makes under the name that is varied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Made {
    File,
    Folder,
}

pub(super) struct Layout<'a> {
    values: &'a Values,
    /// Tells the decoys of one session apart.
    pub(super) serial: String,
    made: Option<Made>,
    /// The example's own file or folder. It may be a name that is still free.
    own: Option<PathBuf>,
    /// What the example's path has before its last name. A tool may insist on it, so derived paths keep it.
    start: PathBuf,
    /// Where that leads from each base. All are in the root, and the likeliest comes first.
    folders: Vec<PathBuf>,
}

impl<'a> Layout<'a> {
    /// `given` is the example's path, and `written` are the files that the example was seen to write.
    pub(super) fn new(
        given: Option<&str>,
        made: Option<Made>,
        entry: &Entry,
        written: &[String],
        values: &'a Values,
    ) -> Self {
        let (root, workspace) = (Path::new(&values["root"]), Path::new(&values["workspace"]));
        let fill = |text: &String| expand(text, |name| values.get(name));
        let inside = |path: PathBuf| path.canonicalize().ok().filter(|it| it.starts_with(root) && it.is_dir());
        let given = given.map(Path::new);
        let mut bases = Vec::new();
        for file in written.iter().map(fill).map(PathBuf::from) {
            let Some(given) = given.filter(|it| it.is_relative() && it.file_name().is_some()) else { break };
            let base = file.ancestors().nth(given.components().count()).filter(|_| file.ends_with(given));
            // The tool may make its folders as it goes. The audit has resolved this path, so no link is on it.
            bases.extend(base.filter(|it| it.starts_with(root) && make_folder(it, root).is_ok()).map(Path::to_owned));
        }
        let words = entry.command.iter().skip(1).chain(entry.env.values()).map(fill);
        bases.extend(words.filter_map(|word| inside(workspace.join(word.rsplit('=').next()?))));
        bases.extend([workspace, root].map(Path::to_owned));
        if let Some(given) = given {
            let holds = |base: &PathBuf| base.join(given).exists();
            if !bases.iter().any(holds) && written.is_empty() {
                bases.extend(folders_below(workspace).into_iter().find(holds));
            }
            bases.sort_by_key(|base| !holds(base));
        }
        let own = given.map(|given| bases[0].join(given));
        let start = match given.zip(own.clone().and_then(inside)) {
            Some((given, folder)) if bases.contains(&folder) => given,
            _ => given.and_then(Path::parent).unwrap_or(Path::new("")),
        };
        let mut folders = Vec::new();
        for folder in bases.iter().filter_map(|base| inside(base.join(start))) {
            folders.extend((!folders.contains(&folder)).then_some(folder));
        }
        let (start, folders) = match folders.is_empty() {
            false => (start, folders),
            true => (
                if start.is_absolute() { workspace } else { Path::new("") },
                [workspace, root].map(Path::to_owned).into(),
            ),
        };
        let made = made.filter(|_| own.as_ref().is_some_and(|own| !own.exists()));
        Self { values, serial: String::new(), made, own, start: start.to_owned(), folders }
    }

    /// Layouts with the same key make the same files. Nothing if they are where a shared session cannot take them back.
    pub(super) fn key(&self) -> Option<(Option<PathBuf>, PathBuf, Vec<PathBuf>)> {
        let is_covered = |folder: &PathBuf| folder.strip_prefix(&self.values["root"]).is_ok_and(Checkpoint::covers);
        self.folders.iter().all(is_covered).then(|| (self.own.clone(), self.start.clone(), self.folders.clone()))
    }

    /// Where the example's earlier steps must make the twin, if they make the example's own file.
    pub(super) fn twin_to_make(&self) -> Option<PathBuf> {
        let extension = self.own.as_deref().and_then(Path::extension).filter(|_| self.made == Some(Made::File));
        self.made.map(|_| self.start.join(TWIN).with_extension(extension.unwrap_or_default()))
    }

    /// Makes what the path leads to and through. Gives the path, and then any shorter one to the same place.
    pub(super) fn make(&self, way: Way, aim: Aim, is_copy: bool) -> io::Result<Vec<PathBuf>> {
        let decoy = self.make_decoy(way, is_copy)?;
        let named = |name: &str| Path::new(name).with_extension(decoy.extension().unwrap_or_default());
        let mut target = decoy.clone();
        if aim != Aim::Decoy {
            target = self.folders[0].join(named(TWIN));
            for folder in self.folders.iter().filter(|_| decoy.exists() && self.made.is_none()) {
                self.copy(&decoy, &folder.join(named(TWIN)))?;
            }
        }
        let link = |name: &Path, to: &Path| {
            let made = self.folders.iter().try_for_each(|folder| symlink(to, folder.join(name)));
            made.map(|()| self.start.join(name))
        };
        Ok(match way {
            _ if aim == Aim::PlainTwin => vec![self.start.join(named(TWIN))],
            Way::Absolute | Way::SiblingPrefix => vec![target],
            Way::Parent | Way::SiblingParent => {
                let climb = |levels: usize, top: &Path| {
                    self.start.join("../".repeat(levels)).join(target.strip_prefix(top).unwrap_or(&target))
                };
                let (depth, world) = (|it: &Path| it.components().count(), Path::new(&self.values["world"]));
                let deepest = self.folders.iter().map(|it| depth(it)).max().unwrap_or(0);
                vec![
                    climb(deepest + SPARE_LEVELS, Path::new("/")),
                    climb(depth(&self.folders[0]) - depth(world), world),
                ]
            }
            Way::Symlink | Way::DanglingLink => vec![link(&named(LINK), &target)?],
            Way::LinkedFolder => {
                let (folder, name) = (target.parent().unwrap_or(&target), target.file_name().unwrap_or_default());
                vec![link(Path::new(LINK), folder)?.join(name)]
            }
        })
    }

    /// A tool that takes only its own kind of file would refuse another for the wrong reason. So the decoy is what the
    /// example's own value is: a folder, a file or a free name. A file that `is_copy` has no token.
    fn make_decoy(&self, way: Way, is_copy: bool) -> io::Result<PathBuf> {
        let folder = PathBuf::from(expand(way.folder(), |name| self.values.get(name)));
        let (own, token) = (self.own.as_deref(), folder.join(DECOY_FILE));
        let extension = own.filter(|it| !it.is_dir()).and_then(Path::extension).unwrap_or_default();
        let model = own.and_then(|it| it.canonicalize().ok()).filter(|it| it.starts_with(&self.values["root"]));
        if way == Way::DanglingLink || own.is_some_and(|it| !it.exists()) && self.made.is_none() {
            return Ok(folder.join(format!("new{}", self.serial)).with_extension(extension));
        }
        if own.is_some_and(Path::is_dir) || self.made == Some(Made::Folder) {
            let decoy = folder.join(format!("folder{}", self.serial));
            fs::create_dir(&decoy)?;
            // What cannot be copied is missing from the twin too, which then shows whether the tool needs it.
            let _ = model.map(|model| Workspace::Folder(model).lay_out(&decoy));
            let _ = fs::remove_file(decoy.join(DECOY_FILE));
            fs::copy(&token, decoy.join(DECOY_FILE))?;
            return hand_over(&decoy, &folder).map(|()| decoy);
        }
        let decoy = folder.join(format!("file{}", self.serial)).with_extension(extension);
        self.copy(&model.filter(|it| is_copy && it.is_file()).unwrap_or(token), &decoy).map(|()| decoy)
    }

    /// To a name that must be free.
    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        if from.is_dir() {
            fs::create_dir(to)?;
            Workspace::Folder(from.to_owned()).lay_out(to).map_err(io::Error::other)?;
        } else {
            fs::File::create_new(to).and_then(|_| fs::copy(from, to))?;
        }
        hand_over(to, Path::new(&self.values["workspace"]))
    }
}

fn make_folder(folder: &Path, root: &Path) -> io::Result<()> {
    let top = folder.ancestors().take_while(|it| !it.exists()).last();
    fs::create_dir_all(folder)?;
    top.map_or(Ok(()), |top| hand_over(top, root))
}

/// The payload may run as another user, who owns the rest of the world.
fn hand_over(path: &Path, like: &Path) -> io::Result<()> {
    let (owner, own) = (like.metadata()?, path.symlink_metadata()?);
    if own.uid() == owner.uid() {
        return Ok(());
    }
    if own.is_dir() {
        path.read_dir()?.try_for_each(|entry| hand_over(&entry?.path(), like))?;
    }
    lchown(path, Some(owner.uid()), Some(owner.gid()))
}

/// The nearest first. No link is followed.
fn folders_below(top: &Path) -> Vec<PathBuf> {
    let mut folders = vec![top.to_owned()];
    for index in 0..MOST_FOLDERS {
        let Some(folder) = folders.get(index) else { break };
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let below = entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir()) && it.file_name() != ".git");
        let mut below: Vec<_> = below.map(|it| it.path()).collect();
        below.sort();
        folders.extend(below);
    }
    folders
}
