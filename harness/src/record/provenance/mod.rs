//! Where a run came from: the commit, the CI run, the account and the digests of the user's files.

mod account;
pub(super) mod checkout;
mod ci;

use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Duration;

use sandproof_conformance::{Profile, Promise};
use sandproof_reports::{Provenance, digest};

use crate::config::scripts::Scripts;
use crate::config::{Adapter, KnownFailures, Registry, Settings};

/// The provenance of a run that has begun. Git and the user database are asked at once, since the checkout may change
/// during a long run, and beside the run, since they can be slow.
pub(crate) struct ProvenanceDraft {
    settled: Provenance,
    asking: Option<JoinHandle<Provenance>>,
}

impl ProvenanceDraft {
    pub(crate) fn of(settings: &Settings) -> Self {
        let origin = Self::of_files(settings.registry.as_ref(), Some(&settings.adapter), &settings.known);
        Self { settled: Provenance { profile: profile(&settings.claims), ..origin.settled }, ..origin }
    }

    /// For a run that claims no promise of a sandbox's.
    pub(crate) fn of_files(registry: Option<&Registry>, adapter: Option<&Adapter>, known: &KnownFailures) -> Self {
        let millis = |length: Option<Duration>| length.map(|it| it.as_millis().try_into().unwrap_or(u64::MAX));
        let settled = Provenance {
            ci_run: ci::run_address(|name| std::env::var(name).ok()),
            registry_digest: registry.map(|registry| digest(registry.place.text())),
            adapter_digest: adapter.map(|adapter| adapter.digest.clone()),
            known_failures_digest: known.digest.clone(),
            adapter_script_digests: adapter
                .and_then(|it| it.scripts.as_ref())
                .map(Scripts::digests)
                .unwrap_or_default(),
            tool_script_digests: registry.map(Registry::script_digests).unwrap_or_default(),
            concurrency: registry.and_then(|registry| registry.gate.concurrency).map(usize::from),
            fuse_ms: registry.and_then(|registry| millis(registry.timeouts.fuse)),
            idle_ms: registry.and_then(|registry| millis(registry.timeouts.idle)),
            ..Provenance::default()
        };
        let folder: Option<PathBuf> = registry.map(|it| it.folder.clone()).or_else(|| std::env::current_dir().ok());
        let ask = move || {
            let (commit, dirty) = folder.as_deref().and_then(checkout::at).unzip();
            let local = || ci::Trigger {
                branch: commit.as_ref().and(folder.as_deref()).and_then(checkout::branch),
                event: None,
            };
            let ci::Trigger { branch, event } = ci::trigger(|name| std::env::var(name).ok()).unwrap_or_else(local);
            let (dirty, account) = (dirty.flatten(), Some(account::own()));
            Provenance { commit, dirty, branch, event, account, ..Provenance::default() }
        };
        Self { settled, asking: std::thread::Builder::new().spawn(ask).ok() }
    }

    pub(crate) fn finish(self) -> Provenance {
        let Provenance { commit, dirty, branch, event, account, .. } =
            self.asking.and_then(|it| it.join().ok()).unwrap_or_default();
        Provenance { commit, dirty, branch, event, account, ..self.settled }
    }
}

fn profile(claims: &[Promise]) -> Option<String> {
    let is_exact = |profile: &Profile| Promise::ALL.iter().all(|it| claims.contains(it) == (it.profile() <= *profile));
    Profile::ALL.into_iter().find(is_exact).map(|profile| profile.id().to_owned())
}
