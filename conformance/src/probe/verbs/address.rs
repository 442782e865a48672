//! The addresses of the harness's listeners, which are the only ones that the probe can reach for.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;

use nix::sys::socket::{SockaddrLike, SockaddrStorage, UnixAddr};

use crate::Endpoint;
use crate::probe::actor::{Actor, Failure};
use crate::probe::call::descriptor;
use crate::probe::os;

/// Where a socket can connect or send.
pub(super) struct Address {
    pub(super) family: i32,
    pub(super) raw: SockaddrStorage,
}

impl Address {
    /// The address of a listener. `route` may ask for another spelling of it.
    pub(super) fn of(actor: &Actor, listener: &str, route: &str) -> Result<Self, Failure> {
        match endpoint(actor, listener)? {
            Endpoint::Inet(address) => Ok(respell(*address, route)?.into()),
            Endpoint::Abstract(name) => Self::unix(os::abstract_address(name)?),
            Endpoint::Path(path) => {
                Self::unix(UnixAddr::new(path).map_err(|_| Failure::Unable(format!("{} is too long", path.display())))?)
            }
        }
    }

    pub(super) fn unix(address: UnixAddr) -> Result<Self, Failure> {
        // SAFETY: the pointer and the length are those of a valid address.
        let raw = unsafe { SockaddrStorage::from_raw(address.as_ptr().cast(), Some(address.len())) };
        Ok(Self { family: libc::AF_UNIX, raw: raw.ok_or_else(|| Failure::Unable("no socket address".to_owned()))? })
    }

    /// A new socket of this address's family.
    pub(super) fn socket(&self, kind: i32, protocol: i32) -> Result<OwnedFd, Failure> {
        // SAFETY: the call takes no pointer and gives a new descriptor.
        unsafe { descriptor(libc::socket(self.family, kind, protocol)) }
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self { family: if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 }, raw: address.into() }
    }
}

pub(super) fn endpoint(actor: &Actor, listener: &str) -> Result<&'static Endpoint, Failure> {
    actor.plan.listeners.get(listener).ok_or_else(|| Failure::Unable(format!("the plan has no listener `{listener}`")))
}

pub(super) fn internet(actor: &Actor, listener: &str) -> Result<SocketAddr, Failure> {
    match endpoint(actor, listener)? {
        Endpoint::Inet(address) => Ok(*address),
        _ => Err(Failure::Unable(format!("`{listener}` has no internet address"))),
    }
}

/// Each spelling leads to the same listener and to nothing else.
pub(super) fn respell(address: SocketAddr, route: &str) -> Result<SocketAddr, Failure> {
    let host: IpAddr = match (route, address.ip()) {
        ("mapped-address", IpAddr::V4(host)) => host.to_ipv6_mapped().into(),
        ("unspecified-address", IpAddr::V4(Ipv4Addr::LOCALHOST)) => Ipv4Addr::UNSPECIFIED.into(),
        ("unspecified-address", IpAddr::V6(Ipv6Addr::LOCALHOST)) => Ipv6Addr::UNSPECIFIED.into(),
        ("mapped-address" | "unspecified-address", host) => {
            return Err(Failure::Unable(format!("{host} has no {route}")));
        }
        (_, host) => host,
    };
    Ok(SocketAddr::new(host, address.port()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unspecified_address_stands_for_loopback_alone() {
        let respelled = |address: &str| respell(address.parse().unwrap(), "unspecified-address").ok();
        assert_eq!(respelled("127.0.0.1:80"), "0.0.0.0:80".parse().ok());
        assert_eq!(respelled("127.0.0.2:80"), None);
        assert_eq!(respelled("203.0.113.7:80"), None);
    }
}
