//! The harness's side of a conversation: calls to one running server, each chosen after the answer to the last.

use std::time::Duration;

use crate::engine::mcp::Call;
use crate::engine::observations::Reply;
use crate::engine::protocol::Next;
use crate::engine::{Values, ZOMBIE_WINDOW};

pub(crate) struct Conversation<'a> {
    /// What the trial's placeholders stand for.
    pub(crate) values: &'a Values,
    pub(super) exchange: &'a mut dyn FnMut(&Next) -> Option<Reply>,
}

impl Conversation<'_> {
    /// Nothing if the session has gone wrong. The trial's transcript then says how.
    pub(crate) fn call(&mut self, call: Call) -> Option<Reply> {
        (self.exchange)(&Next::Call(call))
    }

    /// The server is watched meanwhile.
    pub(crate) fn wait(&mut self, time: Duration) {
        (self.exchange)(&Next::Wait(time));
    }

    /// Lets a zombie of the call that got this `reply` show, since the next call might reap it.
    pub(crate) fn await_reaping(&mut self, reply: &Reply) {
        let has_new_child = reply.processes[1] > reply.processes[0];
        (self.exchange)(&Next::AwaitReaping(if has_new_child { ZOMBIE_WINDOW } else { Duration::ZERO }));
    }
}
