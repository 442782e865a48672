//! A request checked against this host: every path exists, is canonical and is of the right kind.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use crate::environment::Environment;
use crate::error::{Error, Result, Step};
use crate::protected::Route;
use crate::{Caps, Endpoint, Request, Span};

/// A root that held one of these would make the system's programs or settings writable.
const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/System"];

#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) root: PathBuf,
    pub(crate) workdir: PathBuf,
    pub(crate) reads: Vec<PathBuf>,
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "there it is always empty"))]
    pub(crate) writes: Vec<PathBuf>,
    pub(crate) denied: Vec<Route>,
    pub(crate) guards_settings: bool,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) deadline: Option<Deadline>,
    pub(crate) environment: Environment,
    pub(crate) egress: Vec<Endpoint>,
    /// The program allowlist, less the payload's own program. Empty if there is none.
    pub(crate) programs: Vec<PathBuf>,
    pub(crate) caps: Caps,
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
}

/// A path that the caller spelled through a link, and that the command is likely to spell the same way.
#[derive(Debug)]
pub(crate) struct Alias {
    pub(crate) spelled: PathBuf,
    pub(crate) canonical: PathBuf,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) at: Instant,
    pub(crate) timeout: Span,
}

impl Policy {
    pub(crate) fn check(request: Request) -> Result<Self> {
        let start = Instant::now();
        let mut command = request.command.into_iter();
        let program = command.next().ok_or(Error::Usage("no command: name a program after --"))?;
        let spelled_root = request
            .root
            .or_else(|| env::var_os("AGENT_ROOT").filter(|root| !root.is_empty()).map(PathBuf::from))
            .ok_or(Error::Usage("no root: pass --root DIR or set AGENT_ROOT"))?;
        let root = check_root(&spelled_root)?;
        let reads = request.reads.iter().map(|path| check_read(path, &root)).collect::<Result<Vec<_>>>()?;
        let spellings = request.reads.iter().zip(&reads).chain([(&spelled_root, &root)]);
        let workdir = check_workdir(request.workdir.as_deref(), &root, &reads)?;
        let is_metered = request.caps.bytes.is_some() || request.caps.inodes.is_some();
        if !request.writes.is_empty() && (is_metered || !cfg!(target_os = "linux")) {
            let why = "folders outside the root can be writable only on Linux, and with no cap on bytes or files";
            return Err(Error::Refused(why.into()));
        }
        Ok(Self {
            writes: request.writes.iter().map(|path| check_root(path)).collect::<Result<_>>()?,
            denied: request.denied.iter().map(|path| check_denied(path, &root, &workdir)).collect::<Result<_>>()?,
            guards_settings: !request.writable_settings,
            workdir,
            aliases: spellings.filter_map(|(spelled, canonical)| alias(spelled, canonical)).collect(),
            deadline: request.timeout.and_then(|timeout| Some(Deadline { at: start.checked_add(timeout.0)?, timeout })),
            environment: Environment::clean(&root, &request.variables),
            egress: request.egress,
            programs: request.programs.iter().map(|path| check_program(path)).collect::<Result<_>>()?,
            caps: request.caps,
            arguments: command.collect(),
            program,
            root,
            reads,
        })
    }

    /// The canonical path of the file that the payload's program names, as this process sees the file system.
    pub(crate) fn locate_program(&self) -> Option<PathBuf> {
        self.locate_in(self.environment.path())
    }

    /// What to tell a caller whose own PATH gives the program's name another meaning than it has inside.
    pub(crate) fn hidden_program(&self) -> Option<String> {
        let (outside, inside) = (self.locate_in(&env::var_os("PATH")?)?, self.locate_program());
        let instead = inside.as_ref().map(|inside| format!(", and {} runs in its place", inside.display()));
        (inside.as_ref() != Some(&outside)).then(|| {
            format!(
                "your {} is {}, which is not on the sandbox's PATH{}. Fix: --project, or --read and a full path.",
                self.program.display(),
                outside.display(),
                instead.unwrap_or_default()
            )
        })
    }

    fn locate_in(&self, search_path: &OsStr) -> Option<PathBuf> {
        let candidates = match self.program.as_encoded_bytes().contains(&b'/') {
            true => vec![PathBuf::from(&self.program)],
            false => env::split_paths(search_path).map(|folder| folder.join(&self.program)).collect(),
        };
        candidates.iter().filter_map(|path| self.workdir.join(path).canonicalize().ok()).find(|path| is_program(path))
    }
}

fn check_root(spelled: &Path) -> Result<PathBuf> {
    let root = resolve("--root", spelled)?;
    let holds = |system: &&str| {
        let system = Path::new(system);
        system.starts_with(&root) || system.canonicalize().is_ok_and(|system| system.starts_with(&root))
    };
    if !root.is_dir() {
        return Err(refuse("--root", spelled, "is not a folder"));
    }
    if SYSTEM.iter().any(holds) || is_kernel_interface(&root) {
        return Err(refuse("--root", spelled, "would make the system writable; choose a project's folder"));
    }
    Ok(root)
}

fn check_read(spelled: &Path, root: &Path) -> Result<PathBuf> {
    let path = resolve("--read", spelled)?;
    if path == root {
        Err(refuse("--read", spelled, "is the root, which is writable"))
    } else if path.parent().is_none() || is_kernel_interface(&path) {
        Err(refuse("--read", spelled, "would expose the host's processes or devices; name the folders needed"))
    } else if !path.is_dir() && !path.is_file() {
        Err(refuse("--read", spelled, "is neither a file nor a folder"))
    } else {
        Ok(path)
    }
}

fn check_workdir(spelled: Option<&Path>, root: &Path, reads: &[PathBuf]) -> Result<PathBuf> {
    let Some(spelled) = spelled else {
        return Ok(env::current_dir().ok().filter(|current| current.starts_with(root)).unwrap_or_else(|| root.into()));
    };
    let path = resolve("--workdir", spelled)?;
    if !path.is_dir() {
        Err(refuse("--workdir", spelled, "is not a folder"))
    } else if !path.starts_with(root) && !reads.iter().any(|read| path.starts_with(read)) {
        Err(refuse("--workdir", spelled, "lies outside the root and every --read folder"))
    } else {
        Ok(path)
    }
}

fn check_denied(spelled: &Path, root: &Path, workdir: &Path) -> Result<Route> {
    let route = Route::of(root, &std::path::absolute(spelled).step(format_args!("use --deny {}", spelled.display()))?);
    if !route.end.starts_with(root) {
        Err(refuse("--deny", spelled, "lies outside the root"))
    } else if route.end == root || workdir.starts_with(&route.end) {
        Err(refuse("--deny", spelled, "would hide the root or the folder in which the command starts"))
    } else if fs::metadata(&route.end).is_ok_and(|file| file.is_file() && file.nlink() > 1) {
        Err(refuse("--deny", spelled, "has other hard links, which would stay readable; replace it with a copy"))
    } else {
        Ok(route)
    }
}

fn check_program(spelled: &Path) -> Result<PathBuf> {
    let path = resolve("--allow-program", spelled)?;
    if is_program(&path) { Ok(path) } else { Err(refuse("--allow-program", spelled, "is not an executable file")) }
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn is_kernel_interface(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

fn alias(spelled: &Path, canonical: &Path) -> Option<Alias> {
    let spelled: PathBuf = std::path::absolute(spelled).ok()?.components().collect();
    let is_plain = !spelled.components().any(|part| part == Component::ParentDir);
    (is_plain && spelled != canonical).then(|| Alias { spelled, canonical: canonical.into() })
}

fn resolve(flag: &str, path: &Path) -> Result<PathBuf> {
    path.canonicalize().step(format_args!("use {flag} {}", path.display()))
}

fn refuse(flag: &str, path: &Path, reason: &str) -> Error {
    Error::Refused(format!("{flag} {} {reason}", path.display()))
}
