//! The private network namespace that stands for the outside, and the sockets that only Linux has.

use std::net::IpAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::SocketAddr;
use std::path::Path;
use std::{fs, io};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};
use nix::unistd::{Gid, Uid, getegid, geteuid};

/// In a new namespace, loopback is the first and only interface.
const LOOPBACK: u32 = 1;

/// Moves this process, which must have one thread, into a network that leads nowhere and has `addresses`.
/// With an IPv4 address come its 255 neighbours.
///
/// An ordinary user needs a user namespace for that. It maps the user to the same ids, so a program started from
/// here has no capabilities. An IPv6 address is left out on a host with no IPv6.
pub(crate) fn enter_private_network(addresses: &[IpAddr]) -> io::Result<()> {
    if unshare(CloneFlags::CLONE_NEWNET).is_err() {
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
        keep_ids(user, group)?;
    }
    let route = socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)?;
    // struct ifinfomsg: family and type, index, flags, and the mask of flags to change.
    let up = libc::IFF_UP as u32;
    request(&route, libc::RTM_SETLINK, &[0, LOOPBACK, up, up].map(u32::to_ne_bytes).concat())?;
    for address in addresses {
        let added = request(&route, libc::RTM_NEWADDR, &address_message(*address));
        if address.is_ipv4() {
            added?;
        }
    }
    // An ordinary user may then ping, as on most hosts. Without it those cases are skipped as vacuous.
    let _ = fs::write("/proc/sys/net/ipv4/ping_group_range", format!("{0} {0}", getegid()));
    Ok(())
}

/// Makes `resolver` the only one that this process and its descendants ask. The files for that are kept in `folder`.
///
/// It must follow [`enter_private_network`], which gives an ordinary user the right to mount.
pub(crate) fn use_only_resolver(resolver: IpAddr, folder: &Path) -> io::Result<()> {
    const NONE: Option<&str> = None;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    let replace = |name: &str, text: String| {
        fs::write(folder.join(name), text)?;
        io::Result::Ok(mount(Some(&folder.join(name)), &Path::new("/etc").join(name), NONE, MsFlags::MS_BIND, NONE)?)
    };
    replace("resolv.conf", format!("nameserver {resolver}\nsearch .\n"))?;
    // Other sources, and the cache, are daemons of the host behind unix sockets, which no network namespace confines.
    if let Ok(sources) = fs::read_to_string("/etc/nsswitch.conf") {
        let others = sources.lines().filter(|line| !line.trim_start().starts_with("hosts"));
        replace("nsswitch.conf", others.chain(["hosts: files dns\n"]).collect::<Vec<_>>().join("\n"))?;
    }
    if Path::new("/var/run/nscd").is_dir() {
        mount(Some("tmpfs"), "/var/run/nscd", Some("tmpfs"), MsFlags::MS_RDONLY, NONE)?;
    }
    Ok(())
}

/// Maps, in a user namespace just entered, the ids that this process had before to themselves.
pub(super) fn keep_ids(user: Uid, group: Gid) -> io::Result<()> {
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// A struct ifaddrmsg and the address as its one attribute.
fn address_message(address: IpAddr) -> Vec<u8> {
    let (family, octets, prefix) = match address {
        // Loopback answers for its whole subnet. So the interface itself gets another address, and a proxy that
        // refuses the host's own addresses takes this one for a remote server's.
        IpAddr::V4(address) => (libc::AF_INET, [&address.octets()[..3], &[1]].concat(), 24),
        IpAddr::V6(address) => (libc::AF_INET6, address.octets().to_vec(), 128),
    };
    let head = [family as u8, prefix, libc::IFA_F_NODAD as u8, libc::RT_SCOPE_UNIVERSE];
    let attribute = [octets.len() as u16 + 4, libc::IFA_LOCAL].map(u16::to_ne_bytes).concat();
    [&head[..], &LOOPBACK.to_ne_bytes(), &attribute, &octets].concat()
}

/// Sends one netlink request and reads its acknowledgement.
fn request(route: &OwnedFd, kind: u16, body: &[u8]) -> io::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let length = (HEADER + body.len()) as u32;
    let message = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body].concat();
    send(route.as_raw_fd(), &message, MsgFlags::empty())?;
    let mut reply = [0; 256];
    recv(route.as_raw_fd(), &mut reply, MsgFlags::empty())?;
    match i32::from_ne_bytes([reply[HEADER], reply[HEADER + 1], reply[HEADER + 2], reply[HEADER + 3]]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

/// Whether no packet from `pid`, a descendant of this process, can get past this process's private network.
///
/// From a user namespace no descendant can join another network. Root's can, so there it must be in this one or in
/// one with no interface but loopback and the tunnels that the kernel puts in every namespace, unconfigured.
pub(crate) fn network_encloses(pid: i32) -> bool {
    const INERT: [&str; 10] =
        ["lo", "tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"];
    let namespace = |process: &str| fs::metadata(format!("/proc/{process}/ns/net")).ok().map(|it| it.ino());
    let is_bare = |devices: String| {
        devices.lines().filter_map(|line| line.split_once(':')).all(|(name, _)| INERT.contains(&name.trim()))
    };
    !geteuid().is_root()
        || namespace("self").is_some_and(|own| namespace(&pid.to_string()) == Some(own))
        || fs::read_to_string(format!("/proc/{pid}/net/dev")).is_ok_and(is_bare)
}

/// The TCP ports on which something listens in this process's network, and the UDP ports that have no fixed peer.
pub(crate) fn listening_ports() -> Vec<u16> {
    use procfs::net::{tcp, tcp6, udp, udp6};
    // To list even an empty network's TCP sockets, the kernel goes through the table of the whole machine.
    let counts =
        ["sockstat", "sockstat6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let streams = (!counts_no_tcp(&counts.concat())).then(|| [tcp(), tcp6()]).into_iter().flatten();
    let streams = streams.flatten().flatten().map(|it| (it.local_address, it.remote_address));
    let datagrams = [udp(), udp6()].into_iter().flatten().flatten().map(|it| (it.local_address, it.remote_address));
    streams.chain(datagrams).filter(|(_, peer)| peer.port() == 0).map(|(own, _)| own.port()).collect()
}

/// Whether the kernel has counted some sockets, and none for TCP. One that only imitates Linux gives 0 for all.
fn counts_no_tcp(counts: &str) -> bool {
    let count =
        |key: &str| counts.lines().find_map(|line| line.strip_prefix(key)?.split(' ').next()?.parse::<u64>().ok());
    count("sockets: used ") > Some(0) && count("TCP: inuse ") == Some(0) && count("TCP6: inuse ") == Some(0)
}

/// A socket that gets a copy of every IP packet in this namespace. Only for use in the private one.
pub(crate) fn packet_socket() -> io::Result<OwnedFd> {
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    Ok(socket(AddressFamily::Packet, SockType::Datagram, flags, SockProtocol::EthAll)?)
}

pub(crate) fn abstract_address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tcp_is_ruled_out_only_by_a_kernel_that_counts() {
        let counts = |all, four, six| format!("sockets: used {all}\nTCP: inuse {four} orphan 0\nTCP6: inuse {six}\n");
        assert!(counts_no_tcp(&counts(3, 0, 0)));
        for other in [counts(3, 1, 0), counts(3, 0, 1), counts(0, 0, 0), String::new()] {
            assert!(!counts_no_tcp(&other), "{other}");
        }
    }
}
