//! A mark that every descendant of the supervisor inherits, by which the census finds an orphan that it cannot adopt.
//!
//! On macOS it is the "responsible process", which only private calls set and read. So it counts only after a
//! self-test in the same process. A program can shed it on purpose, and is then left to the polling.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use nix::unistd::{Pid, setsid};

use crate::engine::os;

/// An orphan in another session that has started a program. It prints its pid, and lives until its input ends.
const DECOY: &str = "exec 3<&0; /bin/sh -c 'echo $$; read line' <&3 &";
/// macOS asks the user before a program uses these folders of the home, or any other volume.
const GUARDED: [&str; 6] =
    ["Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage", "/Volumes"];

static IS_CONFIRMED: AtomicBool = AtomicBool::new(false);

/// Marks the descendants of this process, and tests that. On macOS the program starts anew, so call it first.
pub(crate) fn set() -> io::Result<()> {
    os::mark_descendants()?;
    self_test(os::marked_by)?;
    IS_CONFIRMED.store(true, Ordering::Relaxed);
    Ok(())
}

pub(super) fn is_confirmed() -> bool {
    IS_CONFIRMED.load(Ordering::Relaxed)
}

/// Whether every process that has appeared since the table was `listed` is a stranger. A member that ended while the
/// table was read may have left a child, and so may a newcomer that ends before its mark is read.
pub(super) fn is_on_no_newcomer(
    listed: Vec<i32>,
    mut list: impl FnMut() -> Vec<i32>,
    marked_by: impl Fn(i32) -> Option<i32>,
) -> bool {
    const MOST_LOOKS: usize = 16;
    let mut seen = HashSet::<i32>::from_iter(listed);
    for _ in 0..MOST_LOOKS {
        let marks: Vec<_> = list().into_iter().filter(|pid| seen.insert(*pid)).map(&marked_by).collect();
        if marks.contains(&Some(Pid::this().as_raw())) {
            return false;
        } else if !marks.contains(&None) {
            return true;
        }
    }
    false
}

/// A path of the run's for which the mark would raise a privacy prompt: it ends the terminal's permissions.
pub(crate) fn guarded_path(scratch: &Path) -> Option<PathBuf> {
    let used = [std::env::current_exe(), std::env::current_dir(), scratch.canonicalize()];
    let home = std::env::home_dir().unwrap_or_default();
    used.into_iter().flatten().find(|path| is_guarded(path, &home))
}

fn is_guarded(path: &Path, home: &Path) -> bool {
    GUARDED.iter().any(|folder| path.starts_with(home.join(folder)))
}

fn self_test(marked_by: impl Fn(i32) -> Option<i32>) -> io::Result<()> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", DECOY]).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: setsid is async-signal-safe.
    let mut parent = unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) }.spawn()?;
    let (_input, output) = (parent.stdin.take(), parent.stdout.take());
    parent.wait()?;
    let decoy = output.and_then(|output| BufReader::new(output).lines().next()?.ok()?.parse().ok());
    let is_marked = |pid| marked_by(pid) == Some(Pid::this().as_raw());
    if !decoy.is_some_and(is_marked) {
        Err(io::Error::other("a detached decoy did not have the mark"))
    } else if is_marked(Pid::parent().as_raw()) {
        Err(io::Error::other("a stranger had the mark"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_that_misses_the_decoy_or_takes_in_a_stranger_is_not_trusted() {
        let (own, parent) = (Pid::this().as_raw(), Pid::parent().as_raw());
        assert!(self_test(|pid| Some(if pid == parent { 1 } else { own })).is_ok());
        assert!(self_test(|_| None).is_err());
        assert!(self_test(|_| Some(own)).is_err());
        assert!(self_test(|pid| Some(os::process(pid)?.parent)).is_err());
    }

    #[test]
    fn a_member_that_keeps_changing_its_pid_is_not_lost_between_two_listings() {
        let (stranger, gone, member) = (1, 2, 3);
        let is_clear = |newcomers: &[i32]| {
            let mut listings = newcomers.iter().map(|pid| vec![*pid]);
            let marked_by = |pid| (pid != gone).then(|| if pid == member { Pid::this().as_raw() } else { 0 });
            is_on_no_newcomer(Vec::new(), || listings.next().unwrap(), marked_by)
        };
        assert!(is_clear(&[stranger]) && is_clear(&[gone, stranger]) && is_clear(&[gone, gone]));
        assert!(!is_clear(&[member]) && !is_clear(&[gone, member]));
    }

    #[test]
    fn the_folders_that_need_permission_are_known() {
        let paths = ["/Users/me/Documents/app", "/Volumes/Big/app", "/Users/me/code/Documents", "/opt/homebrew/bin"];
        assert_eq!(paths.map(|path| is_guarded(path.as_ref(), "/Users/me".as_ref())), [true, true, false, false]);
    }
}
