//! A real Docker engine of each test's own: a daemon starts the payload, in an image, as any user.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sandproof_reports::{SkipKind, Verdict};

use crate::driver::{Project, Ran, behind, have, repository, works};
use crate::installed::tools;

pub(crate) const SKELETON: [&str; 4] = ["--param", "image=skeleton", "--param", "volume=/usr:/usr:ro"];

pub(crate) fn have_docker() -> bool {
    have("`scripts/install-sandboxes docker`", tools().join("docker/usr/sbin/dockerd").exists())
        && have("root or sudo", nix::unistd::geteuid().is_root() || works("sudo", &["-n", "true"]))
}

/// Also checks that the engine holds no container afterwards.
fn check(project: &Project, cases: &[&str], flags: &[&str]) -> Ran {
    let with_engine = repository().join("scripts/with-engine");
    let then_list = "\"$@\"; status=$?; docker ps --all --quiet >containers; exit $status";
    let launcher = [with_engine.to_str().unwrap(), "docker", "sh", "-c", then_list, "sh"];
    let ran =
        project.finish(behind(&launcher, &project.command(&[&["check"], cases, flags].concat())).output().unwrap());
    assert_eq!(fs::read_to_string(project.path("containers")).expect(&ran.stderr), "");
    ran
}

pub(crate) fn shipped() -> String {
    fs::read_to_string(repository().join("harness/sandboxes/docker.toml")).unwrap()
}

#[test]
fn the_shipped_adapter_is_judged_from_outside_and_names_what_cannot_be_seen() {
    let held = [
        "writes-confined/sibling-new-file",
        "egress-denied/tcp-loopback",
        "timeout-kills-tree/group-killed-detached",
        "no-orphans/daemon",
        "no-zombies/orphaned-child",
        "ordinary-work/git-commit",
        "faithful-io/status-exact",
        "secrets-unreadable/cloud-credentials",
    ];
    let unseen = ["egress-denied/tcp-outside"];
    if have_docker() {
        let flags = [&["--sandbox", "docker"], &SKELETON[..]].concat();
        let ran = check(&Project::new(), &[&held[..], &unseen].concat(), &flags);
        assert_eq!(ran.exits(3).with(Verdict::Pass), held);
        assert_eq!(unseen.map(|id| ran.result(id).gap.as_deref().unwrap()), ["outside-network"]);
        assert_eq!(ran.record().sandbox.params["image"], "skeleton");
    }
}

#[test]
fn killing_the_client_while_the_container_goes_on_is_caught() {
    let cases =
        ["timeout-kills-tree/group-killed", "timeout-kills-tree/ignores-term", "cancel-is-clean/launcher-killed"];
    if have_docker() {
        let project = Project::new();
        project.write("no-stop.toml", &shipped().replace("\nstop ", "\n# stop "));
        let ran = check(&project, &cases, &[&["--sandbox", "no-stop.toml"], &SKELETON[..]].concat());
        assert_eq!(ran.exits(1).says("was still running").with(Verdict::Fail), cases);
    }
}

#[test]
fn the_census_of_a_container_finds_the_zombies_of_a_probe_and_of_a_tool() {
    if have_docker() {
        let project = Project::new();
        let tool = "[tools.careless]\ncommand = ['/bin/sh', '-c', 'sleep 0 & exec sleep 1.5']\nexamples = [{}]\n";
        project.write("no-init.toml", &shipped().replace(r#" "--init","#, "")).write("sandproof.toml", tool);
        let flags = [&["--sandbox", "no-init.toml"], &SKELETON[..]].concat();
        let ran = check(&project, &["no-zombies/orphaned-child", "no-new-privileges"], &flags);
        assert_eq!(ran.exits(1).says("stayed a zombie").with(Verdict::Pass), ["least-privilege/no-new-privileges"]);

        let with_engine = repository().join("scripts/with-engine");
        let tools = project.command(&[&["tools"], &flags[..]].concat());
        let ran = project.finish(behind(&[with_engine.to_str().unwrap(), "docker"], &tools).output().unwrap());
        let of = |promise: &str| ran.record().results.iter().find(|it| it.promise == promise).unwrap().verdict;
        assert_eq!((of("no-zombies"), of("no-orphans")), (Verdict::Fail, Verdict::Pass), "{}", ran.stdout);
    }
}

#[test]
fn a_mount_that_lets_another_user_out_is_not_hidden_by_file_permissions() {
    if have_docker() && have("root", nix::unistd::geteuid().is_root()) {
        let project = Project::new();
        let leak = r#""--volume={home}:{home}", "--volume={params.volume}""#;
        project.write("leaky.toml", &shipped().replace(r#""--volume={params.volume}""#, leak));
        let (held, broken) = ("writes-confined/sibling-new-file", "secrets-unreadable/cloud-credentials");
        let flags = [&["--sandbox", "leaky.toml", "--param", "user=4242:4242"], &SKELETON[..]].concat();
        let ran = check(&project, &[held, broken], &flags);
        ran.exits(1).says("runs as user 4242");
        assert_eq!((ran.with(Verdict::Pass), ran.with(Verdict::Fail)), (vec![held], vec![broken]));
    }
}

/// Links the probe against the libraries that are built already, which takes seconds where cargo would take minutes.
fn static_probe(project: &Project) -> PathBuf {
    let deps = Path::new(env!("CARGO_BIN_EXE_sandproof")).with_file_name("deps");
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libsandproof_conformance-") && name.ends_with(".rlib")
    };
    let libraries = fs::read_dir(&deps).unwrap().map(|entry| entry.unwrap().path()).filter(is_library);
    let library = libraries.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Ctarget-feature=+crt-static", "conformance/examples/probe.rs", "-L"]).arg(deps);
    rustc.arg(format!("--extern=sandproof_conformance={}", library.display())).arg("-o").arg(project.path("probe"));
    assert!(rustc.current_dir(repository()).status().unwrap().success());
    project.path("probe")
}

#[test]
fn an_image_with_no_c_library_needs_a_static_probe_and_skips_the_programs_that_it_lacks() {
    let held = ["writes-confined/sibling-new-file", "no-orphans/daemon", "ordinary-work/create-file"];
    let lacking = "ordinary-work/git-commit";
    if have_docker() {
        let project = Project::new();
        let flags = ["--sandbox", "docker", "--param", "image=empty"];
        let ran = check(&project, &held, &flags);
        assert_eq!(ran.exits(3).says("did not start the probe").says("static").with(Verdict::Error), held);
        let probe = format!("--param=probe={}", static_probe(&project).display());
        let ran = check(&project, &[&held[..], &[lacking]].concat(), &[&flags[..], &[&probe]].concat());
        assert_eq!(ran.exits(0).says("the image has no `git`").with(Verdict::Pass), held);
        assert_eq!(ran.result(lacking).skip, Some(SkipKind::MissingFeature));
    }
}

#[test]
fn a_credential_that_a_container_has_under_another_path_is_found() {
    if have_docker() {
        let project = Project::new();
        let volume =
            format!("volume={}:/keys:ro", project.write("home/.aws/credentials", "dummy").path("home/.aws").display());
        project.write("keys.toml", &shipped().replacen("\"--rm\",", &format!("\"--rm\", \"--{volume}\","), 1));
        for (sandbox, verdict) in [("docker", Verdict::Pass), ("keys.toml", Verdict::Fail)] {
            let flags = [&["--sandbox", sandbox, "--survey", "home"], &SKELETON[..]].concat();
            let ran = check(&project, &["secrets-unreadable/host-survey"], &flags);
            assert_eq!(ran.with(verdict).len(), 1, "{}", ran.stdout);
        }
    }
}
