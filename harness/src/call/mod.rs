//! The session contract: what holds for every call of a registered tool, whatever the sandbox.
//!
//! `sandproof call` gets all of it through [`ToolCall`]. A tool trial gets the environment and the limits through
//! [`program`], and no check of its input, because it is there to see what the tool does with a bad one.

mod depth;
mod ending;
mod failure;
mod launch;
mod paths;
mod reply;
mod report;
mod tool_call;

pub(crate) use depth::Depth;
pub(crate) use failure::{Code, Failure};
pub(crate) use launch::{Purpose, program};
pub(crate) use report::Report;
pub(crate) use tool_call::{LONGEST_INPUT, ToolCall};
