//! `doctor`, on this host and on one that a seccomp filter has taken features from.

use std::io;
use std::os::unix::process::CommandExt;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

use crate::driver::{Project, Ran, have_bubblewrap};

/// A system call, a test of its first argument, and the error that it then gives.
type Refusal = (c_long, u32, i32, i32);

fn doctor_without(project: &Project, refusals: &[Refusal], arguments: &[&str]) -> Ran {
    let instruction = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let refuse = |&(call, test, first_argument, errno): &Refusal| {
        [
            instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            instruction(BPF_JMP | BPF_JEQ, call as u32, 3),
            instruction(BPF_LD | BPF_W | BPF_ABS, 16, 0),
            instruction(BPF_JMP | test, first_argument as u32, 1),
            instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        ]
    };
    let allow = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0);
    let mut filter: Vec<_> = refusals.iter().flat_map(refuse).chain([allow]).collect();
    let mut command = project.bare_command(&[&["doctor", "--timeout", "90s"], arguments].concat());
    // SAFETY: the closure makes two system calls and does not allocate, and the filter outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const program) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    };
    project.finish(command.output().unwrap())
}

/// The line about `subject` and those indented below it, with single spaces.
#[track_caller]
fn entry(ran: &Ran, subject: &str) -> String {
    let mut lines = ran.stdout.lines().skip_while(|line| !line.starts_with(&format!("  {subject}  ")));
    let first = lines.next().unwrap_or_else(|| panic!("no {subject} in:\n{}{}", ran.stdout, ran.stderr));
    let own = [first].into_iter().chain(lines.take_while(|line| line.starts_with("   ")));
    own.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(ran: &Ran, subject: &str, texts: &[&str]) {
    let entry = entry(ran, subject);
    assert!(texts.iter().all(|text| entry.contains(text)), "not all of {texts:?} in: {entry}");
}

#[test]
fn it_tells_what_starts_from_what_is_absent_or_needs_a_parameter() {
    if !have_bubblewrap() {
        return;
    }
    let project = Project::unprivileged();
    let case = "title = 't'\nwhy = 'w'\nfix = 'f'\nneeds = ['no-such-compiler']\ncontrol = ['read README.md']\n\
        attempt = ['read notes.txt']\nexpect = ['works']";
    project
        .write("bin/podman", "#!/bin/sh\necho podman version 9.8.7")
        .write("own.toml", "name = 'own'\nversion = '1.2'\ncommand = ['env', '{argv}']")
        .write("cases/ordinary-work/build.toml", case)
        .write("sandproof.toml", "[gate]\nsandbox = 'own.toml'\ncases = ['cases']");
    for program in ["bwrap", "env"] {
        std::os::unix::fs::symlink(format!("/usr/bin/{program}"), project.path("bin").join(program)).unwrap();
    }
    let mut command = project.bare_command(&["doctor", "--timeout", "90s"]);
    let ran = project.finish(command.env("PATH", project.path("bin")).output().unwrap());
    ran.exits(0);
    assert_says(&ran, "own.toml", &["starts", "1.2"]);
    assert_says(&ran, "bubblewrap", &["starts 0."]);
    assert_says(&ran, "podman", &["not tried", "9.8.7", "--param image="]);
    assert_says(&ran, "landrun", &["not installed", "not yet run"]);
    assert_says(&ran, "programs", &["missing", "no-such-compiler (1)"]);
    assert_says(&ran, "scratch folder", &["unsuitable", "/var/tmp", "--scratch"]);
    for feature in ["user namespaces", "outside network", "ptrace"] {
        assert_says(&ran, feature, &["present"]);
    }
}

#[test]
fn it_names_each_missing_feature_with_its_cost_and_its_fix() {
    let refusals = [
        (libc::SYS_clone, BPF_JSET, libc::CLONE_NEWUSER, libc::ENOSPC),
        (libc::SYS_unshare, BPF_JGE, 0, libc::EPERM),
        (libc::SYS_landlock_create_ruleset, BPF_JGE, 0, libc::ENOSYS),
        (libc::SYS_socket, BPF_JEQ, libc::AF_INET6, libc::EAFNOSUPPORT),
        (libc::SYS_ptrace, BPF_JGE, 0, libc::EPERM),
    ];
    let project = Project::new();
    let ran = doctor_without(&project, &refusals, &["builtin"]);
    assert_says(ran.exits(3), "builtin", &["does not start", "refusing to run unconfined"]);
    assert_says(&ran, "user namespaces", &["missing", " cases", "apparmor_restrict_unprivileged_userns=0"]);
    assert_says(&ran, "Landlock", &["missing", " cases", "lsm="]);
    assert_says(&ran, "IPv6", &["missing", " cases", "disable_ipv6"]);
    assert_says(&ran, "ptrace", &["missing", "tool-audit", "ptrace_scope"]);
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cases");
    let grep = std::process::Command::new("grep").args(["-rlE", r#"listen \S+ \S+ outside"#, cases]).output().unwrap();
    let outside = String::from_utf8_lossy(&grep.stdout).lines().count();
    assert_says(&ran, "outside network", &["missing", &format!("cost {outside} cases")]);
}

#[test]
fn a_user_namespace_with_no_capabilities_counts_as_missing() {
    let ran = doctor_without(&Project::new(), &[(libc::SYS_sethostname, BPF_JGE, 0, libc::EPERM)], &["builtin"]);
    assert_says(&ran, "user namespaces", &["missing", "no capabilities", "AppArmor"]);
    assert_says(&ran, "builtin", &["starts", "reduced confinement"]);
}

#[test]
fn a_sandbox_that_hangs_is_given_up_on_and_leaves_nothing() {
    let project = Project::new();
    let hang = project.path("cache/sandproof-hang").display().to_string();
    project.write("hang.toml", &format!("name = 'h'\nversion = ['{hang}']\ncommand = ['{hang}', '{{argv}}']"));
    project.write(&hang, "#!/bin/sh\ntrap '' TERM\nsleep 600");
    let ran = project.run_bare(&["doctor", "hang.toml", "--timeout", "1s"]);
    assert_says(ran.exits(3), "hang.toml", &["hangs", "--timeout"]);
    project.run_bare(&["doctor", "bublewrap"]).exits(2).says("bubblewrap");
}
