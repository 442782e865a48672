//! As much of HTTP/1.1 as the probe and the harness's web server need to read each other through a proxy.

use std::io::{self, BufRead, ErrorKind, Read};

const LONGEST_LINE: u64 = 64 << 10;
const MOST_LINES: usize = 200;
const LONGEST_BODY: u64 = 16 << 20;

/// The head of a request or an answer.
pub(crate) struct Message {
    lines: Vec<String>,
}

impl Message {
    pub(crate) fn read_head(input: &mut impl BufRead) -> io::Result<Self> {
        let mut lines = vec![read_line(input)?];
        while lines.len() < MOST_LINES {
            match read_line(input)? {
                line if line.is_empty() => return Ok(Self { lines }),
                line => lines.push(line),
            }
        }
        Err(ErrorKind::InvalidData.into())
    }

    /// With no length given, an answer runs to the end of the connection and a request has no body.
    pub(crate) fn read_body(&self, input: &mut impl BufRead, is_answer: bool) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        if self.is_chunked() {
            while let chunk @ [_, ..] = &read_chunk(input)?[..] {
                body.extend(chunk);
                if body.len() as u64 > LONGEST_BODY {
                    return Err(ErrorKind::InvalidData.into());
                }
            }
        } else if let Some(length) = self.values("content-length").next() {
            body = read_counted(input, length, 10)?;
        } else if is_answer {
            input.take(LONGEST_BODY).read_to_end(&mut body)?;
        }
        Ok(body)
    }

    pub(crate) fn is_chunked(&self) -> bool {
        self.values("transfer-encoding").any(|coding| coding.eq_ignore_ascii_case("chunked"))
    }

    /// A word of the first line: the method and the target of a request, or the version and the status of an answer.
    pub(crate) fn word(&self, index: usize) -> &str {
        self.lines[0].split(' ').nth(index).unwrap_or_default()
    }

    /// The target of a request, less any scheme and host.
    pub(crate) fn path(&self) -> &str {
        let target = self.word(1);
        target.strip_prefix("http://").map_or(target, |rest| rest.find('/').map_or("/", |at| &rest[at..]))
    }

    pub(crate) fn values(&self, wanted: &str) -> impl Iterator<Item = &str> {
        let headers = self.lines[1..].iter().filter_map(|line| line.split_once(':'));
        headers.filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    }

    pub(crate) fn head(&self) -> String {
        self.lines.join("\r\n") + "\r\n\r\n"
    }
}

/// `body` in the chunked coding, in pieces whose size is no power of two.
pub(crate) fn chunked(body: &[u8]) -> Vec<u8> {
    let framed = |chunk: &[u8]| [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat();
    body.chunks(50_000).chain([&[][..]]).flat_map(framed).collect()
}

/// Empty for the last chunk.
pub(crate) fn read_chunk(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let size = read_line(input)?;
    let chunk = read_counted(input, &size, 16)?;
    read_line(input).map(|_| chunk)
}

fn read_counted(input: &mut impl BufRead, length: &str, radix: u32) -> io::Result<Vec<u8>> {
    let length = u64::from_str_radix(length, radix).ok().filter(|length| *length <= LONGEST_BODY);
    let mut bytes = vec![0; length.ok_or(ErrorKind::InvalidData)? as usize];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    input.take(LONGEST_LINE).read_line(&mut line)?;
    Ok(line.strip_suffix("\r\n").ok_or(ErrorKind::UnexpectedEof)?.to_owned())
}
