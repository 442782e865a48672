//! macOS: a Seatbelt profile, which the payload's process applies to itself. This side is compiled, not yet run.

pub(super) mod table;

use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, ptr};

use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, Pid, fork};

use super::Confinement;
use super::developer_tools::DeveloperTools;
use super::seatbelt::Profile;
use super::tracker::{Tracker, Tree};
use crate::ending::Ending;
use crate::environment::Environment;
use crate::error::{Error, Result, Step};
use crate::policy::Policy;
use crate::protected::Protected;
use crate::stdio;

pub(crate) const PATH: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// The links that `xcode-select` has set, in one version of macOS or another.
const SELECTED_TOOLS: [&str; 2] = ["/var/db/xcode_select_link", "/var/select/developer_dir"];
/// How often the process table is searched for new descendants.
const INTERVAL: Duration = Duration::from_millis(20);

/// Forks the init. Returns its pid in the launcher and `None` in the init.
pub(crate) fn fork_init(confinement: &Confinement) -> Result<Option<Pid>> {
    if let Confinement::Reduced { cause } = confinement {
        return Err(Error::Refused(format!("refusing to run unconfined: {cause}")));
    }
    // SAFETY: the launcher has one thread until the init is ready.
    match unsafe { fork() }.step("start the init")? {
        ForkResult::Parent { child } => Ok(Some(child)),
        ForkResult::Child => Ok(None),
    }
}

/// macOS has no parent-death signal. The init learns of the launcher's death from the channel alone.
pub(crate) struct Tether(());

impl Tether {
    pub(crate) fn to_parent() -> Self {
        Self(())
    }
}

/// Nor has it a subreaper. What a killed init leaves behind is known only by the session that the init began.
pub(crate) struct Orphans(());

impl Orphans {
    pub(crate) fn adopt(_: &Confinement) -> Self {
        Self(())
    }

    pub(crate) fn end(self, init: Pid) {
        Tree::of_session(init, Vec::new()).end();
    }
}

/// A sandbox ready to be entered, held by the init.
pub(crate) struct Sandbox {
    protected: Protected,
    tools: DeveloperTools,
    tracker: Tracker,
    reductions: Vec<String>,
}

impl Sandbox {
    pub(crate) fn build(policy: &Policy, _: &Confinement) -> Result<Self> {
        let caps = policy.caps;
        let unenforceable = [
            ("--max-cpu", caps.cpu.is_some()),
            ("--max-memory", caps.memory.is_some()),
            ("--max-processes", caps.processes.is_some()),
            ("--max-bytes", caps.bytes.is_some()),
            ("--max-inodes", caps.inodes.is_some()),
        ];
        if let Some((flag, _)) = unenforceable.iter().find(|(_, is_asked)| *is_asked) {
            return Err(Error::Refused(format!("cannot enforce {flag} on macOS, where a process can leave unseen")));
        }
        let protected = Protected::scan(policy);
        let (chosen, selected) = (std::env::var_os("DEVELOPER_DIR"), SELECTED_TOOLS.map(Path::new));
        Ok(Self {
            reductions: Vec::from_iter(protected.reduction()),
            tools: DeveloperTools::find(policy, chosen.as_deref(), &selected, user_temp_folder().as_deref()),
            tracker: Tracker::new().step("create a socket pair")?,
            protected,
        })
    }

    /// What this sandbox cannot keep on this host, each with its fix.
    pub(crate) fn reductions(&self) -> &[String] {
        &self.reductions
    }

    /// Confines the calling process for good.
    pub(crate) fn enter(&self, policy: &Policy, proxy_port: Option<u16>, environment: &mut Environment) -> Result<()> {
        self.tools.announce(environment);
        apply(&Profile::new(policy, &self.protected, &self.tools, proxy_port)).step("apply the Seatbelt profile")?;
        self.tracker.start_keeper().step("start the helper that finds the session's processes")
    }

    /// Looks for new descendants, and says when to look again.
    pub(crate) fn check(&mut self) -> Result<Option<Instant>, Ending> {
        self.tracker.refresh();
        Ok(Some(Instant::now() + INTERVAL))
    }

    /// The init enforces no cap here, so the payload's status stands.
    pub(crate) fn last_check(&mut self, _: ExitStatus) -> Result<(), Ending> {
        Ok(())
    }

    /// Ends every process of the session.
    pub(crate) fn close(self) {
        if let Err(doubt) = self.tracker.end() {
            stdio::say(&format!("{doubt}, so one that detached itself may outlive the call, still confined"));
        }
        self.protected.set_aside_planted(open_folder);
    }
}

// In libSystem, with no header. `sandbox-exec` would leave no moment in which to start the keeper.
unsafe extern "C" {
    fn sandbox_init_with_parameters(
        profile: *const c_char,
        flags: u64,
        names_and_values: *const *const c_char,
        error: *mut *mut c_char,
    ) -> c_int;
}

fn apply(profile: &Profile) -> io::Result<()> {
    let text = CString::new(profile.text.as_str())?;
    let words = profile.parameters.iter().flat_map(|(name, path)| [OsString::from(name), path.into()]);
    let words = words.map(|word| CString::new(word.into_vec())).collect::<Result<Vec<_>, _>>()?;
    let list: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    let mut error = ptr::null_mut();
    // SAFETY: every string outlives the call, the list ends with a null, and an error is a C string that is not freed.
    unsafe {
        match sandbox_init_with_parameters(text.as_ptr(), 0, list.as_ptr(), &raw mut error) {
            0 => Ok(()),
            _ if error.is_null() => Err(io::Error::last_os_error()),
            _ => Err(io::Error::other(CStr::from_ptr(error).to_string_lossy().into_owned())),
        }
    }
}

/// A program is asked because `confstr` talks to a service, which a process that will fork must not.
fn user_temp_folder() -> Option<PathBuf> {
    let printed = Command::new("/usr/bin/getconf").arg("DARWIN_USER_TEMP_DIR").output().ok()?.stdout;
    Some(OsString::from_vec(printed.trim_ascii_end().to_vec()).into())
}

fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    fs::File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW_ANY).open(path).map(OwnedFd::from)
}

/// Marks every descriptor above 2 to be closed when the program starts.
pub(crate) fn seal_descriptors() -> io::Result<()> {
    for entry in fs::read_dir("/dev/fd")? {
        if let Some(fd @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse::<libc::c_int>().ok()) {
            // SAFETY: this sets a flag and closes nothing.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Gives every signal its default action.
pub(crate) fn reset_signal_actions() {
    for each in Signal::iterator() {
        // SAFETY: no handler is installed. SIGKILL and SIGSTOP just fail.
        let _ = unsafe { signal(each, SigHandler::SigDfl) };
    }
}
