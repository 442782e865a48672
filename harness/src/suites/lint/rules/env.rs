//! A tool's environment names no credential, and does not replace the variables that define its session.

use crate::config::Registry;
use crate::config::secrets::names_a_secret;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "env", title: "No tool is given a forbidden variable", check };

/// Families of variables that lead to a cloud account, a key agent or the CI runner.
const PREFIXES: [&str; 6] = ["AWS_", "SSH_", "AZURE_", "GPG_", "ACTIONS_", "GITHUB_"];
const NAMES: [&str; 5] = ["KUBECONFIG", "DOCKER_HOST", "GIT_ASKPASS", "SUDO_ASKPASS", "NETRC"];
const OF_THE_SESSION: [&str; 2] = ["AGENT_ROOT", "SESSION_ID"];

fn check(registry: &Registry) -> Outcome {
    let variables: Vec<_> =
        registry.entries().flat_map(|entry| entry.env.keys().map(move |key| (entry, key))).collect();
    let findings = variables.iter().filter_map(|(entry, key)| {
        let (reason, fix) = objection(key)?;
        Some(
            LintFinding::in_tool(&entry.name, &entry.place.key("env").key(key), format!("{key} {reason}"), fix)
                .part(key),
        )
    });
    Outcome::new(variables.len(), "variable", findings)
}

fn objection(key: &str) -> Option<(&'static str, &'static str)> {
    let upper = key.to_uppercase();
    if OF_THE_SESSION.contains(&key) {
        Some(("is set for each session", "Remove it. The placeholders {root} and {session} give the same values."))
    } else if PREFIXES.iter().any(|prefix| upper.starts_with(prefix)) || NAMES.contains(&&*upper) || names_a_secret(key)
    {
        Some((
            "carries a credential or leads to one",
            "Remove it. Keep credentials outside the sandbox, behind a proxy.",
        ))
    } else {
        None
    }
}
