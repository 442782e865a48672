//! The shipped templates: embedded manifests, turned into files at run time.

mod history;
mod index;
mod manifest;
mod objects;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::OnceLock;

use crate::error::{Context, Error, Kind};
use crate::write;
use history::Repository;
use manifest::{Manifest, mode_of};

const MANIFESTS: &[(&str, &str)] = &[
    ("minimal", include_str!("../../templates/minimal.toml")),
    ("rust-crate", include_str!("../../templates/rust-crate.toml")),
    ("node-package", include_str!("../../templates/node-package.toml")),
    ("python-project", include_str!("../../templates/python-project.toml")),
    ("git-history", include_str!("../../templates/git-history.toml")),
    ("git-changes", include_str!("../../templates/git-changes.toml")),
    ("monorepo", include_str!("../../templates/monorepo.toml")),
    ("awkward-names", include_str!("../../templates/awkward-names.toml")),
    ("look-alikes", include_str!("../../templates/look-alikes.toml")),
    ("tool-settings", include_str!("../../templates/tool-settings.toml")),
];

/// The name and one-line summary of every template.
pub fn templates() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANIFESTS.iter().enumerate().map(|(number, (name, _))| (*name, Template::get(number).manifest.summary.as_str()))
}

pub(crate) fn lay_out(name: &str, dest: &Path) -> Result<(), Error> {
    Template::named(name)?.write(dest)
}

/// The folders and then the files of a template that has nothing else, each with its mode, and a file with its text.
pub(crate) fn plain_entries(name: &str) -> impl Iterator<Item = (&'static Path, u32, Option<&'static str>)> {
    let files = &Template::named(name).expect("it is a shipped template").manifest.files;
    let folders = with_ancestors(parents(files.keys())).into_iter().map(|folder| (folder, 0o755, None));
    folders.chain(files.iter().map(|(name, text)| (Path::new(name), mode_of(text.as_bytes()), Some(text.as_str()))))
}

/// A manifest with the parsing, hashing and compressing done, which happens once in a process.
struct Template {
    manifest: Manifest,
    repositories: Vec<Repository>,
}

impl Template {
    fn named(name: &str) -> Result<&'static Self, Error> {
        let names = || MANIFESTS.iter().map(|(name, _)| *name);
        match names().position(|known| known == name) {
            Some(number) => Ok(Self::get(number)),
            None => {
                Err(Kind::UnknownTemplate { name: name.into(), known: names().collect::<Vec<_>>().join(", ") }.into())
            }
        }
    }

    fn get(number: usize) -> &'static Self {
        static READY: [OnceLock<Template>; MANIFESTS.len()] = [const { OnceLock::new() }; MANIFESTS.len()];
        READY[number].get_or_init(|| {
            let manifest: Manifest = toml::from_str(MANIFESTS[number].1).expect("the embedded manifests are valid");
            Self { repositories: manifest.repositories.iter().map(Repository::replay).collect(), manifest }
        })
    }

    fn write(&self, dest: &Path) -> Result<(), Error> {
        let Manifest { folders, files, links, hard_links, .. } = &self.manifest;
        let entries = files.keys().chain(links.keys()).chain(hard_links.keys());
        make_folders(dest, folders.iter().map(Path::new).chain(parents(entries)))?;
        for (name, text) in files {
            write::file(&dest.join(name), mode_of(text.as_bytes()), text.as_bytes())?;
        }
        for (name, target) in links {
            symlink(target, dest.join(name)).cannot("create", &dest.join(name))?;
        }
        for (name, target) in hard_links {
            fs::hard_link(dest.join(target), dest.join(name)).cannot("create", &dest.join(name))?;
        }
        self.repositories.iter().try_for_each(|repository| repository.write(dest))
    }
}

fn parents<'a>(names: impl Iterator<Item = &'a String>) -> impl Iterator<Item = &'a Path> {
    names.filter_map(|name| Path::new(name).parent())
}

/// Makes the folders and those above them, each with one call.
fn make_folders<'a>(dest: &Path, folders: impl Iterator<Item = &'a Path>) -> Result<(), Error> {
    with_ancestors(folders)
        .into_iter()
        .map(|name| dest.join(name))
        .try_for_each(|path| fs::create_dir_all(&path).cannot("create", &path))
}

fn with_ancestors<'a>(folders: impl Iterator<Item = &'a Path>) -> BTreeSet<&'a Path> {
    folders.flat_map(Path::ancestors).filter(|path| *path != Path::new("")).collect()
}
