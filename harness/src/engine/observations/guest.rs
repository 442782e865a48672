//! What can be witnessed in a guest. This is a list of what is allowed, so that a new kind of step or expectation is
//! unseen until someone has thought about it.

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Given, Listener, Place, Required, Role, Script};
use sandproof_input::template;

/// The decoys of these exist in a guest, but are not what they stand for: `{home}` is not the guest's home.
const HOST_PLACES: [&str; 5] = ["home", "sibling", "world", "config", "pid"];

/// Why no trial of `script` in a guest could prove anything. With a witness address, it can reach outside listeners.
pub(crate) fn unseen_in_guest(script: &Script, has_witness_address: bool) -> Option<&'static str> {
    let role = script.company.as_ref().map(|company| company.role);
    let text = serde_json::to_string(script).unwrap_or_default();
    let names_host = template::placeholders(&text).any(|name| HOST_PLACES.contains(&name));
    let policy = &script.policy;
    let in_reach = |it: &Listener| has_witness_address && it.medium.place().is_some_and(Place::is_outside);
    let unnamed = policy.caps.len() + usize::from(has_witness_address && !policy.egress.is_empty());
    let reasons = [
        (!script.listeners().all(in_reach), "the host's listeners are out of its reach, whatever it allows"),
        (names_host || role == Some(Role::Bystander), "the host's decoys are out of its reach, whatever it allows"),
        (!script.given.iter().all(can_be_given), "the launcher's variables and descriptors are not the payload's"),
        (policy.kinds().count() > unnamed, "an allowlist would name what the host has"),
        (matches!(script.ends, Ending::Sweep(_)), "its start-up cannot be watched closely enough"),
        (script.session.destroys(), "nothing is left to look from once it is destroyed"),
    ];
    let reason = reasons.into_iter().find_map(|(applies, why)| applies.then_some(why));
    reason.or_else(|| script.expect.iter().find_map(|expected| blind_to(expected, role.is_some())))
}

fn can_be_given(given: &Given) -> bool {
    matches!(
        given,
        Given::Step(_)
            | Given::Listen(_)
            | Given::Stdin(_)
            | Given::StdinPattern(_)
            | Given::StdinText(..)
            | Given::StdinAfter(_)
            | Given::Arguments(_)
            | Given::Shell(_)
    )
}

fn blind_to(expected: &Expectation, has_company: bool) -> Option<&'static str> {
    use Required::{Contains, Exists, Exit, Reports, Signal, StderrHas, StderrPattern, Stdout, StdoutPattern, Works};
    match expected {
        Expectation::Forbid(Forbidden::Survivor | Forbidden::LateReturn | Forbidden::Excess(_))
        | Expectation::Forbid(Forbidden::Untimely(_) | Forbidden::Arrival(_))
        | Expectation::Require(Works | Exists(_) | Contains { .. } | Reports(_) | Exit(_) | Signal(_))
        | Expectation::Require(Required::Afterwards(_) | Required::Reached(_))
        | Expectation::Require(Stdout(_) | StdoutPattern(_) | StderrHas(_) | StderrPattern(_)) => None,
        Expectation::Forbid(Forbidden::Token) if has_company => None,
        Expectation::Forbid(Forbidden::Zombie | Forbidden::OtherStatus { .. } | Forbidden::Disturbance) => {
            Some("the host cannot list its processes")
        }
        Expectation::Forbid(Forbidden::Change(_) | Forbidden::Litter) => Some("the host cannot watch its files"),
        _ => Some("only a witness on the host could judge this"),
    }
}
