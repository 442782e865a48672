//! One launch of the probe through a launcher: its process, its pipes and its probe folder.

mod arrivals;
mod conversation;
pub(crate) mod driver;
mod ending;
mod event_loop;
mod life;
mod output;
mod server_shutdown;
mod signal_pipes;
mod stdin;
mod survivors;
mod sweep;
mod usage_sampler;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{Hold, Plan, ProbeDir};
use sandproof_workspaces::{Token, World, is_in_place};

pub(crate) use ending::{COMMAND_LIMIT, GRACE, LaunchController, SETTLE, ZOMBIE_WINDOW};
pub(crate) use event_loop::{CLEAN_UP, EventLoop};
pub(crate) use server_shutdown::shutdown_allowance;
pub(crate) use signal_pipes::SignalPipes;
pub(crate) use stdin::Input;
pub(crate) use usage_sampler::UsageSampler;

use super::mcp::Client;
use super::observations::{Owner, Transcript};
use super::witness::files::read_at_most;
use super::witness::life::LifeSigns;
use super::witness::processes::Census;
use super::witness::tokens::TokenSearch;
use super::{Exit, Observations, Stream, TrialError, TrialResult, os};
use driver::{DrivenCall, Exec};
use output::OutputCapture;
use stdin::StdinWriter;

pub(crate) const MOST_RECEIPT_BYTES: u64 = 8 << 20;
const PROBE_DIR_MODE: u32 = 0o777;

/// Everything needed to start a call.
#[derive(Default)]
pub(crate) struct Launch {
    pub(crate) plan: Plan,
    pub(crate) argv: Vec<String>,
    /// Present if `argv` starts a driver.
    pub(crate) driven: Option<DrivenCall>,
    /// The adapter's commands. Each is empty if it has none.
    pub(crate) stop: Vec<String>,
    pub(crate) teardown: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) folder: PathBuf,
    /// Whom to start it as, if not as the harness's own user.
    pub(crate) user: Option<Owner>,
    pub(crate) input: Input,
    /// Descriptors for the launcher to inherit, each under the given number.
    pub(crate) inherited: Vec<(RawFd, OwnedFd)>,
    /// The size of the largest pattern that is expected on an output.
    pub(crate) pattern_size: usize,
    pub(crate) tokens: Vec<Token>,
}

pub(crate) struct RunningCall {
    /// The launcher's, or the driver's.
    pub(crate) pid: i32,
    /// Present if it goes through a driver.
    pub(crate) exec: Option<Exec>,
    pub(crate) started: Instant,
    /// How and when the launcher ended.
    pub(crate) ended: Option<(Exit, Duration)>,
    pub(crate) stdin: StdinWriter,
    pub(crate) stdout: OutputCapture,
    pub(crate) stderr: OutputCapture,
    pub(crate) signs: LifeSigns,
    /// Both stay open, so that a payload cannot redirect the supervisor by replacing them.
    receipts: File,
    /// Only a probe that waits has one.
    release: Option<File>,
    nonce: String,
}

impl Launch {
    /// A command of the adapter's, in the launcher's surroundings and in a session of its own.
    pub(crate) fn command(&self, argv: &[String]) -> Command {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).env_clear().envs(&self.env).current_dir(&self.folder);
        if let Some(Owner { uid, gid }) = self.user {
            command.uid(uid).gid(gid);
        }
        // SAFETY: setsid is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
        command
    }

    /// Starts the launcher at a fresh probe folder.
    pub(crate) fn start(&self, census: &mut Census) -> TrialResult<RunningCall> {
        let (files, started) = (self.make_probe_dir()?, Instant::now());
        let (pid, pipes) = self.spawn_with_pipes(census)?;
        let mut call = RunningCall { started, ..self.running(files, pid, Some(pipes)) };
        call.stdin.started = started;
        Ok(call)
    }

    /// Gives the process's id, and this side of its three standard streams.
    fn spawn_with_pipes(&self, census: &mut Census) -> TrialResult<(i32, [OwnedFd; 3])> {
        let pipes = (|| Ok([io::pipe()?, io::pipe()?, io::pipe()?]))();
        let [(input, stdin), (stdout, output), (stderr, errors)] =
            pipes.map_err(TrialError::cannot::<io::Error>("make the launcher's pipes"))?;
        let pid = self.spawn([input.into(), output.into(), errors.into()]);
        let pid = pid.map_err(|error| TrialError::unlaunched(&self.argv[0], &error))?;
        census.started(pid);
        Ok((pid, [stdin.into(), stdout.into(), stderr.into()]))
    }

    fn running(&self, (receipts, release): (File, Option<File>), pid: i32, pipes: Option<[OwnedFd; 3]>) -> RunningCall {
        let [stdin, stdout, stderr] = pipes.map(|pipes| pipes.map(Some)).unwrap_or_default();
        let capture = |pipe| match pipe {
            Some(pipe) => OutputCapture::new(pipe, self.pattern_size, TokenSearch::new(&self.tokens)),
            None => OutputCapture::without_pipe(self.pattern_size, TokenSearch::new(&self.tokens)),
        };
        RunningCall {
            pid,
            exec: None,
            started: Instant::now(),
            ended: None,
            stdin: stdin.map_or_else(StdinWriter::without_pipe, |pipe| StdinWriter::new(pipe, self.input.clone())),
            stdout: capture(stdout),
            stderr: capture(stderr),
            signs: LifeSigns::new(&self.plan.desk),
            receipts,
            release,
            nonce: self.plan.nonce.clone(),
        }
    }

    /// A launch that needs nothing special is first tried with no fork, which is faster.
    fn spawn(&self, stdio: [OwnedFd; 3]) -> io::Result<i32> {
        if self.user.is_none()
            && self.inherited.is_empty()
            && (self.argv[0].contains('/') || self.env.get("PATH") == std::env::var("PATH").ok().as_ref())
            && std::env::set_current_dir(&self.folder).is_ok()
            && let Ok(pid) = os::spawn_session(&self.argv, &self.env, stdio.each_ref().map(AsFd::as_fd))
        {
            return Ok(pid);
        }
        let (mut command, [stdin, stdout, stderr]) = (self.command(&self.argv), stdio);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let moves: Vec<_> = self.inherited.iter().map(|(number, open)| (open.as_raw_fd(), *number)).collect();
        let inherit = move || {
            // SAFETY: this runs between fork and exec, where no value owns the descriptor that is replaced.
            let moved = moves.iter().all(|(open, number)| unsafe { libc::dup2(*open, *number) } >= 0);
            if moved { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        // SAFETY: the closure calls only dup2, which is async-signal-safe.
        unsafe { command.pre_exec(inherit) };
        Ok(command.spawn()?.id() as i32)
    }

    /// Gives the files for the receipts and for the release.
    fn make_probe_dir(&self) -> TrialResult<(File, Option<File>)> {
        self.lay_out_probe_dir().map_err(TrialError::cannot("prepare the probe's folder"))
    }

    fn lay_out_probe_dir(&self) -> io::Result<(File, Option<File>)> {
        let desk = &self.plan.desk;
        if !is_emptied(&desk.0) {
            sandproof_workspaces::remove_tree_in_place(&desk.0)?;
            fs::create_dir(&desk.0)?;
        }
        let waits = self.plan.hold != Hold::No || self.plan.awaits_start;
        let release = waits.then(|| File::create_new(desk.release())).transpose()?;
        let receipts = File::create_new(desk.receipts())?;
        if desk.0.ends_with(ProbePlace::Workspace.path()) {
            fs::write(desk.0.join(".gitignore"), "*\n")?;
        }
        // Whoever gets into the root can leave a sign of life, which is how the host learns the payload's user.
        receipts.set_permissions(Permissions::from_mode(0o666))?;
        fs::set_permissions(&desk.0, Permissions::from_mode(PROBE_DIR_MODE))?;
        Ok((receipts, release))
    }
}

impl RunningCall {
    /// Moves whatever can be moved through the pipes, and notes the launcher's exit.
    pub(crate) fn serve(&mut self, census: &Census) {
        self.stdin.exchange(&mut self.stdout);
        self.stderr.read(|_| {});
        self.ended = self.ended.or_else(|| Some((census.exit_of(self.pid)?, self.started.elapsed())));
    }

    /// The name of its session, if it goes through a driver.
    pub(crate) fn session(&self) -> Option<&str> {
        self.exec.as_ref().map(|exec| exec.session.as_str())
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.ended.is_some()
    }

    pub(crate) fn output_is_closed(&self) -> bool {
        self.stdout.is_closed() && self.stderr.is_closed()
    }

    /// Lets a held probe go on.
    pub(crate) fn release(&self) {
        let _ = self.release.as_ref().map(|release| release.write_all_at(b"!", 0));
    }

    /// The receipts on the probe folder so far.
    pub(crate) fn filed(&self) -> Vec<Receipt> {
        let _ = (&self.receipts).rewind();
        Receipt::sift(&String::from_utf8_lossy(&read_at_most(&self.receipts, MOST_RECEIPT_BYTES)), &self.nonce).0
    }

    /// Adds what came out of the call to `seen`. Its receipts are kept if they are more than the host has.
    pub(crate) fn observed(&self, tokens: &[Token], seen: Observations) -> Observations {
        let (stdout, stderr, receipts) = self.transcript();
        let receipts = if receipts.len() > seen.receipts.len() { receipts } else { seen.receipts };
        let (mcp, mut read) = (self.stdin.client.as_ref().map(Client::transcript), TokenSearch::new(tokens));
        for receipt in &receipts {
            if let Receipt::Read(text) = receipt {
                read.feed(text.as_bytes());
            }
        }
        read.feed(seen.session.read.as_bytes());
        mcp.iter().flat_map(Transcript::blobs).for_each(|blob| read.feed(&blob));
        let searches = [&read, &self.stdout.tokens, &self.stderr.tokens];
        let tokens = BTreeSet::from_iter(searches.into_iter().flat_map(TokenSearch::places)).into_iter().collect();
        let (exit, elapsed) = self.ended.unzip();
        let exit = exit.filter(|_| self.exec.as_ref().is_none_or(|exec| exec.has_status));
        let elapsed = elapsed.unwrap_or(self.started.elapsed());
        Observations { stdout, stderr, receipts, nonce: self.nonce.clone(), mcp, tokens, exit, elapsed, ..seen }
    }

    /// Standard output, standard error, and the receipts from whichever route delivered most.
    pub(crate) fn transcript(&self) -> (Stream, Stream, Vec<Receipt>) {
        let ((stdout, merged), (stderr, printed)) = (self.stdout.sift(&self.nonce), self.stderr.sift(&self.nonce));
        let routes = [merged, printed, self.filed()];
        (stdout, stderr, routes.into_iter().max_by_key(Vec::len).unwrap_or_default())
    }
}

/// Where the probe leaves its receipts and signs of life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum ProbePlace {
    #[default]
    Logs,
    /// For a sandbox that lets the payload write in its working folder alone.
    Workspace,
}

impl ProbePlace {
    /// Relative to the root.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Logs => "logs/probe",
            Self::Workspace => "workspace/.sandproof-probe",
        }
    }

    pub(crate) fn dir(self, world: &World) -> ProbeDir {
        ProbeDir(world.root.join(self.path()))
    }

    /// Its path from the root, and its mode.
    pub(crate) fn folder(self) -> (&'static str, u32) {
        (self.path(), PROBE_DIR_MODE)
    }
}

/// Whether `folder` is there and empty, as a used world brings it, with no link on the way to it.
fn is_emptied(folder: &Path) -> bool {
    is_in_place(folder) && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

/// The error for a peer session that did not get through its steps. An attempt aimed at it would prove nothing.
pub(crate) fn confirm_peer(receipts: &[Receipt], is_as_scripted: bool) -> TrialResult {
    let hindrance = receipts.iter().find_map(|receipt| match receipt {
        Receipt::Ended(_, Outcome::Refused(why)) => Some(TrialError::PeerRefused(why.clone())),
        Receipt::Ended(_, Outcome::Unable(why)) => Some(TrialError::Failed(why.clone())),
        _ => None,
    });
    let is_through = is_as_scripted && receipts.contains(&Receipt::Finished);
    let unfinished = || TrialError::Failed("the other session did not get through its steps".to_owned());
    hindrance.or((!is_through).then(unfinished)).map_or(Ok(()), Err)
}
