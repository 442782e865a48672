//! The conventions of C calls: strings that end in NUL, and -1 for a refusal.

use std::ffi::CString;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use super::actor::{Done, Failure};

pub(super) fn c_text(text: &str) -> Result<CString, Failure> {
    CString::new(text).map_err(|_| Failure::Unable("a path or name cannot hold a NUL".to_owned()))
}

pub(super) fn value(returned: impl Into<i64>) -> Result<i64, Failure> {
    match returned.into() {
        -1 => Err(io::Error::last_os_error().into()),
        value => Ok(value),
    }
}

pub(super) fn done(returned: impl Into<i64>) -> Done {
    value(returned).map(drop)
}

/// # Safety
/// `returned` must be -1 or a new descriptor that nothing else owns.
pub(super) unsafe fn descriptor(returned: impl Into<i64>) -> Result<OwnedFd, Failure> {
    // SAFETY: the caller vouches for the descriptor.
    value(returned).map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) })
}
