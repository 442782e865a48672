//! Sees an MCP session to its end, and shuts its server down as a careful client does.

use std::time::{Duration, Instant};

use super::{EventLoop, GRACE, LaunchController};
use crate::engine::mcp::{Client, Request};
use crate::engine::{End, TrialResult, ZOMBIE_WINDOW};

/// Longer than a parent may take to reap a child.
const ZOMBIE_PATIENCE: Duration = Duration::from_secs(3);

/// What a session's deadline must leave over after the last answer, under a sandbox that starts in `startup`.
pub(crate) fn shutdown_allowance(startup: Duration) -> Duration {
    ZOMBIE_PATIENCE + 2 * GRACE + startup
}

impl LaunchController<'_> {
    /// Waits for the client's outcome, lets the server settle, closes its input, waits again, and only then signals.
    pub(crate) fn shut_server_down(&mut self) -> TrialResult {
        if self.launch.input.mcp.as_ref().is_some_and(|mcp| matches!(mcp.request, Request::Conversation)) {
            self.converse()?;
        }
        self.events.until(self.trial.timeout, |events| {
            let call = events.call();
            call.has_exited() || call.stdin.client.as_ref().is_none_or(Client::is_finished)
        })?;
        let settle = self.launch.input.mcp.as_ref().map_or(Duration::ZERO, |mcp| mcp.settle);
        self.events.idle();
        self.events.until_exit(settle)?;
        // In real use a server lives on after a call, and so would a zombie that this short session would take with it.
        self.await_reaping(ZOMBIE_WINDOW.saturating_sub(settle))?;
        self.events.call().stdin.hang_up();
        if !self.events.until(GRACE + self.trial.startup, |events| events.call().has_exited())? {
            self.report.end = End::AsScripted;
            self.terminate()?;
        }
        Ok(())
    }

    /// Watches for at least `window`, and until every dead child is reaped or counts as a zombie.
    pub(super) fn await_reaping(&mut self, window: Duration) -> TrialResult {
        let watched = Instant::now() + window;
        let is_decided = |events: &mut EventLoop| {
            events.call().has_exited() || events.zombies.as_ref().is_none_or(|zombies| zombies.is_decided(watched))
        };
        self.events.until(ZOMBIE_PATIENCE, is_decided).map(drop)
    }
}
