//! The crate as its callers see it, checked with the real programs that work on these files.

mod folder;
mod folder_git;
mod programs;
mod remove;
mod scratch;
mod spare;
mod templates;
mod world;
