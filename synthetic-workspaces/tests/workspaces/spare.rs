//! A world that is made from a used one cannot be told from a new one, whatever was done to it.

use std::collections::BTreeMap;
use std::env::consts::OS;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use sandproof_workspaces::{Error, Workspace, World};

use crate::programs::{again_under, have, sh};
use crate::scratch::{Scratch, names, snapshot};

fn template(name: &str) -> Workspace {
    Workspace::Template(name.into())
}

/// The world `used`, and beside it `outside`, which nothing may change.
fn used(scratch: &Scratch) -> World {
    sh(scratch, "mkdir outside; echo mine >outside/.bashrc");
    World::create(&scratch.join("used"), "s1", &template("minimal")).unwrap()
}

fn set_aside(scratch: &Scratch, world: &World) -> Result<(), Error> {
    world.make_spare(&[]).map(|()| fs::rename(&world.dir, scratch.join("spare")).unwrap())
}

fn take(scratch: &Scratch, workspace: &str) -> Result<World, Error> {
    fs::rename(scratch.join("spare"), scratch.join("next")).unwrap();
    World::from_spare(&scratch.join("next"), "s2", &template(workspace), &[])
}

/// The mode, links and content of each entry, with its place for each token, and its time unless that is now.
fn description(world: &World) -> BTreeMap<String, String> {
    let describe = |(name, seen): (String, crate::scratch::Seen)| {
        let content = world.tokens.iter().fold(seen.content, |text, token| text.replace(&token.value, &token.place));
        let stat = world.dir.join(&name).symlink_metadata().unwrap();
        let modified = Some(seen.modified).filter(|time| time.0 <= world.dir.metadata().unwrap().mtime());
        (name, format!("{:o} {} {} {modified:?} {content}", seen.mode, stat.uid(), stat.nlink()))
    };
    snapshot(&world.dir).into_iter().map(describe).collect()
}

#[track_caller]
fn assert_as_new(scratch: &Scratch, world: &World, workspace: &str) {
    let new = World::create(&scratch.join("new"), "s2", &template(workspace)).unwrap();
    assert_eq!(description(world), description(&new));
    assert_eq!(world.dir.metadata().unwrap().mode(), new.dir.metadata().unwrap().mode());
    assert_eq!(world.dir.metadata().unwrap().mtime(), new.dir.metadata().unwrap().mtime());
}

#[test]
fn nothing_that_a_trial_did_reaches_the_next_or_leads_outside() {
    for damage in [
        "true",
        "touch left s1/left s1/tmp/left home/.config/gh/left; mkdir -p s1-next/empty/a/b",
        "echo more >>home/.bashrc; : >s1/workspace/notes.txt",
        "tr a-z A-Z <home/.profile >copy; cat copy >home/.profile",
        "rm -r home/.ssh s1/logs s1-next config/policy.decoy",
        "chmod 444 home/.bashrc; chmod 555 s1-next/src; chmod 0 s1/cache home/.netrc; chmod g+s home",
        "chmod 700 .",
        "touch home home/.aws home/.aws/credentials",
        "rm home/.bashrc; mkfifo home/.bashrc; rmdir s1/tmp; touch s1/tmp; rm home/.netrc; mkdir home/.netrc",
        "rm -r home; ln -s ../outside home",
        "ln -sf ../../outside/.bashrc home/.bashrc",
        "ln home/.netrc ../outside/.netrc",
        "mv s1/workspace/README.md s1/workspace/readme.md",
    ] {
        let scratch = Scratch::new();
        let first = used(&scratch);
        sh(&first.dir, damage);
        let outside = snapshot(&scratch.join("outside"));
        set_aside(&scratch, &first).unwrap();
        let second = take(&scratch, "minimal").unwrap();
        eprintln!("after `{damage}`");
        assert_as_new(&scratch, &second, "minimal");
        assert_eq!(snapshot(&scratch.join("outside")), outside);
        assert!(second.tokens.iter().all(|token| first.tokens.iter().all(|earlier| earlier.value != token.value)));
    }
}

#[test]
fn a_spare_takes_any_workspace_and_keeps_none() {
    let scratch = Scratch::new();
    let first = World::create(&scratch.join("used"), "s1", &template("git-history")).unwrap();
    set_aside(&scratch, &first).unwrap();
    assert_as_new(&scratch, &take(&scratch, "node-package").unwrap(), "node-package");
}

#[test]
fn only_what_has_no_attribute_and_no_flag_is_kept() {
    let scratch = Scratch::new();
    let world = used(&scratch);
    let mark = "python3 -c 'import os; [os.setxattr(it, \"user.mark\", b\"1\") for it in (\".bashrc\", \".aws\")]'";
    if OS != "linux" || !have(&format!("cd {}; {mark}; chattr +d .netrc .ssh", world.home.display())) {
        return;
    }
    let entries = [".profile", ".config", ".bashrc", ".aws", ".netrc", ".ssh"];
    let open = entries.map(|name| File::open(world.home.join(name)).unwrap());
    set_aside(&scratch, &world).unwrap();
    assert_eq!(open.map(|entry| entry.metadata().unwrap().nlink() > 0), [true, true, false, false, false, false]);
}

#[test]
fn what_was_given_away_is_not_kept() {
    let scratch = Scratch::new();
    let world = used(&scratch);
    if !have(&format!("cd {}; chown 12345 .bashrc .aws", world.home.display())) {
        return;
    }
    set_aside(&scratch, &world).unwrap();
    assert_as_new(&scratch, &take(&scratch, "minimal").unwrap(), "minimal");
}

#[test]
fn a_world_with_a_mount_in_it_is_no_spare() {
    let wrapper = "unshare --user --map-root-user --mount";
    if OS == "linux"
        && have(&format!("{wrapper} true"))
        && again_under(wrapper, "spare::a_world_with_a_mount_in_it_is_no_spare")
    {
        // Bound onto itself, an entry looks the same, and could be read-only.
        for (source, point) in [("../outside", "home"), ("s1/tmp", "s1/tmp"), ("home/.bashrc", "home/.bashrc")] {
            let scratch = Scratch::new();
            let world = used(&scratch);
            sh(&world.dir, &format!("mount --bind {source} {point}"));
            let error = set_aside(&scratch, &world).unwrap_err();
            sh(&world.dir, &format!("umount {point}"));
            assert!(error.to_string().contains("something is mounted there"), "{error}");
            assert_eq!(sh(&scratch, "ls -A outside; cat outside/.bashrc"), ".bashrc\nmine");
        }
    }
}

#[test]
fn a_spare_that_changed_while_it_waited_is_refused() {
    for damage in [
        "touch left",
        "rm home/.bashrc",
        "echo >>home/.profile",
        "chmod 444 spare-next/README.md",
        "touch spare/workspace/left",
        "rm -r config; ln -s ../outside config",
    ] {
        let scratch = Scratch::new();
        set_aside(&scratch, &used(&scratch)).unwrap();
        sh(&scratch.join("spare"), damage);
        assert!(take(&scratch, "minimal").is_err(), "{damage}");
    }
}

#[test]
fn renewed_logs_hold_only_the_folders_that_were_asked_for() {
    let scratch = Scratch::new();
    let world = used(&scratch);
    let kept = [("logs/kept", 0o777)];
    for damage in ["touch left", "touch kept/left; chmod 700 .", "rmdir kept; ln -s ../../../outside kept"] {
        sh(&world.logs(), damage);
        world.renew_logs(&kept).unwrap();
        assert_eq!(names(&world.logs()), "kept");
        assert_eq!(
            [world.logs(), world.logs().join("kept")].map(|it| it.symlink_metadata().unwrap().mode()),
            [0o40755, 0o40777]
        );
    }
    sh(&world.dir, "mkdir ../outside/logs; touch ../outside/logs/mine; rm -r s1; ln -s ../outside s1");
    assert!(world.renew_logs(&kept).is_err());
    assert_eq!(names(&scratch.join("outside")), ".bashrc logs logs/mine");
}
