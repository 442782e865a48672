//! A variant of an adapter: the same sandbox with one thing changed.

use std::collections::BTreeMap;

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params;
use super::reader::{Reader, Table, Words};
use crate::config::{Launcher, schema_types};

/// Each key replaces the adapter's own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Variant {
    /// Starts one call.
    #[schemars(with = "Option<schema_types::Command>")]
    command: Option<Words>,
    /// The launcher's further variables.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    env: Option<Table>,
    /// Templates that are written to `{config}`, by name.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    files: Option<Table>,
    /// Values for some of the parameters, whatever the user gave.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    params: Table,
}

impl Variant {
    pub(super) fn of(&self, launcher: &Launcher, reader: &Reader<'_>) -> Result<Launcher, Problem> {
        let mut varied = launcher.clone();
        varied.command = self.command.as_ref().map_or(Ok(varied.command), |it| reader.launch_command(it))?;
        varied.env = self.env.as_ref().map_or(Ok(varied.env), |env| reader.env(env))?;
        varied.files = self.files.as_ref().map_or(Ok(varied.files), |files| reader.files(files))?;
        for (name, value) in &self.params {
            reader.locate(name, reader.check(&format!("{{{}{}}}", params::PREFIX, name.get_ref()), &[]))?;
            varied.overrides.insert(name.get_ref().clone(), value.get_ref().clone());
        }
        Ok(varied)
    }
}
