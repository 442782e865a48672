//! Points the audit witness at a trial's call.

use std::path::PathBuf;
use std::time::Duration;

use sandproof_conformance::probe;
use serde::{Deserialize, Serialize};

use super::call::Launch;
use super::stage::Stage;
use super::watch::Watch;
use super::{Order, Trouble};
use crate::os::trace::{Rules, Trace};
use crate::witness::audit::Audit;

/// The ending of the file that lies beside a traced trial's world.
pub(super) const ENDING: &str = ".audit";
/// How long a tracer may take to report.
const REPORT_LIMIT: Duration = Duration::from_secs(10);

/// How a call is traced.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tracing {
    /// If present, opens for reading are recorded too, except in these folders.
    pub(crate) reads_except: Option<Vec<PathBuf>>,
}

/// Puts the audit in front of the launcher, if the trial is to be traced.
pub(super) fn prepare(order: &Order, stage: &Stage<'_>, launch: &mut Launch) -> Result<Option<Audit>, Trouble> {
    let Some(tracing) = &order.trial.tracing else { return Ok(None) };
    let rules = Rules {
        probe: vec![stage.values["probe"].clone(), probe::SUBCOMMAND.to_owned()],
        root: stage.world.root.clone(),
        world: stage.world.dir.clone(),
        egress: order.trial.script.policy.egress.clone(),
        reads_except: tracing.reads_except.clone(),
    };
    let audit = Audit::prepare(order.run.join(format!("{}{ENDING}", order.name)), &rules);
    let audit = audit.map_err(Trouble::cannot("prepare the audit"))?;
    launch.argv.splice(..0, audit.prefix().map_err(Trouble::cannot("find this program"))?);
    Ok(Some(audit))
}

/// Call this after the census: the tracer takes the call's survivors with it.
pub(super) fn collect(audit: &Audit, watch: &mut Watch) -> Result<Trace, Trouble> {
    watch.until(REPORT_LIMIT, |_| audit.conclude())?;
    Ok(audit.trace())
}
