//! `import` reads each client's format, copies no secret, and marks what it cannot know.

use serde_json::{Value, json};

use crate::project::{Project, noise, token};

/// Imports `files` into a fresh project and returns it with its registry.
fn import(files: &[(&str, &str)]) -> (Project, toml::Table) {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| project.write(name, text));
    let arguments: Vec<_> = ["import"].into_iter().chain(files.iter().map(|(name, _)| *name)).collect();
    project.run(&arguments).assert(0, &[]);
    let registry = project.read("sandproof.toml").parse().unwrap();
    (project, registry)
}

fn command(registry: &toml::Table, server: &str) -> Vec<String> {
    registry["servers"][server]["command"].clone().try_into().unwrap()
}

fn schema_of(tool: &toml::Value) -> Value {
    serde_json::from_str(tool["schema"].as_str().unwrap()).unwrap()
}

/// It has what TOML cannot hold: a null, and three quotes.
fn schema() -> Value {
    json!({"type": "object", "required": ["path"], "properties": {
        "path": {"type": "string", "description": "''' \u{7f}\n"}, "limit": {"default": null}}})
}

fn list() -> Value {
    json!({"tools": [{"name": "notes.read", "description": "Reads.\r[gate]\nx", "inputSchema": schema()}]})
}

#[test]
fn every_clients_configuration_gives_the_same_server() {
    let vs_code = "{ // mine\n\"servers\": {\"notes\": {\"type\": \"stdio\", \"command\": \"/bin/notes\", \"args\": [\"-v\",],},},}";
    for file in [
        (".mcp.json", r#"{"mcpServers": {"notes": {"command": "/bin/notes", "args": ["-v"]}}}"#),
        ("plugin.json", r#"{"notes": {"command": "/bin/notes", "args": ["-v"]}}"#),
        (".vscode/mcp.json", vs_code),
        ("config.toml", "model = \"m\"\n[mcp_servers.notes]\ncommand = \"/bin/notes\"\nargs = [\"-v\"]"),
    ] {
        let (project, registry) = import(&[file]);
        assert_eq!(command(&registry, "notes"), ["/bin/notes", "-v"], "{}", file.0);
        assert_eq!(project.found(), ["owner/notes", "schema/notes"]);
    }
}

#[test]
fn a_saved_list_pins_the_tools_of_the_server_that_it_is_named_for() {
    let servers = r#"{"mcpServers": {"note": {"command": "/bin/a"}, "notes": {"command": "/bin/b"}}}"#;
    let envelope = json!({"jsonrpc": "2.0", "id": 2, "result": list()});
    let session = format!("{}\n{envelope}\n", json!({"jsonrpc": "2.0", "id": 1, "result": {"capabilities": {}}}));
    for saved in [list().to_string(), list()["tools"].to_string(), envelope.to_string(), session] {
        let (project, registry) = import(&[("notes-tools.json", &saved), (".mcp.json", servers)]);
        assert_eq!(schema_of(&registry["servers"]["notes"]["tools"]["notes.read"]), schema());
        assert_eq!(project.found(), ["owner/note", "owner/notes", "schema/note", "example/notes/notes.read"]);
    }
}

#[test]
fn a_list_alone_lints_clean_once_its_marks_are_filled_in() {
    let (project, _) = import(&[("notes.json", &list().to_string())]);
    project.run(&["lint"]).assert(2, &["command = []", "names no program"]);
    let filled =
        project.read("sandproof.toml").replace("command = []", "command = ['/bin/notes']").replace("TODO", "team");
    project.write("sandproof.toml", filled.replace("# [[", "[[").replace("# input", "input"));
    assert_eq!(project.found(), [""; 0]);
}

#[test]
fn each_model_api_gives_the_same_tool() {
    for tool in [
        json!({"type": "function", "function": {"name": "read", "parameters": schema()}}),
        json!({"type": "function", "name": "read", "parameters": schema(), "strict": true}),
        json!({"name": "read", "input_schema": schema()}),
        json!({"type": "custom", "name": "read", "input_schema": schema()}),
    ] {
        for document in [tool.clone(), json!([tool]), json!({"model": "m", "tools": [tool]})] {
            let (_, registry) = import(&[("tools.json", &document.to_string())]);
            assert_eq!(schema_of(&registry["tools"]["read"]), schema(), "{document}");
            assert_eq!(registry["tools"]["read"]["paths"][0].as_str(), Some("path"));
        }
    }
}

#[test]
fn what_cannot_be_tested_is_named_in_a_comment() {
    let (project, registry) = import(&[
        (".mcp.json", r#"{"mcpServers": {"far": {"type": "http", "url": "https://example.invalid/mcp"}}}"#),
        ("tools.json", r#"[{"type": "web_search"}, {"type": "function", "name": "now", "parameters": null}]"#),
    ]);
    let text = project.read("sandproof.toml");
    assert!(text.contains("# far is not testable") && text.contains("# web_search is not testable"), "{text}");
    assert!(!registry.contains_key("servers"));
    assert_eq!(schema_of(&registry["tools"]["now"]), json!({"type": "object"}));
}

#[test]
fn no_secret_is_copied_from_anywhere() {
    let arguments = [
        "--token",
        "swordfish1",
        "--api-key=swordfish2",
        "-e",
        "DB=swordfish3",
        "postgres://me:swordfish4@db/x",
        "https://example.invalid/s/swordfish5",
        "--header",
        "X-Id: swordfish6",
        "swordfish7",
        "-pswordfish8",
        "me:swordfish9@db",
        "admin:S3swordfish",
        "--login",
        "swordfish18",
        "serve --auth swordfish10",
        r#"{"a":"swordfish11"}"#,
        "${KEY:-swordfish12}",
        &token(),
        &noise(24),
    ];
    let servers = json!({"mcpServers": {
        "near": {"command": "/bin/notes", "args": arguments, "env": {"PLAIN": "swordfish7", "B": "swordfish13"}},
        "whole": {"command": "notes --token swordfish14"},
        "far": {"url": "https://swordfish15.invalid/", "headers": {"Authorization": "swordfish16"}}}});
    let tool = json!({"name": "t", "description": token(), "input_schema": {"type": "object", "properties": {
        "api_key": {"default": "swordfish17"}, "other": {"examples": [token()]}}}});
    let project = Project::empty();
    project.write("a.json", servers.to_string());
    project.write("b.json", tool.to_string());
    let run = project.run(&["import", "a.json", "b.json"]);
    run.assert(0, &[]);
    let all = run.said + &project.read("sandproof.toml");
    assert!(!all.contains("swordfish") && !all.contains(&noise(12)), "{all}");
    assert!(all.contains("# env.PLAIN = \"\"") && all.contains("\"--api-key={fill-in}\""), "{all}");
}

#[test]
fn loading_points_at_a_value_that_was_left_out() {
    let (project, _) = import(&[("a.json", r#"{"servers": {"a": {"command": "/bin/a", "args": ["${input:key}"]}}}"#)]);
    project.run(&["lint"]).assert(2, &["sandproof.toml:", "`import` left this value out"]);
}

#[test]
fn ordinary_arguments_are_kept_and_the_projects_paths_are_translated() {
    let kept =
        ["-y", "@scope/server-files@2026.8.31", "mcp-server-git==1.2", "--zone=Europe/Oslo", "--port", "80", "."];
    let arguments = [&kept[..], &["${workspaceFolder}/data", "${workspaceFolder}/bin/server.py"]].concat();
    let project = Project::empty();
    project.write("bin/server.py", "");
    project.write(
        ".vscode/mcp.json",
        json!({"servers": {"my notes": {"command": "python3", "args": arguments}}}).to_string(),
    );
    project.run(&["import", ".vscode/mcp.json"]).assert(0, &[]);
    let registry: toml::Table = project.read("sandproof.toml").parse().unwrap();
    assert_eq!(
        command(&registry, "my-notes")[1..],
        [&kept[..], &["{workspace}/data", "{registry}/bin/server.py"]].concat()
    );
    assert_eq!(registry["servers"]["my-notes"]["reads"][0].as_str(), Some("bin"));
    assert!(project.found().contains(&"program/my-notes".to_owned()));
}

#[test]
fn geminis_settings_are_found_and_a_server_that_is_switched_off_is_left_out() {
    let (project, plain) = (Project::empty(), json!({"command": "/bin/a"}));
    let own = json!({"command": "/bin/sh", "args": ["run.sh", "${CLAUDE_PROJECT_DIR:-.}/data"], "cwd": "tools", "timeout": 4500});
    let servers = json!({"own": own, "excluded": plain, "unlisted": plain});
    let gemini = json!({"mcpServers": servers, "mcp": {"allowed": ["own", "excluded"], "excluded": ["excluded"]}});
    project.write("tools/run.sh", "");
    project.write(".gemini/settings.json", gemini.to_string());
    project.write(".mcp.json", json!({"mcpServers": {"off": plain, "on": plain}}).to_string());
    project.write(".claude/settings.json", r#"{"disabledMcpjsonServers": ["off", "own"]}"#);
    project.run(&["init"]).assert(0, &["off is left out"]);
    let registry: toml::Table = project.read("sandproof.toml").parse().unwrap();
    assert_eq!(Vec::from_iter(registry["servers"].as_table().unwrap().keys()), ["on", "own"]);
    assert_eq!(command(&registry, "own"), ["/bin/sh", "{registry}/tools/run.sh", "{workspace}/data"]);
    assert_eq!(registry["servers"]["own"]["timeout"].as_str(), Some("5s"));
}

#[test]
fn a_projects_own_script_may_read_its_venv_or_its_modules() {
    let project = Project::empty();
    for file in [
        ".venv/pyvenv.cfg",
        "pythons/3/bin/python3",
        "py/s.py",
        "js/s.js",
        "node_modules/a/a.js",
        "package.json",
        ".venv/bin/pip",
    ] {
        project.write(file, "");
    }
    std::os::unix::fs::symlink(project.path("pythons/3/bin/python3"), project.path(".venv/bin/python")).unwrap();
    let servers = json!({"py": {"command": ".venv/bin/python", "args": ["py/s.py"]}, "js": {"command": "node", "args": ["js/s.js"]}});
    project.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    project.run(&["init"]).assert(0, &[]);
    let registry: toml::Table = project.read("sandproof.toml").parse().unwrap();
    let reads = |server: &str| -> Vec<String> { registry["servers"][server]["reads"].clone().try_into().unwrap() };
    assert_eq!(reads("py"), [".venv", "py"]);
    assert_eq!(reads("js"), ["js", "node_modules", "package.json"]);
}

#[test]
fn what_a_client_hides_and_offers_is_carried_over_and_the_projects_own_program_is_not_fetched() {
    let project = Project::empty();
    [".venv/pyvenv.cfg", ".venv/bin/python", "s.py", "node_modules/.bin/own"]
        .iter()
        .for_each(|it| project.write(it, ""));
    let servers = json!({"uv": {"command": "uv", "args": ["run", "s.py"]}, "npx": {"command": "npx", "args": ["own"]}});
    project.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    project.write(".codex/config.toml", "mcp_servers.codex = { command = '/bin/a', enabled_tools = ['a'] }");
    project
        .write(".gemini/settings.json", r#"{"mcpServers": {"gemini": {"command": "/bin/b", "excludeTools": ["b"]}}}"#);
    project.run(&["init", "--owner", "the \"A\" team"]).assert(0, &["sandproof install"]);
    let registry: toml::Table = project.read("sandproof.toml").parse().unwrap();
    let server = |name: &str| serde_json::to_value(&registry["servers"][name]).unwrap();
    let (codex, gemini, uv) = (server("codex"), server("gemini"), server("uv"));
    assert_eq!([&codex["include_tools"], &codex["roots"]], [&json!(["a"]), &Value::Null]);
    assert_eq!([&gemini["exclude_tools"], &gemini["roots"]], [&json!(["b"]), &json!(true)]);
    assert_eq!([&uv["owner"], &uv["env"]["CLAUDE_PROJECT_DIR"]], ["the \"A\" team", "{workspace}"]);
    assert_eq!(
        [&uv["command"], &uv["reads"]],
        [&json!(["./.venv/bin/python", "{registry}/s.py"]), &json!([".venv", "s.py"])]
    );
    assert_eq!(command(&registry, "npx"), ["node", "{registry}/node_modules/.bin/own"]);
}

#[test]
fn a_file_saved_by_powershell_is_read() {
    let project = Project::empty();
    project.write(
        "notes.json",
        format!("\u{feff}{}\r\n", list()).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project
        .run(&["import", "--stdout", "--server", "mine", "notes.json"])
        .assert(0, &["[servers.mine.tools.\"notes.read\"]"]);
    assert!(!project.path("sandproof.toml").exists());
}

#[test]
fn what_stdout_prints_can_be_appended_to_a_registry_that_has_some_of_it() {
    let project = Project::empty();
    let mut registry = "[servers.mine]\nowner = 'us'\ncommand = ['/bin/cat']\ntimeout = '5s'\n".to_owned();
    project.write("notes.json", list().to_string());
    for _ in 0..2 {
        project.write("sandproof.toml", &registry);
        let ran = project.run(&["import", "--stdout", "--server", "mine", "notes.json"]);
        ran.assert(0, &["# mine is in the registry"]);
        registry += &ran.said;
    }
    let server = &registry.parse::<toml::Table>().unwrap()["servers"]["mine"];
    assert_eq!(server["command"][0].as_str(), Some("/bin/cat"));
    assert!(server["tools"].get("notes.read").is_some(), "{registry}");
}

#[test]
fn a_bad_file_is_named_without_its_text_and_nothing_is_written() {
    for (name, text, words) in [
        ("a.json", "{\n\"env\": {\"A\": \"swordfish\" \"B\"}}", "a.json:2:26"),
        ("a.toml", "\nkey = \"swordfish", "a.toml:2:"),
        ("a.json", r#"{"name": "package"}"#, "describes no server and no tool"),
        ("a.json", "", "describes no server and no tool"),
        ("a.json", r#"{"mcpServers": {"a": {"args": []}}}"#, "neither a `command`"),
        ("a.json", r#"{"tools": [{"inputSchema": {}}]}"#, "has no name"),
    ] {
        let project = Project::empty();
        project.write(name, text);
        let run = project.run(&["import", name]);
        run.assert(2, &[words, "help: "]);
        assert!(!run.said.contains("swordfish") && !project.path("sandproof.toml").exists());
    }
}
