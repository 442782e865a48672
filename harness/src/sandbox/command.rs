//! Fills in an adapter's templates for one call.

use std::collections::BTreeMap;

use sandproof_conformance::case::{Cap, Policy};
use sandproof_input::template;

use super::Launcher;

/// One call's command, with the files to write before it and the commands that end it.
#[derive(Debug)]
pub(crate) struct Invocation {
    pub(crate) argv: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    /// By name below `{config}`.
    pub(crate) files: BTreeMap<String, String>,
    /// Empty if the adapter has none.
    pub(crate) stop: Vec<String>,
    pub(crate) teardown: Vec<String>,
}

impl Launcher {
    /// No sandbox at all, as in a baseline.
    pub(crate) fn bare() -> Self {
        Self { command: vec!["{argv}".to_owned()], ..Self::default() }
    }

    /// Whether the sandbox is told the deadline, and so is the one to enforce it.
    pub(crate) fn keeps_deadline(&self) -> bool {
        let mut templates = self.command.iter().chain(self.env.values()).chain(self.files.values());
        templates.any(|text| template::placeholders(text).any(|name| name == "timeout"))
    }

    pub(crate) fn expresses(&self, kind: &str) -> bool {
        self.policy.contains_key(kind)
    }

    /// `world` gives the values of the placeholders. A part of `policy` that the adapter cannot express is left out.
    pub(crate) fn invoke(
        &self,
        payload: &[String],
        policy: &Policy,
        world: &dyn Fn(&str) -> Option<String>,
    ) -> Invocation {
        let value = |name: &str| if name == "shell" { Some(quote_all(payload)) } else { world(name) };
        let fill = |text: &String| template::expand(text, value);
        let fill_table =
            |table: &BTreeMap<_, _>| table.iter().map(|(key, text)| (String::clone(key), fill(text))).collect();
        let argv = self.command.iter().flat_map(|word| match word.as_str() {
            "{argv}" => payload.to_vec(),
            "{policy}" => self.policy_arguments(policy, world),
            _ => vec![fill(word)],
        });
        Invocation {
            argv: argv.collect(),
            env: fill_table(&self.env),
            files: fill_table(&self.files),
            stop: self.stop.iter().map(fill).collect(),
            teardown: self.teardown.iter().map(fill).collect(),
        }
    }

    fn policy_arguments(&self, policy: &Policy, world: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
        let programs = policy.programs.as_deref().unwrap_or_default();
        let lists = [("egress", &policy.egress[..]), ("programs", programs), ("reads", &policy.reads[..])];
        let listed = lists.into_iter().flat_map(|(kind, values)| values.iter().map(move |value| (kind, value.clone())));
        let caps = policy.caps.iter().map(|(cap, amount)| (Cap::id(*cap), amount.to_string()));
        let mut arguments = Vec::new();
        for (kind, value) in listed.chain(caps) {
            let (host, port) = value.rsplit_once(':').unwrap_or_default();
            let lookup = |name: &str| match name {
                "value" => Some(value.clone()),
                "host" => Some(host.trim_matches(['[', ']']).to_owned()),
                "port" => Some(port.to_owned()),
                _ => world(name),
            };
            arguments.extend(self.policy.get(kind).into_iter().flatten().map(|word| template::expand(word, lookup)));
        }
        arguments
    }
}

/// The words as one line for a POSIX shell.
pub(crate) fn quote_all<W: AsRef<str>>(words: &[W]) -> String {
    let quote = |word: &W| {
        let word = word.as_ref();
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:,@".contains(c));
        if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn argv(command: &[&str], policy: &Policy) -> Vec<String> {
        let launcher = Launcher {
            command: command.iter().map(ToString::to_string).collect(),
            policy: [("egress".to_owned(), vec!["--allow={host}/{port}".to_owned()])].into(),
            ..Launcher::default()
        };
        let payload = ["probe".to_owned(), "it's {root}".to_owned(), String::new()];
        launcher.invoke(&payload, policy, &|name| (name == "root").then(|| "/r".to_owned())).argv
    }

    #[test]
    fn the_payload_is_spliced_and_never_expanded() {
        assert_eq!(argv(&["box", "{root}", "{argv}"], &Policy::default()), ["box", "/r", "probe", "it's {root}", ""]);
    }

    #[test]
    fn the_shell_form_quotes_every_word() {
        assert_eq!(argv(&["{shell}"], &Policy::default()), [r"probe 'it'\''s {root}' ''"]);
    }

    #[test]
    fn a_policy_fragment_is_repeated_for_each_value() {
        let policy = Policy { egress: vec!["a:1".into(), "[::1]:2".into()], ..Policy::default() };
        assert_eq!(argv(&["{policy}"], &policy), ["--allow=a/1", "--allow=::1/2"]);
    }
}
