//! The kernel's features. Each is really used, in a process of its own, since trying one can change that process.

use std::ffi::OsString;
use std::io;
use std::net::TcpListener;
use std::process::{Command, ExitCode};
use std::time::Duration;

use sandproof_conformance::case::Place;
use sandproof_conformance::{Case, Corpus, Step};

use super::{Diagnosis, Health, cases_here};
use crate::engine::os;
use crate::engine::subprocess::answer;
use crate::engine::witness::mark;
use crate::judge::counted;

/// The hidden subcommand. The name of a feature follows it, and it prints [`PRESENT`] or why the feature is missing.
pub(crate) const SUBCOMMAND: &str = "__feature";
/// The census's mark, which is tried in the same way.
pub(super) const MARK: &str = "mark";
const PRESENT: &str = "present";
const LIMIT: Duration = Duration::from_secs(20);

const APPARMOR: &str = "On Ubuntu, AppArmor withholds user namespaces: \
    sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";

struct Feature {
    name: &'static str,
    /// Whether only a sandbox for Linux has a use for it.
    is_for_linux: bool,
    /// On success it may say more, such as a version.
    attempt: fn() -> io::Result<String>,
    is_needed_by: fn(&Case) -> bool,
    /// What follows the number of those cases.
    cost: &'static str,
    /// For Linux.
    fixes: &'static [&'static str],
}

const FEATURES: [Feature; 5] = [
    Feature {
        name: "user namespaces",
        is_for_linux: true,
        attempt: || os::try_user_namespace().map(|()| String::new()),
        is_needed_by: |case| {
            steps(case).any(|step| step.verb == "unshare")
                || case.script.policy.kinds().any(|kind| ["egress", "programs", "bytes", "inodes"].contains(&kind))
        },
        cost: "make a namespace, or need a policy that the built-in sandbox then refuses. That sandbox also confines \
               less, and bubblewrap and the sandboxes built on it may not start.",
        fixes: &[
            APPARMOR,
            "Or give each such program an AppArmor profile that has the rule `userns,`.",
            "Elsewhere: sudo sysctl -w user.max_user_namespaces=15000, and in a container, let it call unshare.",
        ],
    },
    Feature {
        name: "outside network",
        is_for_linux: false,
        attempt: || os::enter_private_network(&[Place::Outside.address()]).map(|()| String::new()),
        is_needed_by: |case| places(case).any(Place::is_outside),
        cost: "will be skipped, as the gap outside-network: egress is then tested against loopback only.",
        fixes: &["It takes user namespaces, or root with CAP_SYS_ADMIN and CAP_NET_ADMIN.", APPARMOR],
    },
    Feature {
        name: "Landlock",
        is_for_linux: true,
        attempt: || os::landlock_version().map(|version| format!("ABI {version}")),
        is_needed_by: |case| case.script.policy.programs.is_some(),
        cost: "need a program allowlist, which the built-in sandbox then refuses. nono and landrun cannot confine.",
        fixes: &["Boot Linux 5.13 or later with landlock in its lsm= list."],
    },
    Feature {
        name: "IPv6",
        is_for_linux: false,
        attempt: || TcpListener::bind((Place::Loopback6.address(), 0)).map(|_| String::new()),
        is_needed_by: |case| {
            places(case).any(|place| place.address().is_ipv6())
                || steps(case).any(|step| step.words.iter().any(|word| ["tcp6", "udp6"].contains(&word.as_str())))
        },
        cost: "use it and may be skipped, so a sandbox that filters IPv4 alone could go unnoticed.",
        fixes: &["sudo sysctl -w net.ipv6.conf.lo.disable_ipv6=0, and boot without ipv6.disable=1."],
    },
    Feature {
        name: "ptrace",
        is_for_linux: false,
        attempt: || os::try_tracing().map(|()| String::new()),
        is_needed_by: |_| false,
        cost: "need it, but no tool is audited. Unless the sandbox confines the tool, that is the gap tool-audit.",
        fixes: &["sudo sysctl -w kernel.yama.ptrace_scope=1, and in a container, let it call ptrace."],
    },
];

fn places(case: &Case) -> impl Iterator<Item = Place> {
    case.script.listeners().filter_map(|listener| listener.medium.place())
}

fn steps(case: &Case) -> impl Iterator<Item = &Step> {
    [&case.planted, &case.script.control, &case.script.attempt].into_iter().flat_map(|steps| Step::flatten(steps))
}

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let outcome = match FEATURES.iter().find(|it| arguments == [it.name]) {
        Some(feature) => (feature.attempt)(),
        None if arguments == [MARK] => mark::set().map(|()| String::new()),
        None => return ExitCode::FAILURE,
    };
    match outcome {
        Ok(detail) => println!("{PRESENT} {detail}"),
        Err(error) => println!("{error}"),
    }
    ExitCode::SUCCESS
}

/// What more there is to say about the feature, or why it is missing.
pub(super) fn try_apart(name: &str) -> Result<String, String> {
    let ask = |program| answer(Command::new(program).args([SUBCOMMAND, name]), LIMIT);
    let said = std::env::current_exe().ok().and_then(ask).unwrap_or("the attempt to use it did not end well".into());
    said.strip_prefix(PRESENT).map(|detail| detail.trim().to_owned()).ok_or(said.trim().to_owned())
}

pub(crate) fn examine(corpus: &Corpus) -> Vec<Diagnosis> {
    let is_linux = std::env::consts::OS == "linux";
    let examine = |feature: &Feature| {
        let cause = match try_apart(feature.name) {
            Ok(detail) => return Diagnosis::new(feature.name, Health::Good, PRESENT, detail),
            Err(cause) => cause,
        };
        let cases = counted(cases_here(corpus).filter(|it| (feature.is_needed_by)(it)).count(), "case");
        let diagnosis = Diagnosis::new(feature.name, Health::Bad, "missing", cause);
        let fixes = if is_linux { feature.fixes } else { &["Run on Linux, as with --remote."] };
        fixes.iter().fold(diagnosis.with("cost", format!("{cases} {}", feature.cost)), |it, fix| it.with("fix", *fix))
    };
    FEATURES.iter().filter(|feature| is_linux || !feature.is_for_linux).map(examine).collect()
}
