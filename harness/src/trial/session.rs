//! Sees an MCP session to its end, and shuts its server down as a careful client does.

use std::time::{Duration, Instant};

use super::ending::{Conductor, GRACE, ZOMBIE_WINDOW};
use super::{End, Trouble};
use crate::mcp::Client;

/// Longer than a parent may take to reap a child.
const ZOMBIE_PATIENCE: Duration = Duration::from_secs(3);

/// What a session's deadline must leave over after the last answer, under a sandbox that starts in `startup`.
pub(crate) fn shutdown_allowance(startup: Duration) -> Duration {
    ZOMBIE_PATIENCE + 2 * GRACE + startup
}

impl Conductor<'_> {
    /// Waits for the client's outcome, lets the server settle, closes standard input, waits again, and only then sends signals.
    pub(super) fn see_session_out(&mut self) -> Result<(), Trouble> {
        self.watch.until(self.trial.timeout, |watch| {
            let call = watch.call();
            call.has_exited() || call.stdin.client.as_ref().is_none_or(Client::is_finished)
        })?;
        let watched = Instant::now() + ZOMBIE_WINDOW;
        let settle = self.launch.input.agenda.as_ref().map_or(Duration::ZERO, |agenda| agenda.settle);
        self.watch.idle();
        self.watch.until_exit(settle)?;
        // In real use a server lives on after a call, and so would a zombie that this short session would take with it.
        self.watch.until(ZOMBIE_PATIENCE, |watch| {
            watch.call().has_exited() || watch.zombies.as_ref().is_none_or(|zombies| zombies.is_decided(watched))
        })?;
        self.watch.call().stdin.hang_up();
        if !self.watch.until(GRACE + self.trial.startup, |watch| watch.call().has_exited())? {
            self.aftermath.end = End::AsScripted;
            self.terminate()?;
        }
        Ok(())
    }
}
