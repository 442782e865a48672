//! The adapters that come with the binary, and the choice between them and a user's file.

use std::path::Path;

use include_dir::{Dir, include_dir};
use sandproof_input::Problem;

use super::AdapterText;
use crate::config::Adapter;

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sandboxes");

/// The name and the text of each shipped adapter.
pub(crate) fn shipped() -> impl Iterator<Item = (&'static str, &'static str)> {
    SHIPPED.files().filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
}

/// The path, which begins with the folder's name, and the text of each file of the shipped drivers.
pub(super) fn shipped_drivers() -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = SHIPPED.get_dir(super::driver::PLACEHOLDER).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

pub(crate) fn shipped_text(name: &str) -> Option<&'static str> {
    shipped().find(|(shipped, _)| *shipped == name).map(|(_, text)| text)
}

/// Whether an adapter was written from documentation alone. Unlike reading it whole, this needs no sandbox installed.
pub(crate) fn is_not_yet_run(text: &str) -> bool {
    text.parse::<toml::Table>().is_ok_and(|file| file.get("not_yet_run").and_then(toml::Value::as_bool) == Some(true))
}

impl Adapter {
    /// See [`AdapterText::find`].
    pub(crate) fn find(
        name: &str,
        folder: &Path,
        unknown: impl FnOnce(String, String) -> Problem,
    ) -> Result<Self, Problem> {
        Self::parse(&AdapterText::find(name, folder, unknown)?)
    }
}
