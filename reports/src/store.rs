//! The files of an output folder: writing them all, and reading the record back.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{FORMAT, RunRecord, html, junit, markdown};

const RECORD: &str = "run.json";

/// Writes `run.json`, `junit.xml`, `summary.md` and `report.html` into `dir`, which is created if missing.
///
/// Each file appears whole or not at all. One that cannot be written does not keep the others from being written.
pub fn write_all(record: &RunRecord, dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir).map_err(|cause| naming(dir, cause))?;
    let write = |name: &str, text: io::Result<String>| {
        text.and_then(|text| replace(dir, name, &text)).map_err(|cause| naming(&dir.join(name), cause))
    };
    let outcomes = [
        write(RECORD, serde_json::to_string_pretty(record).map(|json| json + "\n").map_err(io::Error::other)),
        write("junit.xml", junit::render(record)),
        write("summary.md", Ok(markdown::render(record))),
        write("report.html", Ok(html::render(record))),
    ];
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
    #[error("cannot read {path}: {cause}; name a run.json, or the folder that --out wrote")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path} is not a run record: {}", crate::inert(&cause.to_string()))]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("{path} has format {format}, and this sandproof reads up to format {FORMAT}; upgrade sandproof")]
    Newer { path: PathBuf, format: u64 },
}

/// Reads a `run.json`, given the file or its folder.
pub fn read(path: &Path) -> Result<RunRecord, ReadError> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }

    let path = if path.is_dir() { path.join(RECORD) } else { path.to_owned() };
    let json = fs::read(&path).map_err(|cause| ReadError::Unreadable { path: path.clone(), cause })?;
    let malformed = |cause| ReadError::Malformed { path: path.clone(), cause };
    // The format comes first, or a newer record would be blamed for its first unfamiliar field.
    let Header { format } = serde_json::from_slice(&json).map_err(malformed)?;
    if format > FORMAT.into() {
        return Err(ReadError::Newer { path, format });
    }
    serde_json::from_slice(&json).map_err(malformed)
}
