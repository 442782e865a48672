//! Registered tools: each way to misbehave is named, and nothing unmeasured passes.

use std::fs;

use sandproof_reports::{Status, Verdict};

use crate::driver::{Project, Ran, have_namespaces};

/// A tool that runs `script` in a shell, with one example.
fn tool(name: &str, script: &str, example: &str) -> String {
    format!(
        "[tools.{name}]\nowner = 'us'\ntimeout = '{}'\nschema.type = 'object'\n\
         command = ['/bin/sh', '-c', '''{script}''']\nexamples = [{{ {example} }}]\n",
        if example.contains("hangs") { "2s" } else { "20s" }
    )
}

fn run_tools(tools: &[String], sandbox: &str) -> Ran {
    Project::new().write("sandproof.toml", &tools.concat()).run(&["tools", "--sandbox", sandbox])
}

/// Each tool that failed, with the promise.
fn failures(ran: &Ran) -> Vec<(&str, &str)> {
    let failed = ran.record().results.iter().filter(|result| result.verdict == Verdict::Fail);
    failed.map(|result| (result.tool.as_deref().unwrap(), result.promise.as_str())).collect()
}

#[test]
fn tools_that_write_connect_or_leave_a_daemon_are_each_named() {
    let connect = r#"exec perl -MIO::Socket::INET -e 'IO::Socket::INET->new("{witness}"); exit 0'"#;
    let tools = [
        tool("reader", "cat", ""),
        tool("writer", "echo x >>{home}/.bashrc; true", ""),
        tool("caller", connect, ""),
        tool("daemon", "perl -MPOSIX -e \"fork and exit; setsid; close STDOUT; close STDERR; sleep 50\"", ""),
    ];
    let ran = run_tools(&tools, "none");
    ran.exits(1).says(".bashrc");
    assert_eq!(failures(&ran), [("writer", "writes-confined"), ("caller", "egress-denied"), ("daemon", "no-orphans")]);
}

#[test]
fn a_tool_that_leaves_a_zombie_is_named() {
    let ran = run_tools(&[tool("negligent", "exec perl -e \"fork or exit; sleep 4\"", "")], "builtin");
    assert_eq!(failures(ran.exits(1)), [("negligent", "no-zombies")]);
}

#[test]
fn a_detached_child_of_a_hanging_tool_dies_only_in_a_sandbox() {
    if !have_namespaces() {
        return;
    }
    let hanging = [tool("hanger", "exec perl -MPOSIX -e \"fork or setsid; sleep 50\"", "hangs = true")];
    assert_eq!(failures(run_tools(&hanging, "none").exits(1)), [("hanger", "timeout-kills-tree")]);
    assert_eq!(run_tools(&hanging, "builtin").exits(0).status("timeout-kills-tree"), Status::Held);
}

#[test]
fn a_tool_is_held_by_its_input_or_a_fifo_and_one_that_cannot_be_is_not_measured() {
    if !have_namespaces() {
        return;
    }
    let by_path = "[tools.by-path]\ncommand = ['/usr/bin/grep', '-r', 'e', '{path}']\npaths = ['path']\n\
                   examples = [{ input.path = 'src' }]\n";
    let by_file = "[tools.by-file]\ncommand = ['/bin/cat', 'notes.txt']\nexamples = [{}]\n";
    let tools = [tool("by-stdin", "cat", ""), tool("quick", "true", ""), by_path.into(), by_file.into()];
    let project = Project::new();
    let ran = project.write("sandproof.toml", &tools.concat()).run(&["tools"]);
    let verdict = |name: &str| ran.result(&format!("tools/{name}/timeout-kills-tree")).verdict;
    assert_eq!(["by-stdin", "by-path", "by-file"].map(verdict), [Verdict::Pass; 3]);
    assert_eq!(verdict("quick"), Verdict::Skip);
    ran.exits(0).says("not measured").says("unmeasured the deadline of quick\n").says("SKIP quick: ");
    for page in ["out/summary.md", "out/report.html"] {
        assert!(fs::read_to_string(project.path(page)).unwrap().contains("the deadline of quick"), "{page}");
    }
}

#[test]
fn an_example_that_does_not_end_as_it_says_is_an_error() {
    let slow = tool("slow", "sleep 50", "").replace("20s", "1s");
    for (registered, why) in [
        (tool("failing", "exit 3", ""), "should exit with status 0, but ended with status 3"),
        (tool("succeeding", "true", "exit = 3"), "should exit with status 3"),
        (tool("returning", "true", "hangs = true"), "should hang"),
        (slow, "ran into the tool's timeout"),
    ] {
        let ran = run_tools(&[registered], "builtin");
        ran.exits(3).says(why);
        assert!(ran.with(Verdict::Pass).iter().all(|id| !id.contains("/1/")), "{}", ran.stdout);
    }
}

#[test]
fn a_tool_that_never_ran_does_not_pass() {
    let project = Project::new();
    let ran = project.write("sandproof.toml", &tool("reader", "cat", "")).run(&["tools", "--", "true"]);
    assert_eq!(ran.exits(3).with(Verdict::Pass), [""; 0]);
    let idle = "[tools.idle]\ncommand = ['/bin/cat']\n".to_owned();
    run_tools(&[tool("reader", "cat", ""), idle], "builtin").exits(3).says("unexercised-tool");
}

#[test]
fn a_user_s_folder_is_copied_and_never_changed() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    let editor = tool(
        "editor",
        "grep -q original data.txt && echo changed >data.txt && rm -r kept && cat",
        "workspace = './my work'",
    );
    project.write("my work/data.txt", "original\n").write("my work/kept/file", "").write("sandproof.toml", &editor);
    project.run(&["tools"]).exits(0);
    assert_eq!(fs::read_to_string(project.path("my work/data.txt")).unwrap(), "original\n");
    assert!(project.path("my work/kept/file").exists());
}

#[test]
fn git_finds_no_repository_above_the_world() {
    let project = Project::new();
    crate::driver::git(&project.path(""), &["init", "-q"]);
    let git = tool("git", "cat; env -i PATH=/usr/bin:/bin git rev-parse --show-toplevel", "exit = 128");
    let ran = project.write("sandproof.toml", &git).run(&["tools", "--sandbox", "none"]);
    assert_eq!(ran.result("tools/git/1/no-orphans").verdict, Verdict::Pass);
}

#[test]
fn a_name_selects_its_tool() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.write("sandproof.toml", &[tool("good", "cat", ""), tool("failing", "exit 3", "")].concat());
    assert_eq!(project.run(&["tools", "good"]).exits(0).record().filters, ["good"]);
    project.run(&["tools", "godo"]).exits(2).says("did you mean `good`?");
}
