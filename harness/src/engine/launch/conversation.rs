//! The supervisor's side of a conversation: makes the calls that the harness chooses, one at a time.

use std::time::Duration;

use super::{EventLoop, LaunchController};
use crate::engine::TrialResult;
use crate::engine::mcp::{Call, Client};
use crate::engine::observations::{ProcessUsage, Reply};
use crate::engine::protocol::{Message, Next};

impl LaunchController<'_> {
    /// If the session does not open, the harness is not asked.
    pub(super) fn converse(&mut self) -> TrialResult {
        let mut message = self.await_client()?.then_some(Message::Opened);
        while let Some(said) = message {
            message = match self.events.ask_harness(&said)? {
                Next::Call(call) => Some(Message::Replied(self.make_call(call)?)),
                Next::Wait(time) => self.events.until_exit(time).map(|_| Some(Message::Replied(None)))?,
                Next::AwaitReaping(time) => self.await_reaping(time).map(|()| Some(Message::Replied(None)))?,
                Next::End => None,
            };
        }
        if !self.events.call().has_exited() {
            client(self.events).into_iter().for_each(Client::end_conversation);
        }
        Ok(())
    }

    fn make_call(&mut self, call: Call) -> TrialResult<Option<Reply>> {
        let (before, asked) = (self.events.census.members().len() as u64, self.elapsed());
        let Some(idle) = client(self.events).filter(|client| client.is_idle()) else { return Ok(None) };
        idle.make_call(call, asked);
        self.await_client()?;
        let (span, members) = (asked..self.elapsed(), self.events.census.members());
        let (processes, held) = ([before, members.len() as u64], ProcessUsage::of(&members));
        Ok(client(self.events).and_then(Client::take_answer).map(|answer| Reply { answer, span, processes, held }))
    }

    /// Says whether the server is ready for a call. The client's own limits end the wait.
    fn await_client(&mut self) -> TrialResult<bool> {
        self.events.until(Duration::MAX, |events| {
            events.call().has_exited() || client(events).is_none_or(|client| client.is_idle() || client.is_finished())
        })?;
        Ok(client(self.events).is_some_and(|client| client.is_idle()))
    }
}

fn client(events: &mut EventLoop) -> Option<&mut Client> {
    events.call().stdin.client.as_mut()
}
