//! The GitHub workflow that `init --github` writes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sandproof_input::Problem;

use crate::config::Gap;

/// Where a repository keeps sandproof's source, unless it names a published action.
pub(super) const LOCAL_ACTION: &str = "./.github/actions/sandproof";
const FILE: &str = ".github/workflows/sandproof.yml";

/// A workflow that is ready to be written, at a path that was free.
pub(super) struct Workflow {
    path: PathBuf,
    text: String,
    /// Whether the repository has yet to get the source that the workflow refers to.
    lacks_action: bool,
    action: String,
}

/// Accepts what `uses:` does, and nothing that YAML would read as more than one word.
pub(super) fn parse_action(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c));
    let is_remote = |(name, commit): (&str, &str)| name.trim_matches('/').contains('/') && !commit.is_empty();
    let is_action = is_plain && (text.starts_with("./") || text.split_once('@').is_some_and(is_remote));
    is_action.then(|| text.to_owned()).ok_or("give OWNER/REPOSITORY@COMMIT, or a folder of this repository as ./PATH")
}

impl Workflow {
    /// The workflow of the repository that holds `registry`, or of the current folder if none does.
    pub(super) fn plan(registry: &Path, action: &str) -> Result<Self, Problem> {
        let unusable = |why: &dyn std::fmt::Display| {
            let message = format!("a workflow cannot name {}: {why}", registry.display());
            Problem::new(message, "give --config a plain path inside the repository")
        };
        let folder = registry.with_file_name(".").canonicalize().map_err(|error| unusable(&error))?;
        let here = Path::new(".").canonicalize().map_err(|error| unusable(&error))?;
        let top = folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        let inside = folder.strip_prefix(top).map_err(|_| unusable(&"it is outside the repository"))?;
        let config = inside.join(registry.file_name().unwrap_or_default());
        let config = config.to_str().filter(|path| !path.contains("${{") && !path.contains(char::is_control));
        let config = config.ok_or_else(|| unusable(&"GitHub would not read it as it is"))?;

        let path = if top == here { FILE.into() } else { top.join(FILE) };
        if path.symlink_metadata().is_ok() {
            let message = format!("{} exists, and is never overwritten", path.display());
            return Err(Problem::new(message, "move it away to have a new one written"));
        }
        let is_local = action.starts_with("./");
        let text = include_str!("template.yml")
            .replace("@MEANINGS@\n", &meanings("          #   "))
            .replace("@GAPS@", &Gap::OF_MACOS.map(|(gap, _)| gap.name()).join(" "))
            .replace("@SUBMODULES@", &is_local.to_string())
            .replace("@CONFIG@", &format!("'{}'", config.replace('\'', "''")))
            .replacen("@ACTION@", action, 1);
        let lacks_action = is_local && !top.join(action).join("action.yml").exists();
        Ok(Self { path, text, lacks_action, action: action.to_owned() })
    }

    /// Writes the file, and returns what the user must know about it.
    pub(super) fn write(&self) -> Result<String, Problem> {
        let Self { path, action, .. } = self;
        self.create().map_err(|error| {
            Problem::new(format!("cannot write {}: {error}", path.display()), "check the folder's permissions")
        })?;
        let mut said = format!(
            "Wrote {}\n  Its macOS leg accepts these gaps. Read them before you commit it:\n{}",
            path.display(),
            meanings("    ")
        );
        if self.lacks_action {
            said += &format!("  It needs sandproof's source in {action}: add that as a git submodule, or copy it.\n");
        }
        Ok(said + "  Make its job `sandproof` a required check.\n")
    }

    fn create(&self) -> io::Result<()> {
        self.path.parent().map(fs::create_dir_all).transpose()?;
        File::create_new(&self.path)?.write_all(self.text.as_bytes())
    }
}

fn meanings(prefix: &str) -> String {
    Gap::OF_MACOS.map(|(gap, meaning)| format!("{prefix}{}: {meaning}\n", gap.name())).concat()
}
