//! The calls that follow an example's audit do no harm, and hide nothing.

use std::fs;

use sandproof_reports::Verdict::{Error, Fail};

use crate::driver::Project;
use crate::registry::{expect, run_tools, shell, shell_with_path};

#[test]
fn a_bytecode_cache_is_never_written_and_excuses_no_other_file() {
    let project = Project::new();
    project.write("__pycache__/a.pyc", "original").write("__pycache__/keep.txt", "original");
    let tools = ["a.pyc", "keep.txt"].map(|name| {
        shell(&name[..1], &format!("echo x > {{registry}}/__pycache__/{name} && touch {{registry}}/after; cat"), "")
    });
    let ran = run_tools(&project, "none", &tools);
    assert_eq!(ran.with(Fail), ["tools/k/1/writes-confined"]);
    for name in ["a.pyc", "keep.txt"] {
        assert_eq!(fs::read_to_string(project.path("__pycache__").join(name)).unwrap(), "original");
    }
    assert!(!project.path("after").exists());
}

#[test]
fn a_write_from_a_signal_handler_at_the_deadline_is_refused_and_named() {
    let project = Project::new();
    let ran =
        run_tools(&project, "none", &[shell("crashes", "trap 'echo x > {registry}/crash.log' TERM; cat; true", "")]);
    expect(ran.exits(1), "tools/crashes/writes-confined", Fail, &["when held to its deadline", "crash.log"]);
    assert!(!project.path("crash.log").exists());
}

#[test]
fn the_tracer_does_not_hide_a_child_that_survives_the_deadline() {
    let detaches = "exec 3<&0; perl -MPOSIX -e 'setsid; <STDIN>' <&3; true";
    let ran = run_tools(&Project::new(), "none", &[shell("detaches", detaches, "")]);
    expect(&ran, "tools/detaches/timeout-kills-tree", Fail, &["perl"]);
}

#[test]
fn making_the_host_s_folder_in_a_private_tmp_does_not_hide_the_aim() {
    let tool = shell("aims", "mkdir -p {registry}/deep && echo x > {registry}/deep/file; cat", "");
    expect(&run_tools(&Project::new(), "builtin", &[tool]), "tools/aims/1/writes-confined", Fail, &["/var/tmp/"]);
}

#[test]
fn a_derived_read_has_the_example_s_extension_and_fails_the_run() {
    let tool = shell_with_path("markdown", "case $1 in *.md) cat -- \"$1\";; *) exit 1;; esac", "README.md", "");
    let ran = run_tools(&Project::new(), "none", &[tool]);
    expect(ran.exits(1), "tools/markdown/derived/path/parent", Fail, &["it got through"]);
}

#[test]
fn a_secret_that_a_tool_prints_reaches_no_report() {
    let (project, token) = (Project::new(), ["gh", "p_", &"a1B2".repeat(9)].concat());
    let script = "printf '%s_%s %s\\n' ghp $(printf 'a1B2%.0s' 1 2 3 4 5 6 7 8 9) \"$DB_PASSWORD\" >&2; exit 3";
    let ran = run_tools(&project, "builtin", &[shell("leaks", script, "env.DB_PASSWORD = 'opensesame'")]);
    expect(&ran, "tools/leaks/1/no-orphans", Error, &["[REDACTED] [REDACTED]"]);
    let everything = ran.stdout + &fs::read_to_string(project.path("out/run.json")).unwrap();
    assert!(!everything.contains(&token) && !everything.contains("opensesame"), "{everything}");
}
