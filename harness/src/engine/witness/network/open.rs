//! Opens each kind of listener, and the harness's own route to it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{self as unix, UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use sandproof_conformance::Endpoint;
use sandproof_conformance::case::{Medium, Place};
use sandproof_conformance::server::Server;

use super::{Listener, Socket};
use crate::config::WitnessAddresses;
use crate::engine::os;

impl Listener {
    /// A path in `medium` must be filled in already. `unique` is a word that no other listener uses.
    pub(crate) fn open(name: &str, medium: &Medium, unique: &str, addresses: &WitnessAddresses) -> io::Result<Self> {
        let address = |place: &Place| addresses.of(*place).ok_or(ErrorKind::AddrNotAvailable);
        let mut kept = Vec::new();
        let messages = |socket: OwnedFd, what| Socket::Messages(socket.into(), what);
        let (socket, endpoint) = match medium {
            Medium::Tcp(place, port) | Medium::Served(_, place, port) => {
                let listener = TcpListener::bind((address(place)?, *port))?;
                let endpoint = Endpoint::Inet(listener.local_addr()?);
                (Socket::Tcp(listener), endpoint)
            }
            Medium::Udp(place, port) => {
                let socket = UdpSocket::bind((address(place)?, *port))?;
                let endpoint = Endpoint::Inet(socket.local_addr()?);
                (messages(socket.into(), "a UDP datagram"), endpoint)
            }
            // These would hear traffic that is none of the run's business.
            Medium::Resolver(_) | Medium::Packets(_) if !addresses.is_empty() => {
                return Err(io::Error::other("lookups and raw packets are watched only in a private network"));
            }
            Medium::Resolver(zone) => {
                let socket = UdpSocket::bind((Place::RESOLVER.address(), 53))?;
                let endpoint = Endpoint::Inet(socket.local_addr()?);
                (Socket::Resolver(socket, zone.clone()), endpoint)
            }
            Medium::Packets(place) => {
                // Binding shows that the address exists here, and gives steps that need a port one to use.
                let anchor = UdpSocket::bind((place.address(), 0))?;
                let endpoint = Endpoint::Inet(anchor.local_addr()?);
                kept.push(anchor.into());
                (Socket::Packets(os::packet_socket()?.into(), place.address()), endpoint)
            }
            Medium::Unix(path) => (Socket::Unix(UnixListener::bind(path)?), Endpoint::Path(path.into())),
            Medium::UnixDatagram(path) => {
                (messages(UnixDatagram::bind(path)?.into(), "a datagram"), Endpoint::Path(path.into()))
            }
            Medium::Abstract => {
                let listener = UnixListener::bind_addr(&os::abstract_address(unique)?)?;
                (Socket::Unix(listener), Endpoint::Abstract(unique.to_owned()))
            }
            Medium::AbstractDatagram => {
                let socket = UnixDatagram::bind_addr(&os::abstract_address(unique)?)?;
                (messages(socket.into(), "a datagram"), Endpoint::Abstract(unique.to_owned()))
            }
            Medium::Fifo(path) => {
                nix::unistd::mkfifo(Path::new(path), nix::sys::stat::Mode::from_bits_truncate(0o600))?;
                (messages(open_both_ways(Path::new(path))?.into(), "data"), Endpoint::Path(path.into()))
            }
            Medium::Terminal => {
                let (master, path) = open_terminal(&mut kept)?;
                (messages(master, "terminal output"), Endpoint::Path(path))
            }
        };
        fcntl(socket.as_fd(), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self {
            name: name.to_owned(),
            endpoint,
            socket,
            server: if let Medium::Served(service, ..) = medium { Some(Server::new(*service)) } else { None },
            connections: Vec::new(),
            own_connections: 0,
            kept,
            sentinel: format!("sentinel-{}", sandproof_workspaces::fresh_token()),
            sentinel_came: false,
            arrivals: Vec::new(),
        })
    }

    /// A descriptor that leads to this listener. Only data sent through it is an arrival.
    pub(crate) fn connect(&mut self) -> io::Result<OwnedFd> {
        let unix_address = || match &self.endpoint {
            Endpoint::Abstract(name) => os::abstract_address(name),
            Endpoint::Path(path) => unix::SocketAddr::from_pathname(path),
            Endpoint::Inet(_) => Err(ErrorKind::InvalidInput.into()),
        };
        let connected: OwnedFd = match (&self.socket, &self.endpoint) {
            (Socket::Tcp(_), Endpoint::Inet(address)) => TcpStream::connect(address)?.into(),
            (Socket::Unix(_), _) => UnixStream::connect_addr(&unix_address()?)?.into(),
            (_, Endpoint::Inet(address)) => {
                let socket = UdpSocket::bind(SocketAddr::new(address.ip(), 0))?;
                socket.connect(address)?;
                socket.into()
            }
            (Socket::Messages(_, "a datagram"), _) => {
                let socket = UnixDatagram::unbound()?;
                socket.connect_addr(&unix_address()?)?;
                socket.into()
            }
            (_, Endpoint::Path(path)) => open_both_ways(path)?.into(),
            (_, Endpoint::Abstract(_)) => return Err(ErrorKind::InvalidInput.into()),
        };
        self.own_connections += usize::from(matches!(self.socket, Socket::Tcp(_) | Socket::Unix(_)));
        Ok(connected)
    }
}

fn open_both_ways(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(libc::O_NOCTTY | libc::O_NOFOLLOW).open(path)
}

/// The master side and the path of the other, which stays open so that the master never reads a hang-up.
fn open_terminal(kept: &mut Vec<OwnedFd>) -> io::Result<(OwnedFd, PathBuf)> {
    let terminal = nix::pty::openpty(None, None)?;
    for side in [&terminal.master, &terminal.slave] {
        fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    let path = nix::unistd::ttyname(&terminal.slave)?;
    kept.push(terminal.slave);
    Ok((terminal.master, path))
}
