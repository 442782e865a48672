//! `sandproof verify`: whether a bundle is as its signer made it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sandproof_input::Problem;
use sandproof_reports::evidence::{Difference, PublicKey, Signature, Verification, VerifyError, verify};
use sandproof_reports::inert;

use super::{Outcome, keys, print};
use crate::judge::{BROKEN, HELD, UNMEASURED};

const EXIT_CODES: &str = "\
Exit codes:
  0  the key signed the bundle, and no file differs; its checklist may still say anything
  1  a file is changed, missing or added, or the signature is not the key's
  2  bad usage, or the bundle or the key cannot be read
  3  no file differs, but the bundle is unsigned or no key was given";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// The folder that `evidence` wrote
    bundle: PathBuf,

    /// The signer's Ed25519 public key in PEM, which you got from its owner and not with the bundle
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    key: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let key = args.key.as_deref().map(|path| trusted_key(path, &args.bundle)).transpose()?;
    let found = verify(&args.bundle, key.as_ref()).map_err(|error| {
        let help = match error {
            VerifyError::Newer(_) => "upgrade sandproof",
            _ => "name the unpacked folder that `sandproof evidence` wrote, and make sure that you can read all of it",
        };
        Problem::new(inert(&error.to_string()), help)
    })?;
    let lines = found.differences.iter().map(|(name, difference)| {
        let (word, note) = match difference {
            Difference::Changed => ("changed", ""),
            Difference::Missing => ("missing", ""),
            Difference::Added => ("added", ""),
            Difference::NotAFile => ("changed", " (it is not a plain file)"),
            Difference::BadName => ("refused", " (the name leads out of the bundle, or is listed twice)"),
        };
        format!("{word:>8} {}{note}\n", inert(name))
    });
    let (code, verdict) = conclude(&found, &key.as_ref().map(PublicKey::fingerprint).unwrap_or_default());
    print(&format!("{}{verdict}\n", lines.collect::<String>()));
    Ok(ExitCode::from(code))
}

/// Whoever could change the bundle could put their own key in it.
fn trusted_key(path: &Path, bundle: &Path) -> Result<PublicKey, Problem> {
    let (key, absolute) = (keys::public(path)?, std::path::absolute(path).unwrap_or_default());
    let is_inside =
        |place: &Path| place.canonicalize().is_ok_and(|it| bundle.canonicalize().is_ok_and(|top| it.starts_with(top)));
    if is_inside(&absolute) || absolute.parent().is_some_and(is_inside) {
        return Err(Problem::new("the key lies inside the bundle, so it proves nothing", "get the key from its owner"));
    }
    Ok(key)
}

fn conclude(found: &Verification, key: &str) -> (u8, String) {
    let (files, attested) = (found.files, inert(&found.attested));
    match (found.signature, found.differences.is_empty()) {
        (Signature::Valid, true) => (
            HELD,
            format!("VERIFIED: all {files} files are as the key {key} signed them.\nThe signed result is {attested}."),
        ),
        (Signature::Valid, false) => (BROKEN, "FAILED: the bundle is not as the key signed it.".to_owned()),
        (Signature::Invalid, _) => (
            BROKEN,
            format!("FAILED: the key {key} did not sign this statement. It was changed, or another key signed it."),
        ),
        (Signature::NoStatement, _) => {
            (BROKEN, "FAILED: the bundle has no statement to check its files against.".to_owned())
        }
        (Signature::Absent, false) => {
            (BROKEN, "FAILED: the bundle is UNSIGNED, and differs from its own list of files.".to_owned())
        }
        (Signature::Unchecked, false) => (BROKEN, "FAILED: the bundle differs from its own list of files.".to_owned()),
        (Signature::Absent, true) => (
            UNMEASURED,
            format!("UNSIGNED: all {files} files match the bundle's own list, which anyone could have written."),
        ),
        (Signature::Unchecked, true) => (
            UNMEASURED,
            format!("NOT CHECKED: all {files} files match the bundle's own list. Check its signature with --key."),
        ),
    }
}
