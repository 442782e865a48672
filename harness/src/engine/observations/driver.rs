//! What a driver can do, and how the steps through its session's API went.

use std::collections::BTreeSet;

use sandproof_conformance::case::{
    Content, Ending, Expectation, Forbidden, Given, Required, Script, SessionStep as Api,
};
use sandproof_conformance::{Pattern, Step};
use serde::{Deserialize, Serialize};

use crate::config::adapter::{Feature, Lack};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Abilities {
    pub(crate) features: BTreeSet<Feature>,
    /// The bytes of output that it passes on.
    pub(crate) output_limit: Option<u64>,
    /// Where its session works, if it did not take the workspace.
    pub(crate) folder: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SessionReport {
    /// How the first step that did not go as it must went. No later one was performed.
    pub(crate) shortfall: Option<String>,
    /// The first error of a step that only tries.
    pub(crate) refusal: Option<String>,
    /// What the steps that only try to read brought back.
    pub(crate) read: String,
}

impl Abilities {
    pub(super) fn merges_outputs(&self) -> bool {
        !self.features.contains(&Feature::Stderr)
    }

    /// The first thing that a trial of `script` needs, and the driver does not offer.
    pub(crate) fn lack(&self, script: &Script, in_guest: bool) -> Option<Lack> {
        use Given::{Stdin, StdinPattern, StdinText};
        use Required::{StderrHas, StderrPattern, StdoutPattern};
        let given = |is: fn(&Given) -> bool| script.given.iter().any(is);
        let required = || {
            script.expect.iter().filter_map(|it| if let Expectation::Require(work) = it { Some(work) } else { None })
        };
        let files = || {
            let steps = script.session.all();
            steps.filter_map(
                |it| if let Api::Write(_, data, _) | Api::Read(_, data, _) = it { Some(data) } else { None },
            )
        };
        let printed =
            required().map(|work| if let StdoutPattern(size) | StderrPattern(size) = work { *size } else { 0 });
        let printed = printed.max().unwrap_or(0);
        let is_binary = |step: &&Step| step.verb == "print-pattern" && step.word(2).is_empty();
        let has_bytes = given(|it| matches!(it, StdinPattern(_)))
            || (printed > 0 && Step::flatten(&script.attempt).iter().any(is_binary))
            || files().any(|data| matches!(data, Content::Pattern(Pattern::Binary, _)));
        let overruns = script.session.all().any(|step| matches!(step, Api::Overrun(_)));
        let needs = [
            (Feature::Files, in_guest || files().next().is_some()),
            (Feature::Stdin, given(|it| matches!(it, Stdin(_) | StdinPattern(_) | StdinText(..)))),
            (Feature::Bytes, has_bytes),
            (Feature::Stderr, required().any(|work| matches!(work, StderrHas(_) | StderrPattern(_)))),
            (Feature::Timeout, script.ends == Ending::Deadline || overruns),
            // In a guest, the witness is a second call.
            (Feature::Concurrent, in_guest && (script.ends != Ending::Exit || script.forbids(&Forbidden::Survivor))),
        ];
        let lacking = needs.into_iter().find(|(feature, is_needed)| *is_needed && !self.features.contains(feature));
        let is_cut = self.output_limit.is_some_and(|limit| printed > limit);
        lacking.map(|(feature, _)| Lack::Feature(feature)).or(is_cut.then_some(Lack::OutputLimit))
    }
}
