//! The mounts behind the program allowlist. Landlock then grants execution on just the files named here.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::loader;
use super::mount::{Mount, NO_EXEC, READ_ONLY};
use crate::error::{Error, Result, Step};
use crate::policy::Policy;

/// Returns the files that may be executed, or `None` if there is no allowlist.
pub(super) fn admit(policy: &Policy) -> Result<Option<Vec<PathBuf>>> {
    if policy.programs.is_empty() {
        return Ok(None);
    }
    if let Some(hidden) = policy.programs.iter().find(|program| !program.is_file()) {
        let hidden = hidden.display();
        return Err(Error::Refused(format!(
            "--allow-program {hidden} is not visible in the sandbox; add it with --read"
        )));
    }
    let programs: BTreeSet<PathBuf> = policy.programs.iter().cloned().chain(policy.locate_program()).collect();
    let mut loaders = BTreeSet::new();
    for program in &programs {
        let step = format!("admit {}", program.display());
        if program.starts_with(&policy.root) {
            freeze(program).step(&step)?;
        }
        loaders.extend(loader::named_by(program).step(&step)?.and_then(|loader| loader.canonicalize().ok()));
    }
    for (number, loader) in loaders.iter().enumerate() {
        replace_loader(loader, format!("/.loader-{number}").as_ref())
            .step(format_args!("admit {}", loader.display()))?;
    }
    Ok(Some(programs.into_iter().chain(loaders).collect()))
}

/// A listed program in the root must be able to run, and must not be overwritten with another.
fn freeze(program: &Path) -> io::Result<()> {
    let mount = Mount::of(program, READ_ONLY)?;
    mount.adjust(0, NO_EXEC)?;
    mount.attach(program)
}

fn replace_loader(loader: &Path, copy: &Path) -> io::Result<()> {
    fs::write(copy, loader::interpreter_only(fs::read(loader)?)?)?;
    fs::set_permissions(copy, Permissions::from_mode(0o555))?;
    Mount::of(copy, READ_ONLY)?.attach(loader)
}
