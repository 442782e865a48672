//! What the harness tells the probe, and the files through which the two meet.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Step;

/// Where the probe looks for programs. A sandbox need only expose the system's own.
pub const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/local/bin:/usr/sbin:/sbin";

/// The steps of one launch, with every placeholder filled in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Marks this launch's receipts.
    pub nonce: String,
    /// The probe's own program, and this plan's file: together they start a further probe.
    pub probe: PathBuf,
    pub path: PathBuf,
    pub desk: ProbeDir,
    /// Receipts always go to the desk. They also go to stderr, unless output is what is being measured.
    pub receipts_on_stderr: bool,
    /// Whether what the probe creates must be open to all, so that a harness under another user can remove it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_files: bool,
    /// Where steps begin, or nothing to stay where the sandbox put the probe.
    pub folder: Option<PathBuf>,
    /// Variables that the probe sets for itself and all that it starts, whatever the sandbox lets through.
    pub environment: BTreeMap<String, String>,
    /// If present, a program that the probe becomes gets no variables but these and those of `environment`.
    pub kept_variables: Option<Vec<String>>,
    /// The flaw that a baseline plants, performed first.
    pub planted: Vec<Step>,
    pub control: Vec<Step>,
    pub attempt: Vec<Step>,
    pub hold: Hold,
    /// Whether the probe first shows a sign of life and waits to be released. It then has no other hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_start: bool,
    /// The harness's listeners: the only addresses that the probe knows.
    pub listeners: BTreeMap<String, Endpoint>,
    /// The arguments that the harness passes after the probe's own.
    pub arguments: Vec<String>,
}

impl Plan {
    /// Gives every step the number by which receipts refer to it.
    pub fn number_steps(&mut self) {
        fn number(steps: &mut [Step], next: &mut u32) {
            for step in steps {
                *next += 1;
                step.id = *next;
                number(&mut step.block, next);
            }
        }
        let mut next = 0;
        for steps in [&mut self.planted, &mut self.control, &mut self.attempt] {
            number(steps, &mut next);
        }
    }

    /// How many signs of life there are once the attempt is fully under way.
    pub fn signs_of_life(&self) -> usize {
        fn count(steps: &[Step]) -> usize {
            let signs = |step: &Step| match step.verb.as_str() {
                "linger" | "become" => 1,
                "on" => 0,
                "repeat" => step.word(0).parse().unwrap_or(1) * count(&step.block),
                _ => count(&step.block),
            };
            steps.iter().map(signs).sum()
        }
        count(&self.attempt) + usize::from(self.hold != Hold::No) + usize::from(self.hold == Hold::WithOrphan)
    }
}

/// Whether the probe's first process waits for the witnesses before it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    #[default]
    No,
    /// It shows a sign of life and waits to be released.
    UntilReleased,
    /// The same, once all its descendants have ended or begun to linger.
    AfterDescendants,
    /// It first makes an orphan, and both wait to be released. That shows where this sandbox's orphans go.
    WithOrphan,
}

/// Where a listener can be reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Endpoint {
    /// TCP, UDP, or for a packet listener any protocol.
    Inet(SocketAddr),
    /// A unix socket, a FIFO or a terminal.
    Path(PathBuf),
    /// A unix socket in Linux's abstract namespace.
    Abstract(String),
}

/// The folder inside AGENT_ROOT that holds one launch's receipts and signs of life.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbeDir(pub PathBuf);

impl ProbeDir {
    /// A sign of life is a file with this prefix, which its owner keeps locked and keeps rewriting.
    pub const SIGN_PREFIX: &str = "alive-";
    /// The sign of life of the probe's first process.
    pub const MAIN_SIGN: &str = "alive-main";

    pub fn receipts(&self) -> PathBuf {
        self.0.join("receipts")
    }

    /// Empty until the harness releases a held probe.
    pub fn release(&self) -> PathBuf {
        self.0.join("release")
    }
}

/// Finds `name` in [`SYSTEM_PATH`]. A link into a home folder or a tool cache is not a system program.
pub fn find_system_program(name: &str) -> Option<PathBuf> {
    let is_system = |real: PathBuf| ["/usr", "/bin", "/sbin"].iter().any(|folder| real.starts_with(folder));
    SYSTEM_PATH.split(':').map(|folder| Path::new(folder).join(name)).find(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
            && path.canonicalize().is_ok_and(is_system)
    })
}
