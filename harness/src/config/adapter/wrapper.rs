//! A sandbox that is given on the command line, as a command that wraps another.

use std::collections::BTreeMap;
use std::path::Path;

use sandproof_input::Problem;
use sandproof_reports::digest;

use super::Version;
use super::word::{anchor, check_word, find_program, takes_payload};
use crate::config::scripts::Scripts;
use crate::config::{Adapter, Launcher};

impl Adapter {
    /// The words after `--`. The payload is appended, unless they say where it goes.
    pub(crate) fn from_wrapper(words: &[String], folder: &Path) -> Result<Self, Problem> {
        let mut command = Vec::new();
        for word in words {
            check_word(word, &["argv"]).map_err(|(message, help)| Problem::new(message, help))?;
            command.push(if command.is_empty() {
                find_program(word, Some(folder)).map_err(|(message, help)| Problem::new(message, help))?
            } else {
                anchor(word, Some(folder))
            });
        }
        if !command.iter().any(|word| takes_payload(word)) {
            command.push("{argv}".to_owned());
        }
        Ok(Self {
            name: Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().into_owned(),
            digest: digest(words.join("\0")),
            scripts: Some(Scripts::new(folder).with_words(words)),
            version: Version::Text(String::new()),
            claims: None,
            system_claims: Vec::new(),
            probe: None,
            probe_param: None,
            params: BTreeMap::new(),
            own_programs: false,
            not_yet_run: false,
            notes: Vec::new(),
            own_settings: None,
            launcher: Launcher { command, ..Launcher::default() },
            broken: Vec::new(),
            network_allowed: None,
        })
    }
}
