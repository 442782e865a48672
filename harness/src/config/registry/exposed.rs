//! Real paths that a sandbox exposes on purpose, and that the survey should not fail it for.

use std::path::Path;

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Located;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Exposed {
    /// Absolute, or beginning with `~`. It stands for all below it too.
    pub(crate) path: String,
    /// Whether it may be written. Otherwise it is a credential that may be read.
    pub(crate) writes: bool,
    /// Never blank.
    pub(crate) reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Exposed", extend("oneOf" = [{"required": ["write"]}, {"required": ["read"]}]))]
pub(super) struct Written {
    /// A real file or folder that the payload may write.
    write: Option<String>,
    /// A real credential, or a folder of them, that the payload may read.
    read: Option<String>,
    /// Why the sandbox exposes it.
    reason: String,
}

impl Exposed {
    pub(super) fn read(Located { value: written, place }: Located<Written>) -> Result<Self, Problem> {
        let (key, path) = match (written.write, written.read) {
            (Some(path), None) => ("write", path),
            (None, Some(path)) => ("read", path),
            _ => return Err(place.problem("an entry exposes one path in one way", "give it either `write` or `read`")),
        };
        let path = path.trim().to_owned();
        if !(path.starts_with('/') || Path::new(&path).starts_with("~")) || path.contains('*') {
            let help = "begin with `/` or `~/`, and use no `*`: a folder stands for all that is in it";
            return Err(place.key(key).problem("this is not the path of a real file or folder", help));
        }
        if written.reason.trim().is_empty() {
            return Err(place.key("reason").problem("the reason is blank", "say why the sandbox exposes this path"));
        }
        Ok(Self { path, writes: key == "write", reason: written.reason })
    }
}
