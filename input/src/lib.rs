//! Reads the files that users write, with errors that point at the cause.
//!
//! This crate is a part of the `sandproof` binary and has no stable interface of its own.

mod file;
mod problem;
mod quantity;
mod source;
mod suggest;
pub mod template;

pub use file::{open_file, read_file};
pub use problem::Problem;
pub use quantity::{parse_duration, parse_size};
pub use source::{Source, read_written, stray_character};
pub use suggest::{closest, suggest};
pub use toml::Spanned;
