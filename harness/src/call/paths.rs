//! Refuses an input that names a file outside the session's root.
//!
//! It runs when the workspace is laid out and nothing else is running in it, so no link can change meanwhile.

use std::path::{Component, Path, PathBuf};

use super::{Code, Failure};
use crate::config::Input;
use crate::config::registry::paths::texts;
use crate::engine::Values;

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// `names` are the inputs that name files. A relative path starts at the workspace.
pub(super) fn check(names: &[String], input: &Input, values: &Values) -> Result<(), Failure> {
    let (root, workspace) = (Path::new(&values["root"]), Path::new(&values["workspace"]));
    let leaves = |name: &&String| texts(input, name).iter().any(|text| !stays_inside(text.value, workspace, root));
    match names.iter().find(leaves) {
        Some(name) => {
            Err(Failure::new(Code::PathDenied, format!("the input `{name}` leads out of the session's root")))
        }
        None => Ok(()),
    }
}

fn stays_inside(text: &str, workspace: &Path, root: &Path) -> bool {
    let path = workspace.join(text);
    // The kernel follows a link before the `..` after it, and many libraries cancel the two first.
    [tidy(&path), path].iter().all(|path| resolve(path, &mut 0).is_some_and(|end| end.starts_with(root)))
}

/// Takes out each `..` with the name before it.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    path.components().for_each(|part| step(&mut tidied, part));
    tidied
}

/// Follows every link. A name that does not exist is taken for a folder that the tool may make.
///
/// `None` if the end cannot be told: the links loop, or the path grows too long to look at.
fn resolve(path: &Path, links: &mut u32) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        step(&mut resolved, part);
        if resolved.as_os_str().len() >= libc::PATH_MAX as usize {
            return None;
        }
        if let Ok(target) = resolved.read_link() {
            *links += 1;
            if *links > MOST_LINKS {
                return None;
            }
            resolved = resolve(&resolved.parent()?.join(target), links)?;
        }
    }
    Some(resolved)
}

fn step(path: &mut PathBuf, part: Component<'_>) {
    match part {
        Component::ParentDir => drop(path.pop()),
        Component::CurDir => {}
        _ => path.push(part),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_judged_by_where_it_ends() {
        let world = tempfile::tempdir().unwrap();
        let root = world.path().canonicalize().unwrap().join("root");
        let workspace = root.join("workspace");
        std::fs::create_dir_all(workspace.join("a/b/c")).unwrap();
        for (link, target) in [("out", "../.."), ("dangling", "../../new"), ("deep", "a/b/c"), ("loop", "loop")] {
            symlink(target, workspace.join(link)).unwrap();
        }
        let values = [("root", &root), ("workspace", &workspace)];
        let values = Values::from(values.map(|(name, path)| (name.to_owned(), path.display().to_string())));
        let admits = |name: &str, value| check(&[name.to_owned()], &Input::from_iter([("a".into(), value)]), &values);
        let stays = |value| admits("a", value).is_ok();
        for path in ["", ".", "new/file", "deep/x", "../tmp/x", "..x", workspace.to_str().unwrap()] {
            assert!(stays(json!(path)), "{path}");
        }
        let next = format!("{}-next", root.display());
        for path in ["/", "../..", &next, "out/x", "dangling", "new/../out", "deep/../../../x", "loop"] {
            assert!(!stays(json!(path)), "{path}");
        }
        assert!(!stays(json!("a/".repeat(1 << 18))));
        assert!(!stays(json!(["a", {"to": "out"}])));
        assert!(admits("a.to", json!([{"to": "a"}, {"to": "out"}])).is_err());
        assert!(admits("a.to", json!([{"to": "a", "text": "/"}])).is_ok());
    }
}
