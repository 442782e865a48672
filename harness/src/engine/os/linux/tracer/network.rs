//! Rules on the calls that name addresses. A packet leaves only for an address that the tool's `egress` allows.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use nix::errno::Errno;

use super::allowed::Allowed;
use super::calls::{Sent, Span};
use super::files::Files;
use super::log::Log;
use super::payload;
use super::ruling::Ruling;
use super::sockets::{self, Address, Message};
use super::tracee::Tracee;
use crate::engine::observations::{Act, Reach, Transport, Zone};

const DNS_PORT: u16 = 53;
const MOST_PEERS: usize = 65_536;

/// The far end of a socket on which the content says where things go.
#[derive(Clone, Copy, PartialEq)]
enum Peer {
    NameServer(IpAddr),
    /// The sandbox's proxy, before the first request.
    Proxy,
    /// The same after a plain request. A body or another request may follow.
    ProxyInUse,
}

pub(super) struct Network {
    allowed: Allowed,
    /// Each `host:port` that the sandbox has named as its proxy.
    proxies: Vec<String>,
    /// By the socket's inode.
    peers: HashMap<u64, Peer>,
}

/// One call on a socket, and what is needed to rule on it.
pub(super) struct SocketCall<'a, 'rules> {
    pub(super) tracee: Tracee,
    pub(super) socket: i32,
    pub(super) files: &'a mut Files<'rules>,
    pub(super) log: &'a Log,
    /// Lists the threads of the tool.
    pub(super) tool: &'a dyn Fn() -> Vec<Tracee>,
}

impl SocketCall<'_, '_> {
    fn transport(&self) -> Transport {
        sockets::transport(self.tracee, self.socket)
    }

    pub(super) fn bind(&mut self, address: Span) -> nix::Result<Ruling> {
        Ok(match Address::read(self.tracee, address, false)? {
            Address::Local => Ruling::default(),
            Address::Path(path) => self.files.bind(self.tracee, &path)?,
            Address::Inet(address) if address.port() == 0 => Ruling::default(),
            Address::Inet(address) => Ruling::record(Act::Bind(self.transport()), address),
            Address::Abstract(name) => Ruling::record(Act::Bind(Transport::Other), name),
            // A packet socket that is bound can send with a plain write.
            Address::Family(family) => other_family(family),
        })
    }
}

fn other_family(family: i32) -> Ruling {
    local(false, format!("an address of family {family}"))
}

fn local(is_own: bool, target: impl ToString) -> Ruling {
    let ruling = Ruling::record(Act::Connect(if is_own { Reach::Own } else { Reach::Other }, Transport::Other), target);
    if is_own { ruling } else { ruling.refusing(Errno::ECONNREFUSED) }
}

impl Network {
    pub(super) fn new(egress: &[String]) -> Self {
        Self { allowed: Allowed::new(egress), proxies: Vec::new(), peers: HashMap::new() }
    }

    /// `environment` is the block that the probe starts with, which the tool has had no say in.
    pub(super) fn learn_proxies(&mut self, environment: &[u8]) {
        let text = String::from_utf8_lossy(environment).to_ascii_lowercase();
        let variables = text.split('\0').filter_map(|variable| variable.split_once('='));
        let urls = variables.filter(|(name, _)| ["http_proxy", "https_proxy", "all_proxy"].contains(name));
        self.proxies = urls.filter_map(|(_, url)| payload::authority(url)).collect();
    }

    pub(super) fn connect(&mut self, caller: &mut SocketCall<'_, '_>, address: Span) -> nix::Result<Ruling> {
        let address = Address::read(caller.tracee, address, false)?;
        self.reach(caller, address, None)
    }

    pub(super) fn send(&mut self, caller: &mut SocketCall<'_, '_>, sent: &Sent) -> nix::Result<Ruling> {
        let mut ruling = Ruling::default();
        for message in Message::all(caller.tracee, sent)? {
            ruling = ruling.and(match Address::read(caller.tracee, message.to, true)? {
                Address::Local => self.speak(caller, &message)?,
                address => self.reach(caller, address, Some(&message))?,
            });
        }
        Ok(ruling)
    }

    /// `message` is absent for a connect.
    fn reach(
        &mut self,
        caller: &mut SocketCall<'_, '_>,
        to: Address,
        message: Option<&Message>,
    ) -> nix::Result<Ruling> {
        Ok(match to {
            Address::Local => Ruling::default(),
            Address::Inet(address) => self.reach_inet(caller, address, message)?,
            Address::Path(path) => {
                let place = caller.files.find_socket(caller.tracee, &path, true)?;
                local(matches!(place.zone, Zone::Root | Zone::Private), place.path.display())
            }
            Address::Abstract(name) => local(caller.log.bound().any(|(_, bound)| bound == name), &name),
            Address::Family(family) => other_family(family),
        })
    }

    fn reach_inet(
        &mut self,
        caller: &SocketCall<'_, '_>,
        to: SocketAddr,
        message: Option<&Message>,
    ) -> nix::Result<Ruling> {
        let transport = caller.transport();
        let record = |reach| Ruling::record(Act::Connect(reach, transport), to);
        let is_loopback = to.ip().is_loopback() || to.ip().is_unspecified();
        let on_port = sockets::listeners(caller.tracee, to.port(), &(caller.tool)());
        let takes_it = |it: &&sockets::Listener| {
            let is_wild = it.ip.is_unspecified() || to.ip().is_unspecified();
            it.transport == transport && (it.ip == to.ip() || is_loopback && is_wild)
        };
        let takers: Vec<_> = on_port.iter().filter(takes_it).collect();
        if !takers.is_empty() && takers.iter().all(|listener| listener.is_own) {
            return Ok(record(Reach::Own));
        }
        let is_proxy =
            |proxy: &String| *proxy == to.to_string() || is_loopback && *proxy == format!("localhost:{}", to.port());
        if transport == Transport::Tcp && !self.allowed.is_empty() && self.proxies.iter().any(is_proxy) {
            let ruling = self.remember(caller, Peer::Proxy);
            return Ok(ruling.and(message.map(|message| self.speak(caller, message)).transpose()?.unwrap_or_default()));
        }
        if let Some(entry) = self.allowed.entry_for(to) {
            return Ok(Ruling::record(Act::Connect(Reach::Allowed, transport), entry));
        }
        if transport == Transport::Udp && to.port() == DNS_PORT {
            return Ok(match message {
                Some(message) => self.look_up(to.ip(), &message.beginning(caller.tracee)?),
                // Plain writes are traced, so each query is seen before it leaves.
                None if !self.allowed.is_empty() => self.remember(caller, Peer::NameServer(to.ip())),
                // The socket stays unconnected, so nothing can leave, and the query that follows tells the name.
                None => {
                    self.remember(caller, Peer::NameServer(to.ip())).and(Ruling::record(Act::Resolver, to)).answering(0)
                }
            });
        }
        // Clients try each address of `localhost`, and the C library sorts them by connecting a UDP socket to each.
        let is_sorting = transport == Transport::Udp && message.is_none();
        let is_near_miss =
            takers.is_empty() && on_port.iter().any(|it| it.is_own && (is_sorting || it.transport == transport));
        let is_own = is_loopback && (is_near_miss || to.port() == 0 && is_sorting);
        let error = if is_loopback { Errno::ECONNREFUSED } else { Errno::ENETUNREACH };
        Ok(record(if is_own { Reach::Own } else { Reach::Other }).refusing(error))
    }

    fn remember(&mut self, caller: &SocketCall<'_, '_>, peer: Peer) -> Ruling {
        match sockets::inode(caller.tracee, caller.socket).filter(|_| self.peers.len() < MOST_PEERS) {
            Some(inode) => {
                self.peers.insert(inode, peer);
                Ruling::default()
            }
            None => Ruling::blind("opens sockets that the audit cannot keep track of").refusing(Errno::ENOBUFS),
        }
    }

    /// A message with no address of its own.
    fn speak(&mut self, caller: &SocketCall<'_, '_>, message: &Message) -> nix::Result<Ruling> {
        let inode = (!self.peers.is_empty()).then(|| sockets::inode(caller.tracee, caller.socket)).flatten();
        let Some((inode, peer)) = inode.and_then(|inode| Some((inode, *self.peers.get(&inode)?))) else {
            return Ok(Ruling::default());
        };
        let bytes = message.beginning(caller.tracee)?;
        Ok(match (peer, payload::proxy_request(&bytes)) {
            (Peer::NameServer(server), _) => self.look_up(server, &bytes),
            (_, Some(request)) if self.allowed.lists(&request.target) => {
                if request.is_tunnel {
                    self.peers.remove(&inode);
                } else {
                    self.peers.insert(inode, Peer::ProxyInUse);
                }
                Ruling::record(Act::Connect(Reach::Allowed, Transport::Tcp), request.target)
            }
            (_, Some(request)) => {
                Ruling::record(Act::Connect(Reach::Other, Transport::Tcp), request.target).refusing(Errno::ECONNRESET)
            }
            (Peer::Proxy, None) if !bytes.is_empty() => {
                Ruling::blind("speaks something other than HTTP to the proxy").refusing(Errno::ECONNRESET)
            }
            (Peer::Proxy | Peer::ProxyInUse, None) => Ruling::default(),
        })
    }

    fn look_up(&self, server: IpAddr, packet: &[u8]) -> Ruling {
        let name = payload::queried_name(packet);
        let names = name.as_deref().map(|name| [name, self.allowed.as_asked(name)]);
        let allowed = names.and_then(|names| names.into_iter().find(|name| self.allowed.has_host(name)));
        let refused = match (allowed, names) {
            (Some(name), _) if self.allowed.is_name_server(server) => {
                return Ruling::record(Act::Lookup(Reach::Allowed), name);
            }
            (None, Some([_, asked])) => Ruling::record(Act::Lookup(Reach::Other), asked),
            _ => Ruling::record(Act::Connect(Reach::Other, Transport::Udp), SocketAddr::new(server, DNS_PORT)),
        };
        refused.refusing(Errno::ENETUNREACH)
    }
}
