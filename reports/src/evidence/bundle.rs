//! Writes a bundle. It appears whole or not at all, and never in the place of anything but an empty folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::attestation::{Envelope, Statement};
use super::{ENVELOPE, Evidence, FINDINGS, Findings, MAPPING, PrivateKey, SAMPLE, SCOPE, Scope, report, sample};
use crate::digest;
use crate::markup::json;

/// A bundle in the making, beside the place where it will be. If it is dropped, nothing of it stays.
pub struct Draft {
    folder: TempDir,
    place: PathBuf,
    /// The digest of each file, by its name.
    files: BTreeMap<String, String>,
}

impl Draft {
    /// Fails with [`ErrorKind::AlreadyExists`] if there is something at `place` that the bundle would replace.
    pub fn begin(place: &Path) -> io::Result<Self> {
        let place = place.canonicalize().or_else(|_| std::path::absolute(place))?;
        let mut permissions = fs::Permissions::from_mode(0o777);
        if let Ok(found) = place.symlink_metadata() {
            if !found.is_dir() || place.read_dir()?.next().is_some() {
                return Err(ErrorKind::AlreadyExists.into());
            }
            permissions = found.permissions();
        }
        let parent = place.parent().unwrap_or(&place);
        fs::create_dir_all(parent)?;
        let folder =
            tempfile::Builder::new().prefix(".unfinished-evidence-").permissions(permissions).tempdir_in(parent)?;
        fs::create_dir(folder.path().join("runs"))?;
        Ok(Self { folder, place, files: BTreeMap::new() })
    }

    /// Keeps a record byte for byte, and returns its name in the bundle. `started` is a time in RFC 3339 form.
    pub fn add_record(&mut self, started: &str, bytes: &[u8]) -> io::Result<String> {
        let (time, digest): (String, _) = (started.matches(char::is_alphanumeric).collect(), digest(bytes));
        let name = format!("runs/{time}-{}.json", &digest["sha256:".len()..][..16]);
        fs::write(self.folder.path().join(&name), bytes)?;
        self.files.insert(name.clone(), digest);
        Ok(name)
    }

    /// Adds the reports and the attestation, and puts the bundle in its place. The reports name `key` as the signer.
    pub fn finish(self, evidence: &mut Evidence, mapping: &str, key: Option<&PrivateKey>) -> io::Result<()> {
        self.finish_within(None, evidence, mapping, key)
    }

    /// As [`Draft::finish`]. A scope adds itself, a first page and the runs as CSV.
    pub fn finish_within(
        mut self,
        scope: Option<&Scope>,
        evidence: &mut Evidence,
        mapping: &str,
        key: Option<&PrivateKey>,
    ) -> io::Result<()> {
        (evidence.signed, evidence.signer) = (key.is_some(), key.map(|key| key.public().fingerprint()));
        let findings = Findings { evidence, scope };
        let [html, markdown] = report::pages(findings);
        let mut files = vec![
            (FINDINGS, json::pretty(&findings)?.into_bytes()),
            (MAPPING, mapping.into()),
            ("report.html", html.into()),
            ("report.md", markdown.into()),
        ];
        if let Some(scope) = scope {
            files.extend([(SCOPE, scope.text.clone().into()), (SAMPLE, sample::csv(evidence, scope)?)]);
        }
        for (name, bytes) in files {
            fs::write(self.folder.path().join(name), &bytes)?;
            self.files.insert(name.to_owned(), digest(bytes));
        }
        let envelope = Envelope::around(&Statement::of(findings, &self.files), key)?;
        fs::write(self.folder.path().join(ENVELOPE), json::pretty(&envelope)?)?;
        // The system refuses this if anything but an empty folder has come to be there.
        fs::rename(self.folder.path(), &self.place)?;
        self.folder.disable_cleanup(true);
        Ok(())
    }
}
