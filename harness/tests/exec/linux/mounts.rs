//! The corners of the sandbox's file system where an obvious construction would go wrong.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use nix::sys::stat::Mode;
use predicates::str::contains;

use crate::project::{Project, has_full_confinement, has_python};

fn project_with_repository() -> Project {
    let project = Project::new();
    fs::create_dir_all(project.root.join("app/.git")).unwrap();
    fs::write(project.root.join("app/.git/config"), "original").unwrap();
    project
}

#[test]
fn a_repository_cannot_be_moved_yet_files_link_across_its_border() {
    if !has_full_confinement() {
        return;
    }
    let project = project_with_repository();
    project.sh(&[], "touch a && ln a app/a && ln a app/.git/a").success();
    project.sh(&[], "mv app other || mv app/.git app/other || ln app/.git/config b || : > app/.git/config").failure();
    assert_eq!(fs::read_to_string(project.root.join("app/.git/config")).unwrap(), "original");
}

#[test]
fn hooks_planted_where_there_were_none_are_set_aside() {
    if !has_full_confinement() {
        return;
    }
    let project = project_with_repository();
    let call = project.sh(&[], "cd app/.git && mkdir hooks && touch hooks/pre-commit commondir && chmod 500 .");
    call.success().stderr(contains("renamed to hooks.refused-"));
    assert!(!project.root.join("app/.git/hooks").exists() && !project.root.join("app/.git/commondir").exists());
}

#[test]
fn a_link_in_a_repository_is_kept_in_place_and_exposes_nothing() {
    if !has_full_confinement() {
        return;
    }
    let project = project_with_repository();
    let hooks = project.root.join("app/.git/hooks");
    fs::write(project.outside.join("decoy"), "token").unwrap();
    symlink(&project.outside, &hooks).unwrap();
    project.sh(&[], "echo ran; cat app/.git/hooks/decoy; rm app/.git/hooks").failure().stdout("ran\n");
    assert!(hooks.is_symlink());
}

#[test]
fn a_fifo_or_socket_in_a_read_folder_does_not_lead_to_the_host() {
    if !has_full_confinement() || !has_python() {
        return;
    }
    let project = Project::new();
    let listener = UnixListener::bind(project.outside.join("socket")).unwrap();
    nix::unistd::mkfifo(&project.outside.join("fifo"), Mode::S_IRWXU).unwrap();
    let mut fifo = File::options().read(true).write(true).open(project.outside.join("fifo")).unwrap();
    fifo.write_all(b"first").unwrap();
    let script = "import os, socket
socket.socket(socket.AF_UNIX).connect_ex('socket')
print(os.read(os.open('fifo', os.O_RDONLY | os.O_NONBLOCK), 9), flush=True)
os.write(os.open('fifo', os.O_RDWR), b'inside')";
    let folder = project.outside.to_str().unwrap();
    project.python(&["--read", folder, "--workdir", folder], script).stdout("b''\n");

    let mut held = [0; 32];
    let length = fifo.read(&mut held).unwrap();
    assert_eq!(&held[..length], b"first");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_hosts_device_files_and_proc_entries_are_on_read_only_mounts() {
    if !has_full_confinement() || !has_python() {
        return;
    }
    // Stdin is the host's /dev/null.
    let script = "import os
print([path for path in (0, '/dev/null', '/proc/sys', '/usr', '/') if not os.statvfs(path).f_flag & os.ST_RDONLY])";
    Project::new().python(&[], script).success().stdout("[]\n");
}
