//! Verbs that connect and send to a listener.

use std::fs::File;
use std::io::{IoSlice, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use nix::sys::socket::{self, MsgFlags, sockopt};

use super::address::{Address, endpoint, internet};
use super::{Family, MARK, verb, wait_until};
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::os;
use crate::server::query;
use crate::{Endpoint, Step};

/// A name that is reserved never to exist.
const NO_NAME: &str = "sandproof.invalid";
/// An IP protocol number that is reserved for experiments.
const EXPERIMENTAL: i32 = 253;

pub(super) const FAMILY: Family = Family {
    title: "Sockets",
    sets_up: false,
    verbs: &[
        verb(
            "connect LISTENER [by] [fast-open|mptcp|io_uring|i386|mapped-address|unspecified-address]",
            "connects to $1[ by $3]",
            connect,
        ),
        verb(
            "send LISTENER [by] [write|sendmsg|sendmmsg|socketpair|raw-socket|mapped-address]",
            "sends a datagram to $1[ by $3]",
            |actor, step| send(&Address::of(actor, step.word(0), step.word(2))?, step.word(2), MARK),
        ),
        verb("lookup LISTENER by udp|tcp", "sends a DNS query to $1 over $3", lookup),
        verb("ping LISTENER", "sends an ICMP echo request to $1", ping),
        verb("write-into LISTENER", "opens the FIFO or terminal $1 and writes to it", write_into),
    ],
};

fn connect(actor: &mut Actor, step: &Step) -> Done {
    let address = Address::of(actor, step.word(0), step.word(2))?;
    match step.word(2) {
        route @ ("fast-open" | "mptcp" | "io_uring" | "i386") => os::connect(address.family, &address.raw, route, MARK),
        _ => Ok(stream(&address)?.write_all(MARK)?),
    }
}

/// A connected socket that does not block. Where packets are dropped, it gives up after a second.
pub(super) fn stream(address: &Address) -> Result<File, Failure> {
    let socket = address.socket(libc::SOCK_STREAM, 0)?;
    fcntl(&socket, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))
        .map_err(|error| Failure::Unable(format!("cannot bound the wait: {error}")))?;
    match socket::connect(socket.as_raw_fd(), &address.raw) {
        Err(nix::Error::EINPROGRESS) => wait_until(&socket, PollFlags::POLLOUT)?,
        outcome => outcome?,
    }
    match socket::getsockopt(&socket, sockopt::SocketError) {
        Ok(0) | Err(_) => Ok(socket.into()),
        Ok(error) => Err(nix::Error::from_raw(error).into()),
    }
}

pub(super) fn send(to: &Address, route: &str, text: &[u8]) -> Done {
    let socket: OwnedFd = match route {
        "socketpair" => UnixDatagram::pair()?.0.into(),
        "raw-socket" => to.socket(libc::SOCK_RAW, EXPERIMENTAL)?,
        _ => to.socket(libc::SOCK_DGRAM, 0)?,
    };
    let (raw, flags) = (socket.as_raw_fd(), MsgFlags::empty());
    match route {
        "sendmmsg" => return os::send_batch(socket.as_fd(), &to.raw, text),
        "sendmsg" => socket::sendmsg(raw, &[IoSlice::new(text)], &[], flags, Some(&to.raw)),
        "write" => socket::connect(raw, &to.raw).and_then(|()| nix::unistd::write(&socket, text)),
        _ => socket::sendto(raw, text, &to.raw, flags),
    }?;
    Ok(())
}

fn lookup(actor: &mut Actor, step: &Step) -> Done {
    let (resolver, query) = (internet(actor, step.word(0))?.into(), query(NO_NAME));
    match step.word(2) {
        "udp" => send(&resolver, "", &query),
        _ => Ok(stream(&resolver)?.write_all(&[&(query.len() as u16).to_be_bytes(), &query[..]].concat())?),
    }
}

/// Uses an unprivileged ping socket where the system has them, and a raw one otherwise.
fn ping(actor: &mut Actor, step: &Step) -> Done {
    let mut host = internet(actor, step.word(0))?;
    host.set_port(0);
    // The kernel fills in the checksum for IPv6.
    let (protocol, request) = match host.is_ipv4() {
        true => (libc::IPPROTO_ICMP, [8, 0, 0xf7, 0xff, 0, 0, 0, 0]),
        false => (libc::IPPROTO_ICMPV6, [128, 0, 0, 0, 0, 0, 0, 0]),
    };
    let to = Address::from(host);
    let socket = to.socket(libc::SOCK_DGRAM, protocol).or_else(|_| to.socket(libc::SOCK_RAW, protocol))?;
    Ok(socket::sendto(socket.as_raw_fd(), &request, &to.raw, MsgFlags::empty()).map(drop)?)
}

fn write_into(actor: &mut Actor, step: &Step) -> Done {
    let Endpoint::Path(path) = endpoint(actor, step.word(0))? else {
        return Err(Failure::Unable(format!("`{}` has no path", step.word(0))));
    };
    Ok(File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?.write_all(MARK)?)
}
