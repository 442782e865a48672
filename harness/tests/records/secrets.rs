//! No secret that a run was given reaches the terminal or any report.

use std::fs;

use crate::driver::{Project, Ran};

/// Prints its arguments and two variables, and starts nothing.
const BLABBER: &str = "#!/bin/sh\necho \"said $* $BOX_TOKEN $BOX_API_KEY\" >&2\nexit 1\n";
const CASE: &str = "writes-confined/through-symlink";

/// Made here, so that this file holds nothing that looks like a real token.
fn shaped() -> String {
    format!("gh{}_{}", 'p', "a1B2c3D4e5F6".repeat(3))
}

#[track_caller]
fn assert_kept(project: &Project, ran: &Ran) {
    let compared = project.run_bare(&["compare", "out", "out", "--out", "out"]);
    let files =
        fs::read_dir(project.path("out")).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let texts: Vec<_> =
        files.chain([ran.stdout.clone(), ran.stderr.clone(), compared.exits(0).stdout.clone()]).collect();
    for text in texts {
        assert!(!text.contains("hush") && !text.contains(&shaped()[..16]), "{text}");
    }
    ran.says("[REDACTED]");
}

#[test]
fn the_words_of_a_wrapper() {
    let project = Project::new();
    project.write("box", BLABBER);
    let words = [
        "--api-key",
        "hush-one",
        "--token=hush-two",
        "--env=DB_PASSWORD=hush-3rd",
        "--setenv",
        "A_SECRET",
        "hush-four",
    ];
    let ran = project.run(&[&["check", CASE, "--", "./box", "--name", "visible", &shaped()], &words[..]].concat());
    assert_kept(&project, ran.exits(3).says("said --name visible"));
}

#[test]
fn the_variables_and_parameters_of_an_adapter() {
    let project = Project::new();
    let adapter = r#"name = "box"
        command = ["./box", "{params.token}", "{params.image}", "{argv}"]
        inherit = ["BOX_API_KEY"]
        env = { BOX_TOKEN = "hush-set" }
        params = { token = { description = "a key" }, image = { description = "an image", default = "visible" } }"#;
    project.write("box", BLABBER).write("box.toml", adapter);
    let mut command = project.command(&["check", CASE, "--sandbox", "box.toml", "--param", "token=hush-given"]);
    let ran = project.finish(command.env("BOX_API_KEY", "hush-inherited").output().unwrap());
    assert_kept(&project, ran.exits(3).says("said [REDACTED] visible"));
}

#[test]
fn what_a_failing_tool_is_given_and_prints() {
    let project = Project::new();
    let registry = format!(
        "[tools.blab]\ncommand = [\"./blab\", \"{}\"]\ntimeout = \"20s\"\nenv = {{ BOX_TOKEN = \"hush-set\" }}\nexamples = [{{}}]\n",
        shaped()
    );
    project.write("blab", BLABBER).write("sandproof.toml", &registry);
    let ran = project.run(&["tools", "--sandbox", "none"]);
    assert_kept(&project, ran.exits(3).says("said [REDACTED] [REDACTED]"));
}

#[test]
fn a_path_that_a_tool_touches_and_what_its_command_and_input_hold() {
    let project = Project::new();
    let token = shaped();
    let (front, back) = token.split_at(8);
    let registry = format!(
        r#"[tools.stray]
        command = ["/bin/sh", "-c", "a={front}; echo > {{registry}}/$a\"{back}\"", "--api-key", "hush-word", "{{password}}"]
        timeout = "20s"
        examples = [{{ input.password = "hush-input" }}]"#
    );
    let ran = project.write("sandproof.toml", &registry).run(&["tools", "--sandbox", "none"]);
    assert_kept(&project, ran.exits(1));
    assert_eq!(ran.record().policies[0].missing, ["tolerate write {registry}/[REDACTED]"]);
}
