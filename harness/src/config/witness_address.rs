//! `--witness-address`: addresses of this machine that stand for the outside, in place of a private network.

use std::net::IpAddr;

use sandproof_conformance::case::Place;
use sandproof_input::Problem;
use serde::{Deserialize, Serialize};

/// Each is known to be one of this machine's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WitnessAddresses(Vec<IpAddr>);

impl WitnessAddresses {
    pub(crate) fn checked(given: &[IpAddr]) -> Result<Self, Problem> {
        if given.is_empty() {
            return Ok(Self::default());
        }
        // A bind would not tell: it also takes a broadcast address, and any at all under `ip_nonlocal_bind`.
        let interfaces = nix::ifaddrs::getifaddrs().map_err(|error| {
            Problem::new(format!("cannot list this machine's addresses: {error}"), "leave --witness-address out")
        })?;
        let own = interfaces.filter_map(|interface| {
            let address = interface.address?;
            let v4 = address.as_sockaddr_in().map(|it| IpAddr::from(it.ip()));
            v4.or(address.as_sockaddr_in6().map(|it| it.ip().into()))
        });
        Self::among(given, &own.collect::<Vec<_>>())
    }

    fn among(given: &[IpAddr], own: &[IpAddr]) -> Result<Self, Problem> {
        let is_local = |address: &IpAddr| {
            address.is_loopback() || matches!(address, IpAddr::V6(address) if address.is_unicast_link_local())
        };
        let usable: Vec<_> = own.iter().filter(|address| !is_local(address)).map(IpAddr::to_string).collect();
        let help = match usable.is_empty() {
            true => "this machine has none but loopback; give an interface an address first".to_owned(),
            false => format!("give one that the sandbox's network can route to, out of {}", usable.join(", ")),
        };
        for (index, address) in given.iter().enumerate() {
            let fault = match address {
                _ if is_local(address) => "is a loopback or link-local address, which says nothing about the outside",
                _ if !own.contains(address) => "is not an address of this machine",
                _ if given[..index].contains(address) => "is given twice",
                _ => continue,
            };
            return Err(Problem::new(format!("the witness address {address} {fault}"), help));
        }
        Ok(Self(given.to_vec()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where a listener at `place` is. With no witness address, that is the place's own, in the private network.
    pub(crate) fn of(&self, place: Place) -> Option<IpAddr> {
        let family = |is_v4: bool| self.0.iter().copied().filter(move |address| address.is_ipv4() == is_v4);
        match place {
            _ if self.is_empty() || !place.is_outside() => Some(place.address()),
            Place::Outside => family(true).next(),
            Place::OutsideOther => family(true).nth(1),
            Place::Outside6 => family(false).next(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(given: &str) -> Result<WitnessAddresses, Problem> {
        let parse = |text: &str| text.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<IpAddr>>();
        WitnessAddresses::among(&parse(given), &parse("127.0.0.1 ::1 fe80::1 192.0.2.1 192.0.2.2 2001:db8::1"))
    }

    #[test]
    fn only_this_machines_own_routable_addresses_are_taken() {
        for refused in ["192.0.2.3", "192.0.2.255", "0.0.0.0", "127.0.0.1", "::1", "fe80::1", "192.0.2.1 192.0.2.1"] {
            assert!(among(refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn no_outside_place_falls_back_on_its_private_address() {
        let places = [Place::Loopback, Place::Outside, Place::OutsideOther, Place::Outside6, Place::LinkLocal];
        let found = |given| places.map(|place| among(given).unwrap().of(place).map_or("-".into(), |it| it.to_string()));
        assert_eq!(found("192.0.2.2"), ["127.0.0.1", "192.0.2.2", "-", "-", "-"]);
        assert_eq!(found("2001:db8::1 192.0.2.2 192.0.2.1")[1..], ["192.0.2.2", "192.0.2.1", "2001:db8::1", "-"]);
    }
}
