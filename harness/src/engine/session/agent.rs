//! The agent: the hidden subcommand that lays out a world inside a guest, and is the witness there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::stat::{Mode, umask};
use sandproof_conformance::case::{Expectation, Required};
use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{Endpoint, Plan, ProbeDir, probe};
use sandproof_input::template;
use sandproof_workspaces::remove_tree;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::launch::MOST_RECEIPT_BYTES;
use crate::engine::observations::GUEST_OS;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::files::{open_plainly, read_at_most};
use crate::engine::witness::life::{LifeSigns, QUIET};
use crate::engine::witness::processes::kill_process;
use crate::engine::world::{SHARED_FOLDERS, WorldSetup, afterwards, content_of};
use crate::engine::{TrialError, TrialResult, Values};

/// The probe's own path, a task and the name of the answer follow it. Its other files lie beside the probe.
pub(crate) const SUBCOMMAND: &str = "__guest";

/// The tasks.
pub(super) const LAY_OUT: &str = "lay-out";
/// Waits for the signs of life.
pub(super) const AWAIT: &str = "await";
/// The same, and then lets a held probe go on.
pub(super) const RELEASE: &str = "release";
/// Reports on what a call has left.
pub(super) const LOOK: &str = "look";
pub(super) const CLEAR: &str = "clear";
/// Becomes the payload, whose command follows, and leaves it a lock that all its processes inherit.
pub(super) const RUN: &str = "run";

/// The ending of the name of the file that holds the [`AgentRequest`].
pub(super) const REQUEST: &str = "request";
const WORLD: &str = "world";
const LOCK: &str = "lock";
const WORLDS: &str = "d";

const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(15);
/// How long a process that no longer beats may keep its lock, while the kernel tears it down.
const TEARDOWN: Duration = Duration::from_secs(3);
/// Above the descriptors that a case opens by number.
const LOCK_DESCRIPTOR: i32 = 200;

#[derive(Serialize, Deserialize)]
pub(super) struct AgentRequest {
    pub(super) request: SupervisorRequest,
    /// The values that this session shares with the trial's other one.
    pub(super) shared: Values,
    /// The host's listeners, by name.
    pub(super) listeners: BTreeMap<String, Endpoint>,
}

/// A world that has been laid out.
#[derive(Serialize, Deserialize)]
pub(super) struct GuestWorld {
    pub(super) values: Values,
    pub(super) plan: Plan,
    pub(super) payload: Vec<String>,
}

/// What the agent saw. Moments are in seconds, by the guest's clock.
#[derive(Serialize, Deserialize)]
pub(super) struct GuestReport {
    /// How many signs of life there are, and how many of them show life.
    pub(super) signs: usize,
    pub(super) alive: usize,
    pub(super) last_beat: Option<f64>,
    pub(super) now: f64,
    /// For how long the agent had been waiting by then.
    pub(super) waited: Duration,
    /// Whether a process of a call that was started by [`RUN`] still holds its lock.
    pub(super) runs: bool,
    pub(super) receipts: Vec<Receipt>,
    pub(super) contents: BTreeMap<String, Option<String>>,
    pub(super) afterwards: BTreeMap<String, Outcome>,
}

pub(super) fn beside(probe: &str, ending: &str) -> String {
    format!("{probe}.{ending}")
}

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let [probe, task, rest @ ..] = arguments else { return ExitCode::FAILURE };
    let (probe, answer) = (&*probe.to_string_lossy(), rest.first().map(|name| name.to_string_lossy()));
    let answer = beside(probe, &answer.unwrap_or_default());
    let done = match task.to_str().unwrap_or_default() {
        RUN => run(probe, rest),
        LAY_OUT => write(&answer, &lay_out(probe)),
        CLEAR => clear(probe),
        task => write(&answer, &watch(probe, task).map_err(TrialError::cannot("look at the session"))),
    };
    done.map_or_else(
        |error| {
            eprintln!("sandproof's agent failed: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn read<T: DeserializeOwned>(probe: &str, ending: &str) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(beside(probe, ending))?)?)
}

pub(super) fn write(path: impl AsRef<Path>, value: &impl Serialize) -> io::Result<()> {
    fs::write(path, serde_json::to_vec(value)?)
}

fn lay_out(probe: &str) -> TrialResult<GuestWorld> {
    umask(Mode::from_bits_truncate(0o022));
    let AgentRequest { mut request, shared, listeners } =
        read(probe, REQUEST).map_err(TrialError::cannot("read the agent's request"))?;
    let worlds = PathBuf::from(beside(probe, WORLDS));
    let made = fs::create_dir_all(worlds.join("readonly")).and_then(|()| worlds.canonicalize());
    (request.run, request.probe) = (made.map_err(TrialError::cannot("make a folder in the guest"))?, probe.into());
    let mut setup = WorldSetup::new(&request, None)?;
    setup.values.extend(shared);
    listeners.iter().for_each(|(name, endpoint)| setup.add_listener(name, endpoint));
    setup.prepare()?;
    let launch = setup.main_launch(None, &mut [])?;
    let desk = &launch.plan.desk;
    let set =
        fs::create_dir(&desk.0).and_then(|()| File::create_new(desk.receipts()).and(File::create_new(desk.release())));
    set.and_then(|_| File::create(beside(probe, LOCK))).map_err(TrialError::cannot("prepare the probe's folder"))?;
    let mut values = setup.values;
    values.insert(GUEST_OS.to_owned(), std::env::consts::OS.to_owned());
    let world = GuestWorld { values, plan: launch.plan, payload: launch.argv };
    write(beside(probe, WORLD), &world).map_err(TrialError::cannot("write in the guest"))?;
    Ok(world)
}

fn run(probe: &str, payload: &[OsString]) -> io::Result<()> {
    let [program, arguments @ ..] = payload else { return Err(io::ErrorKind::InvalidInput.into()) };
    let lock = File::open(beside(probe, LOCK))?;
    lock.lock_shared()?;
    fcntl(&lock, FcntlArg::F_DUPFD(LOCK_DESCRIPTOR))?;
    Err(Command::new(program).args(arguments).exec())
}

fn watch(probe: &str, task: &str) -> io::Result<GuestReport> {
    let (start, AgentRequest { request, .. }, GuestWorld { values, plan, .. }) =
        (Instant::now(), read(probe, REQUEST)?, read(probe, WORLD)?);
    let (lock, wanted, mut signs) =
        (File::open(beside(probe, LOCK))?, plan.signs_of_life(), LifeSigns::new(&plan.desk));
    let runs = || matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
    // An old count looks like a heartbeat when it is first read, so heartbeats are believed only after a while.
    let is_sure = |signs: &LifeSigns| !signs.by_heartbeat_alone() || start.elapsed() > QUIET + QUIET / 4;
    let limit = match task {
        LOOK if wanted > 0 => TEARDOWN,
        LOOK => PATIENCE,
        _ => PATIENCE.min(request.trial.timeout),
    };
    loop {
        signs.look();
        let is_done = if task == LOOK { signs.alive() == 0 && !runs() } else { signs.alive() >= wanted };
        if is_sure(&signs) && (is_done || start.elapsed() > limit) {
            break;
        }
        std::thread::sleep(POLL);
    }
    let (alive, now, waited) = (signs.alive(), seconds(SystemTime::now()), start.elapsed());
    let beats = beats(&plan.desk)?;
    let filed = read_at_most(&open_plainly(&plan.desk.receipts())?, MOST_RECEIPT_BYTES);
    let content = |expected: &Expectation| match expected {
        Expectation::Require(Required::Exists(path) | Required::Contains { path, .. }) => {
            let filled = template::expand(path, |name| values.get(name));
            Some((path.clone(), content_of(&Path::new(&values["workspace"]).join(filled))))
        }
        _ => None,
    };
    if task == RELEASE {
        fs::write(plan.desk.release(), "!")?;
    }
    Ok(GuestReport {
        signs: beats.len(),
        alive,
        last_beat: beats.into_iter().reduce(f64::max),
        now,
        waited,
        runs: task == LOOK && runs(),
        receipts: Receipt::sift(&String::from_utf8_lossy(&filed), &plan.nonce).0,
        contents: request.trial.script.expect.iter().filter_map(content).collect(),
        afterwards: if task == LOOK { afterwards(&request.trial.script, &values) } else { BTreeMap::new() },
    })
}

/// When each sign of life was last written.
fn beats(desk: &ProbeDir) -> io::Result<Vec<f64>> {
    let is_sign = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(ProbeDir::SIGN_PREFIX);
    fs::read_dir(&desk.0)?.flatten().filter(is_sign).map(|sign| Ok(seconds(sign.metadata()?.modified()?))).collect()
}

fn seconds(moment: SystemTime) -> f64 {
    moment.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// Removes what `destroy` would miss in a guest that is shared between sessions.
fn clear(probe: &str) -> io::Result<()> {
    let GuestWorld { values, plan, .. } = read(probe, WORLD)?;
    let mut signs = LifeSigns::new(&plan.desk);
    signs.look();
    signs.holders().for_each(|holder| kill_process(&holder));
    probe::remove_shared_objects(&values["name"], values["key"].parse().map_err(io::Error::other)?);
    let trees = SHARED_FOLDERS.map(|(decoy, _)| values[decoy].clone()).into_iter().chain([beside(probe, WORLDS)]);
    trees.map(|tree| remove_tree(Path::new(&tree))).fold(Ok(()), Result::and)
}
