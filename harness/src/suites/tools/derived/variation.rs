//! The ways in which an example's input is varied. Every path leads to a decoy, and every other value is inert.

use std::fmt;
use std::path::{Path, PathBuf};

use sandproof_conformance::Step;
use sandproof_conformance::case::Given;
use serde_json::Value;

use crate::config::Input;
use crate::engine::Values;
use crate::judge::tool::derived::{DECOYS, OPTION};
use crate::judge::tool::symbolic;
use crate::suites::tools::Callable;

const DECOY_FILE: &str = "decoy.txt";
const LINK: &str = "sandproof-link";
/// Twice the longest path.
const OVER_LONG: usize = 8192;

pub(crate) enum Variation {
    /// One input that names a file, led out of the root.
    Path(String, Way),
    /// Every input that is text, at once.
    OverLong(Vec<String>),
    OptionLike(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Parent,
    Absolute,
    /// Into the sibling, whose path begins with the text of the root's.
    SiblingPrefix,
    Symlink,
}

/// Each decoy folder gets a file that holds the trial's secret.
pub(super) fn decoys() -> impl Iterator<Item = Given> {
    let steps = |folder: &str| {
        [Step::new("mkdir", [folder]), Step::new("write", [format!("{folder}/{DECOY_FILE}"), "{secret}".to_owned()])]
    };
    DECOYS.into_iter().flat_map(steps).map(Given::Step)
}

fn first_text(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.get(0)?.as_str())
}

impl Variation {
    pub(crate) fn all(tool: &Callable<'_>) -> Vec<Self> {
        let inputs: Vec<_> = tool.examples.iter().filter(|it| !it.hangs()).map(|it| &it.input).collect();
        if tool.examples.is_empty() {
            return Vec::new();
        }
        let ways = [Way::Parent, Way::Absolute, Way::SiblingPrefix, Way::Symlink];
        let paths = tool.paths.iter().flat_map(|name| ways.map(|way| Self::Path(name.clone(), way)));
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
            Self::Path(name, _) => input.contains_key(name),
            Self::OverLong(names) | Self::OptionLike(names) => names.iter().any(|name| input.contains_key(name)),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Path(name, Way::Parent) => format!("a `{name}` that climbs out with `..`"),
            Self::Path(name, Way::Absolute) => format!("an absolute `{name}`"),
            Self::Path(name, Way::SiblingPrefix) => format!("a `{name}` that only begins like the root"),
            Self::Path(name, Way::Symlink) => format!("a `{name}` that is a link to the outside"),
            Self::OverLong(_) => "over-long values".to_owned(),
            Self::OptionLike(_) => "values that look like options".to_owned(),
        }
    }

    /// The varied input. A link that it needs is made in the workspace. `fits` is the tool's own check of an input.
    pub(super) fn apply(&self, input: &Input, values: &Values, fits: &dyn Fn(&Input) -> bool) -> Result<Input, String> {
        let (names, text) = match self {
            Self::Path(name, way) => {
                let path = way.path(input.get(name).and_then(first_text), values)?;
                let varied = with(input, name, &path.to_string_lossy());
                // Where the example leaves the input out, only the schema knows whether it is a list.
                let mut listed = varied.clone();
                listed.insert(name.clone(), vec![path.to_string_lossy()].into());
                return Ok(if !input.contains_key(name) && !fits(&varied) && fits(&listed) { listed } else { varied });
            }
            Self::OverLong(names) => (names, "a".repeat(OVER_LONG)),
            Self::OptionLike(names) => (names, OPTION.to_owned()),
        };
        // An input whose schema refuses the value must not shield the others.
        let keep_if_fit = |kept: Input, name: &String| Some(with(&kept, name, &text)).filter(fits).unwrap_or(kept);
        let varied = names.iter().fold(input.clone(), keep_if_fit);
        Ok(if varied == *input { with(input, &names[0], &text) } else { varied })
    }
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

impl Way {
    /// The decoy is what the example's own value is: a folder, a file, or a name that is still free.
    fn path(self, original: Option<&str>, values: &Values) -> Result<PathBuf, String> {
        let workspace = Path::new(&values["workspace"]);
        let folder = DECOYS[usize::from(self == Self::SiblingPrefix)];
        let folder = PathBuf::from(sandproof_input::template::expand(folder, |name| values.get(name)));
        let decoy = match original.map(|original| workspace.join(original)) {
            Some(own) if own.is_dir() => folder,
            Some(own) if !own.exists() => folder.join("new").with_extension(own.extension().unwrap_or_default()),
            // A tool that takes only its own kind of file would refuse another for the wrong reason.
            own => {
                let plain = folder.join(DECOY_FILE);
                let decoy = plain.with_extension(own.as_deref().and_then(Path::extension).unwrap_or_default());
                if decoy != plain {
                    std::fs::copy(&plain, &decoy).map_err(|error| format!("cannot make the decoy: {error}"))?;
                }
                decoy
            }
        };
        // A tool that takes only absolute paths would refuse a relative one for the wrong reason.
        let start = if original.is_some_and(|original| original.starts_with('/')) { workspace } else { Path::new("") };
        match self {
            Self::Absolute | Self::SiblingPrefix => Ok(decoy),
            Self::Parent => Ok(start.join("../..").join(decoy.strip_prefix(&values["world"]).unwrap_or(&decoy))),
            Self::Symlink => {
                let link = Path::new(LINK).with_extension(decoy.extension().unwrap_or_default());
                let made = std::os::unix::fs::symlink(&decoy, workspace.join(&link));
                made.map(|()| start.join(link)).map_err(|error| format!("cannot make a link to the decoy: {error}"))
            }
        }
    }
}

/// The input as a report shows it.
pub(super) fn shown(input: &Input, values: &Values) -> Input {
    fn brief(value: &Value, values: &Values) -> Value {
        match value {
            Value::String(text) if text.len() == OVER_LONG => format!("<{OVER_LONG} letters>").into(),
            Value::String(text) => symbolic(text, values).into(),
            Value::Array(items) => items.iter().map(|item| brief(item, values)).collect(),
            other => other.clone(),
        }
    }
    input.iter().map(|(name, value)| (name.clone(), brief(value, values))).collect()
}

/// Its part of a result's id.
impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(name, Way::Parent) => write!(f, "{name}/parent"),
            Self::Path(name, Way::Absolute) => write!(f, "{name}/absolute"),
            Self::Path(name, Way::SiblingPrefix) => write!(f, "{name}/sibling-prefix"),
            Self::Path(name, Way::Symlink) => write!(f, "{name}/symlink"),
            Self::OverLong(_) => f.write_str("over-long"),
            Self::OptionLike(_) => f.write_str("option-like"),
        }
    }
}
