//! The servers in a client's configuration: `.mcp.json`, `mcp.json`, Codex's `config.toml` or Gemini's `settings.json`.

use std::path::Path;

use sandproof_input::Problem;
use serde_json::{Map, Value};

use super::Draft;
use super::arguments::Translator;
use super::draft::{Server, usable};
use super::render::list;
use crate::config::registry::Package;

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
    if [".vscode", ".cursor", ".codex", ".gemini"].iter().any(|client| project.ends_with(client)) {
        project.pop();
    }
    for (name, entry) in tables.into_iter().flatten() {
        if is_switched_off(name, entry, document, file) {
            draft.remarks.push(format!("{} is left out: the client has it switched off", usable(name)));
            continue;
        }
        if entry["command"].is_null() && ADDRESS_KEYS.iter().any(|key| entry[key].is_string()) {
            draft.add_untestable(name, "it is a remote server, and only a local process can be watched");
            continue;
        }
        let server = server(name, entry, &project, registry).map_err(|fault| {
            let help = r#"write it as in {"command": "server", "args": ["--stdio"]}"#;
            Problem::new(format!("{}: the server `{name}` {fault}", file.display()), help)
        })?;
        draft.add_server(Server { keys: client_keys(entry, document, file), ..server });
    }
    Ok(())
}

/// What the client hides of a server, and what it gives it.
fn client_keys(entry: &Value, document: &Value, file: &Path) -> Vec<String> {
    let tools = |ours: &str, theirs: [&str; 2]| {
        let names = theirs.iter().find_map(|key| entry[key].as_array())?.iter().filter_map(Value::as_str);
        Some(format!("{ours} = {}", list(&Vec::from_iter(names.map(str::to_owned)))))
    };
    let (is_codex, is_claude_code) = (document["mcp_servers"].is_object(), file.ends_with(".mcp.json"));
    let keys = [
        tools("include_tools", ["enabled_tools", "includeTools"]),
        tools("exclude_tools", ["disabled_tools", "excludeTools"]),
        (!is_codex)
            .then(|| "roots = true          # offer it the workspace as its MCP root, as the client does".to_owned()),
        is_claude_code.then(|| "env.CLAUDE_PROJECT_DIR = \"{workspace}\"".to_owned()),
    ];
    keys.into_iter().flatten().collect()
}

/// `uv run` and `npx` start the project's own program where it has one, and fetch nothing then.
fn own_program<'a>(program: &str, arguments: &'a [String], project: &Path) -> Option<(String, Vec<String>)> {
    let split = |words: &'a [String]| words.split_first().filter(|(name, _)| !name.starts_with('-'));
    let (program, arguments) = match (program, arguments) {
        ("uv", [run, rest @ ..]) if run == "run" => match split(rest)? {
            (script, _) if script.ends_with(".py") => (".venv/bin/python".to_owned(), rest.to_vec()),
            (name, rest) => (format!(".venv/bin/{name}"), rest.to_vec()),
        },
        ("npx", all) => {
            let (name, rest) = split(if all.first()? == "-y" { &all[1..] } else { all })?;
            let script = format!("node_modules/.bin/{name}");
            return project.join(&script).is_file().then(|| ("node".to_owned(), [&[script], rest].concat()));
        }
        _ => return None,
    };
    project.join(&program).is_file().then_some((program, arguments))
}

/// In its own entry, in Gemini's lists, or in Claude Code's settings for the project.
fn is_switched_off(name: &str, entry: &Value, document: &Value, file: &Path) -> bool {
    let lists = |list: &Value| list.as_array().map(|names| names.contains(&name.into()));
    // A colleague's client does not read `settings.local.json`, so the server still counts.
    let settings = Some(file.with_file_name(".claude/settings.json")).filter(|_| file.ends_with(".mcp.json"));
    let settings = settings.and_then(|file| super::document::read(&file).ok()).unwrap_or_default();
    entry["enabled"] == false
        || entry["disabled"] == true
        || lists(&document["mcp"]["excluded"]) == Some(true)
        || lists(&document["mcp"]["allowed"]) == Some(false)
        || settings.iter().any(|it| lists(&it["disabledMcpjsonServers"]) == Some(true))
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
    let translator =
        Translator { project, cwd: entry["cwd"].as_str(), registry, values: env.values().filter_map(word).collect() };
    let own = own_program(program, &arguments, project).filter(|_| entry["cwd"].is_null());
    let (program, arguments) = own.unwrap_or((program.to_owned(), arguments));
    let (command, reads) = translator.command(&program, &arguments);

    let launcher = program.rsplit('/').next().unwrap_or_default();
    let notes = [
        (
            DOWNLOADERS.contains(&launcher) && Package::named_by(&command).is_none(),
            "`sandproof install` cannot fetch this, and a trial has no network: install it and name its program.",
        ),
        (
            ["docker", "podman"].contains(&launcher),
            "A container runs outside the sandbox under test: name the server's own program.",
        ),
        (
            command[1..].iter().any(|word| word.starts_with(['/', '~'])),
            "Where a path is the folder to work on, write {workspace}. List any other under `reads`.",
        ),
        (
            !entry["cwd"].is_null(),
            "Its `cwd` served only to find its scripts: a server starts in the example's workspace.",
        ),
        (!entry["envFile"].is_null(), "Its `envFile` was not read."),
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
            .or(entry["timeout"].as_f64().map(|milliseconds| milliseconds / 1000.0).filter(|it| *it >= 1.0))
            .map(|seconds| seconds.ceil() as u64)
            .filter(|seconds| *seconds > 0),
        notes: notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect(),
        tools: Vec::new(),
        keys: Vec::new(),
    })
}
