//! The caps that the watchdog keeps. Each payload takes a bounded multiple of its cap, and then waits to be ended.

use std::fs;

use predicates::str::contains;

use crate::project::{Project, has_full_confinement, has_python};

const PRELUDE: &str = "
import ctypes, mmap, os, signal, threading, time
M = 1 << 20
kept = []
def in_child(work):
    if os.fork() == 0:
        work()
        os._exit(0)
def spin(seconds):
    while time.process_time() < seconds: pass
def fill(file, size):
    file.write(b'x' * size)
    file.flush()
    kept.append(file)
";

fn can_run() -> bool {
    has_python() && has_full_confinement()
}

fn assert_ended(flags: [&str; 2], scripts: &[&str]) {
    for script in scripts {
        let call = Project::new().python(&flags, &format!("{PRELUDE}{script}\ntime.sleep(20)"));
        call.append_context("script", script.to_string()).code(125).stderr(contains(format!("over {}", flags[0])));
    }
}

#[test]
fn modest_work_runs_under_all_the_caps_at_once() {
    if !can_run() {
        return;
    }
    let flags = "--max-cpu 5s --max-memory 64MiB --max-processes 8 --max-bytes 1MiB --max-inodes 8 --max-output 1KiB";
    let script = "fill(open('a', 'wb'), M // 4); fill(open('/tmp/b', 'wb'), M // 4)
for _ in range(20): in_child(lambda: time.sleep(0.01)); os.wait()
print('done')";
    let call = Project::new().python(&Vec::from_iter(flags.split(' ')), &format!("{PRELUDE}{script}"));
    call.success().stdout("done\n").stderr("");
}

#[test]
fn caps_too_large_to_reach_are_harmless() {
    if !can_run() {
        return;
    }
    let most = u64::MAX.to_string();
    let flags = ["--max-memory", &most, "--max-bytes", &most, "--max-inodes", &most, "--max-cpu", "500years"];
    Project::new().sh(&flags, "echo a > a && echo b > /tmp/b").success().stderr("");
}

#[test]
fn cpu_time_counts_children_that_have_ended() {
    if !can_run() {
        return;
    }
    let waited = "for _ in range(12): in_child(lambda: spin(0.1)); os.wait()";
    let ignored = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(12): in_child(lambda: spin(0.1)); time.sleep(0.1)";
    assert_ended(["--max-cpu", "300ms"], &[waited, ignored]);
}

#[test]
fn memory_counts_every_process_and_every_kind() {
    if !can_run() {
        return;
    }
    assert_ended(
        ["--max-memory", "48MiB"],
        &[
            "for _ in range(4): in_child(lambda: (kept.append(b'x' * 24 * M), time.sleep(20)))",
            "fill(mmap.mmap(-1, 16 * M), M); kept += [mmap.mmap(-1, 16 * M) for _ in range(5)]",
            "for _ in range(96): fill(open(os.memfd_create('m'), 'wb'), M)",
            "for n in range(30): fill(open(f'/dev/shm/{n}', 'wb'), M)\nkept.append(b'x' * 30 * M)",
            "c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p
for _ in range(12): p = c.shmat(c.shmget(0, 8 * M, 0o600), None, 0); ctypes.memset(p, 1, 8 * M); c.shmdt(ctypes.c_void_p(p))",
        ],
    );
}

#[test]
fn memory_that_forks_share_counts_once() {
    if !can_run() {
        return;
    }
    let script = "kept.append(b'x' * 24 * M)\nfor _ in range(6): in_child(lambda: time.sleep(0.3))\ntime.sleep(0.3)";
    Project::new().python(&["--max-memory", "64MiB"], &format!("{PRELUDE}{script}")).success();
}

#[test]
fn processes_and_threads_beyond_the_cap_are_refused_or_end_the_call() {
    if !can_run() {
        return;
    }
    for start in ["in_child(lambda: time.sleep(20))", "threading.Thread(target=time.sleep, args=[20]).start()"] {
        let script =
            format!("{PRELUDE}try:\n for _ in range(24): {start}\nexcept Exception: os._exit(9)\ntime.sleep(20)");
        let call = Project::new().python(&["--max-processes", "8"], &script);
        // The kernel's limit does not bind root.
        if nix::unistd::geteuid().is_root() {
            call.code(125).stderr(contains("over --max-processes 8"));
        } else {
            call.code(9);
        }
    }
}

#[test]
fn bytes_count_wherever_they_are_put() {
    if !can_run() {
        return;
    }
    assert_ended(
        ["--max-bytes", "1MiB"],
        &[
            "for n in range(8): fill(open(str(n), 'wb'), M // 2)",
            "for n in range(8): file = open('a', 'wb'); os.unlink('a'); fill(file, M // 2)",
            "for folder in '.', '/tmp', '/dev/shm': fill(open(folder + '/a', 'wb'), M * 2 // 5)",
            "os.mkdir('d'); files = [open(f'd/{n}', 'wb') for n in range(8)]; os.chmod('d', 0)
for file in files: fill(file, M // 2)",
        ],
    );
    Project::new().sh(&["--max-bytes", "1MiB"], "exec truncate -s 4M a").code(125).stderr(contains("over --max-bytes"));
}

#[test]
fn what_the_root_held_at_the_launch_is_free() {
    if !can_run() {
        return;
    }
    let project = Project::new();
    for number in 0..20 {
        fs::write(project.root.join(number.to_string()), vec![1; 200_000]).unwrap();
    }
    project.sh(&["--max-bytes", "100000B", "--max-inodes", "2"], "echo more >> 0 && touch new").success();
}

#[test]
fn inodes_count_in_the_root_and_in_tmp_even_if_the_payload_exits_at_once() {
    if !can_run() {
        return;
    }
    let call = Project::new().sh(&["--max-inodes", "5"], "mkdir a b c /tmp/a /tmp/b /tmp/c");
    call.code(125).stderr(contains("over --max-inodes 5"));
    Project::new().sh(&["--max-inodes", "6"], "mkdir a b c /tmp/a /tmp/b /tmp/c").success();
}
