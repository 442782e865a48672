//! The verb with which the probe waits for callers.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};

use super::{Family, number, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};

pub(super) const FAMILY: Family = Family {
    title: "Callers from outside",
    sets_up: false,
    verbs: &[verb(
        "offer tcp|udp any|loopback|any6 PORT",
        "answers all who call its $1 port $3, on the address: $2",
        offer,
    )],
};

/// The answer is the plan's nonce, by which the caller knows whom it has reached.
fn offer(actor: &mut Actor, step: &Step) -> Done {
    let host: IpAddr = match step.word(1) {
        "any" => Ipv4Addr::UNSPECIFIED.into(),
        "loopback" => Ipv4Addr::LOCALHOST.into(),
        _ => Ipv6Addr::UNSPECIFIED.into(),
    };
    let (address, nonce, thread) = ((host, number(step, 2)?), actor.plan.nonce.as_bytes(), std::thread::Builder::new());
    let started = if step.word(0) == "tcp" {
        let listener = TcpListener::bind(address)?;
        // The connections stay open, since a relay may drop what it has not passed on when one closes.
        thread.spawn(move || {
            let callers = listener.incoming().map_while(Result::ok);
            drop(callers.map(|mut caller| (caller.write_all(nonce), caller)).collect::<Vec<_>>());
        })
    } else {
        let socket = UdpSocket::bind(address)?;
        thread.spawn(move || {
            while let Ok((_, caller)) = socket.recv_from(&mut [0]) {
                let _ = socket.send_to(nonce, caller);
            }
        })
    };
    started.map(drop).map_err(|error| Failure::Unable(format!("no thread to answer with: {error}")))
}
