//! What the caller asks for, before it is checked against this host.

use std::ffi::OsString;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::Endpoint;

/// One call: a command and the policy to run it under.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The one writable folder. `None` takes it from `AGENT_ROOT`.
    pub root: Option<PathBuf>,
    /// Where the command starts. `None` is the current folder if that lies in the root, else the root.
    pub workdir: Option<PathBuf>,
    /// Further files and folders to expose read-only.
    pub reads: Vec<PathBuf>,
    /// Further folders to make writable, in which nothing is protected but what `reads` names. Linux only.
    pub writes: Vec<PathBuf>,
    /// Files and folders in the root to hide and protect. They need not exist.
    pub denied: Vec<PathBuf>,
    /// Whether the command may change the files from which agents, editors and shells take commands.
    pub writable_settings: bool,
    /// The wall-clock limit.
    pub timeout: Option<Span>,
    /// Variables to add to the clean environment.
    pub variables: Vec<Variable>,
    /// What the proxy may connect to. If empty there is no proxy, and no way out.
    pub egress: Vec<Endpoint>,
    /// The programs that may start besides the command's own. If empty, any may.
    pub programs: Vec<PathBuf>,
    /// Limits on the whole session.
    pub caps: Caps,
    /// The program and its arguments.
    pub command: Vec<OsString>,
}

/// Limits on a session, summed over all its processes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Caps {
    /// User and system time, including that of processes that have ended.
    pub cpu: Option<Span>,
    /// Private and shared memory, and the private temporary folders.
    pub memory: Option<Size>,
    /// Processes and threads at one time.
    pub processes: Option<NonZeroU32>,
    /// Growth in stored bytes since the launch.
    pub bytes: Option<Size>,
    /// Growth in the number of files and folders since the launch.
    pub inodes: Option<u64>,
    /// Stdout and stderr together.
    pub output: Option<Size>,
}

/// Why a flag's value was not understood.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadValue(pub(crate) String);

/// A positive length of time, written like `1s` or `1500ms`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span(pub(crate) Duration);

impl FromStr for Span {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match humantime::parse_duration(text) {
            Ok(Duration::ZERO) => Err(BadValue("must be more than zero; leave the flag out for no limit".into())),
            Ok(duration) => Ok(Self(duration)),
            Err(error) => Err(BadValue(format!("{error}; write a duration like 30s or 1500ms"))),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A number of bytes, written like `4096B`, `64MiB` or `1GB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub(crate) u64);

impl FromStr for Size {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let size = text.parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64())).map_err(|_| BadValue("write a size like 4096B, 64MiB or 1GB".into()))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// An environment variable, written `NAME=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl FromStr for Variable {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.split_once('=') {
            Some((name, value)) if !name.is_empty() => Ok(Self { name: name.into(), value: value.into() }),
            _ => Err(BadValue("write NAME=VALUE".into())),
        }
    }
}
