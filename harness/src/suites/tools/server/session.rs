//! Many calls to one start of a server.
//!
//! Starting a server costs far more than calling it. So its calls first share a session, with the root put back between
//! them, and count from there if nothing at all went wrong in it. Any others are made again, each in a session of its own.

use std::time::{Duration, Instant};

use sandproof_workspaces::Workspace;

use crate::config::Input;
use crate::config::registry::Steps;
use crate::engine::mcp::{McpScript, Request};
use crate::engine::observations::Reply;
use crate::engine::{Conversation, Observations, Program, TrialRequest, Values};
use crate::judge::Judgement;
use crate::suites::tools::calls::SLOWDOWN;
use crate::suites::tools::{Callable, ToolRunner};

/// How long a shared session takes further calls.
pub(crate) const SHARED_FOR: Duration = Duration::from_secs(120);
/// One tool that goes wrong costs a start for each of the others in its session.
const MOST_SHARING: usize = 24;
/// Stands where a tool's name does in the id of what only a shared session showed.
pub(crate) const SHARED_SESSION: &str = "shared-session";

pub(crate) struct Session<'a, 'c> {
    pub(crate) conversation: &'a mut Conversation<'c>,
    slowdown: u32,
    ends: Instant,
}

impl ToolRunner<'_> {
    /// Starts the server of `tool` as `trial` says, once `prepare` has seen the world. `talk` may call it for `length`.
    pub(crate) fn session(
        &self,
        tool: &Callable<'_>,
        mut trial: TrialRequest,
        length: Duration,
        prepare: &dyn Fn(&Values) -> Result<(), String>,
        talk: &mut dyn FnMut(&mut Session<'_, '_>),
    ) -> Result<Observations, Judgement> {
        let slowdown = if trial.tracing.is_some() { SLOWDOWN } else { 1 };
        let longest_call = tool.server().into_iter().flat_map(|it| &it.tools).map(|it| it.timeout).max();
        trial.timeout += length + slowdown * longest_call.unwrap_or_default();
        let make = |values: &Values| {
            prepare(values)?;
            let program = tool.program(&Input::new(), &Steps::default(), values)?;
            Ok(Program { mcp: program.mcp.map(|mcp| McpScript { request: Request::Conversation, ..mcp }), ..program })
        };
        let mut talk = |conversation: &mut Conversation<'_>| {
            talk(&mut Session { conversation, slowdown, ends: Instant::now() + length });
        };
        Ok(self.testbed.runner.converse(&trial, &make, &mut talk)?)
    }
}

impl<'c> Session<'_, 'c> {
    pub(crate) fn values(&self) -> &'c Values {
        self.conversation.values
    }

    /// Calls `tool` and its `steps`, whose placeholders are filled. Nothing if the session has gone wrong or run out.
    pub(crate) fn call(&mut self, tool: &Callable<'_>, input: &Input, steps: &Steps) -> Option<Reply> {
        let mut own = None;
        for mut call in tool.calls(input, steps).ok()? {
            (Instant::now() < self.ends).then_some(())?;
            // When it is repeated, a step may rightly find its work done, so any answer will do.
            let is_step = call.should_fail.take().is_some();
            call.timeout *= self.slowdown;
            own = Some(self.conversation.call(call)?).filter(|_| !is_step).or(own);
        }
        own
    }
}

/// The sets of `items` that can share a session, which has one workspace.
pub(crate) fn by_workspace<T>(items: impl IntoIterator<Item = T>, workspace: impl Fn(&T) -> Workspace) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| group.len() < MOST_SHARING && workspace(&group[0]) == workspace(&item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
