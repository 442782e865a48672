//! The JSON Schemas: that `schemas/` is current, and that they accept what sandproof accepts and no obvious mistake.

use std::fs;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::driver::{FIRST_RELEASE, Project, repository};

const UPDATE: &str = "SANDPROOF_UPDATE";

/// The validator for a format, once the committed schema is known to be the one that the binary prints.
fn schema(format: &str) -> Validator {
    let printed = Project::new().run_bare(&["schema", format]).exits(0).stdout.clone();
    let path = repository().join(format!("schemas/{format}.schema.json"));
    if std::env::var_os(UPDATE).is_some() {
        fs::write(&path, &printed).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|committed| committed == printed);
    assert!(is_current, "schemas/ is out of date; run `{UPDATE}=1 cargo test --workspace --test records schemas`");
    jsonschema::draft7::new(&serde_json::from_str(&printed).unwrap()).unwrap()
}

/// The files in and below `folder` whose names end in `ending`.
fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { files(&path, ending) } else { vec![path] });
    found.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
}

fn read(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap();
    if path.extension().unwrap() == "json" {
        serde_json::from_str(&text).unwrap()
    } else {
        toml::from_str(&text).unwrap()
    }
}

#[track_caller]
fn accepts(schema: &Validator, paths: &[PathBuf], least: usize) {
    assert!(paths.len() >= least, "{paths:?}");
    for path in paths {
        if let Err(error) = schema.validate(&read(path)) {
            panic!("{} at {}: {error}", path.display(), error.instance_path());
        }
    }
}

/// `good` is valid. With any of `mistakes` before it, both the schema and `command` refuse the file.
#[track_caller]
fn refuses(schema: &Validator, file: &str, command: &[&str], good: &str, mistakes: &[&str]) {
    let project = Project::new();
    assert!(schema.is_valid(&toml::from_str(good).unwrap()));
    assert_ne!(project.write(file, good).run_bare(command).code, 2);
    for mistake in mistakes {
        // The mistake takes the place of a line with the same key.
        let key = format!("{} =", mistake.split(" =").next().unwrap());
        let lines = good.lines().filter(|line| !line.starts_with(&key)).chain([*mistake]);
        let text = lines.collect::<Vec<_>>().join("\n");
        assert!(!schema.is_valid(&toml::from_str(&text).unwrap()), "{mistake}");
        project.write(file, &text).run_bare(command).exits(2);
    }
}

#[test]
fn of_a_case() {
    let schema = schema("case");
    accepts(&schema, &files(&repository().join("conformance/cases"), ".toml"), 450);
    let good = fs::read_to_string(repository().join("conformance/cases/writes-confined/through-symlink.toml")).unwrap();
    let good =
        good.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect::<String>();
    let mistakes = ["titel = \"t\"", "attempt = []", "os = \"plan9\"", "policy = { memory = 64 }"];
    refuses(&schema, "mine/no-litter/a.toml", &["list", "--cases", "mine"], &good, &mistakes);
    assert!(!schema.is_valid(&json!({"title": "t", "why": "w", "fix": "f"})));
}

#[test]
fn of_an_adapter() {
    let schema = schema("adapter");
    accepts(&schema, &files(&repository().join("harness/sandboxes"), ".toml"), 10);
    let mistakes =
        ["comand = []", "command = \"box {argv}\"", "claims = [\"safe\"]", "policy = { disk = [] }", "version = 1"];
    let command = ["check", "faithful-io/status-success", "--sandbox", "box.toml"];
    refuses(&schema, "box.toml", &command, "name = \"box\"\ncommand = [\"{argv}\"]", &mistakes);
    assert!(!schema.is_valid(&json!({"name": "box"})));
}

/// The tests of drivers hold whole conversations against it.
#[test]
fn of_the_driver_protocol() {
    let schema = schema("driver");
    assert!(schema.is_valid(&json!({"id": 1, "error": "no such file", "kind": "missing"})));
    let exec_with_no_streams = json!({"id": 1, "ok": {"exit": 0}});
    for mistake in [json!({"id": 1}), json!({"id": 1, "op": "read"}), json!({"ok": {}}), exec_with_no_streams] {
        assert!(!schema.is_valid(&mistake), "{mistake}");
    }
}

#[test]
fn of_the_registry() {
    let (schema, project) = (schema("registry"), Project::new());
    project.run_bare(&["init"]).exits(0);
    accepts(&schema, &[repository().join("sandproof.toml"), project.path("sandproof.toml")], 2);
    let mistakes = [
        "gate = { profile = \"strict\" }",
        "gate = { concurrency = 0 }",
        "timeouts = { fuse = \"10\" }",
        "tools.a = { command = [\"/bin/echo\"], timout = \"5s\" }",
        "tools.a = { command = [] }",
        "tools.\"a b\" = { command = [\"/bin/echo\"] }",
        "tools.a = { command = [\"/bin/echo\"], examples = [{ exit = 256 }] }",
        "servers.a = { command = [\"/bin/echo\"], tolerate = [{ reason = \"r\" }] }",
    ];
    refuses(&schema, "sandproof.toml", &["lint"], "tools.echo = { command = [\"/bin/echo\"] }", &mistakes);
}

#[test]
fn of_the_run_record() {
    let (schema, project) = (schema("record"), Project::new());
    project.write("sandproof.toml", "[tools.bare]\ncommand = [\"/bin/echo\"]\n");
    project.run_bare(&["lint", "--out", "lint"]).exits(1);
    project.run_bare(&["check", "writes-confined/through-symlink", "--sandbox", "none", "--out", "check"]).exits(1);
    let made = files(&project.path(""), "run.json");
    let stored = [
        files(&repository().join("reports/published"), "run.json"),
        files(&repository().join("reports/tests"), "eventful.json"),
        files(&repository().join(FIRST_RELEASE), "run.json"),
    ];
    accepts(&schema, &[made.clone(), stored.concat()].concat(), 3);

    let edits =
        [("/format", json!(2)), ("/exit_code", json!(-1)), ("/results/0/verdict", json!("ok")), ("/host", json!({}))];
    for (place, value) in edits {
        let mut record = read(&made[0]);
        *record.pointer_mut(place).unwrap() = value;
        assert!(!schema.is_valid(&record), "{place}");
        project.write("bad.json", &record.to_string()).run_bare(&["report", "bad.json"]).exits(2);
    }
}
