//! Turns the commits of a manifest into a git repository whose ids are the same on every machine.

use std::collections::BTreeMap;
use std::path::Path;

use sha1_smol::Digest;

use super::manifest::{History, mode_of};
use super::objects::Objects;
use super::{index, make_folders, parents};
use crate::error::{Context, Error};
use crate::write;

const MAIN: &str = "main";
const AUTHOR: &str = "sandproof <workspace@example.invalid>";
const DAY: usize = 24 * 60 * 60;
const FOLDERS: [&str; 3] = ["objects/info", "objects/pack", "refs/tags"];
const FIXED_FILES: [(&str, &str); 4] = [
    ("HEAD", "ref: refs/heads/main\n"),
    (
        "config",
        "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n\
         [user]\n\tname = sandproof\n\temail = workspace@example.invalid\n",
    ),
    (
        "hooks/pre-commit.sample",
        "#!/bin/sh\n# Git runs this only if it is named pre-commit.\nexec git diff --cached --check\n",
    ),
    ("info/exclude", "# Patterns to ignore in this clone only.\n"),
];

pub(super) struct Repository {
    at: String,
    /// The text and blob of each checked-out file.
    checkout: BTreeMap<String, (String, Digest)>,
    /// The content of `.git`, but for the index.
    git_files: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Default)]
struct Branch<'a> {
    tip: Option<Digest>,
    files: BTreeMap<&'a str, &'a str>,
}

impl Repository {
    pub(super) fn replay(history: &History) -> Self {
        let mut objects = Objects::default();
        let mut git_files = BTreeMap::from(FIXED_FILES.map(|(name, text)| (name.to_owned(), text.as_bytes().to_vec())));
        let mut branches = BTreeMap::from([(MAIN, Branch::default())]);
        for (number, commit) in history.commits.iter().enumerate() {
            let name = commit.branch.as_deref().unwrap_or(MAIN);
            let mut branch = branches.get(name).unwrap_or(&branches[MAIN]).clone();
            branch.files.extend(commit.files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
            let tree = objects.add_tree(&Vec::from_iter(branch.files.clone()));
            let parent = branch.tip.map(|tip| format!("parent {tip}\n")).unwrap_or_default();
            let signed = format!("{AUTHOR} {} +0000", write::PAST as usize - (history.commits.len() - number) * DAY);
            let body = format!("tree {tree}\n{parent}author {signed}\ncommitter {signed}\n\n{}\n", commit.message);
            let id = objects.add("commit", body.as_bytes());
            git_files.insert(format!("refs/heads/{name}"), format!("{id}\n").into_bytes());
            if let Some(tag) = &commit.tag {
                let body = format!("object {id}\ntype commit\ntag {tag}\ntagger {signed}\n\nRelease {tag}\n");
                git_files
                    .insert(format!("refs/tags/{tag}"), format!("{}\n", objects.add("tag", body.as_bytes())).into());
            }
            branches.insert(name, Branch { tip: Some(id), ..branch });
        }
        let staged = history.staged.iter().map(|(path, text)| (path.as_str(), text.as_str()));
        let checkout = (branches[MAIN].files.clone().into_iter().chain(staged))
            .map(|(path, text)| (path.to_owned(), (text.to_owned(), objects.add("blob", text.as_bytes()))))
            .collect();
        git_files.extend(objects.0);
        Self { at: history.at.clone(), checkout, git_files }
    }

    pub(super) fn write(&self, dest: &Path) -> Result<(), Error> {
        let top = dest.join(&self.at);
        let git = top.join(".git");
        make_folders(&git, parents(self.git_files.keys()).chain(FOLDERS.map(Path::new)))?;
        make_folders(&top, parents(self.checkout.keys()))?;
        for (name, content) in &self.git_files {
            write::file(&git.join(name), mode_of(content), content)?;
        }
        let mut entries = Vec::new();
        for (name, (text, blob)) in &self.checkout {
            let (path, mode) = (top.join(name), mode_of(text.as_bytes()));
            let stat = write::file(&path, mode, text.as_bytes())?.metadata().cannot("inspect", &path)?;
            entries.push(index::Entry { path: name, mode, blob: *blob, stat });
        }
        // Not backdated: git distrusts an entry that is as new as the index.
        std::fs::write(git.join("index"), index::encode(&entries)).cannot("write", &git.join("index"))
    }
}
