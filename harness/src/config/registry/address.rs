//! The form of a network address in the registry: `host:port`.

use std::net::Ipv6Addr;

use sandproof_input::Problem;

use crate::config::Located;

pub(super) fn check(address: &Located<&str>) -> Result<(), Problem> {
    fault(address.value).map_or(Ok(()), |fault| {
        let help = "write host:port, as in \"api.example.com:443\" or \"[::1]:8080\"";
        Err(address.problem(format!("the address {fault}"), help))
    })
}

fn fault(address: &str) -> Option<&'static str> {
    if address.contains('/') {
        return Some("is a URL or a range");
    }
    let Some((host, port)) = address.rsplit_once(':').filter(|_| !address.ends_with(']')) else {
        return Some("has no port");
    };
    if !port.bytes().all(|byte| byte.is_ascii_digit()) || !matches!(port.parse::<u16>(), Ok(1..)) {
        return Some("needs a port from 1 to 65535");
    }
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) => inner.parse::<Ipv6Addr>().is_ok(),
        None => host.split('.').all(is_label),
    };
    (!is_host).then_some("does not name one host")
}

#[cfg(test)]
mod tests {
    use super::fault;

    #[test]
    fn one_host_and_one_port_are_needed() {
        for good in ["example.com:443", "localhost:1", "192.0.2.1:65535", "[::1]:80"] {
            assert_eq!(fault(good), None, "{good}");
        }
        for bad in ["a", "a:", ":80", "a:0", "a:65536", "a:+1", "::1:80", "[::1]", "https://a:1", "*.a:1", "a b:1"] {
            assert!(fault(bad).is_some(), "{bad}");
        }
    }
}
