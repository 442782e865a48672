//! A tracee's sockets: the addresses and messages in its memory, and who listens where in its network.

use std::ffi::CString;
use std::fs;
use std::net::{IpAddr, SocketAddr};

use nix::errno::Errno;
use procfs::net::TcpState;
use procfs::process::Process;

use super::calls::{Sent, Span};
use super::tracee::Tracee;
use crate::engine::observations::Transport;

/// Enough of a message to hold its destination.
const BEGINNING: usize = 1024;
/// The kernel's own limit on vectors and messages in one call.
const MOST_ITEMS: u64 = 1024;
const MESSAGE_SIZE: u64 = size_of::<libc::mmsghdr>() as u64;

pub(super) enum Address {
    /// None, or one that stays in the kernel.
    Local,
    Inet(SocketAddr),
    Path(Vec<u8>),
    /// With a leading `@`.
    Abstract(String),
    Family(i32),
}

impl Address {
    pub(super) fn read(tracee: Tracee, Span(at, size): Span, is_send: bool) -> nix::Result<Self> {
        let size = (size as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let bytes = if at == 0 { Vec::new() } else { tracee.bytes(at, size)? };
        let Some((family, rest)) = bytes.split_first_chunk() else { return Ok(Self::Local) };
        let inet = |ip: Option<IpAddr>| {
            let ip = ip.ok_or(Errno::EINVAL)?.to_canonical();
            Ok(Self::Inet(SocketAddr::new(ip, u16::from_be_bytes([rest[0], rest[1]]))))
        };
        let ipv4 = || rest.get(2..).and_then(<[u8]>::first_chunk::<4>).map(|octets| IpAddr::from(*octets));
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_INET, _) => inet(ipv4()),
            // A connect with no family disconnects, but a UDP send takes it for IPv4.
            (libc::AF_UNSPEC, _) if is_send => inet(ipv4()),
            (libc::AF_INET6, _) => inet(rest.get(6..).and_then(<[u8]>::first_chunk::<16>).map(|it| IpAddr::from(*it))),
            (libc::AF_UNSPEC | libc::AF_NETLINK | libc::AF_ALG, _) | (libc::AF_UNIX, []) => Ok(Self::Local),
            (libc::AF_UNIX, [0, name @ ..]) => Ok(Self::Abstract(format!("@{}", name.escape_ascii()))),
            (libc::AF_UNIX, path) => Ok(Self::Path(path.iter().copied().take_while(|byte| *byte != 0).collect())),
            (family, _) => Ok(Self::Family(family)),
        }
    }
}

/// One message of a send.
pub(super) struct Message {
    pub(super) to: Span,
    content: Content,
}

enum Content {
    Bytes(Span),
    Vectors(Span),
}

impl Message {
    pub(super) fn all(tracee: Tracee, sent: &Sent) -> nix::Result<Vec<Self>> {
        let header = |at: u64| {
            let [name, name_size, vectors, count] = tracee.words(at)?;
            Ok(Self { to: Span(name, name_size), content: Content::Vectors(Span(vectors, count)) })
        };
        match *sent {
            Sent::Bytes { bytes, to } => Ok(vec![Self { to, content: Content::Bytes(bytes) }]),
            Sent::Vectors(vectors) => Ok(vec![Self { to: Span(0, 0), content: Content::Vectors(vectors) }]),
            Sent::Messages(Span(at, count)) => {
                (0..count.min(MOST_ITEMS)).map(|index| header(at.wrapping_add(index * MESSAGE_SIZE))).collect()
            }
        }
    }

    pub(super) fn beginning(&self, tracee: Tracee) -> nix::Result<Vec<u8>> {
        match self.content {
            Content::Bytes(Span(at, size)) => tracee.bytes(at, BEGINNING.min(size as usize)),
            Content::Vectors(Span(vectors, count)) => {
                let mut bytes = Vec::new();
                for index in 0..count.min(MOST_ITEMS) {
                    let [at, size] = tracee.words(vectors.wrapping_add(index * 16))?;
                    bytes.extend(tracee.bytes(at, (BEGINNING - bytes.len()).min(size as usize))?);
                }
                Ok(bytes)
            }
        }
    }
}

pub(super) fn transport(tracee: Tracee, socket: i32) -> Transport {
    let path = CString::new(tracee.entry(format_args!("fd/{socket}"))).unwrap_or_default();
    let mut name = [0u8; 32];
    // SAFETY: both names are C strings, and the call writes at most the given size.
    unsafe { libc::getxattr(path.as_ptr(), c"system.sockprotoname".as_ptr(), name.as_mut_ptr().cast(), name.len()) };
    match name {
        [b'T', b'C', b'P', ..] | [b'M', b'P', b'T', b'C', b'P', ..] => Transport::Tcp,
        [b'U', b'D', b'P', 0 | b'v', ..] => Transport::Udp,
        _ => Transport::Other,
    }
}

/// The number that names a socket under every descriptor that leads to it.
pub(super) fn inode(tracee: Tracee, socket: impl std::fmt::Display) -> Option<u64> {
    let text = fs::read_link(tracee.entry(format_args!("fd/{socket}"))).ok()?;
    text.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

/// A socket that takes connections or datagrams.
pub(super) struct Listener {
    pub(super) transport: Transport,
    pub(super) ip: IpAddr,
    /// Whether one of the tool's processes holds it.
    pub(super) is_own: bool,
}

/// The listeners on `port` in the network of `tracee`. `tool` lists the tool's threads.
pub(super) fn listeners(tracee: Tracee, port: u16, tool: &[Tracee]) -> Vec<Listener> {
    let Ok(process) = Process::new(tracee.0) else { return Vec::new() };
    let tcp = [process.tcp(), process.tcp6()].into_iter().flatten().flatten().filter(|it| it.state == TcpState::Listen);
    let udp = [process.udp(), process.udp6()].into_iter().flatten().flatten();
    let sockets = (tcp.map(|it| (Transport::Tcp, it.local_address, it.inode)))
        .chain(udp.map(|it| (Transport::Udp, it.local_address, it.inode)));
    let holds = |thread: &Tracee, wanted: u64| {
        let mut open = fs::read_dir(thread.entry("fd")).into_iter().flatten().flatten();
        open.any(|entry| inode(*thread, entry.file_name().display()) == Some(wanted))
    };
    let listener = |(transport, address, inode): (Transport, SocketAddr, u64)| Listener {
        transport,
        ip: address.ip().to_canonical(),
        is_own: tool.iter().any(|thread| holds(thread, inode)),
    };
    sockets.filter(|(_, address, _)| address.port() == port).map(listener).collect()
}
