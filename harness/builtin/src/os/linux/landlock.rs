//! Landlock rules: a second wall behind the mounts, and the only one for files where there are no namespaces.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, make_bitflags,
};
use nix::fcntl::{FcntlArg, OFlag, fcntl};

use super::{Walls, system, view};
use crate::policy::Policy;

type Rights = BitFlags<AccessFs>;

/// The newest set of rights that these rules were written for. Older kernels enforce the part that they know.
const WRITTEN_FOR: ABI = ABI::V9;
const CREATE_RULESET_VERSION: u32 = 1;

const READ: Rights = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const DEVICE: Rights = make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | IoctlDev});
/// Not `ResolveUnix`: that right concerns only sockets that were bound outside the session.
const WRITE: Rights = make_bitflags!(AccessFs::{
    ReadFile | ReadDir | WriteFile | Truncate | RemoveDir | RemoveFile | MakeDir | MakeReg | MakeSock | MakeFifo
        | MakeSym | Refer
});

/// The running kernel's Landlock.
#[derive(Clone, Copy)]
pub(super) struct Landlock {
    abi: libc::c_long,
}

impl Landlock {
    /// The first ABI counts as none, because it forbids every rename from one folder to another.
    pub(super) fn detect() -> Option<Self> {
        // SAFETY: with this flag and no attributes, the call only returns a number.
        let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, CREATE_RULESET_VERSION) };
        (abi >= 2).then_some(Self { abi })
    }

    pub(super) fn covers_truncation(self) -> bool {
        self.abi >= 3
    }

    pub(super) fn covers_signals(self) -> bool {
        self.abi >= 6
    }

    pub(super) fn covers_unix_sockets(self) -> bool {
        self.abi >= 9
    }
}

pub(super) fn restrict(policy: &Policy, walls: Walls, executables: Option<&[PathBuf]>) -> io::Result<()> {
    let mut grants = match walls {
        Walls::Namespaces(None) => return Ok(()),
        Walls::Namespaces(Some(_)) => in_view(executables),
        Walls::LandlockOnly(_) => on_host(policy),
    };
    grants.push((policy.root.clone(), WRITE | AccessFs::ResolveUnix));
    grants.extend(policy.writes.iter().map(|folder| (folder.clone(), WRITE)));

    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(WRITTEN_FOR));
    let ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::from_all(WRITTEN_FOR))?.create());
    let mut ruleset = ruleset.map_err(io::Error::other)?;
    for (path, rights) in grants {
        match File::options().read(true).custom_flags(libc::O_PATH).open(&path) {
            Ok(file) => grant(&mut ruleset, &file, rights)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(io::Error::other(format!("{}: {error}", path.display()))),
        }
    }
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        // Landlock has no say over pipes and memfds, and refuses a rule for one. A lost rule only takes away.
        let _ = grant_reopening(&mut ruleset, stream);
    }
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("the kernel enforced none of the rules")),
        RulesetStatus::PartiallyEnforced | RulesetStatus::FullyEnforced => Ok(()),
    }
}

/// The sandbox's own file system holds nothing that may not be read.
fn in_view(executables: Option<&[PathBuf]>) -> Vec<(PathBuf, Rights)> {
    let mut grants = vec![("/".into(), READ), ("/dev".into(), DEVICE), ("/proc".into(), DEVICE)];
    grants.extend(view::PRIVATE_FOLDERS.map(|folder| (folder.into(), WRITE)));
    grants.push((view::MESSAGE_QUEUES.into(), WRITE));
    let anything = [PathBuf::from("/")];
    grants.extend(executables.unwrap_or(&anything).iter().map(|path| (path.clone(), AccessFs::Execute.into())));
    grants
}

/// The host's `/tmp`, `/dev/shm` and `/dev/pts` are shared with the user's other programs, and so are left out.
fn on_host(policy: &Policy) -> Vec<(PathBuf, Rights)> {
    let programs = system::folders().map(Path::to_owned).chain(policy.reads.clone()).chain([policy.root.clone()]);
    let settings = system::settings().chain(["/etc/hosts", "/etc/nsswitch.conf", "/proc"].map(PathBuf::from));
    let mut grants = Vec::from(system::DEVICES.map(|device| (device.into(), DEVICE)));
    grants.extend(programs.map(|path| (path, READ | AccessFs::Execute)));
    grants.extend(settings.map(|path| (path, READ)));
    grants
}

/// Lets `/dev/stdout` and its kin open a file or terminal again, for no more than it is already open for.
fn grant_reopening(ruleset: &mut RulesetCreated, stream: BorrowedFd) -> io::Result<()> {
    let file = File::from(stream.try_clone_to_owned()?);
    let mut rights = match OFlag::from_bits_truncate(fcntl(stream, FcntlArg::F_GETFL)?) & OFlag::O_ACCMODE {
        OFlag::O_RDONLY => AccessFs::ReadFile.into(),
        OFlag::O_WRONLY => AccessFs::WriteFile | AccessFs::Truncate,
        _ => AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
    };
    if file.metadata()?.file_type().is_char_device() {
        rights |= AccessFs::IoctlDev;
    }
    grant(ruleset, &file, rights)
}

fn grant(ruleset: &mut RulesetCreated, file: &File, rights: Rights) -> io::Result<()> {
    let rights = if file.metadata()?.is_dir() { rights } else { rights & AccessFs::from_file(WRITTEN_FOR) };
    ruleset.add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
}
