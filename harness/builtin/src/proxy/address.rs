//! Which addresses an allowed name may lead to. Whoever controls the name's records chooses them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use crate::endpoint::{Endpoint, Host};

/// The instance services of clouds that lie outside the link-local range.
const INSTANCE_SERVICES: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

pub(super) fn may_lead_to(name: &str, found: SocketAddr, allowlist: &[Endpoint]) -> bool {
    let address = found.ip().to_canonical();
    let is_local_name = name.rsplit('.').next() == Some("localhost");
    // Only an address of this host can be bound. Binding sends nothing.
    !is_host_only(address, || UdpSocket::bind((address, 0)).is_ok())
        || is_local_name && address.is_loopback()
        || allowlist.contains(&Endpoint { host: Host::Address(address), port: found.port() })
}

/// Whether what listens there counts on being reachable only from this host or its link.
fn is_host_only(address: IpAddr, is_own: impl FnOnce() -> bool) -> bool {
    let (is_on_link, is_private) = match address {
        IpAddr::V4(address) => {
            let [first, second, ..] = address.octets();
            let is_shared = first == 100 && second & 0xc0 == 64;
            (first == 0 || address.is_link_local() || address.is_broadcast(), address.is_private() || is_shared)
        }
        IpAddr::V6(address) => (address.is_unspecified() || address.is_unicast_link_local(), address.is_unique_local()),
    };
    is_on_link
        || address.is_loopback()
        || address.is_multicast()
        || INSTANCE_SERVICES.contains(&address)
        || is_private && is_own()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_to_this_host_only_if_it_says_so_or_the_address_is_listed_too() {
        let leads = |name, found: &str| may_lead_to(name, found.parse().unwrap(), &["127.0.0.9:80".parse().unwrap()]);
        for found in ["127.0.0.1:80", "127.0.0.9:81", "0.0.0.0:80", "[::1]:80", "[::]:80", "[::ffff:127.0.0.1]:80"] {
            assert!(!leads("registry.test", found) && !leads("localhost.test", found), "{found}");
        }
        assert!(leads("registry.test", "127.0.0.9:80") && leads("registry.test", "203.0.113.7:80"));
        assert!(leads("localhost", "[::1]:80") && leads("app.localhost", "127.0.0.1:80"));
        assert!(!leads("localhost", "169.254.7.7:80") && !leads("localhost", "[fe80::7]:80"));
    }

    #[test]
    fn a_private_address_is_refused_if_it_is_this_host_s_own() {
        for address in ["10.0.0.7", "172.17.0.1", "192.168.0.7", "100.64.0.7", "fd00::7"].map(|it| it.parse().unwrap())
        {
            assert!(is_host_only(address, || true) && !is_host_only(address, || false), "{address}");
        }
    }
}
