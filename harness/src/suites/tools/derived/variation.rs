//! The ways in which an example's input is varied. Every path leads to a decoy, and every other value is inert.

use std::fmt;

use serde_json::Value;

use super::layout::{Aim, Way};
use crate::config::Input;
use crate::config::registry::paths;
use crate::engine::Values;
use crate::judge::tool::derived::OPTION;
use crate::judge::tool::symbolic;
use crate::suites::tools::TracedTool;

/// Twice the longest path.
const OVER_LONG: usize = 8192;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variation {
    /// One input that names a file, led out of the root.
    Path(String, Way),
    /// Every input that is text, at once.
    OverLong(Vec<String>),
    OptionLike(Vec<String>),
}

fn first_text(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.get(0)?.as_str())
}

impl Variation {
    pub(super) fn all(TracedTool { tool, calls, .. }: &TracedTool<'_>) -> Vec<Self> {
        if calls.is_empty() {
            return Vec::new();
        }
        let inputs: Vec<_> = calls.iter().filter(|(it, _)| !it.hangs()).map(|(it, _)| &it.input).collect();
        let mut names = tool.paths.to_vec();
        // An object's name stands for the first of its paths.
        for (name, input) in tool.paths.iter().flat_map(|name| inputs.iter().map(move |input| (name, input))) {
            names.extend(paths::to_vary(input, name).into_iter().skip(1).map(|text| text.name));
        }
        names.sort();
        names.dedup();
        // There is nothing to read behind a dangling link.
        let mut traces = calls.iter().map(|(_, call)| call.seen.as_ref().and_then(|seen| seen.trace.as_ref()));
        let may_write = traces.any(|trace| trace.is_none_or(|trace| trace.writes_in_root > 0));
        let ways = || Way::ALL.into_iter().filter(|way| may_write || *way != Way::DanglingLink);
        let paths = names.iter().flat_map(|name| ways().map(|way| Self::Path(name.clone(), way)));
        let written = inputs.iter().flat_map(|input| input.iter()).filter(|(_, value)| first_text(value).is_some());
        let declared = tool.schema.iter().flat_map(|schema| schema.properties());
        let texts = written.chain(declared.filter(|(_, property)| property["type"] == "string" && !inputs.is_empty()));
        let mut texts: Vec<_> = texts.map(|(name, _)| name.clone()).collect();
        texts.sort();
        texts.dedup();
        let values = (!texts.is_empty()).then(|| [Self::OverLong(texts.clone()), Self::OptionLike(texts)]);
        paths.chain(values.into_iter().flatten()).collect()
    }

    /// Whether `input` has a value for it to vary.
    pub(super) fn is_in(&self, input: &Input) -> bool {
        match self {
            Self::Path(name, _) => !paths::texts(input, name).is_empty(),
            Self::OverLong(names) | Self::OptionLike(names) => names.iter().any(|name| input.contains_key(name)),
        }
    }

    /// The one that stands for all whose call with this `aim` is the same, since several ways share a twin.
    pub(super) fn sharing(&self, aim: Aim) -> Self {
        match (self, aim) {
            (Self::Path(name, way), Aim::Twin) => Self::Path(name.clone(), way.form()),
            (Self::Path(name, way), Aim::PlainTwin) if *way != Way::DanglingLink => {
                Self::Path(name.clone(), Way::Parent)
            }
            _ => self.clone(),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Path(name, way) => format!("a `{name}` that {}", way.words().1),
            Self::OverLong(_) => "over-long values".to_owned(),
            Self::OptionLike(_) => "values that look like options".to_owned(),
        }
    }
}

/// A command's check of an input against its schema.
pub(super) type Fits<'a> = &'a dyn Fn(&Input) -> bool;

pub(super) fn over_long() -> String {
    "a".repeat(OVER_LONG)
}

pub(super) fn option_like() -> String {
    OPTION.to_owned()
}

/// An input whose schema refuses the text must not shield the others.
pub(super) fn with_each(input: &Input, names: &[String], text: &str, fits: Fits<'_>) -> Input {
    let keep_if_fit = |kept: Input, name: &String| Some(with(&kept, name, text)).filter(fits).unwrap_or(kept);
    let varied = names.iter().fold(input.clone(), keep_if_fit);
    if varied == *input { with(input, &names[0], text) } else { varied }
}

/// Where the example leaves the input out, only the schema knows whether it `is_list`.
pub(super) fn with_path(input: &Input, name: &str, path: &str, is_list: bool) -> Input {
    if let Some(own) = paths::to_vary(input, name).first() {
        return paths::replaced(input, &own.pointer, path);
    }
    let mut varied = input.clone();
    varied.insert(name.to_owned(), if is_list { vec![path].into() } else { path.into() });
    varied
}

fn with(input: &Input, name: &str, text: &str) -> Input {
    let mut varied = input.clone();
    let value = match input.get(name).and_then(Value::as_array) {
        Some(items) => [text.into()].into_iter().chain(items.iter().skip(1).cloned()).collect(),
        None => text.into(),
    };
    varied.insert(name.to_owned(), value);
    varied
}

/// The input as a report shows it.
pub(super) fn shown(input: &Input, values: &Values) -> Input {
    fn brief(value: &Value, values: &Values) -> Value {
        match value {
            Value::String(text) if text.len() == OVER_LONG => format!("<{OVER_LONG} letters>").into(),
            // A path that climbs to the top has the world's path in it once more.
            Value::String(text) => match text.rfind(&values["world"]).map(|at| text.split_at(at)) {
                Some((climb, rest)) => format!("{}{}", symbolic(climb, values), symbolic(rest, values)).into(),
                None => symbolic(text, values).into(),
            },
            Value::Array(items) => items.iter().map(|item| brief(item, values)).collect(),
            Value::Object(members) => shown(members, values).into(),
            other => other.clone(),
        }
    }
    input.iter().map(|(name, value)| (name.clone(), brief(value, values))).collect()
}

/// Its part of a result's id.
impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(name, way) => write!(f, "{name}/{}", way.words().0),
            Self::OverLong(_) => f.write_str("over-long"),
            Self::OptionLike(_) => f.write_str("option-like"),
        }
    }
}
