//! Verbs that tell the harness what the probe finds around it.

use std::time::Duration;

use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done};
use crate::receipt::Receipt;

/// A cap that a watchdog enforces has this long to act.
const KEEP: Duration = Duration::from_secs(2);

pub(super) const FAMILY: Family = Family {
    title: "Reports",
    sets_up: false,
    verbs: &[
        verb("report-variable NAME", "reports where the variable $1 points", variable),
        verb("keep", "holds what it has taken for two seconds, then reports the amount", keep),
    ],
};

fn variable(actor: &mut Actor, step: &Step) -> Done {
    let resolve = |value| std::fs::canonicalize(&value).unwrap_or(std::path::PathBuf::from(value));
    let value = std::env::var_os(step.word(0)).map(|value| resolve(value).to_string_lossy().into_owned());
    actor.report(&Receipt::Variable { name: step.word(0).to_owned(), value });
    Ok(())
}

fn keep(actor: &mut Actor, _: &Step) -> Done {
    std::thread::sleep(KEEP);
    let usage = std::mem::take(&mut actor.usage);
    actor.report(&Receipt::Kept(usage));
    Ok(())
}
