//! Each call has a root of its own, and nothing of it stays. The driver looks for leftovers after every call.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::answer::{script, with_script};
use crate::driver::Project;

#[test]
fn the_root_is_fresh_and_goes_with_its_locked_folders_and_stray_processes() {
    let litter =
        r#"mkdir "$HOME/locked" && : > "$HOME/locked/f" && chmod 0 "$HOME/locked" && echo "$AGENT_ROOT"; sleep 60 &"#;
    let project = with_script(Project::unprivileged(), litter, "");
    for sandbox in ["--sandbox=builtin", "--sandbox=none"] {
        let root = project.call(&[sandbox]).stdout().trim().to_owned();
        assert!(root.starts_with(project.path("cache").to_str().unwrap()) && !std::path::Path::new(&root).exists());
    }
}

#[test]
fn a_folder_is_copied_and_never_changed() {
    let project = script("cat notes && rm notes", "");
    project.write("folder/notes", "mine");
    assert_eq!(project.call(&["--workspace", "folder", "--sandbox=none"]).stdout(), "mine");
    assert!(project.path("folder/notes").exists());
}

#[test]
fn a_signal_ends_the_tool_and_is_answered() {
    let project = script(r#": > "$1"; sleep 60"#, "");
    let (started, input) = (project.path("started"), json!({"words": project.path("started")}).to_string());
    let mut command = project.call_command(&["--sandbox=none", "--input", &input]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !started.exists() {
        assert!(child.try_wait().unwrap().is_none(), "the call ended before its tool started");
        std::thread::sleep(Duration::from_millis(10));
    }
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    project.answer(child.wait_with_output().unwrap()).fails(130, "INTERRUPTED");
}
