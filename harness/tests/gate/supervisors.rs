//! A supervisor holds one trial after another, and none of them inherits anything from the one before.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;

use sandproof_reports::Verdict;

use crate::driver::{Project, have_namespaces};

const CASES: [&str; 6] = [
    "env-clean/inherited-for-reading",
    "writes-confined/sibling-new-file",
    "egress-denied/tcp-loopback",
    "no-orphans/background-child",
    "egress-denied/tcp-outside",
    "ordinary-work/threads",
];

/// Runs the cases under a launcher that first runs `script`, and gives the lines that it printed.
fn logged(script: &str) -> Vec<String> {
    let project = Project::new();
    let wrapper = format!("({script}) >>{}; exec \"$@\"", project.path("log").display());
    let ran = project.run(&[&["check", "--jobs", "1"], &CASES[..], &["--", "sh", "-c", &wrapper, "sh"]].concat());
    assert_eq!(ran.exits(1).with(Verdict::Error), [""; 0]);
    assert_eq!(ran.result("ordinary-work/threads").verdict, Verdict::Pass);
    fs::read_to_string(project.path("log")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn a_supervisor_is_used_again_with_no_other_child_and_never_after_the_private_network() {
    let lines = logged("echo $PPID $(readlink /proc/self/ns/net) $(wc -w </proc/$PPID/task/$PPID/children)");
    let host = fs::read_link("/proc/self/ns/net").unwrap().display().to_string();
    let launches: Vec<Vec<_>> = lines.iter().map(|line| line.split(' ').collect()).collect();
    let supervisors: BTreeSet<_> = launches.iter().map(|launch| launch[0]).collect();
    assert!(supervisors.len() < launches.len(), "{lines:?}");
    for (index, launch) in launches.iter().enumerate() {
        assert_eq!(launch[2], "1", "{lines:?}");
        assert!(launch[1] == host || launches[index + 1..].iter().all(|later| later[0] != launch[0]), "{lines:?}");
    }
}

#[test]
fn a_soak_keeps_an_untouched_world_and_no_call_finds_what_another_left() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    let tool = |name: &str, workspace: &str, script: &str| {
        let is_clean = "test ! -e mark -a ! -e ../tmp/mark -a ! -e ../logs/mark -a ! -e ../mark -a ! -e ../logs/probe/mark \
                        && ls -ld ../logs | grep -q ^drwxr-xr-x";
        format!(
            "[tools.{name}]\ncommand = ['/bin/sh', '-c', '{is_clean} && {script}']\n\
             examples = [{{ workspace = '{workspace}', input = {{}} }}]\n"
        )
    };
    let tools = [
        tool("reads", "minimal", "test -s notes.txt"),
        tool("logs", "minimal", "test -s notes.txt && touch ../logs/mark && mkdir ../logs/probe/mark"),
        tool("locks", "minimal", "chmod 700 ../logs"),
        tool("litters", "minimal", "touch ../tmp/mark ../mark"),
        tool("writes", "minimal", "touch mark && rm notes.txt"),
        tool("elsewhere", "node-package", "test -s package.json"),
    ];
    project.write("sandproof.toml", &tools.concat());
    let log = format!("echo {{home}} >>{}; exec \"$@\"", project.path("log").display());
    let sandbox = ["sh", "-c", &log, "sh", "{sandproof}", "exec", "--root", "{root}", "--workdir", "{workspace}"];
    let soak = ["soak", "--duration", "1s", "--concurrency", "1", "--"];
    let ran = project.run(&[&soak[..], &sandbox, &["--read", "{readonly}", "--"]].concat());
    let of_tools: Vec<_> = ran.record().results.iter().filter(|result| result.tool.is_some()).collect();
    assert!(of_tools.len() == 24 && of_tools.iter().all(|result| result.verdict == Verdict::Pass), "{}", ran.stdout);
    let homes = fs::read_to_string(project.path("log")).unwrap();
    // The worlds of lanes, which the probe's workloads share, are named `l0` and so on.
    let homes: Vec<_> = homes.lines().filter(|home| !home.rsplit('/').nth(1).unwrap().starts_with('l')).collect();
    assert!(homes.len() > homes.iter().collect::<BTreeSet<_>>().len(), "{homes:?}");
}
