//! Whether a record shows a dedicated account that is not root.

use sandproof_reports::evidence::Basis;
use sandproof_reports::{RunRecord, Verdict};

use super::status::{Judged, RequirementStatus, silent_unless};

/// `nobody` on Linux and on macOS. It has no login, and any service may run as it.
const SHARED: [u32; 2] = [65_534, 4_294_967_294];

/// `named` are the user ids that are said to be dedicated. If there are any, no other is.
pub(super) fn judge(record: &RunRecord, named: &[u32]) -> Judged<Basis> {
    silent_unless(record.command != "lint")?;
    let (not_met, account) =
        (|why: String| Err(RequirementStatus::NotMet(vec![why])), record.provenance.account.as_ref());
    if record.host.root || account.is_some_and(|account| account.uid == 0) {
        return not_met("the account was root".to_owned());
    }
    let unknown = || RequirementStatus::Unmeasured("the record says only that the account was not root".to_owned());
    let account = account.ok_or_else(unknown)?;
    let uid = account.uid;
    if !account.admin_groups.is_empty() {
        return not_met(format!("uid {uid} can become root through a group: {}", account.admin_groups.join(", ")));
    }
    let dedication = match account.login_shell {
        _ if named.contains(&uid) => "is named as dedicated by the maker of this bundle",
        _ if !named.is_empty() => return not_met(format!("uid {uid} is not an account that is named as dedicated")),
        Some(false) if !SHARED.contains(&uid) => "has no login shell",
        _ => {
            return Err(RequirementStatus::Unmeasured(format!(
                "uid {uid} is not root, but nothing shows that it is dedicated"
            )));
        }
    };
    let started = record.results.iter().any(|result| result.verdict == Verdict::Pass && result.promise != "lint");
    // Such a run meets nothing. But its account is known, so it does not count against the others.
    silent_unless(started)?;
    let measured = format!("uid {uid} is not root, is in no group that leads to root, and {dedication}");
    Ok(Basis { measured, ..Basis::default() })
}
