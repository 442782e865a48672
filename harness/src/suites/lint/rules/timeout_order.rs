//! Each deadline fires before the one around it, so that the innermost, most telling error is the one reported.

use std::time::Duration;

use humantime::format_duration;

use crate::config::registry::Kind;
use crate::config::{Registry, Target};
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule =
    Rule { code: "timeout-order", title: "HTTP timeout < tool timeout < workflow fuse < idle shutdown", check };

const FIX: &str = "Change one of the two, so that http < each tool's timeout < fuse < idle.";

/// A deadline's name and length, if it is set.
type Deadline = Option<(&'static str, Duration)>;

fn check(registry: &Registry) -> Outcome {
    let timeouts = &registry.timeouts;
    let [http, fuse, idle] = [("http", timeouts.http), ("fuse", timeouts.fuse), ("idle", timeouts.idle)]
        .map(|(key, length)| Some((key, length?)));
    let mut findings = Vec::new();
    for (inner, outer) in [(http, fuse.or(idle)), (fuse, idle)] {
        if let Some(((key, _), reason)) = inner.zip(disorder(inner, outer)) {
            findings
                .push(LintFinding::new("[timeouts]", &registry.place.key("timeouts").key(key), reason, FIX).part(key));
        }
    }
    // A server's tool that has no timeout of its own is covered by the server's.
    let served = Target::all(registry).filter(|tool| matches!(tool.kind, Kind::Served(..)));
    let own =
        served.filter(|tool| tool.place.key("timeout").is_written()).map(|tool| (tool.name, tool.timeout, tool.place));
    let tools: Vec<_> =
        registry.entries().map(|entry| (entry.name.clone(), entry.timeout, &entry.place)).chain(own).collect();
    for (name, timeout, place) in &tools {
        let tool = Some(("its timeout", *timeout));
        let reason = disorder(http, tool).or_else(|| disorder(tool, fuse.or(idle)));
        findings.extend(reason.map(|reason| LintFinding::in_tool(name, &place.key("timeout"), reason, FIX)));
    }
    let set = [http, fuse, idle].iter().flatten().count();
    Outcome::new(if set == 0 { 0 } else { set + tools.len() }, "deadline", findings)
}

fn disorder(inner: Deadline, outer: Deadline) -> Option<String> {
    let ((inner, short), (outer, long)) = inner.zip(outer)?;
    (short >= long).then(|| {
        format!("{inner} ({}) is not shorter than {outer} ({})", format_duration(short), format_duration(long))
    })
}
