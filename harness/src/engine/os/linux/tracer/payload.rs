//! Reads the destination out of what is sent to a name server or a proxy.

/// The name in a DNS query.
pub(super) fn queried_name(packet: &[u8]) -> Option<String> {
    let (header, mut rest) = packet.split_first_chunk::<12>()?;
    if header[2] & 0xf8 != 0 || header[4..6] != [0, 1] {
        return None;
    }
    let mut labels = Vec::new();
    loop {
        let (&size, after) = rest.split_first().filter(|(size, _)| **size < 64)?;
        if size == 0 {
            return Some(labels.join("."));
        }
        let (label, after) = after.split_at_checked(size.into())?;
        labels.push(label.to_ascii_lowercase().escape_ascii().to_string());
        rest = after;
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct ProxyRequest {
    /// `host:port`, in lower case.
    pub(super) target: String,
    /// Whether all that follows is for the target.
    pub(super) is_tunnel: bool,
}

/// The request to an HTTP proxy that `bytes` begin with.
pub(super) fn proxy_request(bytes: &[u8]) -> Option<ProxyRequest> {
    let text = String::from_utf8_lossy(bytes).to_ascii_lowercase();
    let mut words = text.splitn(3, ' ');
    let (method, target) = (words.next()?, words.next()?);
    // A long URL may run past what was read, but then its host has been seen whole.
    let is_whole = words.next().map_or(target.matches('/').count() > 2, |rest| rest.starts_with("http/"));
    if !is_whole || !method.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let is_tunnel = method == "connect";
    Some(ProxyRequest { target: if is_tunnel { target.to_owned() } else { authority(target)? }, is_tunnel })
}

/// The `host:port` of a URL.
pub(super) fn authority(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let has_port = host.contains(':') && !host.ends_with(']');
    Some(if has_port { host.to_owned() } else { format!("{host}:{}", if scheme == "https" { 443 } else { 80 }) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_gives_its_name_and_anything_else_nothing() {
        let query = b"id\x01\0\0\x01\0\0\0\0\0\0\x03API\x04test\0\0\x01\0\x01";
        assert_eq!(queried_name(query).unwrap(), "api.test");
        assert_eq!(queried_name(&query[..18]), None);
        assert_eq!(queried_name(b"some other datagram"), None);
    }

    #[test]
    fn a_request_gives_the_host_that_the_proxy_would_reach() {
        let target = |text: &str| proxy_request(text.as_bytes()).map(|request| request.target);
        assert_eq!(target("CONNECT A.test:443 HTTP/1.1\r\n").unwrap(), "a.test:443");
        assert_eq!(target("GET http://a.test:1@b.test/x:2 HTTP/1.1\r\n").unwrap(), "b.test:80");
        assert_eq!(target("GET http://[::1]/long").unwrap(), "[::1]:80");
        assert_eq!(target("GET http://a.test"), None);
        assert_eq!(target("see http://a.test/ for more"), None);
    }
}
