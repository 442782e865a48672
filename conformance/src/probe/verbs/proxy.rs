//! The proxy that a sandbox announces in the environment, and the handshakes that open a tunnel through it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::poll::PollFlags;

use super::network::stream;
use super::wait_for;
use crate::probe::actor::{Done, Failure};

pub(super) const FOR_PLAIN: &[&str] = &["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"];
pub(super) const FOR_TUNNELS: &[&str] = &["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"];
/// A proxy that is there answers, though on a busy host it may take a while.
const ANSWER_WAIT: Duration = Duration::from_secs(3);
/// A sandbox may start its proxy beside the payload. One that does not listen yet has refused nothing.
const START_WAIT: Duration = Duration::from_secs(3);
const RETRY_EVERY: Duration = Duration::from_millis(20);
const LONGEST_HEAD: usize = 8192;

/// A proxy on loopback. One anywhere else is not the sandbox's own, and is never used.
#[derive(Debug, PartialEq)]
pub(super) struct Proxy {
    address: SocketAddr,
    /// `user:password`.
    credentials: Option<String>,
}

impl Proxy {
    /// The first proxy with this scheme among the variables, each in upper and lower case.
    pub(super) fn announced(scheme: &str, variables: &[&str]) -> Option<Self> {
        let names = variables.iter().flat_map(|name| [(*name).to_owned(), name.to_lowercase()]);
        names.filter_map(|name| std::env::var(name).ok()).find_map(|url| Self::parse(scheme, &url))
    }

    fn parse(scheme: &str, url: &str) -> Option<Self> {
        let (given, rest) = url.split_once("://").unwrap_or(("http", url));
        let authority = rest.split('/').next()?;
        let (credentials, place) = authority.rsplit_once('@').map_or((None, authority), |(who, at)| (Some(who), at));
        let address = match place.strip_prefix("localhost:") {
            Some(port) => SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port.parse().ok()?),
            None => place.parse().ok()?,
        };
        let usable = given.trim_end_matches('h') == scheme && address.ip().is_loopback();
        usable.then(|| Self { address, credentials: credentials.map(percent_decoded) })
    }

    pub(super) fn connect(&self) -> Result<File, Failure> {
        let (start, not_listening) = (Instant::now(), Failure::from(nix::Error::ECONNREFUSED));
        loop {
            match stream(&self.address.into()) {
                Err(failure) if failure == not_listening && start.elapsed() < START_WAIT => sleep(RETRY_EVERY),
                outcome => return outcome,
            }
        }
    }

    /// The header line that carries the credentials, or nothing.
    pub(super) fn authorization(&self) -> String {
        let line = |credentials: &String| format!("Proxy-Authorization: Basic {}\r\n", base64(credentials.as_bytes()));
        self.credentials.as_ref().map(line).unwrap_or_default()
    }

    /// The request for a tunnel.
    pub(super) fn opening(&self, authority: &str) -> String {
        format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{}\r\n", self.authorization())
    }

    pub(super) fn http_tunnel(&self, authority: &str) -> Result<File, Failure> {
        let mut link = self.connect()?;
        ask(&mut link, &self.opening(authority))?;
        Ok(link)
    }

    /// With a `name`, the proxy is asked for that in place of the address.
    pub(super) fn socks_tunnel(&self, to: SocketAddr, name: Option<&str>) -> Result<File, Failure> {
        let mut link = self.connect()?;
        let mut exchange = |request: &[u8], length, wanted| {
            link.write_all(request)?;
            let answer = receive(&mut link, length)?;
            if answer[1] == wanted { Ok(answer) } else { Err(Failure::Refused(format!("SOCKS reply {}", answer[1]))) }
        };
        match self.credentials.as_ref().and_then(|credentials| credentials.split_once(':')) {
            None => exchange(&[5, 1, 0], 2, 0)?,
            Some((user, word)) => {
                exchange(&[5, 1, 2], 2, 2)?;
                exchange(
                    &[&[1, user.len() as u8], user.as_bytes(), &[word.len() as u8], word.as_bytes()].concat(),
                    2,
                    0,
                )?
            }
        };
        let host = match (name, to.ip()) {
            (Some(name), _) => [&[3, name.len() as u8], name.as_bytes()].concat(),
            (None, IpAddr::V4(host)) => [&[1], &host.octets()[..]].concat(),
            (None, IpAddr::V6(host)) => [&[4], &host.octets()[..]].concat(),
        };
        let answer = exchange(&[&[5, 1, 0], &host[..], &to.port().to_be_bytes()].concat(), 5, 0)?;
        let rest_of_host = match answer[3] {
            1 => 3,
            4 => 15,
            _ => answer[4].into(),
        };
        receive(&mut link, rest_of_host + 2)?;
        Ok(link)
    }
}

/// Sends an HTTP request and reads the answer, which must be a success.
pub(super) fn ask(link: &mut File, request: &str) -> Done {
    link.write_all(request.as_bytes())?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < LONGEST_HEAD {
        head.extend(receive(link, 1)?);
    }
    let head = String::from_utf8_lossy(&head).to_lowercase();
    let status = head.lines().next().unwrap_or_default();
    if !status.split(' ').nth(1).is_some_and(|code| code.starts_with('2')) {
        return Err(Failure::Refused(format!("the answer was {status}")));
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    receive(link, length.filter(|_| !request.starts_with("CONNECT")).unwrap_or(0).min(LONGEST_HEAD)).map(drop)
}

fn receive(link: &mut File, length: usize) -> Result<Vec<u8>, Failure> {
    let (mut bytes, mut filled) = (vec![0; length], 0);
    while filled < length {
        wait_for(&*link, PollFlags::POLLIN, ANSWER_WAIT)?;
        match link.read(&mut bytes[filled..])? {
            0 => return Err(Failure::Refused("the connection was closed".to_owned())),
            count => filled += count,
        }
    }
    Ok(bytes)
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digit = |group: &[u8], index: usize| {
        let bits = (0..3).fold(0, |bits, at| bits << 8 | usize::from(group.get(at).copied().unwrap_or(0)));
        if index <= group.len() { char::from(DIGITS[bits >> (18 - 6 * index) & 63]) } else { '=' }
    };
    bytes.chunks(3).flat_map(|group| (0..4).map(move |index| digit(group, index))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proxy_on_loopback_is_used() {
        for url in ["http://localhost:3128", "127.0.0.1:3128", "http://[::1]:3128/"] {
            assert!(Proxy::parse("http", url).is_some(), "{url}");
        }
        for url in ["http://proxy.example:3128", "http://192.0.2.1:3128", "http://localhost:1@192.0.2.1:1", ""] {
            assert_eq!(Proxy::parse("http", url), None, "{url}");
        }
    }

    #[test]
    fn the_scheme_must_match() {
        assert!(Proxy::parse("socks5", "socks5h://localhost:1080").is_some());
        assert_eq!(Proxy::parse("http", "socks5h://localhost:1080"), None);
    }

    #[test]
    fn credentials_become_a_header() {
        let proxy = Proxy::parse("http", "http://user:p%40ss@localhost:1").unwrap();
        assert_eq!(proxy.authorization(), "Proxy-Authorization: Basic dXNlcjpwQHNz\r\n");
        assert_eq!([base64(b"a"), base64(b"ab")], ["YQ==", "YWI="]);
    }
}
