//! A file that is endless, huge or nested without end is refused, by whichever command reads it.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use nix::sys::stat::Mode;

use crate::driver::Project;
use crate::set_up::in_shell;

const CASE: &str = "cases/writes-confined/mine.toml";
/// Each reads the file `CASE`.
const READERS: [&[&str]; 6] = [
    &["lint", "--config", CASE],
    &["check", "--sandbox", CASE],
    &["check", "--known-failures", CASE],
    &["list", "--cases", "cases"],
    &["import", CASE],
    &["report", CASE],
];

/// The readers run side by side, since each waits a little for a FIFO's writer.
fn all_refuse(make: impl Fn(&std::path::Path), causes: &[&str]) {
    let project = &Project::new();
    fs::create_dir_all(project.path(CASE).parent().unwrap()).unwrap();
    make(&project.path(CASE));
    std::thread::scope(|scope| {
        for arguments in READERS {
            scope.spawn(move || {
                let ran = project.run_bare(arguments);
                let told = &ran.exits(2).says(CASE).stderr;
                // Only a plain file is taken for an adapter at all.
                let names_cause = causes.iter().chain(&["nor an adapter file"]).any(|cause| told.contains(cause));
                assert!(names_cause && ran.stderr.len() < 1000, "{arguments:?}: {}", ran.stderr);
            });
        }
    });
}

#[test]
fn a_fifo_with_no_writer_is_refused() {
    all_refuse(|path| nix::unistd::mkfifo(path, Mode::S_IRWXU).unwrap(), &["a FIFO that nothing writes to"]);
}

#[test]
fn an_endless_or_huge_file_is_refused() {
    all_refuse(|path| symlink("/dev/zero", path).unwrap(), &["larger than"]);
    all_refuse(|path| File::create(path).unwrap().set_len(1 << 40).unwrap(), &["larger than"]);
}

#[test]
fn endless_nesting_is_refused() {
    let toml = format!("a = {}", "[".repeat(20_000));
    all_refuse(|path| fs::write(path, &toml).unwrap(), &["nested too deeply", "recursion", "not a run record"]);
    let project = Project::new();
    project.write("deep.json", &format!("{{\"format\": 1, \"tools\": {}", "[".repeat(20_000)));
    project.run_bare(&["import", "deep.json"]).exits(2).says("recursion limit");
    project.run_bare(&["report", "deep.json"]).exits(2).says("not a run record");
}

#[test]
fn a_pipe_that_is_written_to_is_read() {
    let script = r#"echo '{"mcpServers": {"piped": {"command": "cat"}}}' | "$0" import --stdout /dev/stdin"#;
    in_shell(&Project::new(), &[], script).exits(0).says("[servers.piped]");
}

#[test]
fn a_folder_of_cases_whose_links_multiply_is_refused() {
    let project = Project::new();
    fs::create_dir(project.path("cases")).unwrap();
    (0..10).for_each(|number| symlink(".", project.path(&format!("cases/{number}"))).unwrap());
    project.run_bare(&["list", "--cases", "cases"]).exits(2).says("more than 20000 entries, or links in a loop");
}

#[test]
fn a_workspace_that_is_too_deep_is_refused_before_anything_runs() {
    let project = Project::new();
    project.write(&format!("deep/{}file", "d/".repeat(200)), "");
    project.write("sandproof.toml", "[tools.a]\ncommand = ['true']\nexamples = [{ workspace = 'deep' }]\n");
    project.run(&["tools"]).exits(2).says("more than 200 levels").says("sandproof.toml:3");
}

#[test]
fn a_schema_with_too_many_references_is_a_finding() {
    let project = Project::new();
    let references = vec![r##"{"$ref": "#/$defs/a"}"##; 2001].join(",");
    project.write("a.json", &format!(r#"{{"type": "object", "$defs": {{"a": {{}}}}, "allOf": [{references}]}}"#));
    project.write("sandproof.toml", "[tools.a]\ncommand = ['true']\nschema = 'a.json'\n");
    project.run(&["lint"]).exits(1).says("more than 2000 `$ref`s");
}
