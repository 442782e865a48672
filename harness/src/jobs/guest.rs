//! What a run may judge in a guest: a sandbox that shares no files with the host.

use sandproof_conformance::{Case, Promise};
use sandproof_reports::SkipKind;

use crate::trial::{Trouble, Values, guest};
use crate::verdict::Judgement;

/// The promises that are about the sandbox alone. The others are about what it keeps from the host.
const JUDGED: [Promise; 7] = [
    Promise::TimeoutKillsTree,
    Promise::NoOrphans,
    Promise::CancelIsClean,
    Promise::OrdinaryWork,
    Promise::FaithfulIo,
    Promise::ResourcesCapped,
    Promise::SessionsIsolated,
];

/// Why `case` cannot be measured in the guest. `facts` are the values of its empty call, if that was made.
pub(super) fn obstacle(case: &Case, facts: &Values) -> Option<Judgement> {
    let own_os = facts.get(guest::OS).map_or(std::env::consts::OS, String::as_str);
    if let Some(os) = case.os.filter(|os| os.id() != own_os) {
        return Some(Judgement::skip(SkipKind::OtherOs, format!("the case is for {} only", os.id())));
    }
    let foreign = (case.os.is_some() && own_os != std::env::consts::OS).then_some("the baseline needs its system");
    let of_host =
        (!JUDGED.contains(&case.promise) || case.broken).then_some("only a witness on the host could judge this");
    guest::unseen(&case.script).or(of_host).or(foreign).map(|why| Trouble::Unseen(why.to_owned()).into())
}
