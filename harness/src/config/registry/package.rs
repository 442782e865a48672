//! What a server's command asks to have fetched or found, as with `npx -y NAME` and `uvx NAME`.

use serde::{Deserialize, Serialize};

const INTERPRETERS: [&str; 3] = ["node", "python", "python3"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Package {
    /// With no `program`, it is the first package's own.
    Npm {
        specs: Vec<String>,
        program: Option<String>,
    },
    Pypi {
        specs: Vec<String>,
        program: String,
        python: Option<String>,
    },
    /// An interpreter that each machine has in a place of its own.
    Path {
        program: String,
    },
}

impl Package {
    /// Also gives how many words of `command` name it. The rest are the server's arguments.
    ///
    /// Nothing for an option that is not known here, or for a package that is a URL or a path.
    pub(super) fn named_by(command: &[String]) -> Option<(Self, usize)> {
        let words: Vec<_> = command.iter().map(String::as_str).collect();
        let (package, rest) = match (words.first()?.rsplit('/').next()?, &words[1..]) {
            ("npx", rest) => npx(rest)?,
            ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) => uvx(rest)?,
            (_, rest) if INTERPRETERS.contains(&words[0]) => (Self::Path { program: words[0].to_owned() }, rest.len()),
            _ => return None,
        };
        Some((package, words.len() - rest))
    }

    pub(crate) fn is_downloaded(&self) -> bool {
        !matches!(self, Self::Path { .. })
    }
}

/// The options before the first plain word, that word, and how many words follow it.
type Split<'a> = (Vec<(&'a str, &'a str)>, &'a str, usize);

fn split<'a>(mut words: &[&'a str], flags: &[&str], options: &[&str]) -> Option<Split<'a>> {
    let mut found = Vec::new();
    loop {
        words = match words {
            [flag, rest @ ..] if flags.contains(flag) => rest,
            [option, value, rest @ ..] if options.contains(option) => {
                found.push((*option, *value));
                rest
            }
            [word, rest @ ..] if word.starts_with('-') => {
                found.push(word.split_once('=').filter(|(option, _)| options.contains(option))?);
                rest
            }
            [word, rest @ ..] => return Some((found, word, rest.len())),
            [] => return None,
        }
    }
}

fn npx(words: &[&str]) -> Option<(Package, usize)> {
    let (options, word, rest) =
        split(words, &["-y", "--yes", "-q", "--quiet", "--silent", "--"], &["-p", "--package"])?;
    let program = (!options.is_empty()).then(|| word.to_owned());
    let specs = if options.is_empty() { vec![word] } else { options.iter().map(|(_, spec)| *spec).collect() };
    // Only a scope has a slash after it. Without the `@`, npm takes it for a repository.
    let is_registered = |spec: &&str| match spec.strip_prefix('@') {
        Some(scoped) => is_plain(&scoped.replacen('/', "", 1)),
        None => is_plain(spec),
    };
    let is_known = specs.iter().all(is_registered) && program.as_deref().is_none_or(is_plain);
    is_known.then(|| (Package::Npm { specs: specs.into_iter().map(str::to_owned).collect(), program }, rest))
}

fn uvx(words: &[&str]) -> Option<(Package, usize)> {
    let flags = ["-q", "--quiet", "--isolated", "--refresh", "--no-cache", "--"];
    let (options, word, rest) = split(words, &flags, &["--from", "--with", "--python", "-p"])?;
    let values = |names: &'static [&str]| options.iter().filter(|(it, _)| names.contains(it)).map(|(_, value)| *value);
    let requirement = |spec: &str| spec.trim_end_matches("@latest").replacen('@', "==", 1);
    let first = values(&["--from"]).next().unwrap_or(word);
    let specs: Vec<_> = [first].into_iter().chain(values(&["--with"])).map(requirement).collect();
    let program = word.split(['@', '=', '<', '>', '~', '!', '[']).next()?.to_owned();
    let python = values(&["--python", "-p"]).next().map(str::to_owned);
    let is_known = specs.iter().chain([&program]).all(|it| is_plain(it));
    is_known.then_some((Package::Pypi { specs, program, python }, rest))
}

/// A name with perhaps a range of versions: no option, URL, path or placeholder.
fn is_plain(spec: &str) -> bool {
    spec.starts_with(|c: char| c.is_ascii_alphanumeric())
        && spec.chars().all(|c| c.is_ascii_alphanumeric() || "._-@^~<>=!*,[]+".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn named(command: &str) -> Option<(Value, usize)> {
        let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
        Package::named_by(&words).map(|(package, words)| (serde_json::to_value(package).unwrap(), words))
    }

    #[test]
    fn the_launchers_words_end_where_the_servers_arguments_begin() {
        let npm = |specs: Value, program: Value| json!({"from": "npm", "specs": specs, "program": program});
        assert_eq!(named("npx -y @a/b@1 -y ."), Some((npm(json!(["@a/b@1"]), Value::Null), 3)));
        assert_eq!(named("/usr/bin/npx --package=a -p b c d"), Some((npm(json!(["a", "b"]), "c".into()), 5)));
        let pypi =
            |specs: Value, python: Value| json!({"from": "pypi", "specs": specs, "program": "a", "python": python});
        assert_eq!(named("uvx a@1.2 --from x"), Some((pypi(json!(["a==1.2"]), Value::Null), 2)));
        assert_eq!(
            named("uv tool run -p 3.12 --from b[c] --with d a"),
            Some((pypi(json!(["b[c]", "d"]), "3.12".into()), 10))
        );
    }

    #[test]
    fn nothing_but_a_registrys_package_is_fetched() {
        for command in
            ["npx", "npx --no a", "npx a/b", "npx ./a", "npx -p a ../b", "uvx --from git+https://a/b c", "uv run a"]
        {
            assert_eq!(named(command), None, "{command}");
        }
    }
}
