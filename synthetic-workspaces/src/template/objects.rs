//! Git's loose objects, written without git.

use std::collections::BTreeMap;

use miniz_oxide::deflate::compress_to_vec_zlib;
use sha1_smol::{Digest, Sha1};

use super::manifest::mode_of;

/// Compressed objects by their path in a `.git` folder.
#[derive(Default)]
pub(super) struct Objects(pub(super) BTreeMap<String, Vec<u8>>);

impl Objects {
    pub(super) fn add(&mut self, kind: &str, body: &[u8]) -> Digest {
        let object = [format!("{kind} {}\0", body.len()).as_bytes(), body].concat();
        let id = Sha1::from(&object).digest();
        let hex = id.to_string();
        self.0
            .entry(format!("objects/{}/{}", &hex[..2], &hex[2..]))
            .or_insert_with(|| compress_to_vec_zlib(&object, 1));
        id
    }

    /// Adds the tree of `files`, which are pairs of path and text sorted by path.
    ///
    /// Git sorts a folder as if its name ended in a slash, which is the order that whole paths already have.
    pub(super) fn add_tree(&mut self, files: &[(&str, &str)]) -> Digest {
        let mut body = Vec::new();
        for group in files.chunk_by(|a, b| a.0.split('/').next() == b.0.split('/').next()) {
            let (path, text) = group[0];
            let (heading, id) = match path.split_once('/') {
                None => (format!("100{:o} {path}\0", mode_of(text.as_bytes())), self.add("blob", text.as_bytes())),
                Some((folder, _)) => {
                    let below: Vec<_> = group.iter().map(|(path, text)| (&path[folder.len() + 1..], *text)).collect();
                    (format!("40000 {folder}\0"), self.add_tree(&below))
                }
            };
            body.extend(heading.bytes().chain(id.bytes()));
        }
        self.add("tree", &body)
    }
}
