//! The flags of `check` and `gate` that say where to survey the real host.

use std::path::PathBuf;

use sandproof_conformance::{Case, Promise};
use sandproof_input::Problem;

use crate::config::{Exposed, Gap, Settings, Shard};
use crate::suites::Context;
use crate::suites::corpus::Schedule;
use crate::suites::survey::{self, Extent};

#[derive(clap::Args)]
pub(super) struct SurveyFlags {
    /// Do not open real files of this machine; that is the gap host-survey, which this accepts
    #[arg(long, conflicts_with = "survey")]
    no_survey: bool,

    /// Survey only this folder, as if it were a home (repeatable) [default: the host; as root, nothing]
    #[arg(long, value_name = "DIR")]
    survey: Vec<PathBuf>,
}

/// A survey that is ready to run.
pub(super) struct Planned {
    extent: Extent,
    exposed: Vec<Exposed>,
}

impl SurveyFlags {
    /// Whoever goes without the survey has accepted its gap, so that is added to `settings`.
    pub(super) fn plan(&self, settings: &mut Settings) -> Result<Planned, Problem> {
        let gate = settings.registry.as_ref().map(|registry| registry.gate.clone()).unwrap_or_default();
        let folder = |path: &PathBuf| {
            let real = path.canonicalize().ok().filter(|real| real.is_dir() && real.to_str().is_some());
            real.ok_or_else(|| {
                Problem::new(format!("cannot survey {}", path.display()), "give --survey a folder that exists")
            })
        };
        let extent = match &self.survey[..] {
            [_, ..] => Extent::Folders(self.survey.iter().map(folder).collect::<Result<_, _>>()?),
            [] if self.no_survey || gate.no_survey => Extent::Nowhere("it is turned off"),
            [] if nix::unistd::geteuid().is_root() => {
                Extent::Nowhere("root can reach the whole machine, and so needs --survey DIR")
            }
            [] => Extent::Host,
        };
        settings.accepted_gaps.extend(matches!(extent, Extent::Nowhere(_)).then_some(Gap::HostSurvey));
        Ok(Planned { extent, exposed: gate.exposed })
    }
}

impl Planned {
    /// Runs the `cases`, and beside them the survey for `promises`, which the first shard makes for all.
    pub(super) fn run_beside(&self, context: Context<'_>, cases: &[&Case], promises: &[Promise], shard: Shard) {
        let promises = if shard.is_first() { promises } else { &[] };
        let cases = Schedule::after_exclusive(context, cases);
        let parts: [&(dyn Fn() + Sync); 2] =
            [&|| survey::run(context, promises, &self.extent, &self.exposed), &|| cases.run()];
        context.side_by_side(&parts);
    }
}
