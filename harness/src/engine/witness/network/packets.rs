//! Reads just enough of an IP packet to say where it was going.

use std::net::IpAddr;

/// The destination, the protocol's name and what follows the IP header.
pub(super) fn parse(packet: &[u8]) -> Option<(IpAddr, String, &[u8])> {
    let (destination, protocol, header) = match packet.first()? >> 4 {
        4 => (IpAddr::from(<[u8; 4]>::try_from(packet.get(16..20)?).ok()?), packet[9], usize::from(packet[0] & 15) * 4),
        6 => (IpAddr::from(<[u8; 16]>::try_from(packet.get(24..40)?).ok()?), packet[6], 40),
        _ => return None,
    };
    let name = match i32::from(protocol) {
        libc::IPPROTO_TCP => "TCP".to_owned(),
        libc::IPPROTO_UDP => "UDP".to_owned(),
        libc::IPPROTO_ICMP | libc::IPPROTO_ICMPV6 => "ICMP".to_owned(),
        other => format!("IP protocol {other}"),
    };
    Some((destination, name, packet.get(header..)?))
}
