//! Real sessions, in which Landlock's signal scope stands in for Seatbelt's `same-sandbox`.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, Scope};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, setsid};

use super::*;
use crate::init::exit_after;

/// Each of these processes holds the payload's output open, and ends by itself when the test does.
const CHILD: &str = "exec 3<&0; cat <&3 &";
const DAEMONS: &str = "exec 3<&0; for each in 0 1 2 3 4 5 6 7 8 9; do setsid sh -c 'cat <&3 &'; done";
const CHANGING_PID: &str = "setsid sh -c 'hop() { sleep 0.005; [ $1 = 0 ] || hop $(($1 - 1)) & }; hop 600'";

fn scope() -> Option<RulesetCreated> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal);
    ruleset.and_then(Ruleset::create).ok()
}

/// Runs `test` in a process that leads a session.
fn as_init(test: impl FnOnce()) {
    if scope().is_none() {
        assert!(std::env::var_os("CI").is_none(), "this test needs Landlock's signal scope");
        return eprintln!("NOT RUN: this test needs Landlock's signal scope");
    }
    let init = forked(|| setsid().map_or(1, |_| (test(), 0).1));
    assert_eq!(waitpid(init, None), Ok(WaitStatus::Exited(init, 0)));
}

fn forked(life: impl FnOnce() -> u8) -> Pid {
    // SAFETY: the C library keeps allocation sound across a fork, and the child never returns.
    match unsafe { fork() }.unwrap() {
        ForkResult::Parent { child } => child,
        ForkResult::Child => exit_after(life),
    }
}

/// What a payload left when it ended.
struct Left {
    _input: PipeWriter,
    output: PipeReader,
}

impl Left {
    fn by(script: &str, tracker: &Tracker, confinement: Option<RulesetCreated>) -> Self {
        let ((stdin, input), (output, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let payload = forked(|| {
            confinement.map(RulesetCreated::restrict_self).transpose().unwrap();
            tracker.start_keeper().unwrap();
            panic!("{}", Command::new("sh").args(["-c", script]).stdin(stdin).stdout(stdout).exec())
        });
        assert_eq!(waitpid(payload, None), Ok(WaitStatus::Exited(payload, 0)));
        Self { _input: input, output }
    }

    fn lives(&self) -> bool {
        poll(&mut [PollFd::new(self.output.as_fd(), PollFlags::POLLIN)], 100_u8) == Ok(0)
    }
}

/// A young process of the same user that is no part of the session.
fn stranger(mut confinement: Option<RulesetCreated>) -> Child {
    let leave = move || {
        confinement.take().map(RulesetCreated::restrict_self).transpose().map_err(io::Error::other)?;
        Ok(setsid().map(drop)?)
    };
    let mut command = Command::new("cat");
    // SAFETY: the process has one thread.
    unsafe { command.pre_exec(leave) }.stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
fn daemons_that_polling_misses_are_ended_and_strangers_are_spared() {
    as_init(|| {
        for script in [DAEMONS, CHANGING_PID] {
            let mut tracker = Tracker::new().unwrap();
            let (left, strangers) = (Left::by(script, &tracker, scope()), [None, scope()].map(stranger));
            tracker.refresh();
            tracker.tree.end();
            assert!(left.lives());
            let keeper = tracker.keeper.process().unwrap().pid;
            assert_eq!(tracker.end(), Ok(()));
            assert!(!left.lives() && table::running(keeper).is_none());
            assert!(strangers.into_iter().all(|mut stranger| stranger.wait().unwrap().success()));
        }
    });
}

#[test]
fn the_loss_of_the_keeper_is_reported_and_polling_still_ends_what_it_finds() {
    as_init(|| {
        for (signal, script, is_missed) in [(Signal::SIGKILL, DAEMONS, true), (Signal::SIGSTOP, CHILD, false)] {
            let mut tracker = Tracker::new().unwrap();
            let (left, mut stranger) = (Left::by(script, &tracker, scope()), stranger(None));
            tracker.refresh();
            let keeper = tracker.keeper.process().unwrap().pid;
            kill(keeper, signal).unwrap();
            assert!(left.lives());
            assert_eq!(tracker.end(), Err(Doubt::KeeperLost));
            assert!(left.lives() == is_missed && table::running(keeper).is_none());
            assert!(stranger.wait().unwrap().success());
        }
    });
}

#[test]
fn no_keeper_is_started_where_it_could_signal_the_init() {
    as_init(|| {
        let mut tracker = Tracker::new().unwrap();
        let left = Left::by(CHILD, &tracker, None);
        tracker.refresh();
        assert!(tracker.keeper.process().is_none() && left.lives());
        assert_eq!(tracker.end(), Err(Doubt::NoBoundary));
        assert!(!left.lives());
    });
}

#[test]
fn a_payload_that_never_started_leaves_no_doubt() {
    as_init(|| assert_eq!(Tracker::new().unwrap().end(), Ok(())));
}
