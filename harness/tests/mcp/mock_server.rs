//! Registries around `server.py`.

use sandproof_reports::{TestResult, Verdict};

use crate::driver::{Project, Ran};

pub(crate) const SCHEMA: &str =
    r#"{ type = "object", required = ["text"], properties = { text = { type = "string" } } }"#;
/// A tool and the rest of its table.
pub(crate) const ECHO: (&str, &str) = ("echo", r#"examples = [{ input = { text = "hello" } }]"#);

/// The server `s`, which lists exactly `tools`. `keys` are more of its own.
pub(crate) fn registry(quirks: &[&str], keys: &str, tools: &[(&str, &str)]) -> String {
    let command = [&["/usr/bin/python3", "{registry}/server/server.py"], quirks].concat();
    let names = tools.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
    let head = format!(
        "[servers.s]\nowner = 'tests'\ncommand = {command:?}\nreads = ['server']\nenv.TOOLS = '{names}'\n{keys}\n"
    );
    let tables = tools.iter().map(|(name, rest)| format!("[servers.s.tools.{name}]\nschema = {SCHEMA}\n{rest}\n"));
    [head].into_iter().chain(tables).collect()
}

/// It belongs to an ordinary user.
pub(crate) fn project_with(registry: &str) -> Project {
    let project = Project::unprivileged();
    project.write("server/server.py", include_str!("server.py")).write("sandproof.toml", registry);
    project
}

pub(crate) fn project(quirks: &[&str], tools: &[(&str, &str)]) -> Project {
    project_with(&registry(quirks, "", tools))
}

/// That the result has this verdict, for a reason that includes `words`.
#[track_caller]
pub(crate) fn expect<'a>(ran: &'a Ran, id: &str, verdict: Verdict, words: &str) -> &'a TestResult {
    let result = ran.result(id);
    assert!(result.verdict == verdict && result.reason.contains(words), "{result:#?}");
    result
}
