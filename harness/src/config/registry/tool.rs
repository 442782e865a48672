//! `[tools.NAME]`: a program that is started once for each call.

use std::collections::BTreeMap;
use std::ops::Deref;

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::command::{self, Substitution};
use super::files::Folder;
use super::{Escapes, WorldValues, entry, example, paths, schema, tolerated};
use crate::config::{Entry, Example, Input, Place, Schema, schema_types};

/// Dereferences to its [`Entry`], which has its name, program, timeout and policy.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    pub(crate) entry: Entry,
    pub(crate) schema: Option<Schema>,
    /// The names of its inputs.
    pub(crate) inputs: Vec<String>,
    /// The inputs that name files.
    pub(crate) paths: Vec<String>,
    pub(crate) idempotent: bool,
    pub(crate) examples: Vec<Example>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tool")]
pub(super) struct Written {
    /// Who answers for it.
    owner: Option<String>,
    /// The program and its arguments. No shell is involved.
    #[schemars(with = "schema_types::Command")]
    command: Vec<String>,
    /// The deadline of one call, such as "5s".
    #[schemars(with = "Option<schema_types::Duration>")]
    timeout: Option<toml::Value>,
    /// The JSON Schema of its input: a table, the path of a .json file, or JSON in a string.
    #[schemars(with = "Option<schema_types::TextOrTable>")]
    schema: Option<toml::Value>,
    /// The inputs that name files, nested ones as in "edits.file". Each is also tried with paths that leave the root.
    #[serde(default)]
    paths: Vec<String>,
    /// Whether a call is safe to repeat.
    #[serde(default)]
    idempotent: bool,
    /// Its row in the budget table.
    class: Option<String>,
    /// Each "host:port" that it may reach.
    #[serde(default)]
    egress: Vec<String>,
    /// Folders that it may read besides the system's.
    #[serde(default)]
    reads: Vec<String>,
    /// Its own variables.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Attempts that are known and harmless.
    #[serde(default)]
    tolerate: Vec<tolerated::Written>,
    /// What it costs it that only the sandbox kept it in the root. Without it, as under `[gate]`.
    escapes: Option<Escapes>,
    /// The calls that the gate makes.
    #[serde(default)]
    examples: Vec<example::Written>,
}

impl Tool {
    pub(super) fn read(
        name: String,
        written: Written,
        escapes: Escapes,
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        let escapes = written.escapes.unwrap_or(escapes);
        let Written { owner, command, timeout, class, egress, reads, env, tolerate, .. } = written;
        let schema = Schema::read(written.schema, &place.key("schema"), folder)?;
        let examples = Example::read_all(written.examples, None, &place.key("examples"), folder)?;
        let inputs = schema::inputs(schema.as_ref(), examples.iter().map(|example| &example.input));
        let entry = entry::Written { owner, command, timeout, class, egress, reads, env, tolerate, escapes };
        let entry = Entry::read(name, entry, &inputs, place, folder)?;
        paths::check(&written.paths, schema.as_ref(), &examples, &entry.place.key("paths"))?;
        Ok(Self { entry, schema, inputs, paths: written.paths, idempotent: written.idempotent, examples })
    }

    /// The program and its arguments for one call. `world` fills the command's own placeholders, never the input's.
    pub(crate) fn argv(&self, input: &Input, world: WorldValues) -> Result<Vec<String>, String> {
        self.with_program(command::fill(&self.command[1..], |name| self.filling(name, input, world))?)
    }

    fn filling(&self, name: &str, input: &Input, world: WorldValues) -> Result<Substitution, String> {
        // Only a declared input takes a world placeholder's name, or a caller could redirect `{workspace}`.
        if !self.inputs.iter().any(|declared| declared == name) {
            return self.entry.filling(name, world);
        }
        let schema = self.schema.as_ref();
        if !input.contains_key(name) && schema.is_some_and(|schema| schema.requires(name)) {
            return Err(format!("the required input `{name}` is missing"));
        }
        let candidates = [input.get(name), schema.and_then(|schema| schema.default_of(name))];
        let value = candidates.into_iter().flatten().find(|value| !value.is_null());
        Ok(value.cloned().map_or(Substitution::Absent, Substitution::Value))
    }
}

impl Deref for Tool {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

#[cfg(test)]
mod tests {
    use sandproof_input::Source;
    use serde_json::{Value, json};

    use crate::config::registry::{Disk, Registry, Tool};

    fn tool(arguments: &str) -> Tool {
        let text = format!(
            r#"[tools.t]
            command = ["/bin/t", {arguments}]
            schema.required = ["a"]
            schema.properties = {{ a = {{}}, b = {{}}, n = {{ default = 3 }}, home = {{}} }}
            env.AT = "{{root}}:{{registry}}"
            examples = [{{ input = {{ a = ["{{root}}/x", "{{print}}", "{{{{root}}}}"] }} }}]"#
        );
        Registry::parse(Source::new("t", &text), "/project".into(), &Disk).unwrap().tools.remove(0)
    }

    fn world(name: &str) -> Option<String> {
        Some(format!("/world/{name}"))
    }

    fn argv(arguments: &str, input: Value) -> Result<Vec<String>, String> {
        tool(arguments).argv(input.as_object().unwrap(), &world).map(|argv| argv[1..].to_vec())
    }

    #[test]
    fn a_value_is_neither_split_nor_expanded() {
        let filled = argv(r#""--a={a}", "{b}""#, json!({"a": "x y; {b} {root}", "b": ""}));
        assert_eq!(filled.unwrap(), ["--a=x y; {b} {root}", ""]);
    }

    #[test]
    fn a_list_is_spliced_only_as_a_whole_argument() {
        assert_eq!(argv(r#""{a}""#, json!({"a": ["x y", 1.5, true]})).unwrap(), ["x y", "1.5", "true"]);
        assert!(argv(r#""-{a}""#, json!({"a": ["x"]})).unwrap_err().contains("list"));
    }

    #[test]
    fn an_absent_input_takes_its_default_or_drops_its_argument() {
        assert_eq!(argv(r#""-n{n}", "--b={b}", "{a}""#, json!({"a": 1, "b": null})).unwrap(), ["-n3", "1"]);
        assert!(argv(r#""{a}""#, json!({})).unwrap_err().contains("required"));
    }

    #[test]
    fn nul_is_refused() {
        assert!(argv(r#""{a}""#, json!({"a": ["x\0"]})).unwrap_err().contains("NUL"));
    }

    #[test]
    fn only_a_declared_input_takes_the_place_of_the_world() {
        let filled = argv(r#""{home}", "{root}", "{registry}""#, json!({"home": "mine", "root": "/", "registry": "/"}));
        assert_eq!(filled.unwrap(), ["mine", "/world/root", "/project"]);
    }

    #[test]
    fn the_world_fills_examples_and_variables() {
        let tool = tool(r#""{a}""#);
        assert_eq!(tool.examples[0].input_in(&world)["a"], json!(["/world/root/x", "{print}", "{root}"]));
        assert_eq!(tool.env_in(&world)["AT"], "/world/root:/project");
    }
}
