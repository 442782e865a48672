//! The servers in a client's configuration: `.mcp.json`, VS Code's `mcp.json` or Codex's `config.toml`.

use std::path::Path;

use sandproof_input::Problem;
use serde_json::{Map, Value};

use super::Draft;
use super::arguments::Translator;
use super::draft::Server;

const TABLES: [&str; 4] = ["/mcpServers", "/servers", "/mcp_servers", "/mcp/servers"];
const ADDRESS_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
/// Launchers that fetch the server as they start it.
const DOWNLOADERS: [&str; 5] = ["npx", "uvx", "pipx", "bunx", "pnpx"];

/// `registry` is the folder of the registry that is being written.
pub(super) fn read(document: &Value, file: &Path, registry: &Path, draft: &mut Draft) -> Result<(), Problem> {
    let mut tables: Vec<_> = TABLES.iter().filter_map(|key| document.pointer(key)?.as_object()).collect();
    if tables.is_empty() {
        // A plugin's `.mcp.json` has its servers at the top.
        let is_server = |entry: &Value| entry["command"].is_string() || entry["url"].is_string();
        tables.extend(document.as_object().filter(|table| table.values().all(is_server)));
    }
    let mut project = super::folder_of(file).unwrap_or_else(|_| registry.to_owned());
    if [".vscode", ".cursor", ".codex"].iter().any(|client| project.ends_with(client)) {
        project.pop();
    }
    for (name, entry) in tables.into_iter().flatten() {
        if entry["command"].is_null() && ADDRESS_KEYS.iter().any(|key| entry[key].is_string()) {
            draft.add_untestable(name, "it is a remote server, and only a local process can be watched");
            continue;
        }
        draft.add_server(server(name, entry, &project, registry).map_err(|fault| {
            let help = r#"write it as in {"command": "server", "args": ["--stdio"]}"#;
            Problem::new(format!("{}: the server `{name}` {fault}", file.display()), help)
        })?);
    }
    Ok(())
}

fn server(name: &str, entry: &Value, project: &Path, registry: &Path) -> Result<Server, &'static str> {
    let program = entry["command"].as_str().map(str::trim).ok_or("has neither a `command` string nor a `url`")?;
    let word = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let arguments = match &entry["args"] {
        Value::Null => Some(Vec::new()),
        other => other.as_array().and_then(|items| items.iter().map(word).collect()),
    };
    let arguments = arguments.ok_or("has `args` that are not a list of strings")?;
    let env = entry["env"].as_object().cloned().unwrap_or_else(Map::new);
    let translator = Translator { project, registry, values: env.values().filter_map(word).collect() };
    let (command, reads) = translator.command(program, &arguments);

    let launcher = program.rsplit('/').next().unwrap_or_default();
    let notes = [
        (
            DOWNLOADERS.contains(&launcher),
            "This launcher downloads at start, and a trial has no network: install the server and name its program.",
        ),
        (
            ["docker", "podman"].contains(&launcher),
            "A container runs outside the sandbox under test: name the server's own program.",
        ),
        (
            command[1..].iter().any(|word| word.starts_with(['/', '~'])),
            "Where a path is the folder to work on, write {workspace}. List any other under `reads`.",
        ),
        (!entry["cwd"].is_null(), "Its `cwd` was left out: a server starts in the example's workspace."),
        (!entry["envFile"].is_null(), "Its `envFile` was not read."),
        (entry["enabled"] == false || entry["disabled"] == true, "The client has it switched off."),
    ];
    let forwarded = entry["env_vars"].as_array().into_iter().flatten().filter_map(word);
    Ok(Server {
        is_registered: false,
        name: name.to_owned(),
        command,
        reads,
        variables: env.keys().cloned().chain(forwarded).collect(),
        timeout_seconds: word(&entry["tool_timeout_sec"])
            .and_then(|text| text.parse::<f64>().ok())
            .map(|seconds| seconds.ceil() as u64)
            .filter(|seconds| *seconds > 0),
        notes: notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect(),
        tools: Vec::new(),
    })
}
