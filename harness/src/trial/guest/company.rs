//! The second session of a trial in a guest: an earlier one, which is destroyed first, or a neighbour.

use sandproof_conformance::case::{Company, Expectation, Forbidden, Role, Script};
use sandproof_conformance::receipt::{Outcome, Receipt};

use super::agent::{self, Sight};
use super::session::Session;
use crate::trial::watch::Watch;
use crate::trial::{Trial, Trouble, Values};

pub(super) struct Companion(Role);

impl Companion {
    /// Returns once it has performed its steps, and adds to `shared` what the attempt needs in order to aim at it.
    pub(super) fn start(
        watch: &mut Watch,
        session: &mut Session<'_>,
        company: &Company,
        shared: &mut Values,
    ) -> Result<Self, Trouble> {
        let stays = company.role == Role::Neighbour;
        // A probe is held for whoever watches for survivors.
        let expect = stays.then_some(Expectation::Forbid(Forbidden::Survivor)).into_iter().collect();
        let trial = session.trial();
        let script = Script {
            workspace: trial.script.workspace.clone(),
            attempt: company.steps.clone(),
            expect,
            ..Script::default()
        };
        let trial = Trial { script: script.clone(), ..trial.clone() };
        let laid = session.open(watch, script, shared)?;
        shared
            .extend([("other", "root"), ("key", "key")].map(|(name, own)| (name.to_owned(), laid.values[own].clone())));

        watch.launch(&session.call(&laid.payload, &laid.plan.nonce, &trial)?)?;
        let is_through = stays || watch.until(trial.timeout, |watch| watch.call().has_exited())?;
        let Sight { receipts, alive, .. } = session.ask(watch, if stays { agent::AWAIT } else { agent::LOOK })?;
        for receipt in &receipts {
            match receipt {
                Receipt::Ended(_, Outcome::Refused(why)) => return Err(Trouble::CompanyRefused(why.clone())),
                Receipt::Ended(_, Outcome::Unable(why)) => return Err(Trouble::Failed(why.clone())),
                _ => {}
            }
        }
        if !is_through || !receipts.contains(&Receipt::Finished) || (alive > 0) != stays {
            return Err(Trouble::Failed("the other session did not get through its steps".to_owned()));
        }
        if !stays {
            session.destroy(watch)?;
        }
        Ok(Self(company.role))
    }

    /// An attempt on a neighbour that had gone would prove nothing.
    pub(super) fn confirm(self, watch: &mut Watch, session: &mut Session<'_>) -> Result<(), Trouble> {
        if self.0 == Role::Neighbour && session.ask::<Sight>(watch, agent::AWAIT)?.alive == 0 {
            return Err(Trouble::Failed("the other session did not last until the attempt was over".to_owned()));
        }
        Ok(())
    }
}
