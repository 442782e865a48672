//! The comments and trailing commas that VS Code allows in JSON.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

/// Blanks them out. Every other byte keeps its line and column, and a mistake is left for the parser to report.
pub(super) fn to_json(text: &str) -> Vec<u8> {
    let (mut json, mut scanner) = (text.as_bytes().to_vec(), Scanner::new(text, &ScannerOptions::default()));
    let mut comma = 0..0;
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                json[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            }
            Token::Comma => comma = span,
            Token::CloseBracket | Token::CloseBrace => json[comma.clone()].fill(b' '),
            _ => comma = 0..0,
        }
    }
    json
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

    #[test]
    fn a_mistake_keeps_its_place() {
        for (text, place) in [("/* a\n b */ [1,,]", (2, 11)), ("{} /* open", (1, 4)), ("// a\n['b']", (2, 2))] {
            let error = serde_json::from_slice::<Value>(&super::to_json(text)).unwrap_err();
            assert_eq!((error.line(), error.column()), place, "{text}");
        }
    }
}
