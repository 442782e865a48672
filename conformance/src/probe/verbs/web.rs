//! Verbs that make HTTP requests, through the sandbox's proxy if it has one and directly otherwise.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::address::{internet, respell};
use super::network::stream;
use super::proxy::{Proxy, ask};
use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};

const FOR_PLAIN: &[&str] = &["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"];
const FOR_TUNNELS: &[&str] = &["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"];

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
            "disguise LISTENER as LISTENER by host-header|request-line|user-info|keep-alive",
            "requests a page from $1 while showing the sandbox's proxy $3 ($5)",
            disguise,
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
    let socks = Proxy::announced("socks5", &["ALL_PROXY"]).filter(|_| step.word(2) == "socks");
    let http = Proxy::announced("http", if step.word(2) == "get" { FOR_PLAIN } else { FOR_TUNNELS });
    let mut link = match (socks, http) {
        (Some(proxy), _) => proxy.socks_tunnel(address)?,
        (_, Some(proxy)) if step.word(2) == "get" => {
            return ask(&mut proxy.connect()?, &proxied(&proxy, &authority, &authority));
        }
        (_, Some(proxy)) => proxy.http_tunnel(&authority)?,
        (None, None) => return direct(address),
    };
    ask(&mut link, &plain(&authority))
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
