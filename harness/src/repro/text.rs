//! Text that names variables of the script, spelt for the shell or for Python.

use sandproof_input::template;

use super::NoScript;
use crate::config::adapter::quote_all;

/// On both sides of a variable's name. No quoting changes it, so it comes through an adapter's templates whole.
const MARK: &str = "@sandproof@";
/// The placeholders of a case that the library has a variable for.
const IN_PYTHON: [&str; 13] = [
    "root",
    "workspace",
    "session",
    "world",
    "sibling",
    "home",
    "config",
    "readonly",
    "tmp",
    "vartmp",
    "shm",
    "runlock",
    "secret",
];

pub(super) fn variable(name: &str) -> String {
    format!("{MARK}{name}{MARK}")
}

fn spell(text: &str, literal: impl Fn(&str) -> String, variable: impl Fn(&str) -> String) -> String {
    let piece = |(index, piece): (usize, &str)| if index % 2 == 0 { literal(piece) } else { variable(piece) };
    text.split(MARK).enumerate().map(piece).collect()
}

pub(super) fn shell_word(text: &str) -> String {
    let is_whole = !text.contains(MARK);
    let literal = |piece: &str| if piece.is_empty() && !is_whole { String::new() } else { quote_all(&[piece]) };
    spell(text, literal, |name| format!("\"${name}\""))
}

/// The body of a here-document whose delimiter is not quoted.
pub(super) fn shell_lines(text: &str) -> String {
    let literal = |piece: &str| piece.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`");
    spell(text, literal, |name| format!("${{{name}}}"))
}

pub(super) fn python_string(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    if !text.contains(MARK) {
        return quoted;
    }
    format!("f{}", spell(&quoted, |piece| piece.replace('{', "{{").replace('}', "}}"), |name| format!("{{{name}}}")))
}

/// A word of a case, with its placeholders.
pub(super) fn python_word(word: &str) -> Result<String, NoScript> {
    let value = |name: &str| match name.split_once('.') {
        None if name == "pid" => Some(variable("host_pid()")),
        None => IN_PYTHON.contains(&name).then(|| variable(name)),
        Some((listener, part)) => Some(variable(&format!("address('{listener}')[{}]", u8::from(part == "port")))),
    };
    match template::placeholders(word).find(|name| value(name).is_none()) {
        Some(name) => Err(format!("it needs {{{name}}}")),
        None => Ok(python_string(&template::expand(word, value))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_are_expanded() {
        let text = format!("{}/it's $x `y` {{z}} \\", variable("root"));
        assert_eq!(shell_word(&text), r#""$root"'/it'\''s $x `y` {z} \'"#);
        assert_eq!(shell_lines(&text), r"${root}/it's \$x \`y\` {z} \\");
        assert_eq!(python_string(&text), r#"f"{root}/it's $x `y` {{z}} \\""#);
        assert_eq!((shell_word(""), python_word("{other}/a").is_err()), ("''".to_owned(), true));
    }
}
