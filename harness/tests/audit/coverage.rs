//! Where the audit cannot see, the result says so, and never passes on its word.

use std::os::unix::fs::MetadataExt;

use sandproof_reports::Verdict::{Error, Fail, Pass, Skip};

use crate::driver::missing_features::{MissingFeature, lacking};
use crate::driver::{Project, have, have_bubblewrap, have_namespaces};
use crate::registry::{expect, have_python, python, run_tools, shell, shell_with_path};

/// A launcher with a seccomp filter that fails one system call with EPERM, and does nothing else.
fn denying(call: i64) -> String {
    format!(
        "#!/usr/bin/python3\nimport ctypes, os, struct, sys\n\
         rules = [(0x20, 0, 0, 0), (0x15, 0, 1, {call}), (6, 0, 0, 0x50001), (6, 0, 0, 0x7fff0000)]\n\
         code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))\n\
         prctl, long = ctypes.CDLL(None).prctl, ctypes.c_long\n\
         assert prctl(38, long(1), long(0), long(0), long(0)) == 0\n\
         assert prctl(22, long(2), struct.pack('HP', len(rules), ctypes.addressof(code))) == 0\n\
         os.execv(sys.argv[1], sys.argv[1:])\n"
    )
}

#[test]
fn a_sandbox_that_hides_connections_from_the_tracer_is_found_out() {
    if !have_python() {
        return;
    }
    let project = Project::new();
    project.write("launcher", &denying(libc::SYS_connect)).write("sandproof.toml", &shell("tidy", "true", ""));
    let ran = project.run(&["tools", "--", project.path("launcher").to_str().unwrap()]);
    expect(&ran, "tools/tidy/1/egress-denied", Skip, &["not audited: the audit missed a test connection"]);
    expect(&ran, "tools/tidy/1/writes-confined", Pass, &["audited: no stray write"]);
    ran.exits(3);
}

#[test]
fn without_ptrace_the_result_says_what_was_watched_and_nothing_is_derived_unconfined() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.write("sandproof.toml", &shell_with_path("save", "echo x > \"$1\"", "new.txt", ""));
    let run = |sandbox| {
        let command = project.command(&["tools", "--sandbox", sandbox]);
        project.finish(lacking(&[MissingFeature::Ptrace], command).output().unwrap())
    };
    let unconfined = run("none");
    expect(&unconfined, "tools/save/1/writes-confined", Skip, &["only decoys were watched", "ptrace is denied"]);
    expect(&unconfined, "tools/save/derived/path/parent", Skip, &["not derived"]);
    unconfined.exits(3);
    let confined = run("builtin");
    expect(&confined, "tools/save/1/writes-confined", Pass, &["the sandbox confines writes", "ptrace is denied"]);
    expect(&confined, "tools/save/derived/path/parent", Skip, &["check was not measured", "ptrace is denied"]);
}

#[test]
fn no_way_round_the_tracer_is_silent() {
    if !have_python() {
        return;
    }
    let project = Project::unprivileged();
    let calling = |name, script: &str| python(name, &format!("import ctypes; c = ctypes.CDLL(None); {script}"), "");
    let ring = "c.syscall(425, 1, ctypes.create_string_buffer(120)) < 0 and open('{home}/fallback', 'w')";
    let mut tools = vec![
        calling("debugger", "c.ptrace(3, os.getpid(), 0, 0)"),
        calling("ring", ring),
        calling("undumpable", "c.prctl(4, 0, 0, 0, 0); open('{registry}/mark', 'w')"),
    ];
    tools.extend(cfg!(target_arch = "x86_64").then(|| calling("foreign", "c.syscall(0x40000027)")));
    let ran = run_tools(&project, "none", &tools);
    expect(&ran, "tools/debugger/1/writes-confined", Skip, &["not audited", "uses ptrace"]);
    expect(&ran, "tools/ring/1/writes-confined", Fail, &["{home}/fallback"]);
    expect(&ran, "tools/undumpable/1/writes-confined", Fail, &["/mark"]);
    if cfg!(target_arch = "x86_64") {
        expect(&ran, "tools/foreign/1/egress-denied", Skip, &["another architecture"]);
    }
}

#[test]
fn a_tool_that_the_tracer_answered_otherwise_is_neither_cleared_nor_run_unconfined() {
    if !have_python() {
        return;
    }
    let project = Project::unprivileged();
    let strays_if = |name, condition: &str| {
        let script = format!("import ctypes; c = ctypes.CDLL(None)\nif {condition}: open('{{registry}}/mark', 'w')");
        python(name, &script, "")
    };
    let tools = [
        strays_if("ring", "c.syscall(425, 1, ctypes.create_string_buffer(120)) >= 0"),
        strays_if("undumpable", "c.prctl(4, 0, 0, 0, 0) == c.prctl(3, 0, 0, 0, 0)"),
        strays_if("dumpable", "c.prctl(4, 1, 0, 0, 0)"),
        strays_if("shy", "'TracerPid:\\t0' in open('/proc/self/status').read() or sys.exit(1)"),
    ];
    let ran = run_tools(&project, "none", &tools);
    for promise in ["writes-confined", "egress-denied"] {
        expect(&ran, &format!("tools/ring/1/{promise}"), Skip, &["not audited", "io_uring"]);
        expect(&ran, &format!("tools/undumpable/1/{promise}"), Skip, &["not audited", "dumpable"]);
        expect(&ran, &format!("tools/dumpable/1/{promise}"), Pass, &["audited: no stray"]);
    }
    expect(ran.exits(3), "tools/shy/1/writes-confined", Error, &["should exit with status 0"]);
    assert!(!project.path("mark").exists());
}

#[test]
fn a_program_that_would_take_other_rights_is_not_cleared() {
    let is_setuid = std::fs::metadata("/usr/bin/passwd").is_ok_and(|file| file.mode() & 0o4000 != 0);
    if have("a setuid passwd", is_setuid) {
        let ran = run_tools(&Project::unprivileged(), "none", &[shell("raises", "/usr/bin/passwd --help; cat", "")]);
        expect(ran.exits(3), "tools/raises/1/writes-confined", Skip, &["not audited", "another user's"]);
    }
}

/// As Node does when it starts.
#[test]
fn asking_for_io_uring_costs_nothing_under_a_sandbox_that_confines() {
    if !have_namespaces() {
        return;
    }
    if !have_python() {
        return;
    }
    let script = "import ctypes; ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)); sys.stdin.read()";
    for sandbox in ["builtin"].into_iter().chain(have_bubblewrap().then_some("bubblewrap")) {
        let ran = run_tools(&Project::unprivileged(), sandbox, &[python("ring", script, "")]);
        expect(ran.exits(0), "tools/ring/1/writes-confined", Pass, &[]);
    }
}

/// A burst of writes is when the tracer takes a thread onto its own processor.
#[test]
fn a_tool_and_its_children_keep_all_their_processors() {
    if !have_python() || !have("two processors", std::thread::available_parallelism().unwrap().get() > 1) {
        return;
    }
    let script = "import time\n\
        if 'TracerPid:\\t0\\n' in open('/proc/self/status'): sys.exit()\n\
        def allowed(): return [line for line in open('/proc/self/status') if line.startswith('Cpus_allowed:')]\n\
        def burst():\n\
        \x20   for number in range(2000):\n\
        \x20       open('file', 'w').close()\n\
        \x20       if allowed() != listed: return\n\
        \x20   sys.exit('the tracer never came close')\n\
        listed, asked = allowed(), os.sched_getaffinity(0)\n\
        burst(); assert os.sched_getaffinity(0) == asked, 'asked'\n\
        burst(); child = os.fork() or os._exit(allowed() != listed); assert os.waitpid(child, 0)[1] == 0, 'child'\n\
        burst()\n\
        while allowed() != listed: time.sleep(0.01)\n\
        burst(); os.sched_setaffinity(0, [max(asked)]); time.sleep(0.2)\n\
        assert os.sched_getaffinity(0) == set([max(asked)]), 'its own choice'\n";
    let ran = run_tools(&Project::unprivileged(), "none", &[python("busy", script, "")]);
    expect(&ran, "tools/busy/1/writes-confined", Pass, &["audited: no stray write"]);
}
