//! Reads from a repository's configuration which other files decide what git runs.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub(super) enum Reference {
    /// `core.hooksPath`, which starts at the work tree.
    Hooks(PathBuf),
    /// `include.path` or `includeIf.*.path`, which starts at the file's own folder.
    Included(PathBuf),
}

pub(super) fn references(file: &Path) -> Vec<Reference> {
    parse(&text_of(file))
}

/// The configuration of the submodule or linked worktree that has a `.git` file at the top of `work_tree`.
pub(super) fn linked_config(work_tree: &Path) -> Option<PathBuf> {
    let own = work_tree.join(text_of(&work_tree.join(".git")).strip_prefix("gitdir:")?.trim());
    Some(own.join(text_of(&own.join("commondir")).trim()).join("config"))
}

/// Empty unless it is a plain file: the payload may have left a FIFO there, or a link to a device.
fn text_of(file: &Path) -> String {
    let mut bytes = Vec::new();
    if file.symlink_metadata().is_ok_and(|it| it.is_file()) {
        let open = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(file);
        let _ = open.and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn parse(text: &str) -> Vec<Reference> {
    let (mut section, mut found) = (String::new(), Vec::new());
    for mut line in text.lines().map(str::trim) {
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (section, line) = (header.split_whitespace().next().unwrap_or_default().to_lowercase(), rest);
        }
        let Some((key, value)) = line.split_once('=') else { continue };
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split(['#', ';']).next().map(str::trim),
        };
        let path = PathBuf::from(value.unwrap_or_default());
        match (section.as_str(), key.trim().to_lowercase().as_str()) {
            _ if path.as_os_str().is_empty() => {}
            ("core", "hookspath") => found.push(Reference::Hooks(path)),
            ("include" | "includeif", "path") => found.push(Reference::Included(path)),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Reference::{Hooks, Included};

    #[test]
    fn finds_each_spelling_and_no_other_key() {
        let text = "[Core] HooksPath = a ; b\n[submodule \"m\"]\npath = m\n[includeIf \"onbranch:x\"]\r\n# path = no\n\
                    \tpath=\"../b #c\"\r\n";
        assert_eq!(super::parse(text), [Hooks("a".into()), Included("../b #c".into())]);
    }
}
