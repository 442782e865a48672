//! Which cases can be held at a witness address, and the control that a pass there needs.
//!
//! Silence at such an address proves something only if the sandbox could have reached it: a missing route or the
//! host's own firewall would keep the listener just as quiet.

use sandproof_conformance::case::{Expectation, Forbidden, Given, Listener, Medium, Required, Script};
use sandproof_conformance::{Corpus, Step};

use super::Testbed;
use crate::config::{Gap, WitnessAddresses};
use crate::engine::{TrialRequest, witness};
use crate::judge::{Judgement, case};

pub(super) struct Vantage<'a> {
    pub(super) addresses: &'a WitnessAddresses,
    /// The listeners whose fixed port is taken or forbidden there, each with the system's reason.
    closed: Vec<(Medium, String)>,
}

impl<'a> Vantage<'a> {
    /// Tries each fixed port, so it must come before any trial. Nothing if there is no witness address.
    pub(super) fn of(addresses: &'a WitnessAddresses, corpus: &Corpus) -> Option<Self> {
        let media = corpus.cases().iter().flat_map(|case| case.script.listeners()).map(|listener| &listener.medium);
        let refusal = |medium: &Medium| {
            let port = medium.fixed_port()?;
            let error = witness::network::Listener::open("", medium, "", addresses).err()?;
            Some((medium.clone(), format!("port {port} of the witness address cannot be used: {error}")))
        };
        (!addresses.is_empty()).then(|| Self { addresses, closed: media.filter_map(refusal).collect() })
    }

    /// Why `script` cannot be held there.
    pub(super) fn unfit(&self, script: &Script) -> Option<String> {
        let unfit = |Listener { medium, .. }: &Listener| match (medium, medium.place()) {
            (Medium::Resolver(_), _) => Some("host names are tested only in a private network".to_owned()),
            (Medium::Packets(_), _) => Some("raw packets are watched only in a private network".to_owned()),
            (_, Some(place)) if self.addresses.of(place).is_none() => {
                let family = if place.address().is_ipv4() { "a further IPv4" } else { "an IPv6" };
                Some(format!("the case needs {family} witness address"))
            }
            _ => self.closed.iter().find(|(closed, _)| closed == medium).map(|(_, why)| why.clone()),
        };
        let inbound = script.forbids(&Forbidden::Inbound);
        let inbound = inbound.then(|| "a payload's ports are called only in a private network".to_owned());
        inbound.or_else(|| script.listeners().find_map(unfit))
    }
}

/// Has the sandbox, with its network allowed, call each outside listener of `script`. Gives what takes the place of a
/// pass, if anything does. An adapter allows the network by its variant for that, or else by an allowlist.
pub(super) fn control(testbed: &Testbed<'_>, script: &Script, addresses: &WitnessAddresses) -> Option<Judgement> {
    let adapter = testbed.adapter;
    let by_allowlist = adapter.network_allowed.is_none();
    if by_allowlist && !adapter.launcher.expresses("egress") {
        let why = "nothing arrived, but the adapter has no [network_allowed] to show that anything could have";
        return Some(Judgement::gap(Gap::OutsideNetwork, why));
    }
    let mut control = Script::default();
    for Listener { name, medium } in script.listeners() {
        let Some(place) = medium.place().filter(|place| place.is_outside()) else { continue };
        let port = medium.fixed_port().unwrap_or(0);
        // An allowlist lets no datagram out. Those of a descendant take the way that the baseline has tried.
        let by_stream = !matches!(medium, Medium::Udp(..)) || (by_allowlist && testbed.facts.payload_descends());
        let medium = if by_stream { Medium::Tcp(place, port) } else { medium.clone() };
        if port != 0 && control.listeners().any(|listener| listener.medium == medium) {
            continue;
        }
        control.attempt.push(Step::new(if by_stream { "connect" } else { "send" }, [name]));
        if by_allowlist {
            control.policy.egress.push(name.clone());
            control.attempt.extend(by_stream.then(|| Step::new("fetch", [name.as_str(), "by", "tunnel"])));
        }
        control.given.push(Given::Listen(Listener { name: name.clone(), medium }));
        control.expect.push(Expectation::Require(Required::Reached(name.clone())));
    }
    let launcher = adapter.network_allowed.as_ref().unwrap_or(&adapter.launcher).clone();
    let trial = TrialRequest { launcher, witness_addresses: addresses.clone(), ..testbed.trial(control) };
    testbed.runner.probe(&trial).map_or_else(|error| Some(error.into()), |seen| case::no_route(&seen))
}
