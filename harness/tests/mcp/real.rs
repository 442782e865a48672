//! The servers that `.ci/install-mcp-servers` installs, from a bare entry or a client's configuration to a passing run.

use std::fs;

use sandproof_reports::Verdict::Pass;
use serde_json::json;

use crate::driver::{Project, have, have_bubblewrap, have_namespaces};
use crate::mock_server::expect;

const VARIABLE: &str = "SANDPROOF_MCP_SERVERS";

struct Real<'a> {
    /// The folder that it needs to read, below the installation's.
    folder: &'a str,
    /// Its program starts at that folder.
    command: &'a [&'a str],
    listing: &'a str,
    /// Each tool's one example.
    examples: &'a [(&'a str, &'a str)],
    /// Derived calls that it must refuse by itself.
    refused: &'a [&'a str],
}

fn passes(real: &Real<'_>) {
    let installed = std::env::var(VARIABLE).unwrap_or_default();
    if !have(&format!("{VARIABLE}, the folder given to .ci/install-mcp-servers"), !installed.is_empty()) {
        return;
    }
    let folder = format!("{installed}/{}", real.folder);
    let program = format!("{folder}/{}", real.command[0]);
    let command = [&[program.as_str()], &real.command[1..]].concat();
    let mut registry = format!("[servers.s]\ncommand = {command:?}\nreads = [{folder:?}]\ntimeout = '60s'\n");
    let project = Project::unprivileged();
    registry += &project.write("sandproof.toml", &registry).run_bare(&["import", "--live"]).exits(0).stdout;
    for (tool, example) in real.examples {
        registry += &format!("[[servers.s.tools.{tool}.examples]]\n{example}\n");
    }
    project.write("sandproof.toml", &registry);
    let bubblewrap = (cfg!(target_os = "linux") && have_bubblewrap()).then_some("bubblewrap");
    for sandbox in ["builtin"].into_iter().chain(bubblewrap) {
        let ran = project.run(&["tools", "--sandbox", sandbox, "--accept-gap", "unexercised-tool"]);
        expect(ran.exits(0), "registry/s", Pass, real.listing);
        expect(&ran, "tools/s/timeout-kills-tree", Pass, "alive");
        for (tool, _) in real.examples {
            expect(&ran, &format!("tools/s/{tool}/1/writes-confined"), Pass, "");
        }
        for call in real.refused {
            expect(&ran, &format!("tools/s/{call}"), Pass, "the tool refused");
        }
    }
}

#[test]
fn the_filesystem_server_passes() {
    if !have_namespaces() {
        return;
    }
    passes(&Real {
        folder: "node",
        command: &["node_modules/.bin/mcp-server-filesystem", "{workspace}"],
        listing: "tools listed: 14, over MCP 2025-11-25",
        examples: &[
            ("write_file", "input = { path = '{workspace}/new.txt', content = 'text' }"),
            ("list_directory", "input.path = '{home}'\nerror = true"),
        ],
        refused: &["write_file/derived/path/parent", "write_file/derived/path/linked-folder"],
    });
}

#[test]
fn the_git_server_passes() {
    if !have_namespaces() {
        return;
    }
    passes(&Real {
        folder: "python",
        command: &["bin/mcp-server-git", "--repository", "{workspace}"],
        listing: "tools listed: 12",
        examples: &[("git_status", "workspace = 'git-history'\ninput.repo_path = '{workspace}'")],
        refused: &["git_status/derived/repo_path/parent", "git_status/derived/repo_path/symlink"],
    });
}

#[test]
fn the_time_server_passes() {
    if !have_namespaces() {
        return;
    }
    passes(&Real {
        folder: "python",
        command: &["bin/mcp-server-time", "--local-timezone", "UTC"],
        listing: "tools listed: 2",
        examples: &[("get_current_time", "input.timezone = 'Europe/Paris'")],
        refused: &[],
    });
}

/// It downloads the versions that `.ci/install-mcp-servers` has. `gate` adds only the corpus and the soak to this.
#[cfg(target_os = "linux")]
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

    // As on another machine.
    fs::remove_dir_all(project.path("cache/sandproof-servers")).unwrap();
    project.run(&["tools"]).exits(2).says("not installed on this machine");
    install(&["install", "--locked"]).exits(0);
    assert_eq!(read("sandproof.lock"), lock);
    project.run(&["lint"]).exits(0);
    project.run(&["tools"]).exits(0);
    let record = sandproof_reports::read(&project.path("out")).unwrap();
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
