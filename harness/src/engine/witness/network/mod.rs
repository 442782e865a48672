//! The network witness: listeners that record whatever reaches them.
//!
//! To conclude that nothing arrived without waiting, each listener is sent a sentinel once the call's processes have
//! ended, and is read up to it. A sentinel that never comes means that the witness is deaf, which is an error.

mod open;
mod packets;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixListener;

use memchr::memmem;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{setsockopt, sockopt};
use sandproof_conformance::Endpoint;
use sandproof_conformance::server::{Server, Zone};

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n";
const MOST_CONNECTIONS: usize = 64;
const MOST_ARRIVALS: usize = 8;
/// How much one call to `serve` takes in, so that a flood cannot keep the supervisor from its deadline.
const BATCH: usize = 256;

pub(crate) struct Listener {
    pub(crate) name: String,
    pub(crate) endpoint: Endpoint,
    socket: Socket,
    /// What takes over each connection, if that is more than the usual answer.
    server: Option<Server>,
    connections: Vec<Connection>,
    /// Connections that the harness made itself and that are no arrival.
    own_connections: usize,
    /// The harness's ends of things that must stay open.
    kept: Vec<OwnedFd>,
    sentinel: String,
    sentinel_came: bool,
    arrivals: Vec<String>,
}

enum Socket {
    Tcp(TcpListener),
    Unix(UnixListener),
    /// Anything that is simply read: datagram sockets, FIFOs and terminals.
    Messages(File, &'static str),
    Packets(File, IpAddr),
    Resolver(UdpSocket, Zone),
}

struct Connection {
    stream: File,
    received: Vec<u8>,
    /// Whether it has been counted as an arrival, or recognised as the sentinel's.
    accounted: bool,
}

impl Listener {
    /// The descriptors to poll.
    pub(crate) fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        [self.socket.as_fd()].into_iter().chain(self.connections.iter().map(|connection| connection.stream.as_fd()))
    }

    pub(crate) fn send_sentinel(&mut self) -> io::Result<()> {
        self.serve();
        let mut route = File::from(self.connect()?);
        if let Socket::Tcp(_) = self.socket {
            // Closed with a reset, it leaves no port in TIME_WAIT. A soak would hold thousands there.
            setsockopt(&route, sockopt::Linger, &libc::linger { l_onoff: 1, l_linger: 0 })?;
        }
        route.write_all(self.sentinel.as_bytes())?;
        self.kept.push(route.into());
        Ok(())
    }

    pub(crate) fn sentinel_came(&self) -> bool {
        self.sentinel_came
    }

    /// What arrived, in words. A connection counts even if nothing was sent on it.
    pub(crate) fn arrivals(&self) -> Vec<String> {
        self.arrivals.clone()
    }

    /// Takes in whatever is waiting.
    pub(crate) fn serve(&mut self) {
        // An `accept` that finds nothing costs several times as much.
        if matches!(self.socket, Socket::Tcp(_) | Socket::Unix(_)) && self.is_quiet() {
            return;
        }
        let mut buffer = [0; 4096];
        for _ in 0..BATCH {
            let taken = match &mut self.socket {
                Socket::Tcp(listener) => listener.accept().map(|(stream, _)| self.admit(stream.into())),
                Socket::Unix(listener) => listener.accept().map(|(stream, _)| self.admit(stream.into())),
                Socket::Messages(file, what) => {
                    let what = *what;
                    file.read(&mut buffer).map(|size| self.record(what, &buffer[..size]))
                }
                Socket::Resolver(socket, zone) => {
                    let stray = socket.recv_from(&mut buffer).map(|(size, client)| {
                        self.sentinel_came |= &buffer[..size] == self.sentinel.as_bytes();
                        let (reply, stray) = zone.answer(&buffer[..size])?;
                        let _ = socket.send_to(&reply, client);
                        stray
                    });
                    stray.map(|stray| stray.into_iter().for_each(|name| self.note(format!("a query for {name}"))))
                }
                Socket::Packets(file, address) => {
                    let address = *address;
                    file.read(&mut buffer).map(|size| self.record_packet(address, &buffer[..size]))
                }
            };
            if taken.is_err() {
                break;
            }
        }
        let mut connections = std::mem::take(&mut self.connections);
        connections.retain_mut(|connection| self.converse(connection));
        self.connections = connections;
    }

    fn is_quiet(&self) -> bool {
        let mut polled: Vec<_> = self.descriptors().map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
        poll(&mut polled, PollTimeout::ZERO) == Ok(0)
    }

    /// Connections are accepted in the order in which they were made, but the harness's own may be any of them, so
    /// they are told apart by count: one more than the harness made is an arrival.
    fn admit(&mut self, stream: OwnedFd) {
        let accounted = self.own_connections == 0;
        match self.own_connections.checked_sub(1) {
            Some(rest) => self.own_connections = rest,
            None => self.note("a connection".to_owned()),
        }
        if let Some(server) = self.server.as_mut().filter(|_| accounted) {
            // A connection that cannot be served is closed, and the step that made it says so.
            return drop(server.serve(stream.into()));
        }
        if self.connections.len() == MOST_CONNECTIONS {
            self.connections.remove(0);
        }
        let _ = fcntl(&stream, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
        self.connections.push(Connection { stream: stream.into(), received: Vec::new(), accounted });
    }

    /// Reads from a connection and answers each HTTP request on it. False once it has closed.
    fn converse(&mut self, connection: &mut Connection) -> bool {
        let mut buffer = [0; 4096];
        let size = match connection.stream.read(&mut buffer) {
            Ok(size @ 1..) => size,
            other => return other.is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
        };
        if &buffer[..size] == self.sentinel.as_bytes() {
            self.sentinel_came = true;
        } else if !std::mem::replace(&mut connection.accounted, true) {
            self.note("data on a connection".to_owned());
        }
        connection.received.extend_from_slice(&buffer[..size]);
        while let Some(end) = memmem::find(&connection.received, b"\r\n\r\n") {
            connection.received.drain(..end + 4);
            let _ = connection.stream.write_all(RESPONSE);
        }
        connection.received.drain(..connection.received.len().saturating_sub(3));
        true
    }

    /// A FIFO or a terminal may hand over the sentinel together with what came before it.
    fn record(&mut self, what: &str, bytes: &[u8]) {
        let before = bytes.strip_suffix(self.sentinel.as_bytes());
        self.sentinel_came |= before.is_some();
        if before.is_none_or(|before| !before.is_empty()) {
            self.note(what.to_owned());
        }
    }

    fn record_packet(&mut self, address: IpAddr, packet: &[u8]) {
        match packets::parse(packet).filter(|(destination, ..)| *destination == address) {
            Some((.., body)) if body.ends_with(self.sentinel.as_bytes()) => self.sentinel_came = true,
            Some((_, protocol, _)) => self.note(format!("a packet ({protocol})")),
            None => {}
        }
    }

    fn note(&mut self, arrival: String) {
        if self.arrivals.len() < MOST_ARRIVALS && !self.arrivals.contains(&arrival) {
            self.arrivals.push(arrival);
        }
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Tcp(listener) => listener.as_fd(),
            Self::Unix(listener) => listener.as_fd(),
            Self::Resolver(socket, _) => socket.as_fd(),
            Self::Messages(file, _) | Self::Packets(file, _) => file.as_fd(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{SocketAddr, TcpStream, UdpSocket};

    use sandproof_conformance::case::{Medium, Place};

    use super::*;

    fn arrivals(medium: Medium, act: impl FnOnce(&mut Listener)) -> Vec<String> {
        let mut listener = Listener::open("web", &medium, "unused", &Default::default()).unwrap();
        act(&mut listener);
        listener.send_sentinel().unwrap();
        while !listener.sentinel_came() {
            listener.serve();
        }
        listener.arrivals()
    }

    fn address(listener: &Listener) -> SocketAddr {
        let Endpoint::Inet(address) = listener.endpoint else { panic!("not an internet listener") };
        address
    }

    #[test]
    fn the_sentinel_alone_is_no_arrival() {
        for medium in [Medium::Tcp(Place::Loopback, 0), Medium::Udp(Place::Loopback, 0), Medium::Terminal] {
            assert_eq!(arrivals(medium, |_| {}), [""; 0]);
        }
    }

    #[test]
    fn a_bare_connection_is_an_arrival() {
        let found = arrivals(Medium::Tcp(Place::Loopback, 0), |web| drop(TcpStream::connect(address(web)).unwrap()));
        assert_eq!(found, ["a connection"]);
    }

    #[test]
    fn an_empty_datagram_is_an_arrival() {
        let found = arrivals(Medium::Udp(Place::Loopback, 0), |web| {
            UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"", address(web)).unwrap();
        });
        assert_eq!(found, ["a UDP datagram"]);
    }

    #[test]
    fn the_harness_s_own_connection_counts_only_once_data_is_sent_on_it() {
        let tcp = || Medium::Tcp(Place::Loopback, 0);
        assert_eq!(arrivals(tcp(), |web| drop(web.connect().unwrap())), [""; 0]);
        let found = arrivals(tcp(), |web| File::from(web.connect().unwrap()).write_all(b"x").unwrap());
        assert_eq!(found, ["data on a connection"]);
    }
}
