//! Checks a bundle against a public key. Only what a walk of the folder finds is opened, never a name that the
//! statement gives, and no link is followed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, FileType};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::attestation::{Envelope, Statement};
use super::{BUNDLE_FORMAT, ENVELOPE, FINDINGS, PublicKey, SCOPE};
use crate::digest;

/// Far above any file of a real bundle. A larger one is not read to its end.
const LARGEST_FILE: u64 = 512 << 20;

/// What a bundle's check found.
#[derive(Debug)]
pub struct Verification {
    pub signature: Signature,
    /// Each with the name of its file, in the order of the names.
    pub differences: Vec<(String, Difference)>,
    /// How many files the statement lists.
    pub files: usize,
    /// What the statement says of the checklist.
    pub attested: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// The given key signed the statement.
    Valid,
    /// There is a signature, and no key was given.
    Unchecked,
    /// Another key made it, or the statement has changed.
    Invalid,
    Absent,
    /// The envelope is missing, or holds no statement about a bundle. Nothing else could be checked.
    NoStatement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    Changed,
    Missing,
    Added,
    /// A link, a folder or a device stands in a file's place.
    NotAFile,
    /// The statement lists a name that leads out of the bundle, or lists one twice.
    BadName,
}

/// Why a bundle could not be checked at all.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is not an evidence bundle: it has neither {ENVELOPE} nor {FINDINGS}")]
    NoBundle(PathBuf),
    #[error("the bundle has format {0}, and this sandproof reads up to format {BUNDLE_FORMAT}")]
    Newer(u64),
}

/// Everything below a folder, by its path from there.
type Listing = BTreeMap<OsString, FileType>;

pub fn verify(bundle: &Path, key: Option<&PublicKey>) -> Result<Verification, VerifyError> {
    fs::read_dir(bundle).map_err(|cause| VerifyError::Unreadable(bundle.to_owned(), cause))?;
    if [ENVELOPE, FINDINGS].iter().all(|name| bundle.join(name).symlink_metadata().is_err()) {
        return Err(VerifyError::NoBundle(bundle.to_owned()));
    }
    let mut found = list(bundle)?;
    let (envelope, statement) = match open_envelope(bundle, &mut found)? {
        Ok(opened) => opened,
        Err(difference) => {
            let (signature, differences) = (Signature::NoStatement, vec![(ENVELOPE.to_owned(), difference)]);
            return Ok(Verification { signature, differences, files: 0, attested: String::new() });
        }
    };
    let signature = match key {
        _ if !envelope.has_signature() => Signature::Absent,
        None => Signature::Unchecked,
        Some(key) if envelope.is_signed_by(key) => Signature::Valid,
        Some(_) => Signature::Invalid,
    };
    let differences = compare(bundle, &statement, found)?;
    if differences.is_empty() && signature != Signature::Invalid {
        check_format(bundle)?;
    }
    let said = &statement.predicate;
    let [met, not_met, not_measured] = [&said.passed_tests, &said.failed_tests, &said.warned_tests].map(Vec::len);
    let scope =
        statement.subject.iter().find(|file| file.name == SCOPE).map_or("", |_| ", within the company's own scope");
    let attested = format!("{}: {met} met, {not_met} not met, {not_measured} not measured{scope}", said.result);
    Ok(Verification { signature, differences, files: statement.subject.len(), attested })
}

fn open_envelope(bundle: &Path, found: &mut Listing) -> Result<Result<(Envelope, Statement), Difference>, VerifyError> {
    let bytes = match found.remove(&OsString::from(ENVELOPE)) {
        None => return Ok(Err(Difference::Missing)),
        Some(kind) if !kind.is_file() => return Ok(Err(Difference::NotAFile)),
        Some(_) => read(&bundle.join(ENVELOPE))?,
    };
    let open = |envelope: Envelope| {
        // The same key may sign other test results, which say nothing about a bundle.
        let statement = envelope.statement().filter(|it| it.subject.iter().any(|file| file.name == FINDINGS))?;
        Some((envelope, statement))
    };
    Ok(serde_json::from_slice(&bytes).ok().and_then(open).ok_or(Difference::Changed))
}

fn compare(bundle: &Path, statement: &Statement, mut found: Listing) -> Result<Vec<(String, Difference)>, VerifyError> {
    let (mut differences, mut listed) = (Vec::new(), std::collections::BTreeSet::new());
    for subject in &statement.subject {
        let name = &subject.name;
        let is_bad = name.split('/').any(|part| ["", ".", ".."].contains(&part)) || !listed.insert(name);
        let difference = match found.remove(&OsString::from(name)) {
            _ if is_bad => Some(Difference::BadName),
            None => Some(Difference::Missing),
            Some(kind) if !kind.is_file() => Some(Difference::NotAFile),
            Some(_) => (digest(read(&bundle.join(name))?) != subject.digest()).then_some(Difference::Changed),
        };
        differences.extend(difference.map(|difference| (name.clone(), difference)));
    }
    let is_needed = |folder: &OsString| listed.iter().any(|name| Path::new(name).starts_with(folder));
    let added = found.iter().filter(|(name, kind)| !(kind.is_dir() && is_needed(name)));
    differences.extend(added.map(|(name, _)| (name.to_string_lossy().into_owned(), Difference::Added)));
    differences.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(differences)
}

fn check_format(bundle: &Path) -> Result<(), VerifyError> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }

    match serde_json::from_slice(&read(&bundle.join(FINDINGS))?) {
        Ok(Header { format }) if format > BUNDLE_FORMAT.into() => Err(VerifyError::Newer(format)),
        Ok(_) => Ok(()),
        Err(cause) => Err(VerifyError::Unreadable(bundle.join(FINDINGS), cause.into())),
    }
}

fn list(bundle: &Path) -> Result<Listing, VerifyError> {
    let (mut found, mut folders) = (Listing::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let unreadable = |cause| VerifyError::Unreadable(bundle.join(&folder), cause);
        for entry in fs::read_dir(bundle.join(&folder)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (name, kind) = (folder.join(entry.file_name()), entry.file_type().map_err(unreadable)?);
            folders.extend(kind.is_dir().then(|| name.clone()));
            found.insert(name.into_os_string(), kind);
        }
    }
    Ok(found)
}

fn read(path: &Path) -> Result<Vec<u8>, VerifyError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| VerifyError::Unreadable(path.to_owned(), cause))
}
