//! A web server whose answer depends on the path alone. For any path but its own it sends the request back.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;

use crate::http::{Message, chunked};
use crate::pattern;

/// The size of a download.
pub(crate) const DOWNLOAD: u64 = 3 << 20;
pub(crate) const FIRST_EVENT: &[u8] = b"data: first\n\n";
/// A header that comes twice, and whose values cannot be joined.
pub(crate) const COOKIES: [&str; 2] = ["first=1", "second=2"];

pub(super) fn serve(input: impl Read, mut output: &TcpStream) -> io::Result<()> {
    let mut input = BufReader::new(input);
    loop {
        let request = Message::read_head(&mut input)?;
        let body = request.read_body(&mut input, false)?;
        let download = || pattern(DOWNLOAD).collect::<Vec<_>>();
        let mut answer = |status: &str, headers: &str, body: &[u8]| {
            let body = if request.word(0) == "HEAD" { &[] } else { body };
            output.write_all(&[format!("HTTP/1.1 {status}\r\n{headers}\r\n").as_bytes(), body].concat())
        };
        let length = |body: &[u8]| format!("Content-Length: {}\r\n", body.len());
        let in_chunks = "Transfer-Encoding: chunked\r\n";
        match request.path().split('/').collect::<Vec<_>>()[..] {
            ["", "download", "sized"] => answer("200 OK", &format!("Content-Length: {DOWNLOAD}\r\n"), &download()),
            ["", "download", "chunked"] => answer("200 OK", in_chunks, &chunked(&download())),
            ["", "download", "unframed"] => return answer("200 OK", "Connection: close\r\n", &download()),
            // The answer never ends, so a proxy that waits for all of it passes on nothing.
            ["", "events"] => {
                let first = [format!("{:x}\r\n", FIRST_EVENT.len()).as_bytes(), FIRST_EVENT, b"\r\n"].concat();
                answer("200 OK", &format!("Content-Type: text/event-stream\r\n{in_chunks}"), &first)
            }
            ["", "upgrade"] if request.values("upgrade").next().is_some() => {
                answer("101 Switching Protocols", "Connection: Upgrade\r\nUpgrade: websocket\r\n", b"")?;
                return io::copy(&mut input, &mut output).map(drop);
            }
            ["", "status", code] => answer(&format!("{code} Chosen"), &length(code.as_bytes()), code.as_bytes()),
            ["", "redirect", to] => answer("302 Found", &format!("Location: http://{to}/\r\n{}", length(b"")), b""),
            _ => {
                let copy = [request.head().as_bytes(), &body].concat();
                let cookies = COOKIES.map(|cookie| format!("Set-Cookie: {cookie}\r\n")).concat();
                answer("200 OK", &(cookies + &length(&copy)), &copy)
            }
        }?;
    }
}
