//! `init` gives a new user a registry, and neither it nor `import` overwrites one.

use std::os::unix::fs::symlink;

use crate::driver::have_namespaces;
use crate::project::Project;

const CLIENT: &str = r#"{"mcpServers": {"notes": {"command": "/bin/notes"}}}"#;

#[test]
fn the_starter_registry_lints_clean() {
    let project = Project::empty();
    project.run(&["init"]).assert(0, &["sandproof gate"]);
    let (run, record) = project.lint(&[]);
    run.assert(0, &[]);
    let written: toml::Table = project.read("sandproof.toml").parse().unwrap();
    let escapes = [&written["gate"], &written["tools"]["search"]].map(|table| table["escapes"].as_str());
    assert_eq!(escapes, [Some("fail"), Some("warn")]);
    assert_eq!(record.budget.unwrap().classes[0].calls, 1);
}

#[test]
fn init_picks_up_each_clients_servers_once() {
    let project = Project::empty();
    project.write(".mcp.json", CLIENT);
    project.write(".vscode/mcp.json", CLIENT.replace("mcpServers", "servers"));
    project.write(".codex/config.toml", "[mcp_servers.notes]\ncommand = \"/bin/other\"");
    project.run(&["init"]).assert(0, &["sandproof lint"]);
    assert_eq!(project.found(), ["owner/notes", "owner/notes-2", "schema/notes", "schema/notes-2"]);
}

#[test]
fn nothing_is_overwritten_or_written_through_a_link() {
    let project = Project::new("# mine");
    project.write("client.json", CLIENT);
    symlink("target.toml", project.path("link.toml")).unwrap();
    for arguments in [&["init"][..], &["import", "client.json"], &["init", "--config", "link.toml"]] {
        project.run(arguments).assert(2, &["never overwritten"]);
    }
    assert_eq!(project.read("sandproof.toml"), "# mine");
    assert!(!project.path("target.toml").exists());
}

#[test]
fn the_starter_tool_keeps_its_promises() {
    if !have_namespaces() {
        return;
    }
    let project = Project::empty();
    project.run(&["init"]).assert(0, &[]);
    project.run(&["tools", "--verbose", "--scratch", "scratch"]).assert(0, &["tools/search/timeout-kills-tree"]);
}

#[test]
fn a_finding_fails_the_gate() {
    let project = Project::empty();
    project.run(&["init"]).assert(0, &[]);
    // A sandbox that starts nothing proves nothing, so only lint can turn exit 3 into 1.
    let gate = ["gate", "--verbose", "--scratch", "scratch", "--soak", "1ms", "--", "false"];
    project.run(&gate).assert(3, &["lint/owner/all", "nightly limit"]);
    project.write("sandproof.toml", project.read("sandproof.toml").replace("maintainers", "TODO"));
    project.run(&gate).assert(1, &["lint/owner/search"]);
}
