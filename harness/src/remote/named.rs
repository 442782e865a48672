//! Finds the files that a registry, an adapter or a wrapper names by a relative path. Those go to the remote machine.
//! An absolute path, one that begins with `~` and a program in PATH are that machine's own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use sandproof_input::{Problem, Source, template};

use super::Files;
use crate::config::Registry;
use crate::config::adapter::{AdapterText, shipped_text};
use crate::config::registry::{self, Disk};

/// Whether the run starts the registry's tools. If not, what only they need stays here.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tools {
    Run,
    Idle,
}

/// Notes what a registry reads and looks for while it loads.
#[derive(Default)]
struct RecordingFiles {
    files: RefCell<Vec<PathBuf>>,
    folders: RefCell<Vec<PathBuf>>,
}

impl registry::Files for RecordingFiles {
    fn read(&self, path: &Path) -> Result<Source, String> {
        self.files.borrow_mut().push(path.to_owned());
        Disk.read(path)
    }

    fn has_folder(&self, path: &Path) -> bool {
        self.folders.borrow_mut().extend(path.is_dir().then(|| path.to_owned()));
        path.is_dir()
    }
}

impl Files {
    pub(crate) fn add_registry(&mut self, registry: &Registry, tools: Tools) -> Result<(), Problem> {
        let (file, text, noting) = (registry.place.file(), registry.place.text(), RecordingFiles::default());
        Registry::parse(Source::new(file, text), registry.folder.clone(), &noting)?;
        // A link on the way to the registry is none on the remote machine, so there its folder is the one as typed.
        let typed = std::path::absolute(file).ok().and_then(|file| Some(file.parent()?.to_owned())).unwrap_or_default();
        let home = std::env::home_dir().unwrap_or_default();
        let as_typed = |path: &PathBuf| {
            let is_by_home = path.strip_prefix(&home).is_ok_and(|it| text.contains(&format!("~/{}", it.display())));
            path.strip_prefix(&registry.folder).ok().filter(|_| !is_by_home).map(|rest| typed.join(rest))
        };
        let mut named = noting.files.take();
        named.extend(registry.gate.cases.iter().chain(&registry.gate.known_failures).cloned());
        if tools == Tools::Run {
            named.extend(registry.workspace_folders().map(|folder| folder.value.to_owned()));
            named.extend(registry.lint.scan.iter().chain(&registry.lint.allow).map(|path| path.value.clone()));
            for entry in registry.entries() {
                named.extend((!entry.is_found_by_path()).then(|| entry.program.clone()));
                named.extend(entry.reads.iter().cloned());
                let words = entry.command.iter().chain(entry.env.values());
                named.extend(words.filter_map(|word| below_registry(word)).map(|rest| registry.folder.join(rest)));
            }
        }
        noting.folders.take().iter().filter_map(as_typed).for_each(|folder| self.add_empty(&folder));
        self.add(Path::new(file))?;
        self.add_words(&Vec::from_iter(registry.gate.params.values().map(|param| param.value.clone())), &typed)?;
        named.iter().filter_map(as_typed).try_for_each(|path| self.add(&path))
    }

    /// The adapter is only searched, since its programs may exist on the remote machine alone.
    pub(crate) fn add_adapter(&mut self, name: &str, folder: &Path) -> Result<(), Problem> {
        let path = folder.join(name);
        if shipped_text(name).is_some() || !path.is_file() {
            return Ok(());
        }
        let words = AdapterText::find(name, folder, Problem::new)?.words()?;
        self.add(&path)?;
        self.add_words(&words, path.parent().unwrap_or(folder))
    }

    /// Adds each file that one of a command's words names, starting at `folder`.
    pub(crate) fn add_words(&mut self, words: &[String], folder: &Path) -> Result<(), Problem> {
        let relative = words.iter().filter(|word| word.contains(['/', '.']) && !word.starts_with('/'));
        relative.map(|word| folder.join(word)).filter(|path| path.is_file()).try_for_each(|path| self.add(&path))
    }
}

/// The path in a word such as `--script={registry}/tools/run.py`, up to the folder of any further placeholder.
fn below_registry(word: &str) -> Option<&str> {
    let (_, rest) = word.split_once("{registry}/")?;
    let fixed = match template::placeholders(rest).next() {
        Some(_) => rest.split('{').next()?.rsplit_once('/')?.0,
        None => rest,
    };
    Some(fixed).filter(|fixed| !fixed.is_empty())
}
