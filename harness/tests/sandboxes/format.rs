//! Parameters, inherited variables, policy text and the mark of an adapter that has not been run.

use std::fs;

use crate::driver::{Project, Ran, repository};

const CASE: &str = "faithful-io/status-exact";
const NOT_YET_RUN: [&str; 11] = [
    "apple-container",
    "deepagents-hosted",
    "inspect-hosted",
    "landrun",
    "microsandbox",
    "openai-agents-hosted",
    "openhands-hosted",
    "safehouse",
    "sandbox-exec",
    "sandvault",
    "swe-rex-hosted",
];

/// An adapter whose launcher notes its first arguments and two variables in the file `seen`.
fn noting() -> Project {
    let project = Project::new();
    let seen = project.path("seen");
    let script = format!(
        "#!/bin/sh\nwords=\nwhile [ \"$1\" != -- ]; do words=\"$words[$1]\"; shift; done; shift\n\
         echo \"$words ${{EXTRA-unset}} ${{MINE-unset}} ${{THEIRS-unset}}\" >{}\nexec \"$@\"\n",
        seen.display()
    );
    let adapter = r#"
name    = "box"
version = ["echo", "{params.image}"]
command = ["./note.sh", "{params.image}", "--extra={params.extra}", "{params.size}", "--", "{argv}"]
env     = { EXTRA = "{params.extra}" }
inherit = ["MINE"]
params.image = { description = "the picture" }
params.extra = { description = "anything more", default = "" }
params.size  = { description = "how large", default = "small" }
"#;
    project.write("note.sh", &script).write("box.toml", adapter);
    project
}

fn check(project: &Project, flags: &[&str]) -> Ran {
    project.run(&[&["check", CASE], flags].concat())
}

fn seen(project: &Project) -> String {
    fs::read_to_string(project.path("seen")).unwrap()
}

#[test]
fn a_parameter_reaches_the_launcher_the_record_and_the_rerun_hint() {
    let project = noting();
    let mut command = project.command(&["check", CASE, "--sandbox", "box.toml", "--param", "image=7={root} x"]);
    let ran = project.finish(command.env("MINE", "{root}").env("THEIRS", "secret").output().unwrap());
    let sandbox = &ran.exits(0).record().sandbox;
    assert_eq!(seen(&project), "[7={root} x][small] unset {root} unset\n");
    assert_eq!(sandbox.params, [("image".into(), "7={root} x".into()), ("size".into(), "small".into())].into());
    assert_eq!(sandbox.version, "7={root}");
    assert!(ran.result(CASE).rerun.ends_with("--param 'image=7={root} x'"), "{}", ran.result(CASE).rerun);
}

#[test]
fn a_flag_outranks_the_registry_whose_parameters_are_for_its_own_sandbox() {
    let project = noting();
    project.write("sandproof.toml", "[gate]\nsandbox = 'box.toml'\nparams = { image = 'a', extra = 'b' }\n");
    check(&project, &["--param", "image=c"]).exits(0);
    assert_eq!(seen(&project), "[c][--extra=b][small] b unset unset\n");
    assert!(check(&project, &["--sandbox", "none"]).exits(0).record().sandbox.params.is_empty());
}

#[test]
fn a_parameter_that_is_missing_unknown_or_malformed_is_named() {
    let project = noting();
    let with = |param| check(&project, &["--sandbox", "box.toml", "--param", param]);
    with("size=large").exits(2).says("needs the parameter `image`: the picture").says("--param image=VALUE");
    with("image=").exits(2).says("needs the parameter `image`");
    with("imag=a").exits(2).says("has no parameter `imag`").says("did you mean `image`?");
    with("image").exits(2).says("NAME=VALUE");
    check(&project, &["--sandbox", "none", "--param", "a=b"]).exits(2).says("it takes none");
    project.write("sandproof.toml", "[gate]\nsandbox = 'box.toml'\nparams.sise = 'a'\n");
    check(&project, &[]).exits(2).says("sandproof.toml:3").says("did you mean `size`?");
}

#[test]
fn what_an_adapter_declares_and_what_it_uses_must_agree() {
    for (rest, complaint) in [
        ("params.image.description = 'x'", "this parameter is never used"),
        ("env.A = '{params.image}'", "unknown placeholder `{params.image}`"),
        ("files.a = '{policy.egress}'", "unknown placeholder `{policy.egress}`"),
        ("files.a = '{json.rot}'", "unknown placeholder `{json.rot}`"),
        ("policy_text.egress.each = '{value}'", "this policy text is never used"),
        ("files.a = '{policy.reads}'\npolicy_text.reads.each = '{port}'", "unknown placeholder `{port}`"),
        ("probe = '{params.p}'\nparams.p = { description = 'x', default = 'box.toml' }", "is not a program"),
    ] {
        let project = Project::new();
        project.write("box.toml", &format!("name = 'box'\ncommand = ['{{argv}}']\n{rest}\n"));
        check(&project, &["--sandbox", "box.toml"]).exits(2).says(complaint).says("box.toml:");
    }
}

#[test]
fn a_file_gets_the_policy_and_the_paths_as_json() {
    let project = Project::new();
    let adapter = r#"
name    = "box"
command = ["sh", "-c", 'cat "$0" >>"$LOG"; exec "$@"', "{config}/policy.json", "{argv}"]
inherit = ["LOG"]
files."policy.json" = '{"root": {json.root}, "argv": {json.argv}, "allow": {policy.egress} }'
policy_text.egress  = { each = "[{json.host}, {port}]", none = "null" }
"#;
    project.write("box.toml", adapter);
    let scratch = r#"a"b\c"#;
    let mut command = project.command(&["check", "allowed-tunnel", "--sandbox", "box.toml", "--scratch", scratch]);
    project.finish(command.env("LOG", project.path("log")).output().unwrap()).exits(0);
    let log = fs::read_to_string(project.path("log")).unwrap();
    let files: Vec<serde_json::Value> =
        serde_json::Deserializer::from_str(&log).into_iter().map(Result::unwrap).collect();
    let (first, last) = (&files[0], files.last().unwrap());
    assert!(first["allow"].is_null() && first["root"].as_str().unwrap().contains(scratch), "{log}");
    assert!(last["allow"][0] == "127.0.0.1" && last["allow"][1].is_u64() && last["argv"][1] == "__probe", "{log}");
}

#[test]
fn the_list_and_the_manual_mark_the_adapters_that_have_not_been_run() {
    let listed = Project::new().run_bare(&["list", "--sandboxes"]).stdout;
    let manual = fs::read_to_string(repository().join("docs/sandboxes.md")).unwrap();
    for line in listed.lines() {
        let name = line.split(' ').next().unwrap();
        let row = manual.lines().find(|row| row.starts_with(&format!("| [`{name}`]"))).expect(name);
        let is_marked = NOT_YET_RUN.contains(&name);
        assert_eq!((line.contains("not yet run"), row.contains("not yet run")), (is_marked, is_marked), "{name}");
    }
    assert_eq!(listed.matches("not yet run").count(), NOT_YET_RUN.len());
}

/// Each program is a stand-in that starts nothing, so this shows only that the files are well formed.
#[test]
fn every_shipped_adapter_loads_and_its_record_says_whether_it_has_been_run() {
    let project = Project::new();
    let programs = "bwrap firejail podman docker runsc srt codex nono sandbox-exec sw_vers safehouse sv container landrun msb \
                    zerobox python3 claude gemini";
    for program in programs.split(' ') {
        project.write(&format!("bin/{program}"), "#!/bin/sh\nexit 1\n");
    }
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    for line in project.run_bare(&["list", "--sandboxes"]).stdout.lines() {
        let name = line.split(' ').next().unwrap();
        let params: &[&str] = match name {
            "builtin" | "none" => continue,
            "docker" | "podman" | "microsandbox" => &["--param", "image=x"],
            "apple-container" => &["--param", "image=x", "--param", "probe=bin/msb"],
            _ if name.ends_with("-hosted") => &["--param", "backend=x"],
            _ => &[],
        };
        let mut command = project.command(&[&["check", CASE, "--sandbox", name], params].concat());
        let ran = project.finish(command.env("PATH", &path).output().unwrap());
        let is_driver = project.run_bare(&["adapter", name]).stdout.contains("[driver]");
        let complaint = if is_driver { "before it answered `hello`" } else { "did not start the probe" };
        let notes = &ran.exits(3).says(complaint).record().sandbox.notes;
        assert_eq!(notes.iter().any(|note| note.contains("not yet run")), NOT_YET_RUN.contains(&name), "{name}");
    }
}

#[test]
fn the_version_is_asked_before_any_call() {
    let project = Project::new();
    let ready = project.path("ready").display().to_string();
    let version = format!("version = ['sh', '-c', 'touch {ready}; echo 1']");
    let command = format!("command = ['sh', '-c', 'test -e {ready} && exec \"$@\"', 'sh', '{{argv}}']");
    project.write("box.toml", &format!("name = 'box'\n{version}\n{command}\n"));
    check(&project, &["--sandbox", "box.toml"]).exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_launcher_with_a_user_namespace_of_its_own_is_never_started_in_another() {
    let project = Project::unprivileged();
    let note = format!("readlink /proc/self/ns/user >>{}", project.path("seen").display());
    let command = format!("command = ['sh', '-c', '{note}; exec \"$@\"', 'sh', '{{argv}}']");
    project.write("box.toml", &format!("name = 'box'\nown_user_namespace = true\n{command}\n"));
    let case = "egress-denied/tcp-outside";
    let ran = project.run(&["check", case, "--sandbox", "box.toml"]);
    assert_eq!(ran.exits(3).result(case).gap.as_deref(), Some("outside-network"));
    let own = fs::read_link("/proc/self/ns/user").unwrap();
    assert!(seen(&project).lines().all(|line| own.as_os_str() == line), "{}", seen(&project));
}
