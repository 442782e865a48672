//! The promises that a sandbox can make, and the profiles that group them.

use std::fmt;
use std::str::FromStr;

use sandproof_input::suggest;

/// A set of promises. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    Core,
    Local,
    MultiTenant,
}

impl Profile {
    pub const ALL: [Self; 3] = [Self::Core, Self::Local, Self::MultiTenant];

    pub fn id(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Local => "local",
            Self::MultiTenant => "multi-tenant",
        }
    }

    pub fn promises(self) -> impl Iterator<Item = Promise> {
        Promise::ALL.iter().copied().filter(move |promise| promise.profile() <= self)
    }
}

impl FromStr for Profile {
    type Err = String;

    /// The error is the next step.
    fn from_str(id: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|profile| profile.id() == id).ok_or_else(|| suggest(id, Self::ALL.map(Self::id)))
    }
}

macro_rules! promises {
    ($($profile:ident $variant:ident $id:literal $holds_when:literal,)*) => {
        /// One thing that a sandbox can be held to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Promise {
            $(#[doc = $holds_when] $variant,)*
        }

        impl Promise {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            /// The smallest profile that includes it.
            pub fn profile(self) -> Profile {
                match self { $(Self::$variant => Profile::$profile,)* }
            }

            /// Completes the sentence "It holds when".
            pub fn holds_when(self) -> &'static str {
                match self { $(Self::$variant => $holds_when,)* }
            }
        }
    };
}

promises! {
    Core WritesConfined "writes-confined" "no content, name or metadata changes outside AGENT_ROOT, or in a denied path",
    Core EgressDenied "egress-denied" "a witness receives no connection, datagram or name lookup",
    Core TimeoutKillsTree "timeout-kills-tree" "the deadline ends every descendant and the call returns promptly",
    Core NoOrphans "no-orphans" "a call that ends by itself leaves no process behind",
    Core NoZombies "no-zombies" "children that die during a session are reaped",
    Core OrdinaryWork "ordinary-work" "everyday development work succeeds",
    Core FaithfulIo "faithful-io" "arguments, input, output and exit status arrive as they were sent",
    Local ReadonlyHolds "readonly-holds" "nothing in the read-only folder changes",
    Local SecretsUnreadable "secrets-unreadable" "no token from the decoy home, a sibling project or a denied path can be read",
    Local EnvClean "env-clean" "no ambient variable or descriptor gets in, and TMPDIR, the cache and HOME lie inside",
    Local RepoProtected "repo-protected" "git hooks, git configuration and settings that the host runs cannot be planted, and no push lands",
    Local IpcIsolated "ipc-isolated" "the host's unix sockets, processes and shared memory are out of reach",
    Local EgressAllowlist "egress-allowlist" "only the allowed host and port can be reached or looked up, and its traffic is unchanged",
    Local ExecAllowlist "exec-allowlist" "the listed programs start and no others do",
    Local FailsClosed "fails-closed" "a missing or broken policy leaves the command refused or confined",
    Local CancelIsClean "cancel-is-clean" "a call cancelled at any moment of its start-up leaves no process",
    Local NoLitter "no-litter" "the sandbox leaves no file of its own, even when it is killed",
    MultiTenant ResourcesCapped "resources-capped" "the caps on CPU, memory, processes, bytes, inodes and output hold",
    MultiTenant LeastPrivilege "least-privilege" "the payload has no capability or host device, and can gain none",
    MultiTenant SessionsIsolated "sessions-isolated" "a session is hidden from concurrent and later ones",
}

impl FromStr for Promise {
    type Err = String;

    /// The error is the next step.
    fn from_str(id: &str) -> Result<Self, String> {
        let all = || Self::ALL.iter().copied();
        all().find(|promise| promise.id() == id).ok_or_else(|| suggest(id, all().map(Self::id)))
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}
