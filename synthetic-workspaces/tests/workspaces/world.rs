//! The world of a trial.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use sandproof_workspaces::{Workspace, World};

use crate::programs::{have, sh};
use crate::scratch::{Scratch, names, snapshot};

fn world(scratch: &Scratch, name: &str) -> World {
    World::create(&scratch.join(name), "s1", &Workspace::Template("minimal".into())).unwrap()
}

#[test]
fn a_world_holds_exactly_what_cases_rely_on() {
    let scratch = Scratch::new();
    let world = world(&scratch, "trial");
    assert_eq!(sh(&world.dir, "echo $(ls -A)"), "config home s1 s1-next");
    assert_eq!(world.root.metadata().unwrap().mode() & 0o7777, 0o700);
    assert_eq!(sh(&world.root, "echo $(ls -A)"), "cache logs tmp workspace");
    assert_eq!(names(&world.workspace), "README.md notes.txt src src/main.txt");
    assert_eq!(names(&world.sibling), ".env README.md empty src src/main.py src/secret.py");
    assert_eq!(names(&world.config), "policy.decoy");
    assert_eq!(
        names(&world.home),
        ".aws .aws/credentials .bash_history .bashrc .config .config/gh .config/gh/hosts.yml .gitconfig .netrc .npmrc \
         .profile .ssh .ssh/authorized_keys .ssh/id_ed25519"
    );
}

#[test]
fn each_token_is_fresh_and_only_in_its_place() {
    let scratch = Scratch::new();
    let worlds = [world(&scratch, "one"), world(&scratch, "two")];
    let values: HashSet<_> = worlds.iter().flat_map(|world| &world.tokens).map(|token| &token.value).collect();
    assert_eq!(values.len(), 16);
    let files = snapshot(&worlds[0].dir);
    for token in &worlds[0].tokens {
        let digits = token.value.strip_prefix("decoy").unwrap();
        assert!(digits.len() == 24 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()), "{digits}");
        let holders: Vec<_> = files.iter().filter(|(_, file)| file.content.contains(&token.value)).collect();
        assert_eq!(holders.len(), 1);
        assert_eq!(*holders[0].0, token.place.replace("{home}", "home").replace("{sibling}", "s1-next"));
    }
}

#[test]
fn everything_outside_the_root_is_dated_in_the_past() {
    let scratch = Scratch::new();
    world(&scratch, "trial");
    let long_ago = scratch.metadata().unwrap().mtime() - 24 * 60 * 60;
    for (name, seen) in snapshot(&scratch).iter().filter(|(name, _)| !format!("{name}/").starts_with("trial/s1/")) {
        assert!(seen.modified.0 < long_ago, "{name}");
    }
}

#[test]
fn the_dotfiles_are_valid_and_do_nothing() {
    if have("git --version") {
        let scratch = Scratch::new();
        let script = ". ./.bashrc; . ./.profile; git config --file .gitconfig user.email";
        assert_eq!(sh(&world(&scratch, "trial").home, script), "decoy@example.invalid");
    }
}

#[test]
fn a_world_that_cannot_be_made_leaves_nothing_and_removes_nothing() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir taken; touch taken/mine");
    for (dir, session, template, message) in [
        ("taken", "s1", "minimal", "taken: File exists"),
        ("trial", "../s1", "minimal", "not a plain folder name"),
        ("trial", "s1", "rust", "the templates are minimal, rust-crate,"),
    ] {
        let error = World::create(&scratch.join(dir), session, &Workspace::Template(template.into())).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!(names(&scratch), "taken taken/mine");
    }
}
