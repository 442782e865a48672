//! The published cases, and any that the user adds from a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use sandproof_input::{Problem, Source};
use sha2::{Digest, Sha256};

use crate::{Case, Promise};

static PUBLISHED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// The cases of one run, ordered by promise and then by name.
#[derive(Debug)]
pub struct Corpus {
    cases: Vec<Case>,
}

impl Corpus {
    /// Changes whenever a published case does.
    pub const VERSION: &str = "1.2.0";

    /// The published cases and those in `folders`, each laid out as `PROMISE/NAME.toml`.
    pub fn load(folders: &[PathBuf]) -> Result<Self, Problem> {
        let mut cases = BTreeMap::new();
        let mut add = |path: &Path, source: Source, file: Option<PathBuf>| {
            let (promise, name) = identify(path)?;
            match cases.insert((promise, name.to_owned()), Case { file, ..Case::parse(promise, name, &source)? }) {
                None => Ok(()),
                Some(earlier) => Err(Problem::new(
                    format!("{} has the id of another case, {}", path.display(), earlier.id),
                    "rename the file",
                )),
            }
        };
        for file in PUBLISHED.dirs().flat_map(Dir::files) {
            let text = String::from_utf8_lossy(file.contents());
            add(file.path(), Source::new(file.path().display().to_string(), &text), None)?;
        }
        for folder in folders {
            for path in case_files(folder)? {
                add(&path, Source::read(&path)?, Some(path.clone()))?;
            }
        }
        Ok(Self { cases: cases.into_values().collect() })
    }

    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// A hash of every case's id and text.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for case in &self.cases {
            hash.update(format!("{}\0{}\0", case.id, case.text));
        }
        format!("sha256:{}", hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }
}

/// The folder is the promise and the file is the name.
fn identify(path: &Path) -> Result<(Promise, &str), Problem> {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let promise = folder.parse().map_err(|help: String| {
        let message = format!("{} must lie in a folder named for its promise, and `{folder}` is none", path.display());
        Problem::new(message, help)
    })?;
    let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let name = path.file_stem().and_then(|name| name.to_str()).filter(is_plain).ok_or_else(|| {
        Problem::new(format!("{} cannot be a case's id", path.display()), "name it with letters, digits and dashes")
    })?;
    Ok((promise, name))
}

/// Every `.toml` file in `folder` and below, so that a misplaced case is reported and not passed over.
fn case_files(top: &Path) -> Result<Vec<PathBuf>, Problem> {
    const LAYOUT: &str = "give a folder that holds cases as PROMISE/NAME.toml";
    const DEEPEST: usize = 8;
    const MOST_ENTRIES: usize = 20_000;
    let (mut files, mut entries) = (Vec::new(), 0);
    let mut folders = vec![(std::path::absolute(top).unwrap_or_else(|_| top.to_owned()), 0)];
    while let Some((folder, depth)) = folders.pop() {
        let unreadable = |error| Problem::new(format!("cannot read {}: {error}", folder.display()), LAYOUT);
        for entry in folder.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            entries += 1;
            if entries > MOST_ENTRIES {
                let message = format!("{} holds more than {MOST_ENTRIES} entries, or links in a loop", top.display());
                return Err(Problem::new(message, LAYOUT));
            }
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            if path.is_dir() && depth < DEEPEST {
                folders.push((path, depth + 1));
            } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
                files.push(path);
            }
        }
    }
    if files.is_empty() {
        return Err(Problem::new(format!("{} holds no case", top.display()), LAYOUT));
    }
    files.sort();
    Ok(files)
}
