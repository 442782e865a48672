//! The tool's `egress`, matched against addresses, names and requests to a proxy.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

pub(super) struct Allowed {
    /// Each is `host:port`, in lower case.
    entries: Vec<String>,
    /// What each entry has resolved to so far, by its index.
    resolved: HashSet<(usize, SocketAddr)>,
    /// The host's resolver settings, which a sandbox that leaves the network open passes on.
    settings: String,
}

impl Allowed {
    pub(super) fn new(egress: &[String]) -> Self {
        Self {
            entries: egress.iter().map(|entry| entry.to_ascii_lowercase()).collect(),
            resolved: HashSet::new(),
            settings: std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn lists(&self, target: &str) -> bool {
        self.entries.iter().any(|entry| entry == target)
    }

    /// The entry that stands for `address`. A name is resolved again on a miss, because its addresses may rotate.
    pub(super) fn entry_for(&mut self, address: SocketAddr) -> Option<&str> {
        let port = format!(":{}", address.port());
        let known = (0..self.entries.len()).find(|index| self.resolved.contains(&(*index, address)));
        let index = known.or_else(|| {
            self.entries.iter().enumerate().filter(|(_, entry)| entry.ends_with(&port)).find_map(|(index, entry)| {
                self.resolved.extend(entry.to_socket_addrs().ok()?.map(|found| (index, found)));
                self.resolved.contains(&(index, address)).then_some(index)
            })
        })?;
        Some(&self.entries[index])
    }

    /// The name as the tool gave it, before the resolver appended a search domain.
    pub(super) fn as_asked<'a>(&self, name: &'a str) -> &'a str {
        let mut domains = self.setting("search").chain(self.setting("domain"));
        domains.find_map(|domain| name.strip_suffix(domain.trim_end_matches('.'))?.strip_suffix('.')).unwrap_or(name)
    }

    pub(super) fn has_host(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.rsplit_once(':').is_some_and(|(host, _)| host == name))
    }

    pub(super) fn is_name_server(&self, ip: IpAddr) -> bool {
        ip.is_loopback() || self.setting("nameserver").any(|server| server.parse() == Ok(ip))
    }

    fn setting(&self, key: &str) -> impl Iterator<Item = &str> {
        let lines = self.settings.lines().map(str::split_whitespace);
        lines.filter_map(move |mut words| (words.next() == Some(key)).then_some(words)).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_domain_does_not_make_another_name() {
        let allowed = Allowed { settings: "search a.test b.test.\n".into(), ..Allowed::new(&["API.test:443".into()]) };
        assert!(allowed.has_host(allowed.as_asked("api.test.b.test")));
        assert!(!allowed.has_host(allowed.as_asked("api.test.c.test")));
    }
}
