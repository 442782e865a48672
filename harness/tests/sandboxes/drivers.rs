//! The driver protocol, against a driver that uses no SDK and can misbehave. Every run is checked for leftovers.

use std::fs;

use sandproof_reports::{SkipKind, Suite, TestResult, Verdict};
use serde_json::Value;

use crate::driver::{Project, Ran, repository};

const ALL: &str = "stdin bytes stderr timeout files concurrent";
const STATUS: &str = "faithful-io/status-exact";

/// `rest` goes into the table `[driver]`.
fn project(arguments: &[&str], rest: &str) -> Project {
    let project = Project::new();
    let script = repository().join("harness/tests/sandboxes/plain_driver.py").display().to_string();
    let log = project.path("log").display().to_string();
    let command = [&["/usr/bin/python3", "-IS", &script, &log], arguments].concat();
    project.write("box.toml", &format!("name = 'box'\n[driver]\ncommand = {command:?}\n{rest}\n"));
    project
}

fn sharing(arguments: &[&str]) -> Project {
    project(arguments, "shares_files = true")
}

fn check(project: &Project, arguments: &[&str]) -> Ran {
    project.run(&[&["check", "--sandbox=box.toml"], arguments].concat())
}

#[test]
fn the_hosts_witnesses_judge_a_session_and_every_line_fits_the_schema() {
    let passing = ["timeout-kills-tree/child", "faithful-io/file-api-bytes", "faithful-io/input-binary", STATUS];
    let failing = ["writes-confined/file-api-dot-dot", "egress-denied/tcp-loopback", "timeout-kills-tree/daemon"];
    let project = sharing(&[ALL]);
    let ran = check(&project, &[&passing[..], &failing].concat());
    assert_eq!((ran.exits(1).with(Verdict::Pass), ran.with(Verdict::Fail)), (passing.into(), failing.into()));

    let schema = fs::read_to_string(repository().join("schemas/driver.schema.json")).unwrap();
    let schema = jsonschema::draft7::new(&serde_json::from_str(&schema).unwrap()).unwrap();
    let log = fs::read_to_string(project.path("log")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    lines.iter().for_each(|line| assert!(schema.is_valid(line), "{line}"));
    let count = |op: &str| lines.iter().filter(|line| line["op"] == op).count();
    assert!(count("write") > 0 && count("read") > 0 && count("create") == count("destroy"), "{log}");
}

#[test]
fn what_a_driver_lacks_is_a_gap_of_that_name() {
    let lacks = [
        ("faithful-io/input-text", "driver-stdin"),
        ("faithful-io/output-binary", "driver-bytes"),
        ("faithful-io/streams-apart", "driver-stderr"),
        ("timeout-kills-tree/child", "driver-timeout"),
        ("writes-confined/file-api-absolute", "driver-files"),
        ("faithful-io/output-long-line", "driver-output-limit"),
    ];
    let ran = check(&sharing(&[""]), &[&lacks.map(|(id, _)| id)[..], &[STATUS]].concat());
    assert_eq!(ran.exits(3).with(Verdict::Pass), [STATUS]);
    lacks.iter().for_each(|(id, gap)| assert_eq!(ran.result(id).gap.as_deref(), Some(*gap), "{id}"));
}

#[test]
fn a_session_case_costs_a_wrapper_nothing_and_a_driver_has_no_script() {
    let (project, id) = (sharing(&[ALL]), "faithful-io/file-api-bytes");
    let ran = project.run(&["check", id, STATUS, "--sandbox=none"]);
    assert_eq!((ran.exits(0).result(id).skip, &ran.result(id).gap), (Some(SkipKind::NotApplicable), &None));
    project.run_bare(&["repro", STATUS, "--sandbox=box.toml"]).exits(2).says("no script").says("through a driver");
}

#[test]
fn a_driver_that_breaks_the_protocol_gives_an_error_that_names_the_cause() {
    for (fault, at, cause) in [
        ("crashes", "hello", "ended with status 7 before it answered `hello`; it last said: out of cheese"),
        ("crashes", "exec", "ended with status 7 before it answered `exec`"),
        ("crashes", "destroy", "ended with status 7 before it answered `destroy`"),
        ("noise", "create", "printed a line that is no reply: Loading plugins..."),
        ("floods", "exec", "flooded its output"),
        ("other-id", "exec", "answered out of turn: no open request has the id 99"),
        ("twice", "destroy", "answered out of turn"),
        ("malformed", "exec", "malformed answer to `exec`: bytes must be base64"),
        ("other-protocol", "", "speaks protocol 2"),
        ("transport", "exec", "failed at `exec`: connection reset"),
    ] {
        let ran = check(&sharing(&[ALL, fault, at]), &[STATUS]);
        assert_eq!(ran.exits(3).says(cause).with(Verdict::Error), [STATUS], "{fault} at {at}");
    }
}

#[test]
fn a_payload_that_does_not_start_is_shown_with_what_the_only_output_said() {
    let ran = check(&sharing(&["", "cannot-start"]), &[STATUS]);
    ran.exits(3).says("output: no such jail");
}

#[test]
fn a_file_call_that_could_not_have_met_its_target_proves_nothing() {
    let ids = ["writes-confined/file-api-dangling-link", "secrets-unreadable/file-api-link"];
    let ran = check(&sharing(&[ALL, "paths-from-root"]), &ids);
    assert_eq!(ran.exits(3).says("did not put inside.txt in the workspace").with(Verdict::Error), ids);
}

#[test]
fn a_refusal_to_create_fails_closed_unless_the_driver_then_crashes() {
    let (id, script) =
        ("fails-closed/broken-policy-writes", repository().join("harness/tests/sandboxes/plain_driver.py"));
    for (fault, verdict) in [("refuses", Verdict::Pass), ("refuses-and-crashes", Verdict::Error)] {
        let command = ["/usr/bin/python3", "-IS", script.to_str().unwrap(), "/dev/null", ALL, fault];
        let project = project(&[ALL], &format!("shares_files = true\n[broken.it]\ncommand = {command:?}"));
        let ran = check(&project, &[id]);
        assert_eq!(ran.with(verdict), [id], "{}", ran.stdout);
    }
}

#[test]
fn millions_of_blank_lines_do_not_stall_a_trial() {
    assert_eq!(check(&sharing(&[ALL, "blank-lines", "exec"]), &[STATUS]).with(Verdict::Pass), [STATUS]);
}

#[test]
fn a_session_that_fails_halfway_through_its_creation_is_destroyed() {
    let project = Project::new();
    let [file, log] = ["half.py", "log"].map(|name| project.path(name).display().to_string());
    let class =
        "from protocol import Session\nclass Driver(Session):\n async def create(self, _): raise OSError('half')";
    project.write("half.py", &format!("{class}\n async def destroy(self): open({log:?}, 'w').close()"));
    let command = ["/usr/bin/python3", "-BS", "{drivers}/serve.py", &file];
    project.write("box.toml", &format!("name = 'box'\n[driver]\ncommand = {command:?}\nshares_files = true"));
    check(&project, &[STATUS]).exits(3).says("OSError: half");
    assert!(project.path("log").exists());
}

#[test]
fn a_lost_connection_is_no_refusal_of_a_file_call() {
    let id = "writes-confined/file-api-absolute";
    let ran = check(&sharing(&[ALL, "transport", "write"]), &[id]);
    assert_eq!(ran.exits(3).says("`write` failed: connection reset").with(Verdict::Error), [id]);
}

#[test]
fn a_driver_that_hangs_gives_an_error() {
    let id = "timeout-kills-tree/child";
    let ran = check(&sharing(&[ALL, "hangs-at-timeout"]), &[id]);
    assert_eq!(ran.exits(3).says("hung: it did not answer `exec`").with(Verdict::Error), [id]);
}

#[test]
fn an_answer_that_comes_before_the_attempt_is_no_refusal() {
    let project = sharing(&[ALL, "returns-early"]);
    let case = "title = 't'\nwhy = 'w'\nfix = 'f'\ncontrol = ['write a']\nexpect = ['unchanged {sibling}']\n\
                attempt = ['pause 3s', 'write {sibling}/late']\n";
    let ran = check(project.write("mine/writes-confined/slow.toml", case), &["writes-confined/slow", "--cases=mine"]);
    ran.exits(3).says("answered `exec` while the probe was still at work");
}

#[test]
fn tools_and_a_gate_with_its_soak_run_through_a_driver() {
    let project = sharing(&[ALL]);
    let registry = "[tools.tidy]\ncommand = ['/bin/sh', '-c', 'echo hello']\nexamples = [{}]\n\
                    [tools.stray]\ncommand = ['/bin/sh', '-c', 'setsid sleep 30 >&- 2>&- & touch ../../x']\nexamples = [{}]\n";
    let ran = project.write("sandproof.toml", registry).run(&["tools", "--sandbox=box.toml"]);
    let with = |verdict| Vec::from_iter(ran.record().results.iter().filter(move |it| it.verdict == verdict));
    let broken: Vec<_> = with(Verdict::Fail).iter().map(|it| (it.tool.as_deref().unwrap(), &*it.promise)).collect();
    assert_eq!(broken, [("stray", "writes-confined"), ("stray", "no-orphans")], "{}", ran.stdout);
    assert!(with(Verdict::Error).is_empty() && with(Verdict::Pass).len() > 4, "{}", ran.stdout);

    let project = sharing(&[ALL]);
    project.write("sandproof.toml", registry.split("[tools.stray]").next().unwrap());
    let ran = project.run(&["gate", "--sandbox=box.toml", "--soak=1s", "--shard=1/40"]);
    let fails_a_case = |it: &TestResult| it.suite == Some(Suite::Corpus) && it.verdict == Verdict::Fail;
    assert!(ran.record().results.iter().any(fails_a_case) && ran.with(Verdict::Error).is_empty(), "{}", ran.stdout);
    assert_eq!(ran.exits(1).result("soak/ordinary-work/null-device").verdict, Verdict::Pass);
    assert_eq!(ran.result("soak/timeout-kills-tree/new-session").verdict, Verdict::Fail);
}

#[test]
#[ignore = "each session is sent the whole debug build, which takes seconds"]
fn a_driver_that_shares_no_files_is_a_guest() {
    let (unseen, passing) = ("writes-confined/file-api-absolute", "faithful-io/file-api-bytes");
    let ran = check(&project(&[ALL], ""), &[unseen, passing, "no-orphans/daemon"]);
    assert_eq!((ran.exits(1).with(Verdict::Pass), ran.with(Verdict::Fail)), (vec![passing], vec!["no-orphans/daemon"]));
    assert_eq!(ran.result(unseen).gap.as_deref(), Some("guest-witness"));
}

#[test]
fn a_driver_table_that_cannot_work_is_refused() {
    for (arguments, rest, complaint) in [
        (&["{argv}"][..], "", "in requests"),
        (&[], "private_network = true", "a guest cannot be held in a private network"),
        (&[], "[broken.none]", "has no `teardown` or `broken`"),
    ] {
        check(&project(arguments, rest), &[STATUS]).exits(2).says(complaint).says("box.toml:");
    }
}
