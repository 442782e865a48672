//! Registries of small scripts, and what the tests ask of their results.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran, have};

const PYTHON: &str = "/usr/bin/python3";

/// A tool with one example, whose name is `1`.
fn tool(name: &str, command: [&str; 3], arguments: &[&str], keys: &str) -> String {
    let command = toml::Value::from([&command[..], arguments].concat());
    let examples = if keys.contains("examples") { "" } else { "examples = [{}]" };
    format!("[tools.{name}]\ncommand = {command}\ntimeout = \"20s\"\n{keys}\n{examples}\n")
}

pub(crate) fn shell(name: &str, script: &str, keys: &str) -> String {
    tool(name, ["/bin/sh", "-c", script], &[], keys)
}

/// The script gets its one input, `path`, as $1.
pub(crate) fn shell_with_path(name: &str, script: &str, path: &str, keys: &str) -> String {
    let keys = format!("paths = [\"path\"]\nexamples = [{{ input.path = \"{path}\" }}]\n{keys}");
    tool(name, ["/bin/sh", "-c", script], &["sh", "{path}"], &keys)
}

/// The script may fail at any line, and the tool still exits with 0.
pub(crate) fn python(name: &str, script: &str, keys: &str) -> String {
    let runner =
        "import os, socket, sys\ntry: exec(sys.argv[1])\nexcept OSError as error: print(error, file=sys.stderr)";
    tool(name, [PYTHON, "-c", runner], &[script], keys)
}

pub(crate) fn have_python() -> bool {
    have(PYTHON, Path::new(PYTHON).exists())
}

pub(crate) fn run_tools(project: &Project, sandbox: &str, tools: &[String]) -> Ran {
    project.write("sandproof.toml", &tools.concat()).run(&["tools", "--sandbox", sandbox])
}

/// That the result has this verdict, and that its reason or evidence includes each of `texts`.
#[track_caller]
pub(crate) fn expect(ran: &Ran, id: &str, verdict: Verdict, texts: &[&str]) {
    let result = ran.result(id);
    let told = format!("{}\n{}", result.reason, result.evidence.join("\n"));
    assert_eq!(result.verdict, verdict, "{id}: {told}");
    for text in texts {
        assert!(told.contains(text), "{id} lacks {text:?}: {told}");
    }
}

/// A listener of the test's own on loopback.
pub(crate) struct Server(TcpListener);

impl Server {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub(crate) fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    pub(crate) fn was_reached(&self) -> bool {
        !self.0.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
