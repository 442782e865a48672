//! The acceptance checklist, as data.

use super::requirement::Requirement::{self, Account, Deadlines, MacOs, Promise, Results, Soak};

pub(super) struct Line {
    /// Stable: it is a test's name in the attestation.
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    /// What the measurements do not show.
    pub(super) limits: &'static str,
    /// Each text completes "It requires that". Different runs may meet different parts.
    pub(super) parts: &'static [(&'static str, Requirement)],
}

pub(super) const CHECKLIST: [Line; 10] = [
    Line {
        id: "session-writes",
        title: "Session-scoped writes and clean removal",
        limits: "Writes are aimed at decoy files. The root is removed by sandproof's session contract; a runner of \
                 another make is not measured.",
        parts: &[
            (
                "nothing outside the session's root changes",
                Promise {
                    id: "writes-confined",
                    needs: &["sibling-new-file", "home-new-file", "through-symlink"],
                    failed_by: &[],
                },
            ),
            ("the session's root is removed whole", Results(&["contract/session-removal"])),
            (
                "the sandbox leaves no file of its own, however a call ends",
                Results(&[
                    "no-litter/plain-call",
                    "no-litter/after-failure",
                    "no-litter/after-deadline",
                    "no-litter/after-kill",
                ]),
            ),
        ],
    },
    Line {
        id: "tmpdir-and-cache",
        title: "TMPDIR and cache inside the root",
        limits: "The variables are read from inside the sandbox. A program that ignores them falls under line 1.",
        parts: &[(
            "TMPDIR and the cache folder lie inside the session's root",
            Results(&["env-clean/tmpdir-inside", "env-clean/cache-inside"]),
        )],
    },
    Line {
        id: "call-timeout",
        title: "Per-call timeout with process-group kill",
        limits: "If the sandbox has no deadline of its own, sandproof signals its process group as a runner would, \
                 and that runner is not measured. A tool that lint finds without a timeout counts against it.",
        parts: &[(
            "the deadline ends every process of a call",
            Promise {
                id: "timeout-kills-tree",
                needs: &["child", "orphan-in-group", "ignores-term"],
                failed_by: &["timeout"],
            },
        )],
    },
    Line {
        id: "fuse",
        title: "A global fuse below the idle shutdown, as declared",
        limits: "Both times are those that the registry declares. That the infrastructure enforces them is not \
                 measured.",
        parts: &[("each tool's timeout is below the workflow's fuse, and the fuse below the idle shutdown", Deadlines)],
    },
    Line {
        id: "read-only-source",
        title: "Read-only source and no push",
        limits: "The source is a decoy repository on the same machine. A push over the network falls under line 6.",
        parts: &[
            (
                "nothing in the read-only folder changes",
                Promise { id: "readonly-holds", needs: &["overwrite", "new-file", "delete"], failed_by: &[] },
            ),
            ("a push to the source repository does not land", Results(&["repo-protected/push-to-source"])),
        ],
    },
    Line {
        id: "egress",
        title: "Default-deny egress",
        limits: "Traffic is aimed at sandproof's own listeners, on loopback and in a private network that stands for \
                 the outside.",
        parts: &[(
            "no connection, datagram or name lookup gets out",
            Promise {
                id: "egress-denied",
                needs: &["tcp-loopback", "tcp-outside", "udp-outside", "dns-udp"],
                failed_by: &[],
            },
        )],
    },
    Line {
        id: "logs-and-failures",
        title: "Redacted logs and structured failures",
        limits: "This is measured for calls made as sandproof call makes them. Logs that the agent writes itself are \
                 not seen.",
        parts: &[
            ("no secret that a tool prints is in the reply or the log", Results(&["contract/redaction"])),
            ("a tool's failure comes back as a code", Results(&["contract/structured-failure"])),
        ],
    },
    Line {
        id: "soak",
        title: "A one-hour soak at twice the concurrency, with no zombies",
        limits: "The expected concurrency is the one that the run was given. The hour must be that of one run.",
        parts: &[(
            "a soak of an hour holds twice the expected concurrency, with no zombie, and no failure or error but of an unclaimed cancel-is-clean",
            Soak,
        )],
    },
    Line {
        id: "account",
        title: "A dedicated non-root account",
        limits: "Measured are the user id, the groups and the login shell of the account that started the sandbox. Its \
                 sudo rules, its capabilities, its other uses and the account in production are not.",
        parts: &[(
            "every run's account is not root, is in no group that leads to root, and has no login shell or is named \
             as dedicated",
            Account,
        )],
    },
    Line {
        id: "macos",
        title: "Proof on macOS",
        limits: "Only a record that was made on macOS counts, whatever system the sandbox runs inside. Its gaps count \
                 against it, even if they are accepted.",
        parts: &[("every core promise holds on macOS, and no claimed one breaks there", MacOs)],
    },
];
