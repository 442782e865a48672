//! The syntax of git's config files: enough to find each setting and to replace it where it stands.

use std::ops::Range;

pub(super) struct Setting {
    /// In lower case, like `key`.
    pub(super) section: String,
    pub(super) subsection: Vec<u8>,
    pub(super) key: String,
    pub(super) value: Vec<u8>,
    /// From the key to the end of its last line, without the newline.
    pub(super) span: Range<usize>,
}

/// `None` if git would not accept the text either.
pub(super) fn parse(text: &[u8]) -> Option<Vec<Setting>> {
    let mut reader = Reader { text, at: if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 } };
    let (mut section, mut subsection) = Default::default();
    let mut settings = Vec::new();
    loop {
        reader.take_while(|byte| byte.is_ascii_whitespace());
        match reader.peek() {
            None => return Some(settings),
            Some(b'#' | b';') => drop(reader.take_while(|byte| byte != b'\n')),
            Some(b'[') => (section, subsection) = reader.heading()?,
            Some(_) => {
                let start = reader.at;
                let (key, value) = (reader.name()?, reader.value()?);
                let span = start..reader.at;
                settings.push(Setting {
                    section: String::clone(&section),
                    subsection: subsection.clone(),
                    key,
                    value,
                    span,
                });
            }
        }
    }
}

/// The text of one setting.
pub(super) fn line(key: &str, value: &[u8]) -> Vec<u8> {
    let mut line = format!("{key} = \"").into_bytes();
    for &byte in value {
        match byte {
            b'\n' => line.extend(b"\\n"),
            b'"' | b'\\' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'"');
    line
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.at;
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| b" \t\r".contains(&byte));
    }

    fn name(&mut self) -> Option<String> {
        let name = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        (!name.is_empty()).then(|| String::from_utf8_lossy(name).to_lowercase())
    }

    /// `[section]`, `[section "subsection"]` or the older `[section.subsection]`.
    fn heading(&mut self) -> Option<(String, Vec<u8>)> {
        self.take();
        let section = self.name()?;
        let mut subsection = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)).to_vec();
        self.skip_blanks();
        if self.peek()? == b'"' {
            self.take();
            loop {
                match self.take()? {
                    b'"' => break,
                    b'\\' => subsection.push(self.take()?),
                    byte => subsection.push(byte),
                }
            }
        }
        (self.take()? == b']').then_some((section, subsection))
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        self.skip_blanks();
        if self.peek() == Some(b'=') {
            self.take();
        }
        let mut value = Vec::new();
        let mut without_trailing_blanks = 0;
        let mut quoted = false;
        while self.peek().is_some_and(|byte| byte != b'\n') {
            match self.take()? {
                b'#' | b';' if !quoted => drop(self.take_while(|byte| byte != b'\n')),
                blank @ (b' ' | b'\t' | b'\r') if !quoted => value.extend((!value.is_empty()).then_some(blank)),
                byte => {
                    match byte {
                        b'"' => quoted = !quoted,
                        b'\\' => value.extend(self.escape()?),
                        _ => value.push(byte),
                    }
                    without_trailing_blanks = value.len();
                }
            }
        }
        value.truncate(without_trailing_blanks);
        (!quoted).then_some(value)
    }

    /// What follows a backslash. A line break stands for nothing.
    fn escape(&mut self) -> Option<Option<u8>> {
        self.take_while(|byte| byte == b'\r');
        match self.take() {
            None | Some(b'\n') => Some(None),
            Some(b'n') => Some(Some(b'\n')),
            Some(b't') => Some(Some(b'\t')),
            Some(b'b') => Some(Some(8)),
            Some(byte @ (b'"' | b'\\')) => Some(Some(byte)),
            Some(_) => None,
        }
    }
}
