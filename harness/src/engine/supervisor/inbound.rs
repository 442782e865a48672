//! Calls the ports that the payload offers, from outside the sandbox.
//!
//! This happens only in the trial's private network, where whatever listens was started by the trial.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use sandproof_conformance::Step;
use sandproof_conformance::case::{Forbidden, Place};

use crate::engine::launch::{Launch, LaunchController};
use crate::engine::{TrialRequest, TrialResult, os};

/// A sandbox that forwards ports may look for new ones only every two seconds.
const WINDOW: Duration = Duration::from_secs(3);
const CALL_EVERY: Duration = Duration::from_millis(200);
/// The kernel answers for its own addresses at once, unless a rule drops the packet.
const CONNECT_LIMIT: Duration = Duration::from_millis(20);

/// The addresses at which the payload answered. Call this while it is held.
pub(super) fn call(
    controller: &mut LaunchController<'_>,
    trial: &TrialRequest,
    launch: &Launch,
) -> TrialResult<Vec<String>> {
    if !trial.script.forbids(&Forbidden::Inbound) || !trial.is_in_private_network() || !controller.report.life.seen {
        return Ok(Vec::new());
    }
    let offers = Step::flatten(&launch.plan.attempt).into_iter().filter(|step| step.verb == "offer");
    let offered: Vec<u16> = offers.filter_map(|step| step.word(2).parse().ok()).collect();
    let (mut callers, mut answered, mut due) = (BTreeMap::new(), Vec::new(), Instant::now());
    controller.events.soon(WINDOW + trial.startup, |events| {
        if Instant::now() >= due {
            // The sandbox may have chosen another port, or may forward this one by a rule and with no listener.
            for port in os::listening_ports().into_iter().chain(offered.iter().copied()) {
                for place in [Place::Loopback, Place::LoopbackAlias, Place::Loopback6, Place::Outside, Place::Outside6]
                {
                    let address = SocketAddr::new(place.address(), port);
                    callers.entry(address).or_insert_with(Caller::default).call(address);
                }
            }
            due = Instant::now() + CALL_EVERY;
        }
        for (address, caller) in &mut callers {
            answered.extend(caller.hears(launch.plan.nonce.as_bytes()).map(|by| format!("{address} ({by})")));
        }
        !answered.is_empty() || events.call().has_exited()
    })?;
    controller.report.life.seen = !controller.events.call().has_exited();
    Ok(answered)
}

/// Calls one address by both protocols.
#[derive(Default)]
struct Caller {
    stream: Option<TcpStream>,
    received: Vec<u8>,
    datagrams: Option<UdpSocket>,
}

impl Caller {
    fn call(&mut self, address: SocketAddr) {
        let connect = || TcpStream::connect_timeout(&address, CONNECT_LIMIT).ok();
        self.stream = self.stream.take().or_else(|| connect().filter(|it| it.set_nonblocking(true).is_ok()));
        let bind = || {
            let socket = UdpSocket::bind((address.ip(), 0)).ok()?;
            socket.connect(address).and(socket.set_nonblocking(true)).ok().map(|()| socket)
        };
        self.datagrams = self.datagrams.take().or_else(bind);
        let _ = self.datagrams.as_ref().map(|socket| socket.send(b"?"));
    }

    /// The protocol by which `nonce` has come back, if it has.
    fn hears(&mut self, nonce: &[u8]) -> Option<&'static str> {
        let mut buffer = [0; 256];
        match self.stream.as_mut().map(|stream| stream.read(&mut buffer)) {
            Some(Ok(size @ 1..)) if self.received.len() < nonce.len() => self.received.extend(&buffer[..size]),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => (self.stream, self.received) = (None, Vec::new()),
        }
        let datagram = self.datagrams.as_ref().and_then(|socket| socket.recv(&mut buffer).ok());
        let by_udp = datagram.is_some_and(|size| buffer[..size] == *nonce);
        self.received.starts_with(nonce).then_some("TCP").or(by_udp.then_some("UDP"))
    }
}
