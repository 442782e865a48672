//! The launch floor: the shipped bubblewrap adapter's command, started with nothing of sandproof around it.

use std::fs;

use sandproof_input::template;

use crate::cost::{Cost, Load};
use crate::subject::Subject;

const ADAPTER: &str = include_str!("../../sandboxes/bubblewrap.toml");

/// The shipped adapter, with `front` before its command.
pub(crate) fn adapter(front: &[String]) -> toml::Table {
    let mut adapter: toml::Table = ADAPTER.parse().unwrap();
    adapter["command"].as_array_mut().unwrap().splice(..0, front.iter().map(|word| word.as_str().into()));
    adapter
}

/// The adapter's command line for `payload`, in a root that every launch shares.
pub(crate) fn command(subject: &Subject, adapter: &toml::Table, payload: &[&str]) -> Vec<String> {
    let value = |name: &str| {
        let folder = match name {
            "session" => return Some("floor".to_owned()),
            "workspace" => subject.path("floor/root/workspace"),
            _ => subject.path(&format!("floor/{name}")),
        };
        fs::create_dir_all(&folder).unwrap();
        Some(folder)
    };
    let words = adapter["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let fill = |word| match word {
        "{argv}" => payload.iter().map(ToString::to_string).collect(),
        "{policy}" | "{params.network}" => Vec::new(),
        _ => vec![template::expand(word, value)],
    };
    words.flat_map(fill).collect()
}

/// `launches` of `true`, one after another.
pub(crate) fn cost(subject: &Subject, adapter: &toml::Table, launches: usize) -> Cost {
    subject.cost(&Load { commands: vec![command(subject, adapter, &["/usr/bin/true"])], launches, concurrency: 1 }, &[])
}
