//! The files of an output folder: writing them all, and reading the record back.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::markup::json;
use crate::{FORMAT, RunRecord, authorship, html, junit, markdown, sarif};

const RECORD: &str = "run.json";
/// A result takes about a kilobyte, and a thousand tools have some ten thousand.
pub(crate) const LARGEST_RECORD: u64 = 256 << 20;
const RENDERINGS: [(&str, Format); 3] =
    [("junit.xml", Format::Junit), ("summary.md", Format::Markdown), ("report.html", Format::Html)];

/// A file format that a run can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The run record itself.
    Json,
    Junit,
    Markdown,
    Html,
    /// The findings of `lint`. A record in which `lint` did not run has no such form.
    Sarif,
}

impl Format {
    pub fn render(self, record: &RunRecord) -> io::Result<String> {
        match self {
            Self::Json => json::pretty(record),
            Self::Junit => junit::render(record),
            Self::Markdown => Ok(markdown::render(record)),
            Self::Html => Ok(html::render(record)),
            Self::Sarif => sarif::render(record),
        }
    }
}

/// Writes `run.json`, `junit.xml`, `summary.md` and `report.html` into `dir`, which is created if missing.
///
/// Each file appears whole or not at all. One that cannot be written does not keep the others from being written.
/// Only a file that sandproof wrote is replaced.
pub fn write_all(record: &RunRecord, dir: &Path) -> io::Result<()> {
    let files = [(RECORD, Format::Json)].into_iter().chain(RENDERINGS);
    write_files(dir, files.map(|(name, format)| (name, format.render(record))))
}

/// Removes what [`write_all`] wrote. If one of its names is taken by something else, it fails and removes nothing.
pub fn remove_all(dir: &Path) -> io::Result<()> {
    authorship::check(dir, names())?;
    names().map(|name| dir.join(name)).try_for_each(|path| match fs::remove_file(&path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(naming(&path, cause)),
        _ => Ok(()),
    })
}

fn names() -> impl Iterator<Item = &'static str> {
    [RECORD].into_iter().chain(RENDERINGS.map(|(name, _)| name))
}

/// As [`write_all`], but a `run.json` that already holds this record keeps its bytes.
///
/// It may have been signed, or have fields that only a later sandproof knows.
pub fn write_again(record: &RunRecord, dir: &Path) -> io::Result<()> {
    authorship::check(dir, names())?;
    if dir.join(RECORD).is_file() && read(&dir.join(RECORD)).is_ok_and(|stored| stored == *record) {
        write_files(dir, RENDERINGS.map(|(name, format)| (name, format.render(record))))
    } else {
        write_all(record, dir)
    }
}

/// Writes each text under its name in `dir`, in the manner of [`write_all`].
pub(crate) fn write_files<'a>(
    dir: &Path,
    files: impl IntoIterator<Item = (&'a str, io::Result<String>)>,
) -> io::Result<()> {
    fs::create_dir_all(dir).map_err(|cause| naming(dir, cause))?;
    let write = |(name, text): (&str, io::Result<String>)| {
        authorship::check(dir, [name])?;
        text.and_then(|text| replace(dir, name, &text)).map_err(|cause| naming(&dir.join(name), cause))
    };
    let outcomes: Vec<_> = files.into_iter().map(write).collect();
    outcomes.into_iter().collect()
}

fn replace(dir: &Path, name: &str, text: &str) -> io::Result<()> {
    // The umask decides who may read a report, as it would for a file written in place.
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.persist(dir.join(name))?;
    Ok(())
}

fn naming(path: &Path, cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot write {}: {cause}", path.display()))
}

/// Why a run record could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path} is not a run record: {}", crate::inert(&cause.to_string()))]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("{path} has format {format}, and this sandproof reads up to format {FORMAT}")]
    Newer { path: PathBuf, format: u64 },
}

/// Reads a `run.json`, given the file or its folder.
pub fn read(path: &Path) -> Result<RunRecord, ReadError> {
    read_with_bytes(path).map(|(record, _)| record)
}

/// As [`read`], with the very bytes that the record was read from.
pub fn read_with_bytes(path: &Path) -> Result<(RunRecord, Vec<u8>), ReadError> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }

    let path = if path.is_dir() { path.join(RECORD) } else { path.to_owned() };
    let json = sandproof_input::read_file(&path, LARGEST_RECORD)
        .map_err(|cause| ReadError::Unreadable { path: path.clone(), cause })?;
    let malformed = |cause| ReadError::Malformed { path: path.clone(), cause };
    // The format comes first, or a newer record would be blamed for its first unfamiliar field.
    let Header { format } = serde_json::from_slice(&json).map_err(malformed)?;
    if format > FORMAT.into() {
        return Err(ReadError::Newer { path, format });
    }
    Ok((serde_json::from_slice(&json).map_err(malformed)?, json))
}
