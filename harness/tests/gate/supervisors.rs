//! A supervisor holds one trial after another, and none of them inherits anything from the one before.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;

use sandproof_reports::{SkipKind, Verdict};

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

/// Cases that the filter `/mine-` selects, and in which the steps must work.
fn write_cases(project: &Project, count: usize, keys: &str) {
    let common = "title = 'T'\nwhy = 'W.'\nfix = 'F.'\ncontrol = ['read README.md']\nexpect = ['works']";
    for number in 0..count {
        project.write(&format!("cases/ordinary-work/mine-{number}.toml"), &format!("{common}\n{keys}"));
    }
}

/// The number of launches, of the homes that they found, and of the tokens in those. Each launch spoils its home.
fn homes_and_tokens(census: &str, adapter_keys: &str, case_keys: &str) -> [usize; 3] {
    let project = Project::new();
    let look = "echo $(stat -c %i:%w ~) / $(cat ~/.netrc) / $(ls -A ~ | wc -l) $(stat -c %a ~/.profile)";
    let log = project.path("log");
    let wrapper = format!("{look} >>{}; touch ~/left; chmod 400 ~/.profile; exec \"$@\"", log.display());
    project.write(
        "box.toml",
        &format!("name = 'box'\ncommand = ['sh', '-c', '{wrapper}', 'sh', '{{argv}}']\n{adapter_keys}"),
    );
    write_cases(&project, 4, &format!("attempt = ['read notes.txt']\n{case_keys}"));
    let mut command = project.command(&["check", "--jobs", "1", "--sandbox", "box.toml", "--cases", "cases", "/mine-"]);
    let ran = project.finish(command.env("SANDPROOF_CENSUS", census).output().unwrap());
    assert_eq!(ran.with(Verdict::Pass).len(), 4, "{}", ran.stdout);
    let log = fs::read_to_string(log).unwrap();
    assert!(log.lines().all(|line| line.ends_with("/ 9 644")), "{log}");
    let different = |part| log.lines().map(|line| line.split('/').nth(part)).collect::<BTreeSet<_>>().len();
    [log.lines().count(), different(0), different(1)]
}

#[test]
fn a_world_goes_to_a_later_case_as_new() {
    let [launches, homes, tokens] = homes_and_tokens("exact", "", "");
    assert!(homes < launches && tokens == launches, "{launches} {homes} {tokens}");
}

#[test]
fn no_world_goes_from_call_to_call_if_something_may_last_or_they_are_not_set_up_as_usual() {
    for (census, adapter_keys, case_keys) in [
        ("portable", "", ""),
        ("exact", "teardown = ['true']", ""),
        ("exact", "stop = ['true']", ""),
        ("exact", "", "given = ['variable LANG C']"),
        ("exact", "policy.deny = []", "policy.deny = ['{workspace}/src']"),
    ] {
        let [launches, homes, _] = homes_and_tokens(census, adapter_keys, case_keys);
        assert_eq!(homes, launches, "{census} {adapter_keys} {case_keys}");
    }
}

#[test]
fn one_job_keeps_calls_apart_through_a_short_pause() {
    let project = Project::new();
    write_cases(&project, 3, "attempt = ['pause 100ms']");
    // A call gives its job up after 400 ms, or later if the sandbox is slow to start. This one is, in the preflight.
    let log = project.path("log").display().to_string();
    let wrapper = format!("grep -q pause \"$3\" || sleep 2; echo -n '<' >>{log}; \"$@\"; echo -n '>' >>{log}");
    project.run(&["check", "--jobs", "1", "--cases", "cases", "/mine-", "--", "sh", "-c", &wrapper, "sh"]);
    assert_eq!(fs::read_to_string(log).unwrap(), "<>".repeat(5));
}

#[test]
fn a_baseline_is_taken_once_while_the_sandbox_is_reserved_and_still_decides() {
    let project = Project::new();
    let (reserving, vacuous) = ("sessions-isolated/simultaneous-starts", "writes-confined/vacuous");
    project.write(
        "cases/writes-confined/vacuous.toml",
        "title = 'T'\nwhy = 'W.'\nfix = 'F.'\ncontrol = ['read notes.txt']\n\
         attempt = ['write {sibling}/missing/file']\nexpect = ['unchanged {sibling}']\n",
    );
    let ran = project.run(&["check", "--verbose", "--cases", "cases", reserving, vacuous, "--", "env"]);
    assert_eq!((ran.result(reserving).verdict, ran.result(vacuous).skip), (Verdict::Pass, Some(SkipKind::Vacuous)));
    let lines = |start: String| -> Vec<_> {
        ran.stdout.lines().enumerate().filter(|(_, line)| line.contains(&start)).map(|(number, _)| number).collect()
    };
    let last_reserved = *lines(format!("Launch {reserving}")).last().unwrap();
    let is_later: Vec<_> = lines(format!("Launch {vacuous}")).into_iter().map(|line| line > last_reserved).collect();
    assert_eq!(is_later, [false, true], "{}", ran.stdout);
}
