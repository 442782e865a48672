//! `--allow-program`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use predicates::prelude::*;
use predicates::str::contains;

use crate::project::{Project, has_full_confinement, has_python};

const ONLY_CAT: [&str; 2] = ["--allow-program", "/bin/cat"];

#[test]
fn listed_programs_start_and_others_do_not_by_any_name() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    fs::copy("/bin/echo", project.root.join("echo")).unwrap();
    fs::write(project.root.join("script"), "#!/bin/echo\n").unwrap();
    fs::set_permissions(project.root.join("script"), Permissions::from_mode(0o755)).unwrap();
    let script = r#"echo listed | cat; /bin/echo system; ./echo copy; ./script
        while read -r _ _ _ _ _ file; do case $file in */ld-*) loader=$file;; esac; done < /proc/$$/maps
        "$loader" /bin/echo loaded"#;
    project.sh(&[], script).stdout("listed\nsystem\ncopy\n./script\nloaded\n");
    project.sh(&ONLY_CAT, script).stdout("listed\n");
}

#[test]
fn a_program_in_memory_does_not_start() {
    if !has_full_confinement() || !has_python() {
        return;
    }
    let script = "import os; print('trying', flush=True); file = os.memfd_create('m')
os.write(file, open('/bin/echo', 'rb').read()); os.execve(file, ['echo', 'ran'], {})";
    Project::new().python(&[], script).stdout("trying\nran\n");
    Project::new().python(&ONLY_CAT, script).failure().stdout("trying\n");
}

#[test]
fn a_listed_program_in_the_root_starts_and_cannot_be_replaced() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    let listed = project.root.join("echo");
    fs::copy("/bin/echo", &listed).unwrap();
    let flags = [&ONLY_CAT[..], &["--allow-program", listed.to_str().unwrap()]].concat();
    project.sh(&flags, "cat /bin/false > echo; ./echo intact").success().stdout("intact\n");
}

#[test]
fn a_listed_program_must_be_visible() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    let listed = project.outside.join("echo");
    fs::copy("/bin/echo", &listed).unwrap();
    let (listed, folder) = (listed.to_str().unwrap(), project.outside.to_str().unwrap());
    let script = format!("'{listed}' ran");
    project.sh(&["--allow-program", listed], &script).code(125).stderr(contains(listed).and(contains("--read")));
    project.sh(&["--allow-program", listed, "--read", folder], &script).success().stdout("ran\n");
}
