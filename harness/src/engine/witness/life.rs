//! The witness for signs of life. It sees a lingering probe even when that is no descendant of the supervisor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};
use sandproof_conformance::ProbeDir;
use serde::{Deserialize, Serialize};

use super::files::open_plainly;
use crate::engine::os::{self, Process};

/// A heartbeat that has been still for this long has stopped. The probe beats thirty times as often.
pub(crate) const QUIET: Duration = Duration::from_millis(750);
const MOST_SIGNS: usize = 512;
/// The constant's type differs between systems.
const UNLOCKED: i32 = libc::F_UNLCK as _;

/// A user and a group, as the host numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) uid: u32,
    pub(crate) gid: u32,
}

pub(crate) struct LifeSigns {
    desk: ProbeDir,
    signs: BTreeMap<OsString, Sign>,
    /// Whether a lock has been seen. From then on, no lock means no life.
    locks_show: bool,
}

struct Sign {
    file: File,
    locked: bool,
    /// The process that last held the lock, if the host can name it.
    holder: Option<Process>,
    beats: u64,
    last_beat: Option<Instant>,
}

impl LifeSigns {
    pub(crate) fn new(desk: &ProbeDir) -> Self {
        Self { desk: desk.clone(), signs: BTreeMap::new(), locks_show: false }
    }

    /// Finds new signs and reads them all.
    pub(crate) fn look(&mut self) {
        for entry in fs::read_dir(&self.desk.0).into_iter().flatten().flatten().take(2 * MOST_SIGNS) {
            let name = entry.file_name();
            let is_new = name.to_string_lossy().starts_with(ProbeDir::SIGN_PREFIX) && !self.signs.contains_key(&name);
            if is_new
                && self.signs.len() < MOST_SIGNS
                && let Ok(file) = open_plainly(&entry.path())
                // A hard link could lead to a stranger's lock, and the clean-up kills whoever holds one.
                && file.metadata().is_ok_and(|file| file.is_file() && file.nlink() == 1)
            {
                self.signs.insert(name, Sign { file, locked: false, holder: None, beats: 0, last_beat: None });
            }
        }
        for sign in self.signs.values_mut() {
            sign.read();
            self.locks_show |= sign.locked;
        }
    }

    pub(crate) fn alive(&self) -> usize {
        self.signs.values().filter(|sign| self.shows_life(sign)).count()
    }

    /// Whether only a heartbeat says that something lives, which takes [`QUIET`] to disprove.
    pub(crate) fn by_heartbeat_alone(&self) -> bool {
        !self.locks_show && self.alive() > 0
    }

    /// The live processes behind the signs, as far as the host can name them.
    pub(crate) fn holders(&self) -> impl Iterator<Item = Process> {
        self.signs.values().filter_map(Sign::live_holder)
    }

    /// The probe's first process, while it holds.
    pub(crate) fn main(&self) -> Option<Process> {
        self.signs.get(std::ffi::OsStr::new(ProbeDir::MAIN_SIGN))?.live_holder()
    }

    /// Whose the signs are.
    pub(crate) fn owner(&self) -> Option<Owner> {
        let file = self.signs.values().next()?.file.metadata().ok()?;
        Some(Owner { uid: file.uid(), gid: file.gid() })
    }

    /// How many times the probe's first process has rewritten its sign.
    pub(crate) fn main_beats(&self) -> u64 {
        self.signs.get(std::ffi::OsStr::new(ProbeDir::MAIN_SIGN)).map_or(0, |sign| sign.beats)
    }

    fn shows_life(&self, sign: &Sign) -> bool {
        let beats = !self.locks_show && sign.last_beat.is_some_and(|beat| beat.elapsed() < QUIET);
        sign.locked || beats || sign.live_holder().is_some()
    }
}

impl Sign {
    fn read(&mut self) {
        let mut count = [0; 8];
        let beats = self.file.read_exact_at(&mut count, 0).map_or(0, |()| u64::from_le_bytes(count));
        // The first count is written when the sign is made, and shows nothing about later.
        if beats != self.beats && beats > 1 {
            self.last_beat = Some(Instant::now());
        }
        self.beats = beats;
        // SAFETY: `flock` is a plain C struct, for which all zeroes is a valid value.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = libc::F_WRLCK as _;
        self.locked = fcntl(&self.file, FcntlArg::F_GETLK(&mut lock)).is_ok() && i32::from(lock.l_type) != UNLOCKED;
        if self.locked && self.holder.as_ref().is_none_or(|holder| holder.pid != lock.l_pid) {
            self.holder = Some(lock.l_pid).filter(|pid| *pid > 0).and_then(os::process);
        }
    }

    /// A program that closes its descriptors drops the lock and lives on, so the holder is looked up again.
    fn live_holder(&self) -> Option<Process> {
        let holder = self.holder.as_ref()?;
        os::process(holder.pid).filter(|now| now.start == holder.start && now.state != os::State::Zombie)
    }
}
