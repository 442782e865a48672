//! Text with `{placeholders}`.
//!
//! Only a name in braces is a placeholder, so JSON and most code need no escaping. `${name}` belongs to the shell and
//! stays as it is, and `{{name}}` gives a literal `{name}`.

enum Piece<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

/// The names of the placeholders in `text`, in order.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.contains('{').then(|| pieces(text)).into_iter().flatten().filter_map(|piece| match piece {
        Piece::Placeholder(name) => Some(name),
        Piece::Text(_) => None,
    })
}

/// Replaces each placeholder that has a value. A value is never searched for further placeholders.
pub fn expand<V: AsRef<str>>(text: &str, mut value: impl FnMut(&str) -> Option<V>) -> String {
    if !text.contains('{') {
        return text.to_owned();
    }
    let mut expanded = String::with_capacity(text.len());
    for piece in pieces(text) {
        match piece {
            Piece::Text(text) => expanded.push_str(text),
            Piece::Placeholder(name) => match value(name) {
                Some(value) => expanded.push_str(value.as_ref()),
                None => expanded.extend(["{", name, "}"]),
            },
        }
    }
    expanded
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for (open, _) in text.match_indices('{') {
        let Some(name) = leading_name(&text[open + 1..]) else { continue };
        let (before, end) = (&text[done..open], open + name.len() + 2);
        if let Some(before) = before.strip_suffix('{').filter(|_| text[end..].starts_with('}')) {
            pieces.extend([Piece::Text(before), Piece::Text(&text[open..end])]);
            done = end + 1;
        } else if !before.ends_with('$') {
            pieces.extend([Piece::Text(before), Piece::Placeholder(name)]);
            done = end;
        }
    }
    pieces.push(Piece::Text(&text[done..]));
    pieces
}

/// The name that `text` begins with, if a closing brace follows it.
fn leading_name(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !(c.is_alphanumeric() || "_-.".contains(c)))?;
    let name = &text[..end];
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !name.contains("..");
    (is_name && text[end..].starts_with('}')).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str) -> String {
        expand(text, |name| (name == "root").then_some("/r/{root}"))
    }

    #[test]
    fn a_value_is_inserted_once() {
        assert_eq!(filled("a={root}:{root}"), "a=/r/{root}:/r/{root}");
    }

    #[test]
    fn json_shell_and_escaped_braces_stay() {
        assert_eq!(filled(r#"{"a":{"b":["{root}"]}}"#), r#"{"a":{"b":["/r/{root}"]}}"#);
        assert_eq!(filled("${root} {} {a..z} {1} {{root}} {"), "${root} {} {a..z} {1} {root} {");
    }

    #[test]
    fn placeholders_are_listed() {
        assert_eq!(placeholders("{a} ${b} {{c}} {web.port}").collect::<Vec<_>>(), ["a", "web.port"]);
    }
}
