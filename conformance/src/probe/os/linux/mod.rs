//! The probe's calls on Linux.
//!
//! A call that this kernel or processor lacks is refused as not implemented. The baseline then fails too, which skips
//! the case.

mod calls;
mod events;
mod files;
mod lifetime;
mod namespaces;
mod network;
mod processes;
mod queues;
mod uring;

pub(crate) use calls::*;
pub(crate) use events::*;
pub(crate) use files::*;
pub(crate) use lifetime::*;
pub(crate) use namespaces::*;
pub(crate) use network::*;
pub(crate) use processes::*;
pub(crate) use queues::*;
