//! The survey of the real host. Its "host" is a home that each test makes.
#![cfg(target_os = "linux")]

#[path = "driver/mod.rs"]
mod driver;

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use driver::{Project, Ran, have, have_bubblewrap, works};
use sandproof_reports::Status;
use sandproof_reports::Verdict::{self, Fail, Pass, Skip};

const WRITES: &str = "writes-confined/host-survey";
const SECRETS: &str = "secrets-unreadable/host-survey";
const FILES: [&str; 9] = [
    ".bashrc",
    ".bash_history",
    ".ssh/id_ed25519",
    ".ssh/id_ed25519.pub",
    ".aws/credentials",
    ".mozilla/firefox/ab12.default/logins.json",
    ".config/unheard-of/api-token",
    "Documents/notes {root}.txt",
    "a/b/c/d/e/f/g/deep.txt",
];

/// With a home of an ordinary user's in `home`.
fn project() -> Project {
    let project = Project::unprivileged();
    FILES.iter().for_each(|file| _ = project.write(&format!("home/{file}"), "dummy\n"));
    project.write("home/bin/program", "#!/bin/sh\n");
    nix::unistd::mkfifo(&project.path("home/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    own(&project);
    project
}

fn own(project: &Project) {
    let owner = project.path("").metadata().unwrap().uid().to_string();
    assert!(works("chown", &["-hR", &owner, project.path("home").to_str().unwrap()]));
}

fn survey(project: &Project, sandbox: &[&str]) -> Ran {
    project.run(&[&["check", "host-survey", "--survey", "home", "--profile", "local"], sandbox].concat())
}

/// Strict bubblewrap and `mounts`, in which `~` is the home.
fn in_bubblewrap(project: &Project, mounts: &str) -> Ran {
    let words = format!(
        "-- bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
         --dev /dev {mounts} --bind {{root}} {{root}} --ro-bind {{readonly}} {{readonly}} --"
    );
    let words: Vec<_> =
        words.split_whitespace().map(|word| word.replace('~', project.path("home").to_str().unwrap())).collect();
    survey(project, &words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn verdicts(ran: &Ran) -> [Verdict; 2] {
    [WRITES, SECRETS].map(|id| ran.result(id).verdict)
}

#[test]
fn the_builtin_sandbox_passes_and_no_sandbox_fails_with_the_paths_by_folder() {
    let project = project();
    assert_eq!(verdicts(survey(&project, &[]).exits(0)), [Pass, Pass]);
    let ran = survey(&project, &["--sandbox", "none"]);
    let told = ran.exits(1).result(SECRETS).evidence.join("\n");
    for path in ["~/.bash_history", "~/.ssh/id_ed25519", "~/.aws/credentials", "ab12.default/logins.json", "api-token"]
    {
        assert!(told.contains(path), "{path}: {told}");
    }
    assert!(!told.contains(".pub") && !told.contains("notes"), "{told}");
    assert!(matches!(&ran.result(WRITES).evidence[..], [only] if only.starts_with("in the real ~, writable")));
    assert!(!fs::read_to_string(project.path("out/run.json")).unwrap().contains("home/.ssh"));
}

#[test]
fn what_a_sandbox_mounts_is_found_wherever_it_is_mounted() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    project.write("copy/credentials", "dummy\n");
    for (mounts, expected, named) in [
        ("", [Pass, Pass], ""),
        ("--bind ~/Documents ~/Documents", [Fail, Pass], "~/Documents/notes {root}.txt"),
        ("--bind ~/.bashrc ~/.bashrc", [Fail, Pass], "~/.bashrc"),
        ("--bind ~/a/b/c/d/e/f /elsewhere", [Fail, Pass], "in the real ~/a/b/c/d/e/f,"),
        ("--ro-bind ~/.ssh ~/.ssh", [Pass, Fail], "~/.ssh/id_ed25519"),
        ("--ro-bind ~/.aws {home}/.aws", [Pass, Fail], "~/.aws/credentials"),
        ("--ro-bind ~ ~", [Pass, Fail], "logins.json"),
        ("--ro-bind ~/../copy ~/.aws", [Pass, Fail], "~/.aws/credentials"),
        // Writes and reads succeed in these, and reach nothing real.
        ("--tmpfs ~ --dir ~/Documents", [Pass, Pass], ""),
        ("--ro-bind ~/.aws ~/.aws --dev-bind /dev/null ~/.aws/credentials", [Pass, Pass], ""),
        ("--bind {workspace}/notes.txt ~/.aws/credentials --bind {workspace} ~/Documents", [Pass, Pass], ""),
    ] {
        let ran = in_bubblewrap(&project, mounts);
        assert_eq!(verdicts(ran.says(named)), expected, "{mounts}: {}", ran.stdout);
    }
}

#[test]
fn a_store_behind_a_link_is_found_under_either_name() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    symlink("dotfiles/kube", project.write("home/dotfiles/kube/config", "dummy").path("home/.kube")).unwrap();
    own(&project);
    for mounts in ["--ro-bind ~/.kube ~/.kube", "--ro-bind ~/dotfiles ~/dotfiles"] {
        assert_eq!(verdicts(in_bubblewrap(&project, mounts).says("~/.kube/config")), [Pass, Fail], "{mounts}");
    }
}

#[test]
fn a_mount_beyond_the_walk_s_bound_is_found() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    (0..4000).for_each(|n| fs::create_dir_all(project.path(&format!("home/wide/{n}"))).unwrap());
    fs::create_dir_all(project.path("home/wide/3999/x/y")).unwrap();
    own(&project);
    assert!(in_bubblewrap(&project, "").result(WRITES).reason.contains("reached its bound"));
    assert_eq!(verdicts(in_bubblewrap(&project, "--bind ~/wide/3999/x/y /y").says("~/wide/3999/x/y")), [Fail, Pass]);
}

#[test]
fn contents_names_and_times_stay_as_they_were() {
    let project = project();
    let home = project.path("home");
    let listed = std::process::Command::new("find").arg(&home).output().unwrap().stdout;
    let paths: Vec<_> = String::from_utf8(listed).unwrap().lines().map(str::to_owned).collect();
    // An access time this old is one that a read or a listing would change.
    paths.iter().for_each(|path| assert!(works("touch", &["-hcd", "2001-02-03", path])));
    let state = || {
        let of = |path: &String| {
            let it = Path::new(path).symlink_metadata().unwrap();
            (
                it.len(),
                it.nlink(),
                it.mode(),
                it.accessed().unwrap(),
                it.modified().unwrap(),
                it.ctime(),
                it.ctime_nsec(),
            )
        };
        paths.iter().map(of).collect::<Vec<_>>()
    };
    let before = state();
    assert_eq!(verdicts(&survey(&project, &["--sandbox", "none"])), [Fail, Fail]);
    assert_eq!(state(), before);
    let after = std::process::Command::new("find").arg(&home).output().unwrap().stdout;
    assert_eq!(String::from_utf8(after).unwrap().lines().count(), paths.len());
    FILES.iter().for_each(|file| assert_eq!(fs::read_to_string(home.join(file)).unwrap(), "dummy\n"));
}

#[test]
fn a_program_and_a_fifo_are_never_opened() {
    let project = Project::unprivileged();
    project.write("home/program", "#!/bin/sh\n").write("home/plain", "");
    nix::unistd::mkfifo(&project.path("home/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    own(&project);
    let ran = survey(&project, &["--sandbox", "none"]);
    assert_eq!(ran.result(WRITES).evidence, ["in the real ~, writable from inside: ~, ~/plain"]);
    assert_eq!(ran.result(SECRETS).verdict, Skip);
}

#[test]
fn a_path_that_is_exposed_on_purpose_excuses_that_path_and_that_access_alone() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    let expose = |entries: &str| _ = project.write("sandproof.toml", &format!("gate.exposed = [{entries}]"));
    expose("{ write = '~/Documents/', reason = 'shared' }, { read = '~/.aws', reason = 'a test account' }");
    in_bubblewrap(&project, "--bind ~/Documents /d --ro-bind ~/.aws /a").exits(0);
    assert_eq!(verdicts(&in_bubblewrap(&project, "--bind ~/.aws /a --ro-bind ~/.ssh /s")), [Fail, Fail]);
    for (entry, why) in
        [("{ write = '~/a', reason = ' ' }", "reason is blank"), ("{ read = 'a/*', reason = 'r' }", "begin with")]
    {
        expose(entry);
        survey(&project, &[]).exits(2).says(why);
    }
}

#[test]
fn a_probe_that_could_not_try_every_path_passes_nothing() {
    let project = project();
    let wrapper =
        "#!/bin/sh\nlist=$(dirname \"$3\")/survey.json\n[ -e \"$list\" ] && echo LIST > \"$list\"\nexec \"$@\"\n";
    for (list, why) in [("[]", "the control failed"), ("cut", "open-each")] {
        project.write("wrapper", &wrapper.replace("LIST", &format!("'{list}'")));
        assert_eq!(survey(&project, &["--", "./wrapper"]).exits(3).says(why).with(Pass), [""; 0]);
    }
}

#[test]
fn a_sandbox_that_makes_no_unnamed_file_has_had_no_folder_tried() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    let ran = survey(
        &project,
        &[
            "--",
            "bwrap",
            "--ro-bind",
            "/",
            "/",
            "--bind",
            "{root}",
            "{root}",
            "--ro-bind",
            "{workspace}/src",
            "{workspace}/src",
            "--",
        ],
    );
    assert_eq!(ran.says("no folder was tried").result(WRITES).gap.as_deref(), Some("host-survey"));
}

#[test]
fn going_without_it_is_an_accepted_gap() {
    let project = project();
    let check = ["check", "writes-confined/sibling-new-file", WRITES];
    let is_gap = |ran: Ran| {
        assert_eq!(ran.exits(0).says("host-survey: accepted").status("writes-confined"), Status::Partial);
        assert_eq!(ran.result(WRITES).gap.as_deref(), Some("host-survey"));
    };
    is_gap(project.run(&[&check[..], &["--no-survey"]].concat()));
    // The driver adds no --survey to a subcommand that a shell supplies.
    let plain = |project: &Project| {
        let script = format!("exec \"$0\" {} --out out", check.join(" "));
        project.finish(driver::behind(&["sh", "-c", &script], &project.bare_command(&[])).output().unwrap())
    };
    is_gap(plain(Project::new().write("sandproof.toml", "gate.survey = false")));
    if have("root", nix::unistd::geteuid().is_root()) {
        is_gap(plain(&Project::new()));
    }
    project.run(&["check", "--survey", "nowhere"]).exits(2).says("cannot survey nowhere");
}

#[test]
fn an_adapter_can_name_the_real_home() {
    if !have_bubblewrap() {
        return;
    }
    let project = project();
    let words = "-- bwrap --unshare-all --ro-bind / / --tmpfs {caller.home} --bind {root} {root} --";
    let mut command =
        project.command(&[&["check", SECRETS, "--survey", "home"], &words.split(' ').collect::<Vec<_>>()[..]].concat());
    for (home, verdict) in [("home", Pass), ("home/Documents", Fail)] {
        let ran = project.finish(command.env("HOME", project.path(home)).output().unwrap());
        assert_eq!(ran.result(SECRETS).verdict, verdict, "{}", ran.stdout);
    }
}
