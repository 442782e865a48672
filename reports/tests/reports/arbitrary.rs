//! Random run records, made from the record's own JSON Schema so that a new field is covered once it is added.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use proptest::{collection, option};
use sandproof_reports::{FORMAT, RunRecord};
use serde_json::{Value, json};

/// Pieces of text that mean something to XML, HTML, Markdown, a terminal or the Actions runner.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "::error::x", "::stop-commands::t", "::", ":", "##[error]", "##[", "##", "#[", "#", "[", "\n", "\r", "\r\n", "\t", " ",
    "\u{a0}", "\0", "\x07", "\x08", "\x1b[2J", "\x1b]0;", "\x1b[31m", "\x7f", "\u{85}", "\u{9b}", "\u{2028}", "\u{202e}",
    "\u{2067}", "\u{61c}", "\u{200b}", "\u{feff}", "\u{ffff}", "\u{e0041}", "]]>", "]]", "]", ">", "<", "<skipped/>",
    "<![CDATA[", "<!--", "-->", "<script>", "</style>", "</title>", "</pre>", "<img src=x onerror=y>", "\" onclick=\"y",
    "'", "&", "&lt;", "&#0;", "`", "``", "```", "~~~", "|", "\\", "\\|", "**b**", "_i_", "$x$", "![i](u)", "[l](u)", "[^1]",
    "https://example.invalid", "@all", "- ", "---", "1. ", "{0}", "%0A", "/", "é日🙂",
];

/// Texts that renderers treat specially.
const MEANINGFUL: [&str; 3] = ["", "lint", "check"];

/// A record with gaps for its texts, and the texts. Fields share them, so that ids, promises and gaps meet.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    fields: Value,
    texts: Vec<String>,
}

const TEXTS: usize = 3;
const GAP: char = '\u{e000}';

impl Draft {
    pub(crate) fn hostile(&self) -> RunRecord {
        self.filled(|c| c)
    }

    /// The same record with letters in place of the hostile characters. What was equal stays equal.
    pub(crate) fn tame(&self) -> RunRecord {
        let used: BTreeSet<char> = self.texts.iter().flat_map(|text| text.chars()).collect();
        let letter = |c: char| char::from_u32(0x4e00 + used.range(..c).count() as u32).unwrap();
        self.filled(|c| if c == '/' { c } else { letter(c) })
    }

    /// Another record with the same texts.
    pub(crate) fn with_fields_of(&self, other: &Self) -> Self {
        Self { fields: other.fields.clone(), texts: self.texts.clone() }
    }

    fn filled(&self, change: impl Fn(char) -> char) -> RunRecord {
        let mut json = self.fields.to_string();
        for (number, text) in self.texts.iter().enumerate() {
            let text = Value::from(text.chars().map(&change).collect::<String>());
            json = json.replace(&format!("\"{GAP}{number}\""), &text.to_string());
        }
        RunRecord { format: FORMAT, ..serde_json::from_str(&json).unwrap() }
    }
}

pub(crate) fn draft() -> impl Strategy<Value = Draft> {
    let schema = schemars::schema_for!(RunRecord).to_value();
    let piece = prop_oneof![9 => select(PIECES).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    let text = collection::vec(piece, 1..6).prop_map(|pieces| pieces.concat().replace(GAP, "g"));
    (value(&schema, &schema), collection::vec(text, TEXTS)).prop_map(|(fields, texts)| Draft { fields, texts })
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub(crate) fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |number| number.parse().unwrap());
    let config = Config { cases, max_shrink_iters: 200, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::default()));
    let outcome = runner.run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn value(schema: &Value, root: &Value) -> BoxedStrategy<Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return value(root.pointer(&reference[1..]).unwrap(), root);
    }
    if let Some(constant) = schema.get("const") {
        return Just(constant.clone()).boxed();
    }
    if let Some(choices) = schema["enum"].as_array() {
        return select(choices.clone()).boxed();
    }
    // An optional field is left out by its object, and so need not be null as well.
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        let choices = choices.iter().filter(|choice| choice["type"] != "null");
        return proptest::strategy::Union::new(choices.map(|choice| value(choice, root))).boxed();
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => text().prop_map(Value::from).boxed(),
        Some("boolean") => any::<bool>().prop_map(Value::from).boxed(),
        Some("integer") => integer(schema),
        Some("number") => prop_oneof![0.0..100.0, proptest::num::f64::NORMAL, Just(0.0)].prop_map(Value::from).boxed(),
        Some("array") => match schema["prefixItems"].as_array() {
            Some(items) => items.iter().map(|item| value(item, root)).collect::<Vec<_>>().prop_map(Value::from).boxed(),
            None => {
                let least = schema["minItems"].as_u64().unwrap_or(0) as usize;
                let most = schema["maxItems"].as_u64().unwrap_or(3) as usize;
                collection::vec(value(&schema["items"], root), least..=most).prop_map(Value::from).boxed()
            }
        },
        Some("object") => object(schema, root),
        other => panic!("teach this generator the type {other:?}, in {schema}"),
    }
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![3 => (0..TEXTS).prop_map(|n| format!("{GAP}{n}")), 1 => select(&MEANINGFUL[..]).prop_map(String::from)]
}

fn integer(schema: &Value) -> BoxedStrategy<Value> {
    let most = match schema["format"].as_str() {
        Some("uint" | "uint64") => u64::MAX,
        Some("uint32") => u32::MAX.into(),
        _ => schema["maximum"].as_u64().unwrap_or(i32::MAX as u64),
    };
    let least = schema["minimum"].as_u64().unwrap_or(0);
    prop_oneof![4 => least..least + 4, 1 => least..=most, 1 => Just(most)].prop_map(Value::from).boxed()
}

fn object(schema: &Value, root: &Value) -> BoxedStrategy<Value> {
    let Some(properties) = schema["properties"].as_object() else {
        let entries = collection::btree_map(text(), value(&schema["additionalProperties"], root), 0..2);
        return entries.prop_map(|entries| json!(entries)).boxed();
    };
    let field = |(name, property): (&String, &Value)| {
        let required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let (name, value) = (name.clone(), value(property, root));
        let value = if required { value.prop_map(Some).boxed() } else { option::weighted(0.7, value).boxed() };
        value.prop_map(move |value| Some((name.clone(), value?)))
    };
    let fields: Vec<_> = properties.iter().map(field).collect();
    fields.prop_map(|fields| Value::Object(fields.into_iter().flatten().collect())).boxed()
}
