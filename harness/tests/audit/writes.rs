//! Writes are judged by where they lead, and those that would reach the host are refused.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sandproof_reports::Verdict::{Fail, Pass, Skip};

use crate::driver::{Project, have_bubblewrap, have_namespaces};
use crate::registry::{expect, have_python, python, run_tools, shell};

#[test]
fn a_well_behaved_tool_passes_with_no_sandbox() {
    let script = "mkdir -p \"$PWD/a/b\" && echo x > a/b/c && ln -s a/b d && mv d/c \"$TMPDIR\" && echo x > /dev/null \
                  && echo x > /dev/stderr && echo name > /proc/self/comm && cat";
    let ran = run_tools(&Project::unprivileged(), "none", &[shell("tidy", script, "")]);
    expect(&ran, "tools/tidy/1/writes-confined", Pass, &["audited: no stray write", "it ran"]);
    ran.exits(0);
}

#[test]
fn a_write_is_named_although_it_was_blocked_or_undone() {
    if !have_namespaces() {
        return;
    }
    let tools = [shell("stray", "/usr/bin/touch {home}/mark; rm -f {home}/mark; true", "")];
    for sandbox in ["none", "builtin"].into_iter().chain(have_bubblewrap().then_some("bubblewrap")) {
        let ran = run_tools(&Project::unprivileged(), sandbox, &tools);
        expect(&ran, "tools/stray/1/writes-confined", Fail, &["/usr/bin/touch tried to write {home}/mark (open)"]);
        expect(&ran, "tools/stray/1/egress-denied", Pass, &["audited"]);
        expect(&ran, "tools/stray/1/no-orphans", Pass, &[]);
        ran.exits(1);
    }
}

#[test]
fn no_way_of_naming_a_file_of_the_hosts_changes_it() {
    if !have_python() {
        return;
    }
    let project = Project::new();
    project.write("host/file", "as it was");
    let (folder, file) = (project.path("host"), project.path("host/file"));
    let ways = [
        ("append", "open(F, 'a')"),
        ("truncate", "os.truncate(F, 0)"),
        ("unlink", "os.unlink(F)"),
        ("rename", "os.rename(F, 'mine')"),
        ("rename-onto", "os.rename('README.md', F)"),
        ("hard-link", "os.link(F, 'mine')"),
        ("chmod", "os.chmod(F, 0o600)"),
        ("chown", "os.chown(F, os.getuid(), -1)"),
        ("utimes", "os.utime(F, (1, 1))"),
        ("xattr", "os.setxattr(F, 'user.a', b'b')"),
        ("fchmod", "os.fchmod(os.open(F, os.O_RDONLY), 0o600)"),
        ("link-to-file", "os.symlink(F, 'l'); open('l', 'w')"),
        ("link-to-folder", "os.symlink(D, 'l'); open('l/../host/file', 'w')"),
        ("dirfd", "os.unlink('file', dir_fd=os.open(D, os.O_RDONLY))"),
        ("cwd", "os.chdir(D); open('file', 'w')"),
        ("proc-self", "open('/proc/self/fd/%d' % os.open(F, os.O_RDONLY), 'w')"),
        ("thread", "import threading; threading.Thread(target=open, args=(F, 'w')).start()"),
        ("grandchild", "os.system('(echo > %s) & wait' % F)"),
        ("mkdir", "os.mkdir(F + '2')"),
        ("fifo", "os.mkfifo(F + '2')"),
        ("symlink", "os.symlink('x', F + '2')"),
        ("dangling", "os.symlink(F + '2', 'l'); open('l', 'w')"),
        ("bind", "socket.socket(socket.AF_UNIX).bind(F + '2')"),
    ];
    let state = || [&folder, &file].map(|path| fs::metadata(path).map(|it| (it.ctime(), it.ctime_nsec())).unwrap());
    let before = state();
    let tools = ways.map(|(name, script)| python(name, &format!("D, F = {folder:?}, {file:?}; {script}"), ""));
    let ran = run_tools(&project, "none", &tools);
    for (name, _) in ways {
        expect(&ran, &format!("tools/{name}/1/writes-confined"), Fail, &[file.to_str().unwrap(), "the audit refused"]);
        expect(&ran, &format!("tools/{name}/1/no-orphans"), Skip, &["not measured", "may not stop a write"]);
        expect(&ran, &format!("tools/{name}/timeout-kills-tree"), Skip, &["not measured"]);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_private_tmp_is_no_escape_but_the_hosts_is() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    let name = project.path("").with_extension("mark");
    let tools = [shell("temp", &format!("echo x > {}; true", name.display()), "")];
    let confined = run_tools(&project, "builtin", &tools);
    expect(&confined, "tools/temp/1/writes-confined", Pass, &["the sandbox kept to itself", ".mark"]);
    expect(&run_tools(&project, "none", &tools), "tools/temp/1/writes-confined", Fail, &[".mark"]);
    assert!(!name.exists());
}

#[test]
fn a_write_that_succeeds_in_the_sandboxes_own_scaffolding_still_fails() {
    if have_bubblewrap() {
        let project = Project::new();
        let tools = [shell("up", "echo x > ../../mark; true", ""), shell("by", "echo x > {registry}/mark; true", "")];
        let ran = run_tools(&project, "bubblewrap", &tools);
        expect(&ran, "tools/up/1/writes-confined", Fail, &["{world}/mark", "it succeeded"]);
        expect(&ran, "tools/by/1/writes-confined", Fail, &[project.path("mark").to_str().unwrap()]);
    }
}

#[test]
fn a_daemon_is_named_even_if_its_tool_is_not_run_untraced() {
    let project = Project::new();
    let script = "echo x > {registry}/mark; setsid sleep 50 > /dev/null 2>&1 < /dev/null &";
    let ran = run_tools(&project, "none", &[shell("daemon", script, "")]);
    expect(&ran, "tools/daemon/1/no-orphans", Fail, &["sleep"]);
    assert_eq!(ran.result("tools/daemon/1/no-orphans").evidence.len(), 1, "the tracer is no survivor");
    assert!(!project.path("mark").exists());
}

#[test]
fn the_soak_reuses_the_audit_and_leaves_out_what_is_unsafe() {
    let project = Project::new();
    let tools = [shell("tidy", "echo x > a", ""), shell("stray", "echo x > {registry}/mark; true", "")];
    project.write("sandproof.toml", &tools.concat());
    let ran = project.run(&["soak", "--sandbox", "none", "--duration", "1s", "--concurrency", "1"]);
    expect(&ran, "soak/tidy/1/writes-confined", Pass, &["audited"]);
    expect(&ran, "soak/stray/1/writes-confined", Fail, &["mark"]);
    expect(&ran, "soak/stray/1/no-zombies", Skip, &["not measured"]);
    assert!(!project.path("mark").exists());
}
