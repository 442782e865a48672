//! A draft as the text of a registry, with comments on what is left to do.

use serde_json::Value;

use super::Draft;
use super::draft::{Definition, Server};
use crate::config::registry::paths;
use crate::config::{Gap, secrets};

const SETTINGS: &str = include_str!("settings.toml");
const STARTER: &str = include_str!("starter.toml");
const OWNER: &str = "owner = \"TODO\"  # the team that answers for it";
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const LONGEST_COMMENT: usize = 116;

impl Draft {
    /// A whole registry. With nothing to test it has a starter tool, so that the gate runs.
    pub(crate) fn registry(&self) -> String {
        let gaps = Gap::OF_MACOS.map(|(gap, reason)| format!("  {:18}  # {reason}\n", quoted(&gap.name()) + ","));
        let starter = STARTER.replacen("@OWNER@", &quoted(self.owner.as_deref().unwrap_or("maintainers")), 1);
        format!(
            "{}{}{}",
            SETTINGS.replace("@MACOS_GAPS@", &gaps.concat()),
            self.tables(),
            if self.has_entries() { String::new() } else { format!("\n{starter}") }
        )
    }

    /// The tools and servers alone, to be added to a registry.
    pub(super) fn tables(&self) -> String {
        let remarks = (!self.remarks.is_empty()).then(|| self.remarks.iter().map(|remark| comment(remark)).collect());
        let owner = self.owner.as_ref().map_or(OWNER.to_owned(), |owner| format!("owner = {}", quoted(owner)));
        let servers = self.servers.iter().flat_map(|it| server(it, &owner));
        let blocks = self.functions.iter().map(|it| function(it, &owner)).chain(servers);
        remarks.into_iter().chain(blocks).map(|lines: Vec<String>| format!("\n{}\n", lines.join("\n"))).collect()
    }
}

fn function(tool: &Definition, owner: &str) -> Vec<String> {
    let table = format!("tools.{}", key(&tool.name));
    let inputs: Vec<_> = tool.schema.properties().map(|(name, _)| format!("{{{name}}}")).collect();
    let sample: Vec<_> = ["/path/to/program".to_owned()].into_iter().chain(inputs).collect();
    let own = [
        owner.to_owned(),
        comment(&format!("Name the program that runs it, as in {}", list(&sample))),
        "command = []".to_owned(),
        format!("timeout = \"{DEFAULT_TIMEOUT_SECONDS}s\""),
    ];
    definition(&table, tool, own.to_vec())
}

fn server(server: &Server, owner: &str) -> Vec<Vec<String>> {
    let table = format!("servers.{}", key(&server.name));
    let mut lines = vec![format!("[{table}]"), owner.to_owned()];
    lines.extend(server.notes.iter().map(|note| comment(note)));
    if server.command.is_empty() {
        lines.push(comment("Name the program that starts it, as in [\"/path/to/server\", \"{workspace}\"]"));
    }
    lines.push(format!("command = {}", list(&server.command)));
    lines.push(format!("timeout = \"{}s\"", server.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)));
    if !server.reads.is_empty() {
        lines.push(format!("reads = {}  # what it needs outside the system's folders", list(&server.reads)));
    }
    lines.extend(server.keys.iter().cloned());
    if !server.variables.is_empty() {
        lines.push(comment("The values of its variables were not copied. Set those that are not secret."));
        let names = server.variables.iter().filter(|name| secrets::in_text(name).is_empty());
        lines.extend(names.map(|name| comment(&format!("env.{} = \"\"", key(name)))));
    }
    let derive_inputs = "derive_inputs = true  # call tools that have no example, with invented inputs";
    lines.push(if server.tools.is_empty() { derive_inputs.to_owned() } else { comment(derive_inputs) });
    let tools =
        server.tools.iter().map(|tool| definition(&format!("{table}.tools.{}", key(&tool.name)), tool, Vec::new()));
    (!server.is_registered).then_some(lines).into_iter().chain(tools).collect()
}

/// `own` are the lines that lead the table.
pub(super) fn definition(table: &str, tool: &Definition, own: Vec<String>) -> Vec<String> {
    let mut lines: Vec<_> = tool.description.trim().lines().take(1).map(|line| comment(&shortened(line))).collect();
    lines.push(format!("[{table}]"));
    lines.extend(own);
    if tool.claims_read_only {
        lines.push("class = \"read\"".to_owned());
    }
    if tool.claims_idempotent {
        lines.push(comment("idempotent = true  # so the server claims"));
    }
    let paths = paths::inferred(&tool.schema);
    if !paths.is_empty() {
        lines.push(format!("paths = {}  # guessed from the schema", list(&paths)));
    }
    if tool.is_scrubbed {
        lines.push(comment("Text that may be a secret was blanked in this schema."));
    }
    // TOML has no null, so the schema stays JSON. These escapes keep it inside a literal string.
    let json = format!("{:#}", tool.schema.json).replace("'''", "''\\u0027").replace('\u{7f}', "\\u007f");
    lines.push(format!("schema = '''\n{json}\n'''"));
    let required = tool.schema.properties().filter(|(name, _)| tool.schema.requires(name));
    let input: Vec<_> = required.map(|(name, property)| format!("{} = {}", key(name), blank(property))).collect();
    let input = if input.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", input.join(", ")) };
    lines.extend([format!("[[{table}.examples]]"), format!("input = {input}")].map(|line| comment(&line)));
    lines
}

/// A TOML value of the input's type, for the user to replace.
fn blank(property: &Value) -> &'static str {
    match property["type"].as_str() {
        Some("integer" | "number") => "1",
        Some("boolean") => "false",
        Some("array") => "[]",
        Some("object") => "{}",
        _ => "\"\"",
    }
}

/// Imported text is untrusted: a line break in it must not end the comment.
fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_COMMENT) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// `name` as a TOML key.
pub(crate) fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { quoted(name) }
}

/// A JSON string is a TOML string on one line, but for DEL.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

pub(super) fn list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", "))
}

/// A JSON value as TOML on one line. TOML has no null, so a member that is one is left out.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Object(members) => {
            let members = members.iter().filter(|(_, member)| !member.is_null());
            let members = Vec::from_iter(members.map(|(name, member)| format!("{} = {}", key(name), inline(member))));
            if members.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", members.join(", ")) }
        }
        other => other.to_string(),
    }
}
