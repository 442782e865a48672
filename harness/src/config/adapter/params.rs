//! An adapter's parameters: what only its user can know, such as the image of a container.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use sandproof_input::{Problem, suggest, template};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Version, own_settings};
use crate::config::{Adapter, program};

/// What the placeholder of each parameter begins with.
pub(super) const PREFIX: &str = "params.";

/// A parameter as the adapter declares it. One with no default must be given.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Param {
    /// What the user is to give.
    pub(crate) description: String,
    /// Its value if none is given.
    pub(crate) default: Option<String>,
}

/// A value for a parameter, as `--param NAME=VALUE` gives it.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

impl Adapter {
    /// The value of each parameter that has one.
    pub(crate) fn param_values(&self) -> &BTreeMap<String, String> {
        &self.launcher.params
    }

    /// Gives a parameter its value. `folder` is where a relative probe starts. An error is a message and a next step.
    pub(crate) fn assign(&mut self, name: &str, value: &str, folder: &Path) -> Result<(), (String, String)> {
        if !self.params.contains_key(name) {
            let help = if self.params.is_empty() {
                "it takes none; an adapter file declares them under [params]".to_owned()
            } else {
                suggest(name, self.params.keys().map(String::as_str))
            };
            return Err((format!("the sandbox `{}` has no parameter `{name}`", self.name), help));
        }
        if self.probe_param.as_deref() == Some(name) {
            let missing = || (format!("the probe `{value}` is not a program"), "give the path of one".to_owned());
            let find = |value| program::find(value, folder).ok_or_else(missing);
            self.probe = Some(value).filter(|value| !value.is_empty()).map(find).transpose()?;
        }
        if let Some(offer) = self.own_settings.as_mut().filter(|_| name == own_settings::PARAM) {
            offer.path = (!value.is_empty()).then(|| folder.join(value));
        }
        let variants = self.broken.iter_mut().map(|(_, launcher)| launcher).chain(&mut self.network_allowed);
        for launcher in variants.chain([&mut self.launcher]) {
            launcher.params.insert(name.to_owned(), value.to_owned());
        }
        Ok(())
    }

    /// The adapter, once every parameter that needs a value has one.
    pub(crate) fn complete(mut self) -> Result<Self, Problem> {
        self.take_own_settings()?;
        let values = &self.launcher.params;
        let lacks = |(name, param): &(&String, &Param)| {
            param.default.is_none() && values.get(*name).is_none_or(String::is_empty)
        };
        if let Some((name, param)) = self.params.iter().find(lacks) {
            let message = format!("the sandbox `{}` needs the parameter `{name}`: {}", self.name, param.description);
            let help = format!("give --param {name}=VALUE, or `params.{name} = \"VALUE\"` under [gate]");
            return Err(Problem::new(message, help));
        }
        let fill = |text: &String| template::expand(text, |name| values.get(name.strip_prefix(PREFIX)?));
        self.version = match &self.version {
            Version::Text(text) => Version::Text(fill(text)),
            Version::Command(words) => Version::Command(words.iter().map(fill).collect()),
        };
        Ok(self)
    }
}
