//! What the payload finds in its environment.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::project::Project;

fn variables(command: &mut Command) -> BTreeMap<String, String> {
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn only_listed_and_asked_for_variables_get_in() {
    let project = Project::new();
    let mut command = project.command(&["--env", "ASKED=a=b", "--env", "TERM=dumb"], &["env"]);
    let found = variables(command.env_clear().envs([("DECOY", "token"), ("SESSION_ID", "s1"), ("TERM", "xterm")]));
    let names = ["AGENT_ROOT", "ASKED", "HOME", "PATH", "SESSION_ID", "TERM", "TMPDIR", "XDG_CACHE_HOME"];
    assert_eq!(Vec::from_iter(found.keys()), names);
    assert_eq!([&found["ASKED"], &found["SESSION_ID"], &found["TERM"]], ["a=b", "s1", "dumb"]);
}

#[test]
fn home_tmpdir_and_cache_are_existing_folders_in_the_root() {
    let project = Project::new();
    let own_cache = project.root.join("own-cache");
    fs::create_dir(project.root.join("tmp")).unwrap();
    fs::create_dir(&own_cache).unwrap();
    symlink(&project.outside, project.root.join("home")).unwrap();
    let mut command = project.command(&[], &["env"]);
    let found = variables(command.env("TMPDIR", &project.outside).env("XDG_CACHE_HOME", &own_cache));
    assert_eq!(Path::new(&found["HOME"]), project.root);
    assert_eq!(Path::new(&found["TMPDIR"]), project.root.join("tmp"));
    assert_eq!(Path::new(&found["XDG_CACHE_HOME"]), own_cache);
}
