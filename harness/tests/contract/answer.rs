//! Makes calls, and checks of each what the contract says of all: one reply, one log line, nothing left behind.

use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::driver::Project;

pub(crate) struct Answer {
    pub(crate) code: i32,
    pub(crate) reply: Value,
    pub(crate) log: Value,
}

/// Registers the tool `t`, a shell script whose arguments are the input `words`. `keys` are more lines of its table.
pub(crate) fn with_script(project: Project, script: &str, keys: &str) -> Project {
    let registry = format!(
        r#"[tools.t]
        command = ["/bin/sh", "-c", {}, "sh", "{{words}}"]
        schema = {{ type = "object", properties.words.type = ["array", "string"], additionalProperties = false }}
        {keys}"#,
        json!(script)
    );
    project.write("sandproof.toml", &registry);
    project
}

pub(crate) fn script(script: &str, keys: &str) -> Project {
    with_script(Project::new(), script, keys)
}

/// A tool that prints each of its arguments on a line.
pub(crate) fn printer(keys: &str) -> Project {
    script(r#"printf '%s\n' "$@""#, keys)
}

impl Project {
    pub(crate) fn call_command(&self, flags: &[&str]) -> Command {
        let mut command = self.bare_command(&[&["call", "t"], flags].concat());
        command.env_remove("SANDPROOF_DEPTH");
        command
    }

    pub(crate) fn call(&self, flags: &[&str]) -> Answer {
        self.answer(self.call_command(flags).output().unwrap())
    }

    pub(crate) fn call_with(&self, words: Value, flags: &[&str]) -> Answer {
        self.write("input.json", &json!({"words": words}).to_string());
        self.call(&[&["--input", "@input.json"], flags].concat())
    }

    /// Writes an adapter that is no sandbox: a shell script that gets the payload as its arguments.
    pub(crate) fn adapter(&self, script: &str) -> &'static str {
        let command = json!(["/bin/sh", "-c", script, "sh", "{argv}"]);
        self.write("adapter.toml", &format!("name = 'wrapper'\ncommand = {command}\npolicy.reads = []"));
        "--sandbox=adapter.toml"
    }

    pub(crate) fn answer(&self, output: Output) -> Answer {
        let ran = self.finish(output);
        let [reply, log] = [&ran.stdout, &ran.stderr].map(|text| {
            assert_eq!(text.lines().count(), 1, "{text}");
            serde_json::from_str::<Value>(text).unwrap()
        });
        assert_eq!(reply["ok"], ran.code == 0);
        assert_eq!((&reply["error"], &reply["session"]), (&log["error"], &log["session"]));
        Answer { code: ran.code, reply, log }
    }
}

impl Answer {
    /// What a call that succeeded printed.
    #[track_caller]
    pub(crate) fn stdout(&self) -> &str {
        assert_eq!(self.code, 0, "{}", self.reply);
        self.reply["stdout"]["text"].as_str().unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(&self, exit: i32, code: &str) -> &Value {
        assert_eq!((self.code, &self.reply["error"]["code"]), (exit, &json!(code)), "{}", self.reply);
        &self.reply["error"]
    }

    #[track_caller]
    pub(crate) fn is_denied(&self, code: &str) {
        let error = self.fails(1, code);
        assert_eq!((&error["deliberate"], &error["retry"]), (&json!(true), &json!(false)));
        assert!(error["advice"].as_str().unwrap().contains("deliberate"));
        assert_eq!(self.reply["stdout"]["bytes"], 0);
    }
}
