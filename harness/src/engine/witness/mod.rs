//! Witnesses watch a trial from the host. They observe and never judge.

pub(crate) mod container;
pub(crate) mod files;
pub(crate) mod life;
pub(crate) mod mark;
pub(crate) mod network;
pub(crate) mod processes;
pub(crate) mod tokens;
pub(crate) mod tracer;
pub(crate) mod usage;
pub(crate) mod zombies;
