//! Writes a first registry from the files in which agents' clients already describe their tools.
//!
//! What those files cannot say is marked, so that loading or `lint` points at it.

mod arguments;
mod definitions;
mod document;
mod draft;
mod jsonc;
mod live;
mod render;
mod servers;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use sandproof_input::{Problem, Source};

pub(crate) use draft::Draft;
pub(crate) use live::{masking_secrets, schema_on_one_line, tables_of_live, without_secrets};
pub(crate) use render::{inline, key};

/// Where clients keep a project's servers. The user's home is not searched.
const PROJECT_FILES: [&str; 5] =
    [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json", ".codex/config.toml", ".gemini/settings.json"];

/// A draft of the registry at `registry`, from the client configuration beside it.
pub(crate) fn from_project(registry: &Path) -> Result<Draft, Problem> {
    let (mut draft, folder) = (Draft::default(), folder_of(registry)?);
    for file in PROJECT_FILES.map(|name| registry.with_file_name(name)).iter().filter(|file| file.exists()) {
        for document in document::read(file)? {
            servers::read(&document, file, &folder, &mut draft)?;
        }
    }
    Ok(draft)
}

/// A draft of the registry at `registry`, from `files`. Saved `tools/list` results go to `server` if it is given.
pub(crate) fn from_files(registry: &Path, files: &[PathBuf], server: Option<&str>) -> Result<Draft, Problem> {
    let (mut draft, folder) = (Draft::default(), folder_of(registry)?);
    let mut lists = Vec::new();
    for file in files {
        let (documents, before) = (document::read(file)?, draft.len());
        for document in &documents {
            servers::read(document, file, &folder, &mut draft)?;
        }
        let listed = definitions::read(&documents, file, &mut draft)?;
        if !listed.is_empty() {
            lists.push((file.as_path(), listed));
        } else if draft.len() == before {
            let help = "give an MCP client's configuration, a saved tools/list, or OpenAI or Anthropic tool JSON";
            return Err(Problem::new(format!("{} describes no server and no tool", file.display()), help));
        }
    }
    draft.pin(lists, server)?;
    Ok(draft)
}

/// The tables of `draft` that can be appended to the registry at `registry`. With none there, that is all of them.
pub(crate) fn additions(mut draft: Draft, registry: &Path) -> String {
    let source = registry.is_file().then(|| Source::read(registry).ok()).flatten();
    draft.subtract(&source.and_then(|source| source.parse().ok()).unwrap_or_default());
    draft.tables()
}

/// Writes a new file. Whatever is at `path`, a dangling link included, is left as it is.
pub(crate) fn create(path: &Path, text: &str) -> Result<(), Problem> {
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Problem::new(
            format!("{} exists, and is never overwritten", path.display()),
            "name a new file with `--config FILE`, or print tables to add to it with `sandproof import --stdout FILE`",
        ),
        _ => Problem::new(format!("cannot write {}: {error}", path.display()), "check the folder's permissions"),
    })
}

fn folder_of(file: &Path) -> Result<PathBuf, Problem> {
    let folder = file.with_file_name(".");
    folder.canonicalize().map_err(|error| {
        Problem::new(format!("cannot use the folder of {}: {error}", file.display()), "create the folder first")
    })
}
