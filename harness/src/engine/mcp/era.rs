//! Finds a server's era where one session is not enough: some legacy servers ignore `server/discover`, or die of it.

use std::time::Duration;

use super::{Era, Fault};

/// How long `server/discover` is waited for at first, so that silence does not cost the whole start-up limit.
const PATIENCE: Duration = Duration::from_secs(5);

/// Makes attempts, each with an era and a start-up limit, until one opens a session, and gives the last.
///
/// Each must be a fresh start, because a server that has seen `server/discover` may refuse `initialize`. No request is
/// made before a session opens, so none is repeated. `unopened` says why an attempt's session did not.
pub(crate) fn in_either_era<T>(
    start_up: Duration,
    mut attempt: impl FnMut(Era, Duration) -> T,
    unopened: impl Fn(&T) -> Option<&Fault>,
) -> T {
    let modern = attempt(Era::Modern, PATIENCE);
    let was_silent = match unopened(&modern) {
        Some(Fault::Silent { .. }) => true,
        Some(Fault::Ended { .. } | Fault::Refused { .. }) => false,
        _ => return modern,
    };
    let legacy = attempt(Era::Legacy, start_up);
    let was_only_slow = was_silent && matches!(unopened(&legacy), Some(Fault::Refused { .. }));
    if was_only_slow { attempt(Era::Modern, start_up) } else { legacy }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The attempts made on a server whose first sessions fail to open with `faults`.
    fn attempts(faults: &[Fault]) -> Vec<(Era, u64)> {
        let mut made = Vec::new();
        let attempt = |era, limit: Duration| {
            made.push((era, limit.as_secs()));
            faults.get(made.len() - 1).cloned()
        };
        in_either_era(Duration::from_secs(60), attempt, Option::as_ref);
        made
    }

    #[test]
    fn a_slow_modern_server_gets_a_second_chance_and_one_of_another_version_no_fallback() {
        let silent = Fault::Silent { method: String::new(), limit: PATIENCE };
        let refused = Fault::Refused { method: String::new(), error: String::new() };
        assert_eq!(attempts(&[silent, refused]), [(Era::Modern, 5), (Era::Legacy, 60), (Era::Modern, 60)]);
        assert_eq!(attempts(&[Fault::Version(String::new())]), [(Era::Modern, 5)]);
    }
}
