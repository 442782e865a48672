//! Makes text from a tool or sandbox harmless to terminals and CI logs. Every renderer starts from this.

/// Returns `text` as one line that neither a terminal nor the GitHub Actions runner acts on.
///
/// Control, bidirectional and invisible characters become escapes such as `\n` and `\u{1b}`. A backslash breaks up
/// `##[` anywhere and `::` at the start. Applying it twice changes nothing more.
pub fn inert(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    // The runner ignores white space before a command.
    if line.trim_start().starts_with("::") {
        line = line.replacen("::", ":\\:", 1);
    }
    line.replace("##[", "##\\[")
}

pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' // direction
            | '\u{2028}' | '\u{2029}' // line breaks
            | '\u{180e}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}' // no width
            | '\u{fffe}' | '\u{ffff}' // illegal in XML
        )
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn ordinary_text_is_unchanged() {
        let text = r#"std::fs wrote "naïve 日本語" to a\b [1] ## done"#;
        assert_eq!(inert(text), text);
    }

    #[test]
    fn hidden_characters_become_visible() {
        assert_eq!(inert("a\r\n\0\x1b[2J\u{9b}\u{202e}\u{2028}"), r"a\r\n\u{0}\u{1b}[2J\u{9b}\u{202e}\u{2028}");
    }

    #[test]
    fn no_short_text_yields_a_runner_command_or_changes_twice() {
        let alphabet = [':', '#', '[', ' ', '\u{a0}', '\n', 'a'];
        for number in 0..alphabet.len().pow(6) {
            let text: String = (0..6).map(|at| alphabet[number / alphabet.len().pow(at) % alphabet.len()]).collect();
            let line = inert(&text);
            assert!(!line.contains("##[") && !line.trim_start().starts_with("::"), "{text:?} gave {line:?}");
            assert_eq!(inert(&line), line);
        }
    }
}
