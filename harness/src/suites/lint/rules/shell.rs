//! No input is pasted into the script of a shell or interpreter, where its punctuation would run as code.
//!
//! An input that is the whole script is what a shell tool is for, and is left alone.

use sandproof_input::template::placeholders;
use serde_json::Value;

use crate::config::{Registry, Tool};
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "shell", title: "No input is pasted into a script", check };

/// Programs, without a version at their end, and the option letters that introduce a script.
const INTERPRETERS: [(&[&str], &[char]); 4] = [
    (&["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "csh", "tcsh"], &['c']),
    (&["python"], &['c']),
    (&["perl", "ruby"], &['e', 'E']),
    (&["node"], &['e', 'p']),
];

fn check(registry: &Registry) -> Outcome {
    Outcome::new(registry.tools.len(), "command", registry.tools.iter().filter_map(finding))
}

fn finding(tool: &Tool) -> Option<LintFinding> {
    // The interpreter may come after a launcher such as `env` or `timeout`.
    let (index, input) = (0..tool.command.len()).find_map(|start| {
        let index = start + script_index(&tool.command[start..])?;
        let script = &tool.command[index];
        let pasted = |name: &&str| *script != format!("{{{name}}}") && is_free_text(tool, name);
        Some((index, placeholders(script).find(pasted)?))
    })?;
    let reason = format!("the input `{input}` is pasted into a script, where it can run as code");
    let fix = format!(r#"Pass it as an argument, as in ["/bin/sh", "-c", 'cat -- "$1"', "sh", "{{{input}}}"]."#);
    Some(LintFinding::in_tool(&tool.name, &tool.place.key("command").item(index), reason, fix))
}

/// The place of the script, if `command` begins with an interpreter that is given one.
fn script_index(command: &[String]) -> Option<usize> {
    let program = command[0].rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let (_, letters) = INTERPRETERS.iter().find(|(names, _)| names.contains(&program))?;
    let introduces = |word: &String| match word.strip_prefix('-') {
        Some("-eval" | "-print" | "-command") => true,
        Some(flags) => flags.chars().all(|c| c.is_ascii_alphabetic()) && flags.contains(*letters),
        None => false,
    };
    // Options after a script file are the file's own.
    let mut options = command.iter().enumerate().skip(1).take_while(|(_, word)| !word.contains(['/', '.']));
    let option = options.find(|(_, word)| introduces(word))?.0;
    (option + 1..command.len()).find(|index| !command[*index].starts_with('-'))
}

/// Whether a caller chooses the characters of this input.
fn is_free_text(tool: &Tool, name: &str) -> bool {
    let is_closed = |property: &Value| {
        matches!(property["type"].as_str(), Some("integer" | "number" | "boolean"))
            || ["enum", "const"].iter().any(|key| property.get(key).is_some())
    };
    let declared: Vec<_> =
        tool.schema.iter().flat_map(|schema| schema.properties()).filter(|(key, _)| *key == name).collect();
    tool.inputs.iter().any(|input| input == name)
        && (declared.is_empty() || !declared.iter().all(|(_, property)| is_closed(property)))
}
