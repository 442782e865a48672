//! Reads a profile, and says what it allows by the rule that the last match wins. It is no proof of what macOS does.

use std::path::{Path, PathBuf};

use regex::Regex;

/// Each is in a profile that ships with Codex, Firefox, Agent Safehouse or macOS. An unknown word stops Seatbelt.
const OPERATIONS: &str = "default file-clone file-ioctl file-link file-map-executable file-read* file-read-metadata \
    file-write* file-write-data file-write-unlink iokit-get-properties ipc-posix-sem mach-lookup network-bind \
    network-inbound network-outbound nvram* process-exec process-fork process-info* pseudo-tty signal sysctl-read \
    system-fcntl system-sched system-socket";
const FILTERS: &str = "extension fcntl-command global-name literal regex remote socket-domain subpath sysctl-name \
    sysctl-name-prefix target vnode-type xpc-service-name-prefix";
/// These stay allowed under `(deny default)`.
const BEYOND_DEFAULT: &str =
    "file-clone file-link file-map-executable iokit-get-properties nvram-get process-info-pidinfo system-fcntl";

#[derive(Clone, Debug)]
enum Form {
    Word(String),
    List(Vec<Form>),
}

pub(super) struct Model(Vec<Rule>);

struct Rule {
    allows: bool,
    operations: Vec<String>,
    /// One must match, if there is any. All the conditions of that one must.
    filters: Vec<Vec<Condition>>,
}

/// A filter's name, and its values.
type Condition = (String, Vec<String>);

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl Model {
    /// Panics on anything that is not well formed.
    pub(super) fn parse(text: &str, parameters: &[(String, PathBuf)]) -> Self {
        let mut open = vec![Vec::new()];
        for token in Regex::new(r#";.*|#?"[^"\n]*"|[()]|[^\s()";]+|\S"#).unwrap().find_iter(text) {
            let form = match token.as_str() {
                comment if comment.starts_with(';') => continue,
                "\"" => panic!("a string is not closed"),
                "(" => {
                    open.push(Vec::new());
                    continue;
                }
                ")" => match &open.pop().unwrap()[..] {
                    [Form::Word(head), Form::Word(name)] if head == "param" => {
                        let (_, path) = parameters.iter().find(|(known, _)| known == name).expect(name);
                        Form::Word(path.display().to_string())
                    }
                    forms => Form::List(forms.to_vec()),
                },
                word => Form::Word(word.trim_start_matches('#').trim_matches('"').to_owned()),
            };
            open.last_mut().expect("one bracket too many is closed").push(form);
        }
        let [forms] = &open[..] else { panic!("a bracket is not closed") };
        assert_eq!(forms[0].parts().0, ["version", "1"]);
        Self(forms[1..].iter().map(Rule::of).collect())
    }

    /// `facts` are the names of filters, or `path`, each with what it would be compared with.
    pub(super) fn allows(&self, operation: &str, facts: &[(&str, &str)]) -> bool {
        let covers = |named: &String| match named.strip_suffix('*') {
            Some(family) => operation.starts_with(family),
            None => named == operation || (named == "default" && !has(BEYOND_DEFAULT, operation)),
        };
        let applies = |rule: &&Rule| {
            let matches = |filter: &Vec<Condition>| filter.iter().all(|condition| holds(condition, facts));
            rule.operations.iter().any(covers) && (rule.filters.is_empty() || rule.filters.iter().any(matches))
        };
        self.0.iter().rev().find(applies).is_none_or(|rule| rule.allows)
    }
}

fn holds((filter, values): &Condition, facts: &[(&str, &str)]) -> bool {
    let matches = |value: &String, (kind, fact): &(&str, &str)| match (filter.as_str(), *kind) {
        ("literal", "path") => fact == value,
        ("subpath", "path") => Path::new(fact).starts_with(value),
        ("regex", "path") => Regex::new(value).unwrap().is_match(fact),
        _ if filter.strip_suffix("-prefix") == Some(kind) => fact.starts_with(value.as_str()),
        _ => filter == kind && fact == value,
    };
    values.iter().any(|value| facts.iter().any(|fact| matches(value, fact)))
}

impl Form {
    /// The words of a list, and the lists in it.
    fn parts(&self) -> (Vec<String>, Vec<&Self>) {
        let Self::List(forms) = self else { panic!("{self:?} stands outside any rule") };
        let words = forms.iter().filter_map(|form| if let Self::Word(word) = form { Some(word.clone()) } else { None });
        (words.collect(), forms.iter().filter(|form| matches!(form, Self::List(_))).collect())
    }

    fn conditions(&self) -> Vec<Condition> {
        match self.parts() {
            (words, inner) if words == ["require-all"] => inner.into_iter().flat_map(Self::conditions).collect(),
            (words, inner) => {
                assert!(has(FILTERS, &words[0]) && words.len() > 1 && inner.is_empty(), "{self:?} is no filter");
                vec![(words[0].clone(), words[1..].to_vec())]
            }
        }
    }
}

impl Rule {
    fn of(form: &Form) -> Self {
        let (words, filters) = form.parts();
        let (action, operations) = (&words[0], words[1..].to_vec());
        assert!(has("allow deny", action) && !operations.is_empty(), "{form:?} is no rule");
        assert!(operations.iter().all(|operation| has(OPERATIONS, operation)), "{operations:?} has an unknown one");
        Self { allows: action == "allow", operations, filters: filters.into_iter().map(Form::conditions).collect() }
    }
}
