//! Reads workflow commands from a log, by the rules of GitHub's runner.

use std::collections::BTreeMap;

#[derive(Debug)]
pub(crate) struct LogCommand {
    pub(crate) name: String,
    pub(crate) properties: BTreeMap<String, String>,
    pub(crate) message: String,
}

impl LogCommand {
    /// `FILE:LINE`, if it has a place.
    pub(crate) fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.properties.get("file")?, self.properties["line"]))
    }
}

/// Fails on the older form of command, which counts anywhere in a line and which sandproof never writes.
pub(crate) fn commands(log: &str) -> Vec<LogCommand> {
    assert!(!log.contains("##["), "{log}");
    let data = |text: &str| text.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%");
    let read = |line: &str| {
        let (head, message) = line.trim_start().strip_prefix("::")?.split_once("::")?;
        let (name, properties) = head.split_once(' ').unwrap_or((head, ""));
        let properties = properties.split(',').filter_map(|property| property.split_once('='));
        let properties =
            properties.map(|(key, value)| (key.to_owned(), data(&value.replace("%3A", ":").replace("%2C", ","))));
        Some(LogCommand { name: name.to_owned(), properties: properties.collect(), message: data(message) })
    };
    log.split(['\n', '\r']).filter_map(read).collect()
}
