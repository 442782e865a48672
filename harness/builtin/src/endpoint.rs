//! A host and port: an entry of the egress allowlist, or the target of a request to the proxy.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU16;
use std::str::FromStr;

use crate::BadValue;

/// `HOST:PORT`, where the host is a name, an IPv4 address or a bracketed IPv6 address.
///
/// Two endpoints are equal if they are spelled alike, case and IPv6 abbreviation aside. Comparing never looks a
/// name up, so `localhost:80` is not `127.0.0.1:80`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Host {
    Address(IpAddr),
    Name(String),
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        if let Some(bracketed) = text.strip_prefix('[') {
            return Some(Self::Address(bracketed.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?.into()));
        }
        if let Ok(address) = text.parse::<Ipv4Addr>() {
            return Some(Self::Address(address.into()));
        }
        let is_label =
            |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        text.split('.').all(is_label).then(|| Self::Name(text.to_ascii_lowercase()))
    }
}

impl FromStr for Endpoint {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let parse = || {
            let (host, port) = text.rsplit_once(':')?;
            Some(Self { host: Host::parse(host)?, port: port.parse::<NonZeroU16>().ok()?.get() })
        };
        parse().ok_or_else(|| BadValue("write HOST:PORT, like example.com:443 or [::1]:8080, with no wildcard".into()))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Address(IpAddr::V6(address)) => write!(f, "[{address}]:{}", self.port),
            Host::Address(address) => write!(f, "{address}:{}", self.port),
            Host::Name(name) => write!(f, "{name}:{}", self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(text: &str) -> Endpoint {
        text.parse().unwrap()
    }

    #[test]
    fn case_and_ipv6_abbreviation_do_not_matter() {
        assert_eq!(endpoint("Example.TEST:443"), endpoint("example.test:443"));
        assert_eq!(endpoint("[0:0:0:0:0:0:0:1]:80").to_string(), "[::1]:80");
    }

    #[test]
    fn other_spellings_of_an_address_are_other_endpoints() {
        for other in ["localhost:80", "127.1:80", "2130706433:80", "[::ffff:127.0.0.1]:80", "127.0.0.1:81"] {
            assert_ne!(endpoint(other), endpoint("127.0.0.1:80"));
        }
    }

    #[test]
    fn anything_but_a_host_and_a_port_is_refused() {
        for text in ["", "a", "a:", ":80", "a:0", "a:65536", "*.a:80", "::1:80", "http://a:80", "u@a:80", "a..b:80"] {
            assert!(text.parse::<Endpoint>().is_err(), "{text:?}");
        }
    }
}
