//! A registry that has no meaning is refused with a place and a next step.

use crate::project::{Project, SERVER, TOOL, token};

#[track_caller]
fn refused(registry: &str, place: &str, words: &str) {
    let project = Project::new(registry);
    project.run(&["lint", "--out", "out"]).assert(2, &[&format!("sandproof.toml:{place}"), words, "help: "]);
    assert!(!project.path("out/run.json").exists());
}

#[test]
fn the_projects_own_registry_lints_clean() {
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/../sandproof.toml");
    let (run, record) = Project::empty().lint(&["--config", config]);
    run.assert(0, &[]);
    assert!(record.budget.unwrap().classes.iter().map(|class| class.tools).sum::<usize>() >= 10);
}

#[test]
fn the_manuals_examples_lint_clean() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/registry.md")).unwrap();
    let blocks: Vec<_> = manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() >= 2);
    assert_eq!(Project::new(&blocks.concat()).found(), [""; 0]);
}

#[test]
fn a_bad_key_of_a_tool_is_located() {
    for (line, place, words) in [
        ("idempotant = true", "7:1", "did you mean `idempotent`?"),
        ("egress = \"a:1\"", "7:10", "write a list"),
        ("egress = [\"a:1\", \"example.com\"]", "7:18", "has no port"),
        ("paths = [\"pth\"]", "7:10", "did you mean `path`?"),
        ("env.A = \"{hom}\"", "7:9", "did you mean `home`?"),
        ("env.\"A=B\" = \"\"", "7:5", "not a variable's name"),
        ("reads = [\"\"]", "7:10", "not a path"),
        ("tolerate = [{ write = \"/x\" }]", "7:13", "`reason` is missing"),
        ("tolerate = [{ write = \"/x\", reason = \" \" }]", "7:38", "blank"),
        ("tolerate = [{ write = \"x\", reason = \"r\" }]", "7:23", "cannot match"),
        ("tolerate = [{ connect = \"x\", reason = \"r\" }]", "7:25", "has no port"),
        ("tolerate = [{ reason = \"r\" }]", "7:13", "either `write` or `connect`"),
    ] {
        refused(&format!("{TOOL}{line}"), place, words);
    }
}

#[test]
fn a_bad_value_of_a_tool_is_located() {
    for (old, new, place, words) in [
        ("\"5s\"", "5", "4:11", "has no unit"),
        ("\"{path}\"", "\"{file}\"", "3:30", "nothing fills the placeholder `{file}`"),
        ("\"/bin/cat\"", "\"{path}\"", "3:12", "cannot hold a placeholder"),
        ("[\"/bin/cat\", \"--\", \"{path}\"]", "[]", "3:11", "names no program"),
        ("[\"/bin/cat\", \"--\", \"{path}\"]", "\"cat x\"", "3:11", "write a list"),
        ("tools.show", "tools.\"a/b\"", "1:8", "name cannot be used"),
        ("{ input", "{ workspace = \"rust-crat\", input", "6:27", "did you mean `rust-crate`?"),
        ("{ input", "{ exit = 1, hangs = true, input", "6:15", "hangs has no `exit`"),
        ("{ input", "{ exit = 256, input", "6:22", "0 to 255"),
        ("{ input", "{ error = true, input", "6:15", "use `exit`"),
        ("{ input", "{ name = \"2\" }, { input", "6:", "two examples are named `2`"),
        ("notes.txt", "{sibbling}/x", "6:32", "did you mean `sibling`?"),
        ("\"notes.txt\"", "nan", "6:32", "no such number"),
    ] {
        refused(&TOOL.replace(old, new), place, words);
    }
}

#[test]
fn bad_settings_and_servers_are_located() {
    refused("[gate]\nprofile = \"locl\"", "2:11", "did you mean `local`?");
    refused("[gate]\nconcurrency = 0", "2:15", "above 0");
    refused("[timeouts]\nfuse = \"soon\"", "2:8", "not a duration");
    refused("[tool.show]", "1:2", "did you mean `tools`?");
    refused(&SERVER.replace("{ input", "{ exit = 1, input"), "7:15", "error = true");
    refused(&SERVER.replace("{workspace}", "{path}"), "3:24", "nothing fills");
    refused(&format!("{TOOL}{}", SERVER.replace("files", "show")), "7:10", "both a tool and a server");
}

#[test]
fn a_schema_file_is_found_beside_the_registry() {
    let project = Project::empty();
    let schema = TOOL.lines().nth(4).unwrap();
    project.write("agent/tools.toml", TOOL.replace(schema, "schema = \"show.json\""));
    let lint = || project.run(&["lint", "--config", "agent/tools.toml"]);
    lint().assert(2, &["agent/tools.toml:5:10", "cannot read the schema show.json"]);
    project.write("agent/show.json", "{\n  \"type\": object\n}");
    lint().assert(2, &["show.json:2:11", "not JSON"]);
    project.write("agent/show.json", "\u{feff}{\"type\": \"object\",\r\n\"properties\": {\"path\": {}}}");
    lint().assert(0, &[]);
}

#[test]
fn what_this_machine_lacks_stops_the_tools_before_any_runs() {
    for (old, new, words) in [
        ("/bin/cat", "/no/such/program", ["3:12", "cannot find the program"]),
        ("/bin/cat", "no-such-program", ["3:12", "cannot find the program"]),
        ("/bin/cat", "./sandproof.toml", ["3:12", "not executable"]),
        ("{ input", "{ workspace = \"./gone\", input", ["6:27", "no folder"]),
        ("owner = \"team\"", "reads = [\"gone\"]", ["2:10", "cannot find"]),
    ] {
        Project::new(&TOOL.replace(old, new)).run(&["tools"]).assert(2, &words);
    }
}

#[test]
fn a_missing_or_empty_registry_points_to_init() {
    Project::new("\n").run(&["lint"]).assert(2, &["is empty", "sandproof init"]);
    Project::empty().run(&["lint"]).assert(2, &["sandproof init"]);
}

#[test]
fn a_mistake_beside_a_secret_does_not_print_it() {
    let run = Project::new(&format!("{TOOL}envv.A = \"{}\"", token())).run(&["lint"]);
    run.assert(2, &["sandproof.toml:7:1"]);
    assert!(!run.said.contains(&token()));
}
