//! The responsible process: the one to which macOS charges a process's use of private data. Forks inherit it.
//!
//! The calls are private, so they are looked up when they are needed.

use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

type Disclaim = unsafe extern "C" fn(*mut libc::posix_spawnattr_t, c_int) -> c_int;
type ResponsibleFor = unsafe extern "C" fn(libc::pid_t) -> libc::pid_t;

/// Set for the program that has been started anew.
const RESTARTED: &str = "SANDPROOF_RESPONSIBLE";

static RESPONSIBLE_FOR: LazyLock<Option<ResponsibleFor>> = LazyLock::new(|| {
    // SAFETY: that is the function's type, and a null becomes `None`.
    unsafe {
        std::mem::transmute::<*mut c_void, Option<ResponsibleFor>>(find(c"responsibility_get_pid_responsible_for_pid"))
    }
});

fn find(name: &CStr) -> *mut c_void {
    // SAFETY: the name outlives the call.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

/// Starts this program anew in the same process, as responsible for itself. It returns in that new program.
pub(crate) fn mark_descendants() -> io::Result<()> {
    if std::env::var_os(RESTARTED).is_some() {
        return Ok(());
    }
    // SAFETY: that is the function's type, and a null becomes `None`.
    let disclaim =
        unsafe { std::mem::transmute::<*mut c_void, Option<Disclaim>>(find(c"responsibility_spawnattrs_setdisclaim")) };
    let disclaim = disclaim.ok_or(io::ErrorKind::Unsupported)?;
    let program = CString::new(std::env::current_exe()?.into_os_string().into_vec())?;
    let arguments = std::env::args_os().map(|word| CString::new(word.into_vec())).collect::<Result<Vec<_>, _>>()?;
    let variables = std::env::vars_os().chain([(RESTARTED.into(), "1".into())]);
    let variables = variables.map(|(name, value)| CString::new([name.into_vec(), value.into_vec()].join(&b'=')));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let [argv, envp] = [&arguments, &variables]
        .map(|words| Vec::from_iter(words.iter().map(|word| word.as_ptr().cast_mut()).chain([std::ptr::null_mut()])));
    let mut attributes = std::ptr::null_mut();
    // SAFETY: each call is made only if the one before succeeded. The strings outlive them, and each list ends with a null.
    let errno = unsafe {
        if libc::posix_spawnattr_init(&raw mut attributes) != 0
            || libc::posix_spawnattr_setflags(&raw mut attributes, libc::POSIX_SPAWN_SETEXEC as libc::c_short) != 0
            || disclaim(&raw mut attributes, 1) != 0
        {
            return Err(io::ErrorKind::Unsupported.into());
        }
        libc::posix_spawn(
            &mut 0,
            program.as_ptr(),
            std::ptr::null(),
            &raw const attributes,
            argv.as_ptr(),
            envp.as_ptr(),
        )
    };
    Err(io::Error::from_raw_os_error(errno))
}

/// The process whose mark this one has. Nothing if it cannot be read.
pub(crate) fn marked_by(pid: i32) -> Option<i32> {
    // SAFETY: the call takes no pointer.
    RESPONSIBLE_FOR.map(|call| unsafe { call(pid) }).filter(|responsible| *responsible > 0)
}
