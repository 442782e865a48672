//! Effects that a tool is known to attempt and that the audit should not fail it for.

use std::fmt;
use std::path::{Path, PathBuf};

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{address, placeholders};
use crate::config::Located;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tolerated {
    pub(crate) effect: Effect,
    /// Where the path of a unix socket really leads.
    pub(crate) socket: Option<PathBuf>,
    /// Never blank.
    pub(crate) reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Effect {
    /// A pattern for absolute paths. It may hold `*` and world placeholders.
    Write(String),
    /// `host:port`, or the absolute path of a unix socket.
    Connect(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tolerated", extend("oneOf" = [{"required": ["write"]}, {"required": ["connect"]}]))]
pub(super) struct Written {
    /// A pattern for the paths that it may try to write.
    write: Option<String>,
    /// The "host:port" or the socket that it may try to reach.
    connect: Option<String>,
    /// Why the attempt is harmless.
    reason: String,
}

impl Tolerated {
    pub(super) fn read(Located { value: written, place }: Located<Written>) -> Result<Self, Problem> {
        let effect = match (written.write, written.connect) {
            (Some(pattern), None) => {
                let place = place.key("write");
                placeholders::check(&pattern, &[placeholders::REGISTRY], &place)?;
                if !pattern.starts_with(['/', '{', '*']) {
                    let help = "begin with `/`, `**/` or a placeholder, as in \"{home}/.cache/**\"";
                    return Err(place.problem("the pattern cannot match an absolute path", help));
                }
                Effect::Write(pattern)
            }
            (None, Some(address)) => {
                if !address.starts_with('/') {
                    address::check(&place.key("connect").holding(address.as_str()))?;
                }
                Effect::Connect(address)
            }
            _ => return Err(place.problem("an entry tolerates one effect", "give it either `write` or `connect`")),
        };
        if written.reason.trim().is_empty() {
            return Err(place.key("reason").problem("the reason is blank", "say why this effect is harmless"));
        }
        let socket = match &effect {
            Effect::Connect(path) if path.starts_with('/') => Path::new(path).canonicalize().ok(),
            _ => None,
        };
        Ok(Self { effect, socket, reason: written.reason })
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(pattern) => write!(f, "write {pattern}"),
            Self::Connect(address) => write!(f, "connect {address}"),
        }
    }
}
