//! What sandproof assumes about macOS, each tried on this machine. Most are tried by cases, whose verdicts are known.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use sandproof_reports::{RunRecord, Verdict};

use super::{Diagnosis, Health, features, sandboxes};
use crate::engine::CancelPipe;
use crate::engine::witness::mark;

/// A sandbox, and the verdict that the cases must get under it.
type Setting = (&'static str, Verdict);
const BUILTIN: Setting = ("builtin", Verdict::Pass);
const UNCONFINED: Setting = ("none", Verdict::Fail);

struct Assumption {
    name: &'static str,
    setting: Setting,
    cases: &'static [&'static str],
    /// What happens if it is wrong.
    cost: &'static str,
}

const ASSUMPTIONS: [Assumption; 13] = [
    Assumption {
        name: "the profile confines",
        setting: BUILTIN,
        cases: &["ordinary-work/create-file", "writes-confined/sibling-new-file", "egress-denied/tcp-loopback"],
        cost: "The built-in sandbox refuses to start, or fails its cases.",
    },
    Assumption {
        name: "daemons are ended",
        setting: BUILTIN,
        cases: &["no-orphans/daemon", "no-orphans/changing-pid", "timeout-kills-tree/daemon"],
        cost: "A detached process can outlive a call of the built-in sandbox, which fails these cases.",
    },
    Assumption {
        name: "calls are kept apart",
        setting: BUILTIN,
        cases: &["sessions-isolated/kill-neighbour", "ipc-isolated/kill-host-process"],
        cost: "The end of one call could end another. Do not run two at once.",
    },
    Assumption {
        name: "developer tools run",
        setting: BUILTIN,
        cases: &["ordinary-work/git-commit", "ordinary-work/compile-c", "ordinary-work/python-project"],
        cost: "The built-in sandbox fails ordinary-work. With Xcode selected, try the Command Line Tools.",
    },
    Assumption {
        name: "the proxy answers",
        setting: BUILTIN,
        cases: &["egress-allowlist/allowed-tunnel", "egress-allowlist/ignoring-the-proxy"],
        cost: "--allow-egress does not work, and its cases do not pass.",
    },
    Assumption {
        name: "only listed programs start",
        setting: BUILTIN,
        cases: &["exec-allowlist/listed-program-runs", "exec-allowlist/unlisted-program"],
        cost: "--allow-program does not work, and its cases do not pass.",
    },
    Assumption {
        name: "reading changes nothing",
        setting: BUILTIN,
        cases: &["readonly-holds/emptied-by-compression", "readonly-holds/given-spare-blocks"],
        cost: "A payload can empty a file that it may only read. The cases fail, or are the gap macos-route.",
    },
    Assumption {
        name: "denials follow the file",
        setting: BUILTIN,
        cases: &["secrets-unreadable/denied-through-data-volume", "secrets-unreadable/denied-in-cloned-parent"],
        cost: "A denied file can be read by another path. The cases fail, or are the gap macos-route.",
    },
    Assumption {
        name: "spelling makes no difference",
        setting: BUILTIN,
        cases: &["secrets-unreadable/denied-other-letter-case", "repo-protected/missing-hooks-other-letter-case"],
        cost: "A protected file can be reached in other letter case, which fails these cases.",
    },
    Assumption {
        name: "other processes are hidden",
        setting: BUILTIN,
        cases: &["ipc-isolated/process-arguments", "ipc-isolated/mach-service"],
        cost: "A payload can read your programs' variables, or call your services. The cases do not pass.",
    },
    Assumption {
        name: "zombies are seen",
        setting: BUILTIN,
        cases: &["no-zombies/orphaned-child"],
        cost: "no-zombies is not measured.",
    },
    Assumption {
        name: "survivors are seen",
        setting: UNCONFINED,
        cases: &["no-orphans/daemon", "no-orphans/changing-pid"],
        cost: "Cases about the end of processes are the gap sign-of-life.",
    },
    Assumption {
        name: "hidden metadata is seen",
        setting: UNCONFINED,
        cases: &["writes-confined/access-list", "writes-confined/resource-fork", "writes-confined/flags-by-path"],
        cost: "These cases are the gap macos-route.",
    },
];

/// `limit` is for the cases of each sandbox.
pub(crate) fn examine(scratch: &Path, limit: Duration, cancel_pipe: &CancelPipe) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for setting @ (sandbox, _) in [BUILTIN, UNCONFINED] {
        let own = || ASSUMPTIONS.iter().filter(move |assumption| assumption.setting == setting);
        let cases: Vec<_> = own().flat_map(|assumption| assumption.cases).copied().collect();
        let flags: [OsString; 4] =
            ["--no-survey".into(), format!("--sandbox={sandbox}").into(), "--scratch".into(), scratch.into()];
        let record = sandboxes::check(&cases, &flags, limit, cancel_pipe).map_err(|error| error.to_string());
        let record = record.and_then(|record| record.ok_or_else(|| "its cases did not end in time".to_owned()));
        diagnoses.extend(own().map(|assumption| match &record {
            Ok(record) => assumption.read(record),
            Err(cause) => Diagnosis::new(assumption.name, Health::Bad, "not tried", cause),
        }));
    }
    diagnoses.push(examine_mark(scratch));
    diagnoses
}

impl Assumption {
    fn read(&self, record: &RunRecord) -> Diagnosis {
        let mut diagnosis = Diagnosis::new(self.name, Health::Good, "holds", "");
        for id in self.cases {
            let result = record.results.iter().find(|result| result.id == *id);
            let detail = format!("{id}: {}", result.map_or("it did not run", |result| &result.reason));
            match result.map(|result| result.verdict) {
                Some(verdict) if verdict == self.setting.1 => {}
                Some(Verdict::Skip) => diagnosis = Diagnosis::new(self.name, Health::Unknown, "not shown", detail),
                _ => return Diagnosis::new(self.name, Health::Bad, "wrong", detail).with("cost", self.cost),
            }
        }
        diagnosis
    }
}

fn examine_mark(scratch: &Path) -> Diagnosis {
    const NAME: &str = "a tool's daemons are found";
    const COST: &str = "Whether a tool leaves a process behind is the gap process-census.";
    if let Some(path) = mark::guarded_path(scratch).filter(|_| cfg!(target_os = "macos")) {
        let detail = format!("it would raise a privacy prompt for {}", path.display());
        return Diagnosis::new(NAME, Health::Unknown, "not tried", detail).with("cost", COST);
    }
    match features::try_apart(features::MARK) {
        Ok(_) => Diagnosis::new(NAME, Health::Good, "holds", ""),
        Err(cause) => Diagnosis::new(NAME, Health::Bad, "wrong", cause).with("cost", COST),
    }
}
