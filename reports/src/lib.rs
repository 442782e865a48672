//! The run record, and one renderer per format. Renderers read the record alone.
//!
//! `outline` decides what a report says. A renderer decides how that looks, and escapes it for its format.

pub mod actions;
mod authorship;
mod compare;
pub mod evidence;
mod html;
mod inert;
mod junit;
mod markdown;
mod markup;
mod outline;
mod record;
mod sarif;
mod store;
pub mod terminal;

pub use compare::{Comparison, Reference, Trend};
pub use inert::inert;
pub use record::*;
pub use store::{Format, ReadError, read, read_with_bytes, remove_all, write_again, write_all};
