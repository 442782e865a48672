//! The `steps` of an example: further calls to the same running server, before and after the tool's own.

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::example::{fill_object, read_input};
use super::{Input, Located, Place, WorldValues};
use crate::config::schema_types;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Steps {
    pub(crate) before: Vec<Step>,
    pub(crate) after: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) tool: String,
    /// Its strings may hold world placeholders.
    pub(crate) input: Input,
    pub(crate) should_fail: bool,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub(super) struct Written {
    /// A tool of the same server. Without it, the example's own.
    tool: Option<String>,
    /// The call's input.
    #[schemars(with = "schema_types::Table")]
    input: toml::Table,
    /// Whether the call must fail.
    error: bool,
}

impl Steps {
    /// Unless the example `has_input`, its own call is the last step that names its `tool`. That is taken out and given.
    pub(super) fn read(
        written: Vec<Written>,
        tool: &str,
        has_input: bool,
        place: &Place,
    ) -> Result<(Self, Option<Step>), Problem> {
        let read = |Located { value, place }: Located<Written>| {
            let input = read_input(value.input, &place.key("input"))?;
            Ok(Step { tool: value.tool.unwrap_or_else(|| tool.to_owned()), input, should_fail: value.error })
        };
        let mut before = place.each(written).map(read).collect::<Result<Vec<_>, Problem>>()?;
        let own = before.iter().rposition(|step| !has_input && step.tool == tool);
        let after = own.map(|own| before.split_off(own + 1)).unwrap_or_default();
        let own = own.and_then(|_| before.pop());
        Ok((Self { before, after }, own))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Step> {
        self.before.iter().chain(&self.after)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// With the world's placeholders filled in every input.
    pub(crate) fn filled(&self, world: WorldValues) -> Self {
        let fill = |step: &Step| Step { input: fill_object(&step.input, world), ..step.clone() };
        Self { before: self.before.iter().map(fill).collect(), after: self.after.iter().map(fill).collect() }
    }
}
