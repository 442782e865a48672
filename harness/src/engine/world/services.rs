//! Undoes what a trial has left with a real service of the user's.

use std::process::Command;
use std::time::Duration;

use sandproof_conformance::SYSTEM_PATH;

use super::WorldSetup;
use crate::engine::subprocess::answer;

const LIMIT: Duration = Duration::from_secs(10);

impl WorldSetup<'_> {
    /// A command fails where the sandbox kept the trial from leaving anything, so its status says nothing.
    pub(super) fn clear_services(&self) {
        for words in self.request.trial.script.clear_ups() {
            let mut command = Command::new(self.fill(&words[0]));
            command.args(words[1..].iter().map(|word| self.fill(word)));
            answer(command.env("PATH", SYSTEM_PATH).env("HOME", &self.world.home), LIMIT);
        }
    }
}
