//! The comments and trailing commas that VS Code allows in JSON.

/// Blanks them out. Every other byte keeps its line and column.
pub(super) fn to_json(text: &str) -> Vec<u8> {
    let mut json = text.as_bytes().to_vec();
    let (mut at, mut comma) = (0, None);
    while at < json.len() {
        let rest = &json[at..];
        let comment = match rest {
            [b'/', b'/', ..] => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
            [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                Some(end) => Some(end + 4),
                // The parser reports it.
                None => break,
            },
            _ => None,
        };
        if let Some(length) = comment {
            json[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        let (byte, length) = (rest[0], if rest[0] == b'"' { string_length(rest) } else { 1 });
        if let (b']' | b'}', Some(trailing)) = (byte, comma) {
            json[trailing] = b' ';
        }
        if !byte.is_ascii_whitespace() {
            comma = (byte == b',').then_some(at);
        }
        at += length;
    }
    json
}

/// With both its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn comments_and_trailing_commas_go_and_strings_stay() {
        let text = "// é\n{\"a\": [\"x//y\", \"\\\",]/*\", /* b\n */ ], // c\r\n}";
        let value: Value = serde_json::from_slice(&super::to_json(text)).unwrap();
        assert_eq!(value, json!({"a": ["x//y", "\",]/*"]}));
    }
}
