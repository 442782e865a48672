//! `--remote`: a whole run on another machine, over one connection of the user's own ssh.
//!
//! A shell script there says what the machine is and takes this binary if it can run it. That harness then gets the
//! command line and the files that it names, and sends back its events and its record.

mod bootstrap;
mod files;
mod link;
mod named;
mod record;
pub(crate) mod relay;
mod wire;

pub(crate) use files::{Files, mirrored};
pub(crate) use link::{Destination, Ending, conduct};
pub(crate) use named::Tools;
pub(crate) use record::{check, of_failure};
pub(crate) use wire::RemoteRequest;
