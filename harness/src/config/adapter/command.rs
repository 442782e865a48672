//! Fills in an adapter's templates for one call.

use std::collections::BTreeMap;

use sandproof_conformance::case::{Cap, Policy};
use sandproof_input::template;

use super::word::{JSON_PREFIX, POLICY_PREFIX, takes_payload, uses};
use super::{PolicyText, driver, params};
use crate::config::Launcher;

type Listed = fn(&Policy) -> &[String];

/// The kinds of policy that are lists. Every other kind is a cap.
pub(super) const LISTS: [(&str, Listed); 4] = [
    ("deny", |policy| &policy.deny),
    ("egress", |policy| &policy.egress),
    ("programs", |policy| policy.programs.as_deref().unwrap_or_default()),
    ("reads", |policy| &policy.reads),
];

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
    /// Each of its commands, as it is written.
    pub(crate) fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        let in_guest = self.guest.iter().flat_map(|guest| guest.commands());
        [&self.command, &self.stop, &self.teardown].into_iter().chain(in_guest)
    }

    /// The variables that it sets or inherits, and the parameters.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.env.iter().chain(&self.inherited).chain(&self.params)
    }

    pub(crate) fn inherits(&self, variable: &str) -> bool {
        self.inherited.contains_key(variable) && !self.env.contains_key(variable)
    }

    /// Whether its command, a variable or a generated file names the payload.
    pub(crate) fn has_place_for_payload(&self) -> bool {
        let names_it = |text: &String| uses(text, "shell") || text.contains("{json.argv}");
        self.is_driver()
            || self.command.iter().any(|word| takes_payload(word))
            || self.env.values().chain(self.files.values()).any(names_it)
    }

    /// No sandbox at all, as in a baseline.
    pub(crate) fn bare() -> Self {
        Self { command: vec!["{argv}".to_owned()], ..Self::default() }
    }

    /// Whether the sandbox is told the deadline, and so is the one to enforce it.
    pub(crate) fn keeps_deadline(&self) -> bool {
        let mut templates = self.command.iter().chain(self.env.values()).chain(self.files.values());
        self.is_driver() || templates.any(|text| uses(text, "timeout"))
    }

    /// Whether something of a call can last until the harness has it ended.
    pub(crate) fn needs_ending(&self) -> bool {
        self.is_driver() || !self.stop.is_empty() || !self.teardown.is_empty()
    }

    pub(crate) fn expresses(&self, kind: &str) -> bool {
        self.policy.contains_key(kind) || self.policy_text.contains_key(kind)
    }

    /// `world` gives the values of the placeholders. A part of `policy` that the adapter cannot express is left out.
    pub(crate) fn invoke(
        &self,
        payload: &[String],
        policy: &Policy,
        world: &dyn Fn(&str) -> Option<String>,
    ) -> Invocation {
        let own = |name: &str| match name {
            "shell" => Some(quote_all(payload)),
            "caller.uid" => Some(nix::unistd::geteuid().to_string()),
            "caller.home" => {
                let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
                Some(home.map_or("/nonexistent".to_owned(), |home| home.display().to_string()))
            }
            "caller.gid" => Some(nix::unistd::getegid().to_string()),
            driver::PLACEHOLDER if self.is_driver() => Some(format!("{}/{name}", world("config")?)),
            _ => self.param(name).cloned(),
        };
        let plain = |name: &str| world(name).or_else(|| own(name));
        let value = |name: &str| match name.strip_prefix(POLICY_PREFIX) {
            Some(kind) => self.spell(kind, policy, &plain),
            None if name.strip_prefix(JSON_PREFIX) == Some("argv") => serde_json::to_string(payload).ok(),
            None => or_as_json(name, &plain),
        };
        let fill = |text: &String| template::expand(text, value);
        let fill_words = |words: &[String]| words.iter().filter(|word| self.is_given(word)).map(fill).collect();
        let argv = self.command.iter().filter(|word| self.is_given(word)).flat_map(|word| match word.as_str() {
            "{argv}" => payload.to_vec(),
            "{policy}" => self.policy_arguments(policy, &plain),
            _ => vec![fill(word)],
        });
        let env =
            self.env.iter().filter(|(_, text)| self.is_given(text)).map(|(name, text)| (name.clone(), fill(text)));
        let real_home = || plain("caller.home").unwrap_or_default();
        let settings = self.own_settings.iter().map(|it| (it.file.clone(), it.text(&fill(&it.add), &real_home())));
        let generated = self.files.iter().map(|(name, text)| (name.clone(), fill(text)));
        Invocation {
            argv: argv.collect(),
            env: self.inherited.clone().into_iter().chain(env).collect(),
            files: self.driver_files().chain(generated).chain(settings).collect(),
            stop: fill_words(&self.stop),
            teardown: fill_words(&self.teardown),
        }
    }

    pub(super) fn param(&self, placeholder: &str) -> Option<&String> {
        let name = placeholder.strip_prefix(params::PREFIX)?;
        self.overrides.get(name).or(self.params.get(name))
    }

    /// An argument or variable that holds an empty parameter is left out, which is how one is made optional.
    fn is_given(&self, text: &str) -> bool {
        !template::placeholders(text).any(|name| self.param(name).is_some_and(String::is_empty))
    }

    fn policy_arguments(&self, policy: &Policy, world: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
        let mut arguments = Vec::new();
        for (kind, value) in values(policy) {
            let words = self.policy.get(kind).into_iter().flatten().filter(|word| self.is_given(word));
            arguments.extend(words.map(|word| fill_fragment(word, &value, world)));
        }
        arguments
    }

    /// What `{policy.KIND}` stands for.
    fn spell(&self, kind: &str, policy: &Policy, world: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let PolicyText { each, between, none } = self.policy_text.get(kind)?;
        let own = values(policy).filter(|(other, _)| *other == kind);
        let pieces: Vec<_> = own.map(|(_, value)| fill_fragment(each, &value, world)).collect();
        Some(if pieces.is_empty() { none.clone() } else { pieces.join(between) })
    }
}

/// Every kind of policy that an adapter can express.
pub(crate) fn policy_kinds() -> impl Iterator<Item = &'static str> + Clone {
    LISTS.map(|(kind, _)| kind).into_iter().chain(Cap::ALL.map(Cap::id))
}

/// Every value of the policy, with its kind.
fn values(policy: &Policy) -> impl Iterator<Item = (&'static str, String)> {
    let listed = LISTS.into_iter().flat_map(|(kind, of)| of(policy).iter().map(move |value| (kind, value.clone())));
    listed.chain(policy.caps.iter().map(|(cap, amount)| (Cap::id(*cap), amount.to_string())))
}

fn fill_fragment(fragment: &str, value: &str, world: &dyn Fn(&str) -> Option<String>) -> String {
    let (host, port) = value.rsplit_once(':').unwrap_or_default();
    let plain = |name: &str| match name {
        "value" => Some(value.to_owned()),
        "host" => Some(host.trim_matches(['[', ']']).to_owned()),
        "port" => Some(port.to_owned()),
        _ => world(name),
    };
    template::expand(fragment, |name| or_as_json(name, &plain))
}

/// The value of `name`, or for `json.NAME` that value as a quoted string, which TOML reads too.
fn or_as_json(name: &str, plain: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    match name.strip_prefix(JSON_PREFIX) {
        Some(name) => serde_json::to_string(&plain(name)?).ok(),
        None => plain(name),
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
