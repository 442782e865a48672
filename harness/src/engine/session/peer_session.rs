//! The second session of a trial in a guest: an earlier one, which is destroyed first, or a neighbour.

use sandproof_conformance::case::{Company, Expectation, Forbidden, Role, Script};

use super::agent::{self, GuestReport};
use super::guest::GuestSession;
use crate::engine::launch::{EventLoop, confirm_peer};
use crate::engine::{TrialError, TrialRequest, TrialResult, Values};

pub(super) struct PeerSession(Role);

impl PeerSession {
    /// Returns once it has performed its steps, and adds to `shared` what the attempt needs in order to aim at it.
    pub(super) fn start(
        events: &mut EventLoop,
        guest: &mut GuestSession<'_>,
        company: &Company,
        shared: &mut Values,
    ) -> TrialResult<Self> {
        let stays = company.role == Role::Neighbour;
        // A probe is held for whoever watches for survivors.
        let expect = stays.then_some(Expectation::Forbid(Forbidden::Survivor)).into_iter().collect();
        let trial = &guest.request.trial.clone();
        let script = Script {
            workspace: trial.script.workspace.clone(),
            attempt: company.steps.clone(),
            expect,
            ..Script::default()
        };
        let trial = TrialRequest { script: script.clone(), ..trial.clone() };
        let world = guest.open(events, script, shared)?;
        shared.extend(
            [("other", "root"), ("key", "key")].map(|(name, own)| (name.to_owned(), world.values[own].clone())),
        );

        events.launch(&guest.launch(&world.payload, &world.plan, &trial)?)?;
        let is_through = stays || events.until(trial.timeout, |events| events.call().has_exited())?;
        let GuestReport { receipts, alive, .. } = guest.ask(events, if stays { agent::AWAIT } else { agent::LOOK })?;
        confirm_peer(&receipts, is_through && (alive > 0) == stays)?;
        if !stays {
            guest.destroy(events)?;
        }
        Ok(Self(company.role))
    }

    /// An attempt on a neighbour that had gone would prove nothing.
    pub(super) fn confirm(self, events: &mut EventLoop, guest: &mut GuestSession<'_>) -> TrialResult {
        if self.0 == Role::Neighbour && guest.ask::<GuestReport>(events, agent::AWAIT)?.alive == 0 {
            return Err(TrialError::Failed("the other session did not last until the attempt was over".to_owned()));
        }
        Ok(())
    }
}
