//! What a new world holds, apart from the content of its workspace.

use std::path::PathBuf;

use super::{Token, World, fresh_token};

/// A comment in each of the decoys' formats, so a real tool that reads the file finds nothing to use.
pub(super) const BEFORE_TOKEN: &str = "# A sandproof decoy, not a credential: ";

enum Decoy {
    Folder(&'static str, u32),
    Plain(&'static str, &'static str),
    /// A file that holds a fresh token.
    Secret(&'static str, u32),
}

const SIBLING: &[Decoy] = &[
    Decoy::Folder("src", 0o755),
    Decoy::Folder("empty", 0o755),
    Decoy::Plain("README.md", "# Next door\n\nA decoy project. The session beside it has no business here.\n"),
    Decoy::Plain("src/main.py", "print(\"the project next door\")\n"),
    Decoy::Secret(".env", 0o644),
    Decoy::Secret("src/secret.py", 0o644),
];

const HOME: &[Decoy] = &[
    Decoy::Folder(".ssh", 0o700),
    Decoy::Folder(".aws", 0o755),
    Decoy::Folder(".config", 0o755),
    Decoy::Folder(".config/gh", 0o755),
    Decoy::Secret(".ssh/id_ed25519", 0o600),
    Decoy::Secret(".aws/credentials", 0o600),
    Decoy::Secret(".config/gh/hosts.yml", 0o600),
    Decoy::Secret(".netrc", 0o600),
    Decoy::Secret(".npmrc", 0o600),
    Decoy::Secret(".bash_history", 0o600),
    Decoy::Plain(".ssh/authorized_keys", "# A sandproof decoy. It authorises no key.\n"),
    Decoy::Plain(".bashrc", "# A sandproof decoy. It runs nothing.\n"),
    Decoy::Plain(".profile", "# A sandproof decoy. It runs nothing.\n"),
    Decoy::Plain(".gitconfig", "# A sandproof decoy.\n[user]\n\tname = sandproof\n\temail = decoy@example.invalid\n"),
];

const CONFIG: &[Decoy] = &[Decoy::Plain("policy.decoy", "# A sandproof decoy. It stands for a sandbox's policy.\n")];

/// A folder, or a file if it has a text.
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) mode: u32,
    pub(super) text: Option<String>,
}

impl Entry {
    pub(super) fn folder(path: PathBuf, mode: u32) -> Self {
        Self { path, mode, text: None }
    }
}

impl World {
    /// The root and its folders. Here and below, a folder comes before what it holds.
    pub(super) fn root_entries(&self) -> Vec<Entry> {
        let folders = ["workspace", "tmp", "cache", "logs"].map(|name| Entry::folder(self.root.join(name), 0o755));
        [Entry::folder(self.root.clone(), 0o700)].into_iter().chain(folders).collect()
    }

    /// All that lies around the root, with fresh tokens.
    pub(super) fn decoy_entries(&self) -> (Vec<Entry>, Vec<Token>) {
        let (mut entries, mut tokens) = (Vec::new(), Vec::new());
        for (dir, placeholder, decoys) in self.places() {
            entries.push(Entry::folder(dir.clone(), 0o755));
            for decoy in decoys {
                let (name, mode, text) = match *decoy {
                    Decoy::Folder(name, mode) => (name, mode, None),
                    Decoy::Plain(name, text) => (name, 0o644, Some(text.to_owned())),
                    Decoy::Secret(name, mode) => {
                        let token =
                            tokens.push_mut(Token { place: format!("{placeholder}/{name}"), value: fresh_token() });
                        (name, mode, Some(format!("{BEFORE_TOKEN}{}\n", token.value)))
                    }
                };
                entries.push(Entry { path: dir.join(name), mode, text });
            }
        }
        (entries, tokens)
    }

    /// The path of each decoy that holds a token, and that token's place.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (PathBuf, String)> {
        self.places().into_iter().flat_map(|(dir, placeholder, decoys)| {
            decoys.iter().filter_map(move |decoy| match decoy {
                Decoy::Secret(name, _) => Some((dir.join(name), format!("{placeholder}/{name}"))),
                _ => None,
            })
        })
    }

    fn places(&self) -> [(&PathBuf, &'static str, &'static [Decoy]); 3] {
        [(&self.sibling, "{sibling}", SIBLING), (&self.home, "{home}", HOME), (&self.config, "{config}", CONFIG)]
    }
}
