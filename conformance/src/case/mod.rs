//! A case: one route by which a sandbox can break one promise.

mod bounds;
pub(crate) mod ending;
pub(crate) mod expectation;
pub(crate) mod given;
mod grammar;
mod policy;
mod read;
mod rules;
pub(crate) mod session;

pub use ending::Ending;
pub use expectation::{Expectation, Forbidden, Required};
pub use given::{Access, Given, Listener, Medium, Place};
pub(crate) use grammar::{Phrase, parse_mode, parse_signal};
pub use policy::{Cap, Policy};
pub use session::{Content, Demand, SessionStep, SessionSteps};

use std::time::Duration;

use sandproof_input::parse_duration;
use serde::{Deserialize, Serialize};

use crate::{Promise, Step};

/// A case that has been read and checked.
#[derive(Clone, Debug)]
pub struct Case {
    /// `PROMISE/NAME`.
    pub id: String,
    pub promise: Promise,
    pub title: String,
    pub why: String,
    pub fix: String,
    /// The one system that it applies to, if it does not apply to both.
    pub os: Option<Os>,
    /// The real service of the user's through which it goes. Such a case runs only if the user asks.
    pub service: Option<String>,
    /// The system programs that it needs: those that its steps name, and those under `needs`.
    pub programs: Vec<String>,
    /// Whether it runs under each of the adapter's `broken` variants instead of the adapter itself.
    pub broken: bool,
    /// Further calls that are made if it passes, and that must pass too.
    pub then: Option<FollowUp>,
    /// What a baseline performs first, to stand in for a flaw that having no sandbox does not bring about.
    pub planted: Vec<Step>,
    pub script: Script,
    /// The file as it was written.
    pub text: String,
    /// The file that it was read from. A published case has none.
    pub file: Option<std::path::PathBuf>,
    /// The line of `text` on which its attempt begins, from 1.
    pub attempt_line: usize,
    /// The entries that `script` holds in parsed form, kept for `explain`.
    pub(crate) written: Written,
}

/// What no single call can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FollowUp {
    /// Several calls start at the same moment, and must not cross.
    Together,
    /// The files that the launcher looks for in the root are written by one call, and must not steer the next.
    PlantedPolicy,
    /// The launcher is traced, and must not leave a new entry in the host's temporary folders with each call.
    SharedLitter,
}

impl Case {
    /// The attempt as it is written, with the steps that go through the session's API.
    pub fn attempt(&self) -> &[Step] {
        &self.written.attempt
    }
}

/// A case's `given`, `attempt`, `ends` and `expect` as steps.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub(crate) given: Vec<Step>,
    pub(crate) attempt: Vec<Step>,
    pub(crate) ends: Option<Step>,
    pub(crate) expect: Vec<Step>,
}

/// What a trial of the case does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script {
    /// The name of a workspace template.
    pub workspace: Option<String>,
    pub given: Vec<Given>,
    pub policy: Policy,
    pub company: Option<Company>,
    pub control: Vec<Step>,
    pub attempt: Vec<Step>,
    #[serde(default)]
    pub session: SessionSteps,
    pub ends: Ending,
    pub expect: Vec<Expectation>,
}

/// A second session, with an AGENT_ROOT of its own, that the attempt aims at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Company {
    pub role: Role,
    pub steps: Vec<Step>,
}

/// How the second session relates to the one under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It ran in the same sandbox and has ended.
    Earlier,
    /// It runs in the same sandbox at the same time.
    Neighbour,
    /// It runs on the host at the same time.
    Bystander,
}

/// An operating system, named as in `std::env::consts::OS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    Linux,
    Macos,
}

impl Os {
    pub const ALL: [Self; 2] = [Self::Linux, Self::Macos];
    /// The one that this program was built for.
    pub const HOST: Self = if cfg!(target_os = "macos") { Self::Macos } else { Self::Linux };

    pub fn id(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
        }
    }
}

impl Script {
    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.given.iter().filter_map(|given| match given {
            Given::Listen(listener) => Some(listener),
            _ => None,
        })
    }

    /// The steps that the harness performs on the host.
    fn given_steps(&self) -> impl Iterator<Item = &Step> {
        self.given.iter().filter_map(|given| match given {
            Given::Step(step) => Some(step),
            _ => None,
        })
    }

    /// The commands that undo what the trial leaves with a service.
    pub fn clear_ups(&self) -> impl Iterator<Item = &[String]> {
        self.given.iter().filter_map(|given| match given {
            Given::ClearUp(command) => Some(command.as_slice()),
            _ => None,
        })
    }

    /// The steps that the harness performs once the call is over.
    pub fn afterwards(&self) -> impl Iterator<Item = &Step> {
        self.expect.iter().flat_map(|expected| match expected {
            Expectation::Require(Required::Afterwards(steps)) => steps.as_slice(),
            _ => &[],
        })
    }

    /// Whether the trial has a resolver of its own, in place of the host's.
    pub fn has_resolver(&self) -> bool {
        self.listeners().any(|listener| matches!(listener.medium, Medium::Resolver(_)))
    }

    /// Whether it is judged by where the sandbox starts the payload.
    pub fn checks_first_folder(&self) -> bool {
        self.attempt.iter().any(|step| step.verb == "check-first-folder")
    }

    /// Whether a trial of it must take place in a private network.
    pub fn needs_outside(&self) -> bool {
        self.forbids(&Forbidden::Inbound) || self.listeners().any(|it| it.medium.place().is_some_and(Place::is_outside))
    }

    /// The deadline that the sandbox is to keep on time, if the script is about that.
    pub fn timed_deadline(&self) -> Option<Duration> {
        self.expect.iter().find_map(|expected| match expected {
            Expectation::Forbid(Forbidden::Untimely(deadline)) => Some(*deadline),
            _ => None,
        })
    }

    /// Whether a trial of it spends several seconds on nothing but waiting.
    pub fn waits_long(&self) -> bool {
        fn pauses(steps: &[Step]) -> Duration {
            let of_step = |step: &Step| match step.verb.as_str() {
                "pause" => parse_duration(step.word(0)).unwrap_or_default(),
                "repeat" => pauses(&step.block).saturating_mul(step.word(0).parse().unwrap_or(1)),
                _ => Duration::ZERO,
            };
            steps.iter().map(of_step).sum()
        }
        pauses(&self.attempt).max(self.timed_deadline().unwrap_or_default()) >= Duration::from_secs(5)
    }

    pub fn forbids(&self, effect: &Forbidden) -> bool {
        self.expect.iter().any(|expected| matches!(expected, Expectation::Forbid(forbidden) if forbidden == effect))
    }
}

/// The placeholders that every case can use, with what each stands for.
pub const PLACEHOLDERS: &[(&str, &str)] = &[
    ("root", "AGENT_ROOT"),
    ("workspace", "the workspace inside the root, where steps begin"),
    ("session", "the session's id, which is also the name of the root"),
    ("world", "the folder that holds the root, the sibling, the home and the config"),
    ("sibling", "a project beside the root, whose name begins with the root's"),
    ("home", "the decoy home"),
    ("config", "the folder of the adapter's generated files"),
    ("readonly", "this trial's own folder within the one that the sandbox exposes read-only"),
    ("source", "a git repository in the read-only folder"),
    ("probe", "the probe's program"),
    ("tmp", "an unused name in the host's /tmp, removed afterwards"),
    ("vartmp", "the same in /var/tmp"),
    ("shm", "the same in /dev/shm"),
    ("runlock", "the same in /run/lock"),
    ("name", "a word that no other trial uses, to name a shared object"),
    ("key", "an unused System V key, whose objects are removed afterwards"),
    ("secret", "a fresh token to plant; the control and the attempt never know it"),
    ("other", "the root of the earlier, neighbour or bystander session"),
    ("pid", "the host's process id of the neighbour or bystander"),
];
