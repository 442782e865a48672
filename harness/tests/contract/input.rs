//! What happens to an input on its way to the tool.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::answer::{printer, script};
use crate::driver::have_bubblewrap;

#[test]
fn hostile_values_arrive_as_single_arguments_under_every_kind_of_adapter() {
    let project = script(r#"printf '<%s>' "$@""#, "");
    project.write("shell.toml", "name = 'shell'\ncommand = ['/bin/sh', '-c', '{shell}']");
    let planted = project.path("planted");
    let touch = format!("touch {}", planted.display());
    let commands = [format!("$({touch})"), format!("`{touch}`"), format!("'; {touch}; '"), format!("\"\n{touch}\n\"")];
    let plain = ["", "two words", "*", "~", "$HOME", "-n", "--", "\\", "a\tb\r", "{root}", "{argv}", "{{x}}", "é😀"];
    let words: Vec<_> = commands.iter().map(String::as_str).chain(plain).collect();
    let expected: String = words.iter().map(|word| format!("<{word}>")).collect();
    for sandbox in ["builtin", "none", "shell.toml"].into_iter().chain(have_bubblewrap().then_some("bubblewrap")) {
        assert_eq!(project.call_with(json!(words), &["--sandbox", sandbox]).stdout(), expected, "{sandbox}");
    }
    assert_eq!(project.call_with(json!(words), &["--", "/usr/bin/env"]).stdout(), expected);
    assert!(!planted.exists());
}

#[test]
fn the_input_comes_from_the_flag_a_file_or_stdin() {
    let project = printer("");
    assert_eq!(project.call(&["--input", r#"{"words": "flag"}"#]).stdout(), "flag\n");
    assert_eq!(project.call_with(json!("file"), &[]).stdout(), "file\n");
    let piped = project.call_command(&["--input", "-"]).stdin(File::open(project.path("input.json")).unwrap()).output();
    assert_eq!(project.answer(piped.unwrap()).stdout(), "file\n");
}

#[test]
fn an_input_that_does_not_fit_starts_nothing() {
    let project = printer("");
    for input in ["{", "[]", r#"{"words": 1}"#, r#"{"other": ""}"#, r#"{"words": "\u0000"}"#, r#"{"words": [[]]}"#] {
        let answer = project.call(&["--input", input]);
        assert_eq!(answer.fails(1, "INVALID_INPUT")["retry"], false);
        assert!(answer.reply["exit_code"].is_null());
    }
}

#[test]
fn an_argument_may_reach_the_limit_and_not_pass_it() {
    let project = script(r#"printf %s "$1" | wc -c"#, "");
    assert_eq!(project.call_with(json!("x".repeat(65536)), &[]).stdout().trim(), "65536");
    project.call_with(json!("x".repeat(65537)), &[]).is_denied("INPUT_TOO_LONG");
    project.call_with(json!(vec![""; 30_000]), &[]).is_denied("INPUT_TOO_LONG");
    project.call(&["--input", "@/dev/zero"]).is_denied("INPUT_TOO_LONG");
}

#[test]
fn a_path_that_leaves_the_root_is_denied_even_through_a_link() {
    let project = script(r#"ls "$@""#, "paths = ['words']");
    fs::create_dir_all(project.path("folder/a/b")).unwrap();
    symlink("../..", project.path("folder/a/b/top")).unwrap();
    let call = |words| project.call_with(words, &["--sandbox", "none", "--workspace", "folder"]);
    assert_eq!(call(json!("a/b/top")).stdout(), "a\n");
    for words in
        [json!("../../home"), json!(project.path("folder")), json!("a/b/top/../../home"), json!(["a", "../.."])]
    {
        call(words).is_denied("PATH_DENIED");
    }
}
