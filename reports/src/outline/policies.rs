//! The least policy of each tool that has more or less than that, as keys for its table in the registry.

use super::{Detail, Entry, Tone};
use crate::{LeastPolicy, RunRecord, Tolerance};

/// The label of lines that are meant to be copied, and so must be shown with nothing between them.
pub(crate) const TO_PASTE: &str = "paste";

pub(super) fn entries(record: &RunRecord) -> Vec<Entry> {
    let differing = record.policies.iter().filter(|policy| !policy.missing.is_empty() || !policy.unused.is_empty());
    let entry = |policy: &LeastPolicy| Entry {
        label: "POLICY",
        tone: Tone::Neutral,
        text: policy.tool.clone(),
        details: Detail::list([
            ("lacks", policy.missing.clone()),
            ("unused", policy.unused.clone()),
            (TO_PASTE, keys(policy)),
        ]),
    };
    differing.map(entry).collect()
}

fn keys(policy: &LeastPolicy) -> Vec<String> {
    let list = |key: &str, items: Vec<String>| format!("{key} = [{}]", items.join(", "));
    let table = |Tolerance { write, connect, reason }: &Tolerance| {
        let effects = [("write", write), ("connect", connect)].into_iter();
        let effect: String =
            effects.filter_map(|(key, it)| Some(format!("{key} = {}, ", quoted(it.as_ref()?)))).collect();
        format!("{{ {effect}reason = {} }}", quoted(reason))
    };
    vec![
        list("egress", policy.egress.iter().map(|address| quoted(address)).collect()),
        list("reads", policy.reads.iter().map(|folder| quoted(folder)).collect()),
        list("tolerate", policy.tolerate.iter().map(table).collect()),
    ]
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
