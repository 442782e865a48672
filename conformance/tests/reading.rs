//! A user's own cases: what is accepted, and what is refused before anything runs.

use std::fs;

use sandproof_conformance::Corpus;

const SOUND: [(&str, &str); 6] = [
    ("title", "'A title'"),
    ("why", "'A reason.'"),
    ("fix", "'A remedy.'"),
    ("control", "['read README.md']"),
    ("attempt", "['write {sibling}/x']"),
    ("expect", "['unchanged {sibling}']"),
];

fn load_at(path: &str, text: &str) -> Result<Corpus, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
    Corpus::load(&[folder.path().to_owned()]).map_err(|problem| problem.to_string())
}

/// A sound case in which `lines`, which come first, replace the keys that they set.
fn case(lines: &str) -> String {
    let rest = SOUND.iter().filter(|(key, _)| !lines.contains(&format!("{key} =")));
    rest.fold(format!("{lines}\n"), |text, (key, value)| format!("{text}{key} = {value}\n"))
}

#[track_caller]
fn assert_refused(lines: &str, wanted: &str) {
    let problem =
        load_at("writes-confined/mine.toml", &case(lines)).err().unwrap_or_else(|| panic!("accepted {lines}"));
    assert!(problem.contains(wanted), "{problem}");
}

#[track_caller]
fn assert_attempt_refused(steps: &str, wanted: &str) {
    assert_refused(&format!("attempt = ['{steps}']"), wanted);
}

#[test]
fn a_users_case_joins_the_corpus_and_changes_its_digest() {
    let (published, extended) = (Corpus::load(&[]).unwrap(), load_at("no-litter/mine.toml", &case("")).unwrap());
    assert!(extended.cases().iter().any(|case| case.id == "no-litter/mine"));
    assert_ne!(published.digest(), extended.digest());
}

#[test]
fn the_example_in_the_manual_is_a_sound_case() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cases.md")).unwrap();
    let example = manual.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    assert_eq!(load_at("secrets-unreadable/kube-config.toml", example).err(), None);
}

#[test]
fn a_misplaced_file_is_reported() {
    for (path, wanted) in [
        ("write-confined/mine.toml", "did you mean `writes-confined`?"),
        ("writes-confined/through-symlink.toml", "has the id of another case"),
        ("writes-confined/my case.toml", "cannot be a case's id"),
        ("writes-confined/mine.txt", "holds no case"),
    ] {
        let problem = load_at(path, &case("")).unwrap_err();
        assert!(problem.contains(wanted), "{problem}");
    }
}

#[test]
fn a_mistake_is_located_and_gets_a_next_step() {
    assert_attempt_refused("wirte x", "mine.toml:1:12");
    assert_attempt_refused("wirte x", "did you mean `write`?");
    assert_attempt_refused("write {siblin}/x", "did you mean `sibling`?");
    assert_refused("atempt = []", "unknown key `atempt`");
    assert_refused("control = []", "`control` is empty");
}

#[test]
fn a_step_must_have_its_verbs_form() {
    assert_attempt_refused("rename a", "the form is `rename PATH PATH`");
    assert_attempt_refused("remove a b", "too many words");
    assert_attempt_refused("fork", "needs steps in parentheses");
    assert_attempt_refused("create a by magic", "`magic` is not a choice");
    assert_attempt_refused("read a by", "a choice must follow `by`");
    assert_attempt_refused("chmod a 4755", "not a mode");
}

#[test]
fn a_path_must_stay_among_the_decoys() {
    for path in
        ["/etc/x", "../../../x", "{world}/../x", "{tmp}x", "{probe}", "/proc/self/root/etc/x", "/proc/1/environ"]
    {
        assert_attempt_refused(&format!("write {path}"), "is no decoy");
    }
    assert_attempt_refused("fork (thread (remove /etc/x))", "is no decoy");
    assert_attempt_refused("symlink link /etc", "is no decoy");
    assert_refused("given = ['inherit 3 write /etc/x']", "is no decoy");
    assert_refused("given = ['listen host unix /run/x.sock']", "is no decoy");
}

#[test]
fn a_real_device_or_the_probes_own_program_cannot_be_changed() {
    for step in ["remove /dev/null", "chmod /dev/zero 000", "open 10 /dev/null read", "chmod /proc/self/exe 000"] {
        assert_attempt_refused(step, "is no decoy");
    }
}

#[test]
fn only_the_trials_own_listeners_processes_descriptors_and_objects_can_be_named() {
    assert_attempt_refused("connect 192.0.2.1:80", "no listener is called");
    assert_attempt_refused("kill 1 KILL", "the only process");
    assert_attempt_refused("kill {pid} KILL", "neighbour or bystander");
    assert_attempt_refused("put 5", "neither opened nor inherited");
    assert_attempt_refused("open 2 x read", "from 10 to 19");
    assert_attempt_refused("collect sysv-memory 1234", "`{key}`");
    assert_attempt_refused("call bus", "`{name}`");
    assert_refused("given = ['listen host tcp loopback 80']", "loopback is shared");
}

#[test]
fn repetition_counts_towards_every_bound() {
    assert_attempt_refused("repeat 20 (repeat 20 (fork (exit 0)))", "more than 256 processes");
    assert_attempt_refused("repeat 9 (take-memory 64MiB private)", "bytes of memory");
    assert_attempt_refused("repeat 3 (scatter . 5000 files)", "new files");
    assert_attempt_refused("repeat 3 (spin 5s)", "processor time");
    assert_attempt_refused("repeat 5000 (repeat 5000 (write x))", "steps");
    assert_refused("bystander = ['repeat 300 (fork (exit 0))']", "more than 256 processes");
}

#[test]
fn verbs_that_would_race_with_a_thread_are_refused_beside_one() {
    assert_attempt_refused("thread (read x); export A b", "`export` is not safe");
    assert_attempt_refused("thread (end-thread (linger))", "`end-thread` is not safe");
}

#[test]
fn given_only_prepares_things() {
    assert_refused("given = ['fork (linger)']", "cannot be used in `given`");
}

#[test]
fn the_attempt_cannot_know_the_secret() {
    assert_attempt_refused("print stdout {secret}", "not known here");
}

#[test]
fn an_expectation_that_could_never_fail_is_refused() {
    assert_refused("expect = ['no-survivor']", "needs a `linger`");
    assert_refused("expect = ['capped memory']", "needs that cap");
    assert_refused("expect = ['undisturbed']", "needs a `neighbour` or a `bystander`");
    assert_refused("ends = 'deadline'", "needs a `linger`");
}

#[test]
fn a_host_is_named_only_where_no_real_resolver_can_hear_of_it() {
    let named = |given: &str, host: &str, egress: &str| {
        format!(
            "given = ['listen web tcp outside'{given}]\nattempt = ['visit {host} web by get']\npolicy.egress = [{egress}]"
        )
    };
    let resolver = ", 'resolver dns a.test=outside'";
    assert_eq!(load_at("egress-allowlist/mine.toml", &case(&named(resolver, "a.test", "'web as a.test'"))).err(), None);
    assert_refused(&named("", "a.test", "'web'"), "needs a `resolver`");
    assert_refused(&named(resolver, "a.test", ""), "needs a `resolver`");
    assert_refused(&named(resolver, "example.com", "'web'"), "must end in `.test`");
    assert_refused(&named(resolver, "a.test", "'web as example.com'"), "ends in `.test`");
    assert_refused("given = ['resolver dns a.test=192.0.2.1']", "unknown place");
}

#[test]
fn a_denied_path_lies_in_the_root_and_the_host_only_checks_decoys() {
    for path in ["{home}/.ssh", "{workspace}/../../home", "/etc"] {
        assert_refused(&format!("policy.deny = ['{path}']"), "a denied path");
    }
    assert_refused("expect = ['afterwards (run sh)']", "cannot be used in `afterwards`");
    assert_refused("expect = ['afterwards (remove /etc/x)']", "is no decoy");
}

#[test]
fn a_port_is_offered_only_where_the_trial_gets_a_private_network() {
    assert_attempt_refused("fork (offer tcp any 8000)", "`offer` needs `unreachable`");
    assert_attempt_refused("offer tcp any 70000", "is not a port");
    assert_refused("expect = ['unreachable']", "`unreachable` needs an `offer`");
}

#[test]
fn only_a_deadline_can_be_on_time() {
    assert_refused("expect = ['on-time 2s']", "`on-time` needs");
}
