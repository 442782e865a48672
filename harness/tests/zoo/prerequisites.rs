//! What the zoo needs of the host, and what becomes of a test that lacks it.

use std::process::Command;

use libtest_mimic::Failed;

/// A word of an adapter file, what it takes, and a command that succeeds where that is present.
const NEEDS: [(&str, &str, &[&str]); 6] = [
    (
        "",
        "bubblewrap with user namespaces",
        &["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"],
    ),
    (".py", "Python 3.10 or later in /usr/bin", &["/usr/bin/python3", "-ISc", "int.bit_count"]),
    ("deny.py", "libseccomp", &["/usr/bin/python3", "-ISc", LIBSECCOMP]),
    ("guard.py", "libseccomp", &["/usr/bin/python3", "-ISc", LIBSECCOMP]),
    ("landlock.py", "the Landlock of Linux 6.2", &["/usr/bin/python3", "-ISc", LANDLOCK_ABI_3]),
    ("reaper.py", "lists of children in /proc", &["test", "-e", "/proc/thread-self/children"]),
];
const LIBSECCOMP: &str = "import ctypes; ctypes.CDLL('libseccomp.so.2')";
const LANDLOCK_ABI_3: &str = "import ctypes; assert ctypes.CDLL(None).syscall(444, None, None, 1) >= 3";

/// The first thing that this adapter needs and the host lacks.
pub(crate) fn missing(adapter: &str) -> Option<&'static str> {
    let works = |argv: &[&str]| Command::new(argv[0]).args(&argv[1..]).output().is_ok_and(|it| it.status.success());
    NEEDS.into_iter().find(|(word, _, argv)| adapter.contains(word) && !works(argv)).map(|(_, what, _)| what)
}

/// Says what went unproved. In CI that is a failure.
pub(crate) fn excuse(why: &str) -> Result<(), Failed> {
    if std::env::var_os("CI").is_some() {
        return Err(format!("not proved, and CI is set: {why}").into());
    }
    println!("NOT RUN: {why}");
    Ok(())
}
