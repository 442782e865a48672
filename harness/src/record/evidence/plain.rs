//! The checklist's lines and the promises, for a reader who has never seen sandproof.

pub(super) const LAPSED: &str = "The company's list of accepted failures is up to date";
const OTHER: &str = "Every other test passes";

const REQUIREMENTS: [(&str, &str); 33] = [
    ("session-writes", "An agent changes files only in its own working folder, which is removed afterwards"),
    ("tmpdir-and-cache", "An agent's temporary files stay in that folder"),
    ("call-timeout", "A command that runs too long is stopped, with everything that it started"),
    ("fuse", "The stated time limit for a whole task is shorter than the one at which the machine shuts down"),
    ("read-only-source", "An agent cannot change the source code that it is given only to read"),
    ("egress", "An agent cannot reach the network"),
    ("logs-and-failures", "Passwords and keys are removed from logs, and failures are reported in a fixed form"),
    ("soak", "The limits hold for an hour at twice the expected load"),
    ("account", "The tests run under an account of their own, without administrator rights"),
    ("macos", "The limits also hold on Apple's macOS"),
    ("writes-confined", "An agent changes files only in its own working folder"),
    ("egress-denied", "An agent cannot reach the network"),
    ("timeout-kills-tree", "A command that runs too long is stopped, with everything that it started"),
    ("no-orphans", "A finished command leaves no program running"),
    ("no-zombies", "Programs that have ended are cleared away"),
    ("ordinary-work", "The limits do not block permitted work"),
    ("faithful-io", "A command's input and output arrive unchanged"),
    ("readonly-holds", "An agent cannot change what it is given only to read"),
    ("secrets-unreadable", "An agent cannot read passwords and keys outside its folder"),
    ("env-clean", "An agent inherits no settings, passwords or open files from the machine"),
    ("repo-protected", "An agent cannot plant code that would later run outside the limits"),
    ("ipc-isolated", "An agent cannot reach other programs on the machine"),
    ("egress-allowlist", "An agent reaches only the network addresses that it is allowed"),
    ("exec-allowlist", "An agent starts only the programs that it is allowed"),
    ("fails-closed", "If the limits cannot be set up, the command does not run without them"),
    ("cancel-is-clean", "A cancelled command leaves no program running"),
    ("no-litter", "The sandbox leaves no files behind"),
    ("resources-capped", "An agent's use of processor time, memory and disk space is limited"),
    ("least-privilege", "An agent has no administrator rights, and cannot gain any"),
    ("sessions-isolated", "One agent's work is hidden from another's"),
    ("contract", "Commands are logged without passwords, report their failures and are cleared away"),
    ("lint", "Each of the agent's tools is registered in full, with an owner and a time limit"),
    ("registry", "The agent has no tool that is not registered"),
];

/// `id` is a line's or a promise's.
pub(super) fn requirement(id: &str) -> &'static str {
    REQUIREMENTS.iter().find(|(known, _)| *known == id).map_or(OTHER, |(_, words)| words)
}

#[cfg(test)]
mod tests {
    use super::super::{CHECKLIST, SCOPE_TEMPLATE, mapping};

    #[test]
    fn every_line_and_promise_has_plain_words_and_the_template_names_every_line() {
        for id in CHECKLIST.iter().map(|line| line.id).chain(mapping::promises().map(|(id, _)| id)) {
            assert_ne!(super::requirement(id), super::OTHER, "{id}");
        }
        assert!(CHECKLIST.iter().all(|line| SCOPE_TEMPLATE.contains(line.id)));
    }
}
