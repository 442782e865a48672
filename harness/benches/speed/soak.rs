//! The soak's calls per second, against a bare loop at the same concurrency.

use std::cell::Cell;
use std::fs;

use crate::cost::{Cost, Load};
use crate::floor;
use crate::subject::Subject;
use crate::table::{Line, Target};

const SECONDS: &str = "6s";
/// The soak runs twice as many calls at once as it is told to expect.
const EXPECTED: usize = 4;
/// With no registry, three calls in 25 are sessions, which in a soak of this length last from 0.5 to 1 s.
const SESSIONS: [&str; 3] = ["0.6", "0.75", "0.9"];
const MIX: usize = 25;
/// Enough for each bare loop to run for a few seconds.
const BARE_CALLS: usize = 1000;

/// What the soak calls on top of a registry's tools counts against it, since the bare loop leaves that out.
pub(crate) fn rates(subject: &Subject) -> Vec<Line> {
    let sessions = SESSIONS.map(|seconds| vec!["/usr/bin/sleep", seconds]);
    let mix = (0..MIX).map(|call| sessions.get(call).cloned().unwrap_or_else(|| vec!["/usr/bin/true"])).collect();
    let tool = |what, payload: &[&'static str]| {
        let registry =
            format!("[tools.payload]\ncommand = {payload:?}\ntimeout = '10s'\nexamples = [{{ input = {{}} }}]\n");
        fs::write(subject.path("registry.toml"), registry).unwrap();
        compare(subject, what, &["--config", &subject.path("registry.toml")], vec![payload.to_vec()], BARE_CALLS)
    };
    vec![
        compare(subject, "the probe's workloads", &[], mix, BARE_CALLS / 2),
        tool("a tool that starts Python", &["/usr/bin/python3", "-I", "-c", "import json"]),
        tool("a tool that is `true`", &["/usr/bin/true"]),
    ]
}

/// Both costs are for one call.
fn compare(subject: &Subject, what: &str, flags: &[&str], payloads: Vec<Vec<&str>>, launches: usize) -> Line {
    let (expected, concurrency, seed) = (EXPECTED.to_string(), 2 * EXPECTED, Cell::new(0));
    let soak = || {
        let seed = seed.replace(seed.get() + 1).to_string();
        let load = ["--duration", SECONDS, "--concurrency", &expected, "--seed", &seed];
        let (cost, record) = subject.run(&[&["soak", "--sandbox", "bubblewrap"], &load[..], flags].concat(), &[]);
        let soak = record.soak.expect("a soak's record has its figures");
        assert_eq!(soak.target_concurrency, concurrency);
        // The first sample also counts the calls of the warm-up, and the last those that were under way at the end.
        let [first, between @ .., _] = &soak.samples[..] else { panic!("the soak has no samples") };
        let seconds = (between[between.len() - 1].at_ms - first.at_ms) as f64 / 1000.0;
        let calls: u64 = between.iter().map(|sample| sample.calls).sum();
        Cost { wall: seconds / calls as f64, cpu: cost.cpu / soak.calls as f64, ..cost }
    };
    let adapter = floor::adapter(&[]);
    let commands = payloads.iter().map(|payload| floor::command(subject, &adapter, payload)).collect();
    let load = Load { commands, launches, concurrency };
    let bare = || {
        let cost = subject.cost(&load, &[]);
        Cost { wall: cost.wall / launches as f64, cpu: cost.cpu / launches as f64, ..cost }
    };
    let (work, reference) = (format!("a soak of {what}"), "bare loop".to_owned());
    Line { work, reference, pairs: subject.pairs(1, soak, bare), target: Target::Rate(0.7) }
}
