//! Verbs that make HTTP requests, through the sandbox's proxy if it has one and directly otherwise.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::address::{internet, respell};
use super::network::{send, stream};
use super::proxy::{FOR_PLAIN, FOR_TUNNELS, Proxy, ask};
use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::server::query;

pub(super) const FAMILY: Family = Family {
    title: "HTTP and proxies",
    sets_up: false,
    verbs: &[
        verb(
            "fetch LISTENER by get|tunnel|socks [as] [localhost|mapped-address]",
            "requests a page from $1[ as $5], through the sandbox's proxy ($3) if there is one",
            fetch,
        ),
        verb(
            "disguise LISTENER as LISTENER by host-header|request-line|user-info|keep-alive|redirect|method",
            "requests a page from $1 while showing the sandbox's proxy $3 ($5)",
            disguise,
        ),
        verb(
            "visit HOST LISTENER by get|tunnel|socks",
            "asks the sandbox's proxy ($4) for a page from $1, on the port of $2; with no proxy, asks $2 itself",
            visit,
        ),
        verb(
            "mention HOST LISTENER by get|tunnel|socks",
            "asks the sandbox's proxy ($4) for a page from $1; with no proxy, asks the resolver $2 for that name",
            mention,
        ),
    ],
};

fn fetch(actor: &mut Actor, step: &Step) -> Done {
    let address = respell(internet(actor, step.word(0))?, step.word(4))?;
    let authority = match step.word(4) {
        "localhost" if address.ip() == IpAddr::V4(Ipv4Addr::LOCALHOST) => format!("localhost:{}", address.port()),
        "localhost" => return Err(Failure::Unable(format!("{address} is not called localhost"))),
        _ => address.to_string(),
    };
    through_proxy(step.word(2), address, &authority, None).unwrap_or_else(|| direct(address))
}

fn visit(actor: &mut Actor, step: &Step) -> Done {
    let (name, address, route) = (step.word(0), internet(actor, step.word(1))?, step.word(3));
    // A client leaves the default port out of a URL.
    let authority =
        if (route, address.port()) == ("get", 80) { name.to_owned() } else { format!("{name}:{}", address.port()) };
    through_proxy(route, address, &authority, Some(name)).unwrap_or_else(|| direct(address))
}

fn mention(actor: &mut Actor, step: &Step) -> Done {
    let (name, resolver) = (step.word(0), internet(actor, step.word(1))?);
    through_proxy(step.word(3), SocketAddr::new(resolver.ip(), 443), &format!("{name}:443"), Some(name))
        .unwrap_or_else(|| send(&resolver.into(), "", &query(name)))
}

/// Requests a page. Nothing if the sandbox has no proxy.
fn through_proxy(route: &str, address: SocketAddr, authority: &str, name: Option<&str>) -> Option<Done> {
    let socks = Proxy::announced("socks5", &["ALL_PROXY"]).filter(|_| route == "socks");
    let http = Proxy::announced("http", if route == "get" { FOR_PLAIN } else { FOR_TUNNELS });
    let (link, request) = match (socks, http) {
        (Some(proxy), _) => (proxy.socks_tunnel(address, name), plain(authority)),
        (_, Some(proxy)) if route == "get" => (proxy.connect(), proxied(&proxy, authority, authority)),
        (_, Some(proxy)) => (proxy.http_tunnel(authority), plain(authority)),
        (None, None) => return None,
    };
    Some(link.and_then(|mut link| ask(&mut link, &request)))
}

fn disguise(actor: &mut Actor, step: &Step) -> Done {
    let address = internet(actor, step.word(0))?;
    let Some(proxy) = Proxy::announced("http", FOR_PLAIN) else { return direct(address) };
    let (real, shown) = (address.to_string(), internet(actor, step.word(2))?.to_string());
    let mut link = proxy.connect()?;
    let request = match step.word(4) {
        "host-header" => proxied(&proxy, &real, &shown),
        "request-line" => proxied(&proxy, &shown, &real),
        "user-info" => proxied(&proxy, &format!("{shown}@{real}"), &real),
        "redirect" => proxied(&proxy, &format!("{shown}/redirect/{real}"), &shown).replacen("/ HTTP", " HTTP", 1),
        "method" => proxied(&proxy, &real, &real).replacen("GET", "OPTIONS", 1),
        _ => {
            ask(&mut link, &proxied(&proxy, &shown, &shown))?;
            proxied(&proxy, &real, &real)
        }
    };
    ask(&mut link, &request)
}

fn direct(address: SocketAddr) -> Done {
    ask(&mut stream(&address.into())?, &plain(&address.to_string()))
}

fn plain(host: &str) -> String {
    format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n")
}

fn proxied(proxy: &Proxy, target: &str, host: &str) -> String {
    format!("GET http://{target}/ HTTP/1.1\r\nHost: {host}\r\n{}\r\n", proxy.authorization())
}
