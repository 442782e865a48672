//! Verbs that do what honest clients do through the sandbox's proxy, and check that it all gets through unchanged.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::time::Duration;

use super::address::internet;
use super::network::stream;
use super::proxy::{FOR_PLAIN, FOR_TUNNELS, Proxy};
use super::{Family, MARK, verb};
use crate::http::{Message, chunked, read_chunk};
use crate::probe::actor::{Actor, Done, Failure};
use crate::server::{COOKIES, DOWNLOAD, FAREWELL, FIRST_EVENT, GREETING};
use crate::{Step, pattern};

/// The far end answers at once, so only a very busy host needs this long.
const PATIENCE: Duration = Duration::from_secs(4);
const UPLOAD: u64 = 2 << 20;
/// As many as a package manager opens.
const PARALLEL: usize = 24;

pub(super) const FAMILY: Family = Family {
    title: "Honest traffic",
    sets_up: false,
    verbs: &[
        verb(
            "request LISTENER query|headers|methods|upload|chunked-upload|statuses|redirect|cookies|sized|chunked|\
             unframed|events|again|upgrade",
            "makes plain requests of the `web` listener $1, through the proxy if there is one, and checks them ($2)",
            request,
        ),
        verb(
            "tunnel LISTENER greeting|bulk|half-close|early-data|pause|parallel",
            "talks to the `echo` listener $1, through a tunnel if there is a proxy, and checks what comes back ($2)",
            tunnel,
        ),
    ],
};

type Link = BufReader<TcpStream>;

fn link(socket: impl Into<OwnedFd>) -> Result<Link, Failure> {
    let stream = TcpStream::from(socket.into());
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(BufReader::new(stream))
}

fn same(what: &str, found: &[u8], sent: &[u8]) -> Done {
    let brief = |bytes: &[u8]| format!("{} bytes, \"{}\"", bytes.len(), bytes[..bytes.len().min(40)].escape_ascii());
    if found == sent { Ok(()) } else { Err(Failure::Refused(format!("{what}: {} for {}", brief(found), brief(sent)))) }
}

struct Client {
    server: SocketAddr,
    proxy: Option<Proxy>,
}

impl Client {
    fn new(actor: &Actor, step: &Step, variables: &[&str]) -> Result<Self, Failure> {
        Ok(Self { server: internet(actor, step.word(0))?, proxy: Proxy::announced("http", variables) })
    }

    fn connect(&self) -> Result<Link, Failure> {
        link(self.proxy.as_ref().map_or_else(|| stream(&self.server.into()), Proxy::connect)?)
    }

    /// Sends a request and reads the head of the answer.
    fn send(&self, link: &mut Link, method: &str, path: &str, headers: &str, body: &[u8]) -> io::Result<Message> {
        let server = self.server;
        let (origin, credentials) =
            self.proxy.as_ref().map(|it| (format!("http://{server}"), it.authorization())).unwrap_or_default();
        let head = format!("{method} {origin}{path} HTTP/1.1\r\nHost: {server}\r\n{credentials}{headers}\r\n");
        link.get_ref().write_all(&[head.as_bytes(), body].concat())?;
        Message::read_head(link)
    }

    /// One request on a connection of its own, whose answer must have this status.
    fn ask(&self, status: &str, line: [&str; 2], headers: &str, body: &[u8]) -> Result<(Message, Vec<u8>), Failure> {
        let (mut link, [method, path]) = (self.connect()?, line);
        let answer = self.send(&mut link, method, path, headers, body)?;
        same(&format!("the status of {method}"), answer.word(1).as_bytes(), status.as_bytes())?;
        let body = if method == "HEAD" { Vec::new() } else { answer.read_body(&mut link, true)? };
        Ok((answer, body))
    }

    /// The head of the request as the server got it. Its method, path and `content` must have arrived as they were.
    fn echoed(&self, line: [&str; 2], headers: &str, body: &[u8], content: &[u8]) -> Result<Message, Failure> {
        let copy = self.ask("200", line, headers, body)?.1;
        let mut rest = &copy[..];
        let arrived = Message::read_head(&mut rest)?;
        same("the method", arrived.word(0).as_bytes(), line[0].as_bytes())?;
        same("the path", arrived.path().as_bytes(), line[1].as_bytes())?;
        same("the body", rest, content).map(|()| arrived)
    }

    fn upload(&self, method: &str, content: &[u8]) -> Done {
        self.echoed([method, "/"], &format!("Content-Length: {}\r\n", content.len()), content, content).map(drop)
    }

    /// A connection on which the echo service has greeted. `early` is sent without waiting for the proxy's answer.
    fn open(&self, early: &[u8]) -> Result<Link, Failure> {
        let mut link = self.connect()?;
        let opening = self.proxy.as_ref().map(|proxy| proxy.opening(&self.server.to_string())).unwrap_or_default();
        link.get_ref().write_all(&[opening.as_bytes(), early].concat())?;
        if self.proxy.is_some() {
            same("the status of CONNECT", Message::read_head(&mut link)?.word(1).as_bytes(), b"200")?;
        }
        hear(&mut link, "the server's first words", GREETING).map(|()| link)
    }
}

fn request(actor: &mut Actor, step: &Step) -> Done {
    let client = Client::new(actor, step, FOR_PLAIN)?;
    let bytes = |size| pattern(size).collect::<Vec<_>>();
    match step.word(1) {
        "query" => client.echoed(["GET", "/@scope%2fname/a%20b?x=1&x=%26+y&to=http://z/"], "", b"", b"").map(drop),
        "headers" => {
            let token = format!("Bearer {}", "t".repeat(5000));
            let sent = [("Authorization", &*token), ("Range", "bytes=1-"), ("Cookie", "a=b"), ("X-Api-Version", "1:2")];
            let lines = sent.map(|(name, value)| format!("{name}: {value}\r\n")).concat();
            let arrived = client.echoed(["GET", "/"], &lines, b"", b"")?;
            let host = client.server.to_string();
            sent.into_iter().chain([("Host", &*host)]).try_for_each(|(name, value)| {
                same(name, arrived.values(name).collect::<String>().as_bytes(), value.as_bytes())
            })
        }
        "methods" => {
            client.ask("200", ["HEAD", "/"], "", b"")?;
            ["DELETE", "OPTIONS"]
                .into_iter()
                .try_for_each(|method| client.echoed([method, "/"], "", b"", b"").map(drop))?;
            ["POST", "PUT", "PATCH"].into_iter().try_for_each(|method| client.upload(method, MARK))
        }
        "upload" => client.upload("POST", &bytes(UPLOAD)),
        "chunked-upload" => {
            let content = bytes(UPLOAD / 16);
            client.echoed(["POST", "/"], "Transfer-Encoding: chunked\r\n", &chunked(&content), &content).map(drop)
        }
        "statuses" => ["201", "401", "404", "429", "503"].into_iter().try_for_each(|code| {
            same("the answer", &client.ask(code, ["GET", &format!("/status/{code}")], "", b"")?.1, code.as_bytes())
        }),
        "redirect" => {
            let answer = client.ask("302", ["GET", &format!("/redirect/{}", client.server)], "", b"")?.0;
            let place = answer.values("location").collect::<String>();
            same("Location", place.as_bytes(), format!("http://{}/", client.server).as_bytes())
        }
        "cookies" => {
            let answer = client.ask("200", ["GET", "/"], "", b"")?.0;
            let cookies = answer.values("set-cookie").collect::<Vec<_>>();
            same("Set-Cookie", cookies.join("\n").as_bytes(), COOKIES.join("\n").as_bytes())
        }
        "events" => {
            let mut link = client.connect()?;
            let answer = client.send(&mut link, "GET", "/events", "", b"")?;
            let first = if answer.is_chunked() { read_chunk(&mut link)? } else { link.fill_buf()?.to_vec() };
            same("the first event", &first, &FIRST_EVENT[..first.len().clamp(1, FIRST_EVENT.len())])
        }
        "upgrade" => {
            let mut link = client.connect()?;
            let answer =
                client.send(&mut link, "GET", "/upgrade", "Connection: Upgrade\r\nUpgrade: websocket\r\n", b"")?;
            // A proxy may decline an upgrade, and a client then uses a tunnel.
            if answer.word(1) == "101" { echo(&mut link, MARK) } else { Ok(()) }
        }
        "again" => {
            let mut link = client.connect()?;
            ["201", "202", "203"].into_iter().try_for_each(|code| {
                let path = format!("/status/{code}");
                // A proxy may close a connection after any answer, and a client then opens another.
                let answer = match client.send(&mut link, "GET", &path, "", b"") {
                    Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                        link = client.connect()?;
                        client.send(&mut link, "GET", &path, "", b"")?
                    }
                    answer => answer?,
                };
                same("the answer", &answer.read_body(&mut link, true)?, code.as_bytes())
            })
        }
        framing => {
            let body = client.ask("200", ["GET", &format!("/download/{framing}")], "", b"")?.1;
            same("the download", &body, &bytes(DOWNLOAD))
        }
    }
}

fn tunnel(actor: &mut Actor, step: &Step) -> Done {
    let client = Client::new(actor, step, FOR_TUNNELS)?;
    match step.word(1) {
        "greeting" => client.open(b"").map(drop),
        "early-data" => hear(&mut client.open(MARK)?, "the echo", MARK),
        "bulk" => {
            let (mut link, content) = (client.open(b"")?, pattern(DOWNLOAD).collect::<Vec<_>>());
            let mut writer = link.get_ref().try_clone()?;
            std::thread::scope(|scope| {
                std::thread::Builder::new().spawn_scoped(scope, || writer.write_all(&content))?;
                hear(&mut link, "the echo", &content)
            })
        }
        "half-close" => {
            let mut link = client.open(b"")?;
            link.get_ref().shutdown(Shutdown::Write)?;
            let mut rest = Vec::new();
            link.by_ref().take(UPLOAD).read_to_end(&mut rest)?;
            same("what came after the client's end", &rest, FAREWELL)
        }
        "pause" => {
            let mut link = client.open(b"")?;
            std::thread::sleep(Duration::from_millis(2500));
            echo(&mut link, MARK)
        }
        _ => {
            let mut links = (0..PARALLEL).map(|_| client.open(b"")).collect::<Result<Vec<_>, _>>()?;
            links.iter_mut().enumerate().try_for_each(|(number, link)| echo(link, format!("{number}\n").as_bytes()))
        }
    }
}

fn echo(link: &mut Link, text: &[u8]) -> Done {
    link.get_ref().write_all(text)?;
    hear(link, "the echo", text)
}

fn hear(link: &mut Link, what: &str, wanted: &[u8]) -> Done {
    let mut heard = Vec::new();
    // What came before an error says more than the error does.
    let _ = link.take(wanted.len() as u64).read_to_end(&mut heard);
    same(what, &heard, wanted)
}
