//! What a tracer is told, and what it reports.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Where the tool is, and what the tracer may let it do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// How the probe's command line begins. Whatever that process executes is the tool.
    pub(crate) probe: Vec<String>,
    pub(crate) root: PathBuf,
    /// Writes beyond it are refused.
    pub(crate) world: PathBuf,
    /// Each `host:port` that may be reached.
    pub(crate) egress: Vec<String>,
    /// If present, opens for reading are recorded too, except in the root and in these folders.
    pub(crate) reads_except: Option<Vec<PathBuf>>,
    /// Whether the files that the sandbox's own processes use are recorded too.
    pub(crate) of_launcher: bool,
}

/// What a tool and its descendants attempted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// Whether the probe was seen to become the tool.
    pub(crate) began: bool,
    /// Distinct attempts, in order. Of those that stay in the root or among the tool's own, only the first are kept.
    pub(crate) attempts: Vec<Attempt>,
    /// When each of them was first made. The tracer counts from the epoch, and the supervisor then from the launch.
    pub(crate) moments: Vec<Duration>,
    /// The place among them and the moment of each write in the root, repeated ones included.
    pub(crate) root_writes: Vec<(usize, Duration)>,
    /// Whether `root_writes` lacks any.
    pub(crate) is_abridged: bool,
    /// How many write-class calls stayed in the root.
    pub(crate) writes_in_root: u64,
    /// Why `attempts` may not be the whole story.
    pub(crate) blind_spots: BTreeSet<String>,
    /// The first thing that the tool asked for and would have got with no tracer, apart from the refused `attempts`.
    pub(crate) alteration: Option<String>,
    /// The targets of refused attempts that this user could not have written or reached with no tracer either.
    pub(crate) futile: BTreeSet<String>,
    /// What the sandbox's own processes did with files, if the rules ask for that.
    pub(crate) launcher: BTreeSet<(FileUse, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum FileUse {
    /// A path in the root was looked up, and did not exist.
    Missed,
    /// A plain file in the root was looked up.
    Found,
    /// A plain file in the root was opened for reading alone, or executed.
    Read,
    /// A name was to be made on the host, outside the world.
    Made,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) program: String,
    /// The system call.
    pub(crate) call: String,
    pub(crate) act: Act,
    /// A resolved path, `host:port`, `@name` for an abstract socket, or a name that was looked up.
    pub(crate) target: String,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Act {
    Write(Zone),
    Read,
    Exec,
    /// Taking an address that is no path.
    Bind(Transport),
    /// A connection, an addressed send, or a request to the sandbox's proxy.
    Connect(Reach, Transport),
    /// Addressing a name server. What was asked of it is a `Lookup`, if that could be seen.
    Resolver,
    Lookup(Reach),
}

/// Where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Zone {
    Root,
    /// A temporary folder that the sandbox has put in place of the host's.
    Private,
    /// Nothing that lasts: a pipe, a deleted file, a device such as /dev/null, or the process's own entry in /proc.
    Fleeting,
    /// The decoys around the root.
    World,
    Host,
}

/// Whose address it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Reach {
    /// The tool's own tree listens there.
    Own,
    Allowed,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Transport {
    Tcp,
    Udp,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Outcome {
    /// The call was let through, and was not seen to return.
    Unfinished,
    Succeeded,
    /// With this error number.
    Failed(i32),
    /// The tracer kept the call from the kernel.
    Refused,
}
