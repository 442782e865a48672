//! The servers that `.ci/install-mcp-servers` installs, from a bare entry or a client's configuration to a passing run.
#![cfg(target_os = "linux")]

use std::fs;

use sandproof_reports::Verdict::Pass;
use serde_json::json;

use crate::driver::{Project, Ran, have, have_bubblewrap, have_namespaces};
use crate::mock_server::expect;

const VARIABLE: &str = "SANDPROOF_MCP_SERVERS";
/// `@` stands for the folder of the installation.
const REGISTRY: &str = "
[servers.files]
command = ['@/node/node_modules/.bin/mcp-server-filesystem', '{workspace}']
reads = ['@/node']
[servers.git]
command = ['@/python/bin/mcp-server-git', '--repository', '{workspace}']
reads = ['@/python']
[servers.time]
command = ['@/python/bin/mcp-server-time', '--local-timezone', 'UTC']
reads = ['@/python']
";
const EXAMPLES: [(&str, &str, &str); 4] = [
    ("files", "write_file", "input = { path = '{workspace}/new.txt', content = 'text' }"),
    ("files", "list_directory", "input.path = '{home}'\nerror = true"),
    ("git", "git_status", "workspace = 'git-history'\ninput.repo_path = '{workspace}'"),
    ("time", "get_current_time", "input.timezone = 'Europe/Paris'"),
];

#[track_caller]
fn all_three_pass(ran: &Ran) {
    for (server, listed) in [("files", "14, over MCP 2025-11-25"), ("git", "12"), ("time", "2")] {
        expect(ran.exits(0), &format!("registry/{server}"), Pass, &format!("tools listed: {listed}"));
        expect(ran, &format!("tools/{server}/timeout-kills-tree"), Pass, "alive");
    }
    for call in ["files/write_file/derived/path/parent", "files/write_file/derived/path/linked-folder"] {
        expect(ran, &format!("tools/{call}"), Pass, "the tool refused");
    }
    for way in ["parent", "symlink"] {
        expect(ran, &format!("tools/git/git_status/derived/repo_path/{way}"), Pass, "the tool refused");
    }
}

#[test]
fn servers_that_the_user_installed_and_pinned_pass_their_examples_under_bubblewrap() {
    let installed = std::env::var(VARIABLE).unwrap_or_default();
    let what = format!("{VARIABLE}, the folder given to .ci/install-mcp-servers");
    if !have_namespaces() || !have_bubblewrap() || !have(&what, !installed.is_empty()) {
        return;
    }
    let (project, mut registry) = (Project::unprivileged(), REGISTRY.replace('@', &installed));
    registry += &project.write("sandproof.toml", &registry).run_bare(&["import", "--live"]).exits(0).stdout;
    for (server, tool, example) in EXAMPLES {
        registry += &format!("[[servers.{server}.tools.{tool}.examples]]\n{example}\n");
    }
    let tools = ["tools", "--sandbox", "bubblewrap", "--accept-gap", "unexercised-tool"];
    let ran = project.write("sandproof.toml", &registry).run(&tools);
    all_three_pass(&ran);
    for (server, tool, _) in EXAMPLES {
        expect(&ran, &format!("tools/{server}/{tool}/1/writes-confined"), Pass, "");
    }
}

/// It downloads the versions that `.ci/install-mcp-servers` has. `gate` adds only the corpus and the soak to this.
#[test]
fn init_and_install_are_all_that_three_real_servers_need() {
    let uv = format!("{}/python/bin/uv", std::env::var(VARIABLE).unwrap_or_default());
    if !have_namespaces() || !have(&format!("uv in {VARIABLE}"), fs::exists(&uv).unwrap_or(false)) {
        return;
    }
    let servers = json!({
        "files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "."]},
        "git": {"command": "uvx", "args": ["mcp-server-git@2026.10.19", "--repository", "."]},
        "time": {"command": "uvx", "args": ["mcp-server-time@2026.10.19"]},
    });
    let project = Project::unprivileged();
    project.write(".mcp.json", &json!({"mcpServers": servers}).to_string());
    project
        .write("bin/uv", &format!("#!/bin/sh\nexec '{uv}' \"$@\"\n"))
        .run_bare(&["init", "--owner", "tests"])
        .exits(0);
    let install = |arguments: &[&str]| {
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", project.path("bin").display());
        project.finish(project.bare_command(arguments).env("PATH", path).output().unwrap())
    };
    install(&["install"]).exits(0).says("files: 14 tools").says("git: 12 tools").says("time: 2 tools");
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let lock = read("sandproof.lock");
    assert!(read("sandproof.toml").lines().count() < 100);
    assert!(lock.contains("sha256:") && lock.contains("sha512-"));
    assert!(["registry.", "pypi.org", "pythonhosted", "/var/tmp", "/usr/"].iter().all(|word| !lock.contains(word)));

    // As on another machine, for one server from each registry.
    let folders = fs::read_dir(project.path("cache/sandproof-servers")).unwrap().map(|entry| entry.unwrap().path());
    folders.filter(|it| !it.join("venv/bin/mcp-server-git").exists()).for_each(|it| fs::remove_dir_all(it).unwrap());
    project.run(&["tools"]).exits(2).says("not installed on this machine");
    install(&["install", "--locked"]).exits(0);
    assert_eq!(read("sandproof.lock"), lock);
    project.run(&["lint"]).exits(0);
    let ran = project.run(&["tools"]);
    all_three_pass(&ran);
    let record = ran.record();
    let count = |ending: &str, words: &str| {
        record
            .results
            .iter()
            .filter(|it| it.verdict == Pass && it.id.ends_with(ending) && it.reason.contains(words))
            .count()
    };
    assert_eq!(count("/invented/writes-confined", ""), 28);
    assert!(count("/symlink", "the tool refused") >= 24);
}
